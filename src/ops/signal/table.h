/* Windows and filters are computed on the host in double precision, so every device gets the same, rounded once. */
#ifndef SINTER_OPS_SIGNAL_TABLE_H
#define SINTER_OPS_SIGNAL_TABLE_H

#include "ops/record/check.h"

/* Gives the element at a row-major position. */
typedef double table_formula(int64_t position, const void *settings);

/* A float tensor of those elements. It checks the device, the shape and the dtype. */
sn_tensor *tabulate(const char *op, sn_device *device, sn_dims shape, sn_dtype dtype, table_formula *formula,
                    const void *settings);

#endif
