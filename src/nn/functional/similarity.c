/* Lengths and angles of vectors, and the losses that compare samples. */
#include "nn/functional/frame.h"

#include <inttypes.h>

static sn_tensor *unit_vectors(sn_tensor *x, int axis, double epsilon) {
  return sn_div(x, sn_clamp_min(sn_norm(x, SN_DIMS(axis), 2, true), epsilon));
}

static sn_tensor *dot(sn_tensor *a, sn_tensor *b, int axis) { return sn_sum(sn_mul(a, b), SN_DIMS(axis), false); }

sn_tensor *sn_normalize(sn_tensor *x, int axis, double epsilon) {
  function_frame frame = FRAME("normalize", &x);
  if (!frame_begin(&frame) || !require_not_negative("epsilon", epsilon)) return frame_failed(&frame);
  return frame_end(&frame, unit_vectors(x, axis, epsilon));
}

sn_tensor *sn_cosine_similarity(sn_tensor *a, sn_tensor *b, int axis, double epsilon) {
  function_frame frame = FRAME("cosine_similarity", &a, &b);
  if (!frame_begin(&frame) || !require_not_negative("epsilon", epsilon)) return frame_failed(&frame);
  sn_tensor *first = unit_vectors(broadcast_with(a, b), axis, epsilon);
  return frame_end(&frame, dot(first, unit_vectors(broadcast_with(b, a), axis, epsilon), axis));
}

static sn_tensor *hinge(sn_tensor *x, double margin) { return sn_clamp_min(sn_add_scalar(x, margin), 0); }

sn_tensor *sn_margin_ranking_loss(sn_tensor *a, sn_tensor *b, sn_tensor *targets, double margin,
                                  sn_reduction reduction) {
  function_frame frame = FRAME("margin_ranking_loss", &a, &b, &targets);
  if (!frame_begin(&frame) || !require_same_rank("a", a, "b", b, 0)) return frame_failed(&frame);
  sn_tensor *lead = sn_sub(b, a);
  if (sn_check(lead) != SN_OK || !require_broadcasts_to(lead, "targets", targets)) return frame_failed(&frame);
  demand_of_targets(&frame, "targets", targets, PLUS_OR_MINUS_1);
  return frame_end_loss(&frame, hinge(sn_mul(targets, lead), margin), reduction);
}

/* Labels of shape [n, 1] would broadcast with n losses into an n by n table. */
static sn_tensor *one_for_each(sn_tensor *labels, sn_tensor *pairs) {
  if (sn_check(pairs) != SN_OK) return pairs;
  if (sn_rank(labels) <= sn_rank(pairs)) return sn_expand(labels, sn_shape(pairs));
  return sn_error(SN_ERROR_SHAPE, "the targets have rank %d, expected %d: one for each pair of vectors",
                  sn_rank(labels), sn_rank(pairs));
}

sn_tensor *sn_cosine_embedding_loss(sn_tensor *a, sn_tensor *b, sn_tensor *targets, double margin,
                                    sn_reduction reduction) {
  function_frame frame = FRAME("cosine_embedding_loss", &a, &b, &targets);
  if (!frame_begin(&frame) || !require_same_rank("a", a, "b", b, 1)) return frame_failed(&frame);
  demand_of_targets(&frame, "targets", targets, PLUS_OR_MINUS_1);
  sn_tensor *product = dot(a, b, -1);
  sn_tensor *squares = sn_mul(sn_add_scalar(dot(a, a, -1), 1e-12), sn_add_scalar(dot(b, b, -1), 1e-12));
  sn_tensor *cosine = sn_div(product, sn_sqrt(squares));
  targets = one_for_each(targets, cosine);
  sn_tensor *unlike = hinge(cosine, -margin);
  return frame_end_loss(&frame, sn_where(sn_equal_scalar(targets, 1), sn_scalar_sub(1, cosine), unlike), reduction);
}

sn_tensor *sn_contrastive_loss(sn_tensor *a, sn_tensor *b, sn_tensor *similar, double margin, sn_reduction reduction) {
  function_frame frame = FRAME("contrastive_loss", &a, &b, &similar);
  if (!frame_begin(&frame) || !require_not_negative("margin", margin) || !require_same_rank("a", a, "b", b, 1))
    return frame_failed(&frame);
  demand_of_targets(&frame, "similar", similar, FROM_0_TO_1);
  sn_tensor *distance = sn_norm(sn_sub(a, b), SN_DIMS(-1), 2, false);
  sn_tensor *twice =
      sn_lerp(sn_square(hinge(sn_neg(distance), margin)), sn_square(distance), one_for_each(similar, distance));
  return frame_end_loss(&frame, sn_mul_scalar(twice, 0.5), reduction);
}

static sn_tensor *triplet_distance(sn_tensor *a, sn_tensor *b, const sn_triplet_options *options) {
  return sn_norm(sn_add_scalar(sn_sub(a, b), options->epsilon), SN_DIMS(-1), options->p, false);
}

sn_tensor *sn_triplet_margin_loss(sn_tensor *anchor, sn_tensor *positive, sn_tensor *negative, double margin,
                                  const sn_triplet_options *options) {
  sn_triplet_options chosen = options ? *options : (sn_triplet_options){0};
  if (chosen.p == 0) chosen.p = 2;
  if (chosen.epsilon == 0) chosen.epsilon = 1e-6;
  function_frame frame = FRAME("triplet_margin_loss", &anchor, &positive, &negative);
  if (!frame_begin(&frame) || !require_reserved(&chosen) || !require_not_negative("margin", margin) ||
      !require_not_negative("p", chosen.p) || !require_same_rank("anchor", anchor, "positive", positive, 1) ||
      !require_same_rank("anchor", anchor, "negative", negative, 1) ||
      !require_same_rank("positive", positive, "negative", negative, 1))
    return frame_failed(&frame);
  sn_tensor *near = triplet_distance(anchor, positive, &chosen), *far = triplet_distance(anchor, negative, &chosen);
  if (chosen.swap) far = sn_minimum(far, triplet_distance(positive, negative, &chosen));
  return frame_end_loss(&frame, hinge(sn_sub(near, far), margin), chosen.reduction);
}

sn_tensor *sn_info_nce_loss(sn_tensor *queries, sn_tensor *keys, double temperature, sn_reduction reduction) {
  function_frame frame = FRAME("info_nce_loss", &queries, &keys);
  if (!frame_begin(&frame) || !require_positive("temperature", temperature)) return frame_failed(&frame);
  int64_t count = sn_size(queries, 0);
  if (sn_rank(queries) != 2 || sn_rank(keys) != 2)
    return frame_end(&frame, sn_error(SN_ERROR_SHAPE, "queries and keys have ranks %d and %d, expected 2",
                                      sn_rank(queries), sn_rank(keys)));
  if (sn_size(keys, 0) < count)
    return frame_end(
        &frame, sn_error(SN_ERROR_SHAPE, "%" PRId64 " queries have only %" PRId64 " keys", count, sn_size(keys, 0)));
  sn_tensor *scaled = sn_div_scalar(unit_vectors(queries, -1, 1e-12), temperature);
  sn_tensor *logits = sn_linear(scaled, unit_vectors(keys, -1, 1e-12), NULL);
  sn_tensor *matches = sn_arange(sn_device_of(queries), 0, (double)count, 1, SN_I64);
  return frame_end(&frame, sn_cross_entropy(logits, matches, &(sn_cross_entropy_options){.reduction = reduction}));
}
