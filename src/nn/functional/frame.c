#include "nn/functional/frame.h"

#include <math.h>
#include <string.h>

static bool refuse_missing(const function_frame *frame, size_t index) {
  const char *name = frame->tensor_names;
  for (size_t i = 0; i <= index; i++) name = strchr(name, '&') + 1;
  sn_fail(SN_ERROR_ARGUMENT, "%.*s is NULL", (int)strcspn(name, ","), name);
  return false;
}

static bool check_tensors(function_frame *frame) {
  for (size_t i = 0; i < frame->count; i++) {
    const sn_tensor *x = *frame->tensors[i];
    if (!x && i + frame->optional < frame->count) return refuse_missing(frame, i);
    frame->inherited = x && sn_check(x) != SN_OK;
    if (frame->inherited) return false;
  }
  sn_dtype first = sn_dtype_of(*frame->tensors[0]);
  if (!sn_dtype_is_float(first))
    sn_fail(SN_ERROR_DTYPE, "the input is %s, expected floating point", sn_dtype_name(first));
  return sn_dtype_is_float(first);
}

bool frame_begin(function_frame *frame) {
  bool autocast = sn_autocast_dtype() != SN_F32;
  frame->scope = sn_scope_begin();
  if (!check_tensors(frame)) return false;
  frame->dtype = sn_dtype_of(*frame->tensors[0]);
  for (size_t i = 1; i < frame->count; i++) {
    const sn_tensor *x = *frame->tensors[i];
    if (!x || !sn_dtype_is_float(sn_dtype_of(x)) || sn_dtype_of(x) == frame->dtype) continue;
    frame->dtype = frame->dtype == SN_F64 || sn_dtype_of(x) == SN_F64 ? SN_F64 : SN_F32;
  }
  sn_dtype wide = frame->dtype == SN_F64 ? SN_F64 : SN_F32;
  if (autocast) {
    frame->dtype = wide;
    if (sn_scope_set_autocast(frame->scope, SN_F32) != SN_OK) return false;
  }
  for (size_t i = 0; i < frame->count; i++) {
    sn_tensor **x = frame->tensors[i];
    if (*x && sn_dtype_of(*x) != wide && sn_check(*x = sn_cast(*x, wide)) != SN_OK) return false;
  }
  return true;
}

sn_tensor *frame_failed(function_frame *frame) {
  sn_tensor *error =
      frame->inherited ? sn_last_error_tensor() : sn_error(sn_last_status(), "%s: %s", frame->name, sn_last_error());
  return sn_scope_return(frame->scope, error);
}

sn_tensor *frame_end(function_frame *frame, sn_tensor *result) {
  if (sn_dtype_of(result) != frame->dtype) result = sn_cast(result, frame->dtype);
  return sn_check(result) == SN_OK ? sn_scope_return(frame->scope, result) : frame_failed(frame);
}

sn_tensor *frame_end_loss(function_frame *frame, sn_tensor *losses, sn_reduction reduction) {
  return frame_end(frame, sn_reduce_loss(losses, reduction));
}

bool require_positive(const char *what, double value) {
  if (value > 0 && isfinite(value)) return true;
  sn_fail(SN_ERROR_ARGUMENT, "%s is %g, expected a positive, finite number", what, value);
  return false;
}

bool require_not_negative(const char *what, double value) {
  if (value >= 0) return true;
  sn_fail(SN_ERROR_ARGUMENT, "%s is %g, expected at least 0", what, value);
  return false;
}

bool require_zeros(const uint64_t *reserved, size_t size) {
  for (size_t i = 0; i < size / sizeof *reserved; i++) {
    if (reserved[i] == 0) continue;
    sn_fail(SN_ERROR_ARGUMENT, "the options' reserved space is not zero");
    return false;
  }
  return true;
}

sn_tensor *broadcast_with(sn_tensor *x, sn_tensor *other) {
  sn_tensor *both = sn_add(x, other);
  return sn_check(both) == SN_OK ? sn_expand(x, sn_shape(both)) : both;
}
