/* Recording a composition as one node; see graph/recipe.h. */
#ifndef SINTER_OPS_RECIPE_H
#define SINTER_OPS_RECIPE_H

#include "graph/recipe.h"
#include "ops/record/check.h"

/* What `how.compose` gives for the inputs, which has the shape of the first and the float type `dtype`. */
sn_tensor *record_recipe(recipe how, sn_tensor *const *inputs, size_t count, sn_dtype dtype);

#endif
