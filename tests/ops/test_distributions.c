/* Samples with fixed seeds, against the exact distribution functions and moments. */
#include "support/ops.h"

#include <stdlib.h>

enum { COUNT = 40000, PLACES = 100 };

typedef struct law law;
struct law {
  sn_tensor *(*draw)(const law *self, sn_dtype dtype);
  double (*at_most)(const law *self, double x);
  double a, b, mean, variance; /* a variance of 0 leaves the moments unchecked */
};

static sn_tensor *all_of(double value, sn_dtype dtype) { return sn_full(test_device(), SN_DIMS(COUNT), value, dtype); }
static sn_tensor *gammas(const law *self, sn_dtype dtype) { return sn_standard_gamma(all_of(self->a, dtype), NULL); }
static sn_tensor *counts(const law *self, sn_dtype dtype) { return sn_poisson(all_of(self->a, dtype), NULL); }
static sn_tensor *betas(const law *self, sn_dtype dtype) {
  return sn_beta(all_of(self->a, dtype), all_of(self->b, dtype), NULL);
}
static sn_tensor *normals(const law *self, sn_dtype dtype) {
  return sn_truncated_normal(test_device(), SN_DIMS(COUNT), 0, 1, self->a, self->b, dtype, NULL);
}

static double gamma_law(const law *self, double x) {
  double term = exp(self->a * log(x) - x - lgamma(self->a + 1)), sum = 0;
  for (int k = 1; k < 1000; k++) sum += term, term *= x / (self->a + k);
  return sum;
}

static double poisson_law(const law *self, double x) {
  double sum = 0;
  for (int k = 0; k <= x; k++) sum += exp(k * log(self->a) - self->a - lgamma(k + 1));
  return sum;
}

static double near_normal(const law *self, double x) { return erfc((self->mean - x) / sqrt(2 * self->variance)) / 2; }
static double power_law(const law *self, double x) { return self->b == 1 ? pow(x, self->a) : 1 - pow(1 - x, self->b); }
static double arcsine_law(const law *self, double x) { return asin(sqrt(x)) / (self->a * M_PI); }

/* Far out, the normal's tail is exp(-x^2 / 2) / x to a part in x^2. */
static double far_tail_law(const law *self, double x) {
  return 1 - exp((self->a - x) * (self->a + x) / 2) * self->a / x;
}

static double truncated_law(const law *self, double x) {
  double scale = self->b < 0 ? -M_SQRT1_2 : M_SQRT1_2;
  return (erfc(self->a * scale) - erfc(x * scale)) / (erfc(self->a * scale) - erfc(self->b * scale));
}

static const law laws[] = {
    {gammas, gamma_law, 0.1, 0, 0.1, 0.1},
    {gammas, gamma_law, 0.9, 0, 0.9, 0.9},
    {gammas, gamma_law, 1, 0, 1, 1},
    {gammas, gamma_law, 30, 0, 30, 30},
    {gammas, near_normal, 1e7, 0, 1e7, 1e7},
    {betas, arcsine_law, 0.5, 0.5, 0.5, 0.125},
    {betas, power_law, 0.1, 1, 0.1 / 1.1, 0.1 / (1.21 * 2.1)},
    {betas, power_law, 1, 7, 0.125, 7.0 / (64 * 9)},
    {counts, poisson_law, 0.2, 0, 0.2, 0.2},
    {counts, poisson_law, 9.9, 0, 9.9, 9.9},
    {counts, poisson_law, 10, 0, 10, 10},
    {counts, poisson_law, 345.6, 0, 345.6, 345.6},
    {counts, near_normal, 1e9, 0, 1e9, 1e9},
    {normals, truncated_law, -INFINITY, INFINITY, 0, 1},
    {normals, truncated_law, 0, INFINITY, 0.7978845608, 1 - M_2_PI},
    {normals, truncated_law, -0.5, 2, 0, 0},
    {normals, truncated_law, -9, -8, 0, 0},
    {normals, truncated_law, -1e-7, 3e-7, 0, 0},
    {normals, far_tail_law, 50, INFINITY, 0, 0},
};

static int ascending(const void *a, const void *b) {
  double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

/* Kolmogorov's distance at some places of the sorted sample. A true sample passes 2.3 / sqrt(n) once in 20,000 times.
 */
static bool has_distribution(const law *self, const double *x) {
  for (int at = COUNT / PLACES / 2; at < COUNT; at += COUNT / PLACES) {
    int through = at;
    while (through < COUNT && x[through] == x[at]) through++;
    if (!(fabs(self->at_most(self, x[at]) - (double)through / COUNT) < 2.3 / sqrt(COUNT))) return false;
  }
  return true;
}

/* Within five standard errors. */
static bool has_moments(const law *self, const double *x) {
  double first = 0, second = 0, fourth = 0;
  for (int i = 0; i < COUNT; i++) {
    double z = (x[i] - self->mean) / sqrt(self->variance);
    first += z / COUNT, second += z * z / COUNT, fourth += z * z * z * z / COUNT;
  }
  return fabs(first) < 5 / sqrt(COUNT) && fabs(second - 1) < 5 * sqrt((fourth - 1) / COUNT);
}

TEST(samples_follow_their_laws) {
  static double x[COUNT];
  for (sn_dtype dtype = SN_F32; dtype <= SN_F64 && sn_device_has_dtype(test_device(), dtype); dtype++)
    for (size_t i = 0; i < sizeof laws / sizeof *laws; i++) {
      const law *self = &laws[i];
      sn_manual_seed(i);
      assert_ok(sn_read(self->draw(self, dtype), x, COUNT, SN_F64));
      qsort(x, COUNT, sizeof *x, ascending);
      if (!has_distribution(self, x) || (self->variance > 0 && !has_moments(self, x)))
        fail_test("law %zu (%g, %g) is not followed in %s", i, self->a, self->b, sn_dtype_name(dtype));
    }
}

TEST(draws_stay_inside_their_range) {
  sn_manual_seed(1);
  sn_tensor *tiny = sn_variable(sn_full(test_device(), SN_DIMS(1000), 1e-4, SN_F16));
  sn_tensor *share = sn_beta(tiny, tiny, NULL), *amount = sn_standard_gamma(tiny, NULL);
  assert_false(sn_requires_grad(share) || sn_requires_grad(amount));
  assert_values(total(sn_isfinite(sn_add(sn_log(amount), sn_add(sn_log(share), sn_log1p(sn_neg(share)))))), 0, 1000);
  assert_values(sn_mean(share, SN_ALL_AXES, false), 0.05, 0.5);
  assert_values(sn_truncated_normal(test_device(), SN_DIMS(2), 1, 2, 7, 7, SN_F32, NULL), 0, 7, 7);
  assert_values(sn_truncated_normal(test_device(), SN_DIMS(2), 0, 1e-6, -9, -3, SN_F32, NULL), 1e-6, -3, -3);
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(samples_follow_their_laws),
                                     scoped_test(draws_stay_inside_their_range)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
