/* From the file's graphs, which name their values, to the model's, which number them. A call of a function is replaced
 * by the function's nodes. */
#include "onnx/structure/host.h"
#include "onnx/translation.h"

#include <inttypes.h>
#include <string.h>

enum {
  NEWEST_OPSET = 29,
  MOST_PORTS = 1 << 16,
  MOST_LISTED = 256,       /* attributes of a node or a function, and opsets */
  MOST_EXPANSION = 1 << 26 /* what calls of functions may add, in bytes of names, with 128 more for each node */
};

/* The names that a graph or a call of a function has set. */
typedef struct scope scope;
struct scope {
  name_table names;   /* to value_id + 1, since a function's input may be absent */
  const scope *outer; /* whose names it sees too */
  proto_opsets opsets;
  /* Within a function: the node that called it, and where that stands. */
  const proto_function *function;
  const proto_node *call;
  const scope *caller;
};

typedef struct {
  const onnx_op *row;
  const import_op *op; /* the row's, with its host form */
  uint32_t other;      /* the position plus one of another row of this name */
} known_op;

typedef struct {
  translation *shared;
  import_model *model;
  name_table op_names, functions; /* to positions plus one */
  known_op *ops;
  size_t op_count, expansion;
  int depth, calls; /* the graphs and functions, and the functions alone, that are being translated */
} translator;

static bool same(const char *a, const char *b) { return strcmp(a, b) == 0; }

static const char *domain_of(const char *domain) { return same(domain, "ai.onnx") ? "" : domain; }

static void set_name(translator *t, name_table *table, const char *name, uint32_t number) {
  if (!names_set(table, name, strlen(name), number)) model_check(t->model, SN_ERROR_MEMORY);
}

static uint32_t find_name(const name_table *table, const char *name) { return names_find(table, name, strlen(name)); }

static void add_table(translator *t, const onnx_op *rows) {
  for (; rows->op.name && model_is_sound(t->model); rows++) {
    known_op *ops = model_grow(t->model, t->ops, t->op_count, sizeof *ops);
    if (!ops) return;
    t->ops = ops;
    ops[t->op_count++] = (known_op){rows, NULL, find_name(&t->op_names, rows->op.name)};
    set_name(t, &t->op_names, rows->op.name, (uint32_t)t->op_count);
  }
}

typedef struct {
  char text[512];
} op_name;

/* "Relu", "com.example.Block" or "com.example.Block:overload". */
static op_name name_op(translator *t, const char *domain, const char *type, const char *overload) {
  op_name name;
  domain = domain_of(domain);
  if (snprintf(name.text, sizeof name.text, "%s%s%s%s%s", domain, *domain ? "." : "", type, *overload ? ":" : "",
               overload) >= (int)sizeof name.text)
    model_fail(t->model, SN_ERROR_FILE, "an op's name is longer than the limit of %zu bytes", sizeof name.text - 1);
  return name;
}

static void add_functions(translator *t, const proto_model *file) {
  for (size_t i = 0; i < file->functions.count && model_is_sound(t->model); i++) {
    const proto_function *function = &file->functions.at[i];
    op_name name = name_op(t, function->domain, function->name, function->overload);
    const char *copy = model_copy_text(t->model, name.text, strlen(name.text));
    if (find_name(&t->functions, name.text))
      model_fail(t->model, SN_ERROR_FILE, "the function %s is defined twice", name.text);
    if (function->opset_import.count > MOST_LISTED || function->attribute_proto.count > MOST_LISTED)
      model_fail(t->model, SN_ERROR_FILE, "the function %s has more than %d attributes or opsets", name.text,
                 MOST_LISTED);
    if (copy) set_name(t, &t->functions, copy, (uint32_t)i + 1);
  }
}

/* 0 if the file does not say. */
static int64_t opset_of(const scope *in, const char *domain) {
  for (; in; in = in->caller)
    for (size_t i = 0; i < in->opsets.count; i++)
      if (same(domain_of(in->opsets.at[i].domain), domain_of(domain))) return in->opsets.at[i].version;
  return 0;
}

static known_op *find_op(translator *t, const char *name, int64_t opset) {
  known_op *best = NULL;
  for (uint32_t at = find_name(&t->op_names, name); at; at = t->ops[at - 1].other)
    if (t->ops[at - 1].row->since <= opset && (!best || t->ops[at - 1].row->since > best->row->since))
      best = &t->ops[at - 1];
  if (best && !best->op) best->op = with_host_form(t->model, &best->row->op);
  return best;
}

static void charge(translator *t, size_t bytes) {
  if (t->calls && (t->expansion += bytes) > MOST_EXPANSION)
    model_fail(t->model, SN_ERROR_FILE, "its functions expand past the limit of %d MiB", MOST_EXPANSION >> 20);
}

static void define(translator *t, scope *in, const char *name, value_id value) {
  charge(t, 8 + strlen(name));
  if (!*name) return;
  if (find_name(&in->names, name)) model_fail(t->model, SN_ERROR_FILE, "the value \"%s\" is set twice", name);
  set_name(t, &in->names, name, value + 1);
}

static value_id look_up(translator *t, const scope *in, const char *name) {
  charge(t, 8 + strlen(name));
  if (!*name) return NO_VALUE;
  for (; in; in = in->outer) {
    uint32_t found = find_name(&in->names, name);
    if (found) return found - 1;
  }
  return model_fail(t->model, SN_ERROR_FILE, "the value \"%s\" is used before anything sets it", name);
}

static void describe_port(translator *t, const proto_value_info *info, sn_import_port *port) {
  import_model *model = t->model;
  const proto_type *type = info->type;
  port->name = model_copy_text(model, info->name, strlen(info->name));
  if ((port->optional = type && type->optional_type)) type = type->optional_type->elem_type;
  if ((port->is_list = type && type->sequence_type)) type = type->sequence_type->elem_type;
  const proto_tensor_type *tensor = type ? type->tensor_type : NULL;
  if (!tensor) return;
  port->has_dtype = tensor->elem_type != 0;
  if (port->has_dtype && !onnx_dtype(tensor->elem_type, &port->dtype))
    model_refuse(model, "an input or output (%s)", sn_last_error());
  port->has_shape = tensor->shape && tensor->shape->dim.count <= SN_MAX_RANK;
  for (size_t i = 0; port->has_shape && i < tensor->shape->dim.count; i++) {
    const proto_dimension *dim = &tensor->shape->dim.at[i];
    port->shape.at[port->shape.count++] = dim->dim_value.count && dim->dim_value.at[0] >= 0 ? dim->dim_value.at[0] : -1;
    if (*dim->dim_param) port->size_names[i] = model_copy_text(model, dim->dim_param, strnlen(dim->dim_param, 256));
  }
}

static sn_import_port *describe_outputs(translator *t, const proto_graph *graph) {
  sn_import_port *ports = model_allocate(t->model, graph->output.count, sizeof *ports);
  for (size_t i = 0; ports && i < graph->output.count; i++) describe_port(t, &graph->output.at[i], &ports[i]);
  return ports;
}

static void translate_nodes(translator *t, scope *in, proto_nodes nodes, import_graph *graph);

/* An input that has an initializer is no input but a weight. */
static import_graph *translate_graph(translator *t, const scope *outer, const proto_graph *from, bool is_main) {
  import_model *model = t->model;
  import_graph *graph = model_add_graph(model);
  if (!graph) return NULL;
  if (from->input.count + from->output.count > MOST_PORTS)
    model_fail(model, SN_ERROR_FILE, "a graph has more than the limit of %d inputs and outputs", MOST_PORTS);
  if (is_main) model->inputs = model_allocate(model, from->input.count, sizeof *model->inputs);
  scope in = *outer;
  in.names = (name_table){0};
  in.outer = outer;
  if (from->sparse_initializer.end) model_refuse(model, "sparse initializers");
  for (size_t i = 0; i < from->initializer.count && model_is_sound(model); i++)
    define(t, &in, from->initializer.at[i].name, add_initializer(t->shared, &from->initializer.at[i]));
  for (size_t i = 0; i < from->input.count && model_is_sound(model); i++) {
    const proto_value_info *input = &from->input.at[i];
    if (find_name(&in.names, input->name)) continue;
    if (is_main) describe_port(t, input, &model->inputs[graph->input_count]);
    define(t, &in, input->name, graph_add_input(model, graph));
  }
  translate_nodes(t, &in, from->node, graph);
  for (size_t i = 0; i < from->output.count && model_is_sound(model); i++)
    graph_add_output(model, graph, look_up(t, &in, from->output.at[i].name));
  names_free(&in.names);
  return graph;
}

static proto_attribute *find_attribute(translator *t, proto_attributes list, const char *name) {
  charge(t, list.count * (1 + strlen(name)));
  for (size_t i = 0; i < list.count; i++)
    if (same(list.at[i].name, name)) return &list.at[i];
  return NULL;
}

/* Follows references to the attributes of enclosing functions. Sets `*in` to where the attribute is written. NULL if it
 * turns out to be absent. */
static proto_attribute *resolve(translator *t, const scope **in, proto_attribute *attribute) {
  if (!*attribute->ref_attr_name) return attribute;
  const scope *inner = *in;
  if (!inner->function) {
    model_fail(t->model, SN_ERROR_FILE, "the attribute %s refers to a function's outside of any", attribute->name);
    return NULL;
  }
  proto_attribute *given = find_attribute(t, inner->call->attribute, attribute->ref_attr_name);
  *in = inner->caller;
  if (given && (given = resolve(t, in, given))) return given;
  *in = inner;
  return find_attribute(t, inner->function->attribute_proto, attribute->ref_attr_name);
}

static value_id add_texts(import_model *model, proto_texts texts) {
  import_value list = value_new_list(texts.count);
  if (list.kind == VALUE_NONE) return model_check(model, sn_last_status());
  for (size_t i = 0; i < texts.count; i++)
    list.block->items[i] =
        (import_value){.kind = VALUE_TEXT, .text = model_copy_text(model, texts.at[i], strlen(texts.at[i]))};
  value_id id = model_add_constant(model, list);
  value_release(&list);
  return id;
}

static value_id make_attribute(translator *t, const char *op, const proto_attribute *a) {
  import_model *model = t->model;
  switch (a->type) {
  case PROTO_FLOAT: return model_add_constant(model, value_of_real(a->f, SN_F32));
  case PROTO_INT: return model_add_constant(model, value_of_integer(a->i));
  case PROTO_STRING: return model_add_text(model, a->s, strlen(a->s));
  case PROTO_FLOATS: return model_add_reals(model, a->floats.at, a->floats.count, SN_F32);
  case PROTO_INTS: return model_add_integers(model, a->ints.at, a->ints.count);
  case PROTO_STRINGS: return add_texts(model, a->strings);
  case PROTO_TYPE: return model_add_text(model, "", 0); /* only Optional has one, and does not need it */
  case PROTO_TENSOR:
    if (a->t) return add_constant_tensor(t->shared, a->t);
    break;
  default: break;
  }
  model_refuse(model, "%s with the attribute %s of type %" PRId64, op, a->name, a->type);
  return NO_VALUE;
}

static void translate_attributes(translator *t, const scope *in, const proto_node *from, import_node *node) {
  import_model *model = t->model;
  for (size_t i = 0; i < from->attribute.count && model_is_sound(model); i++) {
    const scope *home = in;
    const char *name = from->attribute.at[i].name;
    proto_attribute *attribute = resolve(t, &home, &from->attribute.at[i]);
    charge(t, 32 + strlen(name));
    if (find_attribute(t, from->attribute, name) != &from->attribute.at[i])
      model_fail(model, SN_ERROR_FILE, "%s has the attribute %s twice", from->op_type, name);
    if (attribute && attribute->type == PROTO_GRAPH && attribute->g) {
      charge(t, attribute->g->output.count * sizeof(sn_import_port) + attribute->g->input.count * 64);
      node_add_attribute(model, node, name, model_add_subgraph(model, translate_graph(t, home, attribute->g, false)));
      if (same(name, "body") && !node->settings) node->settings = describe_outputs(t, attribute->g);
    } else if (attribute) {
      if (!attribute->made) attribute->made = make_attribute(t, from->op_type, attribute);
      if (attribute->made) node_add_attribute(model, node, name, attribute->made);
    }
  }
}

static void expand_function(translator *t, scope *in, const proto_node *call, const proto_function *function,
                            import_graph *graph) {
  if (call->input.count > function->input.count || call->output.count > function->output.count) {
    model_fail(t->model, SN_ERROR_FILE, "a call of the function %s has too many inputs or outputs", function->name);
    return;
  }
  t->calls++;
  scope inner = {.opsets = function->opset_import, .function = function, .call = call, .caller = in};
  for (size_t i = 0; i < function->input.count && model_is_sound(t->model); i++)
    define(t, &inner, function->input.at[i], i < call->input.count ? look_up(t, in, call->input.at[i]) : NO_VALUE);
  translate_nodes(t, &inner, function->node, graph);
  for (size_t i = 0; i < call->output.count && model_is_sound(t->model); i++)
    if (*call->output.at[i]) define(t, in, call->output.at[i], look_up(t, &inner, function->output.at[i]));
  names_free(&inner.names);
  t->calls--;
}

/* The dotted name of the PyTorch module that made a node, or NULL. torch.onnx.export lists the modules around it, as in
 * "['', 'blocks.0', 'blocks.0.qkv', 'linear']". Its older exporter names it "/blocks/blocks.0/qkv/MatMul". */
static const char *module_path_of(translator *t, const proto_node *node) {
  import_model *model = t->model;
  for (size_t i = 0; i < node->metadata_props.count; i++) {
    wire_span value = node->metadata_props.at[i].value;
    char text[4096] = "";
    if (!same(node->metadata_props.at[i].key, "pkg.torch.onnx.name_scopes") || value.end - value.at >= sizeof text ||
        !wire_copy(&t->shared->file->wire, value, text))
      continue;
    const char *quotes[4] = {NULL}, *at = text;
    for (; (at = strchr(at, '\'')); quotes[3] = at++) memmove((void *)quotes, quotes + 1, 3 * sizeof *quotes);
    if (quotes[0]) return model_copy_text(model, quotes[0] + 1, (size_t)(quotes[1] - quotes[0] - 1));
  }
  char *path = node->name[0] == '/' ? model_allocate(model, strlen(node->name), 1) : NULL;
  size_t used = 0;
  for (const char *part = node->name + 1, *end; path && (end = strchr(part, '/')); part = end + 1) {
    size_t length = (size_t)(end - part);
    if (strncmp(part, end + 1, length) == 0 && end[1 + length] == '.') continue;
    if (used) path[used++] = '.';
    memcpy(path + used, part, length);
    used += length;
  }
  return path;
}

/* Constant and Identity need no node. Returns the value that stands for the node's output, or NO_VALUE. */
static value_id without_node(translator *t, const import_node *node, const char *output) {
  if (same(node->op->name, "Identity")) return copy_initializer(t->shared, node->inputs[0], output);
  if (!same(node->op->name, "Constant") || node->attribute_count != 1) return NO_VALUE;
  const import_value *value = model_constant(t->model, node->attributes[0].value);
  bool is_numbers = value && (value->kind == VALUE_TENSOR || value_is_host(value));
  return is_numbers && strncmp(node->attributes[0].name, "value", 5) == 0 ? node->attributes[0].value : NO_VALUE;
}

/* NULL if the op is refused. */
static const import_op *choose_op(translator *t, const proto_node *from, const char *name, int64_t opset) {
  const known_op *known = opset <= NEWEST_OPSET ? find_op(t, name, opset) : NULL;
  if (!known && opset > NEWEST_OPSET && !*domain_of(from->domain))
    model_refuse(t->model, "those of opset %" PRId64 " (the newest that it knows is %d)", opset, NEWEST_OPSET);
  else if (!known && find_name(&t->op_names, name))
    model_refuse(t->model, "%s of opset %" PRId64, name, opset);
  else if (!known)
    model_refuse(t->model, "%s", name);
  else if (from->input.count < (size_t)known->row->least_inputs || from->input.count > (size_t)known->row->most_inputs)
    model_fail(t->model, SN_ERROR_FILE, "%s \"%s\" cannot have %zu inputs", name, from->name, from->input.count);
  return known ? known->op : NULL;
}

static void translate_node(translator *t, scope *in, const proto_node *from, import_graph *graph) {
  import_model *model = t->model;
  op_name name = name_op(t, from->domain, from->op_type, from->overload);
  charge(t, 128 + strlen(from->name));
  if (from->attribute.count > MOST_LISTED)
    model_fail(model, SN_ERROR_FILE, "%s has more than %d attributes", name.text, MOST_LISTED);
  uint32_t function = find_name(&t->functions, name.text);
  if (function && (*domain_of(from->domain) || !find_name(&t->op_names, name.text))) {
    expand_function(t, in, from, &t->shared->file->model.functions.at[function - 1], graph);
    return;
  }
  int64_t opset = opset_of(in, from->domain);
  import_node *node =
      graph_add_node(model, graph, choose_op(t, from, name.text, opset), from->input.count, from->output.count);
  if (!node) return;
  node->version = (int)opset;
  for (size_t i = 0; i < from->input.count; i++) node->inputs[i] = look_up(t, in, from->input.at[i]);
  translate_attributes(t, in, from, node);
  value_id direct = node->op && from->output.count == 1 ? without_node(t, node, from->output.at[0]) : NO_VALUE;
  if (direct) {
    graph->node_count--;
    define(t, in, from->output.at[0], direct);
    return;
  }
  const char *label = *from->name || !from->output.count ? from->name : from->output.at[0];
  node->name = model_copy_text(model, label, strnlen(label, 256));
  node->module_path = t->calls ? NULL : module_path_of(t, from);
  for (size_t i = 0; i < from->output.count; i++)
    define(t, in, from->output.at[i], node->outputs[i] = *from->output.at[i] ? model_add_value(model) : NO_VALUE);
}

static void translate_nodes(translator *t, scope *in, proto_nodes nodes, import_graph *graph) {
  if (t->depth++ > MODEL_DEPTH_LIMIT)
    model_fail(t->model, SN_ERROR_FILE, "subgraphs and functions nest deeper than the limit of %d", MODEL_DEPTH_LIMIT);
  for (size_t i = 0; i < nodes.count && model_is_sound(t->model); i++) translate_node(t, in, &nodes.at[i], graph);
  t->depth--;
}

void translate_main_graph(translation *shared) {
  import_model *model = shared->model;
  const proto_model *file = &shared->file->model;
  translator t = {.shared = shared, .model = model};
  if (!file->opset_import.count || file->opset_import.count > MOST_LISTED)
    model_fail(model, SN_ERROR_FILE, "not a .pt2 file or an ONNX model, or a damaged one: it lists %zu opsets",
               file->opset_import.count);
  add_table(&t, ONNX_SHAPE_OPS);
  add_table(&t, ONNX_SEQUENCE_OPS);
  add_table(&t, ONNX_CONTROL_OPS);
  for (const onnx_op *const *table = ONNX_TENSOR_TABLES; *table; table++) add_table(&t, *table);
  add_functions(&t, file);
  scope outside = {.opsets = file->opset_import};
  model->main = translate_graph(&t, &outside, file->graph, true);
  model->outputs = describe_outputs(&t, file->graph);
  names_free(&t.op_names);
  names_free(&t.functions);
}
