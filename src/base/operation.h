/* The element-wise operations and reductions: the arithmetic that graphs record and back ends implement. */
#ifndef SINTER_BASE_OPERATION_H
#define SINTER_BASE_OPERATION_H

#include "base/dtype.h"

/* Operands of one operation have one dtype, which is also the result's, except where said. Floats follow IEEE 754 and
 * the C function of the same name, with no contraction into fused multiply-adds. Integers wrap.
 *
 *   cast            any dtype to any, by the rules of scalar_cast
 *   bitcast         between dtypes of one size, bool aside
 *   round           to nearest even
 *   not and or xor  bitwise on integers, logical on bool
 *   div, fmod       on integers as C's / and %, but 0 for a divisor of 0, and the lowest value over -1 wraps
 *   pow             on integers by squaring; a negative exponent gives 0, except for the bases 1 and -1
 *   maximum minimum NaN if either is; -0 counts as less than +0
 *   shifts          arithmetic on signed dtypes; a count that is negative or past the width shifts every bit out
 *   comparisons     give bool
 *   random          Threefry-2x32 with 20 rounds of (u64 key, u64 counter), low words first, as u64
 *   where           (bool, a, b) */
typedef enum { ON_BOOL = 1, ON_INTEGER = 2, ON_FLOAT = 4, ON_NUMBER = 6, ON_ANY = 7 } operand_kinds;

/* Name, text, operands, the dtypes it takes, and its rough cost in additions. */
#define OPERATIONS(X)                                                                                                  \
  X(CAST, cast, 1, ON_ANY, 1)                                                                                          \
  X(BITCAST, bitcast, 1, ON_NUMBER, 1)                                                                                 \
  X(NEG, neg, 1, ON_NUMBER, 1)                                                                                         \
  X(ABS, abs, 1, ON_NUMBER, 1)                                                                                         \
  X(NOT, not, 1, ON_BOOL | ON_INTEGER, 1)                                                                              \
  X(SQRT, sqrt, 1, ON_FLOAT, 4)                                                                                        \
  X(EXP, exp, 1, ON_FLOAT, 8)                                                                                          \
  X(EXPM1, expm1, 1, ON_FLOAT, 12)                                                                                     \
  X(LOG, log, 1, ON_FLOAT, 12)                                                                                         \
  X(LOG1P, log1p, 1, ON_FLOAT, 12)                                                                                     \
  X(SIN, sin, 1, ON_FLOAT, 16)                                                                                         \
  X(COS, cos, 1, ON_FLOAT, 16)                                                                                         \
  X(TAN, tan, 1, ON_FLOAT, 16)                                                                                         \
  X(ASIN, asin, 1, ON_FLOAT, 16)                                                                                       \
  X(ACOS, acos, 1, ON_FLOAT, 16)                                                                                       \
  X(ATAN, atan, 1, ON_FLOAT, 16)                                                                                       \
  X(SINH, sinh, 1, ON_FLOAT, 16)                                                                                       \
  X(COSH, cosh, 1, ON_FLOAT, 16)                                                                                       \
  X(TANH, tanh, 1, ON_FLOAT, 10)                                                                                       \
  X(ASINH, asinh, 1, ON_FLOAT, 16)                                                                                     \
  X(ACOSH, acosh, 1, ON_FLOAT, 16)                                                                                     \
  X(ATANH, atanh, 1, ON_FLOAT, 16)                                                                                     \
  X(ERF, erf, 1, ON_FLOAT, 12)                                                                                         \
  X(ROUND, round, 1, ON_FLOAT, 1)                                                                                      \
  X(FLOOR, floor, 1, ON_FLOAT, 1)                                                                                      \
  X(CEIL, ceil, 1, ON_FLOAT, 1)                                                                                        \
  X(TRUNC, trunc, 1, ON_FLOAT, 1)                                                                                      \
  X(ADD, add, 2, ON_NUMBER, 1)                                                                                         \
  X(SUB, sub, 2, ON_NUMBER, 1)                                                                                         \
  X(MUL, mul, 2, ON_NUMBER, 1)                                                                                         \
  X(DIV, div, 2, ON_NUMBER, 4)                                                                                         \
  X(FMOD, fmod, 2, ON_NUMBER, 16)                                                                                      \
  X(POW, pow, 2, ON_NUMBER, 24)                                                                                        \
  X(ATAN2, atan2, 2, ON_FLOAT, 24)                                                                                     \
  X(MAXIMUM, maximum, 2, ON_NUMBER, 1)                                                                                 \
  X(MINIMUM, minimum, 2, ON_NUMBER, 1)                                                                                 \
  X(AND, and, 2, ON_BOOL | ON_INTEGER, 1)                                                                              \
  X(OR, or, 2, ON_BOOL | ON_INTEGER, 1)                                                                                \
  X(XOR, xor, 2, ON_BOOL | ON_INTEGER, 1)                                                                              \
  X(SHIFT_LEFT, shift_left, 2, ON_INTEGER, 1)                                                                          \
  X(SHIFT_RIGHT, shift_right, 2, ON_INTEGER, 1)                                                                        \
  X(EQUAL, equal, 2, ON_NUMBER, 1)                                                                                     \
  X(NOT_EQUAL, not_equal, 2, ON_NUMBER, 1)                                                                             \
  X(LESS, less, 2, ON_NUMBER, 1)                                                                                       \
  X(LESS_EQUAL, less_equal, 2, ON_NUMBER, 1)                                                                           \
  X(RANDOM, random, 2, ON_INTEGER, 64)                                                                                 \
  X(WHERE, where, 3, ON_ANY, 1)

typedef enum {
#define X(name, text, arity, kinds, cost) OP_##name,
  OPERATIONS(X)
#undef X
      OPERATION_COUNT
} operation;

typedef struct {
  const char *name;
  int arity;
  unsigned kinds;
  int cost;
} operation_info;

extern const operation_info operations[OPERATION_COUNT];

static inline bool operation_compares(operation op) { return op >= OP_EQUAL && op <= OP_LESS_EQUAL; }
bool operation_takes(operation op, sn_dtype dtype);

/* Max and min are as the operations above. The arg forms give the first position of the extreme, with NaN beyond every
 * number for both and -0 equal to +0. The error of a float sum must not grow in step with its length. */
typedef enum {
  REDUCE_SUM,
  REDUCE_PROD,
  REDUCE_MAX,
  REDUCE_MIN,
  REDUCE_ARGMAX,
  REDUCE_ARGMIN,
  REDUCTION_COUNT
} reduction;

extern const char *const reduction_names[REDUCTION_COUNT];

static inline bool reduction_finds_position(reduction kind) { return kind >= REDUCE_ARGMAX; }
/* The value that leaves the reduction of elements of `dtype` unchanged. */
scalar reduction_identity(reduction kind, sn_dtype dtype);

#endif
