/* From encoded tensors to their carriers and parts, and back. */
#include "ops/encoded/encoded.h"

#include "ops/shape/view.h"
#include "runtime/device.h"

bool any_encoded(sn_tensor *const *tensors, size_t count) {
  for (size_t i = 0; tensors && i < count; i++)
    if (is_encoded(tensors[i])) return true;
  return false;
}

bool op_begin_encoded(op_call *call) {
  call->takes_encoded = true;
  return op_begin(call);
}

bool check_not_encoded(const char *op, const char *what, const sn_tensor *x) {
  return !is_encoded(x) || refuse(SN_ERROR_DTYPE, "%s: %s cannot be %s: pass it through %s", op, what,
                                  dtype_name(sn_dtype_of(x)), is_complex(x) ? "sn_view_as_real" : "sn_bitcast");
}

bool check_float_or_complex(const char *op, const sn_tensor *x) { return is_complex(x) || check_float(op, x); }

bool check_carrier(const char *op, const sn_device *device, const sn_dims *shape, sn_dtype dtype,
                   tensor_type *carrier) {
  *carrier = (tensor_type){*shape, dtype};
  if (!dtype_is_encoded(dtype)) return check_creation(op, device, shape, dtype);
  if (device_check(op, device) != SN_OK || !check_shape(op, shape)) return false;
  if (!sn_device_has_dtype(device, dtype))
    return refuse(SN_ERROR_DTYPE, "%s: %s does not support %s", op, sn_device_name(device), dtype_name(dtype));
  carrier->dtype = dtype_carrier(dtype);
  if (!dtype_is_complex(dtype)) return true;
  if (shape->count == SN_MAX_RANK)
    return refuse(SN_ERROR_SHAPE, "%s: a complex tensor has at most %d axes, and %s has more", op, SN_MAX_RANK - 1,
                  SHAPE_TEXT(*shape));
  carrier->shape = shape_inserted(*shape, shape->count, 2);
  return check_shape(op, &carrier->shape);
}

static sn_tensor *same_value(const sn_tensor *x) {
  return tensor_new(tensor_value(x), settings()->grad ? tensor_history(x) : NULL);
}

sn_tensor *carrier_of(sn_tensor *x) { return is_encoded(x) ? same_value(x) : x; }

sn_tensor *encoded_as(sn_tensor *x, sn_dtype dtype) {
  return tensor_failed(x) || !dtype_is_encoded(dtype) ? x : tensor_encode(same_value(x), dtype);
}

/* 0 for the real part, and 1 for the imaginary one. */
static sn_tensor *part_of(sn_tensor *x, int which) {
  if (is_complex(x)) return as_shape(narrowed(carrier_of(x), sn_rank(x), which, 1), sn_shape(x));
  return which ? zeros_shaped(x, sn_shape(x)) : carrier_of(x);
}

complex_parts parts_of(sn_tensor *x) { return (complex_parts){part_of(x, 0), part_of(x, 1)}; }

sn_tensor *from_parts(const char *op, complex_parts z) {
  sn_tensor *parts[] = {z.real, z.imaginary};
  sn_dims shape;
  sn_dtype dtype;
  tensor_type carrier;
  if (sn_check(z.real) != SN_OK || sn_check(z.imaginary) != SN_OK || !check_broadcast(op, parts, 2, &shape) ||
      !check_promotion(op, parts, 2, &dtype) ||
      !check_carrier(op, sn_device_of(z.real), &shape, complex_of(dtype), &carrier))
    return tensor_of_last_error();
  for (int i = 0; i < 2; i++) parts[i] = broadcast_to(as_dtype(parts[i], carrier.dtype), shape);
  return encoded_as(sn_stack(parts, 2, shape.count), complex_of(dtype));
}

/* Real tensors may stand beside complex ones, but nothing promotes to fp8 or from it. */
static bool check_mix(const op_call *call) {
  sn_dtype first = sn_dtype_of(call->inputs[0]);
  for (size_t i = 1; i < call->count; i++)
    if ((dtype_is_fp8(first) || dtype_is_fp8(sn_dtype_of(call->inputs[i]))) &&
        !check_same_dtype(call->name, call->inputs[0], call->inputs[i]))
      return false;
  return true;
}

void part_loop_begin(part_loop *loop, const char *op, sn_tensor *const *inputs, size_t count) {
  *loop = (part_loop){.call = OP_CALL_LIST(op, inputs, count)};
  if (op_begin_encoded(&loop->call) && check_mix(&loop->call)) loop->parts = allocate(count, sizeof(sn_tensor *));
  if (loop->parts) loop->count = dtype_is_fp8(sn_dtype_of(inputs[0])) ? 1 : 2;
}

bool part_loop_next(part_loop *loop) {
  if (loop->done == loop->count) return false;
  for (size_t i = 0; i < loop->call.count; i++) loop->parts[i] = part_of(loop->call.inputs[i], loop->done);
  return true;
}

sn_tensor *part_loop_end(part_loop *loop) {
  op_call *call = &loop->call;
  free((void *)loop->parts);
  if (!loop->count) return op_failed(call);
  if (loop->count == 1) return op_end(call, encoded_as(loop->results[0], sn_dtype_of(call->inputs[0])));
  return op_end(call, from_parts(call->name, (complex_parts){loop->results[0], loop->results[1]}));
}
