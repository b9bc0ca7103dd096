/* The structure of a fused kernel's source: finding the thread's row, the passes over its items, and the merges. */
#include "webgpu/fused/writer.h"

#include <stdio.h>

/* A reduction's state in one lane. */
typedef struct {
  int value, lane;
  const instruction *step;
  const char *kind, *dtype;
} state;

/* Goes through the states of a stage, from one whose `value` is -1. */
static bool next_state(const writer *out, int stage, state *at) {
  if (at->value >= 0 && ++at->lane < schedule_lanes(out->plan, at->value)) return true;
  for (int i = at->value + 1; i < out->box->instruction_count; i++) {
    const instruction *step = &out->box->instructions[i];
    if (step->kind != INSTRUCTION_REDUCE || step->stage != stage) continue;
    *at = (state){i, 0, step, reduction_names[step->op], dtype_name(out->box->instructions[step->arguments[0]].dtype)};
    return true;
  }
  return false;
}

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define EACH_STATE(at, out, stage) for (state at = {.value = -1}; next_state(out, stage, &(at));)

int state_bytes(const fused_kernel *box, int value) {
  const instruction *step = &box->instructions[value];
  return (int)dtype_size(box->instructions[step->arguments[0]].dtype) << reduction_finds_position(step->op);
}

static void declare_states(writer *out, int stage, char letter) {
  EACH_STATE(at, out, stage) {
    sn_dtype dtype = out->box->instructions[at.step->arguments[0]].dtype;
    bool finds = reduction_finds_position(at.step->op);
    EMIT(out, finds ? "var %c%d_%d = place_%s(" : "var %c%d_%d = (", letter, at.value, at.lane, at.dtype);
    write_bits(&out->to->code, reduction_identity(at.step->op, dtype), dtype);
    EMIT(out, finds ? ", 0xffffffffu);\n" : ");\n");
  }
}

/* Up to the second operand. */
static void begin_merge(writer *out, const state *at, char letter) {
  EMIT(out, "%c%d_%d = merge_%s_%s(%c%d_%d, ", letter, at->value, at->lane, at->kind, at->dtype, letter, at->value,
       at->lane);
}

/* Neighbouring threads fill a tile along the looped axis, and read it along the last. */
static void write_tiles(writer *out, int threads) {
  const schedule *plan = out->plan;
  int last = out->box->rank - 1;
  shader_argument(out->to, out->box->sizes[last], "width");
  EMIT(out, "let live = c%d_0 < given.width;\nlet corner = c%d_0 - place * %du;\n", last, last, plan->lanes);
  for (int across = 0; across < plan->tile; across += threads / plan->tile) {
    EMIT(out, "{\nlet across = thread / TILE + %du;\nlet c%d_0 = min(corner + across, given.width - 1u);\n", across,
         last);
    EMIT(out, "let c%d_0 = min(split * TILE + thread %% TILE, given.items - 1u);\n", __builtin_ctz(plan->looped));
    for (int i = 0; i < out->box->instruction_count; i++)
      if (plan->values[i].access == ACCESS_TILE) write_tile_load(out, i);
    EMIT(out, "}\n");
  }
  EMIT(out, "workgroupBarrier();\n");
}

/* A thread past the last row works on that row too, and stays for its block's barriers. */
static void write_row(writer *out, const phase *part) {
  const schedule *plan = out->plan;
  const block_shape *block = &part->block;
  shader_argument(out->to, plan->rows, "rows");
  shader_argument(out->to, plan->items, "items");
  shader_argument(out->to, plan->splits, "splits");
  shader_argument(out->to, divide_up(plan->rows, block->rows), "row_blocks");
  EMIT(out, "const ROWS = %du;\nconst MEMBERS = %du;\nconst GAP = %du;\n", block->rows, block->members,
       block->rows_first ? block->rows : 1);
  EMIT(out, "fn run(block: u32, thread: u32) {\nlet member = thread / GAP %% MEMBERS;\n");
  if (!schedule_kept_axes(out->plan) && block->rows == 1) {
    EMIT(out, "let split = block;\nlet row = 0u;\nlet live = true;\n");
    return;
  }
  bool splits = part->kind != PHASE_MERGE && plan->splits > 1;
  EMIT(out, "let split = %s;\n", splits ? "block / given.row_blocks" : "0u");
  EMIT(out, "let place = thread / %s %% ROWS;\nlet wanted_row = (block - split * given.row_blocks) * ROWS + place;\n",
       block->rows_first ? "1u" : "MEMBERS");
  EMIT(out, "let row = min(wanted_row, given.rows - 1u);\n");
  write_positions(out, schedule_kept_axes(out->plan), 0, "row");
  if (plan->tile)
    write_tiles(out, block->rows * block->members);
  else
    EMIT(out, "let live = wanted_row < given.rows;\n");
}

/* Those outside the loop that can be computed by now. */
static void write_row_values(writer *out, int stage) {
  for (int i = 0; i < out->box->instruction_count; i++) {
    const instruction *step = &out->box->instructions[i];
    if (out->written[i] || out->plan->values[i].in_loop || instruction_stores(step) || step->stage > stage) continue;
    write_instruction(out, i, 0);
    out->written[i] = true;
  }
}

static void write_items(writer *out) {
  for (int item = 0; item < out->plan->unroll; item++) {
    if (out->plan->window)
      EMIT(out, "let ok_%d = live;\nlet item_%d = %du;\n", item, item, item);
    else
      EMIT(out,
           "let ok_%d = live & (first + %du * MEMBERS < given.items);\nlet item_%d = min(first + %du * MEMBERS, "
           "given.items - 1u);\n",
           item, item, item, item);
    char name[24];
    (void)snprintf(name, sizeof name, "item_%d", item);
    write_positions(out, out->plan->looped, item, name);
  }
}

static bool is_due(const writer *out, const bool *needed, int value) {
  return needed[value] && !out->written[value] && out->plan->values[value].in_loop;
}

/* All the items' loads come first, so that they are in flight together. */
static void write_prefetches(writer *out, const bool *needed) {
  bool early[KERNEL_MAX_INSTRUCTIONS] = {0};
  for (int i = 0; i < out->box->instruction_count; i++) early[i] = needed[i] && out->plan->values[i].prefetched;
  schedule_close(out->plan, early, out->written);
  for (int i = 0; i < out->box->instruction_count; i++) {
    if (!is_due(out, early, i)) continue;
    for (int item = 0; item < out->plan->unroll; item++) write_instruction(out, i, item);
    out->written[i] = true;
  }
}

static void write_additions(writer *out, int stage, char letter, int item) {
  EACH_STATE(at, out, stage) {
    bool by_lane = schedule_lanes(out->plan, at.value) > 1;
    for (int lane = at.lane; lane < (by_lane ? at.lane + 1 : out->plan->lanes); lane++) {
      value_name taken = name_of(out, at.step->arguments[0], item, lane);
      begin_merge(out, &at, letter);
      if (reduction_finds_position(at.step->op))
        EMIT(out, "place_%s(%s, item_%d * %du + %du));\n", at.dtype, taken.text, item, by_lane ? 1 : out->plan->lanes,
             by_lane ? 0 : lane);
      else
        EMIT(out, "%s);\n", taken.text);
    }
  }
}

static void write_item(writer *out, const bool *needed, int stage, char letter, int item) {
  for (int i = 0; i < out->box->instruction_count; i++)
    if (is_due(out, needed, i) && !instruction_stores(&out->box->instructions[i])) write_instruction(out, i, item);
  EMIT(out, "if ok_%d {\n", item);
  for (int i = 0; i < out->box->instruction_count; i++)
    if (is_due(out, needed, i) && instruction_stores(&out->box->instructions[i])) write_instruction(out, i, item);
  write_additions(out, stage, letter, item);
  EMIT(out, "}\n");
}

/* In a loop of several points a trip, each trip has states of its own, b7, so that a sum adds numbers of like size. */
static void write_pass(writer *out, int pass) {
  const schedule *plan = out->plan;
  bool needed[KERNEL_MAX_INSTRUCTIONS] = {0}, by_trip = !plan->resident && plan->unroll * plan->lanes > 1;
  schedule_pass(plan, pass, needed, out->written);
  write_row_values(out, pass);
  declare_states(out, pass + 1, 'a');
  if (!plan->resident) {
    EMIT(out, "for (var first = start; first < given.items; first += given.splits * MEMBERS * %du) {\n", plan->unroll);
    write_items(out);
  }
  if (by_trip) declare_states(out, pass + 1, 'b');
  write_prefetches(out, needed);
  for (int item = 0; item < plan->unroll; item++) write_item(out, needed, pass + 1, by_trip ? 'b' : 'a', item);
  for (int i = 0; i < out->box->instruction_count; i++)
    if (needed[i] && plan->values[i].in_loop) out->written[i] = plan->resident;
  if (by_trip) EACH_STATE(at, out, pass + 1) {
      begin_merge(out, &at, 'a');
      EMIT(out, "b%d_%d);\n", at.value, at.lane);
    }
  if (!plan->resident) EMIT(out, "}\n");
}

/* A tree in shared memory leaves the whole team's results in every member. */
static void write_team_merge(writer *out, const phase *part, int stage) {
  if (part->block.members == 1) return;
  EACH_STATE(at, out, stage) EMIT(out, "m%d_%d[thread] = a%d_%d;\n", at.value, at.lane, at.value, at.lane);
  EMIT(out, "for (var apart = MEMBERS / 2u; apart > 0u; apart /= 2u) {\nworkgroupBarrier();\nif member < apart {\n");
  EACH_STATE(at, out, stage) {
    begin_merge(out, &at, 'a');
    EMIT(out, "m%d_%d[thread + apart * GAP]);\nm%d_%d[thread] = a%d_%d;\n", at.value, at.lane, at.value, at.lane,
         at.value, at.lane);
  }
  EMIT(out, "}\n}\nworkgroupBarrier();\n");
  EACH_STATE(at, out, stage)
  EMIT(out, "a%d_%d = m%d_%d[thread - member * GAP];\n", at.value, at.lane, at.value, at.lane);
}

static void declare_shared(writer *out, int stage) {
  EACH_STATE(at, out, stage)
  EMIT(out, "var<workgroup> m%d_%d: array<%s, THREADS>;\n", at.value, at.lane,
       bits_type((size_t)state_bytes(out->box, at.value)));
}

/* The odd width spreads a column over the banks. */
static void declare_tiles(writer *out) {
  EMIT(out, "const TILE = %du;\n", out->plan->tile);
  for (int i = 0; i < out->box->instruction_count; i++)
    if (out->plan->values[i].access == ACCESS_TILE)
      EMIT(out, "var<workgroup> t%d: array<%s, TILE * (TILE + 1u)>;\n", i,
           bits_type(dtype_size(out->box->instructions[i].dtype)));
}

static void write_results(writer *out, int stage) {
  EACH_STATE(at, out, stage) {
    const char *form = !reduction_finds_position(at.step->op) ? "let %s = a%d_%d;\n"
                       : dtype_size(at.step->dtype) == 8      ? "let %s = vec2u(a%d_%d.x, 0u);\n"
                                                              : "let %s = a%d_%d.x;\n";
    EMIT(out, form, name_of(out, at.value, 0, at.lane).text, at.value, at.lane);
    out->written[at.value] = true;
  }
}

static void write_row_stores(writer *out) {
  write_row_values(out, out->box->stage_count);
  EMIT(out, "if live & (split == 0u) & (member == 0u) {\n");
  for (int i = 0; i < out->box->instruction_count; i++)
    if (instruction_stores(&out->box->instructions[i]) && !out->plan->values[i].in_loop) write_instruction(out, i, 0);
  EMIT(out, "}\n");
}

static void write_whole(writer *out, const phase *part) {
  for (int pass = 0; pass < out->plan->passes; pass++) {
    write_pass(out, pass);
    if (pass == out->box->stage_count - 1) continue;
    write_team_merge(out, part, pass + 1);
    write_results(out, pass + 1);
  }
  if (out->plan->reduces) write_row_stores(out);
}

static int64_t scratch_states(const writer *out, int value) {
  return (out->plan->splits + 1) * out->plan->rows * schedule_lanes(out->plan, value);
}

/* A reduction's scratch holds each split's states for all rows, and after those the merged ones. Begins the access to
 * that of `split`, an expression. */
static void write_scratch_access(writer *out, const state *at, port_mode mode, const char *split) {
  int64_t offset = 0;
  for (int i = 0; i < at->value; i++)
    if (out->box->instructions[i].kind == INSTRUCTION_REDUCE)
      offset += round_up(scratch_states(out, i) * state_bytes(out->box, i), MEMORY_ALIGNMENT);
  char letter = mode == PORT_LOAD ? 'g' : 'h';
  if (at->lane == 0)
    shader_port(
        out->to,
        port_of_scratch(out->to, offset, scratch_states(out, at->value), state_bytes(out->box, at->value), mode),
        "%c%d", letter, at->value);
  EMIT(out, "%s_%c%d((%s * %du + %du) * given.rows + row", mode == PORT_LOAD ? "load" : "store", letter, at->value,
       split, schedule_lanes(out->plan, at->value), at->lane);
}

static void write_split_phase(writer *out, const phase *part) {
  int stage = part->pass + 1, merges = out->box->stage_count - 1;
  bool merging = part->kind == PHASE_MERGE;
  for (int earlier = 1; earlier < stage; earlier++) {
    EACH_STATE(at, out, earlier) {
      EMIT(out, "let a%d_%d = ", at.value, at.lane);
      write_scratch_access(out, &at, PORT_LOAD, "given.splits");
      EMIT(out, ");\n");
    }
    write_results(out, earlier);
  }
  if (merging) {
    declare_states(out, stage, 'a');
    EMIT(out, "for (var part = member; part < given.splits; part += MEMBERS) {\n");
    EACH_STATE(at, out, stage) {
      begin_merge(out, &at, 'a');
      write_scratch_access(out, &at, PORT_LOAD, "part");
      EMIT(out, "));\n");
    }
    EMIT(out, "}\n");
  } else {
    write_pass(out, stage - 1);
  }
  if (stage > merges) return;
  write_team_merge(out, part, stage);
  EMIT(out, "if live & (member == 0u) {\n");
  EACH_STATE(at, out, stage) {
    write_scratch_access(out, &at, PORT_STORE, merging ? "given.splits" : "split");
    EMIT(out, ", a%d_%d);\n", at.value, at.lane);
  }
  EMIT(out, "}\n");
  if (!merging || stage < merges) return;
  write_results(out, stage);
  EMIT(out, "{\nlet split = 0u;\n");
  write_row_stores(out);
  EMIT(out, "}\n");
}

sn_status add_phase(backend_program *prepared, const schedule *plan, const phase *part) {
  shader to;
  writer out;
  shader_begin(&to, prepared);
  writer_begin(&out, &to, plan);
  for (int stage = 1; part->block.members > 1 && stage < out.box->stage_count; stage++) declare_shared(&out, stage);
  if (plan->tile) declare_tiles(&out);
  write_row(&out, part);
  EMIT(&out, "let %s = split * MEMBERS * %du + member;\n", plan->resident ? "first" : "start", plan->unroll);
  if (plan->resident) write_items(&out);
  (part->kind == PHASE_WHOLE ? write_whole : write_split_phase)(&out, part);
  EMIT(&out, "}\n");
  return shader_end(&to, part->block.rows * part->block.members, part->blocks);
}

void write_epilogue(shader *to, const schedule *plan, const operand *product) {
  writer out;
  writer_begin(&out, to, plan);
  out.product = product;
  EMIT(&out, "fn epilogue(item_0: u32, product: array<u32, %d>) {\n", plan->lanes);
  write_positions(&out, plan->looped, 0, "item_0");
  for (int i = 0; i < out.box->instruction_count; i++) write_instruction(&out, i, 0);
  EMIT(&out, "}\n");
}
