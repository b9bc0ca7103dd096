#include "support/test.h"

#include "base/dtype.h"

#include <math.h>

TEST(every_half_survives_the_trip_through_f32) {
  for (uint32_t bits = 0; bits <= UINT16_MAX; bits++) {
    uint16_t half = (uint16_t)bits;
    assert_true(isnan(f16_to_f32(half)) ? isnan(f16_to_f32(f32_to_f16(f16_to_f32(half))))
                                        : f32_to_f16(f16_to_f32(half)) == half);
    assert_true(isnan(bf16_to_f32(half)) || f32_to_bf16(bf16_to_f32(half)) == half);
  }
}

TEST(f16_rounds_to_nearest_even) {
  for (uint16_t half = 0; half < 0x7bff; half++) {
    uint16_t next = (uint16_t)(half + 1);
    float middle = (f16_to_f32(half) + f16_to_f32(next)) / 2;
    assert_int_equal(f32_to_f16(middle), half % 2 ? next : half);
    assert_int_equal(f32_to_f16(nextafterf(middle, 0)), half);
    assert_int_equal(f32_to_f16(nextafterf(middle, INFINITY)), next);
  }
  assert_true(f16_to_f32(f32_to_f16(65519)) == 65504);
  assert_true(isinf(f16_to_f32(f32_to_f16(65520))));
}

TEST(floats_truncate_and_saturate) {
  static const struct {
    double from;
    sn_dtype to;
    double expected;
  } cases[] = {{-2.9, SN_I8, -2}, {300, SN_I8, 127},      {-300, SN_I8, -128},
               {-1, SN_U32, 0},   {NAN, SN_I64, 0},       {NAN, SN_BOOL, 1},
               {0.5, SN_BOOL, 1}, {1e30, SN_U64, 0x1p64}, {-INFINITY, SN_I64, -0x1p63}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    assert_true(scalar_to_double(scalar_from_double(cases[i].from, cases[i].to), cases[i].to) == cases[i].expected);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_half_survives_the_trip_through_f32),
      cmocka_unit_test(f16_rounds_to_nearest_even),
      cmocka_unit_test(floats_truncate_and_saturate),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
