/* Writes the structure's kernels and storages. Here the planner's numbers become symbols. */
#include "plan/structure/lower.h"

/* A kernel that is being written. */
typedef struct {
  kernel form;
  operand operands[KERNEL_MAX_OPERANDS];
  instruction *instructions;
  intern_table known; /* the descriptions of the forms so far */
  int64_t description[8 + KERNEL_MAX_AXES + NAMED_ATTRIBUTE_WORDS +
                      KERNEL_MAX_OPERANDS * (2 + KERNEL_MAX_AXES + SN_MAX_RANK) + KERNEL_MAX_INSTRUCTIONS * 3];
} draft;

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
  structure *result = p->result;
  for (int id = 0; id < (int)p->values.count; id++) {
    value *next = &p->values.at[id];
    /* An input that nothing reads may still hand its storage to an assign. */
    bool has_memory = next->stored || next->is.kind == VALUE_INPUT;
    if (!has_memory || next->is.kind == VALUE_WRITE || next->is.kind == VALUE_PART) continue;
    storage_form fresh = {.elements = size_symbol(p->log, next->elements),
                          .element_size = (int)dtype_size(next->is.dtype),
                          .alignment = ALLOCATED_ALIGNMENT,
                          .node = NONE};
    if (next->is.kind == VALUE_INPUT) {
      const traced *entry = &p->nodes[next->is.bits];
      fresh.node = p->sources[next->is.bits].origin;
      fresh.offset = size_symbol(p->log, entry->words[BUFFER_OFFSET]);
      fresh.alignment = (int)entry->words[BUFFER_ALIGNMENT];
      fresh.reusable = entry->flags & TRACE_REPLACED;
    }
    next->storage = (int)result->storages.count;
    if (!array_push(&result->storages, fresh)) return SN_ERROR_MEMORY;
  }
  for (const value *next = p->values.at; next < p->values.at + p->values.count; next++)
    if (next->replaces != NONE && next->storage != NONE &&
        !array_push(&result->wishes, (storage_wish){next->storage, p->values.at[next->replaces].storage}))
      return SN_ERROR_MEMORY;
  return SN_OK;
}

static sn_status list_outputs(planner *p) {
  for (int number = 0; number < p->node_count; number++) {
    const placed *place = &p->places[number];
    if (place->result == NONE) continue;
    int64_t part;
    int storage = p->values.at[storage_owner(p, place->result, &part)].storage;
    output_form output = {p->sources[number].origin, storage, size_symbol(p->log, part), place->result_order};
    p->result->storages.at[storage].output = true;
    if (!array_push(&p->result->outputs, output)) return SN_ERROR_MEMORY;
  }
  return SN_OK;
}

static void put_symbols(planner *p, int64_t *to, const int64_t *sizes, int count) {
  for (int i = 0; i < count; i++) to[i] = size_symbol(p->log, sizes[i]);
}

/* Of a value. */
static operand_place place_of(planner *p, int id, int64_t first_element) {
  int64_t part = 0;
  int storage = id == NONE ? NONE : p->values.at[storage_owner(p, id, &part)].storage;
  return (operand_place){storage, size_symbol(p->log, part), size_symbol(p->log, first_element)};
}

/* NULL with the error set. */
static operand *add_operand(planner *p, draft *next, operand_place place, sn_dtype dtype, bool written) {
  if (!array_push(&p->result->places, place)) return NULL;
  operand *added = &next->operands[next->form.operand_count++];
  *added = (operand){.dtype = dtype, .written = written};
  return added;
}

static int64_t *describe(int64_t *to, const int64_t *words, int count) {
  return (int64_t *)memcpy(to, words, (size_t)count * sizeof *words) + count;
}

/* Words that are equal just when two forms are. The structs themselves have padding and pointers. */
static size_t describe_form(draft *next) {
  const kernel *form = &next->form;
  const fused_kernel *box = &form->fused;
  int64_t *end = describe(next->description, (int64_t[]){form->kind, form->operand_count, box->rank, box->reduced}, 4);
  end = form->kind == KERNEL_FUSED ? describe(end, box->sizes, box->rank)
                                   : describe(end, form->attributes.words, NAMED_ATTRIBUTE_WORDS);
  for (const operand *used = next->operands; used < next->operands + form->operand_count; used++) {
    *end++ = used->dtype | used->written << 8 | used->shape.count << 16;
    *end++ = used->index_stride;
    end = describe(describe(end, used->shape.at, used->shape.count), used->strides, box->rank + used->shape.count);
  }
  for (const instruction *step = next->instructions; step != next->instructions + box->instruction_count; step++) {
    *end++ = step->kind | step->op << 8 | step->dtype << 16 | (int64_t)step->source << 32;
    *end++ = (step->arguments[0] + 1) | (step->arguments[1] + 1) << 10 | (step->arguments[2] + 1) << 20 |
             (int64_t)step->varies << 32;
    *end++ = step->value.i64;
  }
  return (size_t)(end - next->description);
}

static sn_status add_form(structure *result, const draft *next) {
  size_t operands = (size_t)next->form.operand_count, instructions = (size_t)next->form.fused.instruction_count;
  if (!array_push(&result->forms, next->form) || !array_reserve(&result->operands, result->operands.count + operands) ||
      !array_reserve(&result->instructions, result->instructions.count + instructions))
    return SN_ERROR_MEMORY;
  for (size_t i = 0; i < operands; i++) result->operands.at[result->operands.count++] = next->operands[i];
  for (size_t i = 0; i < instructions; i++)
    result->instructions.at[result->instructions.count++] = next->instructions[i];
  return SN_OK;
}

/* An update begins with a copy of the old value, which an instance drops if it can work in place. */
static void note_copy(const planner *p, const value *write, kernel_step *step) {
  if (write->is.kind != VALUE_WRITE || write->next_member != NONE || write->after != NONE) return;
  const value *assembly = &p->values.at[write->assembly];
  if (assembly->list_count != 2 || p->values.at[p->lists.at[assembly->list + 1]].after == NONE) return;
  step->copy_from = p->values.at[value_under_reshape(p, write->is.inputs[0])].storage;
  step->copy_to = assembly->storage;
}

static sn_status add_step(planner *p, draft *next, int first_member) {
  kernel_step step = {intern(&next->known, next->description, describe_form(next)), NONE, NONE};
  if (step.form < 0) return SN_ERROR_MEMORY;
  if ((size_t)step.form == p->result->forms.count) TRY(add_form(p->result, next));
  note_copy(p, &p->values.at[first_member], &step);
  return array_push(&p->result->steps, step) ? SN_OK : SN_ERROR_MEMORY;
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

static bool can_merge_with_next(const planner *p, int axis) {
  const lowering *out = p->lowering;
  if (has_axis(out->box.reduced, axis) != has_axis(out->box.reduced, axis + 1)) return false;
  for (int i = 0; i < out->source_count; i++) {
    const int64_t *strides = out->sources[i].address.strides;
    if (strides[axis] != strides[axis + 1] * out->box.sizes[axis + 1]) return false;
  }
  /* Only now, since the products that match nothing would be symbols for no purpose. */
  for (int i = 0; i < out->source_count; i++)
    size_product(p->log, out->sources[i].address.strides[axis + 1], out->box.sizes[axis + 1]);
  return true;
}

static axis_set without_axis(axis_set axes, int axis) {
  return (axes & ((1U << axis) - 1)) | (axes >> (axis + 1)) << axis;
}

static void drop_entry(int64_t *entries, int at) {
  memmove(entries + at, entries + at + 1, (size_t)(KERNEL_MAX_AXES - 1 - at) * sizeof *entries);
  entries[KERNEL_MAX_AXES - 1] = 0;
}

static void merge_axes(planner *p) {
  lowering *out = p->lowering;
  for (int axis = out->box.rank - 2; axis >= 0; axis--) {
    if (!can_merge_with_next(p, axis)) continue;
    out->box.sizes[axis + 1] = size_product(p->log, out->box.sizes[axis + 1], out->box.sizes[axis]);
    drop_entry(out->box.sizes, axis);
    out->box.reduced = without_axis(out->box.reduced, axis);
    out->box.rank--;
    for (int i = 0; i < out->source_count; i++) drop_entry(out->sources[i].address.strides, axis);
    for (int i = 0; i < out->instruction_count; i++)
      out->instructions[i].varies = without_axis(out->instructions[i].varies, axis);
  }
}

static sn_status emit_fused(planner *p, draft *next, const group *members) {
  lowering *out = p->lowering;
  lowering_start_group(p, members);
  if (!lower(p)) return fail(SN_ERROR_UNSUPPORTED, "the planner cannot lower a kernel that it fused");
  int load_count = out->source_count;
  append_stores(p);
  merge_axes(p);

  next->form = (kernel){
      .kind = KERNEL_FUSED,
      .fused = {.rank = out->box.rank, .reduced = out->box.reduced, .instruction_count = out->instruction_count}};
  put_symbols(p, next->form.fused.sizes, out->box.sizes, out->box.rank);
  for (int i = 0; i < out->source_count; i++) {
    const source *from = &out->sources[i];
    sn_dtype dtype = from->value == NONE ? SN_I64 : p->values.at[from->value].is.dtype;
    operand *used = add_operand(p, next, place_of(p, from->value, from->address.offset), dtype, i >= load_count);
    if (!used) return SN_ERROR_MEMORY;
    put_symbols(p, used->strides, from->address.strides, out->box.rank);
    used->index_stride = size_symbol(p->log, from->index_stride);
  }
  for (instruction *step = out->instructions; step < out->instructions + out->instruction_count; step++) {
    if (step->stage >= next->form.fused.stage_count) next->form.fused.stage_count = step->stage + 1;
    if (step->kind == INSTRUCTION_POSITION) next->operands[step->source].dtype = step->dtype;
    step->value.i64 = size_symbol(p->log, step->value.i64);
  }
  return add_step(p, next, members->first_member);
}

static sn_status add_named_operand(planner *p, draft *next, operand_place place, sn_dtype dtype, bool written,
                                   const view *window) {
  operand *used = add_operand(p, next, place, dtype, written);
  if (!used) return SN_ERROR_MEMORY;
  used->shape.count = window->shape.count;
  put_symbols(p, used->shape.at, window->shape.at, window->shape.count);
  put_symbols(p, used->strides, window->strides, window->shape.count);
  return SN_OK;
}

/* The output that lies `part` bytes into a named value, unless it is diverted into an assembly. */
static sn_status add_named_output(planner *p, draft *next, int id, int64_t part, sn_dtype dtype, const sn_dims *shape) {
  view window = {.shape = *shape};
  for (int write = p->values.at[id].next_member; write != NONE; write = p->values.at[write].next_member) {
    const value *diverted = &p->values.at[value_under_reshape(p, p->values.at[write].is.inputs[0])];
    if ((int64_t)diverted->is.bits != part || !write_destination(p, write, &window)) continue;
    view_comply(p, &window, kernel_kinds[next->form.kind].outputs);
    return add_named_operand(p, next, place_of(p, write, window.offset), dtype, true, &window);
  }
  window.shape = *shape;
  dense_strides(p->log, shape, window.strides);
  operand_place place = {.storage = p->values.at[id].storage, .part = size_symbol(p->log, part)};
  return add_named_operand(p, next, place, dtype, true, &window);
}

static sn_status emit_named(planner *p, draft *next, int id) {
  const value *call = &p->values.at[id];
  const traced *entry = &p->nodes[call->is.bits];
  next->form = (kernel){.kind = (kernel_kind)entry->words[0]};
  int64_t *attributes = next->form.attributes.words;
  memcpy(attributes, entry->words + 2, (size_t)entry->words[1] * sizeof(int64_t));
  if (next->form.kind == KERNEL_CUSTOM) put_symbols(p, attributes + 1, attributes + 1, NAMED_ATTRIBUTE_WORDS - 1);
  for (int i = 0; i < call->list_count; i++) {
    strided form = value_as_strided(p, p->lists.at[call->list + i]);
    view_comply(p, &form.window, input_layout(p, entry, i));
    sn_dtype dtype = p->values.at[form.base].is.dtype;
    TRY(add_named_operand(p, next, place_of(p, form.base, form.window.offset), dtype, false, &form.window));
  }
  const int64_t *word = entry->words + 2 + entry->words[1], *end = entry->words + entry->word_count;
  if (word == end) TRY(add_named_output(p, next, id, 0, entry->dtype, &entry->shape));
  for (; word < end; word += 3 + word[2]) {
    sn_dims shape = {.count = (int)word[2]};
    memcpy(shape.at, word + 3, (size_t)shape.count * sizeof *word);
    TRY(add_named_output(p, next, id, word[1], (sn_dtype)word[0], &shape));
  }
  return add_step(p, next, id);
}

static int compare_times(const void *left, const void *right) {
  const group *a = left, *b = right;
  return a->time != b->time ? (a->time > b->time) - (a->time < b->time) : a->first_member - b->first_member;
}

sn_status emit_kernels(planner *p) {
  TRY(make_storages(p));
  TRY(list_outputs(p));
  if (p->groups.count) qsort(p->groups.at, p->groups.count, sizeof(group), compare_times);
  draft *next = allocate(1, sizeof *next);
  if (!next) return SN_ERROR_MEMORY;
  next->instructions = p->lowering->instructions;
  next->known = (intern_table){0};
  sn_status status = SN_OK;
  for (const group *members = p->groups.at; members != p->groups.at + p->groups.count && status == SN_OK; members++) {
    value_kind kind = p->values.at[members->first_member].is.kind;
    if (kind == VALUE_NAMED) status = emit_named(p, next, members->first_member);
    if (kind_is_fused(kind)) status = emit_fused(p, next, members);
  }
  intern_free(&next->known);
  free(next);
  return status;
}
