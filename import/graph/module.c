/* A model as a module: making it, checking a call's inputs, and describing it. */
#include "graph/call.h"
#include "graph/finish.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char KIND[] = "ImportedModel";

const import_model *model_of(const sn_module *module, const char *call) {
  if (sn_handle_check("module", module, call) != SN_OK) return NULL;
  const char *kind = sn_module_kind(module);
  if (kind && strcmp(kind, KIND) == 0 && sn_module_data(module)) return *(const import_model **)sn_module_data(module);
  sn_fail(SN_ERROR_ARGUMENT, "%s: expected a module from sn_import, not %s", call, kind ? kind : "this one");
  return NULL;
}

typedef struct {
  char text[40 * SN_MAX_RANK];
} shape_text;

static shape_text spell_shape(sn_dims shape, const char *const *names) {
  shape_text out = {"["};
  size_t used = 1;
  for (int i = 0; i < shape.count; i++) {
    const char *comma = i ? ", " : "", *name = names && names[i] ? names[i] : "any";
    used += (size_t)(shape.at[i] < 0 ? snprintf(out.text + used, 36, "%s%.32s", comma, name)
                                     : snprintf(out.text + used, 36, "%s%" PRId64, comma, shape.at[i]));
  }
  out.text[used] = ']';
  return out;
}

static bool fits_shape(const sn_import_port *port, sn_dims shape) {
  bool fits = shape.count == port->shape.count;
  for (int i = 0; fits && i < shape.count; i++) fits = port->shape.at[i] < 0 || port->shape.at[i] == shape.at[i];
  return fits || !port->has_shape;
}

/* A module that has been cast takes floats of the stored dtype as well as of its own. */
static sn_status take_input(const import_model *model, const sn_import_port *port, sn_tensor *x, import_value *value) {
  if (!x) return port->optional ? SN_OK : sn_fail(SN_ERROR_ARGUMENT, "the input \"%s\" is missing", port->name);
  if (sn_check(x) != SN_OK) return sn_last_status();
  if (port->is_list) return sn_fail(SN_ERROR_UNSUPPORTED, "the input \"%s\" is a sequence of tensors", port->name);
  sn_dtype dtype = sn_dtype_of(x), now = sn_dtype_of(model->witness);
  sn_dtype wanted = !port->has_dtype ? dtype : port->dtype == model->stored_dtype ? now : port->dtype;
  if (dtype != wanted && dtype != port->dtype)
    return sn_fail(SN_ERROR_DTYPE, "the input \"%s\" is %s, but the model takes %s", port->name, sn_dtype_name(dtype),
                   sn_dtype_name(wanted));
  if (!fits_shape(port, sn_shape(x)))
    return sn_fail(SN_ERROR_SHAPE, "the input \"%s\" is %s, but the model was exported for %s", port->name,
                   spell_shape(sn_shape(x), NULL).text, spell_shape(port->shape, port->size_names).text);
  if (sn_device_of(x) != sn_device_of(model->witness))
    return sn_fail(SN_ERROR_DEVICE, "the input \"%s\" is on %s, but the model is on %s", port->name,
                   sn_device_name(sn_device_of(x)), sn_device_name(sn_device_of(model->witness)));
  /* The run keeps and releases its values, which would take the caller's own handle from its scope. */
  bool as_it_is = sn_dtype_size(wanted) < sn_dtype_size(dtype) || dtype == wanted;
  *value = value_of_tensor(as_it_is ? sn_share(x) : sn_cast(x, wanted));
  return sn_check(value->tensor);
}

/* The outputs are retained. */
static sn_status run_on_tensors(const import_model *model, sn_tensor *const *inputs, size_t input_count,
                                import_value *values, size_t output_count) {
  const import_graph *graph = model->main;
  if (input_count > graph->input_count || output_count > graph->output_count)
    return sn_fail(SN_ERROR_ARGUMENT, "the model has %zu inputs and %zu outputs, but the call has %zu and %zu",
                   graph->input_count, graph->output_count, input_count, output_count);
  import_value *given = values + graph->output_count;
  sn_scope *scope = sn_scope_begin();
  sn_status status = SN_OK;
  for (size_t i = 0; status == SN_OK && i < graph->input_count; i++)
    status = take_input(model, &model->inputs[i], inputs && i < input_count ? inputs[i] : NULL, &given[i]);
  if (status == SN_OK) status = model_run(model, given, values);
  for (size_t i = 0; status == SN_OK && i < output_count; i++)
    if (values[i].kind != VALUE_TENSOR)
      status = sn_fail(SN_ERROR_UNSUPPORTED, "the output \"%s\" is %s, not a tensor", model->outputs[i].name,
                       value_kind_name(values[i].kind));
  sn_scope_return(scope, NULL);
  return status;
}

sn_status sn_import_run(sn_module *module, sn_tensor *const *inputs, size_t input_count, sn_tensor **outputs,
                        size_t output_count) {
  if (!outputs && output_count) return sn_fail(SN_ERROR_ARGUMENT, "import_run: outputs is NULL");
  const import_model *model = model_of(module, "import_run");
  size_t count = model ? model->main->output_count : 0;
  import_value *values = model ? calloc(count + model->main->input_count + 1, sizeof *values) : NULL;
  sn_status status = values  ? run_on_tensors(model, inputs, input_count, values, output_count)
                     : model ? sn_fail(SN_ERROR_MEMORY, "import_run: out of host memory")
                             : SN_ERROR_ARGUMENT;
  for (size_t i = 0; values && status == SN_OK && i < output_count; i++)
    if ((status = sn_check(outputs[i] = sn_share(values[i].tensor))) != SN_OK)
      for (size_t k = 0; k <= i; k++) sn_release(outputs[k]);
  for (size_t i = 0; status != SN_OK && i < output_count; i++) outputs[i] = sn_last_error_tensor();
  for (size_t i = 0; values && i < count; i++) value_release(&values[i]);
  free(values);
  return status;
}

static sn_status find_inputs(const import_model *model, const sn_dict *dict, sn_tensor **inputs) {
  sn_dict *unused = sn_dict_select(dict, "");
  if (!unused) return sn_last_status();
  for (size_t i = 0; i < model->main->input_count; i++) {
    char position[24];
    snprintf(position, sizeof position, "%zu", i);
    const char *name = sn_dict_has(dict, model->inputs[i].name) ? model->inputs[i].name : position;
    if (sn_dict_remove(unused, name)) inputs[i] = sn_dict_get(dict, name);
  }
  sn_status status = SN_OK;
  if (sn_dict_count(unused))
    status = sn_fail(SN_ERROR_ARGUMENT, "the model has no input \"%s\", or it is given twice", sn_dict_name(unused, 0));
  sn_dict_release(unused);
  return status;
}

sn_dict *sn_import_run_dict(sn_module *module, const sn_dict *inputs) {
  const import_model *model = model_of(module, "import_run_dict");
  if (!model || sn_handle_check("dict", inputs, "import_run_dict") != SN_OK) return NULL;
  size_t in = model->main->input_count, out = model->main->output_count;
  sn_tensor **tensors = (sn_tensor **)calloc(in + out + 1, sizeof(sn_tensor *));
  if (!tensors) {
    sn_fail(SN_ERROR_MEMORY, "import_run_dict: out of host memory");
    return NULL;
  }
  sn_scope *scope = sn_scope_begin();
  sn_dict *outputs = sn_dict_new();
  sn_status status = outputs ? find_inputs(model, inputs, tensors) : SN_ERROR_MEMORY;
  if (status == SN_OK) status = sn_import_run(module, tensors, in, tensors + in, out);
  for (size_t i = 0; status == SN_OK && i < out; i++)
    status = sn_dict_set(outputs, model->outputs[i].name, tensors[in + i]);
  sn_scope_return(scope, NULL);
  free((void *)tensors);
  if (status == SN_OK) return outputs;
  sn_dict_release(outputs);
  return NULL;
}

size_t sn_import_input_count(const sn_module *module) {
  const import_model *model = model_of(module, "import_input_count");
  return model ? model->main->input_count : 0;
}

size_t sn_import_output_count(const sn_module *module) {
  const import_model *model = model_of(module, "import_output_count");
  return model ? model->main->output_count : 0;
}

const sn_import_port *sn_import_input(const sn_module *module, size_t index) {
  const import_model *model = model_of(module, "import_input");
  return model && index < model->main->input_count ? &model->inputs[index] : NULL;
}

const sn_import_port *sn_import_output(const sn_module *module, size_t index) {
  const import_model *model = model_of(module, "import_output");
  return model && index < model->main->output_count ? &model->outputs[index] : NULL;
}

const char *sn_import_op(const sn_module *module, size_t index, size_t *count) {
  const import_model *model = model_of(module, "import_op");
  bool found = model && index < model->op_count;
  if (count) *count = found ? model->ops[index].count : 0;
  return found ? model->ops[index].name : NULL;
}

const char *sn_import_format(const sn_module *module) {
  const import_model *model = model_of(module, "import_format");
  return model ? model->format : NULL;
}

/* How many of a graph's inputs or outputs sn_forward_many can pass. */
static size_t passed(size_t count) {
  return count < 1 ? 1 : count > SN_MAX_MODULE_TENSORS ? SN_MAX_MODULE_TENSORS : count;
}

static sn_status forward(sn_module *module, sn_tensor *const *inputs, sn_tensor **outputs, const void *settings) {
  if (settings) return sn_fail(SN_ERROR_ARGUMENT, "forward: an imported model takes no settings");
  const import_graph *graph = (*(const import_model **)sn_module_data(module))->main;
  return sn_import_run(module, inputs, passed(graph->input_count), outputs, passed(graph->output_count));
}

static void count_op(import_model *model, import_node *node, void *positions) {
  const char *name = node->op->name;
  uint32_t after = names_find(positions, name, strlen(name));
  if (!after) {
    op_count *ops = model_grow(model, model->ops, model->op_count, sizeof *ops);
    if (!ops) return;
    ops[model->op_count].name = name;
    model->ops = ops;
    after = (uint32_t)++model->op_count;
    if (!names_set(positions, name, strlen(name), after)) model_check(model, SN_ERROR_MEMORY);
  }
  model->ops[after - 1].count++;
}

static sn_dtype commonest_float(const import_model *model) {
  static const sn_dtype FLOATS[] = {SN_F32, SN_F16, SN_BF16, SN_F64};
  size_t counts[4] = {0}, best = 0;
  for (size_t i = 0; i < model->weight_count; i++) {
    const import_value *weight = &model->values[model->weights[i].value].value;
    for (size_t k = 0; k < 4; k++)
      if (model->weights[i].role == WEIGHT_PARAMETER && value_dtype(weight) == FLOATS[k])
        counts[k] += value_count(weight);
  }
  for (size_t k = 1; k < 4; k++)
    if (counts[k] > counts[best]) best = k;
  return FLOATS[best];
}

static void release_model(void *model) { model_free(model); }

sn_module *model_finish(import_model *model) {
  const import_graph *graph = model->main;
  sn_module *module = sn_module_begin_many(KIND, forward, passed(graph ? graph->input_count : 0),
                                           passed(graph ? graph->output_count : 0));
  if (!sn_module_own(module, model, release_model)) return sn_module_end(module, NULL, 0);
  if (!model->main && !model_is_refused(model)) model_fail(model, SN_ERROR_FILE, "the file has no graph");
  if (model_is_sound(model)) model->stored_dtype = commonest_float(model);
  if (model->main) model_fold(model);
  if (model_is_refused(model) && model->status != SN_ERROR_MEMORY) {
    model->status = SN_OK; /* any other failure may only follow from what is missing */
    model_fail(model, SN_ERROR_UNSUPPORTED, "Sinter lacks %zu of the ops that it uses: %s", model->refused.count,
               model->refusals);
  }
  model_schedule(model);
  model_build_modules(model, module);
  name_table positions = {0};
  if (model_is_sound(model) && model->main) graph_visit(model, model->main, count_op, &positions);
  names_free(&positions);
  if (model_is_sound(model))
    sn_module_set_description(module, "%s", model->format);
  else
    sn_module_fail(module, model->status, "%s", model->failure);
  bool training = model->training;
  module = sn_module_end(module, (const void *)&model, sizeof(import_model *));
  if (!module || sn_module_set_training(module, training) == SN_OK) return module;
  sn_module_release(module);
  return NULL;
}
