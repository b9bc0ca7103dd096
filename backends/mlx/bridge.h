/* All that the back end asks of MLX. No exception leaves these, and any thread may call them. */
#ifndef SINTER_MLX_BRIDGE_H
#define SINTER_MLX_BRIDGE_H

#include "graph.h"
#include "interface/backend.h"

#include <sinter/kernel.h>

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

/* A call of a user's Metal kernel. Its body knows the operands as _operand0 and so on, and `sizes` as _sizes. */
enum { METAL_OPERANDS = SN_KERNEL_MAX_INPUTS + SN_KERNEL_MAX_OUTPUTS, METAL_SIZES = 1 + SN_MAX_RANK };

typedef struct {
  const char *name;
  int input_count, operand_count;
  step operands[METAL_OPERANDS];              /* of the kind STEP_MEMORY */
  int64_t sizes[METAL_OPERANDS][METAL_SIZES]; /* the number of elements, then the shape */
  int grid[3], group[3];
} metal_call;

typedef struct bridge_kernel bridge_kernel;

/* MLX compiles on the first launch, so this makes one in which all of _sizes is 0 and the body must return at once. */
sn_status bridge_kernel_new(const metal_call *call, const char *header, const char *body, bridge_kernel **compiled);
void bridge_kernel_free(bridge_kernel *compiled);
sn_status bridge_kernel_run(const bridge_kernel *compiled, const bindings *bound);

#endif
