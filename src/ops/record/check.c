#include "base/operand_kind.h"
#include "ops/record/compose.h"
#include "runtime/device.h"

static bool refuse_axis(const char *op, int64_t axis, int rank) {
  return refuse(SN_ERROR_SHAPE, "%s: axis %" PRId64 " is out of range for rank %d", op, axis, rank);
}

bool check_axis(const char *op, int *axis, int rank) {
  if (*axis < -rank || *axis >= rank) return refuse_axis(op, *axis, rank);
  if (*axis < 0) *axis += rank;
  return true;
}

bool check_axis_or_scalar(const char *op, int *axis, int rank) {
  if (rank > 0 || (*axis != 0 && *axis != -1)) return check_axis(op, axis, rank);
  *axis = 0;
  return true;
}

bool check_axes(const char *op, const sn_dims *axes, int rank, axis_set *set) {
  *set = axes->count == -1 ? all_axes(rank) : 0;
  if (axes->count < -1 || axes->count > SN_MAX_RANK)
    return refuse(SN_ERROR_SHAPE, "%s: a list of %d axes is not between 0 and %d long", op, axes->count, SN_MAX_RANK);
  int limit = rank > 0 ? rank : 1;
  for (int i = 0; i < axes->count; i++) {
    int64_t axis = axes->at[i];
    if (axis < -limit || axis >= limit) return refuse_axis(op, axis, rank);
    if (axis < 0) axis += limit;
    if (has_axis(*set, (int)axis))
      return refuse(SN_ERROR_SHAPE, "%s: axis %" PRId64 " is repeated in %s", op, axis, SHAPE_TEXT(*axes));
    *set |= 1U << axis;
  }
  *set &= all_axes(rank);
  return true;
}

bool check_shape(const char *op, const sn_dims *shape) { return shape_check(op, shape) == SN_OK; }

bool check_room_for_axis(const char *op, const sn_tensor *x) {
  return sn_rank(x) < SN_MAX_RANK ||
         refuse(SN_ERROR_SHAPE, "%s: one more axis on %s would pass rank %d", op, SHAPE_TEXT(sn_shape(x)), SN_MAX_RANK);
}

bool check_dtype(const char *op, sn_dtype dtype) {
  if (dtype_is_encoded(dtype))
    return refuse(SN_ERROR_DTYPE, "%s: is not defined for %s%s", op, dtype_name(dtype),
                  dtype_is_fp8(dtype) ? ", which is only for storage: see sn_cast" : "");
  return dtype_is_valid(dtype) || refuse(SN_ERROR_DTYPE, "%s: %d is not a dtype", op, (int)dtype);
}

bool check_device_dtype(const char *op, const sn_device *device, sn_dtype dtype) {
  if (!check_dtype(op, dtype)) return false;
  return sn_device_has_dtype(device, dtype) ||
         refuse(SN_ERROR_DTYPE, "%s: %s does not support %s", op, sn_device_name(device), dtype_name(dtype));
}

bool check_creation(const char *op, const sn_device *device, const sn_dims *shape, sn_dtype dtype) {
  return device_check(op, device) == SN_OK && check_shape(op, shape) && check_device_dtype(op, device, dtype);
}

bool check_kind(const char *op, sn_dtype dtype, unsigned kinds) {
  if (dtype_is_encoded(dtype)) return check_dtype(op, dtype);
  if (kinds & operand_kind_of(dtype)) return true;
  if (kinds == ON_FLOAT)
    return refuse(SN_ERROR_DTYPE, "%s: needs a floating-point dtype, not %s", op, dtype_name(dtype));
  return refuse(SN_ERROR_DTYPE, "%s: is not defined for %s", op, dtype_name(dtype));
}

bool check_float(const char *op, const sn_tensor *x) { return check_kind(op, sn_dtype_of(x), ON_FLOAT); }

bool check_integer(const char *op, const char *what, const sn_tensor *x) {
  return dtype_is_integer(sn_dtype_of(x)) ||
         refuse(SN_ERROR_DTYPE, "%s: %s must have an integer dtype, not %s", op, what, dtype_name(sn_dtype_of(x)));
}

bool check_bool(const char *op, const char *what, const sn_tensor *x) {
  return sn_dtype_of(x) == SN_BOOL ||
         refuse(SN_ERROR_DTYPE, "%s: %s must be bool, not %s", op, what, dtype_name(sn_dtype_of(x)));
}

bool check_same_dtype(const char *op, const sn_tensor *a, const sn_tensor *b) {
  return sn_dtype_of(a) == sn_dtype_of(b) || refuse(SN_ERROR_DTYPE, "%s: dtypes differ: %s and %s", op,
                                                    dtype_name(sn_dtype_of(a)), dtype_name(sn_dtype_of(b)));
}

bool check_broadcast(const char *op, sn_tensor *const *tensors, size_t count, sn_dims *shape) {
  *shape = SN_SCALAR;
  bool is_new = false; /* the shape of a tensor needs no check */
  for (size_t i = 0; i < count; i++) {
    if (!tensors[i]) continue;
    const sn_dims *next = &tensor_value(tensors[i])->shape;
    if (!shape->count) {
      *shape = *next;
      continue;
    }
    if (!next->count || shape_equal(shape, next)) continue;
    is_new = true;
    if (!shape_broadcast(shape, next, shape))
      return refuse(SN_ERROR_SHAPE, "%s: shapes %s and %s do not broadcast", op, SHAPE_TEXT(*shape), SHAPE_TEXT(*next));
  }
  return !is_new || check_shape(op, shape);
}

bool check_broadcasts_to(const char *op, const char *what, const sn_tensor *x, const sn_dims *shape) {
  sn_dims own = sn_shape(x), both;
  return (shape_broadcast(&own, shape, &both) && shape_equal(&both, shape)) ||
         refuse(SN_ERROR_SHAPE, "%s: %s of shape %s cannot broadcast to %s", op, what, SHAPE_TEXT(own),
                SHAPE_TEXT(*shape));
}

static int category(sn_dtype dtype) { return dtype == SN_BOOL ? 0 : dtype_is_float(dtype) ? 2 : 1; }

/* Widens `*dtype` to hold `other` too. */
static bool promote(const char *op, sn_dtype *dtype, sn_dtype other) {
  if (*dtype == SN_BOOL || *dtype == other) {
    *dtype = other;
    return true;
  }
  sn_dtype low = *dtype < other ? *dtype : other, high = *dtype < other ? other : *dtype;
  if (low == SN_F16 && high == SN_BF16) high = SN_F32;
  if (dtype_is_unsigned(low) && dtype_is_integer(high) && !dtype_is_unsigned(high)) {
    if (low == SN_U64) return refuse(SN_ERROR_DTYPE, "%s: no dtype holds both u64 and %s", op, dtype_name(high));
    while (dtype_size(high) <= dtype_size(low)) high++;
  }
  *dtype = high;
  return true;
}

/* As in PyTorch, tensors of rank 0 count only if they are of a higher category than all the others. */
bool check_promotion(const char *op, sn_tensor *const *tensors, size_t count, sn_dtype *dtype) {
  sn_dtype of_scalars = SN_BOOL;
  *dtype = SN_BOOL;
  for (size_t i = 0; i < count; i++) {
    const node *value = tensors[i] ? tensor_value(tensors[i]) : NULL;
    if (value && !promote(op, value->shape.count ? dtype : &of_scalars, value->dtype)) return false;
  }
  if (category(of_scalars) > category(*dtype)) *dtype = of_scalars;
  return true;
}

bool check_zeros(const char *op, const uint64_t *reserved, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (reserved[i]) return refuse(SN_ERROR_ARGUMENT, "%s: the options' reserved space is not zero", op);
  return true;
}
