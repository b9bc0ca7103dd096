/* Fails the Nth allocation of the library's own code, for every N, through each way to save and load. */
#include "io/formats.h"
#include "runtime/device.h"
#include "support/allocation.h"

#include <limits.h>

static sn_dict *sample;
static sn_training_state run;
static int prefetch = SN_NO_PREFETCH; /* only allocations on this thread fail */

static void fail_each_allocation(sn_status (*work)(void)) {
  int failures = 0;
  bool failed = true;
  for (long allowed = 0; failed; allowed++) {
    sn_scope *scope = sn_scope_begin();
    allocation_fail_after(allowed);
    sn_status status = work();
    failed = allocation_has_failed();
    if (status != SN_OK) assert_error(status, SN_ERROR_MEMORY, "");
    if (!failed) assert_ok(status);
    failures += status != SN_OK;
    sn_scope_end(scope);
  }
  assert_true(failures > 0);
}

static sn_status save_and_load_shards(void) {
  sn_status status = sn_save_safetensors_sharded("model.safetensors.index.json", sample, 8);
  return status == SN_OK ? status_of_dict(sn_load_safetensors(test_device(), ".")) : status;
}

static sn_status save_and_load_npz(void) {
  sn_status status = sn_save_npz("file", sample, false);
  return status == SN_OK ? status_of_dict(sn_load_npz(test_device(), "file")) : status;
}

static sn_status save_and_load_checkpoint(void) {
  sn_status status = sn_save_checkpoint("checkpoint", &run);
  return status == SN_OK ? sn_load_checkpoint("checkpoint", &run) : status;
}

/* Takes over the dataset. */
static sn_status load_a_batch(sn_dataset *dataset) {
  sn_dataset *parts[2] = {NULL};
  sn_status status = dataset ? sn_dataset_split(dataset, 1, 0, &parts[0], &parts[1]) : sn_last_status();
  sn_loader *loader =
      status == SN_OK ? sn_loader_new(test_device(), parts[1], 1, &(sn_loader_options){.prefetch = prefetch}) : NULL;
  sn_tensor *fields[2];
  status = loader ? sn_loader_next(loader, fields, 2) : sn_last_status();
  sn_loader_release(loader);
  sn_dataset_release(parts[0]);
  sn_dataset_release(parts[1]);
  sn_dataset_release(dataset);
  return status;
}

static sn_status load_csv(void) { return load_a_batch(sn_csv_dataset("sheet", NULL)); }
static sn_status fit_csv(void) {
  sn_dataset *train, *test;
  sn_dict *layout = sn_csv_fit("sheet", &(sn_csv_fit_options){.holdout = 0.5}, &train, &test);
  sn_dict *rows = layout ? sn_csv_features(test_device(), "sheet", layout, NULL) : NULL;
  sn_status status =
      rows ? load_a_batch(sn_csv_dataset("sheet", &(sn_csv_dataset_options){.layout = layout})) : sn_last_status();
  sn_dict_release(rows);
  sn_dict_release(layout);
  sn_dataset_release(train);
  sn_dataset_release(test);
  return status;
}
static sn_status load_idx(void) { return load_a_batch(sn_idx_dataset("images", "labels")); }
static sn_status load_tokens(void) { return load_a_batch(sn_token_dataset("sheet", SN_U8, 2)); }
static sn_status load_images(void) { return load_a_batch(sn_image_dataset("pets", &(sn_image_options){.width = 3})); }

TEST(datasets) {
  write_text("sheet", "x,x,é,label\n1.5,1,a,7\n2.5,1,a,8\n");
  write_idx("images", SN_DIMS(2, 1, 1), (uint8_t[]){1, 2});
  write_idx("labels", SN_DIMS(2), (uint8_t[]){1, 0});
  fail_each_allocation(load_csv);
  fail_each_allocation(fit_csv);
  fail_each_allocation(load_idx);
  prefetch = 1;
  fail_each_allocation(load_tokens);
  prefetch = SN_NO_PREFETCH;
}

TEST(images) {
  require_library("libspng");
  write_png("pets/cat/1.png", PNG_PALETTE, 1, 2, (uint8_t[]){1, 2});
  fail_each_allocation(load_images);
}

static sn_tensor *sound;

static sn_status save_and_load_audio(void) {
  sn_status status = sn_save_audio("a.flac", sound, 8000);
  return status == SN_OK ? sn_check(sn_load_audio(test_device(), "a.flac", NULL, &(sn_audio_options){.mono = true}))
                         : status;
}

TEST(audio) {
  require_library("libsndfile");
  sound = matrix(2, 1, 0.5, 0.25);
  assert_ok(save_and_load_audio());
  fail_each_allocation(save_and_load_audio);
  assert_int_equal(count_files("."), 1);
}

static sn_status load_pytorch(void) {
  sn_status status = status_of_dict(sn_load_safetensors(test_device(), test_file("reference/pytorch/views_old.pth")));
  return status == SN_OK ? sn_module_load(run.model, test_file("reference/pytorch/checkpoint.pt"), NULL) : status;
}

TEST(pytorch_files) {
  require_library("Jansson");
  require_library("libzip");
  run.model = sn_nn_linear(test_device(), 3, 2, NULL);
  fail_each_allocation(load_pytorch);
  sn_module_release(run.model);
}

TEST(files) {
  require_library("Jansson");
  require_library("libzip");
  run.model = sn_nn_linear(test_device(), 2, 1, NULL);
  run.optimizer = sn_adamw(run.model, 0.1, 0, NULL);
  sample = sn_module_state_dict(run.model);
  assert_ok(sn_dict_set_metadata(sample, "key", "value"));
  assert_ok(save_and_load_checkpoint());
  fail_each_allocation(save_and_load_shards);
  fail_each_allocation(save_and_load_npz);
  fail_each_allocation(save_and_load_checkpoint);
  assert_int_equal(count_files("."), 5); /* two shards, their index, and no partial file */
  sn_dict_release(sample);
  sn_optimizer_release(run.optimizer);
  sn_module_release(run.model);
}

static sn_status (*real_allocate)(backend_device *device, int64_t bytes, void **memory);
static long device_allocations_left = -1; /* negative for no limit */
static bool device_ran_out;

/* The runtime tries again after emptying its cache, so the failure lasts. */
static sn_status allocate_on_device(backend_device *device, int64_t bytes, void **memory) {
  device_ran_out |= device_allocations_left == 0;
  if (device_ran_out) return fail(SN_ERROR_MEMORY, "out of device memory");
  device_allocations_left--;
  return real_allocate(device, bytes, memory);
}

/* The extra tensor is pending, so the save has to compute it. */
static sn_status save_with_pending_work(void) {
  sn_training_state state = run;
  state.extra = sn_dict_new();
  sn_status status =
      state.extra ? sn_dict_set(state.extra, "sum", total(sn_module_tensor(run.model, "0.weight"))) : sn_last_status();
  if (status == SN_OK) status = sn_save_checkpoint("checkpoint", &state);
  sn_dict_release(state.extra);
  return status;
}

static sn_status load_checkpoint(void) {
  sn_training_state state = run;
  if (!(state.extra = sn_dict_new())) return sn_last_status();
  sn_status status = sn_load_checkpoint("checkpoint", &state);
  assert_int_equal(sn_dict_count(state.extra), status == SN_OK);
  sn_dict_release(state.extra);
  return status;
}

typedef enum { ONCE, FOR_GOOD, ON_DEVICE } shortage;

/* Gives how many attempts failed. Each of those must leave the run as it was. */
static int train_between_failures(sn_status (*work)(void), shortage kind) {
  bool on_device = kind == ON_DEVICE;
  int failures = 0;
  for (long allowed = 0, failed = true; failed; allowed++) {
    sn_scope *scope = sn_scope_begin();
    assert_ok(sn_save_checkpoint("before", &run));
    assert_ok(sn_device_trim(test_device()));
    device_allocations_left = on_device ? allowed : -1;
    (kind == FOR_GOOD ? allocation_run_out_after : allocation_fail_after)(on_device ? LONG_MAX : allowed);
    sn_status status = work();
    failed = allocation_has_failed() || device_ran_out;
    device_allocations_left = -1;
    device_ran_out = false;
    if (status != SN_OK) {
      assert_error(status, SN_ERROR_MEMORY, "");
      assert_true(failed && ++failures);
      assert_ok(sn_save_checkpoint("after", &run));
      if (!same_files("before", "after")) fail_test("allocation %ld changed the run: %s", allowed, sn_last_error());
    }
    assert_ok(small_run_step(run));
    sn_scope_end(scope);
  }
  return failures;
}

TEST(training_goes_on_after_a_failed_save_or_load) {
  require_library("Jansson");
  static backend table;
  table = *test_device()->table;
  real_allocate = table.allocate;
  table.allocate = allocate_on_device;
  test_device()->table = &table;
  run = small_run_begin(1, 3, 2);
  sn_loader *loader = run.loader;
  sn_dataset *rows = sn_tensor_dataset(LIST(matrix(4, 2, 1, 2, 3, 4, 5, 6, 7, 8)));
  run.loader = sn_loader_new(test_device(), rows, 1, &(sn_loader_options){.prefetch = SN_NO_PREFETCH});
  sn_loader_release(loader);
  sn_dataset_release(rows);
  assert_ok(small_run_step(run));
  assert_true(train_between_failures(save_with_pending_work, ONCE) > 20);
  assert_true(train_between_failures(load_checkpoint, ONCE) > 20);
  assert_true(train_between_failures(load_checkpoint, FOR_GOOD) > 20);
  assert_true(train_between_failures(save_with_pending_work, ON_DEVICE) > 0);
  /* The CPU takes over the memory that a file was read into. */
  assert_true(train_between_failures(load_checkpoint, ON_DEVICE) > 0 || table.host_memory);
  assert_int_equal(count_files("."), 3);
  small_run_end(run);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(datasets), scratch_test(images),        scratch_test(audio),
      scratch_test(files),    scratch_test(pytorch_files), scratch_test(training_goes_on_after_a_failed_save_or_load)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
