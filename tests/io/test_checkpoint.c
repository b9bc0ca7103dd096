#include "support/scratch.h"

static void train(sn_training_state run, int steps) {
  while (steps--) assert_ok(small_run_step(run));
}

TEST(a_resumed_run_has_the_same_bits) {
  require_library("Jansson");
  sn_training_state run = small_run_begin(1, 8, 4);
  train(run, 12);
  assert_ok(sn_save_checkpoint("unbroken", &run));
  small_run_end(run);
  for (int stop = 0; stop <= 6; stop += 2) {
    run = small_run_begin(1, 8, 4);
    train(run, stop);
    assert_ok(sn_save_checkpoint("half", &run));
    assert_false(same_files("half", "unbroken"));
    small_run_end(run);
    run = small_run_begin(2, 8, 4);
    train(run, 1);
    assert_ok(sn_load_checkpoint("half", &run));
    train(run, 12 - stop);
    assert_ok(sn_save_checkpoint("resumed", &run));
    assert_true(same_files("resumed", "unbroken"));
    small_run_end(run);
  }
}

/* The file is of format version 1, after three steps. It is never made anew: every release must go on from it. */
TEST(a_checkpoint_of_the_first_format_opens_whole) {
  require_library("Jansson");
  sn_training_state resumed = small_run_begin(2, 8, 4);
  resumed.extra = sn_dict_new();
  assert_ok(sn_load_checkpoint(test_file("reference/checkpoint_format_1.safetensors"), &resumed));
  assert_string_equal(sn_dict_metadata(resumed.extra, "note"), "kept");
  assert_values(sn_dict_get(resumed.extra, "best"), 0, 0.25);
  train(resumed, 5);
  sn_training_state unbroken = small_run_begin(1, 8, 4);
  train(unbroken, 8);
  sn_tensor *x = tensor_of(SN_DIMS(2, 2), SN_F32, VALUES(1, 0, -1, 2));
  sn_module_set_training(unbroken.model, false);
  sn_module_set_training(resumed.model, false);
  assert_close(sn_forward(resumed.model, x), sn_forward(unbroken.model, x), 1e-5);
  sn_dict_release(resumed.extra);
  small_run_end(unbroken);
  small_run_end(resumed);
}

TEST(a_refused_load_changes_nothing) {
  require_library("Jansson");
  sn_training_state saved = small_run_begin(1, 8, 4);
  train(saved, 2);
  assert_ok(sn_save_checkpoint("saved", &saved));
  assert_ok(sn_save_checkpoint("weights", &(sn_training_state){.model = saved.model}));
  sn_training_state others[] = {small_run_begin(2, 6, 4), small_run_begin(2, 8, 5), small_run_begin(2, 8, 4)};
  const char *causes[] = {"0.weight", "saved with batch_size 4, but now that is 5", "holds no loader"};
  for (size_t i = 0; i < 3; i++) {
    train(others[i], 1);
    assert_ok(sn_save_checkpoint("before", &others[i]));
    sn_status status = sn_load_checkpoint(i == 2 ? "weights" : "saved", &others[i]);
    assert_int_not_equal(status, SN_OK);
    assert_error(status, status, causes[i]);
    assert_ok(sn_save_checkpoint("after", &others[i]));
    assert_true(same_files("before", "after"));
    small_run_end(others[i]);
  }
  small_run_end(saved);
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
      scratch_test(a_resumed_run_has_the_same_bits), scratch_test(a_checkpoint_of_the_first_format_opens_whole),
      scratch_test(a_refused_load_changes_nothing),  scratch_test(checks_settings_and_carries_extras),
      scratch_test(checks_the_format_version),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
