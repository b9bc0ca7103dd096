/* A finished run as an ONNX model. */
#ifndef SINTER_CLI_TRAIN_ONNX_H
#define SINTER_CLI_TRAIN_ONNX_H

#include <sinter/sinter.h>

/* Reads the model that the run has saved in `folder`, and writes the ONNX file beside it. */
sn_status save_run_as_onnx(const char *folder, const sn_dict *description);

#endif
