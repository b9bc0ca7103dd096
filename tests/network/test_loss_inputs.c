/* Losses refuse shapes that would broadcast by accident, and values outside their domains. */
#include "support/test.h"

#include <math.h>

#define MEAN SN_REDUCE_MEAN
#define LOSS(name, ...)                                                                                                \
  static sn_tensor *name(sn_tensor *x, sn_tensor *t) { return __VA_ARGS__; }

static sn_tensor *filled(sn_dims shape, double value) { return sn_full(test_device(), shape, value, SN_F32); }
static sn_tensor *rows_like(sn_tensor *x) { return sn_unsqueeze(x, -1); }

LOSS(mse, sn_mse_loss(x, t, MEAN))
LOSS(l1, sn_l1_loss(x, t, MEAN))
LOSS(huber, sn_huber_loss(x, t, 1, MEAN))
LOSS(smooth_l1, sn_smooth_l1_loss(x, t, 1, MEAN))
LOSS(gaussian, sn_gaussian_nll_loss(x, t, sn_ones_like(x), NULL))
LOSS(variance, sn_gaussian_nll_loss(x, x, t, NULL))
LOSS(poisson, sn_poisson_nll_loss(x, t, NULL))
LOSS(rate, sn_poisson_nll_loss(x, t, &(sn_poisson_nll_options){.is_rate = true}))
LOSS(binary, sn_binary_cross_entropy(x, t, NULL))
LOSS(binary_weight, sn_binary_cross_entropy(x, x, &(sn_binary_cross_entropy_options){.weight = t}))
LOSS(logits, sn_binary_cross_entropy_with_logits(x, t, NULL))
LOSS(positive_weight,
     sn_binary_cross_entropy_with_logits(x, x, &(sn_binary_cross_entropy_options){.positive_weight = t}))
LOSS(focal, sn_focal_loss(x, t, 0.25, 2, MEAN))
LOSS(dice, sn_dice_loss(x, t, 1, MEAN))
LOSS(kl, sn_kl_div(x, t, false, MEAN))
LOSS(soft, sn_cross_entropy(x, t, NULL))
LOSS(ranking, sn_margin_ranking_loss(x, x, t, 0, MEAN))
LOSS(ranked, sn_margin_ranking_loss(x, t, sn_ones_like(x), 0, MEAN))
LOSS(cosine, sn_cosine_embedding_loss(rows_like(x), rows_like(x), t, 0, MEAN))
LOSS(cosine_pair, sn_cosine_embedding_loss(rows_like(x), rows_like(t), filled(SN_SCALAR, 1), 0, MEAN))
LOSS(contrastive, sn_contrastive_loss(rows_like(x), rows_like(x), t, 1, MEAN))
LOSS(contrastive_pair, sn_contrastive_loss(rows_like(x), rows_like(t), filled(SN_SCALAR, 1), 1, MEAN))
LOSS(triplet, sn_triplet_margin_loss(rows_like(x), rows_like(x), rows_like(t), 1, NULL))

typedef sn_tensor *loss_function(sn_tensor *x, sn_tensor *t);

TEST(a_column_against_a_vector_is_refused) {
  static loss_function *const losses[] = {
      mse,   l1,   huber, smooth_l1, gaussian, poisson,     binary,           binary_weight, logits, positive_weight,
      focal, dice, kl,    ranking,   ranked,   cosine_pair, contrastive_pair, triplet};
  sn_tensor *column = filled(SN_DIMS(3, 1), 1), *vector = filled(SN_DIMS(3), 1);
  for (size_t i = 0; i < sizeof losses / sizeof *losses; i++) {
    assert_error(sn_check(losses[i](column, vector)), SN_ERROR_SHAPE, "[3, 1");
    assert_error(sn_check(losses[i](vector, column)), SN_ERROR_SHAPE, "[3, 1");
    assert_ok(sn_item(losses[i](column, column), &(double){0}));
  }
  assert_error(sn_check(variance(vector, column)), SN_ERROR_SHAPE, "[3, 1]");
  assert_error(sn_check(logits(filled(SN_DIMS(3, 2), 1), column)), SN_ERROR_SHAPE,
               "binary_cross_entropy_with_logits: the input is [3, 2], but targets is [3, 1]");
}

TEST(one_target_may_serve_every_sample) {
  sn_tensor *x = tensor_of(SN_DIMS(2, 2), SN_F32, VALUES(1, 2, 3, 4));
  assert_values(mse(x, filled(SN_SCALAR, 1)), 1e-6, 3.5);
  assert_values(mse(x, tensor_of(SN_DIMS(2), SN_F32, VALUES(1, 2))), 1e-6, 2);
  assert_values(mse(x, tensor_of(SN_DIMS(1, 2), SN_F32, VALUES(1, 2))), 1e-6, 2);
  assert_values(positive_weight(filled(SN_DIMS(2, 2), 0), filled(SN_DIMS(2, 1), 3)), 1e-6, M_LN2);
}

static const struct {
  loss_function *loss;
  double x, t; /* the last elements; the others are 1 */
  const char *error;
} domains[] = {
    {binary, 0.5, 255, "binary_cross_entropy: targets must be from 0 to 1"},
    {binary, 0.5, -1, "targets"},
    {binary, 0.5, NAN, "targets"},
    {binary, 1.5, 1, "binary_cross_entropy: probabilities must be from 0 to 1"},
    {binary, -0.1, 1, "probabilities"},
    {binary, 0, 0, NULL},
    {binary, NAN, 1, NULL}, /* an overflow, which a loss scaler deals with */
    {logits, 7, 255, "binary_cross_entropy_with_logits: targets"},
    {logits, -7, 1 + 0x1p-23, NULL},
    {focal, 7, -1, "focal_loss: targets"},
    {dice, 0.5, 255, "dice_loss: targets"},
    {dice, -3, 1, "dice_loss: probabilities"},
    {kl, -1, -0.5, "kl_div: targets must not be negative"},
    {kl, -1, 0, NULL},
    {soft, 2, 255, "cross_entropy: targets that are floating point must be probabilities"},
    {soft, 2, 0, NULL},
    {variance, 1, -1, "gaussian_nll_loss: variance must not be negative"},
    {variance, 1, 0, NULL},
    {poisson, 1, -1, "poisson_nll_loss: targets must not be negative"},
    {poisson, -1, 0, NULL},
    {rate, -1, 1, "poisson_nll_loss: rates must not be negative"},
    {ranking, 1, 0, "margin_ranking_loss: targets must be 1 or -1"},
    {ranking, 1, -1, NULL},
    {cosine, 1, 0, "cosine_embedding_loss: targets must be 1 or -1"},
    {contrastive, 1, -1, "contrastive_loss: similar must be from 0 to 1"},
    {contrastive, 1, 0, NULL},
};

/* The gradient depends on the check too, so an update that uses it changes nothing. */
TEST(a_value_out_of_the_domain_is_an_error_that_spares_the_weights) {
  for (size_t i = 0; i < sizeof domains / sizeof *domains; i++) {
    sn_tensor *x = sn_variable(tensor_of(SN_DIMS(3), SN_F32, VALUES(1, 1, domains[i].x)));
    sn_tensor *loss = domains[i].loss(x, tensor_of(SN_DIMS(3), SN_F32, VALUES(1, 1, domains[i].t)));
    assert_ok(sn_backward(loss));
    assert_ok(sn_assign(x, sn_add_scalar(sn_grad(x), 9)));
    sn_status status = sn_item(loss, &(double){0});
    if (!domains[i].error) {
      assert_ok(status);
      continue;
    }
    assert_error(status, SN_ERROR_INDEX, domains[i].error);
    assert_values(x, 1e-7, 1, 1, domains[i].x);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(a_column_against_a_vector_is_refused),
                                     scoped_test(one_target_may_serve_every_sample),
                                     scoped_test(a_value_out_of_the_domain_is_an_error_that_spares_the_weights)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
