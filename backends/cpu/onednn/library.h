/* oneDNN's functions. The library is large, so it is opened on first use. */
#ifndef SINTER_CPU_ONEDNN_LIBRARY_H
#define SINTER_CPU_ONEDNN_LIBRARY_H

#include <dnnl.h>
#include <dnnl_debug.h>
#include <stdbool.h>

/* clang-format off */
#if DNNL_VERSION_MAJOR >= 3
#define VERSION_FUNCTIONS(X) \
  X(memory_desc_create_with_strides) X(memory_desc_create_with_tag) X(memory_desc_destroy) \
  X(matmul_primitive_desc_create) X(convolution_forward_primitive_desc_create) \
  X(convolution_backward_data_primitive_desc_create) X(convolution_backward_weights_primitive_desc_create)
#else
#define VERSION_FUNCTIONS(X) \
  X(memory_desc_init_by_strides) X(memory_desc_init_by_tag) X(primitive_desc_create) X(matmul_desc_init) \
  X(dilated_convolution_forward_desc_init) X(dilated_convolution_backward_data_desc_init) \
  X(dilated_convolution_backward_weights_desc_init)
#endif
#define FUNCTIONS(X) \
  VERSION_FUNCTIONS(X) X(status2str) X(engine_create) X(stream_create) X(stream_wait) X(stream_destroy) \
  X(primitive_attr_create) X(primitive_attr_set_scratchpad_mode) X(memory_desc_equal) X(memory_desc_get_size) \
  X(memory_create) X(memory_destroy) X(reorder_primitive_desc_create) X(primitive_desc_query) \
  X(primitive_desc_query_md) X(primitive_desc_destroy) X(primitive_create) X(primitive_execute) X(primitive_destroy) \
  X(get_primitive_cache_capacity) X(set_primitive_cache_capacity)
/* clang-format on */

typedef struct {
#define X(name) __typeof__(dnnl_##name) *name; /* NOLINT(bugprone-macro-parentheses): a declarator */
  FUNCTIONS(X)
#undef X
  dnnl_engine_t engine;
  dnnl_primitive_attr_t attributes; /* the caller brings the scratch, which lets threads share a primitive */
  bool belongs_to_host;             /* the process had loaded it before Sinter asked */
} onednn_library;

/* Constant once onednn_open has returned true. */
extern onednn_library dnnl;

/* Whether the library can be used. */
bool onednn_open(void);
/* Empties oneDNN's own cache of primitives, which is the whole process's, and leaves its capacity as it was. That cache
 * is destroyed at exit, when a device may still be trimmed or closed, so neither of those may call this. */
void onednn_empty_cache(void);

#define CHECK(call)                                                                                                    \
  do {                                                                                                                 \
    dnnl_status_t checked_ = (call);                                                                                   \
    if (checked_ != dnnl_success) return checked_;                                                                     \
  } while (0)

#endif
