/* The three convolution kernels against plain loops. */
#include "kernels/cases.h"

#include <math.h>
#include <string.h>

/* Spatial axes that a case leaves out have size 1. */
typedef struct {
  const char *name;
  int64_t batch, in_channels, out_channels;
  int groups;
  sn_dims size, window, stride, padding, dilation;
} conv_case;

/* clang-format off */
static const conv_case cases[] = {
  {"1-D",                    3,  5,  7,  1, {1, {19}},      {1, {4}},       {1, {2}},       {1, {1}},       {1, {1}}},
  {"1-D, dilated groups",    2,  16, 32, 2, {1, {33}},      {1, {3}},       {1, {1}},       {1, {4}},       {1, {3}}},
  {"shallow: grey",          4,  1,  32, 1, {2, {12, 11}},  {2, {3, 3}},    {2, {1, 1}},    {2, {1, 1}},    {2, {1, 1}}},
  {"shallow: colour",        3,  3,  4,  1, {2, {9, 14}},   {2, {2, 3}},    {2, {2, 3}},    {2, {2, 1}},    {2, {2, 1}}},
  {"shallow: many positions",5,  1,  128,1, {2, {30, 29}},  {2, {1, 2}},    {2, {1, 1}},    {2, {0, 0}},    {2, {1, 1}}},
  {"shallow: halves, wide",  3,  3,  64, 1, {2, {23, 18}},  {2, {7, 7}},    {2, {2, 2}},    {2, {3, 3}},    {2, {1, 1}}},
  {"shallow: halves, dilated", 2,  4,  48, 1, {2, {13, 11}},  {2, {3, 4}},    {2, {1, 2}},    {2, {4, 1}},    {2, {2, 1}}},
  {"one channel out",        2,  8,  1,  1, {2, {9, 9}},    {2, {3, 3}},    {2, {1, 1}},    {2, {0, 0}},    {2, {1, 1}}},
  {"a stem",                 2,  3,  16, 1, {2, {23, 24}},  {2, {7, 7}},    {2, {2, 2}},    {2, {3, 3}},    {2, {1, 1}}},
  {"patches",                2,  3,  24, 1, {2, {18, 16}},  {2, {4, 4}},    {2, {4, 4}},    {2, {0, 0}},    {2, {1, 1}}},
  {"odd channels",           3,  13, 21, 1, {2, {7, 10}},   {2, {2, 3}},    {2, {1, 2}},    {2, {1, 0}},    {2, {2, 1}}},
  {"pointwise",              2,  24, 40, 1, {2, {6, 5}},    {2, {1, 1}},    {2, {1, 1}},    {2, {0, 0}},    {2, {1, 1}}},
  {"pointwise with a stride",2,  16, 32, 1, {2, {8, 7}},    {2, {1, 1}},    {2, {2, 2}},    {2, {0, 0}},    {2, {1, 1}}},
  {"padding past the window",2,  8,  8,  1, {2, {4, 5}},    {2, {2, 1}},    {2, {1, 1}},    {2, {3, 2}},    {2, {1, 1}}},
  {"one position",           1,  16, 16, 1, {2, {3, 3}},    {2, {3, 3}},    {2, {1, 1}},    {2, {0, 0}},    {2, {1, 1}}},
  {"odd groups",             2,  6,  15, 3, {2, {9, 8}},    {2, {3, 3}},    {2, {2, 1}},    {2, {1, 2}},    {2, {1, 2}}},
  {"depthwise",              2,  24, 24, 24,{2, {10, 9}},   {2, {3, 3}},    {2, {2, 2}},    {2, {1, 1}},    {2, {1, 1}}},
  {"depthwise, 1-D",         3,  3,  3,  3, {1, {40}},      {1, {5}},       {1, {3}},       {1, {4}},       {1, {2}}},
  {"depthwise, wide window", 2,  53, 53, 53,{2, {9, 16}},   {2, {7, 7}},    {2, {1, 1}},    {2, {3, 3}},    {2, {1, 1}}},
  {"depthwise: past the edge",1, 8,  8,  8, {2, {3, 4}},    {2, {2, 3}},    {2, {2, 3}},    {2, {3, 5}},    {2, {1, 1}}},
  {"depthwise, 3-D",         2,  18, 18, 18,{3, {4, 5, 9}}, {3, {2, 3, 3}}, {3, {2, 1, 2}}, {3, {1, 2, 1}}, {3, {1, 2, 1}}},
  {"depthwise, many runs",   3,  4,  4,  4, {2, {50, 30}},  {2, {3, 3}},    {2, {1, 1}},    {2, {1, 1}},    {2, {1, 1}}},
  {"depthwise, many channels",2, 272,272,272,{2, {7, 8}},   {2, {3, 3}},    {2, {1, 1}},    {2, {1, 1}},    {2, {1, 1}}},
  {"groups of several panels",1, 70, 140,2, {2, {11, 10}},  {2, {3, 3}},    {2, {1, 1}},    {2, {1, 1}},    {2, {1, 1}}},
  {"pointwise, deep and wide",1, 300,290,1, {2, {3, 5}},    {2, {1, 1}},    {2, {1, 1}},    {2, {0, 0}},    {2, {1, 1}}},
  {"pointwise, many rows",   2,  9,  20, 1, {2, {15, 17}},  {2, {1, 1}},    {2, {1, 1}},    {2, {0, 0}},    {2, {1, 1}}},
  {"depthwise: 7 by 7",      2,  70, 70, 70,{2, {14, 15}},  {2, {7, 7}},    {2, {1, 1}},    {2, {3, 3}},    {2, {1, 1}}},
  {"depthwise: many tiles",  9,  144,144,144,{2, {17, 12}}, {2, {3, 3}},    {2, {1, 1}},    {2, {1, 1}},    {2, {1, 1}}},
  {"depthwise: uneven steps",3,  13, 13, 13,{2, {16, 21}},  {2, {5, 2}},    {2, {2, 3}},    {2, {6, 0}},    {2, {1, 2}}},
  {"depthwise: long 1-D",    2,  40, 40, 40,{1, {50}},      {1, {31}},      {1, {1}},       {1, {15}},      {1, {1}}},
  {"depthwise, doubling",    2,  5,  10, 5, {2, {6, 6}},    {2, {3, 3}},    {2, {1, 1}},    {2, {1, 1}},    {2, {1, 1}}},
  {"3-D",                    2,  8,  16, 1, {3, {5, 6, 7}}, {3, {3, 2, 3}}, {3, {1, 2, 1}}, {3, {1, 0, 1}}, {3, {1, 1, 1}}},
  {"3-D, dilated groups",    1,  6,  4,  2, {3, {6, 5, 7}}, {3, {2, 3, 2}}, {3, {2, 1, 2}}, {3, {1, 1, 0}}, {3, {2, 1, 3}}},
  {"several blocks",         3,  40, 70, 1, {2, {9, 8}},    {2, {3, 3}},    {2, {1, 1}},    {2, {1, 1}},    {2, {1, 1}}},
  {"tiles over the edge",    2,  16, 80, 1, {2, {7, 9}},    {2, {3, 3}},    {2, {1, 1}},    {2, {1, 1}},    {2, {1, 1}}},
  {"tiles, uneven padding",  3,  32, 16, 1, {2, {12, 7}},   {2, {3, 3}},    {2, {1, 1}},    {2, {0, 3}},    {2, {1, 1}}},
  {"few tiles, many weights",1,  144,128,1, {2, {7, 7}},    {2, {3, 3}},    {2, {1, 1}},    {2, {1, 1}},    {2, {1, 1}}},
  {"tiles in several blocks",5,  80, 96, 1, {2, {9, 10}},   {2, {3, 3}},    {2, {1, 1}},    {2, {1, 1}},    {2, {1, 1}}},
  {"many channels out",      1,  35, 150,1, {2, {5, 4}},    {2, {3, 3}},    {2, {1, 1}},    {2, {1, 1}},    {2, {1, 1}}},
  {"large enough to tune",   8,  32, 32, 1, {2, {16, 16}},  {2, {3, 3}},    {2, {1, 1}},    {2, {1, 1}},    {2, {1, 1}}},
};
/* clang-format on */

enum { X, WEIGHT, Y, ROLES };

typedef struct {
  sn_dims shapes[ROLES];
  double *given[ROLES], *found[ROLES]; /* x, weight and y's gradient; their gradients and y */
} by_hand;

/* The input position that a position of the window meets from one of the output; -1 in the padding. */
static int64_t source_of(const conv_case *one, const sn_dims *y, int64_t out, int64_t tap) {
  int64_t source = 0, step = 1;
  for (int axis = one->size.count - 1; axis >= 0; axis--) {
    int64_t at = out % y->at[2 + axis] * one->stride.at[axis] + tap % one->window.at[axis] * one->dilation.at[axis] -
                 one->padding.at[axis];
    if (at < 0 || at >= one->size.at[axis]) return -1;
    source += at * step, step *= one->size.at[axis];
    out /= y->at[2 + axis], tap /= one->window.at[axis];
  }
  return source;
}

static void run_loops(const conv_case *one, by_hand *h) {
  int64_t inputs = shape_elements(&one->size), taps = shape_elements(&one->window);
  int64_t outputs = shape_elements(&h->shapes[Y]) / one->batch / one->out_channels;
  int64_t fan_in = one->in_channels / one->groups, fan_out = one->out_channels / one->groups;
  for (int64_t meeting = 0; meeting < outputs * taps; meeting++) {
    int64_t out = meeting / taps, tap = meeting % taps, source = source_of(one, &h->shapes[Y], out, tap);
    for (int64_t plane = 0; source >= 0 && plane < one->batch * one->out_channels; plane++) {
      int64_t channel = plane % one->out_channels, y = plane * outputs + out;
      int64_t x = (plane / one->out_channels * one->in_channels + channel / fan_out * fan_in) * inputs + source;
      for (int64_t c = 0, w = channel * fan_in * taps + tap; c < fan_in; c++, x += inputs, w += taps) {
        h->found[Y][y] += h->given[X][x] * h->given[WEIGHT][w];
        h->found[X][x] += h->given[Y][y] * h->given[WEIGHT][w];
        h->found[WEIGHT][w] += h->given[Y][y] * h->given[X][x];
      }
    }
  }
}

static sn_dims with_spatial(int64_t outer, int64_t channels, sn_dims spatial) {
  return (sn_dims){2 + spatial.count, {outer, channels, spatial.at[0], spatial.at[1], spatial.at[2]}};
}

static void check_convolutions(const conv_case *one, sn_dtype dtype, double tolerance) {
  sn_dims weight_shape = with_spatial(one->out_channels, one->in_channels / one->groups, one->window);
  double fan_in = (double)shape_elements(&weight_shape) / (double)one->out_channels;
  sn_tensor *x = sn_variable(random_values(with_spatial(one->batch, one->in_channels, one->size), 1, dtype));
  sn_tensor *weight = sn_variable(random_values(weight_shape, 2 / sqrt(fan_in), dtype));
  sn_tensor *bias = random_values(SN_DIMS(one->out_channels), 1, dtype);
  sn_conv_options options = {
      .stride = one->stride, .padding = one->padding, .dilation = one->dilation, .groups = one->groups};
  sn_tensor *y = sn_conv(x, weight, bias, &options);
  assert_ok(sn_check(y));
  sn_tensor *gradient =
      random_values(sn_shape(y), 4 / sqrt((double)sn_element_count(y) / (double)one->out_channels), dtype);
  assert_ok(sn_backward_with(y, gradient));

  by_hand h = {
      {sn_shape(x), weight_shape, sn_shape(y)}, {doubles_of(x), doubles_of(weight), doubles_of(gradient)}, {0}};
  sn_tensor *expected[ROLES];
  for (int i = 0; i < ROLES; i++) h.found[i] = allocate_zeroed((size_t)shape_elements(&h.shapes[i]), sizeof(double));
  run_loops(one, &h);
  for (int i = 0; i < ROLES; i++) {
    expected[i] = sn_from_data(test_device(), h.found[i], h.shapes[i], SN_F64);
    free(h.given[i]), free(h.found[i]);
  }
  sn_tensor *spread_bias = sn_reshape(sn_cast(bias, SN_F64), (sn_dims){1 + one->size.count, {-1, 1, 1, 1}});
  assert_close(y, sn_add(expected[Y], spread_bias), tolerance);
  assert_close(sn_grad(x), expected[X], tolerance);
  assert_close(sn_grad(weight), expected[WEIGHT], tolerance);
}

/* Halves may be rounded before the bias and after it. In f32 a case for halves would need cuDNN, which the emulator
 * lacks. */
static void check_case(const void *one) {
  if (!strstr(((const conv_case *)one)->name, "halves")) check_convolutions(one, SN_F32, 1e-5);
  check_convolutions(one, SN_BF16, 0x1p-7);
  check_convolutions(one, SN_F16, 0x1p-10);
}

static void check_with_option(sn_device_option option, double tolerance) {
  assert_ok(sn_device_set_option(test_device(), option, true));
  check_convolutions(&cases[COUNT_OF(cases) - 1], SN_F32, tolerance);
  assert_ok(sn_device_set_option(test_device(), option, false));
}

TEST(a_deterministic_engine_is_found) { check_with_option(SN_OPTION_DETERMINISTIC, 1e-5); }
TEST(tf32_may_be_allowed) { check_with_option(SN_OPTION_TF32_CONV, 4e-3); }

/* The cases would pass by composition too, if the library could not be opened. */
TEST(the_library_is_used) {
  if (strstr(sn_device_description(test_device()), "no oneDNN")) {
    print_message("skipped: oneDNN is off\n");
    skip();
  }
  const bool on_cpu = strstr(sn_device_description(test_device()), "oneDNN"); /* whose own loops take groups */
  sn_tensor *x = sn_move_axis(random_values(SN_DIMS(2, 9, 9, 16), 1, SN_F32), 3, 1);
  sn_tensor *weight =
      sn_move_axis(random_values(on_cpu ? SN_DIMS(16, 3, 3, 48) : SN_DIMS(48, 3, 3, 8), 1, SN_F32), 3, 1);
  sn_counters before = counters_now();
  sn_tensor *y = on_cpu ? sn_conv_transpose(x, weight, NULL, &(sn_conv_options){.stride = SN_DIMS(2)})
                        : sn_conv(x, weight, NULL, &(sn_conv_options){.groups = 2});
  y = sn_move_axis(y, 1, 3);
  assert_ok(sn_eval(&y, 1));
  const bool sets_up = !strstr(sn_device_description(test_device()), "MLX"); /* which has no descriptors */
  assert_int_equal(counters_now().library_setups, before.library_setups + sets_up);
  assert_in_range(counters_now().kernels_run - before.kernels_run, 1, 2);
}

/* With ones for weights, the results and the weight's gradient count the marked elements that they meet. */
static void convolve_marks(double mark, sn_tensor **y, sn_tensor **weight_gradient) {
  sn_tensor *places = sn_reshape(sn_arange(test_device(), 0, 6400, 1, SN_I32), SN_DIMS(4, 16, 10, 10));
  sn_tensor *x = sn_masked_fill(sn_zeros(test_device(), sn_shape(places), SN_F32), sn_equal_scalar(places, 1744), mark);
  sn_tensor *weight = sn_variable(sn_ones(test_device(), SN_DIMS(16, 16, 3, 3), SN_F32));
  *y = sn_conv(x, weight, NULL, NULL);
  assert_ok(sn_backward(sn_sum(*y, SN_DIMS(0, 1, 2, 3), false)));
  *weight_gradient = sn_grad(weight);
}

TEST(an_infinity_stays_one) {
  sn_tensor *counts[2], *found[2];
  convolve_marks(1, &counts[0], &counts[1]);
  convolve_marks(INFINITY, &found[0], &found[1]);
  for (int i = 0; i < 2; i++) {
    sn_tensor *ones = sn_masked_fill(found[i], sn_equal_scalar(found[i], INFINITY), 1);
    assert_close(ones, counts[i], 1e-5);
    assert_close(sn_cast(sn_isfinite(found[i]), SN_F32), sn_cast(sn_less_scalar(counts[i], 0.5), SN_F32), 0);
  }
}

/* Doubling is exact, so a weight's results are known however the device keeps it. */
TEST(a_changed_weight_is_never_stale) {
  sn_tensor *x = random_values(SN_DIMS(2, 16, 8, 8), 1, SN_F32);
  sn_tensor *weight = sn_state(random_values(SN_DIMS(16, 16, 3, 3), 1, SN_F32));
  sn_tensor *first = sn_conv(x, weight, NULL, NULL), *mirrored = sn_conv(x, sn_transpose(weight, 2, 3), NULL, NULL);
  assert_ok(sn_eval((sn_tensor *[]){first, mirrored}, 2));
  for (int change = 0; change < 3; change++) {
    for (int use = 0; use < 3; use++) {
      sn_scope *scope = sn_scope_begin();
      assert_close(sn_conv(x, weight, NULL, NULL), sn_mul_scalar(first, 1 << change), 1e-5);
      assert_close(sn_conv(x, sn_transpose(weight, 2, 3), NULL, NULL), sn_mul_scalar(mirrored, 1 << change), 1e-5);
      sn_scope_end(scope);
    }
    sn_scope *scope = sn_scope_begin();
    assert_ok(sn_assign(weight, sn_mul_scalar(weight, 2)));
    sn_scope_end(scope);
    assert_ok(sn_eval(&weight, 1));
  }
}

int main(void) {
  const struct CMUnitTest others[] = {scoped_test(a_deterministic_engine_is_found), scoped_test(tf32_may_be_allowed),
                                      scoped_test(the_library_is_used), scoped_test(an_infinity_stays_one),
                                      scoped_test(a_changed_weight_is_never_stale)};
  return run_cases(CASE_TABLE(cases, check_case), others, COUNT_OF(others));
}
