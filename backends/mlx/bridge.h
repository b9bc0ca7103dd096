/* All that the back end asks of MLX. No exception leaves these, and any thread may call them. */
#ifndef SINTER_MLX_BRIDGE_H
#define SINTER_MLX_BRIDGE_H

#include "graph.h"
#include "interface/backend.h"

typedef struct bridge_function bridge_function;

/* Whether MLX has a Metal GPU, and its name. */
sn_status bridge_find_gpu(bool *found, char *name, size_t size);
/* Fails if the library is not the version whose headers the plug-in was built with: MLX keeps no stable ABI. */
sn_status bridge_check_version(const char **version);

/* Memory that both the host and MLX's devices can use. */
sn_status bridge_allocate(int64_t bytes, void **memory);
void bridge_release(void *memory);
/* MLX keeps the memory of its temporaries for reuse. The cache and the limit are the whole process's. */
size_t bridge_cached_bytes(void);
void bridge_clear_cache(void);
sn_status bridge_set_wired_limit(int64_t bytes);

/* The graph's arrays must outlive the function. */
sn_status bridge_function_new(const graph *code, bool on_gpu, bool compiled, bridge_function **function);
void bridge_function_free(bridge_function *function);

/* Evaluates the graph and gives `take` the addresses of its results, none of which lies in a slot. */
typedef void result_taker(const void *context, const bindings *bound, const void *const *results);
sn_status bridge_call(bridge_function *function, const bindings *bound, result_taker *take, const void *context);

#endif
