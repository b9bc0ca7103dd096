/* The error of the CPU's own f32 functions. It tries every 4099th float, or with SINTER_TEST_STRIDE=1 every one. */
#include "backends/sketch.h"
#include "cpu/fused/loops.h"

#include <math.h>

enum { BATCH = 64 * CHUNK };

static double error_in_ulp(float found, double exact) {
  if (isnan(exact) || isnan(found)) return isnan(exact) && isnan(found) ? 0 : INFINITY;
  if (!signbit(found) != !signbit(exact)) return INFINITY;
  if (isinf((float)exact)) return isinf(found) ? 0 : INFINITY;
  return fabs(found - exact) / (fabs(exact) < 0x1p-126 ? 0x1p-149 : ldexp(1, ilogb(exact) - 23));
}

static double worst_error(compute_loop *loop, double (*exact)(double), float *worst_at) {
  const char *asked = getenv("SINTER_TEST_STRIDE");
  const uint64_t stride = asked ? strtoull(asked, NULL, 10) : 4099;
  float x[BATCH], y[BATCH];
  const view views[] = {{(char *)x, 0, CHUNK * sizeof(float)}, {(char *)y, 0, CHUNK * sizeof(float)}};
  double worst = 0;
  for (uint64_t bits = 0; stride && bits <= UINT32_MAX;) {
    for (int i = 0; i < BATCH; i++, bits += stride) x[i] = f32_from_bits((uint32_t)bits);
    loop(views, 1, (const int[MOST_INPUTS]){0}, 1, BATCH / CHUNK, (const lookahead[MOST_FETCHES]){0});
    for (int i = 0; i < BATCH; i++) {
      double error = error_in_ulp(y[i], exact(x[i]));
      if (error > worst) worst = error, *worst_at = x[i];
    }
  }
  return worst;
}

static void check_bound(operation op, double (*exact)(double), double bound) {
  for (cpu_isa isa = 0; isa < ISA_COUNT; isa++) {
    if (!isa_is_supported(isa)) continue;
    float at = 0;
    double worst = worst_error(ISA_PICK(isa, tile_functions)->operations[op][SN_F32], exact, &at);
    print_message("%s on %s: %.3f ULP at %.9g\n", operations[op].name, isa_name(isa), worst, at);
    assert_true(worst > 0 && worst <= bound);
  }
}

TEST(exp_is_accurate) { check_bound(OP_EXP, exp, 1.5); }
TEST(log_is_accurate) { check_bound(OP_LOG, log, 1.5); }
TEST(tanh_is_accurate) { check_bound(OP_TANH, tanh, 3); }
TEST(erf_is_accurate) { check_bound(OP_ERF, erf, 2); }

/* One lane near the end of the range sends its whole vector the long way. */
TEST(exp_does_not_depend_on_its_neighbours) {
  float x[2][CHUNK], y[2][CHUNK];
  const view views[] = {{(char *)x, 0, sizeof x[0]}, {(char *)y, 0, sizeof y[0]}};
  for (cpu_isa isa = 0; isa < ISA_COUNT; isa++) {
    if (!isa_is_supported(isa)) continue;
    compute_loop *loop = ISA_PICK(isa, tile_functions)->operations[OP_EXP][SN_F32];
    for (int trial = -70000; trial <= 70000; trial++) {
      for (int lane = 0; lane < CHUNK; lane++) x[0][lane] = x[1][lane] = (float)trial / 1001;
      x[1][1] = -INFINITY;
      loop(views, 1, (const int[MOST_INPUTS]){0}, 1, 2, (const lookahead[MOST_FETCHES]){0});
      assert_true(y[0][0] == y[1][0]);
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(exp_is_accurate), cmocka_unit_test(exp_does_not_depend_on_its_neighbours),
      cmocka_unit_test(log_is_accurate), cmocka_unit_test(tanh_is_accurate), cmocka_unit_test(erf_is_accurate)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
