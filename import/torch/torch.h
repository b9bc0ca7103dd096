/* The reader of torch.export archives. */
#ifndef SINTER_IMPORT_TORCH_H
#define SINTER_IMPORT_TORCH_H

#include "graph/model.h"

/* Builds the model from the zip archive at `path`, or makes it fail. */
void torch_read(import_model *model, const char *path);

#endif
