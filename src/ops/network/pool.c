/* Max and average pooling, with fixed or adaptive windows, and unpooling. */
#include "ops/network/windows.h"

typedef struct {
  windows all;
  int64_t with_padding; /* an average counts the padding */
} pooling;

static tensor_type pooled_type(const composite_call *call) {
  const pooling *pool = call->attributes;
  const sn_tensor *x = call->inputs[0];
  return (tensor_type){windows_output_shape(&pool->all, sn_size(x, 0), sn_size(x, 1)), sn_dtype_of(x)};
}

/* The rule gets a further result: the tap that holds each window's maximum. */
static sn_tensor *compose_max_pool(composite_call *call) {
  const windows *all = &((const pooling *)call->attributes)->all;
  sn_dtype dtype = call->type.dtype;
  sn_tensor *taps = windows_read(all, call->inputs[0], scalar_to_double(scalar_lowest(dtype), dtype));
  sn_tensor *greatest = record_reduce(REDUCE_MAX, taps, windows_inner_axes(all), dtype);
  if (call->for_rule)
    call->more[0] = record_reduce(REDUCE_ARGMAX, taps, windows_inner_axes(all), index_dtype(windows_taps(all)));
  return as_shape(greatest, call->type.shape);
}

static sn_tensor *compose_avg_pool(composite_call *call) {
  const pooling *pool = call->attributes;
  sn_tensor *x = call->inputs[0];
  sn_tensor *sums = sum_over(widened(windows_read(&pool->all, x, 0)), windows_inner_axes(&pool->all));
  sn_tensor *areas =
      windows_areas(&pool->all, sn_device_of(x), pool->with_padding, dtype_for_arithmetic(call->type.dtype));
  return as_dtype(sn_div(as_shape(sums, call->type.shape), areas), call->type.dtype);
}

/* Whether each element is in exactly one window, so that the input is [counts[0], taps[0], counts[1], taps[1], ...]. */
static bool is_tiled(const windows *all) {
  for (int i = 0; i < all->axes; i++) {
    const window_axis *axis = &all->along[i];
    if (axis->adaptive || axis->padding != 0 || axis->dilation != 1 || axis->stride != axis->taps ||
        axis->count * axis->taps != axis->size)
      return false;
  }
  return true;
}

/* That shape, with size 1 for the parts that are not asked for. */
static sn_dims tiles_shape(const rule_step *step, const windows *all, bool with_windows, bool with_taps) {
  sn_dims shape = with_windows ? rule_shape(step, 0) : SN_DIMS(1, 1);
  shape.count = FIRST_SPATIAL_AXIS;
  for (int i = 0; i < all->axes; i++) {
    shape.at[shape.count++] = with_windows ? all->along[i].count : 1;
    shape.at[shape.count++] = with_taps ? all->along[i].taps : 1;
  }
  return shape;
}

/* Gives each element the sum of `shares` over those of its candidate windows that are `chosen`. */
static void give_from_windows(rule_step *step, const windows *all, sn_tensor *shares, sn_tensor *window,
                              sn_tensor *chosen) {
  sn_tensor *terms = only_where(chosen, look_up_in_planes(shares, window));
  rule_give(step, 0, as_shape(sum_over(terms, windows_inner_axes(all)), rule_shape(step, 0)));
}

static void max_pool_gradient(rule_step *step) {
  const windows *all = &((const pooling *)step->attributes)->all;
  sn_tensor *winner = rule_input(step, 1), *gradient = step->gradient;
  if (is_tiled(all)) {
    sn_dims each_window = tiles_shape(step, all, true, false);
    sn_tensor *tap = record_iota(step->past->device, tiles_shape(step, all, false, true), rule_dtype(step, 1));
    sn_tensor *won = apply_binary(OP_EQUAL, as_shape(winner, each_window), tap);
    rule_give(step, 0, as_shape(only_where(won, as_shape(gradient, each_window)), rule_shape(step, 0)));
    return;
  }
  window_sources sources = windows_sources(all, step->past->device);
  sn_tensor *tap = apply_where(sources.holds, sources.tap, constant_like(sources.tap, -1));
  sn_tensor *won =
      apply_binary(OP_EQUAL, look_up_in_planes(winner, sources.window), as_dtype(tap, rule_dtype(step, 1)));
  give_from_windows(step, all, gradient, sources.window, won);
}

static void avg_pool_gradient(rule_step *step) {
  const pooling *pool = step->attributes;
  const windows *all = &pool->all;
  sn_dtype wide = dtype_for_arithmetic(rule_dtype(step, 0));
  sn_tensor *shares = sn_div(widened(step->gradient), windows_areas(all, step->past->device, pool->with_padding, wide));
  if (is_tiled(all)) {
    shares = broadcast_to(as_shape(shares, tiles_shape(step, all, true, false)), tiles_shape(step, all, true, true));
    rule_give(step, 0, as_shape(shares, rule_shape(step, 0)));
    return;
  }
  window_sources sources = windows_sources(all, step->past->device);
  give_from_windows(step, all, shares, sources.window, sources.holds);
}

/* Uneven windows have no such description, nor has a last window that holds more than the padding that counts. */
static op_description describe_pooling(const composite_call *call) {
  const pooling *pool = call->attributes;
  bool averages = !call->op->reverse.picks;
  op_description what = windows_description(call->op->name, &pool->all);
  for (int i = 0; i < pool->all.axes; i++) {
    const window_axis *axis = &pool->all.along[i];
    int64_t after = what.attributes[WINDOWS_AFTER].whole.at[i];
    if (axis->adaptive || after >= axis->taps || (averages && pool->with_padding && after != axis->padding))
      return (op_description){0};
  }
  if (averages) what.attributes[WINDOWS_ATTRIBUTE_COUNT] = WHOLE_ATTRIBUTE("with_padding", pool->with_padding);
  return what;
}

static const composite max_pool = {.name = "max_pool",
                                   .input_count = 1,
                                   .attribute_size = sizeof(pooling),
                                   .type = pooled_type,
                                   .compose = compose_max_pool,
                                   .reverse = {max_pool_gradient, SAVE_INPUT(1), .picks = true},
                                   .describe = describe_pooling};

static const composite avg_pool = {.name = "avg_pool",
                                   .input_count = 1,
                                   .attribute_size = sizeof(pooling),
                                   .type = pooled_type,
                                   .compose = compose_avg_pool,
                                   .reverse = {avg_pool_gradient},
                                   .describe = describe_pooling};

static const sn_pool_options defaults;

static bool plan_pooling(const char *op, const sn_tensor *x, const sn_dims *window, const sn_pool_options *options,
                         pooling *pool) {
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

/* The least position in each window that holds its maximum. Padding is given a position past the last. */
static sn_tensor *positions_of_maxima(const windows *all, sn_tensor *x, sn_tensor *maxima) {
  if (tensor_failed(maxima)) return maxima;
  sn_dims plane = windows_input_shape(all, 1, 1), shape = sn_shape(maxima), each_window = shape;
  for (int i = 0; i < all->axes; i++) each_window.at[each_window.count++] = 1;
  int64_t past = shape_elements(&plane);
  sn_tensor *positions = windows_read(all, record_iota(sn_device_of(x), plane, index_dtype(past)), (double)past);
  sn_tensor *taps = windows_read(all, sn_detach(x), 0);
  sn_tensor *holds =
      apply_binary(OP_OR, apply_binary(OP_EQUAL, taps, record_reshape(maxima, each_window)), sn_isnan(taps));
  positions = apply_where(holds, positions, constant_like(positions, (double)past));
  return as_dtype(as_shape(record_reduce(REDUCE_MIN, positions, windows_inner_axes(all), index_dtype(past)), shape),
                  SN_I64);
}

/* Without `options` the pooling is adaptive, and `list` holds the result's sizes and not the window's. */
static sn_tensor *pool_maxima(const char *name, sn_tensor *x, const sn_dims *list, const sn_pool_options *options,
                              sn_tensor **indices) {
  pooling pool;
  op_call call = OP_CALL(name, x);
  bool valid = op_begin(&call) && check_kind(name, sn_dtype_of(x), ON_NUMBER) &&
               (options ? plan_pooling(name, x, list, options, &pool) : plan_adaptive_pooling(name, x, list, &pool));
  sn_tensor *maxima = valid ? apply_composite(&max_pool, &x, &pool, NULL) : tensor_of_last_error();
  if (indices)
    maxima = op_also_return(&call, maxima, valid ? positions_of_maxima(&pool.all, x, maxima) : maxima, indices);
  return op_end(&call, maxima);
}

sn_tensor *sn_max_pool(sn_tensor *x, sn_dims window, const sn_pool_options *options) {
  return pool_maxima("max_pool", x, &window, options ? options : &defaults, NULL);
}

sn_tensor *sn_max_pool_with_indices(sn_tensor *x, sn_dims window, const sn_pool_options *options, sn_tensor **indices) {
  return pool_maxima("max_pool_with_indices", x, &window, options ? options : &defaults, indices);
}

sn_tensor *sn_avg_pool(sn_tensor *x, sn_dims window, const sn_pool_options *options) {
  pooling pool;
  op_call call = OP_CALL("avg_pool", x);
  if (!op_begin(&call) || !check_float(call.name, x) || !plan_pooling(call.name, x, &window, options, &pool))
    return op_failed(&call);
  for (int i = 0; i < pool.all.axes; i++)
    if (pool.all.along[i].dilation != 1)
      return op_fail(&call, SN_ERROR_ARGUMENT, "avg_pool: dilation is %" PRId64 ", but only max pooling takes one",
                     pool.all.along[i].dilation);
  return op_end(&call, apply_composite(&avg_pool, &x, &pool, NULL));
}

sn_tensor *sn_adaptive_max_pool(sn_tensor *x, sn_dims sizes) {
  return pool_maxima("adaptive_max_pool", x, &sizes, NULL, NULL);
}

sn_tensor *sn_adaptive_max_pool_with_indices(sn_tensor *x, sn_dims sizes, sn_tensor **indices) {
  return pool_maxima("adaptive_max_pool_with_indices", x, &sizes, NULL, indices);
}

sn_tensor *sn_adaptive_avg_pool(sn_tensor *x, sn_dims sizes) {
  pooling pool;
  op_call call = OP_CALL("adaptive_avg_pool", x);
  if (!op_begin(&call) || !check_float(call.name, x) || !plan_adaptive_pooling(call.name, x, &sizes, &pool))
    return op_failed(&call);
  return op_end(&call, apply_composite(&avg_pool, &x, &pool, NULL));
}

sn_tensor *sn_max_unpool(sn_tensor *x, sn_tensor *indices, sn_dims sizes) {
  op_call call = OP_CALL("max_unpool", x, indices);
  if (!op_begin(&call) || !check_spatial(call.name, x) || !check_integer(call.name, "indices", indices))
    return op_failed(&call);
  sn_dims pooled = sn_shape(x), given = sn_shape(indices), shape = pooled;
  if (!shape_equal(&pooled, &given))
    return op_fail(&call, SN_ERROR_SHAPE, "max_unpool: indices is %s, but x is %s", SHAPE_TEXT(given),
                   SHAPE_TEXT(pooled));
  if (!check_spatial_list(call.name, "sizes", &sizes, shape.count - FIRST_SPATIAL_AXIS, 1, 0,
                          &shape.at[FIRST_SPATIAL_AXIS]) ||
      !check_shape(call.name, &shape))
    return op_failed(&call);
  sn_dims planes = shape_around(&shape, 1), flat = shape_around(&pooled, 1);
  sn_tensor *index = as_shape(record_checked_index("max_unpool", indices, planes.at[2], false), flat);
  return op_end(&call, as_shape(scatter_in_range(zeros_shaped(x, planes), 2, index, as_shape(x, flat), false), shape));
}
