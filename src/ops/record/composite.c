#include "ops/record/composite.h"

#include "ops/record/new_node.h"
#include "ops/record/whole.h"

tensor_type like_first_input(const composite_call *call) { return type_of(call->inputs[0]); }

sn_tensor *composite_zeros(const composite_call *call) {
  sn_tensor *present[COMPOSITE_MAX_INPUTS];
  size_t count = list_present(call->inputs, call->op->input_count, present);
  return record_finish(filled_node(&call->type.shape, (scalar){0}, call->type.dtype, present, count));
}

static sn_tensor *refuse_unsupported(const composite_call *call) {
  const sn_tensor *x = call->inputs[0];
  return tensor_fail(SN_ERROR_UNSUPPORTED, "%s: %s cannot run it on %s of shape %s", call->op->name,
                     sn_device_name(sn_device_of(x)), dtype_name(sn_dtype_of(x)), SHAPE_TEXT(sn_shape(x)));
}

/* `takers` has a bit for each input that takes a gradient. */
static sn_tensor *with_history(const composite_call *call, sn_tensor *result, unsigned takers) {
  const composite *op = call->op;
  sn_tensor *operands[COMPOSITE_MAX_INPUTS + COMPOSITE_MAX_MORE];
  unsigned save = op->reverse.save | (op->reverse.picks ? SAVE_OUTPUT : 0);
  size_t count = 0;
  for (; count < op->input_count; count++) {
    operands[count] = call->inputs[count];
    if (takers >> count & 1U) save |= op->reverse.save_for[count];
    /* A composition that has nothing to do returns an input, which must keep its own history. */
    if (result == operands[count]) result = tensor_new(tensor_value(result), NULL);
  }
  for (size_t i = 0; i < COMPOSITE_MAX_MORE && call->more[i]; i++) operands[count++] = call->more[i];
  result = record_history(result, RULE_COMPOSITE, save, operands, count, call->attributes, op->attribute_size);
  if (tensor_body(result)->past) tensor_body(result)->past->composite = op;
  return result;
}

/* Without a name if the op is to be captured in parts. */
static op_description description_of(const composite_call *call) {
  const composite *op = call->op;
  op_description what = op->describe ? op->describe(call) : (op_description){0};
  return what.name || op->compose ? what : (op_description){"kernel", .label = op->name};
}

sn_tensor *apply_composite(const composite *op, sn_tensor *const *inputs, const void *attributes, sn_tensor **more) {
  scope_settings *in_force = &scope_innermost()->settings;
  const bool grad = in_force->grad;
  const sn_dtype autocast = in_force->autocast;
  unsigned takers = 0;
  bool empty = false;
  for (size_t i = 0; i < op->input_count; i++) {
    if (!inputs[i]) continue;
    const node *value = tensor_value(inputs[i]);
    if (!value) return inputs[i];
    if (grad && tensor_history(inputs[i])) takers |= 1U << i;
    empty |= !shape_elements(&value->shape);
  }
  composite_call call = {op, inputs, attributes, .for_rule = takers && op->reverse.rule};
  call.type = op->type(&call);
  if (shape_check(op->name, &call.type.shape) != SN_OK) return tensor_of_last_error();

  const bool differentiated = takers && !call.for_rule;
  in_force->grad = differentiated;
  in_force->autocast = SN_F32;
  const bool captured = log_now(), in_parts = captured && !description_of(&call).name;
  sn_tensor *result = NULL;
  if (!differentiated && !more && !shape_elements(&call.type.shape))
    result = composite_zeros(&call);
  else if (!differentiated && !empty && !in_parts && op->kernel)
    result = op->kernel(&call);
  /* The parts are recorded one by one where a gradient or the caller may use them, and in eager mode. */
  if (!result && op->compose)
    result = takers || more || empty || in_force->eager || captured ? op->compose(&call) : record_whole(&call);
  if (!result) result = refuse_unsupported(&call);
  in_force->grad = grad;
  in_force->autocast = autocast;
  if (captured && !in_parts && !empty) {
    op_description what = description_of(&call);
    log_op(&what, result, inputs, op->input_count);
  }

  for (size_t i = 0; i < COMPOSITE_MAX_MORE; i++) {
    if (call.more[i] && tensor_failed(call.more[i]) && !tensor_failed(result)) return call.more[i];
    if (more) more[i] = call.more[i];
  }
  return call.for_rule ? with_history(&call, result, takers) : result;
}
