/* The error of the f32 functions in kernels/, over numbers of every exponent, against the CPU's in f64. Subnormal
 * numbers are left out, since a GPU may flush them. */
#include "webgpu/compare.h"

#include "base/memory.h"

#include <float.h>
#include <math.h>

enum { COUNT = 1 << 17 };

typedef struct {
  const char *name;
  sn_tensor *(*unary)(sn_tensor *x);
  sn_tensor *(*binary)(sn_tensor *x, sn_tensor *y);
  double bound; /* in units of the last place */
} function;

#define UNARY(name, bound)                                                                                             \
  { #name, sn_##name, NULL, bound }
#define BINARY(name, bound)                                                                                            \
  { #name, NULL, sn_##name, bound }
static const function functions[] = {
    BINARY(div, 0.5), UNARY(sqrt, 0.5), BINARY(fmod, 0), UNARY(exp, 1.5),  UNARY(log, 1.5), UNARY(expm1, 2.5),
    UNARY(log1p, 2),  UNARY(erf, 2),    UNARY(tanh, 3),  UNARY(sin, 3),    UNARY(cos, 3),   UNARY(tan, 5),
    UNARY(asin, 4),   UNARY(acos, 4),   UNARY(atan, 3),  BINARY(atan2, 3), UNARY(sinh, 4),  UNARY(cosh, 3),
    UNARY(asinh, 4),  UNARY(acosh, 4),  UNARY(atanh, 4), BINARY(pow, 4)};

static sn_tensor *apply(const function *one, sn_tensor *x, sn_tensor *y) {
  return one->unary ? one->unary(x) : one->binary(x, y);
}

static sn_tensor *samples(void) {
  sn_tensor *bits = sn_randint(test_device(), SN_DIMS(COUNT / 2), INT32_MIN, INT32_MAX, SN_I32, NULL);
  sn_tensor *parts[] = {sn_bitcast(bits, SN_F32), sn_normal(test_device(), SN_DIMS(COUNT / 2), 0, 3, SN_F32, NULL)};
  sn_tensor *x = sn_cat(parts, 2, 0);
  return sn_where(sn_less_scalar(sn_abs(x), FLT_MIN), sn_zeros_like(x), x);
}

static double error_of(double found, double exact) {
  if (isnan(exact) || isnan(found)) return isnan(exact) && isnan(found) ? 0 : INFINITY;
  if (fabs(exact) < FLT_MIN) return fabs(found) <= FLT_MIN ? 0 : INFINITY;
  if (isinf(found) && found == (float)exact) return 0;
  return fabs(found - exact) / ldexp(1, ilogb(exact) - 23);
}

TEST(functions_keep_their_bounds) {
  static double found[COUNT], exact[COUNT], at[COUNT];
  sn_device *device = open_within("plain_points=1000000");
  sn_tensor *x = samples(), *y = samples(), *there[] = {sn_to_device(x, device), sn_to_device(y, device)};
  assert_ok(sn_read(x, at, COUNT, SN_F64));
  int failures = 0;
  for (const function *one = functions; one < functions + COUNT_OF(functions); one++) {
    assert_ok(sn_read(apply(one, there[0], there[1]), found, COUNT, SN_F64));
    assert_ok(sn_read(apply(one, sn_cast(x, SN_F64), sn_cast(y, SN_F64)), exact, COUNT, SN_F64));
    size_t worst = 0;
    for (size_t i = 0; i < COUNT; i++)
      if (!(error_of(found[i], exact[i]) <= error_of(found[worst], exact[worst]))) worst = i;
    double error = error_of(found[worst], exact[worst]);
    print_message("%s: %.3f ULP at %.9g\n", one->name, error, at[worst]);
    failures += !(error <= one->bound);
  }
  sn_device_close(device);
  assert_int_equal(failures, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(functions_keep_their_bounds)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
