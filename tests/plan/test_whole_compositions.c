/* An op that needs no gradient is one node, and gives what its composition gives. */
#include "graph/tensor.h"
#include "support/counters.h"

static sn_tensor *layer_norm(sn_tensor *x, sn_tensor *vector) { return sn_layer_norm(x, vector, vector, 1e-5); }
static sn_tensor *bias_only(sn_tensor *x, sn_tensor *vector) { return sn_layer_norm(x, NULL, vector, 1e-5); }
static sn_tensor *gain_only(sn_tensor *x, sn_tensor *vector) { return sn_layer_norm(x, vector, NULL, 1e-5); }
static sn_tensor *wide_epsilon(sn_tensor *x, sn_tensor *vector) { return sn_layer_norm(x, vector, NULL, 0.5); }
static sn_tensor *rms_norm(sn_tensor *x, sn_tensor *vector) { return sn_rms_norm(x, vector, 1e-5); }
static sn_tensor *gelu(sn_tensor *x, sn_tensor *vector) { return sn_gelu(sn_add(x, vector)); }
static sn_tensor *silu(sn_tensor *x, sn_tensor *vector) { return sn_silu(sn_add(x, vector)); }

static sn_tensor *rope(sn_tensor *x, sn_tensor *vector) {
  return sn_rope(x, &(sn_rope_options){.offset = 3, .frequencies = sn_slice(vector, 0, 0, sn_size(x, -1) / 2, 1)});
}

static sn_tensor *interleaved_rope(sn_tensor *x, sn_tensor *vector) {
  return sn_rope(sn_add(x, vector), &(sn_rope_options){.interleaved = true, .base = 50});
}

static sn_tensor *(*const ops[])(sn_tensor *x, sn_tensor *vector) = {
    layer_norm, bias_only, gain_only, wide_epsilon, rms_norm, gelu, silu, rope, interleaved_rope};
enum { CASES = sizeof ops / sizeof *ops, WIDTH = 24 };

static bool is_one_node(const sn_tensor *x) { return tensor_value(x)->primitive == PRIM_CALL; }

static uint64_t kernels_for(sn_tensor *x) {
  sn_counters before = counters_now();
  assert_ok(sn_eval(&x, 1));
  return counted(before, kernels_run);
}

static void compare_forms(sn_tensor *x, sn_tensor *vector) {
  assert_ok(sn_eval((sn_tensor *[]){x, vector}, 2));
  for (int i = 0; i < CASES; i++) {
    sn_scope *scope = sn_scope_begin();
    sn_scope_set_eager(scope, false);
    sn_tensor *whole = ops[i](x, vector), *trained = ops[i](sn_variable(x), vector);
    assert_true(is_one_node(whole) && !is_one_node(trained) && sn_requires_grad(trained));
    assert_int_equal(kernels_for(whole), kernels_for(trained));
    assert_close(whole, trained, 0);
    sn_scope_end(scope);
  }
}

TEST(it_has_the_bits_and_the_kernels_of_the_composition) {
  if (has_own_norm_and_rope()) {
    print_message("skipped: this device has kernels of its own for norms and RoPE\n");
    skip();
  }
  sn_tensor *x = random_tensor(SN_DIMS(2, 5, WIDTH)), *vector = random_tensor(SN_DIMS(WIDTH));
  compare_forms(x, vector);
  compare_forms(sn_cast(x, SN_F16), sn_cast(vector, SN_F16));
}

TEST(the_settings_that_count_are_those_at_the_call) {
  sn_tensor *x = sn_cast(random_tensor(SN_DIMS(3, WIDTH)), SN_F16);
  sn_scope *scope = sn_scope_begin();
  sn_scope_set_eager(scope, false);
  sn_tensor *narrow = sn_softplus(x), *expected = sn_softplus(sn_variable(x));
  assert_ok(sn_scope_set_autocast(scope, SN_F16));
  sn_tensor *wide = sn_rms_norm(x, NULL, 0);
  sn_scope_set_eager(scope, true);
  assert_close(narrow, expected, 0);
  assert_int_equal(sn_dtype_of(wide), SN_F32);
  assert_close(wide, sn_rms_norm(x, NULL, 0), 1e-6);
  sn_scope_end(scope);
}

TEST(a_bad_index_behind_it_is_reported) {
  sn_tensor *index = sn_cast(sn_add_scalar(sn_abs(random_tensor(SN_DIMS(2))), 9), SN_I64);
  sn_scope *scope = sn_scope_begin();
  sn_scope_set_eager(scope, false);
  sn_tensor *y = sn_gelu(sn_index_select(random_tensor(SN_DIMS(4)), 0, index));
  float values[2];
  assert_error(sn_read(y, values, 2, SN_F32), SN_ERROR_INDEX, "index_select");
  sn_scope_end(scope);
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(it_has_the_bits_and_the_kernels_of_the_composition),
                                     scoped_test(the_settings_that_count_are_those_at_the_call),
                                     scoped_test(a_bad_index_behind_it_is_reported)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
