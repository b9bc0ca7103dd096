/* The types of GGUF's tensors and numbers. Every type of tensor is listed, so that any file can be checked and shown,
 * also where no layer computes with it. */
#include "io/gguf/format.h"

#include <math.h>
#include <string.h>

static const gguf_tensor_type types[] = {
    {"F32", 0, SN_F32, 1, 4},        {"F16", 1, SN_F16, 1, 2},        {"BF16", 30, SN_BF16, 1, 2},
    {"F64", 28, SN_F64, 1, 8},       {"I8", 24, SN_I8, 1, 1},         {"I16", 25, SN_I16, 1, 2},
    {"I32", 26, SN_I32, 1, 4},       {"I64", 27, SN_I64, 1, 8},       {"Q4_0", 2, SN_U8, 32, 18},
    {"Q4_1", 3, SN_U8, 32, 20},      {"Q5_0", 6, SN_U8, 32, 22},      {"Q5_1", 7, SN_U8, 32, 24},
    {"Q8_0", 8, SN_U8, 32, 34},      {"Q8_1", 9, SN_U8, 32, 36},      {"Q2_K", 10, SN_U8, 256, 84},
    {"Q3_K", 11, SN_U8, 256, 110},   {"Q4_K", 12, SN_U8, 256, 144},   {"Q5_K", 13, SN_U8, 256, 176},
    {"Q6_K", 14, SN_U8, 256, 210},   {"Q8_K", 15, SN_U8, 256, 292},   {"IQ2_XXS", 16, SN_U8, 256, 66},
    {"IQ2_XS", 17, SN_U8, 256, 74},  {"IQ3_XXS", 18, SN_U8, 256, 98}, {"IQ1_S", 19, SN_U8, 256, 50},
    {"IQ4_NL", 20, SN_U8, 32, 18},   {"IQ3_S", 21, SN_U8, 256, 110},  {"IQ2_S", 22, SN_U8, 256, 82},
    {"IQ4_XS", 23, SN_U8, 256, 136}, {"IQ1_M", 29, SN_U8, 256, 56},   {"TQ1_0", 34, SN_U8, 256, 54},
    {"TQ2_0", 35, SN_U8, 256, 66},   {"MXFP4", 39, SN_U8, 32, 17},    {"NVFP4", 40, SN_U8, 64, 36},
    {"Q1_0", 41, SN_U8, 128, 18},    {"Q2_0", 42, SN_U8, 64, 18}};

const gguf_tensor_type *gguf_type_numbered(uint32_t number) {
  for (size_t i = 0; i < sizeof types / sizeof *types; i++)
    if (types[i].number == number) return &types[i];
  return NULL;
}

const gguf_tensor_type *gguf_type_for(sn_dtype dtype) {
  for (size_t i = 0; i < sizeof types / sizeof *types; i++)
    if (types[i].dtype == dtype && types[i].length == 1) return &types[i];
  return NULL;
}

size_t gguf_number_size(uint32_t type) {
  static const unsigned char sizes[] = {
      [SN_GGUF_U8] = 1,  [SN_GGUF_I8] = 1,   [SN_GGUF_U16] = 2, [SN_GGUF_I16] = 2, [SN_GGUF_U32] = 4, [SN_GGUF_I32] = 4,
      [SN_GGUF_F32] = 4, [SN_GGUF_BOOL] = 1, [SN_GGUF_U64] = 8, [SN_GGUF_I64] = 8, [SN_GGUF_F64] = 8};
  return type < sizeof sizes ? sizes[type] : 0;
}

static bool is_signed(sn_gguf_type type) {
  return type == SN_GGUF_I8 || type == SN_GGUF_I16 || type == SN_GGUF_I32 || type == SN_GGUF_I64;
}

typedef union {
  uint64_t bits;
  float single;
  double real;
} number_bits;

double gguf_load_number(sn_gguf_type type, const char *bytes) {
  number_bits value = {0};
  size_t size = gguf_number_size(type);
  memcpy(&value, bytes, size);
  if (type == SN_GGUF_F32 || type == SN_GGUF_F64) return type == SN_GGUF_F32 ? value.single : value.real;
  if (type == SN_GGUF_BOOL) return value.bits != 0;
  if (!is_signed(type) || !(bytes[size - 1] & 0x80)) return (double)value.bits;
  memset((char *)&value + size, 0xff, sizeof value - size);
  return -(double)(0 - value.bits);
}

bool gguf_store_number(sn_gguf_type type, double number, char *bytes) {
  number_bits value = {.real = number};
  size_t size = gguf_number_size(type);
  if (type == SN_GGUF_F32) {
    value.single = (float)number;
    if (isfinite(number) && !isfinite(value.single)) return false;
  } else if (type != SN_GGUF_F64) {
    double end = type == SN_GGUF_BOOL ? 2 : ldexp(1, 8 * (int)size - is_signed(type));
    if (number != floor(number) || number >= end || number < (is_signed(type) ? -end : 0)) return false;
    value.bits = number < 0 ? 0 - (uint64_t)-number : (uint64_t)number;
  }
  memcpy(bytes, &value, size);
  return true;
}
