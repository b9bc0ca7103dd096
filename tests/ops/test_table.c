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

static bool is_fp8(sn_dtype dtype) { return dtype == SN_F8_E4M3 || dtype == SN_F8_E5M2; }

/* The ops that a row shows to take complex tensors, and fp8 ones, each between spaces. */
static char takers[2][2048];

static bool lists(const char *names, const char *op) {
  char word[64];
  (void)snprintf(word, sizeof word, " %s ", op);
  return strstr(names, word) != NULL;
}

static void note_takers(const op_case *row) {
  for (size_t i = 0; i < row->inputs.count; i++) {
    sn_dtype dtype = row->inputs.at[i].dtype;
    char *names = sn_dtype_is_complex(dtype) ? takers[0] : is_fp8(dtype) ? takers[1] : NULL;
    if (names && !lists(names, row->name))
      (void)snprintf(names + strlen(names), sizeof *takers - strlen(names), " %s ", row->name);
  }
}

/* Each input in turn is complex, and then the first is fp8. An op may cast the others, which is right for fp8. */
static bool refuses_encoded_inputs(const op_case *row) {
  for (size_t turn = 0; turn <= row->inputs.count; turn++) {
    bool last = turn == row->inputs.count;
    size_t at = last ? 0 : turn;
    const stored_tensor *input = &row->inputs.at[at];
    if (!input->bytes || input->shape.count == SN_MAX_RANK || lists(takers[last], row->name)) continue;
    sn_tensor *x[CASE_TENSORS] = {0}, *outputs[CASE_TENSORS] = {0};
    for (size_t i = 0; i < row->inputs.count; i++)
      if (row->inputs.at[i].bytes) x[i] = sn_zeros(test_device(), row->inputs.at[i].shape, row->inputs.at[i].dtype);
    sn_dtype dtype = last ? SN_F8_E5M2 : SN_C64;
    x[at] = sn_zeros(test_device(), input->shape, dtype);
    case_call_on_views(row, x, outputs);
    if (sn_check(outputs[0]) != SN_ERROR_DTYPE || !strstr(sn_last_error(), sn_dtype_name(dtype)))
      return case_fault("%s is not refused by name as tensor %zu: %s", sn_dtype_name(dtype), at, sn_last_error());
  }
  return true;
}

TEST(complex_and_fp8_are_refused_by_ops_with_no_row_for_them) {
  char line[CASE_LINE_SIZE];
  op_case row;
  for (const char *next = case_table(); case_next(&next, line, &row);)
    if (has_result(&row)) note_takers(&row);
  run_cases(has_result, refuses_encoded_inputs);
}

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
  const char *const headers[] = {"create",        "elementwise", "index",   "linalg",  "random",
                                 "reduce",        "shape",       "scatter", "special", "statistics",
                                 "distributions", "vision",      "metrics", "augment", "activation",
                                 "attention",     "complex",     "signal",  NULL};
  int missing = 0;
  for (const char *const *header = headers; *header; header++) missing += count_missing_rows(*header);
  assert_int_equal(missing, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scoped_test(values_and_gradients_are_pytorchs),
      scoped_test(derivatives_match_finite_differences),
      scoped_test(errors_pass_through_and_null_is_refused),
      scoped_test(complex_and_fp8_are_refused_by_ops_with_no_row_for_them),
      cmocka_unit_test(every_op_has_a_row),
  };
  return cmocka_run_group_tests(tests, case_table_load, case_table_free);
}
