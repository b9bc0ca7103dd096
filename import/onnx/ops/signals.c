/* Fourier transforms, windows and mel filters. A signal's last axis holds its real part, and may hold an imaginary one.
 */
#include "support.h"

#include <inttypes.h>

static const double PI = 3.14159265358979323846;

static sn_tensor *input_signal(import_call *call) {
  sn_tensor *x = widened(input_tensor(call, 0));
  return sn_size(x, -1) == 1 ? sn_select(x, -1, 0) : sn_view_as_complex(x);
}

static sn_tensor *as_output(import_call *call, sn_tensor *y) {
  return cast_like(sn_dtype_is_complex(sn_dtype_of(y)) ? sn_view_as_real(y) : sn_unsqueeze(y, -1),
                   input_tensor(call, 0));
}

/* Half of a real signal's spectrum is the other half's mirror image, conjugated. */
static sn_tensor *whole_spectrum(sn_tensor *x, int64_t length, int axis, sn_fft_norm norm) {
  if (!is_float(x)) return sn_fft(x, length, axis, norm);
  sn_tensor *half = sn_rfft(x, length, axis, norm);
  int64_t last = ((length > 0 ? length : sn_size(x, axis)) - 1) / 2;
  return sn_cat((sn_tensor *[]){half, sn_conj(sn_slice(half, axis, last, 0, -1))}, 2, axis);
}

static sn_tensor *fourier_transform(import_call *call) {
  static sn_tensor *(*const FORMS[2][2])(sn_tensor *, int64_t, int, sn_fft_norm) = {{whole_spectrum, sn_rfft},
                                                                                    {sn_ifft, sn_irfft}};
  sn_tensor *x = input_signal(call);
  int axis = call->node->version < 20 ? attribute_axis(call, 1)
                                      : checked_axis(call, input_integer(call, 2, -2), sn_rank(x) + 1);
  bool inverse = attribute_flag(call, "inverse", false), one_sided = attribute_flag(call, "onesided", false);
  return as_output(call, FORMS[inverse][one_sided](x, input_integer(call, 1, 0), axis, SN_FFT_BACKWARD));
}

static sn_tensor *short_time_transform(import_call *call) {
  sn_tensor *x = sn_rank(input_tensor(call, 0)) == 2 ? widened(input_tensor(call, 0)) : input_signal(call);
  sn_stft_options options = {.hop = input_integer(call, 1, 0),
                             .window = widened(optional_tensor(call, 2)),
                             .edges = SN_EDGES_NONE,
                             .two_sided = !attribute_flag(call, "onesided", true)};
  if (options.hop < 1)
    return call_fail(call, SN_ERROR_ARGUMENT, "frame_step is %" PRId64 ", but must be positive", options.hop);
  int64_t size = input_integer(call, 3, sn_size(options.window ? options.window : x, -1));
  return sn_transpose(as_output(call, sn_stft(x, size, &options)), 1, 2);
}

static void prepare_table(import_model *model, import_node *node) {
  onnx_require_dtype(model, node, "output_datatype");
}

/* Numbers that were worked out on the host, in the dtype that the node asks for. */
static sn_tensor *table_as_tensor(import_call *call, import_value table) {
  sn_dtype dtype = attribute_dtype(call, "output_datatype", SN_F32);
  return sn_cast(value_to_tensor(&table, call->device, dtype == SN_F64 ? SN_F64 : SN_F32), dtype);
}

static int64_t input_count(import_call *call, size_t index, const char *name) {
  int64_t count = input_integer(call, index, 0);
  if (count >= 0 && count <= SETTING_LIMIT) return count;
  call_fail(call, SN_ERROR_ARGUMENT, "%s is %" PRId64 ", but must be from 0 to %d", name, count, SETTING_LIMIT);
  return 0;
}

enum { HANN, HAMMING, BLACKMAN };

static sn_tensor *cosine_window(import_call *call) {
  double terms[3] = {0.5, 0.5, 0};
  if (variant_of(call) == BLACKMAN) terms[0] = 0.42, terms[2] = 0.08;
  if (variant_of(call) == HAMMING) {
    terms[0] = attribute_real(call, "alpha", call->node->version < 29 ? 25.0 / 46 : 0.54);
    terms[1] = attribute_real(call, "beta", call->node->version < 29 ? 21.0 / 46 : 0.46);
  }
  int64_t size = input_count(call, 0, "size"), period = attribute_flag(call, "periodic", true) ? size : size - 1;
  import_value window = call_new_array(call, SN_DIMS(size), SN_F64);
  for (size_t i = 0; i < value_count(&window); i++) {
    double angle = 2 * PI * (double)i / (double)period;
    window.block->numbers[i].real = terms[0] - terms[1] * cos(angle) + terms[2] * cos(2 * angle);
  }
  return table_as_tensor(call, window);
}

static double mel_of(double hertz) { return log1p(hertz / 700); }

/* Unlike those of sn_mel_filters, the triangles have their corners on whole bins, and the last ends short of the upper
 * edge. */
static sn_tensor *mel_weights(import_call *call) {
  int64_t mels = input_count(call, 0, "num_mel_bins"), length = input_count(call, 1, "dft_length"),
          bins = length / 2 + 1;
  double rate = input_real(call, 2, 0), low = mel_of(input_real(call, 3, 0));
  double step = (mel_of(input_real(call, 4, 0)) - low) / (double)(mels + 2);
  import_value weights = call_new_array(call, SN_DIMS(bins, mels), SN_F64);
  for (int64_t mel = 0; weights.kind == VALUE_ARRAY && mel < mels; mel++) {
    double corners[3];
    for (int i = 0; i < 3; i++)
      corners[i] = floor((double)(length + 1) * 700 * expm1(low + step * (double)(mel + i)) / rate);
    for (int64_t bin = 0; bin < bins; bin++) {
      double distance = (double)bin - corners[1], side = corners[distance < 0 ? 0 : 2] - corners[1];
      weights.block->numbers[bin * mels + mel].real = distance == 0 ? 1 : side == 0 ? 0 : fmax(1 - distance / side, 0);
    }
  }
  return table_as_tensor(call, weights);
}

#define WINDOW(name, kind, more)                                                                                       \
  {                                                                                                                    \
    {name, .record = cosine_window, .variant = (kind), .attributes = "output_datatype periodic" more,                  \
     .prepare = prepare_table},                                                                                        \
        17, 1, 1                                                                                                       \
  }

const onnx_op ONNX_SIGNALS[] = {
    WINDOW("BlackmanWindow", BLACKMAN, ""),
    WINDOW("HammingWindow", HAMMING, " alpha beta"),
    WINDOW("HannWindow", HANN, ""),
    {{"DFT", .record = fourier_transform, .attributes = "axis inverse onesided"}, 17, 1, 2},
    {{"DFT", .record = fourier_transform, .attributes = "inverse onesided"}, 20, 1, 3},
    {{"MelWeightMatrix", .record = mel_weights, .attributes = "output_datatype", .prepare = prepare_table}, 17, 5, 5},
    {{"STFT", .record = short_time_transform, .attributes = "onesided"}, 17, 2, 4},
    END_OF_TABLE};
