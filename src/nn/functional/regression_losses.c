/* Losses of predicted values. */
#include "nn/functional/frame.h"

#include <math.h>

sn_tensor *sn_mse_loss(sn_tensor *x, sn_tensor *targets, sn_reduction reduction) {
  function_frame frame = FRAME("mse_loss", &x, &targets);
  if (!frame_begin(&frame) || !require_targets_for(x, targets)) return frame_failed(&frame);
  return frame_end_loss(&frame, sn_square(sn_sub(x, targets)), reduction);
}

sn_tensor *sn_l1_loss(sn_tensor *x, sn_tensor *targets, sn_reduction reduction) {
  function_frame frame = FRAME("l1_loss", &x, &targets);
  if (!frame_begin(&frame) || !require_targets_for(x, targets)) return frame_failed(&frame);
  return frame_end_loss(&frame, sn_abs(sn_sub(x, targets)), reduction);
}

/* The square sees no large difference, which would overflow and make its unused gradient NaN. */
static sn_tensor *huber(sn_tensor *difference, double delta) {
  sn_tensor *distance = sn_abs(difference);
  sn_tensor *near = sn_mul_scalar(sn_square(sn_clamp(difference, -delta, delta)), 0.5);
  return sn_where(sn_less_scalar(distance, delta), near, sn_mul_scalar(sn_sub_scalar(distance, delta / 2), delta));
}

sn_tensor *sn_huber_loss(sn_tensor *x, sn_tensor *targets, double delta, sn_reduction reduction) {
  function_frame frame = FRAME("huber_loss", &x, &targets);
  if (!frame_begin(&frame) || !require_targets_for(x, targets) || !require_positive("delta", delta))
    return frame_failed(&frame);
  return frame_end_loss(&frame, huber(sn_sub(x, targets), delta), reduction);
}

sn_tensor *sn_smooth_l1_loss(sn_tensor *x, sn_tensor *targets, double beta, sn_reduction reduction) {
  function_frame frame = FRAME("smooth_l1_loss", &x, &targets);
  if (!frame_begin(&frame) || !require_targets_for(x, targets) || !require_not_negative("beta", beta))
    return frame_failed(&frame);
  sn_tensor *difference = sn_sub(x, targets);
  return frame_end_loss(&frame, beta > 0 ? sn_div_scalar(huber(difference, beta), beta) : sn_abs(difference),
                        reduction);
}

static bool lacks_only_last_axis(const sn_tensor *x, const sn_tensor *whole) {
  if (sn_rank(x) != sn_rank(whole) - 1) return false;
  for (int i = 0; i < sn_rank(x); i++)
    if (sn_size(x, i) != sn_size(whole, i)) return false;
  return true;
}

sn_tensor *sn_gaussian_nll_loss(sn_tensor *mean, sn_tensor *targets, sn_tensor *variance,
                                const sn_gaussian_nll_options *options) {
  static const sn_gaussian_nll_options defaults;
  if (!options) options = &defaults;
  double least = options->epsilon != 0 ? options->epsilon : 1e-6;
  function_frame frame = FRAME("gaussian_nll_loss", &mean, &targets, &variance);
  if (!frame_begin(&frame) || !require_targets_for(mean, targets) || !require_reserved(options) ||
      !require_positive("epsilon", least))
    return frame_failed(&frame);
  if (lacks_only_last_axis(variance, mean)) variance = sn_unsqueeze(variance, -1);
  if (!require_broadcasts_to(mean, "variance", variance)) return frame_failed(&frame);
  demand_of_predictions(&frame, "variance", variance, NOT_NEGATIVE);
  /* A variance that is raised to the least still gets the gradient there, so that it can recover. */
  sn_tensor *raised = sn_add_scalar(sn_sub(variance, sn_detach(variance)), least);
  variance = sn_where(sn_less_scalar(variance, least), raised, variance);
  sn_tensor *twice = sn_add(sn_log(variance), sn_div(sn_square(sn_sub(mean, targets)), variance));
  if (options->full) twice = sn_add_scalar(twice, log(2 * M_PI));
  return frame_end_loss(&frame, sn_mul_scalar(twice, 0.5), options->reduction);
}

/* n log(n) - n + log(2 pi n) / 2, and 0 up to n = 1. */
static sn_tensor *log_factorial(sn_tensor *counts) {
  sn_tensor *small = sn_less_equal_scalar(counts, 1), *n = sn_masked_fill(counts, small, 1);
  sn_tensor *stirling = sn_add(sn_sub(sn_mul(n, sn_log(n)), n), sn_mul_scalar(sn_log(sn_mul_scalar(n, 2 * M_PI)), 0.5));
  return sn_masked_fill(stirling, small, 0);
}

sn_tensor *sn_poisson_nll_loss(sn_tensor *x, sn_tensor *targets, const sn_poisson_nll_options *options) {
  static const sn_poisson_nll_options defaults;
  if (!options) options = &defaults;
  double epsilon = options->epsilon != 0 ? options->epsilon : 1e-8;
  function_frame frame = FRAME("poisson_nll_loss", &x, &targets);
  if (!frame_begin(&frame) || !require_targets_for(x, targets) || !require_reserved(options) ||
      !require_positive("epsilon", epsilon))
    return frame_failed(&frame);
  demand_of_targets(&frame, "targets", targets, NOT_NEGATIVE);
  if (options->is_rate) demand_of_predictions(&frame, "rates", x, NOT_NEGATIVE);
  sn_tensor *rate = options->is_rate ? x : sn_exp(x);
  sn_tensor *log_rate = options->is_rate ? sn_log(sn_add_scalar(x, epsilon)) : x;
  sn_tensor *losses = sn_sub(rate, sn_mul(targets, log_rate));
  return frame_end_loss(&frame, options->full ? sn_add(losses, log_factorial(targets)) : losses, options->reduction);
}
