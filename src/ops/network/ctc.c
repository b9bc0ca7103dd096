/* Connectionist temporal classification (Graves et al.). A target of n labels has 2n + 1 states: a blank, then each
 * label and a blank after it. Frame by frame, each state gets the logarithm of the total probability of the paths that
 * end in it. That recursion is differentiated as it stands. */
#include "ops/network/formula.h"

#include <math.h>

/* Stands for the logarithm of 0. Infinity itself would give NaN gradients where no path leads. */
static const double IMPOSSIBLE = -1e30;

/* The logarithm of 1 where the condition holds, and of 0 elsewhere. */
static sn_tensor *log_of(sn_tensor *condition, sn_tensor *like) {
  return apply_where(condition, constant_like(like, 0), constant_like(like, IMPOSSIBLE));
}

static sn_tensor *at_least_zero(sn_tensor *x) { return apply_constant(OP_MAXIMUM, x, 0); }

/* [batch, 1] SN_I64. */
static sn_tensor *checked_lengths(sn_tensor *lengths, int64_t most, const char *message) {
  lengths = sn_cast(sn_unsqueeze(lengths, 1), SN_I64);
  sn_tensor *within = limited(lengths, 0, (double)most);
  return sn_require(within, sn_equal(within, lengths), message);
}

/* [batch, states]: the class that each state emits. The padding of a target becomes blanks. */
static sn_tensor *state_classes(sn_tensor *targets, sn_tensor *lengths, int64_t blank, int64_t classes) {
  int64_t batch = sn_size(targets, 0), longest = sn_size(targets, 1);
  sn_tensor *padding = sn_greater_equal(positions_along(sn_device_of(targets), 2, 1, longest), lengths);
  sn_tensor *labels = sn_masked_fill(sn_cast(targets, SN_I64), padding, (double)blank);
  labels = sn_require(labels, sn_logical_or(padding, sn_not_equal_scalar(labels, (double)blank)),
                      "ctc_loss: a target holds the blank");
  labels = record_checked_index("ctc_loss", labels, classes, false);
  sn_tensor *blanks = sn_full(sn_device_of(targets), SN_DIMS(batch, 2 * longest + 1), (double)blank, SN_I64);
  return sn_slice_assign(blanks, 1, 1, SN_END, 2, labels);
}

/* [batch, states] after each sample's last frame. `emitted` is [batch, frames, states], and `live` [batch, frames, 1].
 */
static sn_tensor *path_totals(sn_tensor *emitted, sn_tensor *live, sn_tensor *classes) {
  if (tensor_failed(emitted)) return emitted;
  sn_device *device = sn_device_of(emitted);
  int64_t batch = sn_size(emitted, 0), states = sn_size(emitted, 2);
  const sn_dims each_move = SN_DIMS(batch, 3, states);
  /* A path stays, advances by one state, or skips the blank between two different labels. */
  sn_tensor *move = positions_along(device, 3, 1, 3), *wanted = sn_sub(positions_along(device, 3, 2, states), move);
  sn_tensor *from = as_shape(at_least_zero(wanted), SN_DIMS(1, 3 * states));
  sn_tensor *differs = sn_not_equal(as_shape(gather_in_range(classes, 1, from), each_move), sn_unsqueeze(classes, 1));
  sn_tensor *allowed =
      sn_logical_and(sn_greater_equal_scalar(wanted, 0), sn_logical_or(sn_less_scalar(move, 2), differs));
  sn_tensor *toll = log_of(allowed, emitted);
  sn_tensor *totals =
      broadcast_to(log_of(is_zero(positions_along(device, 2, 1, states)), emitted), SN_DIMS(batch, states));
  for (int64_t frame = 0; frame < sn_size(emitted, 1) && !tensor_failed(totals); frame++) {
    sn_tensor *arriving = sn_add(as_shape(gather_in_range(totals, 1, from), each_move), toll);
    sn_tensor *next = sn_add(sn_logsumexp(arriving, SN_DIMS(1), false), sn_select(emitted, 1, frame));
    totals = sn_where(sn_select(live, 1, frame), next, totals);
  }
  return totals;
}

static bool check_ctc(const op_call *call, const sn_ctc_options *options) {
  const char *op = call->name;
  const sn_tensor *logits = call->inputs[0], *targets = call->inputs[1];
  if (!check_reserved(op, options) || !check_float(op, logits) || !check_integer(op, "targets", targets)) return false;
  int64_t batch = sn_size(logits, 0), classes = sn_size(logits, 2);
  if (sn_rank(logits) != 3 || sn_rank(targets) != 2 || sn_size(targets, 0) != batch)
    return refuse(SN_ERROR_SHAPE,
                  "%s: logits is %s and targets %s, expected [batch, frames, classes] and [batch, labels]", op,
                  SHAPE_TEXT(sn_shape(logits)), SHAPE_TEXT(sn_shape(targets)));
  if (sn_size(targets, 1) > INT32_MAX / 8)
    return refuse(SN_ERROR_SHAPE, "%s: targets have more than %d labels", op, INT32_MAX / 8);
  if (options->blank < 0 || options->blank >= classes)
    return refuse(SN_ERROR_ARGUMENT, "%s: blank is %" PRId64 ", but there are %" PRId64 " classes", op, options->blank,
                  classes);
  for (int i = 2; i < 4; i++) {
    const char *what = i == 2 ? "frame_counts" : "target_lengths";
    if (!check_integer(op, what, call->inputs[i]) || !check_vector(op, what, call->inputs[i], batch)) return false;
  }
  return (unsigned)options->reduction <= SN_REDUCE_BATCH_MEAN ||
         refuse(SN_ERROR_ARGUMENT, "%s: %d is not a reduction", op, (int)options->reduction);
}

sn_tensor *sn_ctc_loss(sn_tensor *logits, sn_tensor *targets, sn_tensor *frame_counts, sn_tensor *target_lengths,
                       const sn_ctc_options *options) {
  static const sn_ctc_options defaults;
  if (!options) options = &defaults;
  op_call call = OP_CALL("ctc_loss", logits, targets, frame_counts, target_lengths);
  if (!op_begin(&call) || !check_ctc(&call, options)) return op_failed(&call);
  int64_t frames = sn_size(logits, 1), longest = sn_size(targets, 1);
  frame_counts = checked_lengths(frame_counts, frames, "ctc_loss: a frame count is negative, or more than logits has");
  sn_tensor *lengths =
      checked_lengths(target_lengths, longest, "ctc_loss: a target length is negative, or more than targets has");
  sn_tensor *classes = state_classes(targets, lengths, options->blank, sn_size(logits, 2));
  sn_tensor *live = sn_less(positions_along(call.device, 3, 1, frames), sn_unsqueeze(frame_counts, 2));
  sn_tensor *scores = sn_log_softmax(only_where(live, widened(logits)), 2);
  sn_tensor *emitted = sn_clamp_min(gather_in_range(scores, 2, sn_unsqueeze(classes, 1)), IMPOSSIBLE);
  sn_tensor *totals = path_totals(emitted, live, classes);

  /* A path ends in the last blank or in the label before it. The frame counts join in for their check, in case there
   * are no frames. */
  sn_tensor *last = sn_sub(times(lengths, 2), positions_along(call.device, 2, 1, 2));
  sn_tensor *exists = sn_greater_equal_scalar(sn_minimum(last, frame_counts), 0);
  sn_tensor *ends = sn_add(gather_in_range(totals, 1, at_least_zero(last)), log_of(exists, totals));
  sn_tensor *losses = sn_neg(sn_logsumexp(ends, SN_DIMS(1), false));
  losses = sn_masked_fill(losses, sn_greater_scalar(losses, -IMPOSSIBLE / 2), options->zero_infinity ? 0 : INFINITY);
  if (options->reduction == SN_REDUCE_MEAN) losses = sn_div(losses, sn_clamp_min(sn_select(lengths, 1, 0), 1));
  return op_end(&call, as_dtype(sn_reduce_loss(losses, options->reduction), autocast_raised_dtype(logits)));
}
