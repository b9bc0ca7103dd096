/* Runs the steps that translation.h lists, and keeps what they know about each value. */
#include "onnx/onnx.h"

#include "graph/finish.h"
#include "onnx/translation.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

initializer *initializer_of(const translation *t, value_id id) {
  return id < t->fact_count && t->facts[id].initializer ? &t->initializers[t->facts[id].initializer - 1] : NULL;
}

import_node *made_by(const translation *t, value_id id, const char *op) {
  import_node *node = id && id < t->fact_count ? t->facts[id].node : NULL;
  return node && strcmp(node->op->name, op) == 0 ? node : NULL;
}

bool has_one_use(const translation *t, value_id id) { return id < t->fact_count && t->facts[id].uses == 1; }

void rewrite_node(translation *t, import_node *node, const import_op *op, const value_id *inputs, size_t count) {
  value_id *copy = model_allocate(t->model, count, sizeof *copy);
  if (!copy) return;
  node->op = op;
  node->inputs = memcpy(copy, inputs, count * sizeof *copy);
  node->input_count = count;
  node->attribute_count = 0;
}

double node_number(const import_model *model, const import_node *node, const char *name, double absent) {
  const import_value *value = node_attribute_value(model, node, name);
  return !value ? absent : value->kind == VALUE_NUMBER ? value_real_at(value, 0) : NAN;
}

void onnx_require_dtype(import_model *model, const import_node *node, const char *attribute) {
  const import_value *value = node_attribute_value(model, node, attribute);
  sn_dtype dtype;
  if (value && value->kind == VALUE_NUMBER && !onnx_dtype(value_integer_at(value, 0), &dtype))
    model_refuse(model, "%s (%s)", node->op->name, sn_last_error());
}

/* Calls `visit` for each graph, inner ones first. */
static void visit_graphs(translation *t, import_graph *graph, void (*visit)(translation *t, import_graph *graph)) {
  for (size_t i = 0; i < graph->node_count; i++)
    for (size_t k = graph->nodes[i]->input_count; k < node_operand_count(graph->nodes[i]); k++)
      if (node_subgraph(t->model, graph->nodes[i], k))
        visit_graphs(t, node_subgraph(t->model, graph->nodes[i], k), visit);
  if (model_is_sound(t->model)) visit(t, graph);
}

static void gather_facts(translation *t, import_graph *graph) {
  for (size_t i = 0; i < graph->node_count; i++) {
    import_node *node = graph->nodes[i];
    /* What is only measured is recorded, but never computed. */
    bool measures = strcmp(node->op->name, "Shape") == 0 && !initializer_of(t, node->inputs[0]);
    for (size_t k = 0; k < node->input_count && !measures; k++) t->facts[node->inputs[k]].uses++;
    if (node->output_count) t->facts[node->outputs[0]].node = node;
    if (strcmp(node->op->name, "MatMul") == 0 && initializer_of(t, node->inputs[1]))
      initializer_of(t, node->inputs[1])->products++;
  }
  for (size_t i = 0; i < graph->output_count; i++) t->facts[graph->outputs[i]].uses++;
}

static void replace_placeholder(const translation *t, value_id *id) {
  const initializer *found = initializer_of(t, *id);
  if (found) *id = found->value;
}

static void replace_placeholders(translation *t, import_graph *graph) {
  for (size_t i = 0; i < graph->node_count; i++)
    for (size_t k = 0; k < graph->nodes[i]->input_count; k++) replace_placeholder(t, &graph->nodes[i]->inputs[k]);
  for (size_t i = 0; i < graph->output_count; i++) replace_placeholder(t, &graph->outputs[i]);
}

static void rewrite_and_read(translation *t) {
  import_model *model = t->model;
  if (!(t->facts = calloc(model->value_count, sizeof *t->facts))) {
    model_fail(model, SN_ERROR_MEMORY, "out of host memory for %zu values", model->value_count);
    return;
  }
  t->fact_count = model->value_count;
  for (uint32_t i = 0; i < t->initializer_count; i++) t->facts[t->initializers[i].placeholder].initializer = i + 1;
  visit_graphs(t, model->main, gather_facts);
  visit_graphs(t, model->main, find_layers);
  visit_graphs(t, model->main, find_patterns);
  read_initializers(t);
  visit_graphs(t, model->main, replace_placeholders);
}

void onnx_read(import_model *model, const char *path) {
  translation t = {.model = model, .file = proto_open(path)};
  if (!t.file) {
    model_check(model, sn_last_status());
    return;
  }
  model->format = "ONNX";
  model->host_constants = true;
  translate_main_graph(&t);
  if (model_is_sound(model) && !model_is_refused(model)) rewrite_and_read(&t);
  if (model_is_sound(model)) model_check(model, wire_check_unchanged(&t.file->wire));
  free(t.facts);
  names_free(&t.initializer_names);
  proto_close(t.file);
}
