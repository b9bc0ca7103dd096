#include "plan/instance/instance.h"

/* Takes room for an array from a block, or with `block` NULL only counts it. */
static void *carve(char *block, size_t *used, size_t count, size_t size) {
  size_t at = *used;
  *used += (size_t)round_up((int64_t)(count * size), sizeof(int64_t));
  return block ? block + at : NULL;
}

static size_t lay_out_plan(instance *self, char *block, instruction **instructions) {
  plan *result = self->result;
  const structure *from = result->from;
  size_t used = 0;
  self->kernels = carve(block, &used, from->steps.count, sizeof(kernel));
  self->operands = carve(block, &used, from->places.count, sizeof(operand));
  *instructions = carve(block, &used, from->instructions.count, sizeof(instruction));
  self->slots = carve(block, &used, from->storages.count + 1, sizeof(slot_info));
  result->slot_nodes = carve(block, &used, from->storages.count + 1, sizeof(int));
  result->outputs = carve(block, &used, from->outputs.count, sizeof(plan_output));
  result->starts = carve(block, &used, from->slices.count, sizeof(int64_t));
  return used;
}

static void look_up(int64_t *symbols, int count, const int64_t *values) {
  for (int i = 0; i < count; i++) symbols[i] = values[symbols[i]];
}

/* Forms are numbered in the order of their first steps, so one walk over their arrays fills them all in. */
typedef struct {
  const operand *operands;
  const instruction *instructions;
  instruction *room;
} form_cursor;

static void fill_form(kernel *next, operand *operands, form_cursor *done, const int64_t *values) {
  look_up(next->fused.sizes, next->fused.rank, values);
  if (next->kind == KERNEL_CUSTOM) look_up(next->attributes.words + 1, NAMED_ATTRIBUTE_WORDS - 1, values);
  for (operand *used = operands; used < operands + next->operand_count; used++) {
    *used = *done->operands++;
    look_up(used->shape.at, used->shape.count, values);
    look_up(used->strides, next->kind == KERNEL_FUSED ? next->fused.rank : used->shape.count, values);
    look_up(&used->index_stride, 1, values);
  }
  if (next->kind == KERNEL_FUSED) next->fused.instructions = done->room;
  for (int i = 0; i < next->fused.instruction_count; i++, done->room++) {
    *done->room = *done->instructions++;
    look_up(&done->room->value.i64, 1, values);
  }
}

static void fill_kernels(instance *self, instruction *instructions, int *first_of_form, const int64_t *values) {
  const structure *from = self->result->from;
  form_cursor done = {from->operands.at, from->instructions.at, instructions};
  const operand_place *place = from->places.at;
  operand *used = self->operands;
  for (int k = 0, forms = 0; k < self->kernel_count; k++) {
    kernel *next = &self->kernels[k];
    int form = (self->steps[k] = from->steps.at[k]).form;
    if (form == forms) {
      first_of_form[forms++] = k;
      *next = from->forms.at[form];
      fill_form(next, used, &done, values);
    } else {
      *next = self->kernels[first_of_form[form]];
      memcpy(used, next->operands, (size_t)next->operand_count * sizeof *used);
    }
    next->operands = used;
    for (int i = 0; i < next->operand_count; i++, used++, place++) {
      bool has_memory = place->storage != NONE;
      used->slot = has_memory ? place->storage : NO_SLOT;
      used->offset =
          values[place->part] + values[place->first_element] * (has_memory ? (int64_t)dtype_size(used->dtype) : 1);
    }
  }
}

static void fill_the_rest(instance *self, const plan_request *request, const int64_t *values) {
  plan *result = self->result;
  const structure *from = result->from;
  for (size_t i = 0; i < from->storages.count; i++) {
    const storage_form *form = &from->storages.at[i];
    self->storages[i] = (storage){.bytes = values[form->elements] * form->element_size,
                                  .offset = values[form->offset],
                                  .node = form->node,
                                  .merged_into = NONE,
                                  .output = form->output,
                                  .reusable = form->reusable};
  }
  for (size_t i = 0; i < from->outputs.count; i++) {
    const output_form *form = &from->outputs.at[i];
    result->outputs[i] = (plan_output){form->node, form->storage, values[form->part], form->order};
  }
  for (size_t i = 0; i < from->slices.count; i++) result->starts[i] = request->nodes[from->slices.at[i].node].value;
}

sn_status instance_build(plan *result, const plan_request *request, const int64_t *values) {
  const structure *from = result->from;
  instance self = {.result = result, .table = request->table, .kernel_count = (int)from->steps.count};
  instruction *instructions;
  result->block_bytes = (int64_t)lay_out_plan(&self, NULL, &instructions);
  result->block = allocate(1, (size_t)result->block_bytes);
  self.storages = allocate(1, from->storages.count * sizeof(storage) + from->steps.count * sizeof(kernel_step) +
                                  from->forms.count * sizeof(int));
  sn_status status = SN_ERROR_MEMORY;
  if (result->block && self.storages) {
    lay_out_plan(&self, result->block, &instructions);
    self.steps = (kernel_step *)(self.storages + from->storages.count);
    result->code = (program){.scalar_count = from->scalar_nodes.count,
                             .kernels = self.kernels,
                             .slots = self.slots,
                             .options = request_options(request)};
    fill_kernels(&self, instructions, (int *)(self.steps + from->steps.count), values);
    fill_the_rest(&self, request, values);
    reuse_replaced(&self);
    join_kernels(&self);
    reuse_temporaries(&self);
    result->code.kernel_count = (size_t)self.kernel_count;
    status = place_storage(&self);
    if (status == SN_OK) status = find_twins(&self);
    if (status == SN_OK) address_operands(&self);
  }
  free(self.storages);
  return status;
}
