/* Layer, RMS, group and batch norm are one op over different axes. It saves only its inputs: the rule asks for the
 * statistics again, and within a plan those merge with the forward pass's. */
#include "ops/network/formula.h"

enum { SAMPLED_SHARE = 32, LEAST_TO_SAMPLE = 1 << 18 };
enum { NORM_X, NORM_WEIGHT, NORM_BIAS, NORM_RUNNING_MEAN, NORM_RUNNING_VARIANCE };
enum { OVER_ROWS, OVER_GROUPS, OVER_BATCH };

typedef struct {
  int64_t over, groups;
  int64_t centered; /* false for RMS norm */
  int64_t dtype;
  double epsilon;
} norm_settings;

/* The settings, worked out for one shape of x. */
typedef struct {
  sn_dims shape, parameter_shape; /* what x, and the weight and bias, are seen as */
  axis_set axes;                  /* those that the statistics reduce */
  bool centered;
  double epsilon;
} normalization;

static normalization normalization_of(const norm_settings *how, sn_dims x) {
  if (how->over == OVER_ROWS)
    return (normalization){x, SN_DIMS(x.at[x.count - 1]), 1U << (x.count - 1), how->centered, how->epsilon};
  if (how->over == OVER_BATCH)
    return (normalization){x, shape_along(x.count, 1, x.at[1]), all_axes(x.count) & ~2U, true, how->epsilon};
  sn_dims around = shape_around(&x, 1);
  int64_t each = around.at[1] / how->groups;
  return (normalization){SN_DIMS(around.at[0], how->groups, each, around.at[2]), SN_DIMS(1, how->groups, each, 1),
                         axes_from(2, 2), true, how->epsilon};
}

/* In f32 or f64, and differentiable. */
typedef struct {
  sn_tensor *mean, *variance;
  sn_tensor *scale;  /* 1 / sqrt(variance + epsilon) */
  sn_tensor *normal; /* (x - mean) * scale */
} norm_statistics;

/* A sum over the norm's axes, divided by the number of its terms. */
static sn_tensor *norm_average(const normalization *norm, sn_tensor *sum) {
  return sn_div(sum, constant_like(sum, (double)shape_elements_on(&norm->shape, norm->axes)));
}

/* An optional weight or bias, ready to meet `normal`. */
static sn_tensor *norm_parameter(const normalization *norm, sn_tensor *parameter) {
  return parameter ? widened(as_shape(parameter, norm->parameter_shape)) : NULL;
}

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

static norm_statistics statistics_of(const normalization *norm, sn_tensor *x) {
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

static sn_tensor *shifted(const composite_call *call, const normalization *norm, sn_tensor *result) {
  if (call->inputs[NORM_BIAS]) result = sn_add(result, norm_parameter(norm, call->inputs[NORM_BIAS]));
  return as_shape(as_dtype(result, call->type.dtype), call->type.shape);
}

static tensor_type norm_type(const composite_call *call) {
  const norm_settings *how = call->attributes;
  return (tensor_type){sn_shape(call->inputs[NORM_X]), (sn_dtype)how->dtype};
}

/* A batch's mean and variance are further results. */
static sn_tensor *compose_norm(composite_call *call) {
  const norm_settings *how = call->attributes;
  normalization norm = normalization_of(how, call->type.shape);
  norm_statistics statistics = statistics_of(&norm, call->inputs[NORM_X]);
  if (how->over == OVER_BATCH) {
    call->more[0] = statistics.mean;
    call->more[1] = statistics.variance;
  }
  return shifted(call, &norm, product_of(statistics.normal, norm_parameter(&norm, call->inputs[NORM_WEIGHT])));
}

static sn_tensor *norm_kernel(composite_call *call) {
  const norm_settings *how = call->attributes;
  if (how->over != OVER_ROWS) return NULL;
  norm_attributes named = {how->epsilon, how->centered, call->inputs[NORM_WEIGHT] != NULL,
                           call->inputs[NORM_BIAS] != NULL};
  return record_named(&(named_call){KERNEL_NORM, {.norm = named}, call->inputs, 3, &call->type, 1}, NULL);
}

/* Whether a parameter has one value for each set of statistics, as in batch norm. */
static bool parameters_follow_statistics(const normalization *norm) {
  sn_dims reduced = shape_reduced(norm->shape, norm->axes, true);
  return shape_equal(&reduced, &norm->parameter_shape);
}

static void give_parameter(rule_step *step, const normalization *norm, size_t input, sn_tensor *terms) {
  int leading = norm->shape.count - norm->parameter_shape.count;
  axis_set axes = 0;
  for (int i = 0; i < norm->shape.count; i++)
    if (sn_size(terms, i) != 1 && (i < leading || norm->parameter_shape.at[i - leading] == 1)) axes |= 1U << i;
  rule_give(step, input, as_shape(axes ? sum_over(terms, axes) : terms, rule_shape(step, input)));
}

/* With g the gradient of `normal`, that of x is scale * (g - mean(g) - normal * mean(g * normal)). */
static void norm_gradient(rule_step *step) {
  const normalization seen = normalization_of(step->attributes, rule_shape(step, NORM_X)), *norm = &seen;
  sn_tensor *gradient = widened(as_shape(step->gradient, norm->shape));
  norm_statistics statistics = statistics_of(norm, rule_input(step, NORM_X));
  sn_tensor *weight = norm_parameter(norm, rule_input(step, NORM_WEIGHT));
  sn_tensor *for_bias = gradient, *for_weight = NULL;

  if (rule_wants(step, NORM_X)) {
    /* Then the weight can stay outside the two sums, which are the parameters' gradients too. */
    bool shared_sums = parameters_follow_statistics(norm);
    sn_tensor *inner = shared_sums ? gradient : product_of(gradient, weight);
    sn_tensor *sum = norm->centered ? sum_over(inner, norm->axes) : NULL;
    sn_tensor *aligned = sum_over(sn_mul(inner, statistics.normal), norm->axes);
    if (sum) inner = sn_sub(inner, norm_average(norm, sum));
    inner = sn_sub(inner, sn_mul(statistics.normal, norm_average(norm, aligned)));
    sn_tensor *factor = shared_sums ? product_of(statistics.scale, weight) : statistics.scale;
    rule_give(step, NORM_X, as_shape(sn_mul(inner, factor), rule_shape(step, NORM_X)));
    if (shared_sums) {
      for_bias = sum;
      for_weight = aligned;
    }
  }
  if (rule_wants(step, NORM_WEIGHT))
    give_parameter(step, norm, NORM_WEIGHT, for_weight ? for_weight : sn_mul(gradient, statistics.normal));
  if (rule_wants(step, NORM_BIAS)) give_parameter(step, norm, NORM_BIAS, for_bias);
}

static op_description describe_norm(const composite_call *call) {
  const norm_settings *how = call->attributes;
  bool running = call->op->input_count > NORM_RUNNING_MEAN;
  if (!running && (how->over != OVER_ROWS || !how->centered)) return (op_description){0};
  return (op_description){running ? "batch_norm" : "layer_norm", .attributes = {{"epsilon", .real = how->epsilon}}};
}

static const composite own_statistics_norm = {.name = "norm",
                                              .input_count = 3,
                                              .attribute_size = sizeof(norm_settings),
                                              .type = norm_type,
                                              .compose = compose_norm,
                                              .kernel = norm_kernel,
                                              .reverse = {norm_gradient, SAVE_INPUT(NORM_X) | SAVE_INPUT(NORM_WEIGHT)},
                                              .describe = describe_norm};

static sn_tensor *compose_running_norm(composite_call *call) {
  normalization norm = normalization_of(call->attributes, call->type.shape);
  sn_tensor *scale = sn_rsqrt(plus(norm_parameter(&norm, call->inputs[NORM_RUNNING_VARIANCE]), norm.epsilon));
  sn_tensor *deviation = sn_sub(widened(call->inputs[NORM_X]), norm_parameter(&norm, call->inputs[NORM_RUNNING_MEAN]));
  return shifted(call, &norm, sn_mul(deviation, product_of(scale, norm_parameter(&norm, call->inputs[NORM_WEIGHT]))));
}

/* Batch norm outside training. */
static const composite running_statistics_norm = {.name = "batch_norm",
                                                  .input_count = 5,
                                                  .attribute_size = sizeof(norm_settings),
                                                  .type = norm_type,
                                                  .compose = compose_running_norm,
                                                  .describe = describe_norm};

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

static sn_tensor *row_norm(const char *name, sn_tensor *x, sn_tensor *weight, sn_tensor *bias, bool centered,
                           double epsilon) {
  op_call call = OP_CALL_OPTIONAL(name, 1, x, weight, bias);
  if (!op_begin(&call) || !check_norm(&call, -1, epsilon)) return op_failed(&call);
  norm_settings how = {OVER_ROWS, 1, centered, autocast_raised_dtype(x), epsilon};
  return op_end(&call, apply_composite(&own_statistics_norm, call.inputs, &how, NULL));
}

sn_tensor *sn_layer_norm(sn_tensor *x, sn_tensor *weight, sn_tensor *bias, double epsilon) {
  return row_norm("layer_norm", x, weight, bias, true, epsilon);
}

sn_tensor *sn_rms_norm(sn_tensor *x, sn_tensor *weight, double epsilon) {
  return row_norm("rms_norm", x, weight, NULL, false, epsilon);
}

sn_tensor *sn_group_norm(sn_tensor *x, int64_t groups, sn_tensor *weight, sn_tensor *bias, double epsilon) {
  op_call call = OP_CALL_OPTIONAL("group_norm", 1, x, weight, bias);
  if (!op_begin(&call) || !check_norm(&call, 1, epsilon)) return op_failed(&call);
  int64_t channels = sn_size(x, 1);
  if (groups < 1 || groups > max_i64(channels, 1) || channels % groups != 0)
    return op_fail(&call, SN_ERROR_ARGUMENT, "group_norm: %" PRId64 " channels do not divide into %" PRId64 " groups",
                   channels, groups);
  norm_settings how = {OVER_GROUPS, groups, true, autocast_raised_dtype(x), epsilon};
  return op_end(&call, apply_composite(&own_statistics_norm, call.inputs, &how, NULL));
}

static sn_tensor *moved_toward(sn_tensor *running, sn_tensor *batch, double momentum) {
  sn_tensor *kept = sn_mul_scalar(widened(running), 1 - momentum);
  return as_dtype(sn_add(kept, sn_mul_scalar(as_shape(batch, sn_shape(running)), momentum)), sn_dtype_of(running));
}

/* `batch` holds the batch's mean and variance. */
static bool update_running(sn_tensor *mean, sn_tensor *variance, sn_tensor *const *batch, int64_t count,
                           double momentum) {
  sn_tensor *new_mean = moved_toward(mean, batch[0], momentum);
  sn_tensor *unbiased = times(batch[1], (double)count / (double)(count - 1));
  sn_tensor *new_variance = moved_toward(variance, unbiased, momentum);
  return sn_check(new_variance) == SN_OK && sn_assign_statistic(mean, new_mean) == SN_OK &&
         sn_assign_statistic(variance, new_variance) == SN_OK;
}

sn_tensor *sn_batch_norm(sn_tensor *x, sn_tensor *running_mean, sn_tensor *running_variance, sn_tensor *weight,
                         sn_tensor *bias, bool training, double momentum, double epsilon) {
  op_call call = OP_CALL_OPTIONAL("batch_norm", 1, x, weight, bias, running_mean, running_variance);
  if (!op_begin(&call) || !check_norm(&call, 1, epsilon)) return op_failed(&call);
  if (!running_mean != !running_variance || (!training && !running_mean))
    return op_fail(&call, SN_ERROR_ARGUMENT, "batch_norm: %s is NULL",
                   running_mean ? "running_variance" : "running_mean");
  norm_settings how = {OVER_BATCH, 1, true, sn_dtype_of(x), epsilon};
  if (!training) return op_end(&call, apply_composite(&running_statistics_norm, call.inputs, &how, NULL));

  sn_dims shape = sn_shape(x);
  int64_t count = shape_elements_on(&shape, all_axes(shape.count) & ~2U);
  if (count == 1)
    return op_fail(&call, SN_ERROR_SHAPE,
                   "batch_norm: training needs more than one value for each channel, but x is %s", SHAPE_TEXT(shape));
  if (!(momentum >= 0 && momentum <= 1))
    return op_fail(&call, SN_ERROR_ARGUMENT, "batch_norm: momentum is %g, expected 0 to 1", momentum);
  sn_tensor *batch[COMPOSITE_MAX_MORE], *result = apply_composite(&own_statistics_norm, call.inputs, &how, batch);
  if (tensor_failed(result) || !running_mean || count == 0) return op_end(&call, result);
  call.scope.settings.grad = false;
  if (!update_running(running_mean, running_variance, batch, count, momentum)) return op_failed(&call);
  return op_end(&call, result);
}
