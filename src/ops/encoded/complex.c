/* Complex arithmetic, as differentiable formulas on the real and imaginary parts. */
#include "ops/elementwise/formula.h"
#include "ops/encoded/encoded.h"

#include <math.h>

typedef complex_parts parts;

/* z is size * unit, where the larger part of `unit` is 1 or -1, so that its squares neither overflow nor vanish. The
 * size takes no gradient, which is right since that product holds for any constant. Zero has the unit 1. */
typedef struct {
  sn_tensor *size, *norm; /* the norm is |unit|^2 */
  parts unit;
} scaled;

static sn_tensor *share_of(sn_tensor *part, sn_tensor *divisor) {
  return sn_where(sn_isinf(part), sn_sign(part), sn_div(part, divisor));
}

static scaled scale_down(parts z) {
  sn_tensor *size = sn_detach(sn_maximum(sn_abs(z.real), sn_abs(z.imaginary)));
  sn_tensor *zero = is_zero(size), *divisor = one_where(zero, size);
  parts unit = {one_where(zero, share_of(z.real, divisor)), zero_where(zero, share_of(z.imaginary, divisor))};
  return (scaled){size, sn_add(sn_square(unit.real), sn_square(unit.imaginary)), unit};
}

static parts conjugate(parts z) { return (parts){z.real, sn_neg(z.imaginary)}; }
static parts negated(parts z) { return (parts){sn_neg(z.real), sn_neg(z.imaginary)}; }
static parts stretched(parts z, sn_tensor *x) { return (parts){sn_mul(z.real, x), sn_mul(z.imaginary, x)}; }
static parts shrunk(parts z, sn_tensor *x) { return (parts){sn_div(z.real, x), sn_div(z.imaginary, x)}; }
static parts rotation(sn_tensor *angle) { return (parts){sn_cos(angle), sn_sin(angle)}; }

static parts product_by(sn_tensor *(*multiply)(sn_tensor *, sn_tensor *), parts a, parts b) {
  return (parts){sn_sub(multiply(a.real, b.real), multiply(a.imaginary, b.imaginary)),
                 sn_add(multiply(a.real, b.imaginary), multiply(a.imaginary, b.real))};
}

static parts quotient(parts a, parts b) {
  scaled divisor = scale_down(b);
  return shrunk(product_by(sn_mul, a, shrunk(conjugate(divisor.unit), divisor.norm)), divisor.size);
}

static sn_tensor *modulus(parts z) {
  scaled form = scale_down(z);
  return sn_mul(form.size, sn_sqrt(form.norm));
}

/* The angle of a zero depends on its signs, and has no gradient. */
static sn_tensor *argument(parts z) {
  scaled form = scale_down(z);
  return sn_where(is_zero(form.size), sn_detach(sn_atan2(z.imaginary, z.real)),
                  sn_atan2(form.unit.imaginary, form.unit.real));
}

static parts squared(parts z) { return product_by(sn_mul, z, z); }
static parts inverse(parts z) { return quotient((parts){constant_like(z.real, 1), constant_like(z.real, 0)}, z); }
static parts exponential(parts z) { return stretched(rotation(z.imaginary), sn_exp(z.real)); }

static parts logarithm(parts z) {
  scaled form = scale_down(z);
  return (parts){sn_add(sn_log(form.size), times(sn_log(form.norm), 0.5)), argument(z)};
}

/* The larger part of the root is sqrt((|z| + |real|) / 2), which cancels nothing. On the negative axis the sign of the
 * imaginary zero chooses the side. */
static parts root(parts z) {
  scaled form = scale_down(z);
  sn_tensor *left = apply_constant(OP_LESS, form.unit.real, 0), *one = constant_like(z.real, 1);
  sn_tensor *bits = record_cast(OP_BITCAST, z.imaginary, sn_dtype_of(z.real) == SN_F64 ? SN_I64 : SN_I32);
  sn_tensor *side = sn_where(apply_constant(OP_LESS, bits, 0), sn_neg(one), one);
  sn_tensor *across = sn_where(left, sn_neg(form.unit.real), form.unit.real);
  sn_tensor *large = sn_mul(sn_sqrt(times(sn_add(sn_sqrt(form.norm), across), 0.5)), sn_sqrt(form.size));
  sn_tensor *small = sn_div(z.imaginary, times(one_where(is_zero(form.size), large), 2));
  return (parts){sn_where(left, sn_mul(side, small), large), sn_where(left, sn_mul(side, large), small)};
}

static parts sine(parts z) {
  return (parts){sn_mul(sn_sin(z.real), sn_cosh(z.imaginary)), sn_mul(sn_cos(z.real), sn_sinh(z.imaginary))};
}

static parts cosine(parts z) {
  return (parts){sn_mul(sn_cos(z.real), sn_cosh(z.imaginary)), sn_neg(sn_mul(sn_sin(z.real), sn_sinh(z.imaginary)))};
}

static sn_tensor *has_nan(parts z) { return sn_logical_or(sn_isnan(z.real), sn_isnan(z.imaginary)); }
static sn_tensor *has_infinity(parts z) { return sn_logical_or(sn_isinf(z.real), sn_isinf(z.imaginary)); }
static sn_tensor *all_finite(parts z) { return sn_logical_and(sn_isfinite(z.real), sn_isfinite(z.imaginary)); }

sn_tensor *complex_unary(const char *op, sn_tensor *x) {
  static const struct {
    const char *name;
    parts (*to_complex)(parts z);
    sn_tensor *(*to_real)(parts z);
  } formulas[] = {{"abs", NULL, modulus},        {"angle", NULL, argument},     {"conj", conjugate, NULL},
                  {"neg", negated, NULL},        {"square", squared, NULL},     {"reciprocal", inverse, NULL},
                  {"exp", exponential, NULL},    {"log", logarithm, NULL},      {"sqrt", root, NULL},
                  {"sin", sine, NULL},           {"cos", cosine, NULL},         {"isnan", NULL, has_nan},
                  {"isinf", NULL, has_infinity}, {"isfinite", NULL, all_finite}};
  size_t i = 0;
  while (i < COUNT_OF(formulas) && strcmp(op, formulas[i].name) != 0) i++;
  op_call call = OP_CALL(op, x);
  call.takes_encoded = i < COUNT_OF(formulas);
  if (!op_begin(&call) || !call.takes_encoded) return op_failed(&call);
  parts z = parts_of(x);
  return op_end(&call, formulas[i].to_real ? formulas[i].to_real(z) : from_parts(op, formulas[i].to_complex(z)));
}

/* The formulas of two operands, of which one may be real. They promote as their parts do. */

static sn_tensor *each_part(const char *op, sn_tensor *(*combine)(sn_tensor *, sn_tensor *), parts a, parts b) {
  return from_parts(op, (parts){combine(a.real, b.real), combine(a.imaginary, b.imaginary)});
}

static sn_tensor *sum_of(sn_tensor *a, sn_tensor *b) { return each_part("add", sn_add, parts_of(a), parts_of(b)); }
static sn_tensor *gap_of(sn_tensor *a, sn_tensor *b) { return each_part("sub", sn_sub, parts_of(a), parts_of(b)); }

static sn_tensor *product_of(sn_tensor *a, sn_tensor *b) {
  if (!is_complex(a)) return from_parts("mul", stretched(parts_of(b), a));
  return from_parts("mul", is_complex(b) ? product_by(sn_mul, parts_of(a), parts_of(b)) : stretched(parts_of(a), b));
}

/* The divisor is scaled in the precision of the result. */
static sn_tensor *quotient_of(sn_tensor *a, sn_tensor *b) {
  parts top = parts_of(a);
  if (!is_complex(b)) return from_parts("div", shrunk(top, b));
  if (sn_dtype_of(top.real) == SN_F64 && (sn_rank(a) > 0 || sn_rank(b) == 0)) b = cast_encoded("div", b, SN_C128);
  return from_parts("div", quotient(top, parts_of(b)));
}

static sn_tensor *are_equal(sn_tensor *a, sn_tensor *b) {
  parts left = parts_of(a), right = parts_of(b);
  return sn_logical_and(sn_equal(left.real, right.real), sn_equal(left.imaginary, right.imaginary));
}

static sn_tensor *differ(sn_tensor *a, sn_tensor *b) { return sn_logical_not(are_equal(a, b)); }

static sn_tensor *matrix_product(sn_tensor *a, sn_tensor *b) {
  if (!check_same_dtype("matmul", a, b)) return tensor_of_last_error();
  return from_parts("matmul", product_by(sn_matmul, parts_of(a), parts_of(b)));
}

/* A half would otherwise round what a complex number of rank 0 adds to it. */
static sn_tensor *in_full(sn_tensor *x) { return is_complex(x) ? x : widened(x); }

sn_tensor *complex_binary(const char *op, sn_tensor *a, sn_tensor *b) {
  static const struct {
    const char *name;
    sn_tensor *(*formula)(sn_tensor *a, sn_tensor *b);
  } formulas[] = {{"add", sum_of},      {"sub", gap_of},       {"mul", product_of},       {"div", quotient_of},
                  {"equal", are_equal}, {"not_equal", differ}, {"matmul", matrix_product}};
  size_t i = 0;
  while (i < COUNT_OF(formulas) && strcmp(op, formulas[i].name) != 0) i++;
  op_call call = OP_CALL(op, a, b);
  call.takes_encoded = i < COUNT_OF(formulas);
  if (!op_begin(&call) || !call.takes_encoded) return op_failed(&call);
  if (is_complex(a) != is_complex(b) && !check_dtype(op, sn_dtype_of(is_complex(a) ? b : a))) return op_failed(&call);
  sn_dims left = sn_shape(a), right = sn_shape(b), both;
  if (formulas[i].formula != matrix_product && !shape_broadcast(&left, &right, &both))
    return op_fail(&call, SN_ERROR_SHAPE, "%s: shapes %s and %s do not broadcast", op, SHAPE_TEXT(left),
                   SHAPE_TEXT(right));
  call.scope.settings.autocast = SN_F32;
  return op_end(&call, formulas[i].formula(in_full(a), in_full(b)));
}

sn_tensor *complex_with_number(const char *op, sn_tensor *x, double number, bool number_first) {
  sn_dtype real = dtype_carrier(sn_dtype_of(x));
  sn_tensor *other = record_scalar(sn_device_of(x), SN_SCALAR, scalar_from_double(number, real), real);
  sn_tensor *result = number_first ? complex_binary(op, other, x) : complex_binary(op, x, other);
  sn_release(other);
  return result;
}

static bool begin_from_two(op_call *call) {
  sn_dims shape;
  return op_begin(call) && check_float(call->name, call->inputs[0]) &&
         check_same_dtype(call->name, call->inputs[0], call->inputs[1]) &&
         check_broadcast(call->name, call->inputs, 2, &shape);
}

sn_tensor *sn_complex(sn_tensor *real, sn_tensor *imaginary) {
  op_call call = OP_CALL("complex", real, imaginary);
  if (!begin_from_two(&call)) return op_failed(&call);
  return op_end(&call, from_parts(call.name, (parts){real, imaginary}));
}

sn_tensor *sn_polar(sn_tensor *magnitude, sn_tensor *angle) {
  op_call call = OP_CALL("polar", magnitude, angle);
  if (!begin_from_two(&call)) return op_failed(&call);
  return op_end(&call, from_parts(call.name, stretched(rotation(widened(angle)), widened(magnitude))));
}

static bool begin_on_number(op_call *call) {
  call->takes_encoded = is_complex(call->inputs[0]);
  return op_begin(call);
}

static bool begin_on_complex(op_call *call) {
  return begin_on_number(call) && (call->takes_encoded || refuse(SN_ERROR_DTYPE, "%s: needs a complex dtype, not %s",
                                                                 call->name, dtype_name(sn_dtype_of(call->inputs[0]))));
}

sn_tensor *sn_real(sn_tensor *x) {
  op_call call = OP_CALL("real", x);
  return begin_on_number(&call) ? op_end(&call, parts_of(x).real) : op_failed(&call);
}

sn_tensor *sn_imag(sn_tensor *x) {
  op_call call = OP_CALL("imag", x);
  return begin_on_complex(&call) ? op_end(&call, parts_of(x).imaginary) : op_failed(&call);
}

sn_tensor *sn_conj(sn_tensor *x) {
  if (is_complex(x)) return complex_unary("conj", x);
  op_call call = OP_CALL("conj", x);
  return op_begin(&call) ? op_end(&call, x) : op_failed(&call);
}

sn_tensor *sn_angle(sn_tensor *x) {
  if (is_complex(x)) return complex_unary("angle", x);
  op_call call = OP_CALL("angle", x);
  if (!op_begin_with_rule(&call)) return op_failed(&call);
  x = as_dtype(x, real_dtype(sn_dtype_of(x)));
  sn_tensor *angle = only_where(apply_constant(OP_LESS, x, 0), constant_like(x, M_PI));
  return op_end_with_rule(&call, sn_where(sn_isnan(x), x, angle), RULE_STEPWISE, SAVE_NOTHING, NULL, 0);
}

sn_tensor *sn_view_as_real(sn_tensor *x) {
  op_call call = OP_CALL("view_as_real", x);
  return begin_on_complex(&call) ? op_end(&call, carrier_of(x)) : op_failed(&call);
}

sn_tensor *sn_view_as_complex(sn_tensor *x) {
  op_call call = OP_CALL("view_as_complex", x);
  if (!op_begin(&call)) return op_failed(&call);
  sn_dtype dtype = sn_dtype_of(x);
  if (dtype != SN_F32 && dtype != SN_F64)
    return op_fail(&call, SN_ERROR_DTYPE, "view_as_complex: needs f32 or f64, not %s", dtype_name(dtype));
  if (sn_size(x, -1) != 2)
    return op_fail(&call, SN_ERROR_SHAPE, "view_as_complex: the last size of %s is not 2", SHAPE_TEXT(sn_shape(x)));
  return op_end(&call, encoded_as(x, complex_of(dtype)));
}
