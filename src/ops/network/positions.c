/* Rotary and sinusoidal positions. */
#include "ops/network/formula.h"

#include <math.h>

#define USUAL_BASE 10000.0

/* 1 / base^(2i / width) for the pair numbers i, rounded step by step as published models do it. */
static sn_tensor *frequencies_of(sn_tensor *pairs, double base, int64_t width) {
  sn_tensor *exponents = apply_constant(OP_DIV, pairs, (double)width / 2);
  return sn_reciprocal(apply_binary(OP_POW, constant_like(pairs, base), exponents));
}

static bool check_rope(const char *op, const sn_tensor *x, const sn_rope_options *options, int64_t width) {
  sn_dims shape = sn_shape(x);
  if (!check_reserved(op, options) || !check_float(op, x)) return false;
  if (shape.count < 2 || shape.count == SN_MAX_RANK)
    return refuse(SN_ERROR_SHAPE, "%s: x is %s, expected [..., length, features] of rank 2 to 7", op,
                  SHAPE_TEXT(shape));
  if (width < 0 || width % 2 != 0 || width > sn_size(x, -1))
    return refuse(SN_ERROR_SHAPE, "%s: the width is %" PRId64 ", expected an even part of the last axis of %s", op,
                  width, SHAPE_TEXT(shape));
  if (!(options->base >= 0) || !isfinite(options->base) || !isfinite(options->scale))
    return refuse(SN_ERROR_ARGUMENT, "%s: base is %g and scale is %g, expected a positive and a finite number", op,
                  options->base, options->scale);
  shape.count--;
  return check_vector(op, "frequencies", options->frequencies, width / 2) &&
         (!options->positions || check_broadcasts_to(op, "positions", options->positions, &shape));
}

/* All but x are optional. The offset is a float scalar. */
enum { ROPE_X, ROPE_POSITIONS, ROPE_OFFSET, ROPE_FREQUENCIES, ROPE_INPUT_COUNT };

typedef struct {
  double base, scale;
  int64_t interleaved;
  int64_t exact_offset; /* an f32 holds it */
} rope_settings;

static sn_tensor *rope_positions(const composite_call *call) {
  const rope_settings *how = call->attributes;
  sn_tensor *x = call->inputs[ROPE_X], *positions = call->inputs[ROPE_POSITIONS];
  if (!positions) positions = positions_along(sn_device_of(x), 1, 0, sn_size(x, -2));
  positions = as_dtype(positions, dtype_for_arithmetic(sn_dtype_of(x)));
  if (call->inputs[ROPE_OFFSET]) positions = sn_add(positions, call->inputs[ROPE_OFFSET]);
  return how->scale != 1 ? times(positions, how->scale) : positions;
}

/* The features are seen as [pairs, 2] or [2, pairs], and (a, b) turns to (a, b) cos + (b, a) (-sin, sin). */
static sn_tensor *compose_rope(composite_call *call) {
  const rope_settings *how = call->attributes;
  sn_tensor *x = call->inputs[ROPE_X], *frequencies = call->inputs[ROPE_FREQUENCIES], *positions = rope_positions(call);
  if (tensor_failed(positions)) return positions;
  sn_device *device = sn_device_of(x);
  sn_dtype dtype = dtype_for_arithmetic(sn_dtype_of(x));
  int64_t width = sn_size(x, -1);
  int last = sn_rank(x) - 1, member_axis = (int)how->interleaved, pair_axis = !member_axis;
  if (frequencies)
    frequencies = as_dtype(as_shape(frequencies, shape_along(2, pair_axis, width / 2)), dtype);
  else
    frequencies = frequencies_of(as_dtype(positions_along(device, 2, pair_axis, width / 2), dtype), how->base, width);
  sn_dims spread = sn_shape(positions);
  spread.at[spread.count++] = 1;
  spread.at[spread.count++] = 1;
  sn_tensor *angles = sn_mul(as_shape(positions, spread), frequencies);
  sn_tensor *signs = plus(times(as_dtype(positions_along(device, 2, member_axis, 2), dtype), 2), -1);

  sn_dims paired = shape_with(shape_with(sn_shape(x), last + member_axis, 2), last + pair_axis, width / 2);
  paired.count++;
  sn_tensor *values = widened(as_shape(x, paired)), *partners = sn_flip(values, SN_DIMS(last + member_axis));
  sn_tensor *turned = sn_add(sn_mul(values, sn_cos(angles)), sn_mul(partners, sn_mul(sn_sin(angles), signs)));
  return as_shape(as_dtype(turned, sn_dtype_of(x)), sn_shape(x));
}

/* Where positions are given, each row is a batch of its own. */
static sn_tensor *rope_kernel(composite_call *call) {
  const rope_settings *how = call->attributes;
  sn_tensor *x = call->inputs[ROPE_X], *given = call->inputs[ROPE_POSITIONS];
  if (!how->exact_offset || (given && !dtype_is_integer(sn_dtype_of(given)))) return NULL;
  sn_device *device = sn_device_of(x);
  sn_dims rows = call->type.shape;
  int64_t width = rows.at[--rows.count], count = shape_elements(&rows), length = rows.at[rows.count - 1];
  tensor_type types[] = {
      {given ? SN_DIMS(count, 1, 1, width) : SN_DIMS(1, count / length, length, width), call->type.dtype},
      {SN_DIMS(given ? count : 1), SN_I32},
      {SN_DIMS(width / 2), SN_F32}};
  named_call named = {KERNEL_ROPE, {.rope = {how->scale, how->interleaved}}, NULL, COUNT_OF(types), types, 1};
  if (!device_takes(device, &named, types)) return NULL;

  sn_tensor *first = as_dtype(call->inputs[ROPE_OFFSET], SN_I32), *frequencies = call->inputs[ROPE_FREQUENCIES];
  if (given) given = broadcast_to(as_dtype(given, SN_I32), rows);
  first = as_shape(given && first ? sn_add(given, first) : given ? given : first, types[1].shape);
  frequencies = frequencies
                    ? as_dtype(frequencies, SN_F32)
                    : frequencies_of(as_dtype(positions_along(device, 1, 0, width / 2), SN_F32), how->base, width);
  named.inputs = (sn_tensor *[]){as_shape(x, types[0].shape), first, frequencies};
  return as_shape(record_named(&named, NULL), call->type.shape);
}

static const composite rope = {.name = "rope",
                               .input_count = ROPE_INPUT_COUNT,
                               .attribute_size = sizeof(rope_settings),
                               .type = like_first_input,
                               .compose = compose_rope,
                               .kernel = rope_kernel};

sn_tensor *sn_rope(sn_tensor *x, const sn_rope_options *options) {
  static const sn_rope_options defaults;
  if (!options) options = &defaults;
  op_call call = OP_CALL_OPTIONAL("rope", 1, x, options->frequencies, options->positions);
  if (!op_begin(&call)) return op_failed(&call);
  int64_t features = sn_size(x, -1), width = options->width ? options->width : features;
  if (!check_rope(call.name, x, options, width)) return op_failed(&call);
  int last = sn_rank(x) - 1;
  rope_settings how = {options->base != 0 ? options->base : USUAL_BASE, options->scale != 0 ? options->scale : 1,
                       options->interleaved, fabs((double)options->offset) <= 0x1p24};
  /* A run-time scalar would keep the layers that are given one tensor of positions from sharing their angles. */
  sn_tensor *offset = !options->positions || options->offset != 0 ? wide_scalar(x, (double)options->offset) : NULL;
  sn_tensor *inputs[] = {width < features ? sn_slice(x, last, 0, width, 1) : x, options->positions, offset,
                         options->frequencies};
  sn_tensor *turned = apply_composite(&rope, inputs, &how, NULL);
  return op_end(&call,
                width < features ? sn_cat(TENSORS(turned, sn_slice(x, last, width, features, 1)), last) : turned);
}

sn_tensor *sn_sinusoidal_positions(sn_device *device, int64_t length, int64_t width, int64_t offset, sn_dtype dtype) {
  op_call call = OP_CALL_LIST("sinusoidal_positions", NULL, 0);
  sn_dims shape = SN_DIMS(length, width);
  if (!op_begin_with_rule(&call) || !check_creation(call.name, device, &shape, dtype)) return op_failed(&call);
  if (!dtype_is_float(dtype))
    return op_fail(&call, SN_ERROR_DTYPE, "%s: dtype is %s, expected floating point", call.name, dtype_name(dtype));
  sn_dtype wide = dtype_for_arithmetic(dtype);
  sn_tensor *columns = positions_along(device, 2, 1, width);
  sn_tensor *rows = sn_add_scalar(as_dtype(positions_along(device, 2, 0, length), wide), (double)offset);
  sn_tensor *angles =
      sn_mul(rows, frequencies_of(as_dtype(apply_constant(OP_DIV, columns, 2), wide), USUAL_BASE, width));
  sn_tensor *table = apply_where(is_positive(apply_constant(OP_AND, columns, 1)), sn_cos(angles), sn_sin(angles));
  return op_end(&call, as_dtype(table, dtype));
}
