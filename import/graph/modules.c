/* The tree of modules that holds a model's weights under their dotted names.
 *
 * Most of its modules only hold tensors, which the nodes use directly. But one whose tensors serve only as a linear or
 * embedding layer's is that layer, and the nodes call it. The tensors of constants are unsaved buffers of the root, so
 * that they move with it. */
#include "graph/finish.h"

#include <stdlib.h>
#include <string.h>

/* Past this many parts, the rest of a dotted name stays in one piece. */
enum { NAME_DEPTH_LIMIT = 32 };

/* Links are positions plus one, so that 0 is none. The root is branch 0, which is no one's child. */
typedef struct {
  const char *name;
  uint32_t first_child, last_child, next_sibling;
  uint32_t first_weight, last_weight, weight_count;
  const import_node *layer; /* a node that uses its tensors as a layer's */
  bool plain;               /* some node uses them in another way */
  sn_module *module;
} branch;

typedef struct {
  uint32_t branch, next;
  const char *name;    /* within its branch */
  sn_tensor *variable; /* on the first of tied weights, once one of them has been added */
} leaf;

typedef struct {
  import_model *model;
  branch *branches;
  size_t branch_count;
  leaf *leaves; /* one for each weight */
  name_table paths;
  size_t constant_count;
} module_tree;

static uint32_t add_branch(module_tree *tree, uint32_t parent, const char *name, size_t length) {
  const char *copy = model_copy_text(tree->model, name, length);
  branch *branches = model_grow(tree->model, tree->branches, tree->branch_count, sizeof *branches);
  if (!branches) return 0;
  tree->branches = branches;
  uint32_t at = (uint32_t)tree->branch_count++;
  branches[at].name = copy;
  if (!at) return 0;
  branch *above = &branches[parent];
  *(above->last_child ? &branches[above->last_child].next_sibling : &above->first_child) = at;
  return above->last_child = at;
}

/* A name is split at each dot, until what comes before is itself a weight's name or a part is empty. */
static void place_weight(module_tree *tree, uint32_t index) {
  import_model *model = tree->model;
  const char *name = model->weights[index].name, *rest = name, *dot;
  uint32_t at = 0;
  for (int depth = 0; depth < NAME_DEPTH_LIMIT && (dot = strchr(rest, '.')) && dot > rest && dot[1]; depth++) {
    size_t length = (size_t)(dot - name);
    if (names_find(&model->weight_names, name, length)) break;
    uint32_t child = names_find(&tree->paths, name, length);
    if (!child && !(child = add_branch(tree, at, rest, (size_t)(dot - rest)))) return;
    if (!names_set(&tree->paths, name, length, child)) model_check(model, SN_ERROR_MEMORY);
    at = child;
    rest = dot + 1;
  }
  branch *holder = &tree->branches[at];
  tree->leaves[index] = (leaf){.branch = at, .name = rest};
  *(holder->last_weight ? &tree->leaves[holder->last_weight - 1].next : &holder->first_weight) = index + 1;
  holder->last_weight = index + 1;
  holder->weight_count++;
}

static leaf *leaf_of(const module_tree *tree, value_id id) {
  return model_weight_of(tree->model, id) ? &tree->leaves[tree->model->values[id].index] : NULL;
}

static value_id input_of(const import_node *node, size_t index) {
  return index < node->input_count ? node->inputs[index] : NO_VALUE;
}

static sn_tensor *tensor_of(const module_tree *tree, value_id id) { return tree->model->values[id].value.tensor; }

static bool is_parameter(const module_tree *tree, value_id id, const char *name, int rank) {
  const leaf *found = leaf_of(tree, id);
  return found && model_weight_of(tree->model, id)->role == WEIGHT_PARAMETER && strcmp(found->name, name) == 0 &&
         sn_rank(tensor_of(tree, id)) == rank;
}

/* -1 for none, and less if it is not a constant. */
static int64_t padding_of(const import_model *model, const import_node *node) {
  if (node->op != &EMBEDDING_OP || !input_of(node, 2)) return -1;
  const import_value *padding = model_constant(model, node->inputs[2]);
  return padding && padding->kind == VALUE_NUMBER ? value_integer_at(padding, 0) : -2;
}

/* The branch that holds the node's weights and nothing else, or NULL. */
static branch *layer_branch(const module_tree *tree, const import_node *node) {
  value_id weight = input_of(node, 1), bias = node->op == &LINEAR_OP ? input_of(node, 2) : NO_VALUE;
  if ((node->op != &LINEAR_OP && node->op != &EMBEDDING_OP) || !is_parameter(tree, weight, "weight", 2)) return NULL;
  uint32_t at = leaf_of(tree, weight)->branch;
  branch *holder = &tree->branches[at];
  if (bias && (!is_parameter(tree, bias, "bias", 1) || leaf_of(tree, bias)->branch != at)) return NULL;
  bool alone = at && !holder->first_child && holder->weight_count == (bias ? 2 : 1);
  return alone && padding_of(tree->model, node) >= -1 ? holder : NULL;
}

static void note_plain_use(module_tree *tree, value_id id) {
  if (leaf_of(tree, id)) tree->branches[leaf_of(tree, id)->branch].plain = true;
}

static void note_outputs(module_tree *tree, const import_graph *graph) {
  for (size_t i = 0; graph && i < graph->output_count; i++) note_plain_use(tree, graph->outputs[i]);
}

static void note_uses(import_model *model, import_node *node, void *context) {
  module_tree *tree = context;
  branch *holder = layer_branch(tree, node);
  if (holder && holder->layer)
    holder->plain |= holder->layer->op != node->op || padding_of(model, holder->layer) != padding_of(model, node);
  if (holder) holder->layer = node;
  for (size_t i = 0; i < (holder ? 1 : node_operand_count(node)); i++) {
    note_plain_use(tree, node_operand(node, i));
    note_outputs(tree, node_subgraph(model, node, i));
  }
}

/* What to give a module for a weight: its value, or the variable that it is tied to. */
static sn_tensor *starting_value(const module_tree *tree, value_id id) {
  if (!id) return NULL;
  sn_tensor *variable = tree->leaves[model_weight_of(tree->model, id)->first].variable;
  return variable ? variable : tensor_of(tree, id);
}

/* From now on the value is the module's variable. */
static void hand_over(module_tree *tree, value_id id, sn_tensor *variable, bool borrowed) {
  import_model *model = tree->model;
  if (!model_check(model, variable ? sn_check(variable) : sn_last_status()) || !variable) return;
  const model_weight *weight = model_weight_of(model, id);
  value_release(&model->values[id].value);
  model->values[id].value = value_of_tensor(borrowed ? variable : sn_keep(variable));
  model->values[id].borrowed = borrowed;
  if (!tree->leaves[weight->first].variable) tree->leaves[weight->first].variable = variable;
  if (weight->frozen && weight->role == WEIGHT_PARAMETER) model_check(model, sn_set_requires_grad(variable, false));
}

static sn_module *make_layer(module_tree *tree, const import_node *node) {
  import_model *model = tree->model;
  value_id weight_id = node->inputs[1], bias_id = node->op == &LINEAR_OP ? input_of(node, 2) : NO_VALUE;
  sn_tensor *weight = starting_value(tree, weight_id), *bias = starting_value(tree, bias_id);
  int64_t rows = sn_size(weight, 0), columns = sn_size(weight, 1), padding = padding_of(model, node);
  sn_nn_linear_options linear = {.no_bias = !bias, .weight = weight, .bias = bias};
  sn_nn_embedding_options embedding = {
      .has_padding_index = padding >= 0, .padding_index = padding >= 0 ? padding : 0, .weight = weight};
  sn_module *layer = node->op == &LINEAR_OP ? sn_nn_linear(model->device, columns, rows, &linear)
                                            : sn_nn_embedding(model->device, rows, columns, &embedding);
  if (layer) hand_over(tree, weight_id, sn_module_tensor(layer, "weight"), false);
  if (layer && bias) hand_over(tree, bias_id, sn_module_tensor(layer, "bias"), false);
  return layer;
}

static void add_weight(module_tree *tree, sn_module *module, const model_weight *weight, const char *name) {
  sn_tensor *value = starting_value(tree, weight->value);
  sn_tensor *added = weight->role == WEIGHT_PARAMETER ? sn_module_add_parameter(module, name, value)
                     : weight->role == WEIGHT_BUFFER  ? sn_module_add_buffer(module, name, value)
                                                      : sn_module_add_unsaved_buffer(module, name, value);
  if (added && weight->precise && sn_dtype_size(sn_dtype_of(added)) > 2) sn_module_keep_precise(module, added);
  if (added) hand_over(tree, weight->value, added, true);
}

static void fill_module(module_tree *tree, branch *self, sn_module *module) {
  import_model *model = tree->model;
  self->module = module;
  for (uint32_t at = self->first_weight; at && model_is_sound(model); at = tree->leaves[at - 1].next)
    add_weight(tree, module, &model->weights[at - 1], tree->leaves[at - 1].name);
  for (uint32_t at = self->first_child; at && model_is_sound(model); at = tree->branches[at].next_sibling) {
    branch *child = &tree->branches[at];
    if (child->layer && !child->plain) {
      child->module = make_layer(tree, child->layer);
    } else {
      fill_module(tree, child, sn_module_begin("Module", NULL));
      child->module = sn_module_end(child->module, NULL, 0);
    }
    if (!sn_module_add(module, child->name, child->module)) model_check(model, sn_last_status());
  }
}

/* A node heeds the module of its first weight, or else the nearest to its path. */
static void link_node(import_model *model, import_node *node, void *context) {
  (void)model;
  const module_tree *tree = context;
  const branch *holder = layer_branch(tree, node);
  if (holder && !holder->plain) node->layer = holder->module;
  for (size_t i = 0; i < node->input_count && !node->module; i++)
    if (leaf_of(tree, node->inputs[i])) node->module = tree->branches[leaf_of(tree, node->inputs[i])->branch].module;
  if (node->module) return;
  uint32_t at = 0, child = 0;
  const char *path = node->module_path ? node->module_path : "";
  for (const char *end = path; *end; at = child) {
    end += 1 + strcspn(end + 1, ".");
    if (!(child = names_find(&tree->paths, path, (size_t)(end - path)))) break;
  }
  node->module = tree->branches[at].module;
}

/* NULL if the root has failed. */
static sn_tensor *add_constant_buffer(module_tree *tree, sn_tensor *x) {
  char name[48];
  snprintf(name, sizeof name, "(constant %zu)", tree->constant_count++);
  return sn_module_add_unsaved_buffer(tree->branches[0].module, name, x);
}

/* A copy that needs no counting of owners, and whose tensors the root owns. */
static import_value shared_constant(module_tree *tree, import_value v) {
  import_model *model = tree->model;
  if (v.tensor && (v.tensor = add_constant_buffer(tree, v.tensor)) && sn_dtype_size(sn_dtype_of(v.tensor)) > 2)
    sn_module_keep_precise(tree->branches[0].module, v.tensor);
  if (v.kind != VALUE_ARRAY && v.kind != VALUE_LIST) return v;
  const value_block *old = v.block;
  v.block = model_allocate(model, 1, sizeof *old);
  void *contents = model_allocate(model, old->count, v.kind == VALUE_LIST ? sizeof v : sizeof(host_number));
  if (!v.block || !contents) return value_none();
  *v.block = (value_block){.count = old->count, .shape = old->shape, .numbers = contents};
  for (size_t i = 0; i < old->count; i++) {
    if (v.kind == VALUE_LIST)
      v.block->items[i] = shared_constant(tree, old->items[i]);
    else
      v.block->numbers[i] = old->numbers[i];
  }
  return v;
}

/* Computes the folded tensors together, so that what lies between them is never stored. */
static void evaluate_constants(import_model *model) {
  sn_tensor **tensors = (sn_tensor **)calloc(model->value_count, sizeof(sn_tensor *));
  size_t count = 0;
  for (size_t i = 0; tensors && i < model->value_count; i++)
    if (model->values[i].source == SOURCE_CONSTANT && model->values[i].value.kind == VALUE_TENSOR)
      tensors[count++] = model->values[i].value.tensor;
  if (!tensors) model_fail(model, SN_ERROR_MEMORY, "out of host memory for %zu values", model->value_count);
  if (count) model_check(model, sn_eval(tensors, count));
  free((void *)tensors);
}

static void add_constants(module_tree *tree) {
  import_model *model = tree->model;
  evaluate_constants(model);
  for (size_t i = 0; i < model->value_count && model_is_sound(model); i++) {
    model_value *known = &model->values[i];
    if (known->source != SOURCE_CONSTANT) continue;
    import_value *v = &known->value;
    if (model->host_constants && v->kind == VALUE_TENSOR && value_count(v) <= HOST_ARRAY_LIMIT) {
      import_value host = value_read(v->tensor);
      if (host.kind == VALUE_NONE) model_check(model, sn_last_status());
      if (value_count(&host) > 1) host.tensor = sn_keep(v->tensor);
      value_release(v);
      *v = host;
    }
    import_value shared = shared_constant(tree, *v);
    value_release(v);
    *known = (model_value){.source = SOURCE_CONSTANT, .value = shared, .borrowed = true};
  }
  model->witness = add_constant_buffer(tree, sn_zeros(model->device, SN_SCALAR, model->stored_dtype));
}

void model_build_modules(import_model *model, sn_module *root) {
  module_tree tree = {.model = model, .leaves = model_allocate(model, model->weight_count, sizeof(leaf))};
  add_branch(&tree, 0, "", 0);
  if (!tree.leaves || !tree.branches) return;
  for (uint32_t i = 0; i < model->weight_count && model_is_sound(model); i++) place_weight(&tree, i);
  graph_visit(model, model->main, note_uses, &tree);
  if (model_is_sound(model)) note_outputs(&tree, model->main);
  if (model_is_sound(model)) fill_module(&tree, tree.branches, root);
  if (model_is_sound(model)) add_constants(&tree);
  graph_visit(model, model->main, link_node, &tree);
  names_free(&tree.paths);
}
