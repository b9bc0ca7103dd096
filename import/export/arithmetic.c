/* Constants, element-wise operations and reductions. */
#include "export/ops.h"

#include <string.h>

static wire number(const export_step *s, double value) { return write_real(s->w, value, s->dtype); }

static wire real_value(const export_step *s) {
  double slope = 0, base = 0;
  if (!writer_check(s->w, program_real(s->p, s->place, "value", &slope, &base)) || slope == 0) return number(s, base);
  wire batch = write_cast(s->w, write_size(s->w, (affine){1, 0}), SN_I64, s->dtype);
  wire scaled = write_op(s->w, "Mul", batch, number(s, slope));
  return write_op(s->w, "Add", scaled, number(s, base));
}

static wire whole_value(const export_step *s) {
  affine value = step_sizes(s, "value").at[0];
  return value.slope ? write_cast(s->w, write_size(s->w, value), SN_I64, s->dtype)
                     : write_whole(s->w, value.base, s->dtype);
}

static wire constant(const export_step *s) {
  wire value = sn_dtype_is_float(s->dtype) ? real_value(s) : whole_value(s);
  affine_list shape = step_shape(s);
  return shape.count ? write_op(s->w, "Expand", value, write_sizes(s->w, &shape)) : value;
}

static wire iota(const export_step *s) {
  affine_list shape = step_shape(s);
  wire sizes = write_sizes(s->w, &shape);
  wire count = write_node(s->w, "ReduceProd", SETTINGS(WHOLE("keepdims", 0)), &sizes, 1);
  wire zero = write_whole(s->w, 0, SN_I64), one = write_whole(s->w, 1, SN_I64);
  wire positions = write_cast(s->w, write_op(s->w, "Range", zero, count, one), SN_I64, s->dtype);
  return shape.count == 1 ? positions : write_reshape(s->w, positions, &shape);
}

static wire direct(const export_step *s) {
  return write_op(s->w, s->type, step_input(s, 0), step_input(s, 1), step_input(s, 2));
}

static wire logical(const export_step *s) {
  char type[16];
  (void)snprintf(type, sizeof type, "%s%s", s->dtype == SN_BOOL ? "" : "Bitwise", s->type);
  return write_op(s->w, type, step_input(s, 0), step_input(s, 1));
}

/* ONNX shifts only unsigned integers, and only by less than their width. To shift a negative number right, this inverts
 * its bits before and after. */
static wire shift(const export_step *s) {
  graph_writer *w = s->w;
  wire x = write_cast(w, step_input(s, 0), s->dtype, SN_I64), count = write_cast(w, step_input(s, 1), s->dtype, SN_I64);
  wire zero = write_whole(w, 0, SN_I64), most = write_whole(w, 63, SN_I64), sign = zero;
  if (strcmp(s->type, "RIGHT") == 0 && s->dtype != SN_U64)
    sign = write_op(w, "Neg", write_cast(w, write_op(w, "Less", x, zero), SN_BOOL, SN_I64));
  wire valid = write_op(w, "BitwiseAnd", count, most), by = write_cast(w, valid, SN_I64, SN_U64);
  wire bits = write_cast(w, write_op(w, "BitwiseXor", x, sign), SN_I64, SN_U64);
  bits =
      write_cast(w, write_node(w, "BitShift", SETTINGS(TEXT("direction", s->type)), WIRES(bits, by)), SN_U64, SN_I64);
  bits = write_op(w, "Where", write_op(w, "Equal", count, valid), bits, zero);
  return write_cast(w, write_op(w, "BitwiseXor", bits, sign), SN_I64, s->dtype);
}

static wire negated(const export_step *s) {
  return s->dtype == SN_U64 ? write_op(s->w, "Sub", number(s, 0), step_input(s, 0)) : direct(s);
}

static wire power(const export_step *s) { return s->dtype == SN_U64 ? step_refuse(s, "for u64") : direct(s); }

static wire not_equal(const export_step *s) { return write_op(s->w, "Not", direct(s)); }

static wire truncated_remainder(const export_step *s) {
  return write_node(s->w, "Mod", SETTINGS(WHOLE("fmod", 1)), WIRES(step_input(s, 0), step_input(s, 1)));
}

static wire maximum(const export_step *s) {
  double floor;
  bool is_relu = sn_dtype_is_float(s->dtype) && step_input_is_number(s, 1, &floor) && floor == 0;
  return is_relu ? write_op(s->w, "Relu", step_input(s, 0)) : direct(s);
}

/* ONNX Runtime 1.32 can break a graph when it rewrites a product with 1 / x. */
static wire quotient(const export_step *s) {
  double numerator;
  bool is_reciprocal = sn_dtype_is_float(s->dtype) && step_input_is_number(s, 0, &numerator) && numerator == 1;
  return is_reciprocal ? write_op(s->w, "Reciprocal", step_input(s, 1)) : direct(s);
}

/* ONNX Runtime has no Where for bool. */
static wire where(const export_step *s) {
  if (s->dtype != SN_BOOL) return direct(s);
  wire condition = step_input(s, 0), chosen = write_op(s->w, "And", condition, step_input(s, 1));
  wire other = write_op(s->w, "And", write_op(s->w, "Not", condition), step_input(s, 2));
  return write_op(s->w, "Or", chosen, other);
}

static wire truncated(const export_step *s) {
  wire x = step_input(s, 0), whole = write_op(s->w, "Floor", write_op(s->w, "Abs", x));
  return write_op(s->w, "Mul", write_op(s->w, "Sign", x), whole);
}

/* exp(x) - 1 = tanh(x / 2) (exp(x) + 1), which cancels nothing near 0. */
static wire exp_minus_one(const export_step *s) {
  wire x = step_input(s, 0), half = write_op(s->w, "Tanh", write_op(s->w, "Mul", x, number(s, 0.5)));
  wire whole = write_op(s->w, "Exp", x);
  return write_op(s->w, "Mul", half, write_op(s->w, "Add", whole, number(s, 1)));
}

/* The logarithm of the rounded sum u, plus what the rounding lost, (x - (u - 1)) / u. That is left out where it is not
 * a number, at infinity and at -1. */
static wire log_of_one_plus(const export_step *s) {
  wire x = step_input(s, 0), one = number(s, 1), sum = write_op(s->w, "Add", x, one);
  wire kept = write_op(s->w, "Sub", sum, one), logarithm = write_op(s->w, "Log", sum);
  wire corrected = write_op(s->w, "Add", logarithm, write_op(s->w, "Div", write_op(s->w, "Sub", x, kept), sum));
  return write_op(s->w, "Where", write_op(s->w, "Equal", kept, x), logarithm, corrected);
}

static wire reduction(const export_step *s) {
  return write_op(s->w, s->type, step_input(s, 0), write_list(s->w, step_list(s, "axes")));
}

/* The position over several axes is that in row-major order, which ONNX can give if nothing else is left. */
static wire position(const export_step *s) {
  sn_dims axes = step_list(s, "axes");
  affine_list shape = step_shape(s);
  wire x = step_input(s, 0);
  for (int i = 0; i < shape.count && axes.count > 1; i++)
    if (!affine_is(shape.at[i], 1)) return step_refuse(s, "over some of the axes at once");
  if (axes.count > 1) x = write_op(s->w, "Reshape", x, write_list(s->w, SN_DIMS(-1)));
  wire found = write_node(s->w, s->type, SETTINGS(WHOLE("axis", axes.count > 1 ? 0 : axes.at[0])), &x, 1);
  return write_cast(s->w, axes.count > 1 ? write_reshape(s->w, found, &shape) : found, SN_I64, s->dtype);
}

static wire running_sum(const export_step *s) {
  wire x = step_operand(s, 0);
  if (!s->op->shape.count) return step_whole(s, "inclusive") ? x : number(s, 0);
  return write_node(
      s->w, "CumSum",
      SETTINGS(WHOLE("reverse", step_whole(s, "reverse")), WHOLE("exclusive", !step_whole(s, "inclusive"))),
      WIRES(x, write_whole(s->w, step_whole(s, "axis"), SN_I64)));
}

/* Both put the earlier of equal elements first. */
static wire sorted_positions(const export_step *s) {
  sn_dtype dtype = working_dtype(step_source(s, 0)->dtype);
  wire rows = write_cast(s->w, step_input(s, 0), dtype, dtype == SN_BOOL ? SN_I32 : dtype);
  wire count = write_sizes(s->w, &(affine_list){1, {step_shape(s).at[1]}});
  return write_second_result(s->w, "TopK", SETTINGS(WHOLE("largest", step_whole(s, "descending"))), WIRES(rows, count));
}

const export_row export_arithmetic[] = {{"constant", constant, NULL},
                                        {"iota", iota, NULL},

                                        {"neg", negated, "Neg"},
                                        {"abs", direct, "Abs"},
                                        {"sqrt", direct, "Sqrt"},
                                        {"exp", direct, "Exp"},
                                        {"log", direct, "Log"},
                                        {"sin", direct, "Sin"},
                                        {"cos", direct, "Cos"},
                                        {"tan", direct, "Tan"},
                                        {"asin", direct, "Asin"},
                                        {"acos", direct, "Acos"},
                                        {"atan", direct, "Atan"},
                                        {"sinh", direct, "Sinh"},
                                        {"cosh", direct, "Cosh"},
                                        {"tanh", direct, "Tanh"},
                                        {"asinh", direct, "Asinh"},
                                        {"acosh", direct, "Acosh"},
                                        {"atanh", direct, "Atanh"},
                                        {"erf", direct, "Erf"},
                                        {"round", direct, "Round"},
                                        {"floor", direct, "Floor"},
                                        {"ceil", direct, "Ceil"},
                                        {"sigmoid", direct, "Sigmoid"},
                                        {"add", direct, "Add"},
                                        {"sub", direct, "Sub"},
                                        {"mul", direct, "Mul"},
                                        {"div", quotient, "Div"},
                                        {"pow", power, "Pow"},
                                        {"equal", direct, "Equal"},
                                        {"less", direct, "Less"},
                                        {"less_equal", direct, "LessOrEqual"},
                                        {"not_equal", not_equal, "Equal"},
                                        {"minimum", direct, "Min"},
                                        {"maximum", maximum, "Max"},
                                        {"where", where, "Where"},
                                        {"not", logical, "Not"},
                                        {"and", logical, "And"},
                                        {"or", logical, "Or"},
                                        {"xor", logical, "Xor"},
                                        {"shift_left", shift, "LEFT"},
                                        {"shift_right", shift, "RIGHT"},
                                        {"fmod", truncated_remainder, NULL},
                                        {"trunc", truncated, NULL},
                                        {"expm1", exp_minus_one, NULL},
                                        {"log1p", log_of_one_plus, NULL},
                                        {"sum", reduction, "ReduceSum"},
                                        {"prod", reduction, "ReduceProd"},
                                        {"max", reduction, "ReduceMax"},
                                        {"min", reduction, "ReduceMin"},
                                        {"argmax", position, "ArgMax"},
                                        {"argmin", position, "ArgMin"},
                                        {"argsort", sorted_positions, NULL},
                                        {"cumsum", running_sum, NULL},
                                        {0}};
