/* The frequencies of a transform's results, and filters over them on the mel scale. */
#include "ops/signal/table.h"

#include <math.h>

typedef struct {
  int64_t length, positive; /* the frequencies from `positive` on are negative */
  double spacing;
} frequency_list;

static double frequency_at(int64_t position, const void *settings) {
  const frequency_list *list = settings;
  return (double)(position < list->positive ? position : position - list->length) /
         ((double)list->length * list->spacing);
}

static sn_tensor *list_frequencies(const char *op, sn_device *device, int64_t length, double spacing, sn_dtype dtype,
                                   bool real) {
  if (length < 1 || !isfinite(spacing) || spacing == 0)
    return tensor_fail(SN_ERROR_ARGUMENT, "%s: a length of %" PRId64 " and a spacing of %g have no frequencies", op,
                       length, spacing);
  frequency_list list = {length, real ? length : length - length / 2, spacing};
  return tabulate(op, device, SN_DIMS(real ? length / 2 + 1 : length), dtype, frequency_at, &list);
}

sn_tensor *sn_fftfreq(sn_device *device, int64_t length, double spacing, sn_dtype dtype) {
  return list_frequencies("fftfreq", device, length, spacing, dtype, false);
}

sn_tensor *sn_rfftfreq(sn_device *device, int64_t length, double spacing, sn_dtype dtype) {
  return list_frequencies("rfftfreq", device, length, spacing, dtype, true);
}

/* Slaney's scale rises evenly to 15 mels at 1 kHz, and then by 27 for each factor of 6.4. */
static double mel_of(double hertz, bool slaney) {
  if (!slaney) return 2595 * log10(1 + hertz / 700);
  return hertz < 1000 ? hertz * 15 / 1000 : 15 + 27 * log(hertz / 1000) / log(6.4);
}

static double hertz_of(double mel, bool slaney) {
  if (!slaney) return 700 * (pow(10, mel / 2595) - 1);
  return mel < 15 ? mel * 1000 / 15 : 1000 * pow(6.4, (mel - 15) / 27);
}

typedef struct {
  int64_t mels;
  double step;           /* between frequencies */
  const double *corners; /* filter i rises from corner i to the next, and falls to the one after */
  bool equal_area;
} filter_bank;

static double filter_weight(int64_t position, const void *settings) {
  const filter_bank *bank = settings;
  int64_t row = position / bank->mels;
  const double *corner = bank->corners + position % bank->mels, hertz = (double)row * bank->step;
  double rising = (hertz - corner[0]) / (corner[1] - corner[0]),
         falling = (corner[2] - hertz) / (corner[2] - corner[1]);
  return fmax(0, fmin(rising, falling)) * (bank->equal_area ? 2 / (corner[2] - corner[0]) : 1);
}

sn_tensor *sn_mel_filters(sn_device *device, int64_t frequencies, int64_t mels, double sample_rate, sn_dtype dtype,
                          const sn_mel_options *options) {
  const char *op = "mel_filters";
  sn_mel_options how = options ? *options : (sn_mel_options){0};
  if (!check_reserved(op, options) || !check_shape(op, &SN_DIMS(frequencies, mels))) return tensor_of_last_error();
  if (frequencies < 2 || mels < 1)
    return tensor_fail(SN_ERROR_ARGUMENT, "%s: needs 2 frequencies and 1 mel or more, not %" PRId64 " and %" PRId64, op,
                       frequencies, mels);
  if (how.high == 0) how.high = sample_rate / 2;
  if (!(sample_rate > 0 && how.low >= 0 && how.low < how.high) || isinf(sample_rate) || isinf(how.high))
    return tensor_fail(SN_ERROR_ARGUMENT, "%s: %g to %g Hz is no band at a sample rate of %g", op, how.low, how.high,
                       sample_rate);
  double *corners = allocate((size_t)mels + 2, sizeof *corners);
  if (!corners) return tensor_of_last_error();
  double low = mel_of(how.low, how.slaney), width = (mel_of(how.high, how.slaney) - low) / (double)(mels + 1);
  for (int64_t i = 0; i < mels + 2; i++) corners[i] = hertz_of(low + (double)i * width, how.slaney);
  filter_bank bank = {mels, sample_rate / 2 / (double)(frequencies - 1), corners, how.equal_area};
  sn_tensor *filters = tabulate(op, device, SN_DIMS(frequencies, mels), dtype, filter_weight, &bank);
  free(corners);
  return filters;
}
