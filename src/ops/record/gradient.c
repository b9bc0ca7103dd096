#include "ops/record/gradient.h"

gradient_sum *rule_receiver(const rule_step *step, size_t input) {
  size_t number = input < step->receiver_count ? step->receivers[input] : SIZE_MAX;
  return number != SIZE_MAX && step->ledger->sums[number].needed ? &step->ledger->sums[number] : NULL;
}

sn_tensor *rule_input(const rule_step *step, size_t input) {
  const history_input *saved = input < step->past->input_count ? &step->past->inputs[input] : NULL;
  if (!saved || !saved->value) return NULL;
  return tensor_new(saved->value, step->ledger->differentiable ? saved->parent : NULL);
}

sn_tensor *rule_output(const rule_step *step) {
  if (!step->past->output) return NULL;
  return tensor_new(step->past->output, step->ledger->differentiable ? step->past : NULL);
}

static bool note_failure(gradient_ledger *ledger, sn_tensor *x) {
  if (tensor_failed(x) && !ledger->error) ledger->error = failure_retain(tensor_body(x)->error);
  return tensor_failed(x);
}

sn_tensor *ledger_hold(gradient_ledger *ledger, sn_tensor *x) {
  if (!tensor_failed(x) && tensor_body(x)->scope != &ledger->step)
    x = tensor_new(tensor_value(x), ledger->differentiable ? tensor_history(x) : NULL);
  if (note_failure(ledger, x)) return NULL;
  scope_take(&ledger->scope, x);
  return x;
}

void ledger_add(gradient_ledger *ledger, gradient_sum *sum, sn_tensor *gradient) {
  if (sum->gradient) {
    gradient = sn_add(sum->gradient, gradient);
    scope_take(&ledger->step, sum->gradient);
  }
  sum->gradient = ledger_hold(ledger, gradient);
}

/* Undoes the broadcasting and the promotion that the op applied to an input. Sums come before the cast to a half. */
static sn_tensor *fitted(sn_tensor *gradient, const history_input *input) {
  const sn_dims *shape = &input->shape;
  if (tensor_failed(gradient) || shape_equal(&tensor_value(gradient)->shape, shape))
    return as_dtype(gradient, input->dtype);
  sn_dims given = sn_shape(gradient), kept = SN_SCALAR;
  axis_set summed = 0;
  for (int i = 0, own = shape->count - given.count; i < given.count; i++, own++) {
    if (given.at[i] != 1 && (own < 0 || shape->at[own] == 1)) summed |= 1U << i;
    if (own >= 0) kept.at[kept.count++] = has_axis(summed, i) ? 1 : given.at[i];
  }
  if (summed) gradient = sn_sum(dtype_is_half(input->dtype) ? gradient : widened(gradient), axes_listed(summed), true);
  return broadcast_to(as_dtype(as_shape(gradient, kept), input->dtype), *shape);
}

static sn_status blame_for_nan(const rule_step *step, size_t input, sn_tensor *gradient) {
  bool made = false, given = false;
  TRY(find_nan(gradient, &made));
  if (made) TRY(find_nan(step->gradient, &given));
  if (!made || given) return SN_OK;
  return fail(SN_ERROR_ARGUMENT, "%s: its backward pass made a NaN in the gradient of input %zu, of shape %s",
              step->name, input, SHAPE_TEXT(rule_shape(step, input)));
}

/* NULL if there is nothing more to do. */
static gradient_sum *receiver(rule_step *step, size_t input, sn_tensor *gradient) {
  gradient_ledger *ledger = step->ledger;
  return note_failure(ledger, gradient) || ledger->error ? NULL : rule_receiver(step, input);
}

void rule_give(rule_step *step, size_t input, sn_tensor *gradient) {
  gradient_sum *sum = receiver(step, input, gradient);
  if (!sum) return;
  gradient = fitted(gradient, &step->past->inputs[input]);
  if (step->ledger->detect_nan && blame_for_nan(step, input, gradient) != SN_OK) gradient = tensor_of_last_error();
  ledger_add(step->ledger, sum, gradient);
}

static void give_piece(rule_step *step, size_t input, sn_tensor *gradient, sn_tensor *index, span part) {
  gradient_ledger *ledger = step->ledger;
  gradient_sum *sum = receiver(step, input, gradient);
  if (!sum) return;
  gradient_piece piece = {ledger_hold(ledger, gradient), index ? ledger_hold(ledger, index) : NULL, part,
                          rule_shape(step, input).at[part.axis], sum->last_piece};
  if (ledger->error) return;
  if (array_push(&ledger->pieces, piece))
    sum->last_piece = ledger->pieces.count;
  else
    note_failure(ledger, tensor_of_last_error());
}

void rule_give_slice(rule_step *step, size_t input, sn_tensor *gradient, int axis, int64_t start, int64_t stride) {
  give_piece(step, input, gradient, NULL, (span){axis, start, stride, sn_size(gradient, axis)});
}

void rule_give_gathered(rule_step *step, size_t input, sn_tensor *gradient, int axis, sn_tensor *index) {
  give_piece(step, input, gradient, index, (span){.axis = axis});
}

void rule_give_zeros(rule_step *step) {
  for (size_t i = 0; i < step->receiver_count; i++)
    if (rule_wants(step, i)) rule_give(step, i, constant_like(step->gradient, 0));
}
