/* The calls that save ONNX: capture the function, choose a row for each op, and write them in order. */
#include "export/ops.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  char text[32];
} short_name;

typedef struct {
  const export_row *row;
  bool stored; /* as its value */
  bool from_weights;
  bool needed;
} op_choice;

typedef struct {
  sn_onnx_options options;
  size_t input_count;
  int *axes;
  short_name *default_names; /* of the inputs and then the outputs */
  program p;
  op_choice *choices;
  wire *wires;
} exporter;

static sn_status out_of_host_memory(void) { return sn_fail(SN_ERROR_MEMORY, "out of host memory"); }

static const export_row *row_in(const export_row *table, const char *name) {
  while (table->name && strcmp(table->name, name) != 0) table++;
  return table->name ? table : NULL;
}

static const export_row *row_named(const char *name) {
  const export_row *row = row_in(export_arithmetic, name);
  if (!row) row = row_in(export_layers, name);
  return row ? row : row_in(export_movement, name);
}

static bool is_weight(const sn_captured_op *op) {
  return op->label && strcmp(op->name, "data") == 0 && op->label[0] && op->label[0] != '/';
}

/* A result that is the same for all inputs is stored if it cannot be written as ops, as data cannot. So is a small one,
 * such as a table of positions, unless it comes from the weights, which should stay in the file as they are. */
static void choose(const exporter *e) {
  enum { MOST_FOLDED = 1 << 16 };
  const sn_captured_op *ops = e->p.ops[0];
  for (size_t i = e->input_count; i < e->p.op_count; i++) {
    op_choice *choice = &e->choices[i];
    *choice = (op_choice){row_named(ops[i].name), .from_weights = is_weight(&ops[i])};
    for (size_t k = 0; k < ops[i].input_count; k++)
      choice->from_weights |= ops[i].inputs[k] != SN_NO_INPUT && e->choices[ops[i].inputs[k]].from_weights;
    if (!e->p.fixed[i]) continue;
    choice->stored =
        !choice->row || (ops[i].input_count && !choice->from_weights && sn_element_count(ops[i].value) <= MOST_FOLDED);
  }
  for (size_t i = 0; i < e->options.output_count; i++) e->choices[e->p.outputs[i]].needed = true;
  for (size_t i = e->p.op_count; i-- > 0;)
    for (size_t k = 0; k < ops[i].input_count && e->choices[i].needed && !e->choices[i].stored; k++)
      if (ops[i].inputs[k] != SN_NO_INPUT && !program_is_number(&e->p, ops[i].inputs[k]))
        e->choices[ops[i].inputs[k]].needed = true;
}

/* Names all the ops that cannot be written, each once. */
static sn_status check_choices(const exporter *e) {
  char names[512] = "", name[64];
  for (size_t i = e->input_count; i < e->p.op_count; i++) {
    const sn_captured_op *op = &e->p.ops[0][i];
    if (!e->choices[i].needed || e->choices[i].stored || e->choices[i].row || strcmp(op->name, "part") == 0) continue;
    if (strcmp(op->name, "data") == 0)
      return program_not_free("op %zu is a tensor from the host that differs from call to call", i);
    (void)snprintf(name, sizeof name, " %s,", op->label ? op->label : op->name);
    if (!strstr(names, name)) (void)snprintf(names + strlen(names), sizeof names - strlen(names), "%s", name);
  }
  if (!names[0]) return SN_OK;
  return sn_fail(SN_ERROR_UNSUPPORTED, "these ops cannot be written as ONNX:%.*s", (int)strlen(names) - 1, names);
}

/* Counts the inputs and then the outputs. */
static const char *port_name(const exporter *e, size_t port) {
  const char *const *given = port < e->input_count ? e->options.input_names : e->options.output_names;
  return given ? given[port < e->input_count ? port : port - e->input_count] : e->default_names[port].text;
}

static sn_status name_ports(const exporter *e) {
  size_t count = e->input_count + e->options.output_count;
  for (size_t i = 0; i < count; i++) {
    bool is_input = i < e->input_count;
    char *text = e->default_names[i].text;
    (void)snprintf(text, sizeof(short_name), "%s_%zu", is_input ? "input" : "output",
                   is_input ? i : i - e->input_count);
    if ((is_input ? e->input_count : e->options.output_count) == 1) *strchr(text, '_') = 0;
    const char *name = port_name(e, i);
    if (!name || !*name || *name == '/')
      return sn_fail(SN_ERROR_ARGUMENT, "the name of an input or output is NULL or empty, or begins with a slash");
    bool taken = sn_dict_has(e->options.weights, name);
    for (size_t k = 0; k < i; k++) taken |= strcmp(name, port_name(e, k)) == 0;
    if (taken)
      return sn_fail(SN_ERROR_ARGUMENT, "the name \"%s\" is used twice among the inputs, outputs and weights", name);
  }
  return SN_OK;
}

static wire write_one(const exporter *e, graph_writer *w, size_t place) {
  const sn_captured_op *op = &e->p.ops[0][place];
  const op_choice *choice = &e->choices[place];
  bool widens = !row_in(export_movement, op->name);
  export_step step = {w,        &e->p,
                      e->wires, place,
                      op,       choice->row ? choice->row->type : NULL,
                      widens,   widens ? working_dtype(op->dtype) : op->dtype};
  if (place < e->input_count) {
    affine_list shape = step_shape(&step);
    return write_input(w, port_name(e, place), op->dtype, &shape);
  }
  if (!choice->needed) return (wire){0};
  if (choice->stored) return write_tensor(w, is_weight(op) ? op->label : NULL, op->value);
  return choice->row ? write_cast(w, choice->row->write(&step), step.dtype, op->dtype) : step_refuse(&step, "as ONNX");
}

static sn_status write_file(const exporter *e, const char *path) {
  graph_writer w;
  writer_begin(&w, e->options.metadata);
  for (size_t i = 0; i < e->p.op_count && w.out.status == SN_OK; i++) e->wires[i] = write_one(e, &w, i);
  for (size_t i = 0; i < e->options.output_count && w.out.status == SN_OK; i++) {
    size_t place = e->p.outputs[i];
    affine_list shape;
    if (writer_check(&w, program_shape(&e->p, place, &shape)))
      write_output(&w, port_name(e, e->input_count + i), e->wires[place], e->p.ops[0][place].dtype, &shape);
  }
  writer_end(&w);
  sn_status status = w.out.status == SN_OK ? sn_save_bytes(path, w.out.bytes, w.out.size) : w.out.status;
  free(w.out.bytes);
  return status;
}

static sn_status read_axes(const exporter *e, sn_tensor *const *examples) {
  for (size_t i = 0; i < e->input_count; i++) {
    if (sn_check(examples[i]) != SN_OK) return sn_last_status();
    int rank = sn_rank(examples[i]), axis = e->options.batch_axes ? e->options.batch_axes[i] : 0;
    if (axis != SN_UNMAPPED && (axis < -rank || axis >= rank))
      return sn_fail(SN_ERROR_SHAPE, "example %zu has %d axes, so axis %d cannot be its batch", i, rank, axis);
    e->axes[i] = axis != SN_UNMAPPED && axis < 0 ? axis + rank : axis;
  }
  return SN_OK;
}

static sn_status run_exporter(exporter *e, const char *path, sn_traced_function *function, void *context,
                              sn_tensor *const *examples) {
  e->axes = calloc(e->input_count + 1, sizeof *e->axes);
  e->default_names = calloc(e->input_count + e->options.output_count, sizeof *e->default_names);
  if (!e->axes || !e->default_names) return out_of_host_memory();
  if (read_axes(e, examples) != SN_OK || name_ports(e) != SN_OK ||
      program_capture(&e->p, function, context, examples, e->axes, e->input_count, e->options.output_count,
                      e->options.weights) != SN_OK)
    return sn_last_status();
  e->choices = calloc(e->p.op_count + 1, sizeof *e->choices);
  e->wires = calloc(e->p.op_count + 1, sizeof *e->wires);
  if (!e->choices || !e->wires) return out_of_host_memory();
  choose(e);
  return check_choices(e) == SN_OK ? write_file(e, path) : sn_last_status();
}

static sn_status check_options(const sn_onnx_options *options) {
  enum { MOST_OUTPUTS = 4096 };
  for (size_t i = 0; i < sizeof options->reserved / sizeof *options->reserved; i++)
    if (options->reserved[i]) return sn_fail(SN_ERROR_ARGUMENT, "save_onnx: the reserved fields must be zero");
  if (options->output_count > MOST_OUTPUTS)
    return sn_fail(SN_ERROR_ARGUMENT, "save_onnx: output_count is %zu, and the limit is %d", options->output_count,
                   MOST_OUTPUTS);
  if (options->weights && sn_handle_check("dict", options->weights, "save_onnx") != SN_OK) return SN_ERROR_ARGUMENT;
  return options->metadata ? sn_handle_check("dict", options->metadata, "save_onnx") : SN_OK;
}

sn_status sn_save_onnx_function(const char *path, sn_traced_function *function, void *context,
                                sn_tensor *const *examples, size_t count, const sn_onnx_options *options) {
  exporter e = {.options = options ? *options : (sn_onnx_options){0}, .input_count = count};
  if (!path || !function || (count && !examples))
    return sn_fail(SN_ERROR_ARGUMENT, "save_onnx: %s is NULL", !path ? "path" : !function ? "function" : "examples");
  if (check_options(&e.options) != SN_OK) return SN_ERROR_ARGUMENT;
  if (!e.options.output_count) e.options.output_count = 1;
  sn_status status = run_exporter(&e, path, function, context, examples);
  program_free(&e.p);
  free(e.axes);
  free(e.default_names);
  free(e.choices);
  free(e.wires);
  return status == SN_OK ? SN_OK : sn_fail(status, "save_onnx: %s", sn_last_error());
}

typedef struct {
  sn_module *module;
  size_t output_count;
} module_call;

static sn_status call_module(sn_tensor *const *inputs, size_t count, sn_tensor **outputs, void *context) {
  const module_call *call = context;
  return sn_forward_many(call->module, inputs, count, outputs, call->output_count, NULL);
}

sn_status sn_save_onnx(const char *path, sn_module *module, sn_tensor *const *examples, size_t count,
                       const sn_onnx_options *options) {
  sn_onnx_options settings = options ? *options : (sn_onnx_options){0};
  sn_dict *state = sn_module_state_dict(module);
  if (!state) return sn_last_status();
  if (!settings.weights) settings.weights = state;
  module_call call = {module, settings.output_count ? settings.output_count : 1};
  sn_status status = sn_save_onnx_function(path, call_module, &call, examples, count, &settings);
  sn_dict_release(state);
  if (status != SN_OK && sn_module_is_training(module) &&
      (strstr(sn_last_error(), " random") || strstr(sn_last_error(), "assign")))
    sn_fail(status, "%s (the module is in training mode)", sn_last_error());
  return status;
}
