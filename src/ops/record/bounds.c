/* Bounds on integer values, which let most indexing go without a check on the device. */
#include "base/memory.h"
#include "ops/record/new_node.h"

typedef struct {
  int64_t low, high;
} bounds;

static const bounds unknown = {INT64_MIN, INT64_MAX};

static bounds bounds_of(const node *value) { return (bounds){value->low, value->high}; }
static bounds either(bounds a, bounds b) { return (bounds){min_i64(a.low, b.low), max_i64(a.high, b.high)}; }

static bounds exactly(scalar value, sn_dtype dtype) {
  int64_t number = scalar_cast(value, dtype, SN_I64).i64;
  return (bounds){number, number};
}

static bounds of_dtype(sn_dtype dtype) {
  if (dtype_size(dtype) == sizeof(int64_t)) return unknown;
  return (bounds){exactly(scalar_lowest(dtype), dtype).low, exactly(scalar_highest(dtype), dtype).low};
}

static bounds of_arithmetic(operation op, bounds a, bounds b) {
  bounds result = {INT64_MAX, INT64_MIN};
  for (int corner = 0; corner < 4; corner++) {
    int64_t x = corner & 1 ? a.high : a.low, y = corner & 2 ? b.high : b.low, z;
    bool overflows = op == OP_ADD   ? __builtin_add_overflow(x, y, &z)
                     : op == OP_SUB ? __builtin_sub_overflow(x, y, &z)
                                    : __builtin_mul_overflow(x, y, &z);
    if (overflows) return unknown;
    result = either(result, (bounds){z, z});
  }
  return result;
}

static bounds of_operation(const node *value) {
  operation op = (operation)value->words[0];
  bounds a = bounds_of(value->inputs[0]), b = value->input_count > 1 ? bounds_of(value->inputs[1]) : unknown;
  /* An unknown u64 may lie above every i64, which no bound says. */
  if (value->inputs[0]->dtype == SN_U64 && (a.low < 0 || (op != OP_CAST && b.low < 0))) return unknown;
  switch (op) {
  case OP_CAST: return a;
  case OP_ADD:
  case OP_SUB:
  case OP_MUL: return of_arithmetic(op, a, b);
  case OP_MAXIMUM: return (bounds){max_i64(a.low, b.low), max_i64(a.high, b.high)};
  case OP_MINIMUM: return (bounds){min_i64(a.low, b.low), min_i64(a.high, b.high)};
  case OP_WHERE: return either(b, bounds_of(value->inputs[2]));
  default: return unknown;
  }
}

static bounds of_primitive(const node *value) {
  switch (value->primitive) {
  case PRIM_CONSTANT:
  case PRIM_SCALAR: return exactly(value->value, value->dtype);
  case PRIM_IOTA: return (bounds){0, shape_elements(&value->shape) - 1};
  case PRIM_ELEMENTWISE: return of_operation(value);
  case PRIM_VIEW:
  case PRIM_SLICE:
  case PRIM_GATHER:
  case PRIM_BARRIER: return bounds_of(value->inputs[0]);
  case PRIM_ASSIGN: return either(bounds_of(value->inputs[0]), bounds_of(value->inputs[1]));
  case PRIM_CONCAT: {
    bounds all = bounds_of(value->inputs[0]);
    for (uint32_t i = 1; i < value->input_count; i++) all = either(all, bounds_of(value->inputs[i]));
    return all;
  }
  default: return unknown;
  }
}

void infer_bounds(node *value) {
  if (dtype_is_float(value->dtype)) return;
  bounds found = of_primitive(value), possible = of_dtype(value->dtype);
  /* What does not fit has wrapped round. */
  if (found.low < possible.low || found.high > possible.high || (value->dtype == SN_U64 && found.low < 0))
    found = possible;
  value->low = found.low;
  value->high = found.high;
}

sn_tensor *record_bounds(sn_tensor *x, int64_t low, int64_t high) {
  if (tensor_failed(x)) return x;
  node *value = tensor_value(x);
  if (low > value->low) value->low = low;
  if (high < value->high) value->high = high;
  return x;
}
