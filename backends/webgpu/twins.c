/* Writing a shader's source is most of the cost of preparing a kernel. A twin (see kernel.twin) has the source of its
 * original as long as its ports fall into bindings in the same way, so it copies that kernel's dispatches. */
#include "webgpu/shader.h"

typedef struct {
  backend_program *prepared;
  const kernel *original, *twin;
} pairing;

/* The offset of an operand without a slot is an argument of the shader, and the others' ranges must move as wholes. */
static bool have_same_ranges(const pairing *pair) {
  for (size_t k = 0; k < kernel_span(pair->twin); k++)
    for (int i = 0; i < pair->twin[k].operand_count; i++) {
      const operand *from = &pair->original[k].operands[i], *to = &pair->twin[k].operands[i];
      const int64_t shift = to->offset - from->offset;
      if (from->slot == NO_SLOT ? shift != 0 : to->begin != from->begin + shift || to->end != from->end + shift)
        return false;
    }
  return true;
}

/* Moves a port from the original's operand to the twin's. One on scratch stays. False if it is unclear where it goes.
 */
static bool move_port(const pairing *pair, port *moved) {
  const operand *target = NULL;
  for (size_t k = 0; k < kernel_span(pair->twin); k++)
    for (int i = 0; i < pair->twin[k].operand_count; i++) {
      const operand *from = &pair->original[k].operands[i], *to = &pair->twin[k].operands[i];
      if (from->slot != moved->range.slot || from->offset != moved->offset) continue;
      if (target && (target->slot != to->slot || target->offset != to->offset)) return false;
      target = to;
    }
  if (!target)
    return moved->range.slot == WORKSPACE_SLOT && moved->offset >= pair->prepared->code->slots[WORKSPACE_SLOT].bytes;
  const int64_t shift = target->offset - moved->offset;
  moved->range = (slot_range){target->slot, moved->range.begin + shift, moved->range.end + shift};
  moved->offset = target->offset;
  return true;
}

/* Fills a shader with all that `model` has, but for the twin's operands. Leaves `made.compiled` NULL if the twin needs
 * another source. */
static sn_status copy_dispatch(const pairing *pair, const dispatch *model, shader *out) {
  const backend_program *prepared = pair->prepared;
  if (model->staged.count) return SN_OK;
  if (!array_reserve(&out->ports, model->port_count) || !array_reserve(&out->words, model->word_count))
    return SN_ERROR_MEMORY;
  for (; out->ports.count < model->port_count; out->ports.count++) {
    out->ports.at[out->ports.count] = model->ports[out->ports.count];
    if (!move_port(pair, &out->ports.at[out->ports.count])) return SN_OK;
  }
  TRY(lay_out(out));
  if (out->made.staged.count) return SN_OK;
  memcpy(out->words.at, prepared->words.at + model->first_word, model->word_count * sizeof(uint32_t));
  out->words.count = model->word_count;
  for (size_t i = 0; i < model->port_count; i++) {
    const port *own = &out->ports.at[i], *other = &model->ports[i];
    if (own->cell != other->cell || own->binding != other->binding || own->pages != other->pages) return SN_OK;
    out->words.at[own->first_word] = (uint32_t)first_element(own);
  }
  for (size_t i = 0; i < model->scalar_count; i++) {
    scalar_use use = prepared->scalars.at[model->first_scalar + i];
    use.word -= model->first_word;
    if (!array_push(&out->scalars, use)) return SN_ERROR_MEMORY;
  }
  memcpy(out->made.grid, model->grid, sizeof model->grid);
  out->made.compiled = cache_retain(model->compiled);
  return SN_OK;
}

sn_status add_twin(backend_program *prepared, const kernel *twin, dispatch_range model, bool *added) {
  const pairing pair = {prepared, twin - twin->twin, twin};
  const size_t before = prepared->dispatches.count;
  *added =
      (twin->kind == KERNEL_FUSED || twin->kind == KERNEL_MATMUL) && model.end > model.begin && have_same_ranges(&pair);
  for (size_t i = model.begin; i < model.end && *added; i++) {
    shader out = {.prepared = prepared};
    const sn_status status = copy_dispatch(&pair, &prepared->dispatches.at[i], &out);
    *added = out.made.compiled != NULL;
    if (*added) {
      TRY(shader_end_compiled(&out));
      continue;
    }
    shader_discard(&out);
    program_truncate(prepared, before);
    if (status != SN_ERROR_UNSUPPORTED) return status;
  }
  return SN_OK;
}
