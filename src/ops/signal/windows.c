#include "ops/signal/table.h"

#include <float.h>
#include <math.h>

enum { LARGEST_BETA = 700 }; /* a little more, and the Bessel function overflows */

/* The height at a place from -1 to 1. */
typedef double window_shape(double place, double beta);

typedef struct {
  window_shape *height;
  double span, beta; /* the span is in samples, and 0 for a window of one */
} window;

static double window_element(int64_t position, const void *settings) {
  const window *is = settings;
  return is->span > 0 ? is->height((2 * (double)position - is->span) / is->span, is->beta) : 1;
}

static sn_tensor *make_window(const char *op, window_shape *height, sn_device *device, int64_t length, bool periodic,
                              double beta, sn_dtype dtype) {
  window is = {height, length > 1 ? (double)(length - !periodic) : 0, beta};
  return tabulate(op, device, SN_DIMS(length), dtype, window_element, &is);
}

#define WINDOW(name, formula)                                                                                          \
  static double name(double place, double beta) {                                                                      \
    (void)beta;                                                                                                        \
    return formula;                                                                                                    \
  }                                                                                                                    \
  sn_tensor *sn_##name##_window(sn_device *device, int64_t length, bool periodic, sn_dtype dtype) {                    \
    return make_window(#name "_window", name, device, length, periodic, 0, dtype);                                     \
  }

WINDOW(hann, 0.5 + 0.5 * cos(M_PI * place))
WINDOW(hamming, 0.54 + 0.46 * cos(M_PI * place))
/* Rounding would leave its ends a little below zero. */
WINDOW(blackman, fmax(0.42 + 0.5 * cos(M_PI * place) + 0.08 * cos(2 * M_PI * place), 0))
WINDOW(bartlett, 1 - fabs(place))

/* The modified Bessel function of order 0, by its series, whose terms are all positive. */
static double bessel(double x) {
  double sum = 1, term = 1;
  for (int k = 1; term > sum * DBL_EPSILON / 4; k++) {
    term *= x * x / (4.0 * k * k);
    sum += term;
  }
  return sum;
}

static double kaiser(double place, double beta) { return bessel(beta * sqrt(1 - place * place)) / bessel(beta); }

sn_tensor *sn_kaiser_window(sn_device *device, int64_t length, bool periodic, double beta, sn_dtype dtype) {
  if (!(beta >= 0 && beta <= LARGEST_BETA))
    return tensor_fail(SN_ERROR_ARGUMENT, "kaiser_window: beta is %g, not between 0 and %d", beta, LARGEST_BETA);
  return make_window("kaiser_window", kaiser, device, length, periodic, beta, dtype);
}
