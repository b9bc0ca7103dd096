/* Every row of the table against PyTorch, and against finite differences at the second order. */
#include "network/cases.h"
#include "support/scratch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static sn_dict *file;

/* The largest difference, relative to 1 + the largest expected value. NaN if anything is wrong with `x`. */
static double distance(sn_tensor *x, sn_tensor *expected) {
  sn_dims shape = sn_shape(x), wanted = sn_shape(expected);
  if (sn_check(x) != SN_OK) return NAN;
  if (shape.count != wanted.count || memcmp(shape.at, wanted.at, (size_t)shape.count * sizeof *shape.at) != 0) {
    sn_fail(SN_ERROR_SHAPE, "the shape is wrong");
    return NAN;
  }
  size_t count = (size_t)sn_element_count(x);
  double *values = calloc(2 * count, sizeof *values), worst = NAN, largest = 0;
  assert_non_null(values);
  if (sn_read(x, values, count, SN_F64) == SN_OK && sn_read(expected, values + count, count, SN_F64) == SN_OK)
    worst = 0;
  for (size_t i = 0; i < count && !isnan(worst); i++) {
    double difference = fabs(values[i] - values[count + i]);
    if (!(difference <= worst)) worst = difference;
    largest = fmax(largest, fabs(values[count + i]));
  }
  free(values);
  return worst / (1 + largest);
}

static bool agrees(const network_case *row, const char *what, sn_tensor *x, sn_tensor *expected, double tolerance) {
  double error = distance(x, expected);
  if (!(error <= tolerance))
    print_error("%s: %s is off by %g %s\n", row->name, what, error, isnan(error) ? sn_last_error() : "");
  return error <= tolerance;
}

typedef struct {
  sn_dtype dtype;
  bool eager;
  double tolerance;
} setting;

typedef bool row_check(const network_case *row, const setting *how);

static void check_rows(row_check *check, setting how) {
  int wrong = 0;
  for (size_t i = 0; i < network_case_count; i++) {
    if (!test_in_shard((long)i)) continue;
    sn_scope *scope = sn_scope_begin();
    if (how.eager) sn_scope_set_eager(scope, true);
    wrong += !check(&network_cases[i], &how);
    sn_scope_end(scope);
  }
  assert_int_equal(wrong, 0);
}

static bool has_dtype(const network_case *row, sn_tensor *x, sn_dtype dtype) {
  if (sn_check(x) != SN_OK)
    print_error("%s: %s\n", row->name, sn_last_error());
  else if (sn_dtype_of(x) != dtype)
    print_error("%s: the dtype is %s, expected %s\n", row->name, sn_dtype_name(sn_dtype_of(x)), sn_dtype_name(dtype));
  else
    return true;
  return false;
}

static bool results_agree(const network_case *row, const reference *known, sn_tensor *output, double tolerance) {
  if (sn_backward_with(output, sn_cast(known->seed, sn_dtype_of(output))) != SN_OK) {
    print_error("%s: backward: %s\n", row->name, sn_last_error());
    return false;
  }
  bool right = agrees(row, "the value", output, known->output, tolerance);
  for (size_t i = 0; i < known->count; i++)
    if (known->gradients[i])
      right &= agrees(row, "a gradient", sn_grad(known->inputs[i]), known->gradients[i], tolerance);
  return right;
}

static bool matches_pytorch(const network_case *row, const setting *how) {
  reference known = reference_of(file, row, how->dtype);
  sn_tensor *output = row->function(known.inputs, row->reduction);
  return has_dtype(row, output, how->dtype) && results_agree(row, &known, output, how->tolerance);
}

TEST(f64_fused) { check_rows(matches_pytorch, (setting){SN_F64, false, 1e-12}); }
TEST(f32_fused) { check_rows(matches_pytorch, (setting){SN_F32, false, 3e-6}); }
TEST(f32_eager) { check_rows(matches_pytorch, (setting){SN_F32, true, 3e-6}); }
/* Two roundings of the result. */
TEST(f16_fused) { check_rows(matches_pytorch, (setting){SN_F16, false, 0x1p-10}); }

static bool follows_autocast(const network_case *row, const setting *how) {
  reference known = reference_of(file, row, how->dtype);
  sn_scope *scope = sn_scope_begin();
  assert_ok(sn_scope_set_autocast(scope, SN_BF16));
  sn_tensor *output = sn_scope_return(scope, row->function(known.inputs, row->reduction));
  sn_dtype expected = row->autocast == LOWERS ? SN_BF16 : row->autocast == WIDENS ? SN_F32 : how->dtype;
  if (!has_dtype(row, output, how->dtype == SN_F64 ? SN_F64 : expected)) return false;
  return (expected == how->dtype && expected != SN_BF16) || how->dtype == SN_F64 ||
         results_agree(row, &known, output, how->tolerance);
}

TEST(autocast) {
  check_rows(follows_autocast, (setting){SN_F32, false, 0x1p-7});
  check_rows(follows_autocast, (setting){SN_BF16, false, 0x1p-7});
  check_rows(follows_autocast, (setting){SN_F64, false, 0});
}

/* The gradient of sum(seed * sin(output)): the sine makes it depend on the inputs where the function is linear too. */
static void first_derivatives(const network_case *row, const reference *known, sn_tensor *const *inputs,
                              sn_tensor **results) {
  sn_tensor *output = row->function(inputs, row->reduction);
  sn_tensor *scalar = sn_sum(sn_mul(sn_sin(output), known->seed), SN_ALL_AXES, false);
  for (size_t i = 0; i < known->count; i++) results[i] = known->gradients[i] ? sn_derivative(scalar, inputs[i]) : NULL;
}

/* The Hessian times a direction is how fast the gradient changes along that direction. */
static bool second_order_is_right(const network_case *row, const setting *how) {
  const double step = 1e-6;
  if (strstr(row->name, ".sum")) return true;    /* it differs from the mean by a factor */
  if (strstr(row->name, "running")) return true; /* finite differences see through an assign, and gradients do not */
  reference known = reference_of(file, row, SN_F64);
  sn_tensor *ahead[MOST_INPUTS], *behind[MOST_INPUTS], *slopes[MOST_INPUTS] = {NULL};
  first_derivatives(row, &known, known.inputs, slopes);
  sn_tensor *along = sn_zeros(test_device(), SN_SCALAR, SN_F64);
  for (size_t i = 0; i < known.count; i++) {
    sn_tensor *x = ahead[i] = behind[i] = known.inputs[i];
    if (!slopes[i]) continue;
    sn_tensor *direction = sn_normal(test_device(), sn_shape(x), 0, 1, SN_F64, NULL);
    assert_ok(sn_eval(&direction, 1));
    along = sn_add(along, sn_sum(sn_mul(slopes[i], direction), SN_ALL_AXES, false));
    ahead[i] = sn_variable(sn_add(x, sn_mul_scalar(direction, step)));
    behind[i] = sn_variable(sn_add(x, sn_mul_scalar(direction, -step)));
  }
  sn_tensor *high[MOST_INPUTS] = {NULL}, *low[MOST_INPUTS] = {NULL};
  first_derivatives(row, &known, ahead, high);
  first_derivatives(row, &known, behind, low);
  bool right = true;
  for (size_t i = 0; i < known.count; i++) {
    if (!slopes[i]) continue;
    sn_tensor *estimate = sn_div_scalar(sn_sub(high[i], low[i]), 2 * step);
    right &=
        agrees(row, "the first derivative's slope", sn_derivative(along, known.inputs[i]), estimate, how->tolerance);
  }
  return right;
}

TEST(second_derivatives) { check_rows(second_order_is_right, (setting){SN_F64, false, 1e-6}); }

/* An error tensor in any place comes back as it is. */
static bool passes_errors_on(const network_case *row, const setting *how) {
  reference known = reference_of(file, row, how->dtype);
  bool right = true;
  for (size_t i = 0; i < known.count; i++) {
    reference broken = known;
    broken.inputs[i] = sn_error(SN_ERROR_FILE, "the first cause");
    if (sn_check(row->function(broken.inputs, row->reduction)) == SN_ERROR_FILE &&
        !strcmp(sn_last_error(), "the first cause"))
      continue;
    print_error("%s: an error in input %zu became \"%s\"\n", row->name, i, sn_last_error());
    right = false;
  }
  known.inputs[0] = NULL;
  if (sn_check(row->function(known.inputs, row->reduction)) == SN_ERROR_ARGUMENT && strstr(sn_last_error(), "NULL"))
    return right;
  print_error("%s: NULL gave \"%s\"\n", row->name, sn_last_error());
  return false;
}

TEST(errors_pass_through) { check_rows(passes_errors_on, (setting){SN_F32, false, 0}); }

/* Here, or in the table of ops. */
static bool has_row(const char *call) {
  for (size_t i = 0; i < network_case_count; i++)
    if (strstr(network_cases[i].source, call)) return true;
  char start[64], *table = read_bytes(test_file("reference/ops.txt"), NULL);
  (void)snprintf(start, sizeof start, "\n%.*s ", (int)(strlen(call) - strlen("sn_(")), call + strlen("sn_"));
  bool found = strstr(table, start) != NULL;
  free(table);
  if (!found) print_error("%s) has no row\n", call);
  return found;
}

TEST(every_function_has_a_row) {
  static const char *const headers[] = {"activation", "functional", "loss", "norm", "spatial"};
  static const char declares[] = "sn_tensor *";
  int missing = 0;
  for (size_t i = 0; i < sizeof headers / sizeof *headers; i++) {
    char line[256];
    snprintf(line, sizeof line, "../include/sinter/%s.h", headers[i]);
    FILE *header = fopen(test_file(line), "r");
    if (!header) fail_test("cannot open %s", test_file(line));
    int found = 0;
    while (fgets(line, sizeof line, header)) {
      char *parenthesis = strchr(line, '(');
      if (strncmp(line, declares, strlen(declares)) != 0 || !parenthesis) continue;
      parenthesis[1] = '\0';
      found++;
      missing += !has_row(line + strlen(declares));
    }
    assert_int_equal(fclose(header), 0);
    assert_true(found > 0);
  }
  assert_int_equal(missing, 0);
}

TEST(every_reference_has_a_row) {
  size_t outputs = 0;
  for (size_t i = 0; i < sn_dict_count(file); i++) outputs += strstr(sn_dict_name(file, i), ".output") != NULL;
  assert_int_equal(outputs, network_case_count);
}

int main(void) {
  file = load_references();
  const struct CMUnitTest tests[] = {scoped_test(f64_fused),
                                     scoped_test(f32_fused),
                                     scoped_test(f32_eager),
                                     scoped_test(f16_fused),
                                     scoped_test(autocast),
                                     scoped_test(second_derivatives),
                                     scoped_test(errors_pass_through),
                                     scoped_test(every_function_has_a_row),
                                     scoped_test(every_reference_has_a_row)};
  int failed = cmocka_run_group_tests(tests, NULL, NULL);
  sn_dict_release(file);
  return failed;
}
