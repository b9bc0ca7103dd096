/* Element types, and conversions of single values that every back end must agree with. */
#ifndef SINTER_BASE_DTYPE_H
#define SINTER_BASE_DTYPE_H

#include <sinter/types.h>
#include <string.h>

typedef enum { DTYPE_TRUTH, DTYPE_UNSIGNED, DTYPE_SIGNED, DTYPE_FLOAT, DTYPE_COMPLEX, DTYPE_FP8 } dtype_family;

typedef struct {
  char name[12];
  unsigned char size, family;
  unsigned char arithmetic; /* the dtype that arithmetic on it is done in */
  unsigned char carrier;    /* the dtype of the nodes that hold it */
} dtype_facts;

/* All that is known of a dtype comes from its row, and nothing from its place in the enum, but for this: the first
 * DTYPE_COUNT are those of nodes and kernels, and only they are *valid* here. The rest are encoded in those, and only
 * handles know of them; see ops/encoded/encoded.h. */
enum { DTYPE_COUNT = 13, DTYPE_ROWS = 17 };
extern const dtype_facts dtype_table[DTYPE_ROWS];

static inline bool dtype_is_valid(sn_dtype dtype) { return (unsigned)dtype < DTYPE_COUNT; }
static inline bool dtype_has_row(sn_dtype dtype) { return (unsigned)dtype < DTYPE_ROWS; }
static inline bool dtype_is_encoded(sn_dtype dtype) { return dtype_has_row(dtype) && !dtype_is_valid(dtype); }
static inline const char *dtype_name(sn_dtype dtype) {
  return dtype_has_row(dtype) ? dtype_table[dtype].name : "invalid";
}

/* These are false for a number that is no dtype. */
static inline bool dtype_is(sn_dtype dtype, dtype_family family) {
  return dtype_has_row(dtype) && dtype_table[dtype].family == family;
}
static inline bool dtype_is_float(sn_dtype dtype) { return dtype_is(dtype, DTYPE_FLOAT); }
static inline bool dtype_is_half(sn_dtype dtype) { return dtype_is_float(dtype) && dtype_table[dtype].size == 2; }
static inline bool dtype_is_complex(sn_dtype dtype) { return dtype_is(dtype, DTYPE_COMPLEX); }
static inline bool dtype_is_fp8(sn_dtype dtype) { return dtype_is(dtype, DTYPE_FP8); }
static inline bool dtype_is_unsigned(sn_dtype dtype) { return dtype_is(dtype, DTYPE_UNSIGNED); }
static inline bool dtype_is_integer(sn_dtype dtype) {
  return dtype_is_unsigned(dtype) || dtype_is(dtype, DTYPE_SIGNED);
}

/* These take a dtype that has a row. */
static inline sn_dtype dtype_carrier(sn_dtype dtype) { return (sn_dtype)dtype_table[dtype].carrier; }
static inline size_t dtype_size(sn_dtype dtype) { return dtype_table[dtype].size; }
/* One of bool, i32, i64, u64, f32 and f64. */
static inline sn_dtype dtype_for_arithmetic(sn_dtype dtype) { return (sn_dtype)dtype_table[dtype].arithmetic; }

/* One element of any valid dtype, as it lies in memory, with the unused bytes zero. */
typedef union {
  uint64_t u64;
  int64_t i64;
  uint32_t u32;
  int32_t i32;
  uint16_t u16; /* f16 and bf16 too */
  int16_t i16;
  uint8_t u8; /* bool too: 0 or 1 */
  int8_t i8;
  float f32;
  double f64;
} scalar;

/* The rules of a cast: to bool, whether it is nonzero; float to integer truncates and saturates, and NaN gives 0;
 * integer to integer wraps; to a float rounds to nearest even, and to f16 or bf16 by way of f32. */
scalar scalar_cast(scalar value, sn_dtype from, sn_dtype to);
scalar scalar_from_double(double value, sn_dtype dtype);
scalar scalar_from_integer(int64_t value, sn_dtype dtype);
double scalar_to_double(scalar value, sn_dtype dtype);
/* The least and greatest value; infinities for floats. */
scalar scalar_lowest(sn_dtype dtype);
scalar scalar_highest(sn_dtype dtype);

/* Casts `count` elements. Neither pointer needs alignment. */
void convert_elements(void *out, sn_dtype to, const void *in, sn_dtype from, size_t count);

static inline uint32_t f32_bits(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static inline float f32_from_bits(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static inline float bf16_to_f32(uint16_t half) { return f32_from_bits((uint32_t)half << 16); }

static inline uint16_t f32_to_bf16(float value) {
  uint32_t bits = f32_bits(value);
  if ((bits & 0x7fffffffU) > 0x7f800000U) return (uint16_t)(bits >> 16 | 0x40U);
  return (uint16_t)((bits + 0x7fffU + (bits >> 16 & 1U)) >> 16);
}

float f16_to_f32(uint16_t half);
uint16_t f32_to_f16(float value);

#endif
