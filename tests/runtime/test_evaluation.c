/* When work runs, what it repeats, and what stays in memory. Work is counted in kernels and plans, never timed. */
#include "runtime/trainer.h"

#include <string.h>

enum { WARM_STEPS = 8, MEGABYTE = 1 << 20 };

static bool replays_graphs(void) { return strncmp(sn_device_name(test_device()), "cuda", 4) == 0; }

static sn_counters start_peak(void) {
  assert_ok(sn_device_trim(test_device()));
  return counters_now();
}

static uint64_t peak_since(const sn_counters *start) { return counters_now().peak_bytes - start->bytes_in_use; }

TEST(ops_record_and_reads_evaluate) {
  sn_tensor *x = random_tensor(SN_DIMS(100));
  sn_counters before = counters_now();
  sn_tensor *y = sn_sum(sn_exp(sn_add(x, x)), SN_ALL_AXES, false);
  assert_ok(sn_check(y));
  assert_int_equal(counted(before, plans_run), 0);
  assert_true(item_of(y) == item_of(y));
  assert_int_equal(counted(before, plans_run), 1);
  assert_int_equal(counted(before, kernels_run), 1);
}

TEST(eager_mode_runs_each_op_at_its_call) {
  sn_tensor *x = random_tensor(SN_DIMS(100)), *fused = sn_tanh(sn_mul(sn_add(x, x), x));
  sn_scope_set_eager(*state, true);
  sn_counters before = counters_now();
  sn_tensor *eager = sn_tanh(sn_mul(sn_add(x, x), x));
  assert_int_equal(counted(before, kernels_run), 3);
  assert_close(eager, fused, 0);
}

TEST(whenever_the_loss_is_read_nothing_is_repeated_or_copied) {
  uint64_t unread_kernels = 0;
  double unread_weights = 0;
  for (read_time when = READ_NEVER; when <= READ_AFTER_SCOPE; when++) {
    trainer net = trainer_new();
    double loss;
    for (int step = 0; step < WARM_STEPS; step++) assert_ok(trainer_step(&net, step, when, &loss));
    sn_counters warm = counters_now();
    for (int step = 0; step < 4; step++) assert_ok(trainer_step(&net, WARM_STEPS + step, when, &loss));
    assert_steady(&warm);
    bool reads_early = when == READ_BEFORE_BACKWARD || when == READ_BEFORE_STEP;
    assert_int_equal(counted(warm, plans_run), reads_early ? 8 : 4);
    if (replays_graphs() && !reads_early) assert_int_equal(counted(warm, graph_launches), 4);
    uint64_t kernels = counted(warm, kernels_run) / 4;
    if (when == READ_NEVER) unread_kernels = kernels, unread_weights = trainer_fingerprint(&net);
    /* The loss itself takes up to two kernels; a second forward pass would take three more. */
    assert_in_range(kernels, unread_kernels, unread_kernels + 2);
    assert_float_equal(trainer_fingerprint(&net), unread_weights, 1e-3);
    trainer_free(&net);
  }
}

TEST(memory_is_flat_over_ten_thousand_steps) {
  trainer net = trainer_new();
  double first, last;
  for (int step = 0; step < WARM_STEPS; step++) assert_ok(trainer_step(&net, step, READ_AFTER_STEP, &first));
  for (int step = 0; step < WARM_STEPS; step++) assert_ok(trainer_step(&net, step, READ_NEVER, NULL));
  sn_counters warm = counters_now();
  for (int step = 0; step < 10000; step++) assert_ok(trainer_step(&net, step, READ_NEVER, NULL));
  assert_steady(&warm);
  assert_int_equal(counted(warm, bytes_in_use), 0);
  /* MLX also caches its own temporaries, of which it has a few more or less as its thread lags: under a byte a step. */
  if (strncmp(sn_device_name(test_device()), "mlx:", 4) == 0)
    assert_true(counters_now().bytes_cached < warm.bytes_cached + 10000);
  else
    assert_int_equal(counted(warm, bytes_cached), 0);
  assert_ok(trainer_step(&net, WARM_STEPS - 1, READ_AFTER_STEP, &last));
  assert_true(last < first);
  trainer_free(&net);
}

TEST(a_new_position_makes_no_plan_and_copies_nothing) {
  sn_tensor *table = random_tensor(SN_DIMS(64, 8)), *mix = random_tensor(SN_DIMS(8, 8));
  sn_scope *scope = sn_scope_begin();
  sn_tensor *cache = sn_scope_return(scope, sn_state(random_tensor(SN_DIMS(64, 8))));
  sn_counters warm = {0};
  for (int at = 0; at < 64; at++) {
    if (at == WARM_STEPS) warm = counters_now();
    scope = sn_scope_begin();
    sn_tensor *row = sn_matmul(sn_slice(table, 0, at, at + 1, 1), mix);
    assert_ok(sn_assign(cache, sn_slice_assign(cache, 0, at, at + 1, 1, sn_mul_scalar(row, 2))));
    item_of(sn_sum(sn_slice(sn_exp(cache), 0, at, at + 1, 1), SN_ALL_AXES, false));
    sn_scope_end(scope);
  }
  assert_steady(&warm);
  assert_close(cache, sn_mul_scalar(sn_matmul(table, mix), 2), 1e-5);
}

static sn_tensor *through_changing_numbers(sn_tensor *x, int round) {
  double number = 0.01 * (round + 1);
  x = sn_clamp(sn_mul_scalar(sn_elu(x, number), 1 + number), -1 - number, 1 + number);
  x = sn_roll(sn_tril(sn_dropout(x, number, NULL), round), 1, round);
  x = sn_rope(sn_pow_scalar(sn_exp(x), number), &(sn_rope_options){.offset = round + 1});
  x = sn_add(sn_slice(x, 0, round, round + 2, 1), sn_uniform(test_device(), SN_DIMS(32), 0, number, SN_F32, NULL));
  return sn_sum(x, SN_ALL_AXES, false);
}

TEST(new_numbers_and_shifts_make_no_plan) {
  sn_tensor *x = sn_variable(random_tensor(SN_DIMS(32, 32)));
  sn_counters warm = {0};
  for (int round = 0; round < 2 * WARM_STEPS; round++) {
    if (round == WARM_STEPS) warm = counters_now();
    sn_scope *scope = sn_scope_begin();
    assert_ok(sn_backward(through_changing_numbers(x, round)));
    sn_scope_end(scope);
  }
  assert_ok(sn_synchronize(test_device()));
  assert_int_equal(counted(warm, plans_built), 0);
}

TEST(many_sizes_share_kernels_and_working_memory) {
  sn_tensor *w = random_tensor(SN_DIMS(64, 64));
  sn_counters warm = {0};
  for (int rows = 600; rows > 500; rows--) {
    if (rows == 590) warm = counters_now();
    sn_scope *scope = sn_scope_begin();
    sn_tensor *x = sn_full(test_device(), SN_DIMS(rows, 64), rows, SN_F32);
    sn_tensor *total = sn_scope_return(scope, sn_sum(sn_softmax(sn_matmul(x, w), 1), SN_ALL_AXES, false));
    assert_float_equal(item_of(total), rows, 1e-2);
    sn_release(total);
  }
  assert_in_range(counted(warm, kernels_compiled) + counted(warm, kernels_loaded), 0, 4);
  assert_int_equal(counted(warm, allocations), 0);
}

TEST(handles_in_a_scope_take_no_memory) {
  sn_tensor *x = random_tensor(SN_DIMS(MEGABYTE / 4)), *chain[31] = {x};
  sn_counters start = start_peak();
  for (int i = 1; i < 31; i++) chain[i] = sn_add_scalar(chain[i - 1], 1);
  double last = item_of(sn_max(chain[30], SN_ALL_AXES, false));
  assert_in_range(peak_since(&start), 0, MEGABYTE / 2);
  assert_float_equal(item_of(sn_max(chain[10], SN_ALL_AXES, false)), last - 20, 1e-4);
  assert_in_range(peak_since(&start), 0, 3 * MEGABYTE / 2);
}

TEST(a_second_result_of_a_forward_pass_does_not_repeat_it) {
  sn_tensor *w = random_tensor(SN_DIMS(16, 16)), *logits = sn_matmul(sn_matmul(sn_matmul(w, w), w), w);
  item_of(sn_sum(logits, SN_ALL_AXES, false));
  sn_counters before = counters_now();
  item_of(sn_max(logits, SN_ALL_AXES, false));
  assert_int_equal(counted(before, kernels_run), 1);
}

TEST(reading_every_round_is_linear) {
  enum { ROUNDS = 2000 };
  sn_tensor *x = tensor_of(SN_DIMS(2), SN_F32, VALUES(0, 0));
  sn_counters before = counters_now();
  for (int round = 1; round <= ROUNDS; round++) {
    x = sn_add_scalar(x, 1);
    assert_float_equal(item_of(sn_sum(x, SN_ALL_AXES, false)), 2 * round, 0);
  }
  /* If each read went further back than the last, each would need a plan of its own. */
  assert_in_range(counted(before, plans_built), 1, 4);
  assert_int_equal(counted(before, kernels_run), ROUNDS);
}

typedef enum { BY_KEEP, BY_RETURN, BY_ASSIGN, BY_GRADIENT } carrier;
typedef enum { NOTHING_ELSE, AN_INNER_SCOPE, ANOTHER_READ, AN_INNER_STEP } distraction;

static sn_tensor *carry_round(sn_tensor *total, carrier how, distraction also) {
  static float batch[MEGABYTE / 4] = {1};
  sn_scope *scope = sn_scope_begin(), *inner = also == AN_INNER_SCOPE ? sn_scope_begin() : NULL;
  sn_tensor *data = sn_from_data(test_device(), batch, SN_DIMS(MEGABYTE / 4), SN_F32);
  sn_tensor *sum = sn_scope_return(inner, sn_sum(data, SN_ALL_AXES, false));
  if (also == AN_INNER_STEP) {
    inner = sn_scope_begin();
    assert_ok(sn_apply_step(NULL, NULL, 0));
    sn_scope_end(inner);
  }
  if (also == ANOTHER_READ) assert_values(sn_max(data, SN_ALL_AXES, false), 0, 1);
  if (how == BY_ASSIGN) assert_ok(sn_assign(total, sn_add(total, sum)));
  if (how == BY_GRADIENT) assert_ok(sn_backward(sn_mul(total, sum)));
  sn_tensor *next = how == BY_KEEP ? sn_keep(sn_add(total, sum)) : how == BY_RETURN ? sn_add(total, sum) : total;
  sn_scope_return(scope, next);
  if (next != total) sn_release(total);
  return next;
}

TEST(never_reading_is_bounded_in_memory) {
  for (distraction also = NOTHING_ELSE; also <= AN_INNER_STEP; also++)
    for (carrier how = BY_KEEP; how <= BY_GRADIENT; how++) {
      sn_counters start = start_peak();
      sn_tensor *total = sn_zeros(test_device(), SN_SCALAR, SN_F32);
      if (how >= BY_ASSIGN) total = sn_variable(total);
      for (int round = 0; round < 150; round++) total = carry_round(total, how, also);
      assert_values(how == BY_GRADIENT ? sn_grad(total) : total, 0, 150);
      assert_in_range(peak_since(&start), 0, 70 * MEGABYTE);
      sn_release(total);
    }
}

TEST(assigns_that_nothing_reads_do_not_pile_up) {
  sn_tensor *target = sn_state(random_tensor(SN_DIMS(2))), *value = sn_exp(random_tensor(SN_DIMS(2)));
  sn_counters before = counters_now();
  for (int round = 0; round < 40000; round++) {
    sn_scope *scope = sn_scope_begin();
    assert_ok(sn_assign(target, value));
    sn_scope_end(scope);
  }
  assert_int_equal(counted(before, plans_run), 1);
  assert_close(target, value, 0);
}

TEST(a_loop_that_piles_nothing_up_is_not_interrupted) {
  enum { ROUNDS = 400, LINKS = 100 };
  sn_tensor *x = random_tensor(SN_DIMS(2));
  sn_counters before = counters_now();
  for (int round = 0; round < ROUNDS; round++) {
    sn_scope *scope = sn_scope_begin();
    sn_tensor *y = x;
    for (int link = 0; link < LINKS; link++) {
      sn_scope *inner = sn_scope_begin();
      y = sn_scope_return(inner, sn_neg(sn_neg(y)));
    }
    item_of(sn_sum(y, SN_ALL_AXES, false));
    sn_scope_end(scope);
  }
  assert_int_equal(counted(before, plans_run), ROUNDS);
}

TEST(keeping_a_view_of_each_step_makes_no_new_plan) {
  enum { STEPS = 2 * WARM_STEPS };
  trainer net = trainer_new();
  sn_tensor *kept[STEPS][2];
  sn_counters warm = {0};
  for (int step = 0; step < STEPS; step++) {
    if (step == WARM_STEPS) warm = counters_now();
    sn_scope *scope = sn_scope_begin();
    sn_tensor *loss = trainer_loss(&net, step, 0);
    kept[step][0] = sn_keep(sn_expand(sn_detach(loss), SN_DIMS(2)));
    kept[step][1] = sn_keep(sn_full(test_device(), SN_SCALAR, step, SN_F32));
    assert_ok(sn_backward(loss));
    assert_ok(sn_optimizer_step(net.optimizer));
    sn_scope_end(scope);
  }
  assert_int_equal(counted(warm, plans_built), 0);
  for (int step = 0; step < STEPS; step++) {
    assert_values(kept[step][1], 0, step);
    sn_release(kept[step][0]);
    sn_release(kept[step][1]);
  }
  trainer_free(&net);
}

TEST(the_gradients_of_slices_are_linear) {
  enum { SLICES = 400, WIDTH = 256 };
  sn_tensor *x = sn_variable(random_tensor(SN_DIMS(SLICES + 1, WIDTH)));
  for (int length = 1; length <= 2; length++) {
    sn_counters before = counters_now();
    sn_scope *scope = sn_scope_begin();
    sn_tensor *total = sn_zeros(test_device(), SN_DIMS(length, WIDTH), SN_F32);
    for (int at = 0; at < SLICES; at++) total = sn_add(total, sn_slice(x, 0, at, at + length, 1));
    assert_ok(sn_backward(sn_sum(total, SN_ALL_AXES, false)));
    sn_scope_end(scope);
    assert_int_equal(counted(before, bytes_copied), 0);
    assert_in_range(counted(before, kernels_run), 1, 2 * SLICES);
    assert_float_equal(item_of(sn_sum(sn_grad(x), SN_ALL_AXES, false)), length * SLICES * WIDTH, 0);
    assert_ok(sn_zero_grad(x));
  }
}

TEST(a_seed_fixes_the_bits_at_the_call) {
  sn_device *cpu = sn_device_open("cpu");
  sn_manual_seed(7);
  sn_tensor *first = sn_uniform(test_device(), SN_DIMS(1001), 0, 1, SN_F32, NULL);
  sn_tensor *second = sn_uniform(test_device(), SN_DIMS(1001), 0, 1, SN_F32, NULL);
  assert_float_equal(item_of(sn_any(sn_equal(second, first), SN_ALL_AXES, false)), 0, 0);
  sn_manual_seed(7);
  assert_close(first, sn_uniform(cpu, SN_DIMS(1001), 0, 1, SN_F32, NULL), 0);
  sn_device_close(cpu);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scoped_test(ops_record_and_reads_evaluate),
      scoped_test(eager_mode_runs_each_op_at_its_call),
      scoped_test(whenever_the_loss_is_read_nothing_is_repeated_or_copied),
      scoped_test(memory_is_flat_over_ten_thousand_steps),
      scoped_test(a_new_position_makes_no_plan_and_copies_nothing),
      scoped_test(new_numbers_and_shifts_make_no_plan),
      scoped_test(many_sizes_share_kernels_and_working_memory),
      scoped_test(handles_in_a_scope_take_no_memory),
      scoped_test(a_second_result_of_a_forward_pass_does_not_repeat_it),
      scoped_test(reading_every_round_is_linear),
      scoped_test(never_reading_is_bounded_in_memory),
      scoped_test(assigns_that_nothing_reads_do_not_pile_up),
      scoped_test(a_loop_that_piles_nothing_up_is_not_interrupted),
      scoped_test(keeping_a_view_of_each_step_makes_no_new_plan),
      scoped_test(the_gradients_of_slices_are_linear),
      scoped_test(a_seed_fixes_the_bits_at_the_call),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
