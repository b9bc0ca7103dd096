/* Gradients that are kept as a list of rows, and the steps that work on those rows alone. See reference/sparse.py. */
#include "support/counters.h"
#include "support/training.h"

#include "base/memory.h"

#include <string.h>

enum { STEPS = 6, PADDING = 3 };

static sn_tensor *ids_of(const double *values, size_t count) {
  return tensor_of(SN_DIMS((int64_t)count), SN_I64, values, count);
}

static sn_tensor *total(sn_tensor *x) { return sn_sum(x, SN_ALL_AXES, false); }

static sn_optimizer *optimizer_for(const char *name, sn_module *model) {
  if (!strcmp(name, "adagrad")) return sn_adagrad(model, 0.1, 0, &(sn_adagrad_options){.learning_rate_decay = 0.05});
  if (!strcmp(name, "sparse_adam")) return sn_sparse_adam(model, 0.1, 0, &(sn_adam_options){.epsilon = 1e-3});
  if (!strcmp(name, "adamw")) return sn_adamw(model, 0.1, 0.01, NULL);
  return sn_sgd(model, 0.5, strcmp(name, "sgd_decay") ? 0 : 0.1,
                &(sn_sgd_options){.momentum = strcmp(name, "sgd_momentum") ? 0 : 0.9});
}

static void check_training(const sn_dict *reference, const char *name, bool made_whole) {
  sn_tensor *table = sn_variable(sn_dict_get(reference, "table"));
  sn_module *model = sn_nn_parameters(&table, 1);
  sn_optimizer *optimizer = optimizer_for(name, model);
  for (int step = 0; step < STEPS; step++) {
    sn_scope *scope = sn_scope_begin();
    for (int batch = 0; batch < 2; batch++) {
      sn_tensor *ids = sn_select(sn_select(sn_dict_get(reference, "ids"), 0, step), 0, batch);
      sn_tensor *targets = sn_select(sn_select(sn_dict_get(reference, "targets"), 0, step), 0, batch);
      sn_tensor *rows =
          sn_embedding(ids, table, &(sn_embedding_options){.has_padding_index = true, .padding_index = PADDING});
      assert_ok(sn_backward(sn_mse_loss(rows, targets, SN_REDUCE_MEAN)));
    }
    if (made_whole) assert_ok(sn_set_grad(table, sn_grad(table)));
    if (!strcmp(name, "clip_norm")) assert_ok(sn_check(sn_clip_grad_norm(model, 0.3)));
    assert_int_equal(sn_has_sparse_grad(table), !made_whole);
    if (!strcmp(name, "clip_value")) assert_ok(sn_clip_grad_value(model, 0.1));
    assert_ok(sn_optimizer_step(optimizer));
    assert_false(sn_has_grad(table));
    assert_close(table, sn_select(sn_dict_get(reference, name), 0, step), 1e-5);
    sn_scope_end(scope);
  }
  sn_optimizer_release(optimizer);
  sn_module_release(model);
}

TEST(steps_are_pytorchs) {
  static const char *const names[] = {"sgd",       "adagrad", "sparse_adam", "sgd_momentum",
                                      "sgd_decay", "adamw",   "clip_norm",   "clip_value"};
  sn_dict *reference = reference_part("sparse", "");
  for (size_t i = 0; i < COUNT_OF(names); i++) check_training(reference, names[i], false);
  check_training(reference, "sparse_adam", true);
  sn_dict_release(reference);
}

static sn_tensor *new_table(void) { return sn_variable(sn_ones(test_device(), SN_DIMS(16, 1), SN_F32)); }
static sn_tensor *first_four(sn_tensor *table) { return sn_slice(sn_grad(table), 0, 0, 4, 1); }

TEST(a_repeated_row_comes_with_its_whole_gradient) {
  sn_tensor *table = new_table(), *indices = NULL;
  sn_tensor *narrow = sn_cast(ids_of(VALUES(2, 0)), SN_I32);
  sn_tensor *first = total(sn_embedding(narrow, table, NULL)),
            *second = total(sn_index_select(table, 0, ids_of(VALUES(-14))));
  assert_ok(sn_backward(sn_add(first, sn_mul_scalar(second, 10))));
  assert_values(sn_sparse_grad(table, &indices), 0, 1, 11, 11);
  assert_values(indices, 0, 0, 2, 2);
  assert_ok(sn_scale_grad(table, sn_full(test_device(), SN_SCALAR, 2, SN_F32)));
  assert_values(first_four(table), 0, 2, 0, 22, 0);
  assert_true(sn_has_sparse_grad(table));
  assert_error(sn_scale_grad(table, table), SN_ERROR_SHAPE, "expected a scalar");
  assert_ok(sn_zero_grad(table));
  assert_error(sn_check(sn_sparse_grad(table, &indices)), SN_ERROR_ARGUMENT, "not sparse");
  assert_error(sn_check(indices), SN_ERROR_ARGUMENT, "not sparse");
}

TEST(halves_are_added_up_in_f32_for_the_whole_gradient_too) {
  sn_tensor *table = sn_variable(sn_ones(test_device(), SN_DIMS(2048, 1), SN_BF16));
  for (int batch = 0; batch < 2; batch++)
    assert_ok(sn_backward(total(sn_embedding(sn_ones(test_device(), SN_DIMS(256), SN_I64), table, NULL))));
  assert_values(sn_select(sn_sparse_grad(table, NULL), 0, 0), 0, 512);
  assert_values(first_four(table), 0, 0, 512, 0, 0);
}

static sn_tensor *looked_up(sn_tensor *table) { return total(sn_embedding(ids_of(VALUES(1, 3, 1)), table, NULL)); }

TEST(other_uses_and_many_rows_make_it_whole) {
  sn_tensor *tied = new_table(), *later = new_table(), *earlier = new_table(), *many = new_table();
  assert_ok(sn_backward(sn_add(looked_up(tied), total(tied))));
  assert_ok(sn_backward(sn_add(sn_add(looked_up(later), total(earlier)), looked_up(many))));
  assert_true(sn_has_sparse_grad(later) && sn_has_sparse_grad(many));
  assert_ok(sn_backward(sn_add(sn_add(total(later), looked_up(earlier)), looked_up(many))));
  sn_tensor *const tables[] = {tied, later, earlier, many};
  for (size_t i = 0; i < COUNT_OF(tables); i++) assert_false(sn_has_sparse_grad(tables[i]));
  for (size_t i = 0; i < 3; i++) assert_values(first_four(tables[i]), 0, 1, 3, 1, 2);
  assert_values(first_four(many), 0, 0, 4, 0, 2);
}

static sn_tensor *look_up(sn_tensor *const *inputs, size_t count, void *table) {
  (void)count;
  return sn_embedding(inputs[0], table, NULL);
}

static sn_status look_up_traced(sn_tensor *const *inputs, size_t count, sn_tensor **outputs, void *table) {
  return sn_check(outputs[0] = look_up(inputs, count, table));
}

/* Each of these runs a backward pass of its own inside the caller's, and hands on whole gradients. */
TEST(look_ups_in_checkpoints_vmap_and_compiled_functions_reach_their_rows) {
  sn_tensor *ids = ids_of(VALUES(1, 3, 1)), *tables[] = {new_table(), new_table(), new_table()}, *rows[3];
  rows[0] = sn_gradient_checkpoint(look_up, &ids, 1, tables[0], NULL);
  assert_ok(sn_vmap(look_up_traced, tables[1], &ids, NULL, 1, &rows[1], 1));
  sn_compiled *compiled = sn_compile(look_up_traced, 1, tables[2], NULL);
  assert_ok(sn_compiled_call(compiled, &ids, 1, &rows[2]));
  sn_compiled_release(compiled);
  for (size_t i = 0; i < COUNT_OF(tables); i++) {
    assert_ok(sn_backward(total(rows[i])));
    assert_values(first_four(tables[i]), 0, 0, 2, 0, 1);
    assert_values(total(sn_grad(tables[i])), 0, 3);
  }
}

typedef enum { BEFORE_BACKWARD, BEFORE_THE_STEP, AFTER_THE_STEP } moment;

/* The host cannot see the bounds of these ids, so that the step depends on a check. */
static sn_status step_on(sn_module *model, sn_optimizer *optimizer, double last_id, moment reads) {
  sn_scope *scope = sn_scope_begin();
  sn_tensor *ids = sn_cast(tensor_of(SN_DIMS(4), SN_F32, VALUES(5, 0, 5, last_id)), SN_I64);
  sn_tensor *loss = total(sn_square(sn_forward(model, ids)));
  if (reads == BEFORE_BACKWARD) assert_ok(sn_eval(&loss, 1));
  assert_ok(sn_backward(loss));
  if (reads == BEFORE_THE_STEP) assert_ok(sn_eval(&loss, 1));
  assert_ok(sn_check(sn_clip_grad_norm(model, 1)));
  assert_ok(sn_optimizer_step(optimizer));
  sn_status status = sn_item(loss, &(double){0});
  sn_scope_end(scope);
  return status;
}

TEST(a_step_neither_copies_the_table_nor_takes_its_room) {
  enum { ROWS = 1 << 16, WIDTH = 4 };
  for (int variant = 0; variant < 3; variant++) {
    sn_module *model = sn_nn_embedding(test_device(), ROWS, WIDTH, NULL);
    if (variant == 2) assert_ok(sn_module_to_dtype(model, SN_BF16));
    sn_optimizer *optimizer = variant ? sn_sparse_adam(model, 0.1, 0, NULL) : sn_sgd(model, 0.1, 0, NULL);
    assert_ok(step_on(model, optimizer, 7, AFTER_THE_STEP));
    assert_ok(sn_device_trim(test_device()));
    sn_counters before = counters_now();
    for (moment reads = BEFORE_BACKWARD; reads <= AFTER_THE_STEP; reads++)
      assert_ok(step_on(model, optimizer, 7, reads));
    assert_true(counted(before, bytes_copied) < ROWS);
    assert_true(counters_now().peak_bytes - before.bytes_in_use < ROWS);
    sn_optimizer_release(optimizer);
    sn_module_release(model);
  }
}

TEST(a_bad_index_loses_the_step) {
  sn_module *model = sn_nn_embedding(test_device(), 16, 2, NULL);
  sn_optimizer *optimizer = sn_sparse_adam(model, 0.1, 0, NULL);
  assert_ok(step_on(model, optimizer, 7, AFTER_THE_STEP));
  sn_tensor *before = sn_detach(sn_module_tensor(model, "weight"));
  assert_error(step_on(model, optimizer, 16, AFTER_THE_STEP), SN_ERROR_INDEX, "embedding");
  assert_close(sn_module_tensor(model, "weight"), before, 0);
  assert_int_equal(sn_optimizer_step_count(optimizer), 1);
  sn_optimizer_release(optimizer);
  sn_module_release(model);
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(steps_are_pytorchs),
                                     scoped_test(a_repeated_row_comes_with_its_whole_gradient),
                                     scoped_test(halves_are_added_up_in_f32_for_the_whole_gradient_too),
                                     scoped_test(other_uses_and_many_rows_make_it_whole),
                                     scoped_test(look_ups_in_checkpoints_vmap_and_compiled_functions_reach_their_rows),
                                     scoped_test(a_step_neither_copies_the_table_nor_takes_its_room),
                                     scoped_test(a_bad_index_loses_the_step)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
