/* Fields may come in any order, so nodes, initializers and ports go into the graph's message as they are made. */
#include "export/writer.h"

#include <inttypes.h>
#include <string.h>

enum { IR_VERSION = 9, OPSET = 20 };

bool writer_check(graph_writer *w, sn_status status) {
  if (w->out.status == SN_OK) w->out.status = status;
  return w->out.status == SN_OK;
}

static int dtype_code(graph_writer *w, sn_dtype dtype) {
  if (onnx_data_type(dtype)) return onnx_data_type(dtype);
  if (w->out.status == SN_OK)
    w->out.status = sn_fail(SN_ERROR_UNSUPPORTED, "the dtype %s cannot be written", sn_dtype_name(dtype));
  return 0;
}

void writer_begin(graph_writer *w, const sn_dict *metadata) {
  *w = (graph_writer){0};
  proto_writer *out = &w->out;
  proto_put_integer(out, MODEL_IR_VERSION, IR_VERSION);
  proto_put_text(out, MODEL_PRODUCER, "sinter");
  proto_put_text(out, MODEL_PRODUCER_VERSION, SN_VERSION);
  size_t opset = proto_begin_message(out, MODEL_OPSET);
  proto_put_text(out, OPSET_DOMAIN, "");
  proto_put_integer(out, OPSET_VERSION, OPSET);
  proto_end_message(out, opset);
  const char *key;
  for (size_t i = 0; (key = sn_dict_metadata_key(metadata, i)); i++) {
    size_t entry = proto_begin_message(out, MODEL_METADATA);
    proto_put_text(out, ENTRY_KEY, key);
    proto_put_text(out, ENTRY_VALUE, sn_dict_metadata(metadata, key));
    proto_end_message(out, entry);
  }
  w->graph_start = proto_begin_message(out, MODEL_GRAPH);
  proto_put_text(out, GRAPH_NAME, "main");
}

void writer_end(graph_writer *w) { proto_end_message(&w->out, w->graph_start); }

/* The user's names do not begin with a slash. */
static void put_wire(proto_writer *out, int field, wire value) {
  char text[24] = "";
  if (value.number) (void)snprintf(text, sizeof text, "/%zu", value.number);
  proto_put_text(out, field, value.name ? value.name : text);
}

static void put_size(proto_writer *out, affine size) {
  char text[64] = "batch";
  size_t dim = proto_begin_message(out, SHAPE_DIM);
  if (size.slope != 1) (void)snprintf(text, sizeof text, "%" PRId64 "*batch", size.slope);
  if (size.base) (void)snprintf(text + strlen(text), sizeof text - strlen(text), "%+" PRId64, size.base);
  if (size.slope)
    proto_put_text(out, DIM_NAME, text);
  else
    proto_put_integer(out, DIM_VALUE, size.base);
  proto_end_message(out, dim);
}

static void put_port(graph_writer *w, int field, const char *name, sn_dtype dtype, const affine_list *shape) {
  proto_writer *out = &w->out;
  size_t port = proto_begin_message(out, field);
  proto_put_text(out, PORT_NAME, name);
  size_t type = proto_begin_message(out, PORT_TYPE), tensor = proto_begin_message(out, TYPE_TENSOR);
  proto_put_integer(out, TYPE_DTYPE, dtype_code(w, dtype));
  size_t sizes = proto_begin_message(out, TYPE_SHAPE);
  for (int i = 0; i < shape->count; i++) put_size(out, shape->at[i]);
  proto_end_message(out, sizes);
  proto_end_message(out, tensor);
  proto_end_message(out, type);
  proto_end_message(out, port);
}

static void put_setting(proto_writer *out, const setting *s) {
  size_t start = proto_begin_message(out, NODE_ATTRIBUTE);
  proto_put_text(out, ATTRIBUTE_NAME, s->name);
  proto_put_integer(out, ATTRIBUTE_KIND, s->kind);
  if (s->kind == PROTO_FLOAT) proto_put_float(out, ATTRIBUTE_FLOAT, (float)s->real);
  if (s->kind == PROTO_INT) proto_put_integer(out, ATTRIBUTE_INT, s->whole);
  if (s->kind == PROTO_STRING) proto_put_text(out, ATTRIBUTE_STRING, s->text);
  for (int i = 0; i < s->list.count; i++) proto_put_integer(out, ATTRIBUTE_INTS, s->list.at[i]);
  proto_end_message(out, start);
}

/* Returns the start of its message, which is left open for attributes. */
static size_t begin_node(proto_writer *out, const char *type, const wire *inputs, size_t count, wire result) {
  size_t start = proto_begin_message(out, GRAPH_NODE);
  while (count && !inputs[count - 1].name && !inputs[count - 1].number) count--;
  for (size_t i = 0; i < count; i++) put_wire(out, NODE_INPUT, inputs[i]);
  put_wire(out, NODE_OUTPUT, result);
  proto_put_text(out, NODE_TYPE, type);
  return start;
}

static void end_node(proto_writer *out, size_t start, const setting *settings) {
  for (; settings && settings->name; settings++) put_setting(out, settings);
  proto_end_message(out, start);
}

static wire new_wire(graph_writer *w) { return (wire){NULL, ++w->wire_count}; }

wire write_node(graph_writer *w, const char *type, const setting *settings, const wire *inputs, size_t count) {
  wire result = new_wire(w);
  end_node(&w->out, begin_node(&w->out, type, inputs, count, result), settings);
  return result;
}

wire write_second_result(graph_writer *w, const char *type, const setting *settings, const wire *inputs, size_t count) {
  size_t start = begin_node(&w->out, type, inputs, count, new_wire(w));
  wire second = new_wire(w);
  put_wire(&w->out, NODE_OUTPUT, second);
  end_node(&w->out, start, settings);
  return second;
}

wire write_input(graph_writer *w, const char *name, sn_dtype dtype, const affine_list *shape) {
  put_port(w, GRAPH_INPUT, name, dtype, shape);
  for (int i = 0; i < shape->count && !w->batch_input.name; i++) {
    w->batch_axis = i;
    if (shape->at[i].slope) w->batch_input.name = name;
  }
  return (wire){name, 0};
}

void write_output(graph_writer *w, const char *name, wire value, sn_dtype dtype, const affine_list *shape) {
  proto_end_message(&w->out, begin_node(&w->out, "Identity", &value, 1, (wire){name, 0}));
  put_port(w, GRAPH_OUTPUT, name, dtype, shape);
}

/* The values are those of `x`, or if it is NULL those at `data`. */
static void put_tensor(graph_writer *w, int field, const char *name, sn_dims shape, sn_dtype dtype, sn_tensor *x,
                       const void *data) {
  size_t start = proto_begin_message(&w->out, field), count = 1;
  for (int i = 0; i < shape.count; i++) {
    proto_put_integer(&w->out, TENSOR_DIMS, shape.at[i]);
    count *= (size_t)shape.at[i];
  }
  proto_put_integer(&w->out, TENSOR_DTYPE, dtype_code(w, dtype));
  if (name) proto_put_text(&w->out, TENSOR_NAME, name);
  void *room = proto_put_room(&w->out, TENSOR_BYTES, count * sn_dtype_size(dtype));
  if (room && x) writer_check(w, sn_read(x, room, count, dtype));
  if (room && data) memcpy(room, data, count * sn_dtype_size(dtype));
  proto_end_message(&w->out, start);
}

static wire write_constant(graph_writer *w, sn_dims shape, sn_dtype dtype, sn_tensor *x, const void *data) {
  wire result = new_wire(w);
  size_t node = begin_node(&w->out, "Constant", NULL, 0, result), value = proto_begin_message(&w->out, NODE_ATTRIBUTE);
  proto_put_text(&w->out, ATTRIBUTE_NAME, "value");
  proto_put_integer(&w->out, ATTRIBUTE_KIND, PROTO_TENSOR);
  put_tensor(w, ATTRIBUTE_TENSOR, NULL, shape, dtype, x, data);
  proto_end_message(&w->out, value);
  proto_end_message(&w->out, node);
  return result;
}

wire write_tensor(graph_writer *w, const char *name, sn_tensor *x) {
  if (!name) return write_constant(w, sn_shape(x), sn_dtype_of(x), x, NULL);
  put_tensor(w, GRAPH_INITIALIZER, name, sn_shape(x), sn_dtype_of(x), x, NULL);
  return (wire){name, 0};
}

wire write_cast(graph_writer *w, wire x, sn_dtype from, sn_dtype to) {
  return from == to ? x : write_node(w, "Cast", SETTINGS(WHOLE("to", dtype_code(w, to))), &x, 1);
}

/* A narrower integer is the first bytes of the wide one. */
wire write_whole(graph_writer *w, int64_t number, sn_dtype dtype) {
  return write_constant(w, SN_SCALAR, dtype, NULL, &number);
}

wire write_real(graph_writer *w, double number, sn_dtype dtype) {
  if (!sn_dtype_is_float(dtype)) return write_whole(w, (int64_t)number, dtype);
  if (dtype == SN_F64) return write_constant(w, SN_SCALAR, dtype, NULL, &number);
  return write_cast(w, write_constant(w, SN_SCALAR, SN_F32, NULL, &(float){(float)number}), SN_F32, dtype);
}

wire write_list(graph_writer *w, sn_dims numbers) {
  return write_constant(w, SN_DIMS(numbers.count), SN_I64, NULL, numbers.at);
}

wire write_sizes(graph_writer *w, const affine_list *sizes) {
  sn_dims slopes = {sizes->count, {0}}, bases = slopes;
  bool varies = false;
  for (int i = 0; i < sizes->count; i++) {
    varies |= (slopes.at[i] = sizes->at[i].slope) != 0;
    bases.at[i] = sizes->at[i].base;
  }
  if (!varies) return write_list(w, bases);
  if (!w->batch.number)
    w->batch = write_node(w, "Shape", SETTINGS(WHOLE("start", w->batch_axis), WHOLE("end", w->batch_axis + 1)),
                          &w->batch_input, 1);
  if (sizes->count == 1 && affine_same(sizes->at[0], (affine){1, 0})) return w->batch;
  wire scaled = write_op(w, "Mul", w->batch, write_list(w, slopes));
  return write_op(w, "Add", scaled, write_list(w, bases));
}

wire write_size(graph_writer *w, affine size) {
  if (!size.slope) return write_whole(w, size.base, SN_I64);
  return write_op(w, "Squeeze", write_sizes(w, &(affine_list){1, {size}}));
}

/* One size that varies is left open, so that most models need no arithmetic on shapes. */
wire write_reshape(graph_writer *w, wire x, const affine_list *shape) {
  affine_list open = *shape;
  int varying = 0;
  for (int i = 0; i < open.count; i++)
    if (open.at[i].slope) open.at[i] = affine_of(-1), varying++;
  return write_op(w, "Reshape", x, write_sizes(w, varying == 1 ? &open : shape));
}
