/* The structure of a fused kernel's source: finding the thread's row, the passes over its items, and the merges. */
#include "cuda/fused/writer.h"

#include <inttypes.h>

static bool is_reduction(const writer *out, int value, int stage) {
  const instruction *step = &out->box->instructions[value];
  return step->kind == INSTRUCTION_REDUCE && step->stage == stage;
}

static int64_t take_shared(writer *out, int64_t bytes) {
  int64_t begin = out->result->shared_bytes;
  out->result->shared_bytes += round_up(bytes, 16);
  return begin;
}

static void declare_count(writer *out, const char *name, int64_t count) {
  WRITE(out, "const offset %s = (offset)given.words[%zu];\n", name, add_word(out, WORD_FIXED, (uint64_t)count));
}

/* For x < 2^31, x / d = (x + (x * m >> 32)) >> s, where s = ceil(log2 d) and m = floor(2^32 (2^s - d) / d) + 1. */
static void declare_divisor(writer *out, const char *name, int number, int64_t divisor) {
  size_t word = add_word(out, WORD_FIXED, (uint64_t)divisor);
  uint64_t shift = 0;
  while (((int64_t)1 << shift) < divisor) shift++;
  uint64_t factor = shift > 31 ? 0 : ((((uint64_t)1 << shift) - (uint64_t)divisor) << 32) / (uint64_t)divisor + 1;
  add_word(out, WORD_FIXED, shift << 32 | factor);
  WRITE(out, "const divisor %s%d = {given.words[%zu], given.words[%zu]};\n", name, number, word, word + 1);
}

void declare_extents(writer *out) {
  const schedule *plan = out->plan;
  for (int axis = 1; axis < out->box->rank; axis++) {
    if (plan->window && has_axis(plan->looped, axis))
      WRITE(out, "const fixed_divisor<%" PRId64 "> n%d = {};\n", plan->extents[axis], axis);
    else
      declare_divisor(out, "n", axis, plan->extents[axis]);
  }
  declare_count(out, "rows", plan->rows);
  declare_count(out, "splits", plan->splits);
  if (plan->window)
    WRITE(out, "const offset all_items = UNROLL;\n");
  else
    declare_count(out, "all_items", plan->items);
}

void write_positions(writer *out, axis_set axes) {
  for (int axis = out->box->rank; axis-- > 0;) {
    if (!has_axis(axes, axis)) continue;
    bool outermost = !(axes & (((axis_set)1 << axis) - 1));
    WRITE(out, "offset c%d = ", axis);
    outermost ? WRITE(out, "rest") : WRITE(out, "n%d.take(rest)", axis);
    WRITE(out, "%s;\n", axis == out->box->rank - 1 ? " * LANES" : "");
  }
}

static void write_tiles(writer *out) {
  const schedule *plan = out->plan;
  int last = out->box->rank - 1;
  declare_count(out, "width", out->box->sizes[last]);
  WRITE(out, "const offset across = c%d - team::row() * LANES, along = split * %d;\n", last, plan->tile);
  for (int i = 0; i < out->box->instruction_count; i++) {
    const instruction *step = &out->box->instructions[i];
    if (plan->values[i].access != ACCESS_TILE) continue;
    int64_t place = take_shared(out, (int64_t)dtype_size(step->dtype) * plan->tile * (plan->tile + 1));
    WRITE(out, "auto &t%d = *(tile<%s, %d> *)(shared + %" PRId64 ");\nt%d.fill<team::THREADS>(", i,
          dtype_name(step->dtype), plan->tile, place, i);
    write_address(out, i, plan->looped | (axis_set)1 << last);
    WRITE(out, " + (across * s%d_%d + along), s%d_%d, width - across, all_items - along);\n", step->source, last,
          step->source, last);
  }
  WRITE(out, "__syncthreads();\nif (c%d >= width) return;\n", last);
}

/* A thread past the last row has no items, but stays for its block's barriers. */
static void write_row(writer *out) {
  const schedule *plan = out->plan;
  /* The libraries' kernels go forwards. Going backwards starts with what they have left in the cache, and leaves there
   * what they read first. */
  WRITE(out, "offset rest = %s;\n", plan->sums ? "(rows - 1) / team::ROWS - turn" : "gridDim.x - 1 - blockIdx.x");
  if (!schedule_kept_axes(out->plan) && !plan->reduces) {
    WRITE(out, "const offset split = rest, block = 0;\n");
  } else if (plan->clustered) {
    WRITE(out, "const offset split = blockIdx.x %% CLUSTER, block = blockIdx.x / CLUSTER;\n");
  } else if (out->part->kind == PHASE_MERGE || (plan->splits == 1 && !plan->tile)) {
    WRITE(out, "const offset split = 0, block = rest;\n");
  } else {
    declare_divisor(out, "blocks", 0, divide_up(plan->rows, out->part->block.rows));
    WRITE(out, "const offset block = blocks0.take(rest), split = rest;\n");
  }
  WRITE(out, "const offset row = block * team::ROWS + team::row();\n");
  if (out->part->block.members == 1 && !plan->clustered && !plan->sums) WRITE(out, "if (row >= rows) return;\n");
  WRITE(out, "const bool live = team::ROWS == 1 || row < rows;\nconst offset items = live ? all_items : 0;\n");
  WRITE(out, "rest = live ? row : 0;\n");
  write_positions(out, schedule_kept_axes(out->plan));
  if (plan->tile) write_tiles(out);
}

/* Those of `wanted`, or with NULL all, that are outside the loop and can be computed by now. */
static void write_row_values(writer *out, const bool *wanted, int stage) {
  for (int i = 0; i < out->box->instruction_count; i++) {
    const instruction *step = &out->box->instructions[i];
    if (out->written[i] || out->plan->values[i].in_loop || instruction_stores(step) || step->stage > stage) continue;
    if (wanted && !wanted[i]) continue;
    write_instruction(out, i);
    out->written[i] = true;
  }
}

static void write_items_begin(writer *out, const bool *needed) {
  for (int i = 0; i < out->box->instruction_count; i++)
    if (needed[i] && out->plan->values[i].held && !out->written[i]) declare_kept(out, i);
  WRITE(out, "EACH(u, UNROLL) {\nconst offset item = first + u * STEP;\noffset rest = item;\n");
  write_positions(out, out->plan->looped);
  WRITE(out, "if (item < items) {\n");
  for (int i = 0; i < out->box->instruction_count; i++) {
    if (!needed[i] || !out->plan->values[i].in_loop || out->written[i]) continue;
    write_instruction(out, i);
    out->written[i] = out->plan->values[i].held;
  }
}

/* Each round issues, for all the thread's items, the loads whose indices earlier rounds have brought. Where loads stay
 * in registers, the first pass also issues those of later ones, so that it waits for memory only once. */
static bool write_prefetch_round(writer *out, const bool *needed, int depth, int pass) {
  bool loads[KERNEL_MAX_INSTRUCTIONS] = {0}, indices[KERNEL_MAX_INSTRUCTIONS] = {0}, deeper = false, any = false;
  for (int i = 0; i < out->box->instruction_count; i++) {
    const value_plan *value = &out->plan->values[i];
    bool ahead = out->plan->resident && out->box->instructions[i].stage <= pass;
    if (!(needed[i] || ahead) || !value->prefetched || out->written[i]) continue;
    deeper |= value->depth > depth;
    if (value->depth != depth) continue;
    any = loads[i] = out->written[i] = true;
    declare_kept(out, i);
    int index = out->box->instructions[i].arguments[0];
    if (index != NO_ARGUMENT) indices[index] = true;
  }
  if (!any) return deeper;
  schedule_close(out->plan, indices, out->written);
  write_row_values(out, indices, pass);
  write_items_begin(out, indices);
  for (int i = 0; i < out->box->instruction_count; i++)
    if (loads[i]) write_instruction(out, i);
  WRITE(out, "}}\n");
  return deeper;
}

void write_loads_ahead(writer *out, const bool *loads) {
  bool kept[KERNEL_MAX_INSTRUCTIONS] = {0};
  for (int i = 0; i < out->box->instruction_count; i++)
    if ((kept[i] = loads[i] && out->plan->values[i].prefetched)) declare_kept(out, i);
  write_items_begin(out, kept);
  WRITE(out, "}}\n");
  for (int i = 0; i < out->box->instruction_count; i++) out->written[i] |= kept[i];
}

static void write_partial_type(writer *out, int value) {
  const instruction *step = &out->box->instructions[value];
  WRITE(out, "partials<%s_of<%s>, %d>", reduction_names[step->op],
        dtype_name(out->box->instructions[step->arguments[0]].dtype), schedule_lanes(out->plan, value));
}

static void declare_partials(writer *out, int stage, const char *name) {
  for (int i = 0; i < out->box->instruction_count; i++) {
    if (!is_reduction(out, i, stage)) continue;
    write_partial_type(out, i);
    WRITE(out, " %s%d; %s%d.start();\n", name, i, name, i);
  }
}

static void write_each_reduction(writer *out, int stage, const char *before, const char *after) {
  for (int i = 0; i < out->box->instruction_count; i++)
    if (is_reduction(out, i, stage)) WRITE(out, "a%d.%s%d%s;\n", i, before, i, after);
}

/* Loads what earlier passes have stored. */
static void write_stored_values(writer *out, const bool *needed, int pass) {
  for (int i = 0; i < out->box->instruction_count; i++) {
    const instruction *step = &out->box->instructions[i];
    if (!out->plan->values[i].read_back || step->stage >= pass || !needed[step->arguments[1]]) continue;
    declare_kept(out, step->arguments[1]);
    write_items_begin(out, (bool[KERNEL_MAX_INSTRUCTIONS]){0});
    write_read_back(out, i);
    WRITE(out, "}}\n");
  }
}

/* A last pass that reduces nothing goes backwards, and so starts on what the one before has left in the cache. */
static void write_loop_begin(writer *out, int pass) {
  WRITE(out, "const offset stride%d = splits * (team::MEMBERS * UNROLL);\n", pass);
  if (pass && pass == out->box->stage_count - 1)
    WRITE(out,
          "NO_UNROLL for (offset first = start + (items - 1) / stride%d * stride%d; first >= 0; first -= stride%d) {\n",
          pass, pass, pass);
  else
    WRITE(out, "NO_UNROLL for (offset first = start; first < items; first += stride%d) {\n", pass);
}

/* In a loop, each trip has partial results of its own, b7, so that a sum adds numbers of like size. */
static void write_pass(writer *out, int pass) {
  const schedule *plan = out->plan;
  bool needed[KERNEL_MAX_INSTRUCTIONS] = {0};
  for (int i = 0; i < out->box->instruction_count; i++) {
    const instruction *step = &out->box->instructions[i];
    if (plan->values[i].prefetched && !plan->resident) out->written[i] = false;
    if (plan->values[i].read_back && !plan->resident && step->stage < pass)
      out->written[step->arguments[1]] = out->read_back[step->arguments[1]] = true;
  }
  schedule_pass(plan, pass, needed, out->written);
  declare_partials(out, pass + 1, "a");
  if (!plan->resident) {
    write_row_values(out, NULL, pass);
    write_loop_begin(out, pass);
    declare_partials(out, pass + 1, "b");
    write_stored_values(out, needed, pass);
  }
  for (int depth = 1; write_prefetch_round(out, needed, depth, pass);) depth++;
  write_row_values(out, NULL, pass);
  write_items_begin(out, needed);
  for (int i = 0; i < out->box->instruction_count; i++) {
    if (!is_reduction(out, i, pass + 1)) continue;
    bool by_lane = schedule_lanes(plan, i) > 1;
    WRITE(out, "EACH(l, LANES) %s%d.at[%s].add(", plan->resident ? "a" : "b", i, by_lane ? "l" : "0");
    write_name(out, out->box->instructions[i].arguments[0]);
    WRITE(out, ", %s);\n", by_lane ? "item" : "item * LANES + l");
  }
  WRITE(out, "}}\n");
  if (plan->resident) return;
  write_each_reduction(out, pass + 1, "merge(b", ")");
  WRITE(out, "}\n");
}

static int64_t partials_bytes(const writer *out, int value) {
  return (int64_t)schedule_partial_bytes(out->plan, value) * schedule_lanes(out->plan, value);
}

/* Leaves the whole team's results in every member. */
static void write_team_merge(writer *out, int stage) {
  const block_shape *block = &out->part->block;
  int groups = block_groups(block);
  for (int i = 0; i < out->box->instruction_count; i++) {
    if (!is_reduction(out, i, stage)) continue;
    int64_t places = (int64_t)((groups > 1 ? groups : 0) + out->plan->clustered) * block->rows;
    WRITE(out, "u8 *const m%d = shared + %" PRId64 ";\n", i, take_shared(out, places * partials_bytes(out, i)));
  }
  write_each_reduction(out, stage, "post<team>(m", ")");
  if (groups > 1) {
    WRITE(out, "__syncthreads();\n");
    write_each_reduction(out, stage, "gather<team>(m", ")");
  }
  if (!out->plan->clustered) return;
  write_each_reduction(out, stage, "post_to_cluster<team>(m", ")");
  WRITE(out, "cluster_arrive(); cluster_wait();\n");
  write_each_reduction(out, stage, "gather_cluster<team, CLUSTER>(m", ")");
  /* A block's shared memory must outlive the others' reading of it, so the kernel ends with the matching wait. */
  if (stage == out->box->stage_count - 1) WRITE(out, "cluster_arrive();\n");
}

static void write_results(writer *out, int stage) {
  for (int i = 0; i < out->box->instruction_count; i++) {
    if (!is_reduction(out, i, stage)) continue;
    WRITE(out, "const auto v%d = a%d.results<%s>();\n", i, i, dtype_name(out->box->instructions[i].dtype));
    out->written[i] = true;
  }
}

static void write_row_stores(writer *out) {
  write_row_values(out, NULL, out->box->stage_count);
  WRITE(out, "if (live && split == 0 && team::member() == 0) {\n");
  for (int i = 0; i < out->box->instruction_count; i++)
    if (instruction_stores(&out->box->instructions[i]) && !out->plan->values[i].in_loop) write_instruction(out, i);
  WRITE(out, "}\n");
}

void write_whole(writer *out) {
  int merges = out->box->stage_count - 1;
  for (int pass = 0; pass < out->plan->passes; pass++) {
    write_pass(out, pass);
    if (pass == merges) continue;
    write_team_merge(out, pass + 1);
    write_results(out, pass + 1);
  }
  if (out->plan->reduces) write_row_stores(out);
  if (out->plan->clustered && merges) WRITE(out, "cluster_wait();\n");
}

/* g7 holds each split's partial results for all rows, and after those the merged ones. */
static void declare_scratch(writer *out) {
  for (int i = 0; i < out->box->instruction_count; i++) {
    if (out->box->instructions[i].kind != INSTRUCTION_REDUCE) continue;
    WRITE(out, "auto *const g%d = (", i);
    write_partial_type(out, i);
    WRITE(out, " *)given.words[%zu] + (live ? row : 0);\n", add_word(out, WORD_SCRATCH, out->result->scratch_bytes));
    out->result->scratch_bytes += round_up((out->plan->splits + 1) * out->plan->rows * partials_bytes(out, i), 16);
  }
}

static void write_split_phase(writer *out) {
  int stage = out->part->pass + 1, merges = out->box->stage_count - 1;
  bool merging = out->part->kind == PHASE_MERGE;
  declare_scratch(out);
  for (int earlier = 1; earlier < stage; earlier++) {
    declare_partials(out, earlier, "a");
    write_each_reduction(out, earlier, "take(g", "[splits * rows])");
    write_results(out, earlier);
  }
  if (merging) {
    declare_partials(out, stage, "a");
    WRITE(out, "UNROLL_BY_4 for (offset part = team::member(); part < splits; part += team::MEMBERS) {\n");
    write_each_reduction(out, stage, "merge(g", "[part * rows])");
    WRITE(out, "}\n");
  } else {
    write_pass(out, stage - 1);
  }
  if (stage > merges) return;
  write_team_merge(out, stage);
  WRITE(out, "if (live && team::member() == 0) {\n");
  write_each_reduction(out, stage, "put(g", merging ? "[splits * rows])" : "[split * rows])");
  WRITE(out, "}\n");
  if (!merging || stage < merges) return;
  write_results(out, stage);
  write_row_stores(out);
}

/* A cluster's blocks take turns through the row, so that all have as much to do; other blocks take whole stretches. */
static void write_one_row(writer *out) {
  write_row(out);
  WRITE(out, "const offset %s = split * (team::MEMBERS%s) + team::member();\n", out->plan->resident ? "first" : "start",
        out->plan->clustered ? "" : " * UNROLL");
  if (out->part->kind == PHASE_WHOLE)
    write_whole(out);
  else
    write_split_phase(out);
}

static bool is_sum(const writer *out, int value) { return out->box->instructions[value].kind == INSTRUCTION_STORE_SUM; }

/* g7 holds each team's sums for all items. */
static void declare_sums(writer *out) {
  const schedule *plan = out->plan;
  int64_t teams = plan->phases[0].blocks * plan->block.rows;
  declare_count(out, "teams", teams);
  WRITE(out, "typedef partials<sum_of<f32>, LANES> sums;\n");
  for (int i = 0; i < out->box->instruction_count; i++) {
    if (!is_sum(out, i)) continue;
    WRITE(out, "sums *const g%d = (sums *)given.words[%zu];\nsums z%d[UNROLL] = {};\n", i,
          add_word(out, WORD_SCRATCH, out->result->scratch_bytes), i);
    out->result->scratch_bytes += round_up(teams * plan->items * plan->lanes * (int64_t)sizeof(float), 16);
  }
}

/* With two merges or more, the barrier of one protects the shared memory of the other from the next row. */
static void write_summing_rows(writer *out) {
  declare_sums(out);
  WRITE(out, "NO_UNROLL for (offset turn = blockIdx.x; turn * team::ROWS < rows; turn += gridDim.x) {\n");
  write_one_row(out);
  if (out->box->stage_count == 2 && block_groups(&out->part->block) > 1) WRITE(out, "__syncthreads();\n");
  WRITE(out, "}\nEACH(u, UNROLL) {\nconst offset item = team::member() + u * STEP;\n"
             "const i64 place = ((i64)blockIdx.x * team::ROWS + team::row()) * all_items + item;\n");
  for (int i = 0; i < out->box->instruction_count; i++)
    if (is_sum(out, i)) WRITE(out, "if (item < all_items) z%d[u].put(g%d[place]);\n", i, i);
  WRITE(out, "}\n");
}

/* Here a block's rows are the kernel's items. */
static void write_sums(writer *out) {
  const block_shape *block = &out->part->block;
  declare_sums(out);
  WRITE(out, "offset rest = blockIdx.x * team::ROWS + team::row();\nconst bool live = rest < all_items;\n"
             "UNROLL_BY_4 for (i64 part = team::member(); live && part < teams; part += team::MEMBERS) {\n");
  for (int i = 0; i < out->box->instruction_count; i++)
    if (is_sum(out, i)) WRITE(out, "z%d[0].merge(g%d[part * all_items + rest]);\n", i, i);
  WRITE(out, "}\n");
  write_positions(out, out->plan->looped);
  for (int i = 0; i < out->box->instruction_count; i++) {
    if (!is_sum(out, i)) continue;
    int64_t place = take_shared(out, (int64_t)sizeof(float) * out->plan->lanes * block_groups(block) * block->rows);
    WRITE(out, "z%d[0].merge_team<team>(shared + %" PRId64 ");\nif (live && team::member() == 0) EACH(l, LANES) ", i,
          place);
    WRITE(out, "store(op_cast<%s>(z%d[0].at[l].result()), ", dtype_name(out->box->instructions[i].dtype), i);
    write_address(out, i, 0);
    WRITE(out, ");\n");
  }
}

static void write_body(writer *out) {
  const schedule *plan = out->plan;
  const block_shape *block = &out->part->block;
  WRITE(out, "typedef team_of<%d, %d, %d> team;\n", block->rows, block->members, block->rows_first);
  WRITE(out, "const int LANES = %d, UNROLL = %d, CLUSTER = %d, STEP = team::MEMBERS * CLUSTER;\n", plan->lanes,
        plan->unroll, plan->clustered ? (int)plan->splits : 1);
  WRITE(out, "DYNAMIC_SHARED(shared);\nconst ordering order(given.words[%zu]);\n", add_word(out, WORD_START, 0));
  write_arguments(out);
  declare_extents(out);
  if (out->part->kind == PHASE_SUMS)
    write_sums(out);
  else if (plan->sums)
    write_summing_rows(out);
  else
    write_one_row(out);
}

void write_phase(const schedule *plan, const phase *part, phase_source *written) {
  writer out = {.plan = plan, .part = part, .box = &plan->work->fused, .result = written};
  write_body(&out);
  SCRIPT(&written->source,
         "struct arguments { u64 words[%zu]; };\n"
         "extern \"C\" __global__ void __launch_bounds__(%d, %d) fused(const arguments given) {\n",
         written->words.count, part->block.rows * part->block.members, part->blocks_per_processor);
  WRITE(&out, "}\n");
  script_take(&written->source, &out.body);
}
