/* Measures of a classifier. Counts are integers, so they are exact at any size. */
#include "ops/network/formula.h"

#include <math.h>

/* `op` is a literal. */
static sn_tensor *checked_classes(const char *op, sn_tensor *classes, int64_t count) {
  return as_dtype(record_checked_index(op, as_dtype(classes, SN_I64), count, false), SN_I64);
}

static bool check_classes(const char *op, const char *what, const sn_tensor *x) {
  return sn_dtype_of(x) == SN_BOOL || check_integer(op, what, x);
}

static bool check_scores(const char *op, const sn_tensor *scores, const sn_tensor *targets, int least_rank) {
  if (sn_rank(scores) < least_rank || sn_rank(scores) > 2)
    return refuse(SN_ERROR_SHAPE, "%s: scores is %s, expected %s[count, classes]", op, SHAPE_TEXT(sn_shape(scores)),
                  least_rank == 1 ? "[count] or " : "");
  return check_float(op, scores) && check_classes(op, "targets", targets) &&
         check_vector(op, "targets", targets, sn_size(scores, 0));
}

sn_tensor *sn_top_k_accuracy(sn_tensor *scores, sn_tensor *targets, int64_t k) {
  op_call call = OP_CALL("top_k_accuracy", scores, targets);
  if (!op_begin_with_rule(&call) || !check_scores(call.name, scores, targets, 2)) return op_failed(&call);
  if (k < 1) return op_fail(&call, SN_ERROR_ARGUMENT, "top_k_accuracy: k is %" PRId64 ", expected at least 1", k);
  sn_tensor *target = sn_unsqueeze(checked_classes("top_k_accuracy", targets, sn_size(scores, 1)), 1);
  sn_tensor *own = record_gather(scores, 1, target);
  sn_tensor *earlier = sn_less(positions_along(call.device, 2, 1, sn_size(scores, 1)), target);
  sn_tensor *ahead = sn_where(earlier, sn_greater_equal(scores, own), sn_greater(scores, own));
  sn_tensor *right = sn_less_scalar(sn_sum(ahead, SN_DIMS(1), false), (double)k);
  right = sn_masked_fill(right, sn_any(sn_isnan(scores), SN_DIMS(1), false), 0);
  return op_end(&call, sn_div_scalar(sn_sum(right, SN_ALL_AXES, false), (double)sn_size(scores, 0)));
}

sn_tensor *sn_confusion_matrix(sn_tensor *predictions, sn_tensor *targets, int64_t classes) {
  op_call call = OP_CALL("confusion_matrix", predictions, targets);
  if (!op_begin_with_rule(&call) || !check_classes(call.name, "predictions", predictions) ||
      !check_classes(call.name, "targets", targets))
    return op_failed(&call);
  sn_dims shape = sn_shape(predictions), given = sn_shape(targets), matrix = SN_DIMS(classes, classes);
  if (!shape_equal(&shape, &given))
    return op_fail(&call, SN_ERROR_SHAPE, "confusion_matrix: predictions is %s, but targets is %s", SHAPE_TEXT(shape),
                   SHAPE_TEXT(given));
  if (classes < 1)
    return op_fail(&call, SN_ERROR_ARGUMENT, "confusion_matrix: classes is %" PRId64 ", expected at least 1", classes);
  if (!check_shape(call.name, &matrix)) return op_failed(&call);
  sn_tensor *cell = sn_add(times(checked_classes("confusion_matrix", targets, classes), (double)classes),
                           checked_classes("confusion_matrix", predictions, classes));
  cell = as_shape(cell, SN_DIMS(shape_elements(&shape)));
  return op_end(
      &call, as_shape(record_scatter(zeros_shaped(cell, SN_DIMS(classes * classes)), 0, cell, sn_ones_like(cell), true),
                      matrix));
}

static sn_tensor *share_of(sn_tensor *part, sn_tensor *whole) { return sn_div(part, one_where(is_zero(whole), whole)); }

static sn_tensor *total(sn_tensor *x) { return sn_sum(x, SN_ALL_AXES, false); }

/* All three measures are the hits over a mix of how often a class was predicted and how often it was the target. */
static sn_tensor *hit_rate(const char *name, sn_tensor *confusion, sn_average average, double of_predicted,
                           double of_actual) {
  op_call call = OP_CALL(name, confusion);
  if (!op_begin_with_rule(&call) || !check_integer(name, "confusion", confusion)) return op_failed(&call);
  if (sn_rank(confusion) != 2 || sn_size(confusion, 0) != sn_size(confusion, 1))
    return op_fail(&call, SN_ERROR_SHAPE, "%s: confusion is %s, expected [classes, classes]", name,
                   SHAPE_TEXT(sn_shape(confusion)));
  if ((unsigned)average > SN_AVERAGE_NONE)
    return op_fail(&call, SN_ERROR_ARGUMENT, "%s: %d is not an average", name, (int)average);
  confusion = as_dtype(confusion, SN_I64);
  sn_tensor *predicted = sn_sum(confusion, SN_DIMS(0), false), *actual = sn_sum(confusion, SN_DIMS(1), false);
  sn_tensor *hits = times(sn_diagonal(confusion, 0, 1, 0), of_predicted + of_actual);
  sn_tensor *chances = sn_add(times(predicted, of_predicted), times(actual, of_actual));
  if (average == SN_AVERAGE_MICRO) return op_end(&call, share_of(total(hits), total(chances)));
  sn_tensor *each = share_of(hits, chances);
  if (average == SN_AVERAGE_NONE) return op_end(&call, each);
  sn_tensor *weight = average == SN_AVERAGE_WEIGHTED ? actual : is_positive(sn_add(predicted, actual));
  return op_end(&call, share_of(total(sn_mul(each, weight)), total(weight)));
}

sn_tensor *sn_precision(sn_tensor *confusion, sn_average average) {
  return hit_rate("precision", confusion, average, 1, 0);
}
sn_tensor *sn_recall(sn_tensor *confusion, sn_average average) { return hit_rate("recall", confusion, average, 0, 1); }
sn_tensor *sn_f1_score(sn_tensor *confusion, sn_average average) {
  return hit_rate("f1_score", confusion, average, 1, 1);
}

/* In order of rising score along the last axis, each positive wins against the negatives before its run of equal scores
 * and ties with those in it. So twice its wins are the negatives before that run plus those up to the run's end. */
sn_tensor *sn_auroc(sn_tensor *scores, sn_tensor *targets) {
  op_call call = OP_CALL("auroc", scores, targets);
  if (!op_begin_with_rule(&call) || !check_scores(call.name, scores, targets, 1)) return op_failed(&call);
  bool binary = sn_rank(scores) == 1;
  int64_t classes = binary ? 2 : sn_size(scores, 1), count = sn_size(scores, 0);
  targets = checked_classes("auroc", targets, classes);
  sn_tensor *positive =
      binary ? targets : as_dtype(sn_equal(targets, positions_along(call.device, 2, 0, classes)), SN_I64);
  sn_tensor *order, *sorted = sn_sort_with_indices(sn_transpose(scores, 0, -1), -1, false, &order);
  positive = record_gather(positive, sn_rank(scores) - 1, order);
  sn_tensor *negative = one_minus(positive), *up_to = sn_cumsum(negative, -1, false, true);
  sn_tensor *place = positions_along(call.device, 1, 0, count);
  sn_tensor *starts = sn_not_equal(sorted, sn_roll(sorted, -1, 1));
  sn_tensor *ends = sn_logical_or(sn_roll(starts, -1, -1), sn_equal_scalar(place, (double)(count - 1)));
  sn_tensor *before_run = sn_cummax(only_where(starts, sn_sub(up_to, negative)), -1, false, true);
  sn_tensor *through_run = sn_cummin(sn_masked_fill(up_to, sn_logical_not(ends), (double)count), -1, true, true);
  sn_tensor *wins = sn_sum(sn_mul(positive, sn_add(before_run, through_run)), SN_DIMS(-1), false);
  sn_tensor *pairs = sn_mul(sn_sum(positive, SN_DIMS(-1), false), sn_sum(negative, SN_DIMS(-1), false));
  return op_end(&call,
                sn_masked_fill(sn_div(wins, times(pairs, 2)), sn_any(sn_isnan(sorted), SN_DIMS(-1), false), NAN));
}
