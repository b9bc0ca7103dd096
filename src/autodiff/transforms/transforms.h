/* Checks that the transforms share. Their tensors are neither NULL nor errors. */
#ifndef SINTER_AUTODIFF_TRANSFORMS_H
#define SINTER_AUTODIFF_TRANSFORMS_H

#include "autodiff/pass.h"

/* Where gradients are off, an output without a history has most likely lost it, and is no constant. */
static inline sn_status check_recorded(const char *op, const sn_tensor *output) {
  if (tensor_history(output) || settings()->grad) return SN_OK;
  return fail(SN_ERROR_ARGUMENT, "%s: the output depends on no variable, or was computed with gradients off", op);
}

static inline sn_status check_one_element(const char *op, const sn_tensor *output) {
  if (sn_element_count(output) == 1) return SN_OK;
  return fail(SN_ERROR_SHAPE, "%s: the function's value has shape %s, not one element", op,
              SHAPE_TEXT(sn_shape(output)));
}

#endif
