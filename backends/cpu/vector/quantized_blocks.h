/* Decoding a block format of base/weight_format.h in vectors. A run is 32 values, and a step is one run for each 16
 * bytes of a vector. The format and the step's place in its block must be constants: every index, shift and mask below
 * is then worked out by the compiler, and a few instructions are left. */
#ifndef SINTER_CPU_QUANTIZED_BLOCKS_H
#define SINTER_CPU_QUANTIZED_BLOCKS_H

#include "cpu/vector/halves.h"
#include "cpu/vector/quantized_parts.h"

enum { HALF = BLOCK / 2, RUNS = SIMD_BYTES / HALF, STEP = RUNS * BLOCK };

#define EACH_LANE UNROLLED for (int lane = 0; lane < FLOATS; lane++)

/* For the first and the second half of each run: its codes, none of them negative, and in the same lanes their scale
 * and their bias. A value is scale * (code - unsigned_zero(format->codes)) + bias. */
typedef struct {
  vu32 codes[2];
  vf32 scales[2], biases[2];
} decoded_step;

typedef struct {
  int byte, shift, bits;
} bit_place;

SIMD_INLINE bit_place place_in(bit_field field, int index) {
  if (!field.bits) return (bit_place){0};
  int in_byte = 8 / field.bits;
  return (bit_place){field.at + index / field.span / in_byte * field.span + index % field.span,
                     index / field.span % in_byte * field.bits, field.bits};
}

#ifdef SIMD_AVX512
/* Pair `i` of the result is the two bytes at the even offset `places[i]`, which rise by less than 128. `size` bytes may
 * be read. Loads begin at the step's first byte where they can, so that its fields share them. */
SIMD_INLINE __m512i load_pairs(const u8 *at, const int *places, int count, int size) {
  int last = 0;
  _Pragma("GCC unroll 32") for (int i = 0; i < count; i++) last = places[i] > last ? places[i] : last;
  const int reach = last - places[0] < SIMD_BYTES ? SIMD_BYTES : 2 * SIMD_BYTES;
  const int first = last < reach ? 0 : places[0] < size - reach ? places[0] : size - reach;
  const int second = first + 2 * SIMD_BYTES < size ? first + SIMD_BYTES : size - SIMD_BYTES;
  vu16 order = {0};
  _Pragma("GCC unroll 32") for (int i = 0; i < count; i++) {
    order[i] = (u16)((places[i] < first + SIMD_BYTES ? places[i] - first : places[i] - second + SIMD_BYTES) / 2);
  }
  __m512i start = (__m512i)load_u32(at + first);
  return reach == SIMD_BYTES ? _mm512_permutexvar_epi16((__m512i)order, start)
                             : _mm512_permutex2var_epi16(start, (__m512i)order, (__m512i)load_u32(at + second));
}
#endif

/* `bytes`, up to 16, from each of four offsets, or as many as there are runs. `size` bytes may be read. */
SIMD_INLINE vu32 load_runs(const u8 *at, const int offsets[4], int bytes, int size) {
#if defined(SIMD_AVX512)
  int places[2 * FLOATS];
  _Pragma("GCC unroll 32") for (int i = 0; i < 2 * FLOATS; i++) places[i] = offsets[i / 8] + 2 * i % bytes;
  return (vu32)load_pairs(at, places, 2 * FLOATS, size);
#elif defined(SIMD_AVX2)
  (void)bytes, (void)size;
  if (offsets[0] == offsets[1])
    return (vu32)_mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)(at + offsets[0])));
  return (vu32)_mm256_loadu2_m128i((const void *)(at + offsets[1]), (const void *)(at + offsets[0]));
#else
  (void)bytes, (void)size;
  return load_u32(at + offsets[0]);
#endif
}

/* `codes` plus `amount` in each byte in which `flags` has the one bit that `bits` has. */
SIMD_INLINE vu32 added_where(vu32 codes, vu32 flags, vu32 bits, int amount) {
#ifdef SIMD_AVX512
  __mmask64 where = _mm512_test_epi8_mask((__m512i)flags, (__m512i)bits);
  return (vu32)_mm512_mask_add_epi8((__m512i)codes, where, (__m512i)codes, _mm512_set1_epi8((char)amount));
#else
  return codes | (vu32)(((vu8)(flags & bits) == (vu8)bits) & (i8)amount);
#endif
}

/* `codes` with a field's bits moved `up`, for one half of each run from run `first` on. */
SIMD_INLINE vu32 with_field(vu32 codes, const weight_format *format, bit_field field, const u8 *at, int first, int half,
                            int up) {
  int offsets[4] = {0};
  vu32 shifts = {0}, order = {0}, bit = {0};
  EACH_LANE {
    int value = (first + lane / 4) * BLOCK + half * HALF;
    bit_place place = place_in(field, value % format->values);
    offsets[lane / 4] = value / format->values * format->bytes + (field.span == 1 ? field.at : place.byte);
    shifts[lane] = (u32)place.shift;
    order[lane] = (u32)(2 * half + lane / 2 % 2) * 0x01010101U, bit[lane] = 0x08040201U << lane % 2 * 4;
  }
  vu32 bytes = load_runs(at, offsets, field.span == 1 ? 4 : HALF,
                         format->values == BLOCK ? RUNS * format->bytes : format->bytes);
  if (field.span == 1) return added_where(codes, shuffled(bytes, order), bit, 1 << up);
  if (field.bits == 8) return bytes ^ 0x80808080U;
  return codes | (bytes >> shifts << up & (((1U << field.bits) - 1) << up) * 0x01010101U);
}

SIMD_INLINE u16 bits_of_half(const u8 *at) {
  u16 bits;
  memcpy(&bits, at, sizeof bits);
  return bits;
}

SIMD_INLINE vf32 splat_half(const u8 *at) {
  u16 bits = bits_of_half(at);
  return SIMD_PICK(_mm512_cvtph_ps(_mm256_set1_epi16((i16)bits)), _mm256_cvtph_ps(_mm_set1_epi16((i16)bits)),
                   vcvt_f32_f16(vreinterpret_f16_u16(vdup_n_u16(bits))), splat_f32(f16_to_f32(bits)));
}

/* The f16 at `offset` in each of a step's blocks of one run, in that run's lanes. */
SIMD_INLINE vf32 halves_of_runs(const weight_format *format, const u8 *at, int offset) {
#if defined(SIMD_AVX512)
  int places[FLOATS];
  EACH_LANE places[lane] = lane / 4 * format->bytes + offset;
  return _mm512_cvtph_ps(_mm512_castsi512_si256(load_pairs(at, places, FLOATS, RUNS * format->bytes)));
#elif defined(SIMD_AVX2)
  return _mm256_cvtph_ps(_mm_blend_epi32(_mm_set1_epi16((i16)bits_of_half(at + offset)),
                                         _mm_set1_epi16((i16)bits_of_half(at + format->bytes + offset)), 0xc));
#else
  (void)format;
  return splat_half(at + offset);
#endif
}

/* Where the low or the high bits of a block's factor are. The biases' are counted after the scales'. */
SIMD_INLINE bit_place place_of_factor(const weight_format *format, int index, bool high) {
  if (format->layout == FACTORS_FIELDS) return place_in(high ? format->factors.high : format->factors.low, index);
  int is_bias = index / 8, first = format->factors.low.at + 4 * is_bias + index % 4;
  if (index % 8 < 4) return (bit_place){first, 0, high ? 0 : 6};
  return high ? (bit_place){first, 6, 2} : (bit_place){format->factors.low.at + 8 + index % 4, 4 * is_bias, 4};
}

SIMD_INLINE vu32 part_of_factors(const weight_format *format, const u8 *block, int first, bool high) {
  const int at = format->factors.low.at < format->bytes - HALF ? format->factors.low.at : format->bytes - HALF;
  vu32 order = {0}, shifts = {0}, masks = {0};
  EACH_LANE {
    bit_place place = place_of_factor(format, first + lane, high);
    order[lane] = (u32)((place.byte - at) & 15) * 0x01010101U;
    shifts[lane] = (u32)place.shift, masks[lane] = (1U << place.bits) - 1;
  }
  vu32 bytes = SIMD_PICK((vu32)_mm512_broadcast_i32x4(_mm_loadu_si128((const void *)(block + at))),
                         load_runs(block + at, (const int[4]){0}, HALF, 0), load_u32(block + at), load_u32(block + at));
  return shuffled(bytes, order) >> shifts & masks;
}

/* The scales and then the biases of a block's groups, a vector of them from `first` on. */
SIMD_INLINE vf32 table_of(const weight_format *format, const u8 *block, int first) {
  vu32 factors = part_of_factors(format, block, first, false);
  if (format->layout == FACTORS_SIXES || format->factors.high.bits)
    factors |= part_of_factors(format, block, first, true) << 4;
  if (format->factors.low.bits == 8) factors ^= 128;
  vi32 is_scale = {0};
  EACH_LANE is_scale[lane] = -(first + lane < format->values / format->group_size);
  return __builtin_convertvector((vi32)factors - unsigned_zero(format->factors), vf32) *
         select_f32(is_scale, splat_half(block + format->scale_at), -splat_half(block + format->bias_at));
}

/* Entry `index` of a block's tables in the lanes of the first run, and every `apart`-th after it in the others'. */
SIMD_INLINE vf32 spread_entries(const vf32 *tables, int index, int apart) {
  vi32 order = {0};
  EACH_LANE order[lane] = index % FLOATS + lane / 4 * apart;
  vf32 table = tables[index / FLOATS];
  return SIMD_PICK(_mm512_permutexvar_ps((__m512i)order, table), _mm256_permutevar8x32_ps(table, (__m256i)order),
                   splat_f32(table[order[0]]), splat_f32(table[order[0]]));
}

/* The steps that are decoded together: one of several small blocks, or those of one large block. */
enum { MOST_STEPS = 256 / STEP };
SIMD_INLINE int steps_in_stride(const weight_format *format) { return format->values == BLOCK ? 1 : MOST_STEPS; }
SIMD_INLINE int bytes_in_stride(const weight_format *format) {
  return format->values == BLOCK ? RUNS * format->bytes : format->bytes;
}

typedef struct {
  const u8 *at;
  vf32 tables[32 / FLOATS];
} stride;

SIMD_INLINE void open_stride(const weight_format *format, const u8 *at, stride *s) {
  const int entries =
      format->layout == FACTORS_NONE ? 0 : format->values / format->group_size * (format->bias_at ? 2 : 1);
  s->at = at;
  UNROLLED for (int i = 0; i < 32 / FLOATS; i++) s->tables[i] =
      i * FLOATS < entries ? table_of(format, at, i * FLOATS) : splat_f32(0);
}

SIMD_INLINE decoded_step decode_step(const weight_format *format, const stride *s, int step) {
  const packed_integers *codes = &format->codes;
  const int first = step * RUNS, in_run = BLOCK / format->group_size, groups = format->values / format->group_size;
  decoded_step result;
  UNROLLED for (int half = 0; half < 2; half++) {
    result.codes[half] = with_field(splat_u32(0), format, codes->low, s->at, first, half, 0);
    if (codes->high.bits)
      result.codes[half] = with_field(result.codes[half], format, codes->high, s->at, first, half, codes->low.bits);
    int group = first * in_run + half % in_run;
    bool is_plain = format->layout == FACTORS_NONE;
    result.scales[half] =
        is_plain ? halves_of_runs(format, s->at, format->scale_at) : spread_entries(s->tables, group, in_run);
    result.biases[half] = !format->bias_at ? splat_f32(0)
                          : is_plain       ? halves_of_runs(format, s->at, format->bias_at)
                                           : spread_entries(s->tables, groups + group, in_run);
  }
  return result;
}

#endif
