/* Element-wise operations. Where MLX's result is not Sinter's, or C++ leaves it undefined, a few more steps mend it. */
#include "builder.h"

#include <math.h>

static int float_to_integer(builder *b, int x, sn_dtype dtype) {
  const int bits = 8 * (int)dtype_size(dtype) - !dtype_is_unsigned(dtype);
  const int lowest = number_like(b, x, scalar_to_double(scalar_lowest(dtype), dtype)), zero = number_like(b, x, 0);
  const int past = number_like(b, x, ldexp(1, bits));
  const int inside = choose(b, binary(b, OP_LESS, x, past), binary(b, OP_MAXIMUM, x, lowest), zero);
  return choose(b, binary(b, OP_LESS_EQUAL, past, x), constant(b, scalar_highest(dtype), dtype),
                converted(b, inside, dtype));
}

int cast(builder *b, int x, sn_dtype dtype) {
  if (dtype_of(b, x) == dtype) return x;
  if (dtype_is_half(dtype_of(b, x)) || dtype_is_half(dtype)) x = converted(b, x, SN_F32);
  if (dtype == SN_BOOL) return with_number(b, OP_NOT_EQUAL, x, 0);
  if (dtype_is_float(dtype_of(b, x)) && dtype_is_integer(dtype)) return float_to_integer(b, x, dtype);
  return converted(b, x, dtype);
}

/* MLX gives its second argument on a tie, which matters only for zeros of two signs. */
static int float_extreme(builder *b, operation op, int x, int y) {
  for (int turn = 0; turn < 2; turn++) {
    const step *second = &b->steps.at[turn ? x : y];
    const double value = scalar_to_double(second->value, second->dtype);
    if (second->kind == STEP_CONSTANT && (value != 0 || !signbit(value) == (op == OP_MAXIMUM)))
      return turn ? binary(b, op, y, x) : binary(b, op, x, y);
  }
  const int zeros = binary(b, OP_AND, with_number(b, OP_EQUAL, x, 0), with_number(b, OP_EQUAL, y, 0));
  const int zero =
      op == OP_MAXIMUM ? binary(b, OP_ADD, x, y) : unary(b, OP_NEG, binary(b, OP_SUB, unary(b, OP_NEG, x), y));
  return choose(b, zeros, zero, binary(b, op, x, y));
}

/* Between positive numbers MLX's remainder is C's. */
static int float_remainder(builder *b, int x, int y) {
  const int size = binary(b, OP_FMOD, unary(b, OP_ABS, x), unary(b, OP_ABS, y));
  const int negative = with_number(b, OP_LESS, bits_as(b, x, signed_for(dtype_of(b, x))), 0);
  return choose(b, negative, unary(b, OP_NEG, size), size);
}

/* MLX rounds down, and would trap on the lowest value over -1. */
static int integer_division(builder *b, operation op, int x, int y) {
  const int zero = number_like(b, x, 0), one = number_like(b, x, 1), by_zero = binary(b, OP_EQUAL, y, zero);
  if (dtype_is_unsigned(dtype_of(b, x))) return choose(b, by_zero, zero, binary(b, op, x, choose(b, by_zero, one, y)));
  const int negates = with_number(b, OP_EQUAL, y, -1), divisor = choose(b, binary(b, OP_OR, by_zero, negates), one, y);
  int rest = binary(b, OP_FMOD, x, divisor);
  const int signs_differ = binary(b, OP_LESS, binary(b, OP_XOR, x, divisor), zero);
  rest = choose(b, binary(b, OP_AND, signs_differ, binary(b, OP_NOT_EQUAL, rest, zero)),
                binary(b, OP_SUB, rest, divisor), rest);
  if (op == OP_FMOD) return rest;
  const int quotient = binary(b, OP_DIV, binary(b, OP_SUB, x, rest), divisor);
  return choose(b, by_zero, zero, choose(b, negates, unary(b, OP_NEG, x), quotient));
}

static int integer_power(builder *b, int x, int y) {
  if (dtype_is_unsigned(dtype_of(b, x))) return binary(b, OP_POW, x, y);
  const int negative = with_number(b, OP_LESS, y, 0);
  const int power = binary(b, OP_POW, x, choose(b, negative, with_number(b, OP_AND, y, 1), y));
  const int not_unit = binary(b, OP_AND, with_number(b, OP_NOT_EQUAL, x, 1), with_number(b, OP_NOT_EQUAL, x, -1));
  return choose(b, binary(b, OP_AND, negative, not_unit), number_like(b, x, 0), power);
}

static int shift(builder *b, operation op, int x, int count) {
  const sn_dtype dtype = dtype_of(b, x);
  const int last = 8 * (int)dtype_size(dtype) - 1;
  const int inside = with_number(b, OP_LESS_EQUAL, converted(b, count, unsigned_for(dtype)), last);
  const int shifted = binary(b, op, x, choose(b, inside, count, number_like(b, x, last)));
  if (op == OP_SHIFT_RIGHT && !dtype_is_unsigned(dtype)) return shifted;
  return choose(b, inside, shifted, number_like(b, x, 0));
}

static int word_of(builder *b, int x, bool high) {
  return converted(b, high ? with_number(b, OP_SHIFT_RIGHT, x, 32) : x, SN_U32);
}

static int threefry(builder *b, int key, int counter) {
  static const int rotations[8] = {13, 15, 26, 6, 17, 29, 16, 24};
  enum { PARITY = 0x1bd11bda, GROUPS = 5 };
  int keys[3] = {word_of(b, key, false), word_of(b, key, true)};
  keys[2] = with_number(b, OP_XOR, binary(b, OP_XOR, keys[0], keys[1]), PARITY);
  int low = binary(b, OP_ADD, word_of(b, counter, false), keys[0]);
  int high = binary(b, OP_ADD, word_of(b, counter, true), keys[1]);
  for (int group = 1; group <= GROUPS; group++) {
    for (int round = 0; round < 4; round++) {
      const int by = rotations[(group - 1) % 2 * 4 + round];
      low = binary(b, OP_ADD, low, high);
      high = binary(b, OP_OR, with_number(b, OP_SHIFT_LEFT, high, by), with_number(b, OP_SHIFT_RIGHT, high, 32 - by));
      high = binary(b, OP_XOR, high, low);
    }
    low = binary(b, OP_ADD, low, keys[group % 3]);
    high = binary(b, OP_ADD, high, with_number(b, OP_ADD, keys[(group + 1) % 3], group));
  }
  return binary(b, OP_OR, converted(b, low, SN_U64), with_number(b, OP_SHIFT_LEFT, converted(b, high, SN_U64), 32));
}

int compute(builder *b, operation op, sn_dtype dtype, int x, int y, int z) {
  const bool real = dtype_is_float(dtype);
  switch (op) {
  case OP_CAST: return cast(b, x, dtype);
  case OP_BITCAST: return bits_as(b, x, dtype);
  case OP_WHERE: return choose(b, x, y, z);
  case OP_RANDOM: return threefry(b, x, y);
  case OP_SHIFT_LEFT:
  case OP_SHIFT_RIGHT: return shift(b, op, x, y);
  case OP_MAXIMUM:
  case OP_MINIMUM: return real ? float_extreme(b, op, x, y) : binary(b, op, x, y);
  case OP_DIV: return real ? binary(b, op, x, y) : integer_division(b, op, x, y);
  case OP_FMOD: return real ? float_remainder(b, x, y) : integer_division(b, op, x, y);
  case OP_POW: return real ? binary(b, op, x, y) : integer_power(b, x, y);
  case OP_EXP:
  case OP_SIN:
  case OP_COS:
  case OP_ERF: /* in f32 the CPU device has rough formulas: its exp overflows at 88, and its erf is 0 near 0 */
    return b->on_gpu ? unary(b, op, x) : converted(b, unary(b, op, converted(b, x, SN_F64)), dtype);
  default: return y ? binary(b, op, x, y) : unary(b, op, x);
  }
}
