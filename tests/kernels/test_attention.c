/* The attention kernels against the composition, which is what f64 runs; the table of ops ties that to PyTorch. */
#include "kernels/cases.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
  CAUSAL = 1,
  BOOLEAN = 2,  /* a mask for each query and key, which hides all of the first query's keys */
  PADDING = 4,  /* a boolean mask for each batch row and key */
  ADDITIVE = 8, /* a mask for each head, query and key */
  LENGTHS = 16, /* with NaN past them */
  SINKS = 32,
  DROPOUT = 64,
  SHARED_BATCH = 128,
  PACKED = 256, /* q, k and v lie [batch, length, heads, width] inside wider rows */
  FINITE = 512, /* a mask that hides whole rows with large finite numbers, and the next rows with -infinity */
  WINDOW = 1024,
  SEQUENCES = 2048, /* of uneven lengths, which differ from row to row */
  CAPPED = 4096,
  LEARNED = 8192, /* the additive mask gets a gradient */
  BAND = 16384,   /* a boolean mask that hides whole tiles on both sides of a band, and all of the last queries' keys */
  EVERYTHING = CAUSAL | ADDITIVE | LENGTHS | SINKS | DROPOUT
};

typedef struct {
  const char *name;
  sn_dtype dtype;
  int64_t batch, heads, key_heads, queries, keys, width, value_width;
  unsigned traits;
} attention_case;

static const attention_case cases[] = {
    {"tiled: plain", SN_F32, 2, 2, 2, 70, 101, 16, 16, 0},
    {"tiled: causal", SN_F32, 1, 2, 2, 200, 200, 16, 16, CAUSAL | PACKED},
    {"tiled: causal, more keys", SN_F32, 2, 2, 1, 37, 150, 16, 16, CAUSAL},
    {"tiled: causal, fewer keys", SN_F32, 1, 2, 2, 110, 30, 16, 16, CAUSAL},
    {"tiled: boolean mask", SN_F32, 2, 2, 2, 35, 99, 16, 16, BOOLEAN},
    {"tiled: padding mask", SN_F32, 2, 2, 2, 35, 99, 16, 16, PADDING | CAUSAL},
    {"tiled: key lengths", SN_F32, 4, 2, 2, 33, 140, 16, 16, LENGTHS},
    {"tiled: sinks", SN_F32, 2, 4, 2, 40, 20, 16, 16, SINKS | CAUSAL},
    {"tiled: shared batch", SN_F32, 3, 2, 2, 9, 12, 16, 16, SHARED_BATCH},
    {"tiled: everything, odd widths", SN_F32, 4, 6, 2, 67, 131, 5, 19, EVERYTHING | PACKED},
    {"tiled: one key of width one", SN_F32, 2, 1, 1, 7, 1, 1, 1, 0},
    {"tiled: wide", SN_F32, 1, 2, 1, 40, 70, 160, 136, CAUSAL},
    {"tiled: bf16", SN_BF16, 2, 2, 1, 50, 70, 32, 24, EVERYTHING},
    {"tiled: f16", SN_F16, 1, 2, 2, 65, 65, 64, 64, CAUSAL | PACKED},
    {"tiled: bf16, odd widths", SN_BF16, 1, 2, 2, 20, 70, 12, 7, BOOLEAN},
    {"tiled: f16, wide", SN_F16, 1, 1, 1, 70, 20, 128, 120, PADDING},
    {"tiled: learned mask", SN_F32, 4, 2, 1, 67, 131, 8, 8, EVERYTHING | LEARNED},
    {"tiled: learned mask, bf16", SN_BF16, 2, 2, 2, 70, 130, 32, 32, ADDITIVE | LEARNED | CAUSAL | DROPOUT},
    {"tiled: learned mask, odd length", SN_F16, 1, 2, 2, 49, 49, 32, 32, ADDITIVE | LEARNED},
    {"tiled: band", SN_BF16, 1, 2, 1, 270, 200, 32, 16, BAND},
    {"tiled: band, key lengths", SN_F16, 3, 1, 1, 140, 200, 16, 16, BAND | CAUSAL | LENGTHS},
    {"tiled: finite mask", SN_F32, 2, 2, 2, 70, 101, 16, 16, FINITE},
    {"tiled: finite mask, sinks", SN_F32, 2, 2, 1, 35, 40, 16, 16, FINITE | SINKS | CAUSAL},
    {"tiled: finite mask, bf16", SN_BF16, 2, 2, 1, 50, 70, 32, 24, FINITE | CAUSAL},
    {"tiled: finite mask, f16", SN_F16, 1, 2, 2, 65, 65, 64, 64, FINITE},
    {"decoding: finite mask", SN_F32, 2, 2, 2, 3, 77, 16, 16, FINITE},
    {"decoding: finite mask, a long cache", SN_BF16, 1, 1, 1, 1, 1300, 16, 16, FINITE},
    {"decoding: one query", SN_F32, 2, 3, 3, 1, 300, 64, 64, PACKED},
    {"decoding: a cache", SN_BF16, 4, 9, 3, 1, 70, 64, 64, LENGTHS | CAUSAL},
    {"decoding: many shared heads, dropout", SN_BF16, 17, 8, 4, 1, 40, 16, 16, DROPOUT},
    {"decoding: a long cache", SN_F16, 4, 1, 1, 1, 1300, 16, 16, LENGTHS | SINKS},
    {"decoding: everything, odd widths", SN_F32, 4, 6, 2, 3, 77, 37, 5, EVERYTHING},
    {"decoding: boolean mask", SN_F32, 2, 2, 2, 4, 3, 64, 64, BOOLEAN | CAUSAL},
    {"tiled: window", SN_F32, 1, 2, 2, 230, 230, 16, 16, WINDOW | CAUSAL},
    {"ranges: window on both sides", SN_F32, 4, 1, 1, 150, 150, 16, 16, WINDOW | LENGTHS | PADDING},
    {"ranges: sequences", SN_F32, 2, 2, 1, 260, 260, 16, 16, SEQUENCES},
    {"ranges: fewer keys", SN_BF16, 2, 1, 1, 140, 50, 16, 16, SEQUENCES | WINDOW},
    {"ranges: decoding", SN_F32, 4, 4, 2, 3, 90, 16, 16, EVERYTHING | WINDOW | SEQUENCES},
    {"capped: everything", SN_F32, 4, 2, 1, 67, 131, 5, 19, EVERYTHING | WINDOW | SEQUENCES | CAPPED},
    {"capped: decoding", SN_F16, 4, 2, 1, 1, 77, 16, 16, LENGTHS | WINDOW | CAPPED},
    {"fused: causal", SN_BF16, 2, 2, 2, 256, 256, 64, 64, CAUSAL | PACKED},
    {"fused: odd length", SN_F16, 2, 4, 4, 197, 197, 64, 64, 0},
    {"fused: shared heads, more keys", SN_BF16, 1, 4, 2, 128, 256, 128, 128, CAUSAL},
    {"fused: causal, odd length, one head", SN_BF16, 1, 1, 1, 520, 520, 64, 64, CAUSAL},
    {"fused: odd length, wide", SN_F16, 1, 4, 4, 197, 197, 128, 128, 0},
    {"fused: shared heads, more keys, odd lengths", SN_F16, 2, 6, 2, 101, 291, 64, 64, CAUSAL | PACKED},
    {"fused: fewer keys, dropout", SN_F16, 2, 4, 2, 333, 99, 64, 64, DROPOUT},
    {"fused: causal, dropout", SN_BF16, 2, 2, 2, 256, 256, 64, 64, CAUSAL | DROPOUT},
    {"fused: padding mask, dropout", SN_BF16, 3, 4, 4, 150, 200, 64, 64, PADDING | DROPOUT},
    {"fused: boolean mask", SN_F16, 2, 6, 2, 197, 197, 64, 64, BOOLEAN | CAUSAL | PACKED},
    {"fused: boolean mask, wide", SN_BF16, 2, 4, 2, 130, 259, 128, 128, BOOLEAN | DROPOUT},
};

enum { Q, K, V, SINK, MASK, KEY_LENGTHS, IDS, GRADIENT, GIVEN, DIFFERENTIATED = KEY_LENGTHS };

/* The rows' lengths are all the keys, none, and ever fewer. */
static void add_lengths(const attention_case *one, sn_tensor **given) {
  double lengths[4] = {(double)one->keys, 0, floor((double)one->keys * 0.7), 2};
  given[KEY_LENGTHS] =
      tensor_of(SN_DIMS(one->batch), one->dtype == SN_F32 ? SN_I64 : SN_I32, lengths, (size_t)one->batch);
  sn_tensor *places = sn_reshape(sn_arange(test_device(), 0, (double)one->keys, 1, SN_I64), SN_DIMS(-1, 1));
  sn_tensor *unused = sn_greater_equal(places, sn_reshape(given[KEY_LENGTHS], SN_DIMS(-1, 1, 1, 1)));
  for (int i = K; i <= V; i++) given[i] = sn_masked_fill(given[i], unused, NAN);
}

/* Where f32 would round a score into the mask and f64 would not, the query is zero. */
static void add_finite_mask(const attention_case *one, sn_tensor **given) {
  double lowest = one->dtype == SN_BF16 ? -0x1.FEp127 : -FLT_MAX;
  sn_tensor *rows = sn_remainder_scalar(sn_arange(test_device(), 0, (double)one->queries, 1, SN_I64), 6);
  sn_tensor *levels = tensor_of(SN_DIMS(6, 1), SN_F32, VALUES(-1e9, -65504, lowest, 0, -INFINITY, 1e9));
  levels = sn_index_select(levels, 0, rows);
  given[MASK] = sn_expand(levels, SN_DIMS(one->queries, one->keys));
  sn_tensor *size = sn_abs(levels);
  given[Q] = sn_masked_fill(given[Q], sn_logical_and(sn_greater_scalar(size, 0), sn_less_scalar(size, 1e30)), 0);
}

static void make_inputs(const attention_case *one, sn_tensor **given) {
  int64_t key_batch = one->traits & SHARED_BATCH ? 1 : one->batch;
  given[Q] = random_values(SN_DIMS(one->batch, one->heads, one->queries, one->width), 2, one->dtype);
  given[K] = random_values(SN_DIMS(key_batch, one->key_heads, one->keys, one->width), 2, one->dtype);
  given[V] = random_values(SN_DIMS(key_batch, one->key_heads, one->keys, one->value_width), 1, one->dtype);
  given[GRADIENT] = random_values(SN_DIMS(one->batch, one->heads, one->queries, one->value_width), 1, one->dtype);
  if (one->traits & SINKS) given[SINK] = random_values(SN_DIMS(one->heads), 3, SN_F32);
  if (one->traits & ADDITIVE) given[MASK] = random_values(SN_DIMS(one->heads, one->queries, one->keys), 3, SN_F32);
  if (one->traits & PADDING)
    given[MASK] = sn_less_scalar(random_values(SN_DIMS(one->batch, 1, 1, one->keys), 1, SN_F32), 0.5);
  if (one->traits & BAND) {
    sn_tensor *queries = sn_unsqueeze(sn_arange(test_device(), 0, (double)one->queries, 1, SN_I64), 1);
    sn_tensor *apart = sn_sub(queries, sn_arange(test_device(), 0, (double)one->keys, 1, SN_I64));
    given[MASK] = sn_less_scalar(sn_abs(apart), 30);
  }
  if (one->traits & BOOLEAN) {
    sn_tensor *later = sn_cast(sn_arange(test_device(), 0, (double)one->queries, 1, SN_I32), SN_BOOL);
    sn_tensor *chosen = sn_less_scalar(random_values(SN_DIMS(one->queries, one->keys), 1, SN_F32), 0);
    given[MASK] = sn_logical_and(chosen, sn_unsqueeze(later, 1));
  }
  if (one->traits & SEQUENCES) {
    sn_tensor *starts = sn_greater_scalar(random_values(SN_DIMS(one->batch, one->keys), 1, SN_F32), 0.96);
    given[IDS] = sn_cumsum(starts, 1, false, true);
  }
  if (one->traits & FINITE) add_finite_mask(one, given);
  if (one->traits & LENGTHS) add_lengths(one, given);
}

/* [batch, length, twice the heads, width] in row-major memory, with x as the later heads. */
static sn_tensor *packed(sn_tensor *x) {
  sn_tensor *rows = sn_transpose(x, 1, 2), *wide = sn_cat((sn_tensor *[]){sn_zeros_like(rows), rows}, 2, 2);
  double *values = doubles_of(wide);
  wide = tensor_of(sn_shape(wide), sn_dtype_of(x), values, (size_t)sn_element_count(wide));
  free(values);
  return wide;
}

static sn_tensor *unpacked(sn_tensor *wide) {
  return sn_transpose(sn_slice(wide, 2, sn_size(wide, 2) / 2, SN_END, 1), 1, 2);
}

/* Sets the gradients of the variables in `given`, and returns the result. */
static sn_tensor *run(const attention_case *one, sn_tensor *const *given, bool pack, sn_tensor **gradients) {
  sn_tensor *leaves[DIFFERENTIATED] = {0}, *used[DIFFERENTIATED] = {0};
  for (int i = 0; i < DIFFERENTIATED; i++) {
    used[i] = given[i];
    if (!given[i] || (i == MASK && !(one->traits & LEARNED))) continue;
    used[i] = leaves[i] = sn_variable(pack && i <= V ? packed(given[i]) : given[i]);
    if (pack && i <= V) used[i] = unpacked(leaves[i]);
  }
  sn_manual_seed(7);
  sn_attention_options options = {.mask = used[MASK],
                                  .key_lengths = given[KEY_LENGTHS],
                                  .causal = one->traits & CAUSAL,
                                  .sinks = used[SINK],
                                  .dropout = one->traits & DROPOUT ? 0.3 : 0,
                                  .window = one->traits & WINDOW ? 41 : 0,
                                  .sequence_ids = given[IDS],
                                  .soft_cap = one->traits & CAPPED ? 1.5 : 0};
  sn_tensor *out = sn_attention(used[Q], used[K], used[V], &options);
  assert_ok(sn_backward_with(out, given[GRADIENT]));
  for (int i = 0; i < DIFFERENTIATED; i++)
    if (leaves[i]) gradients[i] = pack && i <= V ? unpacked(sn_grad(leaves[i])) : sn_grad(leaves[i]);
  return out;
}

static void check_case(const void *untyped) {
  const attention_case *one = untyped;
  sn_tensor *given[GIVEN] = {0}, *exact[GIVEN] = {0}, *gradients[DIFFERENTIATED] = {0}, *expected[DIFFERENTIATED] = {0};
  make_inputs(one, given);
  sn_device *cpu = sn_device_open("cpu");
  for (int i = 0; i < GIVEN; i++) {
    if (given[i]) exact[i] = sn_to_device(given[i], cpu);
    if (given[i] && sn_dtype_is_float(sn_dtype_of(given[i]))) exact[i] = sn_cast(exact[i], SN_F64);
  }
  sn_device_close(cpu);
  /* cuDNN rounds the weights and their gradients to halves too. */
  double tolerance = one->dtype == SN_F32 ? 1e-5 : one->dtype == SN_F16 ? 0x1p-9 : 0x1p-6;
  sn_tensor *out = run(one, given, one->traits & PACKED, gradients), *exact_out = run(one, exact, false, expected);
  assert_values(sn_all(sn_isfinite(exact_out), SN_ALL_AXES, false), 0, 1);
  assert_close(out, exact_out, tolerance);
  for (int i = 0; i < DIFFERENTIATED; i++) {
    if (!expected[i]) continue;
    assert_values(sn_all(sn_isfinite(expected[i]), SN_ALL_AXES, false), 0, 1);
    assert_close(gradients[i], expected[i], tolerance);
  }
}

/* From the third on, a step is replayed as a graph on CUDA. The length is one for which cuDNN needs a padding mask. */
TEST(repeated_steps_agree) {
  sn_tensor *x = sn_variable(random_values(SN_DIMS(2, 4, 200, 64), 1, SN_BF16)), *first = NULL;
  for (int step = 0; step < 8; step++) {
    sn_scope *scope = sn_scope_begin();
    assert_ok(sn_backward(
        sn_sum(sn_square(sn_attention(x, x, x, &(sn_attention_options){.causal = true})), SN_ALL_AXES, false)));
    sn_tensor *gradient = sn_grad(x);
    assert_ok(sn_eval(&gradient, 1));
    assert_ok(sn_zero_grad(x));
    if (!first) first = sn_keep(gradient);
    assert_close(gradient, first, 0x1p-6);
    sn_scope_end(scope);
  }
  sn_release(first);
}

static uint64_t peak_of_a_step(int64_t length, unsigned traits) {
  sn_scope *scope = sn_scope_begin();
  sn_tensor *x = sn_variable(random_values(SN_DIMS(1, 2, length, 8), 1, SN_F32));
  sn_attention_options options = {.causal = true};
  if (traits == EVERYTHING) {
    options.mask = random_values(SN_DIMS(length), 1, SN_F32);
    options.key_lengths = tensor_of(SN_SCALAR, SN_I32, VALUES((double)length - 3));
    options.sinks = sn_variable(random_values(SN_DIMS(2), 1, SN_F32));
    options.dropout = 0.1;
  }
  assert_ok(sn_device_trim(test_device()));
  uint64_t before = counters_now().bytes_in_use;
  assert_ok(sn_backward(sn_sum(sn_attention(x, x, x, &options), SN_ALL_AXES, false)));
  free(doubles_of(sn_grad(x)));
  uint64_t peak = counters_now().peak_bytes - before;
  sn_scope_end(scope);
  return peak;
}

/* Four times the length would take sixteen times the memory if the weights were stored. */
TEST(memory_is_linear_in_the_length) {
  if (strstr(sn_device_description(test_device()), "MLX")) {
    print_message("skipped: on MLX the backward pass is the composition, which stores the weights\n");
    skip();
  }
  assert_in_range(peak_of_a_step(2048, CAUSAL), 1, 5 * peak_of_a_step(512, CAUSAL));
  assert_in_range(peak_of_a_step(2048, EVERYTHING), 1, 5 * peak_of_a_step(512, EVERYTHING));
}

int main(void) {
  const struct CMUnitTest others[] = {scoped_test(repeated_steps_agree), scoped_test(memory_is_linear_in_the_length)};
  return run_cases(CASE_TABLE(cases, check_case), others, COUNT_OF(others));
}
