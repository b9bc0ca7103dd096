/* The elements of the tensors in an ONNX file, or in the files beside it that it names. */
#ifndef SINTER_IMPORT_ONNX_DATA_H
#define SINTER_IMPORT_ONNX_DATA_H

#include "proto.h"

/* Checks a tensor's type and sizes, without looking at its data. False, with the error set, if they will not do. */
bool proto_describe_tensor(const proto_tensor *tensor, sn_dims *shape, sn_dtype *dtype);
/* The elements in row-major order, for free(); with `transposed`, those of a matrix's transpose. Nothing is allocated
 * before the file is known to hold that many. NULL, with the error set, on failure. */
void *proto_read_elements(proto_file *file, const proto_tensor *tensor, bool transposed);

#endif
