#include "plan/lower.h"

/* The value whose storage this one lies in, and where. */
static int storage_owner(const planner *p, int id, int64_t *offset) {
  const value *owner = &p->values.at[id];
  *offset = 0;
  if (owner->is.kind == VALUE_WRITE) return owner->assembly;
  if (owner->is.kind != VALUE_PART) return id;
  *offset = (int64_t)owner->is.bits;
  return owner->is.inputs[0];
}

static sn_status make_storages(planner *p) {
  for (int id = 0; id < (int)p->values.count; id++) {
    value *next = &p->values.at[id];
    /* An input that nothing reads may still hand its storage to an assign. */
    bool has_memory = next->stored || next->is.kind == VALUE_INPUT;
    if (!has_memory || next->is.kind == VALUE_WRITE || next->is.kind == VALUE_PART) continue;
    storage fresh = {.bytes = value_bytes(p, id), .first = NONE, .last = NONE, .node = NONE, .merged_into = NONE};
    if (next->is.kind == VALUE_INPUT) {
      fresh.node = (int)next->is.bits;
      fresh.offset = p->nodes[fresh.node].words[0];
      fresh.reusable = p->nodes[fresh.node].flags & TRACE_REPLACED;
    }
    next->storage = (int)p->storages.count;
    if (!array_push(&p->storages, fresh)) return SN_ERROR_MEMORY;
  }
  for (int number = 0; number < p->node_count; number++) {
    const placed *place = &p->places[number];
    if (place->result == NONE) continue;
    plan_output output = {.node = number, .order = place->result_order};
    output.slot = p->values.at[storage_owner(p, place->result, &output.offset)].storage;
    p->storages.at[output.slot].output = true;
    if (!array_push(&p->result->outputs, output)) return SN_ERROR_MEMORY;
  }
  return SN_OK;
}

static operand operand_of(const planner *p, int id, int64_t element_offset, bool written) {
  int64_t offset;
  int owner = storage_owner(p, id, &offset);
  sn_dtype dtype = p->values.at[id].is.dtype;
  return (operand){.slot = p->values.at[owner].storage,
                   .dtype = dtype,
                   .offset = offset + element_offset * (int64_t)dtype_size(dtype),
                   .written = written};
}

static sn_status add_kernel(planner *p, const kernel *next, int first_member) {
  return array_push(&p->result->kernels, *next) && array_push(&p->kernel_values, first_member) ? SN_OK
                                                                                               : SN_ERROR_MEMORY;
}

static void append_stores(planner *p) {
  lowering *out = p->lowering;
  for (int i = 0; i < out->member_count; i++) {
    const member *next = &out->members[i];
    const value *root = &p->values.at[next->value];
    if (!root->stored) continue;
    bool writes = root->is.kind == VALUE_WRITE;
    instruction step = {.kind = next->per == PER_COLUMN ? INSTRUCTION_STORE_SUM
                                : writes && root->is.op ? INSTRUCTION_STORE_ADD
                                                        : INSTRUCTION_STORE,
                        .dtype = root->is.dtype,
                        .arguments = {next->index, next->result, NO_ARGUMENT},
                        .source =
                            lowering_source(out, next->value, &next->address, writes ? root->is.index_stride : 0)};
    lowering_append(out, step);
  }
}

static bool can_merge_with_next(const lowering *out, int axis) {
  if (has_axis(out->box.reduced, axis) != has_axis(out->box.reduced, axis + 1)) return false;
  for (int i = 0; i < out->source_count; i++) {
    const int64_t *strides = out->sources[i].address.strides;
    if (strides[axis] != strides[axis + 1] * out->box.sizes[axis + 1]) return false;
  }
  return true;
}

static axis_set without_axis(axis_set axes, int axis) {
  return (axes & ((1U << axis) - 1)) | (axes >> (axis + 1)) << axis;
}

static void drop_entry(int64_t *entries, int at) {
  memmove(entries + at, entries + at + 1, (size_t)(KERNEL_MAX_AXES - 1 - at) * sizeof *entries);
  entries[KERNEL_MAX_AXES - 1] = 0;
}

static void merge_axes(lowering *out) {
  for (int axis = out->box.rank - 2; axis >= 0; axis--) {
    if (!can_merge_with_next(out, axis)) continue;
    out->box.sizes[axis + 1] *= out->box.sizes[axis];
    drop_entry(out->box.sizes, axis);
    out->box.reduced = without_axis(out->box.reduced, axis);
    out->box.rank--;
    for (int i = 0; i < out->source_count; i++) drop_entry(out->sources[i].address.strides, axis);
    for (int i = 0; i < out->instruction_count; i++)
      out->instructions[i].varies = without_axis(out->instructions[i].varies, axis);
  }
}

static sn_status emit_fused(planner *p, const group *members) {
  lowering *out = p->lowering;
  lowering_start_group(p, members);
  if (!lower(p)) return fail(SN_ERROR_UNSUPPORTED, "the planner cannot lower a kernel that it fused");
  int load_count = out->source_count;
  append_stores(p);
  merge_axes(out);

  plan *result = p->result;
  kernel next = {
      .kind = KERNEL_FUSED,
      .operand_count = out->source_count,
      .fused = {.rank = out->box.rank, .reduced = out->box.reduced, .instruction_count = out->instruction_count}};
  memcpy(next.fused.sizes, out->box.sizes, (size_t)out->box.rank * sizeof(int64_t));
  size_t first_operand = result->operands.count;
  for (int i = 0; i < out->source_count; i++) {
    const source *from = &out->sources[i];
    operand used = from->value == NONE ? (operand){.slot = NO_SLOT, .offset = from->address.offset}
                                       : operand_of(p, from->value, from->address.offset, i >= load_count);
    memcpy(used.strides, from->address.strides, sizeof used.strides);
    used.index_stride = from->index_stride;
    if (!array_push(&result->operands, used)) return SN_ERROR_MEMORY;
  }
  for (int i = 0; i < out->instruction_count; i++) {
    const instruction *step = &out->instructions[i];
    if (step->stage >= next.fused.stage_count) next.fused.stage_count = step->stage + 1;
    if (step->kind == INSTRUCTION_POSITION)
      result->operands.at[first_operand + (size_t)step->source].dtype = step->dtype;
    if (!array_push(&result->instructions, *step)) return SN_ERROR_MEMORY;
  }
  return add_kernel(p, &next, members->first_member);
}

static sn_status add_named_operand(planner *p, kernel *next, operand used, const sn_dims *shape,
                                   const int64_t *strides) {
  used.shape = *shape;
  memcpy(used.strides, strides, (size_t)shape->count * sizeof *strides);
  next->operand_count++;
  return array_push(&p->result->operands, used) ? SN_OK : SN_ERROR_MEMORY;
}

/* The output at `offset` of a named value with several. */
static sn_status add_named_part(planner *p, kernel *next, int id, operand output, const sn_dims *shape) {
  for (int write = p->values.at[id].next_member; write != NONE; write = p->values.at[write].next_member) {
    const value *part = &p->values.at[value_under_reshape(p, p->values.at[write].is.inputs[0])];
    view window;
    if ((int64_t)part->is.bits != output.offset || !write_destination(p, write, &window)) continue;
    view_comply(&window, kernel_kinds[next->kind].outputs);
    return add_named_operand(p, next, operand_of(p, write, window.offset, true), shape, window.strides);
  }
  return add_named_operand(p, next, output, shape, shape_strides(shape).at);
}

static sn_status emit_named(planner *p, int id) {
  const value *call = &p->values.at[id];
  const traced *entry = &p->nodes[call->is.bits];
  kernel next = {.kind = (kernel_kind)entry->words[0]};
  const int64_t *word = entry->words + 2 + entry->words[1], *end = entry->words + entry->word_count;
  memcpy(next.attributes.words, entry->words + 2, (size_t)entry->words[1] * sizeof(int64_t));
  for (int i = 0; i < call->list_count; i++) {
    strided form = value_as_strided(p, p->lists.at[call->list + i]);
    view_comply(&form.window, input_layout(p, entry, i));
    operand input = operand_of(p, form.base, form.window.offset, false);
    TRY(add_named_operand(p, &next, input, &form.window.shape, form.window.strides));
  }
  operand output = operand_of(p, id, 0, true);
  if (word == end) TRY(add_named_operand(p, &next, output, &entry->shape, shape_strides(&entry->shape).at));
  while (word < end) {
    output.dtype = (sn_dtype)*word++;
    output.offset = *word++;
    sn_dims shape = {.count = (int)*word++};
    for (int axis = 0; axis < shape.count; axis++) shape.at[axis] = *word++;
    TRY(add_named_part(p, &next, id, output, &shape));
  }
  return add_kernel(p, &next, id);
}

static int compare_times(const void *left, const void *right) {
  const group *a = left, *b = right;
  return a->time != b->time ? (a->time > b->time) - (a->time < b->time) : a->first_member - b->first_member;
}

sn_status emit_kernels(planner *p) {
  TRY(make_storages(p));
  if (p->groups.count) qsort(p->groups.at, p->groups.count, sizeof(group), compare_times);
  for (size_t i = 0; i < p->groups.count; i++) {
    const group *next = &p->groups.at[i];
    value_kind kind = p->values.at[next->first_member].is.kind;
    if (kind == VALUE_NAMED) TRY(emit_named(p, next->first_member));
    if (kind_is_fused(kind)) TRY(emit_fused(p, next));
  }
  plan *result = p->result;
  size_t operands = 0, instructions = 0;
  for (size_t i = 0; i < result->kernels.count; i++) {
    kernel *next = &result->kernels.at[i];
    next->operands = result->operands.at + operands;
    operands += (size_t)next->operand_count;
    if (next->kind == KERNEL_FUSED) next->fused.instructions = result->instructions.at + instructions;
    instructions += (size_t)next->fused.instruction_count;
  }
  return SN_OK;
}
