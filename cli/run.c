/* sinter run: runs an imported graph on the tensors in a file. */
#include "base/clock.h"
#include "commands.h"
#include "flags.h"
#include "text.h"

#include <sinter/import.h>
#include <stdlib.h>

typedef struct {
  const char *input_path, *output_path;
  sn_device *device;
  sn_module *model;
  sn_dict *inputs, *outputs;
  double run_ms;
} graph_run;

static sn_dict *load_inputs(sn_device *device, const char *path) {
  if (!path) return sn_dict_new();
  return ends_with(path, ".npz") ? sn_load_npz(device, path) : sn_load_safetensors(device, path);
}

/* All at once, since they share most of their work. */
static sn_status evaluate(sn_device *device, const sn_dict *dict) {
  size_t count = sn_dict_count(dict);
  sn_tensor **tensors = (sn_tensor **)calloc(count + 1, sizeof(sn_tensor *));
  if (!tensors) return sn_fail(SN_ERROR_MEMORY, "out of host memory");
  for (size_t i = 0; i < count; i++) tensors[i] = sn_dict_get(dict, sn_dict_name(dict, i));
  sn_status status = sn_eval(tensors, count);
  free((void *)tensors);
  return status == SN_OK ? sn_synchronize(device) : status;
}

static sn_status run(graph_run *r, const command_line *line) {
  if (!(r->device = open_flagged_device(line, "auto")) || !(r->inputs = load_inputs(r->device, r->input_path)) ||
      !(r->model = sn_import(r->device, line->operands[0], NULL)) || evaluate(r->device, r->inputs) != SN_OK)
    return sn_last_status();
  double started = clock_seconds();
  if (!(r->outputs = sn_import_run_dict(r->model, r->inputs)) || evaluate(r->device, r->outputs) != SN_OK)
    return sn_last_status();
  r->run_ms = 1000 * (clock_seconds() - started);
  return ends_with(r->output_path, ".npz") ? sn_save_npz(r->output_path, r->outputs, false)
                                           : sn_save_safetensors(r->output_path, r->outputs);
}

static void report_json(const graph_run *r) {
  printf("{\"device\": \"%s\", \"outputs\": [", sn_device_name(r->device));
  for (size_t i = 0; i < sn_dict_count(r->outputs); i++) {
    if (i) printf(", ");
    put_json_string(stdout, sn_dict_name(r->outputs, i));
  }
  putchar(']');
  put_json_figures(stdout, &(json_figure){"run_ms", r->run_ms}, 1);
  printf("}\n");
}

static void report_table(const graph_run *r) {
  for (size_t i = 0; i < sn_dict_count(r->outputs); i++) {
    sn_tensor *x = sn_dict_get(r->outputs, sn_dict_name(r->outputs, i));
    put_tensor_line(stdout, sn_dtype_name(sn_dtype_of(x)), spell_shape(sn_shape(x)).text, sn_dict_name(r->outputs, i));
  }
  printf("%.4g ms on %s\n", r->run_ms, sn_device_name(r->device));
}

int command_run(int argc, char **argv) {
  graph_run r = {0};
  flag flags[] = {
      {"--input", "IN", "safetensors or .npz, with each input under its name or as 0, 1, ...", .text = &r.input_path},
      {"--output", "OUT", "where the outputs go, as safetensors or .npz", .text = &r.output_path}};
  command_line line = {.usage = "sinter run FILE --input IN --output OUT [flags]",
                       .summary = "Runs an ONNX model or a torch.export archive (.pt2) once, and saves its outputs.",
                       .flags = flags,
                       .flag_count = COUNT(flags),
                       .operand = "FILE"};
  int exit_status;
  if (!parse_flags(&line, argc, argv, &exit_status)) return exit_status;
  if (!r.output_path) {
    sn_fail(SN_ERROR_ARGUMENT, "--output is missing; usage: %s", line.usage);
    return report_failure(EXIT_USAGE);
  }
  sn_scope *scope = sn_scope_begin();
  sn_scope_set_grad(scope, false);
  if (run(&r, &line) == SN_OK)
    (line.json ? report_json : report_table)(&r);
  else
    exit_status = report_failure(EXIT_FAILURE);
  sn_scope_end(scope);
  sn_dict_release(r.inputs);
  sn_dict_release(r.outputs);
  sn_module_release(r.model);
  sn_device_close(r.device);
  return exit_status;
}
