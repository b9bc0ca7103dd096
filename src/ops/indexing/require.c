/* Users' checks of data, which work as the checks of indices do. */
#include "ops/record/check.h"

sn_tensor *sn_require(sn_tensor *x, sn_tensor *condition, const char *message) {
  op_call call = OP_CALL("require", x, condition);
  if (!op_begin(&call) || !check_bool(call.name, "condition", condition)) return op_failed(&call);
  if (!message) return op_fail(&call, SN_ERROR_ARGUMENT, "require: message is NULL");
  return op_end(&call, sn_where(record_requirement(sn_all(condition, SN_ALL_AXES, false), message), x, x));
}

sn_tensor *sn_any_failed(sn_tensor *const *tensors, size_t count) {
  op_call call = OP_CALL_LIST("any_failed", tensors, count);
  if (!op_begin_with_rule(&call)) return op_failed(&call);
  if (!count) return op_fail(&call, SN_ERROR_ARGUMENT, "any_failed: there are no tensors");
  sn_tensor *zero = record_constant(call.device, SN_SCALAR, (scalar){0}, SN_I64);
  if (tensor_failed(zero)) return op_end(&call, zero);
  for (size_t i = 0; i < count; i++)
    if (node_add_fault(tensor_body(zero)->value, tensor_value(tensors[i])->fault) != SN_OK) return op_failed(&call);
  const fault *joined = tensor_body(zero)->value->fault;
  return op_end(&call, sn_not_equal(joined ? tensor_new(joined->code, NULL) : zero, zero));
}
