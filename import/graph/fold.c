/* The first pass over a model, from its inputs on: it checks the graph's order, prepares nodes and folds constants. */
#include "graph/call.h"
#include "graph/finish.h"

#include <stdlib.h>
#include <string.h>

/* A node is folded if its results are no larger than its inputs or than the first limit, while results that are larger
 * than their inputs add up to less than the second. Others, such as a broadcast, cost less to record than to store. */
enum { FOLDED_ELEMENTS = 1 << 18, ALL_FOLDED_ELEMENTS = 1 << 24 };

typedef enum { UNSET, VISIBLE, OUT_OF_SIGHT } value_state;

typedef struct {
  import_model *model;
  unsigned char *states; /* of the values that the reader made */
  size_t count, grown;
} folding;

static bool is_listed(const char *list, const char *word) {
  size_t length = strlen(word);
  for (const char *at = list; list && length && (at = strstr(at, word)); at++)
    if ((at == list || at[-1] == ' ') && (at[length] == ' ' || !at[length])) return true;
  return false;
}

static void check_use(folding *pass, value_id id, const char *user) {
  import_model *model = pass->model;
  if (id >= pass->count || (model->values[id].source == SOURCE_COMPUTED && pass->states[id] != VISIBLE))
    model_fail(model, SN_ERROR_FILE, "%s uses a value that no earlier node has set", user);
}

static void check_definition(folding *pass, value_id id) {
  if (!id || id >= pass->count || pass->model->values[id].source != SOURCE_COMPUTED || pass->states[id] != UNSET)
    model_fail(pass->model, SN_ERROR_FILE, "a value is set twice");
  else
    pass->states[id] = VISIBLE;
}

static double elements_of(const import_value *v) {
  double count = (double)value_count(v);
  for (size_t i = 0; v->kind == VALUE_LIST && i < v->block->count; i++) count += elements_of(&v->block->items[i]);
  return count;
}

/* A node that fails is left for the call to report, since it may lie in a branch that is never taken. */
static void fold_node(folding *pass, import_node *node) {
  import_model *model = pass->model;
  import_value *results = calloc(node->output_count + 1, sizeof *results);
  sn_status status = results ? model_run_node(model, node, results) : sn_fail(SN_ERROR_MEMORY, "out of host memory");
  if (status == SN_ERROR_MEMORY) model_check(model, status);
  double before = 0, after = 0;
  for (size_t i = 0; i < node_operand_count(node); i++)
    before += elements_of(&model->values[node_operand(node, i)].value);
  for (size_t i = 0; status == SN_OK && i < node->output_count; i++) after += elements_of(&results[i]);
  bool grows = after > before && after > HOST_ARRAY_LIMIT;
  bool folds = status == SN_OK && (!grows || (after <= FOLDED_ELEMENTS && pass->grown < ALL_FOLDED_ELEMENTS));
  for (size_t i = 0; results && i < node->output_count; i++) {
    if (folds && node->outputs[i])
      model->values[node->outputs[i]] = (model_value){.source = SOURCE_CONSTANT, .value = results[i]};
    else
      value_release(&results[i]);
  }
  if (folds) node->op = NULL;
  if (folds && grows) pass->grown += (size_t)after;
  free(results);
}

static void fold_graph(folding *pass, import_graph *graph, int depth);

static void prepare_node(folding *pass, import_graph *graph, import_node *node) {
  import_model *model = pass->model;
  const import_op *op = node->op;
  bool constant = true;
  for (size_t i = 0; i < node_operand_count(node) && model_is_sound(model); i++) {
    check_use(pass, node_operand(node, i), op->name);
    import_graph *subgraph = node_subgraph(model, node, i);
    if (subgraph) fold_graph(pass, subgraph, graph->depth + 1);
    graph->has_effect |= subgraph && subgraph->has_effect;
    constant &= !subgraph && (!node_operand(node, i) || model_constant(model, node_operand(node, i)));
  }
  for (size_t i = 0; i < node->output_count; i++)
    if (node->outputs[i]) check_definition(pass, node->outputs[i]);
  for (size_t i = 0; i < node->attribute_count; i++)
    if (!is_listed(op->attributes, node->attributes[i].name))
      model_refuse(model, "%s with the attribute %s", op->name, node->attributes[i].name);
  if (model_is_sound(model) && op->prepare) op->prepare(model, node);
  unsigned flags = node->op ? node->op->flags : OP_VARIES;
  graph->has_effect |= (flags & OP_HAS_EFFECT) != 0;
  if (model_is_sound(model) && !model_is_refused(model) && constant && !(flags & (OP_VARIES | OP_HAS_EFFECT)))
    fold_node(pass, node);
}

static void fold_graph(folding *pass, import_graph *graph, int depth) {
  import_model *model = pass->model;
  if (depth > MODEL_DEPTH_LIMIT)
    model_fail(model, SN_ERROR_UNSUPPORTED, "subgraphs are nested more than %d deep", MODEL_DEPTH_LIMIT);
  if (graph->prepared) model_fail(model, SN_ERROR_FILE, "a subgraph is used twice");
  graph->prepared = true;
  graph->depth = depth;
  for (size_t i = 0; i < graph->input_count; i++) check_definition(pass, graph->inputs[i]);
  for (size_t i = 0; i < graph->node_count && model_is_sound(model); i++)
    if (graph->nodes[i]->op) prepare_node(pass, graph, graph->nodes[i]);
  for (size_t i = 0; i < graph->output_count; i++) {
    check_use(pass, graph->outputs[i], "a graph's output");
    const import_value *constant = model_constant(model, graph->outputs[i]);
    if (constant && constant->kind == VALUE_GRAPH) model_fail(model, SN_ERROR_FILE, "a graph's output is a graph");
  }
  if (!model_is_sound(model)) return;
  for (size_t i = 0; i < graph->input_count; i++) pass->states[graph->inputs[i]] = OUT_OF_SIGHT;
  for (size_t i = 0; i < graph->node_count; i++)
    for (size_t k = 0; graph->nodes[i]->op && k < graph->nodes[i]->output_count; k++)
      pass->states[graph->nodes[i]->outputs[k]] = OUT_OF_SIGHT;
}

/* An op that the reader refused is missing from the graph, so what follows it cannot be checked or folded. But the
 * other nodes can still say what they lack. */
static void collect_refusals(import_model *model, import_graph *graph, int depth) {
  if (graph->prepared || depth > MODEL_DEPTH_LIMIT) return;
  graph->prepared = true;
  for (size_t i = 0; i < graph->node_count && model_is_sound(model); i++) {
    import_node *node = graph->nodes[i];
    for (size_t k = 0; k < node_operand_count(node); k++)
      if (node_subgraph(model, node, k)) collect_refusals(model, node_subgraph(model, node, k), depth + 1);
    for (size_t k = 0; node->op && k < node->attribute_count; k++)
      if (!is_listed(node->op->attributes, node->attributes[k].name))
        model_refuse(model, "%s with the attribute %s", node->op->name, node->attributes[k].name);
    if (node->op && node->op->prepare) node->op->prepare(model, node);
  }
}

void model_fold(import_model *model) {
  if (!model_is_sound(model)) return;
  if (model_is_refused(model)) {
    collect_refusals(model, model->main, 0);
    return;
  }
  folding pass = {model, calloc(model->value_count, 1), model->value_count, 0};
  if (pass.states)
    fold_graph(&pass, model->main, 0);
  else
    model_fail(model, SN_ERROR_MEMORY, "out of host memory for %zu values", model->value_count);
  free(pass.states);
}
