/* The device's convolution kernels against the composition that stands in for them. */
#include "support/test.h"

#include "ops/network/convolution.h"

typedef struct {
  int64_t batch, in_channels, out_channels, groups;
  int axes;
  window_axis along; /* the sizes grow by one from axis to axis */
} geometry;

static const geometry geometries[] = {
    {3, 1, 17, 1, 2, {.size = 9, .taps = 3, .stride = 1, .padding = 1, .dilation = 1}},
    {2, 16, 32, 1, 2, {.size = 7, .taps = 3, .stride = 2, .padding = 1, .dilation = 1}},
    {2, 3, 8, 1, 2, {.size = 12, .taps = 7, .stride = 2, .padding = 3, .dilation = 1}},
    {2, 9, 5, 1, 2, {.size = 6, .taps = 1, .stride = 2, .padding = 0, .dilation = 1}},
    {1, 6, 6, 6, 2, {.size = 8, .taps = 3, .stride = 1, .padding = 2, .dilation = 2}},
    {5, 4, 10, 2, 1, {.size = 23, .taps = 4, .stride = 3, .padding = 5, .dilation = 2}},
    {2, 6, 3, 3, 3, {.size = 4, .taps = 2, .stride = 2, .padding = 1, .dilation = 1}},
    {2, 3, 5, 1, 2, {.size = 16, .taps = 8, .stride = 8, .padding = 0, .dilation = 1}},
};

static convolution convolution_of(const geometry *row) {
  convolution conv = {CONV_Y, row->batch, row->in_channels, row->out_channels, row->groups, {.axes = row->axes}};
  for (int i = 0; i < row->axes; i++) {
    conv.all.along[i] = row->along;
    conv.all.along[i].size += i;
  }
  assert_true(count_windows("test", &conv.all, false));
  return conv;
}

/* In f64 the three agree on sum(y * conv(x, weight)), which checks them with no reference. */
static void check_geometry(const geometry *row) {
  convolution conv = convolution_of(row);
  sn_tensor *all[CONV_ROLE_COUNT] = {NULL}, *form = NULL;
  for (conv_role role = CONV_X; role <= CONV_Y; role++)
    all[role] = sn_uniform(test_device(), convolution_shape(&conv, role), -1, 1, SN_F32, NULL);
  for (conv.result = CONV_X; conv.result <= CONV_Y; conv.result++) {
    sn_tensor *narrow[CONV_ROLE_COUNT] = {NULL}, *wide[CONV_ROLE_COUNT] = {NULL};
    for (conv_role role = CONV_X; role <= CONV_Y; role++)
      if (role != conv.result) wide[role] = sn_cast(narrow[role] = all[role], SN_F64);
    sn_tensor *exact = convolve_by_matmul(&conv, wide);
    assert_close(convolve(&conv, narrow), exact, 2e-5);
    assert_close(convolve_by_matmul(&conv, narrow), exact, 2e-5);
    sn_tensor *sum = sn_sum(sn_mul(exact, all[conv.result]), SN_ALL_AXES, false);
    if (form) assert_close(sum, form, 1e-11);
    form = sum;
  }
}

TEST(kernels_match_their_composition) {
  for (size_t i = 0; i < COUNT_OF(geometries); i++) check_geometry(&geometries[i]);
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(kernels_match_their_composition)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
