#include "cuda/fused/inline.h"

#include "cuda/fused/writer.h"

#include <inttypes.h>

enum {
  /* Past either, a launch of its own is quicker. The work is points times instructions. */
  MOST_PROLOGUE_POINTS = 4096,
  MOST_PROLOGUE_WORK = 160 << 10,
  MOST_PROLOGUE_UNROLL = 8
};

static int64_t points_of(const fused_kernel *box) {
  int64_t points = 1;
  for (int axis = 0; axis < box->rank; axis++) points *= box->sizes[axis];
  return points;
}

static bool covers_each_axis(const fused_kernel *box, const operand *view) {
  for (int axis = 0; axis < box->rank; axis++)
    if (view->strides[axis] <= 0) return false;
  return true;
}

static bool only_stores_plainly(const fused_kernel *box) {
  for (int i = 0; i < box->instruction_count; i++)
    if (box->instructions[i].kind > INSTRUCTION_STORE) return false;
  return true;
}

/* The one operand that shares memory with `vector`, if it has its dtype and no index; or -1. */
static int operand_for(const kernel *work, const operand *vector) {
  int found = -1;
  for (int i = 0; i < work->operand_count; i++) {
    const operand *view = &work->operands[i];
    if (!operands_share_memory(view, vector)) continue;
    if (found >= 0 || view->dtype != vector->dtype || view->index_stride) return -1;
    found = i;
  }
  return found;
}

/* The first block would overwrite what the others have yet to read. */
static bool works_in_place(const kernel *work) {
  for (const operand *a = work->operands; a < work->operands + work->operand_count; a++)
    for (const operand *b = work->operands; b < work->operands + work->operand_count; b++)
      if (a->written && !b->written && operands_share_memory(a, b)) return true;
  return false;
}

bool can_be_prologue(const kernel *work, const operand *vector, int64_t elements) {
  const fused_kernel *box = &work->fused;
  int made = work->kind == KERNEL_FUSED ? operand_for(work, vector) : -1;
  if (made < 0 || elements > MOST_PROLOGUE_POINTS || points_of(box) != elements ||
      elements * box->instruction_count > MOST_PROLOGUE_WORK)
    return false;
  const operand *view = &work->operands[made];
  int64_t last = 0;
  for (int axis = 0; axis < box->rank; axis++) last += (box->sizes[axis] - 1) * view->strides[axis];
  bool is_one_row = !box->reduced || box->reduced == ((axis_set)1 << box->rank) - 1;
  return view->written && view->offset == vector->offset && covers_each_axis(box, view) && last == elements - 1 &&
         is_one_row && only_stores_plainly(box) && !works_in_place(work);
}

bool can_be_epilogue(const kernel *work, const operand *vector) {
  const fused_kernel *box = &work->fused;
  int taken = work->kind == KERNEL_FUSED ? operand_for(work, vector) : -1;
  if (taken < 0 || work->operands[taken].written || box->stage_count > 1 || !only_stores_plainly(box)) return false;
  int64_t stride = 1;
  for (int axis = box->rank; axis-- > 0; stride *= box->sizes[axis])
    if (work->operands[taken].strides[axis] != stride) return false;
  for (int i = 0; i < work->operand_count; i++)
    if (work->operands[i].written && !covers_each_axis(box, &work->operands[i])) return false;
  return true;
}

/* Whether it is a load that no kernel of the program can affect. */
static bool is_settled(const writer *out, const program *code, int value) {
  const instruction *step = &out->box->instructions[value];
  return step->kind == INSTRUCTION_LOAD && step->arguments[0] == NO_ARGUMENT &&
         !code->slots[out->plan->work->operands[step->source].slot].written;
}

static void narrow_lanes(schedule *plan, int lanes) {
  int last = plan->work->fused.rank - 1;
  if (last >= 0) plan->extents[last] = plan->work->fused.sizes[last] / lanes;
  plan->items = points_of(&plan->work->fused) / lanes;
  plan->lanes = lanes;
  for (int i = 0; lanes == 1 && i < plan->work->fused.instruction_count; i++) plan->values[i].access = ACCESS_LANES;
}

/* One block has all the points in its registers. */
static bool schedule_for_block(schedule *plan, int threads) {
  int lanes = plan->lanes;
  while (lanes > 2 && 2 * plan->items * plan->lanes / lanes <= threads) lanes /= 2;
  narrow_lanes(plan, lanes);
  plan->block = (block_shape){1, threads, false};
  plan->unroll = (int)divide_up(plan->items, threads);
  plan->splits = 1;
  plan->resident = true;
  plan->clustered = plan->window = false;
  return plan->rows == 1 && !plan->tile && plan->unroll <= MOST_PROLOGUE_UNROLL;
}

static void write_prologue(writer *out, const program *code) {
  const schedule *plan = out->plan;
  WRITE(out,
        "INLINE void prologue(const attached &given, u8 *shared, ELEMENT *vector) {\n"
        "typedef team_of<1, %d, false> team;\nconst int LANES = %d, UNROLL = %d, STEP = team::MEMBERS;\n",
        plan->block.members, plan->lanes, plan->unroll);
  write_arguments(out);
  declare_extents(out);
  WRITE(out, "const bool live = true;\nconst offset split = 0, first = team::member(), items = all_items;\n");
  bool settled[KERNEL_MAX_INSTRUCTIONS] = {0};
  for (int i = 0; i < out->box->instruction_count; i++) settled[i] = is_settled(out, code, i);
  write_loads_ahead(out, settled);
  WRITE(out, "await_inputs();\n");
  write_whole(out);
  WRITE(out, "}\n");
}

static void schedule_for_thread(schedule *plan) {
  const fused_kernel *box = &plan->work->fused;
  memcpy(plan->extents, box->sizes, sizeof plan->extents);
  narrow_lanes(plan, 1);
  plan->window = plan->atomic = false;
  for (int i = 0; i < box->instruction_count; i++) plan->values[i].prefetched = plan->values[i].held = false;
}

static void write_epilogue(writer *out, const program *code, const operand *vector) {
  const kernel *work = out->plan->work;
  int taken = operand_for(work, vector);
  int64_t first = (work->operands[taken].offset - vector->offset) / (int64_t)dtype_size(vector->dtype);
  WRITE(out, "[&] {\nconst int LANES = 1;\n");
  write_arguments(out);
  declare_extents(out);
  WRITE(out, "offset rest = place - (offset)given.words[%zu];\n", add_word(out, WORD_FIXED, (uint64_t)first));
  WRITE(out, "const bool live = rest >= 0 && rest < all_items;\nif (!live) rest = 0;\n");
  write_positions(out, ((axis_set)1 << out->box->rank) - 1);
  for (int i = 0; i < out->box->instruction_count; i++) {
    if (!is_settled(out, code, i)) continue;
    write_instruction(out, i);
    out->written[i] = true;
  }
  WRITE(out, "return [=](ELEMENT element) {\nif (!live) return;\n");
  for (int i = 0; i < out->box->instruction_count; i++) {
    const instruction *step = &out->box->instructions[i];
    if (step->kind == INSTRUCTION_LOAD && step->source == taken)
      WRITE(out, "const lanes<ELEMENT, 1> v%d = {element};\n", i);
    else if (!out->written[i])
      write_instruction(out, i);
  }
  WRITE(out, "};\n}();\n");
}

static sn_status write_part(const preparation *context, const inline_request *request, const kernel *work,
                            inline_source *result, script *body) {
  schedule plan;
  schedule_kernel(&plan, context->code, work, &(gpu_traits){context->device->processors, 1, false});
  bool is_prologue = request->prologue && result->count == 0;
  if (!is_prologue)
    schedule_for_thread(&plan);
  else if (!schedule_for_block(&plan, request->threads))
    return SN_ERROR_UNSUPPORTED;
  writer out = {.plan = &plan,
                .part = &(phase){.kind = PHASE_WHOLE, .block = plan.block},
                .box = &work->fused,
                .result = &result->written,
                .body = *body,
                .vector = is_prologue ? &work->operands[operand_for(work, request->taken)] : NULL};
  if (is_prologue)
    write_prologue(&out, context->code);
  else
    write_epilogue(&out, context->code, request->made);
  *body = out.body;
  result->wide |= plan.wide;
  result->parts[result->count].work = work;
  result->parts[result->count++].words_end = result->written.words.count;
  return SN_OK;
}

sn_status write_inline(const preparation *context, const inline_request *request, inline_source *result) {
  script body = {0};
  sn_status status = request->prologue ? write_part(context, request, request->prologue, result, &body) : SN_OK;
  SCRIPT(&body, "INLINE auto epilogue(const attached &given, offset place) {\n");
  for (int i = 0; i < request->epilogue_count && status == SN_OK; i++) {
    SCRIPT(&body, "auto e%d = ", i);
    status = write_part(context, request, &request->epilogues[i], result, &body);
  }
  SCRIPT(&body, "return [=](ELEMENT element) {");
  for (int i = 0; i < request->epilogue_count; i++) SCRIPT(&body, " e%d(element);", i);
  SCRIPT(&body, " };\n}\n");
  size_t words = result->written.words.count;
  SCRIPT(&result->written.source, "struct attached { u64 words[%zu]; };\n", words ? words : 1);
  script_take(&result->written.source, &body);
  if (result->written.source.failed) return SN_ERROR_MEMORY;
  return words > MOST_WORDS ? SN_ERROR_UNSUPPORTED : status;
}

void resolve_inline(const inline_source *source, const launch *at, uint64_t *words) {
  launch own = *at;
  size_t next = words[0] = 0;
  for (int part = 0; part < source->count; part++) {
    const kernel *work = own.work = source->parts[part].work;
    for (int i = 0; i < work->operand_count; i++) own.operands[i] = launch_address(at, &work->operands[i]);
    for (; next < source->parts[part].words_end; next++)
      words[next] = resolve_word(source->written.words.at[next], &own);
  }
}
