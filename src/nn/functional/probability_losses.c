/* Losses of predicted probabilities, other than those over classes. */
#include "nn/functional/frame.h"

static const sn_binary_cross_entropy_options binary_defaults;

static sn_tensor *weighted(sn_tensor *x, sn_tensor *weight) { return weight ? sn_mul(x, weight) : x; }

/* -log(p) and -log(1 - p), at most 100. */
static sn_tensor *surprise_if_true(sn_tensor *p) { return sn_clamp_max(sn_neg(sn_log(p)), 100); }
static sn_tensor *surprise_if_false(sn_tensor *p) { return sn_clamp_max(sn_neg(sn_log1p(sn_neg(p))), 100); }

/* The inputs of the binary loss, all of one shape. It has a rule of its own because the gradient of a clamped logarithm
 * is NaN at 0, where PyTorch's is finite. */
enum { PROBABILITY, TRUE_SHARE, FALSE_SHARE, BINARY_INPUT_COUNT };

static sn_tensor *binary_forward(sn_tensor *const *inputs, size_t count, void *context) {
  (void)count, (void)context;
  return sn_add(sn_mul(inputs[TRUE_SHARE], surprise_if_true(inputs[PROBABILITY])),
                sn_mul(inputs[FALSE_SHARE], surprise_if_false(inputs[PROBABILITY])));
}

static sn_status binary_backward(sn_tensor *gradient, sn_tensor *const *inputs, size_t count, sn_tensor *output,
                                 sn_tensor **gradients, void *context) {
  (void)count, (void)output, (void)context;
  sn_tensor *p = inputs[PROBABILITY], *q = sn_scalar_sub(1, p);
  sn_tensor *excess = sn_sub(sn_mul(inputs[FALSE_SHARE], p), sn_mul(inputs[TRUE_SHARE], q));
  gradients[PROBABILITY] = sn_div(sn_mul(gradient, excess), sn_clamp_min(sn_mul(p, q), 1e-12));
  gradients[TRUE_SHARE] = sn_mul(gradient, surprise_if_true(p));
  gradients[FALSE_SHARE] = sn_mul(gradient, surprise_if_false(p));
  return SN_OK;
}

/* Begins a loss whose first tensors are the predictions and targets from 0 to 1, and whose others are weights. */
static bool begin_binary(function_frame *frame) {
  if (!frame_begin(frame) || !require_targets_for(*frame->tensors[0], *frame->tensors[1])) return false;
  for (size_t i = 2; i < frame->count; i++)
    if (*frame->tensors[i] &&
        !require_broadcasts_to(*frame->tensors[0], i == 2 ? "weight" : "positive_weight", *frame->tensors[i]))
      return false;
  demand_of_targets(frame, "targets", *frame->tensors[1], FROM_0_TO_1);
  return true;
}

sn_tensor *sn_binary_cross_entropy(sn_tensor *probabilities, sn_tensor *targets,
                                   const sn_binary_cross_entropy_options *options) {
  static const sn_custom_op binary = {
      .name = "binary_cross_entropy", .forward = binary_forward, .backward = binary_backward};
  if (!options) options = &binary_defaults;
  sn_tensor *weight = options->weight, *positive_weight = options->positive_weight;
  function_frame frame = FRAME(binary.name, &probabilities, &targets, &weight, &positive_weight);
  frame.optional = 2;
  if (!begin_binary(&frame) || !require_reserved(options)) return frame_failed(&frame);
  demand_of_predictions(&frame, "probabilities", probabilities, FROM_0_TO_1);
  sn_tensor *true_share = broadcast_with(weighted(targets, positive_weight), probabilities);
  sn_tensor *inputs[BINARY_INPUT_COUNT] = {broadcast_with(probabilities, true_share), true_share,
                                           broadcast_with(sn_scalar_sub(1, targets), true_share)};
  sn_tensor *losses = sn_apply_custom(&binary, inputs, BINARY_INPUT_COUNT, NULL);
  return frame_end_loss(&frame, weighted(losses, weight), options->reduction);
}

/* log(1 - sigmoid(x)) is log(sigmoid(x)) - x. */
static sn_tensor *binary_from_logits(sn_tensor *logits, sn_tensor *targets, sn_tensor *positive_weight) {
  sn_tensor *false_share = sn_scalar_sub(1, targets);
  sn_tensor *both_shares = positive_weight ? sn_add(false_share, sn_mul(targets, positive_weight)) : NULL;
  return sn_sub(sn_mul(false_share, logits), weighted(sn_log_sigmoid(logits), both_shares));
}

sn_tensor *sn_binary_cross_entropy_with_logits(sn_tensor *logits, sn_tensor *targets,
                                               const sn_binary_cross_entropy_options *options) {
  if (!options) options = &binary_defaults;
  sn_tensor *weight = options->weight, *positive_weight = options->positive_weight;
  function_frame frame = FRAME("binary_cross_entropy_with_logits", &logits, &targets, &weight, &positive_weight);
  frame.optional = 2;
  if (!begin_binary(&frame) || !require_reserved(options)) return frame_failed(&frame);
  return frame_end_loss(&frame, weighted(binary_from_logits(logits, targets, positive_weight), weight),
                        options->reduction);
}

sn_tensor *sn_focal_loss(sn_tensor *logits, sn_tensor *targets, double alpha, double gamma, sn_reduction reduction) {
  function_frame frame = FRAME("focal_loss", &logits, &targets);
  if (!begin_binary(&frame) || !require_not_negative("gamma", gamma)) return frame_failed(&frame);
  if (!(alpha <= 1)) return frame_end(&frame, sn_error(SN_ERROR_ARGUMENT, "alpha is %g, expected at most 1", alpha));
  sn_tensor *others = sn_scalar_sub(1, targets);
  sn_tensor *missed = sn_add(sn_mul(targets, sn_sigmoid(sn_neg(logits))), sn_mul(others, sn_sigmoid(logits)));
  /* A power below 1 has an infinite slope at 0, which a sure and right prediction reaches. */
  sn_tensor *sure = sn_equal_scalar(missed, 0);
  sn_tensor *focus = sn_masked_fill(sn_pow_scalar(sn_masked_fill(missed, sure, 1), gamma), sure, gamma == 0);
  sn_tensor *balance = alpha < 0 ? NULL : sn_add(sn_mul_scalar(targets, alpha), sn_mul_scalar(others, 1 - alpha));
  return frame_end_loss(&frame, weighted(sn_mul(binary_from_logits(logits, targets, NULL), focus), balance), reduction);
}

sn_tensor *sn_dice_loss(sn_tensor *probabilities, sn_tensor *targets, double smoothing, sn_reduction reduction) {
  function_frame frame = FRAME("dice_loss", &probabilities, &targets);
  if (!begin_binary(&frame) || !require_not_negative("smoothing", smoothing)) return frame_failed(&frame);
  demand_of_predictions(&frame, "probabilities", probabilities, FROM_0_TO_1);
  sn_tensor *overlap = sn_mul(probabilities, targets);
  sn_dims sample = {0, {0}};
  for (int axis = 1; axis < sn_rank(overlap); axis++) sample.at[sample.count++] = axis;
  sn_tensor *shared = sn_add_scalar(sn_mul_scalar(sn_sum(overlap, sample, false), 2), smoothing);
  sn_tensor *total = sn_add_scalar(sn_sum(sn_add(probabilities, targets), sample, false), smoothing);
  return frame_end_loss(&frame, sn_scalar_sub(1, sn_div(shared, total)), reduction);
}

sn_tensor *sn_kl_div(sn_tensor *log_probabilities, sn_tensor *targets, bool log_targets, sn_reduction reduction) {
  function_frame frame = FRAME("kl_div", &log_probabilities, &targets);
  if (!frame_begin(&frame) || !require_targets_for(log_probabilities, targets)) return frame_failed(&frame);
  if (!log_targets) demand_of_targets(&frame, "targets", targets, NOT_NEGATIVE);
  /* 0 log(0) is 0. */
  sn_tensor *logs = log_targets ? targets : sn_log(sn_masked_fill(targets, sn_equal_scalar(targets, 0), 1));
  return frame_end_loss(&frame, sn_mul(log_targets ? sn_exp(targets) : targets, sn_sub(logs, log_probabilities)),
                        reduction);
}
