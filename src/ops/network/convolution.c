#include "ops/network/convolution.h"

#include "ops/linalg/matmul.h"

sn_dims convolution_shape(const convolution *conv, conv_role role) {
  if (role == CONV_X) return windows_input_shape(&conv->all, conv->batch, conv->in_channels);
  if (role == CONV_Y) return windows_output_shape(&conv->all, conv->batch, conv->out_channels);
  sn_dims shape = SN_DIMS(conv->out_channels, conv->in_channels / conv->groups);
  for (int i = 0; i < conv->all.axes; i++) shape.at[shape.count++] = conv->all.along[i].taps;
  return shape;
}

/* The op's inputs are the operands in the order of their roles, without the result. */
static size_t input_for(const convolution *conv, int64_t role) { return (size_t)(role - (role > conv->result)); }

static tensor_type convolution_type(const composite_call *call) {
  const convolution *conv = call->attributes;
  return (tensor_type){convolution_shape(conv, conv->result), sn_dtype_of(call->inputs[0])};
}

/* The composition is a matmul, for each group, of the weights and a matrix with a row for each window. */

typedef struct {
  int64_t groups, batch;
  int64_t places; /* the windows of one sample */
  int64_t depth;  /* the input channels of a group times the taps */
  int64_t width;  /* the output channels of a group */
} matrix_sizes;

static matrix_sizes matrix_sizes_of(const convolution *conv) {
  return (matrix_sizes){conv->groups, conv->batch, window_count(&conv->all),
                        conv->in_channels / conv->groups * windows_taps(&conv->all), conv->out_channels / conv->groups};
}

static sn_tensor *rearranged(sn_tensor *x, sn_dims split, sn_dims order, sn_dims shape) {
  return as_shape(sn_permute(as_shape(x, split), order), shape);
}

/* [groups, batch * places, depth] */
static sn_tensor *window_rows(const convolution *conv, matrix_sizes n, sn_tensor *x) {
  sn_dims split = SN_DIMS(n.batch, n.groups, conv->in_channels / n.groups, n.places, windows_taps(&conv->all));
  return rearranged(windows_read(&conv->all, x, 0), split, SN_DIMS(1, 0, 3, 2, 4),
                    SN_DIMS(n.groups, n.batch * n.places, n.depth));
}

/* The transpose of window_rows: each element is the sum of the taps that read it. */
static sn_tensor *summed_taps(const convolution *conv, matrix_sizes n, sn_tensor *rows) {
  if (tensor_failed(rows)) return rows;
  int64_t taps = windows_taps(&conv->all);
  sn_dims split = SN_DIMS(n.groups, n.batch, n.places, conv->in_channels / n.groups, taps);
  sn_tensor *planes =
      rearranged(rows, split, SN_DIMS(1, 0, 3, 2, 4), SN_DIMS(n.batch, conv->in_channels, n.places * taps));
  window_sources sources = windows_sources(&conv->all, sn_device_of(rows));
  sn_tensor *index = only_where(sources.holds, sn_add(times(sources.window, (double)taps), sources.tap));
  sn_tensor *terms = only_where(sources.holds, look_up_in_planes(planes, index));
  return as_shape(sum_over(terms, windows_inner_axes(&conv->all)), convolution_shape(conv, CONV_X));
}

/* [groups, batch * places, width] */
static sn_tensor *output_rows(matrix_sizes n, sn_tensor *y) {
  return rearranged(y, SN_DIMS(n.batch, n.groups, n.width, n.places), SN_DIMS(1, 0, 3, 2),
                    SN_DIMS(n.groups, n.batch * n.places, n.width));
}

sn_tensor *convolve_by_matmul(const convolution *conv, sn_tensor *const *operands) {
  matrix_sizes n = matrix_sizes_of(conv);
  sn_dims shape = convolution_shape(conv, conv->result);
  if (conv->result == CONV_WEIGHT) {
    sn_tensor *columns = sn_transpose(output_rows(n, operands[CONV_Y]), 1, 2);
    return as_shape(batched_product(columns, window_rows(conv, n, operands[CONV_X]), NULL), shape);
  }
  sn_tensor *weights = as_shape(operands[CONV_WEIGHT], SN_DIMS(n.groups, n.width, n.depth));
  if (conv->result == CONV_X)
    return summed_taps(conv, n, batched_product(output_rows(n, operands[CONV_Y]), weights, NULL));
  sn_tensor *rows = batched_product(window_rows(conv, n, operands[CONV_X]), sn_transpose(weights, 1, 2), NULL);
  return rearranged(rows, SN_DIMS(n.groups, n.batch, n.places, n.width), SN_DIMS(1, 0, 3, 2), shape);
}

static sn_tensor *compose_convolution(composite_call *call) {
  const convolution *conv = call->attributes;
  const sn_dims *shape = &call->type.shape;
  sn_tensor *operands[CONV_ROLE_COUNT];
  for (int role = 0; role < CONV_ROLE_COUNT; role++)
    operands[role] = role == conv->result ? NULL : call->inputs[input_for(conv, role)];
  sn_tensor *result = convolve_by_matmul(conv, operands), *bias = operands[CONV_BIAS];
  return bias ? sn_add(result, as_shape(bias, shape_along(shape->count, 1, shape->at[1]))) : result;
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

static sn_dims with_entry_moved(sn_dims list, int from, int to) {
  int64_t moved = list.at[from];
  for (int step = from < to ? 1 : -1; from != to; from += step) list.at[from] = list.at[from + step];
  return shape_with(list, to, moved);
}

/* `shape` is x's, which may be an error. */
static sn_tensor *with_axis_moved(sn_tensor *x, sn_dims shape, int from, int to) {
  return record_view(x, with_entry_moved(shape, from, to), with_entry_moved(shape_strides(&shape), from, to), 0);
}

/* The kernels have the channels last. */
static sn_tensor *convolution_kernel(composite_call *call) {
  static const struct {
    kernel_kind kind;
    conv_role inputs[2];
  } kernels[] = {[CONV_X] = {KERNEL_CONV_INPUT, {CONV_Y, CONV_WEIGHT}},
                 [CONV_WEIGHT] = {KERNEL_CONV_WEIGHT, {CONV_Y, CONV_X}},
                 [CONV_Y] = {KERNEL_CONV, {CONV_X, CONV_WEIGHT}}};
  const convolution *conv = call->attributes;
  if (cuts_patches(conv)) return NULL;
  int last = call->type.shape.count - 1;
  tensor_type type = {with_entry_moved(call->type.shape, 1, last), call->type.dtype};
  sn_tensor *bias = call->inputs[input_for(conv, CONV_BIAS)], *inputs[] = {NULL, NULL, bias};
  for (size_t i = 0; i < 2; i++) {
    sn_tensor *input = call->inputs[input_for(conv, kernels[conv->result].inputs[i])];
    inputs[i] = with_axis_moved(input, sn_shape(input), 1, last);
  }
  named_call named = {kernels[conv->result].kind, {.conv.groups = conv->groups}, inputs, 3, &type, 1};
  for (int i = 0; i < conv->all.axes; i++) {
    named.attributes.conv.stride[i] = conv->all.along[i].stride;
    named.attributes.conv.padding[i] = conv->all.along[i].padding;
    named.attributes.conv.dilation[i] = conv->all.along[i].dilation;
  }
  /* Only the forward kernel has a bias, and a back end may decline that part. */
  sn_tensor *result = bias && conv->result == CONV_Y ? record_named(&named, NULL) : NULL;
  if (!result) {
    named.input_count = 2;
    result = record_named(&named, NULL);
    if (result && bias) result = apply_binary(OP_ADD, result, bias);
  }
  return result ? with_axis_moved(result, type.shape, last, 1) : NULL;
}

static void convolution_gradient(rule_step *step) {
  const convolution *forward = step->attributes;
  if (rule_wants(step, input_for(forward, CONV_BIAS))) {
    sn_dims others = axes_listed(all_axes(sn_rank(step->gradient)) & ~2U);
    rule_give(step, input_for(forward, CONV_BIAS), sn_sum(step->gradient, others, false));
  }
  for (int64_t role = CONV_X; role <= CONV_Y; role++) {
    if (role == forward->result || !rule_wants(step, input_for(forward, role))) continue;
    int64_t other = CONV_X + CONV_WEIGHT + CONV_Y - role - forward->result;
    sn_tensor *operands[CONV_ROLE_COUNT] = {NULL};
    operands[forward->result] = step->gradient;
    operands[other] = rule_input(step, input_for(forward, other));
    convolution backward = *forward;
    backward.result = role;
    rule_give(step, input_for(forward, role), convolve(&backward, operands));
  }
}

static op_description describe_convolution(const composite_call *call) {
  const convolution *conv = call->attributes;
  if (conv->result == CONV_WEIGHT) return (op_description){0};
  op_description what = windows_description(conv->result == CONV_Y ? "conv" : "conv_transpose", &conv->all);
  what.attributes[WINDOWS_ATTRIBUTE_COUNT] = WHOLE_ATTRIBUTE("groups", conv->groups);
  return what;
}

static const composite convolution_op = {.name = "conv",
                                         .input_count = 3,
                                         .attribute_size = sizeof(convolution),
                                         .type = convolution_type,
                                         .compose = compose_convolution,
                                         .kernel = convolution_kernel,
                                         .reverse = {convolution_gradient, .save_for = {SAVE_INPUT(1), SAVE_INPUT(0)}},
                                         .describe = describe_convolution};

sn_tensor *convolve(const convolution *conv, sn_tensor *const *operands) {
  sn_tensor *inputs[CONV_ROLE_COUNT] = {NULL};
  for (int role = 0; role < CONV_ROLE_COUNT; role++)
    if (role != conv->result) inputs[input_for(conv, role)] = operands[role];
  return apply_composite(&convolution_op, inputs, conv, NULL);
}
