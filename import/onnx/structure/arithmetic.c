/* The host forms of the ops that exporters apply to shapes. They take bool, i32, i64, f32 and f64, and round as those
 * dtypes do. Anything else, and a division of integers by zero, goes to the op's tensor form. */
#include "onnx/structure/host.h"

#include <math.h>
#include <string.h>

/* Those before ADD have one operand, and those from EQUAL up to WHERE give bool. */
typedef enum {
  NEG,
  ABS,
  NOT,
  FLOOR,
  CEIL,
  SQRT,
  RECIPROCAL,
  ADD,
  SUB,
  MUL,
  DIV,
  MOD,
  MIN,
  MAX,
  AND,
  OR,
  EQUAL,
  LESS,
  LESS_EQUAL,
  GREATER,
  GREATER_EQUAL,
  WHERE
} operation;

static const struct {
  const char *name;
  operation operation;
  bool reduces;
} FORMS[] = {{"Neg", NEG, false},
             {"Abs", ABS, false},
             {"Not", NOT, false},
             {"Floor", FLOOR, false},
             {"Ceil", CEIL, false},
             {"Sqrt", SQRT, false},
             {"Reciprocal", RECIPROCAL, false},
             {"Add", ADD, false},
             {"Sub", SUB, false},
             {"Mul", MUL, false},
             {"Div", DIV, false},
             {"Mod", MOD, false},
             {"Min", MIN, false},
             {"Max", MAX, false},
             {"And", AND, false},
             {"Or", OR, false},
             {"Equal", EQUAL, false},
             {"Less", LESS, false},
             {"LessOrEqual", LESS_EQUAL, false},
             {"Greater", GREATER, false},
             {"GreaterOrEqual", GREATER_EQUAL, false},
             {"Where", WHERE, false},
             {"ReduceProd", MUL, true},
             {"ReduceSum", ADD, true},
             {"ReduceMin", MIN, true},
             {"ReduceMax", MAX, true}};

/* It begins with a copy of the tensor form's row, whose functions so find their `variant` and the like. */
typedef struct {
  import_op op;
  const import_op *on_tensors;
  operation operation;
  bool reduces;
} hosted_op;

static bool compare(operation what, bool less, bool equal, bool greater) {
  return (less && (what == LESS || what == LESS_EQUAL)) || (greater && (what == GREATER || what == GREATER_EQUAL)) ||
         (equal && what != LESS && what != GREATER);
}

static bool on_integers(operation what, int64_t a, int64_t b, int64_t *out) {
  if ((what == DIV || what == MOD) && (b == 0 || (a == INT64_MIN && b == -1))) return false;
  switch (what) {
  case NEG: *out = (int64_t)(0 - (uint64_t)a); break;
  case ABS: *out = a < 0 ? (int64_t)(0 - (uint64_t)a) : a; break;
  case NOT: *out = !a; break;
  case ADD: *out = (int64_t)((uint64_t)a + (uint64_t)b); break;
  case SUB: *out = (int64_t)((uint64_t)a - (uint64_t)b); break;
  case MUL: *out = (int64_t)((uint64_t)a * (uint64_t)b); break;
  case DIV: *out = a / b; break;
  case MOD: *out = a % b + (a % b && (a % b < 0) != (b < 0) ? b : 0); break;
  case MIN: *out = a < b ? a : b; break;
  case MAX: *out = a > b ? a : b; break;
  case AND: *out = a && b; break;
  case OR: *out = a || b; break;
  default: *out = compare(what, a<b, a == b, a> b); return what >= EQUAL;
  }
  return true;
}

static bool on_reals(operation what, double a, double b, host_number *out) {
  switch (what) {
  case NEG: out->real = -a; break;
  case ABS: out->real = fabs(a); break;
  case FLOOR: out->real = floor(a); break;
  case CEIL: out->real = ceil(a); break;
  case SQRT: out->real = sqrt(a); break;
  case RECIPROCAL: out->real = 1 / a; break;
  case ADD: out->real = a + b; break;
  case SUB: out->real = a - b; break;
  case MUL: out->real = a * b; break;
  case DIV: out->real = a / b; break;
  case MIN: out->real = a < b || isnan(a) ? a : b; break;
  case MAX: out->real = a > b || isnan(a) ? a : b; break;
  default: out->integer = compare(what, a<b, a == b, a> b); return what >= EQUAL;
  }
  return true;
}

static bool apply(operation what, sn_dtype dtype, host_number a, host_number b, host_number *out) {
  bool done = sn_dtype_is_float(dtype) ? on_reals(what, a.real, b.real, out)
                                       : on_integers(what, a.integer, b.integer, &out->integer);
  if (done && what < EQUAL) *out = host_round(*out, dtype);
  return done;
}

static bool is_supported(const import_value *v) {
  return value_is_host(v) &&
         (v->dtype == SN_I64 || v->dtype == SN_BOOL || v->dtype == SN_F32 || v->dtype == SN_I32 || v->dtype == SN_F64);
}

static import_value elementwise(import_call *call, operation what) {
  size_t count = what == WHERE ? 3 : what < ADD ? 1 : 2;
  if (call_input_count(call) != count || (call->node->attribute_count && attribute_integer(call, "fmod", 1)))
    return value_none();
  import_value operands[3];
  sn_dims shape = SN_SCALAR;
  sn_dtype dtype = call_input(call, count - 1)->dtype;
  for (size_t k = 0; k < count; k++) {
    operands[k] = *call_input(call, k);
    if (!is_supported(&operands[k]) || operands[k].dtype != (what == WHERE && k == 0 ? SN_BOOL : dtype) ||
        !join_shapes(&shape, value_shape(&operands[k])))
      return value_none();
  }
  const host_number *numbers[3];
  for (size_t k = 0; k < count; k++) {
    if ((operands[k] = host_expand(call, &operands[k], shape)).kind == VALUE_NONE) return value_none();
    numbers[k] = value_numbers(&operands[k]);
  }
  host_number out[HOST_ARRAY_LIMIT] = {0};
  for (size_t i = 0; i < value_count(&operands[0]); i++) {
    if (what == WHERE)
      out[i] = numbers[numbers[0][i].integer ? 1 : 2][i];
    else if (!apply(what, dtype, numbers[0][i], numbers[count - 1][i], &out[i]))
      return value_none();
  }
  return host_value(call, shape, what >= EQUAL && what != WHERE ? SN_BOOL : dtype, out);
}

/* Of a vector of integers, along its one axis. */
static import_value reduce(import_call *call, operation what) {
  const import_value *x = call_input(call, 0);
  const import_value *axes = has_input(call, 1) ? call_input(call, 1) : call_attribute(call, "axes");
  if (x->kind != VALUE_ARRAY || x->dtype != SN_I64 || x->block->shape.count != 1 || !x->block->count ||
      axes->kind == VALUE_TENSOR)
    return value_none();
  sn_dims listed = as_dims(call, axes);
  if (listed.count ? listed.count > 1 || listed.at[0] < -1 || listed.at[0] > 0
                   : attribute_integer(call, "noop_with_empty_axes", 0) != 0)
    return value_none();
  host_number total = x->block->numbers[0];
  for (size_t i = 1; i < x->block->count; i++) apply(what, SN_I64, total, x->block->numbers[i], &total);
  return host_value(call, attribute_integer(call, "keepdims", 1) ? SN_DIMS(1) : SN_SCALAR, SN_I64, &total);
}

static void run_hosted(import_call *call) {
  const hosted_op *self = (const hosted_op *)call->node->op;
  if (value_is_host(call_input(call, 0)))
    call->outputs[0] = self->reduces ? reduce(call, self->operation) : elementwise(call, self->operation);
  if (call->outputs[0].kind == VALUE_NONE) call_op(call, self->on_tensors);
}

const import_op *with_host_form(import_model *model, const import_op *op) {
  for (size_t i = 0; i < sizeof FORMS / sizeof *FORMS; i++) {
    hosted_op *hosted = strcmp(FORMS[i].name, op->name) == 0 ? model_allocate(model, 1, sizeof *hosted) : NULL;
    if (!hosted) continue;
    *hosted = (hosted_op){*op, op, FORMS[i].operation, FORMS[i].reduces};
    hosted->op.run = run_hosted;
    return &hosted->op;
  }
  return op;
}
