/* Rotary and sinusoidal positions. */
#include "ops/network/formula.h"
#include "ops/record/recipe.h"
#include "runtime/device.h"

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

static sn_tensor *rope_positions(sn_tensor *x, const sn_rope_options *options) {
  sn_tensor *positions =
      options->positions ? options->positions : positions_along(sn_device_of(x), 1, 0, sn_size(x, -2));
  positions = as_dtype(positions, dtype_for_arithmetic(sn_dtype_of(x)));
  /* A run-time scalar would keep the layers that are given one tensor of positions from sharing their angles. */
  if (!options->positions || options->offset != 0) positions = sn_add_scalar(positions, (double)options->offset);
  return options->scale != 0 && options->scale != 1 ? times(positions, options->scale) : positions;
}

enum { TURNED, POSITIONS, FREQUENCIES };
enum { INTERLEAVED, BASE };

/* The features are seen as [pairs, 2] or [2, pairs], and (a, b) turns to (a, b) cos + (b, a) (-sin, sin). */
static sn_tensor *compose_rope(sn_tensor *const *inputs, const scalar *settings) {
  sn_tensor *x = inputs[TURNED], *frequencies = inputs[FREQUENCIES];
  sn_device *device = sn_device_of(x);
  sn_dtype dtype = dtype_for_arithmetic(sn_dtype_of(x));
  int64_t width = sn_size(x, -1);
  int last = sn_rank(x) - 1, member_axis = (int)settings[INTERLEAVED].i64, pair_axis = !member_axis;
  if (frequencies)
    frequencies = as_dtype(as_shape(frequencies, shape_along(2, pair_axis, width / 2)), dtype);
  else
    frequencies =
        frequencies_of(as_dtype(positions_along(device, 2, pair_axis, width / 2), dtype), settings[BASE].f64, width);
  sn_dims spread = sn_shape(inputs[POSITIONS]);
  spread.at[spread.count++] = 1;
  spread.at[spread.count++] = 1;
  sn_tensor *angles = sn_mul(as_shape(inputs[POSITIONS], spread), frequencies);
  sn_tensor *signs = plus(times(as_dtype(positions_along(device, 2, member_axis, 2), dtype), 2), -1);

  sn_dims paired = shape_with(shape_with(sn_shape(x), last + member_axis, 2), last + pair_axis, width / 2);
  paired.count++;
  sn_tensor *values = widened(as_shape(x, paired)), *partners = sn_flip(values, SN_DIMS(last + member_axis));
  sn_tensor *turned = sn_add(sn_mul(values, sn_cos(angles)), sn_mul(partners, sn_mul(sn_sin(angles), signs)));
  return as_shape(as_dtype(turned, sn_dtype_of(x)), sn_shape(x));
}

/* NULL if the device declines, or a gradient is wanted. Where positions are given, each row is a batch of its own. */
static sn_tensor *rope_by_kernel(const op_call *call, sn_tensor *x, const sn_rope_options *options, double base) {
  enum { FURTHEST_OFFSET = 1 << 30 };
  sn_tensor *given = options->positions, *frequencies = options->frequencies;
  if (!call->device->table->wants_norm_and_rope || tensor_failed(x) || !sn_element_count(x)) return NULL;
  if (sn_grad_enabled() && (sn_requires_grad(x) || (frequencies && sn_requires_grad(frequencies)))) return NULL;
  if ((given && !dtype_is_integer(sn_dtype_of(given))) || options->offset < -FURTHEST_OFFSET ||
      options->offset > FURTHEST_OFFSET)
    return NULL;
  sn_dims shape = sn_shape(x), rows = shape;
  int64_t width = shape.at[--rows.count], count = shape_elements(&rows), length = sn_size(x, -2);
  sn_tensor *first = record_scalar(call->device, SN_DIMS(1), scalar_from_integer(options->offset, SN_I32), SN_I32);
  if (given) first = sn_add(first, as_shape(broadcast_to(as_dtype(given, SN_I32), rows), SN_DIMS(count)));
  frequencies = frequencies
                    ? as_dtype(frequencies, SN_F32)
                    : frequencies_of(as_dtype(positions_along(call->device, 1, 0, width / 2), SN_F32), base, width);
  sn_dims seen = given ? SN_DIMS(count, 1, 1, width) : SN_DIMS(1, count / length, length, width);
  named_call named = {.kind = KERNEL_ROPE,
                      .attributes.rope = {options->scale != 0 ? options->scale : 1, options->interleaved},
                      .input_count = 3,
                      .output_count = 1,
                      .inputs = {as_shape(x, seen), first, frequencies},
                      .outputs = {{seen, sn_dtype_of(x)}}};
  sn_tensor *turned = NULL;
  return record_named(&named, &turned) ? as_shape(turned, shape) : NULL;
}

sn_tensor *sn_rope(sn_tensor *x, const sn_rope_options *options) {
  static const sn_rope_options defaults;
  if (!options) options = &defaults;
  op_call call = OP_CALL_OPTIONAL("rope", 1, x, options->frequencies, options->positions);
  if (!op_begin(&call)) return op_failed(&call);
  int64_t features = sn_size(x, -1), width = options->width ? options->width : features;
  if (!check_rope(call.name, x, options, width)) return op_failed(&call);
  int last = sn_rank(x) - 1;
  sn_tensor *part = width < features ? sn_slice(x, last, 0, width, 1) : x;
  double base = options->base != 0 ? options->base : USUAL_BASE;
  sn_tensor *turned = rope_by_kernel(&call, part, options, base);
  if (!turned) {
    sn_tensor *inputs[] = {
        [TURNED] = part, [POSITIONS] = rope_positions(x, options), [FREQUENCIES] = options->frequencies};
    recipe how = {compose_rope, .settings = {[INTERLEAVED].i64 = options->interleaved, [BASE].f64 = base}};
    turned = record_recipe(&call, how, inputs, sn_dtype_of(x));
  }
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
