/* Keeping exported models for tests/interop/onnx_export.py, which runs them in ONNX Runtime. */
#ifndef SINTER_TESTS_EXPORTS_H
#define SINTER_TESTS_EXPORTS_H

#include "support/scratch.h"

/* If SINTER_TEST_EXPORTS names a folder, this copies the file `model` there, and saves the inputs and the outputs that
 * they should give. NULL inputs are left out. */
void keep_export(const char *model, const char *title, sn_tensor *const *inputs, size_t input_count,
                 sn_tensor *const *outputs, size_t output_count);

#endif
