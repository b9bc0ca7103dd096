/* Recording a composition as one node; see graph/recipe.h. */
#ifndef SINTER_OPS_RECIPE_H
#define SINTER_OPS_RECIPE_H

#include "graph/recipe.h"
#include "ops/record/check.h"

/* What `how.compose` gives for the inputs, which has the shape of the first and the float type `dtype`. `call` is the
 * op in progress. The composition is recorded in full where its parts matter: for a gradient, and in eager mode. */
sn_tensor *record_recipe(const op_call *call, recipe how, sn_tensor *const inputs[RECIPE_MAX_INPUTS], sn_dtype dtype);

#endif
