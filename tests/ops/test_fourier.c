/* Fourier transforms of many lengths against the sum that defines them, and signals through them and back. */
#include "support/ops.h"

#include <stdlib.h>
#include <string.h>

enum { CHECKED_FREQUENCIES = 24 };

static bool on_cpu(void) { return strcmp(sn_device_name(test_device()), "cpu") == 0; }

/* Every dtype holds these exactly. */
static sn_tensor *noise(sn_dims shape, sn_dtype dtype) {
  size_t count = (size_t)sn_element_count(sn_zeros(test_device(), shape, dtype));
  double *values = calloc(count, sizeof *values);
  assert_non_null(values);
  uint64_t state = count;
  for (size_t i = 0; i < count; i++) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    values[i] = (double)(state >> 56) / 128 - 1;
  }
  sn_tensor *x = tensor_of(shape, dtype, values, count);
  free(values);
  return x;
}

static double *pairs_of(sn_tensor *x) {
  size_t count = (size_t)sn_element_count(x);
  double *pairs = calloc(2 * count, sizeof *pairs);
  assert_non_null(pairs);
  assert_ok(sn_read(x, pairs, count, SN_C128));
  return pairs;
}

/* Kahan's, since a plain sum would be less exact than the transform that it judges. */
typedef struct {
  double sum, excess;
} careful_sum;

static void add_term(careful_sum *to, double term) {
  double added = term - to->excess, sum = to->sum + added;
  *to = (careful_sum){sum, sum - to->sum - added};
}

/* `y` has the first frequencies of the vector `x`, over the root of its length. A long one is checked at some of them,
 * the last included. */
static void assert_spectrum(sn_tensor *x, sn_tensor *y, int sign, double tolerance) {
  const int64_t n = sn_size(x, 0), count = sn_size(y, 0);
  double *signal = pairs_of(x), *spectrum = pairs_of(y);
  for (int64_t k = count - 1; k >= 0; k -= count / CHECKED_FREQUENCIES | 1) {
    careful_sum re = {0}, im = {0};
    for (int64_t j = 0; j < n; j++) {
      double angle = sign * 2 * M_PI * remainder((double)(j * k), (double)n) / (double)n;
      add_term(&re, signal[2 * j] * cos(angle) - signal[2 * j + 1] * sin(angle));
      add_term(&im, signal[2 * j] * sin(angle) + signal[2 * j + 1] * cos(angle));
    }
    double root = sqrt((double)n), error = hypot(re.sum / root - spectrum[2 * k], im.sum / root - spectrum[2 * k + 1]);
    if (!(error <= tolerance)) fail_test("frequency %d of %d is off by %g", (int)k, (int)n, error);
  }
  free(signal);
  free(spectrum);
}

static void check_length(int64_t n, sn_dtype dtype) {
  sn_scope *scope = sn_scope_begin();
  double tolerance = dtype == SN_F32 ? 2e-6 : 4e-15;
  sn_tensor *z = sn_view_as_complex(noise(SN_DIMS(n, 2), dtype)), *x = noise(SN_DIMS(n), dtype);
  sn_tensor *half = sn_rfft(x, 0, 0, SN_FFT_ORTHO);
  assert_spectrum(z, sn_fft(z, 0, 0, SN_FFT_ORTHO), -1, tolerance);
  assert_spectrum(x, half, -1, tolerance);
  assert_close(sn_irfft(half, n, 0, SN_FFT_ORTHO), x, tolerance);
  if (on_cpu()) assert_spectrum(z, sn_ifft(z, 0, 0, SN_FFT_ORTHO), 1, tolerance);
  sn_scope_end(scope);
}

/* The long ones have each radix after others, the largest one twice, and factors that need a convolution. */
TEST(the_kernel_takes_every_length) {
  if (!on_cpu()) {
    print_message("skipped: only the CPU has the kernel\n");
    skip();
  }
  static const int64_t long_ones[] = {360, 400, 529, 625, 729, 1001, 1798, 2048, 4096, 4099};
  for (sn_dtype dtype = SN_F32; dtype <= SN_F64; dtype++) {
    for (int64_t n = 1; n <= 64; n++) check_length(n, dtype);
    for (size_t i = 0; i < sizeof long_ones / sizeof *long_ones; i++) check_length(long_ones[i], dtype);
  }
}

/* In a composition this is a step of factors around a convolution, which has such steps in turn. */
TEST(a_prime_times_a_small_factor) { check_length(2 * (int64_t)137, SN_F32); }

TEST(rows_that_threads_share_are_each_transformed) {
  sn_tensor *x = noise(SN_DIMS(301, 120), SN_F32), *y = sn_rfft(x, 0, -1, SN_FFT_ORTHO);
  for (int row = 0; row < 301; row += 150) assert_spectrum(sn_select(x, 0, row), sn_select(y, 0, row), -1, 2e-6);
}

TEST(an_empty_batch_stays_empty) {
  sn_tensor *y = sn_rfft(sn_zeros(test_device(), SN_DIMS(0, 6), SN_BF16), 0, -1, SN_FFT_BACKWARD);
  assert_dtype(y, SN_C64);
  assert_shape(sn_abs(y), 0, 4);
}

TEST(a_spectrogram_gives_its_signal_back_under_autocast) {
  sn_scope *scope = sn_scope_begin();
  assert_ok(sn_scope_set_autocast(scope, SN_BF16));
  sn_tensor *x = noise(SN_DIMS(2, 1000), SN_F32);
  sn_stft_options options = {.hop = 40, .window = sn_hann_window(test_device(), 100, true, SN_F32)};
  assert_close(sn_istft(sn_stft(x, 100, &options), 100, 1000, &options), x, 1e-5);
  sn_scope_end(scope);
}

static sn_tensor *tone(double hertz, int64_t rate) {
  sn_tensor *seconds = sn_arange(test_device(), 0, 0.02, 1 / (double)rate, SN_F32);
  return sn_sin(sn_mul_scalar(seconds, 2 * M_PI * hertz));
}

static sn_tensor *middle(sn_tensor *x) { return sn_slice(x, 0, 40, 280, 1); }

TEST(resampling_keeps_a_low_tone_and_drops_a_high_one) {
  sn_tensor *mixed = sn_add(tone(440, 44100), tone(15000, 44100));
  assert_close(middle(sn_resample(mixed, 44100, 16000, NULL)), middle(tone(440, 16000)), 2e-3);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scoped_test(the_kernel_takes_every_length),
      scoped_test(a_prime_times_a_small_factor),
      scoped_test(rows_that_threads_share_are_each_transformed),
      scoped_test(an_empty_batch_stays_empty),
      scoped_test(a_spectrogram_gives_its_signal_back_under_autocast),
      scoped_test(resampling_keeps_a_low_tone_and_drops_a_high_one),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
