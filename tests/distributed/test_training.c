/* Each rank trains a model with the others, and a twin of it alone on the whole of each batch. */
#include "distributed/ranks.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* An epoch is batches of 10, 10 and 1: none divides by 4, and the last leaves all ranks but one without an example. */
enum { EXAMPLES = 21, BATCH = 10, FEATURES = 5, CLASSES = 3, STEPS = 7 };
#define DEVICE test_device()

typedef enum { ADAMW, MOMENTUM_WITH_LOOKAHEAD } method;

typedef struct {
  sn_training_state state;
  bool clips, accumulates;
  bool spoils_label, spoils_loss, evaluates_early; /* in the next step */
} trainer;

static sn_dataset *make_dataset(void) {
  sn_manual_seed(1);
  sn_tensor *x = sn_normal(DEVICE, SN_DIMS(EXAMPLES, FEATURES), 0, 1, SN_F32, NULL);
  return sn_tensor_dataset(LIST(x, sn_randint(DEVICE, SN_DIMS(EXAMPLES), 0, CLASSES, SN_I32, NULL)));
}

static sn_tensor *run_layers(sn_module *module, sn_tensor *x) { return sn_forward(sn_module_child_at(module, 0), x); }

/* A parameter that gets no gradient must not decay. */
static sn_module *make_model(int64_t width) {
  sn_module *first = sn_nn_linear(DEVICE, FEATURES, width, NULL), *second = sn_nn_linear(DEVICE, width, width, NULL);
  sn_module *layers =
      SN_SEQUENTIAL(first, sn_nn_tanh(), second, sn_nn_tanh(), sn_nn_linear(DEVICE, width, CLASSES, NULL));
  sn_module *module = sn_module_begin("Model", run_layers);
  sn_module_add(module, "layers", layers);
  sn_module_add_parameter(module, "unused", sn_ones(DEVICE, SN_DIMS(2), SN_F32));
  return sn_module_end(module, NULL, 0);
}

/* With `company` NULL it works alone. Only rank 0 starts with the twin's weights. */
static trainer make_trainer(sn_group *company, method kind, bool shards) {
  sn_training_state made = {.group = company};
  sn_dataset *data = make_dataset();
  made.loader = sn_loader_new(DEVICE, data, BATCH, &(sn_loader_options){.shuffle = true, .group = company});
  sn_dataset_release(data);
  sn_manual_seed(2 + (uint64_t)sn_group_rank(company));
  made.model = make_model(7);
  made.optimizer = kind == ADAMW ? sn_adamw(made.model, 0.02, 0.1, NULL)
                                 : sn_sgd(made.model, 0.1, 0.01, &(sn_sgd_options){.momentum = 0.9});
  if (kind == MOMENTUM_WITH_LOOKAHEAD) assert_ok(sn_optimizer_set_lookahead(made.optimizer, 2, 0.5));
  if (company)
    assert_ok(sn_optimizer_distribute(made.optimizer, company, &(sn_distribute_options){.shard_state = shards}));
  return (trainer){.state = made};
}

static void release(trainer *t) {
  sn_loader_release(t->state.loader);
  sn_optimizer_release(t->state.optimizer);
  sn_module_release(t->state.model);
}

/* Returns the mean loss of this rank's examples, which it may take one by one. */
static sn_tensor *differentiate(const trainer *t, sn_tensor *x, sn_tensor *labels) {
  int64_t count = sn_size(x, 0), piece = t->accumulates ? 1 : count;
  sn_tensor *mean = NULL;
  if (t->spoils_label) labels = sn_add_scalar(labels, 100);
  if (t->spoils_loss) x = sn_unsqueeze(x, -1);
  for (int64_t at = 0; at < count; at += piece) {
    sn_tensor *logits = sn_forward(t->state.model, sn_slice(x, 0, at, at + piece, 1));
    sn_tensor *loss = sn_cross_entropy(logits, sn_slice(labels, 0, at, at + piece, 1), NULL);
    sn_backward(loss = sn_mul_scalar(loss, (double)piece / (double)count));
    mean = mean ? sn_add(mean, sn_detach(loss)) : sn_detach(loss);
  }
  return mean;
}

/* With `loss` NULL it reads nothing. */
static sn_status take_step(trainer *t, double *loss) {
  sn_scope *scope = sn_scope_begin();
  sn_tensor *batch[2];
  assert_ok(sn_loader_next(t->state.loader, batch, 2));
  sn_tensor *mean = differentiate(t, batch[0], batch[1]);
  if (t->state.group) mean = sn_average_gradients(t->state.optimizer, mean, (double)sn_size(batch[0], 0));
  if (t->clips) assert_ok(sn_check(sn_clip_grad_norm(t->state.model, 0.3)));
  if (t->evaluates_early) assert_values(floats(1), 0, 1);
  if (loss && rank % 2) sn_item(mean, loss);
  sn_status status = sn_optimizer_step(t->state.optimizer);
  if (loss && rank % 2 == 0) sn_item(mean, loss);
  t->spoils_label = t->spoils_loss = t->evaluates_early = false;
  sn_scope_end(scope);
  return status;
}

static void assert_alike(sn_dict *ours, sn_dict *twins) {
  assert_true(ours && twins);
  assert_int_equal(sn_dict_count(ours), sn_dict_count(twins));
  for (size_t i = 0; i < sn_dict_count(twins); i++) {
    sn_tensor *expected = sn_dict_get(twins, sn_dict_name(twins, i));
    assert_close(sn_to_device(sn_dict_get(ours, sn_dict_name(twins, i)), sn_device_of(expected)), expected, 1e-5);
  }
  sn_dict_release(ours);
  sn_dict_release(twins);
}

static void assert_same_bits_on_all_ranks(const trainer *t) {
  sn_dict *weights = sn_module_state_dict(t->state.model);
  for (size_t i = 0; i < sn_dict_count(weights); i++) {
    sn_tensor *own = sn_dict_get(weights, sn_dict_name(weights, i));
    assert_close(own, sn_broadcast(group, own, 0), 0);
  }
  sn_dict_release(weights);
}

static void assert_in_step(const trainer *t, const trainer *twin) {
  assert_alike(sn_module_state_dict(t->state.model), sn_module_state_dict(twin->state.model));
  assert_alike(sn_optimizer_state_dict(t->state.optimizer), sn_optimizer_state_dict(twin->state.optimizer));
  assert_same_bits_on_all_ranks(t);
}

/* The ranks read the loss in different steps. */
static void train_side_by_side(trainer *t, trainer *twin, int steps) {
  for (int step = 0; step < steps; step++) {
    double loss = NAN, expected = 0;
    bool reads = (step + rank) % 3 != 0;
    assert_ok(take_step(t, reads ? &loss : NULL));
    assert_ok(take_step(twin, &expected));
    if (reads && !(fabs(loss - expected) < 1e-5))
      fail_test("step %d has the loss %.8g, not %.8g", step, loss, expected);
  }
  assert_in_step(t, twin);
}

TEST(ranks_give_the_losses_and_weights_of_one_process) {
  static const struct {
    method kind;
    bool shards, clips, accumulates;
  } cases[] = {{ADAMW, false, false, false},
               {ADAMW, true, true, false},
               {MOMENTUM_WITH_LOOKAHEAD, false, true, true},
               {MOMENTUM_WITH_LOOKAHEAD, true, false, false}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    trainer t = make_trainer(group, cases[i].kind, cases[i].shards), twin = make_trainer(NULL, cases[i].kind, false);
    t.clips = twin.clips = cases[i].clips;
    t.accumulates = cases[i].accumulates;
    train_side_by_side(&t, &twin, STEPS);
    release(&t);
    release(&twin);
  }
}

TEST(a_checkpoint_resumes_on_another_number_of_ranks) {
  require_library("Jansson");
  char path[256];
  pid_t own = getpid(), all[16];
  assert_ok(sn_group_exchange(group, &own, sizeof own, all));
  (void)snprintf(path, sizeof path, "%s/sinter-test-%d.safetensors", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp",
                 all[0]);
  trainer t = make_trainer(group, ADAMW, true), twin = make_trainer(NULL, ADAMW, false);
  train_side_by_side(&t, &twin, 2);
  assert_ok(sn_save_checkpoint(path, &t.state));
  trainer alone = make_trainer(NULL, ADAMW, false);
  assert_ok(sn_load_checkpoint(path, &alone.state));
  for (int step = 0; step < 2; step++) assert_ok(take_step(&alone, NULL) || take_step(&twin, NULL));
  assert_ok(sn_group_agree(group, SN_OK));
  sn_manual_seed(40);
  assert_ok(sn_group_agree(group, rank ? SN_OK : sn_save_checkpoint(path, &alone.state)));
  assert_ok(sn_load_checkpoint(path, &t.state));
  assert_int_equal(sn_generator_get_state(NULL).seed, 40 + rank);
  train_side_by_side(&t, &twin, 3);

  assert_error(sn_load_checkpoint(rank == ranks - 1 ? "/nonexistent/file" : path, &t.state), SN_ERROR_FILE,
               "/nonexistent/file");
  assert_error(sn_save_checkpoint("/nonexistent/file", &t.state), SN_ERROR_FILE, "/nonexistent/file");
  assert_in_step(&t, &twin);
  if (!rank) unlink(path);
  release(&t);
  release(&alone);
  release(&twin);
}

/* The step with the bad label changes no weight. The next reports it and is taken, whoever has read what. */
TEST(a_bad_label_on_one_rank) {
  require_company();
  enum { PLAIN, SHARDED, FOUND_BY_ITS_OWN_STEP, VARIANTS };
  for (int variant = 0; variant < VARIANTS; variant++) {
    trainer t = make_trainer(group, ADAMW, variant == SHARDED);
    sn_dict *before = sn_module_state_dict(t.state.model);
    double loss = NAN;
    t.spoils_label = rank == 1;
    t.evaluates_early = rank == 1 && variant == FOUND_BY_ITS_OWN_STEP;
    assert_ok(take_step(&t, rank == 0 ? &loss : NULL));
    assert_true(isnan(loss));
    assert_values(sn_barrier(group, floats(1)), 0, 1); /* so that a GPU has got that far */
    sn_dict *after = sn_module_state_dict(t.state.model);
    assert_same_dicts(after, before);
    assert_error(take_step(&t, NULL), SN_ERROR_INDEX, rank < 2 ? "cross_entropy: index 10" : "on another rank");
    assert_int_equal(sn_optimizer_step_count(t.state.optimizer), 1);
    assert_ok(take_step(&t, &loss));
    assert_true(isfinite(loss));
    assert_same_bits_on_all_ranks(&t);
    sn_dict_release(before);
    sn_dict_release(after);
    release(&t);
  }
}

TEST(a_failed_backward_pass_fails_the_step_on_all) {
  trainer t = make_trainer(group, ADAMW, false), twin = make_trainer(NULL, ADAMW, false);
  t.spoils_loss = rank == ranks - 1;
  assert_error(take_step(&t, NULL), SN_ERROR_SHAPE, "linear");
  assert_ok(sn_loader_seek(twin.state.loader, 1));
  train_side_by_side(&t, &twin, 2);
  release(&t);
  release(&twin);
}

TEST(a_step_averages_for_itself_and_an_overflow_skips_it_on_all) {
  sn_tensor *x = sn_variable(floats(1));
  sn_module *loose = sn_nn_parameters(LIST(x));
  sn_optimizer *sgd = sn_sgd(loose, 1, 0, NULL);
  sn_scaler *scaler = sn_scaler_new(NULL);
  assert_error(sn_check(sn_average_gradients(sgd, NULL, 1)), SN_ERROR_ARGUMENT, "call sn_optimizer_distribute");
  assert_ok(sn_optimizer_distribute(sgd, group, NULL));
  assert_error(sn_optimizer_distribute(sgd, group, NULL), SN_ERROR_ARGUMENT, "has a group already");
  if (rank == ranks - 1) assert_ok(sn_backward(sn_mul_scalar(x, 4 * ranks)));
  assert_ok(sn_optimizer_step(sgd));
  assert_values(x, 1e-6, -3);
  assert_ok(sn_backward(sn_scaler_scale(scaler, sn_mul_scalar(x, rank ? 1 : INFINITY))));
  assert_ok(sn_scaler_step(scaler, sgd));
  assert_ok(sn_scaler_update(scaler));
  assert_true(sn_scaler_value(scaler) == 32768);
  sn_average_gradients(sgd, NULL, 0);
  assert_error(sn_optimizer_step(sgd), SN_ERROR_ARGUMENT, "no rank has an example");
  sn_average_gradients(sgd, NULL, rank ? 1 : -1);
  assert_error(sn_optimizer_step(sgd), SN_ERROR_ARGUMENT, "examples must be finite and at least 0");
  assert_values(x, 1e-6, -3);
  sn_scaler_release(scaler);
  sn_optimizer_release(sgd);
  sn_module_release(loose);
}

TEST(sharded_state_takes_its_share_of_the_memory) {
  enum { ELEMENTS = 3 << 14, MOMENT_BYTES = 2 * ELEMENTS * sizeof(float) };
  sn_module *loose =
      sn_nn_parameters(LIST(sn_variable(sn_normal(DEVICE, SN_DIMS(3, ELEMENTS / 3), 0, 1, SN_F32, NULL))));
  sn_optimizer *adam = sn_adam(loose, 1, 0, NULL), *muon = sn_muon(loose, 1, 0, NULL);
  sn_distribute_options sharded = {.shard_state = true};
  assert_error(sn_optimizer_distribute(muon, group, &sharded), SN_ERROR_UNSUPPORTED, "muon updates whole matrices");
  assert_ok(sn_optimizer_distribute(adam, group, &sharded));
  uint64_t with_state = counters_at_rest().bytes_in_use;
  sn_optimizer_release(adam);
  assert_in_range(with_state - counters_at_rest().bytes_in_use, MOMENT_BYTES / ranks, MOMENT_BYTES / ranks * 5 / 4);
  sn_optimizer_release(muon);
  sn_module_release(loose);
}

/* 's' for each start, 'f' for each finish and 'm' for each product, in the order in which the plan runs them. */
static void spell_plan(sn_tensor *result, char *order, size_t size) {
  char *dot = NULL;
  size_t bytes = 0, length = 0;
  FILE *file = open_memstream(&dot, &bytes);
  assert_ok(sn_write_plan_dot(file, &result, 1));
  assert_int_equal(fclose(file), 0);
  for (char *rest = dot, *line; length + 1 < size && (line = strtok_r(rest, "\n", &rest));) {
    int letter = strstr(line, "collective_start")    ? 's'
                 : strstr(line, "collective_finish") ? 'f'
                 : strstr(line, "matmul")            ? 'm'
                                                     : 0;
    if (letter) order[length++] = (char)letter;
  }
  order[length] = '\0';
  free(dot);
}

TEST(buckets_leave_amid_the_backward_pass_in_one_plan) {
  require_direct_route();
  trainer t = make_trainer(group, ADAMW, false);
  sn_counters before = {0};
  for (int step = 0; step < 5; step++) {
    if (step == 3) before = counters_at_rest();
    sn_scope *scope = sn_scope_begin();
    sn_tensor *x = sn_normal(DEVICE, SN_DIMS(4, FEATURES), 0, 1, SN_F32, NULL);
    sn_tensor *loss = differentiate(&t, x, sn_zeros(DEVICE, SN_DIMS(4), SN_I32));
    assert_ok(sn_check(sn_average_gradients(t.state.optimizer, loss, 4)));
    char order[64];
    spell_plan(sn_grad(sn_module_tensor(t.state.model, "layers.0.weight")), order, sizeof order);
    /* The flag; three layers forward; then each layer's bucket, before the products for the layer below. */
    assert_string_equal(order, "smmmmsmmsmmsffff");
    assert_ok(sn_optimizer_step(t.state.optimizer));
    sn_scope_end(scope);
  }
  sn_counters after = counters_at_rest();
  assert_int_equal(after.plans_run - before.plans_run, 2);
  assert_int_equal(after.plans_built, before.plans_built);
  assert_int_equal(after.allocations, before.allocations);
  release(&t);
}

/* Each rank looks up a row of its own and one that they share. The twin looks them all up, and never sees the rest. */
TEST(sparse_gradients_are_averaged_whole) {
  for (int shards = 0; shards < 2; shards++) {
    sn_tensor *start = sn_reshape(sn_arange(DEVICE, 1, 124, 1, SN_F32), SN_DIMS(41, 3));
    sn_tensor *table = sn_variable(start), *twin = sn_variable(start);
    sn_module *models[] = {sn_nn_parameters(&table, 1), sn_nn_parameters(&twin, 1)};
    sn_optimizer *shared = sn_sparse_adam(models[0], 0.5, 0, NULL), *alone = sn_sparse_adam(models[1], 0.5, 0, NULL);
    assert_ok(sn_optimizer_distribute(shared, group, &(sn_distribute_options){.shard_state = shards}));
    for (int step = 0; step < 3; step++) {
      for (int each = 0; each < ranks; each++) {
        sn_tensor *ids = tensor_of(SN_DIMS(2), SN_I64, VALUES(40, 9 * each + step));
        sn_tensor *loss = sn_sum(sn_sin(sn_embedding(ids, twin, NULL)), SN_ALL_AXES, false);
        assert_ok(sn_backward(sn_div_scalar(loss, ranks)));
        if (each == rank) assert_ok(sn_backward(sn_sum(sn_sin(sn_embedding(ids, table, NULL)), SN_ALL_AXES, false)));
      }
      assert_true(sn_has_sparse_grad(table) && sn_has_sparse_grad(twin));
      assert_ok(sn_optimizer_step(shared));
      assert_ok(sn_optimizer_step(alone));
      assert_close(table, twin, 1e-5);
    }
    sn_optimizer_release(shared);
    sn_optimizer_release(alone);
    for (int i = 0; i < 2; i++) sn_module_release(models[i]);
  }
}

TEST(ranks_whose_models_differ_learn_where) {
  require_company();
  sn_module *model = make_model(rank == 1 ? 8 : 7);
  sn_optimizer *sgd = sn_sgd(model, 1, 0, NULL);
  assert_error(sn_optimizer_distribute(sgd, group, NULL), SN_ERROR_BACKEND,
               "rank 1 is at broadcast_module (layers.0.weight) from rank 0 of f32 [8, 5]");
  sn_optimizer_release(sgd);
  sn_module_release(model);
}

int main(void) {
  const struct CMUnitTest tests[] = {group_test(ranks_give_the_losses_and_weights_of_one_process),
                                     group_test(a_checkpoint_resumes_on_another_number_of_ranks),
                                     group_test(a_bad_label_on_one_rank),
                                     group_test(a_failed_backward_pass_fails_the_step_on_all),
                                     group_test(a_step_averages_for_itself_and_an_overflow_skips_it_on_all),
                                     group_test(sharded_state_takes_its_share_of_the_memory),
                                     group_test(buckets_leave_amid_the_backward_pass_in_one_plan),
                                     group_test(sparse_gradients_are_averaged_whole),
                                     group_test(ranks_whose_models_differ_learn_where)};
  report_from_one_rank();
  return cmocka_run_group_tests(tests, NULL, NULL);
}
