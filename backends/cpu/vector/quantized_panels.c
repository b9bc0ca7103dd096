/* Any product with a quantized weight: a panel at a time is dequantized and handed to the loops of product.h. */
#include "cpu/vector/quantized_parts.h"

enum { DEPTH = 256 };

typedef struct {
  f32 panel[DEPTH * PIECE_COLUMNS], transposed[PIECE_COLUMNS * (DEPTH + BLOCK)];
  f32 sums[PIECE_ROWS * PIECE_COLUMNS], bias[PIECE_COLUMNS];
} panel_scratch;

static void measure(const quantized_problem *problem, int64_t *row_bytes, int64_t *thread_bytes) {
  *row_bytes = problem->dtype == SN_F32 ? 0 : problem->k * (int64_t)sizeof(f32);
  *thread_bytes = sizeof(panel_scratch);
}

static void widen_rows(void *context, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const quantized_run *run = context;
  int64_t k = run->problem->k;
  for (int64_t row = begin; row < end; row++) {
    f32 *to = (f32 *)run->shared + row * k;
    /* read_x writes whole vectors, which must not reach the next row. */
    int64_t whole = k / BLOCK * BLOCK;
    f32 rest[BLOCK];
    read_floats(run, to, run->x, run->problem->dtype, row * k, whole);
    read_floats(run, rest, run->x, run->problem->dtype, row * k + whole, k - whole);
    memcpy(to + whole, rest, (size_t)(k - whole) * sizeof *to);
  }
}

SIMD_INLINE f32 read_float(const char *from, int64_t dtype, int64_t index) {
  if (dtype == SN_F32) return ((const f32 *)from)[index];
  return dtype == SN_F16 ? f16_to_f32(((const u16 *)from)[index]) : bf16_to_f32(((const u16 *)from)[index]);
}

/* As dequantize. The columns are whole blocks of the format, or lie within one. */
static void dequantize_blocks(const quantized_run *run, f32 *to, int64_t to_row, int64_t first_row, int64_t rows,
                              int64_t column, int64_t columns) {
  enum { LEAST_GROUP = 16 };
  const weight_format *format = weight_format_of(run->problem->options.bits);
  const int64_t skipped = column % format->values, offset = column / format->values * format->bytes;
  const int group_shift = __builtin_ctz((u32)format->group_size);
  u8 codes[DEPTH];
  f32 scales[DEPTH / LEAST_GROUP], biases[DEPTH / LEAST_GROUP];
  for (int64_t row = first_row; row < first_row + rows; row++, to += to_row) {
    SIMD_NAME(unpack_block_format)
    (format->number, codes_of_row(run, row) + offset, max_i64(columns, format->values),
     (unpacked_blocks){codes, scales, biases});
    for (int64_t first = 0; first < columns; first += LEAST_GROUP) {
      f32 scale = scales[(skipped + first) >> group_shift], bias = biases[(skipped + first) >> group_shift];
#pragma omp simd
      for (int64_t i = 0; i < LEAST_GROUP; i++) to[first + i] = scale * (f32)codes[skipped + first + i] + bias;
    }
  }
}

/* At most DEPTH columns, in multiples of BLOCK. */
static void dequantize(const quantized_run *run, f32 *to, int64_t to_row, int64_t first_row, int64_t rows,
                       int64_t column, int64_t columns) {
  const quantized_problem *problem = run->problem;
  int group_shift = __builtin_ctzll((u64)problem->options.group_size);
  u8 buffer[DEPTH] = {0};
  for (int64_t row = first_row; row < first_row + rows; row++, to += to_row) {
    const u8 *from = codes_of_row(run, row) + column / 8 * problem->options.bits;
    const u8 *codes = codes_as_bytes(problem->options.bits, buffer, from, columns);
    for (int64_t block = 0; block < columns; block += BLOCK) {
      int64_t group = row * problem->groups + ((column + block) >> group_shift);
      f32 scale = read_float(run->scales, problem->scale_dtype, group);
      f32 bias = read_float(run->biases, problem->scale_dtype, group);
#pragma omp simd
      for (int64_t i = block; i < block + BLOCK; i++) to[i] = scale * (f32)codes[i] + bias;
    }
  }
}

static void fill_panel(const quantized_run *run, const piece *at, int64_t done, int64_t depth, panel_scratch *s) {
  __typeof__(&dequantize) fill = is_block_format(run->problem->options.bits) ? dequantize_blocks : dequantize;
  if (run->problem->options.transposed) {
    fill(run, s->transposed, DEPTH + BLOCK, at->weight_row + at->column, at->columns, done, depth);
    run->loops->pack(s->panel, PIECE_COLUMNS, (matrix_view){(char *)s->transposed, SN_F32, 1, DEPTH + BLOCK}, depth,
                     at->columns);
  } else {
    fill(run, s->panel, PIECE_COLUMNS, at->weight_row + done, depth, at->column, at->columns);
  }
}

static void multiply(void *context, int64_t begin, int64_t end, int thread) {
  const quantized_run *run = context;
  panel_scratch *s = (panel_scratch *)(run->scratch + thread * run->thread_bytes);
  const f32 *x = (const f32 *)(run->problem->dtype == SN_F32 ? run->x : run->shared);
  int64_t k = run->problem->k, step = round_up(divide_up(k, divide_up(k, DEPTH)), BLOCK);
  for (int64_t task = begin; task < end; task++) {
    piece at = piece_of(run, task, PIECE_COLUMNS);
    block_product block = {.rows = at.rows,
                           .columns = at.columns,
                           .b = s->panel,
                           .start = s->bias,
                           .c = s->sums,
                           .a_row = k,
                           .a_column = 1,
                           .b_row = PIECE_COLUMNS,
                           .c_row = PIECE_COLUMNS};
    read_bias(run, s->bias, &at);
    for (int64_t done = 0; done < k; done += step) {
      block.depth = min_i64(step, k - done);
      block.a = x + at.x_row * k + done;
      fill_panel(run, &at, done, block.depth, s);
      run->loops->multiply(&block);
      block.start = s->sums, block.start_row = PIECE_COLUMNS;
    }
    write_piece(run, &at, s->sums, PIECE_COLUMNS);
  }
}

const quantized_method SIMD_NAME(quantized_panels) = {measure, widen_rows, multiply, PIECE_COLUMNS};
