/* The tables of the ops on tensors. */
#include "onnx/table.h"

const onnx_op *const ONNX_TENSOR_TABLES[] = {NULL};
