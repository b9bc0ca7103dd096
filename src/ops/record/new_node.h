/* The steps that the files behind record.h share. */
#ifndef SINTER_OPS_RECORD_NODE_H
#define SINTER_OPS_RECORD_NODE_H

#include "ops/record/record.h"

/* A primitive on inputs that are no errors, with their faults. If the shape is empty it is a constant instead. */
sn_tensor *record_primitive(primitive kind, const sn_dims *shape, sn_dtype dtype, sn_tensor *const *inputs,
                            size_t input_count, const int64_t *words, size_t word_count);
/* A constant that stands for an op on these inputs. NULL with the error set. */
node *filled_node(const sn_dims *shape, scalar number, sn_dtype dtype, sn_tensor *const *inputs, size_t count);
/* Makes the handle, after evaluating the node in eager mode. Takes over the reference; NULL gives the last error. */
sn_tensor *record_finish(node *value);
/* The first of the inputs' errors as a fresh handle, or NULL. */
sn_tensor *first_error(sn_tensor *const *inputs, size_t count);
/* Copies the inputs that are not NULL, and returns their number. */
static inline size_t list_present(sn_tensor *const *inputs, size_t count, sn_tensor **present) {
  size_t used = 0;
  for (size_t i = 0; i < count; i++)
    if (inputs[i]) present[used++] = inputs[i];
  return used;
}

/* bounds.c: sets `low` and `high` of a new node from its dtype, primitive and inputs. */
void infer_bounds(node *value);

#endif
