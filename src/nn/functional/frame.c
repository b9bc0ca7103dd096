#include "nn/functional/frame.h"

#include "nn/module.h"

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

static void demand(function_frame *frame, const char *what, sn_tensor *met, domain allowed) {
  frame->demands[frame->demand_count].met = met;
  frame->demands[frame->demand_count].what = what;
  frame->demands[frame->demand_count++].allowed = allowed;
}

void demand_of_targets(function_frame *frame, const char *what, sn_tensor *targets, domain allowed) {
  const double slack = 1e-4; /* for the rounding of targets that were mixed or resized */
  sn_tensor *met = NULL;
  if (allowed == FROM_0_TO_1) met = sn_less_equal_scalar(sn_abs(sn_sub_scalar(targets, 0.5)), 0.5 + slack);
  if (allowed == NOT_NEGATIVE) met = sn_greater_equal_scalar(targets, 0);
  if (allowed == PLUS_OR_MINUS_1) met = sn_equal_scalar(sn_abs(targets), 1);
  demand(frame, what, met, allowed);
}

void demand_of_predictions(function_frame *frame, const char *what, sn_tensor *predictions, domain allowed) {
  sn_tensor *outside = sn_less_scalar(predictions, 0);
  if (allowed == FROM_0_TO_1) outside = sn_logical_or(outside, sn_greater_scalar(predictions, 1));
  demand(frame, what, sn_logical_not(outside), allowed);
}

/* The checks hang on the result, which is small, so that no kernel on the way to it has to wait for them. */
static sn_tensor *with_demands(const function_frame *frame, sn_tensor *result) {
  static const char *const texts[] = {
      [FROM_0_TO_1] = "be from 0 to 1", [NOT_NEGATIVE] = "not be negative", [PLUS_OR_MINUS_1] = "be 1 or -1"};
  for (size_t i = 0; i < frame->demand_count; i++) {
    char message[128];
    (void)snprintf(message, sizeof message, "%s: %s must %s", frame->name, frame->demands[i].what,
                   texts[frame->demands[i].allowed]);
    result = sn_require(result, frame->demands[i].met, message);
  }
  return result;
}

sn_tensor *frame_end(function_frame *frame, sn_tensor *result) {
  result = with_demands(frame, result);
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

static bool refuse_shapes(const char *a_name, const sn_tensor *a, const char *b_name, const sn_tensor *b) {
  sn_fail(SN_ERROR_SHAPE, "%s is %s, but %s is %s; reshape one, or use sn_expand if they are meant to broadcast",
          a_name, nn_dims_words(sn_shape(a)).text, b_name, nn_dims_words(sn_shape(b)).text);
  return false;
}

bool require_targets_for(const sn_tensor *x, const sn_tensor *targets) {
  sn_dims whole = sn_shape(x), own = sn_shape(targets);
  int first = 0;
  while (first < own.count && own.at[first] == 1) first++;
  bool fits = own.count - first <= whole.count;
  for (int i = first; fits && i < own.count; i++) fits = own.at[i] == whole.at[whole.count - own.count + i];
  return fits || refuse_shapes("the input", x, "targets", targets);
}

bool require_broadcasts_to(const sn_tensor *x, const char *what, const sn_tensor *other) {
  for (int axis = -1; axis >= -sn_rank(other); axis--)
    if (sn_size(other, axis) != 1 && (axis < -sn_rank(x) || sn_size(other, axis) != sn_size(x, axis)))
      return refuse_shapes("the input", x, what, other);
  return true;
}

bool require_same_rank(const char *a_name, const sn_tensor *a, const char *b_name, const sn_tensor *b, int item_rank) {
  return sn_rank(a) == sn_rank(b) || sn_rank(a) == item_rank || sn_rank(b) == item_rank ||
         refuse_shapes(a_name, a, b_name, b);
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
