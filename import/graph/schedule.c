/* The second pass over a model, from its outputs back. Going that way, the first use that it meets of a value is the
 * last, and a node none of whose outputs has been met is not needed. */
#include "graph/finish.h"

#include <stdlib.h>

typedef struct {
  import_model *model;
  bool *needed;
  unsigned char *depths; /* of the graph that sets each computed value */
  /* For each depth, the node whose uses are being found, or NULL while its graph's outputs are. A subgraph may run many
   * times, so its use of an outer value counts as a use by the outer node. */
  import_node *nodes[MODEL_DEPTH_LIMIT + 1];
  import_graph *graphs[MODEL_DEPTH_LIMIT + 1];
} scheduling;

static void use_value(scheduling *pass, value_id id) {
  import_model *model = pass->model;
  if (pass->needed[id]) return;
  pass->needed[id] = true;
  if (model->values[id].source != SOURCE_COMPUTED) return;
  model->values[id].index = (uint32_t)model->slot_count++;
  import_node *node = pass->nodes[pass->depths[id]];
  import_graph *graph = pass->graphs[pass->depths[id]];
  value_id **ids = node ? &node->last_uses : &graph->left;
  size_t *count = node ? &node->last_use_count : &graph->left_count;
  value_id *grown = model_grow(model, *ids, *count, sizeof id);
  if (!grown) return;
  grown[(*count)++] = id;
  *ids = grown;
}

static bool is_needed(const scheduling *pass, const import_node *node) {
  bool needed = node->op->flags & OP_HAS_EFFECT;
  for (size_t i = 0; i < node->output_count; i++) needed |= node->outputs[i] && pass->needed[node->outputs[i]];
  for (size_t i = 0; i < node_operand_count(node); i++)
    needed |= node_subgraph(pass->model, node, i) && node_subgraph(pass->model, node, i)->has_effect;
  return needed;
}

static void schedule_graph(scheduling *pass, import_graph *graph) {
  unsigned char depth = (unsigned char)graph->depth;
  for (size_t i = 0; i < graph->input_count; i++) pass->depths[graph->inputs[i]] = depth;
  for (size_t i = 0; i < graph->node_count; i++)
    for (size_t k = 0; graph->nodes[i]->op && k < graph->nodes[i]->output_count; k++)
      pass->depths[graph->nodes[i]->outputs[k]] = depth;
  pass->graphs[depth] = graph;
  pass->nodes[depth] = NULL;
  for (size_t i = 0; i < graph->output_count; i++) use_value(pass, graph->outputs[i]);
  for (size_t i = graph->node_count; i-- > 0;) {
    import_node *node = pass->nodes[depth] = graph->nodes[i];
    if (node->op && !is_needed(pass, node)) node->op = NULL;
    if (!node->op) continue;
    for (size_t k = 0; k < node->output_count; k++)
      if (!pass->needed[node->outputs[k]]) node->outputs[k] = NO_VALUE;
    for (size_t k = 0; k < node_operand_count(node); k++) {
      use_value(pass, node_operand(node, k));
      if (node_subgraph(pass->model, node, k)) schedule_graph(pass, node_subgraph(pass->model, node, k));
    }
  }
  pass->nodes[depth] = NULL;
  for (size_t i = 0; i < graph->input_count; i++) use_value(pass, graph->inputs[i]);
  size_t kept = 0;
  for (size_t i = 0; i < graph->node_count; i++)
    if (graph->nodes[i]->op) graph->nodes[kept++] = graph->nodes[i];
  graph->node_count = kept;
}

void model_schedule(import_model *model) {
  if (!model_is_sound(model)) return;
  scheduling pass = {
      .model = model, .needed = calloc(model->value_count, sizeof(bool)), .depths = calloc(model->value_count, 1)};
  if (pass.needed && pass.depths) {
    schedule_graph(&pass, model->main);
    for (size_t i = 0; i < model->value_count; i++)
      if (!pass.needed[i] && model->values[i].source == SOURCE_CONSTANT) value_release(&model->values[i].value);
  } else {
    model_fail(model, SN_ERROR_MEMORY, "out of host memory for %zu values", model->value_count);
  }
  free(pass.needed);
  free(pass.depths);
}

void graph_visit(import_model *model, const import_graph *graph,
                 void (*visit)(import_model *model, import_node *node, void *context), void *context) {
  for (size_t i = 0; i < graph->node_count && model_is_sound(model); i++) {
    import_node *node = graph->nodes[i];
    visit(model, node, context);
    for (size_t k = 0; k < node_operand_count(node); k++)
      if (node_subgraph(model, node, k)) graph_visit(model, node_subgraph(model, node, k), visit, context);
  }
}
