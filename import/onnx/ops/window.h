/* The sliding window that convolutions and pools describe with the same attributes. */
#ifndef SINTER_IMPORT_ONNX_OPS_WINDOW_H
#define SINTER_IMPORT_ONNX_OPS_WINDOW_H

#include "support.h"

#define WINDOW_ATTRIBUTES "auto_pad dilations kernel_shape pads strides"

typedef enum { PADS_GIVEN, PADS_NONE, PADS_SAME_UPPER, PADS_SAME_LOWER } pad_rule;

/* Each list has an entry for each spatial axis. */
typedef struct {
  sn_dims size, stride, dilation, before, after;
  pad_rule rule;
} window;

/* These fail the call if the attributes are not sound, and then give a window with no axes. */

/* A window of `size` as the attributes give it. Only the pads that they list are set. */
window onnx_window(import_call *call, sn_dims size);
/* The same for a window that slides over x [batch, channels, spatial...], with the pads that `auto_pad` asks for. */
window window_over(import_call *call, sn_tensor *x, sn_dims size);
/* A list of one number from `least` to SETTING_LIMIT for each axis. If it is absent they all are `least`. */
sn_dims read_settings(import_call *call, const char *name, int count, int64_t least);

/* From the window's first element to its last. */
static inline int64_t window_span(const window *w, int axis) {
  return (w->size.at[axis] - 1) * w->dilation.at[axis] + 1;
}
bool is_padded_evenly(const window *w);

/* The convolution and the pool that the call's attributes describe. `bias` is optional. */
sn_tensor *conv_of_call(import_call *call, sn_tensor *x, sn_tensor *weight, sn_tensor *bias);
sn_tensor *average_pool_of_call(import_call *call, sn_tensor *x);

#endif
