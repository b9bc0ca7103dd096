/* The transcendental functions: the commonest inline, and the others from SLEEF or, without it, from libm. */
#define FETCHES MOST_FETCHES
#include "cpu/vector/elementary.h"

VECTOR_LOOP(loop_exp_f32, f32, exp_f32(a))
VECTOR_LOOP(loop_exp_of_difference, f32, exp_f32(a - b))
VECTOR_LOOP(loop_log_f32, f32, log_f32(a))
VECTOR_LOOP(loop_tanh_f32, f32, tanh_f32(a))
VECTOR_LOOP(loop_erf_f32, f32, erf_f32(a))

#define LIBM_f32(name) name##f
#define LIBM_f64(name) name

#if defined(SINTER_HAS_SLEEF) && !defined(SIMD_PORTABLE)
#include <sleef.h>

/* The "finz" versions give a lane the same bits whatever the other lanes hold. */
#define SLEEF_f32(name)                                                                                                \
  SIMD_PICK(Sleef_finz_##name##f16_u10avx512f, Sleef_finz_##name##f8_u10avx2, Sleef_finz_##name##f4_u10advsimd, )
#define SLEEF_f64(name)                                                                                                \
  SIMD_PICK(Sleef_finz_##name##d8_u10avx512f, Sleef_finz_##name##d4_u10avx2, Sleef_finz_##name##d2_u10advsimd, )

/* NOLINTBEGIN(bugprone-macro-parentheses): a list of arguments cannot stand in parentheses */
/* Several of SLEEF's functions overflow before their results do, so the lanes that are `suspect` go to libm. */
#define CHECKED(name, T, suspect, arguments, lane_arguments)                                                           \
  __extension__({                                                                                                      \
    v##T result = SLEEF_##T(name) arguments;                                                                           \
    const __typeof__(result < 0) redone = suspect;                                                                     \
    if (any_lane((vi32)redone))                                                                                        \
      for (int lane = 0; lane < LANES(T); lane++)                                                                      \
        result[lane] = redone[lane] ? LIBM_##T(name) lane_arguments : result[lane];                                    \
    result;                                                                                                            \
  })
/* NOLINTEND(bugprone-macro-parentheses) */
#define UNARY(name, T, limit)                                                                                          \
  static __attribute__((noinline)) v##T vector_##name##_##T(v##T a) {                                                  \
    return CHECKED(name, T, abs_##T(a) > (T)(limit), (a), (a[lane]));                                                  \
  }                                                                                                                    \
  VECTOR_LOOP(loop_##name##_##T, T, vector_##name##_##T(a))
#define BINARY(name, T)                                                                                                \
  static __attribute__((noinline)) v##T vector_##name##_##T(v##T a, v##T b) {                                          \
    return CHECKED(name, T, abs_##T(result) == (T)INFINITY, (a, b), (a[lane], b[lane]));                               \
  }                                                                                                                    \
  VECTOR_LOOP(loop_##name##_##T, T, vector_##name##_##T(a, b))
#else
#define UNARY(name, T, limit) LANE_LOOP_1(loop_##name##_##T, T, T, LIBM_##T(name)(a))
#define BINARY(name, T) LANE_LOOP_2(loop_##name##_##T, T, T, LIBM_##T(name)(a, b))
#endif

#define UNARIES(name, f32_limit, f64_limit) UNARY(name, f32, f32_limit) UNARY(name, f64, f64_limit)
UNARY(exp, f64, 709)
UNARY(log, f64, INFINITY)
UNARY(tanh, f64, INFINITY)
UNARY(erf, f64, INFINITY)
UNARIES(expm1, 88, 709)
UNARIES(log1p, 1e38, 1e307)
UNARIES(sin, INFINITY, INFINITY)
UNARIES(cos, INFINITY, INFINITY)
UNARIES(tan, INFINITY, INFINITY)
UNARIES(asin, INFINITY, INFINITY)
UNARIES(acos, INFINITY, INFINITY)
UNARIES(atan, 1e18, 1e150)
UNARIES(sinh, 88, 709)
UNARIES(cosh, 88, 709)
UNARIES(asinh, 1e18, 1e150)
UNARIES(acosh, 1e18, 1e150)
UNARIES(atanh, INFINITY, INFINITY)
BINARY(pow, f32)
BINARY(pow, f64)
BINARY(atan2, f32)
BINARY(atan2, f64)
/* SLEEF's is undefined for huge quotients. */
LANE_LOOP_2(loop_fmod_f32, f32, f32, fmodf(a, b))
LANE_LOOP_2(loop_fmod_f64, f64, f64, fmod(a, b))

#define ROW(NAME, name) [OP_##NAME] = {[SN_F32] = loop_##name##_f32, [SN_F64] = loop_##name##_f64}
const function_loops SIMD_NAME(tile_functions) = {
    {ROW(EXP, exp),     ROW(EXPM1, expm1), ROW(LOG, log),   ROW(LOG1P, log1p), ROW(SIN, sin),
     ROW(COS, cos),     ROW(TAN, tan),     ROW(ASIN, asin), ROW(ACOS, acos),   ROW(ATAN, atan),
     ROW(SINH, sinh),   ROW(COSH, cosh),   ROW(TANH, tanh), ROW(ASINH, asinh), ROW(ACOSH, acosh),
     ROW(ATANH, atanh), ROW(ERF, erf),     ROW(FMOD, fmod), ROW(POW, pow),     ROW(ATAN2, atan2)},
    loop_exp_of_difference};
