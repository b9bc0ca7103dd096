/* A new shape reuses the structure of an earlier one, and what is kept for shapes is bounded and counted. */
#include "inspector.h"

#include "support/counters.h"

#include "runtime/device.h"

#include <math.h>
#include <string.h>

enum { WIDTH = 24, HEADS = 2, LAYERS = 3 };

static sn_module *new_encoder(void) {
  sn_nn_transformer_options options = {.feedforward_width = 40, .activation = sn_gelu};
  return sn_nn_encoder(test_device(), WIDTH, HEADS, LAYERS, &options);
}

/* The mean square of the output, and with `gradient` its derivative by the input. */
static sn_tensor *score(sn_module *model, sn_tensor *x, bool gradient, bool eager) {
  sn_scope *scope = sn_scope_begin();
  sn_scope_set_eager(scope, eager);
  sn_scope_set_grad(scope, gradient);
  if (gradient) x = sn_variable(x);
  sn_tensor *y = sn_forward(model, x);
  sn_tensor *result = sn_mean(sn_mul(sn_square(y), sn_tanh(x)), SN_DIMS(1), false);
  if (gradient) result = sn_derivative(sn_sum(result, SN_ALL_AXES, false), x);
  result = sn_scope_return(scope, sn_detach(result));
  assert_ok(sn_eval(&result, 1));
  return result;
}

static sn_tensor *stored_input(int64_t batch, int64_t length) {
  sn_tensor *x = random_tensor(SN_DIMS(batch, length, WIDTH));
  assert_ok(sn_eval(&x, 1));
  return x;
}

/* The sizes run through those of the model itself, so that unrelated sizes are often equal by chance. */
TEST(many_shapes_share_a_few_structures_and_give_the_same_values) {
  enum { SHAPES = 60 };
  sn_module *model = new_encoder();
  for (int gradient = 0; gradient < 2; gradient++) {
    uint64_t plans = 0, structures = 0;
    for (int i = 0; i < SHAPES; i++) {
      sn_scope *scope = sn_scope_begin();
      sn_tensor *x = stored_input(2 + i % 7, 2 + i), *expected = i % 5 ? NULL : score(model, x, gradient, true);
      sn_counters before = counters_now();
      sn_tensor *result = score(model, x, gradient, false);
      plans += counted(before, plans_built);
      structures += counted(before, structures_built);
      if (expected) assert_close(result, expected, 1e-4);
      sn_scope_end(scope);
    }
    assert_in_range(plans, SHAPES, SHAPES + 2);
    assert_in_range(structures, 1, SHAPES / 4);
  }
  sn_module_release(model);
}

TEST(sizes_that_were_equal_by_chance_may_differ_later) {
  static const int64_t shapes[][2] = {{4, 4}, {4, 6}, {6, 4}, {5, 5}, {2, 2}, {1, 7}, {7, 1}, {3, 9}};
  for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
    int64_t rows = shapes[i][0], columns = shapes[i][1];
    sn_tensor *x = sn_reshape(sn_arange(test_device(), 0, (double)(rows * columns), 1, SN_F32), SN_DIMS(rows, columns));
    sn_tensor *means = sn_add(sn_mean(x, SN_DIMS(0), true), sn_mean(x, SN_DIMS(1), true));
    float values[49];
    assert_ok(sn_read(sn_transpose(means, 0, 1), values, (size_t)(rows * columns), SN_F32));
    for (int64_t at = 0; at < rows * columns; at++) {
      double row = (double)(at % rows), column = floor((double)at / (double)rows);
      double expected = (double)((rows - 1) * columns + columns - 1) / 2 + column + row * (double)columns;
      assert_float_equal(values[at], expected, 1e-4);
    }
  }
}

TEST(a_slice_that_moves_with_the_length_needs_no_new_structure) {
  sn_counters before = {0};
  for (int length = 37; length < 47; length++) {
    sn_tensor *x = sn_arange(test_device(), 0, 5 * length, 1, SN_F32);
    assert_ok(sn_eval(&x, 1));
    sn_tensor *rows = sn_neg(sn_reshape(x, SN_DIMS(length, 5)));
    sn_tensor *last = sn_sum(sn_slice(rows, 0, length - 1, length, 1), SN_ALL_AXES, false);
    assert_values(last, 0, -(25.0 * (length - 1) + 10));
    if (length == 38) before = counters_now();
  }
  assert_int_equal(counted(before, structures_built), 0);
}

TEST(a_graph_with_many_classes_of_size_keeps_a_structure_for_each) {
  enum { VECTORS = 6, CLASSES = 1 << VECTORS };
  for (int length = 7; length <= 11; length += 4) {
    sn_counters before = counters_now();
    for (int ones = 0; ones < CLASSES; ones++) {
      sn_scope *scope = sn_scope_begin();
      sn_scope_set_eager(scope, false);
      sn_tensor *vectors[VECTORS];
      for (int i = 0; i < VECTORS; i++)
        vectors[i] = sn_neg(sn_from_data(test_device(), (float[11]){3}, SN_DIMS(ones >> i & 1 ? 1 : length), SN_F32));
      assert_ok(sn_eval(vectors, VECTORS));
      sn_scope_end(scope);
    }
    assert_int_equal(counted(before, structures_built), length == 7 ? CLASSES : 0);
  }
}

TEST(deterministic_plans_do_not_depend_on_earlier_shapes) {
  assert_ok(sn_device_set_option(test_device(), SN_OPTION_DETERMINISTIC, true));
  sn_counters before = counters_now();
  for (int size = 10; size < 14; size++)
    assert_values(sn_sum(sn_ones(test_device(), SN_DIMS(size), SN_F32), SN_ALL_AXES, false), 0, size);
  assert_int_equal(counted(before, structures_built), 4);
  assert_ok(sn_device_set_option(test_device(), SN_OPTION_DETERMINISTIC, false));
}

static void run_shapes(sn_module *model, int count, uint64_t most_kept, uint64_t limit) {
  for (int i = 0; i < count; i++) {
    sn_scope *scope = sn_scope_begin();
    score(model, stored_input(2 + i % 8, 2 + i / 8), false, false);
    sn_scope_end(scope);
    sn_counters now = counters_now();
    assert_in_range(now.bytes_kept, 0, most_kept);
    assert_in_range(now.bytes_in_use + now.bytes_cached + now.bytes_kept, 0, limit);
  }
}

TEST(what_is_kept_is_bounded_counted_and_given_back) {
  enum { BUDGET = 1 << 20 };
  sn_module *model = new_encoder();
  assert_ok(sn_device_trim(test_device()));
  uint64_t idle = counters_now().bytes_kept;
  int64_t usual_budget = test_device()->plans.budget;
  test_device()->plans.budget = BUDGET;
  sn_counters before = counters_now();
  for (int pass = 0; pass < 2; pass++) run_shapes(model, 64, UINT64_MAX, UINT64_MAX);
  assert_in_range(counted(before, plans_built), 2 * 64, UINT64_MAX);
  assert_in_range(test_device()->plans.bytes, BUDGET / 2, 2 * BUDGET);
  assert_in_range(counters_now().bytes_kept, idle + BUDGET / 2, UINT64_MAX);
  test_device()->plans.budget = usual_budget;
  assert_ok(sn_device_trim(test_device()));
  assert_in_range(counters_now().bytes_kept, 0, idle);
  sn_module_release(model);
}

TEST(what_is_kept_obeys_the_memory_limit) {
  sn_module *model = new_encoder();
  run_shapes(model, 8, UINT64_MAX, UINT64_MAX);
  sn_counters warm = counters_now();
  uint64_t limit = warm.bytes_in_use + warm.bytes_cached + warm.bytes_kept + (1 << 20);
  assert_ok(sn_device_set_memory_limit(test_device(), limit));
  run_shapes(model, 64, limit, limit);
  assert_ok(sn_device_set_memory_limit(test_device(), 0));
  sn_module_release(model);
}

TEST(a_loop_keeps_its_plan_under_a_limit_with_no_room_for_packed_weights) {
  if (strcmp(sn_device_name(test_device()), "cpu") != 0) {
    print_message("skipped: only the CPU keeps packed weights\n");
    skip();
  }
  sn_tensor *operands[] = {random_tensor(SN_DIMS(2, 128, 8, 8)), random_tensor(SN_DIMS(128, 128, 3, 3))};
  assert_ok(sn_eval(operands, 2));
  assert_ok(sn_device_trim(test_device()));
  sn_counters before = {0};
  for (int step = 0; step < 8; step++) {
    sn_tensor *y = sn_conv(operands[0], operands[1], NULL, NULL);
    assert_ok(sn_eval(&y, 1));
    sn_release(y);
    if (step <= 3) before = counters_now();
    if (step == 0)
      assert_ok(sn_device_set_memory_limit(test_device(), before.bytes_in_use + before.bytes_cached + (400 << 10)));
  }
  assert_ok(sn_device_set_memory_limit(test_device(), 0));
  assert_int_equal(counted(before, plans_built) + counted(before, allocations), 0);
}

static void sum_softmaxes(sn_tensor *x, int first_length, int count) {
  sn_scope *scope = sn_scope_begin();
  sn_scope_set_eager(scope, false);
  sn_tensor *total = sn_zeros(test_device(), SN_SCALAR, SN_F32);
  for (int i = 0; i < count; i++)
    total = sn_add(total, sn_sum(sn_softmax(sn_slice(x, 0, 0, first_length + i, 1), 0), SN_ALL_AXES, false));
  assert_values(total, 1e-4, count);
  sn_scope_end(scope);
}

TEST(a_graph_with_more_compositions_than_the_budget_keeps_its_plan) {
  enum { BUDGET = 4 << 10, COUNT = 24 };
  sn_tensor *x = random_tensor(SN_DIMS(3 * COUNT));
  assert_ok(sn_eval(&x, 1));
  assert_ok(sn_device_trim(test_device()));
  int64_t usual_budget = test_device()->compositions.budget;
  test_device()->compositions.budget = BUDGET;
  sum_softmaxes(x, 2, COUNT);
  assert_in_range(test_device()->compositions.bytes, 2 * BUDGET, INT64_MAX);
  sn_counters before = counters_now();
  sum_softmaxes(x, 2, COUNT);
  assert_int_equal(counted(before, plans_built), 0);
  sum_softmaxes(x, 2 * COUNT, 1);
  assert_in_range(test_device()->compositions.bytes, 0, 2 * BUDGET);
  test_device()->compositions.budget = usual_budget;
}

TEST(the_kernels_of_later_layers_are_twins) {
  sn_module *model = new_encoder();
  sn_tensor *x = stored_input(3, 71);
  inspector_begin(NULL);
  score(model, x, true, false);
  inspector_end();
  assert_in_range(inspected.twins, inspected.kernels / 3, inspected.kernels);
  sn_module_release(model);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scoped_test(many_shapes_share_a_few_structures_and_give_the_same_values),
      scoped_test(sizes_that_were_equal_by_chance_may_differ_later),
      scoped_test(a_slice_that_moves_with_the_length_needs_no_new_structure),
      scoped_test(a_graph_with_many_classes_of_size_keeps_a_structure_for_each),
      scoped_test(deterministic_plans_do_not_depend_on_earlier_shapes),
      scoped_test(what_is_kept_is_bounded_counted_and_given_back),
      scoped_test(what_is_kept_obeys_the_memory_limit),
      scoped_test(a_loop_keeps_its_plan_under_a_limit_with_no_room_for_packed_weights),
      scoped_test(a_graph_with_more_compositions_than_the_budget_keeps_its_plan),
      scoped_test(the_kernels_of_later_layers_are_twins),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
