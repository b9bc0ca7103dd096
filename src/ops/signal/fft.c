/* The Fourier transform of rows. Its composition is for back ends without the kernel: a short transform is a product
 * with a matrix, a long one is split into two shorter ones, and a length with no small factor becomes a convolution.
 * Complex numbers are carriers here, with a last axis of 2. */
#include "ops/signal/fft.h"

#include "ops/elementwise/formula.h"
#include "ops/record/composite.h"

#include <math.h>

enum { LONGEST_PRODUCT = 128, LARGEST_FACTOR = 64 };

/* 0 to size - 1 along an axis of `rank`, as integers that can hold `bound`. */
static sn_tensor *counting(sn_tensor *x, int rank, int axis, int64_t size, int64_t bound) {
  return as_dtype(positions_along(sn_device_of(x), rank, axis, size), index_dtype(bound));
}

/* cos(2 pi (steps / period + quarters / 4)) in the dtype of `x`. The angle is reduced in integers, so that the result
 * is as good for a long period as for a short one, and exact where it is 0 or 1. */
static sn_tensor *cosine(sn_tensor *x, sn_tensor *steps, int64_t period, sn_tensor *quarters) {
  double quarter = (double)period, whole = 4 * quarter;
  sn_tensor *angle = sn_abs(apply_constant(OP_FMOD, sn_add(times(steps, 4), times(quarters, quarter)), whole));
  angle = sn_minimum(angle, sn_sub(constant_like(angle, whole), angle));
  sn_tensor *rest = as_dtype(sn_sub(constant_like(angle, quarter), angle), sn_dtype_of(x));
  return sn_sin(times(rest, M_PI / 2 / quarter));
}

/* e^(2 pi i steps / period), for steps whose last axis has size 1. */
static sn_tensor *unit_circle(sn_tensor *x, sn_tensor *steps, int64_t period) {
  return cosine(x, steps, period, sn_neg(as_dtype(counting(x, 1, 0, 2, 2), sn_dtype_of(steps))));
}

static sn_tensor *multiplied(sn_tensor *a, sn_tensor *b) {
  if (tensor_failed(a) || tensor_failed(b)) return tensor_failed(a) ? a : b;
  sn_tensor *signs = plus(times(as_dtype(counting(a, 1, 0, 2, 2), sn_dtype_of(a)), 2), -1);
  return sn_add(sn_mul(a, sn_slice(b, -1, 0, 1, 1)),
                sn_mul(sn_flip(a, SN_DIMS(-1)), sn_mul(sn_slice(b, -1, 1, 2, 1), signs)));
}

static sn_tensor *padded(sn_tensor *x, int64_t length) {
  return sn_pad(x, SN_DIMS(0, 0), SN_DIMS(length - sn_size(x, 1), 0), SN_PAD_CONSTANT, 0);
}

static sn_tensor *transformed(sn_tensor *x, int sign);

/* Each entry of the matrix is a rotation of the plane, [[cos, sin], [-sin, cos]]. */
static sn_tensor *by_product(sn_tensor *x, int sign) {
  int64_t rows = sn_size(x, 0), n = sn_size(x, 1);
  sn_tensor *steps = times(sn_mul(counting(x, 4, 0, n, n), counting(x, 4, 2, n, n)), sign);
  sn_tensor *matrix = cosine(x, steps, n, sn_sub(counting(x, 4, 1, 2, 2), counting(x, 4, 3, 2, 2)));
  return as_shape(sn_matmul(as_shape(x, SN_DIMS(rows, 2 * n)), as_shape(matrix, SN_DIMS(2 * n, 2 * n))), sn_shape(x));
}

/* From [rows, a, b, 2] to the transforms along a, as [rows, b, a, 2]. */
static sn_tensor *along_columns(sn_tensor *x, int64_t rows, int64_t a, int64_t b, int sign) {
  sn_tensor *columns = as_shape(sn_transpose(x, 1, 2), SN_DIMS(rows * b, a, 2));
  return as_shape(transformed(columns, sign), SN_DIMS(rows, b, a, 2));
}

/* Cooley and Tukey's step, for the length a * b. */
static sn_tensor *by_factors(sn_tensor *x, int64_t a, int sign) {
  int64_t rows = sn_size(x, 0), n = sn_size(x, 1), b = n / a;
  sn_tensor *steps = times(sn_mul(counting(x, 3, 0, b, 8 * n), counting(x, 3, 1, a, 8 * n)), sign);
  sn_tensor *first = along_columns(as_shape(x, SN_DIMS(rows, a, b, 2)), rows, a, b, sign);
  sn_tensor *second = along_columns(multiplied(first, unit_circle(x, steps, n)), rows, b, a, sign);
  return as_shape(sn_transpose(second, 1, 2), sn_shape(x));
}

/* Bluestein's: since 2jk = j^2 + k^2 - (k - j)^2, it is a convolution with a chirp, which any greater length can do. */
static sn_tensor *by_convolution(sn_tensor *x, int sign) {
  int64_t n = sn_size(x, 1), m = 1;
  while (m < 2 * n - 1) m *= 2;
  sn_tensor *place = counting(x, 3, 1, m, 2 * m * m);
  sn_tensor *distance = sn_minimum(place, sn_sub(constant_like(place, (double)m), place));
  sn_tensor *steps = times(sn_square(distance), sign);
  sn_tensor *chirp = unit_circle(x, narrowed(steps, 1, 0, n), 2 * n);
  sn_tensor *filter = only_where(apply_constant(OP_LESS, distance, (double)n), unit_circle(x, sn_neg(steps), 2 * n));
  sn_tensor *spectrum = multiplied(transformed(padded(multiplied(x, chirp), m), -1), transformed(filter, -1));
  return multiplied(over(narrowed(transformed(spectrum, 1), 1, 0, n), (double)m), chirp);
}

/* [rows, n, 2], with `sign` in the exponent. */
static sn_tensor *transformed(sn_tensor *x, int sign) {
  if (tensor_failed(x)) return x;
  int64_t n = sn_size(x, 1), factor = LARGEST_FACTOR;
  if (n <= LONGEST_PRODUCT) return by_product(x, sign);
  while (n % factor) factor--;
  return factor > 1 ? by_factors(x, factor, sign) : by_convolution(x, sign);
}

/* The frequencies of a real signal that are their own conjugates: 0, and n / 2 for an even n. */
static sn_tensor *is_unpaired(sn_tensor *x, int64_t n) {
  if (tensor_failed(x)) return x;
  return is_zero(apply_constant(OP_FMOD, times(counting(x, 2, 0, n / 2 + 1, n), 2), (double)n));
}

static sn_tensor *compose_fft(composite_call *call) {
  const fft_attributes *how = call->attributes;
  sn_tensor *x = call->inputs[0];
  int64_t n = how->length;
  if (how->form == FFT_FROM_REAL) x = sn_stack(TENSORS(x, sn_zeros_like(x)), 2);
  if (how->form == FFT_TO_REAL) {
    sn_tensor *real_part = only_where(is_zero(counting(x, 1, 0, 2, 2)), x);
    x = padded(sn_where(is_unpaired(x, n), real_part, times(x, 2)), n);
  }
  x = transformed(x, how->inverse ? 1 : -1);
  if (how->form == FFT_FROM_REAL) x = narrowed(x, 1, 0, n / 2 + 1);
  if (how->form == FFT_TO_REAL) x = sn_select(x, 2, 0);
  return times(x, how->scale);
}

static tensor_type fft_type(const composite_call *call) {
  const fft_attributes *how = call->attributes;
  tensor_type type = type_of(call->inputs[0]);
  if (how->form == FFT_FROM_REAL) type.shape = SN_DIMS(type.shape.at[0], how->length / 2 + 1, 2);
  if (how->form == FFT_TO_REAL) type.shape = SN_DIMS(type.shape.at[0], how->length);
  return type;
}

static sn_tensor *fft_kernel(composite_call *call) {
  const fft_attributes *how = call->attributes;
  return record_named(&(named_call){KERNEL_FFT, {.fft = *how}, call->inputs, 1, &call->type, 1}, NULL);
}

/* The transpose is the transform in the other direction. The real forms differ from each other's transposes in that
 * FFT_TO_REAL counts a paired frequency twice. */
static void fft_gradient(rule_step *step) {
  fft_attributes how = *(const fft_attributes *)step->attributes;
  sn_tensor *g = step->gradient;
  how.inverse = !how.inverse;
  if (how.form != FFT_COMPLEX) how.form = how.inverse ? FFT_TO_REAL : FFT_FROM_REAL;
  if (how.form == FFT_TO_REAL) g = sn_where(is_unpaired(g, how.length), g, times(g, 0.5));
  g = transform_rows(g, how);
  rule_give(step, 0, how.form == FFT_FROM_REAL ? sn_where(is_unpaired(g, how.length), g, times(g, 2)) : g);
}

sn_tensor *transform_rows(sn_tensor *rows, fft_attributes how) {
  static const composite fft = {.name = "fft",
                                .input_count = 1,
                                .attribute_size = sizeof(fft_attributes),
                                .type = fft_type,
                                .compose = compose_fft,
                                .kernel = fft_kernel,
                                .reverse = {fft_gradient, SAVE_NOTHING}};
  return apply_composite(&fft, &rows, &how, NULL);
}
