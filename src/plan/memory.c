#include "plan/planner.h"
#include "plan/workspace.h"

enum { SMALL_BYTES = 256 << 10, MOST_UNSHARED_BYTES = 1 << 20 };

/* A GPU runs small kernels side by side, unless sharing memory ties them together. */
static bool is_better_unshared(const planner *p, const storage *place) {
  return !p->request->table->host_memory && place->bytes <= SMALL_BYTES;
}

static int root_of(planner *p, int index) {
  storage *all = p->storages.at;
  while (all[index].merged_into != NONE) {
    int parent = all[index].merged_into;
    if (all[parent].merged_into != NONE) all[index].merged_into = all[parent].merged_into;
    index = parent;
  }
  return index;
}

/* Also makes each operand name the storage that its own was merged into. */
static void find_lifetimes(planner *p) {
  plan *result = p->result;
  for (size_t i = 0; i < p->storages.count; i++) p->storages.at[i].first = p->storages.at[i].last = NONE;
  for (int k = 0; k < (int)result->kernels.count; k++) {
    operand *operands = operands_of(result, &result->kernels.at[k]);
    for (int i = 0; i < result->kernels.at[k].operand_count; i++) {
      if (operands[i].slot == NO_SLOT) continue;
      operands[i].slot = root_of(p, operands[i].slot);
      storage *touched = &p->storages.at[operands[i].slot];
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

static void inherit(planner *p, int heir, int old) {
  storage *young = &p->storages.at[heir], *kept = &p->storages.at[old];
  young->merged_into = old;
  kept->last = young->last;
  kept->output = young->output;
}

/* An update begins with a copy of the old value. Where that is the old value's last use, it works in place instead. */
static void drop_copies(planner *p) {
  plan *result = p->result;
  for (int k = 0; k < (int)result->kernels.count; k++) {
    kernel *copy = &result->kernels.at[k];
    const value *write = &p->values.at[p->kernel_values.at[k]];
    if (write->is.kind != VALUE_WRITE || write->next_member != NONE) continue;
    const value *assembly = &p->values.at[write->assembly];
    bool starts_update = assembly->list_count == 2 && p->values.at[p->lists.at[assembly->list + 1]].after != NONE;
    const value *old = &p->values.at[value_under_reshape(p, write->is.inputs[0])];
    if (!starts_update || write->after != NONE || old->storage == NONE) continue;
    int from = root_of(p, old->storage);
    if (p->storages.at[from].last == k && may_inherit(&p->storages.at[assembly->storage], &p->storages.at[from])) {
      inherit(p, assembly->storage, from);
      copy->operand_count = 0;
    } else {
      result->bytes_copied += p->storages.at[from].bytes;
    }
  }
}

/* Whether the user has allowed the output to lie in `old`, which the kernel knows by no other name. */
static bool custom_may_reuse(planner *p, const kernel *call, int old) {
  const custom_kernel *custom = call->attributes.custom.kernel;
  if (!p->request->table->custom_in_place || !custom->is.outputs[0].may_reuse) return false;
  int inputs = (int)custom->is.input_count;
  for (int i = 0; i < inputs; i++)
    if ((root_of(p, call->operands[i].slot) == old) != (i == custom->likes[inputs])) return false;
  return true;
}

/* Whether the kernel writes to `heir` last, and each point reads from `old` just the element that it writes. */
static bool overwrites_safely(planner *p, const kernel *both, int heir, int old) {
  if (both->kind != KERNEL_FUSED) return both->kind == KERNEL_CUSTOM && custom_may_reuse(p, both, old);
  const fused_kernel *box = &both->fused;
  for (int i = 0; i < box->instruction_count; i++) {
    const instruction *step = &box->instructions[i];
    if (!instruction_stores(step)) continue;
    const operand *store = &both->operands[step->source];
    if (root_of(p, store->slot) != heir) continue;
    if (step->stage != box->stage_count - 1 || step->arguments[0] != NO_ARGUMENT) return false;
    for (int axis = 0; axis < box->rank; axis++)
      if (!store->strides[axis]) return false;
    for (int j = 0; j < both->operand_count; j++) {
      const operand *load = &both->operands[j];
      if (load->slot == NO_SLOT || root_of(p, load->slot) != old) continue;
      if (load->dtype != store->dtype || load->offset != store->offset || load->index_stride ||
          memcmp(load->strides, store->strides, sizeof load->strides) != 0)
        return false;
    }
  }
  return true;
}

static void assign_in_place(planner *p) {
  for (size_t id = 0; id < p->values.count; id++) {
    const value *fresh = &p->values.at[id];
    if (fresh->replaces == NONE || fresh->storage == NONE) continue;
    int heir = root_of(p, fresh->storage), old = root_of(p, p->values.at[fresh->replaces].storage);
    const storage *young = &p->storages.at[heir], *kept = &p->storages.at[old];
    if (!may_inherit(young, kept) || kept->last > young->first) continue;
    if (kept->last < young->first || overwrites_safely(p, &p->result->kernels.at[young->first], heir, old))
      inherit(p, heir, old);
  }
}

void reuse_replaced(planner *p) {
  plan *result = p->result;
  find_lifetimes(p);
  drop_copies(p);
  assign_in_place(p);
  size_t kept = 0;
  for (size_t k = 0; k < result->kernels.count; k++)
    if (result->kernels.at[k].operand_count) result->kernels.at[kept++] = result->kernels.at[k];
  result->kernels.count = kept;
  find_lifetimes(p);
}

static bool any_reads(planner *p, int first, int end, int index) {
  for (const kernel *next = p->result->kernels.at + first; next < p->result->kernels.at + end; next++)
    for (const operand *used = next->operands; used < next->operands + next->operand_count; used++)
      if (!used->written && used->slot != NO_SLOT && root_of(p, used->slot) == index) return true;
  return false;
}

/* A kernel's result takes the place of a temporary that it is the last to read: the gradient of the logits, say. The
 * kernel is joined to those from `first` on. */
static void reuse_temporaries(planner *p, int first, int k) {
  const kernel *next = &p->result->kernels.at[k];
  for (int i = 0; i < next->operand_count; i++) {
    int heir = next->operands[i].written ? root_of(p, next->operands[i].slot) : NONE;
    if (heir == NONE || p->storages.at[heir].first != k || is_better_unshared(p, &p->storages.at[heir])) continue;
    for (int j = 0; j < next->operand_count; j++) {
      if (next->operands[j].written || next->operands[j].slot == NO_SLOT) continue;
      int old = root_of(p, next->operands[j].slot);
      storage *spent = &p->storages.at[old];
      if (spent->node != NONE || spent->last != k || !may_inherit(&p->storages.at[heir], spent) ||
          !overwrites_safely(p, next, heir, old) || any_reads(p, first, k, old))
        continue;
      inherit(p, heir, old);
      break;
    }
  }
}

static sn_status add_slot(plan *result, slot_info info, int number) {
  return array_push(&result->slots, info) && array_push(&result->slot_nodes, number) ? SN_OK : SN_ERROR_MEMORY;
}

static sn_status give_slots(planner *p) {
  TRY(add_slot(p->result, (slot_info){.alignment = ALLOCATED_ALIGNMENT, .written = true}, NONE));
  for (size_t i = 0; i < p->storages.count; i++) {
    storage *place = &p->storages.at[i];
    if (place->merged_into != NONE || is_temporary(place) || (place->last == NONE && !place->output)) continue;
    place->slot = (int)p->result->slots.count;
    int alignment = place->node == NONE ? ALLOCATED_ALIGNMENT : (int)p->nodes[place->node].words[2];
    TRY(add_slot(p->result, (slot_info){.bytes = place->offset + place->bytes, .alignment = alignment}, place->node));
  }
  return SN_OK;
}

static void place_outputs(planner *p, const kernel *next, workspace_layout *layout) {
  for (const operand *used = next->operands; used < next->operands + next->operand_count; used++) {
    if (used->slot == NO_SLOT) continue;
    storage *place = &p->storages.at[root_of(p, used->slot)];
    if (is_temporary(place) && !place->written) place->offset = workspace_take(layout, place->bytes);
    place->written |= used->written;
  }
}

/* Turns a kernel's storages into slots and offsets, and gives back those that it is the last to touch. */
static sn_status place_operands(planner *p, int k, workspace_layout *layout) {
  const kernel *next = &p->result->kernels.at[k];
  operand *operands = operands_of(p->result, next);
  for (int i = 0; i < next->operand_count; i++) {
    operand *used = &operands[i];
    if (used->slot == NO_SLOT) continue;
    storage *place = &p->storages.at[root_of(p, used->slot)];
    used->slot = place->slot;
    used->offset += place->offset;
    used->begin = place->offset;
    used->end = place->offset + place->bytes;
    p->result->slots.at[place->slot].written |= used->written;
    if (!is_temporary(place) || place->last != k) continue;
    place->last = NONE;
    if (is_better_unshared(p, place) && p->unshared_bytes + place->bytes <= MOST_UNSHARED_BYTES)
      p->unshared_bytes += round_up(place->bytes, MEMORY_ALIGNMENT);
    else
      TRY(workspace_give_back(layout, place->offset, place->bytes));
  }
  return SN_OK;
}

static int end_of_joined(const plan *result, int first) { return first + (int)kernel_span(&result->kernels.at[first]); }

sn_status place_storage(planner *p) {
  plan *result = p->result;
  int count = (int)result->kernels.count;
  for (int first = 0; first < count; first = end_of_joined(result, first))
    for (int k = first; k < end_of_joined(result, first); k++) reuse_temporaries(p, first, k);
  TRY(give_slots(p));

  workspace_layout layout = {0};
  sn_status status = SN_OK;
  for (int first = 0; first < count; first = end_of_joined(result, first)) {
    for (int k = first; k < end_of_joined(result, first); k++) place_outputs(p, &result->kernels.at[k], &layout);
    for (int k = first; k < end_of_joined(result, first) && status == SN_OK; k++)
      status = place_operands(p, k, &layout);
  }
  free(layout.gaps.at);
  result->slots.at[WORKSPACE_SLOT].bytes = result->workspace_bytes = layout.size;
  for (size_t i = 0; i < result->outputs.count; i++) {
    plan_output *output = &result->outputs.at[i];
    const storage *place = &p->storages.at[root_of(p, output->slot)];
    output->slot = place->slot;
    output->offset += place->offset;
  }
  return status;
}
