/* Handles that are used after their release, released twice, or of the wrong kind. */
#include "graph/scope.h"
#include "support/scratch.h"

#include <pthread.h>
#include <string.h>

#define assert_released(status) assert_error(status, SN_ERROR_ARGUMENT, "released")
/* For a call that can only set the last error. */
#define assert_complains(call, text)                                                                                   \
  (sn_fail(SN_OK, "nothing"), (void)(call), assert_error(sn_last_status(), SN_ERROR_ARGUMENT, text))

static sn_tensor *number(double value) { return tensor_of(SN_DIMS(1), SN_F32, VALUES(value)); }
static sn_module *layer(void) { return sn_nn_linear(test_device(), 1, 1, NULL); }
static sn_status status_of(const void *made) { return made ? SN_OK : sn_last_status(); }

static sn_status negate(sn_tensor *const *in, size_t count, sn_tensor **out, void *context) {
  (void)count, (void)context;
  out[0] = sn_neg(in[0]);
  return SN_OK;
}

static sn_status write_zero(const sn_kernel_arguments *arguments) {
  *(float *)arguments->outputs[0].data = 0;
  return SN_OK;
}

static sn_device *host;

/* Made before anything is counted, and used by the kinds below. */
static struct {
  sn_module *model;
  sn_stream *stream;
  sn_dataset *dataset;
  sn_kernel *kernel;
  sn_tensor *x, *on_host;
} given;

static sn_kernel *new_kernel(void) {
  return sn_kernel_new(&(sn_kernel_definition){.name = "zero",
                                               .inputs = &(sn_kernel_operand){.name = "x"},
                                               .input_count = 1,
                                               .outputs = &(sn_kernel_operand){.name = "y", .like = "x"},
                                               .output_count = 1,
                                               .cpu = write_zero});
}

static sn_status use_watched(const sn_watched *watched) {
  return sn_watched_get(watched) == 7 ? SN_OK : sn_last_status();
}

static sn_status use_reading(sn_reading *reading) {
  sn_fail(SN_OK, "nothing");
  (void)sn_read_ready(reading);
  return sn_last_status();
}

static sn_status use_dict(sn_dict *dict) { return sn_dict_set_metadata(dict, "key", "value"); }

/* A name, how to make one, a use of `h` that gives a status, and its release. */
#define KINDS(KIND)                                                                                                    \
  KIND(tensor, sn_keep(number(1)), sn_check(sn_neg(h)), sn_release(h))                                                 \
  KIND(scope, sn_scope_begin(), sn_scope_set_autocast(h, SN_F32), sn_scope_end(h))                                     \
  KIND(stream, sn_stream_default(test_device()), sn_stream_wait(h), sn_stream_release(h))                              \
  KIND(event, sn_stream_record(given.stream), sn_event_wait(h), sn_event_release(h))                                   \
  KIND(reading, sn_read_begin(given.x), use_reading(h), sn_read_end(h, NULL, 0, SN_F32))                               \
  KIND(module, sn_nn_relu(), sn_check(sn_forward(h, given.x)), sn_module_release(h))                                   \
  KIND(optimizer, sn_sgd(given.model, 1, 0, NULL), sn_optimizer_step(h), sn_optimizer_release(h))                      \
  KIND(schedule, sn_schedule_exponential(1), sn_schedule_factor(h, 0) == 1 ? SN_OK : sn_last_status(),                 \
       sn_schedule_release(h))                                                                                         \
  KIND(scaler, sn_scaler_new(NULL), sn_scaler_update(h), sn_scaler_release(h))                                         \
  KIND(ema, sn_ema_new(given.model, 0.5), sn_ema_update(h), sn_ema_release(h))                                         \
  KIND(generator, sn_generator_new(1), sn_check(sn_normal(test_device(), SN_DIMS(1), 0, 1, SN_F32, h)),                \
       sn_generator_release(h))                                                                                        \
  KIND(dict, sn_dict_new(), use_dict(h), sn_dict_release(h))                                                           \
  KIND(dataset, sn_tensor_dataset(&given.x, 1), sn_dataset_batch(host, h, NULL, 1, &(sn_tensor *){NULL}, 1),           \
       sn_dataset_release(h))                                                                                          \
  KIND(loader, sn_loader_new(host, given.dataset, 1, NULL), sn_loader_next(h, &(sn_tensor *){NULL}, 1),                \
       sn_loader_release(h))                                                                                           \
  KIND(kernel, new_kernel(), sn_kernel_call(h, &given.on_host, 1, NULL, &(sn_tensor *){NULL}), sn_kernel_release(h))   \
  KIND(prepared, sn_kernel_prepare(given.kernel, &given.on_host, 1, NULL),                                             \
       sn_prepared_kernel_call(h, &given.on_host, 1, &(sn_tensor *){NULL}), sn_prepared_kernel_release(h))             \
  KIND(compiled, sn_compile(negate, 1, NULL, NULL), sn_compiled_call(h, &given.x, 1, &(sn_tensor *){NULL}),            \
       sn_compiled_release(h))                                                                                         \
  KIND(watched, sn_watched_new(7), use_watched(h), sn_watched_release(h))                                              \
  KIND(cache, sn_kv_cache_new(test_device(), SN_DIMS(1, 1, 1, 1), SN_F32), sn_kv_cache_truncate(h, 0),                 \
       sn_kv_cache_release(h))                                                                                         \
  KIND(group, sn_group_open(NULL), sn_group_agree(h, SN_OK), sn_group_close(h))

#define DEFINE_KIND(name, make, use, release)                                                                          \
  static void *name##_make(void) { return make; }                                                                      \
  static sn_status name##_use(void *h) { return use; }                                                                 \
  static void name##_release(void *h) { (void)(release); }
KINDS(DEFINE_KIND)

#define KIND_ROW(name, ...) {name##_make, name##_use, name##_release},
static const struct {
  void *(*make)(void);
  sn_status (*use)(void *handle);
  void (*release)(void *handle);
} kinds[] = {KINDS(KIND_ROW)};
enum { KIND_COUNT = sizeof kinds / sizeof *kinds, REUSES = 3 };

TEST(every_kind_knows_that_it_was_released) {
  for (size_t k = 0; k < KIND_COUNT; k++) {
    size_t before = sn_handle_count();
    sn_scope *scope = sn_scope_begin();
    void *stale = kinds[k].make();
    assert_ok(status_of(stale));
    assert_ok(kinds[k].use(stale));
    kinds[k].release(stale);
    for (int i = 0; i < REUSES; i++) {
      void *successor = kinds[k].make();
      assert_released(kinds[k].use(stale));
      assert_complains(kinds[k].release(stale), "released");
      assert_ok(kinds[k].use(successor));
      kinds[k].release(successor);
    }
    sn_scope_end(scope);
    assert_int_equal(sn_handle_count(), before);
  }
}

TEST(a_handle_of_another_kind_is_refused) {
  for (size_t k = 0; k < KIND_COUNT; k++) {
    void *handle = kinds[k].make();
    for (size_t other = 0; other < KIND_COUNT; other++) {
      if (other == k) continue;
      assert_error(kinds[other].use(handle), SN_ERROR_ARGUMENT, "the handle is");
      assert_complains(kinds[other].release(handle), "the handle is");
    }
    assert_error(sn_check(sn_ones(handle, SN_SCALAR, SN_F32)), SN_ERROR_ARGUMENT, "not a device's");
    assert_error(kinds[k].use(test_device()), SN_ERROR_ARGUMENT, " not a");
    assert_ok(kinds[k].use(handle));
    kinds[k].release(handle);
  }
}

TEST(a_tensor_does_not_outlive_its_scope) {
  sn_tensor *h = NULL;
  for (int round = 0; round < 3; round++) {
    sn_scope *scope = sn_scope_begin();
    sn_tensor *x = number(round);
    if (h) assert_released(sn_item(h, &(double){0}));
    if (h) assert_complains(sn_rank(h), "released");
    h = h ? sn_add(h, x) : x;
    if (round) assert_error(sn_check(h), SN_ERROR_ARGUMENT, "add: a: the tensor was released");
    sn_scope_end(scope);
  }
  assert_complains(sn_keep(h), "released");
}

TEST(a_second_release_leaves_later_tensors_apart) {
  sn_tensor *x = number(4);
  sn_release(x);
  sn_release(x);
  sn_tensor *five = number(5), *six = number(6);
  assert_values(five, 0, 5);
  assert_values(six, 0, 6);
}

static sn_tensor *release_input(sn_tensor *const *in, size_t count, void *context) {
  (void)count, (void)context;
  sn_tensor *result = sn_neg(in[0]);
  sn_release(in[0]);
  return result;
}

static sn_status release_traced_input(sn_tensor *const *in, size_t count, sn_tensor **out, void *context) {
  out[0] = release_input(in, count, context);
  return SN_OK;
}

static sn_tensor *end_callers_scope(sn_tensor *const *in, size_t count, void *scope) {
  (void)count;
  sn_scope_swap(sn_scope_swap(NULL));
  assert_complains(sn_scope_end(scope), "belongs to the caller");
  return sn_neg(in[0]);
}

TEST(a_callback_cannot_release_what_it_is_lent) {
  sn_tensor *x = sn_variable(number(1)), *y;
  sn_compiled *compiled = sn_compile(release_traced_input, 1, NULL, NULL);
  assert_released(sn_compiled_call(compiled, &x, 1, &y));
  sn_compiled_release(compiled);
  assert_values(sn_gradient_checkpoint(end_callers_scope, &x, 1, sn_scope_begin(), NULL), 0, -1);
  assert_released(sn_check(sn_gradient_checkpoint(release_input, &x, 1, NULL, NULL)));
}

static void *end_scope(void *scope) {
  sn_scope_end(scope);
  return strstr(sn_last_error(), "not open on this thread") ? scope : NULL;
}

TEST(a_scope_is_ended_once_and_by_its_own_thread) {
  sn_scope *outer = sn_scope_begin();
  sn_tensor *x = number(1);
  pthread_t thread;
  void *refused = NULL;
  assert_int_equal(pthread_create(&thread, NULL, end_scope, outer), 0);
  pthread_join(thread, &refused);
  assert_non_null(refused);
  assert_values(x, 0, 1);

  sn_scope *inner = sn_scope_begin();
  sn_scope_swap(outer);
  sn_scope_end(outer);
  sn_scope *own = sn_scope_swap(inner);
  sn_scope_end(inner);
  assert_null(sn_scope_swap(own));
  assert_complains(sn_scope_swap(inner), "released");
  assert_ptr_equal(sn_scope_swap(own), own);
}

/* Runs before anything else holds the device. */
TEST(a_device_is_closed_once_for_each_open) {
  sn_device *mine = sn_device_open("cpu"), *theirs = sn_device_open("cpu");
  sn_tensor *x = sn_ones(theirs, SN_DIMS(1), SN_F32);
  sn_device_close(mine);
  sn_device_close(mine);
  assert_complains(sn_device_close(theirs), "released");
  sn_tensor *y = sn_add(x, x);
  double sum = 0;
  assert_ok(sn_item(y, &sum));
  assert_true(sum == 2);
  sn_release(y);
  sn_release(x);
  sn_tensor *refused = sn_ones(theirs, SN_DIMS(1), SN_F32);
  assert_released(sn_check(refused));
  sn_release(refused);
  assert_released(sn_synchronize(mine));
  assert_released(status_of(sn_stream_new(mine)));
  assert_released(status_of(sn_nn_linear(mine, 1, 1, NULL)));
  assert_complains(sn_device_close(mine), "released");
}

TEST(a_schedule_may_be_given_twice) {
  size_t before = sn_handle_count();
  sn_schedule *halving = sn_schedule_exponential(0.5);
  sn_optimizer *first = sn_sgd(given.model, 1, 0, NULL), *second = sn_sgd(given.model, 1, 0, NULL);
  assert_ok(sn_optimizer_set_schedule(first, halving));
  assert_ok(sn_optimizer_set_schedule(first, halving));
  assert_ok(sn_optimizer_set_schedule(second, sn_schedule_chain(halving, halving)));
  assert_complains(sn_schedule_release(halving), "owns it");
  sn_optimizer_release(first);
  assert_ok(sn_optimizer_step(second));
  assert_true(sn_optimizer_learning_rate(second, 0) == 0.25);
  sn_optimizer_release(second);
  assert_released(status_of(sn_schedule_every(2, halving)));
  assert_int_equal(sn_handle_count(), before);
}

TEST(a_module_may_have_two_parents) {
  sn_module *child = layer(), *first = SN_SEQUENTIAL(child), *second = SN_SEQUENTIAL(child),
            *third = SN_SEQUENTIAL(layer());
  sn_tensor *expected = sn_forward(child, given.x);
  assert_complains(sn_module_release(child), "owns it");
  sn_module_release(first);
  assert_error(sn_module_replace(third, "0", child), SN_ERROR_ARGUMENT, "shared");
  assert_close(sn_forward(second, given.x), expected, 0);
  sn_module_release(second);
  assert_released(status_of(SN_SEQUENTIAL(child)));
  assert_released(sn_module_replace(third, "0", child));
  assert_released(status_of(sn_sgd(child, 1, 0, NULL)));
  sn_module_release(third);
}

TEST(what_was_released_does_not_read_as_empty) {
  sn_dict *dict = sn_dict_new();
  sn_generator *generator = sn_generator_new(1);
  sn_group *group = sn_group_open(NULL);
  sn_dict_release(dict);
  sn_generator_release(generator);
  sn_group_close(group);
  assert_released(sn_save_safetensors("weights.safetensors", dict));
  assert_released(sn_module_load_state_dict(given.model, dict, &(sn_load_options){.allow_missing = true}));
  assert_released(sn_save_checkpoint("run.safetensors", &(sn_training_state){.generator = generator}));
  assert_released(sn_save_checkpoint("run.safetensors", &(sn_training_state){.extra = dict}));
  assert_released(status_of(sn_loader_new(host, given.dataset, 1, &(sn_loader_options){.group = group})));
}

enum { BATCH = 5000, ROUNDS = 20 };

static void *make_handles(void *list) {
  for (int i = 0; i < BATCH; i++) ((sn_tensor **)list)[i] = sn_share(given.x);
  return NULL;
}

static size_t table_chunks(void) {
  size_t count = 0;
  while (slot_chunks[count]) count++;
  return count;
}

TEST(the_table_stays_bounded_when_threads_trade_handles) {
  static sn_tensor *list[BATCH];
  size_t early = 0;
  for (int round = 0; round < ROUNDS; round++) {
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, make_handles, (void *)list), 0);
    pthread_join(thread, NULL);
    for (int i = 0; i < BATCH; i++) sn_release(list[i]);
    if (round == 3) early = table_chunks();
  }
  assert_in_range(table_chunks(), early, early + 2);
}

TEST(a_slot_whose_age_runs_out_is_not_used_again) {
  slot_list *own = &thread_owner.slots;
  handle_slot *old = slot_take(own, SLOT_OBJECT);
  old->id |= (uint64_t)UINT32_MAX << 32;
  const void *handle = slot_handle(old);
  assert_true(sn_handle_is_live(handle));
  slot_give_back(own, old);
  assert_false(sn_handle_is_live(handle));
  handle_slot *next = slot_take(own, SLOT_OBJECT);
  assert_ptr_not_equal(next, old);
  slot_give_back(own, next);
}

static int make_given(void **state) {
  (void)state;
  host = sn_device_open("cpu");
  given.x = number(1);
  given.on_host = sn_to_device(given.x, host);
  given.model = layer();
  given.stream = sn_stream_default(test_device());
  given.dataset = sn_tensor_dataset(&given.x, 1);
  given.kernel = new_kernel();
  return 0;
}

static int release_given(void **state) {
  (void)state;
  sn_kernel_release(given.kernel);
  sn_dataset_release(given.dataset);
  sn_stream_release(given.stream);
  sn_module_release(given.model);
  sn_release(given.on_host);
  sn_release(given.x);
  sn_device_close(host);
  return 0;
}

int main(void) {
  const struct CMUnitTest alone[] = {cmocka_unit_test(a_device_is_closed_once_for_each_open)};
  const struct CMUnitTest tests[] = {
      scoped_test(every_kind_knows_that_it_was_released),
      scoped_test(a_handle_of_another_kind_is_refused),
      scoped_test(a_tensor_does_not_outlive_its_scope),
      scoped_test(a_second_release_leaves_later_tensors_apart),
      scoped_test(a_callback_cannot_release_what_it_is_lent),
      scoped_test(a_scope_is_ended_once_and_by_its_own_thread),
      scoped_test(a_schedule_may_be_given_twice),
      scoped_test(a_module_may_have_two_parents),
      scratch_test(what_was_released_does_not_read_as_empty),
      scoped_test(the_table_stays_bounded_when_threads_trade_handles),
      scoped_test(a_slot_whose_age_runs_out_is_not_used_again),
  };
  int failed = cmocka_run_group_tests(alone, NULL, NULL);
  return failed + cmocka_run_group_tests(tests, make_given, release_given);
}
