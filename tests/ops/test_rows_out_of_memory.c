/* Fails the Nth allocation of recording an op, for every N, on its first case in the table. */
#include "case.h"

#include "support/allocation.h"
#include "support/counters.h"

#include <string.h>

/* Those that compute shapes from what they have recorded so far, or take memory of their own. */
static const char *const ops[] = {"resize",
                                  "polar",
                                  "angle",
                                  "fftn",
                                  "irfft",
                                  "stft",
                                  "istft",
                                  "fftshift",
                                  "mel_filters",
                                  "resample",
                                  "max_pool_with_indices",
                                  "max_unpool",
                                  "grid_sample",
                                  "affine_grid",
                                  "im2col",
                                  "col2im",
                                  "pixel_shuffle",
                                  "batched_nms",
                                  "roi_align",
                                  "attention",
                                  "grouped_matmul",
                                  "ctc_loss",
                                  "embedding_bag",
                                  "instance_norm",
                                  "top_k_accuracy",
                                  "confusion_matrix",
                                  "f1_score",
                                  "auroc",
                                  "random_crop",
                                  "color_jitter",
                                  "mixup",
                                  "index",
                                  "index_put",
                                  "scatter_reduce",
                                  "index_reduce",
                                  "segment_reduce",
                                  "segment_softmax",
                                  "repeat_interleave",
                                  "searchsorted",
                                  "isin",
                                  "unique",
                                  "bincount",
                                  "histogram",
                                  "median",
                                  "quantile",
                                  "multinomial",
                                  "erfinv",
                                  "logcumsumexp",
                                  "cdist",
                                  "meshgrid",
                                  "diag",
                                  "rrelu",
                                  "beta",
                                  "poisson",
                                  "truncated_normal",
                                  "solve",
                                  "solve_triangular",
                                  "slogdet",
                                  "lu",
                                  "cholesky",
                                  "qr",
                                  "svd",
                                  "eigh",
                                  "lstsq",
                                  "pinv",
                                  NULL};

static bool runs_out(const op_case *row, long allowed) {
  sn_scope *scope = sn_scope_begin();
  sn_tensor *x[CASE_TENSORS] = {0}, *expected[CASE_TENSORS] = {0}, *outputs[CASE_TENSORS] = {0};
  for (size_t i = 0; i < row->inputs.count; i++) x[i] = case_upload(&row->inputs.at[i]);
  sn_manual_seed(0);
  case_call_on_views(row, x, expected);
  sn_manual_seed(0);
  allocation_fail_after(allowed);
  case_call_on_views(row, x, outputs);
  bool ran_out = allocation_has_failed();
  for (size_t i = 0; i < row->outputs.count; i++) {
    sn_status status = sn_check(outputs[i]);
    if (status == SN_OK) assert_close(case_real(outputs[i]), case_real(expected[i]), 1e-5);
    if (status != SN_OK && (!ran_out || status != SN_ERROR_MEMORY))
      fail_test("%s, allocation %ld: %s", row->name, allowed, sn_last_error());
  }
  sn_scope_end(scope);
  return ran_out;
}

static void find_first_case(const char *op, char line[CASE_LINE_SIZE], op_case *row) {
  const char *next = case_table();
  do assert_true(case_next(&next, line, row));
  while (strcmp(row->name, op) != 0);
}

TEST(every_allocation_may_fail) {
  for (const char *const *op = ops; *op; op++) {
    char line[CASE_LINE_SIZE];
    op_case row;
    find_first_case(*op, line, &row);
    if (case_lacks_solver(&row, test_device())) {
      print_message("%s is skipped: the device has no library for linear algebra\n", *op);
      continue;
    }
    long allowed = 0;
    while (runs_out(&row, allowed)) allowed++;
    assert_true(allowed > 0);
  }
}

static bool gradient_runs_out(const op_case *row, long allowed) {
  sn_scope *scope = sn_scope_begin();
  sn_tensor *x[CASE_TENSORS] = {0}, *outputs[CASE_TENSORS] = {0}, *gradients[CASE_TENSORS];
  for (size_t i = 0; i < row->inputs.count; i++) x[i] = sn_variable(case_upload(&row->inputs.at[i]));
  case_call_on_views(row, x, outputs);
  sn_tensor *loss = case_weighted_sum(outputs[0]);
  for (size_t i = 1; i < row->outputs.count; i++) loss = sn_add(loss, case_weighted_sum(outputs[i]));
  allocation_fail_after(allowed);
  sn_status status = sn_derivatives(loss, NULL, x, row->inputs.count, gradients);
  bool ran_out = allocation_has_failed();
  if (status != SN_OK && (!ran_out || status != SN_ERROR_MEMORY))
    fail_test("%s, allocation %ld: %s", row->name, allowed, sn_last_error());
  sn_scope_end(scope);
  return ran_out;
}

/* These rules take sizes from the factors, which they record again. */
TEST(every_allocation_of_a_factorizations_gradient_may_fail) {
  if (!has_linear_algebra(test_device())) {
    print_message("the device has no library for linear algebra\n");
    skip();
  }
  static const char *const factorizations[] = {"lu", "qr", "svd", "eigh", NULL};
  for (const char *const *op = factorizations; *op; op++) {
    char line[CASE_LINE_SIZE];
    op_case row;
    find_first_case(*op, line, &row);
    long allowed = 0;
    while (gradient_runs_out(&row, allowed)) allowed++;
    assert_true(allowed > 0);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(every_allocation_may_fail),
                                     scoped_test(every_allocation_of_a_factorizations_gradient_may_fail)};
  return cmocka_run_group_tests(tests, case_table_load, case_table_free);
}
