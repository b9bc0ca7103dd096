/* Each link is a function that gets the accumulator as eight vector arguments, which x86-64 and AArch64 pass in
 * registers. It ends by calling the next link, which an optimizing compiler turns into a jump. Without that the calls
 * nest no deeper than the chain is long. The expressions are those of the steps' own loops, so the bits are too. */
#include "cpu/fused/links.h"

#include "cpu/vector/elementary.h"

/* With more vectors, the processor cannot look past one accumulator's divisions to the next one's loads. */
enum { VECTORS = SIMD_BYTES == 64 ? 4 : 8, ELEMENTS = VECTORS * LANES(f32), CHUNK_BYTES = CHUNK * sizeof(f32) };

/* A link with the addresses of its operands in the present row. The mask is 0 for one that stays in its place along
 * the row. */
typedef struct {
  link_code code;
  char *at[LINK_OPERANDS];
  int64_t masks[LINK_OPERANDS];
  const chain_link *source;
} bound_link;

#define PARAMETERS                                                                                                     \
  const bound_link *link, int64_t offset, vf32 a0, vf32 a1, vf32 a2, vf32 a3, vf32 a4, vf32 a5, vf32 a6, vf32 a7
typedef void link_function(PARAMETERS);

/* The statement runs for each vector `i` of the accumulator `acc`. */
#define LINK_FUNCTION(name, width, count, ...)                                                                         \
  static void name##_##width(PARAMETERS) {                                                                             \
    const bound_link own = *link;                                                                                      \
    (void)own;                                                                                                         \
    vf32 acc[] = {a0, a1, a2, a3, a4, a5, a6, a7};                                                                     \
    UNROLLED for (int64_t i = 0; i < (count); i++) { __VA_ARGS__; }                                                    \
    ((link_function *)link[1].code.width)(link + 1, offset, acc[0], acc[1], acc[2], acc[3], acc[4], acc[5], acc[6],    \
                                          acc[7]);                                                                     \
  }
#define LINK(name, ...)                                                                                                \
  LINK_FUNCTION(name, whole, VECTORS, __VA_ARGS__) LINK_FUNCTION(name, chunk, VECTORS_IN_CHUNK(f32), __VA_ARGS__)
#define CODE(name)                                                                                                     \
  { (void (*)(void)) name##_whole, (void (*)(void))name##_chunk }

enum { X, Y, Z };
#define ADDRESS(k, step) (own.at[k] + (offset & own.masks[k]) + i * (step))
#define DENSE(k) load_f32(ADDRESS(k, SIMD_BYTES))
#define SPLAT(k) load_f32(own.at[k])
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
LINK(gate, if (!*own.at[X]) acc[i] = EITHER(Y))

LINK(save, store_f32(ADDRESS(X, SIMD_BYTES), acc[i]))
LINK(fetch, if (i % VECTORS_IN_CHUNK(f32) == 0) __builtin_prefetch(ADDRESS(X, SIMD_BYTES), 0, 2))

static void end(PARAMETERS) {
  (void)link, (void)offset;
  (void)a0, (void)a1, (void)a2, (void)a3, (void)a4, (void)a5, (void)a6, (void)a7;
}

static void run_row(const bound_link *first, int64_t bytes) {
  const vf32 o = splat_f32(0);
  int64_t offset = 0;
  for (; offset + VECTORS * SIMD_BYTES <= bytes; offset += VECTORS * SIMD_BYTES)
    ((link_function *)first->code.whole)(first, offset, o, o, o, o, o, o, o, o);
  for (; offset < bytes; offset += CHUNK_BYTES)
    ((link_function *)first->code.chunk)(first, offset, o, o, o, o, o, o, o, o);
}

static void run_chain(const chain_link *links, int count, const view *views, int rows, int chunks) {
  bound_link bound[MOST_LINKS + 1];
  for (int i = 0; i < count; i++) {
    bound[i].code = links[i].code, bound[i].source = &links[i];
    for (int k = 0; k < links[i].operand_count; k++)
      bound[i].masks[k] = views[links[i].operands[k]].chunk_stride ? -1 : 0;
  }
  bound[count].code = (link_code){(void (*)(void))end, (void (*)(void))end};
  for (int64_t row = 0; row < rows; row++) {
    for (int i = 0; i < count; i++)
      for (int k = 0; k < links[i].operand_count; k++) {
        const view *values = &views[links[i].operands[k]];
        bound[i].at[k] = values->at + row * values->row_stride;
      }
    run_row(bound, (int64_t)chunks * CHUNK_BYTES);
  }
}

const link_loops SIMD_NAME(chain_links) = {.elements = ELEMENTS,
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
