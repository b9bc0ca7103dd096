/* Many rows of x, rounded to 8 bits, times a transposed quantized weight. Each lane stands for a column of the result,
 * and takes four codes at a step. */
#include "cpu/vector/quantized_parts.h"

#if HAS_INT8

enum { TILE_ROWS = SIMD_REGISTERS == 32 ? 6 : 4, TILE_VECTORS = 2, WIDTH = TILE_VECTORS * FLOATS, QUADS = BLOCK / 4 };

/* A row of x is a run of these. */
typedef struct {
  i32 quads[QUADS];
  f32 step, sums[2]; /* the second is for groups of half a block */
} rounded_block;

typedef struct {
  u32 *codes;           /* [block][digit][quad][WIDTH] */
  f32 *scales, *biases; /* [group][WIDTH] */
  f32 *row, *sums;
  unpacked_blocks unpacked; /* the codes of all the columns, and the scales and biases of one */
  int64_t digits, group_size, groups, bytes;
} panel;

static panel panel_at(const quantized_problem *problem, uintptr_t base) {
  const packed_integers *codes = &weight_format_of(problem->options.bits)->codes;
  int64_t bits = is_block_format(problem->options.bits) ? codes->low.bits + codes->high.bits : problem->options.bits;
  panel p = {.digits = divide_up(bits, DIGIT_BITS), .group_size = group_size_of(problem)};
  p.groups = problem->k / p.group_size;
  p.codes = carve(base, &p.bytes, problem->k * p.digits * WIDTH);
  p.scales = carve(base, &p.bytes, max_i64(p.groups, FLOATS) * WIDTH * 4);
  p.biases = carve(base, &p.bytes, max_i64(p.groups, FLOATS) * WIDTH * 4);
  p.row = carve(base, &p.bytes, problem->k * 4);
  int64_t table = round_up(problem->k, BLOCKS_LEAST_DEPTH) / p.group_size * 4;
  p.unpacked = (unpacked_blocks){carve(base, &p.bytes, WIDTH * problem->k + BLOCKS_LEAST_DEPTH), NULL, NULL};
  p.unpacked.scales = carve(base, &p.bytes, table);
  p.unpacked.biases = carve(base, &p.bytes, table);
  p.sums = carve(base, &p.bytes, (PIECE_ROWS + TILE_ROWS) * 4L * WIDTH);
  return p;
}

static void measure(const quantized_problem *problem, int64_t *row_bytes, int64_t *thread_bytes) {
  *row_bytes = problem->k / BLOCK * (int64_t)sizeof(rounded_block);
  *thread_bytes = panel_at(problem, 0).bytes;
}

static void sum_halves(rounded_block *block) {
  for (int64_t half = 0; half < 2; half++) {
    i32 total = 0;
#pragma omp simd reduction(+ : total)
    for (int i = 0; i < BLOCK / 2; i++) total += ((const i8 *)block->quads)[half * (BLOCK / 2) + i];
    block->sums[half] = block->step * (f32)total;
  }
}

/* The first block of each group has the whole group's sum. */
static void round_rows(void *context, int64_t begin, int64_t end, int thread) {
  const quantized_run *run = context;
  f32 *x = panel_at(run->problem, (uintptr_t)(run->scratch + thread * run->thread_bytes)).row;
  int64_t blocks = run->problem->k / BLOCK, group_size = group_size_of(run->problem),
          in_group = divide_up(group_size, BLOCK);
  for (int64_t row = begin; row < end; row++) {
    rounded_block *to = (rounded_block *)run->shared + row * blocks;
    read_x(run, x, row);
    for (int64_t i = 0; i < blocks; i++) {
      to[i].sums[0] = 0;
      to[i].step = round_block((i8 *)to[i].quads, x + i * BLOCK, to[i & -in_group].sums);
      if (group_size < BLOCK) sum_halves(&to[i]);
    }
  }
}

/* Gives each code of a row a byte in `p->unpacked`. Scales and biases that lie among them go to the `column`. */
static void unpack_row(const quantized_run *run, const panel *p, const u8 *row, int64_t column) {
  const quantized_problem *problem = run->problem;
  unpacked_blocks to = p->unpacked;
  to.codes += column * problem->k;
  if (run->scales) {
    codes_as_bytes(problem->options.bits, to.codes, row, problem->k);
    return;
  }
  SIMD_NAME(unpack_block_format)(problem->options.bits, row, problem->k, to);
  for (int64_t group = 0; group < p->groups; group++) {
    p->scales[group * WIDTH + column] = to.scales[group];
    p->biases[group * WIDTH + column] = to.biases[group];
  }
}

/* The four codes of 4 bits in the lower half of each lane, with a byte for each. */
SIMD_INLINE vu32 spread_nibbles(vu32 words) {
  words = ((words & 0xff00U) << 8 | (words & 0xffU));
  return (words | words << 4) & 0x0f0f0f0fU;
}

/* The rows' words are transposed as if they were floats. Words that then become two, of codes with 4 bits or with two
 * digits, wait in the panel's second half, where the writing never overtakes them. */
static void fill_codes(const quantized_run *run, const piece *at, const panel *p) {
  const quantized_problem *problem = run->problem;
  const u8 *rows = codes_of_row(run, at->weight_row + at->column);
  bool nibbles = run->scales && problem->options.bits == 4;
  if (!nibbles && !(run->scales && problem->options.bits == 8)) {
    for (int64_t column = 0; column < at->columns; column++)
      unpack_row(run, p, rows + column * problem->row_bytes, column);
    rows = p->unpacked.codes;
  }
  int64_t words = problem->k / (nibbles ? 8 : 4);
  u32 *turned = p->codes + (nibbles || p->digits == 2 ? words * WIDTH : 0);
  run->loops->pack(turned, WIDTH, (matrix_view){(char *)rows, SN_F32, 1, words}, words, at->columns);
  if (turned == p->codes) return;
  for (int64_t word = 0; word < words; word++) {
    u32 *to = p->codes + (nibbles ? 2 * word : word + word / QUADS * QUADS) * WIDTH;
    UNROLLED for (int64_t i = 0; i < WIDTH; i += FLOATS) {
      vu32 both = load_u32(turned + word * WIDTH + i);
      store_u32(to + i, nibbles ? spread_nibbles(both) : both & 0x0f0f0f0fU);
      store_u32(to + i + (nibbles ? WIDTH : QUADS * WIDTH),
                nibbles ? spread_nibbles(both >> 16) : both >> 4 & 0x0f0f0f0fU);
    }
  }
}

static void fill_panel(const quantized_run *run, const piece *at, const panel *p) {
  const quantized_problem *problem = run->problem;
  int64_t first = at->weight_row + at->column;
  if (at->columns < WIDTH) memset(p->codes, 0, (size_t)((char *)p->row - (char *)p->codes));
  fill_codes(run, at, p);
  if (!run->scales) return;
  matrix_view scales = {run->scales, problem->scale_dtype, 1, problem->groups}, biases = scales;
  biases.at = run->biases;
  /* Only whole vectors are transposed quickly, so short rows are read on into the rows after them, if there are any. */
  bool has_more = at->column + at->columns + FLOATS <= problem->n;
  int64_t groups = has_more ? max_i64(problem->groups, FLOATS) : problem->groups;
  run->loops->pack(p->scales, WIDTH, view_from(scales, 0, first), groups, at->columns);
  run->loops->pack(p->biases, WIDTH, view_from(biases, 0, first), groups, at->columns);
  int64_t row_bytes = problem->groups * (int64_t)dtype_size(problem->scale_dtype);
  for (int64_t i = (first + WIDTH) * row_bytes; has_more && i < (first + 2L * WIDTH) * row_bytes; i += 64) {
    __builtin_prefetch(run->scales + i, 0, 2);
    __builtin_prefetch(run->biases + i, 0, 2);
  }
}

/* The next panel's codes follow this one's, and are fetched bit by bit while it is multiplied. */
typedef struct {
  const u8 *at;
  int64_t share; /* bytes for each digit of a block in a tile */
} fetcher;

SIMD_INLINE void fetch_share(fetcher *next) {
  for (int64_t i = 0; i < next->share; i += 64) __builtin_prefetch(next->at + i, 0, 2);
  next->at += next->share;
}

#define EACH_SUM(row, vector)                                                                                          \
  UNROLLED for (int64_t row = 0; (row) < rows; (row)++)                                                                \
      UNROLLED for (int64_t vector = 0; (vector) < TILE_VECTORS; (vector)++)

SIMD_INLINE void add_digits(int rows, vf32 sums[TILE_ROWS][TILE_VECTORS], const rounded_block *const *x, int64_t block,
                            const u32 *codes, const f32 *scales, int shift, int64_t first, int quads) {
  vi32 partial[TILE_ROWS][TILE_VECTORS];
  EACH_SUM(i, j) partial[i][j] = splat_i32(0);
  UNROLLED for (int64_t quad = 0; quad < quads; quad++) {
    EACH_SUM(i, j) {
      vu32 across = load_u32(codes + (first + quad) * WIDTH + j * FLOATS);
      partial[i][j] = add_products(partial[i][j], across, splat_i32(x[i][block].quads[first + quad]));
    }
  }
  EACH_SUM(i, j) {
    vf32 total = __builtin_convertvector(total_of(partial[i][j], shift), vf32);
    sums[i][j] = fma_f32(total, load_f32(scales + j * FLOATS) * x[i][block].step, sums[i][j]);
  }
}

SIMD_INLINE void multiply_tile(int rows, const quantized_problem *problem, const panel *p,
                               const rounded_block *const *x, const f32 *bias, f32 *out, fetcher *next) {
  vf32 sums[TILE_ROWS][TILE_VECTORS];
  const u32 *codes = p->codes;
  EACH_SUM(i, j) sums[i][j] = load_f32(bias + j * FLOATS);
  for (int64_t group = 0; group < p->groups; group++) {
    int64_t first = group * p->group_size, block = (int64_t)((u64)first / BLOCK), half = first & BLOCK / 2 ? 1 : 0;
    EACH_SUM(i, j) {
      vf32 across = load_f32(p->biases + group * WIDTH + j * FLOATS);
      sums[i][j] = fma_f32(across, splat_f32(x[i][block].sums[half]), sums[i][j]);
    }
  }
  /* One loop over blocks, their digits and their halves: from an inner one the compiler would hoist x, and spill it. */
  int split = p->digits == 2, group_shift = __builtin_ctzll((u64)divide_up(p->group_size, BLOCK));
  int64_t count = problem->k / BLOCK << split;
  if (p->group_size >= BLOCK) {
    for (int64_t i = 0; i < count; i++, codes += (int64_t)QUADS * WIDTH) {
      int64_t block = i >> split;
      fetch_share(next);
      add_digits(rows, sums, x, block, codes, p->scales + (block >> group_shift) * WIDTH,
                 DIGIT_BITS == 8 ? 0 : (int)(i & split) * DIGIT_BITS, 0, QUADS);
    }
  } else {
    for (int64_t i = 0; i < 2 * count; i++) {
      int64_t half = i & 1, block = i >> 1 >> split;
      if (half) fetch_share(next);
      add_digits(rows, sums, x, block, codes + (i >> 1) * QUADS * WIDTH, p->scales + (2 * block + half) * WIDTH,
                 DIGIT_BITS == 8 ? 0 : (int)(i >> 1 & split) * DIGIT_BITS, half * (QUADS / 2), QUADS / 2);
    }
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
    int64_t steps = divide_up(at.rows, TILE_ROWS) * (run->problem->k / BLOCK) * p.digits;
    fetcher next = {codes_of_row(run, at.weight_row + at.column + at.columns),
                    divide_up(WIDTH * run->problem->row_bytes, steps)};
    for (int64_t row = 0; row < at.rows; row += TILE_ROWS) {
      const rounded_block *x[TILE_ROWS]; /* past the last row, the last again */
      for (int i = 0; i < TILE_ROWS; i++)
        x[i] = (rounded_block *)run->shared + (at.x_row + min_i64(row + i, at.rows - 1)) * (run->problem->k / BLOCK);
      int64_t left = at.rows - row;
      if (left <= 2)
        multiply_tile(2, run->problem, &p, x, bias, p.sums + row * WIDTH, &next);
      else if (left <= 4 && TILE_ROWS > 4)
        multiply_tile(4, run->problem, &p, x, bias, p.sums + row * WIDTH, &next);
      else
        multiply_tile(TILE_ROWS, run->problem, &p, x, bias, p.sums + row * WIDTH, &next);
    }
    write_piece(run, &at, p.sums, WIDTH);
  }
}

const quantized_method SIMD_NAME(quantized_panels_int8) = {measure, round_rows, multiply, WIDTH};
#else
const quantized_method SIMD_NAME(quantized_panels_int8) = {0};
#endif
