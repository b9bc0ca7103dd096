/* Each augmented sample is one of those that the op may give, and all of those occur. */
#include "support/counters.h"

#include <math.h>

enum { BATCH = 400 };

static sn_tensor *batch_of(sn_tensor *sample) { return sn_tile(sample, SN_DIMS(BATCH, 1, 1, 1)); }

static sn_tensor *numbered(void) { return sn_reshape(sn_arange(test_device(), 1, 25, 1, SN_U8), SN_DIMS(1, 2, 3, 4)); }

static double copies_of(sn_tensor *sample, sn_tensor *batch) {
  return item_of(sn_sum(sn_all(sn_equal(batch, sample), SN_DIMS(1, 2, 3), false), SN_ALL_AXES, false));
}

TEST(crops_come_from_every_place) {
  sn_manual_seed(1);
  sn_tensor *crops = sn_random_crop(batch_of(numbered()), SN_DIMS(3, 5), 1, NULL);
  sn_tensor *padded = sn_pad(numbered(), SN_DIMS(1, 1), SN_DIMS(1, 1), SN_PAD_CONSTANT, 0);
  double total = 0;
  for (int top = 0; top < 3; top++)
    for (int left = 0; left < 2; left++) {
      double count = copies_of(sn_slice(sn_slice(padded, 2, top, top + 3, 1), 3, left, left + 5, 1), crops);
      assert_true(fabs(count - BATCH / 6.0) < 30);
      total += count;
    }
  assert_true(total == BATCH);
  assert_close(sn_random_crop(numbered(), SN_DIMS(3, 4), 0, NULL), numbered(), 0);
}

TEST(samples_flip_one_by_one) {
  sn_manual_seed(1);
  sn_tensor *y = sn_random_flip(batch_of(numbered()), -1, 0.25, NULL);
  double flipped = copies_of(sn_flip(numbered(), SN_DIMS(3)), y);
  assert_true(fabs(flipped - BATCH / 4.0) < 35 && flipped + copies_of(numbered(), y) == BATCH);
}

/* Of a picture of two pixels, none of which is clamped. The centres are those of torchvision. */
TEST(colours_stretch_from_their_centres) {
  const double first = 0.2989 * 0.6 + 0.587 * 0.3 + 0.114 * 0.2, second = 0.2989 * 0.3 + 0.587 * 0.5 + 0.114 * 0.6;
  const struct {
    sn_color_jitter_options amounts;
    double centres[2];
  } cases[] = {{{.brightness = 0.5}, {0, 0}},
               {{.contrast = 0.5}, {(first + second) / 2, (first + second) / 2}},
               {{.saturation = 0.5}, {first, second}}};
  sn_tensor *x = batch_of(tensor_of(SN_DIMS(1, 3, 1, 2), SN_F32, VALUES(0.6, 0.3, 0.3, 0.5, 0.2, 0.6)));
  sn_manual_seed(1);
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    sn_tensor *centre = tensor_of(SN_DIMS(2), SN_F32, cases[i].centres, 2);
    sn_tensor *factors = sn_div(sn_sub(sn_color_jitter(x, &cases[i].amounts, NULL), centre), sn_sub(x, centre));
    assert_close(sn_min(factors, SN_DIMS(1, 2, 3), false), sn_max(factors, SN_DIMS(1, 2, 3), false), 1e-4);
    assert_values(sn_min(factors, SN_ALL_AXES, false), 0.01, 0.5);
    assert_values(sn_max(factors, SN_ALL_AXES, false), 0.01, 1.5);
  }
  assert_values(sn_max(sn_color_jitter(x, &(sn_color_jitter_options){.brightness = 1}, NULL), SN_ALL_AXES, false), 0,
                1);
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(crops_come_from_every_place), scoped_test(samples_flip_one_by_one),
                                     scoped_test(colours_stretch_from_their_centres)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
