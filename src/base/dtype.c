#include "base/dtype.h"

#include <math.h>

const dtype_facts dtype_table[DTYPE_ROWS] = {
    [SN_BOOL] = {"bool", 1, DTYPE_TRUTH, SN_BOOL, SN_BOOL},  [SN_U8] = {"u8", 1, DTYPE_UNSIGNED, SN_I32, SN_U8},
    [SN_U16] = {"u16", 2, DTYPE_UNSIGNED, SN_I32, SN_U16},   [SN_U32] = {"u32", 4, DTYPE_UNSIGNED, SN_I64, SN_U32},
    [SN_U64] = {"u64", 8, DTYPE_UNSIGNED, SN_U64, SN_U64},   [SN_I8] = {"i8", 1, DTYPE_SIGNED, SN_I32, SN_I8},
    [SN_I16] = {"i16", 2, DTYPE_SIGNED, SN_I32, SN_I16},     [SN_I32] = {"i32", 4, DTYPE_SIGNED, SN_I32, SN_I32},
    [SN_I64] = {"i64", 8, DTYPE_SIGNED, SN_I64, SN_I64},     [SN_F16] = {"f16", 2, DTYPE_FLOAT, SN_F32, SN_F16},
    [SN_BF16] = {"bf16", 2, DTYPE_FLOAT, SN_F32, SN_BF16},   [SN_F32] = {"f32", 4, DTYPE_FLOAT, SN_F32, SN_F32},
    [SN_F64] = {"f64", 8, DTYPE_FLOAT, SN_F64, SN_F64},      [SN_C64] = {"c64", 8, DTYPE_COMPLEX, SN_F32, SN_F32},
    [SN_C128] = {"c128", 16, DTYPE_COMPLEX, SN_F64, SN_F64}, [SN_F8_E4M3] = {"f8_e4m3", 1, DTYPE_FP8, SN_F32, SN_U8},
    [SN_F8_E5M2] = {"f8_e5m2", 1, DTYPE_FP8, SN_F32, SN_U8},
};

float f16_to_f32(uint16_t half) {
  uint32_t sign = (uint32_t)(half & 0x8000U) << 16, magnitude = half & 0x7fffU;
  if (magnitude >= 0x7c00U) return f32_from_bits(sign | 0x7f800000U | magnitude << 13);
  if (magnitude < 0x400U) return f32_from_bits(sign | f32_bits((float)magnitude * 0x1p-24F));
  return f32_from_bits(sign | ((magnitude << 13) + ((127U - 15U) << 23)));
}

uint16_t f32_to_f16(float value) {
  uint32_t bits = f32_bits(value), sign = bits >> 16 & 0x8000U, magnitude = bits & 0x7fffffffU;
  if (magnitude > 0x7f800000U) return (uint16_t)(sign | 0x7e00U | (magnitude >> 13 & 0x3ffU));
  if (magnitude >= f32_bits(65520.0F)) return (uint16_t)(sign | 0x7c00U);
  /* Beside 0.5 the spacing of f32 is that of f16's subnormals, so the addition does the rounding. */
  if (magnitude < f32_bits(0x1p-14F))
    return (uint16_t)(sign | (f32_bits(f32_from_bits(magnitude) + 0.5F) - f32_bits(0.5F)));
  magnitude += 0xfffU + (magnitude >> 13 & 1U);
  return (uint16_t)(sign | (magnitude - ((127U - 15U) << 23)) >> 13);
}

static int64_t scalar_to_integer(scalar value, sn_dtype dtype) {
  switch (dtype) {
  case SN_BOOL: return value.u8 != 0;
  case SN_U8: return value.u8;
  case SN_U16: return value.u16;
  case SN_U32: return value.u32;
  case SN_I8: return value.i8;
  case SN_I16: return value.i16;
  case SN_I32: return value.i32;
  default: return value.i64;
  }
}

double scalar_to_double(scalar value, sn_dtype dtype) {
  switch (dtype) {
  case SN_F16: return f16_to_f32(value.u16);
  case SN_BF16: return bf16_to_f32(value.u16);
  case SN_F32: return value.f32;
  case SN_F64: return value.f64;
  case SN_U64: return (double)value.u64;
  default: return (double)scalar_to_integer(value, dtype);
  }
}

/* For f16, bf16 and f32. */
static scalar scalar_from_float(float value, sn_dtype dtype) {
  scalar result = {0};
  if (dtype == SN_F32)
    result.f32 = value;
  else
    result.u16 = dtype == SN_F16 ? f32_to_f16(value) : f32_to_bf16(value);
  return result;
}

scalar scalar_from_integer(int64_t value, sn_dtype dtype) {
  if (dtype == SN_F64) return (scalar){.f64 = (double)value};
  if (dtype_is_float(dtype)) return scalar_from_float((float)value, dtype);
  if (dtype == SN_BOOL) return (scalar){.u64 = value != 0};
  return (scalar){.u64 = (uint64_t)value & UINT64_MAX >> (64 - 8 * dtype_size(dtype))};
}

scalar scalar_lowest(sn_dtype dtype) {
  if (dtype == SN_F64) return (scalar){.f64 = -INFINITY};
  if (dtype_is_float(dtype)) return scalar_from_float(-INFINITY, dtype);
  if (dtype == SN_BOOL || dtype_is_unsigned(dtype)) return (scalar){0};
  return (scalar){.u64 = (uint64_t)1 << (8 * dtype_size(dtype) - 1)};
}

scalar scalar_highest(sn_dtype dtype) {
  if (dtype == SN_F64) return (scalar){.f64 = INFINITY};
  if (dtype_is_float(dtype)) return scalar_from_float(INFINITY, dtype);
  if (dtype == SN_BOOL || dtype_is_unsigned(dtype)) return scalar_from_integer(-1, dtype);
  return (scalar){.u64 = scalar_lowest(dtype).u64 - 1};
}

scalar scalar_from_double(double value, sn_dtype dtype) {
  if (dtype == SN_F64) return (scalar){.f64 = value};
  if (dtype_is_float(dtype)) return scalar_from_float((float)value, dtype);
  if (dtype == SN_BOOL) return (scalar){.u64 = value != 0};
  if (isnan(value)) return (scalar){0};
  scalar lowest = scalar_lowest(dtype), highest = scalar_highest(dtype);
  if (value <= scalar_to_double(lowest, dtype)) return lowest;
  if (value >= scalar_to_double(highest, dtype)) return highest;
  return dtype == SN_U64 ? (scalar){.u64 = (uint64_t)value} : scalar_from_integer((int64_t)value, dtype);
}

scalar scalar_cast(scalar value, sn_dtype from, sn_dtype to) {
  if (from == to) return value;
  if (dtype_is_float(from) || to == SN_F64) return scalar_from_double(scalar_to_double(value, from), to);
  if (from == SN_U64 && dtype_is_float(to)) return scalar_from_float((float)value.u64, to);
  return scalar_from_integer(scalar_to_integer(value, from), to);
}

void convert_elements(void *out, sn_dtype to, const void *in, sn_dtype from, size_t count) {
  size_t in_size = dtype_size(from), out_size = dtype_size(to);
  if (from == to) {
    if (count) memcpy(out, in, count * in_size);
    return;
  }
  for (size_t i = 0; i < count; i++) {
    scalar value = {0};
    memcpy(&value, (const char *)in + i * in_size, in_size);
    value = scalar_cast(value, from, to);
    memcpy((char *)out + i * out_size, &value, out_size);
  }
}
