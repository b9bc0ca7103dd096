#include "ops/record/record.h"

#include <sinter/scope.h>

static bool takes_gradient(const sn_tensor *x) { return x && tensor_history(x); }

sn_tensor *record_history(sn_tensor *result, rule kind, unsigned save, sn_tensor *const *inputs, size_t count,
                          const void *attributes, size_t attribute_size) {
  tensor_fields *body = tensor_body(result);
  if (body->error) return result;
  if (body->past) history_release(body->past);
  body->past = NULL;
  size_t takers = 0;
  for (size_t i = 0; i < count; i++) takers += takes_gradient(inputs[i]);
  if (!takers || !settings()->grad || !dtype_is_float(body->value->dtype)) return result;
  history *past = history_new(body->value->device, kind, count, attributes, attribute_size);
  if (!past) {
    sn_release(result);
    return tensor_of_last_error();
  }
  unsigned listed = save / SAVE_INPUT(0);
  for (size_t i = 0; i < count; i++, listed >>= 1) {
    history *parent = tensor_history(inputs[i]);
    node *value = tensor_value(inputs[i]);
    if (!value) continue;
    history_retain(parent);
    bool saved = listed & 1U || save & SAVE_INPUTS || (save & SAVE_OTHERS && takers > (parent != NULL));
    past->inputs[i] =
        (history_input){parent, saved ? node_hold(value, HOLD_SAVED) : NULL, value->shape, value->dtype, value->device};
  }
  if (save & SAVE_OUTPUT) past->output = node_hold(body->value, HOLD_SAVED);
  body->past = past;
  return result;
}
