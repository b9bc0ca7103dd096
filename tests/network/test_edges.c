/* Extreme values, ties, empty tensors and state. */
#include "network/cases.h"

#include <math.h>

#define VECTOR(dtype, ...)                                                                                             \
  tensor_of(SN_DIMS(sizeof((double[]){__VA_ARGS__}) / sizeof(double)), dtype, VALUES(__VA_ARGS__))
#define VARIABLE(shape, ...) sn_variable(tensor_of(shape, SN_F32, VALUES(__VA_ARGS__)))

static sn_tensor *gradient_of(sn_tensor *y, sn_tensor *x) { return sn_derivative(sn_sum(y, SN_ALL_AXES, false), x); }

static sn_tensor *noise(sn_dims shape) { return sn_normal(test_device(), shape, 0, 1, SN_F32, NULL); }

TEST(activations_do_not_overflow) {
  sn_tensor *x = VARIABLE(SN_DIMS(3), -150, 0, 150);
  assert_values(sn_softplus(x), 1e-7, 0, 0.6931472, 150);
  assert_values(gradient_of(sn_softplus(x), x), 1e-7, 0, 0.5, 1);
  assert_values(sn_log_sigmoid(x), 1e-7, -150, -0.6931472, 0);
  assert_values(gradient_of(sn_log_sigmoid(x), x), 1e-7, 1, 0.5, 0);
  assert_values(gradient_of(sn_mish(x), x), 1e-7, 0, 0.6, 1);
  assert_values(gradient_of(sn_elu(x, 2), x), 1e-7, 0, 2, 1);
  assert_values(gradient_of(gradient_of(sn_elu(x, 2), x), x), 1e-7, 0, 2, 0);
  sn_tensor *(*const gated[])(sn_tensor *) = {sn_silu, sn_gelu, sn_gelu_tanh, sn_hard_swish};
  for (size_t i = 0; i < sizeof gated / sizeof *gated; i++) {
    assert_values(gated[i](x), 1e-7, 0, 0, 150);
    assert_values(gradient_of(gated[i](x), x), 1e-7, 0, 0.5, 1);
  }
}

TEST(activations_at_their_corners) {
  sn_tensor *x = VARIABLE(SN_DIMS(3), -3, 0, 3), *unknown = VARIABLE(SN_DIMS(3), NAN, -INFINITY, INFINITY);
  assert_values(gradient_of(sn_relu(x), x), 0, 0, 0, 1);
  assert_values(gradient_of(sn_leaky_relu(x, 0.25), x), 0, 0.25, 0.25, 1);
  assert_values(gradient_of(sn_hard_sigmoid(x), x), 1e-7, 0, 1.0 / 6, 0);
  assert_values(gradient_of(sn_hard_swish(x), x), 1e-7, 0, 0.5, 1);
  assert_values(sn_relu(unknown), 0, NAN, 0, INFINITY);
  assert_values(gradient_of(sn_relu(unknown), unknown), 0, 1, 0, 1);
  assert_values(sn_softplus(unknown), 0, NAN, 0, INFINITY);
  assert_values(sn_hard_sigmoid(unknown), 0, NAN, 0, 1);
  assert_values(sn_relu(VECTOR(SN_I8, -128, 0, 127)), 0, 0, 0, 127);
}

TEST(ignored_targets_do_not_count) {
  sn_tensor *logits = VARIABLE(SN_DIMS(3, 4), 0, 0, 0, 0, 9, 1, 2, 3, 0, 0, 0, 0);
  sn_tensor *plain = sn_cross_entropy(logits, VECTOR(SN_I64, 1, -100, 3), NULL);
  assert_values(plain, 1e-7, 1.3862944);
  assert_values(gradient_of(plain, logits), 1e-7, .125, -.375, .125, .125, 0, 0, 0, 0, .125, .125, .125, -.375);
  sn_tensor *smooth =
      sn_cross_entropy(logits, VECTOR(SN_U8, 1, 255, 3),
                       WITH(cross_entropy, .has_ignore_index = true, .ignore_index = 255, .label_smoothing = 0.25));
  assert_values(smooth, 1e-7, 1.3862944);
  assert_values(sn_select(gradient_of(smooth, logits), 1, 1), 1e-7, -.28125, 0, .09375);
  sn_tensor *nothing = sn_cross_entropy(logits, VECTOR(SN_I8, -100, -100, -100), NULL);
  assert_values(nothing, 0, NAN);
  assert_close(gradient_of(nothing, logits), sn_zeros_like(logits), 0);
}

TEST(cross_entropy_of_extreme_logits) {
  sn_tensor *logits = VARIABLE(SN_DIMS(2, 3), 1e4, -1e4, 0, -INFINITY, 7, 7);
  for (sn_dtype dtype = SN_U8; dtype <= SN_I64; dtype++) {
    sn_tensor *losses = sn_cross_entropy(logits, VECTOR(dtype, 1, 2), WITH(cross_entropy, .reduction = SN_REDUCE_NONE));
    assert_values(losses, 1e-7, 2e4, 0.6931472);
    assert_values(gradient_of(losses, logits), 1e-7, 1, -1, 0, 0, 0.5, -0.5);
  }
}

static void check_index_error(sn_tensor *x, const char *text) {
  double value;
  assert_error(sn_item(sn_sum(x, SN_ALL_AXES, false), &value), SN_ERROR_INDEX, text);
}

TEST(indices_out_of_range_fail_the_read) {
  sn_tensor *table = VARIABLE(SN_DIMS(2, 3), 1, 2, 3, 4, 5, 6);
  check_index_error(sn_cross_entropy(table, VECTOR(SN_I64, 0, 3), NULL), "cross_entropy");
  check_index_error(sn_cross_entropy(table, VECTOR(SN_I32, -1, 0), NULL), "-1");
  check_index_error(sn_cross_entropy(table, VECTOR(SN_U8, 0, 156), NULL), "156"); /* -100 as a byte */
  check_index_error(sn_cross_entropy(table, VECTOR(SN_I64, 0, 0x1p32), NULL), "4294967296");
  check_index_error(sn_cross_entropy(table, VECTOR(SN_I64, 0, -100), WITH(cross_entropy, .has_ignore_index = true)),
                    "-100");
  check_index_error(gradient_of(sn_nll_loss(table, VECTOR(SN_I64, 0, 3), NULL), table), "nll_loss");
  check_index_error(sn_embedding(VECTOR(SN_I64, 0, -1), table, NULL), "embedding");
  check_index_error(gradient_of(sn_embedding(VECTOR(SN_U16, 2), table, NULL), table), "embedding");
  assert_values(sn_embedding(VECTOR(SN_U16, 1), table, NULL), 0, 4, 5, 6);
}

TEST(probabilities_of_0_and_1) {
  sn_tensor *p = VARIABLE(SN_DIMS(4), 0, 0, 1, 1), *targets = VECTOR(SN_BOOL, 0, 1, 0, 1);
  sn_tensor *losses = sn_binary_cross_entropy(p, targets, WITH(binary_cross_entropy, .reduction = SN_REDUCE_NONE));
  assert_values(losses, 0, 0, 100, 100, 0);
  assert_values(gradient_of(losses, p), 1e-6, 0, -1e12, 1e12, 0);

  sn_tensor *logits = VARIABLE(SN_DIMS(4), -200, -200, 200, 200);
  losses =
      sn_binary_cross_entropy_with_logits(logits, targets, WITH(binary_cross_entropy, .reduction = SN_REDUCE_NONE));
  assert_values(losses, 0, 0, 200, 200, 0);
  assert_values(gradient_of(losses, logits), 0, 0, -1, 1, 0);
  assert_values(gradient_of(sn_focal_loss(logits, targets, -1, 0.5, SN_REDUCE_SUM), logits), 1e-7, 0, -1, 1, 0);
}

TEST(zero_distances_and_variances) {
  sn_tensor *x = VARIABLE(SN_DIMS(1, 2), 0, 0), *origin = sn_zeros_like(x);
  assert_values(sn_normalize(x, -1, 1e-12), 0, 0, 0);
  assert_values(gradient_of(sn_normalize(x, -1, 0.5), x), 0, 2, 2);
  assert_values(gradient_of(sn_contrastive_loss(x, origin, VECTOR(SN_U8, 0), 1, SN_REDUCE_SUM), x), 0, 0, 0);
  assert_values(gradient_of(sn_layer_norm(x, NULL, NULL, 1e-5), x), 0, 0, 0);
  sn_tensor *variance = VARIABLE(SN_DIMS(1, 2), 0, 1);
  sn_tensor *losses =
      sn_gaussian_nll_loss(x, origin, variance, WITH(gaussian_nll, .reduction = SN_REDUCE_NONE, .epsilon = 1));
  assert_values(losses, 0, 0, 0);
  assert_values(sn_select(gradient_of(losses, variance), 1, 0), 0, 0.5);
}

TEST(the_first_maximum_gets_the_gradient) {
  sn_tensor *x = VARIABLE(SN_DIMS(1, 1, 2, 4), 1, 5, 2, 2, 5, 5, 2, 2);
  assert_values(gradient_of(sn_max_pool(x, SN_DIMS(2), NULL), x), 0, 0, 1, 1, 0, 0, 0, 0, 0);
  sn_pool_options sliding = {.stride = SN_DIMS(1), .padding = SN_DIMS(1)};
  assert_values(gradient_of(sn_max_pool(x, SN_DIMS(3), &sliding), x), 0, 0, 6, 2, 0, 0, 0, 0, 0);
  sn_tensor *unknown = tensor_of(SN_DIMS(1, 1, 5), SN_F32, VALUES(9, NAN, -3, -INFINITY, -INFINITY));
  assert_values(sn_max_pool(unknown, SN_DIMS(3), &sliding), 0, NAN, NAN, NAN, -3, -INFINITY);
  sn_tensor *bytes = tensor_of(SN_DIMS(1, 1, 3), SN_I8, VALUES(-7, -128, -9));
  assert_values(sn_max_pool(bytes, SN_DIMS(3), &sliding), 0, -7, -7, -9);
  assert_values(sn_resize_nearest(bytes, SN_DIMS(4)), 0, -7, -7, -128, -9);
}

/* The statistics of a large batch take one pass. Its first sample is far from the rest, and all are far from 0. */
/* The pool's rule then does the ReLU's work too, but for when the gradient between them is wanted. */
TEST(max_pool_after_relu) {
  sn_tensor *x = VARIABLE(SN_DIMS(1, 1, 10), -2, -1, 0, -3, 4, 4, -5, 6, 1, NAN), *on = sn_relu(x);
  sn_tensor *tiled = sn_max_pool(on, SN_DIMS(2), NULL);
  assert_values(gradient_of(tiled, x), 0, 0, 0, 0, 0, 1, 0, 0, 1, 0, 1);
  assert_values(gradient_of(tiled, on), 0, 1, 0, 1, 0, 1, 0, 0, 1, 0, 1);
  sn_tensor *with_another_use = sn_add(tiled, sn_slice(on, 2, 0, SN_END, 2));
  assert_values(gradient_of(with_another_use, x), 0, 0, 0, 0, 0, 2, 0, 0, 1, 1, 1);
  sn_tensor *overlapping = sn_max_pool(on, SN_DIMS(3), &(sn_pool_options){.stride = SN_DIMS(2), .padding = SN_DIMS(1)});
  assert_values(gradient_of(overlapping, x), 0, 0, 0, 0, 0, 1, 0, 0, 1, 0, 1);
  assert_values(gradient_of(gradient_of(sn_mul(tiled, tiled), x), x), 0, 0, 0, 0, 0, 2, 0, 0, 2, 0, 2);
}

TEST(batch_norm_of_a_large_batch) {
  sn_dims shape = SN_DIMS(40, 2, 3300);
  sn_tensor *values = sn_add_scalar(noise(shape), 1000);
  values = sn_slice_add(values, 0, 0, 2, 1, sn_full(test_device(), SN_SCALAR, 300, SN_F32));
  sn_tensor *x = sn_variable(values), *wide = sn_cast(x, SN_F64), *seed = noise(shape);
  sn_tensor *variance = sn_var(wide, SN_DIMS(0, 2), 0, true);
  sn_tensor *expected =
      sn_mul(sn_sub(wide, sn_mean(wide, SN_DIMS(0, 2), true)), sn_rsqrt(sn_add_scalar(variance, 1e-5)));
  sn_tensor *y = sn_batch_norm(x, NULL, NULL, NULL, NULL, true, 0.1, 1e-5);
  assert_close(y, expected, 1e-5);
  assert_close(gradient_of(sn_mul(y, seed), x), gradient_of(sn_mul(expected, seed), x), 1e-6);
}

TEST(norms_of_halves_accumulate_in_f32) {
  sn_tensor *x = sn_tile(VECTOR(SN_F16, 400, 600), SN_DIMS(200)), *ones = sn_ones(test_device(), SN_DIMS(400), SN_F32);
  assert_values(sn_slice(sn_layer_norm(x, ones, NULL, 1e-5), 0, 0, 2, 1), 0, -1, 1);
  assert_int_equal(sn_dtype_of(sn_layer_norm(x, ones, NULL, 1e-5)), SN_F16);
  assert_values(sn_adaptive_avg_pool(sn_reshape(x, SN_DIMS(1, 1, 400)), SN_DIMS(1)), 0, 500);
  assert_values(sn_l1_loss(x, sn_zeros_like(x), SN_REDUCE_MEAN), 0, 500);
}

TEST(empty_batches) {
  sn_tensor *rows = sn_variable(noise(SN_DIMS(0, 3))), *planes = sn_variable(noise(SN_DIMS(0, 2, 5, 5)));
  sn_tensor *matrix = sn_variable(noise(SN_DIMS(2, 3))), *filters = sn_variable(noise(SN_DIMS(2, 2, 3, 3)));
  sn_tensor *bias = VARIABLE(SN_DIMS(2), 4, 5), *labels = sn_zeros(test_device(), SN_DIMS(0), SN_I64);
  assert_close(gradient_of(sn_linear(rows, matrix, bias), matrix), sn_zeros_like(matrix), 0);
  assert_values(sn_linear(noise(SN_DIMS(2, 0)), noise(SN_DIMS(2, 0)), bias), 0, 4, 5, 4, 5);
  assert_close(gradient_of(sn_conv(planes, filters, bias, NULL), filters), sn_zeros_like(filters), 0);
  assert_values(sn_conv(noise(SN_DIMS(1, 0, 2)), noise(SN_DIMS(2, 0, 1)), bias, NULL), 0, 4, 4, 5, 5);
  assert_close(gradient_of(sn_max_pool(planes, SN_DIMS(3), WITH(pool, .padding = SN_DIMS(1))), planes), planes, 0);
  assert_close(gradient_of(sn_embedding(labels, matrix, NULL), matrix), sn_zeros_like(matrix), 0);
  assert_values(sn_cross_entropy(rows, labels, NULL), 0, NAN);
  assert_values(sn_cross_entropy(rows, labels, WITH(cross_entropy, .reduction = SN_REDUCE_SUM)), 0, 0);
  sn_tensor *mean = sn_state(VECTOR(SN_F32, 1, 2)), *variance = sn_state(VECTOR(SN_F32, 3, 4));
  assert_values(gradient_of(sn_batch_norm(planes, mean, variance, bias, NULL, true, 0.1, 1e-5), bias), 0, 0, 0);
  assert_values(mean, 0, 1, 2);
}

TEST(frozen_inputs_leave_the_other_gradients_alone) {
  sn_tensor *x = sn_variable(noise(SN_DIMS(2, 3, 3))), *bias = sn_variable(noise(SN_DIMS(3)));
  sn_tensor *filters = sn_variable(noise(SN_DIMS(3, 3, 2))), *matrix = sn_variable(noise(SN_DIMS(3, 2)));
  sn_tensor *scale = sn_variable(noise(SN_DIMS(3))), *all[] = {x, bias, filters, matrix, scale}, *expected[5];
  for (int only = -1; only < 5; only++) {
    for (int i = 0; i < 5; i++) assert_ok(sn_set_requires_grad(all[i], only < 0 || i == only));
    sn_tensor *y = sn_conv(sn_batch_norm(x, NULL, NULL, scale, bias, true, 0.1, 1e-5), filters, bias, NULL);
    y = sn_sin(sn_layer_norm(sn_linear(y, matrix, bias), scale, bias, 1e-5));
    for (int i = 0; only < 0 && i < 5; i++) expected[i] = gradient_of(y, all[i]);
    if (only >= 0) assert_close(gradient_of(y, all[only]), expected[only], 1e-5);
  }
}

TEST(dropout_keeps_the_mean_and_its_mask) {
  sn_generator *generator = sn_generator_new(7);
  sn_generator_state start = sn_generator_get_state(generator);
  sn_tensor *x = sn_variable(sn_ones(test_device(), SN_DIMS(40000), SN_F32)), *y = sn_dropout(x, 0.75, generator);
  assert_values(sn_mean(y, SN_ALL_AXES, false), 0.02, 1); /* 4.6 standard deviations */
  assert_close(sn_mul(y, y), sn_mul_scalar(y, 4), 0);
  assert_close(gradient_of(y, x), y, 0);
  assert_values(sn_all(sn_equal(sn_dropout(x, 0.75, generator), y), SN_ALL_AXES, false), 0, 0);
  sn_generator_set_state(generator, start);
  assert_close(sn_dropout(x, 0.75, generator), y, 0);
  sn_generator_release(generator);
}

TEST(a_new_rope_offset_makes_no_new_plan) {
  sn_tensor *x = tensor_of(SN_DIMS(1, 2), SN_F32, VALUES(1, 0));
  sn_counters first, last;
  for (int offset = 0; offset < 4; offset++) {
    assert_values(sn_rope(x, WITH(rope, .offset = offset)), 1e-6, cos(offset), sin(offset));
    assert_ok(sn_device_counters(test_device(), offset == 0 ? &first : &last));
  }
  assert_int_equal(last.plans_built, first.plans_built);
}

static int begin_eager_scope(void **state) {
  int status = test_begin_scope(state);
  sn_scope_set_eager(*state, true);
  return status;
}

#define BOTH_WAYS(function)                                                                                            \
  scoped_test(function), { #function "_eager", function, begin_eager_scope, test_end_scope, NULL }

int main(void) {
  const struct CMUnitTest tests[] = {BOTH_WAYS(activations_do_not_overflow),
                                     BOTH_WAYS(activations_at_their_corners),
                                     BOTH_WAYS(ignored_targets_do_not_count),
                                     BOTH_WAYS(cross_entropy_of_extreme_logits),
                                     BOTH_WAYS(indices_out_of_range_fail_the_read),
                                     BOTH_WAYS(probabilities_of_0_and_1),
                                     BOTH_WAYS(zero_distances_and_variances),
                                     BOTH_WAYS(the_first_maximum_gets_the_gradient),
                                     BOTH_WAYS(max_pool_after_relu),
                                     BOTH_WAYS(batch_norm_of_a_large_batch),
                                     BOTH_WAYS(norms_of_halves_accumulate_in_f32),
                                     BOTH_WAYS(empty_batches),
                                     BOTH_WAYS(frozen_inputs_leave_the_other_gradients_alone),
                                     BOTH_WAYS(dropout_keeps_the_mean_and_its_mask),
                                     scoped_test(a_new_rope_offset_makes_no_new_plan)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
