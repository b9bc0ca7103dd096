/* Runs the table of op cases under the transforms: forward mode against reverse mode, and vmap against a loop. It reads
 * SINTER_TEST_FILTER and SINTER_TEST_SHARD as test_table.c does. */
#include "case.h"

#include "base/dtype.h"
#include "base/hash.h"
#include "support/counters.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { EXAMPLES = 3 };

/* Numbers like `x` that follow no symmetry of an op's, and that every float dtype holds exactly. */
static sn_tensor *uneven_like(sn_tensor *x, size_t phase) {
  if (dtype_is_complex(sn_dtype_of(x))) return sn_view_as_complex(uneven_like(case_real(x), phase));
  size_t count = (size_t)sn_element_count(x);
  double *values = calloc(count + 1, sizeof *values);
  assert_non_null(values);
  for (size_t i = 0; i < count; i++) values[i] = ((double)((i + phase) * 5 % 13) - 5.5) / 8;
  sn_tensor *made = tensor_of(sn_shape(x), sn_dtype_of(x), values, count);
  free(values);
  return made;
}

typedef struct {
  double sum, size; /* of the terms, and of their absolute values */
} dot_product;

static void add_products(dot_product *total, sn_tensor *a, sn_tensor *b) {
  a = case_real(a);
  b = case_real(b);
  size_t count = (size_t)sn_element_count(a);
  double *values = calloc(2 * count + 1, sizeof *values);
  assert_non_null(values);
  assert_ok(sn_read(a, values, count, SN_F64));
  assert_ok(sn_read(b, values + count, count, SN_F64));
  for (size_t i = 0; i < count; i++) {
    total->sum += values[i] * values[count + i];
    total->size += fabs(values[i] * values[count + i]);
  }
  free(values);
}

static double tolerance_of(sn_tensor *x) {
  static const double tolerances[DTYPE_COUNT] = {
      [SN_F16] = 2e-3, [SN_BF16] = 1.6e-2, [SN_F32] = 1e-5, [SN_F64] = 1e-13};
  return tolerances[dtype_carrier(sn_dtype_of(x))];
}

/* w . (J v) by forward mode must be (J^T w) . v by reverse mode. Where a slope is infinite or NaN, so is the sum. */
static bool forward_matches_reverse(const op_case *row) {
  sn_tensor *x[CASE_TENSORS] = {0}, *variables[CASE_TENSORS], *v[CASE_TENSORS], *y[CASE_TENSORS] = {0},
            *w[CASE_TENSORS];
  size_t count = 0, output_count = 0;
  double tolerance = 0;
  for (size_t i = 0; i < row->inputs.count; i++) {
    x[i] = case_upload(&row->inputs.at[i]);
    if (!x[i] || !has_slopes(sn_dtype_of(x[i]))) continue;
    v[count] = uneven_like(x[i], i);
    x[i] = variables[count++] = sn_track(x[i]);
    tolerance = fmax(tolerance, tolerance_of(x[i]));
  }
  case_call_on_views(row, x, y);
  sn_tensor *loss = NULL, *results[2 * CASE_TENSORS];
  for (size_t i = 0; i < row->outputs.count; i++) {
    if (!has_slopes(sn_dtype_of(y[i]))) continue;
    w[output_count] = uneven_like(y[i], 4 + i);
    sn_tensor *term = sn_sum(sn_mul(case_real(y[i]), case_real(w[output_count])), SN_ALL_AXES, false);
    loss = loss ? sn_add(loss, term) : term;
    y[output_count++] = y[i];
    tolerance = fmax(tolerance, tolerance_of(y[i]));
  }
  if (sn_derivatives(loss, NULL, variables, count, results) != SN_OK ||
      sn_jvp(y, output_count, variables, v, count, results + count) != SN_OK ||
      sn_eval(results, count + output_count) != SN_OK)
    return case_fault("%s", sn_last_error());
  dot_product reverse = {0}, forward = {0};
  for (size_t i = 0; i < count; i++) add_products(&reverse, results[i], v[i]);
  for (size_t i = 0; i < output_count; i++) add_products(&forward, w[i], results[count + i]);
  if (!isfinite(reverse.sum) && !isfinite(forward.sum)) return true;
  /* The mean of nothing is NaN, and so is its tangent, while there is no gradient to be NaN. */
  if (!sn_element_count(variables[0]) && isnan(forward.sum)) return isnan(item_of(loss));
  return fabs(forward.sum - reverse.sum) <= tolerance * (1 + fmin(forward.size, reverse.size)) ||
         case_fault("forward mode gives %.17g, and reverse mode %.17g", forward.sum, reverse.sum);
}

/* The stored tensor and two other orders of its elements, along a new first axis. */
static sn_tensor *examples_of(sn_tensor *x) {
  sn_tensor *flat = sn_reshape(x, SN_DIMS(sn_element_count(x)));
  sn_tensor *orders[EXAMPLES] = {x, sn_reshape(sn_flip(flat, SN_ALL_AXES), sn_shape(x)),
                                 sn_reshape(sn_roll(flat, 0, 1), sn_shape(x))};
  return sn_stack(orders, EXAMPLES, 0);
}

/* The inputs that a case has, some of them with examples. */
typedef struct {
  const op_case *row;
  sn_tensor *inputs[CASE_TENSORS], *variables[CASE_TENSORS];
  int axes[CASE_TENSORS];
  size_t count, variable_count;
} batch;

static size_t output_count_of(const op_case *row) { return row->outputs.count ? row->outputs.count : 1; }

static sn_status call_case(sn_tensor *const *inputs, size_t count, sn_tensor **outputs, void *context) {
  const op_case *row = ((const batch *)context)->row;
  sn_tensor *x[CASE_TENSORS] = {0}, *y[CASE_TENSORS] = {0};
  for (size_t i = 0, used = 0; used < count; i++)
    if (row->inputs.at[i].bytes) x[i] = inputs[used++];
  case_call_on_views(row, x, y);
  memcpy((void *)outputs, (const void *)y, output_count_of(row) * sizeof(sn_tensor *));
  return SN_OK;
}

/* `mapped` has a bit for each input that has examples. */
static batch batch_of(const op_case *row, unsigned mapped) {
  batch made = {.row = row};
  for (size_t i = 0; i < row->inputs.count; i++) {
    sn_tensor *x = case_upload(&row->inputs.at[i]);
    if (!x) continue;
    made.axes[made.count] = mapped >> made.count & 1U ? 0 : SN_UNMAPPED;
    if (made.axes[made.count] == 0) x = examples_of(x);
    if (row->gradients.count && has_slopes(sn_dtype_of(x))) x = made.variables[made.variable_count++] = sn_track(x);
    made.inputs[made.count++] = x;
  }
  return made;
}

static void run_loop(batch *of, sn_tensor **outputs) {
  sn_tensor *each[CASE_TENSORS][EXAMPLES];
  for (int example = 0; example < EXAMPLES; example++) {
    sn_tensor *x[CASE_TENSORS], *y[CASE_TENSORS];
    for (size_t i = 0; i < of->count; i++) x[i] = of->axes[i] ? of->inputs[i] : sn_select(of->inputs[i], 0, example);
    call_case(x, of->count, y, of);
    for (size_t i = 0; i < output_count_of(of->row); i++) each[i][example] = y[i];
  }
  for (size_t i = 0; i < output_count_of(of->row); i++) outputs[i] = sn_stack(each[i], EXAMPLES, 0);
}

/* Appends the gradients to the outputs, evaluates them all, and reads the first to learn of a failed check. */
static sn_status finish_results(const batch *of, sn_tensor **results) {
  size_t count = output_count_of(of->row);
  sn_status status = sn_check(results[0]);
  if (status == SN_OK && of->variable_count) {
    sn_tensor *loss = case_weighted_sum(results[0]);
    for (size_t i = 1; i < count; i++)
      if (has_slopes(sn_dtype_of(results[i]))) loss = sn_add(loss, case_weighted_sum(results[i]));
    status = sn_derivatives(loss, NULL, of->variables, of->variable_count, results + count);
  }
  if (status == SN_OK) status = sn_eval(results, count + of->variable_count);
  if (status != SN_OK) return status;
  sn_tensor *first = case_real(results[0]);
  size_t elements = (size_t)sn_element_count(first);
  double *values = calloc(elements + 1, sizeof *values);
  assert_non_null(values);
  status = sn_read(first, values, elements, SN_F64);
  free(values);
  return status;
}

static bool same_as_loop(const char *kind, size_t number, sn_tensor *x, sn_tensor *looped, check_kind check,
                         double slack) {
  size_t count = (size_t)sn_element_count(looped);
  unsigned char *bytes = calloc(count + 1, dtype_size(sn_dtype_of(looped)));
  assert_non_null(bytes);
  assert_ok(sn_read(looped, bytes, count, sn_dtype_of(looped)));
  stored_tensor expected = {sn_dtype_of(looped), sn_shape(looped), bytes, NULL};
  bool good = tensor_matches(kind, number, x, &expected, check, slack);
  free(bytes);
  return good;
}

/* An op whose result's shape depends on data cannot be compiled either. */
static bool cannot_be_compiled(const op_case *row) {
  batch plain = batch_of(row, 0);
  sn_tensor *outputs[CASE_TENSORS];
  sn_compiled *compiled = sn_compile(call_case, output_count_of(row), &plain, NULL);
  sn_status status = sn_compiled_call(compiled, plain.inputs, plain.count, outputs);
  sn_compiled_release(compiled);
  return status != SN_OK && strstr(sn_last_error(), "cannot read data");
}

static int highest_rank(const op_case *row) {
  int rank = 0;
  const stored_tensors *lists[] = {&row->inputs, &row->outputs};
  for (size_t list = 0; list < 2; list++)
    for (size_t i = 0; i < lists[list]->count; i++)
      if (lists[list]->at[i].shape.count > rank) rank = lists[list]->at[i].shape.count;
  return rank;
}

/* An op on volumes splits each spatial axis into windows, and so uses every axis that there is. */
static bool is_rightly_refused(const op_case *row) {
  if (strstr(sn_last_error(), "no axis for the examples")) return 2 * highest_rank(row) > SN_MAX_RANK;
  return strstr(sn_last_error(), "under vmap cannot read data") && cannot_be_compiled(row);
}

static bool subset_matches_loop(const op_case *row, unsigned mapped) {
  batch of = batch_of(row, mapped);
  sn_tensor *got[2 * CASE_TENSORS] = {0}, *looped[2 * CASE_TENSORS] = {0};
  size_t count = output_count_of(row);
  uint64_t draws = sn_generator_get_state(NULL).counter;
  sn_vmap(call_case, &of, of.inputs, of.axes, of.count, got, count);
  bool has_values = row->check != CHECK_UNSPECIFIED && sn_generator_get_state(NULL).counter == draws;
  sn_status status = finish_results(&of, got);
  if (status != SN_OK && is_rightly_refused(row)) return true;
  run_loop(&of, looped);
  sn_status expected = finish_results(&of, looped);
  if (status != expected) return case_fault("status %d, and %d in the loop: %s", status, expected, sn_last_error());
  if (row->check == CHECK_ERROR) return status != SN_OK || case_fault("no error");
  bool good = true;
  check_kind check = !has_values ? CHECK_UNSPECIFIED : row->check == CHECK_EXACT ? CHECK_EXACT : CHECK_CLOSE;
  for (size_t i = 0; status == SN_OK && i < count; i++) good &= same_as_loop("output", i, got[i], looped[i], check, 1);
  for (size_t i = count; status == SN_OK && has_values && i < count + of.variable_count; i++)
    good &= same_as_loop("gradient", i - count, got[i], looped[i], CHECK_CLOSE, 3);
  return good || case_fault("the mapped inputs are the bits of %u", mapped);
}

/* Each case maps one set of its inputs, so that the cases of an op cover all the sets between them. */
static bool vmap_matches_loop(const op_case *row) {
  unsigned sets = (1U << batch_of(row, 0).count) - 1;
  uint64_t choice = 0;
  for (size_t i = 0; i < row->inputs.count; i++) {
    const stored_tensor *input = &row->inputs.at[i];
    choice = hash_word(hash_bytes(choice, input->shape.at, (size_t)input->shape.count * sizeof(int64_t)), input->dtype);
  }
  return sets && subset_matches_loop(row, 1 + (unsigned)(choice >> 32) % sets);
}

static bool has_gradients(const op_case *row) { return row->gradients.count; }

/* The loop has no room to stack tensors of the highest rank. */
static bool can_be_mapped(const op_case *row) {
  return row->inputs.count && row->inputs.at[0].bytes && highest_rank(row) < SN_MAX_RANK &&
         (row->check != CHECK_ERROR || row->status == SN_ERROR_INDEX);
}

TEST(forward_mode_agrees_with_reverse_mode) { run_cases(has_gradients, forward_matches_reverse); }
TEST(vmap_agrees_with_a_loop) { run_cases(can_be_mapped, vmap_matches_loop); }

int main(void) {
  const struct CMUnitTest tests[] = {
      scoped_test(forward_mode_agrees_with_reverse_mode),
      scoped_test(vmap_agrees_with_a_loop),
  };
  return cmocka_run_group_tests(tests, case_table_load, case_table_free);
}
