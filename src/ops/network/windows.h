/* Windows over the spatial axes of [batch, channels, spatial...]: the geometry that convolution and pooling share.
 *
 * Both directions are gathers, with indices that come from iotas and are the same for every channel. So there is no
 * padded copy, and the transpose needs no atomic additions. */
#ifndef SINTER_OPS_NETWORK_WINDOWS_H
#define SINTER_OPS_NETWORK_WINDOWS_H

#include "ops/network/formula.h"

enum { FIRST_SPATIAL_AXIS = 2, MAX_SPATIAL_AXES = 3 };

/* Tap k of window o is at o * stride - padding + k * dilation. Adaptive windows instead span floor(o * size / count) up
 * to ceil((o + 1) * size / count), and `taps` is no less than the longest. */
typedef struct {
  int64_t size, count, taps, stride, padding, dilation, adaptive;
} window_axis;

/* An attribute of composite ops: the axes that are not used are zero. */
typedef struct {
  int64_t axes;
  window_axis along[MAX_SPATIAL_AXES];
} windows;

static inline int64_t window_extent(const window_axis *axis) { return (axis->taps - 1) * axis->dilation + 1; }

/* Reads an argument with one entry for each axis or one for all, none below `least`. An empty one gives `usual`, and is
 * an error if that is below `least`. */
bool check_spatial_list(const char *op, const char *what, const sn_dims *list, int axes, int64_t least, int64_t usual,
                        int64_t *values);
/* x is [batch, channels] and then 1 to 3 axes that are not empty. */
bool check_spatial(const char *op, const sn_tensor *x);
/* Sets each count from the other fields, and fails if no window fits. */
bool count_windows(const char *op, windows *all, bool ceil_mode);
/* None of the tensors below has too many elements. */
bool check_windows_fit(const char *op, const windows *all, int64_t batch, int64_t channels);

/* [batch, channels, sizes...] and [batch, channels, counts...]. */
sn_dims windows_input_shape(const windows *all, int64_t batch, int64_t channels);
sn_dims windows_output_shape(const windows *all, int64_t batch, int64_t channels);
/* The number of windows in a plane. */
int64_t window_count(const windows *all);
/* The number of taps in a window. */
int64_t windows_taps(const windows *all);
/* The last `axes` axes of the tensors below. */
static inline axis_set windows_inner_axes(const windows *all) {
  return axes_from(FIRST_SPATIAL_AXIS + (int)all->axes, (int)all->axes);
}

/* For sn_capture: an op with the attributes "window", "stride", "dilation", "before" and "after". The last two are the
 * padding, of which there is enough after the end for the last window. */
op_description windows_description(const char *name, const windows *all);
enum { WINDOWS_AFTER = 4, WINDOWS_ATTRIBUTE_COUNT };

/* [batch, channels, counts..., taps...], with `fill` for the taps outside x. */
sn_tensor *windows_read(const windows *all, sn_tensor *x, double fill);
/* The number of elements in each window, as `dtype`, in a shape that broadcasts to the output's. */
sn_tensor *windows_areas(const windows *all, sn_device *device, bool with_padding, sn_dtype dtype);

/* For each element, the windows that may hold it. Each is [1, 1, sizes..., candidates...]. */
typedef struct {
  sn_tensor *window; /* its row-major position among the windows; in range even where it does not hold the element */
  sn_tensor *tap;    /* the element's row-major position among its taps, where it does */
  sn_tensor *holds;
} window_sources;

window_sources windows_sources(const windows *all, sn_device *device);
/* The elements of each plane of x [batch, channels, ...] at the row-major positions in `index` [1, 1, ...].
 * Differentiable. */
sn_tensor *look_up_in_planes(sn_tensor *x, sn_tensor *index);

#endif
