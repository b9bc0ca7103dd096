/* Fourier transforms, spectrograms, windows, mel filters and resampling. SN_F64 and SN_C128 are computed in double
 * precision, and all other dtypes in single precision, also under autocast. */
#ifndef SINTER_SIGNAL_H
#define SINTER_SIGNAL_H

#include <sinter/shape.h>

SN_BEGIN_DECLARATIONS

/* Which direction divides by the length n: the inverse, each by sqrt(n), or the forward one. */
typedef enum { SN_FFT_BACKWARD, SN_FFT_ORTHO, SN_FFT_FORWARD } sn_fft_norm;

/* The discrete Fourier transform of a real or complex `x` along an axis, and its inverse. The result is complex. The
 * axis is first cut or padded with zeros to `length`, which may be any number up to 2^27; 0 stands for its own. */
sn_tensor *sn_fft(sn_tensor *x, int64_t length, int axis, sn_fft_norm norm);
sn_tensor *sn_ifft(sn_tensor *x, int64_t length, int axis, sn_fft_norm norm);
/* The first length / 2 + 1 frequencies of a real `x`; the others are their conjugates. */
sn_tensor *sn_rfft(sn_tensor *x, int64_t length, int axis, sn_fft_norm norm);
/* The real signal of `length` with those frequencies; 0 stands for 2 * (their number - 1). It ignores the imaginary
 * parts that no real signal has: the first, and for an even length the last. */
sn_tensor *sn_irfft(sn_tensor *x, int64_t length, int axis, sn_fft_norm norm);

/* The same along one or more `axes`, or SN_ALL_AXES. `lengths` is empty or has one for each of them. The real forms
 * halve the last axis that is listed. */
sn_tensor *sn_fftn(sn_tensor *x, sn_dims lengths, sn_dims axes, sn_fft_norm norm);
sn_tensor *sn_ifftn(sn_tensor *x, sn_dims lengths, sn_dims axes, sn_fft_norm norm);
sn_tensor *sn_rfftn(sn_tensor *x, sn_dims lengths, sn_dims axes, sn_fft_norm norm);
sn_tensor *sn_irfftn(sn_tensor *x, sn_dims lengths, sn_dims axes, sn_fft_norm norm);

/* Rolls frequency 0 to the middle of each of `axes`, and back. */
sn_tensor *sn_fftshift(sn_tensor *x, sn_dims axes);
sn_tensor *sn_ifftshift(sn_tensor *x, sn_dims axes);
/* The frequency of each result of sn_fft, or of sn_rfft, for `length` samples that are `spacing` apart. */
sn_tensor *sn_fftfreq(sn_device *device, int64_t length, double spacing, sn_dtype dtype);
sn_tensor *sn_rfftfreq(sn_device *device, int64_t length, double spacing, sn_dtype dtype);

/* Windows of shape [length] and a float dtype. A periodic one, which suits sn_stft, is the symmetric one of length + 1
 * without its last element. */
sn_tensor *sn_hann_window(sn_device *device, int64_t length, bool periodic, sn_dtype dtype);
sn_tensor *sn_hamming_window(sn_device *device, int64_t length, bool periodic, sn_dtype dtype);
sn_tensor *sn_blackman_window(sn_device *device, int64_t length, bool periodic, sn_dtype dtype);
sn_tensor *sn_bartlett_window(sn_device *device, int64_t length, bool periodic, sn_dtype dtype);
/* `beta` is from 0, a rectangle, to 700. */
sn_tensor *sn_kaiser_window(sn_device *device, int64_t length, bool periodic, double beta, sn_dtype dtype);

/* How a signal is extended by size / 2 at each end, so that frame t is centred on sample t * hop. */
typedef enum { SN_EDGES_REFLECT, SN_EDGES_ZEROS, SN_EDGES_NONE } sn_stft_edges;

typedef struct {
  int64_t hop;       /* between frames; default size / 4 */
  sn_tensor *window; /* real, of up to `size` elements, and centred in the frame; default all ones */
  sn_stft_edges edges;
  bool normalized; /* divides by sqrt(size) */
  bool two_sided;  /* all `size` frequencies, and from sn_istft a complex signal */
  uint64_t reserved[4];
} sn_stft_options;

/* The transforms of the frames of `size` samples of x [..., time]: complex [..., size / 2 + 1, frames]. A complex `x`
 * is always two-sided. The window takes a gradient too. */
sn_tensor *sn_stft(sn_tensor *x, int64_t size, const sn_stft_options *options);
/* The signal [..., length] whose frames come closest to `spectrum`, by overlapping and adding. A `length` of 0 stands
 * for all that the frames cover. If the windows leave a sample uncovered, that is an SN_ERROR_INDEX, at the latest when
 * the result is read. */
sn_tensor *sn_istft(sn_tensor *spectrum, int64_t size, int64_t length, const sn_stft_options *options);

typedef struct {
  double low, high; /* in hertz; default 0 and half the sample rate */
  bool slaney;      /* Slaney's scale, linear below 1 kHz, as in librosa and Whisper; otherwise HTK's */
  bool equal_area;  /* each triangle has area 1, as in those too, and not height 1 */
  uint64_t reserved[4];
} sn_mel_options;

/* Triangular filters [frequencies, mels], for `frequencies` evenly spaced from 0 to half of `sample_rate`. */
sn_tensor *sn_mel_filters(sn_device *device, int64_t frequencies, int64_t mels, double sample_rate, sn_dtype dtype,
                          const sn_mel_options *options);

typedef struct {
  int64_t zero_crossings; /* of the filter, on each side; more is sharper and slower; default 6 */
  double rolloff;         /* its cutoff, as a share of half the lower rate; default 0.99 */
  uint64_t reserved[4];
} sn_resample_options;

/* The float x [..., time] at another sample rate, as [..., time * new_rate / rate rounded up] of the same dtype, by a
 * sinc filter under a Hann window. Rates with so small a common divisor that the filters would pass 2^25 weights are an
 * error. */
sn_tensor *sn_resample(sn_tensor *x, int64_t rate, int64_t new_rate, const sn_resample_options *options);

SN_END_DECLARATIONS

#endif
