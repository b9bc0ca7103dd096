/* The steps of model_finish, in order. Each does nothing once the model has failed. */
#ifndef SINTER_IMPORT_FINISH_H
#define SINTER_IMPORT_FINISH_H

#include "graph/model.h"

/* A node's operands are its inputs and then its attributes. */
static inline value_id node_operand(const import_node *node, size_t index) {
  return index < node->input_count ? node->inputs[index] : node->attributes[index - node->input_count].value;
}
static inline size_t node_operand_count(const import_node *node) { return node->input_count + node->attribute_count; }
/* NULL if that operand is no graph. */
static inline import_graph *node_subgraph(const import_model *model, const import_node *node, size_t index) {
  const import_value *constant = model_constant(model, node_operand(node, index));
  return constant && constant->kind == VALUE_GRAPH ? constant->graph : NULL;
}

/* Checks that every value is set once and before its uses, prepares the nodes, and folds those of constants. */
void model_fold(import_model *model);
/* Drops the nodes and constants that nothing needs, gives the other values slots, and finds their last uses. */
void model_schedule(import_model *model);
/* Builds the modules under `root`, which has been begun, and gives them the weights and the constants' tensors. */
void model_build_modules(import_model *model, sn_module *root);

/* Calls `visit` for every node of the graph and of its subgraphs. */
void graph_visit(import_model *model, const import_graph *graph,
                 void (*visit)(import_model *model, import_node *node, void *context), void *context);

#endif
