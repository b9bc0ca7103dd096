/* The numbers that onnx.proto gives to the fields which Sinter reads or writes, and to the kinds of attributes. */
#ifndef SINTER_IMPORT_ONNX_SCHEMA_H
#define SINTER_IMPORT_ONNX_SCHEMA_H

#include <sinter/types.h>

/* clang-format off */
enum { MODEL_IR_VERSION = 1, MODEL_PRODUCER = 2, MODEL_PRODUCER_VERSION = 3, MODEL_GRAPH = 7, MODEL_OPSET = 8,
       MODEL_METADATA = 14, MODEL_FUNCTION = 25 };
enum { OPSET_DOMAIN = 1, OPSET_VERSION = 2 };
enum { ENTRY_KEY = 1, ENTRY_VALUE = 2 };
enum { FUNCTION_NAME = 1, FUNCTION_INPUT = 4, FUNCTION_OUTPUT = 5, FUNCTION_NODE = 7, FUNCTION_OPSET = 9,
       FUNCTION_DOMAIN = 10, FUNCTION_DEFAULT = 11, FUNCTION_OVERLOAD = 13 };
enum { GRAPH_NODE = 1, GRAPH_NAME = 2, GRAPH_INITIALIZER = 5, GRAPH_INPUT = 11, GRAPH_OUTPUT = 12,
       GRAPH_SPARSE_INITIALIZER = 15 };
enum { NODE_INPUT = 1, NODE_OUTPUT = 2, NODE_NAME = 3, NODE_TYPE = 4, NODE_ATTRIBUTE = 5, NODE_DOMAIN = 7,
       NODE_OVERLOAD = 8, NODE_METADATA = 9 };
enum { ATTRIBUTE_NAME = 1, ATTRIBUTE_FLOAT = 2, ATTRIBUTE_INT = 3, ATTRIBUTE_STRING = 4, ATTRIBUTE_TENSOR = 5,
       ATTRIBUTE_GRAPH = 6, ATTRIBUTE_FLOATS = 7, ATTRIBUTE_INTS = 8, ATTRIBUTE_STRINGS = 9, ATTRIBUTE_KIND = 20,
       ATTRIBUTE_REFERENCE = 21 };
enum { TENSOR_DIMS = 1, TENSOR_DTYPE = 2, TENSOR_SEGMENT = 3, FLOAT_DATA = 4, INT32_DATA = 5, INT64_DATA = 7,
       TENSOR_NAME = 8, TENSOR_BYTES = 9, DOUBLE_DATA = 10, UINT64_DATA = 11, TENSOR_EXTERNAL = 13,
       TENSOR_LOCATION = 14 };
enum { PORT_NAME = 1, PORT_TYPE = 2 };
enum { TYPE_TENSOR = 1, TYPE_SEQUENCE = 4, TYPE_OPTIONAL = 9 };
enum { TYPE_DTYPE = 1, TYPE_SHAPE = 2 }; /* of a tensor's type */
enum { CONTAINER_ITEM = 1 };             /* of a sequence's or an optional's */
enum { SHAPE_DIM = 1 };
enum { DIM_VALUE = 1, DIM_NAME = 2 };
/* clang-format on */

typedef enum {
  PROTO_FLOAT = 1,
  PROTO_INT = 2,
  PROTO_STRING = 3,
  PROTO_TENSOR = 4,
  PROTO_GRAPH = 5,
  PROTO_FLOATS = 6,
  PROTO_INTS = 7,
  PROTO_STRINGS = 8,
  PROTO_TYPE = 13
} proto_attribute_type;

/* The number of a dtype among ONNX's data types, or 0 if it is none that Sinter imports. */
int onnx_data_type(sn_dtype dtype);

#endif
