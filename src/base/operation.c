#include "base/operation.h"

#include "base/operand_kind.h"

const operation_info operations[OPERATION_COUNT] = {
#define X(name, text, arity, kinds, cost) {#text, arity, kinds, cost},
    OPERATIONS(X)
#undef X
};

const char *const reduction_names[REDUCTION_COUNT] = {"sum", "prod", "max", "min", "argmax", "argmin"};

bool operation_takes(operation op, sn_dtype dtype) { return operations[op].kinds & operand_kind_of(dtype); }

scalar reduction_identity(reduction kind, sn_dtype dtype) {
  if (kind == REDUCE_MAX || kind == REDUCE_ARGMAX) return scalar_lowest(dtype);
  if (kind == REDUCE_MIN || kind == REDUCE_ARGMIN) return scalar_highest(dtype);
  return scalar_from_integer(kind == REDUCE_PROD, dtype);
}
