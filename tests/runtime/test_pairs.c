/* Every ordered pair of the back ends that are usable here. */
#include "support/counters.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DEVICES = 8, ROWS = 7, COLUMNS = 37, COUNT = ROWS * COLUMNS };

static sn_device *devices[MOST_DEVICES];
static size_t device_count;

static void for_each_pair(void (*check)(sn_device *from, sn_device *to)) {
  for (size_t i = 0; i < device_count; i++)
    for (size_t k = 0; k < device_count; k++)
      if (i != k) check(devices[i], devices[k]);
}

/* The bits are arbitrary, so the floats include NaNs with payloads and subnormals. */
static void move_one_dtype(sn_device *from, sn_device *to, sn_dtype dtype) {
  static uint8_t sent[COUNT * sizeof(double)], received[sizeof sent];
  size_t size = sn_dtype_size(dtype);
  for (size_t i = 0; i < sizeof sent; i++)
    sent[i] = (uint8_t)((i * i * 2654435761U >> 11) & (dtype == SN_BOOL ? 1 : 255));
  memset(sent, dtype == SN_BOOL ? 1 : 255, size);
  sn_tensor *x = sn_from_data(from, sent, SN_DIMS(ROWS, COLUMNS), dtype), *moved = sn_to_device(x, to);
  if (!sn_device_has_dtype(from, dtype) || !sn_device_has_dtype(to, dtype)) {
    assert_error(sn_check(moved), SN_ERROR_UNSUPPORTED, sn_dtype_name(dtype));
    return;
  }
  assert_ptr_equal(sn_device_of(moved), to);
  assert_int_equal(sn_dtype_of(moved), dtype);
  assert_ok(sn_read(moved, received, COUNT, dtype));
  assert_memory_equal(received, sent, COUNT * size);

  /* A row that begins and ends inside a word, where the elements are small. */
  assert_ok(sn_read(sn_to_device(sn_slice(moved, 0, 1, 2, 1), from), received, COLUMNS, dtype));
  assert_memory_equal(received, sent + COLUMNS * size, COLUMNS * size);
  sn_tensor *empty = sn_to_device(sn_slice(x, 0, 0, 0, 1), to);
  assert_ok(sn_read(empty, NULL, 0, dtype));
  assert_int_equal(sn_size(empty, 1), COLUMNS);
}

static void move_every_dtype(sn_device *from, sn_device *to) {
  for (sn_dtype dtype = SN_BOOL; dtype <= SN_F64; dtype++) move_one_dtype(from, to, dtype);
}

TEST(tensors_of_every_dtype_move_unchanged) { for_each_pair(move_every_dtype); }

static void mix(sn_device *from, sn_device *to) {
  sn_tensor *x = sn_ones(from, SN_DIMS(2), SN_F32), *sum = sn_add(x, sn_to_device(x, to));
  assert_error(sn_check(sum), SN_ERROR_DEVICE, sn_device_name(from));
  assert_error(sn_check(sum), SN_ERROR_DEVICE, sn_device_name(to));
  sn_stream *here = sn_stream_new(from), *there = sn_stream_new(to);
  assert_error(sn_stream_submit(there, &x, 1), SN_ERROR_DEVICE, sn_device_name(from));

  sn_scope *outer = sn_scope_begin();
  assert_ok(sn_scope_set_stream(outer, here));
  assert_ok(sn_scope_set_stream(sn_scope_begin(), there));
  sn_tensor *moved = sn_scope_return(outer, sn_neg(sn_to_device(sn_add(x, x), to)));
  sn_event *first = sn_stream_record(here), *second = sn_stream_record(there);
  double seconds;
  assert_ok(sn_stream_wait_event(there, first));
  assert_true(sn_event_ready(first));
  assert_error(sn_event_seconds(first, second, &seconds), SN_ERROR_DEVICE, sn_device_name(to));
  assert_values(moved, 0, -2, -2);
  sn_event_release(first);
  sn_event_release(second);
  sn_stream_release(here);
  sn_stream_release(there);
}

TEST(streams_span_devices_and_ops_do_not) { for_each_pair(mix); }

enum { BATCH = 8, FEATURES = 6, HIDDEN = 16, CLASSES = 4, STEPS = 20 };

static sn_tensor *pattern(sn_device *device, sn_dims shape, double phase) {
  float values[HIDDEN * FEATURES];
  for (int i = 0; i < HIDDEN * FEATURES; i++) values[i] = (float)(0.5 * sin(phase + 1.7 * i * i));
  return sn_from_data(device, values, shape, SN_F32);
}

static sn_module *linear(sn_device *device, int64_t in, int64_t out) {
  sn_module *layer = sn_nn_linear(device, in, out, NULL);
  assert_ok(sn_assign(sn_module_tensor(layer, "weight"), pattern(device, SN_DIMS(out, in), 1)));
  assert_ok(sn_assign(sn_module_tensor(layer, "bias"), pattern(device, SN_DIMS(out), 2)));
  return layer;
}

/* One model and one optimizer, with a layer on each device. */
static void train(sn_device *first, sn_device *second, double *losses) {
  static const int32_t labels[BATCH] = {0, 1, 2, 3, 3, 2, 1, 0};
  sn_scope *set_up = sn_scope_begin();
  sn_module *lower = linear(first, FEATURES, HIDDEN), *upper = linear(second, HIDDEN, CLASSES);
  sn_module *model = SN_SEQUENTIAL(lower, upper);
  sn_optimizer *optimizer = sn_adamw(model, 0.05, 0.01, NULL);
  sn_scope_end(set_up);
  for (int step = 0; step < STEPS; step++) {
    sn_scope *scope = sn_scope_begin();
    sn_tensor *hidden = sn_tanh(sn_forward(lower, pattern(first, SN_DIMS(BATCH, FEATURES), 3)));
    sn_tensor *logits = sn_forward(upper, sn_to_device(hidden, second));
    sn_tensor *loss = sn_cross_entropy(logits, sn_from_data(second, labels, SN_DIMS(BATCH), SN_I32), NULL);
    assert_ok(sn_backward(loss));
    assert_ok(sn_check(sn_clip_grad_norm(model, 0.5)));
    assert_ok(sn_optimizer_step(optimizer));
    assert_ok(sn_item(loss, &losses[step]));
    sn_scope_end(scope);
  }
  sn_optimizer_release(optimizer);
  sn_module_release(model);
}

static void train_split(sn_device *first, sn_device *second) {
  double whole[STEPS], split[STEPS];
  train(devices[0], devices[0], whole);
  train(first, second, split);
  assert_true(split[STEPS - 1] < split[0] / 4);
  for (int step = 0; step < STEPS; step++)
    if (!(fabs(split[step] - whole[step]) < 1e-4))
      fail_test("%s and %s, step %d: the loss is %g, not %g", sn_device_name(first), sn_device_name(second), step,
                split[step], whole[step]);
}

TEST(a_model_split_over_two_trains_as_on_the_cpu) { for_each_pair(train_split); }

int main(void) {
  const char *required = getenv("SINTER_TEST_REQUIRE");
  for (size_t i = 0; i < MOST_DEVICES && sn_backend_name(i); i++) {
    devices[device_count] = sn_device_open(sn_backend_name(i));
    if (devices[device_count]) {
      print_message("with %s\n", sn_device_name(devices[device_count++]));
      continue;
    }
    print_message("left out: %s\n", sn_last_error());
    if (required && strstr(required, sn_backend_name(i))) return EXIT_FAILURE;
  }
  const struct CMUnitTest tests[] = {scoped_test(tensors_of_every_dtype_move_unchanged),
                                     scoped_test(streams_span_devices_and_ops_do_not),
                                     scoped_test(a_model_split_over_two_trains_as_on_the_cpu)};
  int status = device_count < 2 ? EXIT_SKIPPED : cmocka_run_group_tests(tests, NULL, NULL);
  while (device_count) sn_device_close(devices[--device_count]);
  return status;
}
