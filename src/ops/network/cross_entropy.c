#include "ops/network/cross_entropy.h"

enum { USUAL_IGNORE_INDEX = -100 };

softmax_terms softmax_terms_of(sn_tensor *logits, int axis) {
  sn_tensor *wide = widened(logits);
  softmax_terms terms = {.peak = record_reduce(REDUCE_MAX, wide, 1U << axis, sn_dtype_of(wide))};
  terms.shifted = sn_sub(wide, terms.peak);
  terms.odds = sn_exp(terms.shifted);
  terms.total = sum_over(terms.odds, 1U << axis);
  return terms;
}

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

static int class_axis(const sn_tensor *scores) { return sn_rank(scores) > 1; }

static sn_dims rows_shape(const sn_tensor *scores, bool keepdims) {
  return shape_reduced(sn_shape(scores), 1U << class_axis(scores), keepdims);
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

static sn_dtype result_dtype(const sn_tensor *scores) {
  return sn_autocast_dtype() == SN_F32 ? sn_dtype_of(scores) : dtype_for_arithmetic(sn_dtype_of(scores));
}

static sn_tensor *soft_target_loss(const class_loss *loss, sn_tensor *scores, sn_tensor *targets,
                                   const sn_cross_entropy_options *options) {
  sn_tensor *logs = loss->from_logits ? sn_log_softmax(widened(scores), loss->axis) : widened(scores);
  sn_tensor *shares = as_dtype(targets, dtype_for_arithmetic(sn_dtype_of(scores)));
  if (loss->smoothing > 0)
    shares = sn_add_scalar(sn_mul_scalar(shares, 1 - loss->smoothing),
                           loss->smoothing / (double)sn_size(scores, loss->axis));
  sn_tensor *terms = sn_mul(logs, product_of(shares, class_weights(options->weight, scores)));
  return as_dtype(sn_reduce_loss(sn_neg(sn_sum(terms, SN_DIMS(loss->axis), false)), options->reduction),
                  result_dtype(scores));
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
}

static sn_tensor *row_losses(const class_loss *loss, sn_tensor *const *parts) {
  sn_tensor *scores = parts[CLASS_SCORES], *logs = NULL;
  sn_tensor *chosen = widened(record_gather(scores, loss->axis, parts[CLASS_TARGETS])), *losses;
  if (loss->from_logits) {
    softmax_terms terms = softmax_terms_of(scores, loss->axis);
    sn_tensor *log_total = sn_log(terms.total);
    losses = sn_sub(log_total, sn_sub(chosen, terms.peak));
    if (loss->smoothing > 0) logs = sn_sub(terms.shifted, log_total);
  } else {
    losses = sn_neg(chosen);
    if (loss->smoothing > 0) logs = widened(scores);
  }
  losses = product_of(losses, parts[CLASS_TARGET_WEIGHTS]);
  if (logs) {
    sn_tensor *spread = sum_over(product_of(logs, parts[CLASS_WEIGHTS]), 1U << loss->axis);
    losses = sn_sub(sn_mul_scalar(losses, 1 - loss->smoothing),
                    sn_mul_scalar(spread, loss->smoothing / (double)sn_size(scores, loss->axis)));
  }
  return masked(parts[CLASS_COUNTED], losses);
}

/* The call's inputs are the scores, the targets and the class weights. */
static sn_tensor *class_loss_op(op_call *call, bool from_logits, const sn_cross_entropy_options *options) {
  sn_tensor *scores = call->inputs[0], *targets = call->inputs[1];
  bool grad = sn_grad_enabled(), soft = targets && !tensor_failed(targets) && dtype_is_float(sn_dtype_of(targets));
  if (!(soft ? op_begin(call) : op_begin_with_rule(call)) || !check_class_loss(call->name, scores, targets, options))
    return op_failed(call);
  class_loss loss = {class_axis(scores), from_logits, options->label_smoothing};
  if (soft) return op_end(call, soft_target_loss(&loss, scores, targets, options));
  if (grad && options->weight && sn_requires_grad(options->weight))
    return op_fail(call, SN_ERROR_ARGUMENT, "%s: with class targets, weight cannot take a gradient", call->name);

  sn_tensor *parts[CLASS_PART_COUNT] = {[CLASS_SCORES] = scores};
  read_targets(call->name, targets, options, parts);
  if (parts[CLASS_WEIGHTS]) parts[CLASS_WEIGHTS] = sn_detach(parts[CLASS_WEIGHTS]);
  for (int i = 0; i < CLASS_PART_COUNT; i++)
    if (parts[i] && tensor_failed(parts[i])) return op_end(call, parts[i]);
  sn_tensor *result = row_losses(&loss, parts);
  result = options->reduction == SN_REDUCE_NONE ? record_reshape(result, sn_shape(targets))
                                                : sn_sum(result, SN_ALL_AXES, false);
  if (parts[CLASS_DIVISOR]) result = sn_div(result, parts[CLASS_DIVISOR]);
  return op_end_saving(call, grad, as_dtype(result, result_dtype(scores)), RULE_CLASS_LOSS,
                       from_logits ? SAVE_INPUTS : SAVE_OTHERS, parts, CLASS_PART_COUNT, &loss, sizeof loss);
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
