#include "support/training.h"

#include <stdio.h>

sn_dict *reference_part(const char *file, const char *name) {
#ifndef SINTER_HAS_JANSSON
  print_message("skipped: reading the reference values needs Jansson\n");
  skip();
#endif
  char text[256];
  (void)snprintf(text, sizeof text, "reference/%s.safetensors", file);
  sn_dict *whole = sn_load_safetensors(test_device(), test_file(text));
  if (!whole) fail_test("%s", sn_last_error());
  sn_dict *part = sn_dict_select(whole, name);
  sn_dict_release(whole);
  assert_true(sn_dict_count(part) > 0);
  return part;
}

void check_same_dicts(const sn_dict *dict, const sn_dict *expected, const char *file, int line) {
  assert_true(sn_dict_count(expected) > 0);
  assert_int_equal(sn_dict_count(dict), sn_dict_count(expected));
  for (size_t i = 0; i < sn_dict_count(expected); i++) {
    const char *name = sn_dict_name(expected, i);
    check_close(sn_dict_get(dict, name), sn_dict_get(expected, name), 0, file, line);
  }
}

sn_counters counters_at_rest(void) {
  assert_ok(sn_synchronize(test_device()));
  return counters_now();
}

sn_training_state small_run_begin(uint64_t seed, int64_t width, int64_t batch_size) {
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

void small_run_end(sn_training_state run) {
  sn_loader_release(run.loader);
  sn_optimizer_release(run.optimizer);
  sn_module_release(run.model);
}

sn_status small_run_step(sn_training_state run) {
  sn_scope *scope = sn_scope_begin();
  sn_tensor *x;
  sn_loader_next(run.loader, &x, 1);
  sn_backward(sn_mse_loss(sn_forward(run.model, x), x, SN_REDUCE_MEAN));
  sn_status status = sn_optimizer_step(run.optimizer);
  sn_scope_end(scope);
  return status;
}
