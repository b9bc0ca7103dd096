/* Attention through page tables and ranges, against f64 attention on each row's own keys under a mask. */
#include "kernels/cases.h"

#include <math.h>

enum {
  CAUSAL = 1,
  LENGTHS = 2,
  RANGES = 4,
  WINDOW = 8,
  CAPPED = 16,
  RUNS = 32, /* some pages follow each other in memory */
  GRADIENTS = 64
};
enum { MOST_ENTRIES = 1024, WINDOW_KEYS = 21 };

typedef struct {
  const char *name;
  sn_dtype dtype;
  int64_t batch, heads, key_heads, queries, pages, page_size, width;
  unsigned traits;
} paged_case;

static const paged_case cases[] = {
    {"paged: one query", SN_F32, 3, 6, 2, 1, 20, 16, 64, LENGTHS | CAUSAL | RUNS},
    {"paged: a long cache", SN_BF16, 1, 2, 1, 1, 70, 16, 16, LENGTHS},
    {"paged: a few queries, odd sizes", SN_F32, 2, 3, 3, 3, 9, 5, 7, LENGTHS | CAUSAL | WINDOW | CAPPED},
    {"paged: many rows that share key heads", SN_BF16, 18, 12, 4, 1, 6, 16, 16, RANGES},
    {"paged: a chunk of a prompt", SN_F32, 1, 2, 1, 70, 11, 16, 16, LENGTHS | CAUSAL | RUNS},
    {"paged: ragged queries", SN_BF16, 1, 4, 2, 150, 14, 16, 16, RANGES},
    {"paged: ragged queries, odd sizes", SN_F32, 2, 2, 1, 67, 30, 3, 5, RANGES | WINDOW | CAPPED | LENGTHS},
    {"gradients", SN_F32, 2, 2, 1, 9, 4, 4, 8, RANGES | GRADIENTS},
};

static int32_t drawn_below(int64_t end, uint64_t *state) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return (int32_t)((*state >> 33) % (uint64_t)end);
}

static sn_tensor *integers(const int32_t *values, sn_dims shape) {
  return sn_from_data(test_device(), values, shape, SN_I32);
}

/* Page 0 is never named, and holds NaN. Ranges may be empty or reach past the keys. */
static sn_attention_options options_of(const paged_case *one, int64_t all_pages) {
  int32_t table[MOST_ENTRIES], lengths[MOST_ENTRIES], ranges[MOST_ENTRIES];
  int64_t keys = one->pages * one->page_size;
  uint64_t state = 1;
  for (int64_t i = 0; i < one->batch * one->pages; i++) {
    bool follows = one->traits & RUNS && i % 4 && table[i - 1] + 1 < all_pages;
    table[i] = follows ? table[i - 1] + 1 : 1 + drawn_below(all_pages - 1, &state);
  }
  for (int64_t i = 0; i < one->batch; i++) lengths[i] = (int32_t)keys - drawn_below(i ? keys : 9, &state);
  for (int64_t i = 0; i < one->batch * one->queries; i++) {
    ranges[2 * i] = (int32_t)(i % one->queries * keys / one->queries) + drawn_below(20, &state) - 10;
    ranges[2 * i + 1] = ranges[2 * i] + drawn_below(90, &state) - 5;
  }
  return (sn_attention_options){
      .key_lengths = one->traits & LENGTHS ? integers(lengths, SN_DIMS(one->batch)) : NULL,
      .causal = one->traits & CAUSAL,
      .window = one->traits & WINDOW ? WINDOW_KEYS : 0,
      .soft_cap = one->traits & CAPPED ? 1.5 : 0,
      .key_ranges = one->traits & RANGES ? integers(ranges, SN_DIMS(one->batch, one->queries, 2)) : NULL,
      .page_table = integers(table, SN_DIMS(one->batch, one->pages)),
      .page_size = one->page_size};
}

static sn_tensor *plainly(const paged_case *one, sn_device *cpu, sn_tensor *const *x, sn_attention_options options) {
  sn_tensor *firsts = sn_mul_scalar(sn_unsqueeze(sn_to_device(options.page_table, cpu), 2), (double)one->page_size);
  sn_tensor *rows = sn_flatten(sn_add(firsts, sn_arange(cpu, 0, (double)one->page_size, 1, SN_I32)), 1, 2), *own[3];
  for (int i = 1; i < 3; i++) own[i] = sn_transpose(sn_index_select(sn_select(x[i], 0, 0), 1, rows), 0, 1);
  if (options.key_lengths) options.key_lengths = sn_to_device(options.key_lengths, cpu);
  if (options.key_ranges) {
    sn_tensor *ranges = sn_unsqueeze(sn_to_device(options.key_ranges, cpu), 1);
    sn_tensor *keys = sn_arange(cpu, 0, (double)sn_size(rows, 1), 1, SN_I32);
    options.mask = sn_logical_and(sn_greater_equal(keys, sn_slice(ranges, 3, 0, 1, 1)),
                                  sn_less(keys, sn_slice(ranges, 3, 1, 2, 1)));
  }
  options.key_ranges = options.page_table = NULL;
  options.page_size = 0;
  return sn_attention(x[0], own[1], own[2], &options);
}

static void check_case(const void *untyped) {
  const paged_case *one = untyped;
  int64_t all_pages = one->pages + 7, rows = all_pages * one->page_size;
  sn_tensor *unnamed = sn_less_scalar(sn_arange(test_device(), 0, (double)rows, 1, SN_I32), (double)one->page_size);
  sn_tensor *x[3] = {random_values(SN_DIMS(one->batch, one->heads, one->queries, one->width), 2, one->dtype)},
            *exact[3];
  for (int i = 1; i < 3; i++)
    x[i] = sn_masked_fill(random_values(SN_DIMS(1, one->key_heads, rows, one->width), 1, one->dtype),
                          sn_unsqueeze(unnamed, 1), NAN);
  sn_device *cpu = sn_device_open("cpu");
  for (int i = 0; i < 3; i++) {
    exact[i] = sn_cast(sn_to_device(x[i], cpu), SN_F64);
    if (one->traits & GRADIENTS) x[i] = sn_variable(x[i]), exact[i] = sn_variable(exact[i]);
  }
  sn_attention_options options = options_of(one, all_pages);
  sn_tensor *out = sn_attention(x[0], x[1], x[2], &options), *expected = plainly(one, cpu, exact, options);
  sn_device_close(cpu);
  assert_values(sn_all(sn_isfinite(expected), SN_ALL_AXES, false), 0, 1);
  assert_close(out, expected, one->dtype == SN_F32 ? 1e-5 : 0x1p-6);
  if (!(one->traits & GRADIENTS)) return;
  assert_ok(sn_backward(sn_sum(sn_square(out), SN_ALL_AXES, false)));
  assert_ok(sn_backward(sn_sum(sn_square(expected), SN_ALL_AXES, false)));
  for (int i = 0; i < 3; i++) assert_close(sn_grad(x[i]), sn_grad(exact[i]), 1e-5);
}

TEST(bad_tables_and_ranges_are_refused) {
  sn_tensor *q = sn_ones(test_device(), SN_DIMS(1, 1, 1, 4), SN_F32);
  sn_tensor *k = sn_ones(test_device(), SN_DIMS(1, 1, 8, 4), SN_F32),
            *table = integers((int32_t[]){1, 2}, SN_DIMS(1, 2));
  const struct {
    sn_attention_options options;
    sn_status status;
    const char *words;
  } mistakes[] = {{{.page_size = 4}, SN_ERROR_ARGUMENT, "no page_table"},
                  {{.page_table = table}, SN_ERROR_SHAPE, "whole pages of size 0"},
                  {{.page_table = table, .page_size = 3}, SN_ERROR_SHAPE, "whole pages of size 3"},
                  {{.page_table = sn_transpose(table, 0, 1), .page_size = 2}, SN_ERROR_SHAPE, "must be [1, pages]"},
                  {{.page_table = table, .page_size = 4}, SN_ERROR_INDEX, "page_table"},
                  {{.key_ranges = sn_transpose(table, 0, 1)}, SN_ERROR_SHAPE, "two for each query"}};
  for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
    float out[4];
    assert_error(sn_read(sn_attention(q, k, k, &mistakes[i].options), out, 4, SN_F32), mistakes[i].status,
                 mistakes[i].words);
  }
}

int main(void) {
  const struct CMUnitTest others[] = {scoped_test(bad_tables_and_ranges_are_refused)};
  return run_cases(CASE_TABLE(cases, check_case), others, COUNT_OF(others));
}
