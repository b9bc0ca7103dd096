#include "ops/record/log.h"
#include "ops/record/new_node.h"
#include "runtime/checks.h"
#include "runtime/pending.h"

static sn_tensor *apply(operation op, sn_tensor *a, sn_tensor *b) { return record_operation(op, a, b, NULL); }

static sn_tensor *number(sn_device *device, int64_t value) {
  return record_constant(device, SN_SCALAR, (scalar){.i64 = value}, SN_I64);
}

/* The check's own value must not depend on a fault, or it would be part of itself. */
static sn_tensor *with_new_check(sn_tensor *safe, sn_tensor *code) {
  sn_tensor *error = first_error((sn_tensor *[]){safe, code}, 2);
  if (error) return error;
  fault_release(tensor_body(code)->value->fault);
  tensor_body(code)->value->fault = NULL;
  fault *cause = fault_new(node_hold(tensor_body(code)->value, HOLD_WEAK));
  bool added = cause && node_add_fault(tensor_body(safe)->value, cause) == SN_OK &&
               pending_add_check(tensor_body(code)->value) == SN_OK;
  fault_release(cause);
  return added ? safe : tensor_of_last_error();
}

static sn_tensor *check_on_device(const char *op, sn_tensor *index, int64_t size, bool wrap) {
  const node *given = tensor_value(index);
  sn_device *device = given->device;
  if (given->dtype == SN_U64)
    index = apply(OP_MINIMUM, index, record_constant(device, SN_SCALAR, (scalar){.u64 = INT64_MAX}, SN_U64));
  index = record_cast(OP_CAST, index, SN_I64);
  sn_tensor *zero = number(device, 0), *limit = number(device, size), *position = index;
  if (wrap && given->low < 0)
    position = record_operation(OP_WHERE, apply(OP_LESS, index, zero), apply(OP_ADD, index, limit), index);
  if (given->low >= (wrap ? -size : 0) && given->high < size) return position;
  /* A captured function never runs here, and what does run it should see the bad index. */
  if (given->traced && log_now()) return position;

  sn_tensor *bad = apply(OP_OR, apply(OP_LESS, position, zero), apply(OP_LESS_EQUAL, limit, position));
  sn_tensor *code = apply(OP_MAXIMUM, index, number(device, -CHECK_INDEX_LIMIT));
  code = apply(OP_MINIMUM, code, number(device, CHECK_INDEX_LIMIT));
  code = apply(OP_ADD, code, number(device, check_code_base(op, size)));
  code = record_reduce(REDUCE_MAX, record_operation(OP_WHERE, bad, code, zero), ~0U, SN_I64);
  return with_new_check(record_operation(OP_WHERE, bad, zero, position), record_reshape(code, SN_SCALAR));
}

sn_tensor *record_checked_index(const char *op, sn_tensor *index, int64_t size, bool wrap) {
  if (tensor_failed(index)) return tensor_of_failure(tensor_body(index)->error);
  const node *given = tensor_value(index);
  if (!shape_elements(&given->shape) || (given->low >= 0 && given->high < size))
    return record_cast(OP_CAST, index, dtype_size(given->dtype) < 4 || given->dtype == SN_I32 ? SN_I32 : SN_I64);
  if (size == 0) return tensor_fail(SN_ERROR_INDEX, "%s: every index is out of range for size 0", op);
  sn_scope local;
  scope_open(&local);
  return scope_close(&local, record_bounds(check_on_device(op, index, size, wrap), 0, size - 1));
}

sn_tensor *record_requirement(sn_tensor *condition, const char *message) {
  if (tensor_failed(condition)) return tensor_of_failure(tensor_body(condition)->error);
  sn_device *device = tensor_value(condition)->device;
  sn_scope local;
  scope_open(&local);
  sn_tensor *code =
      record_operation(OP_WHERE, condition, number(device, 0), number(device, check_code_of_message(message)));
  sn_tensor *truth = record_constant(device, SN_SCALAR, scalar_from_integer(1, SN_BOOL), SN_BOOL);
  return scope_close(&local, with_new_check(apply(OP_OR, condition, truth), code));
}
