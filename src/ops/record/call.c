/* The frame of a public op. */
#include "ops/record/compose.h"
#include "ops/record/replay.h"

/* For an input that is NULL, an error or released. */
static bool refuse_input(const op_call *call, size_t index) {
  const char *name = call->input_names;
  char what[64];
  for (size_t i = 0; name && i < index && strchr(name, ','); i++) name = strchr(name, ',') + 1;
  if (name) name += strspn(name, " ");
  if (name)
    (void)snprintf(what, sizeof what, "%.*s", (int)strcspn(name, ","), name);
  else
    (void)snprintf(what, sizeof what, "tensor %zu of the list", index);
  (void)tensor_check(call->name, what, call->inputs[index]);
  return false;
}

/* The input `first` is unfit, but an error in any input is the earlier cause. */
static bool refuse_inputs(const op_call *call, size_t first) {
  for (size_t i = first; i < call->count; i++)
    if (call->inputs[i] && tensor_failed(call->inputs[i])) return refuse_input(call, i);
  if (!call->inputs[first]) return refuse_input(call, first);
  if (!call->takes_encoded && !check_dtype(call->name, sn_dtype_of(call->inputs[first]))) return false;
  return refuse(SN_ERROR_DEVICE, "%s: the tensors are on different devices: %s and %s", call->name,
                sn_device_name(call->device), sn_device_name(sn_device_of(call->inputs[first])));
}

static bool check_inputs(op_call *call) {
  if (call->count && !call->inputs) return refuse(SN_ERROR_ARGUMENT, "%s: the list of tensors is NULL", call->name);
  for (size_t i = 0; i < call->count; i++) {
    sn_tensor *x = call->inputs[i];
    if (!x && i >= call->required) continue;
    const node *value = tensor_value(x);
    if (!value || (call->device && value->device != call->device)) return refuse_inputs(call, i);
    if (tensor_encoding(x) != NOT_ENCODED && !call->takes_encoded) return refuse_inputs(call, i);
    call->device = value->device;
    if (call->scope.settings.replay && replay_note_use(x) != SN_OK) return false;
  }
  return true;
}

bool op_begin(op_call *call) {
  scope_open(&call->scope);
  call->scope.settings.detect_nan = false; /* only the op that the user called is judged */
  return check_inputs(call);
}

bool op_begin_with_rule(op_call *call) {
  bool begun = op_begin(call);
  call->scope.settings.grad = false;
  return begun;
}

static sn_tensor *another_handle(const op_call *call, const sn_tensor *x) {
  if (tensor_failed(x)) return tensor_of_failure(tensor_body(x)->error);
  return tensor_alias(x, call->scope.settings.grad);
}

sn_status find_nan(sn_tensor *x, bool *found) {
  *found = false;
  if (!x || !(dtype_is_float(sn_dtype_of(x)) || dtype_is_complex(sn_dtype_of(x)))) return SN_OK;
  sn_scope local;
  scope_open(&local);
  sn_tensor *flags = record_cast(OP_CAST, apply_binary(OP_NOT_EQUAL, x, x), SN_U8);
  if (sn_rank(flags) > 0) flags = record_reduce(REDUCE_MAX, flags, all_axes(sn_rank(flags)), SN_U8);
  sn_status status = sn_read(flags, found, 1, SN_BOOL);
  scope_close(&local, NULL);
  return status;
}

/* An op that was handed a NaN did not make it. */
static sn_status blame_for_nan(const op_call *call, sn_tensor *result) {
  bool found = false;
  TRY(find_nan(result, &found));
  if (!found || call->count == 0) return SN_OK;
  for (size_t i = 0; i < call->count; i++) {
    TRY(find_nan(call->inputs[i], &found));
    if (found) return SN_OK;
  }
  return fail(SN_ERROR_ARGUMENT, "%s: made a NaN in its result of shape %s", call->name, SHAPE_TEXT(sn_shape(result)));
}

sn_tensor *op_end(op_call *call, sn_tensor *result) {
  if (tensor_body(result)->scope != &call->scope) result = another_handle(call, result);
  result = scope_close(&call->scope, result);
  const scope_settings *outside = call->scope.outer ? &call->scope.outer->settings : settings();
  if (!outside->detect_nan || tensor_failed(result) || blame_for_nan(call, result) == SN_OK) return result;
  sn_release(result);
  return tensor_of_last_error();
}

sn_tensor *op_end_with_rule(op_call *call, sn_tensor *result, rule kind, unsigned save, const void *attributes,
                            size_t attribute_size) {
  return record_history(op_end(call, result), kind, save, call->inputs, call->count, attributes, attribute_size);
}

sn_tensor *op_failed(op_call *call) {
  scope_close(&call->scope, NULL);
  return tensor_of_last_error();
}

sn_tensor *op_also_return(op_call *call, sn_tensor *result, sn_tensor *extra, sn_tensor **out) {
  if (tensor_failed(result)) extra = result;
  if (out) {
    sn_scope *inner = scope_exchange(call->scope.outer);
    extra = *out = another_handle(call, extra);
    scope_exchange(inner);
  }
  return tensor_failed(extra) ? extra : result;
}

sn_status op_end_with_list(op_call *call, sn_status status, sn_tensor **results, size_t count) {
  for (size_t i = 0; i < count && status == SN_OK; i++) {
    if (tensor_body(results[i])->scope != &call->scope) results[i] = another_handle(call, results[i]);
    status = sn_check(results[i]);
  }
  for (size_t i = 0; i < count && status == SN_OK; i++) scope_take(call->scope.outer, results[i]);
  scope_close(&call->scope, NULL);
  for (size_t i = 0; results && i < count && status != SN_OK; i++) results[i] = tensor_of_last_error();
  return status;
}
