#include "ops/network/cross_entropy.h"
#include "autodiff/rules.h"

/* A row's loss is -sum(pull * l), so the gradient of l is -pull, and that of the logits softmax * sum(pull) - pull. The
 * target is found by a comparison, not a scatter, so that this joins the pass that finds the row's total. */
GRADIENT(class_loss) {
  const class_loss *loss = step->attributes;
  sn_dims shape = rule_shape(step, CLASS_SCORES);
  int64_t classes = shape.at[loss->axis];
  sn_tensor *row = widened(step->gradient), *divisor = rule_input(step, CLASS_DIVISOR);
  if (sn_rank(row) > 0) row = as_shape(row, shape_with(shape, loss->axis, 1));
  row = masked(rule_input(step, CLASS_COUNTED), divisor ? sn_div(row, divisor) : row);

  sn_tensor *pull_total = product_of(row, rule_input(step, CLASS_TARGET_WEIGHTS));
  if (loss->smoothing > 0) pull_total = sn_mul_scalar(pull_total, 1 - loss->smoothing);
  sn_tensor *each_class = positions_along(step->past->device, shape.count, loss->axis, classes);
  sn_tensor *target = as_dtype(rule_input(step, CLASS_TARGETS), index_dtype(classes));
  sn_tensor *pull = only_where(apply_binary(OP_EQUAL, each_class, target), pull_total);
  if (loss->smoothing > 0) {
    sn_tensor *even = sn_mul_scalar(row, loss->smoothing / (double)classes), *weights = rule_input(step, CLASS_WEIGHTS);
    pull = sn_add(pull, product_of(even, weights));
    sn_tensor *weights_total = weights ? sum_over(weights, 1U << loss->axis) : constant_like(even, (double)classes);
    pull_total = sn_add(pull_total, sn_mul(even, weights_total));
  }
  if (!loss->from_logits) {
    rule_give(step, CLASS_SCORES, sn_neg(pull));
    return;
  }
  softmax_terms terms = softmax_terms_of(rule_input(step, CLASS_SCORES), loss->axis);
  rule_give(step, CLASS_SCORES, sn_sub(sn_mul(terms.odds, sn_div(pull_total, terms.total)), pull));
}
