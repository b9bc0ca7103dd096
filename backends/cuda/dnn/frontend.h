/* The C face of NVIDIA's cudnn-frontend, which builds the graphs of fused attention. */
#ifndef SINTER_CUDA_DNN_FRONTEND_H
#define SINTER_CUDA_DNN_FRONTEND_H

#include <cudnn.h>
#include <sinter/types.h>
#include <stdarg.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "interface/problems.h"

typedef struct frontend_graph frontend_graph;

/* The operands are those of attention_role, then two arrays of an i32 for each batch row. */
enum { FRONTEND_QUERY_LENGTHS = ATTENTION_ROLE_COUNT, FRONTEND_KEY_LENGTHS, FRONTEND_ADDRESS_COUNT };

/* Up to cuDNN 9.15 such a backward pass needs a padding mask. The front end would copy its lengths from a temporary on
 * the host, which a captured graph would read again after it is gone. */
static inline bool frontend_needs_lengths(const attention_problem *problem) {
  return problem->backward && problem->keys % 128 != 0;
}

/* NULL if cuDNN cannot run the problem. `library` is what dlopen gave for cuDNN. Sets no error. */
frontend_graph *frontend_build(void *library, cudnnHandle_t handle, const attention_problem *problem,
                               int64_t *scratch_bytes);
sn_status frontend_execute(frontend_graph *graph, cudnnHandle_t handle, void *const *addresses, void *scratch);
void frontend_free(frontend_graph *graph);

#ifdef __cplusplus
}
#endif

#endif
