#include "ops/record/recipe.h"

#include "ops/record/new_node.h"

sn_tensor *record_recipe(const op_call *call, recipe how, sn_tensor *const inputs[RECIPE_MAX_INPUTS], sn_dtype dtype) {
  bool grad = !call->scope.outer || call->scope.outer->settings.grad;
  sn_tensor *present[RECIPE_MAX_INPUTS];
  size_t count = 0;
  for (int i = 0; i < RECIPE_MAX_INPUTS; i++) {
    if (i > 0 && !inputs[i]) continue;
    if (tensor_failed(inputs[i])) return inputs[i];
    if (grad && tensor_history(inputs[i])) return how.compose(inputs, how.settings);
    present[count++] = inputs[i];
    how.present |= 1U << i;
  }
  if (call->scope.settings.eager) return how.compose(inputs, how.settings);
  int64_t words[sizeof how / sizeof(int64_t)];
  memcpy(words, &how, sizeof how);
  return record_primitive(PRIM_RECIPE, &tensor_value(inputs[0])->shape, dtype, present, count, words, COUNT_OF(words));
}
