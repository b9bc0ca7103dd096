/* Every schedule against PyTorch over 20 steps. See reference/optimizers.py. */
#include "support/training.h"

#include <math.h>

enum { STEPS = 20 };

static double harmonic(int64_t step, void *context) { return *(double *)context / (*(double *)context + (double)step); }

TEST(factors_match_pytorch) {
  sn_dict *reference = reference_part("optimizers", "schedule/");
  double offset = 3;
  sn_one_cycle_options lines = {.rise_fraction = 0.42, .linear = true, .start_divisor = 10, .end_divisor = 5};
  const struct {
    const char *name;
    sn_schedule *schedule;
  } cases[] = {
      {"constant", sn_schedule_constant(0.25, 6)},
      {"step", sn_schedule_step(3, 0.5)},
      {"exponential", sn_schedule_exponential(0.9)},
      {"linear", sn_schedule_linear(0.2, 0.8, 11)},
      {"cosine", sn_schedule_cosine(15, 0.1)},
      {"one_cycle", sn_schedule_one_cycle(STEPS, NULL)},
      {"one_cycle_linear", sn_schedule_one_cycle(STEPS, &lines)},
      {"custom", sn_schedule_custom(harmonic, &offset)},
      {"warmup", sn_schedule_warmup(5, sn_schedule_cosine(15, 0))},
      {"sequence", sn_schedule_sequence(sn_schedule_constant(0.1, SN_END), 7, sn_schedule_exponential(0.8))},
      {"chain", sn_schedule_chain(sn_schedule_constant(0.1, 4), sn_schedule_exponential(0.9))},
      {"every", sn_schedule_every(6, sn_schedule_exponential(0.7))},
  };
  assert_int_equal(sizeof cases / sizeof *cases, sn_dict_count(reference));
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    double expected[STEPS];
    assert_ok(sn_read(sn_dict_get(reference, cases[i].name), expected, STEPS, SN_F64));
    for (int step = 0; step < STEPS; step++) {
      double factor = sn_schedule_factor(cases[i].schedule, step);
      if (!(fabs(factor - expected[step]) < 1e-12))
        fail_test("%s at step %d is %.15g, expected %.15g", cases[i].name, step, factor, expected[step]);
    }
    sn_schedule_release(cases[i].schedule);
  }
  sn_dict_release(reference);
}

TEST(short_schedules_stay_finite) {
  for (int64_t steps = 1; steps <= 10; steps++) {
    sn_schedule *schedule =
        sn_schedule_warmup(steps - 1, sn_schedule_one_cycle(steps, &(sn_one_cycle_options){.rise_fraction = 0.5}));
    for (int64_t step = 0; step < 3 * steps; step++)
      assert_true(sn_schedule_factor(schedule, step) > 0 && sn_schedule_factor(schedule, step) <= 1);
    sn_schedule_release(schedule);
  }
}

TEST(bad_schedules_fail_with_the_first_cause) {
  assert_refused(sn_schedule_chain(sn_schedule_step(2, 0.5), sn_schedule_warmup(3, sn_schedule_cosine(0, 0))),
                 SN_ERROR_ARGUMENT, "schedule_cosine: the number of steps must be finite and at least 1, not 0");
  assert_refused(sn_schedule_exponential(NAN), SN_ERROR_ARGUMENT, "nan");
  assert_refused(sn_schedule_warmup(-1, sn_schedule_exponential(1)), SN_ERROR_ARGUMENT, "not -1");
  assert_refused(sn_schedule_one_cycle(9, &(sn_one_cycle_options){.rise_fraction = 2}), SN_ERROR_ARGUMENT, "fraction");
  sn_schedule *deep = sn_schedule_exponential(1);
  for (int i = 0; i < 100; i++) deep = sn_schedule_every(1, deep);
  assert_refused(deep, SN_ERROR_ARGUMENT, "depth");
  assert_true(isnan(sn_schedule_factor(NULL, 0)));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scoped_test(factors_match_pytorch),
      scoped_test(short_schedules_stay_finite),
      scoped_test(bad_schedules_fail_with_the_first_cause),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
