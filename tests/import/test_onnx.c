/* Reading ONNX files, on the models that tests/reference/onnx_models.py writes. */
#include "support/scratch.h"

#include <sinter/import.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *path_of(const char *name) {
  char relative[128];
  (void)snprintf(relative, sizeof relative, "fuzz/corpus/onnx/%s", name);
  return test_file(relative);
}

static sn_status try_import(const char *path) {
  sn_module *model = sn_import(test_device(), path, NULL);
  sn_module_release(model);
  return model ? SN_OK : sn_last_status();
}

/* `side` is "in" or "out". */
static sn_dict *reference(const char *name, const char *side) {
  char prefix[64];
  (void)snprintf(prefix, sizeof prefix, "%s.%s.", name, side);
  sn_dict *all = sn_load_safetensors(test_device(), test_file("reference/onnx_models.safetensors"));
  sn_dict *chosen = sn_dict_select(all, prefix);
  sn_dict_release(all);
  assert_true(sn_dict_count(chosen) > 0);
  return chosen;
}

static void assert_agrees(sn_module *model, const char *name, double tolerance) {
  sn_dict *inputs = reference(name, "in"), *expected = reference(name, "out");
  sn_dict *outputs = sn_import_run_dict(model, inputs);
  if (!outputs) fail_test("%s: %s", name, sn_last_error());
  assert_int_equal(sn_dict_count(outputs), sn_dict_count(expected));
  for (size_t i = 0; i < sn_dict_count(outputs); i++) {
    sn_tensor *y = sn_dict_get(outputs, sn_dict_name(expected, i)),
              *want = sn_dict_get(expected, sn_dict_name(expected, i));
    assert_int_equal(sn_dtype_of(y), sn_dtype_of(want));
    assert_close(y, want, tolerance);
  }
  sn_dict_release(inputs);
  sn_dict_release(outputs);
  sn_dict_release(expected);
}

/* The model, once it has given ONNX Runtime's outputs. */
static sn_module *checked_model(const char *name) {
  require_library("Jansson");
  char file[64];
  (void)snprintf(file, sizeof file, "good_%s", name);
  sn_module *model = sn_import(test_device(), path_of(file), NULL);
  if (!model) fail_test("%s", sn_last_error());
  assert_agrees(model, name, 2e-5);
  return model;
}

static size_t nodes_of(const sn_module *model, const char *op) {
  size_t count = 0;
  for (size_t i = 0; sn_import_op(model, i, &count) && strcmp(sn_import_op(model, i, NULL), op) != 0;) i++;
  return count;
}

TEST(linear_layers_get_their_names_back) {
  static const char *const NAMES[] = {"embed.weight",       "first.weight",         "first.bias",
                                      "blocks.0.up.weight", "blocks.0.down.weight", "head.weight",
                                      "head.bias",          "norm.weight",          "norm.bias"};
  sn_module *model = checked_model("layers");
  sn_dict *parameters = sn_module_parameters(model, NULL), *saved = sn_module_state_dict(model);
  assert_int_equal(sn_dict_count(parameters), sizeof NAMES / sizeof *NAMES);
  for (size_t i = 0; i < sizeof NAMES / sizeof *NAMES; i++) assert_ok(sn_check(sn_dict_get(parameters, NAMES[i])));
  assert_int_equal(sn_dict_count(saved), sn_dict_count(parameters) + 2);
  assert_true(sn_dict_has(saved, "norm.running_var"));
  assert_int_equal(sn_size(sn_dict_get(parameters, "first.weight"), 1), 32);
  assert_false(sn_same_variable(sn_dict_get(parameters, "first.bias"), sn_dict_get(parameters, "head.bias")));
  sn_dict_release(parameters);
  sn_dict_release(saved);

  assert_ok(sn_module_add_lora(model, "blocks.*|head", 2, NULL));
  assert_agrees(model, "layers", 2e-5);
  sn_tensor *ids = tensor_of(SN_DIMS(2), SN_I64, VALUES(0, 1));
  assert_ok(sn_backward(sn_sum(sn_forward(model, ids), SN_ALL_AXES, false)));
  assert_true(sn_has_grad(sn_module_tensor(model, "blocks.0.down.lora_B.weight")));
  assert_ok(sn_module_quantize(model, 8, 32, NULL));
  assert_ok(sn_check(sn_module_tensor(model, "embed.scales")));
  assert_ok(sn_check(sn_module_tensor(model, "first.scales")));
  assert_agrees(model, "layers", 0.1);
  sn_module_release(model);
}

TEST(spelled_out_ops_are_recognized) {
  sn_module *norms = checked_model("norms"), *activations = checked_model("activations");
  sn_module *attention = checked_model("attention");
  assert_int_equal(nodes_of(norms, "norm"), 3);
  assert_null(sn_import_op(norms, 1, NULL));
  assert_int_equal(nodes_of(activations, "gelu"), 1); /* the one with 1.414 for the root of 2 is something else */
  assert_int_equal(nodes_of(activations, "gelu_tanh"), 1);
  assert_int_equal(nodes_of(activations, "silu"), 1);
  assert_int_equal(nodes_of(attention, "attention"), 4);
  assert_int_equal(nodes_of(attention, "MatMul"), 0);
  sn_module_release(norms);
  sn_module_release(activations);
  sn_module_release(attention);
}

TEST(a_query_that_sees_no_key_gets_no_gradient) {
  sn_module *model = checked_model("masks");
  assert_int_equal(nodes_of(model, "attention"), 2);
  sn_dict *given = reference("masks", "in");
  sn_tensor *q = sn_variable(sn_dict_get(given, "q")), *y;
  sn_tensor *inputs[] = {q, sn_dict_get(given, "k"), sn_dict_get(given, "v"), sn_dict_get(given, "shown")};
  assert_ok(sn_import_run(model, inputs, 4, &y, 1));
  sn_tensor *moves = sn_not_equal_scalar(sn_derivative(sn_sum(y, SN_ALL_AXES, false), q), 0);
  assert_values(sn_any(moves, SN_DIMS(0, 2), false), 0, 0, 1, 1);
  sn_dict_release(given);
  sn_module_release(model);
}

TEST(a_query_with_only_infinite_masks_gets_nan_unless_the_file_guards_it) {
  sn_module *model = checked_model("blind");
  assert_int_equal(nodes_of(model, "attention"), 3);
  sn_module_release(model);
}

TEST(angles_on_the_axis_are_the_small_ops_unless_they_are_a_spectrums) {
  sn_module_release(checked_model("angle"));
  sn_module *model = checked_model("phase");
  sn_tensor *constant = tensor_of(SN_DIMS(1, 4, 2), SN_F32, VALUES(-1, 0, -1, 0, -1, 0, -1, 0));
  assert_values(sn_forward(model, constant), 1e-6, 3.14159265, 0, 0, 0);
  assert_ok(sn_check(constant)); /* a call leaves its inputs to the caller */
  sn_module_release(model);
}

TEST(arithmetic_on_shapes_stays_on_the_host) {
  sn_module *model = checked_model("shapes");
  sn_tensor *x = sn_ones(test_device(), SN_DIMS(5, 1, 7), SN_F32), *outputs[2];
  sn_counters before, after;
  assert_ok(sn_device_counters(test_device(), &before));
  assert_ok(sn_import_run(model, &x, 1, outputs, 2));
  assert_ok(sn_device_counters(test_device(), &after));
  assert_int_equal(after.plans_run, before.plans_run);
  assert_int_equal(sn_size(outputs[0], 1), 7);
  sn_module_release(model);
}

TEST(gradients_flow_through_loops_and_branches) {
  sn_module *model = checked_model("control");
  sn_tensor *inputs[] = {sn_ones(test_device(), SN_DIMS(3, 2), SN_F32), sn_full(test_device(), SN_SCALAR, 3, SN_I64)},
            *y;
  assert_ok(sn_import_run(model, inputs, 2, &y, 1)); /* 2 x gain^2 */
  assert_ok(sn_backward(sn_sum(y, SN_ALL_AXES, false)));
  assert_values(sn_grad(sn_module_tensor(model, "gain")), 0, 24, 36);
  sn_module_release(model);
}

TEST(functions_take_attributes_and_defaults) { sn_module_release(checked_model("functions")); }

TEST(bad_files_say_what_is_wrong) {
  static const struct {
    const char *file;
    sn_status status;
    const char *text;
  } CASES[] = {{"bad_ops", SN_ERROR_UNSUPPORTED,
                "own.Missing, Absent, Cast (the data type string is not supported), Flatten with the attribute side"},
               {"bad_opset", SN_ERROR_UNSUPPORTED, "opset 99"},
               {"bad_order", SN_ERROR_FILE, "\"z\" is used before"},
               {"bad_twice", SN_ERROR_FILE, "\"y\" is set twice"},
               {"bad_recursion", SN_ERROR_FILE, "functions nest deeper"},
               {"bad_expansion", SN_ERROR_FILE, "functions expand past"},
               {"bad_nesting", SN_ERROR_FILE, "messages nest deeper"},
               {"bad_short", SN_ERROR_FILE, "\"w\": its shape needs 4398046511104 bytes, and it has 8"},
               {"bad_huge", SN_ERROR_FILE, "too large"}};
  for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++)
    assert_error(try_import(path_of(CASES[i].file)), CASES[i].status, CASES[i].text);
}

TEST(a_file_that_is_cut_off_is_refused) {
  size_t size;
  char *bytes = read_bytes(path_of("good_activations"), &size);
  for (size_t length = 0; length < size - 16; length += 7) { /* the list of opsets ends the file */
    write_bytes("cut.onnx", bytes, length);
    assert_int_equal(try_import("cut.onnx"), SN_ERROR_FILE);
  }
  free(bytes);
}

/* Writes a model whose weight is bytes 4 to 12 of the file `location`, a name of 7 letters. */
static const char *with_external_data(const char *path, const char *location) {
  size_t size, at = 0;
  char *bytes = read_bytes(path_of("bad_outside"), &size);
  while (memcmp(bytes + at, "../data", 7) != 0) at++;
  memcpy(bytes + at, location, 7); /* NOLINT(bugprone-not-null-terminated-result) */
  write_bytes(path, bytes, size);
  free(bytes);
  return path;
}

TEST(external_data_must_lie_in_the_folder) {
  static const float DATA[] = {1, 2, 3};
  write_bytes("data", DATA, sizeof DATA);
  write_bytes("a/b/inner", DATA, sizeof DATA);
  write_bytes("a/stumped", DATA, 8);
  sn_module *model = sn_import(test_device(), with_external_data("a/model", "b/inner"), NULL);
  assert_values(sn_forward(model, tensor_of(SN_DIMS(2), SN_F32, VALUES(10, 20))), 0, 12, 23);
  sn_module_release(model);
  assert_int_equal(symlink("../data", "a/leaving"), 0);
  assert_error(try_import(with_external_data("a/model", "../data")), SN_ERROR_FILE, "outside the model's folder");
  assert_error(try_import(with_external_data("a/model", "/absent")), SN_ERROR_FILE, "outside the model's folder");
  assert_error(try_import(with_external_data("a/model", "leaving")), SN_ERROR_FILE, "outside the model's folder");
  assert_error(try_import(with_external_data("a/model", "missing")), SN_ERROR_FILE, "missing: No such file");
  assert_error(try_import(with_external_data("a/model", "stumped")), SN_ERROR_FILE, "it ends at byte 8");
  /* As in Hugging Face's cache, the model and its data are links into one other folder. */
  with_external_data("blob", "leaving");
  assert_int_equal(symlink("../blob", "a/linked"), 0);
  assert_ok(try_import("a/linked"));
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(linear_layers_get_their_names_back),
                                     scoped_test(spelled_out_ops_are_recognized),
                                     scoped_test(a_query_that_sees_no_key_gets_no_gradient),
                                     scoped_test(a_query_with_only_infinite_masks_gets_nan_unless_the_file_guards_it),
                                     scoped_test(angles_on_the_axis_are_the_small_ops_unless_they_are_a_spectrums),
                                     scoped_test(arithmetic_on_shapes_stays_on_the_host),
                                     scoped_test(gradients_flow_through_loops_and_branches),
                                     scoped_test(functions_take_attributes_and_defaults),
                                     scoped_test(bad_files_say_what_is_wrong),
                                     scratch_test(a_file_that_is_cut_off_is_refused),
                                     scratch_test(external_data_must_lie_in_the_folder)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
