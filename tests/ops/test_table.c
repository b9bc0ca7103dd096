/* Runs the table of op cases, and lists every case that fails.
 *
 * SINTER_TEST_FILTER keeps the lines that match an extended regular expression, such as "^sum ". SINTER_TEST_SHARD=3/16
 * keeps the fourth of 16 shares, so that processes side by side can share the cost of compiling kernels. */
#include "case.h"

#include "support/scratch.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>

static void run_cases(bool (*applies)(const op_case *row), bool (*passes)(const op_case *row)) {
  const char *pattern = getenv("SINTER_TEST_FILTER");
  regex_t filter;
  assert_int_equal(regcomp(&filter, pattern ? pattern : "", REG_EXTENDED | REG_NOSUB), 0);
  long number = 0, run = 0, skipped = 0, failed = 0;
  char line[CASE_LINE_SIZE];
  op_case row;
  for (const char *next = case_table(); case_next(&next, line, &row);) {
    if (!applies(&row) || regexec(&filter, line, 0, NULL, 0) != 0 || !test_in_shard(number++)) continue;
    sn_scope *scope = sn_scope_begin();
    int lacked = case_lacked_dtype(&row, test_device());
    ++*(lacked < 0 ? &run : &skipped);
    if (lacked < 0 ? !passes(&row) : row.check != CHECK_ERROR && !case_is_refused(&row, (sn_dtype)lacked)) {
      failed++;
      print_message("FAILED: %s\n", line);
    }
    sn_scope_end(scope);
  }
  regfree(&filter);
  print_message("%ld cases ran; %ld were skipped for a dtype that the device refuses\n", run, skipped);
  if (failed) fail_test("%ld of %ld cases failed", failed, run + skipped);
  if (!run && !skipped) skip();
}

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
  const char *const headers[] = {"create", "elementwise", "index",      "linalg",        "random", "reduce",
                                 "shape",  "scatter",     "statistics", "distributions", "vision", NULL};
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
