/* What sn_attention promises beyond the values in the table of ops. */
#include "kernels/cases.h"

#include <math.h>
#include <string.h>

static sn_tensor *ones(sn_dims shape) { return sn_ones(test_device(), shape, SN_F32); }

#define assert_refused(x, status, text) assert_error(sn_check(x), status, text)

TEST(bad_tensors_are_named) {
  sn_tensor *x = ones(SN_DIMS(2, 4, 3, 8));
  assert_refused(sn_attention(x, NULL, x, NULL), SN_ERROR_ARGUMENT, "attention: k is NULL");
  assert_refused(sn_attention(ones(SN_DIMS(3, 8)), x, x, NULL), SN_ERROR_SHAPE,
                 "[batch, heads, length, width]: q [3, 8]");
  assert_refused(sn_attention(x, ones(SN_DIMS(2, 4, 3, 7)), x, NULL), SN_ERROR_SHAPE, "differ in width");
  assert_refused(sn_attention(x, x, ones(SN_DIMS(2, 4, 5, 8)), NULL), SN_ERROR_SHAPE, "v [2, 4, 5, 8]");
  assert_refused(sn_attention(ones(SN_DIMS(3, 4, 3, 8)), x, x, NULL), SN_ERROR_SHAPE, "the batch of k and v");
  assert_refused(sn_attention(ones(SN_DIMS(2, 6, 3, 8)), x, x, NULL), SN_ERROR_SHAPE, "a multiple");
  assert_refused(sn_attention(x, x, sn_cast(x, SN_F16), NULL), SN_ERROR_DTYPE, "f16");
  x = sn_cast(x, SN_I32);
  assert_refused(sn_attention(x, x, x, NULL), SN_ERROR_DTYPE, "i32");
}

#define WITH(...) sn_attention(x, x, x, &(sn_attention_options){__VA_ARGS__})

TEST(bad_options_are_named) {
  sn_tensor *x = ones(SN_DIMS(2, 4, 3, 8)), *three = ones(SN_DIMS(3));
  assert_refused(WITH(.mask = ones(SN_DIMS(3, 4))), SN_ERROR_SHAPE, "mask");
  assert_refused(WITH(.mask = sn_cast(three, SN_U8)), SN_ERROR_DTYPE, "mask must be bool or floating point, not u8");
  assert_refused(WITH(.key_lengths = ones(SN_DIMS(2))), SN_ERROR_DTYPE, "key_lengths");
  assert_refused(WITH(.key_lengths = sn_cast(three, SN_I32)), SN_ERROR_SHAPE, "key_lengths");
  assert_refused(WITH(.sinks = three), SN_ERROR_SHAPE, "sinks must be [4], one for each head, not [3]");
  assert_refused(WITH(.dropout = 1.5), SN_ERROR_ARGUMENT, "dropout must be from 0 to 1, not 1.5");
  assert_refused(WITH(.scale = NAN), SN_ERROR_ARGUMENT, "scale must be finite");
  assert_refused(WITH(.reserved = {1}), SN_ERROR_ARGUMENT, "reserved");
}

TEST(a_length_out_of_range_is_an_error) {
  sn_tensor *x = ones(SN_DIMS(2, 1, 3, 1));
  double out[6];
  for (int length = -1; length <= 4; length += 5) {
    sn_tensor *lengths = sn_mul_scalar(tensor_of(SN_DIMS(2), SN_I64, VALUES(0, 1)), length);
    assert_error(sn_read(WITH(.key_lengths = lengths), out, 6, SN_F64), SN_ERROR_INDEX, "attention: key_lengths");
  }
  assert_values(WITH(.key_lengths = tensor_of(SN_DIMS(2), SN_U8, VALUES(0, 3))), 1e-6, 0, 0, 0, 1, 1, 1);
}

TEST(a_new_position_makes_no_new_plan) {
  sn_tensor *q = sn_zeros(test_device(), SN_DIMS(1, 1, 1, 1), SN_F32);
  sn_tensor *cache = tensor_of(SN_DIMS(1, 1, 8, 1), SN_F32, VALUES(1, 3, 5, 7, 9, 11, 13, 15));
  sn_counters warm = {0};
  for (int length = 1; length <= 8; length++) {
    sn_attention_options options = {.key_lengths = sn_full(test_device(), SN_SCALAR, length, SN_I32), .causal = true};
    assert_values(sn_attention(q, cache, cache, &options), 1e-6, length);
    if (length == 2) warm = counters_now();
  }
  assert_int_equal(counters_now().plans_built, warm.plans_built);
}

TEST(a_new_window_or_packing_makes_no_new_plan) {
  sn_tensor *q = sn_zeros(test_device(), SN_DIMS(1, 1, 1, 1), SN_F32);
  sn_tensor *cache = tensor_of(SN_DIMS(1, 1, 6, 1), SN_F32, VALUES(11, 9, 7, 5, 3, 1));
  sn_counters warm = {0};
  for (int seen = 2; seen <= 5; seen++) {
    double ids[6] = {0};
    for (int i = 0; i < seen + seen % 2; i++) ids[5 - i] = 1;
    sn_attention_options options = {.window = seen + !(seen % 2),
                                    .sequence_ids = tensor_of(SN_DIMS(6), SN_I32, ids, 6)};
    assert_values(sn_attention(q, cache, cache, &options), 1e-6, seen);
    if (seen == 2) warm = counters_now();
  }
  assert_int_equal(counters_now().plans_built, warm.plans_built);
}

static sn_tensor *second_derivative(sn_tensor *value) {
  sn_tensor *x = sn_variable(value), *y = sn_attention(x, x, x, &(sn_attention_options){.causal = true});
  sn_tensor *slope = sn_derivative(sn_sum(sn_square(y), SN_ALL_AXES, false), x);
  assert_ok(sn_backward(sn_sum(sn_square(slope), SN_ALL_AXES, false)));
  return sn_grad(x);
}

/* The table checks those of f64, which has no kernel. */
TEST(second_derivatives_follow_a_kernel) {
  sn_tensor *x = random_values(SN_DIMS(2, 2, 5, 3), 1, SN_F32);
  assert_close(second_derivative(x), second_derivative(sn_cast(x, SN_F64)), 1e-4);
}

TEST(views_of_one_projection_are_not_copied) {
  sn_tensor *all = sn_permute(random_values(SN_DIMS(2, 9, 3, 4, 8), 1, SN_F32), SN_DIMS(2, 0, 3, 1, 4)), *parts[3];
  for (int i = 0; i < 3; i++) parts[i] = sn_squeeze(sn_slice(all, 0, i, i + 1, 1), SN_DIMS(0));
  sn_tensor *merged = sn_flatten(sn_transpose(sn_attention(parts[0], parts[1], parts[2], NULL), 1, 2), 2, 3);
  sn_tensor *projected = sn_matmul(merged, random_values(SN_DIMS(32, 32), 1, SN_F32));
  uint64_t before = counters_now().kernels_run;
  assert_ok(sn_eval(&projected, 1));
  assert_int_equal(counters_now().kernels_run - before, 2);
}

/* With equal scores and the identity for values, the result is the weights themselves. */
TEST(dropout_drops_its_share_and_scales_the_rest) {
  enum { SIDE = 64 };
  sn_tensor *q = sn_zeros(test_device(), SN_DIMS(1, 4, SIDE, 1), SN_F32), *k = ones(SN_DIMS(1, 1, SIDE, 1));
  sn_tensor *v = sn_reshape(sn_eye(test_device(), SIDE, SIDE, SN_F32), SN_DIMS(1, 1, SIDE, SIDE));
  sn_attention_options options = {.dropout = 0.25, .generator = sn_generator_new(1)};
  sn_tensor *first = sn_attention(q, k, v, &options), *second = sn_attention(q, k, v, &options);
  sn_generator_release(options.generator);
  sn_tensor *kept = sn_cast(sn_not_equal_scalar(first, 0), SN_F32);
  assert_close(first, sn_div_scalar(kept, SIDE * 0.75), 1e-6);
  assert_values(sn_mean(kept, SN_ALL_AXES, false), 0.01, 0.75);
  assert_values(sn_mean(sn_cast(sn_equal(first, second), SN_F32), SN_ALL_AXES, false), 0.01, 0.625);
  /* Neighbouring heads, queries and keys agree as often as independent draws do. */
  for (int axis = 1; axis < 4; axis++)
    assert_values(sn_mean(sn_cast(sn_equal(kept, sn_roll(kept, axis, 1)), SN_F32), SN_ALL_AXES, false), 0.015, 0.625);
  assert_close(sn_attention(q, k, v, &(sn_attention_options){.dropout = 1}), sn_zeros_like(first), 0);
}

TEST(autocast_lowers_it) {
  sn_tensor *x = sn_variable(random_values(SN_DIMS(1, 2, 9, 8), 1, SN_F32)), *full = WITH(.causal = true);
  assert_ok(sn_scope_set_autocast(*state, SN_BF16));
  sn_tensor *lowered = WITH(.causal = true, .mask = ones(SN_DIMS(9)));
  assert_int_equal(sn_dtype_of(lowered), SN_BF16);
  assert_close(lowered, full, 0x1p-7);
  sn_tensor *expected = sn_derivative(sn_sum(full, SN_ALL_AXES, false), x);
  assert_ok(sn_backward(sn_sum(lowered, SN_ALL_AXES, false)));
  assert_close(sn_grad(x), expected, 0x1p-6);
}

TEST(empty_tensors_are_legal) {
  sn_tensor *x = sn_variable(ones(SN_DIMS(1, 1, 2, 1))), *none = ones(SN_DIMS(1, 1, 0, 1));
  sn_tensor *out = sn_attention(x, none, none, NULL);
  assert_values(out, 0, 0, 0);
  assert_values(sn_derivative(sn_sum(out, SN_ALL_AXES, false), x), 0, 0, 0);
  assert_close(sn_attention(none, x, x, NULL), none, 0);
  sn_tensor *narrow = ones(SN_DIMS(1, 1, 2, 0));
  assert_values(sn_attention(narrow, narrow, tensor_of(SN_DIMS(1, 1, 2, 1), SN_F32, VALUES(1, 5)), NULL), 1e-6, 3, 3);
}

TEST(a_nan_reaches_only_its_query) {
  for (int64_t queries = 2; queries <= 6; queries += 4) {
    sn_tensor *x = ones(SN_DIMS(1, 1, queries, 1));
    sn_tensor *q = sn_cat((sn_tensor *[]){sn_full(test_device(), SN_DIMS(1, 1, 1, 1), NAN, SN_F32), x}, 2, 2);
    assert_close(sn_attention(q, x, x, NULL), q, 1e-6);
  }
}

/* As in PyTorch, the scores are rounded away in the sum with the mask, so the weights are equal. */
TEST(a_finite_mask_over_a_whole_row_gives_equal_weights) {
  static const sn_dtype dtypes[] = {SN_F32, SN_BF16, SN_F16};
  for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
    sn_tensor *q = tensor_of(SN_DIMS(1, 1, 1, 1), dtypes[i], VALUES(1));
    sn_tensor *k = tensor_of(SN_DIMS(1, 1, 4, 1), dtypes[i], VALUES(1, 2, 3, 6)), *v = sn_variable(k);
    sn_attention_options options = {.mask = sn_full(test_device(), SN_DIMS(4), -1e9, SN_F32)};
    sn_tensor *out = sn_attention(q, k, v, &options);
    assert_values(out, 1e-6, 3);
    assert_ok(sn_backward(sn_sum(out, SN_ALL_AXES, false)));
    assert_values(sn_grad(v), 1e-6, 0.25, 0.25, 0.25, 0.25);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(bad_tensors_are_named),
                                     scoped_test(a_new_window_or_packing_makes_no_new_plan),
                                     scoped_test(second_derivatives_follow_a_kernel),
                                     scoped_test(bad_options_are_named),
                                     scoped_test(a_length_out_of_range_is_an_error),
                                     scoped_test(a_new_position_makes_no_new_plan),
                                     scoped_test(views_of_one_projection_are_not_copied),
                                     scoped_test(dropout_drops_its_share_and_scales_the_rest),
                                     scoped_test(autocast_lowers_it),
                                     scoped_test(empty_tensors_are_legal),
                                     scoped_test(a_finite_mask_over_a_whole_row_gives_equal_weights),
                                     scoped_test(a_nan_reaches_only_its_query)};
  return run_cases((case_table){0}, tests, COUNT_OF(tests));
}
