/* Quantizing, and products of quantized tensors. */
#include "quantized.h"

#include "window.h"

#include <inttypes.h>

/* An f32 holds every sum of this many products of two differences of bytes exactly: 256 * 255 * 255 < 2^24. So
 * integer convolutions run on the float kernels, which every device has and tunes, a piece at a time. */
enum { EXACT_TERMS = 256 };

/* A scale or a zero point that broadcasts to `x`. It is one number, or has one for each position or block of `axis`. */
static sn_tensor *spread(import_call *call, sn_tensor *parameter, sn_tensor *x) {
  if (sn_element_count(parameter) == 1) return sn_reshape(parameter, SN_SCALAR);
  int axis = attribute_axis(call, 1);
  int64_t block = attribute_count(call, "block_size", 0, 0), size = sn_size(x, axis);
  int64_t needed = block ? (size + block - 1) / block : size, given = sn_size(parameter, block ? axis : 0);
  if (!require_rank(call, parameter, "a scale or zero point", block ? sn_rank(x) : 1, block ? sn_rank(x) : 1)) return x;
  if (given != needed)
    return call_fail(call, SN_ERROR_SHAPE,
                     "there are %" PRId64 " scales or zero points along axis %d, but it needs %" PRId64, given, axis,
                     needed);
  return block ? sn_slice(sn_repeat(parameter, axis, block), axis, 0, size, 1)
               : along_axis(parameter, axis, sn_rank(x));
}

sn_tensor *centred(sn_tensor *x, sn_tensor *zero) {
  return zero ? sn_sub(sn_cast(x, SN_F32), sn_cast(zero, SN_F32)) : sn_cast(x, SN_F32);
}

sn_tensor *to_codes(sn_tensor *steps, sn_tensor *zero, sn_dtype dtype) {
  sn_tensor *whole = sn_round(widened(steps));
  return sn_cast(zero ? sn_add(whole, cast_like(zero, whole)) : whole, dtype);
}

static void prepare_types(import_model *model, import_node *node) {
  onnx_require_dtype(model, node, "output_dtype");
  onnx_require_dtype(model, node, "precision");
}

static sn_tensor *quantize(import_call *call) {
  sn_tensor *x = input_tensor(call, 0), *scale = spread(call, input_tensor(call, 1), x);
  sn_tensor *zero = has_input(call, 2) ? spread(call, input_tensor(call, 2), x) : NULL;
  sn_dtype precision = attribute_dtype(call, "precision", is_float(scale) ? sn_dtype_of(scale) : SN_F32);
  sn_dtype dtype = zero ? sn_dtype_of(zero) : attribute_dtype(call, "output_dtype", SN_U8);
  sn_tensor *steps = sn_div(sn_cast(x, precision), sn_cast(scale, precision));
  if (!sn_dtype_is_integer(dtype))
    return call_fail(call, SN_ERROR_UNSUPPORTED, "codes of %s are not supported", sn_dtype_name(dtype));
  return to_codes(steps, zero, dtype);
}

static sn_tensor *dequantize(import_call *call) {
  sn_tensor *x = input_tensor(call, 0), *scale = spread(call, input_tensor(call, 1), x);
  sn_tensor *zero = has_input(call, 2) ? spread(call, input_tensor(call, 2), x) : NULL;
  return sn_cast(sn_mul(centred(x, zero), scale), attribute_dtype(call, "output_dtype", sn_dtype_of(scale)));
}

quantized quantize_by_range(sn_tensor *x) {
  x = widened(x);
  sn_tensor *low = sn_minimum_scalar(sn_min(x, SN_ALL_AXES, false), 0),
            *high = sn_maximum_scalar(sn_max(x, SN_ALL_AXES, false), 0);
  sn_tensor *scale = sn_masked_fill(sn_div_scalar(sn_sub(high, low), 255), sn_equal(high, low), 1);
  sn_tensor *zero = to_codes(sn_neg(sn_div(low, scale)), NULL, SN_U8);
  return (quantized){to_codes(sn_div(x, scale), zero, SN_U8), scale, zero};
}

static sn_tensor *quantize_dynamically(import_call *call) {
  quantized y = quantize_by_range(input_tensor(call, 0));
  set_output_tensor(call, 1, cast_like(y.scale, input_tensor(call, 0)));
  set_output_tensor(call, 2, y.zero);
  return y.codes;
}

/* The sum so far, if any, and one more piece. Rounding undoes the error of a transform such as Winograd's. */
static sn_tensor *add_piece(sn_tensor *sum, sn_tensor *piece) {
  piece = sn_cast(sn_round(piece), SN_I32);
  return sum ? sn_add(sum, piece) : piece;
}

static sn_scope *begin_exact_scope(void) {
  sn_scope *scope = sn_scope_begin();
  sn_scope_set_autocast(scope, SN_F32);
  return scope;
}

/* A vector of parameters of the left matrix has one for each row. */
static sn_tensor *for_rows(sn_tensor *parameter) {
  return parameter && sn_rank(parameter) == 1 && sn_size(parameter, 0) > 1 ? sn_unsqueeze(parameter, 1) : parameter;
}

sn_tensor *integer_matmul(sn_tensor *a, sn_tensor *a_zero, sn_tensor *b, sn_tensor *b_zero) {
  return sn_integer_matmul(a, b, for_rows(a_zero), b_zero);
}

/* Some of the channels of each group of `x`. */
static sn_tensor *channels_of_groups(sn_tensor *x, int64_t group_size, int64_t start, int64_t stop) {
  if (start == 0 && stop >= group_size) return x;
  if (sn_size(x, 1) == group_size) return sn_slice(x, 1, start, stop, 1);
  return sn_flatten(sn_move_axis(sn_slice(sn_unfold(x, 1, group_size, group_size), -1, start, stop, 1), -1, 2), 1, 2);
}

static sn_tensor *integer_conv(import_call *call, sn_tensor *x, sn_tensor *x_zero, sn_tensor *weight,
                               sn_tensor *weight_zero) {
  int64_t channels = sn_size(weight, 1), taps = sn_size(sn_flatten(weight, 2, -1), 2);
  if (!require_rank(call, weight, "the weight", 3, 5)) return x;
  if (taps < 1 || channels < 1 || channels > SETTING_LIMIT ||
      sn_size(x, 1) != channels * attribute_count(call, "group", 1, 1))
    return call_fail(call, SN_ERROR_SHAPE, "the input has %" PRId64 " channels, and each group of the weight %" PRId64,
                     sn_size(x, 1), channels);
  sn_scope *scope = begin_exact_scope();
  x = centred(x, x_zero ? sn_reshape(x_zero, SN_SCALAR) : NULL);
  weight = centred(weight, weight_zero ? along_axis(weight_zero, 0, sn_rank(weight)) : NULL);
  if (taps > EXACT_TERMS) x = sn_cast(x, SN_F64), weight = sn_cast(weight, SN_F64);
  int64_t step = taps > EXACT_TERMS ? channels : EXACT_TERMS / taps;
  sn_tensor *sum = NULL;
  for (int64_t at = 0; at < channels; at += step)
    sum = add_piece(sum, conv_of_call(call, channels_of_groups(x, channels, at, at + step),
                                      sn_slice(weight, 1, at, at + step, 1), NULL));
  return sn_scope_return(scope, sum);
}

static sn_tensor *matmul_integer(import_call *call) {
  return integer_matmul(input_tensor(call, 0), optional_tensor(call, 2), input_tensor(call, 1),
                        optional_tensor(call, 3));
}

static sn_tensor *conv_integer(import_call *call) {
  return integer_conv(call, input_tensor(call, 0), optional_tensor(call, 2), input_tensor(call, 1),
                      optional_tensor(call, 3));
}

/* The QLinear ops take a tensor, its scale and its zero point twice, and then the result's scale and zero point. */
static sn_tensor *requantize(import_call *call, sn_tensor *sums, sn_tensor *left_scale, sn_tensor *right_scale) {
  sn_tensor *factor = sn_div(sn_mul(left_scale, right_scale), input_tensor(call, 6)), *zero = input_tensor(call, 7);
  return to_codes(sn_mul(sn_cast(sums, SN_F32), widened(factor)), zero, sn_dtype_of(zero));
}

static sn_tensor *quantized_matmul(import_call *call) {
  sn_tensor *sums =
      integer_matmul(input_tensor(call, 0), input_tensor(call, 2), input_tensor(call, 3), input_tensor(call, 5));
  return requantize(call, sums, for_rows(input_tensor(call, 1)), input_tensor(call, 4));
}

static sn_tensor *quantized_conv(import_call *call) {
  sn_tensor *sums =
      integer_conv(call, input_tensor(call, 0), input_tensor(call, 2), input_tensor(call, 3), input_tensor(call, 5));
  if (has_input(call, 8)) sums = sn_add(sums, along_axis(input_tensor(call, 8), 1, sn_rank(sums)));
  return requantize(call, sums, input_tensor(call, 1), along_axis(input_tensor(call, 4), 1, sn_rank(sums)));
}

const onnx_op ONNX_QUANTIZED[] = {
    {{"ConvInteger", .record = conv_integer, .attributes = WINDOW_ATTRIBUTES " group"}, 10, 2, 4},
    {{"DequantizeLinear", .record = dequantize, .attributes = "axis block_size output_dtype", .prepare = prepare_types},
     10,
     2,
     3},
    {{"DynamicQuantizeLinear", .record = quantize_dynamically}, 11, 1, 1},
    {{"MatMulInteger", .record = matmul_integer}, 10, 2, 4},
    {{"QLinearConv", .record = quantized_conv, .attributes = WINDOW_ATTRIBUTES " group"}, 10, 8, 9},
    {{"QLinearMatMul", .record = quantized_matmul}, 10, 8, 8},
    {{"QuantizeLinear", .record = quantize, .attributes = "axis block_size output_dtype precision saturate",
      .prepare = prepare_types},
     10,
     2,
     3},
    {{"com.microsoft.DequantizeLinear", .record = dequantize, .attributes = "axis"}, 1, 2, 3},
    {{"com.microsoft.QuantizeLinear", .record = quantize, .attributes = "axis"}, 1, 2, 3},
    END_OF_TABLE};
