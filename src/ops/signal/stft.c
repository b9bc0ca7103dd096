/* The short-time Fourier transform and its inverse. */
#include "ops/signal/fft.h"

/* Fills in the defaults. */
static bool check_frames(const op_call *call, int64_t size, sn_stft_options *how) {
  const char *op = call->name;
  if (!check_reserved(op, how)) return false;
  if (size < 1 || size > FFT_MAX_LENGTH)
    return refuse(SN_ERROR_ARGUMENT, "%s: the size %" PRId64 " is not between 1 and %d", op, size, FFT_MAX_LENGTH);
  if (!how->hop) how->hop = size / 4;
  if (how->hop < 1 || how->hop > FFT_MAX_LENGTH)
    return refuse(SN_ERROR_ARGUMENT, "%s: the hop %" PRId64 " is not between 1 and %d", op, how->hop, FFT_MAX_LENGTH);
  if ((unsigned)how->edges > SN_EDGES_NONE)
    return refuse(SN_ERROR_ARGUMENT, "%s: %d is no kind of edges", op, (int)how->edges);
  if (!how->window) return true;
  if (sn_rank(how->window) != 1 || sn_size(how->window, 0) < 1 || sn_size(how->window, 0) > size)
    return refuse(SN_ERROR_SHAPE, "%s: a window of shape %s does not fit frames of %" PRId64, op,
                  SHAPE_TEXT(sn_shape(how->window)), size);
  return check_float(op, how->window);
}

static sn_tensor *whole_window(sn_tensor *x, sn_tensor *window, int64_t size) {
  if (!window) return sn_ones(sn_device_of(x), SN_DIMS(size), signal_precision(x));
  int64_t missing = size - sn_size(window, 0);
  return sn_pad(as_dtype(window, signal_precision(x)), SN_DIMS(missing / 2), SN_DIMS(missing - missing / 2),
                SN_PAD_CONSTANT, 0);
}

static int64_t margin_of(const sn_stft_options *how, int64_t size) {
  return how->edges == SN_EDGES_NONE ? 0 : size / 2;
}

static sn_fft_norm norm_of(const sn_stft_options *how) { return how->normalized ? SN_FFT_ORTHO : SN_FFT_BACKWARD; }

sn_tensor *sn_stft(sn_tensor *x, int64_t size, const sn_stft_options *options) {
  sn_stft_options how = options ? *options : (sn_stft_options){0};
  sn_tensor *window = how.window;
  op_call call = OP_CALL_OPTIONAL("stft", 1, x, window);
  if (!op_begin_encoded(&call) || !check_float_or_complex(call.name, x) || !check_frames(&call, size, &how))
    return op_failed(&call);
  if (sn_rank(x) < 1 || sn_rank(x) > SN_MAX_RANK - 2)
    return op_fail(&call, SN_ERROR_SHAPE, "stft: x must have 1 to %d axes, and has shape %s", SN_MAX_RANK - 2,
                   SHAPE_TEXT(sn_shape(x)));
  int64_t time = sn_size(x, -1), margin = margin_of(&how, size);
  if (time + 2 * margin < size || (how.edges == SN_EDGES_REFLECT && time <= margin))
    return op_fail(&call, SN_ERROR_SHAPE, "stft: %" PRId64 " samples are too few for frames of %" PRId64, time, size);
  sn_pad_mode mode = how.edges == SN_EDGES_REFLECT ? SN_PAD_REFLECT : SN_PAD_CONSTANT;
  sn_tensor *frames = sn_unfold(sn_pad(x, SN_DIMS(margin), SN_DIMS(margin), mode, 0), -1, size, how.hop);
  if (window) frames = sn_mul(frames, whole_window(x, window, size));
  sn_tensor *spectra = (how.two_sided || is_complex(x) ? sn_fft : sn_rfft)(frames, 0, -1, norm_of(&how));
  return op_end(&call, sn_transpose(spectra, -1, -2));
}

/* From real [..., frames, size] to the samples from `start` to `stop` of their sum, each a hop after the last. */
static sn_tensor *overlapped(sn_tensor *frames, int64_t hop, int64_t start, int64_t stop) {
  if (tensor_failed(frames)) return frames;
  int last = sn_rank(frames) - 2;
  int64_t count = sn_size(frames, -2), size = sn_size(frames, -1), total = (count - 1) * hop + size;
  sn_tensor *flat = sn_flatten(frames, -2, -1), *places = positions_along(sn_device_of(frames), 1, 0, total);
  if (tensor_failed(flat)) return flat;
  places = as_shape(sn_unfold(places, 0, size, hop), SN_DIMS(count * size));
  sn_tensor *zeros = sn_zeros(sn_device_of(frames), shape_with(sn_shape(flat), last, total), sn_dtype_of(frames));
  return sn_slice(sn_index_add(zeros, last, places, flat), last, start, stop, 1);
}

sn_tensor *sn_istft(sn_tensor *spectrum, int64_t size, int64_t length, const sn_stft_options *options) {
  sn_stft_options how = options ? *options : (sn_stft_options){0};
  sn_tensor *window = how.window;
  op_call call = OP_CALL_OPTIONAL("istft", 1, spectrum, window);
  if (!op_begin_encoded(&call) || !check_frames(&call, size, &how)) return op_failed(&call);
  if (!is_complex(spectrum))
    return op_fail(&call, SN_ERROR_DTYPE, "istft: needs a complex dtype, not %s", dtype_name(sn_dtype_of(spectrum)));
  int64_t bins = how.two_sided ? size : size / 2 + 1, count = sn_size(spectrum, -1), margin = margin_of(&how, size);
  if (sn_size(spectrum, -2) != bins || count < 1 || count > SHAPE_MAX_ELEMENTS / how.hop)
    return op_fail(&call, SN_ERROR_SHAPE, "istft: the spectrum has shape %s, not [..., %" PRId64 ", frames]",
                   SHAPE_TEXT(sn_shape(spectrum)), bins);
  if (length < 0 || length > SHAPE_MAX_ELEMENTS)
    return op_fail(&call, SN_ERROR_ARGUMENT, "istft: %" PRId64 " is not a length", length);
  if (!length) length = (count - 1) * how.hop + size - 2 * margin;
  window = whole_window(spectrum, window, size);
  sn_tensor *frames = (how.two_sided ? sn_ifft : sn_irfft)(sn_transpose(spectrum, -1, -2), size, -1, norm_of(&how));
  complex_parts parts = parts_of(sn_mul(frames, window));
  sn_tensor *signal = overlapped(parts.real, how.hop, margin, margin + length);
  if (how.two_sided)
    signal =
        from_parts(call.name, (complex_parts){signal, overlapped(parts.imaginary, how.hop, margin, margin + length)});
  sn_tensor *cover = overlapped(sn_expand(sn_square(window), SN_DIMS(count, size)), how.hop, margin, margin + length);
  cover = sn_require(cover, sn_greater_equal_scalar(cover, 1e-11), "istft: the windows leave a sample uncovered");
  signal = sn_div(signal, cover);
  return op_end(&call, sn_pad(signal, SN_DIMS(0), SN_DIMS(length - sn_size(signal, -1)), SN_PAD_CONSTANT, 0));
}
