/* Windows as columns, and back. Each of the two is the other's gradient, and both are gathers. */
#include "ops/network/windows.h"

static const composite im2col, col2im;

static tensor_type columns_type(const composite_call *call) {
  const windows *all = call->attributes;
  const sn_tensor *x = call->inputs[0];
  return (tensor_type){SN_DIMS(sn_size(x, 0), sn_size(x, 1) * windows_taps(all), window_count(all)), sn_dtype_of(x)};
}

static tensor_type picture_type(const composite_call *call) {
  const windows *all = call->attributes;
  const sn_tensor *columns = call->inputs[0];
  return (tensor_type){windows_input_shape(all, sn_size(columns, 0), sn_size(columns, 1) / windows_taps(all)),
                       sn_dtype_of(columns)};
}

static sn_tensor *compose_im2col(composite_call *call) {
  const windows *all = call->attributes;
  sn_tensor *x = call->inputs[0];
  sn_dims by_window = SN_DIMS(sn_size(x, 0), sn_size(x, 1), window_count(all), windows_taps(all));
  return as_shape(sn_transpose(as_shape(windows_read(all, x, 0), by_window), 2, 3), call->type.shape);
}

static sn_tensor *compose_col2im(composite_call *call) {
  const windows *all = call->attributes;
  sn_dims shape = call->type.shape;
  int64_t count = window_count(all), plane = count * windows_taps(all);
  window_sources sources = windows_sources(all, sn_device_of(call->inputs[0]));
  sn_tensor *tap = as_dtype(only_where(sources.holds, sources.tap), index_dtype(plane));
  sn_tensor *index =
      apply_binary(OP_ADD, apply_constant(OP_MUL, tap, (double)count), as_dtype(sources.window, index_dtype(plane)));
  sn_tensor *terms = look_up_in_planes(as_shape(call->inputs[0], SN_DIMS(shape.at[0], shape.at[1], plane)), index);
  sn_tensor *sums = sum_over(only_where(sources.holds, terms), windows_inner_axes(all));
  return as_dtype(as_shape(sums, shape), call->type.dtype);
}

static void im2col_gradient(rule_step *step) {
  rule_give(step, 0, apply_composite(&col2im, &step->gradient, step->attributes, NULL));
}

static void col2im_gradient(rule_step *step) {
  rule_give(step, 0, apply_composite(&im2col, &step->gradient, step->attributes, NULL));
}

static const composite im2col = {.name = "im2col",
                                 .input_count = 1,
                                 .attribute_size = sizeof(windows),
                                 .type = columns_type,
                                 .compose = compose_im2col,
                                 .reverse = {im2col_gradient}};

static const composite col2im = {.name = "col2im",
                                 .input_count = 1,
                                 .attribute_size = sizeof(windows),
                                 .type = picture_type,
                                 .compose = compose_col2im,
                                 .reverse = {col2im_gradient}};

static bool plan_patches(const char *op, const int64_t *sizes, int axes, const sn_dims *window,
                         const sn_patch_options *options, windows *all) {
  static const sn_patch_options defaults;
  if (!options) options = &defaults;
  int64_t taps[MAX_SPATIAL_AXES], stride[MAX_SPATIAL_AXES], padding[MAX_SPATIAL_AXES], dilation[MAX_SPATIAL_AXES];
  if (!check_reserved(op, options) || !check_spatial_list(op, "window", window, axes, 1, 0, taps) ||
      !check_spatial_list(op, "stride", &options->stride, axes, 1, 1, stride) ||
      !check_spatial_list(op, "padding", &options->padding, axes, 0, 0, padding) ||
      !check_spatial_list(op, "dilation", &options->dilation, axes, 1, 1, dilation))
    return false;
  *all = (windows){.axes = axes};
  for (int i = 0; i < axes; i++)
    all->along[i] = (window_axis){
        .size = sizes[i], .taps = taps[i], .stride = stride[i], .padding = padding[i], .dilation = dilation[i]};
  return count_windows(op, all, false) && check_windows_fit(op, all, 1, 1);
}

sn_tensor *sn_im2col(sn_tensor *x, sn_dims window, const sn_patch_options *options) {
  windows all;
  op_call call = OP_CALL("im2col", x);
  if (!op_begin(&call) || !check_spatial(call.name, x)) return op_failed(&call);
  sn_dims shape = sn_shape(x);
  if (!plan_patches(call.name, &shape.at[FIRST_SPATIAL_AXIS], shape.count - FIRST_SPATIAL_AXIS, &window, options,
                    &all) ||
      !check_windows_fit(call.name, &all, shape.at[0], shape.at[1]))
    return op_failed(&call);
  return op_end(&call, apply_composite(&im2col, &x, &all, NULL));
}

sn_tensor *sn_col2im(sn_tensor *columns, sn_dims sizes, sn_dims window, const sn_patch_options *options) {
  windows all;
  int64_t checked[MAX_SPATIAL_AXES];
  op_call call = OP_CALL("col2im", columns);
  if (!op_begin(&call) || !check_kind(call.name, sn_dtype_of(columns), ON_NUMBER)) return op_failed(&call);
  if (sizes.count < 1 || sizes.count > MAX_SPATIAL_AXES)
    return op_fail(&call, SN_ERROR_ARGUMENT, "col2im: sizes has %d entries, expected 1 to 3", sizes.count);
  if (!check_spatial_list(call.name, "sizes", &sizes, sizes.count, 1, 0, checked) ||
      !plan_patches(call.name, checked, sizes.count, &window, options, &all))
    return op_failed(&call);
  if (sn_rank(columns) != 3 || sn_size(columns, 1) % windows_taps(&all) != 0 ||
      sn_size(columns, 2) != window_count(&all))
    return op_fail(&call, SN_ERROR_SHAPE,
                   "col2im: columns is %s, expected [batch, channels * %" PRId64 ", %" PRId64 "]",
                   SHAPE_TEXT(sn_shape(columns)), windows_taps(&all), window_count(&all));
  if (!check_windows_fit(call.name, &all, sn_size(columns, 0), sn_size(columns, 1) / windows_taps(&all)))
    return op_failed(&call);
  return op_end(&call, apply_composite(&col2im, &columns, &all, NULL));
}
