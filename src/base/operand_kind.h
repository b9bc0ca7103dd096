#ifndef SINTER_BASE_OPERAND_KIND_H
#define SINTER_BASE_OPERAND_KIND_H

#include "base/operation.h"

static inline operand_kinds operand_kind_of(sn_dtype dtype) {
  return dtype == SN_BOOL ? ON_BOOL : dtype_is_float(dtype) ? ON_FLOAT : ON_INTEGER;
}

#endif
