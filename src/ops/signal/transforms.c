/* The public Fourier transforms, which are those of rows along one axis after another. */
#include "ops/signal/fft.h"

#include <math.h>

static double scale_for(sn_fft_norm norm, bool inverse, int64_t length) {
  if (norm == SN_FFT_ORTHO) return 1 / sqrt((double)length);
  return inverse == (norm == SN_FFT_BACKWARD) ? 1 / (double)length : 1;
}

/* From a carrier, or a real tensor, of a tensor of `rank` to another. */
static sn_tensor *along_axis(const char *op, sn_tensor *x, int rank, int axis, fft_attributes how) {
  x = sn_move_axis(x, axis, rank - 1);
  if (tensor_failed(x)) return x;
  sn_dims shape = sn_shape(x), outer = shape_reduced(shape, ~all_axes(rank - 1), false);
  int64_t rows = shape_elements(&outer), size = shape.at[rank - 1], half = how.length / 2 + 1;
  int64_t missing = (how.form == FFT_TO_REAL ? half : how.length) - size;
  shape = shape_inserted(outer, rank - 1, how.form == FFT_FROM_REAL ? half : how.length);
  if (how.form != FFT_TO_REAL) shape = shape_inserted(shape, rank, 2);
  if (!check_shape(op, &shape)) return tensor_of_last_error();
  if (how.form == FFT_FROM_REAL)
    x = sn_pad(as_shape(x, SN_DIMS(rows, size)), SN_DIMS(0), SN_DIMS(missing), SN_PAD_CONSTANT, 0);
  else
    x = sn_pad(as_shape(x, SN_DIMS(rows, size, 2)), SN_DIMS(0, 0), SN_DIMS(missing, 0), SN_PAD_CONSTANT, 0);
  return sn_move_axis(as_shape(transform_rows(x, how), shape), rank - 1, axis);
}

/* Makes the axes count from the start, and gives each its length. */
static bool check_extents(const char *op, const sn_dims *shape, fft_form form, sn_dims *axes, sn_dims *lengths) {
  axis_set listed;
  if (!check_axes(op, axes, shape->count, &listed)) return false;
  if (!listed) return refuse(SN_ERROR_SHAPE, "%s: no axis of %s is given to transform", op, SHAPE_TEXT(*shape));
  if (axes->count < 0) *axes = axes_listed(listed);
  if (lengths->count == 0) *lengths = (sn_dims){axes->count, {0}};
  if (lengths->count != axes->count)
    return refuse(SN_ERROR_SHAPE, "%s: there are %d lengths for %d axes", op, lengths->count, axes->count);
  for (int i = 0; i < axes->count; i++) {
    int64_t axis = axes->at[i] += axes->at[i] < 0 ? shape->count : 0, *length = &lengths->at[i];
    if (!*length) *length = form == FFT_TO_REAL && i == axes->count - 1 ? 2 * (shape->at[axis] - 1) : shape->at[axis];
    if (*length < 1 || *length > FFT_MAX_LENGTH)
      return refuse(SN_ERROR_ARGUMENT,
                    "%s: the length %" PRId64 ", for axis %" PRId64 " of %s, is not between 1 and %d", op, *length,
                    axis, SHAPE_TEXT(*shape), FFT_MAX_LENGTH);
  }
  return true;
}

static sn_tensor *transform(const char *op, fft_form form, bool inverse, sn_tensor *x, sn_dims lengths, sn_dims axes,
                            sn_fft_norm norm) {
  op_call call = OP_CALL(op, x);
  call.takes_encoded = is_complex(x) && form != FFT_FROM_REAL;
  sn_dims shape = sn_shape(x);
  sn_dtype real = signal_precision(x);
  tensor_type carrier;
  if (!op_begin(&call) || !check_extents(op, &shape, form, &axes, &lengths) ||
      !check_carrier(op, call.device, &shape, complex_of(real), &carrier))
    return op_failed(&call);
  if ((unsigned)norm > SN_FFT_FORWARD) return op_fail(&call, SN_ERROR_ARGUMENT, "%s: %d is not a norm", op, (int)norm);
  x = form == FFT_FROM_REAL ? as_dtype(x, real) : carrier_of(cast_encoded(op, x, complex_of(real)));
  /* The last axis that is listed is the real one, so it comes first from a real signal and last towards one. */
  for (int turn = 0; turn < axes.count; turn++) {
    int i = form == FFT_TO_REAL ? turn : axes.count - 1 - turn;
    fft_attributes how = {i == axes.count - 1 ? form : FFT_COMPLEX, lengths.at[i], inverse,
                          scale_for(norm, inverse, lengths.at[i])};
    x = along_axis(op, x, shape.count, (int)axes.at[i], how);
  }
  return op_end(&call, form == FFT_TO_REAL ? x : encoded_as(x, complex_of(real)));
}

/* NOLINTBEGIN(bugprone-macro-parentheses): it expands to definitions */
#define TRANSFORM(name, form, inverse)                                                                                 \
  sn_tensor *sn_##name(sn_tensor *x, int64_t length, int axis, sn_fft_norm norm) {                                     \
    return transform(#name, form, inverse, x, SN_DIMS(length), SN_DIMS(axis), norm);                                   \
  }                                                                                                                    \
  sn_tensor *sn_##name##n(sn_tensor *x, sn_dims lengths, sn_dims axes, sn_fft_norm norm) {                             \
    return transform(#name "n", form, inverse, x, lengths, axes, norm);                                                \
  }
/* NOLINTEND(bugprone-macro-parentheses) */

TRANSFORM(fft, FFT_COMPLEX, false)
TRANSFORM(ifft, FFT_COMPLEX, true)
TRANSFORM(rfft, FFT_FROM_REAL, false)
TRANSFORM(irfft, FFT_TO_REAL, true)

static sn_tensor *shifted(const char *op, sn_tensor *x, sn_dims axes, int direction) {
  op_call call = OP_CALL(op, x);
  sn_dims shape = sn_shape(x);
  axis_set listed;
  call.takes_encoded = is_complex(x);
  if (!op_begin(&call) || !check_axes(op, &axes, shape.count, &listed)) return op_failed(&call);
  sn_tensor *moved = carrier_of(x);
  for (int axis = 0; axis < shape.count; axis++)
    if (has_axis(listed, axis)) moved = sn_roll(moved, axis, direction * (shape.at[axis] / 2));
  return op_end(&call, encoded_as(moved, sn_dtype_of(x)));
}

sn_tensor *sn_fftshift(sn_tensor *x, sn_dims axes) { return shifted("fftshift", x, axes, 1); }
sn_tensor *sn_ifftshift(sn_tensor *x, sn_dims axes) { return shifted("ifftshift", x, axes, -1); }
