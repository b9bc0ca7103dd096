/* Building a model: its memory, failures, values, weights and nodes. */
#include "graph/model.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK_SIZE = 1 << 15, TENSOR_ALIGNMENT = 64, WRAPPED_SIZE = 1 << 14 };

typedef struct model_chunk {
  struct model_chunk *next;
  size_t used, size;
  max_align_t bytes[];
} model_chunk;

import_model *model_new(sn_device *device) {
  import_model *model = calloc(1, sizeof *model);
  if (!model) {
    sn_fail(SN_ERROR_MEMORY, "out of host memory for a model");
    return NULL;
  }
  model->device = device;
  model_add_constant(model, value_none()); /* NO_VALUE */
  return model;
}

void model_free(import_model *model) {
  if (!model) return;
  for (size_t i = 0; i < model->value_count; i++)
    if (!model->values[i].borrowed) value_release(&model->values[i].value);
  free(model->values);
  names_free(&model->refused);
  names_free(&model->weight_names);
  for (model_chunk *chunk = model->chunks, *next; chunk; chunk = next) {
    next = chunk->next;
    free(chunk);
  }
  free(model);
}

bool model_fail(import_model *model, sn_status status, const char *format, ...) {
  if (!model_is_sound(model)) return false;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(model->failure, sizeof model->failure, format, arguments);
  va_end(arguments);
  model->status = status == SN_OK ? SN_ERROR_FILE : status;
  return false;
}

bool model_check(import_model *model, sn_status status) {
  return status == SN_OK ? model_is_sound(model) : model_fail(model, status, "%s", sn_last_error());
}

void model_refuse(import_model *model, const char *format, ...) {
  char text[200];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  size_t length = strlen(text), used = strlen(model->refusals);
  if (names_find(&model->refused, text, length)) return;
  const char *copy = model_copy_text(model, text, length);
  if (!copy) return;
  if (!names_set(&model->refused, copy, length, 1)) model_check(model, SN_ERROR_MEMORY);
  snprintf(model->refusals + used, sizeof model->refusals - used, "%s%s", used ? ", " : "", text);
}

void *model_allocate(import_model *model, size_t count, size_t size) {
  if (!model_is_sound(model)) return NULL;
  model_chunk *chunk = model->chunks;
  bool fits = !size || count < SIZE_MAX / 4 / size;
  size_t bytes = (count * size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
  if (!fits || !chunk || chunk->size - chunk->used < bytes) {
    size_t room = bytes > CHUNK_SIZE / 4 ? bytes : CHUNK_SIZE;
    if (!fits || !(chunk = calloc(1, sizeof *chunk + room))) {
      model_fail(model, SN_ERROR_MEMORY, "out of host memory for %zu items of %zu bytes", count, size);
      return NULL;
    }
    /* A large piece has a chunk to itself, behind the one that is being filled. */
    model_chunk **place = room == bytes && model->chunks ? &model->chunks->next : &model->chunks;
    chunk->next = *place;
    chunk->size = room;
    *place = chunk;
  }
  chunk->used += bytes;
  return (char *)chunk->bytes + chunk->used - bytes;
}

char *model_copy_text(import_model *model, const char *text, size_t length) {
  char *copy = model_allocate(model, length + 1, 1);
  return copy && length ? memcpy(copy, text, length) : copy;
}

void *model_grow(import_model *model, void *items, size_t count, size_t size) {
  if (count & (count - 1)) return model_is_sound(model) ? items : NULL;
  void *grown = model_allocate(model, count ? 2 * count : 1, size);
  return grown && count ? memcpy(grown, items, count * size) : grown;
}

static value_id add_value(import_model *model, value_source source, import_value value) {
  size_t count = model->value_count;
  if (count == MODEL_VALUE_LIMIT)
    model_fail(model, SN_ERROR_UNSUPPORTED, "the model has more than %d values", MODEL_VALUE_LIMIT);
  if (value.tensor) model_check(model, sn_check(value.tensor));
  if (!model_is_sound(model)) return NO_VALUE;
  if (!(count & (count - 1))) {
    model_value *grown = realloc(model->values, (count ? 2 * count : 1) * sizeof *grown);
    if (!grown) return model_fail(model, SN_ERROR_MEMORY, "out of host memory for %zu values", count);
    model->values = grown;
  }
  model->values[count] = (model_value){.source = source, .value = value_retain(value)};
  return (value_id)model->value_count++;
}

value_id model_add_value(import_model *model) { return add_value(model, SOURCE_COMPUTED, value_none()); }

value_id model_add_constant(import_model *model, import_value value) {
  return add_value(model, SOURCE_CONSTANT, value);
}

value_id model_add_text(import_model *model, const char *text, size_t length) {
  return model_add_constant(model, (import_value){.kind = VALUE_TEXT, .text = model_copy_text(model, text, length)});
}

/* Uses up a new value, for which none means that it could not be made. */
static value_id add_new(import_model *model, import_value value) {
  if (value.kind == VALUE_NONE) return model_check(model, sn_last_status()) && false;
  value_id id = model_add_constant(model, value);
  value_release(&value);
  return id;
}

static value_id add_numbers(import_model *model, const void *numbers, size_t count, sn_dtype dtype) {
  import_value array = value_new_array(SN_DIMS((int64_t)count), dtype);
  if (array.kind == VALUE_ARRAY && count) memcpy(array.block->numbers, numbers, count * sizeof(host_number));
  return add_new(model, array);
}

value_id model_add_integers(import_model *model, const int64_t *integers, size_t count) {
  return add_numbers(model, integers, count, SN_I64);
}

value_id model_add_reals(import_model *model, const double *reals, size_t count, sn_dtype dtype) {
  return add_numbers(model, reals, count, dtype);
}

static bool is_small(sn_dims shape) {
  double count = 1;
  for (int i = 0; i < shape.count && i < SN_MAX_RANK; i++) count *= (double)shape.at[i];
  return count <= HOST_ARRAY_LIMIT;
}

value_id model_add_data(import_model *model, const void *data, sn_dims shape, sn_dtype dtype) {
  if (!model_is_sound(model)) return NO_VALUE;
  sn_scope *scope = sn_scope_begin();
  value_id id = NO_VALUE;
  if (is_small(shape)) {
    sn_device *host = sn_device_open("cpu"); /* it knows how to convert every dtype */
    import_value value = host ? value_read(sn_from_data(host, data, shape, dtype)) : value_none();
    if (value.kind == VALUE_ARRAY && value_count(&value) > 1 && sn_device_has_dtype(model->device, dtype))
      value.tensor = sn_keep(sn_from_data(model->device, data, shape, dtype));
    id = add_new(model, value);
    sn_device_close(host);
  } else {
    id = model_add_constant(model, value_of_tensor(sn_from_data(model->device, data, shape, dtype)));
  }
  sn_scope_end(scope);
  return id;
}

value_id model_add_weight(import_model *model, const char *name, sn_tensor *value, weight_role role) {
  size_t length = strlen(name), index = model->weight_count;
  if (!length || names_find(&model->weight_names, name, length))
    return model_fail(model, SN_ERROR_FILE, "the weight's name \"%s\" is empty or is used twice", name);
  if (!model_check(model, sn_check(value))) return NO_VALUE;
  const char *copy = model_copy_text(model, name, length);
  value_id id = add_value(model, SOURCE_WEIGHT, value_of_tensor(value));
  model_weight *weights = model_grow(model, model->weights, index, sizeof *weights);
  if (!weights) return NO_VALUE;
  if (!names_set(&model->weight_names, copy, length, id)) return model_check(model, SN_ERROR_MEMORY);
  if (role == WEIGHT_PARAMETER && !sn_dtype_is_float(sn_dtype_of(value))) role = WEIGHT_BUFFER;
  weights[index] = (model_weight){.name = copy, .value = id, .role = role, .first = index};
  model->values[id].index = (uint32_t)model->weight_count++;
  model->weights = weights;
  return id;
}

value_id model_tie_weight(import_model *model, const char *name, value_id tied, weight_role role) {
  const model_weight *other = model_weight_of(model, tied);
  if (!other) return model_fail(model, SN_ERROR_FILE, "\"%s\" is tied to something that is no weight", name);
  size_t first = other->first;
  value_id id = model_add_weight(model, name, model->values[tied].value.tensor, role);
  if (id) model_weight_of(model, id)->first = first;
  return id;
}

const import_value *model_constant(const import_model *model, value_id id) {
  return id && id < model->value_count && model->values[id].source == SOURCE_CONSTANT ? &model->values[id].value : NULL;
}

model_weight *model_weight_of(const import_model *model, value_id id) {
  bool is_weight = id < model->value_count && model->values[id].source == SOURCE_WEIGHT;
  return is_weight ? &model->weights[model->values[id].index] : NULL;
}

void *model_tensor_memory(import_model *model, size_t size) {
  if (!model_is_sound(model)) return NULL;
  void *memory =
      size < SIZE_MAX / 2 ? aligned_alloc(TENSOR_ALIGNMENT, (size / TENSOR_ALIGNMENT + 1) * TENSOR_ALIGNMENT) : NULL;
  if (!memory) model_fail(model, SN_ERROR_MEMORY, "out of host memory for a tensor of %zu bytes", size);
  return memory;
}

sn_tensor *model_take_tensor(import_model *model, void *memory, sn_dims shape, sn_dtype dtype) {
  double size = (double)sn_dtype_size(dtype);
  for (int i = 0; i < shape.count && i < SN_MAX_RANK; i++) size *= (double)shape.at[i];
  if (size >= WRAPPED_SIZE && strcmp(sn_device_name(model->device), "cpu") == 0)
    return sn_wrap(model->device, memory, shape, dtype, free, memory);
  sn_tensor *x = sn_from_data(model->device, memory, shape, dtype);
  free(memory);
  return x;
}

import_graph *model_add_graph(import_model *model) { return model_allocate(model, 1, sizeof(import_graph)); }

value_id model_add_subgraph(import_model *model, import_graph *graph) {
  return model_add_constant(model, (import_value){.kind = VALUE_GRAPH, .graph = graph});
}

static void append_id(import_model *model, value_id **ids, size_t *count, value_id id) {
  value_id *grown = model_grow(model, *ids, *count, sizeof id);
  if (!grown) return;
  grown[(*count)++] = id;
  *ids = grown;
}

value_id graph_add_input(import_model *model, import_graph *graph) {
  value_id id = model_add_value(model);
  if (id) append_id(model, &graph->inputs, &graph->input_count, id);
  return id;
}

void graph_add_output(import_model *model, import_graph *graph, value_id value) {
  if (model_is_sound(model)) append_id(model, &graph->outputs, &graph->output_count, value);
}

import_node *graph_add_node(import_model *model, import_graph *graph, const import_op *op, size_t input_count,
                            size_t output_count) {
  import_node *node = model_allocate(model, 1, sizeof *node);
  value_id *ids = model_allocate(model, input_count + output_count, sizeof *ids);
  import_node **nodes =
      node && ids ? model_grow(model, (void *)graph->nodes, graph->node_count, sizeof(import_node *)) : NULL;
  if (!nodes) return NULL;
  *node = (import_node){
      .op = op, .inputs = ids, .outputs = ids + input_count, .input_count = input_count, .output_count = output_count};
  graph->nodes = nodes;
  return nodes[graph->node_count++] = node;
}

value_id graph_apply(import_model *model, import_graph *graph, const import_op *op, const value_id *inputs,
                     size_t count) {
  import_node *node = graph_add_node(model, graph, op, count, 1);
  if (!node) return NO_VALUE;
  for (size_t i = 0; i < count; i++) node->inputs[i] = inputs[i];
  return node->outputs[0] = model_add_value(model);
}

void node_add_attribute(import_model *model, import_node *node, const char *name, value_id constant) {
  const char *copy = model_copy_text(model, name, strlen(name));
  node_attribute *grown = node ? model_grow(model, node->attributes, node->attribute_count, sizeof *grown) : NULL;
  if (!grown) return;
  grown[node->attribute_count++] = (node_attribute){copy, constant};
  node->attributes = grown;
}

const import_value *node_attribute_value(const import_model *model, const import_node *node, const char *name) {
  for (size_t i = 0; i < node->attribute_count; i++)
    if (strcmp(node->attributes[i].name, name) == 0) return model_constant(model, node->attributes[i].value);
  return NULL;
}
