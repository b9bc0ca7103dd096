#include "commands.h"
#include "flags.h"
#include "inspect_gguf.h"
#include "inspect_graph.h"
#include "text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static sn_dict *dict_of_one(const char *name, sn_tensor *x) {
  sn_dict *dict = sn_dict_new();
  if (dict && sn_dict_set(dict, name, x) == SN_OK) return dict;
  sn_dict_release(dict);
  return NULL;
}

static sn_dict *load_by_ending(sn_device *device, const char *path, const sn_csv_options *csv, bool values) {
  if (ends_with(path, ".npy")) return dict_of_one("array", sn_load_npy(device, path));
  if (ends_with(path, ".npz")) return sn_load_npz(device, path);
  if (has_table_ending(path)) return sn_load_csv(device, path, csv);
  if (has_image_ending(path)) return dict_of_one("image", sn_load_image(device, path, NULL));
  if (ends_with(path, "-ubyte") || ends_with(path, "-ubyte.gz") || ends_with(path, ".idx") ||
      ends_with(path, ".idx.gz"))
    return dict_of_one("array", sn_load_idx(device, path));
  if (values) return sn_load_safetensors(device, path);
  sn_safetensors *file = sn_safetensors_open(path);
  sn_dict *outline = file ? sn_safetensors_outline(file) : NULL;
  sn_safetensors_close(file);
  return outline;
}

static sn_status show_json(const sn_module *graph, const sn_dict *dict, bool values) {
  sn_status status = SN_OK;
  putchar('{');
  if (graph) show_graph_json(graph);
  printf("\"tensors\": [");
  for (size_t i = 0; i < sn_dict_count(dict) && status == SN_OK; i++) {
    sn_tensor *x = sn_dict_get(dict, sn_dict_name(dict, i));
    printf("%s{\"name\": ", i ? ", " : "");
    put_json_string(stdout, sn_dict_name(dict, i));
    printf(", \"dtype\": \"%s\", \"shape\": %s", sn_dtype_name(sn_dtype_of(x)), spell_shape(sn_shape(x)).text);
    if (values) status = put_json_values(stdout, x);
    putchar('}');
  }
  printf("], \"metadata\": {");
  const char *key;
  for (size_t i = 0; (key = sn_dict_metadata_key(dict, i)); i++) {
    if (i) printf(", ");
    put_json_string(stdout, key);
    printf(": ");
    put_json_string(stdout, sn_dict_metadata(dict, key));
  }
  printf("}}\n");
  return status;
}

static sn_status show_table(const sn_module *graph, const sn_dict *dict, bool values) {
  if (graph) show_graph_table(graph);
  int64_t elements = 0;
  int64_t bytes = 0;
  for (size_t i = 0; i < sn_dict_count(dict); i++) {
    sn_tensor *x = sn_dict_get(dict, sn_dict_name(dict, i));
    elements += sn_element_count(x);
    bytes += sn_element_count(x) * (int64_t)sn_dtype_size(sn_dtype_of(x));
    put_tensor_line(stdout, sn_dtype_name(sn_dtype_of(x)), spell_shape(sn_shape(x)).text, sn_dict_name(dict, i));
    if (values && sn_print(stdout, x, NULL) != SN_OK) return sn_last_status();
  }
  printf("%zu tensor%s, %" PRId64 " elements, %" PRId64 " bytes\n", sn_dict_count(dict),
         sn_dict_count(dict) == 1 ? "" : "s", elements, bytes);
  const char *key;
  for (size_t i = 0; (key = sn_dict_metadata_key(dict, i)); i++) {
    printf("%s  ", i ? "" : "metadata:\n");
    put_plain(stdout, key);
    printf(": ");
    put_plain(stdout, sn_dict_metadata(dict, key));
    putchar('\n');
  }
  return SN_OK;
}

static sn_status show_tensors(sn_device *device, const char *path, const sn_csv_options *csv, bool json, bool values) {
  bool is_graph = ends_with(path, ".onnx") || ends_with(path, ".pt2");
  sn_module *graph = is_graph ? sn_import(device, path, NULL) : NULL;
  sn_dict *dict = graph ? sn_module_state_dict(graph) : NULL;
  if (!is_graph) dict = load_by_ending(device, path, csv, values);
  sn_status status = dict ? (json ? show_json : show_table)(graph, dict, values) : sn_last_status();
  sn_dict_release(dict);
  sn_module_release(graph);
  return status;
}

int command_inspect(int argc, char **argv) {
  bool values = false;
  csv_flags csv = {0};
  flag flags[] = {{"--values", NULL, "show the values too", .on = &values}, CSV_FLAGS(&csv)};
  command_line line = {
      .usage = "sinter inspect FILE [flags]",
      .summary = "Shows the names, shapes, dtypes and metadata in a safetensors, GGUF or PyTorch file, a shard\n"
                 "index or a model folder, or by its ending in an npy, npz, IDX, CSV, PNG, JPEG or WebP file.\n"
                 "Of an .onnx or .pt2 file it also shows the inputs, outputs and ops.",
      .flags = flags,
      .flag_count = COUNT(flags),
      .operand = "FILE"};
  int exit_status;
  if (!parse_flags(&line, argc, argv, &exit_status)) return exit_status;
  sn_csv_options options = csv_options_of(&csv);
  options.allow_missing = true;
  sn_device *device = open_flagged_device(&line, "cpu");
  sn_scope *scope = sn_scope_begin();
  const char *path = line.operands[0];
  if (!device || (sn_is_gguf(path) ? show_gguf(device, path, line.json, values)
                                   : show_tensors(device, path, &options, line.json, values)) != SN_OK)
    exit_status = report_failure(EXIT_FAILURE);
  sn_scope_end(scope);
  sn_device_close(device);
  return exit_status;
}
