#include "ops/record/recipe.h"

#include "ops/record/new_node.h"

sn_tensor *record_recipe(recipe how, sn_tensor *const *inputs, size_t count, sn_dtype dtype) {
  sn_tensor *present[RECIPE_MAX_INPUTS];
  for (size_t i = 0; i < count; i++) how.present |= (uint64_t)(inputs[i] != NULL) << i;
  count = list_present(inputs, count, present);
  int64_t words[sizeof how / sizeof(int64_t)];
  memcpy(words, &how, sizeof how);
  return record_primitive(PRIM_RECIPE, &tensor_value(inputs[0])->shape, dtype, present, count, words, COUNT_OF(words));
}
