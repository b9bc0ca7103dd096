/* Threads that share a device, plans and tensors. Workers only count their faults, since cmocka is not thread-safe. */
#include "runtime/pretend_queues.h"
#include "runtime/trainer.h"
#include "support/barrier.h"

enum { THREADS = 8, ROUNDS = 100 };

typedef struct {
  int number, faults;
  pthread_barrier_t *start;
  sn_tensor *shared;
  double result;
} worker;

static void run_workers(void *(*work)(void *), sn_tensor *shared, worker *workers) {
  pthread_barrier_t start;
  pthread_t threads[THREADS];
  pthread_barrier_init(&start, NULL, THREADS);
  for (int i = 0; i < THREADS; i++) {
    workers[i] = (worker){.number = i, .start = &start, .shared = shared};
    assert_int_equal(pthread_create(&threads[i], NULL, work, &workers[i]), 0);
  }
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  pthread_barrier_destroy(&start);
  for (int i = 0; i < THREADS; i++) assert_int_equal(workers[i].faults, 0);
}

/* `ones` is [32, 32]. The plan has working memory, so runs that shared it would mix their numbers. */
static bool computes_its_own(sn_tensor *ones, double number) {
  sn_scope *scope = sn_scope_begin();
  sn_scope *inner = sn_scope_begin();
  sn_tensor *product = sn_matmul(sn_add_scalar(sn_matmul(sn_mul_scalar(ones, number), ones), 1), ones);
  double value = 0;
  sn_status status = sn_item(sn_scope_return(inner, sn_max(product, SN_ALL_AXES, false)), &value);
  sn_scope_end(scope);
  return status == SN_OK && value == (32 * number + 1) * 32;
}

static void *run_one_plan(void *argument) {
  worker *self = argument;
  pthread_barrier_wait(self->start);
  for (int round = 0; round < ROUNDS; round++)
    self->faults += !computes_its_own(self->shared, self->number * ROUNDS + round);
  return NULL;
}

TEST(threads_run_one_cached_plan_at_once) {
  sn_tensor *ones = sn_keep(sn_ones(test_device(), SN_DIMS(32, 32), SN_F32));
  assert_ok(sn_eval(&ones, 1));
  assert_true(computes_its_own(ones, 2));
  sn_counters warm = counters_now();
  worker workers[THREADS];
  run_workers(run_one_plan, ones, workers);
  assert_int_equal(counted(warm, plans_built), 0);
  assert_int_equal(counted(warm, plans_run), THREADS * ROUNDS);
  sn_release(ones);
}

static void *use_once(void *argument) {
  worker *self = argument;
  pthread_barrier_wait(self->start);
  self->faults += !computes_its_own(self->shared, self->number);
  return NULL;
}

/* The update is done in place by whichever thread gets there first, so a second run of it would give 2. */
TEST(threads_share_a_pending_update) {
  for (int round = 0; round < 50; round++) {
    sn_scope *scope = sn_scope_begin();
    sn_tensor *ones = sn_keep(sn_state(sn_zeros(test_device(), SN_DIMS(32, 32), SN_F32)));
    assert_ok(sn_eval(&ones, 1));
    assert_ok(sn_assign(ones, sn_add_scalar(ones, 1)));
    sn_scope_end(scope);
    worker workers[THREADS];
    run_workers(use_once, ones, workers);
    sn_release(ones);
  }
}

static void *keep_and_release(void *argument) {
  worker *self = argument;
  pthread_barrier_wait(self->start);
  for (int round = 0; round < 1000; round++) sn_release(sn_keep(self->shared));
  sn_keep(self->shared);
  return NULL;
}

TEST(any_thread_may_keep_a_tensor) {
  for (int kept = 0; kept < 2; kept++) {
    sn_counters before = counters_now();
    sn_scope *scope = sn_scope_begin();
    sn_tensor *x = tensor_of(SN_DIMS(2), SN_F32, VALUES(1, 2));
    worker workers[THREADS];
    run_workers(keep_and_release, kept ? sn_keep(x) : x, workers);
    sn_scope_end(scope);
    for (int owners = THREADS + kept; owners > 0; owners--) {
      sn_release(sn_keep(x));
      assert_values(x, 0, 1, 2);
      sn_release(x);
    }
    assert_int_equal(counted(before, bytes_in_use), 0);
  }
}

static void *train(void *argument) {
  worker *self = argument;
  if (self->start) pthread_barrier_wait(self->start);
  trainer net = trainer_new();
  for (int step = 0; step < 30; step++) self->faults += trainer_step(&net, step, READ_NEVER, NULL) != SN_OK;
  self->result = trainer_fingerprint(&net);
  trainer_free(&net);
  return NULL;
}

/* Without the option, a GPU's first runs of a shape may sum in another order than its later ones. */
TEST(threads_train_separate_models) {
  worker alone = {0}, workers[THREADS];
  assert_ok(sn_device_set_option(test_device(), SN_OPTION_DETERMINISTIC, true));
  train(&alone);
  run_workers(train, NULL, workers);
  assert_ok(sn_device_set_option(test_device(), SN_OPTION_DETERMINISTIC, false));
  for (int i = 0; i < THREADS; i++) assert_true(workers[i].result == alone.result);
}

/* Streams come and go while the other threads work, and a quarter of the rounds are on the default one. */
static sn_scope *begin_round(worker *self, int round) {
  sn_scope *scope = sn_scope_begin();
  sn_stream *stream = (round + self->number) % 4 ? sn_stream_new(test_device()) : sn_stream_default(test_device());
  self->faults += sn_scope_set_stream(scope, stream) != SN_OK;
  sn_stream_release(stream);
  return scope;
}

static void *train_on_streams(void *argument) {
  worker *self = argument;
  pthread_barrier_wait(self->start);
  trainer net = trainer_new();
  for (int round = 0; round < 6; round++) {
    sn_scope *scope = begin_round(self, round);
    for (int step = 5 * round; step < 5 * round + 5; step++)
      self->faults += trainer_step(&net, step, READ_NEVER, NULL) != SN_OK;
    sn_scope_end(scope);
  }
  self->result = trainer_fingerprint(&net);
  trainer_free(&net);
  return NULL;
}

TEST(threads_train_separate_models_on_streams) {
  worker alone = {0}, workers[THREADS];
  train(&alone);
  run_workers(train_on_streams, NULL, workers);
  for (int i = 0; i < THREADS; i++) assert_true(workers[i].result == alone.result);
}

static sn_module *shared_model;

/* Large enough for the CPU's kernels to use several threads each. */
static double predict(worker *self, int round) {
  sn_scope *scope = begin_round(self, round);
  sn_scope_set_grad(scope, false);
  sn_tensor *x = sn_sin(sn_arange(test_device(), self->number, self->number + 4096 * FEATURES, 1, SN_F32));
  sn_tensor *logits = sn_forward(shared_model, sn_reshape(x, SN_DIMS(4096, FEATURES)));
  double value = 0;
  self->faults += sn_item(sn_sum(sn_logsumexp(logits, SN_DIMS(1), false), SN_ALL_AXES, false), &value) != SN_OK;
  sn_scope_end(scope);
  return value;
}

static void *serve(void *argument) {
  worker *self = argument;
  pthread_barrier_wait(self->start);
  self->result = predict(self, 0);
  for (int round = 1; round < 8; round++) self->faults += predict(self, round) != self->result;
  return NULL;
}

TEST(threads_run_one_shared_model) {
  trainer net = trainer_new();
  shared_model = net.model;
  worker workers[THREADS];
  run_workers(serve, NULL, workers);
  for (int i = 0; i < THREADS; i++) assert_true(predict(&workers[i], 0) == workers[i].result && workers[i].result > 0);
  trainer_free(&net);
}

static void *add_gradients(void *argument) {
  worker *self = argument;
  pthread_barrier_wait(self->start);
  for (int round = 0; round < 50; round++) {
    sn_scope *scope = sn_scope_begin();
    self->faults += sn_backward(sn_mul_scalar(self->shared, 2)) != SN_OK;
    sn_scope_end(scope);
  }
  return NULL;
}

TEST(threads_lose_no_gradient_of_a_shared_variable) {
  sn_tensor *w = sn_variable(tensor_of(SN_SCALAR, SN_F32, VALUES(1)));
  worker workers[THREADS];
  run_workers(add_gradients, w, workers);
  assert_values(sn_grad(w), 0, THREADS * 50 * 2);
}

static sn_compiled *shared_function;

static sn_status sum_softmax(sn_tensor *const *inputs, size_t count, sn_tensor **outputs, void *context) {
  (void)count, (void)context;
  outputs[0] = sn_sum(sn_softmax(inputs[0], 1), SN_ALL_AXES, false);
  return SN_OK;
}

/* Each row of a softmax sums to 1. The first thread empties the caches that the others are using. */
static void *change_shapes(void *argument) {
  worker *self = argument;
  pthread_barrier_wait(self->start);
  for (int round = 0; round < ROUNDS; round++) {
    int64_t rows = 1 + (round + self->number) % 9, columns = 1 + round % 11;
    sn_scope *scope = sn_scope_begin();
    sn_tensor *x = sn_softplus(sn_slice(sn_slice(self->shared, 0, 0, rows, 1), 1, 0, columns, 1)), *total = NULL;
    double value = 0;
    sn_status status = round % 2 ? sn_compiled_call(shared_function, &x, 1, &total) : sum_softmax(&x, 1, &total, NULL);
    self->faults += status != SN_OK || sn_item(sn_round(total), &value) != SN_OK || value != (double)rows;
    sn_scope_end(scope);
    if (self->number == 0) self->faults += sn_device_trim(test_device()) != SN_OK;
    if (self->number == 0 && round % 8 == 0) sn_compiled_clear(shared_function);
  }
  return NULL;
}

TEST(threads_plan_new_shapes_while_another_trims) {
  shared_function = sn_compile(sum_softmax, 1, NULL, NULL);
  worker workers[THREADS];
  run_workers(change_shapes, random_tensor(SN_DIMS(9, 11)), workers);
  sn_compiled_release(shared_function);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scoped_test(threads_run_one_cached_plan_at_once),
      scoped_test(threads_share_a_pending_update),
      scoped_test(any_thread_may_keep_a_tensor),
      scoped_test(threads_train_separate_models),
      scoped_test(threads_train_separate_models_on_streams),
      scoped_test(threads_run_one_shared_model),
      scoped_test(threads_lose_no_gradient_of_a_shared_variable),
      scoped_test(threads_plan_new_shapes_while_another_trims),
  };
  pretend_queues();
  return cmocka_run_group_tests(tests, NULL, NULL);
}
