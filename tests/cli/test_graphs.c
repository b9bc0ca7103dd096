/* sinter run, and sinter inspect on a graph. */
#include "cli/tool.h"

#include <sinter/import.h>

static sn_status sum_and_difference(sn_tensor *const *inputs, size_t count, sn_tensor **outputs, void *weight) {
  (void)count;
  outputs[0] = sn_add(inputs[0], inputs[1]);
  outputs[1] = sn_mul(sn_sub(inputs[0], inputs[1]), weight);
  return SN_OK;
}

static void write_model(void) {
  sn_tensor *weight = floats(1, 10), *example = matrix(1, 2, 0, 0);
  sn_dict *weights = sn_dict_new();
  assert_ok(sn_dict_set(weights, "gain", weight));
  sn_onnx_options options = {.output_count = 2,
                             .input_names = (const char *[]){"b", "a"},
                             .output_names = (const char *[]){"sum", "difference"},
                             .weights = weights};
  assert_ok(sn_save_onnx_function("model.onnx", sum_and_difference, weight, LIST(example, example), &options));
  sn_dict_release(weights);
}

static void write_inputs(const char *path, bool npz, const char *first, const char *second, sn_dtype dtype) {
  sn_dict *inputs = sn_dict_new();
  if (second) assert_ok(sn_dict_set(inputs, second, matrix(2, 2, 1, 1, 1, 2)));
  assert_ok(sn_dict_set(inputs, first, sn_cast(matrix(2, 2, 5, 6, 7, 8), dtype)));
  assert_ok(npz ? sn_save_npz(path, inputs, false) : sn_save_safetensors(path, inputs));
  sn_dict_release(inputs);
}

/* Takes over the dict. */
static void check_outputs(sn_dict *outputs) {
  assert_values(sn_dict_get(outputs, "sum"), 0, 6, 7, 8, 10);
  assert_values(sn_dict_get(outputs, "difference"), 0, 4, 50, 6, 60);
  sn_dict_release(outputs);
}

TEST(run_takes_inputs_by_name_or_position) {
  require_library("Jansson");
  require_library("libzip");
  write_model();
  write_inputs("in.npz", true, "b", "a", SN_F32);
  const char *json = tool_succeed("run model.onnx --input in.npz --output out.safetensors --json")->out;
  assert_holds(json, "\"outputs\": [\"sum\", \"difference\"]");
  assert_true(json_number(json, "run_ms") > 0);
  check_outputs(sn_load_safetensors(test_device(), "out.safetensors"));
  write_inputs("in", false, "0", "1", SN_F32);
  assert_holds(tool_succeed("run model.onnx --input in --output out.npz")->out, "f32   [2, 2]               sum\n");
  check_outputs(sn_load_npz(test_device(), "out.npz"));
}

TEST(run_names_what_is_wrong) {
  require_library("Jansson");
  write_model();
  tool_refuse("run model.onnx --input in", 2, "--output is missing");
  tool_refuse("run model.onnx --input in --output out", 1, "in: cannot open");
  write_inputs("in", false, "b", NULL, SN_F32);
  tool_refuse("run model.onnx --input in --output out", 1, "\"a\"");
  write_inputs("in", false, "b", "c", SN_F32);
  tool_refuse("run model.onnx --input in --output out", 1, "\"c\"");
  write_inputs("in", false, "b", "a", SN_I32);
  tool_refuse("run model.onnx --input in --output out", 1, "i32");
  tool_refuse("run in --input model.onnx --output out", 1, "it is an ONNX model");
}

TEST(inspect_shows_inputs_outputs_and_ops) {
  write_model();
  const char *table = tool_succeed("inspect model.onnx")->out;
  assert_holds(table, "ONNX graph\ninputs:\nf32   [batch, 2]           b\n");
  assert_holds(table, "    1 Sub\n");
  assert_holds(table, "tensors:\nf32   [2]                  gain\n");
  const char *json = tool_succeed("inspect model.onnx --json")->out;
  assert_holds(json, "\"outputs\": [{\"name\": \"sum\", \"dtype\": \"f32\", \"shape\": [\"batch\", 2]}, ");
  assert_holds(json, "\"ops\": {\"Add\": 1, ");
  assert_holds(json, "}, \"tensors\": [{\"name\": \"gain\"");
}

int main(void) {
  const struct CMUnitTest tests[] = {scratch_test(run_takes_inputs_by_name_or_position),
                                     scratch_test(run_names_what_is_wrong),
                                     scratch_test(inspect_shows_inputs_outputs_and_ops)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
