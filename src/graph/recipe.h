/* A recipe node stands for a whole composition, such as a norm, and names the function that records it. That function
 * runs only when a plan is built, so a loop that repeats its graph records and traces one node instead of twenty. */
#ifndef SINTER_GRAPH_RECIPE_H
#define SINTER_GRAPH_RECIPE_H

#include "graph/tensor.h"

enum { RECIPE_MAX_INPUTS = 4, RECIPE_SETTINGS = 6 };

/* A node's words. They are compared as bytes, so every field is 8 bytes wide. */
typedef struct recipe {
  /* Absent inputs are NULL. What it records depends only on the settings and the inputs' shapes and dtypes, and is
   * made of constants, iotas, element-wise operations, views and reductions. */
  sn_tensor *(*compose)(sn_tensor *const *inputs, const scalar *settings);
  uint64_t present; /* a bit for each input that the node has */
  scalar settings[RECIPE_SETTINGS];
} recipe;

#endif
