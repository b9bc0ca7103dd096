/* Merges storages where a value can take the memory of one that is no longer needed. */
#include "plan/instance/instance.h"

void find_lifetimes(instance *self) {
  for (size_t i = 0; i < self->result->from->storages.count; i++)
    self->storages[i].first = self->storages[i].last = NONE;
  for (int k = 0; k < self->kernel_count; k++) {
    operand *operands = operands_of(self, k);
    for (int i = 0; i < self->kernels[k].operand_count; i++) {
      if (operands[i].slot == NO_SLOT) continue;
      operands[i].slot = root_of(self, operands[i].slot);
      storage *touched = &self->storages[operands[i].slot];
      operands[i].end = touched->bytes;
      if (touched->first == NONE) touched->first = k;
      touched->last = k;
    }
  }
}

/* Whether `heir` may have the memory of `old`, as far as their owners go. */
static bool may_inherit(const storage *heir, const storage *old) {
  return heir != old && heir->node == NONE && heir->bytes == old->bytes && !old->output &&
         (old->node == NONE || old->reusable);
}

static void inherit(instance *self, int heir, int old) {
  storage *young = &self->storages[heir], *kept = &self->storages[old];
  young->merged_into = old;
  kept->last = young->last;
  kept->output = young->output;
}

/* An update begins with a copy of the old value. Where that is the old value's last use, it works in place instead. */
static void drop_copies(instance *self) {
  for (int k = 0; k < self->kernel_count; k++) {
    const kernel_step *copy = &self->steps[k];
    if (copy->copy_from == NONE) continue;
    int from = root_of(self, copy->copy_from);
    if (self->storages[from].last == k && may_inherit(&self->storages[copy->copy_to], &self->storages[from])) {
      inherit(self, copy->copy_to, from);
      self->kernels[k].operand_count = 0;
    } else {
      self->result->bytes_copied += self->storages[from].bytes;
    }
  }
}

/* Whether the user has allowed the output to lie in `old`, which the kernel knows by no other name. */
static bool custom_may_reuse(const instance *self, const kernel *call, int old) {
  const custom_kernel *custom = call->attributes.custom.kernel;
  if (!self->table->custom_in_place || !custom->is.outputs[0].may_reuse) return false;
  int inputs = (int)custom->is.input_count;
  for (int i = 0; i < inputs; i++)
    if ((root_of(self, call->operands[i].slot) == old) != (i == custom->likes[inputs])) return false;
  return true;
}

/* Whether the kernel writes to `heir` last, and each point reads from `old` just the element that it writes. */
static bool overwrites_safely(const instance *self, const kernel *both, int heir, int old) {
  if (both->kind != KERNEL_FUSED) return both->kind == KERNEL_CUSTOM && custom_may_reuse(self, both, old);
  const fused_kernel *box = &both->fused;
  for (int i = box->instruction_count - 1; i >= 0 && instruction_stores(&box->instructions[i]); i--) {
    const instruction *step = &box->instructions[i];
    const operand *store = &both->operands[step->source];
    if (root_of(self, store->slot) != heir) continue;
    if (step->stage != box->stage_count - 1 || step->arguments[0] != NO_ARGUMENT) return false;
    for (int axis = 0; axis < box->rank; axis++)
      if (!store->strides[axis]) return false;
    for (int j = 0; j < both->operand_count; j++) {
      const operand *load = &both->operands[j];
      if (load->slot == NO_SLOT || root_of(self, load->slot) != old) continue;
      if (load->dtype != store->dtype || load->offset != store->offset || load->index_stride ||
          memcmp(load->strides, store->strides, sizeof load->strides) != 0)
        return false;
    }
  }
  return true;
}

static void assign_in_place(instance *self) {
  const structure *from = self->result->from;
  for (size_t i = 0; i < from->wishes.count; i++) {
    int heir = root_of(self, from->wishes.at[i].fresh), old = root_of(self, from->wishes.at[i].old);
    const storage *young = &self->storages[heir], *kept = &self->storages[old];
    if (!may_inherit(young, kept) || kept->last > young->first) continue;
    if (kept->last < young->first || overwrites_safely(self, &self->kernels[young->first], heir, old))
      inherit(self, heir, old);
  }
}

void reuse_replaced(instance *self) {
  find_lifetimes(self);
  drop_copies(self);
  assign_in_place(self);
  int kept = 0;
  for (int k = 0; k < self->kernel_count; k++) {
    if (!self->kernels[k].operand_count) continue;
    if (kept != k) self->kernels[kept] = self->kernels[k];
    self->steps[kept++] = self->steps[k];
  }
  self->kernel_count = kept;
  find_lifetimes(self);
}

/* Whether these kernels touch the storage, other than to write a transient value. */
static bool any_needs(const instance *self, int first, int end, int index) {
  for (const kernel *next = self->kernels + first; next < self->kernels + end; next++)
    for (const operand *used = next->operands; used < next->operands + next->operand_count; used++)
      if (!(used->written && used->transient) && used->slot != NO_SLOT && root_of(self, used->slot) == index)
        return true;
  return false;
}

/* A kernel's result takes the place of a temporary that it is the last to read: the gradient of the logits, say. The
 * kernel is joined to those from `first` on. */
static void write_over_spent(instance *self, int first, int k) {
  const kernel *next = &self->kernels[k];
  for (int i = 0; i < next->operand_count; i++) {
    int heir = next->operands[i].written ? root_of(self, next->operands[i].slot) : NONE;
    if (heir == NONE || self->storages[heir].first != k || is_better_unshared(self, &self->storages[heir])) continue;
    for (int j = 0; j < next->operand_count; j++) {
      if (next->operands[j].written || next->operands[j].slot == NO_SLOT) continue;
      int old = root_of(self, next->operands[j].slot);
      const storage *spent = &self->storages[old];
      if (spent->node != NONE || spent->last != k || !may_inherit(&self->storages[heir], spent) ||
          !overwrites_safely(self, next, heir, old) || any_needs(self, first, k, old))
        continue;
      inherit(self, heir, old);
      break;
    }
  }
}

void reuse_temporaries(instance *self) {
  for (int first = 0; first < self->kernel_count; first = end_of_joined(self, first))
    for (int k = first; k < end_of_joined(self, first); k++) write_over_spent(self, first, k);
}
