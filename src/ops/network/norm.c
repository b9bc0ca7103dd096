#include "ops/network/norm.h"

#include "ops/record/recipe.h"
#include "runtime/device.h"

enum { SAMPLED_SHARE = 32, LEAST_TO_SAMPLE = 1 << 18 };

static sn_tensor *mean_of(const normalization *norm, sn_tensor *x) {
  return norm_average(norm, sum_over(x, norm->axes));
}

/* A batch is too large to stay in cache between a pass for the mean and one for the variance, so both come from one
 * pass, as moments about the mean of its first 1/32. The square of that estimate's error is at most 32 times the
 * variance, so the subtraction below cancels at most 5 bits. */
static void sampled_moments(const normalization *norm, sn_tensor *x, sn_tensor *wide, norm_statistics *statistics) {
  normalization sampled = *norm;
  sampled.shape.at[0] = divide_up(norm->shape.at[0], SAMPLED_SHARE);
  sn_tensor *estimate = mean_of(&sampled, widened(record_view(x, sampled.shape, shape_strides(&norm->shape), 0)));
  sn_tensor *deviation = sn_sub(wide, estimate), *error = mean_of(norm, deviation);
  statistics->variance = sn_sub(mean_of(norm, sn_mul(deviation, deviation)), sn_mul(error, error));
  statistics->mean = sn_add(estimate, error);
}

norm_statistics statistics_of(const normalization *norm, sn_tensor *x) {
  norm_statistics statistics = {NULL, NULL, NULL, NULL};
  x = as_shape(x, norm->shape);
  sn_tensor *deviation = widened(x);
  if (norm->centered) {
    bool over_batch = has_axis(norm->axes, 0) && norm->shape.count > 1;
    if (over_batch && shape_elements(&norm->shape) >= LEAST_TO_SAMPLE && norm->shape.at[0] > 1)
      sampled_moments(norm, x, deviation, &statistics);
    else
      statistics.mean = mean_of(norm, deviation);
    deviation = sn_sub(deviation, statistics.mean);
  }
  if (!statistics.variance) statistics.variance = mean_of(norm, sn_mul(deviation, deviation));
  statistics.scale = sn_rsqrt(plus(statistics.variance, norm->epsilon));
  statistics.normal = sn_mul(deviation, statistics.scale);
  return statistics;
}

/* The first inputs are x, weight and bias. */
static sn_tensor *scaled_and_shifted(sn_tensor *const *inputs, const normalization *norm, sn_tensor *normal,
                                     sn_dtype dtype) {
  sn_tensor *result = product_of(normal, norm_parameter(norm, inputs[NORM_WEIGHT]));
  if (inputs[NORM_BIAS]) result = sn_add(result, norm_parameter(norm, inputs[NORM_BIAS]));
  return as_shape(as_dtype(result, dtype), sn_shape(inputs[NORM_X]));
}

static sn_tensor *end_with_norm(op_call *call, const normalization *norm, sn_tensor *result) {
  return op_end_with_rule(call, result, RULE_NORMALIZATION, SAVE_INPUT(NORM_X) | SAVE_INPUT(NORM_WEIGHT), norm,
                          sizeof *norm);
}

static sn_tensor *by_own_statistics(sn_tensor *const *inputs, const normalization *norm, sn_dtype dtype) {
  return scaled_and_shifted(inputs, norm, statistics_of(norm, inputs[NORM_X]).normal, dtype);
}

/* Of the norms that autocast runs in f32. */
static sn_dtype result_dtype(const sn_tensor *x) {
  return sn_autocast_dtype() == SN_F32 ? sn_dtype_of(x) : dtype_for_arithmetic(sn_dtype_of(x));
}

/* Checks a call whose inputs after x hold one value for each position on `axis`. Halves may have f32 parameters. */
static bool check_norm(const op_call *call, int axis, double epsilon) {
  static const char *const names[] = {"x", "weight", "bias", "running_mean", "running_variance"};
  const sn_tensor *x = call->inputs[NORM_X];
  if (!check_float(call->name, x)) return false;
  if (sn_rank(x) < (axis < 0 ? 1 : 2))
    return refuse(SN_ERROR_SHAPE, "%s: x is %s, expected %s", call->name, SHAPE_TEXT(sn_shape(x)),
                  axis < 0 ? "[..., features]" : "[batch, channels, ...]");
  if (!(epsilon >= 0)) return refuse(SN_ERROR_ARGUMENT, "%s: epsilon is %g, expected at least 0", call->name, epsilon);
  for (size_t i = NORM_WEIGHT; i < call->count && i < COUNT_OF(names); i++) {
    const sn_tensor *parameter = call->inputs[i];
    if (!check_vector(call->name, names[i], parameter, sn_size(x, axis))) return false;
    if (parameter && dtype_for_arithmetic(sn_dtype_of(parameter)) != dtype_for_arithmetic(sn_dtype_of(x)))
      return refuse(SN_ERROR_DTYPE, "%s: x is %s, but %s is %s", call->name, dtype_name(sn_dtype_of(x)), names[i],
                    dtype_name(sn_dtype_of(parameter)));
  }
  return true;
}

static normalization over_rows(const sn_tensor *x, bool centered, double epsilon) {
  return (normalization){sn_shape(x), SN_DIMS(sn_size(x, -1)), 1U << (sn_rank(x) - 1), centered, epsilon};
}

enum { CENTERED, EPSILON, DTYPE };

static sn_tensor *compose_row_norm(sn_tensor *const *inputs, const scalar *settings) {
  normalization norm = over_rows(inputs[NORM_X], settings[CENTERED].i64, settings[EPSILON].f64);
  return by_own_statistics(inputs, &norm, (sn_dtype)settings[DTYPE].i64);
}

/* NULL if the device declines. */
static sn_tensor *row_norm_by_kernel(const op_call *call, const normalization *norm, sn_dtype dtype) {
  if (!call->device->table->wants_norm_and_rope) return NULL;
  named_call named = {.kind = KERNEL_NORM,
                      .attributes.norm = {norm->epsilon, norm->centered, call->inputs[NORM_WEIGHT] != NULL,
                                          call->inputs[NORM_BIAS] != NULL},
                      .output_count = 1,
                      .outputs = {{norm->shape, dtype}}};
  for (size_t i = 0; i < call->count; i++)
    if (call->inputs[i]) named.inputs[named.input_count++] = call->inputs[i];
  sn_tensor *result = NULL;
  return record_named(&named, &result) ? result : NULL;
}

static sn_tensor *row_norm(const char *name, sn_tensor *x, sn_tensor *weight, sn_tensor *bias, bool centered,
                           double epsilon) {
  op_call call = OP_CALL_OPTIONAL(name, 1, x, weight, bias);
  if (!op_begin_with_rule(&call) || !check_norm(&call, -1, epsilon)) return op_failed(&call);
  normalization norm = over_rows(x, centered, epsilon);
  sn_dtype dtype = result_dtype(x);
  recipe how = {compose_row_norm,
                .settings = {[CENTERED].i64 = centered, [EPSILON].f64 = epsilon, [DTYPE].i64 = dtype}};
  sn_tensor *result = row_norm_by_kernel(&call, &norm, dtype);
  return end_with_norm(&call, &norm, result ? result : record_recipe(&call, how, call.inputs, dtype));
}

sn_tensor *sn_layer_norm(sn_tensor *x, sn_tensor *weight, sn_tensor *bias, double epsilon) {
  return row_norm("layer_norm", x, weight, bias, true, epsilon);
}

sn_tensor *sn_rms_norm(sn_tensor *x, sn_tensor *weight, double epsilon) {
  return row_norm("rms_norm", x, weight, NULL, false, epsilon);
}

sn_tensor *sn_group_norm(sn_tensor *x, int64_t groups, sn_tensor *weight, sn_tensor *bias, double epsilon) {
  op_call call = OP_CALL_OPTIONAL("group_norm", 1, x, weight, bias);
  if (!op_begin_with_rule(&call) || !check_norm(&call, 1, epsilon)) return op_failed(&call);
  sn_dims shape = sn_shape(x), around = shape_around(&shape, 1);
  int64_t channels = around.at[1];
  if (groups < 1 || groups > max_i64(channels, 1) || channels % groups != 0)
    return op_fail(&call, SN_ERROR_ARGUMENT, "group_norm: %" PRId64 " channels do not divide into %" PRId64 " groups",
                   channels, groups);
  normalization norm = {SN_DIMS(around.at[0], groups, channels / groups, around.at[2]),
                        SN_DIMS(1, groups, channels / groups, 1), axes_from(2, 2), true, epsilon};
  return end_with_norm(&call, &norm, by_own_statistics(call.inputs, &norm, result_dtype(x)));
}

static sn_tensor *moved_toward(sn_tensor *running, sn_tensor *batch, double momentum) {
  sn_tensor *kept = sn_mul_scalar(widened(running), 1 - momentum);
  return as_dtype(sn_add(kept, sn_mul_scalar(as_shape(batch, sn_shape(running)), momentum)), sn_dtype_of(running));
}

static bool update_running(sn_tensor *mean, sn_tensor *variance, const norm_statistics *batch, int64_t count,
                           double momentum) {
  sn_tensor *new_mean = moved_toward(mean, batch->mean, momentum);
  sn_tensor *unbiased = times(batch->variance, (double)count / (double)(count - 1));
  sn_tensor *new_variance = moved_toward(variance, unbiased, momentum);
  return sn_check(new_variance) == SN_OK && sn_assign_statistic(mean, new_mean) == SN_OK &&
         sn_assign_statistic(variance, new_variance) == SN_OK;
}

sn_tensor *sn_batch_norm(sn_tensor *x, sn_tensor *running_mean, sn_tensor *running_variance, sn_tensor *weight,
                         sn_tensor *bias, bool training, double momentum, double epsilon) {
  op_call call = OP_CALL_OPTIONAL("batch_norm", 1, x, weight, bias, running_mean, running_variance);
  if (!(training ? op_begin_with_rule(&call) : op_begin(&call)) || !check_norm(&call, 1, epsilon))
    return op_failed(&call);
  if (!running_mean != !running_variance || (!training && !running_mean))
    return op_fail(&call, SN_ERROR_ARGUMENT, "batch_norm: %s is NULL",
                   running_mean ? "running_variance" : "running_mean");
  int rank = sn_rank(x);
  normalization norm = {sn_shape(x), shape_along(rank, 1, sn_size(x, 1)), all_axes(rank) & ~2U, true, epsilon};
  if (!training) {
    sn_tensor *scale = sn_rsqrt(plus(norm_parameter(&norm, running_variance), epsilon));
    sn_tensor *normal = sn_mul(sn_sub(widened(x), norm_parameter(&norm, running_mean)), scale);
    return op_end(&call, scaled_and_shifted(call.inputs, &norm, normal, sn_dtype_of(x)));
  }

  int64_t count = shape_elements_on(&norm.shape, norm.axes);
  if (count == 1)
    return op_fail(&call, SN_ERROR_SHAPE,
                   "batch_norm: training needs more than one value for each channel, but x is %s",
                   SHAPE_TEXT(norm.shape));
  if (!(momentum >= 0 && momentum <= 1))
    return op_fail(&call, SN_ERROR_ARGUMENT, "batch_norm: momentum is %g, expected 0 to 1", momentum);
  norm_statistics batch = statistics_of(&norm, x);
  if (running_mean && count > 0 && !update_running(running_mean, running_variance, &batch, count, momentum))
    return op_failed(&call);
  call.count = NORM_BIAS + 1; /* the result does not depend on the running statistics */
  return end_with_norm(&call, &norm, scaled_and_shifted(call.inputs, &norm, batch.normal, sn_dtype_of(x)));
}
