/* The messages of an ONNX file as structs, with the names of onnx.proto. Only the fields that bear on results are kept,
 * and a tensor's data stays in the file until it is asked for. Text ends with a zero byte, and is "" if it is absent.
 * Nothing here is checked beyond its encoding and the limits below. */
#ifndef SINTER_IMPORT_ONNX_PROTO_H
#define SINTER_IMPORT_ONNX_PROTO_H

#include "graph/names.h"
#include "schema.h"
#include "wire.h"

enum {
  PROTO_MOST_DEPTH = 100,       /* of messages within messages; a subgraph takes three */
  PROTO_MOST_BYTES = 512 << 20, /* of memory for all the structs and text */
};

#define PROTO_LIST(type)                                                                                               \
  struct {                                                                                                             \
    type *at;                                                                                                          \
    size_t count;                                                                                                      \
  }

typedef PROTO_LIST(int64_t) proto_integers;
typedef PROTO_LIST(const char *) proto_texts;

typedef struct {
  const char *key, *value;
} proto_entry;

/* Its value stays in the file, since exporters put whole stack traces there. */
typedef struct {
  const char *key;
  wire_span value;
} proto_note;

typedef struct {
  const char *name;
  proto_integers dims;
  int64_t data_type, data_location;
  wire_span raw_data, segment; /* `end` is 0 if absent */
  PROTO_LIST(proto_entry) external_data;
  wire_span whole; /* the message, in which float_data and its like are looked for */
  uint32_t made;   /* for the translation, which makes one value of it however often its function is called */
} proto_tensor;

typedef struct {
  proto_integers dim_value; /* one, or none if the size is not fixed */
  const char *dim_param;
} proto_dimension;

typedef struct {
  PROTO_LIST(proto_dimension) dim;
} proto_shape;

typedef struct {
  int64_t elem_type;
  proto_shape *shape;
} proto_tensor_type;

typedef struct proto_type proto_type;

typedef struct {
  proto_type *elem_type;
} proto_container_type;

/* All are NULL for a map or a sparse tensor. */
struct proto_type {
  proto_tensor_type *tensor_type;
  proto_container_type *sequence_type, *optional_type;
};

typedef struct {
  const char *name;
  proto_type *type;
} proto_value_info;

typedef struct proto_graph proto_graph;

typedef struct {
  const char *name, *ref_attr_name;
  int64_t type;
  double f;
  int64_t i;
  const char *s;
  proto_tensor *t;
  proto_graph *g;
  PROTO_LIST(double) floats;
  proto_integers ints;
  proto_texts strings;
  uint32_t made; /* as a tensor's */
} proto_attribute;

typedef PROTO_LIST(proto_attribute) proto_attributes;

typedef struct {
  const char *name, *op_type, *domain, *overload;
  proto_texts input, output;
  proto_attributes attribute;
  PROTO_LIST(proto_note) metadata_props;
} proto_node;

typedef PROTO_LIST(proto_node) proto_nodes;

struct proto_graph {
  proto_nodes node;
  PROTO_LIST(proto_tensor) initializer;
  wire_span sparse_initializer;
  PROTO_LIST(proto_value_info) input, output;
};

typedef struct {
  const char *domain;
  int64_t version;
} proto_opset;

typedef PROTO_LIST(proto_opset) proto_opsets;

typedef struct {
  const char *name, *domain, *overload;
  proto_texts input, output;
  proto_attributes attribute_proto;
  proto_nodes node;
  proto_opsets opset_import;
} proto_function;

typedef struct {
  int64_t ir_version;
  proto_opsets opset_import;
  proto_graph *graph;
  PROTO_LIST(proto_function) functions;
} proto_model;

/* An open ONNX file. It owns every struct of its model. */
typedef struct {
  proto_model model;
  const char *path; /* borrowed */
  wire_file wire;
  struct proto_block *blocks;
  size_t bytes;
  name_table external_reads; /* how much has been taken from each file of external data */
} proto_file;

/* NULL, with the error set, on failure. The model has a graph. */
proto_file *proto_open(const char *path);
void proto_close(proto_file *file);
/* Zeroed memory that lasts as long as the file and counts against its limit. NULL, with the file's status set, on
 * failure. */
void *proto_allocate(proto_file *file, size_t count, size_t size);

#endif
