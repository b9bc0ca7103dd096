/* The pipelined attention kernels against the tiled ones, at sizes that give each block several turns;
 * kernels_attention ties small ones to the composition. Without a GPU the real NVRTC compiles the first case. */
#include "cuda/emulation.h"

#include "base/memory.h"

#include <string.h>

typedef struct {
  sn_dtype dtype;
  int64_t batch, heads, key_heads, queries, keys;
  bool causal;
  double dropout;
  sn_dims mask; /* its shape, if there is one */
} attention_case;

static const attention_case cases[] = {
    {SN_BF16, 5, 30, 30, 200, 200, true, 0, {4, {5, 1, 200, 200}}},
    {SN_F16, 32, 12, 12, 256, 256, false, 0.1, {4, {32, 1, 1, 256}}},
    {SN_F16, 9, 16, 4, 300, 150, false, 0, {4, {1, 16, 300, 1}}},
    {SN_BF16, 5, 30, 30, 200, 200, true, 0, {0}},
    {SN_BF16, 16, 12, 12, 1024, 1024, true, 0, {0}},
    {SN_F16, 7, 24, 8, 643, 1101, true, 0, {0}},
    {SN_F16, 9, 20, 20, 577, 70, false, 0, {0}},
    {SN_F16, 1, 300, 1, 65, 1409, false, 0, {0}},
    {SN_BF16, 6, 12, 12, 900, 900, true, 0.1, {0}},
};

enum { Q, K, V, OUT, RESULTS, MASK = RESULTS };

static bool real;

static sn_tensor *random_heads(const attention_case *row, int64_t heads, int64_t length, double range) {
  sn_tensor *x = sn_uniform(test_device(), SN_DIMS(row->batch, length, heads, 64), -range, range, row->dtype, NULL);
  assert_ok(sn_eval(&x, 1));
  return sn_transpose(x, 1, 2);
}

/* Key lengths, even those that hide nothing, are for the tiled kernels alone. */
static void run(const attention_case *row, sn_tensor *const *given, bool tiled, sn_tensor **results) {
  sn_tensor *leaves[] = {sn_variable(given[Q]), sn_variable(given[K]), sn_variable(given[V])};
  sn_attention_options options = {.causal = row->causal, .dropout = row->dropout, .mask = given[MASK]};
  if (tiled) options.key_lengths = tensor_of(SN_SCALAR, SN_I32, VALUES((double)row->keys));
  sn_manual_seed(7);
  results[OUT] = sn_attention(leaves[Q], leaves[K], leaves[V], &options);
  assert_ok(sn_backward_with(results[OUT], given[OUT]));
  for (int i = Q; i <= V; i++) results[i] = sn_grad(leaves[i]);
  assert_ok(sn_eval(results, RESULTS));
}

static double largest(sn_tensor *x) {
  double value = 0;
  assert_ok(sn_item(sn_max(sn_abs(x), SN_ALL_AXES, false), &value));
  return value;
}

static void check_case(const attention_case *row) {
  sn_tensor *given[] = {random_heads(row, row->heads, row->queries, 2), random_heads(row, row->key_heads, row->keys, 2),
                        random_heads(row, row->key_heads, row->keys, 1), random_heads(row, row->heads, row->queries, 1),
                        NULL};
  if (row->mask.count) given[MASK] = sn_greater_scalar(sn_uniform(test_device(), row->mask, 0, 1, SN_F32, NULL), 0.3);
  sn_tensor *found[RESULTS], *again[RESULTS], *expected[RESULTS];
  run(row, given, false, found);
  if (!real) return;
  run(row, given, true, expected);
  assert_ok(sn_device_set_option(test_device(), SN_OPTION_DETERMINISTIC, true));
  run(row, given, false, again);
  assert_ok(sn_device_set_option(test_device(), SN_OPTION_DETERMINISTIC, false));
  for (int i = 0; i < RESULTS; i++) {
    double scale = largest(expected[i]), error = largest(sn_sub(found[i], expected[i]));
    print_message("result %d: off by %.2g of %.2g\n", i, error, scale);
    assert_true(scale > 0 && error <= scale * (row->dtype == SN_F16 ? 0x1p-9 : 0x1p-6));
    if (strstr(sn_device_description(test_device()), "sm_90")) assert_true(largest(sn_sub(found[i], again[i])) == 0);
  }
}

TEST(agrees_with_tiled_and_repeats_its_bits) {
  for (size_t i = 0; i < (real ? COUNT_OF(cases) : 1); i++) {
    if (!test_in_shard((long)i)) continue;
    sn_scope *scope = sn_scope_begin();
    check_case(&cases[i]);
    sn_scope_end(scope);
  }
}

int main(void) {
  real = !compile_unless_real();
  const struct CMUnitTest tests[] = {scoped_test(agrees_with_tiled_and_repeats_its_bits)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
