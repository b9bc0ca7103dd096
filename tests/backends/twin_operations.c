#include "backends/twin.h"

#include <math.h>

static double extreme(double a, double b, bool larger) {
  if (isnan(a) || isnan(b)) return NAN;
  if (a == b) return (signbit(a) != 0) == larger ? b : a;
  return (a > b) == larger ? a : b;
}

/* f64 has more than twice the digits of f32, so rounding + - * / and sqrt a second time changes nothing. */
static double on_floats(operation op, double a, double b) {
  static double (*const unary[OPERATION_COUNT])(double) = {
      [OP_ABS] = fabs,    [OP_SQRT] = sqrt,   [OP_EXP] = exp,     [OP_EXPM1] = expm1, [OP_LOG] = log,
      [OP_LOG1P] = log1p, [OP_SIN] = sin,     [OP_COS] = cos,     [OP_TAN] = tan,     [OP_ASIN] = asin,
      [OP_ACOS] = acos,   [OP_ATAN] = atan,   [OP_SINH] = sinh,   [OP_COSH] = cosh,   [OP_TANH] = tanh,
      [OP_ASINH] = asinh, [OP_ACOSH] = acosh, [OP_ATANH] = atanh, [OP_ERF] = erf,     [OP_ROUND] = rint,
      [OP_FLOOR] = floor, [OP_CEIL] = ceil,   [OP_TRUNC] = trunc};
  switch (op) {
  case OP_NEG: return -a;
  case OP_ADD: return a + b;
  case OP_SUB: return a - b;
  case OP_MUL: return a * b;
  case OP_DIV: return a / b;
  case OP_FMOD: return fmod(a, b);
  case OP_POW: return pow(a, b);
  case OP_ATAN2: return atan2(a, b);
  case OP_MAXIMUM: return extreme(a, b, true);
  case OP_MINIMUM: return extreme(a, b, false);
  case OP_EQUAL: return a == b;
  case OP_NOT_EQUAL: return a != b;
  case OP_LESS: return a < b;
  case OP_LESS_EQUAL: return a <= b;
  default: return unary[op](a);
  }
}

static uint64_t threefry(uint64_t key, uint64_t counter) {
  static const int rotations[2][4] = {{13, 15, 26, 6}, {17, 29, 16, 24}};
  uint32_t keys[3] = {(uint32_t)key, (uint32_t)(key >> 32)}, x[2] = {(uint32_t)counter, (uint32_t)(counter >> 32)};
  keys[2] = 0x1bd11bdaU ^ keys[0] ^ keys[1];
  for (uint32_t group = 0;; group++) {
    x[0] += keys[group % 3];
    x[1] += keys[(group + 1) % 3] + group;
    if (group == 5) return x[0] | (uint64_t)x[1] << 32;
    for (int i = 0; i < 4; i++) {
      int by = rotations[group % 2][i];
      x[0] += x[1];
      x[1] = x[0] ^ (x[1] << by | x[1] >> (32 - by));
    }
  }
}

/* Wide enough for every i64 and every u64. */
__extension__ typedef __int128 wide;

static wide power(wide base, wide exponent) {
  if (exponent < 0) return base == 1 ? 1 : base == -1 ? (exponent % 2 ? -1 : 1) : 0;
  uint64_t result = 1;
  for (int bit = 63; bit >= 0; bit--) result *= result * (exponent >> bit & 1 ? (uint64_t)base : 1);
  return result;
}

static wide on_integers(operation op, wide a, wide b, int bits) {
  switch (op) {
  case OP_NEG: return -a;
  case OP_ABS: return a < 0 ? -a : a;
  case OP_NOT: return bits == 8 ? !a : ~a;
  case OP_ADD: return a + b;
  case OP_SUB: return a - b;
  case OP_MUL: return (wide)(uint64_t)a * (int64_t)b;
  case OP_DIV: return b ? a / b : 0;
  case OP_FMOD: return b ? a % b : 0;
  case OP_POW: return power(a, b);
  case OP_MAXIMUM: return a > b ? a : b;
  case OP_MINIMUM: return a < b ? a : b;
  case OP_AND: return a & b;
  case OP_OR: return a | b;
  case OP_XOR: return a ^ b;
  case OP_SHIFT_LEFT: return b < 0 || b >= bits ? 0 : (uint64_t)a << b;
  case OP_SHIFT_RIGHT: return a >> (b < 0 || b >= bits ? bits : b);
  case OP_EQUAL: return a == b;
  case OP_NOT_EQUAL: return a != b;
  case OP_LESS: return a < b;
  case OP_LESS_EQUAL: return a <= b;
  default: return threefry((uint64_t)a, (uint64_t)b);
  }
}

static wide widen(scalar value, sn_dtype dtype) {
  return dtype == SN_U64 ? (wide)value.u64 : (wide)scalar_cast(value, dtype, SN_I64).i64;
}

scalar twin_compute(operation op, sn_dtype from, sn_dtype to, const scalar *arguments) {
  if (op == OP_CAST) return scalar_cast(arguments[0], from, to);
  if (op == OP_BITCAST) return arguments[0];
  if (op == OP_WHERE) return arguments[arguments[0].u8 ? 1 : 2];
  const scalar a = arguments[0], b = arguments[operations[op].arity - 1];
  const int bits = 8 * (int)dtype_size(from);
  if (dtype_is_float(from))
    return scalar_from_double(on_floats(op, scalar_to_double(a, from), scalar_to_double(b, from)), to);
  return scalar_from_integer((int64_t)on_integers(op, widen(a, from), widen(b, from), bits), to);
}
