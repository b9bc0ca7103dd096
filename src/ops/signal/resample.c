/* Resampling. With the rates in lowest terms, each block of `from` samples gives `to` new ones, and each of those has a
 * filter of its own: a convolution with `to` channels and a stride of `from`. */
#include "ops/record/compose.h"
#include "ops/signal/table.h"

#include <math.h>

enum { MOST_WEIGHTS = 1 << 25 };

typedef struct {
  int64_t from, to, reach;  /* a filter covers its block, and `reach` samples on each side */
  double crossings, cutoff; /* the cutoff is in zero crossings a block */
} resampler;

static double filter_weight(int64_t position, const void *settings) {
  const resampler *is = settings;
  int64_t taps = is->from + 2 * is->reach, phase = position / taps;
  double blocks = (double)(position % taps - is->reach) / (double)is->from - (double)phase / (double)is->to;
  double distance = blocks * is->cutoff;
  if (fabs(distance) >= is->crossings) return 0;
  double taper = cos(M_PI / 2 * distance / is->crossings),
         sinc = distance == 0 ? 1 : sin(M_PI * distance) / (M_PI * distance);
  return sinc * taper * taper * is->cutoff / (double)is->from;
}

static int64_t common_divisor(int64_t a, int64_t b) { return b ? common_divisor(b, a % b) : a; }

static bool check_rates(int64_t rate, int64_t new_rate, const sn_resample_options *options, resampler *made) {
  sn_resample_options how = options ? *options : (sn_resample_options){0};
  if (rate < 1 || new_rate < 1)
    return refuse(SN_ERROR_ARGUMENT, "resample: the rates %" PRId64 " and %" PRId64 " must be positive", rate,
                  new_rate);
  if (how.zero_crossings < 0 || !(how.rolloff >= 0 && how.rolloff <= 1))
    return refuse(SN_ERROR_ARGUMENT,
                  "resample: needs positive zero crossings and a rolloff up to 1, not %" PRId64 " and %g",
                  how.zero_crossings, how.rolloff);
  int64_t divisor = common_divisor(rate, new_rate);
  *made =
      (resampler){rate / divisor, new_rate / divisor, .crossings = how.zero_crossings ? (double)how.zero_crossings : 6};
  made->cutoff = (double)min_i64(made->from, made->to) * (how.rolloff > 0 ? how.rolloff : 0.99);
  double reach = ceil(made->crossings * (double)made->from / made->cutoff);
  double weights = ((double)made->from + 2 * reach) * (double)made->to;
  if (weights > MOST_WEIGHTS)
    return refuse(SN_ERROR_ARGUMENT,
                  "resample: from %" PRId64 " to %" PRId64
                  " takes %g weights, and the limit is %d: choose rates with a "
                  "larger common divisor",
                  rate, new_rate, weights, MOST_WEIGHTS);
  made->reach = (int64_t)reach;
  return check_reserved("resample", options);
}

sn_tensor *sn_resample(sn_tensor *x, int64_t rate, int64_t new_rate, const sn_resample_options *options) {
  op_call call = OP_CALL("resample", x);
  resampler is;
  int last = -1;
  if (!op_begin(&call) || !check_float(call.name, x) || !check_axis(call.name, &last, sn_rank(x)) ||
      !check_rates(rate, new_rate, options, &is))
    return op_failed(&call);
  sn_dims shape = sn_shape(x);
  int64_t rows = shape_elements_on(&shape, all_axes(last)), time = shape.at[last], blocks = divide_up(time, is.from);
  if (is.from == is.to || !time) return op_end(&call, x);
  if (!check_shape(call.name, &SN_DIMS(rows, blocks, is.to))) return op_failed(&call);
  int64_t length = time / is.from * is.to + divide_up(time % is.from * is.to, is.from);
  call.scope.settings.autocast = SN_F32;
  sn_tensor *samples = sn_pad(as_shape(widened(x), SN_DIMS(rows, 1, time)), SN_DIMS(is.reach),
                              SN_DIMS(blocks * is.from - time + is.reach), SN_PAD_CONSTANT, 0);
  sn_tensor *filters = tabulate(call.name, call.device, SN_DIMS(is.to, 1, is.from + 2 * is.reach),
                                dtype_for_arithmetic(sn_dtype_of(x)), filter_weight, &is);
  sn_tensor *phases = sn_conv(samples, filters, NULL, &(sn_conv_options){.stride = SN_DIMS(is.from)});
  sn_tensor *result = sn_slice(as_shape(sn_transpose(phases, 1, 2), SN_DIMS(rows, blocks * is.to)), 1, 0, length, 1);
  return op_end(&call, as_dtype(as_shape(result, shape_with(shape, last, length)), sn_dtype_of(x)));
}
