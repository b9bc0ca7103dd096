#include "support/scratch.h"

static sn_training_state begin_run(uint64_t seed, int64_t width, int64_t batch_size) {
  sn_device *device = test_device();
  assert_ok(sn_device_set_option(device, SN_OPTION_DETERMINISTIC, true));
  sn_tensor *x = sn_reshape(sn_linspace(device, -1, 1, 20, SN_F32), SN_DIMS(10, 2));
  sn_dataset *dataset = sn_tensor_dataset(&x, 1);
  sn_manual_seed(seed);
  sn_training_state run = {.model = SN_SEQUENTIAL(sn_nn_linear(device, 2, width, NULL), sn_nn_dropout(0.5),
                                                  sn_nn_linear(device, width, 2, NULL)),
                           .loader = sn_loader_new(device, dataset, batch_size, &(sn_loader_options){.shuffle = true})};
  run.optimizer = sn_adamw(run.model, 0.05, 0.01, NULL);
  assert_ok(sn_optimizer_set_schedule(run.optimizer, sn_schedule_cosine(12, 0)));
  sn_dataset_release(dataset);
  return run;
}

static void end_run(sn_training_state run) {
  sn_loader_release(run.loader);
  sn_optimizer_release(run.optimizer);
  sn_module_release(run.model);
}

static void train(sn_training_state run, int steps) {
  while (steps--) {
    sn_scope *scope = sn_scope_begin();
    sn_tensor *x;
    sn_loader_next(run.loader, &x, 1);
    sn_backward(sn_mse_loss(sn_forward(run.model, x), x, SN_REDUCE_MEAN));
    assert_ok(sn_optimizer_step(run.optimizer));
    sn_scope_end(scope);
  }
}

TEST(a_resumed_run_has_the_same_bits) {
  require_library("Jansson");
  sn_training_state run = begin_run(1, 8, 4);
  train(run, 12);
  assert_ok(sn_save_checkpoint("unbroken", &run));
  end_run(run);
  for (int stop = 0; stop <= 6; stop += 2) {
    run = begin_run(1, 8, 4);
    train(run, stop);
    assert_ok(sn_save_checkpoint("half", &run));
    assert_false(same_files("half", "unbroken"));
    end_run(run);
    run = begin_run(2, 8, 4);
    train(run, 1);
    assert_ok(sn_load_checkpoint("half", &run));
    train(run, 12 - stop);
    assert_ok(sn_save_checkpoint("resumed", &run));
    assert_true(same_files("resumed", "unbroken"));
    end_run(run);
  }
}

TEST(a_refused_load_changes_nothing) {
  require_library("Jansson");
  sn_training_state saved = begin_run(1, 8, 4);
  train(saved, 2);
  assert_ok(sn_save_checkpoint("saved", &saved));
  assert_ok(sn_save_checkpoint("weights", &(sn_training_state){.model = saved.model}));
  sn_training_state others[] = {begin_run(2, 6, 4), begin_run(2, 8, 5), begin_run(2, 8, 4)};
  const char *causes[] = {"0.weight", "saved with batch_size 4, but now that is 5", "holds no loader"};
  for (size_t i = 0; i < 3; i++) {
    train(others[i], 1);
    assert_ok(sn_save_checkpoint("before", &others[i]));
    sn_status status = sn_load_checkpoint(i == 2 ? "weights" : "saved", &others[i]);
    assert_int_not_equal(status, SN_OK);
    assert_error(status, status, causes[i]);
    assert_ok(sn_save_checkpoint("after", &others[i]));
    assert_true(same_files("before", "after"));
    end_run(others[i]);
  }
  end_run(saved);
}

TEST(checks_settings_and_carries_extras) {
  require_library("Jansson");
  sn_dict *settings = sn_dict_new();
  sn_training_state run = {.settings = settings, .extra = sn_dict_new(), .generator = sn_generator_new(UINT64_MAX)};
  assert_ok(sn_dict_set_metadata(settings, "depth", "3"));
  assert_ok(sn_dict_set(run.extra, "best", tensor_of(SN_SCALAR, SN_F32, VALUES(0.5))));
  assert_ok(sn_save_checkpoint("file", &run));
  assert_true(sn_dict_remove(run.extra, "best"));
  sn_generator_set_state(run.generator, (sn_generator_state){1, 2});
  assert_ok(sn_load_checkpoint("file", &run));
  assert_values(sn_dict_get(run.extra, "best"), 0, 0.5);
  assert_true(sn_generator_get_state(run.generator).seed == UINT64_MAX);
  assert_ok(sn_dict_set_metadata(settings, "depth", "4"));
  assert_error(sn_load_checkpoint("file", &run), SN_ERROR_ARGUMENT,
               "file: it was saved with depth 3, but now that is 4");
  sn_generator_release(run.generator);
  sn_dict_release(run.extra);
  sn_dict_release(settings);
}

TEST(checks_the_format_version) {
  require_library("Jansson");
  sn_dict *file = sn_dict_new();
  const sn_training_state nothing = {0};
  assert_ok(sn_save_safetensors("file", file));
  assert_error(sn_load_checkpoint("file", &nothing), SN_ERROR_FILE, "file: not a checkpoint");
  assert_ok(sn_dict_set_metadata(file, "sinter.checkpoint", "2"));
  assert_ok(sn_save_safetensors("file", file));
  assert_error(sn_load_checkpoint("file", &nothing), SN_ERROR_UNSUPPORTED, "format version 2");
  sn_dict_release(file);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(a_resumed_run_has_the_same_bits),
      scratch_test(a_refused_load_changes_nothing),
      scratch_test(checks_settings_and_carries_extras),
      scratch_test(checks_the_format_version),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
