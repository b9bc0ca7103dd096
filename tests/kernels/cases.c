#include "kernels/cases.h"

#include "cpu/isa.h"

sn_tensor *random_values(sn_dims shape, double scale, sn_dtype dtype) {
  static uint64_t state = 1;
  size_t count = (size_t)shape_elements(&shape);
  double *values = allocate(count, sizeof *values);
  assert_non_null(values);
  for (size_t i = 0; i < count; i++) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    values[i] = scale * ((double)(state >> 11) * 0x1p-52 - 1);
  }
  sn_tensor *x = tensor_of(shape, dtype, values, count);
  free(values);
  return x;
}

double *doubles_of(sn_tensor *x) {
  size_t count = (size_t)sn_element_count(x);
  double *values = allocate(count, sizeof *values);
  assert_non_null(values);
  assert_ok(sn_read(x, values, count, SN_F64));
  return values;
}

typedef struct {
  const void *one;
  void (*check)(const void *one);
  sn_scope *scope;
} case_state;

static void check_case(void **state) {
  case_state *current = *state;
  current->scope = sn_scope_begin();
  current->check(current->one);
}

static int end_case(void **state) {
  sn_scope_end(((case_state *)*state)->scope);
  return 0;
}

int run_cases(case_table table, const struct CMUnitTest *others, size_t other_count) {
  cpu_isa isa;
  if (isa_choose(&isa) != SN_OK) {
    print_message("skipped: %s\n", sn_last_error());
    return EXIT_SKIPPED;
  }
  print_message("%s\n", sn_device_description(test_device()));
  if (getenv("SINTER_TEST_FILTER")) cmocka_set_test_filter(getenv("SINTER_TEST_FILTER"));
  struct CMUnitTest *tests = allocate(table.count + other_count, sizeof *tests);
  case_state *states = allocate(table.count, sizeof *states);
  int failures = 1;
  if (tests && states) {
    for (size_t i = 0; i < table.count; i++) {
      states[i] = (case_state){(const char *)table.cases + i * table.size, table.check, NULL};
      tests[i] = (struct CMUnitTest){*(const char *const *)states[i].one, check_case, NULL, end_case, &states[i]};
    }
    for (size_t i = 0; i < other_count; i++) tests[table.count + i] = others[i];
    failures = _cmocka_run_group_tests("kernels", tests, table.count + other_count, NULL, NULL);
  }
  free(tests);
  free(states);
  return failures != 0;
}
