#include "base/operation.h"

const operation_info operations[OPERATION_COUNT] = {
#define X(name, text, arity, kinds, cost) {#text, arity, kinds, cost},
    OPERATIONS(X)
#undef X
};

const char *const reduction_names[REDUCTION_COUNT] = {"sum", "prod", "max", "min", "argmax", "argmin"};

bool operation_takes(operation op, sn_dtype dtype) {
  return operations[op].kinds & (dtype == SN_BOOL ? ON_BOOL : dtype_is_float(dtype) ? ON_FLOAT : ON_INTEGER);
}

scalar reduction_identity(reduction kind, sn_dtype dtype) {
  if (kind == REDUCE_MAX || kind == REDUCE_ARGMAX) return scalar_lowest(dtype);
  if (kind == REDUCE_MIN || kind == REDUCE_ARGMIN) return scalar_highest(dtype);
  return scalar_from_integer(kind == REDUCE_PROD, dtype);
}
