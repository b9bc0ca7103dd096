/* The reader of ONNX files. */
#ifndef SINTER_IMPORT_ONNX_H
#define SINTER_IMPORT_ONNX_H

#include "graph/model.h"

/* Builds the model from the file, or makes it fail. */
void onnx_read(import_model *model, const char *path);

#endif
