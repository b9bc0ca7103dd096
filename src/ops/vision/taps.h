/* Interpolation reads a few elements, its taps, for each result and adds them up with weights. Positions are floats
 * until they become indices, so that none overflows. */
#ifndef SINTER_OPS_VISION_TAPS_H
#define SINTER_OPS_VISION_TAPS_H

#include "ops/network/windows.h"

/* The three broadcast together. */
typedef struct {
  sn_tensor *index;  /* always in range */
  sn_tensor *weight; /* may take a gradient */
  sn_tensor *inside; /* whether the tap counts; NULL if all do */
} taps;

/* 0 to count - 1 along one axis of a shape of `rank`. */
static inline sn_tensor *counted_as(sn_dtype dtype, sn_device *device, int rank, int axis, int64_t count) {
  return as_dtype(positions_along(device, rank, axis, count), dtype);
}
/* The index of the element at or before `position`, or of the nearest one if there is none. NaN gives 0. */
static inline sn_tensor *index_at(sn_tensor *position, int64_t size) {
  return limited(record_cast(OP_CAST, position, SN_I32), 0, (double)(size - 1));
}

/* Keys's cubic filter with the parameter `a`, at a signed distance. */
sn_tensor *cubic_weight(sn_tensor *distance, double a);
/* The taps of a block whose last axis has `size` and the taps `inner`. `outer` has a NULL index at first. The indices
 * are row-major positions, as `dtype`. */
taps taps_joined(taps outer, int64_t size, taps inner, sn_dtype dtype);
/* The weighted sum over `axes`, which stay, of what was read at the taps. A tap that does not count adds nothing, even
 * if it read a NaN. */
static inline sn_tensor *taps_sum(taps all, sn_tensor *read, axis_set axes) {
  return sum_over(sn_mul(masked(all.inside, read), all.weight), axes);
}

#endif
