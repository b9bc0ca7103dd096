/* Writing an ONNX graph, one node at a time. After a failure every call does nothing, and `out.status` has it. */
#ifndef SINTER_IMPORT_EXPORT_WRITER_H
#define SINTER_IMPORT_EXPORT_WRITER_H

#include "export/program.h"
#include "export/protobuf.h"
#include "onnx/file/schema.h"

/* A value of the graph. All zero is an optional input that is absent. */
typedef struct {
  const char *name; /* or if NULL, its number makes one */
  size_t number;
} wire;

/* One of the last four is the attribute, as `kind` says. */
typedef struct {
  const char *name;
  proto_attribute_type kind;
  double real;
  int64_t whole;
  const char *text;
  sn_dims list;
} setting;

#define REAL(key, number) ((setting){key, PROTO_FLOAT, .real = (number)})
#define WHOLE(key, number) ((setting){key, PROTO_INT, .whole = (number)})
#define TEXT(key, string) ((setting){key, PROTO_STRING, .text = (string)})
#define LIST(key, dims) ((setting){key, PROTO_INTS, .list = (dims)})
#define SETTINGS(...) ((const setting[]){__VA_ARGS__, {0}})
#define WIRES(...) (const wire[]){__VA_ARGS__}, sizeof((const wire[]){__VA_ARGS__}) / sizeof(wire)

typedef struct {
  proto_writer out;
  size_t graph_start, wire_count;
  wire batch_input; /* whose axis `batch_axis` is the batch */
  int batch_axis;
  wire batch; /* its size as i64 [1], once that has been needed */
} graph_writer;

void writer_begin(graph_writer *w, const sn_dict *metadata);
void writer_end(graph_writer *w);
/* Notes a failure whose text is the thread's last error. Returns whether all is well. */
bool writer_check(graph_writer *w, sn_status status);

/* Declare the graph's inputs and outputs. */
wire write_input(graph_writer *w, const char *name, sn_dtype dtype, const affine_list *shape);
void write_output(graph_writer *w, const char *name, wire value, sn_dtype dtype, const affine_list *shape);

/* `settings` is NULL, or ends with one that has no name. */
wire write_node(graph_writer *w, const char *type, const setting *settings, const wire *inputs, size_t count);
/* The same for an op with two results. Returns the second. */
wire write_second_result(graph_writer *w, const char *type, const setting *settings, const wire *inputs, size_t count);
#define write_op(w, type, ...) write_node(w, type, NULL, WIRES(__VA_ARGS__))

/* With a name it is an initializer, as weights are, and otherwise a constant. */
wire write_tensor(graph_writer *w, const char *name, sn_tensor *x);
/* Constants: two scalars, and an i64 vector. */
wire write_real(graph_writer *w, double number, sn_dtype dtype);
wire write_whole(graph_writer *w, int64_t number, sn_dtype dtype);
wire write_list(graph_writer *w, sn_dims numbers);
wire write_cast(graph_writer *w, wire x, sn_dtype from, sn_dtype to);

/* Numbers that may depend on the batch size, as an i64 vector or scalar. */
wire write_sizes(graph_writer *w, const affine_list *sizes);
wire write_size(graph_writer *w, affine size);
wire write_reshape(graph_writer *w, wire x, const affine_list *shape);

#endif
