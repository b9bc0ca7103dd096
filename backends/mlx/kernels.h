/* Named kernels as steps. Each is given its inputs' values, and returns that of its first output. */
#ifndef SINTER_MLX_KERNELS_H
#define SINTER_MLX_KERNELS_H

#include "builder.h"

typedef int named_writer(builder *b, const kernel *job, const int *inputs);

named_writer write_scan, write_argsort;

bool named_is_supported(const kernel *job);
named_writer write_named;

#endif
