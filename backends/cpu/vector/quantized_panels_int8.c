/* Many rows of x, rounded to 8 bits, times a transposed quantized weight. Each lane stands for a column of the result,
 * and takes four codes at a step. */
#include "cpu/vector/quantized_parts.h"

#if HAS_INT8

enum { TILE_ROWS = SIMD_REGISTERS == 32 ? 6 : 4, TILE_VECTORS = 2, WIDTH = TILE_VECTORS * FLOATS, QUADS = BLOCK / 4 };

/* A row of x is a run of these. */
typedef struct {
  i32 quads[QUADS];
  f32 step, sum;
} rounded_block;

typedef struct {
  u32 *codes;           /* [block][digit][quad][WIDTH] */
  f32 *scales, *biases; /* [group][WIDTH] */
  f32 *row, *sums;
  int64_t digits, bytes;
} panel;

static panel panel_at(const quantized_problem *problem, uintptr_t base) {
  panel p = {.digits = divide_up(problem->options.bits, DIGIT_BITS)};
  p.codes = carve(base, &p.bytes, problem->k * p.digits * WIDTH);
  p.scales = carve(base, &p.bytes, problem->groups * WIDTH * 4);
  p.biases = carve(base, &p.bytes, problem->groups * WIDTH * 4);
  p.row = carve(base, &p.bytes, problem->k * 4);
  p.sums = carve(base, &p.bytes, (PIECE_ROWS + TILE_ROWS) * 4L * WIDTH);
  return p;
}

static void measure(const quantized_problem *problem, int64_t *row_bytes, int64_t *thread_bytes) {
  *row_bytes = problem->k / BLOCK * (int64_t)sizeof(rounded_block);
  *thread_bytes = panel_at(problem, 0).bytes;
}

/* The first block of each group has the whole group's sum. */
static void round_rows(void *context, int64_t begin, int64_t end, int thread) {
  const quantized_run *run = context;
  f32 *x = panel_at(run->problem, (uintptr_t)(run->scratch + thread * run->thread_bytes)).row;
  int64_t blocks = run->problem->k / BLOCK, in_group = run->problem->options.group_size / BLOCK;
  for (int64_t row = begin; row < end; row++) {
    rounded_block *to = (rounded_block *)run->shared + row * blocks;
    read_x(run, x, row);
    for (int64_t i = 0; i < blocks; i++) {
      to[i].sum = 0;
      to[i].step = round_block((i8 *)to[i].quads, x + i * BLOCK, &to[i & -in_group].sum);
    }
  }
}

static void fill_panel(const quantized_run *run, const piece *at, const panel *p) {
  const quantized_problem *problem = run->problem;
  int64_t first = at->weight_row + at->column;
  if (at->columns < WIDTH) memset(p->codes, 0, (size_t)((char *)p->row - (char *)p->codes));
  for (int64_t column = 0; column < at->columns; column++) {
    const u32 *from =
        (const u32 *)codes_as_bytes(problem->options.bits, (u8 *)p->row, codes_of_row(run, first + column), problem->k);
    for (int64_t block = 0; block < problem->k / BLOCK; block++)
      for (int64_t digit = 0; digit < p->digits; digit++) {
        u32 *to = p->codes + (block * p->digits + digit) * QUADS * WIDTH + column;
        UNROLLED for (int64_t i = 0; i < QUADS; i++) {
          to[i * WIDTH] = from[block * QUADS + i] >> digit * DIGIT_BITS & ((1U << DIGIT_BITS) - 1) * 0x01010101U;
        }
      }
  }
  matrix_view scales = {run->scales, problem->scale_dtype, 1, problem->groups}, biases = scales;
  biases.at = run->biases;
  run->loops->pack(p->scales, WIDTH, view_from(scales, 0, first), problem->groups, at->columns);
  run->loops->pack(p->biases, WIDTH, view_from(biases, 0, first), problem->groups, at->columns);
}

#define EACH_SUM(row, vector)                                                                                          \
  UNROLLED for (int64_t row = 0; (row) < TILE_ROWS; (row)++)                                                           \
      UNROLLED for (int64_t vector = 0; (vector) < TILE_VECTORS; (vector)++)

SIMD_INLINE void add_digits(vf32 sums[TILE_ROWS][TILE_VECTORS], const rounded_block *const *x, int64_t block,
                            const u32 *codes, const f32 *scales, int shift) {
  vi32 partial[TILE_ROWS][TILE_VECTORS];
  EACH_SUM(i, j) partial[i][j] = splat_i32(0);
  UNROLLED for (int64_t quad = 0; quad < QUADS; quad++) {
    EACH_SUM(i, j) {
      vu32 across = load_u32(codes + quad * WIDTH + j * FLOATS);
      partial[i][j] = add_products(partial[i][j], across, splat_i32(x[i][block].quads[quad]));
    }
  }
  EACH_SUM(i, j) {
    vf32 total = __builtin_convertvector(total_of(partial[i][j], shift), vf32);
    sums[i][j] = fma_f32(total, load_f32(scales + j * FLOATS) * x[i][block].step, sums[i][j]);
  }
}

static void multiply_tile(const quantized_problem *problem, const panel *p, const rounded_block *const *x,
                          const f32 *bias, f32 *out) {
  vf32 sums[TILE_ROWS][TILE_VECTORS];
  int64_t in_group = problem->options.group_size / BLOCK;
  const u32 *codes = p->codes;
  EACH_SUM(i, j) sums[i][j] = load_f32(bias + j * FLOATS);
  for (int64_t group = 0; group < problem->groups; group++) {
    EACH_SUM(i, j) {
      vf32 across = load_f32(p->biases + group * WIDTH + j * FLOATS);
      sums[i][j] = fma_f32(across, splat_f32(x[i][group * in_group].sum), sums[i][j]);
    }
  }
  /* One loop over blocks and their digits: from an inner one the compiler would hoist x, and spill it. */
  int split = p->digits == 2, group_shift = __builtin_ctzll((u64)in_group);
  for (int64_t i = 0; i < problem->k / BLOCK << split; i++, codes += (int64_t)QUADS * WIDTH) {
    int64_t block = i >> split;
    add_digits(sums, x, block, codes, p->scales + (block >> group_shift) * WIDTH,
               DIGIT_BITS == 8 ? 0 : (int)(i & split) * DIGIT_BITS);
  }
  EACH_SUM(i, j) store_f32(out + i * WIDTH + j * FLOATS, sums[i][j]);
}

static void multiply(void *context, int64_t begin, int64_t end, int thread) {
  const quantized_run *run = context;
  panel p = panel_at(run->problem, (uintptr_t)(run->scratch + thread * run->thread_bytes));
  for (int64_t task = begin; task < end; task++) {
    piece at = piece_of(run, task, WIDTH);
    f32 bias[WIDTH] = {0};
    read_bias(run, bias, &at);
    fill_panel(run, &at, &p);
    for (int64_t row = 0; row < at.rows; row += TILE_ROWS) {
      const rounded_block *x[TILE_ROWS]; /* past the last row, the last again */
      for (int i = 0; i < TILE_ROWS; i++)
        x[i] = (rounded_block *)run->shared + (at.x_row + min_i64(row + i, at.rows - 1)) * (run->problem->k / BLOCK);
      multiply_tile(run->problem, &p, x, bias, p.sums + row * WIDTH);
    }
    write_piece(run, &at, p.sums, WIDTH);
  }
}

const quantized_method SIMD_NAME(quantized_panels_int8) = {measure, round_rows, multiply, WIDTH};
#else
const quantized_method SIMD_NAME(quantized_panels_int8) = {0};
#endif
