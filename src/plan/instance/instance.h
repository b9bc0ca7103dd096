/* Making a plan from a structure and one shape's sizes. It happens for every new shape while the user waits, so each
 * pass here is a few walks over the kernels. They run in the order in which they are listed. */
#ifndef SINTER_PLAN_INSTANCE_INSTANCE_H
#define SINTER_PLAN_INSTANCE_INSTANCE_H

#include "plan/plan.h"

/* The memory of a value, before it has a place. */
typedef struct {
  int64_t bytes, offset;
  int first, last; /* the kernels that touch it */
  int node;        /* the evaluated node that it belongs to, or NONE */
  int merged_into, slot;
  bool output, reusable, written;
} storage;

/* Until address_operands, an operand's `slot` is the index of its storage. */
typedef struct {
  plan *result;
  const backend *table;
  int kernel_count;
  kernel *kernels;
  kernel_step *steps; /* for each kernel */
  operand *operands;
  slot_info *slots;
  storage *storages;
} instance;

/* instance.c: writes the kernels of `result->from` with these values for its symbols, and runs the passes. */
sn_status instance_build(plan *result, const plan_request *request, const int64_t *values);
/* reuse.c: lets updates and assigns work in place. */
void reuse_replaced(instance *self);
/* join.c: marks the kernels that the back end will run as one, and makes them neighbours. */
void join_kernels(instance *self);
/* reuse.c: lets a kernel write over a temporary that it is the last to read. */
void reuse_temporaries(instance *self);
/* place.c: gives each storage a slot and an offset. */
sn_status place_storage(instance *self);
/* twins.c: marks the kernels that repeat an earlier one. */
sn_status find_twins(instance *self);
/* place.c: makes the operands and the outputs name slots. */
void address_operands(instance *self);

/* reuse.c: sets each storage's `first` and `last`, and makes each operand name the storage that its own was merged
 * into. */
void find_lifetimes(instance *self);

static inline bool is_temporary(const storage *place) { return place->node == NONE && !place->output; }

static inline operand *operands_of(const instance *self, int k) {
  return self->operands + (self->kernels[k].operands - self->operands);
}

static inline int end_of_joined(const instance *self, int first) {
  return first + (int)kernel_span(&self->kernels[first]);
}

static inline int root_of(const instance *self, int index) {
  storage *all = self->storages;
  while (all[index].merged_into != NONE) {
    int parent = all[index].merged_into;
    if (all[parent].merged_into != NONE) all[index].merged_into = all[parent].merged_into;
    index = parent;
  }
  return index;
}

/* A GPU runs small kernels side by side, unless sharing memory ties them together. */
static inline bool is_better_unshared(const instance *self, const storage *place) {
  enum { SMALL_BYTES = 256 << 10 };
  return !self->table->host_memory && place->bytes <= SMALL_BYTES;
}

#endif
