/* Casts to and from the encoded dtypes. Those of fp8 are arithmetic on bits, so they fuse with their neighbours and
 * give the same bytes on every back end. */
#include "ops/encoded/encoded.h"

#include <math.h>

typedef struct {
  int digits, bias; /* the bits after the point, and what is added to the exponent */
  int beyond;       /* the code, less its sign, of what is too large */
} fp8_format;

enum { FP8_SIGN = 0x80, FP8_NAN = 0x7f, F32_DIGITS = 23, F32_BIAS = 127, F32_INFINITY = 0x7f800000 };

/* e4m3 has no infinity, and saturates at 448. */
static fp8_format format_of(sn_dtype dtype) {
  return dtype == SN_F8_E4M3 ? (fp8_format){3, 7, 0x7e} : (fp8_format){2, 15, 0x7c};
}

/* Rounds f32 to nearest even. */
static sn_tensor *fp8_bytes(sn_tensor *x, fp8_format format) {
  int dropped = F32_DIGITS - format.digits, rebias = (F32_BIAS - format.bias) << F32_DIGITS;
  sn_tensor *bits = record_cast(OP_BITCAST, x, SN_I32), *magnitude = apply_constant(OP_AND, bits, INT32_MAX);
  sn_tensor *odd = apply_constant(OP_AND, apply_constant(OP_SHIFT_RIGHT, magnitude, dropped), 1);
  sn_tensor *raised = apply_binary(OP_ADD, apply_constant(OP_ADD, magnitude, (1 << (dropped - 1)) - 1 - rebias), odd);
  sn_tensor *normal = apply_constant(OP_MINIMUM, apply_constant(OP_SHIFT_RIGHT, raised, dropped), format.beyond);
  /* A subnormal's code counts the smallest steps. */
  sn_tensor *steps = apply_constant(OP_MUL, apply_unary(OP_ABS, x), ldexp(1, format.bias - 1 + format.digits));
  sn_tensor *code = apply_where(apply_constant(OP_LESS, magnitude, rebias + (1 << F32_DIGITS)),
                                as_dtype(apply_unary(OP_ROUND, steps), SN_I32), normal);
  code = apply_where(apply_constant(OP_LESS_EQUAL, magnitude, F32_INFINITY), code, constant_like(code, FP8_NAN));
  sn_tensor *sign = apply_constant(OP_AND, apply_constant(OP_SHIFT_RIGHT, bits, 24), FP8_SIGN);
  return as_dtype(apply_binary(OP_OR, code, sign), SN_U8);
}

static sn_tensor *from_half_bits(sn_tensor *bits) {
  return as_dtype(record_cast(OP_BITCAST, as_dtype(bits, SN_U16), SN_F16), SN_F32);
}

/* e5m2 is the upper byte of an f16. e4m3 lies one place lower in one, whose bias is greater by 8. */
static sn_tensor *fp8_values(sn_tensor *bytes, sn_dtype dtype) {
  sn_tensor *code = as_dtype(bytes, SN_I32);
  if (dtype == SN_F8_E5M2) return from_half_bits(apply_constant(OP_SHIFT_LEFT, code, 8));
  sn_tensor *sign_moved = apply_binary(OP_ADD, code, apply_constant(OP_AND, code, FP8_SIGN));
  sn_tensor *number = apply_constant(OP_MUL, from_half_bits(apply_constant(OP_SHIFT_LEFT, sign_moved, 7)), 256);
  return apply_where(apply_constant(OP_EQUAL, apply_constant(OP_AND, code, FP8_NAN), FP8_NAN),
                     constant_like(number, NAN), number);
}

sn_tensor *cast_encoded(const char *op, sn_tensor *x, sn_dtype dtype) {
  sn_dtype from = sn_dtype_of(x);
  if (tensor_failed(x) || from == dtype) return x;
  if (dtype_is_complex(from) && !dtype_is_complex(dtype))
    return tensor_fail(SN_ERROR_DTYPE, "%s: %s to %s would lose the imaginary part: take sn_real or sn_abs", op,
                       dtype_name(from), dtype_name(dtype));
  if (dtype_is_complex(from)) return encoded_as(as_dtype(carrier_of(x), dtype_carrier(dtype)), dtype);
  if (dtype_is_fp8(from)) x = fp8_values(carrier_of(x), from);
  if (dtype_is_fp8(dtype)) return encoded_as(fp8_bytes(as_dtype(x, SN_F32), format_of(dtype)), dtype);
  return dtype_is_complex(dtype) ? from_parts(op, parts_of(as_dtype(x, dtype_carrier(dtype)))) : as_dtype(x, dtype);
}
