/* Names, views and writes in place; see torch_tensor. What a write adds for views and bases that are never used again
 * is dropped with the other dead nodes, so the usual x.relu_() costs nothing. */
#include "torch/reader.h"

#include <limits.h>
#include <math.h>
#include <string.h>

/* Of views of views that a write goes through, and of the operands of all the nodes that are made again. */
enum { VIEW_DEPTH_LIMIT = 256, VIEW_WORK_LIMIT = 1 << 22 };

torch_tensor *alias_new(torch_reader *reader, value_id value) {
  torch_tensor *self = model_allocate(reader->model, 1, sizeof *self);
  if (self) *self = (torch_tensor){.value = value, .first = value, .base = self};
  return self;
}

/* A symbolic size counts as what it was when the model was exported. */
static json_int_t size_at(const json_t *description, const char *list, size_t axis) {
  const json_t *size = json_array_get(json_at(description, list), axis);
  const json_t *plain = json_at(json_at(size, "as_int") ? size : json_at(json_at(size, "as_expr"), "hint"), "as_int");
  return plain ? json_integer_value(plain) : -1;
}

/* False if each axis steps past all that the axes of smaller strides reach. */
static bool may_overlap(const json_t *description) {
  size_t rank = json_array_size(json_at(description, "sizes"));
  for (size_t axis = 0; axis < rank && rank <= SN_MAX_RANK; axis++) {
    double stride = (double)size_at(description, "strides", axis), reach = 0;
    json_int_t size = size_at(description, "sizes", axis);
    for (size_t other = 0; other < rank; other++) {
      double step = (double)size_at(description, "strides", other);
      if (other != axis && step >= 0 && step <= stride)
        reach += step * fmax((double)size_at(description, "sizes", other) - 1, 0);
    }
    if (size != 0 && size != 1 && stride >= 0 && stride <= reach) return true;
  }
  return false;
}

void alias_make_view(torch_tensor *self, torch_tensor *parent, const import_node *view, size_t output,
                     const json_t *description) {
  self->overlaps = may_overlap(description);
  self->parent = parent;
  self->base = parent->base;
  self->version = parent->base->version;
  self->depth = parent->depth + 1;
  self->view = view;
  self->output = output;
}

void alias_set_name(torch_reader *reader, torch_scope *scope, const char *name, torch_tensor *self) {
  torch_tensor **all = model_grow(reader->model, (void *)reader->tensors, reader->tensor_count, sizeof(torch_tensor *));
  if (!all || !self || !name) return;
  all[reader->tensor_count++] = self;
  reader->tensors = all;
  if (!names_set(&scope->names, name, strlen(name), (uint32_t)reader->tensor_count))
    model_check(reader->model, SN_ERROR_MEMORY);
}

torch_tensor *alias_named(torch_reader *reader, const torch_scope *scope, const char *name) {
  uint32_t after = names_find(&scope->names, name, strlen(name));
  if (!after) model_fail(reader->model, SN_ERROR_FILE, "\"%s\" is used before it is set", name);
  return after ? reader->tensors[after - 1] : NULL;
}

static bool may_follow(torch_reader *reader, const torch_tensor *self) {
  reader->view_work += self->view->input_count + self->view->output_count + (self->list ? self->list->input_count : 0);
  if (self->depth > VIEW_DEPTH_LIMIT || reader->view_work > VIEW_WORK_LIMIT)
    model_fail(reader->model, SN_ERROR_UNSUPPORTED,
               "it writes in place through more than %d views in a row, or %d in all", VIEW_DEPTH_LIMIT,
               VIEW_WORK_LIMIT);
  return model_is_sound(reader->model);
}

/* The list that a view's parent is in, with `source` in the parent's place. */
static value_id repeat_list(torch_reader *reader, const torch_scope *scope, const torch_tensor *self, value_id source) {
  import_node *node = graph_add_node(reader->model, scope->graph, &LIST_OP, self->list->input_count, 1);
  if (!node) return NO_VALUE;
  memcpy(node->inputs, self->list->inputs, node->input_count * sizeof(value_id));
  node->inputs[self->output] = source;
  return node->outputs[0] = model_add_value(reader->model);
}

/* The same view of another value. With a `last` input, `op` takes the view's place. */
static value_id repeat_view(torch_reader *reader, const torch_scope *scope, const torch_tensor *self, value_id source,
                            const import_op *op, value_id last) {
  const import_node *view = self->view;
  int place = self->list ? aten_parameter_position((const aten_op *)view->op, "tensors") : 0;
  if (self->list) source = repeat_list(reader, scope, self, source);
  import_node *node =
      graph_add_node(reader->model, scope->graph, last ? op : view->op, view->input_count + !!last, view->output_count);
  if (!node) return NO_VALUE;
  memcpy(node->inputs, view->inputs, view->input_count * sizeof(value_id));
  node->inputs[place] = source;
  if (last) node->inputs[view->input_count] = last;
  node->name = view->name;
  node->module_path = view->module_path;
  return node->outputs[self->output] = model_add_value(reader->model);
}

static aten_sharing sharing_of(const torch_tensor *view) { return ((const aten_op *)view->view->op)->sharing; }

value_id alias_value(torch_reader *reader, const torch_scope *scope, torch_tensor *self) {
  if (!self) return NO_VALUE;
  if (self->parent && self->version != self->base->version && may_follow(reader, self)) {
    value_id own = sharing_of(self) == KEEPS_OR_DROPS ? self->value : NO_VALUE;
    self->value = repeat_view(reader, scope, self, alias_value(reader, scope, self->parent), &UNLESS_DROPPED_OP, own);
    self->version = self->base->version;
  }
  return self->value;
}

/* The parent, with `value` in the place of the view. Any view that repeats no element can be undone by
 * taking it of the parent's positions. */
static value_id write_back(torch_reader *reader, const torch_scope *scope, const torch_tensor *self, value_id value) {
  import_model *model = reader->model;
  value_id parent = alias_value(reader, scope, self->parent);
  aten_sharing sharing = sharing_of(self);
  if (sharing == KEEPS_OR_DROPS) return repeat_view(reader, scope, self, value, &UNLESS_DROPPED_OP, parent);
  if (self->view->op->unary == sn_detach)
    return graph_apply(model, scope->graph, &UNSEEN_WRITE_OP, (value_id[]){value, parent}, 2);
  if (sharing == VIEWS_AS_OTHER_DTYPE) model_refuse(model, "a write through aten.%s", self->view->op->name);
  if (sharing == VIEWS_SLICE) return repeat_view(reader, scope, self, parent, &PUT_SLICE_OP, value);
  if (sharing == VIEWS_SELECTED) return repeat_view(reader, scope, self, parent, &PUT_SELECTED_OP, value);
  if (sharing >= VIEWS_RESHAPED)
    return graph_apply(model, scope->graph, &RESHAPE_LIKE_OP, (value_id[]){value, parent}, 2);
  if (self->overlaps) model_refuse(model, "a write through aten.%s that repeats elements", self->view->op->name);
  value_id positions = graph_apply(model, scope->graph, &POSITIONS_OP, &parent, 1);
  positions = repeat_view(reader, scope, self, positions, NULL, NO_VALUE);
  return graph_apply(model, scope->graph, &PUT_OP, (value_id[]){parent, positions, value}, 3);
}

void alias_write(torch_reader *reader, const torch_scope *scope, torch_tensor *self, value_id value) {
  const model_weight *weight = model_weight_of(reader->model, self->base->weight);
  if (weight && weight->role == WEIGHT_PARAMETER)
    model_refuse(reader->model, "a write to the parameter %s", weight->name);
  if (scope->no_grad)
    value = graph_apply(reader->model, scope->graph, &UNSEEN_WRITE_OP,
                        (value_id[]){value, alias_value(reader, scope, self)}, 2);
  size_t version = self->base->version + 1;
  for (; self->parent && may_follow(reader, self); self = self->parent) {
    value_id whole = write_back(reader, scope, self, value);
    self->value = value;
    self->version = version;
    value = whole;
  }
  self->value = value;
  self->version = version;
}

static bool is_contiguous(const json_t *description) {
  double stride = 1;
  for (size_t axis = json_array_size(json_at(description, "sizes")); axis-- > 0;) {
    json_int_t size = size_at(description, "sizes", axis);
    if (size < 0) return true;
    if (size > 1 && (double)size_at(description, "strides", axis) != stride) return false;
    stride *= (double)size;
  }
  return true;
}

bool alias_is_row_major(const json_t *description) {
  const json_t *offset = json_at(json_at(description, "storage_offset"), "as_int");
  return offset && json_integer_value(offset) == 0 && is_contiguous(description);
}

/* A letter that comes again takes a diagonal. Any further axis that is missing from the result was summed over. */
bool alias_is_unsummed(const char *equation, const json_t *argument, const json_t *result) {
  size_t rank = json_array_size(json_at(result, "sizes"));
  bool seen[UCHAR_MAX + 1] = {0};
  for (const unsigned char *at = (const unsigned char *)equation; *at && *at != '-'; at++) {
    rank += seen[*at];
    seen[*at] = *at != '.' && *at != ' ';
  }
  return rank == json_array_size(json_at(argument, "sizes"));
}

bool alias_is_shared(aten_sharing sharing, const json_t *argument, const json_t *result) {
  /* A copy is contiguous, and a view that is can only be of something contiguous. */
  if (sharing == RESHAPES_OR_COPIES) return is_contiguous(argument) || !is_contiguous(result);
  if (sharing != KEEPS_OR_COPIES) return sharing != COPIES;
  return json_equal(json_at(argument, "dtype"), json_at(result, "dtype")) &&
         json_equal(json_at(argument, "device"), json_at(result, "device")) &&
         json_equal(json_at(argument, "strides"), json_at(result, "strides"));
}
