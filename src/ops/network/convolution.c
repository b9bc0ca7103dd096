#include "ops/network/convolution.h"

sn_dims convolution_shape(const convolution *conv, conv_role role) {
  if (role == CONV_X) return windows_input_shape(&conv->all, conv->batch, conv->in_channels);
  if (role == CONV_Y) return windows_output_shape(&conv->all, conv->batch, conv->out_channels);
  sn_dims shape = SN_DIMS(conv->out_channels, conv->in_channels / conv->groups);
  for (int i = 0; i < conv->all.axes; i++) shape.at[shape.count++] = conv->all.along[i].taps;
  return shape;
}

static sn_dims with_entry_moved(sn_dims list, int from, int to) {
  int64_t moved = list.at[from];
  for (int step = from < to ? 1 : -1; from != to; from += step) list.at[from] = list.at[from + step];
  return shape_with(list, to, moved);
}

/* `shape` is x's, which may be an error. */
static sn_tensor *with_axis_moved(sn_tensor *x, sn_dims shape, int from, int to) {
  return record_view(x, with_entry_moved(shape, from, to), with_entry_moved(shape_strides(&shape), from, to), 0);
}

/* NULL if the device declines. The kernels have the channels last. */
static sn_tensor *convolve_by_kernel(const convolution *conv, sn_tensor *const *operands) {
  static const struct {
    kernel_kind kind;
    conv_role inputs[2];
  } kernels[] = {[CONV_X] = {KERNEL_CONV_INPUT, {CONV_Y, CONV_WEIGHT}},
                 [CONV_WEIGHT] = {KERNEL_CONV_WEIGHT, {CONV_Y, CONV_X}},
                 [CONV_Y] = {KERNEL_CONV, {CONV_X, CONV_WEIGHT}}};
  int last = FIRST_SPATIAL_AXIS + conv->all.axes - 1;
  named_call call = {.kind = kernels[conv->result].kind, .input_count = 2, .output_count = 1};
  call.attributes.conv.groups = conv->groups;
  for (int i = 0; i < conv->all.axes; i++) {
    call.attributes.conv.stride[i] = conv->all.along[i].stride;
    call.attributes.conv.padding[i] = conv->all.along[i].padding;
    call.attributes.conv.dilation[i] = conv->all.along[i].dilation;
  }
  for (size_t i = 0; i < call.input_count; i++) {
    sn_tensor *input = operands[kernels[conv->result].inputs[i]];
    call.inputs[i] = with_axis_moved(input, sn_shape(input), 1, last);
    call.outputs[0].dtype = sn_dtype_of(input);
  }
  call.outputs[0].shape = with_entry_moved(convolution_shape(conv, conv->result), 1, last);

  sn_tensor *result = NULL, *bias = operands[CONV_BIAS];
  named_call biased = call;
  biased.inputs[biased.input_count++] = bias;
  /* With no input channels a named kernel's result is zeros, bias or not. */
  if (!bias || conv->result != CONV_Y || conv->in_channels == 0 || !record_named(&biased, &result)) {
    if (!record_named(&call, &result)) return NULL;
    if (bias) result = apply_binary(OP_ADD, result, bias);
  }
  return with_axis_moved(result, call.outputs[0].shape, last, 1);
}

/* Large windows that tile an image, as a vision Transformer's patches do, become the rows of a matmul by one copy. A
 * convolution kernel would pad their few channels to fill a vector, and mostly multiply zeros. */
static bool cuts_patches(const convolution *conv) {
  enum { VECTOR_CHANNELS = 8, LARGE_WINDOW = 64 };
  bool tiles = conv->result != CONV_X && conv->groups == 1 && conv->in_channels < VECTOR_CHANNELS;
  for (int i = 0; i < conv->all.axes; i++) {
    const window_axis *axis = &conv->all.along[i];
    tiles = tiles && axis->stride == axis->taps && axis->dilation == 1 && axis->padding == 0;
  }
  return tiles && windows_taps(&conv->all) >= LARGE_WINDOW;
}

sn_tensor *convolve(const char *op, const convolution *conv, sn_tensor *const *operands) {
  op_call call = OP_CALL_LIST(op, operands, CONV_ROLE_COUNT);
  call.required = 0;
  sn_dims shape = convolution_shape(conv, conv->result);
  if (!op_begin_with_rule(&call) || !check_shape(op, &shape)) return op_failed(&call);
  sn_tensor *result = cuts_patches(conv) ? NULL : convolve_by_kernel(conv, operands), *bias = operands[CONV_BIAS];
  if (!result) {
    result = convolve_by_matmul(conv, operands);
    if (bias) result = sn_add(result, as_shape(bias, shape_along(shape.count, 1, shape.at[1])));
  }
  /* Each operand is needed for the gradient of the other. */
  unsigned save = SAVE_NOTHING;
  for (unsigned role = CONV_X; role <= CONV_Y; role++)
    if (operands[role] && sn_requires_grad(operands[role]))
      save |= SAVE_INPUT(CONV_X + CONV_WEIGHT + CONV_Y - role - conv->result);
  return op_end_with_rule(&call, result, RULE_CONVOLUTION, save, conv, sizeof *conv);
}
