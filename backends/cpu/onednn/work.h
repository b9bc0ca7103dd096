/* A kernel as oneDNN runs it. matmul.c and conv.c describe theirs, and work.c generates the code, keeps it and runs it.
 */
#ifndef SINTER_CPU_ONEDNN_WORK_H
#define SINTER_CPU_ONEDNN_WORK_H

#include "cpu/onednn.h"
#include "cpu/onednn/library.h"

/* The sizes of a tensor in oneDNN's order of axes. */
typedef struct {
  int rank;
  dnnl_dims_t sizes, strides;
} geometry;

#if DNNL_VERSION_MAJOR >= 3
typedef dnnl_memory_desc_t layout;
typedef const_dnnl_memory_desc_t const_layout;
#else
typedef dnnl_memory_desc_t *layout;
typedef const dnnl_memory_desc_t *const_layout;
#endif

typedef struct {
  dnnl_primitive_desc_t description;
  dnnl_primitive_t primitive;
} onednn_step;

/* The main step's arguments are the kernel's operands, in order. One that it wants in another layout is reordered into
 * scratch before, or for the result out of scratch after. */
enum { MOST_ARGUMENTS = 4 };
typedef struct {
  onednn_step main, reorders[MOST_ARGUMENTS];
  int count, threads, names[MOST_ARGUMENTS];
  int64_t offsets[MOST_ARGUMENTS], scratch_offset, scratch_bytes;
  int64_t bytes; /* an estimate of what the library holds for it */
} onednn_work;

/* What is needed only while a work is made: each operand's layout, and the same with the layout left to oneDNN. */
typedef struct {
  layout given[MOST_ARGUMENTS], open[MOST_ARGUMENTS];
} layouts;

void onednn_step_clear(onednn_step *old);
/* Whether the name of the step's implementation contains `part`. */
bool onednn_is_named(const onednn_step *of, const char *part);
dnnl_status_t onednn_add_argument(onednn_work *work, layouts *all, int name, const geometry *shape, int64_t dtype);

typedef struct {
  const void *problem; /* the key in the caches, so it has no padding */
  size_t problem_size;
  /* Adds the arguments, and makes the main step's description. */
  dnnl_status_t (*describe)(const void *problem, onednn_work *work, layouts *all);
  int threads;
} onednn_request;

/* Whether oneDNN has fast code for the problem. It generates none to find out. */
sn_status onednn_takes(backend_device *device, onednn_request *asked, bool *takes);
/* Leaves `made` alone if oneDNN does not take the problem. */
sn_status onednn_prepare(backend_device *device, onednn_request *asked, prepared_kernel *made);

#endif
