/* Vectors of f32 to and from as many f16 or bf16. */
#ifndef SINTER_CPU_HALVES_H
#define SINTER_CPU_HALVES_H

#include "base/dtype.h"
#include "cpu/vector/simd.h"

typedef u16 vhalves __attribute__((vector_size(SIMD_BYTES / 2)));

SIMD_INLINE vhalves load_halves(const u16 *from) {
  vhalves halves;
  memcpy(&halves, from, sizeof halves);
  return halves;
}

SIMD_INLINE vf32 load_bf16_as_f32(const u16 *from) {
  vhalves halves = load_halves(from);
  return (vf32)((vu32)SIMD_PICK(_mm512_cvtepu16_epi32((__m256i)halves), _mm256_cvtepu16_epi32((__m128i)halves),
                                vmovl_u16(halves), __builtin_convertvector(halves, vu32))
                << 16);
}

SIMD_INLINE void store_f32_as_bf16(u16 *to, vf32 value) {
  vu32 bits = (vu32)value;
  vu32 rounded = select_u32((bits & 0x7fffffffU) > 0x7f800000U, bits | 0x400000U, bits + 0x7fffU + (bits >> 16 & 1U));
  vhalves halves = __builtin_convertvector(rounded >> 16, vhalves);
  memcpy(to, &halves, sizeof halves);
}

SIMD_INLINE vf32 load_f16_as_f32(const u16 *from) {
  vhalves h = load_halves(from);
  return SIMD_PICK(_mm512_cvtph_ps((__m256i)h), _mm256_cvtph_ps((__m128i)h), vcvt_f32_f16(vreinterpret_f16_u16(h)),
                   ((vf32){f16_to_f32(h[0]), f16_to_f32(h[1]), f16_to_f32(h[2]), f16_to_f32(h[3])}));
}

SIMD_INLINE void store_f32_as_f16(u16 *to, vf32 v) {
  vhalves halves = (vhalves)SIMD_PICK(
      _mm512_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT), _mm256_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT), vcvt_f16_f32(v),
      ((vhalves){f32_to_f16(v[0]), f32_to_f16(v[1]), f32_to_f16(v[2]), f32_to_f16(v[3])}));
  memcpy(to, &halves, sizeof halves);
}

#endif
