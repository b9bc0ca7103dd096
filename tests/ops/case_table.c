/* The table's files, which of its cases a device can run, and the loop over them. */
#include "case.h"

#include "support/scratch.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>

static char *table, *data;

int case_table_load(void **state) {
  (void)state;
  table = read_bytes(test_file("reference/ops.txt"), NULL);
  data = read_bytes(test_file("reference/ops.bin"), NULL);
  return 0;
}

int case_table_free(void **state) {
  (void)state;
  free(table);
  free(data);
  return 0;
}

const char *case_table(void) { return table; }

bool case_next(const char **next, char line[CASE_LINE_SIZE], op_case *row) {
  if (!**next) return false;
  size_t length = strcspn(*next, "\n");
  (void)snprintf(line, CASE_LINE_SIZE, "%.*s", (int)length, *next);
  case_parse(row, line, (const unsigned char *)data);
  *next += length + 1;
  return true;
}

int case_lacked_dtype(const op_case *row, const sn_device *device) {
  const stored_tensors *lists[] = {&row->inputs, &row->outputs};
  for (size_t list = 0; list < 2; list++)
    for (size_t i = 0; i < lists[list]->count; i++)
      if (!sn_device_has_dtype(device, lists[list]->at[i].dtype)) return (int)lists[list]->at[i].dtype;
  return sn_device_has_dtype(device, row->dtype) ? -1 : (int)row->dtype;
}

bool case_lacks_solver(const op_case *row, sn_device *device) {
  static const char *const ops[] = {
      "solve", "solve_triangular", "inverse", "det", "slogdet", "lu", "cholesky", "qr", "svd", "eigh", "lstsq", "pinv",
      NULL};
  const char *const *op = ops;
  while (*op && strcmp(*op, row->name) != 0) op++;
  return *op && !has_linear_algebra(device);
}

static bool case_is_refused(const op_case *row, sn_status status, const char *lacked) {
  sn_tensor *x[CASE_TENSORS] = {0}, *outputs[CASE_TENSORS] = {0};
  for (size_t i = 0; i < row->inputs.count; i++) x[i] = case_upload(&row->inputs.at[i]);
  case_call_on_views(row, x, outputs);
  return (sn_check(outputs[0]) == status && strstr(sn_last_error(), lacked)) ||
         case_fault("%s is not refused by name: %s", lacked, sn_last_error());
}

void run_cases(bool (*applies)(const op_case *row), bool (*passes)(const op_case *row)) {
  const char *pattern = getenv("SINTER_TEST_FILTER");
  regex_t filter;
  assert_int_equal(regcomp(&filter, pattern ? pattern : "", REG_EXTENDED | REG_NOSUB), 0);
  long number = 0, run = 0, skipped = 0, unsolved = 0, failed = 0;
  char line[CASE_LINE_SIZE];
  op_case row;
  for (const char *next = case_table(); case_next(&next, line, &row);) {
    if (!applies(&row) || regexec(&filter, line, 0, NULL, 0) != 0 || !test_in_shard(number++)) continue;
    sn_scope *scope = sn_scope_begin();
    int lacked = case_lacked_dtype(&row, test_device());
    bool good = row.check == CHECK_ERROR;
    if (lacked >= 0) {
      skipped++;
      good = good || case_is_refused(&row, SN_ERROR_DTYPE, sn_dtype_name((sn_dtype)lacked));
    } else if (case_lacks_solver(&row, test_device())) {
      unsolved++;
      good = good || case_is_refused(&row, SN_ERROR_UNSUPPORTED, "linear algebra");
    } else {
      run++;
      good = passes(&row);
    }
    if (!good) {
      failed++;
      print_message("FAILED: %s\n", line);
    }
    sn_scope_end(scope);
  }
  regfree(&filter);
  print_message("%ld cases ran; %ld were skipped for a dtype that the device refuses\n", run, skipped);
  if (unsolved) print_message("%ld were skipped since the device has no library for linear algebra\n", unsolved);
  if (failed) fail_test("%ld of %ld cases failed", failed, run + skipped + unsolved);
  if (!run && !skipped && !unsolved) skip();
}
