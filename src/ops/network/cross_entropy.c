/* Cross-entropy and negative log-likelihood with class targets. With log-probabilities l, class weights w, smoothing s
 * and C classes, a row whose target is t loses -(1 - s) w[t] l[t] - s / C sum(w l). */
#include "ops/network/formula.h"

enum { USUAL_IGNORE_INDEX = -100 };

/* The inputs. All broadcast to the first, and those after the second may be absent. */
enum {
  CLASS_SCORES,
  CLASS_TARGETS,        /* in range */
  CLASS_COUNTED,        /* false for the rows that are ignored */
  CLASS_WEIGHTS,        /* w */
  CLASS_TARGET_WEIGHTS, /* w[t] */
  CLASS_DIVISOR,        /* of the sum of the rows' losses */
  CLASS_TARGET_SHARE,   /* 1 - s */
  CLASS_EVEN_SHARE,     /* s / C */
  CLASS_PART_COUNT
};

typedef struct {
  int64_t from_logits, summed, dtype;
} class_loss;

static int class_axis(const sn_tensor *scores) { return sn_rank(scores) > 1; }

static sn_dims rows_shape(const sn_tensor *scores, bool keepdims) {
  return shape_reduced(sn_shape(scores), 1U << class_axis(scores), keepdims);
}

/* Differentiable, in f32 or f64. */
typedef struct {
  sn_tensor *peak;    /* each row's greatest logit, as a constant */
  sn_tensor *shifted; /* logits - peak */
  sn_tensor *odds;    /* exp(shifted) */
  sn_tensor *total;   /* of each row's odds */
} softmax_terms;

static softmax_terms softmax_terms_of(sn_tensor *logits, int axis) {
  sn_tensor *wide = widened(logits);
  softmax_terms terms = {.peak = record_reduce(REDUCE_MAX, wide, 1U << axis, sn_dtype_of(wide))};
  terms.shifted = sn_sub(wide, terms.peak);
  terms.odds = sn_exp(terms.shifted);
  terms.total = sum_over(terms.odds, 1U << axis);
  return terms;
}

static sn_tensor *row_losses(const class_loss *loss, sn_tensor *const *parts) {
  int axis = class_axis(parts[CLASS_SCORES]);
  sn_tensor *scores = parts[CLASS_SCORES], *logs = NULL;
  sn_tensor *chosen = widened(record_gather(scores, axis, parts[CLASS_TARGETS])), *losses;
  if (loss->from_logits) {
    softmax_terms terms = softmax_terms_of(scores, axis);
    sn_tensor *log_total = sn_log(terms.total);
    losses = sn_sub(log_total, sn_sub(chosen, terms.peak));
    if (parts[CLASS_EVEN_SHARE]) logs = sn_sub(terms.shifted, log_total);
  } else {
    losses = sn_neg(chosen);
    if (parts[CLASS_EVEN_SHARE]) logs = widened(scores);
  }
  losses = product_of(losses, parts[CLASS_TARGET_WEIGHTS]);
  if (logs) {
    sn_tensor *spread = sum_over(product_of(logs, parts[CLASS_WEIGHTS]), 1U << axis);
    losses = sn_sub(sn_mul(losses, parts[CLASS_TARGET_SHARE]), sn_mul(spread, parts[CLASS_EVEN_SHARE]));
  }
  return masked(parts[CLASS_COUNTED], losses);
}

static tensor_type class_loss_type(const composite_call *call) {
  const class_loss *loss = call->attributes;
  return (tensor_type){loss->summed ? SN_SCALAR : rows_shape(call->inputs[CLASS_SCORES], false), (sn_dtype)loss->dtype};
}

static sn_tensor *compose_class_loss(composite_call *call) {
  const class_loss *loss = call->attributes;
  sn_tensor *result = row_losses(loss, call->inputs), *divisor = call->inputs[CLASS_DIVISOR];
  result = loss->summed ? sn_sum(result, SN_ALL_AXES, false) : as_shape(result, call->type.shape);
  return as_dtype(divisor ? sn_div(result, divisor) : result, call->type.dtype);
}

/* A row's loss is -sum(pull * l), so the gradient of l is -pull, and that of the logits softmax * sum(pull) - pull. The
 * target is found by a comparison, not a scatter, so that this joins the pass that finds the row's total. */
static void class_loss_gradient(rule_step *step) {
  const class_loss *loss = step->attributes;
  sn_dims shape = rule_shape(step, CLASS_SCORES);
  int axis = shape.count > 1;
  int64_t classes = shape.at[axis];
  sn_tensor *row = widened(step->gradient), *divisor = rule_input(step, CLASS_DIVISOR);
  if (sn_rank(row) > 0) row = as_shape(row, shape_with(shape, axis, 1));
  row = masked(rule_input(step, CLASS_COUNTED), divisor ? sn_div(row, divisor) : row);

  sn_tensor *pull_total = product_of(row, rule_input(step, CLASS_TARGET_WEIGHTS));
  pull_total = product_of(pull_total, rule_input(step, CLASS_TARGET_SHARE));
  sn_tensor *each_class = positions_along(step->past->device, shape.count, axis, classes);
  sn_tensor *target = as_dtype(rule_input(step, CLASS_TARGETS), index_dtype(classes));
  sn_tensor *pull = only_where(apply_binary(OP_EQUAL, each_class, target), pull_total);
  sn_tensor *even_share = rule_input(step, CLASS_EVEN_SHARE);
  if (even_share) {
    sn_tensor *even = sn_mul(row, even_share), *weights = rule_input(step, CLASS_WEIGHTS);
    pull = sn_add(pull, product_of(even, weights));
    sn_tensor *weights_total = weights ? sum_over(weights, 1U << axis) : constant_like(even, (double)classes);
    pull_total = sn_add(pull_total, sn_mul(even, weights_total));
  }
  if (!loss->from_logits) {
    rule_give(step, CLASS_SCORES, sn_neg(pull));
    return;
  }
  softmax_terms terms = softmax_terms_of(rule_input(step, CLASS_SCORES), axis);
  rule_give(step, CLASS_SCORES, sn_sub(sn_mul(terms.odds, sn_div(pull_total, terms.total)), pull));
}

/* Only the softmax needs the scores themselves. */
#define CLASS_LOSS(text, saved)                                                                                        \
  {                                                                                                                    \
    .name = (text), .input_count = CLASS_PART_COUNT, .attribute_size = sizeof(class_loss), .type = class_loss_type,    \
    .compose = compose_class_loss, .reverse = {                                                                        \
      class_loss_gradient,                                                                                             \
      (saved)                                                                                                          \
    }                                                                                                                  \
  }
static const composite cross_entropy = CLASS_LOSS("cross_entropy", SAVE_INPUTS);
static const composite nll_loss = CLASS_LOSS("nll_loss", SAVE_OTHERS);

static bool check_reduction(const char *op, sn_reduction how) {
  return (unsigned)how <= SN_REDUCE_BATCH_MEAN || refuse(SN_ERROR_ARGUMENT, "%s: %d is no reduction", op, (int)how);
}

sn_tensor *sn_reduce_loss(sn_tensor *losses, sn_reduction how) {
  op_call call = OP_CALL("reduce_loss", losses);
  if (!op_begin(&call) || !check_float(call.name, losses) || !check_reduction(call.name, how)) return op_failed(&call);
  if (how == SN_REDUCE_NONE) return op_end(&call, losses);
  sn_tensor *sum = sn_sum(widened(losses), SN_ALL_AXES, false);
  if (how != SN_REDUCE_SUM && sn_rank(losses) > 0)
    sum = sn_div(sum,
                 constant_like(sum, (double)(how == SN_REDUCE_MEAN ? sn_element_count(losses) : sn_size(losses, 0))));
  return op_end(&call, as_dtype(sum, sn_dtype_of(losses)));
}

static bool check_options(const char *op, const sn_tensor *scores, const sn_cross_entropy_options *options) {
  if (!(options->label_smoothing >= 0 && options->label_smoothing <= 1))
    return refuse(SN_ERROR_ARGUMENT, "%s: label_smoothing is %g, expected 0 to 1", op, options->label_smoothing);
  if (options->ignore_index != 0 && !options->has_ignore_index)
    return refuse(SN_ERROR_ARGUMENT, "%s: ignore_index is %" PRId64 ", but has_ignore_index is not set", op,
                  options->ignore_index);
  return check_reserved(op, options) && check_reduction(op, options->reduction) &&
         check_vector(op, "weight", options->weight, sn_size(scores, class_axis(scores))) &&
         (!options->weight || check_float(op, options->weight));
}

static bool check_class_loss(const char *op, const sn_tensor *scores, const sn_tensor *targets,
                             const sn_cross_entropy_options *options) {
  sn_dims shape = sn_shape(scores), given = sn_shape(targets);
  if (!check_float(op, scores)) return false;
  if (shape.count == 0 || shape.at[class_axis(scores)] == 0)
    return refuse(SN_ERROR_SHAPE, "%s: the input is %s, expected [classes] or [batch, classes, ...] with some classes",
                  op, SHAPE_TEXT(shape));
  bool soft = dtype_is_float(sn_dtype_of(targets));
  sn_dims expected = soft ? shape : rows_shape(scores, false);
  if (!soft && !check_integer(op, "targets", targets)) return false;
  if (!shape_equal(&given, &expected))
    return refuse(SN_ERROR_SHAPE, "%s: %s targets for an input of %s must be %s, not %s", op,
                  dtype_name(sn_dtype_of(targets)), SHAPE_TEXT(shape), SHAPE_TEXT(expected), SHAPE_TEXT(given));
  if (soft && options->has_ignore_index)
    return refuse(SN_ERROR_ARGUMENT, "%s: ignore_index needs class targets, not probabilities", op);
  return check_options(op, scores, options);
}

static sn_tensor *class_weights(sn_tensor *weight, const sn_tensor *scores) {
  if (!weight) return NULL;
  sn_dims shape = shape_along(sn_rank(scores), class_axis(scores), sn_size(weight, 0));
  return as_dtype(as_shape(weight, shape), dtype_for_arithmetic(sn_dtype_of(scores)));
}

/* The slack is for the rounding of targets that were mixed. */
static sn_tensor *with_probabilities_checked(bool from_logits, sn_tensor *result, sn_tensor *targets) {
  sn_tensor *from_middle = apply_unary(OP_ABS, apply_constant(OP_SUB, widened(targets), 0.5));
  return sn_require(result, apply_constant(OP_LESS_EQUAL, from_middle, 0.5 + 1e-4),
                    from_logits ? "cross_entropy: targets that are floating point must be probabilities, from 0 to 1"
                                : "nll_loss: targets that are floating point must be probabilities, from 0 to 1");
}

static sn_tensor *soft_target_loss(bool from_logits, sn_tensor *scores, sn_tensor *targets,
                                   const sn_cross_entropy_options *options) {
  int axis = class_axis(scores);
  double smoothing = options->label_smoothing;
  sn_tensor *logs = from_logits ? sn_log_softmax(widened(scores), axis) : widened(scores);
  sn_tensor *shares = as_dtype(targets, dtype_for_arithmetic(sn_dtype_of(scores)));
  if (smoothing > 0)
    shares = sn_add_scalar(sn_mul_scalar(shares, 1 - smoothing), smoothing / (double)sn_size(scores, axis));
  sn_tensor *terms = sn_mul(logs, product_of(shares, class_weights(options->weight, scores)));
  return as_dtype(sn_reduce_loss(sn_neg(sn_sum(terms, SN_DIMS(axis), false)), options->reduction),
                  autocast_raised_dtype(scores));
}

/* Whether the targets' dtype and known bounds allow one of them to be `value`. */
static bool may_hold(const sn_tensor *targets, int64_t value) {
  const node *known = tensor_value(targets);
  return value >= known->low && value <= known->high && dtype_holds(known->dtype, value);
}

/* Fills in all that does not depend on the scores. It is recorded first, so that the kernel that finds each row's total
 * can write the row's gradient too. */
static void read_targets(const char *op, sn_tensor *targets, const sn_cross_entropy_options *options,
                         sn_tensor **parts) {
  sn_tensor *scores = parts[CLASS_SCORES];
  int axis = class_axis(scores);
  int64_t ignored = options->has_ignore_index ? options->ignore_index : USUAL_IGNORE_INDEX;
  sn_dtype dtype = dtype_for_arithmetic(sn_dtype_of(scores)), integer = sn_dtype_of(targets);
  sn_dims rows = rows_shape(scores, true);
  if (may_hold(targets, ignored)) {
    sn_tensor *mark = record_constant(sn_device_of(scores), SN_SCALAR, scalar_from_integer(ignored, integer), integer);
    sn_tensor *counted = apply_binary(OP_NOT_EQUAL, targets, mark);
    parts[CLASS_COUNTED] = as_shape(counted, rows);
    targets = only_where(counted, targets);
  }
  parts[CLASS_TARGETS] = as_shape(record_checked_index(op, targets, sn_size(scores, axis), false), rows);
  parts[CLASS_WEIGHTS] = class_weights(options->weight, scores);
  if (options->weight) {
    sn_tensor *for_each_row = broadcast_to(parts[CLASS_WEIGHTS], sn_shape(scores));
    parts[CLASS_TARGET_WEIGHTS] = masked(parts[CLASS_COUNTED], record_gather(for_each_row, axis, parts[CLASS_TARGETS]));
  }

  sn_tensor *masses = parts[CLASS_TARGET_WEIGHTS] ? parts[CLASS_TARGET_WEIGHTS] : parts[CLASS_COUNTED];
  if (options->reduction == SN_REDUCE_MEAN && masses) {
    parts[CLASS_DIVISOR] = sn_sum(as_dtype(masses, dtype), SN_ALL_AXES, false);
  } else if (options->reduction == SN_REDUCE_MEAN || options->reduction == SN_REDUCE_BATCH_MEAN) {
    int64_t count = options->reduction == SN_REDUCE_MEAN ? shape_elements(&rows) : rows.at[0];
    parts[CLASS_DIVISOR] = record_constant(sn_device_of(scores), SN_SCALAR, scalar_from_integer(count, dtype), dtype);
  }
  if (options->label_smoothing > 0) {
    parts[CLASS_TARGET_SHARE] = wide_scalar(scores, 1 - options->label_smoothing);
    parts[CLASS_EVEN_SHARE] = wide_scalar(scores, options->label_smoothing / (double)sn_size(scores, axis));
  }
}

/* The call's inputs are the scores, the targets and the class weights. */
static sn_tensor *class_loss_op(op_call *call, bool from_logits, const sn_cross_entropy_options *options) {
  sn_tensor *scores = call->inputs[0], *targets = call->inputs[1];
  if (!op_begin(call) || !check_class_loss(call->name, scores, targets, options)) return op_failed(call);
  if (dtype_is_float(sn_dtype_of(targets))) {
    sn_tensor *result = soft_target_loss(from_logits, scores, targets, options);
    return op_end(call, with_probabilities_checked(from_logits, result, targets));
  }
  if (sn_grad_enabled() && options->weight && sn_requires_grad(options->weight))
    return op_fail(call, SN_ERROR_ARGUMENT, "%s: with class targets, weight cannot take a gradient", call->name);
  sn_tensor *parts[CLASS_PART_COUNT] = {[CLASS_SCORES] = scores};
  read_targets(call->name, targets, options, parts);
  class_loss loss = {from_logits, options->reduction != SN_REDUCE_NONE, autocast_raised_dtype(scores)};
  return op_end(call, apply_composite(from_logits ? &cross_entropy : &nll_loss, parts, &loss, NULL));
}

static const sn_cross_entropy_options defaults;

sn_tensor *sn_cross_entropy(sn_tensor *logits, sn_tensor *targets, const sn_cross_entropy_options *options) {
  sn_tensor *weight = options ? options->weight : NULL;
  op_call call = OP_CALL_OPTIONAL("cross_entropy", 2, logits, targets, weight);
  return class_loss_op(&call, true, options ? options : &defaults);
}

sn_tensor *sn_nll_loss(sn_tensor *log_probabilities, sn_tensor *targets, const sn_cross_entropy_options *options) {
  sn_tensor *weight = options ? options->weight : NULL;
  op_call call = OP_CALL_OPTIONAL("nll_loss", 2, log_probabilities, targets, weight);
  return class_loss_op(&call, false, options ? options : &defaults);
}
