/* Packing values into codes and back. A part is the fewest codes that fill whole words. */
#include "ops/quantized/quantized.h"

static int64_t words_in_part(int bits) { return bits / (bits & -bits); }
static int64_t codes_in_part(int bits) { return 32 * words_in_part(bits) / bits; }

sn_weight_format_info sn_weight_format_describe(int format) {
  const weight_format *row = weight_format_of(format);
  return row ? (sn_weight_format_info){row->name, row->values, row->bytes} : (sn_weight_format_info){0};
}

static bool check_affine(const char *op, int bits, int group_size) {
  if (is_block_format(bits) && weight_format_of(bits))
    return refuse(SN_ERROR_UNSUPPORTED, "%s: %s can be read but not made; expected 2, 3, 4, 5, 6 or 8 bits", op,
                  weight_format_of(bits)->name);
  if (!weight_format_of(bits))
    return refuse(SN_ERROR_ARGUMENT, "%s: bits is %d, expected 2, 3, 4, 5, 6 or 8", op, bits);
  return group_size == 32 || group_size == 64 || group_size == 128 ||
         refuse(SN_ERROR_ARGUMENT, "%s: group_size is %d, expected 32, 64 or 128", op, group_size);
}

sn_dims quantized_shape(const sn_quantized *weight) {
  bool blocks = is_block_format(weight->bits);
  sn_dims shape = sn_shape(blocks ? weight->codes : weight->scales);
  shape.count -= blocks;
  if (shape.count > 0)
    shape.at[shape.count - 1] *= blocks ? weight_format_of(weight->bits)->values : weight->group_size;
  return shape;
}

static bool check_blocks(const char *op, const sn_quantized *weight) {
  const weight_format *format = weight_format_of(weight->bits);
  if (!format) return refuse(SN_ERROR_ARGUMENT, "%s: bits is %d, which is no format", op, weight->bits);
  if (weight->scales || weight->biases || weight->group_size)
    return refuse(SN_ERROR_ARGUMENT, "%s: %s takes no scales, biases or group_size", op, format->name);
  if (sn_dtype_of(weight->codes) != SN_U8)
    return refuse(SN_ERROR_DTYPE, "%s: the blocks are %s, expected u8", op, dtype_name(sn_dtype_of(weight->codes)));
  if (sn_rank(weight->codes) < 2 || sn_size(weight->codes, -1) != format->bytes ||
      sn_size(weight->codes, -2) > INT64_MAX / format->values)
    return refuse(SN_ERROR_SHAPE, "%s: the blocks are %s, expected [..., blocks, %d] for %s", op,
                  SHAPE_TEXT(sn_shape(weight->codes)), format->bytes, format->name);
  sn_dims shape = quantized_shape(weight);
  return check_shape(op, &shape);
}

bool check_quantized(const char *op, const sn_quantized *weight) {
  if (is_block_format(weight->bits)) return check_blocks(op, weight);
  if (!check_affine(op, weight->bits, weight->group_size)) return false;
  if (sn_dtype_of(weight->codes) != SN_U32)
    return refuse(SN_ERROR_DTYPE, "%s: the codes are %s, expected u32", op, dtype_name(sn_dtype_of(weight->codes)));
  if (!check_float(op, weight->scales) || !check_same_dtype(op, weight->scales, weight->biases)) return false;
  sn_dims codes = sn_shape(weight->codes), scales = sn_shape(weight->scales), biases = sn_shape(weight->biases);
  sn_dims expected = scales;
  if (scales.count) expected.at[scales.count - 1] *= weight->group_size * weight->bits / 32;
  if (!scales.count || !shape_equal(&scales, &biases) || !shape_equal(&codes, &expected))
    return refuse(SN_ERROR_SHAPE, "%s: codes %s, scales %s and biases %s do not fit %d bits in groups of %d", op,
                  SHAPE_TEXT(codes), SHAPE_TEXT(scales), SHAPE_TEXT(biases), weight->bits, weight->group_size);
  scales.at[scales.count - 1] *= weight->group_size;
  return check_shape(op, &scales);
}

/* Where each code of a part starts, along the last of three axes. */
static sn_tensor *first_bits(sn_device *device, int bits) {
  return apply_constant(OP_MUL, positions_along(device, 3, 2, codes_in_part(bits)), bits);
}

/* A shift by a negative count, or past the word, leaves nothing. So a code lands in the one or two words it is in. */
static sn_tensor *packed_codes(sn_device *device, sn_tensor *codes, int64_t count, int bits) {
  int64_t each = codes_in_part(bits);
  codes = record_reshape(codes, SN_DIMS(count / each, 1, each));
  sn_tensor *left = first_bits(device, bits), *placed = NULL;
  if (words_in_part(bits) == 1) {
    placed = apply_binary(OP_SHIFT_LEFT, codes, left);
  } else {
    left = apply_binary(OP_SUB, left, apply_constant(OP_MUL, positions_along(device, 3, 1, words_in_part(bits)), 32));
    placed = apply_binary(OP_OR, apply_binary(OP_SHIFT_LEFT, codes, left),
                          apply_binary(OP_SHIFT_RIGHT, codes, apply_unary(OP_NEG, left)));
  }
  return record_cast(OP_BITCAST, record_reduce(REDUCE_SUM, placed, 1U << 2, SN_I32), SN_U32);
}

sn_tensor *unpacked_codes(const sn_quantized *weight, sn_dtype dtype) {
  int64_t words = words_in_part(weight->bits);
  sn_dims shape = SN_DIMS(sn_element_count(weight->scales), weight->group_size / codes_in_part(weight->bits), words);
  sn_tensor *parts = record_reshape(weight->codes, shape);
  if (tensor_failed(parts)) return parts;
  sn_tensor *start = first_bits(sn_device_of(parts), weight->bits), *shifted = NULL;
  if (words == 1) {
    shifted = apply_binary(OP_SHIFT_RIGHT, record_cast(OP_BITCAST, parts, SN_I32), start);
  } else {
    sn_tensor *first = apply_constant(OP_SHIFT_RIGHT, start, 5);
    sn_tensor *last = apply_constant(OP_SHIFT_RIGHT, apply_constant(OP_ADD, start, weight->bits - 1), 5);
    sn_tensor *low = record_cast(OP_CAST, record_gather(parts, 2, first), SN_I64);
    sn_tensor *high = record_cast(OP_CAST, record_gather(parts, 2, last), SN_I64);
    shifted = apply_binary(OP_SHIFT_RIGHT, apply_binary(OP_OR, low, apply_constant(OP_SHIFT_LEFT, high, 32)),
                           record_cast(OP_CAST, apply_constant(OP_AND, start, 31), SN_I64));
    shifted = record_cast(OP_CAST, shifted, SN_I32);
  }
  return record_cast(OP_CAST, apply_constant(OP_AND, shifted, (1 << weight->bits) - 1), dtype);
}

sn_tensor *dequantized(const sn_quantized *weight, sn_dtype dtype) {
  sn_tensor *const parts[] = {weight->codes, weight->scales, weight->biases};
  for (size_t i = 0; i < quantized_parts(weight); i++)
    if (tensor_failed(parts[i])) return parts[i];
  if (is_block_format(weight->bits))
    return as_shape(as_dtype(decoded_blocks(weight->codes, weight_format_of(weight->bits)), dtype),
                    quantized_shape(weight));
  sn_dtype working = dtype == SN_F64 || sn_dtype_of(weight->scales) == SN_F64 ? SN_F64 : SN_F32;
  sn_dims groups = SN_DIMS(sn_element_count(weight->scales), 1, 1);
  sn_tensor *scaled = sn_mul(unpacked_codes(weight, working), as_shape(as_dtype(weight->scales, working), groups));
  sn_tensor *values = sn_add(scaled, as_shape(as_dtype(weight->biases, working), groups));
  return as_shape(as_dtype(values, dtype), quantized_shape(weight));
}

sn_quantized quantized_rows(const sn_quantized *weight, sn_tensor *index) {
  index = as_shape(index, shape_along(sn_rank(weight->codes), 0, sn_element_count(index)));
  if (is_block_format(weight->bits))
    return (sn_quantized){.codes = gather_in_range(weight->codes, 0, index), .bits = weight->bits};
  return (sn_quantized){gather_in_range(weight->codes, 0, index), gather_in_range(weight->scales, 0, index),
                        gather_in_range(weight->biases, 0, index), weight->bits, weight->group_size};
}

typedef struct {
  sn_tensor *scales, *biases; /* [groups, 1] */
} grid;

static sn_tensor *over_groups(reduction kind, sn_tensor *groups) {
  return record_reduce(kind, groups, 1U << 1, sn_dtype_of(groups));
}

static sn_tensor *nearest_codes(sn_tensor *groups, grid g, double most) {
  return limited(sn_round(sn_div(sn_sub(groups, g.biases), g.scales)), 0, most);
}

/* MLX's choice: code 0 stands for the value farthest from zero, and the scale is stretched so that some code stands
 * for zero itself. The codes are chosen before the scales are rounded to x's dtype. */
static grid grid_of_mlx(sn_tensor *groups, double most, sn_dtype stored) {
  (void)stored;
  sn_tensor *low = over_groups(REDUCE_MIN, groups), *high = over_groups(REDUCE_MAX, groups);
  sn_tensor *rises = apply_binary(OP_LESS, sn_abs(high), sn_abs(low));
  sn_tensor *step = apply_constant(OP_MAXIMUM, over(sn_sub(high, low), most), 1e-7);
  sn_tensor *edge = apply_where(rises, low, high);
  step = apply_where(rises, step, sn_neg(step));
  sn_tensor *steps_to_zero = sn_round(sn_div(edge, step)), *is_tiny = is_zero(steps_to_zero);
  return (grid){apply_where(is_tiny, step, sn_div(edge, steps_to_zero)), zero_where(is_tiny, edge)};
}

static grid as_stored(grid g, sn_dtype stored) {
  sn_dtype working = sn_dtype_of(g.scales);
  return (grid){record_cast(OP_CAST, record_cast(OP_CAST, g.scales, stored), working),
                record_cast(OP_CAST, record_cast(OP_CAST, g.biases, stored), working)};
}

static sn_tensor *squared_error(sn_tensor *groups, grid g, double most) {
  sn_tensor *values = sn_add(sn_mul(nearest_codes(groups, g, most), g.scales), g.biases);
  return over_groups(REDUCE_SUM, sn_square(sn_sub(values, groups)));
}

/* The least-squares line through the codes that `g` gives. */
static grid refitted(sn_tensor *groups, grid g, double most) {
  double size = (double)sn_size(groups, 1);
  sn_tensor *codes = nearest_codes(groups, g, most), *sum = over_groups(REDUCE_SUM, codes);
  sn_tensor *mean = over(over_groups(REDUCE_SUM, groups), size);
  sn_tensor *scales = sn_div(sn_sub(over_groups(REDUCE_SUM, sn_mul(codes, groups)), sn_mul(sum, mean)),
                             sn_sub(over_groups(REDUCE_SUM, sn_square(codes)), over(sn_square(sum), size)));
  return (grid){scales, sn_sub(mean, over(sn_mul(scales, sum), size))};
}

/* A grid that is no grid, as for a group of equal values, has an error of NaN and is never kept. */
static void keep_if_closer(sn_tensor *groups, double most, grid tried, grid *best, sn_tensor **least) {
  sn_tensor *error = squared_error(groups, tried, most), *closer = apply_binary(OP_LESS, error, *least);
  *best = (grid){apply_where(closer, tried.scales, best->scales), apply_where(closer, tried.biases, best->biases)};
  *least = apply_where(closer, error, *least);
}

/* The best of MLX's grid and of three whose ends lie near the group's, fitted once more. On published weights that
 * takes off about a sixth of the squared error, and twenty tries would take off a fifth. */
static grid closest_grid(sn_tensor *groups, double most, sn_dtype stored) {
  static const double insets[][2] = {{0.3, 0.3}, {0.5, -0.1}, {-0.1, 0.5}}; /* below and above, in steps */
  sn_tensor *low = over_groups(REDUCE_MIN, groups), *range = sn_sub(over_groups(REDUCE_MAX, groups), low);
  grid best = as_stored(grid_of_mlx(groups, most, stored), stored);
  sn_tensor *least = squared_error(groups, best, most);
  for (size_t i = 0; i < COUNT_OF(insets); i++) {
    sn_tensor *step = over(range, most + insets[i][0] + insets[i][1]);
    keep_if_closer(groups, most, as_stored((grid){step, sn_add(low, times(step, insets[i][0]))}, stored), &best,
                   &least);
  }
  keep_if_closer(groups, most, as_stored(refitted(groups, best, most), stored), &best, &least);
  return best;
}

typedef grid grid_choice(sn_tensor *groups, double most, sn_dtype stored);

static void quantize(sn_tensor *x, int bits, int group_size, grid_choice *choose, sn_tensor *results[3]) {
  int last = sn_rank(x) - 1;
  int64_t count = sn_element_count(x), columns = sn_size(x, last);
  double most = (1 << bits) - 1;
  sn_dtype working = dtype_for_arithmetic(sn_dtype_of(x));
  sn_tensor *groups = record_cast(OP_CAST, record_reshape(x, SN_DIMS(count / group_size, group_size)), working);
  grid g = choose(groups, most, sn_dtype_of(x));
  sn_tensor *codes = record_cast(OP_CAST, nearest_codes(groups, g, most), SN_I32);
  sn_dims each_group = shape_with(sn_shape(x), last, columns / group_size);
  results[0] = record_reshape(packed_codes(sn_device_of(x), codes, count, bits),
                              shape_with(sn_shape(x), last, columns / 32 * bits));
  results[1] = record_reshape(record_cast(OP_CAST, g.scales, sn_dtype_of(x)), each_group);
  results[2] = record_reshape(record_cast(OP_CAST, g.biases, sn_dtype_of(x)), each_group);
}

static bool check_groups(const char *op, const sn_tensor *x, int group_size) {
  return (sn_rank(x) > 0 && sn_size(x, -1) % group_size == 0) ||
         refuse(SN_ERROR_SHAPE, "%s: x is %s, expected a last size that is a multiple of %d", op,
                SHAPE_TEXT(sn_shape(x)), group_size);
}

static sn_quantized quantize_by(const char *op, sn_tensor *x, int bits, int group_size, grid_choice *choose) {
  op_call call = OP_CALL(op, x);
  sn_tensor *results[3] = {NULL};
  bool valid = op_begin_with_rule(&call) && check_affine(call.name, bits, group_size) && check_float(call.name, x) &&
               check_groups(call.name, x, group_size);
  if (valid) quantize(x, bits, group_size, choose, results);
  op_end_with_list(&call, valid ? SN_OK : sn_last_status(), results, COUNT_OF(results));
  return (sn_quantized){results[0], results[1], results[2], bits, group_size};
}

sn_quantized sn_quantize(sn_tensor *x, int bits, int group_size) {
  return quantize_by("quantize", x, bits, group_size, grid_of_mlx);
}

sn_quantized sn_quantize_closest(sn_tensor *x, int bits, int group_size) {
  return quantize_by("quantize_closest", x, bits, group_size, closest_grid);
}

static sn_dtype dtype_of_values(const sn_quantized *weight) {
  return weight->scales ? sn_dtype_of(weight->scales) : SN_F32;
}

sn_dims sn_quantized_shape(sn_quantized weight) {
  op_call call =
      OP_CALL_OPTIONAL("quantized_shape", quantized_parts(&weight), weight.codes, weight.scales, weight.biases);
  bool valid = op_begin(&call) && check_quantized(call.name, &weight);
  op_end_with_list(&call, valid ? SN_OK : sn_last_status(), NULL, 0);
  return valid ? quantized_shape(&weight) : SN_SCALAR;
}

sn_tensor *sn_dequantize(sn_quantized weight) {
  op_call call = OP_CALL_OPTIONAL("dequantize", quantized_parts(&weight), weight.codes, weight.scales, weight.biases);
  if (!op_begin(&call) || !check_quantized(call.name, &weight)) return op_failed(&call);
  return op_end(&call, dequantized(&weight, dtype_of_values(&weight)));
}

sn_tensor *sn_quantized_embedding(sn_tensor *indices, sn_quantized weight) {
  op_call call = OP_CALL_OPTIONAL("quantized_embedding", 1 + quantized_parts(&weight), indices, weight.codes,
                                  weight.scales, weight.biases);
  if (!op_begin(&call) || !check_quantized(call.name, &weight) ||
      !check_embedding(call.name, indices, quantized_shape(&weight)))
    return op_failed(&call);
  sn_dims table = quantized_shape(&weight), shape = shape_inserted(sn_shape(indices), sn_rank(indices), table.at[1]);
  if (!check_shape(call.name, &shape)) return op_failed(&call);
  sn_quantized rows = quantized_rows(&weight, record_checked_index("quantized_embedding", indices, table.at[0], false));
  return op_end(&call, as_shape(dequantized(&rows, dtype_of_values(&weight)), shape));
}
