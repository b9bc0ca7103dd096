/* Each link is a function that gets the accumulator as eight vector arguments, which x86-64 and AArch64 pass in
 * registers. It ends by calling the next link, which an optimizing compiler turns into a jump. Without that the calls
 * nest no deeper than the chain is long. The expressions are those of the steps' own loops, so the bits are too. */
#include "cpu/fused/links.h"

#include "cpu/vector/elementary.h"

enum {
  VECTORS = 8,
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

#define PARAMETERS                                                                                                     \
  const bound_link *link, int64_t offset, vf32 a0, vf32 a1, vf32 a2, vf32 a3, vf32 a4, vf32 a5, vf32 a6, vf32 a7
typedef void link_function(PARAMETERS);

/* The statement runs for each vector `i` of the accumulator `acc`. */
#define LINK_FUNCTION(name, width, count, lie_apart, ...)                                                              \
  static void name##_##width(PARAMETERS) {                                                                             \
    const bound_link own = *link;                                                                                      \
    const bool apart = (lie_apart);                                                                                    \
    (void)own, (void)apart;                                                                                            \
    vf32 acc[] = {a0, a1, a2, a3, a4, a5, a6, a7};                                                                     \
    UNROLLED for (int64_t i = 0; i < (count); i++) { __VA_ARGS__; }                                                    \
    ((link_function *)link[1].code.width)(link + 1, offset, acc[0], acc[1], acc[2], acc[3], acc[4], acc[5], acc[6],    \
                                          acc[7]);                                                                     \
  }
#define LINK(name, ...)                                                                                                \
  LINK_FUNCTION(name, whole, VECTORS, false, __VA_ARGS__)                                                              \
  LINK_FUNCTION(name, group, (int64_t)GROUP *CHUNK_VECTORS, true, __VA_ARGS__)
#define CODE(name)                                                                                                     \
  { (void (*)(void)) name##_whole, (void (*)(void))name##_group }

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
#define ALL_JOINS(X_)                                                                                                  \
  ALL_TERMS(X_, REPLACE, term)                                                                                         \
  ALL_TERMS(X_, ADD, acc[i] + term)                                                                                    \
  ALL_TERMS(X_, SUBTRACT, acc[i] - term)                                                                               \
  ALL_TERMS(X_, SUBTRACT_FROM, term - acc[i])                                                                          \
  ALL_TERMS(X_, MULTIPLY, acc[i] * term)                                                                               \
  ALL_TERMS(X_, DIVIDE, acc[i] / term)                                                                                 \
  ALL_TERMS(X_, DIVIDE_INTO, term / acc[i])                                                                            \
  LEAF_TERMS(X_, MAXIMUM, maximum_f32(acc[i], term))                                                                   \
  LEAF_TERMS(X_, MINIMUM, minimum_f32(acc[i], term))                                                                   \
  LEAF_TERMS(X_, EQUAL, indicator(acc[i] == term))                                                                     \
  LEAF_TERMS(X_, NOT_EQUAL, indicator(acc[i] != term))                                                                 \
  LEAF_TERMS(X_, LESS, indicator(acc[i] < term))                                                                       \
  LEAF_TERMS(X_, GREATER, indicator(term < acc[i]))                                                                    \
  LEAF_TERMS(X_, LESS_EQUAL, indicator(acc[i] <= term))                                                                \
  LEAF_TERMS(X_, GREATER_EQUAL, indicator(term <= acc[i]))

SIMD_INLINE vf32 indicator(vi32 mask) { return (vf32)(mask & (vi32)splat_f32(1)); }

#define JOIN_LINK(form, value, join, result) LINK(join##_##form, const vf32 term = (value); acc[i] = (result))
#define JOIN_ENTRY(form, value, join, result) [JOIN_##join][TERM_##form] = CODE(join##_##form),
ALL_JOINS(JOIN_LINK)

SIMD_INLINE vf32 root_of_lanes(vf32 value) {
  UNROLLED for (int lane = 0; lane < LANES(f32); lane++) value[lane] = sqrtf(value[lane]);
  return value;
}

LINK(root, acc[i] = SIMD_PICK(_mm512_sqrt_ps, _mm256_sqrt_ps, vsqrtq_f32, root_of_lanes)(acc[i]))
LINK(negate, acc[i] = -acc[i])
LINK(magnitude, acc[i] = abs_f32(acc[i]))
LINK(exp, acc[i] = exp_f32(acc[i]))
LINK(log, acc[i] = log_f32(acc[i]))
LINK(tanh, acc[i] = tanh_f32(acc[i]))
LINK(erf, acc[i] = erf_f32(acc[i]))
LINK(square, acc[i] *= acc[i])
LINK(rectify, acc[i] = rectify_f32(acc[i]))

LINK(equal, acc[i] = select_f32(acc[i] == EITHER(X), EITHER(Y), EITHER(Z)))
LINK(not_equal, acc[i] = select_f32(acc[i] == EITHER(X), EITHER(Z), EITHER(Y)))
LINK(less, acc[i] = select_f32(acc[i] < EITHER(X), EITHER(Y), EITHER(Z)))
LINK(less_equal, acc[i] = select_f32(acc[i] <= EITHER(X), EITHER(Y), EITHER(Z)))
LINK(gate, if (!*SPLAT_ADDRESS(X)) acc[i] = EITHER(Y))

LINK(save, store_f32(ADDRESS(X, SIMD_BYTES), acc[i]))
LINK(fetch, if (i % CHUNK_VECTORS == 0) __builtin_prefetch(ADDRESS(X, SIMD_BYTES), 0, 2))

static void end(PARAMETERS) {
  (void)link, (void)offset;
  (void)a0, (void)a1, (void)a2, (void)a3, (void)a4, (void)a5, (void)a6, (void)a7;
}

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

/* Runs the chain at every `apart` chunks from `begin` to before `end`. */
static inline void sweep(const chain *self, void (*first)(void), int64_t begin, int64_t end, int64_t apart) {
  const vf32 o = splat_f32(0);
  for (int64_t chunk = begin; chunk < end; chunk += apart)
    ((link_function *)first)(self->bound, chunk * CHUNK_BYTES, o, o, o, o, o, o, o, o);
}

/* Groups cover the chunks from `begin` to before `end` in those rows. */
static void run_groups(chain *self, int64_t down, int64_t along, int64_t row, int64_t end_row, int64_t begin,
                       int64_t end) {
  if (row == end_row || begin == end) return;
  bind_steps(self, down, along);
  for (; row < end_row; row += down ? GROUP : 1) {
    go_to_row(self, row);
    sweep(self, self->bound->code.group, begin, end, along ? GROUP : 1);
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
  self.bound[self.count].code = (link_code){(void (*)(void))end, (void (*)(void))end};
  const int each = VECTORS / CHUNK_VECTORS, grouped_rows = rows / GROUP * GROUP,
            whole = is_far && each > GROUP ? 0 : chunks / each * each;
  const int first_along = chunks < NARROW_CHUNKS ? grouped_rows : 0, grouped = chunks / GROUP * GROUP;
  for (int row = first_along; row < rows && whole; row++) {
    go_to_row(&self, row);
    sweep(&self, self.bound->code.whole, 0, whole, each);
  }
  run_groups(&self, 0, 1, first_along, rows, whole, grouped);
  run_groups(&self, 1, 0, 0, grouped_rows, first_along ? 0 : grouped, chunks);
  run_groups(&self, 0, 0, grouped_rows, rows, grouped, chunks);
}

const link_loops SIMD_NAME(chain_links) = {.elements = VECTORS * LANES(f32),
                                           .group = GROUP,
                                           .joins = {ALL_JOINS(JOIN_ENTRY)},
                                           .functions = {[OP_SQRT] = CODE(root),
                                                         [OP_NEG] = CODE(negate),
                                                         [OP_ABS] = CODE(magnitude),
                                                         [OP_EXP] = CODE(exp),
                                                         [OP_LOG] = CODE(log),
                                                         [OP_TANH] = CODE(tanh),
                                                         [OP_ERF] = CODE(erf)},
                                           .choices = {[OP_EQUAL] = CODE(equal),
                                                       [OP_NOT_EQUAL] = CODE(not_equal),
                                                       [OP_LESS] = CODE(less),
                                                       [OP_LESS_EQUAL] = CODE(less_equal)},
                                           .square = CODE(square),
                                           .rectify = CODE(rectify),
                                           .gate = CODE(gate),
                                           .save = CODE(save),
                                           .fetch = CODE(fetch),
                                           .run = run_chain};
