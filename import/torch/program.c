/* An exported program as a whole: its signature says which of the graph's inputs are weights, constants or the user's,
 * and which outputs are new values of buffers. */
#include "torch/torch.h"

#if defined(SINTER_HAS_ZIP) && defined(SINTER_HAS_JANSSON)
#include "torch/reader.h"

#include "text/json.h"

#include <stdlib.h>

enum { SCHEMA_MAJOR = 8 };

typedef struct {
  torch_reader *reader;
  torch_scope scope;
  const json_t *weights, *constants; /* the entries of the two config files */
  const json_t **descriptions;       /* of the user's inputs */
  torch_tensor **weight_tensors;     /* for each of the model's weights */
} program_reader;

static char *copy_name(import_model *model, const char *text, size_t limit) {
  return model_copy_text(model, text, strnlen(text, limit));
}

/* The name of a size that is one symbol, which the file spells "Symbol('s0', ...)". */
static const char *symbol_name(import_model *model, const json_t *size) {
  const char *text = json_text(json_at(json_at(size, "as_expr"), "expr_str"));
  return strncmp(text, "Symbol('", 8) == 0 ? copy_name(model, text + 8, strcspn(text + 8, "'")) : NULL;
}

static const json_t *description_of(const program_reader *self, const json_t *argument) {
  return json_at(argument, "as_tensor") && argument_name(argument)
             ? json_at(json_at(self->scope.source, "tensor_values"), argument_name(argument))
             : NULL;
}

/* A Python number is passed as a tensor of rank 0. */
static sn_import_port make_port(program_reader *self, const json_t *argument, const char *name) {
  import_model *model = self->reader->model;
  const json_t *description = description_of(self, argument), *sizes = json_at(description, "sizes");
  sn_import_port port = {.name = copy_name(model, name, SIZE_MAX), .has_dtype = description, .has_shape = true};
  if (description) port.dtype = torch_dtype(self->reader, json_at(description, "dtype"));
  if (json_array_size(sizes) > SN_MAX_RANK) model_refuse(model, "tensors of more than %d axes", SN_MAX_RANK);
  for (size_t i = 0; i < json_array_size(sizes) && i < SN_MAX_RANK; i++) {
    const json_t *size = json_array_get(sizes, i), *fixed = json_at(size, "as_int");
    port.shape.at[port.shape.count++] = fixed && json_integer_value(fixed) >= 0 ? json_integer_value(fixed) : -1;
    port.size_names[i] = symbol_name(model, size);
  }
  return port;
}

static void add_user_input(program_reader *self, const json_t *argument) {
  import_model *model = self->reader->model;
  const char *name = argument_name(argument);
  size_t at = model->main->input_count;
  if (!name) return; /* its value was fixed by the export */
  model->inputs[at] = make_port(self, argument, name);
  self->descriptions[at] = description_of(self, argument);
  alias_set_name(self->reader, &self->scope, name, alias_new(self->reader, graph_add_input(model, model->main)));
}

static void add_stored_input(program_reader *self, const json_t *spec, const char *key, weight_role role) {
  torch_reader *reader = self->reader;
  const char *name = json_text(json_at(spec, key));
  bool is_constant = strcmp(key, "tensor_constant_name") == 0, in_weights = json_at(self->weights, name);
  const json_t *entry = json_at(in_weights ? self->weights : self->constants, name);
  if (!entry) model_fail(reader->model, SN_ERROR_FILE, "the archive has no tensor \"%s\"", name);
  value_id id = archive_add_tensor(reader, in_weights ? "data/weights/" : "data/constants/", entry,
                                   is_constant ? NULL : name, role);
  torch_tensor *tensor = alias_new(reader, id);
  model_weight *weight = model_weight_of(reader->model, id);
  if (tensor) tensor->attribute = is_constant;
  if (tensor && weight) {
    tensor->weight = id;
    /* A write under one name of a buffer shows under its others. */
    size_t index = (size_t)(weight - reader->model->weights);
    self->weight_tensors[index] = tensor;
    if (role != WEIGHT_PARAMETER && self->weight_tensors[weight->first]) tensor = self->weight_tensors[weight->first];
    weight->precise = role != WEIGHT_PARAMETER;
    weight->frozen = json_is_false(json_at(json_at(entry, "tensor_meta"), "requires_grad"));
  }
  alias_set_name(reader, &self->scope, json_string_value(json_at(json_at(spec, "arg"), "name")), tensor);
}

static void add_inputs(program_reader *self, const json_t *specs) {
  import_model *model = self->reader->model;
  model->inputs = model_allocate(model, json_array_size(specs), sizeof *model->inputs);
  self->descriptions = (const json_t **)model_allocate(model, json_array_size(specs), sizeof(json_t *));
  self->weight_tensors = (torch_tensor **)model_allocate(model, json_array_size(specs), sizeof(torch_tensor *));
  for (size_t i = 0; i < json_array_size(specs) && model_is_sound(model); i++) {
    const char *kind;
    const json_t *spec = json_union(json_array_get(specs, i), &kind);
    if (strcmp(kind, "user_input") == 0)
      add_user_input(self, json_at(spec, "arg"));
    else if (strcmp(kind, "parameter") == 0)
      add_stored_input(self, spec, "parameter_name", WEIGHT_PARAMETER);
    else if (strcmp(kind, "buffer") == 0)
      add_stored_input(self, spec, "buffer_name",
                       json_is_false(json_at(spec, "persistent")) ? WEIGHT_UNSAVED_BUFFER : WEIGHT_BUFFER);
    else if (strcmp(kind, "tensor_constant") == 0)
      add_stored_input(self, spec, "tensor_constant_name", WEIGHT_UNSAVED_BUFFER);
    else if (strcmp(kind, "constant_input") != 0)
      model_refuse(model, "inputs of the kind %s", kind);
  }
}

/* Parses JSON that the file holds in a string, as the value of "it". NULL if it is none. */
static json_t *parse_inner(import_model *model, const char *text) {
  size_t size = strlen(text) + sizeof "{\"it\":}";
  char *object = malloc(size);
  if (object) snprintf(object, size, "{\"it\":%s}", text);
  json_t *json = object ? parse_json_object(object, size - 1, 0, "the structure of the outputs") : NULL;
  if (!object || (!json && sn_last_status() == SN_ERROR_MEMORY))
    model_fail(model, SN_ERROR_MEMORY, "out of host memory");
  free(object);
  return json;
}

/* If the model returns a flat dict or a dataclass, its keys as "it". Otherwise NULL. */
static json_t *output_keys(import_model *model, const json_t *graph_module) {
  const json_t *signature = json_at(json_array_get(json_at(graph_module, "module_call_graph"), 0), "signature");
  json_t *parsed = parse_inner(model, json_text(json_at(signature, "out_spec")));
  const json_t *tree = json_array_get(json_at(parsed, "it"), 1), *children = json_at(tree, "children_spec");
  json_t *keys = parse_inner(model, json_text(json_at(tree, "context")));
  const json_t *list = json_at(keys, "it");
  if (json_is_array(json_array_get(list, 0))) { /* a dataclass lists its fields, and then those that are None */
    json_object_set(keys, "it", json_array_get(list, 0));
    list = json_at(keys, "it");
  }
  bool flat = json_array_size(list) == json_array_size(children);
  for (size_t i = 0; flat && i < json_array_size(children); i++)
    flat = json_is_null(json_at(json_array_get(children, i), "type")) && json_is_string(json_array_get(list, i));
  json_decref(parsed);
  if (!flat) json_decref(keys);
  return flat ? keys : NULL;
}

static void add_user_output(program_reader *self, const json_t *argument, const json_t *key) {
  import_model *model = self->reader->model;
  if (json_at(argument, "as_none")) return;
  char numbered[32];
  snprintf(numbered, sizeof numbered, "output_%zu", model->main->output_count);
  model->outputs[model->main->output_count] = make_port(self, argument, key ? json_text(key) : numbered);
  value_id value = argument_value(self->reader, &self->scope, argument);
  if (!description_of(self, argument)) value = graph_apply(model, model->main, &NUMBER_RESULT_OP, &value, 1);
  graph_add_output(model, model->main, value);
}

static void assign_buffer(torch_reader *reader, value_id buffer, value_id value) {
  archive_note_write(reader, buffer);
  import_node *node = graph_add_node(reader->model, reader->model->main, &ASSIGN_OP, 2, 0);
  if (!node) return;
  node->inputs[0] = buffer;
  node->inputs[1] = value;
}

static void add_outputs(program_reader *self, const json_t *graph_module) {
  import_model *model = self->reader->model;
  const json_t *specs = json_at(json_at(graph_module, "signature"), "output_specs");
  json_t *keys = output_keys(model, graph_module);
  model->outputs = model_allocate(model, json_array_size(specs), sizeof *model->outputs);
  for (size_t i = 0, users = 0; i < json_array_size(specs) && model_is_sound(model); i++) {
    const char *kind;
    const json_t *spec = json_union(json_array_get(specs, i), &kind);
    const char *buffer = json_text(json_at(spec, "buffer_name"));
    torch_tensor *changed =
        *buffer ? alias_named(self->reader, &self->scope, json_text(json_at(json_at(spec, "arg"), "name"))) : NULL;
    if (strcmp(kind, "user_output") == 0)
      add_user_output(self, json_at(spec, "arg"), json_array_get(json_at(keys, "it"), users++));
    else if (changed) /* a decomposed program returns its buffers' new values */
      assign_buffer(self->reader, names_find(&model->weight_names, buffer, strlen(buffer)),
                    alias_value(self->reader, &self->scope, changed));
    else if (strcmp(kind, "user_input_mutation") != 0)
      model_refuse(model, "outputs of the kind %s", kind);
  }
  json_decref(keys);
}

static void translate_program(program_reader *self, const json_t *program) {
  torch_reader *reader = self->reader;
  import_model *model = reader->model;
  const json_t *graph_module = json_at(program, "graph_module");
  json_int_t major = json_integer_value(json_at(json_at(program, "schema_version"), "major"));
  if (major != SCHEMA_MAJOR)
    model_fail(model, SN_ERROR_UNSUPPORTED, "its schema has the version %lld, and Sinter reads %d", (long long)major,
               SCHEMA_MAJOR);
  self->scope = (torch_scope){.source = json_at(graph_module, "graph"), .graph = model->main = model_add_graph(model)};
  if (!model->main) return;
  add_inputs(self, json_at(json_at(graph_module, "signature"), "input_specs"));
  size_t input_count = reader->tensor_count;
  if (model_is_sound(model)) add_size_checks(reader, program, self->descriptions);
  translate_nodes(reader, &self->scope);
  add_outputs(self, graph_module);
  for (size_t i = 0; i < input_count; i++) {
    const torch_tensor *input = reader->tensors[i];
    if (input->version && input->weight) assign_buffer(reader, input->weight, input->value);
    if (input->version && input->attribute) model_refuse(model, "a write to a tensor attribute that is no buffer");
  }
  names_free(&self->scope.names);
}

void torch_read(import_model *model, const char *path) {
  torch_reader reader = {.model = model};
  model->format = "torch.export";
  if (archive_open(&reader, path)) {
    json_t *weights = archive_json(&reader, "data/weights/model_weights_config.json");
    json_t *constants = archive_json(&reader, "data/constants/model_constants_config.json");
    json_t *program = archive_json(&reader, "models/model.json");
    program_reader self = {
        .reader = &reader, .weights = json_at(weights, "config"), .constants = json_at(constants, "config")};
    if (model_is_sound(model)) translate_program(&self, program);
    names_free(&reader.target_names);
    json_decref(program);
    json_decref(constants);
    json_decref(weights);
    archive_read_tensors(&reader);
  }
  archive_close(&reader);
}
#else
void torch_read(import_model *model, const char *path) {
  (void)path;
  model_fail(model, SN_ERROR_UNSUPPORTED,
             "torch.export archives need libzip and Jansson, and Sinter was built without");
}
#endif
