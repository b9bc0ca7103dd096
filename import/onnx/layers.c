/* Finds linear and embedding layers, so that they become real modules, which can be quantized or given LoRA.
 *
 * PyTorch exports most linear layers as a MatMul by the transposed weight, under a name that it makes up. Such a weight
 * is turned back as it is read, and gets its name back from the node's module or from the bias. */
#include "onnx/translation.h"

#include <string.h>

enum { LONGEST_NAME = 512 };

static bool ends_with(const char *name, const char *end) {
  return strlen(name) > strlen(end) && strcmp(name + strlen(name) - strlen(end), end) == 0;
}

static initializer *floats_of(const translation *t, value_id id, int rank) {
  initializer *found = initializer_of(t, id);
  return found && sn_dtype_is_float(found->dtype) && found->shape.count == rank ? found : NULL;
}

static bool rename_within(translation *t, initializer *it, const char *module, size_t length, const char *leaf) {
  char name[LONGEST_NAME + 16];
  snprintf(name, sizeof name, "%.*s.%s", (int)length, module, leaf);
  return length && length <= LONGEST_NAME && rename_initializer(t, it, name);
}

/* The length of the name of the module that it belongs to, if its own is `leaf`, and otherwise 0. */
static size_t module_length(const initializer *it, const char *leaf) {
  return ends_with(it->name, leaf) ? strlen(it->name) - strlen(leaf) : 0;
}

static void name_weight(translation *t, initializer *weight, const initializer *bias, const char *path) {
  if (module_length(weight, ".weight")) return;
  /* The bias knows better than the path, which lacks a wrapper's prefix. But exporters also merge equal biases. */
  if (bias && has_one_use(t, bias->placeholder) &&
      rename_within(t, weight, bias->name, module_length(bias, ".bias"), "weight"))
    return;
  if (path && is_generated_name(weight->name) && rename_within(t, weight, path, strlen(path), "weight")) return;
  if (bias && rename_within(t, weight, bias->name, module_length(bias, ".bias"), "weight")) return;
  rename_within(t, weight, weight->name, strlen(weight->name), "weight");
}

/* Whether the bias has the name that the weight's layer would give it, or can take that name. */
static bool joins(translation *t, initializer *bias, const initializer *weight) {
  size_t length = module_length(weight, ".weight");
  if (!length) return false;
  if (module_length(bias, ".bias") == length && strncmp(bias->name, weight->name, length) == 0) return true;
  return is_generated_name(bias->name) && has_one_use(t, bias->placeholder) &&
         rename_within(t, bias, weight->name, length, "bias");
}

static initializer *bias_for(const translation *t, value_id id, const initializer *weight) {
  initializer *bias = floats_of(t, id, 1);
  return bias && bias->dtype == weight->dtype && bias->shape.at[0] == weight->shape.at[weight->transposed] ? bias
                                                                                                           : NULL;
}

static bool is_plain_transpose(const translation *t, const import_node *node) {
  const import_value *perm = node_attribute_value(t->model, node, "perm");
  if (!perm) return node->attribute_count == 0;
  return perm->kind == VALUE_ARRAY && value_count(perm) == 2 && value_integer_at(perm, 0) == 1 &&
         value_integer_at(perm, 1) == 0;
}

/* A matrix that the model itself calls a weight, as GPT-2's are, keeps its layout and so is no layer's. */
static void find_product(translation *t, import_node *node) {
  const import_node *transpose = made_by(t, node->inputs[1], "Transpose");
  initializer *weight = floats_of(t, transpose ? transpose->inputs[0] : node->inputs[1], 2);
  if (!weight || (transpose && !is_plain_transpose(t, transpose))) return;
  if (!transpose && !weight->transposed) {
    if (weight->products != t->facts[weight->placeholder].uses || ends_with(weight->name, ".weight")) return;
    weight->transposed = true;
  }
  rewrite_node(t, node, &LINEAR_OP, (value_id[]){node->inputs[0], weight->placeholder}, 2);
}

static void find_bias(translation *t, import_node *add) {
  for (int side = 0; side < 2; side++) {
    import_node *product = made_by(t, add->inputs[side], "linear");
    if (!product || product->input_count != 2 || !has_one_use(t, add->inputs[side])) continue;
    initializer *weight = initializer_of(t, product->inputs[1]), *bias = bias_for(t, add->inputs[1 - side], weight);
    if (!bias) continue;
    name_weight(t, weight, bias, product->module_path);
    bias->as_weight = true;
    if (!joins(t, bias, weight)) return;
    rewrite_node(t, add, &LINEAR_OP, (value_id[]){product->inputs[0], product->inputs[1], bias->placeholder}, 3);
    add->name = product->name;
    return;
  }
}

static bool has_only(const translation *t, const import_node *node, const char *const *names, size_t count) {
  size_t found = 0;
  for (size_t i = 0; i < count; i++) found += node_attribute_value(t->model, node, names[i]) != NULL;
  return found == node->attribute_count;
}

static void find_gemm(translation *t, import_node *node) {
  static const char *const NAMES[] = {"alpha", "beta", "transA", "transB"};
  const import_model *model = t->model;
  const initializer *weight = floats_of(t, node->inputs[1], 2);
  value_id bias = node->input_count > 2 ? node->inputs[2] : NO_VALUE;
  if (weight && (!bias || bias_for(t, bias, weight)) && has_only(t, node, NAMES, 4) &&
      node_number(model, node, "alpha", 1) == 1 && node_number(model, node, "beta", 1) == 1 &&
      node_number(model, node, "transA", 0) == 0 && node_number(model, node, "transB", 0) == 1)
    rewrite_node(t, node, &LINEAR_OP, (value_id[]){node->inputs[0], node->inputs[1], bias}, 3);
}

/* Gather counts negative indices from the end, and an embedding refuses them. */
static sn_tensor *wrap_indices(import_call *call) {
  sn_tensor *indices = input_tensor(call, 0);
  return sn_where(sn_less_scalar(indices, 0), sn_add_scalar(indices, input_real(call, 1, 0)), indices);
}

static const import_op WRAP_INDICES_OP = {.name = "wrap_indices", .record = wrap_indices};

static void find_embedding(translation *t, import_graph *graph, import_node *node) {
  static const char *const NAMES[] = {"axis"};
  const initializer *table = floats_of(t, node->inputs[0], 2);
  if (!table || !ends_with(table->name, ".weight") || !has_only(t, node, NAMES, 1) ||
      node_number(t->model, node, "axis", 0) != 0)
    return;
  value_id rows = model_add_constant(t->model, value_of_integer(table->shape.at[0]));
  value_id indices = graph_apply(t->model, graph, &WRAP_INDICES_OP, (value_id[]){node->inputs[1], rows}, 2);
  rewrite_node(t, node, &EMBEDDING_OP, (value_id[]){indices, node->inputs[0]}, 2);
}

/* The graph is built anew, so that a node can get another before it. */
void find_layers(translation *t, import_graph *graph) {
  import_node **nodes = graph->nodes;
  size_t count = graph->node_count;
  graph->node_count = 0;
  for (size_t i = 0; i < count; i++) {
    import_node *node = nodes[i];
    const char *op = node->op->name;
    if (strcmp(op, "MatMul") == 0 && !node->attribute_count) find_product(t, node);
    if (strcmp(op, "Add") == 0 && !node->attribute_count) find_bias(t, node);
    if (strcmp(op, "Gemm") == 0) find_gemm(t, node);
    if (strcmp(op, "Gather") == 0) find_embedding(t, graph, node);
    import_node **grown = (import_node **)model_grow(t->model, (void *)graph->nodes, graph->node_count, sizeof(void *));
    if (!grown) return;
    graph->nodes = grown;
    grown[graph->node_count++] = node;
  }
  for (size_t i = 0; i < count; i++) {
    initializer *weight = nodes[i]->op == &LINEAR_OP ? initializer_of(t, nodes[i]->inputs[1]) : NULL;
    if (weight && weight->transposed) name_weight(t, weight, NULL, nodes[i]->module_path);
  }
}
