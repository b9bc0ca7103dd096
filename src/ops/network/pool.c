#include "ops/network/pool.h"

static sn_dims pooled_shape(const pooling *pool, const sn_tensor *x) {
  return windows_output_shape(&pool->all, sn_size(x, 0), sn_size(x, 1));
}

static sn_tensor *end_with_maximum(op_call *call, bool grad, sn_tensor *x, const pooling *pool) {
  sn_dtype dtype = sn_dtype_of(x);
  axis_set inner = windows_inner_axes(&pool->all);
  sn_tensor *taps = windows_read(&pool->all, x, scalar_to_double(scalar_lowest(dtype), dtype));
  if (tensor_failed(taps)) return op_end(call, taps);
  sn_tensor *greatest = record_reduce(REDUCE_MAX, taps, inner, dtype), *winner = NULL;
  if (grad && sn_requires_grad(x))
    winner = record_reduce(REDUCE_ARGMAX, taps, inner, index_dtype(windows_taps(&pool->all)));
  if (winner && tensor_failed(winner)) return op_end(call, winner);
  const bool rectified = winner && tensor_history(x)->rule == RULE_RELU;
  return op_end_saving(call, grad, record_reshape(greatest, pooled_shape(pool, x)), RULE_MAX_POOL,
                       SAVE_OTHERS | (rectified ? SAVE_OUTPUT : 0), TENSORS(x, winner), pool, sizeof *pool);
}

static sn_tensor *end_with_average(op_call *call, sn_tensor *x, const pooling *pool) {
  sn_tensor *sums = sum_over(widened(windows_read(&pool->all, x, 0)), windows_inner_axes(&pool->all));
  sn_tensor *areas = windows_areas(&pool->all, call->device, pool->with_padding, dtype_for_arithmetic(sn_dtype_of(x)));
  sn_tensor *means = as_dtype(sn_div(as_shape(sums, pooled_shape(pool, x)), areas), sn_dtype_of(x));
  return op_end_with_rule(call, means, RULE_AVG_POOL, SAVE_NOTHING, pool, sizeof *pool);
}

static bool plan_pooling(const char *op, const sn_tensor *x, const sn_dims *window, const sn_pool_options *options,
                         pooling *pool) {
  static const sn_pool_options defaults;
  if (!options) options = &defaults;
  int axes = sn_rank(x) - FIRST_SPATIAL_AXIS;
  int64_t taps[MAX_SPATIAL_AXES], stride[MAX_SPATIAL_AXES], padding[MAX_SPATIAL_AXES], dilation[MAX_SPATIAL_AXES];
  if (!check_reserved(op, options) || !check_spatial(op, x) ||
      !check_spatial_list(op, "window", window, axes, 1, 0, taps) ||
      !check_spatial_list(op, "stride", options->stride.count ? &options->stride : window, axes, 1, 0, stride) ||
      !check_spatial_list(op, "padding", &options->padding, axes, 0, 0, padding) ||
      !check_spatial_list(op, "dilation", &options->dilation, axes, 1, 1, dilation))
    return false;
  *pool = (pooling){.all.axes = axes, .with_padding = !options->exclude_padding};
  for (int i = 0; i < axes; i++) {
    if (padding[i] > taps[i] / 2)
      return refuse(SN_ERROR_ARGUMENT, "%s: padding %s is more than half the window %s", op,
                    SHAPE_TEXT(options->padding), SHAPE_TEXT(*window));
    pool->all.along[i] = (window_axis){.size = sn_size(x, FIRST_SPATIAL_AXIS + i),
                                       .taps = taps[i],
                                       .stride = stride[i],
                                       .padding = padding[i],
                                       .dilation = dilation[i]};
  }
  return count_windows(op, &pool->all, options->ceil_mode) &&
         check_windows_fit(op, &pool->all, sn_size(x, 0), sn_size(x, 1));
}

static bool plan_adaptive_pooling(const char *op, const sn_tensor *x, const sn_dims *sizes, pooling *pool) {
  int axes = sn_rank(x) - FIRST_SPATIAL_AXIS;
  int64_t counts[MAX_SPATIAL_AXES];
  if (!check_spatial(op, x) || !check_spatial_list(op, "sizes", sizes, axes, 1, 0, counts)) return false;
  *pool = (pooling){.all.axes = axes};
  for (int i = 0; i < axes; i++) {
    int64_t size = sn_size(x, FIRST_SPATIAL_AXIS + i);
    bool uneven = size % counts[i] != 0;
    int64_t taps = divide_up(size, counts[i]) + uneven;
    pool->all.along[i] = (window_axis){
        .size = size, .count = counts[i], .taps = taps, .stride = taps, .dilation = 1, .adaptive = uneven};
  }
  return check_windows_fit(op, &pool->all, sn_size(x, 0), sn_size(x, 1));
}

sn_tensor *sn_max_pool(sn_tensor *x, sn_dims window, const sn_pool_options *options) {
  bool grad = sn_grad_enabled();
  pooling pool;
  op_call call = OP_CALL("max_pool", x);
  if (!op_begin_with_rule(&call) || !check_kind(call.name, sn_dtype_of(x), ON_NUMBER) ||
      !plan_pooling(call.name, x, &window, options, &pool))
    return op_failed(&call);
  return end_with_maximum(&call, grad, x, &pool);
}

sn_tensor *sn_avg_pool(sn_tensor *x, sn_dims window, const sn_pool_options *options) {
  pooling pool;
  op_call call = OP_CALL("avg_pool", x);
  if (!op_begin_with_rule(&call) || !check_float(call.name, x) || !plan_pooling(call.name, x, &window, options, &pool))
    return op_failed(&call);
  for (int i = 0; i < pool.all.axes; i++)
    if (pool.all.along[i].dilation != 1)
      return op_fail(&call, SN_ERROR_ARGUMENT, "avg_pool: dilation is %" PRId64 ", but only max pooling takes one",
                     pool.all.along[i].dilation);
  return end_with_average(&call, x, &pool);
}

sn_tensor *sn_adaptive_max_pool(sn_tensor *x, sn_dims sizes) {
  bool grad = sn_grad_enabled();
  pooling pool;
  op_call call = OP_CALL("adaptive_max_pool", x);
  if (!op_begin_with_rule(&call) || !check_kind(call.name, sn_dtype_of(x), ON_NUMBER) ||
      !plan_adaptive_pooling(call.name, x, &sizes, &pool))
    return op_failed(&call);
  return end_with_maximum(&call, grad, x, &pool);
}

sn_tensor *sn_adaptive_avg_pool(sn_tensor *x, sn_dims sizes) {
  pooling pool;
  op_call call = OP_CALL("adaptive_avg_pool", x);
  if (!op_begin_with_rule(&call) || !check_float(call.name, x) || !plan_adaptive_pooling(call.name, x, &sizes, &pool))
    return op_failed(&call);
  return end_with_average(&call, x, &pool);
}
