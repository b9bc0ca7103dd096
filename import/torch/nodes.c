/* Translating a graph's nodes and their arguments. */
#include "torch/reader.h"

#include <math.h>
#include <string.h>

/* These say where a tensor lies or which kernel to use, and do not change values. */
static const char IGNORED[] = "device pin_memory memory_format non_blocking cudnn_enabled cudnn_enable implicit "
                              "sparse_grad sparse requires_grad";
enum { STRIDED = 7 };

struct known_target {
  const aten_op *row;
  bool in_place;
};

static bool is(const char *a, const char *b) { return strcmp(a, b) == 0; }

const char *argument_name(const json_t *argument) {
  const char *kind;
  const json_t *inner = json_union(argument, &kind);
  if (is(kind, "as_optional_tensor")) inner = json_at(inner, "as_tensor");
  if (is(kind, "as_tensor") || is(kind, "as_optional_tensor")) return json_string_value(json_at(inner, "name"));
  return json_string_value(json_at(inner, "as_name"));
}

/* The name in an item of a list. */
static const char *item_name(const json_t *item) {
  const json_t *name = json_at(item, "name") ? json_at(item, "name") : json_at(item, "as_name");
  return name ? json_string_value(name) : argument_name(item);
}

/* None if it is no plain number. JSON has no infinities, so they come as texts. */
static import_value number_of(const json_t *json, bool real) {
  const char *kind = "", *text;
  if (json_is_object(json)) json = json_union(json, &kind);
  if (is(kind, "as_none") || is(kind, "as_name")) return value_none();
  if (json_is_boolean(json)) return value_of_bool(json_is_true(json));
  if (json_is_integer(json) && !real) return value_of_integer(json_integer_value(json));
  if (json_is_number(json)) return value_of_real(json_number_value(json), SN_F64);
  if (!aten_is_listed("Infinity -Infinity NaN", text = json_text(json))) return value_none();
  return value_of_real(text[0] == 'N' ? NAN : text[0] == 'I' ? INFINITY : -INFINITY, SN_F64);
}

static value_id item_value(torch_reader *reader, const torch_scope *scope, const json_t *item, bool real) {
  if (item_name(item)) return alias_value(reader, scope, alias_named(reader, scope, item_name(item)));
  import_value number = number_of(item, real);
  if (number.kind == VALUE_NUMBER) return model_add_constant(reader->model, number);
  if (!json_at(item, "as_none")) model_fail(reader->model, SN_ERROR_FILE, "an argument is not what its type says");
  return NO_VALUE;
}

static value_id list_value(torch_reader *reader, const torch_scope *scope, const json_t *list, bool real) {
  import_model *model = reader->model;
  size_t count = json_array_size(list);
  int64_t integers[SN_MAX_RANK];
  bool plain = !real && count > 0 && count <= SN_MAX_RANK;
  for (size_t i = 0; plain && i < count; i++) {
    plain = json_is_integer(json_array_get(list, i));
    integers[i] = json_integer_value(json_array_get(list, i));
  }
  if (plain) return model_add_integers(model, integers, count);
  value_id *items = model_allocate(model, count, sizeof *items);
  for (size_t i = 0; items && i < count; i++) items[i] = item_value(reader, scope, json_array_get(list, i), real);
  return items ? graph_apply(model, scope->graph, &LIST_OP, items, count) : NO_VALUE;
}

value_id argument_value(torch_reader *reader, const torch_scope *scope, const json_t *argument) {
  import_model *model = reader->model;
  const char *kind;
  const json_t *inner = json_union(argument, &kind);
  bool real = strstr(kind, "float");
  if (is(kind, "as_none")) return NO_VALUE;
  if (is(kind, "as_string")) return model_add_text(model, json_text(inner), strlen(json_text(inner)));
  if (is(kind, "as_scalar_type")) return model_add_constant(model, value_of_integer(torch_dtype(reader, inner)));
  if (aten_is_listed("as_tensor as_optional_tensor as_int as_float as_bool as_sym_int as_sym_float as_sym_bool", kind))
    return item_value(reader, scope, inner, real);
  if (aten_is_listed("as_tensors as_optional_tensors as_ints as_floats as_bools as_sym_ints as_sym_floats as_sym_bools",
                     kind))
    return list_value(reader, scope, inner, real);
  if (*kind)
    model_refuse(model, "arguments of the type %s", kind);
  else
    model_fail(model, SN_ERROR_FILE, "an argument has no type");
  return NO_VALUE;
}

static const json_t *argument_at(const json_t *node, size_t index) {
  return json_at(json_array_get(json_at(node, "inputs"), index), "arg");
}

/* A node's outputs are its results, with the items of a list in its place. Returns the name of one, which is NULL for a
 * result that is none, and counts them. */
static const char *output_name(const json_t *node, size_t index, size_t *count) {
  const json_t *results = json_at(node, "outputs");
  const char *kind;
  const json_t *list = json_array_size(results) == 1 ? json_union(json_array_get(results, 0), &kind) : NULL;
  if (count) *count = json_array_size(json_is_array(list) ? list : results);
  return json_is_array(list) ? item_name(json_array_get(list, index)) : argument_name(json_array_get(results, index));
}

static size_t output_count(const json_t *node) {
  size_t count;
  output_name(node, 0, &count);
  return count;
}

/* Gives the source's outputs new values, and sets those of `node`, which may be NULL. */
static void name_outputs(torch_reader *reader, torch_scope *scope, const json_t *source, import_node *node) {
  for (size_t i = 0, count = output_count(source); i < count; i++) {
    const char *name = output_name(source, i, NULL);
    value_id id = name ? model_add_value(reader->model) : NO_VALUE;
    if (node) node->outputs[i] = id;
    if (name) alias_set_name(reader, scope, name, alias_new(reader, id));
  }
}

/* The innermost entry of a node's stack of modules, which is "KEY,PATH,CLASS;KEY,PATH,CLASS...". */
static const char *module_path(import_model *model, const json_t *source) {
  const char *stack = json_text(json_at(json_at(source, "metadata"), "nn_module_stack"));
  const char *path = strchr(strrchr(stack, ';') ? strrchr(stack, ';') : stack, ',');
  return path ? model_copy_text(model, path + 1, strcspn(path + 1, ",")) : NULL;
}

static import_node *add_node(torch_reader *reader, const torch_scope *scope, const json_t *source, const import_op *op,
                             const value_id *inputs, size_t count) {
  import_model *model = reader->model;
  import_node *node = graph_add_node(model, scope->graph, op, count, output_count(source));
  if (!node) return NULL;
  const char *name = output_name(source, 0, NULL);
  memcpy(node->inputs, inputs, count * sizeof *inputs);
  node->name = name ? model_copy_text(model, name, strlen(name)) : NULL;
  node->module_path = op->flags & OP_VARIES ? module_path(model, source) : NULL;
  node->sets_autocast = scope->sets_autocast;
  node->autocast = scope->autocast;
  return node;
}

static bool begin_scope(torch_reader *reader, const json_t *argument, torch_scope *inner) {
  inner->source = json_at(json_at(argument, "as_graph"), "graph");
  inner->names = (name_table){0};
  if (!inner->source) return model_fail(reader->model, SN_ERROR_FILE, "an op lacks its subgraph");
  if (++inner->depth > MODEL_DEPTH_LIMIT)
    return model_fail(reader->model, SN_ERROR_UNSUPPORTED, "subgraphs are nested more than %d deep", MODEL_DEPTH_LIMIT);
  return inner->graph != NULL;
}

static torch_tensor *argument_tensor(torch_reader *reader, const torch_scope *scope, const json_t *argument) {
  const char *name = argument_name(argument);
  return name ? alias_named(reader, scope, name) : alias_new(reader, argument_value(reader, scope, argument));
}

/* Puts the nodes of a region's graph, which is argument `at` and has its operands after it, into the graph around it.
 */
static void inline_region(torch_reader *reader, torch_scope *scope, const json_t *source, size_t at,
                          torch_scope inner) {
  import_model *model = reader->model;
  if (!begin_scope(reader, argument_at(source, at), &inner)) return;
  const json_t *inputs = json_at(inner.source, "inputs"), *outputs = json_at(inner.source, "outputs");
  for (size_t i = 0; i < json_array_size(inputs); i++)
    alias_set_name(reader, &inner, argument_name(json_array_get(inputs, i)),
                   argument_tensor(reader, scope, argument_at(source, at + 1 + i)));
  size_t first_own = model->value_count;
  translate_nodes(reader, &inner);
  for (size_t i = 0; i < output_count(source) && model_is_sound(model); i++) {
    if (!output_name(source, i, NULL)) continue;
    torch_tensor *result = argument_tensor(reader, &inner, json_array_get(outputs, i));
    value_id value = alias_value(reader, &inner, result);
    if (inner.no_grad && result && result->first >= first_own)
      result->value = graph_apply(model, scope->graph, &DETACH_OP, &value, 1);
    alias_set_name(reader, scope, output_name(source, i, NULL), result);
  }
  names_free(&inner.names);
}

static void translate_grad_region(torch_reader *reader, torch_scope *scope, const json_t *source) {
  torch_scope inner = *scope;
  inner.no_grad = !json_is_true(json_at(argument_at(source, 0), "as_bool"));
  inline_region(reader, scope, source, 1, inner);
}

/* (device type, dtype, enabled, cache, graph, operands...). Autocast for a device that the model was not on did
 * nothing.
 */
static void translate_autocast_region(torch_reader *reader, torch_scope *scope, const json_t *source) {
  const char *device = json_text(json_at(argument_at(source, 0), "as_string"));
  const json_t *dtype = json_at(argument_at(source, 1), "as_scalar_type");
  const json_t *any = json_object_iter_value(json_object_iter(json_at(scope->source, "tensor_values")));
  bool enabled = json_is_true(json_at(argument_at(source, 2), "as_bool"));
  torch_scope inner = *scope;
  if (!enabled || is(device, json_text(json_at(json_at(any, "device"), "type")))) {
    inner.sets_autocast = true;
    inner.autocast = !enabled ? SN_F32 : dtype ? torch_dtype(reader, dtype) : is(device, "cpu") ? SN_BF16 : SN_F16;
  }
  inline_region(reader, scope, source, 4, inner);
}

static value_id translate_subgraph(torch_reader *reader, const torch_scope *scope, const json_t *argument) {
  import_model *model = reader->model;
  torch_scope inner = *scope;
  inner.graph = model_add_graph(model);
  if (!begin_scope(reader, argument, &inner)) return NO_VALUE;
  const json_t *inputs = json_at(inner.source, "inputs"), *outputs = json_at(inner.source, "outputs");
  size_t first = reader->tensor_count;
  for (size_t i = 0; i < json_array_size(inputs); i++)
    alias_set_name(reader, &inner, argument_name(json_array_get(inputs, i)),
                   alias_new(reader, graph_add_input(model, inner.graph)));
  size_t end = reader->tensor_count;
  translate_nodes(reader, &inner);
  for (size_t i = first; i < end; i++)
    if (reader->tensors[i]->version) model_refuse(model, "a branch or a loop that writes to its operands");
  for (size_t i = 0; i < json_array_size(outputs); i++)
    graph_add_output(model, inner.graph, argument_value(reader, &inner, json_array_get(outputs, i)));
  names_free(&inner.names);
  return model_add_subgraph(model, inner.graph);
}

static bool append_input(import_model *model, value_id **inputs, size_t *count, value_id id) {
  if ((*inputs = model_grow(model, *inputs, *count, sizeof id))) (*inputs)[(*count)++] = id;
  return *inputs != NULL;
}

/* Its arguments in order, with the items of lists in their place. */
static void translate_control(torch_reader *reader, torch_scope *scope, const json_t *source, const import_op *op) {
  value_id *inputs = NULL;
  size_t count = 0;
  for (size_t i = 0; argument_at(source, i); i++) {
    const char *kind;
    const json_t *argument = argument_at(source, i), *list = json_union(argument, &kind);
    for (size_t k = 0; k < (json_is_array(list) ? json_array_size(list) : 1); k++) {
      value_id id = json_is_array(list)    ? item_value(reader, scope, json_array_get(list, k), strstr(kind, "float"))
                    : is(kind, "as_graph") ? translate_subgraph(reader, scope, argument)
                                           : argument_value(reader, scope, argument);
      if (!append_input(reader->model, &inputs, &count, id)) return;
    }
  }
  if (!inputs) model_fail(reader->model, SN_ERROR_FILE, "%s has no arguments", op->name);
  name_outputs(reader, scope, source, inputs ? add_node(reader, scope, source, op, inputs, count) : NULL);
}

static known_target find_target(torch_reader *reader, const char *target) {
  uint32_t after = names_find(&reader->target_names, target, strlen(target));
  if (after) return reader->targets[after - 1];
  known_target found, *all = model_grow(reader->model, reader->targets, reader->target_count, sizeof found);
  found.row = aten_find(target, &found.in_place);
  if (!all) return found;
  all[reader->target_count++] = found;
  reader->targets = all;
  if (!names_set(&reader->target_names, target, strlen(target), (uint32_t)reader->target_count))
    model_check(reader->model, SN_ERROR_MEMORY);
  return found;
}

static const char *short_name(const char *target) { return target + (strncmp(target, "torch.ops.", 10) == 0 ? 10 : 0); }

enum { PARAMETER_LIMIT = 16 };

typedef struct {
  value_id values[PARAMETER_LIMIT];
  const char *self;      /* the name of the first, if it has one */
  const json_t *tensors; /* the list of that name */
} node_arguments;

static node_arguments read_arguments(torch_reader *reader, const torch_scope *scope, const json_t *source,
                                     const aten_op *row) {
  const char *target = json_text(json_at(source, "target"));
  bool by_position = strchr(row->op.name, '.');
  node_arguments found = {0};
  for (size_t i = 0; argument_at(source, i); i++) {
    const json_t *argument = argument_at(source, i);
    const char *name = json_text(json_at(json_array_get(json_at(source, "inputs"), i), "name"));
    int at = !by_position ? aten_parameter_position(row, name) : i < aten_parameter_count(row) ? (int)i : -1;
    bool harmless = json_at(argument, "as_none") || aten_is_listed(IGNORED, name) ||
                    json_integer_value(json_at(argument, "as_layout")) == STRIDED;
    if (at >= 0) found.values[at] = argument_value(reader, scope, argument);
    if (at >= 0 && is(name, "tensors")) found.tensors = json_at(argument, "as_tensors");
    if (at == 0) found.self = argument_name(argument);
    if (at < 0 && !harmless) model_refuse(reader->model, "%s with the argument %s", short_name(target), name);
  }
  return found;
}

static bool is_set(const import_model *model, const aten_op *row, const node_arguments *arguments, const char *name) {
  int at = aten_parameter_position(row, name);
  const import_value *given = at < 0 ? NULL : model_constant(model, arguments->values[at]);
  return given && given->kind == VALUE_NUMBER && value_real_at(given, 0) != 0;
}

static const char *ending(const model_weight *weight, const char *last) {
  const char *dot = weight ? strrchr(weight->name, '.') : NULL, *part = dot ? dot + 1 : weight ? weight->name : "";
  return is(part, last) ? part : NULL;
}

/* The weight `other` of the same module, if this one's name ends in `last`. */
static value_id sibling(import_model *model, value_id id, const char *last, const char *other) {
  const model_weight *weight = model_weight_of(model, id);
  const char *part = ending(weight, last);
  char name[MODEL_MESSAGE_SIZE];
  if (!weight || !part) return NO_VALUE;
  snprintf(name, sizeof name, "%.*s%s", (int)(part - weight->name), weight->name, other);
  return names_find(&model->weight_names, name, strlen(name));
}

/* PyTorch's batch norm layers count their batches outside the op, and only if they were exported in training mode. Here
 * the op does, so that the count follows the module's mode. */
static void add_batch_counter(import_model *model, const aten_op *row, node_arguments *arguments) {
  int at = aten_parameter_position(row, "(counter)");
  if (at >= 0) arguments->values[at] = sibling(model, arguments->values[3], "running_mean", "num_batches_tracked");
}

/* These ops write to their statistics themselves. */
static void note_statistics(torch_reader *reader, const aten_op *row, const node_arguments *arguments) {
  int mean = aten_parameter_position(row, "running_mean");
  for (int at = mean; mean >= 0 && at <= mean + 1; at++) archive_note_write(reader, arguments->values[at]);
}

static void note_mode(import_model *model, const aten_op *row, const node_arguments *arguments) {
  int mean = aten_parameter_position(row, "running_mean");
  /* A norm without running statistics uses the batch's in either mode. */
  if (mean < 0 || arguments->values[mean])
    model->training |= is_set(model, row, arguments, "train") || is_set(model, row, arguments, "dropout_p");
}

static void note_views(torch_reader *reader, torch_scope *scope, const json_t *source, const import_node *node,
                       const aten_op *row, const char *self) {
  const json_t *descriptions = json_at(scope->source, "tensor_values");
  torch_tensor *parent = alias_named(reader, scope, self);
  for (size_t i = 0; i < node->output_count && parent && model_is_sound(reader->model); i++) {
    const char *name = output_name(source, i, NULL);
    torch_tensor *result = name ? alias_named(reader, scope, name) : NULL;
    if (result && result != parent && !result->parent &&
        alias_is_shared(row->sharing, json_at(descriptions, self), json_at(descriptions, name)))
      alias_make_view(result, parent, node, i, json_at(descriptions, name));
  }
}

/* The node that made a list, which is among the last since it is an argument. */
static const import_node *list_before(const import_graph *graph, value_id list) {
  for (size_t i = graph->node_count, tried = 0; i-- > 0 && tried++ <= PARAMETER_LIMIT;)
    if (graph->nodes[i]->op == &LIST_OP && graph->nodes[i]->outputs[0] == list) return graph->nodes[i];
  return NULL;
}

static void note_views_of_items(torch_reader *reader, torch_scope *scope, const json_t *source, const import_node *node,
                                const node_arguments *arguments) {
  const aten_op *row = (const aten_op *)node->op;
  const json_t *descriptions = json_at(scope->source, "tensor_values");
  const import_node *list = list_before(scope->graph, node->inputs[aten_parameter_position(row, "tensors")]);
  const import_value *text = model_constant(reader->model, node->inputs[0]);
  const char *equation = text && text->kind == VALUE_TEXT ? text->text : "";
  for (size_t i = 0; list && list->input_count == node->output_count && i < node->output_count; i++) {
    const char *item = item_name(json_array_get(arguments->tensors, i)), *name = output_name(source, i, NULL);
    if (!item || !name ||
        (row->sharing == VIEWS_IF_NO_SUM &&
         !alias_is_unsummed(equation, json_at(descriptions, item), json_at(descriptions, name))))
      continue;
    torch_tensor *parent = alias_named(reader, scope, item), *result = alias_named(reader, scope, name);
    /* A damaged file may give one name to several of these. */
    if (!parent || !result || result->parent || parent->first >= list->outputs[0]) continue;
    alias_make_view(result, parent, node, i, json_at(descriptions, name));
    result->list = list;
  }
}

static void finish_in_place(torch_reader *reader, torch_scope *scope, const json_t *source, import_node *node,
                            torch_tensor *self) {
  import_model *model = reader->model;
  value_id result = node->outputs[0] = model_add_value(model);
  if (!node->op->unary)
    result = graph_apply(model, scope->graph, &CAST_LIKE_OP, (value_id[]){result, node->inputs[0]}, 2);
  alias_write(reader, scope, self, result);
  alias_set_name(reader, scope, output_name(source, 0, NULL), self);
}

static void translate_op(torch_reader *reader, torch_scope *scope, const json_t *source, known_target target) {
  import_model *model = reader->model;
  const aten_op *row = target.row;
  node_arguments arguments = read_arguments(reader, scope, source, row);
  add_batch_counter(model, row, &arguments);
  note_mode(model, row, &arguments);
  note_statistics(reader, row, &arguments);
  torch_tensor *self = arguments.self ? alias_named(reader, scope, arguments.self) : NULL;
  if (target.in_place && (!self || output_count(source) != 1 || !output_name(source, 0, NULL))) {
    model_fail(model, SN_ERROR_FILE, "%s_ has no tensor to write to", row->op.name);
    return;
  }
  if (target.in_place && is(row->op.name, "add") &&
      sibling(model, self->weight, "num_batches_tracked", "running_mean")) {
    alias_set_name(reader, scope, output_name(source, 0, NULL), self);
    return;
  }
  const import_op *op = is(row->op.name, "linear") ? &LINEAR_OP : &row->op;
  if (is(row->op.name, "embedding")) op = &EMBEDDING_OP;
  if (is_set(model, row, &arguments, "scale_grad_by_freq"))
    model_refuse(model, "aten.%s with scale_grad_by_freq", row->op.name);
  if (row->sharing == VIEWS_STORAGE && self &&
      !alias_is_row_major(json_at(json_at(scope->source, "tensor_values"), arguments.self)))
    model_refuse(model, "aten.%s of a tensor that is not contiguous, or starts inside another", row->op.name);
  import_node *node = add_node(reader, scope, source, op, arguments.values, aten_parameter_count(row));
  if (!node) return;
  /* As unsqueeze_ and detach_ do. */
  bool reshapes_itself = target.in_place && row->sharing != COPIES && row->sharing != KEEPS_OR_DROPS;
  if (target.in_place && !reshapes_itself) {
    finish_in_place(reader, scope, source, node, self);
    return;
  }
  name_outputs(reader, scope, source, node);
  if (row->sharing == VIEWS_ITEMS || row->sharing == VIEWS_IF_NO_SUM)
    note_views_of_items(reader, scope, source, node, &arguments);
  else if (self && row->sharing != COPIES && !is_set(model, row, &arguments, "copy"))
    note_views(reader, scope, source, node, row, arguments.self);
  if (reshapes_itself)
    alias_set_name(reader, scope, arguments.self, alias_named(reader, scope, output_name(source, 0, NULL)));
}

void translate_nodes(torch_reader *reader, torch_scope *scope) {
  const json_t *nodes = json_at(scope->source, "nodes");
  if (!json_is_array(nodes)) model_fail(reader->model, SN_ERROR_FILE, "a graph has no list of nodes");
  for (size_t i = 0; i < json_array_size(nodes) && model_is_sound(reader->model); i++) {
    const json_t *source = json_array_get(nodes, i);
    const char *name = json_text(json_at(source, "target")), *op = short_name(name);
    known_target target = find_target(reader, name);
    if (target.row) {
      translate_op(reader, scope, source, target);
    } else if (is(op, "higher_order.wrap_with_set_grad_enabled")) {
      translate_grad_region(reader, scope, source);
    } else if (is(op, "higher_order.wrap_with_autocast")) {
      translate_autocast_region(reader, scope, source);
    } else if (is(op, "higher_order.cond") || is(op, "higher_order.while_loop")) {
      translate_control(reader, scope, source, is(op, "higher_order.cond") ? &COND_OP : &WHILE_OP);
    } else {
      model_refuse(reader->model, "%s", *op ? op : "an op without a name");
      for (size_t k = 0; argument_at(source, k); k++)
        if (json_at(argument_at(source, k), "as_graph")) translate_subgraph(reader, scope, argument_at(source, k));
      name_outputs(reader, scope, source, NULL);
    }
  }
}
