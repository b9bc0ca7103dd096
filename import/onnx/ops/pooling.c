/* Pooling. Sinter's own pools pad evenly, by at most half a window; for other windows the input is padded first. */
#include "window.h"

static window pool_window(import_call *call, sn_tensor *x) {
  return window_over(call, x, attribute_dims(call, "kernel_shape"));
}

static bool has_native_pads(const window *w) {
  for (int i = 0; i < w->size.count; i++)
    if (2 * w->before.at[i] > w->size.at[i]) return false;
  return is_padded_evenly(w);
}

static bool is_dilated(const window *w) {
  for (int i = 0; i < w->size.count; i++)
    if (w->dilation.at[i] != 1) return true;
  return false;
}

/* How far `ceil_mode` has the last window hang over the pads. It must start before those at the end. */
static sn_dims overhang(import_call *call, sn_tensor *x, const window *w) {
  sn_dims extra = {w->size.count, {0}};
  if (!attribute_flag(call, "ceil_mode", false)) return extra;
  for (int i = 0; i < extra.count; i++) {
    int64_t end = w->before.at[i] + sn_size(x, i + 2), stride = w->stride.at[i];
    int64_t room = end + w->after.at[i] - window_span(w, i), last_start = (room + stride - 1) / stride * stride;
    if (last_start < end && last_start > room) extra.at[i] = last_start - room;
  }
  return extra;
}

static sn_tensor *pad_for_windows(sn_tensor *x, const window *w, sn_dims extra, double in_pads, double past_pads) {
  sn_tensor *padded = sn_pad(x, w->before, w->after, SN_PAD_CONSTANT, in_pads);
  return sn_pad(padded, (sn_dims){extra.count, {0}}, extra, SN_PAD_CONSTANT, past_pads);
}

/* One axis after the other. */
static sn_tensor *sum_windows(sn_tensor *padded, const window *w) {
  for (int i = 0; i < w->size.count; i++) {
    sn_tensor *windows = sn_unfold(padded, i - w->size.count, window_span(w, i), w->stride.at[i]);
    padded = sn_sum(sn_slice(windows, -1, 0, SN_END, w->dilation.at[i]), SN_DIMS(-1), false);
  }
  return padded;
}

/* What hangs over the pads is never counted, as in PyTorch and ONNX Runtime. */
sn_tensor *average_pool_of_call(import_call *call, sn_tensor *x) {
  window w = pool_window(call, x);
  bool counts_pads = attribute_flag(call, "count_include_pad", false);
  if (has_native_pads(&w) && !is_dilated(&w))
    return sn_avg_pool(x, w.size,
                       &(sn_pool_options){.stride = w.stride,
                                          .padding = w.before,
                                          .ceil_mode = attribute_flag(call, "ceil_mode", false),
                                          .exclude_padding = !counts_pads});
  sn_dims extra = overhang(call, x, &w);
  for (int i = 0; counts_pads && is_dilated(&w) && i < extra.count; i++)
    if (extra.at[i] > 0)
      return call_fail(call, SN_ERROR_UNSUPPORTED,
                       "ONNX's runtimes disagree on what count_include_pad means for a dilated window that ceil_mode "
                       "lets hang over the end");
  sn_tensor *sums = sum_windows(pad_for_windows(widened(x), &w, extra, 0, 0), &w);
  sn_tensor *ones = sn_ones(call->device, dims_from(sn_shape(x), 2), sn_dtype_of(sums));
  return cast_like(sn_div(sums, sum_windows(pad_for_windows(ones, &w, extra, counts_pads, 0), &w)), x);
}

static sn_tensor *average_pool(import_call *call) { return average_pool_of_call(call, input_tensor(call, 0)); }

static sn_tensor *norm_pool(import_call *call) {
  sn_tensor *x = input_tensor(call, 0);
  window w = pool_window(call, x);
  double order = (double)attribute_count(call, "p", 2, 1);
  sn_tensor *powers = pad_for_windows(sn_pow_scalar(sn_abs(widened(x)), order), &w, overhang(call, x, &w), 0, 0);
  return cast_like(sn_pow_scalar(sum_windows(powers, &w), 1 / order), x);
}

/* The position of each element within its channel, in the order that the call asks for. */
static sn_tensor *spatial_positions(import_call *call, sn_dims sizes, int64_t area) {
  if (!attribute_flag(call, "storage_order", false)) return sn_reshape(positions(call, area), sizes);
  sn_dims reversed = sizes, axes = sizes;
  for (int i = 0; i < sizes.count; i++) {
    axes.at[i] = sizes.count - 1 - i;
    reversed.at[i] = sizes.at[axes.at[i]];
  }
  return sn_permute(sn_reshape(positions(call, area), reversed), axes);
}

/* The indices count through the whole input, and not only one channel as Sinter's do. */
static sn_tensor *max_pool(import_call *call) {
  sn_tensor *x = input_tensor(call, 0), *source = is_float(x) ? x : sn_cast(x, SN_F32);
  window w = pool_window(call, x);
  sn_pool_options options = {.stride = w.stride, .dilation = w.dilation};
  sn_dims extra = overhang(call, x, &w);
  bool native = has_native_pads(&w);
  if (native) {
    options.padding = w.before;
    options.ceil_mode = attribute_flag(call, "ceil_mode", false);
  } else {
    source = pad_for_windows(source, &w, extra, -INFINITY, -INFINITY);
  }
  if (!wants_output(call, 1)) return cast_like(sn_max_pool(source, w.size, &options), x);

  sn_tensor *indices, *y = sn_max_pool_with_indices(source, w.size, &options, &indices);
  int64_t area = sn_size(sn_flatten(x, 2, -1), 2);
  sn_tensor *places = spatial_positions(call, dims_from(sn_shape(x), 2), area);
  if (!native) places = pad_for_windows(places, &w, extra, 0, 0);
  sn_dims channels = sn_shape(x);
  for (int i = 2; i < channels.count; i++) channels.at[i] = 1;
  sn_tensor *starts = sn_reshape(positions(call, sn_size(sn_flatten(x, 0, 1), 0)), channels);
  indices = sn_index_select(sn_flatten(places, 0, -1), 0, indices);
  set_output_tensor(call, 1, sn_add(indices, sn_mul_scalar(starts, (double)area)));
  return cast_like(y, x);
}

static sn_tensor *max_unpool(import_call *call) {
  sn_tensor *x = input_tensor(call, 0);
  window w = pool_window(call, x);
  sn_dims shape = has_input(call, 2) ? input_dims(call, 2) : sn_shape(x);
  for (int i = 0; !has_input(call, 2) && i < w.size.count; i++) {
    if (shape.at[i + 2] > INT32_MAX) return call_fail(call, SN_ERROR_SHAPE, "the input is too large");
    shape.at[i + 2] = (shape.at[i + 2] - 1) * w.stride.at[i] + w.size.at[i] - w.before.at[i] - w.after.at[i];
  }
  sn_tensor *zeros = sn_flatten(sn_zeros(call->device, shape, sn_dtype_of(x)), 0, -1);
  return sn_reshape(sn_index_assign(zeros, 0, input_tensor(call, 1), x), shape);
}

static sn_dims spatial_axes(sn_tensor *x) { return axes_between(2, sn_rank(x)); }

static sn_tensor *global_average(sn_tensor *x) { return sn_mean(x, spatial_axes(x), true); }

static sn_tensor *global_max(sn_tensor *x) { return sn_max(x, spatial_axes(x), true); }

static sn_tensor *global_norm(import_call *call) {
  sn_tensor *x = input_tensor(call, 0);
  return sn_norm(x, spatial_axes(x), (double)attribute_count(call, "p", 2, 1), true);
}

const onnx_op ONNX_POOLING[] = {
    {{"AveragePool", .record = average_pool, .attributes = WINDOW_ATTRIBUTES " ceil_mode count_include_pad"}, 1, 1, 1},
    {{"GlobalAveragePool", .unary = global_average}, 1, 1, 1},
    {{"GlobalLpPool", .record = global_norm, .attributes = "p"}, 2, 1, 1},
    {{"GlobalMaxPool", .unary = global_max}, 1, 1, 1},
    {{"LpPool", .record = norm_pool, .attributes = WINDOW_ATTRIBUTES " ceil_mode p"}, 2, 1, 1},
    {{"MaxPool", .record = max_pool, .attributes = WINDOW_ATTRIBUTES " ceil_mode storage_order"}, 1, 1, 1},
    {{"MaxUnpool", .record = max_unpool, .attributes = "kernel_shape pads strides"}, 9, 2, 3},
    END_OF_TABLE};
