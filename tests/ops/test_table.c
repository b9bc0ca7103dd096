/* Runs the table of op cases, and lists every case that fails.
 *
 * SINTER_TEST_FILTER keeps the lines that match an extended regular expression, such as "^sum ". SINTER_TEST_SHARD=3/16
 * keeps the fourth of 16 shares, so that processes side by side can share the cost of compiling kernels. */
#include "case.h"

#include "support/scratch.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>

static bool every_case(const op_case *row) { return row->name != NULL; }
static bool is_numeric(const op_case *row) { return row->numeric; }
static bool has_result(const op_case *row) { return row->check != CHECK_ERROR && row->inputs.count; }

TEST(values_and_gradients_are_pytorchs) { run_cases(every_case, case_matches_reference); }
TEST(derivatives_match_finite_differences) { run_cases(is_numeric, case_matches_differences); }
TEST(errors_pass_through_and_null_is_refused) { run_cases(has_result, case_passes_errors_on); }

/* Counts the functions of a header that take or give a tensor and have no row. */
static int count_missing_rows(const char *header) {
  char path[64];
  (void)snprintf(path, sizeof path, "../include/sinter/%s.h", header);
  char *text = read_bytes(test_file(path), NULL);
  regex_t declaration;
  assert_int_equal(regcomp(&declaration, "\n(sn_tensor \\*|sn_status )sn_([a-z0-9_]+)\\(", REG_EXTENDED), 0);
  int found = 0, missing = 0;
  regmatch_t match[3];
  for (const char *at = text; regexec(&declaration, at, 3, match, 0) == 0; at += match[0].rm_eo, found++) {
    char start[64];
    (void)snprintf(start, sizeof start, "\n%.*s ", (int)(match[2].rm_eo - match[2].rm_so), at + match[2].rm_so);
    if (strstr(case_table(), start)) continue;
    print_message("sn_%sof %s.h has no row in tests/reference/ops\n", start + 1, header);
    missing++;
  }
  regfree(&declaration);
  free(text);
  assert_true(found > 0);
  return missing;
}

TEST(every_op_has_a_row) {
  if (getenv("SINTER_TEST_SHARD")) {
    print_message("skipped: a shard is not the whole table\n");
    skip();
  }
  const char *const headers[] = {
      "create",     "elementwise",   "index",  "linalg",  "random",  "reduce",     "shape",     "scatter", "special",
      "statistics", "distributions", "vision", "metrics", "augment", "activation", "attention", NULL};
  int missing = 0;
  for (const char *const *header = headers; *header; header++) missing += count_missing_rows(*header);
  assert_int_equal(missing, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scoped_test(values_and_gradients_are_pytorchs),
      scoped_test(derivatives_match_finite_differences),
      scoped_test(errors_pass_through_and_null_is_refused),
      cmocka_unit_test(every_op_has_a_row),
  };
  return cmocka_run_group_tests(tests, case_table_load, case_table_free);
}
