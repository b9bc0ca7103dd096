#include "base/shape.h"

#include "base/error.h"

#include <inttypes.h>
#include <stdio.h>

sn_status shape_check(const char *op, const sn_dims *shape) {
  if (shape->count < 0 || shape->count > SN_MAX_RANK)
    return fail(SN_ERROR_SHAPE, "%s: rank %d is not between 0 and %d", op, shape->count, SN_MAX_RANK);
  int64_t product = 1;
  for (int i = 0; i < shape->count; i++) {
    int64_t size = shape->at[i];
    if (size < 0) return fail(SN_ERROR_SHAPE, "%s: shape %s has a negative size", op, SHAPE_TEXT(*shape));
    if (size > 0 && (__builtin_mul_overflow(product, size, &product) || product > SHAPE_MAX_ELEMENTS))
      return fail(SN_ERROR_SHAPE, "%s: shape %s has too many elements", op, SHAPE_TEXT(*shape));
  }
  return SN_OK;
}

bool shape_broadcast(const sn_dims *a, const sn_dims *b, sn_dims *result) {
  if (a->count == 0 || b->count == 0 || shape_equal(a, b)) {
    const sn_dims *larger = a->count ? a : b;
    if (larger != result) *result = *larger;
    return true;
  }
  sn_dims shape = {a->count > b->count ? a->count : b->count, {0}};
  for (int back = 1; back <= shape.count; back++) {
    int64_t from_a = back <= a->count ? a->at[a->count - back] : 1;
    int64_t from_b = back <= b->count ? b->at[b->count - back] : 1;
    if (from_a != from_b && from_a != 1 && from_b != 1) return false;
    shape.at[shape.count - back] = from_a == 1 ? from_b : from_a;
  }
  *result = shape;
  return true;
}

sn_dims shape_strides(const sn_dims *shape) {
  sn_dims strides = {shape->count, {0}};
  int64_t stride = 1;
  for (int i = shape->count - 1; i >= 0; i--) {
    strides.at[i] = stride;
    stride *= shape->at[i];
  }
  return strides;
}

shape_string shape_to_string(sn_dims shape) {
  shape_string result = {"["};
  size_t used = 1;
  for (int i = 0; i < shape.count && i < SN_MAX_RANK; i++)
    used += (size_t)snprintf(result.text + used, sizeof result.text - used, "%s%" PRId64, i ? ", " : "", shape.at[i]);
  (void)snprintf(result.text + used, sizeof result.text - used, "%s]", shape.count > SN_MAX_RANK ? ", ..." : "");
  return result;
}
