/* Batching rewrites a graph that was recorded for one example as a graph for all of them. A value is *batched* if it
 * depends on a stand-in for an example, and its counterpart then has the examples along a new first axis. Any other
 * value is shared by the examples, and is used as it is. Gradients, compositions and the codes of index checks are all
 * graphs of primitives, so the rules for the primitives cover them. */
#ifndef SINTER_AUTODIFF_TRANSFORMS_BATCHING_H
#define SINTER_AUTODIFF_TRANSFORMS_BATCHING_H

#include "base/intern.h"
#include "ops/record/compose.h"

typedef struct {
  node *source;                     /* held, so that no other node gets its address */
  node *batched[NAMED_MAX_OUTPUTS]; /* held; NULL if it is shared. Only a named kernel has several */
  node *sum;                        /* held; over the examples, once that was asked for */
  hold why;                         /* of `batched` */
  bool done;
} batched_value;

/* It starts as (batching){size}. */
typedef struct {
  int64_t size;          /* how many examples there are */
  uint64_t first_serial; /* no node below it depends on a stand-in; 0 until there is one */
  intern_table numbers;  /* of the values, by the address of their source */
  ARRAY(batched_value) values;
} batching;

/* A stand-in for one example of `all`, which has them along its first axis. It has no history. */
sn_tensor *batching_stand_in(batching *batch, sn_tensor *all);
/* `value` for all the examples, or its sum over them. It carries the failed checks of any example, and no history. */
sn_tensor *batching_result(batching *batch, node *value, bool summed);
/* The code of a check that fails if the check with this code does for any example. */
sn_tensor *batching_check(batching *batch, node *code);
/* Fills `to`, which is zeroed, with what a backward pass needs: the stand-ins, and the values that histories saved.
 * The caller frees it whatever the outcome. */
sn_status batching_copy_saved(batching *to, const batching *from);
void batching_free(batching *batch);

/* What the rules are written with. They record no histories, and pass errors on. */

typedef struct {
  sn_tensor *x;   /* with the examples along its first axis, if it is batched */
  sn_tensor *sum; /* only for the inputs that sum_passes_to names */
  sn_dims shape;  /* of one example */
  bool batched;
} batch_operand;

/* One node, some of whose inputs are batched. There is at least one example, and room for their axis. */
typedef struct {
  const node *source;
  int64_t size;
  const batch_operand *inputs;
} batch_step;

static inline sn_dims with_examples(sn_dims shape, int64_t size) { return shape_inserted(shape, 0, size); }
/* Fails unless `shape` can take an axis for `size` examples. */
sn_status check_room_for_examples(const sn_dims *shape, int64_t size);

/* An operand with the examples along its first axis, as a broadcast if it is shared. */
static inline sn_tensor *spread(const batch_operand *given, int64_t size) {
  return broadcast_to(given->x, with_examples(given->shape, size));
}

/* Merges the first axis of `all` into `axis` of an example's `shape`, as the outer part of that axis, and back. */
sn_tensor *fold_examples(sn_tensor *all, sn_dims shape, int64_t size, int axis);
sn_tensor *unfold_examples(sn_tensor *folded, sn_dims shape, int64_t size, int axis);

/* primitives.c: any primitive but a named kernel and its parts. */
sn_tensor *batch_primitive(const batch_step *step);
/* A bit for each input whose sum over the examples gives that of the node. */
unsigned sum_passes_to(const node *source);
/* The node's sum over the examples without its value for each, or NULL if there is no such way. */
sn_tensor *sum_primitive(const batch_step *step);

/* kernels.c: the same for a named kernel. The first sets a result for each output. */
void batch_kernel(const batch_step *step, sn_tensor **results);
sn_tensor *sum_kernel(const batch_step *step);
/* Which output of its kernel a PRIM_PART is. */
size_t part_number(const node *part);

#endif
