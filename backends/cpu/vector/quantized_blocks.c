/* What is compiled once for each block format: unpacking a row for the panels, and the product of a few rows of x with
 * a transposed weight, which is read once and where it lies. x is laid out to meet the codes as they come. */
#include "cpu/vector/quantized_blocks.h"

enum { PREFETCH_BYTES = 4096, MOST_TOGETHER = 2, LARGEST_STRIDE = 256 };

/* Whole strides, so it writes up to STEP values too many. */
SIMD_INLINE void unpack_as(const weight_format *format, const u8 *from, int64_t count, unpacked_blocks to) {
  const int64_t steps = steps_in_stride(format), in_run = BLOCK / format->group_size;
  u8 last[LARGEST_STRIDE];
  for (; count > 0; count -= steps * STEP, from += bytes_in_stride(format)) {
    if (format->values == BLOCK && count < STEP) {
      memset(last, 0, (size_t)bytes_in_stride(format));
      from = memcpy(last, from, (size_t)count % STEP / BLOCK * (size_t)format->bytes);
    }
    stride s;
    open_stride(format, from, &s);
    UNROLLED for (int step = 0; step < steps; step++) {
      decoded_step d = decode_step(format, &s, step);
      UNROLLED for (int64_t i = 0; i < 2L * RUNS; i++, to.codes += HALF) {
        memcpy(to.codes, (const u8 *)&d.codes[i % 2] + i / 2 * HALF, HALF);
        if (i % 2 >= in_run) continue;
        *to.scales++ = d.scales[i % 2][i / 2 * 4];
        *to.biases++ = (d.biases[i % 2] - d.scales[i % 2] * (f32)unsigned_zero(format->codes))[i / 2 * 4];
      }
    }
  }
}

/* A step of one row of x. Where a group is a whole run, the first half's `starts` and `sums` cover both. */
typedef struct {
  vf32 steps;     /* of the rounding to i8 */
  vi32 starts[2]; /* what the codes' zero takes from each lane's product: an integer, or the bits of a float */
  vf32 sums[2];   /* of each lane's elements */
  vf32 values[];  /* for each half a vector of i8, or one of floats for each byte of a lane */
} laid_out_step;

SIMD_INLINE int64_t step_bytes(bool int8) { return (int64_t)sizeof(laid_out_step) + (int8 ? 2L : 8L) * SIMD_BYTES; }

static int64_t laid_out_bytes(const quantized_problem *problem) {
  return divide_up(problem->k, STEP) * step_bytes(false);
}

static void measure(const quantized_problem *problem, int64_t *row_bytes, int64_t *thread_bytes) {
  *row_bytes = 0;
  *thread_bytes = problem->m * laid_out_bytes(problem) + problem->k * 4;
}

#if HAS_INT8
/* Adds four products to each lane. On AVX2 a pair of them must fit 16 bits, so codes of 8 bits are made signed there.
 */
SIMD_INLINE bool takes_signed(const weight_format *format) { return DIGIT_BITS < 8 && format->codes.low.bits == 8; }

SIMD_INLINE vi32 add_quads(vi32 sums, vu32 codes, vi32 x, bool as_signed) {
#ifdef SIMD_AVX2
  if (as_signed) {
    __m256i centred = (__m256i)(codes ^ 0x80808080U);
    codes = (vu32)_mm256_abs_epi8(centred), x = (vi32)_mm256_sign_epi8((__m256i)x, centred);
  }
  return sums + total_of((vi32)_mm256_maddubs_epi16((__m256i)codes, (__m256i)x), 0);
#else
  (void)as_signed;
  return add_products(sums, codes, x);
#endif
}

static void lay_out_int8(const weight_format *format, laid_out_step *to, const f32 *x, int64_t first_run) {
  for (int64_t run = first_run; run < RUNS; run++) {
    i8 rounded[BLOCK];
    f32 unused = 0, step = round_block(rounded, x + run * BLOCK, &unused);
    UNROLLED for (int64_t i = 0; i < 4; i++)((f32 *)&to->steps)[run * 4 + i] = step;
    UNROLLED for (int64_t half = 0; half < 2; half++)
        memcpy((i8 *)&to->values[half] + run * HALF, rounded + half * HALF, HALF);
  }
  vi32 total = {0};
  for (int half = 1; half >= 0; half--) {
    total = add_quads(format->group_size == BLOCK ? total : splat_i32(0), splat_u32(0x01010101U),
                      (vi32)to->values[half], false);
    to->starts[half] = total * -unsigned_zero(format->codes);
    to->sums[half] = __builtin_convertvector(total, vf32) * to->steps;
  }
}
#endif

/* The three low codes of a lane are masked where they lie, so x makes up for their place. */
static void lay_out_floats(const weight_format *format, laid_out_step *to, const f32 *x, int64_t first_run) {
  for (int64_t run = first_run; run < RUNS; run++)
    for (int64_t half = 0; half < 2; half++) {
      UNROLLED for (int64_t i = 0; i < HALF; i++) {
        ((f32 *)&to->values[half * 4 + i % 4])[run * 4 + i / 4] = x[run * BLOCK + half * HALF + i];
      }
    }
  vf32 total = {0};
  for (int64_t half = 1; half >= 0; half--) {
    vf32 *values = to->values + half * 4;
    total = (format->group_size == BLOCK ? total : splat_f32(0)) + ((values[0] + values[1]) + (values[2] + values[3]));
    to->sums[half] = total, to->starts[half] = (vi32)(total * (f32)-unsigned_zero(format->codes));
    values[1] *= 0x1p-8F, values[2] *= 0x1p-16F;
  }
}

/* The last step of a row ends where the row does. Where it overlaps the one before, x is zero. */
static void lay_out(const weight_format *format, bool int8, const quantized_run *run, char *scratch, const piece *at) {
  const int64_t k = run->problem->k, row_bytes = laid_out_bytes(run->problem);
  f32 *x = (f32 *)(scratch + run->problem->m * row_bytes);
  for (int64_t row = 0; row < at->rows; row++) {
    read_x(run, x, at->x_row + row);
    char *to = scratch + row * row_bytes;
    for (int64_t done = 0; done < k; done += STEP, to += step_bytes(int8)) {
      int64_t start = min_i64(done, k - STEP);
      if (start < done) memset(to, 0, (size_t)step_bytes(int8));
#if HAS_INT8
      if (int8) lay_out_int8(format, (laid_out_step *)to, x + start, (done - start) / BLOCK);
#endif
      if (!int8) lay_out_floats(format, (laid_out_step *)to, x + start, (done - start) / BLOCK);
    }
  }
}

/* The lanes' products of one group: both halves, or only `half`. */
SIMD_INLINE vf32 dot_of_group(const weight_format *format, bool int8, const decoded_step *d, const laid_out_step *x,
                              int half) {
  const int end = half + format->group_size / HALF;
#if HAS_INT8
  if (int8) {
    vi32 dot = unsigned_zero(format->codes) && !takes_signed(format) ? x->starts[half] : splat_i32(0);
    UNROLLED for (int h = half; h < end; h++) dot =
        add_quads(dot, d->codes[h], (vi32)x->values[h], takes_signed(format));
    return __builtin_convertvector(dot, vf32);
  }
#endif
  (void)int8;
  vf32 dot = (vf32)x->starts[half];
  UNROLLED for (int i = 4 * half; i < 4 * end; i++) {
    vu32 codes = i % 4 == 3 ? d->codes[i / 4] >> 24 : d->codes[i / 4] & 0xffU << i % 4 * 8;
    dot = fma_f32(__builtin_convertvector((vi32)codes, vf32), x->values[i], dot);
  }
  return dot;
}

/* Adds to `sums` the products of one row of x with `count` rows of the weight. */
SIMD_INLINE void dot_rows_as(const weight_format *format, bool int8, const quantized_problem *problem, const u8 *rows,
                             int64_t count, const char *laid_out, f32 *sums) {
  const int together = format->values == BLOCK && RUNS > 1 ? MOST_TOGETHER : 1, stride_bytes = bytes_in_stride(format);
  const int halves = BLOCK / format->group_size;
  const int64_t row_bytes = problem->row_bytes, last = row_bytes - stride_bytes;
  for (int64_t row = 0; row < count; row += together, rows += together * row_bytes) {
    const int64_t apart = row + 1 < count ? row_bytes : 0; /* past the last row, the last again */
    vf32 of_scales[MOST_TOGETHER] = {0}, of_biases[MOST_TOGETHER] = {0};
    const char *next = laid_out;
    for (int64_t done = 0; done < row_bytes; done += stride_bytes, next += steps_in_stride(format) * step_bytes(int8)) {
      UNROLLED for (int i = 0; i < together * stride_bytes; i += 64)
          __builtin_prefetch(rows + together * done + PREFETCH_BYTES + i);
      UNROLLED for (int i = 0; i < together; i++) {
        stride s;
        open_stride(format, rows + i * apart + min_i64(done, last), &s);
        UNROLLED for (int step = 0; step < steps_in_stride(format); step++) {
          const laid_out_step *x = (const laid_out_step *)(next + step * step_bytes(int8));
          decoded_step d = decode_step(format, &s, step);
          UNROLLED for (int half = 0; half < halves; half++) {
            vf32 scale = int8 ? d.scales[half] * x->steps : d.scales[half];
            vf32 *sum = half && !format->bias_at ? &of_biases[i] : &of_scales[i]; /* two short chains */
            *sum = fma_f32(dot_of_group(format, int8, &d, x, half), scale, *sum);
            if (format->bias_at) of_biases[i] = fma_f32(d.biases[half], x->sums[half], of_biases[i]);
          }
        }
      }
    }
    UNROLLED for (int i = 0; i < together; i++) sums[row + i] += sum_lanes(of_scales[i] + of_biases[i]);
  }
}

typedef void row_products(const quantized_problem *problem, const u8 *rows, int64_t count, const char *laid_out,
                          f32 *sums);

typedef struct {
  void (*unpack)(const u8 *from, int64_t count, unpacked_blocks to);
  row_products *dot_rows[2]; /* in floats, and in integers */
} format_loops;

#define DOT_ROWS(name, suffix, int8)                                                                                   \
  static void dot_rows_##name##suffix(const quantized_problem *problem, const u8 *rows, int64_t count,                 \
                                      const char *laid_out, f32 *sums) {                                               \
    dot_rows_as(&format_##name, int8, problem, rows, count, laid_out, sums);                                           \
  }
#define X(name, ...)                                                                                                   \
  static void unpack_##name(const u8 *from, int64_t count, unpacked_blocks to) {                                       \
    unpack_as(&format_##name, from, count, to);                                                                        \
  }                                                                                                                    \
  DOT_ROWS(name, , false)
BLOCK_FORMATS(X)
#undef X

#if HAS_INT8
#define X(name, ...) DOT_ROWS(name, _int8, true)
BLOCK_FORMATS(X)
#undef X
#define X(name, ...) [SN_##name - SN_GGML_TYPE] = {unpack_##name, {dot_rows_##name, dot_rows_##name##_int8}},
#else
#define X(name, ...) [SN_##name - SN_GGML_TYPE] = {unpack_##name, {dot_rows_##name}},
#endif
static const format_loops loops_of_formats[] = {BLOCK_FORMATS(X)};
#undef X

void SIMD_NAME(unpack_block_format)(int64_t format, const u8 *from, int64_t count, unpacked_blocks to) {
  loops_of_formats[format - SN_GGML_TYPE].unpack(from, count, to);
}

/* Each thread lays x out for itself, which costs less than waiting for another to. */
static void multiply_as(bool int8, const quantized_run *run, int64_t begin, int64_t end, int thread) {
  const quantized_problem *problem = run->problem;
  row_products *dot_rows = loops_of_formats[problem->options.bits - SN_GGML_TYPE].dot_rows[int8];
  char *scratch = run->scratch + thread * run->thread_bytes;
  for (int64_t task = begin; task < end; task++) {
    piece at = piece_of(run, task, THIN_PIECE_COLUMNS);
    const u8 *rows = codes_of_row(run, at.weight_row + at.column);
    for (int64_t i = 0; task == begin && i < PREFETCH_BYTES; i += 64) __builtin_prefetch(rows + i);
    if (task == begin || at.column == 0) lay_out(weight_format_of(problem->options.bits), int8, run, scratch, &at);
    f32 sums[QUANTIZED_THIN_ROWS][THIN_PIECE_COLUMNS];
    for (int64_t i = 0; i < at.rows; i++) {
      read_bias(run, sums[i], &at);
      dot_rows(problem, rows, at.columns, scratch + i * laid_out_bytes(problem), sums[i]);
    }
    write_piece(run, &at, sums[0], THIN_PIECE_COLUMNS);
  }
}

static void multiply(void *run, int64_t begin, int64_t end, int thread) { multiply_as(false, run, begin, end, thread); }

const quantized_method SIMD_NAME(quantized_blocks) = {measure, NULL, multiply, THIN_PIECE_COLUMNS};

#if HAS_INT8
static void multiply_int8(void *run, int64_t begin, int64_t end, int thread) {
  multiply_as(true, run, begin, end, thread);
}

const quantized_method SIMD_NAME(quantized_blocks_int8) = {measure, NULL, multiply_int8, THIN_PIECE_COLUMNS};
#else
const quantized_method SIMD_NAME(quantized_blocks_int8) = {0};
#endif
