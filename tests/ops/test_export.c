/* Saves each case of the table of ops as ONNX, with its shapes fixed. It must be refused as unsupported, or give
 * Sinter's values when it is imported again. It reads SINTER_TEST_FILTER and SINTER_TEST_SHARD as test_table.c does. */
#include "case.h"

#include "support/exports.h"

#include <sinter/import.h>
#include <stdlib.h>
#include <string.h>

static size_t written, refused;

static sn_status call_case(sn_tensor *const *inputs, size_t count, sn_tensor **outputs, void *context) {
  (void)count;
  const op_case *row = context;
  sn_tensor *x[CASE_TENSORS] = {0}, *all[CASE_TENSORS] = {0};
  for (size_t i = 0; i < row->inputs.count; i++) x[i] = row->inputs.at[i].bytes ? *inputs++ : NULL;
  case_call_on_views(row, x, all);
  for (size_t i = 0; i < row->outputs.count; i++) outputs[i] = all[i];
  return SN_OK;
}

static bool survives_export(const op_case *row) {
  sn_tensor *inputs[CASE_TENSORS], *outputs[CASE_TENSORS] = {0};
  int axes[CASE_TENSORS];
  size_t count = 0;
  for (size_t i = 0; i < row->inputs.count; i++) {
    axes[i] = SN_UNMAPPED;
    if (row->inputs.at[i].bytes) inputs[count++] = case_upload(&row->inputs.at[i]);
  }
  sn_onnx_options options = {.output_count = row->outputs.count, .batch_axes = axes};
  sn_status status = sn_save_onnx_function("model.onnx", call_case, (void *)row, inputs, count, &options);
  *(status == SN_OK ? &written : &refused) += 1;
  if (status != SN_OK)
    return status == SN_ERROR_UNSUPPORTED || strstr(sn_last_error(), "captured or exported") ||
           case_fault("%s", sn_last_error());
  call_case(inputs, count, outputs, (void *)row);
  keep_export("model.onnx", row->name, inputs, count, outputs, row->outputs.count);
  sn_module *imported = sn_import(test_device(), "model.onnx", NULL);
  bool good = (imported && sn_import_run(imported, inputs, count, outputs, row->outputs.count) == SN_OK) ||
              case_fault("%s", sn_last_error());
  for (size_t i = 0; good && i < row->outputs.count; i++)
    good = tensor_matches("output", i, outputs[i], &row->outputs.at[i], CHECK_CLOSE, 1);
  sn_module_release(imported);
  return good;
}

static bool has_values(const op_case *row) { return row->check <= CHECK_CLOSE && row->outputs.count; }

TEST(exported_cases_keep_their_values) {
  run_cases(has_values, survives_export);
  print_message("%zu cases were written, and %zu refused\n", written, refused);
  if (!getenv("SINTER_TEST_FILTER")) assert_true(written > 2 * refused);
}

int main(void) {
  const struct CMUnitTest tests[] = {scratch_test(exported_cases_keep_their_values)};
  return cmocka_run_group_tests(tests, case_table_load, case_table_free);
}
