/* A few rows of x times a transposed quantized weight, which is read once:
 *
 *   y = sum over groups of (scale * sum(code * x) + bias * sum(x))
 *
 * Each lane takes one word of a row's codes at a step. The codes are never put in order: x is laid out to meet them.
 * Codes that straddle words are unpacked to 8 bits: on x86 as they are loaded, and elsewhere a piece at a time. */
#include "cpu/vector/quantized_parts.h"

enum { TOGETHER = 4, PREFETCH_BYTES = 4096, UNPACKS_AS_IT_LOADS = HAS_INT8 };

/* How a vector of codes that straddle words gets a byte for each. Every 16 bytes get the words that hold their codes.
 * The even and the odd codes then each get the two bytes that they lie in, which a product shifts to the upper one. */
typedef struct {
  vi32 words;
  vu8 bytes[2];
  vu16 factors[2];
  int64_t bits;
} unpacker;

static void plan_unpacking(unpacker *u, int bits) {
  u->bits = bits;
  for (int i = 0; i < SIMD_BYTES; i++) {
    int start = i / 16 * 16 * bits / 32, bit = i * bits - start * 32;
    u->words[i / 4] = (start + i / 4 % 4) % FLOATS;
    u->bytes[i % 2][i & -2] = (u8)(bit / 8), u->bytes[i % 2][i | 1] = (u8)(bit / 8 + 1);
    u->factors[i % 2][i / 2] = (u16)(256 >> bit % 8);
  }
}

/* One row of x. Past its end all is zero. */
typedef struct {
  f32 *values; /* for each step, a vector for each code of a word; or for each code of a byte, a vector of i8 */
  f32 *steps;  /* of the rounding to i8, for each word */
  f32 *sums;   /* for each group */
} laid_out_row;

typedef struct {
  int64_t bits, words, groups; /* of a row, once unpacked */
  int group_shift;             /* from a word to its group */
  laid_out_row rows[QUANTIZED_THIN_ROWS];
  f32 *x, *scales, *biases;
  u8 *unpacked;
  const unpacker *unpacking;
  int64_t laid_out_bytes, bytes;
} thin_scratch;

static thin_scratch scratch_at(const quantized_problem *problem, uintptr_t base) {
  thin_scratch s = {.bits = 32 % problem->options.bits ? 8 : problem->options.bits, .groups = problem->groups};
  s.words = problem->k * s.bits / 32;
  s.group_shift = __builtin_ctzll((u64)(s.words / s.groups));
  int64_t words = round_up(s.words, FLOATS), table = (THIN_PIECE_COLUMNS * s.groups + FLOATS) * 4;
  for (int64_t i = 0; i < QUANTIZED_THIN_ROWS; i++) {
    int64_t item_bytes = i < problem->m ? 4 : 0; /* rows that the problem lacks are empty */
    s.rows[i].values = carve(base, &s.bytes, words * 32 / s.bits * item_bytes);
    s.rows[i].steps = carve(base, &s.bytes, words * item_bytes);
    s.rows[i].sums = carve(base, &s.bytes, s.groups * item_bytes);
  }
  s.laid_out_bytes = s.bytes;
  s.x = carve(base, &s.bytes, problem->k * 4);
  s.scales = carve(base, &s.bytes, table);
  s.biases = carve(base, &s.bytes, table);
  s.unpacked = carve(base, &s.bytes,
                     s.bits == problem->options.bits || UNPACKS_AS_IT_LOADS ? 0 : THIN_PIECE_COLUMNS * problem->k);
  return s;
}

static void measure(const quantized_problem *problem, int64_t *row_bytes, int64_t *thread_bytes) {
  *row_bytes = 0;
  *thread_bytes = scratch_at(problem, 0).bytes;
}

/* A code is masked where it lies in its half of the word, so x makes up for its place. */
SIMD_INLINE void lay_out_floats(int bits, const thin_scratch *s, laid_out_row row) {
  const int each = 32 / bits;
  for (int64_t word = 0; word < s->words; word++) {
    f32 *to = row.values + word / FLOATS * FLOATS * each + word % FLOATS;
    UNROLLED for (int64_t i = 0; i < each; i++) to[i * FLOATS] = s->x[word * each + i] / (f32)(1 << i * bits % 16);
  }
  for (int64_t group = 0, size = (int64_t)each << s->group_shift; group < s->groups; group++) {
    vf32 sum = {0};
    for (int64_t i = 0; i < size; i += FLOATS) sum += load_f32(s->x + group * size + i);
    row.sums[group] = sum_lanes(sum);
  }
}

SIMD_INLINE vf32 dot_floats(int bits, vu32 words, const f32 *x) {
  vf32 sums[2];
  const int each = 32 / bits;
  UNROLLED for (int64_t i = 0; i < each; i++) {
    int half = i * bits >= 16;
    vi32 codes = (vi32)(words >> 16 * half & ((1U << bits) - 1) << i * bits % 16);
    vf32 values = __builtin_convertvector(codes, vf32), factors = load_f32(x + i * FLOATS);
    sums[half] = i * bits % 16 ? fma_f32(values, factors, sums[half]) : values * factors;
  }
  return sums[0] + sums[1];
}

#if HAS_INT8
SIMD_INLINE void lay_out_int8(int bits, const thin_scratch *s, laid_out_row row) {
  const int each = 8 / bits, bytes = BLOCK / each;
  for (int64_t block = 0; block < s->words / bits; block++) {
    i8 rounded[BLOCK];
    f32 step = round_block(rounded, s->x + block * BLOCK, &row.sums[block * bits >> s->group_shift]);
    UNROLLED for (int i = 0; i < bits; i++) row.steps[block * bits + i] = step;
    i8 *to = (i8 *)row.values + block * bytes / SIMD_BYTES * SIMD_BYTES * each + block * bytes % SIMD_BYTES;
#pragma omp simd
    for (int i = 0; i < bytes; i++) {
      UNROLLED for (int j = 0; j < each; j++) to[j * SIMD_BYTES + i] = rounded[i * each + j];
    }
  }
}

/* What dot_int8 takes from each code. On AVX2 a pair of products must fit 16 bits. */
SIMD_INLINE int offset_of_codes(int bits, bool straddles) { return bits > DIGIT_BITS && !straddles ? 128 : 0; }

SIMD_INLINE vf32 dot_int8(int bits, bool straddles, vu32 words, const i8 *x) {
  vi32 partial = {0};
#ifdef SIMD_AVX2
  if (offset_of_codes(bits, straddles)) {
    __m256i centred = (__m256i)(words ^ 0x80808080U), signed_x = _mm256_sign_epi8((__m256i)load_i32(x), centred);
    partial = (vi32)_mm256_maddubs_epi16(_mm256_abs_epi8(centred), signed_x);
    return __builtin_convertvector(total_of(partial, 0), vf32);
  }
#endif
  (void)straddles;
  const int each = 8 / bits;
  UNROLLED for (int64_t i = 0; i < each; i++) {
    partial = add_products(partial, words >> i * bits & ((1U << bits) - 1) * 0x01010101U, load_i32(x + i * SIMD_BYTES));
  }
  return __builtin_convertvector(total_of(partial, 0), vf32);
}
#endif

SIMD_INLINE vi32 lane_numbers(void) {
  static const i32 numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load_i32(numbers);
}

/* The first `count` words, then zeros. Nothing after them is read. */
SIMD_INLINE vu32 load_first(const void *from, int count) {
#if defined(SIMD_AVX512)
  return (vu32)_mm512_maskz_loadu_epi32((__mmask16)((1U << count) - 1), from);
#elif defined(SIMD_AVX2)
  return (vu32)_mm256_maskload_epi32(from, (__m256i)(lane_numbers() < count));
#else
  vu32 words = {0};
  memcpy(&words, from, (size_t)count * sizeof(u32));
  return words;
#endif
}

SIMD_INLINE vf32 pick_lanes(vf32 from, vi32 at) {
#if defined(SIMD_AVX512) || defined(SIMD_AVX2)
  return SIMD_PICK(_mm512_permutexvar_ps((__m512i)at, from), _mm256_permutevar8x32_ps(from, (__m256i)at), , );
#else
  return (vf32){from[0], from[0], from[at[2] & 1], from[at[3] & 1]}; /* a group has two words or more */
#endif
}

/* `lanes` words of unpacked codes, then zeros. */
SIMD_INLINE vu32 load_straddling(const unpacker *u, const u8 *from, int lanes) {
  vu32 words = (vu32)pick_lanes((vf32)load_first(from, lanes / 8 * (int)u->bits), u->words);
  vu16 even = (vu16)shuffled(words, (vu32)u->bytes[0]) * u->factors[0];
  vu16 odd = (vu16)shuffled(words, (vu32)u->bytes[1]) * u->factors[1];
  return (vu32)(even >> 8 | (odd & 0xff00)) & ((1U << u->bits) - 1) * 0x01010101U;
}

/* Adds a step of `lanes` words for each of `count` rows. */
SIMD_INLINE void add_step(int bits, bool straddles, bool int8, int count, vf32 *sums, const thin_scratch *s,
                          const laid_out_row *x, const u8 *codes, const f32 *scales, int64_t word, int lanes,
                          bool one_group) {
  vi32 group_of_lane = lane_numbers() >> s->group_shift;
  const int step_bytes = count * SIMD_BYTES;
  const int64_t stored = straddles ? s->unpacking->bits : 8; /* the bits that stand for a byte */
  UNROLLED for (int64_t i = 0; i < step_bytes; i += 64) {
    __builtin_prefetch(codes + (straddles ? word * count * stored >> 1 : word * 4 * count) + PREFETCH_BYTES + i);
  }
  UNROLLED for (int64_t i = 0; i < count; i++) {
    const u8 *from =
        straddles ? codes + i * (s->words * stored >> 1) + (word * stored >> 1) : codes + (i * s->words + word) * 4;
    vu32 words = straddles         ? load_straddling(s->unpacking, from, lanes)
                 : lanes == FLOATS ? load_u32(from)
                                   : load_first(from, lanes);
    const f32 *first = scales + i * s->groups + (word >> s->group_shift);
    vf32 scale = one_group ? splat_f32(*first) : pick_lanes(load_f32(first), group_of_lane);
    if (lanes < FLOATS) scale = select_f32(lane_numbers() < lanes, scale, splat_f32(0));
#if HAS_INT8
    if (int8) {
      vf32 dot = dot_int8(bits, straddles, words, (const i8 *)x->values + word * (32 / bits));
      sums[i] = fma_f32(dot, scale * load_f32(x->steps + word), sums[i]);
    }
#endif
    if (!int8) sums[i] = fma_f32(dot_floats(bits, words, x->values + word * (32 / bits)), scale, sums[i]);
  }
}

SIMD_INLINE void dot_rows(int bits, bool straddles, bool int8, int count, f32 *out, const thin_scratch *s,
                          const laid_out_row *x, const u8 *codes, int64_t row) {
  const f32 *scales = s->scales + row * s->groups, *biases = s->biases + row * s->groups;
  codes += straddles ? row * s->words * s->unpacking->bits / 2 : row * s->words * 4;
  vf32 sums[TOGETHER];
  UNROLLED for (int i = 0; i < count; i++) sums[i] = splat_f32(0);
  for (int64_t group = 0; group < s->groups; group += FLOATS) {
    vi32 within = lane_numbers() < (i32)min_i64(s->groups - group, FLOATS);
    UNROLLED for (int64_t i = 0; i < count; i++) {
      vf32 bias = select_f32(within, load_f32(biases + i * s->groups + group), splat_f32(0));
      sums[i] = fma_f32(bias, load_f32(x->sums + group), sums[i]);
    }
  }
  int64_t word = 0;
  if (1 << s->group_shift >= FLOATS)
    for (; word < s->words; word += FLOATS)
      add_step(bits, straddles, int8, count, sums, s, x, codes, scales, word, FLOATS, true);
  for (; word + FLOATS <= s->words; word += FLOATS)
    add_step(bits, straddles, int8, count, sums, s, x, codes, scales, word, FLOATS, false);
  if (word < s->words)
    add_step(bits, straddles, int8, count, sums, s, x, codes, scales, word, (int)(s->words - word) % FLOATS, false);
  UNROLLED for (int i = 0; i < count; i++) out[row + i] += sum_lanes(sums[i]);
}

SIMD_INLINE void lay_out(int bits, bool int8, const quantized_run *run, const thin_scratch *s, const piece *at) {
  memset(s->rows[0].values, 0, (size_t)s->laid_out_bytes);
  for (int64_t i = 0; i < at->rows; i++) {
    read_x(run, s->x, at->x_row + i);
#if HAS_INT8
    if (int8) lay_out_int8(bits, s, s->rows[i]);
#endif
    if (!int8) lay_out_floats(bits, s, s->rows[i]);
  }
}

/* The scales and biases of a piece. */
SIMD_INLINE void fetch_tables(const quantized_run *run, int64_t first_row) {
  const int64_t row_bytes = run->problem->groups * (int64_t)dtype_size(run->problem->scale_dtype);
  for (int64_t i = first_row * row_bytes; i < (first_row + THIN_PIECE_COLUMNS) * row_bytes; i += 64) {
    __builtin_prefetch(run->scales + i);
    __builtin_prefetch(run->biases + i);
  }
}

/* Each piece fetches for the next. The first one's weights come while x is laid out. */
SIMD_INLINE void fetch_first_piece(const quantized_run *run, const piece *at) {
  fetch_tables(run, at->weight_row + at->column);
  const u8 *codes = codes_of_row(run, at->weight_row + at->column);
  for (int64_t i = 0; i < PREFETCH_BYTES; i += 64) __builtin_prefetch(codes + i);
}

SIMD_INLINE void multiply_piece(int bits, bool straddles, bool int8, const quantized_run *run, const thin_scratch *s,
                                const piece *at) {
  const quantized_problem *problem = run->problem;
  int64_t first = at->weight_row + at->column, groups = at->columns * s->groups;
  read_floats(run, s->scales, run->scales, problem->scale_dtype, first * s->groups, groups);
  read_floats(run, s->biases, run->biases, problem->scale_dtype, first * s->groups, groups);
#if HAS_INT8
  for (int64_t i = 0; int8 && offset_of_codes(bits, straddles) && i < groups; i += FLOATS)
    store_f32(s->biases + i, fma_f32(load_f32(s->scales + i), splat_f32((f32)offset_of_codes(bits, straddles)),
                                     load_f32(s->biases + i)));
#endif
  fetch_tables(run, first + at->columns);
  const u8 *codes = codes_of_row(run, first);
  if (bits == 8 && !UNPACKS_AS_IT_LOADS)
    codes = codes_as_bytes(problem->options.bits, s->unpacked, codes, at->columns * problem->k);
  f32 sums[QUANTIZED_THIN_ROWS][THIN_PIECE_COLUMNS];
  for (int64_t i = 0; i < at->rows; i++) {
    read_bias(run, sums[i], at);
    int64_t row = 0;
    for (; row + TOGETHER <= at->columns; row += TOGETHER)
      dot_rows(bits, straddles, int8, TOGETHER, sums[i], s, &s->rows[i], codes, row);
    for (; row < at->columns; row++) dot_rows(bits, straddles, int8, 1, sums[i], s, &s->rows[i], codes, row);
  }
  write_piece(run, at, sums[0], THIN_PIECE_COLUMNS);
}

/* Each thread lays x out for itself, which costs less than waiting for another to. */
SIMD_INLINE void multiply_pieces(int bits, bool straddles, bool int8, const quantized_run *run, const thin_scratch *s,
                                 int64_t begin, int64_t end) {
  for (int64_t task = begin; task < end; task++) {
    piece at = piece_of(run, task, THIN_PIECE_COLUMNS);
    if (task == begin) fetch_first_piece(run, &at);
    if (task == begin || at.column == 0) lay_out(bits, int8, run, s, &at);
    multiply_piece(bits, straddles, int8, run, s, &at);
  }
}

SIMD_INLINE void multiply_as(bool int8, const quantized_run *run, int64_t begin, int64_t end, int thread) {
  thin_scratch s = scratch_at(run->problem, (uintptr_t)(run->scratch + thread * run->thread_bytes));
  bool straddles = UNPACKS_AS_IT_LOADS && s.bits != run->problem->options.bits;
  unpacker unpacking;
  if (straddles) plan_unpacking(&unpacking, (int)run->problem->options.bits);
  s.unpacking = &unpacking;
  if (s.bits == 2) multiply_pieces(2, false, int8, run, &s, begin, end);
  if (s.bits == 4) multiply_pieces(4, false, int8, run, &s, begin, end);
  if (s.bits == 8 && !straddles) multiply_pieces(8, false, int8, run, &s, begin, end);
  if (straddles) multiply_pieces(8, true, int8, run, &s, begin, end);
}

static void multiply(void *run, int64_t begin, int64_t end, int thread) { multiply_as(false, run, begin, end, thread); }

const quantized_method SIMD_NAME(quantized_thin) = {measure, NULL, multiply, THIN_PIECE_COLUMNS};

#if HAS_INT8
static void multiply_int8(void *run, int64_t begin, int64_t end, int thread) {
  multiply_as(true, run, begin, end, thread);
}

const quantized_method SIMD_NAME(quantized_thin_int8) = {measure, NULL, multiply_int8, THIN_PIECE_COLUMNS};
#else
const quantized_method SIMD_NAME(quantized_thin_int8) = {0};
#endif
