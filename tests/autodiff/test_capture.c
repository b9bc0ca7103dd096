#include "support/ops.h"

#include <string.h>

static sn_tensor *weight, *table;

/* It makes a table on its first call, and keeps it. */
static sn_status layer(sn_tensor *const *inputs, size_t count, sn_tensor **outputs, void *context) {
  (void)count, (void)context;
  if (!table) table = sn_keep(sn_softmax(floats(0, 0), 0));
  (void)sn_exp(inputs[0]);
  outputs[0] = sn_softmax(sn_linear(inputs[1], weight, NULL), -1);
  outputs[1] = sn_add(outputs[0], table);
  return SN_OK;
}

static sn_capture *capture_layer(const char *expected) {
  sn_dict *names = sn_dict_new();
  assert_ok(sn_dict_set(names, "weight", weight));
  sn_capture *capture = sn_capture_new(layer, NULL, LIST(floats(1), matrix(1, 3, 1, 2, 3)), 2, names);
  sn_dict_release(names);
  size_t count;
  const sn_captured_op *ops = sn_capture_ops(capture, &count);
  char text[256] = "";
  for (size_t i = 0; i < count; i++)
    (void)snprintf(text + strlen(text), sizeof text - strlen(text), "%s ", ops[i].label ? ops[i].label : ops[i].name);
  assert_string_equal(text, expected);
  return capture;
}

TEST(the_list_has_what_the_outputs_need) {
  weight = sn_variable(matrix(2, 3, 1, 2, 3, 4, 5, 6));
  sn_capture_release(capture_layer("input input data softmax weight linear softmax add "));
  assert_values(table, 0, 0.5, 0.5);
  sn_capture *capture = capture_layer("input input weight linear softmax data add ");
  const sn_captured_op *ops = sn_capture_ops(capture, NULL);
  assert_memory_equal(sn_capture_outputs(capture), ((size_t[]){4, 6}), 2 * sizeof(size_t));
  assert_memory_equal(ops[3].inputs, ((size_t[]){1, 2, SN_NO_INPUT}), 3 * sizeof(size_t));
  assert_true(ops[3].shape.at[1] == 2 && !ops[3].value);
  assert_string_equal(ops[4].attributes[0].name, "axis");
  assert_int_equal(ops[4].attributes[0].whole.at[0], 1);
  assert_close(ops[2].value, weight, 0);
  sn_capture_release(capture);
  assert_null(sn_capture_ops(capture, NULL));
  sn_release(table);
}

static sn_status capturing(sn_tensor *const *inputs, size_t count, sn_tensor **outputs, void *context) {
  outputs[0] = inputs[0];
  return sn_capture_new(capturing, context, inputs, count, 1, NULL) ? SN_OK : sn_last_status();
}

TEST(mistakes) {
  assert_null(sn_capture_new(NULL, NULL, NULL, 0, 1, NULL));
  assert_error(sn_last_status(), SN_ERROR_ARGUMENT, "function is NULL");
  assert_null(sn_capture_new(capturing, NULL, LIST(floats(1)), 1, NULL));
  assert_error(sn_last_status(), SN_ERROR_ARGUMENT, "cannot capture a function");
  assert_null(sn_capture_new(capturing, NULL, LIST(sn_cast(floats(1), SN_C64)), 1, NULL));
  assert_error(sn_last_status(), SN_ERROR_UNSUPPORTED, "an input is c64");
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(the_list_has_what_the_outputs_need), scoped_test(mistakes)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
