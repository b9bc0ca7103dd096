/* What every test program uses: cmocka, the device under test, and checks on tensors. */
#ifndef SINTER_TESTS_TEST_H
#define SINTER_TESTS_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail /* the name belongs to base/error.h; tests use fail_test */
#include <sinter/sinter.h>

enum { EXIT_SKIPPED = 77 };

#define fail_test(...) (print_error(__VA_ARGS__), print_error("\n"), _fail(__FILE__, __LINE__))

/* The device that SINTER_TEST_DEVICE names, or the CPU. If it is not usable, the program says why and exits as skipped.
 */
sn_device *test_device(void);
/* The path of a file under tests/; valid until the next call. SINTER_TEST_FILES names that folder if it has moved. */
const char *test_file(const char *relative);
/* The path of a file in the build folder, wherever that has been moved; valid until the next call. */
const char *test_built_file(const char *name);
/* Whether a table's case is in the share that SINTER_TEST_SHARD names, as in 3/16. All are if it is not set. */
bool test_in_shard(long number);

/* A test that runs inside a scope of its own. */
int test_begin_scope(void **state);
int test_end_scope(void **state);
#define scoped_test(function) cmocka_unit_test_setup_teardown(function, test_begin_scope, test_end_scope)
#define TEST(name) static void name(__attribute__((unused)) void **state)

#define VALUES(...) (const double[]){__VA_ARGS__}, sizeof((const double[]){__VA_ARGS__}) / sizeof(double)
/* tensor_of(SN_DIMS(2), SN_F32, VALUES(1, 2)), on the test device. */
sn_tensor *tensor_of(sn_dims shape, sn_dtype dtype, const double *values, size_t count);
/* One element of a host array of any dtype. */
double host_element(const void *array, sn_dtype dtype, size_t at);

void check_ok(sn_status status, const char *file, int line);
void check_error(sn_status status, sn_status expected, const char *text, const char *file, int line);
void check_values(sn_tensor *x, double tolerance, const double *values, size_t count, const char *file, int line);
void check_close(sn_tensor *x, sn_tensor *expected, double tolerance, const char *file, int line);

#define assert_ok(status) check_ok(status, __FILE__, __LINE__)
/* The status is `expected` and the message holds `text`. */
#define assert_error(status, expected, text) check_error(status, expected, text, __FILE__, __LINE__)
/* Each element is within tolerance * (1 + |expected|); NaN matches NaN. */
#define assert_values(x, tolerance, ...) check_values(x, tolerance, VALUES(__VA_ARGS__), __FILE__, __LINE__)
#define assert_close(x, expected, tolerance) check_close(x, expected, tolerance, __FILE__, __LINE__)

#endif
