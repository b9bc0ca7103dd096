/* One decoder for all messages, driven by a table of each one's fields. It goes over a message twice: first to count
 * the repeated fields, without entering them, and then to fill in. So it is linear in the file. */
#include "proto.h"

#include <stdlib.h>
#include <string.h>

typedef enum { INTEGER, FLOAT, TEXT, SPAN, MESSAGE } field_kind;

typedef struct message_form message_form;

typedef struct {
  uint64_t number;
  size_t offset;
  field_kind kind;
  bool repeated;
  const message_form *form;
} field_form;

struct message_form {
  size_t size;
  field_form fields[14]; /* up to the first with the number 0 */
};

typedef PROTO_LIST(void) any_list;

#define ONE(type, member, number, kind)                                                                                \
  { number, offsetof(type, member), kind, false, NULL }
#define MANY(type, member, number, kind)                                                                               \
  { number, offsetof(type, member), kind, true, NULL }
#define CHILD(type, member, number, form)                                                                              \
  { number, offsetof(type, member), MESSAGE, false, &(form) }
#define CHILDREN(type, member, number, form)                                                                           \
  { number, offsetof(type, member), MESSAGE, true, &(form) }

static const message_form graph_form, type_form;

static const message_form entry_form = {
    sizeof(proto_entry), {ONE(proto_entry, key, ENTRY_KEY, TEXT), ONE(proto_entry, value, ENTRY_VALUE, TEXT)}};

static const message_form note_form = {
    sizeof(proto_note), {ONE(proto_note, key, ENTRY_KEY, TEXT), ONE(proto_note, value, ENTRY_VALUE, SPAN)}};

static const message_form tensor_form = {
    sizeof(proto_tensor),
    {MANY(proto_tensor, dims, TENSOR_DIMS, INTEGER), ONE(proto_tensor, data_type, TENSOR_DTYPE, INTEGER),
     ONE(proto_tensor, segment, TENSOR_SEGMENT, SPAN), ONE(proto_tensor, name, TENSOR_NAME, TEXT),
     ONE(proto_tensor, raw_data, TENSOR_BYTES, SPAN),
     CHILDREN(proto_tensor, external_data, TENSOR_EXTERNAL, entry_form),
     ONE(proto_tensor, data_location, TENSOR_LOCATION, INTEGER)}};

static const message_form dimension_form = {
    sizeof(proto_dimension),
    {MANY(proto_dimension, dim_value, DIM_VALUE, INTEGER), ONE(proto_dimension, dim_param, DIM_NAME, TEXT)}};

static const message_form shape_form = {sizeof(proto_shape), {CHILDREN(proto_shape, dim, SHAPE_DIM, dimension_form)}};

static const message_form tensor_type_form = {
    sizeof(proto_tensor_type),
    {ONE(proto_tensor_type, elem_type, TYPE_DTYPE, INTEGER), CHILD(proto_tensor_type, shape, TYPE_SHAPE, shape_form)}};

static const message_form container_form = {sizeof(proto_container_type),
                                            {CHILD(proto_container_type, elem_type, CONTAINER_ITEM, type_form)}};

static const message_form type_form = {sizeof(proto_type),
                                       {CHILD(proto_type, tensor_type, TYPE_TENSOR, tensor_type_form),
                                        CHILD(proto_type, sequence_type, TYPE_SEQUENCE, container_form),
                                        CHILD(proto_type, optional_type, TYPE_OPTIONAL, container_form)}};

static const message_form value_info_form = {
    sizeof(proto_value_info),
    {ONE(proto_value_info, name, PORT_NAME, TEXT), CHILD(proto_value_info, type, PORT_TYPE, type_form)}};

static const message_form attribute_form = {
    sizeof(proto_attribute),
    {ONE(proto_attribute, name, ATTRIBUTE_NAME, TEXT), ONE(proto_attribute, f, ATTRIBUTE_FLOAT, FLOAT),
     ONE(proto_attribute, i, ATTRIBUTE_INT, INTEGER), ONE(proto_attribute, s, ATTRIBUTE_STRING, TEXT),
     CHILD(proto_attribute, t, ATTRIBUTE_TENSOR, tensor_form), CHILD(proto_attribute, g, ATTRIBUTE_GRAPH, graph_form),
     MANY(proto_attribute, floats, ATTRIBUTE_FLOATS, FLOAT), MANY(proto_attribute, ints, ATTRIBUTE_INTS, INTEGER),
     MANY(proto_attribute, strings, ATTRIBUTE_STRINGS, TEXT), ONE(proto_attribute, type, ATTRIBUTE_KIND, INTEGER),
     ONE(proto_attribute, ref_attr_name, ATTRIBUTE_REFERENCE, TEXT)}};

static const message_form node_form = {
    sizeof(proto_node),
    {MANY(proto_node, input, NODE_INPUT, TEXT), MANY(proto_node, output, NODE_OUTPUT, TEXT),
     ONE(proto_node, name, NODE_NAME, TEXT), ONE(proto_node, op_type, NODE_TYPE, TEXT),
     CHILDREN(proto_node, attribute, NODE_ATTRIBUTE, attribute_form), ONE(proto_node, domain, NODE_DOMAIN, TEXT),
     ONE(proto_node, overload, NODE_OVERLOAD, TEXT), CHILDREN(proto_node, metadata_props, NODE_METADATA, note_form)}};

static const message_form graph_form = {sizeof(proto_graph),
                                        {CHILDREN(proto_graph, node, GRAPH_NODE, node_form),
                                         CHILDREN(proto_graph, initializer, GRAPH_INITIALIZER, tensor_form),
                                         CHILDREN(proto_graph, input, GRAPH_INPUT, value_info_form),
                                         CHILDREN(proto_graph, output, GRAPH_OUTPUT, value_info_form),
                                         ONE(proto_graph, sparse_initializer, GRAPH_SPARSE_INITIALIZER, SPAN)}};

static const message_form opset_form = {
    sizeof(proto_opset),
    {ONE(proto_opset, domain, OPSET_DOMAIN, TEXT), ONE(proto_opset, version, OPSET_VERSION, INTEGER)}};

static const message_form function_form = {
    sizeof(proto_function),
    {ONE(proto_function, name, FUNCTION_NAME, TEXT), MANY(proto_function, input, FUNCTION_INPUT, TEXT),
     MANY(proto_function, output, FUNCTION_OUTPUT, TEXT), CHILDREN(proto_function, node, FUNCTION_NODE, node_form),
     CHILDREN(proto_function, opset_import, FUNCTION_OPSET, opset_form),
     ONE(proto_function, domain, FUNCTION_DOMAIN, TEXT),
     CHILDREN(proto_function, attribute_proto, FUNCTION_DEFAULT, attribute_form),
     ONE(proto_function, overload, FUNCTION_OVERLOAD, TEXT)}};

static const message_form model_form = {sizeof(proto_model),
                                        {ONE(proto_model, ir_version, MODEL_IR_VERSION, INTEGER),
                                         CHILD(proto_model, graph, MODEL_GRAPH, graph_form),
                                         CHILDREN(proto_model, opset_import, MODEL_OPSET, opset_form),
                                         CHILDREN(proto_model, functions, MODEL_FUNCTION, function_form)}};

struct proto_block {
  struct proto_block *next;
  size_t size, used;
  uint64_t data[];
};

void *proto_allocate(proto_file *file, size_t count, size_t size) {
  enum { BLOCK_BYTES = 1 << 16 };
  if (file->wire.status != SN_OK) return NULL;
  if (count > PROTO_MOST_BYTES / size || file->bytes + count * size > PROTO_MOST_BYTES) {
    file->wire.status = sn_fail(SN_ERROR_FILE, "its graph, without the weights, takes more than the limit of %d MiB",
                                PROTO_MOST_BYTES >> 20);
    return NULL;
  }
  size_t bytes = (count * size + 7) / 8 * 8;
  struct proto_block *block = file->blocks;
  if (!block || block->size - block->used < bytes) {
    size_t room = bytes > BLOCK_BYTES ? bytes : BLOCK_BYTES;
    if (!(block = calloc(1, sizeof *block + room))) {
      file->wire.status = sn_fail(SN_ERROR_MEMORY, "out of memory");
      return NULL;
    }
    block->next = file->blocks;
    block->size = room;
    file->blocks = block;
  }
  file->bytes += bytes;
  block->used += bytes;
  return (char *)block->data + block->used - bytes;
}

static size_t size_of(const field_form *form) {
  return form->kind == MESSAGE ? form->form->size : form->kind == TEXT ? sizeof(char *) : sizeof(int64_t);
}

static bool is_number(const field_form *form) { return form->kind == INTEGER || form->kind == FLOAT; }

static wire_type type_of(const field_form *form) {
  return form->kind == INTEGER ? WIRE_VARINT : form->kind == FLOAT ? WIRE_FIXED32 : WIRE_BYTES;
}

/* The next field that the message's form knows, or NULL. */
static const field_form *next_known(proto_file *file, const message_form *form, wire_span *rest, wire_field *field) {
  while (wire_next_field(&file->wire, rest, field)) {
    const field_form *known = form->fields;
    while (known->number && known->number != field->number) known++;
    if (!known->number) continue;
    if (field->type == type_of(known) || (known->repeated && field->type == WIRE_BYTES)) return known;
    wire_damaged(&file->wire, field->bytes.at, "a field has the wrong type");
  }
  return NULL;
}

static void store_number(const field_form *form, uint64_t bits, void *out) {
  uint32_t low = (uint32_t)bits;
  float single;
  memcpy(&single, &low, sizeof single);
  if (form->kind == FLOAT)
    *(double *)out = single;
  else
    *(int64_t *)out = (int64_t)bits;
}

static bool decode(proto_file *file, const message_form *form, wire_span bytes, int depth, void *out);

static void store(proto_file *file, const field_form *form, const wire_field *field, int depth, void *out) {
  if (is_number(form)) {
    store_number(form, field->value, out);
  } else if (form->kind == SPAN) {
    *(wire_span *)out = field->bytes;
  } else if (form->kind == TEXT) {
    char *text = proto_allocate(file, field->bytes.end - field->bytes.at + 1, 1);
    if (text && wire_copy(&file->wire, field->bytes, text)) *(const char **)out = text;
  } else if (form->repeated) {
    decode(file, form->form, field->bytes, depth + 1, out);
  } else if (*(void **)out) {
    wire_damaged(&file->wire, field->bytes.at, "a field comes twice");
  } else if ((*(void **)out = proto_allocate(file, 1, form->form->size))) {
    decode(file, form->form, field->bytes, depth + 1, *(void **)out);
  }
}

/* Adds a field's elements to a list that has room for `room`, or with no memory yet only counts them. */
static void append(proto_file *file, const field_form *form, wire_field field, int depth, any_list *list, size_t room) {
  bool packed = is_number(form) && field.type == WIRE_BYTES;
  for (bool first = true; packed ? wire_next_number(&file->wire, &field.bytes, type_of(form), &field.value) : first;
       first = false) {
    if (list->count >= room) {
      wire_damaged(&file->wire, field.bytes.at, "a list is too long");
      return;
    }
    if (list->at) store(file, form, &field, depth, (char *)list->at + list->count * size_of(form));
    list->count++;
  }
}

static bool decode(proto_file *file, const message_form *form, wire_span bytes, int depth, void *out) {
  if (depth > PROTO_MOST_DEPTH) {
    file->wire.status = sn_fail(SN_ERROR_FILE, "its messages nest deeper than the limit of %d", PROTO_MOST_DEPTH);
    return false;
  }
  enum { MOST_FIELDS = sizeof form->fields / sizeof *form->fields };
  any_list lists[MOST_FIELDS] = {0};
  size_t room[MOST_FIELDS] = {0};
  wire_field field;
  const field_form *known;
  for (wire_span rest = bytes; (known = next_known(file, form, &rest, &field));)
    if (known->repeated) append(file, known, field, depth, &lists[known - form->fields], PROTO_MOST_BYTES / 8);

  for (size_t i = 0; form->fields[i].number; i++) {
    known = &form->fields[i];
    if (known->kind == TEXT && !known->repeated) *(const char **)((char *)out + known->offset) = "";
    if ((room[i] = lists[i].count)) lists[i] = (any_list){proto_allocate(file, room[i], size_of(known)), 0};
  }
  for (wire_span rest = bytes; (known = next_known(file, form, &rest, &field));) {
    if (known->repeated)
      append(file, known, field, depth, &lists[known - form->fields], room[known - form->fields]);
    else
      store(file, known, &field, depth, (char *)out + known->offset);
  }
  for (size_t i = 0; form->fields[i].number; i++)
    if (form->fields[i].repeated) memcpy((char *)out + form->fields[i].offset, &lists[i], sizeof lists[i]);
  if (form == &tensor_form) ((proto_tensor *)out)->whole = bytes;
  return file->wire.status == SN_OK;
}

proto_file *proto_open(const char *path) {
  proto_file *file = calloc(1, sizeof *file);
  if (!file) {
    sn_fail(SN_ERROR_MEMORY, "out of memory");
    return NULL;
  }
  file->path = path;
  if (wire_open(&file->wire, path) == SN_OK &&
      decode(file, &model_form, (wire_span){0, file->wire.stamp.size}, 0, &file->model) && !file->model.graph)
    wire_damaged(&file->wire, file->wire.stamp.size, "it has no graph");
  if (wire_check_unchanged(&file->wire) == SN_OK) return file;
  proto_close(file);
  return NULL;
}

void proto_close(proto_file *file) {
  if (!file) return;
  wire_close(&file->wire);
  names_free(&file->external_reads);
  for (struct proto_block *block = file->blocks, *next; block; block = next) {
    next = block->next;
    free(block);
  }
  free(file);
}
