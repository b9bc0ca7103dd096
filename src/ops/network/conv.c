/* The public convolutions: their arguments become a `convolution`. */
#include "ops/network/convolution.h"

typedef struct {
  const char *op;
  const sn_conv_options *options;
  sn_tensor *x, *weight, *bias; /* x has its batch axis */
  convolution conv;
} conv_call;

static bool check_operands(const conv_call *call) {
  sn_dims weight = sn_shape(call->weight);
  bool valid = weight.count > FIRST_SPATIAL_AXIS && weight.count <= FIRST_SPATIAL_AXIS + MAX_SPATIAL_AXES;
  for (int i = FIRST_SPATIAL_AXIS; i < weight.count; i++)
    valid = valid && weight.at[i] > 0 && weight.at[i] <= INT32_MAX;
  if (!valid)
    return refuse(SN_ERROR_SHAPE, "%s: weight is %s, expected two channel axes and a window of 1 to 3 axes", call->op,
                  SHAPE_TEXT(weight));
  if (sn_rank(call->x) != weight.count)
    return refuse(SN_ERROR_SHAPE, "%s: x is %s, but weight %s needs rank %d or %d", call->op,
                  SHAPE_TEXT(sn_shape(call->x)), SHAPE_TEXT(weight), weight.count - 1, weight.count);
  return check_spatial(call->op, call->x) && check_float(call->op, call->x) &&
         check_same_dtype(call->op, call->x, call->weight) &&
         (!call->bias || check_same_dtype(call->op, call->x, call->bias));
}

static bool read_channels(conv_call *call) {
  convolution *conv = &call->conv;
  conv->groups = call->options->groups ? call->options->groups : 1;
  conv->batch = sn_size(call->x, 0);
  conv->out_channels = sn_size(call->weight, 0);
  if (conv->groups < 0 || conv->out_channels % conv->groups != 0 ||
      __builtin_mul_overflow(sn_size(call->weight, 1), conv->groups, &conv->in_channels))
    return refuse(SN_ERROR_ARGUMENT, "%s: weight %s does not divide into %" PRId64 " groups", call->op,
                  SHAPE_TEXT(sn_shape(call->weight)), conv->groups);
  bool transposed = conv->result == CONV_X;
  int64_t taken = transposed ? conv->out_channels : conv->in_channels;
  if (sn_size(call->x, 1) != taken)
    return refuse(SN_ERROR_SHAPE,
                  "%s: x has %" PRId64 " channels, but weight %s with groups = %" PRId64 " takes %" PRId64, call->op,
                  sn_size(call->x, 1), SHAPE_TEXT(sn_shape(call->weight)), conv->groups, taken);
  return check_vector(call->op, "bias", call->bias, transposed ? conv->in_channels : conv->out_channels);
}

/* Sets all but the counts, with the sizes of x. */
static bool read_steps(conv_call *call) {
  const sn_conv_options *options = call->options;
  int axes = sn_rank(call->weight) - FIRST_SPATIAL_AXIS;
  call->conv.all.axes = axes;
  int64_t stride[MAX_SPATIAL_AXES], padding[MAX_SPATIAL_AXES], dilation[MAX_SPATIAL_AXES];
  if (!check_spatial_list(call->op, "stride", &options->stride, axes, 1, 1, stride) ||
      !check_spatial_list(call->op, "padding", &options->padding, axes, 0, 0, padding) ||
      !check_spatial_list(call->op, "dilation", &options->dilation, axes, 1, 1, dilation))
    return false;
  for (int i = 0; i < axes; i++)
    call->conv.all.along[i] = (window_axis){.size = sn_size(call->x, FIRST_SPATIAL_AXIS + i),
                                            .taps = sn_size(call->weight, FIRST_SPATIAL_AXIS + i),
                                            .stride = stride[i],
                                            .padding = padding[i],
                                            .dilation = dilation[i]};
  return true;
}

static bool append_zeros(conv_call *call, int axis, int64_t count) {
  if (count == 0) return true;
  sn_dims none = {sn_rank(call->x), {0}};
  call->x = sn_pad(call->x, none, shape_with(none, FIRST_SPATIAL_AXIS + axis, count), SN_PAD_CONSTANT, 0);
  return sn_check(call->x) == SN_OK;
}

static bool size_forward(conv_call *call) {
  if (call->options->output_padding.count != 0)
    return refuse(SN_ERROR_ARGUMENT, "%s: output_padding is only for conv_transpose", call->op);
  for (int i = 0; call->options->same_padding && i < call->conv.all.axes; i++) {
    window_axis *axis = &call->conv.all.along[i];
    if (axis->stride != 1 || axis->padding != 0)
      return refuse(SN_ERROR_ARGUMENT,
                    "%s: same_padding needs stride 1 and no other padding, not %" PRId64 " and %" PRId64, call->op,
                    axis->stride, axis->padding);
    int64_t total = window_extent(axis) - 1;
    axis->padding = total / 2;
    axis->size += total % 2;
    if (!append_zeros(call, i, total % 2)) return false;
  }
  return count_windows(call->op, &call->conv.all, false);
}

static bool size_transposed(conv_call *call) {
  if (call->options->same_padding) return refuse(SN_ERROR_ARGUMENT, "%s: same_padding is only for conv", call->op);
  int64_t extra[MAX_SPATIAL_AXES];
  if (!check_spatial_list(call->op, "output_padding", &call->options->output_padding, (int)call->conv.all.axes, 0, 0,
                          extra))
    return false;
  for (int i = 0; i < call->conv.all.axes; i++) {
    window_axis *axis = &call->conv.all.along[i];
    if (extra[i] >= max_i64(axis->stride, axis->dilation))
      return refuse(SN_ERROR_ARGUMENT, "%s: output_padding %s must be less than the stride or the dilation", call->op,
                    SHAPE_TEXT(call->options->output_padding));
    /* A result of this size has more windows than x has elements if the extra part holds a whole stride. */
    axis->count = axis->size + extra[i] / axis->stride;
    axis->size = (axis->size - 1) * axis->stride - 2 * axis->padding + window_extent(axis) + extra[i];
    if (axis->size < 1 || axis->size > INT32_MAX)
      return refuse(SN_ERROR_SHAPE, "%s: spatial axis %d of the result would have size %" PRId64, call->op, i,
                    axis->size);
    if (!append_zeros(call, i, extra[i] / axis->stride)) return false;
  }
  return true;
}

static sn_tensor *conv_op(const char *op, conv_role made, sn_tensor *x, sn_tensor *weight, sn_tensor *bias,
                          const sn_conv_options *options) {
  static const sn_conv_options defaults;
  op_call frame = OP_CALL_OPTIONAL(op, 2, x, weight, bias);
  if (!op_begin(&frame) || !check_reserved(op, options)) return op_failed(&frame);
  bool batched = sn_rank(x) != sn_rank(weight) - 1;
  conv_call call = {op,
                    options ? options : &defaults,
                    autocast_lower(batched ? x : sn_unsqueeze(x, 0)),
                    autocast_lower(weight),
                    autocast_lower(bias),
                    {.result = made}};
  if (sn_check(call.x) != SN_OK || sn_check(call.weight) != SN_OK || (bias && sn_check(call.bias) != SN_OK) ||
      !check_operands(&call) || !read_channels(&call) || !read_steps(&call) ||
      !(made == CONV_Y ? size_forward(&call) : size_transposed(&call)) ||
      !check_windows_fit(op, &call.conv.all, call.conv.batch, call.conv.in_channels))
    return op_failed(&frame);
  sn_tensor *operands[CONV_ROLE_COUNT] = {[CONV_WEIGHT] = call.weight, [CONV_BIAS] = call.bias};
  operands[made == CONV_Y ? CONV_X : CONV_Y] = call.x;
  sn_tensor *result = convolve(&call.conv, operands);
  return op_end(&frame, batched ? result : sn_squeeze(result, SN_DIMS(0)));
}

sn_tensor *sn_conv(sn_tensor *x, sn_tensor *weight, sn_tensor *bias, const sn_conv_options *options) {
  return conv_op("conv", CONV_Y, x, weight, bias, options);
}

sn_tensor *sn_conv_transpose(sn_tensor *x, sn_tensor *weight, sn_tensor *bias, const sn_conv_options *options) {
  return conv_op("conv_transpose", CONV_X, x, weight, bias, options);
}
