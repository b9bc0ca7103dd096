/* Products with quantized weights against a plain twin that reads the codes bit by bit. For blocks it takes the
 * values of the composition, which quantized_blocks checks. */
#include "kernels/cases.h"
#include "support/blocks.h"

#include "base/weight_format.h"

#include <math.h>
#include <string.h>

typedef struct {
  const char *name;
  int64_t m, n, k; /* the size along which the weight is packed counts groups */
  bool transposed, has_bias, allow_int8;
  int64_t batch; /* with experts; else 0 */
} product_case;

enum { EXPERTS = 3 };

#define X(name, ...) SN_##name,
static const int block_formats[] = {BLOCK_FORMATS(X)};
#undef X

static const product_case cases[] = {
    {"thin: one row", 1, 37, 9, true, true, false, 0},
    {"thin: one group", 2, 3, 1, true, false, false, 0},
    {"thin: several rows", 6, 70, 3, true, true, false, 0},
    {"thin: deep", 1, 9, 67, true, false, false, 0},
    {"thin: long", 1, 17001, 3, true, true, false, 0},
    {"thin: experts", 1, 35, 2, true, true, false, 5},
    {"thin: experts with many rows", 9, 13, 2, true, false, false, 2},
    {"thin: not transposed", 2, 3, 131, false, false, false, 0},
    {"thin: experts, not transposed", 7, 1, 5, false, false, false, 4},
    {"int8: one row", 1, 37, 9, true, true, true, 0},
    {"int8: several rows", 3, 131, 17, true, false, true, 0},
    {"int8: experts", 1, 35, 1, true, true, true, 5},
    {"int8: many rows", 271, 43, 3, true, true, true, 0},
    {"int8: experts with many rows", 9, 5, 5, true, false, true, 2},
    {"panels: transposed", 271, 69, 3, true, true, false, 0},
    {"panels: deep", 17, 5, 11, true, false, false, 0},
    {"panels: not transposed", 19, 3, 301, false, false, false, 0},
};

typedef struct {
  double *x, *bias, *codes, *scales, *biases, *values;
  int64_t n, k, bits, group_size;
} twin;

static double code_at(const twin *t, int64_t position) {
  unsigned code = 0;
  for (int64_t bit = (position + 1) * t->bits - 1; bit >= position * t->bits; bit--)
    code = code << 1 | ((uint32_t)t->codes[bit / 32] >> bit % 32 & 1U);
  return code;
}

static double largest_of_block(const double *x, int64_t at) {
  double largest = 0;
  for (int64_t i = at / 32 * 32; i < at / 32 * 32 + 32; i++) largest = fmax(largest, fabs(x[i]));
  return largest;
}

/* One column of the result. The sums are in f32. A weight in halves and the result may each be rounded once, and with
 * allow_int8 each element of x by 1/254 of the largest in its block. */
static void check_column(const product_case *c, const twin *t, sn_dtype dtype, const double *actual, int64_t batch,
                         int64_t column) {
  double unit = dtype == SN_F32 ? 0 : dtype == SN_F16 ? 0x1p-11 : 0x1p-8;
  int64_t expert = c->batch ? (2 * batch + 2) % EXPERTS : 0;
  for (int64_t row = batch * c->m; row < (batch + 1) * c->m; row += row % c->m < 7 || row + 13 > c->m ? 1 : 5) {
    double sum = t->bias ? t->bias[column] : 0, size = fabs(sum), squares = 0, int8_error = 0;
    for (int64_t i = 0; i < t->k; i++) {
      int64_t at = expert * t->n * t->k + (c->transposed ? column * t->k + i : i * t->n + column);
      double scaled = 0, bias = -0.5; /* the codes of a block count from about its lowest value */
      if (t->values) scaled = t->values[at] - bias;
      if (t->scales) scaled = t->scales[at / t->group_size] * code_at(t, at), bias = t->biases[at / t->group_size];
      double x = t->x[row * t->k + i], term = x * (scaled + bias);
      sum += term, squares += term * term, size += fabs(x) * (fabs(scaled) + fabs(bias));
      if (c->allow_int8) int8_error += fabs(scaled + bias) * largest_of_block(t->x, row * t->k + i) / 254;
    }
    double found = actual[row * t->n + column];
    if (!(fabs(found - sum) <= 1e-6 * size + unit * (fabs(sum) + 4 * sqrt(squares)) + int8_error))
      fail_test("%s, groups of %d, %s: [%d, %d] is %g, not %g", weight_format_of(t->bits)->name, (int)t->group_size,
                sn_dtype_name(dtype), (int)row, (int)column, found, sum);
  }
}

static sn_tensor *random_words(sn_dims shape) {
  static uint64_t state = 1;
  uint32_t *words = allocate((size_t)shape_elements(&shape), sizeof *words);
  assert_non_null(words);
  for (int64_t i = 0; i < shape_elements(&shape); i++) words[i] = (uint32_t)((state *= 0xd1342543de82ef95U) >> 32);
  sn_tensor *x = sn_from_data(test_device(), words, shape, SN_U32);
  free(words);
  return x;
}

static void check_weight(const product_case *c, sn_quantized w, sn_dtype dtype) {
  sn_dims shape = sn_quantized_shape(w);
  int64_t n = shape.at[shape.count - 1 - c->transposed], k = shape.at[shape.count - 2 + c->transposed];
  sn_tensor *x = random_values(c->batch ? SN_DIMS(c->batch, c->m, k) : SN_DIMS(c->m, k), 1, dtype);
  sn_tensor *bias = c->has_bias ? random_values(SN_DIMS(n), 1, dtype) : NULL;
  twin t = {doubles_of(x), bias ? doubles_of(bias) : NULL, .n = n, .k = k, .bits = w.bits, .group_size = w.group_size};
  if (w.scales) {
    t.codes = doubles_of(w.codes), t.scales = doubles_of(w.scales), t.biases = doubles_of(w.biases);
  } else {
    sn_device *cpu = sn_device_open("cpu");
    t.values = doubles_of(sn_dequantize((sn_quantized){.codes = sn_to_device(w.codes, cpu), .bits = w.bits}));
    sn_device_close(cpu);
  }
  sn_quantized_options options = {.allow_int8 = c->allow_int8};
  if (c->batch) options.experts = tensor_of(SN_DIMS(c->batch), SN_I64, (double[]){2, 1, 0, 2, 1}, (size_t)c->batch);
  sn_tensor *y = c->transposed ? sn_quantized_linear(x, w, bias, &options) : sn_quantized_matmul(x, w, &options);
  assert_int_equal(sn_dtype_of(y), dtype);
  double *actual = doubles_of(y);
  for (int64_t batch = 0; batch < max_i64(c->batch, 1); batch++)
    for (int64_t column = 0; column < n; column += column < 200 || column + 200 > n ? 1 : 7)
      check_column(c, &t, dtype, actual, batch, column);
  double *const owned[] = {t.x, t.codes, t.scales, t.biases, t.values, t.bias, actual};
  for (size_t i = 0; i < COUNT_OF(owned); i++) free(owned[i]);
}

/* With `columns` along the packed axis. */
static sn_dims shape_of(const product_case *c, int64_t columns) {
  int64_t rows = c->transposed ? c->n : c->k;
  return c->batch ? SN_DIMS(EXPERTS, rows, columns) : SN_DIMS(rows, columns);
}

static void check_format(const product_case *c, int bits, int group_size, sn_dtype dtype, sn_dtype scale_dtype) {
  int64_t groups = c->transposed ? c->k : c->n;
  sn_quantized w = {random_words(shape_of(c, groups * group_size * bits / 32)),
                    random_values(shape_of(c, groups), 2.0 / (1 << bits), scale_dtype),
                    random_values(shape_of(c, groups), 1, scale_dtype), bits, group_size};
  check_weight(c, w, dtype);
}

static void check_blocks(product_case shorter, int format, int turn) {
  const product_case *c = &shorter;
  shorter.n = min_i64(shorter.n, 1701);
  int64_t groups = c->transposed ? c->k : c->n, values = weight_format_of(format)->values;
  int64_t blocks = values == 32 ? groups + 4L * (turn % 2) : divide_up(groups, 8) + turn % 2;
  check_weight(c, random_blocks(test_device(), format, shape_of(c, blocks * values), 1, (uint64_t)turn),
               SN_F16 + turn % 3);
}

/* Each case has every block format, and every width with every group size. The pairs of dtypes take turns. */
static void check_case(const void *one) {
  static const int widths[] = {2, 3, 4, 5, 6, 8};
  const product_case *c = one;
  for (int i = 0; i < 18; i++) {
    int turn = i + i / 3 + (int)(c - cases);
    if (test_in_shard(i + 18 * (c - cases)))
      check_format(c, widths[i / 3], 32 << i % 3, SN_F16 + turn % 3, SN_F16 + turn / 3 % 3);
  }
  for (int i = 0; i < (int)COUNT_OF(block_formats); i++)
    if (test_in_shard(i + 11 * (c - cases))) check_blocks(*c, block_formats[i], i + (int)(c - cases));
}

/* The sums are exact, so a partial sum that overflows shows. */
TEST(the_largest_codes_and_inputs) {
  for (int bits = 4; bits <= 8; bits += 4)
    for (int64_t m = 1; m <= 17; m += 16) {
      sn_quantized w = {sn_full(test_device(), SN_DIMS(3, 4L * bits), UINT32_MAX, SN_U32),
                        sn_ones(test_device(), SN_DIMS(3, 1), SN_F32), sn_zeros(test_device(), SN_DIMS(3, 1), SN_F32),
                        bits, 128};
      sn_tensor *x = sn_full(test_device(), SN_DIMS(m, 128), -127, SN_F32);
      assert_close(sn_quantized_linear(x, w, NULL, &(sn_quantized_options){.allow_int8 = true}),
                   sn_full(test_device(), SN_DIMS(m, 3), -127.0 * 128 * ((1 << bits) - 1), SN_F32), 0);
    }
}

TEST(operands_need_no_alignment) {
  sn_tensor *words = random_words(SN_DIMS(41)), *elements = random_values(SN_DIMS(65), 1, SN_F16);
  sn_quantized w = {sn_reshape(sn_slice(words, 0, 1, 41, 1), SN_DIMS(5, 8)), random_values(SN_DIMS(5, 2), 0.1, SN_F32),
                    random_values(SN_DIMS(5, 2), 1, SN_F32), 4, 32};
  sn_tensor *x = sn_slice(elements, 0, 1, 65, 1);
  assert_close(sn_cast(sn_quantized_linear(x, w, NULL, NULL), SN_F32),
               sn_linear(sn_cast(x, SN_F32), sn_dequantize(w), NULL), 1e-3);
}

TEST(blocks_need_no_alignment) {
  for (int format = SN_Q5_0; format <= SN_Q4_K; format += SN_Q4_K - SN_Q5_0) {
    sn_quantized w = random_blocks(test_device(), format, SN_DIMS(5, 256), 1, 1);
    sn_tensor *x = random_values(SN_DIMS(256), 1, SN_F32), *expected = sn_linear(x, sn_dequantize(w), NULL);
    sn_tensor *parts[] = {sn_zeros(test_device(), SN_DIMS(1), SN_U8), sn_flatten(w.codes, 0, 2)},
              *all = sn_cat(parts, 2, 0);
    assert_ok(sn_eval(&all, 1));
    w.codes = sn_reshape(sn_slice(all, 0, 1, sn_size(all, 0), 1), sn_shape(w.codes));
    assert_close(sn_quantized_linear(x, w, NULL, NULL), expected, 1e-5);
  }
}

/* Random bytes seldom give the largest sums, which must not overflow 16 bits on the way. */
TEST(the_largest_blocks_and_inputs) {
  for (int i = 0; i < 2 * (int)COUNT_OF(block_formats); i++) {
    const weight_format *format = weight_format_of(block_formats[i / 2]);
    if (!test_in_shard(i)) continue;
    uint8_t block[256];
    memset(block, format->codes.low.bits == 8 ? 0x80 : 0xff, sizeof block);
    block[format->scale_at + 1] = block[format->bias_at ? format->bias_at + 1 : format->scale_at + 1] = 0x10;
    sn_tensor *one = sn_from_data(test_device(), block, SN_DIMS(1, 1, format->bytes), SN_U8);
    sn_quantized w = {.codes = sn_tile(one, SN_DIMS(3, 256 / format->values, 1)), .bits = format->number};
    sn_tensor *x = sn_full(test_device(), SN_DIMS(i % 2 ? 17 : 1, 256), -127, SN_F32);
    assert_close(sn_quantized_linear(x, w, NULL, &(sn_quantized_options){.allow_int8 = true}),
                 sn_linear(x, sn_dequantize(w), NULL), 1e-4);
  }
}

TEST(a_nan_reaches_its_own_row_or_column_only) {
  sn_tensor *nan = sn_full(test_device(), SN_SCALAR, NAN, SN_F32);
  for (int form = 0; form < 4; form++) {
    int64_t m = form / 2 ? 17 : 2;
    sn_quantized w = sn_quantize(sn_slice_assign(random_values(SN_DIMS(5, 96), 1, SN_F32), 0, 1, 2, 1, nan), 4, 32);
    sn_tensor *x = sn_slice_axes_assign(random_values(SN_DIMS(m, 96), 1, SN_F32),
                                        (sn_range[]){{0, 1, 2, 1}, {1, 70, 71, 1}}, 2, nan);
    double *y = doubles_of(sn_quantized_linear(x, w, NULL, &(sn_quantized_options){.allow_int8 = form % 2}));
    for (int64_t i = 0; i < m * 5; i++) assert_int_equal(isnan(y[i]) != 0, i / 5 == 1 || i % 5 == 1);
    free(y);
  }
}

int main(void) {
  const struct CMUnitTest others[] = {scoped_test(the_largest_codes_and_inputs),
                                      scoped_test(operands_need_no_alignment), scoped_test(blocks_need_no_alignment),
                                      scoped_test(the_largest_blocks_and_inputs),
                                      scoped_test(a_nan_reaches_its_own_row_or_column_only)};
  return run_cases(CASE_TABLE(cases, check_case), others, COUNT_OF(others));
}
