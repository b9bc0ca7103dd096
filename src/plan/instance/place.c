/* Inputs and outputs get a slot each, and temporaries share one working memory. */
#include "plan/instance/instance.h"
#include "plan/instance/workspace.h"

enum { MOST_UNSHARED_BYTES = 1 << 20 };

typedef struct {
  workspace_layout layout;
  int64_t unshared_bytes; /* of working memory that is not used again */
} placement;

static int add_slot(instance *self, slot_info info, int number) {
  size_t slot = self->result->code.slot_count++;
  self->slots[slot] = info;
  self->result->slot_nodes[slot] = number;
  return (int)slot;
}

static void give_slots(instance *self) {
  const structure *from = self->result->from;
  add_slot(self, (slot_info){.alignment = ALLOCATED_ALIGNMENT, .written = true}, NONE);
  for (size_t i = 0; i < from->storages.count; i++) {
    storage *place = &self->storages[i];
    if (place->merged_into != NONE || is_temporary(place) || (place->last == NONE && !place->output)) continue;
    slot_info info = {.bytes = place->offset + place->bytes, .alignment = from->storages.at[i].alignment};
    place->slot = add_slot(self, info, place->node);
  }
}

/* Finds room for the temporaries that a kernel is the first to write. */
static void take_room(instance *self, int k, placement *room) {
  operand *operands = operands_of(self, k);
  for (operand *used = operands; used < operands + self->kernels[k].operand_count; used++) {
    if (used->slot == NO_SLOT) continue;
    used->slot = root_of(self, used->slot);
    storage *place = &self->storages[used->slot];
    if (is_temporary(place) && !place->written) place->offset = workspace_take(&room->layout, place->bytes);
    place->written |= used->written;
    self->slots[place->slot].written |= used->written;
  }
}

/* Gives back the room of those that it is the last to touch. */
static sn_status give_back_room(instance *self, int k, placement *room) {
  const kernel *next = &self->kernels[k];
  for (const operand *used = next->operands; used < next->operands + next->operand_count; used++) {
    storage *place = used->slot == NO_SLOT ? NULL : &self->storages[used->slot];
    if (!place || !is_temporary(place) || place->last != k) continue;
    place->last = NONE;
    if (is_better_unshared(self, place) && room->unshared_bytes + place->bytes <= MOST_UNSHARED_BYTES)
      room->unshared_bytes += round_up(place->bytes, MEMORY_ALIGNMENT);
    else
      TRY(workspace_give_back(&room->layout, place->offset, place->bytes));
  }
  return SN_OK;
}

/* Kernels that run as one keep all their temporaries apart. */
static sn_status lay_out_workspace(instance *self) {
  placement room = {0};
  sn_status status = SN_OK;
  for (int first = 0; first < self->kernel_count && status == SN_OK; first = end_of_joined(self, first)) {
    for (int k = first; k < end_of_joined(self, first); k++) take_room(self, k, &room);
    for (int k = first; k < end_of_joined(self, first) && status == SN_OK; k++) status = give_back_room(self, k, &room);
  }
  free(room.layout.gaps.at);
  self->slots[WORKSPACE_SLOT].bytes = self->result->workspace_bytes = room.layout.size;
  return status;
}

sn_status place_storage(instance *self) {
  give_slots(self);
  return lay_out_workspace(self);
}

void address_operands(instance *self) {
  for (int k = 0; k < self->kernel_count; k++) {
    operand *operands = operands_of(self, k);
    for (operand *used = operands; used < operands + self->kernels[k].operand_count; used++) {
      if (used->slot == NO_SLOT) continue;
      const storage *place = &self->storages[used->slot];
      used->slot = place->slot;
      used->offset += place->offset;
      used->begin = place->offset;
      used->end = place->offset + place->bytes;
    }
  }
  plan *result = self->result;
  for (plan_output *output = result->outputs; output < result->outputs + result->from->outputs.count; output++) {
    const storage *place = &self->storages[root_of(self, output->slot)];
    output->slot = place->slot;
    output->offset += place->offset;
  }
}
