#include "support/test.h"

#include "base/dtype.h"
#include "base/shape.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static sn_device *device;

static void close_device(void) { sn_device_close(device); }

sn_device *test_device(void) {
  if (device) return device;
  const char *name = getenv("SINTER_TEST_DEVICE");
  device = sn_device_open(name ? name : "cpu");
  if (!device) {
    print_message("skipped: %s\n", sn_last_error());
    exit(name && strcmp(name, "cpu") != 0 ? EXIT_SKIPPED : EXIT_FAILURE);
  }
  assert_int_equal(atexit(close_device), 0);
  return device;
}

int test_begin_scope(void **state) {
  test_device();
  *state = sn_scope_begin();
  return 0;
}

int test_end_scope(void **state) {
  sn_scope_end(*state);
  return 0;
}

sn_tensor *tensor_of(sn_dims shape, sn_dtype dtype, const double *values, size_t count) {
  assert_int_equal(shape_elements(&shape), count);
  void *data = calloc(count + 1, dtype_size(dtype));
  assert_non_null(data);
  convert_elements(data, dtype, values, SN_F64, count);
  sn_tensor *x = sn_from_data(test_device(), data, shape, dtype);
  free(data);
  return x;
}

double host_element(const void *array, sn_dtype dtype, size_t at) {
  double value;
  convert_elements(&value, SN_F64, (const char *)array + at * dtype_size(dtype), dtype, 1);
  return value;
}

void check_ok(sn_status status, const char *file, int line) {
  if (status == SN_OK) return;
  print_error("status %d: %s\n", status, sn_last_error());
  _fail(file, line);
}

void check_error(sn_status status, sn_status expected, const char *text, const char *file, int line) {
  if (status == expected && strstr(sn_last_error(), text)) return;
  print_error("expected status %d with \"%s\", got %d with \"%s\"\n", expected, text, status, sn_last_error());
  _fail(file, line);
}

static double *read_doubles(sn_tensor *x, size_t count, const char *file, int line) {
  double *values = calloc(count + 1, sizeof *values);
  assert_non_null(values);
  check_ok(sn_read(x, values, count, SN_F64), file, line);
  return values;
}

static bool is_close(double value, double expected, double tolerance) {
  if (isnan(expected)) return isnan(value);
  return value == expected || (isfinite(expected) && fabs(value - expected) <= tolerance * (1 + fabs(expected)));
}

void check_values(sn_tensor *x, double tolerance, const double *values, size_t count, const char *file, int line) {
  double *got = read_doubles(x, count, file, line);
  size_t i = 0;
  while (i < count && is_close(got[i], values[i], tolerance)) i++;
  if (i < count) print_error("element %zu is %.9g, expected %.9g\n", i, got[i], values[i]);
  free(got);
  if (i < count) _fail(file, line);
}

void check_close(sn_tensor *x, sn_tensor *expected, double tolerance, const char *file, int line) {
  check_ok(sn_check(x), file, line);
  check_ok(sn_check(expected), file, line);
  sn_dims shape = sn_shape(x), expected_shape = sn_shape(expected);
  if (!shape_equal(&shape, &expected_shape)) {
    print_error("the shape is %s, expected %s\n", SHAPE_TEXT(shape), SHAPE_TEXT(expected_shape));
    _fail(file, line);
  }
  size_t count = (size_t)shape_elements(&shape);
  double *values = read_doubles(expected, count, file, line);
  check_values(x, tolerance, values, count, file, line);
  free(values);
}
