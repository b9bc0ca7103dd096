/* Sinter: tensors, automatic differentiation and deep learning in C. This header brings in the whole API. */
#ifndef SINTER_SINTER_H
#define SINTER_SINTER_H

#include <sinter/attention.h>

#include <sinter/device.h>

#include <sinter/scope.h>

#include <sinter/tensor.h>

#include <sinter/types.h>

#include <sinter/variable.h>

#endif
