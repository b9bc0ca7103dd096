/* Python's arithmetic on sizes, the assertions about them, and control flow. All of it runs on the host. */
#include "torch/table.h"

#include <math.h>

typedef enum {
  ADD,
  SUBTRACT,
  MULTIPLY,
  FLOOR_DIVIDE,
  MODULO,
  POWER,
  LARGER,
  SMALLER,
  AND,
  OR,
  SHIFT_LEFT,
  SHIFT_RIGHT, /* keep integers */
  DIVIDE,
  EQUAL,
  UNEQUAL,
  LESS,
  LESS_EQUAL,
  GREATER,
  GREATER_EQUAL
} two_place;

typedef enum { NEGATE, ABSOLUTE, NOT, TO_REAL, ROOT, TRUNCATE, FLOOR, CEILING, ROUND } one_place;

/* Python's int, float or bool. */
static import_value input_number(import_call *call, size_t i) {
  const import_value *v = call_input(call, i);
  if (v->kind == VALUE_NONE) call_fail(call, SN_ERROR_ARGUMENT, "an operand is missing");
  if (sn_dtype_is_float(value_dtype(v))) return value_of_real(as_real(call, v, 0), SN_F64);
  return value_dtype(v) == SN_BOOL ? value_of_bool(as_integer(call, v, 0)) : value_of_integer(as_integer(call, v, 0));
}

static double of_reals(two_place op, double a, double b) {
  switch (op) {
  case ADD: return a + b;
  case SUBTRACT: return a - b;
  case MULTIPLY: return a * b;
  case FLOOR_DIVIDE: return floor(a / b);
  case MODULO: return a - floor(a / b) * b;
  case POWER: return pow(a, b);
  case LARGER: return fmax(a, b);
  case SMALLER: return fmin(a, b);
  case SHIFT_LEFT: return a * pow(2, b);
  case SHIFT_RIGHT: return floor(a / pow(2, b));
  default: return a / b;
  }
}

/* False if the result does not fit. Powers and shifts go by way of doubles, as far as those are exact. */
static bool of_integers(two_place op, int64_t a, int64_t b, int64_t *result) {
  switch (op) {
  case ADD: return !__builtin_add_overflow(a, b, result);
  case SUBTRACT: return !__builtin_sub_overflow(a, b, result);
  case MULTIPLY: return !__builtin_mul_overflow(a, b, result);
  case LARGER: *result = a > b ? a : b; return true;
  case SMALLER: *result = a < b ? a : b; return true;
  case AND: *result = a & b; return true;
  case OR: *result = a | b; return true;
  case FLOOR_DIVIDE:
  case MODULO: {
    if (b == 0 || a == INT64_MIN) return false;
    bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
    *result = op == MODULO ? a % b + (rounded_up ? b : 0) : a / b - rounded_up;
    return true;
  }
  default: {
    double real = of_reals(op, (double)a, (double)b);
    *result = fabs(real) < 0x1p53 ? (int64_t)real : 0;
    return (double)*result == real;
  }
  }
}

static void arithmetic(import_call *call) {
  two_place op = (two_place)aten_variant(call);
  import_value a = input_number(call, 0), b = input_number(call, 1), *result = call->outputs;
  double x = value_real_at(&a, 0), y = value_real_at(&b, 0);
  bool real = sn_dtype_is_float(a.dtype) || sn_dtype_is_float(b.dtype);
  if (op >= EQUAL) {
    bool less = real ? x < y : a.number.integer < b.number.integer,
         equal = real ? x == y : a.number.integer == b.number.integer;
    bool greater = real ? x > y : !less && !equal;
    const bool answers[] = {equal, !equal, less, less || equal, greater, greater || equal};
    *result = value_of_bool(answers[op - EQUAL]);
  } else if (real || op == DIVIDE || (op == POWER && y < 0)) {
    *result = value_of_real(of_reals(op, x, y), SN_F64);
  } else {
    *result = (op == AND || op == OR) && a.dtype == b.dtype ? a : value_of_integer(0);
    if (!of_integers(op, a.number.integer, b.number.integer, &result->number.integer))
      call_fail(call, SN_ERROR_SHAPE, "%g and %g give no integer of 64 bits", x, y);
  }
}

static void function(import_call *call) {
  one_place op = (one_place)aten_variant(call);
  import_value a = input_number(call, 0);
  double x = value_real_at(&a, 0);
  const double results[] = {-x, fabs(x), !x, x, sqrt(x), trunc(x), floor(x), ceil(x), nearbyint(x)};
  import_value real = value_of_real(results[op], SN_F64);
  bool is_real = op == TO_REAL || op == ROOT || (op < NOT && sn_dtype_is_float(a.dtype));
  call->outputs[0] = op == NOT ? value_of_bool(!x) : is_real ? real : value_of_integer(value_integer_at(&real, 0));
}

static void choose(import_call *call) { call->outputs[0] = input_number(call, input_flag(call, 0, false) ? 1 : 2); }
static void item(import_call *call) { call->outputs[0] = input_number(call, 0); }

static void size(import_call *call) {
  sn_tensor *x = input_self(call);
  call->outputs[0] = value_of_integer(sn_size(x, plain_axis(call, x, input_int(call, 1, 0))));
}

static void element_count(import_call *call) {
  call->outputs[0] = value_of_integer(sn_element_count(input_self(call)));
}

static void assertion(import_call *call) {
  if (!input_flag(call, 0, true))
    call_fail(call, SN_ERROR_SHAPE, "%s", as_text(call, call_input(call, 1), "it is false"));
}

static void check_range(import_call *call) {
  int64_t given = input_integer(call, 0, 0);
  if (given < input_integer(call, 1, aten_variant(call) ? 0 : INT64_MIN) || given > input_integer(call, 2, INT64_MAX))
    call_fail(call, SN_ERROR_SHAPE, "%lld is outside the range that the export assumed", (long long)given);
}

/* It has no results and no effect, so it is dropped. A dtype or device changes only when the user moves the module. */
static void assume(import_call *call) { (void)call; }

/* The inputs from `first` on, retained. */
static import_value *held_inputs(import_call *call, size_t first, size_t *count) {
  *count = call_input_count(call) > first ? call_input_count(call) - first : 0;
  import_value *values = call_allocate(call, *count, sizeof *values);
  for (size_t i = 0; values && i < *count; i++) values[i] = value_retain(*call_input(call, first + i));
  return values;
}

static void cond(import_call *call) {
  size_t count, results = call->node->output_count;
  import_value *operands = held_inputs(call, 3, &count);
  if (!operands) return;
  call_graph(call, call_input(call, input_real(call, 0, 0) != 0 ? 1 : 2), operands, count, call->outputs, results);
  for (size_t i = 0; i < count; i++) value_release(&operands[i]);
  for (size_t i = 0; i < results; i++) call->outputs[i] = call_adopt(call, call->outputs[i]);
}

static bool goes_on(import_call *call, const import_value *operands, size_t count) {
  import_value answer;
  bool on = call_graph(call, call_input(call, 0), operands, count, &answer, 1) && as_real(call, &answer, 0) != 0;
  value_release(&answer);
  return on && call_is_sound(call);
}

static void while_loop(import_call *call) {
  size_t count, carried = call->node->output_count;
  import_value *operands = held_inputs(call, 2, &count);
  if (!operands) return;
  if (carried > count) call_fail(call, SN_ERROR_ARGUMENT, "it has more results than operands");
  while (call_is_sound(call) && goes_on(call, operands, count)) {
    call_graph(call, call_input(call, 1), operands, count, call->outputs, carried);
    for (size_t i = 0; i < carried; i++) {
      value_release(&operands[i]);
      operands[i] = call->outputs[i];
    }
  }
  for (size_t i = 0; i < count; i++) set_output(call, i, call_adopt(call, operands[i]));
}

static sn_tensor *number_result(import_call *call) { return input_beside(call, 0, NULL); }

const import_op COND_OP = {"cond", .run = cond};
const import_op WHILE_OP = {"while_loop", .run = while_loop};
const import_op NUMBER_RESULT_OP = {"scalar_tensor", .record = number_result};

#define TWO(NAME, OP)                                                                                                  \
  { .op = {NAME, .run = arithmetic, .variant = (OP)}, NULL, "a b" }
#define ONE(NAME, OP)                                                                                                  \
  { .op = {NAME, .run = function, .variant = (OP)}, NULL, "a" }

/* clang-format off */
const aten_op ATEN_SYMBOLIC[] = {
    TWO("_operator.add", ADD), TWO("_operator.sub", SUBTRACT), TWO("_operator.mul", MULTIPLY),
    TWO("_operator.floordiv", FLOOR_DIVIDE), TWO("_operator.mod", MODULO), TWO("_operator.truediv", DIVIDE),
    TWO("_operator.pow", POWER), TWO("_operator.and_", AND), TWO("_operator.or_", OR),
    TWO("_operator.lshift", SHIFT_LEFT), TWO("_operator.rshift", SHIFT_RIGHT),
    TWO("_operator.eq", EQUAL), TWO("_operator.ne", UNEQUAL), TWO("_operator.lt", LESS), TWO("_operator.le", LESS_EQUAL),
    TWO("_operator.gt", GREATER), TWO("_operator.ge", GREATER_EQUAL),
    TWO("torch.sym_max", LARGER), TWO("torch.sym_min", SMALLER),
    ONE("_operator.neg", NEGATE), ONE("_operator.abs", ABSOLUTE), ONE("torch.sym_not", NOT),
    ONE("torch.sym_float", TO_REAL), ONE("torch._sym_sqrt", ROOT), ONE("torch.sym_sqrt", ROOT),
    ONE("torch.sym_int", TRUNCATE), ONE("math.trunc", TRUNCATE), ONE("math.floor", FLOOR), ONE("math.ceil", CEILING),
    ONE("builtins.round", ROUND),
    {.op = {"_operator.pos", .run = item}, NULL, "a"},
    {.op = {"torch.sym_ite", .run = choose}, NULL, "b t f"},
    {.op = {"item", .run = item}},
    {.op = {"_local_scalar_dense", .run = item}},
    {.op = {"sym_size", .run = size}, "int", "self dim"},
    {.op = {"sym_numel", .run = element_count}},
    {.op = {"_assert_scalar", .run = assertion, .flags = OP_HAS_EFFECT}, NULL, "self assert_msg"},
    {.op = {"_assert_async", .run = assertion, .flags = OP_HAS_EFFECT}, "default msg", "self assert_msg"},
    {.op = {"sym_constrain_range", .run = check_range, .flags = OP_HAS_EFFECT}, NULL, "size min max"},
    {.op = {"sym_constrain_range_for_size", .run = check_range, .variant = true, .flags = OP_HAS_EFFECT}, NULL, "size min max"},
    {.op = {"_assert_tensor_metadata", .run = assume}, NULL, "a size stride dtype"},
    {.op = {NULL}}};
/* clang-format on */
