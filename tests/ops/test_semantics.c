/* What Sinter promises beyond PyTorch's values, or in place of them. */
#include "support/ops.h"

static sn_tensor *number(sn_dtype dtype, double value) { return sn_full(test_device(), SN_SCALAR, value, dtype); }

TEST(dtypes_promote) {
  static const sn_dtype table[][3] = {
      {SN_BOOL, SN_U8, SN_U8},  {SN_U8, SN_I8, SN_I16},   {SN_U8, SN_I32, SN_I32},  {SN_U16, SN_I8, SN_I32},
      {SN_U32, SN_I32, SN_I64}, {SN_U8, SN_U64, SN_U64},  {SN_I64, SN_F16, SN_F16}, {SN_F16, SN_BF16, SN_F32},
      {SN_U64, SN_F32, SN_F32}, {SN_F32, SN_F64, SN_F64},
  };
  for (size_t i = 0; i < sizeof table / sizeof *table; i++) {
    assert_dtype(sn_add(vector_of(table[i][0], 1), vector_of(table[i][1], 1)), table[i][2]);
    assert_dtype(sn_mul(number(table[i][1], 1), number(table[i][0], 1)), table[i][2]);
  }
  assert_dtype(sn_add(vector_of(SN_F16, 1), number(SN_F64, 1)), SN_F16);
  assert_dtype(sn_add(vector_of(SN_U8, 1), number(SN_I64, 1)), SN_U8);
  assert_dtype(sn_add(vector_of(SN_U8, 1), number(SN_F64, 1)), SN_F64);
}

TEST(a_whole_number_keeps_an_integer_dtype) {
  sn_tensor *x = vector_of(SN_U8, 1, 200);
  assert_dtype(sn_mul_scalar(x, 2), SN_U8);
  assert_dtype(sn_mul_scalar(x, 2.5), SN_F32);
  assert_dtype(sn_div_scalar(x, 2), SN_F32);
  assert_dtype(sn_add_scalar(vector_of(SN_BOOL, 1), 1), SN_I64);
  assert_dtype(sn_clamp_min(x, 3), SN_U8);
  assert_values(sn_add_scalar(x, -2), 0, 255, 198);
  assert_values(sn_scalar_sub(201, x), 0, 200, 1);
}

TEST(a_number_outside_the_dtype_keeps_its_value) {
  sn_tensor *x = vector_of(SN_U8, 44, 200);
  assert_values(sn_less_scalar(x, 300), 0, 1, 1);
  assert_values(sn_equal_scalar(x, 300), 0, 0, 0);
  assert_values(sn_greater_scalar(x, -1), 0, 1, 1);
  assert_values(sn_greater_scalar(vector_of(SN_U64, 0), -1), 0, 1);
  assert_values(sn_remainder_scalar(x, 256), 0, 44, 200);
  assert_values(sn_clamp(x, -5, 300), 0, 44, 200);
  assert_values(sn_minimum_scalar(x, 300), 0, 44, 200);
}

TEST(halves_round_once) {
  assert_values(sn_mul_scalar(vector_of(SN_F16, 0x1p-10), 0x1p20), 0, 1024);
  assert_values(sn_div(vector_of(SN_F16, 1024), number(SN_F32, 0x1p20)), 0, 0x1p-10);
  assert_values(sn_norm(vector_of(SN_F16, 3000, 4000), SN_ALL_AXES, 2, false), 0, 5000);
  assert_values(sn_std(vector_of(SN_F16, -1000, 1000), SN_ALL_AXES, 0, false), 0, 1000);
  assert_values(sn_equal_scalar(vector_of(SN_BF16, 0.1), 0.1), 0, 1);
}

TEST(casts_saturate) {
  sn_tensor *x = floats(NAN, -1e30, 1e30, -2.9, 2.9, INFINITY);
  assert_values(sn_cast(x, SN_I8), 0, 0, -128, 127, -2, 2, 127);
  assert_values(sn_cast(x, SN_U16), 0, 0, 0, 65535, 0, 2, 65535);
  assert_values(sn_cast(x, SN_I64), 0, 0, -0x1p63, 0x1p63, -2, 2, 0x1p63);
  assert_values(sn_bitcast(vector_of(SN_U16, 0x3f80), SN_BF16), 0, 1);
}

TEST(whole_logarithms_are_exact) {
  sn_tensor *exponents = sn_arange(test_device(), -30, 30, 1, SN_F32);
  assert_close(sn_log2(sn_scalar_pow(2, exponents)), exponents, 0);
  assert_values(sn_log10(vector_of(SN_F64, 1, 1000, 1e15, 0, INFINITY)), 0, 0, 3, 15, -INFINITY, INFINITY);
}

TEST(slices_follow_python) {
  sn_tensor *x = floats(0, 1, 2, 3, 4);
  assert_values(sn_slice(x, 0, SN_END, -SN_END, -1), 0, 4, 3, 2, 1, 0);
  assert_values(sn_slice(x, 0, -2, 0, -2), 0, 3, 1);
  assert_values(sn_slice(x, -1, -100, 100, 3), 0, 0, 3);
  assert_values(sn_slice(x, 0, 1, SN_END, INT64_MAX), 0, 1);
  assert_values(sn_slice(x, 0, SN_END, INT64_MIN, INT64_MIN), 0, 4);
  assert_shape(sn_slice(x, 0, 3, 1, 1), 0);
  assert_values(sn_slice_assign(x, 0, -1, 0, -2, integers(7, 8)), 0, 0, 1, 8, 3, 7);
  assert_values(sn_slice_add(x, 0, 0, SN_END, 2, number(SN_F32, 10)), 0, 10, 1, 12, 3, 14);
}

TEST(copies_follow_numpy) {
  sn_tensor *x = floats(1, 2);
  assert_close(sn_tile(x, SN_DIMS(1, 2)), matrix(1, 4, 1, 2, 1, 2), 0);
  assert_values(sn_repeat(x, 0, 2), 0, 1, 1, 2, 2);
  assert_shape(sn_repeat(sn_reshape(x, SN_DIMS(1, 1, 1, 1, 1, 1, 1, 2)), 3, 5), 1, 1, 1, 5, 1, 1, 1, 2);
  assert_values(sn_roll(floats(1, 2, 3), 0, INT64_MIN), 0, 3, 1, 2);
  assert_values(sn_triu(matrix(1, 2, 1, 2), INT64_MIN), 0, 1, 2);
  assert_shape(sn_diagonal(matrix(1, 2, 1, 2), 0, 1, INT64_MIN), 0);
  assert_values(sn_unfold(floats(1, 2, 3), 0, 2, INT64_MAX), 0, 1, 2);
}

TEST(an_empty_list_of_axes_reduces_nothing) {
  sn_tensor *x = matrix(1, 2, 3, -4);
  assert_close(sn_sum(x, SN_SCALAR, false), x, 0);
  assert_close(sn_max(x, SN_SCALAR, false), x, 0);
  assert_close(sn_norm(x, SN_SCALAR, 2, false), sn_abs(x), 0);
}

TEST(exclusive_extremes_start_at_the_dtypes_limit) {
  assert_values(sn_cummax(vector_of(SN_I8, -3, 5, 1), 0, false, false), 0, -128, -3, 5);
  assert_values(sn_cummin(vector_of(SN_U8, 3, 5, 1), 0, true, false), 0, 1, 1, 255);
  assert_values(sn_cummax(vector_of(SN_BOOL, 0, 1, 0), 0, false, false), 0, 0, 0, 1);
  assert_values(sn_cummin(vector_of(SN_F16, 2, 1), 0, false, false), 0, INFINITY, 2);
}

TEST(indices_have_any_integer_dtype_and_rank) {
  sn_tensor *x = matrix(3, 2, 1, 2, 3, 4, 5, 6);
  for (sn_dtype dtype = SN_U8; dtype <= SN_I64; dtype++)
    assert_values(sn_index_select(x, 0, vector_of(dtype, 2, 0)), 0, 5, 6, 1, 2);
  sn_tensor *grid = tensor_of(SN_DIMS(2, 1), SN_I8, VALUES(-1, -3));
  assert_shape(sn_index_select(x, 0, grid), 2, 1, 2);
  assert_values(sn_index_assign(x, 0, grid, floats(8, 9)), 0, 8, 9, 3, 4, 8, 9);
  assert_values(sn_scatter(x, 0, grid, number(SN_F32, 0)), 0, 0, 2, 3, 4, 0, 6);
}

TEST(an_index_out_of_range_is_reported_by_a_read) {
  sn_tensor *x = floats(1, 2, 3), *bad = integers(0, 3);
  sn_tensor *pair = floats(1, 2);
  double value = 0;
  assert_error(sn_item(total(sn_gather(x, 0, bad)), &value), SN_ERROR_INDEX, "gather: index 3");
  assert_error(sn_item(total(sn_index_select(x, 0, integers(-4))), &value), SN_ERROR_INDEX, "index_select: index -4");
  assert_error(sn_item(total(sn_scatter(x, 0, bad, pair)), &value), SN_ERROR_INDEX, "scatter: index 3");
  assert_error(sn_item(total(sn_index_add(x, 0, bad, pair)), &value), SN_ERROR_INDEX, "index_add: index 3");
  assert_error(sn_item(total(sn_one_hot(integers(-1), 3, SN_F32)), &value), SN_ERROR_INDEX, "one_hot: index -1");
  assert_error(sn_check(sn_nonzero(sn_gather(x, 0, bad))), SN_ERROR_INDEX, "gather: index 3");
  assert_values(sn_gather(x, 0, integers(-3, 2)), 0, 1, 3);
}

TEST(every_result_is_a_fresh_handle) {
  sn_tensor *x = sn_variable(floats(1, 2)), *part = NULL;
  assert_ok(sn_split(x, 0, NULL, 1, &part));
  sn_tensor *same[] = {sn_cast(x, SN_F32), sn_reshape(x, SN_DIMS(2)),      sn_slice(x, 0, 0, SN_END, 1),
                       sn_cat(&x, 1, 0),   sn_to_device(x, test_device()), sn_sum(x, SN_SCALAR, false),
                       sn_roll(x, 0, 2),   sn_transpose(x, 0, 0),          part};
  assert_ok(sn_assign(x, floats(5, 6)));
  for (size_t i = 0; i < sizeof same / sizeof(sn_tensor *); i++) {
    assert_false(sn_is_variable(same[i]));
    assert_values(same[i], 0, 1, 2);
    assert_values(sn_derivative(total(same[i]), x), 0, 1, 1);
    sn_release(same[i]);
  }
  assert_values(x, 0, 5, 6);
}

TEST(autocast_lowers_products_and_raises_softmax) {
  sn_tensor *w = sn_variable(matrix(2, 2, 1, 2, 3, 4));
  sn_scope *mixed = sn_scope_begin();
  assert_ok(sn_scope_set_autocast(mixed, SN_BF16));
  sn_tensor *y = sn_matmul(vector_of(SN_BF16, 1, 1), w);
  assert_dtype(y, SN_BF16);
  assert_dtype(sn_einsum("ij,jk", LIST(w, w)), SN_BF16);
  assert_dtype(sn_softmax(y, 0), SN_F32);
  assert_dtype(sn_matmul(vector_of(SN_F64, 1), vector_of(SN_F64, 1)), SN_F64);
  assert_ok(sn_backward(total(y)));
  sn_scope_end(mixed);
  assert_dtype(sn_grad(w), SN_F32);
  assert_values(sn_grad(w), 0, 1, 1, 1, 1);
}

TEST(new_numbers_and_offsets_need_no_new_plan) {
  sn_tensor *x = matrix(4, 4, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  uint64_t plans = 0;
  for (int round = 0; round < 4; round++) {
    if (round == 2) plans = counters_now().plans_built;
    sn_tensor *row = sn_select(sn_tril(x, round), 0, round),
              *ramp = sn_arange(test_device(), round, round + 4, 1, SN_F32);
    sn_tensor *y = sn_lerp_scalar(sn_clamp(sn_mul_scalar(row, round), -round, round), ramp, 0.1 * round);
    y = sn_add(y, sn_uniform(test_device(), SN_DIMS(4), 0, round, SN_F32, NULL));
    assert_true(isfinite(item_of(total(sn_slice_assign(y, 0, round, round + 1, 1, number(SN_F32, round))))));
  }
  assert_int_equal(counters_now().plans_built, plans);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scoped_test(dtypes_promote),
      scoped_test(a_whole_number_keeps_an_integer_dtype),
      scoped_test(a_number_outside_the_dtype_keeps_its_value),
      scoped_test(halves_round_once),
      scoped_test(casts_saturate),
      scoped_test(whole_logarithms_are_exact),
      scoped_test(slices_follow_python),
      scoped_test(copies_follow_numpy),
      scoped_test(an_empty_list_of_axes_reduces_nothing),
      scoped_test(exclusive_extremes_start_at_the_dtypes_limit),
      scoped_test(indices_have_any_integer_dtype_and_rank),
      scoped_test(an_index_out_of_range_is_reported_by_a_read),
      scoped_test(every_result_is_a_fresh_handle),
      scoped_test(autocast_lowers_products_and_raises_softmax),
      scoped_test(new_numbers_and_offsets_need_no_new_plan),
  };
  return run_fused_and_eager(tests);
}
