/* A matmul that is joined with the kernel after it gives the bits that the two give apart. Operands are small multiples
 * of a power of two, so that the order of a sum cannot show. Without a GPU the real NVRTC compiles the first cases. */
#include "cuda/emulation.h"

#include "base/memory.h"

#include <string.h>

enum { MOST_RESULTS = 3, COMPILED_CASES = 2 };

typedef struct {
  sn_tensor *at[MOST_RESULTS];
  size_t count;
} results;

static sn_tensor *evaluated(sn_tensor *x) {
  assert_ok(sn_eval(&x, 1));
  return x;
}

/* `other` has the product's shape. */
typedef results finish(sn_tensor *product, sn_tensor *other);

static results activate(sn_tensor *product, sn_tensor *other) {
  (void)other;
  return (results){{sn_gelu_tanh(product)}, 1};
}

static results activate_and_keep(sn_tensor *product, sn_tensor *other) {
  (void)other;
  return (results){{sn_gelu(product), product}, 2};
}

static results mask_and_sum(sn_tensor *product, sn_tensor *other) {
  sn_tensor *masked = sn_mul(product, sn_sign(other));
  return (results){{masked, sn_sum(masked, SN_DIMS(0), false)}, 2};
}

static results only_sum(sn_tensor *product, sn_tensor *other) {
  (void)other;
  return (results){{sn_sum(sn_relu(product), SN_DIMS(0), false)}, 1};
}

static results scale_rows_and_columns(sn_tensor *product, sn_tensor *other) {
  sn_tensor *of_rows = evaluated(sn_sum(other, SN_DIMS(1), true)),
            *of_columns = evaluated(sn_sum(other, SN_DIMS(0), true));
  return (results){{sn_add_scalar(sn_mul(sn_mul(product, of_rows), of_columns), 0.75)}, 1};
}

static results gate_in_place(sn_tensor *product, sn_tensor *other) {
  assert_ok(sn_assign(other, sn_mul(sn_silu(other), product)));
  return (results){{other}, 1};
}

static results add_flipped(sn_tensor *product, sn_tensor *other) {
  (void)other;
  return (results){{sn_add(product, sn_flip(product, SN_DIMS(0)))}, 1};
}

static results row_softmax(sn_tensor *product, sn_tensor *other) {
  (void)other;
  return (results){{sn_softmax(product, 1)}, 1};
}

typedef struct {
  finish *after;
  sn_dtype dtype;
  int64_t m, n, k;
  bool linear; /* b is stored [n, k], and there is a bias */
  bool joins;
} product_case;

static const product_case cases[] = {
    {activate_and_keep, SN_BF16, 8448, 1536, 768, true, true},
    {mask_and_sum, SN_F16, 8403, 1496, 328, false, true},
    {activate, SN_F16, 8193 + 250, 1528, 264, true, true},
    {mask_and_sum, SN_BF16, 16384, 3072, 256, false, true},
    {only_sum, SN_BF16, 8401, 1528, 256, true, true},
    {scale_rows_and_columns, SN_BF16, 8441, 1536, 320, false, true},
    {gate_in_place, SN_BF16, 8447, 1416, 512, true, true},
    {gate_in_place, SN_BF16, 2047, 16840, 512, false, true},
    {add_flipped, SN_BF16, 8448, 1536, 256, true, false},
    {row_softmax, SN_BF16, 8448, 1536, 256, false, false},
    {activate, SN_BF16, 8448, 1532, 256, false, false},
};

static bool real;

/* Multiples of `step` from -3 to 3 times it. */
static sn_tensor *steps(sn_dims shape, double step, sn_dtype dtype) {
  sn_tensor *whole = sn_round(sn_uniform(test_device(), shape, -3.4, 3.4, SN_F32, NULL));
  return evaluated(sn_cast(sn_mul_scalar(whole, step), dtype));
}

static sn_tensor *multiply(sn_tensor *a, sn_tensor *b, sn_tensor *bias) {
  return bias ? sn_linear(a, b, bias) : sn_matmul(a, b);
}

static uint64_t library_setups(void) {
  sn_counters counters;
  assert_ok(sn_device_counters(test_device(), &counters));
  return counters.library_setups;
}

static results run_together(const product_case *row, sn_tensor *a, sn_tensor *b, sn_tensor *bias, sn_tensor *other) {
  sn_scope *scope = sn_scope_begin();
  results found = row->after(multiply(a, b, bias), other);
  for (size_t i = 0; i < found.count; i++) found.at[i] = sn_keep(sn_detach(found.at[i]));
  sn_scope_end(scope);
  assert_ok(sn_eval(found.at, found.count));
  return found;
}

static void check_case(const product_case *row) {
  sn_tensor *a = steps(SN_DIMS(row->m, row->k), 0.25, row->dtype);
  sn_tensor *b = steps(row->linear ? SN_DIMS(row->n, row->k) : SN_DIMS(row->k, row->n), 0.125, row->dtype);
  sn_tensor *bias = row->linear ? steps(SN_DIMS(row->n), 0.5, row->dtype) : NULL;
  sn_tensor *other = steps(SN_DIMS(row->m, row->n), 0.5, row->dtype), *twin = evaluated(sn_add_scalar(other, -0.0));
  uint64_t setups = library_setups();
  results found = run_together(row, a, b, bias, other);
  if (row->joins && strstr(sn_device_description(test_device()), "sm_90")) assert_int_equal(library_setups(), setups);
  results expected = real ? row->after(evaluated(multiply(a, b, bias)), twin) : (results){0};
  for (size_t i = 0; i < expected.count; i++) {
    assert_values(sn_any(sn_not_equal(found.at[i], expected.at[i]), SN_ALL_AXES, false), 0, 0);
    assert_values(sn_any(sn_cast(expected.at[i], SN_BOOL), SN_ALL_AXES, false), 0, 1);
  }
  for (size_t i = 0; i < found.count; i++) sn_release(found.at[i]);
}

TEST(same_bits_as_apart) {
  for (size_t i = 0; i < (real ? COUNT_OF(cases) : COMPILED_CASES); i++) {
    if (!test_in_shard((long)i)) continue;
    print_message("case %zu\n", i);
    sn_scope *scope = sn_scope_begin();
    check_case(&cases[i]);
    sn_scope_end(scope);
  }
}

int main(void) {
  real = !compile_unless_real();
  const struct CMUnitTest tests[] = {scoped_test(same_bits_as_apart)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
