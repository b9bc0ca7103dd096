/* The table of ONNX's ops. A row is an op of the shared graph (graph/model.h, graph/call.h) with what ONNX adds:
 *
 *   const onnx_op ONNX_ACTIVATIONS[] = {
 *       {{"Relu", .unary = sn_relu}, 6, 1, 1},
 *       {{"Elu", .record = elu, .attributes = "alpha"}, 6, 1, 1},
 *       {{NULL}}};
 *
 * `node->version` is the opset in force. An attribute is a number (SN_I64 or SN_F32), an array of those, a text, a list
 * of texts, a graph, or a tensor, which is a number or an array if it is small. Inputs that are left out are none. */
#ifndef SINTER_IMPORT_ONNX_TABLE_H
#define SINTER_IMPORT_ONNX_TABLE_H

#include "graph/call.h"

enum { ANY_COUNT = INT32_MAX };

typedef struct {
  /* Its name is the op's type, with the domain and a dot before it unless that is ONNX's own. */
  import_op op;
  /* The first opset that the row serves. Of several rows with one name, a node gets the latest that it may. */
  int since;
  int least_inputs, most_inputs;
} onnx_op;

/* Each table ends with a row that has no name, and a list of tables with NULL. */
extern const onnx_op *const ONNX_TENSOR_TABLES[];                               /* ops/ */
extern const onnx_op ONNX_SHAPE_OPS[], ONNX_SEQUENCE_OPS[], ONNX_CONTROL_OPS[]; /* structure/ */

/* Sinter's dtype for one of TensorProto.DataType. If there is none, it sets an error that names the type. */
bool onnx_dtype(int64_t data_type, sn_dtype *dtype);
/* For an op's `prepare`: refuses the node if that attribute is a data type that Sinter lacks. */
void onnx_require_dtype(import_model *model, const import_node *node, const char *attribute);

#endif
