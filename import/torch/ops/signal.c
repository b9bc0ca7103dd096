/* ATen's complex parts, Fourier transforms and windows. */
#include "torch/table.h"

enum { FORWARD, INVERSE, REAL, INVERSE_REAL, OF_TWO_AXES = 4 };

static sn_fft_norm input_norm(import_call *call) {
  return (sn_fft_norm)input_choice(call, 3, "backward ortho forward");
}

static sn_tensor *fft(import_call *call) {
  static sn_tensor *(*const KINDS[])(sn_tensor *, int64_t, int, sn_fft_norm) = {sn_fft, sn_ifft, sn_rfft, sn_irfft};
  return KINDS[aten_variant(call)](input_self(call), input_integer(call, 1, 0), input_int(call, 2, -1),
                                   input_norm(call));
}

/* Without axes, it takes the last two, or as many as there are lengths, or all. */
static sn_tensor *fftn(import_call *call) {
  static sn_tensor *(*const KINDS[])(sn_tensor *, sn_dims, sn_dims, sn_fft_norm) = {sn_fftn, sn_ifftn, sn_rfftn,
                                                                                    sn_irfftn};
  sn_dims lengths = input_dims(call, 1), axes = input_dims(call, 2);
  if (!has_input(call, 2)) {
    axes.count = aten_variant(call) & OF_TWO_AXES ? 2 : lengths.count ? lengths.count : sn_rank(input_self(call));
    for (int i = 0; i < axes.count; i++) axes.at[i] = i - axes.count;
  }
  return KINDS[aten_variant(call) % OF_TWO_AXES](input_self(call), lengths, axes, input_norm(call));
}

static sn_tensor *shift(import_call *call) {
  return (aten_variant(call) ? sn_ifftshift : sn_fftshift)(input_self(call),
                                                           has_input(call, 1) ? input_dims(call, 1) : SN_ALL_AXES);
}

/* torch.stft has padded the signal before this op. */
static sn_tensor *stft(import_call *call) {
  sn_stft_options options = {.hop = input_integer(call, 2, 0),
                             .window = optional_tensor(call, 4),
                             .edges = SN_EDGES_NONE,
                             .normalized = input_flag(call, 5, false),
                             .two_sided = !input_flag(call, 6, true)};
  if (!options.window && has_input(call, 3))
    options.window = sn_ones(call->device, SN_DIMS(input_integer(call, 3, 0)), default_float(call));
  sn_tensor *x = input_self(call), *spectrum = sn_stft(x, input_integer(call, 1, 0), &options);
  return input_flag(call, 7, sn_dtype_is_complex(sn_dtype_of(x))) ? spectrum : sn_view_as_real(spectrum);
}

static sn_tensor *window(import_call *call) {
  return (aten_variant(call) ? sn_hamming_window : sn_hann_window)(
      call->device, input_integer(call, 0, 0), input_flag(call, 1, true), input_dtype(call, 2, default_float(call)));
}

#define FFT(NAME, KIND)                                                                                                \
  {.op = {"fft_" NAME, .record = fft, .variant = (KIND)}, NULL, "self n dim norm"},                                    \
      {.op = {"fft_" NAME "2", .record = fftn, .variant = (KIND) | OF_TWO_AXES}, NULL, "self s dim norm"}, {           \
    .op = {"fft_" NAME "n", .record = fftn, .variant = (KIND)}, NULL, "self s dim norm"                                \
  }

/* clang-format off */
const aten_op ATEN_SIGNAL[] = {
    {.op = {"complex", .binary = sn_complex}, NULL, "real imag"},
    {.op = {"polar", .binary = sn_polar}, NULL, "abs angle"},
    {.op = {"angle", .unary = sn_angle}},
    {.op = {"real", .unary = sn_real}, .sharing = VIEWS_AS_OTHER_DTYPE},
    {.op = {"imag", .unary = sn_imag}, .sharing = VIEWS_AS_OTHER_DTYPE},
    {.op = {"conj", .unary = sn_conj}, .sharing = VIEWS_AS_OTHER_DTYPE},
    {.op = {"_conj", .unary = sn_conj}, .sharing = VIEWS_AS_OTHER_DTYPE},
    {.op = {"view_as_real", .unary = sn_view_as_real}, .sharing = VIEWS_AS_OTHER_DTYPE},
    {.op = {"view_as_complex", .unary = sn_view_as_complex}, .sharing = VIEWS_AS_OTHER_DTYPE},
    FFT("fft", FORWARD), FFT("ifft", INVERSE), FFT("rfft", REAL), FFT("irfft", INVERSE_REAL),
    {.op = {"fft_fftshift", .record = shift}, NULL, "self dim"},
    {.op = {"fft_ifftshift", .record = shift, .variant = true}, NULL, "self dim"},
    {.op = {"stft", .record = stft}, NULL, "self n_fft hop_length win_length window normalized onesided return_complex"},
    {.op = {"hann_window", .record = window}, "default periodic", "window_length periodic dtype"},
    {.op = {"hamming_window", .record = window, .variant = true}, "default periodic", "window_length periodic dtype"},
    {.op = {NULL}}};
/* clang-format on */
