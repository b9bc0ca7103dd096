/* The links are the cases of one function, so that the accumulator stays in its registers, and each ends by jumping to
 * the next. The expressions are those of the steps' own loops, so the bits are too. */
#include "cpu/fused/links.h"

#include "cpu/vector/elementary.h"

enum {
  VECTORS = SIMD_BYTES == 64 ? 16 : 8,
  CHUNK_BYTES = CHUNK * sizeof(f32),
  CHUNK_VECTORS = VECTORS_IN_CHUNK(f32),
  GROUP = SIMD_BYTES == 16 ? 2 : 4, /* the chunks that a link takes at once when they lie apart */
  NARROW_CHUNKS = 16                /* rows with fewer are not worth binding one by one */
};

/* A link with the addresses of its operands in the present row. The mask is 0 for one that stays in its place along
 * the row, and the step leads from one chunk of a group to the next. */
typedef struct {
  link_code code;
  char *at[LINK_OPERANDS];
  int64_t masks[LINK_OPERANDS], steps[LINK_OPERANDS];
  const chain_link *source;
  int64_t row_strides[LINK_OPERANDS];
} bound_link;

enum { X, Y, Z };
#define SPLAT_ADDRESS(k) (own.at[k] + (apart ? i / CHUNK_VECTORS * own.steps[k] : 0))
#define ADDRESS(k, step) (SPLAT_ADDRESS(k) + (offset & own.masks[k]) + (apart ? i % CHUNK_VECTORS : i) * (step))
#define DENSE(k) load_f32(ADDRESS(k, SIMD_BYTES))
#define SPLAT(k) load_f32(SPLAT_ADDRESS(k))
#define EITHER(k) load_f32(ADDRESS(k, own.source->is_splat[k] ? 0 : SIMD_BYTES))

#define LEAF_TERMS(X_, ...) X_(X, DENSE(X), __VA_ARGS__) X_(SPLAT, SPLAT(X), __VA_ARGS__)
#define ALL_TERMS(X_, ...)                                                                                             \
  LEAF_TERMS(X_, __VA_ARGS__)                                                                                          \
  X_(X_PLUS_Y, DENSE(X) + DENSE(Y), __VA_ARGS__)                                                                       \
  X_(X_PLUS_SPLAT, DENSE(X) + SPLAT(Y), __VA_ARGS__)                                                                   \
  X_(X_MINUS_Y, DENSE(X) - DENSE(Y), __VA_ARGS__)                                                                      \
  X_(X_MINUS_SPLAT, DENSE(X) - SPLAT(Y), __VA_ARGS__)                                                                  \
  X_(X_TIMES_Y, DENSE(X) * DENSE(Y), __VA_ARGS__)                                                                      \
  X_(X_TIMES_SPLAT, DENSE(X) * SPLAT(Y), __VA_ARGS__)                                                                  \
  X_(SPLAT_MINUS_X, SPLAT(Y) - DENSE(X), __VA_ARGS__)
#define ALL_JOINS(X_, with)                                                                                            \
  ALL_TERMS(X_, with, REPLACE, term)                                                                                   \
  ALL_TERMS(X_, with, ADD, acc[i] + term)                                                                              \
  ALL_TERMS(X_, with, SUBTRACT, acc[i] - term)                                                                         \
  ALL_TERMS(X_, with, SUBTRACT_FROM, term - acc[i])                                                                    \
  ALL_TERMS(X_, with, MULTIPLY, acc[i] * term)                                                                         \
  ALL_TERMS(X_, with, DIVIDE, acc[i] / term)                                                                           \
  ALL_TERMS(X_, with, DIVIDE_INTO, term / acc[i])                                                                      \
  LEAF_TERMS(X_, with, MAXIMUM, maximum_f32(acc[i], term))                                                             \
  LEAF_TERMS(X_, with, MINIMUM, minimum_f32(acc[i], term))                                                             \
  LEAF_TERMS(X_, with, EQUAL, indicator(acc[i] == term))                                                               \
  LEAF_TERMS(X_, with, NOT_EQUAL, indicator(acc[i] != term))                                                           \
  LEAF_TERMS(X_, with, LESS, indicator(acc[i] < term))                                                                 \
  LEAF_TERMS(X_, with, GREATER, indicator(term < acc[i]))                                                              \
  LEAF_TERMS(X_, with, LESS_EQUAL, indicator(acc[i] <= term))                                                          \
  LEAF_TERMS(X_, with, GREATER_EQUAL, indicator(term <= acc[i]))

SIMD_INLINE vf32 indicator(vi32 mask) { return (vf32)(mask & (vi32)splat_f32(1)); }

SIMD_INLINE vf32 root_of_lanes(vf32 value) {
  UNROLLED for (int lane = 0; lane < LANES(f32); lane++) value[lane] = sqrtf(value[lane]);
  return value;
}

/* Calls LINK(name, statement) for each link. The statement runs for each vector `i` of the accumulator `acc`. */
#define JOIN_LINK(form, value, LINK, join, result) LINK(join##_##form, const vf32 term = (value); acc[i] = (result))
#define ALL_LINKS(LINK)                                                                                                \
  ALL_JOINS(JOIN_LINK, LINK)                                                                                           \
  LINK(root, acc[i] = SIMD_PICK(_mm512_sqrt_ps, _mm256_sqrt_ps, vsqrtq_f32, root_of_lanes)(acc[i]))                    \
  LINK(negate, acc[i] = -acc[i])                                                                                       \
  LINK(magnitude, acc[i] = abs_f32(acc[i]))                                                                            \
  LINK(exp, acc[i] = exp_f32(acc[i]))                                                                                  \
  LINK(log, acc[i] = log_f32(acc[i]))                                                                                  \
  LINK(tanh, acc[i] = tanh_f32(acc[i]))                                                                                \
  LINK(erf, acc[i] = erf_f32(acc[i]))                                                                                  \
  LINK(square, acc[i] *= acc[i])                                                                                       \
  LINK(rectify, acc[i] = rectify_f32(acc[i]))                                                                          \
  LINK(equal, acc[i] = select_f32(acc[i] == EITHER(X), EITHER(Y), EITHER(Z)))                                          \
  LINK(not_equal, acc[i] = select_f32(acc[i] == EITHER(X), EITHER(Z), EITHER(Y)))                                      \
  LINK(less, acc[i] = select_f32(acc[i] < EITHER(X), EITHER(Y), EITHER(Z)))                                            \
  LINK(less_equal, acc[i] = select_f32(acc[i] <= EITHER(X), EITHER(Y), EITHER(Z)))                                     \
  LINK(gate, if (!*SPLAT_ADDRESS(X)) acc[i] = EITHER(Y))                                                               \
  LINK(save, store_f32(ADDRESS(X, SIMD_BYTES), acc[i]))                                                                \
  LINK(fetch, if (i % CHUNK_VECTORS == 0) __builtin_prefetch(ADDRESS(X, SIMD_BYTES), 0, 2))

#define NUMBER(name, ...) CODE_##name,
enum { CODE_end = NO_LINK, ALL_LINKS(NUMBER) };

#define LABEL(name, ...) &&name##_case,
#define CASE(name, ...)                                                                                                \
  name##_case : {                                                                                                      \
    __asm__(""); /* Clang unrolls no loop that begins right at such a label */                                         \
    const bound_link own = *link;                                                                                      \
    (void)own;                                                                                                         \
    UNROLLED for (int64_t i = 0; i < count; i++) { __VA_ARGS__; }                                                      \
    goto *labels[(++link)->code];                                                                                      \
  }

#pragma GCC diagnostic ignored "-Wpedantic" /* for the addresses of labels */

/* Runs the chain at every `stride` chunks from `begin` to before `end`. */
#define SWEEP(name, vectors, lie_apart)                                                                                \
  static void name(const bound_link *first, int64_t begin, int64_t end, int64_t stride) {                              \
    static const void *const labels[] = {&&finished, ALL_LINKS(LABEL)};                                                \
    enum { count = (vectors), apart = (lie_apart) };                                                                   \
    vf32 acc[count] = {0};                                                                                             \
    const bound_link *link = first;                                                                                    \
    int64_t offset = (begin - stride) * CHUNK_BYTES;                                                                   \
  finished:                                                                                                            \
    if ((offset += stride * CHUNK_BYTES) >= end * CHUNK_BYTES) return;                                                 \
    link = first;                                                                                                      \
    goto *labels[link->code];                                                                                          \
    ALL_LINKS(CASE)                                                                                                    \
  }
SWEEP(sweep_whole, VECTORS, false)
SWEEP(sweep_groups, GROUP *CHUNK_VECTORS, true)

typedef struct {
  int count;
  int64_t row; /* that the links' addresses are in */
  const view *views;
  bound_link bound[MOST_LINKS + 1];
} chain;

static inline void go_to_row(chain *self, int64_t row) {
  const int64_t down = row - self->row;
  for (bound_link *link = self->bound, *last = link + self->count; down && link < last; link++) {
    UNROLLED for (int k = 0; k < LINK_OPERANDS; k++) link->at[k] += down * link->row_strides[k];
  }
  self->row = row;
}

/* A group's chunks lie `down` rows and `along` chunks apart. With neither, one chunk is computed several times over.
 * A value that only the chain uses has no strides, and room for a whole accumulator. */
static void bind_steps(chain *self, int64_t down, int64_t along) {
  for (int i = 0; i < self->count; i++)
    for (int k = 0; k < self->bound[i].source->operand_count; k++) {
      const view *values = &self->views[self->bound[i].source->operands[k]];
      const bool is_inner = !values->chunk_stride && !self->bound[i].source->is_splat[k];
      self->bound[i].steps[k] = is_inner ? CHUNK_BYTES : down * values->row_stride + along * values->chunk_stride;
    }
}

/* Groups cover the chunks from `begin` to before `end` in those rows. */
static void run_groups(chain *self, int64_t down, int64_t along, int64_t row, int64_t end_row, int64_t begin,
                       int64_t end) {
  if (row == end_row || begin == end) return;
  bind_steps(self, down, along);
  for (; row < end_row; row += down ? GROUP : 1) {
    go_to_row(self, row);
    sweep_groups(self->bound, begin, end, along ? GROUP : 1);
  }
}

/* Whole accumulators go along the rows. What they leave of each is taken from several rows at once, if there are any.
 * Where memory is far, the processor must see past one accumulator to the next one's loads, so it takes only a group.
 */
static void run_chain(const chain_link *links, int count, const view *views, int rows, int chunks, bool is_far) {
  chain self;
  const view unused = {(char *)&self, 0, 0};
  self.count = count, self.row = 0, self.views = views;
  for (int i = 0; i < count; i++) {
    bound_link *bound = &self.bound[i];
    bound->code = links[i].code, bound->source = &links[i];
    UNROLLED for (int k = 0; k < LINK_OPERANDS; k++) {
      const view *values = k < links[i].operand_count ? &views[links[i].operands[k]] : &unused;
      bound->at[k] = values->at, bound->row_strides[k] = values->row_stride,
      bound->masks[k] = values->chunk_stride ? -1 : 0;
    }
  }
  self.bound[self.count].code = CODE_end;
  const int each = VECTORS / CHUNK_VECTORS, grouped_rows = rows / GROUP * GROUP,
            whole = is_far && each > GROUP ? 0 : chunks / each * each;
  const int first_along = chunks < NARROW_CHUNKS ? grouped_rows : 0, grouped = chunks / GROUP * GROUP;
  for (int row = first_along; row < rows && whole; row++) {
    go_to_row(&self, row);
    sweep_whole(self.bound, 0, whole, each);
  }
  run_groups(&self, 0, 1, first_along, rows, whole, grouped);
  run_groups(&self, 1, 0, 0, grouped_rows, first_along ? 0 : grouped, chunks);
  run_groups(&self, 0, 0, grouped_rows, rows, grouped, chunks);
}

#define JOIN_ENTRY(form, value, prefix, join, result) [JOIN_##join][TERM_##form] = prefix##join##_##form,
const link_loops SIMD_NAME(chain_links) = {.elements = VECTORS * LANES(f32),
                                           .group = GROUP,
                                           .joins = {ALL_JOINS(JOIN_ENTRY, CODE_)},
                                           .functions = {[OP_SQRT] = CODE_root,
                                                         [OP_NEG] = CODE_negate,
                                                         [OP_ABS] = CODE_magnitude,
                                                         [OP_EXP] = CODE_exp,
                                                         [OP_LOG] = CODE_log,
                                                         [OP_TANH] = CODE_tanh,
                                                         [OP_ERF] = CODE_erf},
                                           .choices = {[OP_EQUAL] = CODE_equal,
                                                       [OP_NOT_EQUAL] = CODE_not_equal,
                                                       [OP_LESS] = CODE_less,
                                                       [OP_LESS_EQUAL] = CODE_less_equal},
                                           .square = CODE_square,
                                           .rectify = CODE_rectify,
                                           .gate = CODE_gate,
                                           .save = CODE_save,
                                           .fetch = CODE_fetch,
                                           .run = run_chain};
