/* Convolutions. */
#include "window.h"

#include <inttypes.h>

sn_tensor *conv_of_call(import_call *call, sn_tensor *x, sn_tensor *weight, sn_tensor *bias) {
  window w = window_over(call, x, dims_from(sn_shape(weight), 2));
  sn_conv_options options = {
      .stride = w.stride, .dilation = w.dilation, .groups = (int)attribute_count(call, "group", 1, 1)};
  if (is_padded_evenly(&w))
    options.padding = w.before;
  else
    x = sn_pad(x, w.before, w.after, SN_PAD_CONSTANT, 0);
  return sn_conv(x, weight, bias, &options);
}

static sn_tensor *conv(import_call *call) {
  return conv_of_call(call, input_tensor(call, 0), input_tensor(call, 1), optional_tensor(call, 2));
}

static sn_tensor *add_bias(sn_tensor *y, sn_tensor *bias) {
  return bias ? sn_add(y, cast_like(along_axis(bias, 1, sn_rank(y)), y)) : y;
}

/* Sets the pads to what is cut from each end of the whole transposed convolution. That at the end may be negative. */
static void find_cuts(import_call *call, sn_tensor *x, window *w) {
  int count = w->size.count;
  sn_dims extra = read_settings(call, "output_padding", count, 0), wanted = attribute_dims(call, "output_shape");
  if (wanted.count == count + 2) wanted = dims_from(wanted, 2);
  if (wanted.count != 0 && wanted.count != count)
    call_fail(call, SN_ERROR_SHAPE, "output_shape has %d sizes, but needs %d", wanted.count, count);
  for (int i = 0; i < count; i++) {
    int64_t length = sn_size(x, i + 2);
    if (length > INT32_MAX || wanted.at[i] < 0 || wanted.at[i] > INT32_MAX) {
      call_fail(call, SN_ERROR_SHAPE, "a size of the input or in output_shape is out of range");
      return;
    }
    if (wanted.count || w->rule >= PADS_SAME_UPPER) {
      int64_t whole = (length - 1) * w->stride.at[i] + window_span(w, i) + extra.at[i];
      int64_t total = whole - (wanted.count ? wanted.at[i] : length * w->stride.at[i]);
      w->before.at[i] = total < 0 ? 0 : w->rule == PADS_SAME_UPPER ? total / 2 : total - total / 2;
      w->after.at[i] = total - w->before.at[i];
    }
    w->after.at[i] -= extra.at[i];
  }
}

static sn_tensor *conv_transpose(import_call *call) {
  sn_tensor *x = input_tensor(call, 0), *weight = input_tensor(call, 1), *bias = optional_tensor(call, 2);
  if (!require_rank(call, x, "the input", sn_rank(weight), sn_rank(weight))) return x;
  window w = onnx_window(call, dims_from(sn_shape(weight), 2));
  find_cuts(call, x, &w);
  sn_conv_options options = {
      .stride = w.stride, .dilation = w.dilation, .groups = (int)attribute_count(call, "group", 1, 1)};
  sn_dims uneven = w.before;
  bool native = true;
  for (int i = 0; i < uneven.count; i++) {
    uneven.at[i] -= w.after.at[i];
    native = native && uneven.at[i] >= 0 && uneven.at[i] < w.stride.at[i];
  }
  if (native) {
    options.padding = w.before;
    options.output_padding = uneven;
    return sn_conv_transpose(x, weight, bias, &options);
  }
  for (int i = 0; i < uneven.count; i++) w.before.at[i] *= -1, w.after.at[i] *= -1;
  return add_bias(sn_pad(sn_conv_transpose(x, weight, NULL, &options), w.before, w.after, SN_PAD_CONSTANT, 0), bias);
}

/* A depthwise convolution over the input and the samples that came before it, of which it also gives the latest. */
static sn_tensor *causal_conv(import_call *call) {
  sn_tensor *x = input_tensor(call, 0), *weight = input_tensor(call, 1), *past = optional_tensor(call, 3);
  int64_t dilation = attribute_count(call, "dilation", 1, 1), channels = sn_size(x, 1), size = sn_size(weight, 2);
  if (!require_rank(call, x, "the input", 3, 3) || !require_rank(call, weight, "the weight", 3, 3)) return x;
  if (size < 1 || size > SETTING_LIMIT || channels > SETTING_LIMIT)
    return call_fail(call, SN_ERROR_SHAPE, "%" PRId64 " channels with a window of %" PRId64 " are out of range",
                     channels, size);
  int64_t history = (size - 1) * dilation, length = sn_size(x, 2);
  if (past && sn_size(past, 2) != history)
    return call_fail(call, SN_ERROR_SHAPE, "past_state has %" PRId64 " samples, but needs %" PRId64, sn_size(past, 2),
                     history);
  sn_tensor *all =
      past ? sn_cat((sn_tensor *[]){past, x}, 2, 2) : sn_pad(x, SN_DIMS(history), SN_DIMS(0), SN_PAD_CONSTANT, 0);
  set_output_tensor(call, 1, sn_slice(all, 2, length, SN_END, 1));
  if (length == 0) return x;
  sn_tensor *y = sn_conv(all, weight, optional_tensor(call, 2),
                         &(sn_conv_options){.dilation = SN_DIMS(dilation), .groups = (int)channels});
  return attribute_choice(call, "activation", "none silu swish") ? sn_silu(y) : y;
}

/* Where an ordinary convolution reads along one axis: [the window's elements, the result's elements]. */
static sn_tensor *regular_places(import_call *call, const window *w, sn_dims result, int axis) {
  int count = w->size.count;
  sn_tensor *within =
      sn_mul_scalar(along_axis(positions(call, w->size.at[axis]), axis, count), (double)w->dilation.at[axis]);
  sn_tensor *start =
      sn_mul_scalar(along_axis(positions(call, result.at[axis]), axis, count), (double)w->stride.at[axis]);
  start = sn_sub_scalar(sn_flatten(sn_expand(start, result), 0, -1), (double)w->before.at[axis]);
  return sn_add(sn_reshape(sn_expand(within, w->size), SN_DIMS(-1, 1)), start);
}

/* Samples the input at each place that a window reads, and multiplies those columns by the weights. */
static sn_tensor *deformable_conv(import_call *call) {
  sn_tensor *x = input_tensor(call, 0), *weight = input_tensor(call, 1), *offsets = widened(input_tensor(call, 2));
  window w = window_over(call, x, dims_from(sn_shape(weight), 2));
  int64_t groups = attribute_count(call, "group", 1, 1), offset_groups = attribute_count(call, "offset_group", 1, 1);
  if (!require_rank(call, offsets, "offset", sn_rank(x), sn_rank(x))) return x;
  int count = w.size.count;
  sn_dims shape = sn_shape(offsets), result = dims_from(shape, 2), grid_shape = {count + 2, {0}};
  int64_t batch = sn_size(x, 0), taps = sn_size(sn_flatten(weight, 2, -1), 2),
          places = sn_size(sn_flatten(offsets, 2, -1), 2);
  offsets = sn_flatten(sn_reshape(offsets, SN_DIMS(batch, offset_groups, taps, count, places)), 0, 1);
  sn_tensor *coordinates[SN_MAX_RANK];
  for (int i = 0; i < count; i++) {
    sn_tensor *place = sn_add(sn_select(offsets, 2, i), regular_places(call, &w, result, i));
    double size = (double)sn_size(x, i + 2);
    coordinates[count - 1 - i] = sn_div_scalar(sn_add_scalar(sn_mul_scalar(place, 2), 1 - size), size);
    grid_shape.at[i + 1] = i == 0 ? -1 : 1;
  }
  grid_shape.at[0] = sn_size(offsets, 0);
  grid_shape.at[count + 1] = count;
  sn_dims grouped = sn_shape(x);
  grouped.at[0] = sn_size(offsets, 0);
  grouped.at[1] = -1;
  sn_tensor *grid = sn_reshape(sn_stack(coordinates, (size_t)count, -1), grid_shape);
  sn_tensor *columns = sn_grid_sample(sn_reshape(widened(x), grouped), grid, NULL);
  columns = sn_reshape(columns, SN_DIMS(batch, offset_groups, -1, taps, places));
  if (has_input(call, 4))
    columns = sn_mul(columns, sn_reshape(input_tensor(call, 4), SN_DIMS(batch, offset_groups, 1, taps, places)));
  columns = cast_like(sn_reshape(columns, SN_DIMS(batch, groups, -1, places)), x);
  shape.at[1] = sn_size(weight, 0);
  sn_tensor *y = sn_matmul(sn_reshape(weight, SN_DIMS(groups, shape.at[1] / groups, -1)), columns);
  return add_bias(sn_reshape(y, shape), optional_tensor(call, 3));
}

/* Folds into the padded picture, and cuts the pads off. */
static sn_tensor *columns_to_image(import_call *call) {
  sn_dims sizes = input_dims(call, 1);
  window w = onnx_window(call, input_dims(call, 2));
  for (int i = 0; i < w.size.count; i++) {
    if (sizes.at[i] < 0 || sizes.at[i] > INT32_MAX)
      return call_fail(call, SN_ERROR_SHAPE, "image_shape has the size %" PRId64, sizes.at[i]);
    sizes.at[i] += w.before.at[i] + w.after.at[i];
    w.before.at[i] *= -1, w.after.at[i] *= -1;
  }
  sn_tensor *padded =
      sn_col2im(input_tensor(call, 0), sizes, w.size, &(sn_patch_options){.stride = w.stride, .dilation = w.dilation});
  return sn_pad(padded, w.before, w.after, SN_PAD_CONSTANT, 0);
}

const onnx_op ONNX_CONVOLUTIONS[] = {
    {{"CausalConvWithState", .record = causal_conv, .attributes = "activation dilation"}, 27, 2, 4},
    {{"Col2Im", .record = columns_to_image, .attributes = "dilations pads strides"}, 18, 3, 3},
    {{"Conv", .record = conv, .attributes = WINDOW_ATTRIBUTES " group"}, 1, 2, 3},
    {{"ConvTranspose", .record = conv_transpose, .attributes = WINDOW_ATTRIBUTES " group output_padding output_shape"},
     1,
     2,
     3},
    {{"DeformConv", .record = deformable_conv, .attributes = "dilations group kernel_shape offset_group pads strides"},
     19,
     3,
     5},
    END_OF_TABLE};
