/* The recurrence at the sizes where its kernels change their ways, against a loop of ordinary ops. The table of ops has
 * PyTorch's values for small ones. */
#include "support/counters.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

enum { PROJECTED, WEIGHT, BIAS, HIDDEN, CELL, INPUTS };

typedef struct {
  sn_cell cell;
  int64_t steps, batch, width;
  bool masked;
} problem;

static int gates_of(sn_cell cell) { return cell == SN_CELL_LSTM ? 4 : cell == SN_CELL_GRU ? 3 : 1; }

static sn_recurrent_state plain_step(sn_cell cell, sn_tensor *input, sn_tensor *sums, sn_recurrent_state before) {
  sn_tensor *x[4], *p[4], *both[4];
  assert_ok(sn_split(input, 1, NULL, (size_t)gates_of(cell), x));
  assert_ok(sn_split(sums, 1, NULL, (size_t)gates_of(cell), p));
  assert_ok(sn_split(sn_add(input, sums), 1, NULL, (size_t)gates_of(cell), both));
  if (cell == SN_CELL_TANH) return (sn_recurrent_state){sn_tanh(both[0]), NULL};
  if (cell == SN_CELL_GRU) {
    sn_tensor *candidate = sn_tanh(sn_add(x[2], sn_mul(sn_sigmoid(both[0]), p[2])));
    return (sn_recurrent_state){sn_lerp(candidate, before.hidden, sn_sigmoid(both[1])), NULL};
  }
  sn_tensor *fresh = sn_add(sn_mul(sn_sigmoid(both[1]), before.cell), sn_mul(sn_sigmoid(both[0]), sn_tanh(both[2])));
  return (sn_recurrent_state){sn_mul(sn_sigmoid(both[3]), sn_tanh(fresh)), fresh};
}

static sn_tensor *plain_loop(problem p, sn_tensor *const *x, sn_tensor *mask, sn_recurrent_state *now) {
  sn_tensor *outputs[8];
  for (int64_t step = 0; step < p.steps; step++) {
    sn_recurrent_state next =
        plain_step(p.cell, sn_select(x[PROJECTED], 0, step), sn_linear(now->hidden, x[WEIGHT], x[BIAS]), *now);
    sn_tensor *counts = mask ? sn_unsqueeze(sn_select(mask, 0, step), 1) : NULL;
    outputs[step] = now->hidden = counts ? sn_where(counts, next.hidden, now->hidden) : next.hidden;
    if (next.cell) now->cell = counts ? sn_where(counts, next.cell, now->cell) : next.cell;
  }
  return sn_stack(outputs, (size_t)p.steps, 0);
}

static sn_tensor *joined(sn_tensor *outputs, sn_recurrent_state end) {
  sn_tensor *parts[] = {outputs, sn_unsqueeze(end.hidden, 0), end.cell ? sn_unsqueeze(end.cell, 0) : NULL};
  return sn_cat(parts, end.cell ? 3 : 2, 0);
}

static void check_problem(problem p) {
  sn_scope *scope = sn_scope_begin();
  int64_t columns = gates_of(p.cell) * p.width;
  const sn_dims shapes[INPUTS] = {SN_DIMS(p.steps, p.batch, columns), SN_DIMS(columns, p.width), SN_DIMS(columns),
                                  SN_DIMS(p.batch, p.width), SN_DIMS(p.batch, p.width)};
  size_t count = p.cell == SN_CELL_LSTM ? INPUTS : CELL;
  sn_tensor *x[INPUTS] = {0}, *found[INPUTS], *expected[INPUTS];
  for (size_t i = 0; i < count; i++)
    x[i] = sn_variable(sn_mul_scalar(random_tensor(shapes[i]), i == WEIGHT ? 1 / sqrt((double)p.width) : 1));
  sn_tensor *mask = p.masked ? sn_greater_scalar(random_tensor(SN_DIMS(p.steps, p.batch)), -0.5) : NULL;
  sn_recurrent_state start = {x[HIDDEN], x[CELL]}, end = start;
  sn_tensor *plain = plain_loop(p, x, mask, &end);
  plain = joined(plain, end);
  /* What a step that does not count is given must reach nothing. */
  sn_tensor *projected = mask ? sn_masked_fill(x[PROJECTED], sn_unsqueeze(sn_logical_not(mask), 2), NAN) : x[PROJECTED];
  const sn_recurrence_options options = {.bias = x[BIAS], .start = start, .mask = mask};
  sn_tensor *whole = sn_recurrence(p.cell, projected, x[WEIGHT], &options, &end);
  whole = joined(whole, end);
  sn_scope_set_grad(scope, false);
  sn_tensor *seed = random_tensor(sn_shape(plain));
  assert_ok(sn_derivatives(plain, seed, x, count, expected));
  assert_ok(sn_derivatives(whole, seed, x, count, found));
  assert_ok(sn_eval(expected, count));
  assert_ok(sn_eval(found, count));
  assert_close(whole, plain, 1e-5);
  for (size_t i = 0; i < count; i++) assert_close(found[i], expected[i], 5e-5);
  assert_close(sn_recurrence(p.cell, projected, x[WEIGHT], &options, NULL), sn_slice(plain, 0, 0, p.steps, 1), 1e-5);
  sn_scope_end(scope);
}

TEST(widths_that_end_inside_a_vector_or_a_block) {
  for (sn_cell cell = SN_CELL_TANH; cell <= SN_CELL_GRU; cell++) {
    check_problem((problem){cell, 4, 7, 19, true});
    check_problem((problem){cell, 2, 1, 80, false});
  }
}

/* Many rows of a small weight, few rows, and a weight too large for a cache. */
TEST(threads_share_rows_or_units) {
  check_problem((problem){SN_CELL_LSTM, 3, 150, 32, true});
  check_problem((problem){SN_CELL_GRU, 3, 1, 200, false});
  check_problem((problem){SN_CELL_LSTM, 2, 5, 260, true});
}

static int64_t kernels_in_a_step(sn_module *lstm, int64_t length) {
  sn_scope *scope = sn_scope_begin();
  sn_tensor *x = random_tensor(SN_DIMS(3, length, 2));
  assert_ok(sn_synchronize(test_device()));
  sn_counters before = counters_now();
  assert_ok(sn_backward(sn_mean(sn_forward(lstm, x), SN_ALL_AXES, false)));
  sn_scope_end(scope);
  return (int64_t)counted(before, kernels_run);
}

TEST(on_the_cpu_a_longer_sequence_is_no_more_kernels) {
  sn_device *device = test_device();
  if (strcmp(sn_device_name(device), "cpu") != 0) {
    print_message("skipped: %s runs the composition\n", sn_device_name(device));
    skip();
  }
  sn_module *lstm = sn_nn_lstm(device, 2, 8, &(sn_nn_recurrent_options){.bidirectional = true});
  kernels_in_a_step(lstm, 5);
  int64_t few = kernels_in_a_step(lstm, 5);
  assert_true(few > 0);
  assert_int_equal(kernels_in_a_step(lstm, 128), few);
  sn_module_release(lstm);
}

TEST(autocast_narrows_only_a_state_without_gates) {
  sn_module *lstm = sn_nn_lstm(test_device(), 2, 3, NULL), *rnn = sn_nn_rnn(test_device(), 2, 3, NULL);
  sn_tensor *x = random_tensor(SN_DIMS(2, 3, 2)), *exact[] = {sn_forward(lstm, x), sn_forward(rnn, x)};
  sn_scope *scope = sn_scope_begin();
  sn_scope_set_autocast(scope, SN_BF16);
  sn_tensor *rounded[] = {sn_forward(lstm, x), sn_forward(rnn, x)};
  assert_int_equal(sn_dtype_of(rounded[0]), SN_F32);
  assert_int_equal(sn_dtype_of(rounded[1]), SN_BF16);
  sn_tensor *weights[] = {sn_module_tensor(lstm, "weight_hh_l0"), sn_module_tensor(rnn, "weight_hh_l0")};
  for (int i = 0; i < 2; i++) {
    assert_close(sn_cast(rounded[i], SN_F32), exact[i], 2e-2);
    assert_close(sn_derivative(sn_mean(rounded[i], SN_ALL_AXES, false), weights[i]),
                 sn_derivative(sn_mean(exact[i], SN_ALL_AXES, false), weights[i]), 5e-3);
  }
  sn_scope_end(scope);
  sn_module_release(lstm);
  sn_module_release(rnn);
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(widths_that_end_inside_a_vector_or_a_block),
                                     scoped_test(threads_share_rows_or_units),
                                     scoped_test(on_the_cpu_a_longer_sequence_is_no_more_kernels),
                                     scoped_test(autocast_narrows_only_a_state_without_gates)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
