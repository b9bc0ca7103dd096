/* What the instructions and operands allow: lanes, looped axes and accesses. geometry.c then sizes the blocks. */
#include "emitter/schedule.h"

#include "base/memory.h"
#include "emitter/geometry.h"

#include <string.h>

enum {
  VECTOR_BYTES = 16,
  MOST_LANES = 8,
  MOST_PARTIAL_BYTES = 96,
  SMALLEST_TILED_SIZE = 16,
  MOST_TILES = 4,
  MOST_HELD_BYTES = 128,
  COSTLY = 8
};

int argument_count(const instruction *step) {
  if (step->kind == INSTRUCTION_COMPUTE) return operations[step->op].arity;
  if (instruction_stores(step)) return 2;
  return step->kind == INSTRUCTION_LOAD || step->kind == INSTRUCTION_REDUCE;
}

static bool touches_memory(const instruction *step) {
  return step->kind == INSTRUCTION_LOAD || instruction_stores(step);
}

static axis_set all_axes(const fused_kernel *box) { return ((axis_set)1 << box->rank) - 1; }

static axis_set strided_axes(const kernel *work, const instruction *step) {
  axis_set axes = 0;
  for (int axis = 0; axis < work->fused.rank; axis++)
    if (work->operands[step->source].strides[axis]) axes |= (axis_set)1 << axis;
  return axes;
}

static axis_set varying_axes(const schedule *plan, const instruction *step) {
  const fused_kernel *box = &plan->work->fused;
  if (step->kind == INSTRUCTION_REDUCE) return all_axes(box) & ~box->reduced;
  if (instruction_stores(step)) return plan->reduces ? strided_axes(plan->work, step) : all_axes(box);
  axis_set axes = instruction_has_operand(step) ? strided_axes(plan->work, step) : 0;
  for (int i = 0; i < argument_count(step); i++)
    if (step->arguments[i] != NO_ARGUMENT) axes |= plan->values[step->arguments[i]].varies;
  return axes;
}

static int64_t bytes_moved(const schedule *plan, int value) {
  const fused_kernel *box = &plan->work->fused;
  if (!touches_memory(&box->instructions[value])) return 0;
  int64_t bytes = (int64_t)dtype_size(box->instructions[value].dtype);
  for (int axis = 0; axis < box->rank; axis++)
    if (has_axis(plan->values[value].varies, axis)) bytes *= box->sizes[axis];
  return bytes;
}

static bool is_contiguous(const schedule *plan, const instruction *step) {
  int last = plan->work->fused.rank - 1;
  if (last < 0 || !touches_memory(step) || step->kind == INSTRUCTION_STORE_SUM) return false;
  if (step->arguments[0] != NO_ARGUMENT && has_axis(plan->values[step->arguments[0]].varies, last)) return false;
  return plan->work->operands[step->source].strides[last] == 1;
}

static bool is_aligned(const schedule *plan, const program *code, const instruction *step, int lanes) {
  const operand *view = &plan->work->operands[step->source];
  int64_t size = (int64_t)dtype_size(view->dtype);
  int64_t bits = view->offset | code->slots[view->slot].alignment;
  if (step->arguments[0] != NO_ARGUMENT) bits |= view->index_stride * size;
  for (int axis = 0; axis < plan->work->fused.rank - 1; axis++) bits |= view->strides[axis] * size;
  return bits % min_i64(VECTOR_BYTES, size * lanes) == 0;
}

static bool adds_a_vector(const schedule *plan, const gpu_traits *gpu, const instruction *step) {
  return gpu->adds_vectors && plan->atomic && is_contiguous(plan, step) &&
         (step->dtype == SN_F32 || dtype_is_half(step->dtype));
}

/* The accesses that carry most of the traffic decide, and the widest of their types gets 16 bytes. */
static int choose_lanes(const schedule *plan, const program *code, const gpu_traits *gpu, int64_t lanes) {
  const fused_kernel *box = &plan->work->fused;
  int64_t most = 0, partial_bytes = 0;
  for (int i = 0; i < box->instruction_count; i++) {
    if (box->instructions[i].kind == INSTRUCTION_STORE_ADD && !adds_a_vector(plan, gpu, &box->instructions[i]))
      return 1;
    if (box->instructions[i].kind == INSTRUCTION_REDUCE) partial_bytes += schedule_partial_bytes(plan, i);
    most = max_i64(most, bytes_moved(plan, i));
  }
  int64_t aligned_lanes = 1;
  for (int i = 0; i < box->instruction_count; i++) {
    const instruction *step = &box->instructions[i];
    if (!is_contiguous(plan, step) || bytes_moved(plan, i) < most / 4) continue;
    lanes = min_i64(lanes, VECTOR_BYTES / (int64_t)dtype_size(step->dtype));
    while (aligned_lanes < MOST_LANES && is_aligned(plan, code, step, (int)aligned_lanes * 2)) aligned_lanes *= 2;
  }
  lanes = min_i64(lanes, aligned_lanes);
  while (lanes > 1 && (box->sizes[box->rank - 1] % lanes ||
                       (!has_axis(box->reduced, box->rank - 1) && partial_bytes * lanes > MOST_PARTIAL_BYTES)))
    lanes /= 2;
  return (int)lanes;
}

/* The axis along which a load is contiguous, if that is not the last, and a tile would be well filled; or -1. */
static int transposed_axis(const kernel *work, const instruction *step) {
  const fused_kernel *box = &work->fused;
  if (step->kind != INSTRUCTION_LOAD || step->arguments[0] != NO_ARGUMENT || box->rank < 2) return -1;
  const int64_t *strides = work->operands[step->source].strides;
  if (box->sizes[box->rank - 1] < SMALLEST_TILED_SIZE || llabs(strides[box->rank - 1]) <= 1) return -1;
  for (int axis = 0; axis < box->rank - 1; axis++)
    if (strides[axis] == 1 && box->sizes[axis] >= SMALLEST_TILED_SIZE) return axis;
  return -1;
}

static void choose_tiles(schedule *plan) {
  const fused_kernel *box = &plan->work->fused;
  int tiled_axis = -1, tiles = 0;
  size_t bytes = 0;
  for (int i = 0; i < box->instruction_count && tiles < MOST_TILES; i++) {
    int axis = transposed_axis(plan->work, &box->instructions[i]);
    if (axis < 0 || (tiles && axis != tiled_axis)) continue;
    tiled_axis = axis;
    tiles++;
    bytes += dtype_size(box->instructions[i].dtype);
    plan->values[i].access = ACCESS_TILE;
  }
  if (tiled_axis < 0) return;
  plan->looped = (axis_set)1 << tiled_axis;
  bool large = min_i64(box->sizes[tiled_axis], box->sizes[box->rank - 1]) >= (int64_t)8 * WARP;
  plan->tile = large && bytes <= sizeof(float) ? 2 * WARP : WARP;
}

static axis_set colliding_axes(const kernel *work) {
  axis_set axes = 0;
  for (int i = 0; i < work->fused.instruction_count; i++)
    if (instruction_stores(&work->fused.instructions[i]))
      axes |= all_axes(&work->fused) & ~strided_axes(work, &work->fused.instructions[i]);
  return axes;
}

static void measure_space(schedule *plan) {
  const fused_kernel *box = &plan->work->fused;
  plan->rows = plan->items = 1;
  for (int axis = 0; axis < box->rank; axis++) {
    int64_t size = box->sizes[axis];
    if (axis == box->rank - 1) size = (plan->tile ? round_up(size, plan->tile) : size) / plan->lanes;
    plan->extents[axis] = size;
    *(has_axis(plan->looped, axis) ? &plan->items : &plan->rows) *= size;
  }
}

/* Counters run past the last item by less than their range, so 2^30 is safe for them. */
static bool needs_wide_positions(const kernel *work) {
  int64_t kept = 1, reduced = 1;
  for (int axis = 0; axis < work->fused.rank; axis++)
    *(has_axis(work->fused.reduced, axis) ? &reduced : &kept) *= work->fused.sizes[axis];
  for (int i = 0; i < work->operand_count; i++) {
    const operand *view = &work->operands[i];
    if (view->slot != NO_SLOT && (view->end - view->begin) / (int64_t)dtype_size(view->dtype) > INT32_MAX) return true;
  }
  return max_i64(kept, reduced) > (1 << 30) - (1 << 20);
}

static void plan_values(schedule *plan, const program *code) {
  const fused_kernel *box = &plan->work->fused;
  for (int i = 0; i < box->instruction_count; i++) {
    const instruction *step = &box->instructions[i];
    value_plan *value = &plan->values[i];
    value->in_loop = (value->varies & plan->looped) || (instruction_stores(step) && !plan->reduces);
    if (plan->lanes > 1 && is_contiguous(plan, step) && is_aligned(plan, code, step, plan->lanes))
      value->access = ACCESS_VECTOR;
    /* What all rows share, such as a norm's weights, comes from the cache and is not worth registers. */
    bool shared_by_rows = plan->reduces && plan->rows > 1 && !(value->varies & ~plan->looped);
    value->prefetched =
        step->kind == INSTRUCTION_LOAD && value->in_loop && value->access != ACCESS_TILE && !shared_by_rows;
    for (int a = 0; value->in_loop && a < argument_count(step); a++)
      if (step->arguments[a] != NO_ARGUMENT)
        value->depth = (int)max_i64(value->depth, plan->values[step->arguments[a]].depth);
    value->depth += value->prefetched;
    plan->sums += step->kind == INSTRUCTION_STORE_SUM;
    if (step->kind == INSTRUCTION_REDUCE) plan->passes = (int)max_i64(plan->passes, step->stage);
    if (instruction_stores(step) && value->in_loop) plan->passes = (int)max_i64(plan->passes, step->stage + 1);
  }
}

/* Whether computing it again, from what is `held`, takes a costly operation for each item. */
static bool is_costly(const schedule *plan, int value, const bool *held) {
  bool needed[KERNEL_MAX_INSTRUCTIONS] = {0};
  needed[value] = true;
  schedule_close(plan, needed, held);
  for (int i = 0; i <= value; i++) {
    const instruction *step = &plan->work->fused.instructions[i];
    if (needed[i] && !held[i] && plan->values[i].in_loop && step->kind == INSTRUCTION_COMPUTE &&
        operations[step->op].cost >= COSTLY)
      return true;
  }
  return false;
}

/* Softmax needs each exponential in two passes, and a norm after dropout needs what its random numbers went into. The
 * last value that both passes need is the one to hold. One that is wider than the loads that it replaces would cost
 * more in occupancy than it saves. */
static void choose_held_values(schedule *plan) {
  const fused_kernel *box = &plan->work->fused;
  bool seen[KERNEL_MAX_INSTRUCTIONS] = {0}, held[KERNEL_MAX_INSTRUCTIONS] = {0};
  int64_t room = MOST_HELD_BYTES;
  for (int pass = 0; plan->resident && pass < plan->passes; pass++) {
    bool needed[KERNEL_MAX_INSTRUCTIONS] = {0};
    schedule_pass(plan, pass, needed, held);
    for (int i = box->instruction_count; i-- > 0;) {
      const instruction *step = &box->instructions[i];
      bool again = needed[i] && seen[i] && !held[i] && plan->values[i].in_loop;
      seen[i] |= needed[i];
      int64_t bytes = (int64_t)dtype_size(step->dtype) * schedule_lanes(plan, i);
      if (!again || step->kind != INSTRUCTION_COMPUTE || bytes > VECTOR_BYTES || bytes * plan->unroll > room ||
          !is_costly(plan, i, held))
        continue;
      plan->values[i].held = held[i] = true;
      room -= bytes * plan->unroll;
      memset(needed, 0, sizeof needed);
      schedule_pass(plan, pass, needed, held);
    }
  }
}

/* Of a pass that need not compute what is `known`. */
static int64_t bytes_loaded(const schedule *plan, int pass, const bool *known) {
  bool needed[KERNEL_MAX_INSTRUCTIONS] = {0};
  schedule_pass(plan, pass, needed, known);
  int64_t bytes = 0;
  for (int i = 0; i < plan->work->fused.instruction_count; i++) {
    const instruction *step = &plan->work->fused.instructions[i];
    if (needed[i] && step->kind == INSTRUCTION_LOAD && !known[i]) bytes += bytes_moved(plan, i);
    if (plan->values[i].read_back && needed[step->arguments[1]]) bytes += bytes_moved(plan, i);
  }
  return bytes;
}

/* A row that is read for each pass is read less if a sum of gradients that the first pass stores is loaded back. */
static void choose_stores_to_read_back(schedule *plan) {
  const fused_kernel *box = &plan->work->fused;
  bool known[KERNEL_MAX_INSTRUCTIONS] = {0};
  for (int i = 0, last = plan->passes - 1; !plan->resident && i < box->instruction_count; i++) {
    const instruction *step = &box->instructions[i];
    value_plan *store = &plan->values[i];
    if (step->kind != INSTRUCTION_STORE || step->stage >= last || store->access != ACCESS_VECTOR) continue;
    int value = step->arguments[1];
    if (known[value] || box->instructions[value].kind != INSTRUCTION_COMPUTE || store->varies != all_axes(box) ||
        plan->values[value].varies != store->varies)
      continue;
    int64_t before = bytes_loaded(plan, last, known);
    store->read_back = known[value] = true;
    store->read_back = known[value] = bytes_loaded(plan, last, known) < before;
  }
}

static bool adds_wide_floats(const fused_kernel *box) {
  for (int i = 0; i < box->instruction_count; i++)
    if (box->instructions[i].kind == INSTRUCTION_STORE_ADD && box->instructions[i].dtype == SN_F64) return true;
  return false;
}

static bool has_fewer_points(const fused_kernel *box, int64_t points) {
  for (int axis = 0; axis < box->rank; axis++) points /= box->sizes[axis];
  return points > 0;
}

void schedule_kernel(schedule *plan, const program *code, const kernel *work, const gpu_traits *gpu) {
  schedule_within(plan, code, work, gpu, &(schedule_limits){0});
}

void schedule_within(schedule *plan, const program *code, const kernel *work, const gpu_traits *gpu,
                     const schedule_limits *limits) {
  const fused_kernel *box = &work->fused;
  *plan = (schedule){.work = work, .reduces = box->reduced || box->stage_count > 1, .wide = needs_wide_positions(work)};
  for (int i = 0; i < box->instruction_count; i++) plan->values[i].varies = varying_axes(plan, &box->instructions[i]);
  axis_set colliding = plan->reduces ? 0 : colliding_axes(work);
  bool ordered = colliding && (program_has_option(code, SN_OPTION_DETERMINISTIC) ||
                               (limits->no_wide_float_atomics && adds_wide_floats(box)));
  plan->plain = has_fewer_points(box, limits->plain_points);
  plan->ordered = ordered;
  plan->atomic = colliding && !ordered;
  plan->looped = plan->reduces ? box->reduced : ordered ? colliding : all_axes(box);
  plan->lanes =
      ordered || plan->plain ? 1 : choose_lanes(plan, code, gpu, limits->most_lanes ? limits->most_lanes : MOST_LANES);
  if (!plan->reduces && !colliding && !limits->no_tiles && !plan->plain) choose_tiles(plan);
  measure_space(plan);
  plan_values(plan, code);
  choose_geometry(plan, gpu, limits->largest_block);
  choose_held_values(plan);
  choose_stores_to_read_back(plan);
}

bool is_worth_a_literal(const fused_kernel *box, int value) {
  if (dtype_is_float(box->instructions[value].dtype)) return false;
  for (int i = value + 1; i < box->instruction_count; i++) {
    const instruction *user = &box->instructions[i];
    if (user->kind == INSTRUCTION_COMPUTE && (user->op == OP_DIV || user->op == OP_FMOD || user->op == OP_POW) &&
        user->arguments[1] == value)
      return true;
  }
  return false;
}

int schedule_lanes(const schedule *plan, int value) {
  return plan->lanes > 1 && has_axis(plan->values[value].varies, plan->work->fused.rank - 1) ? plan->lanes : 1;
}

void schedule_close(const schedule *plan, bool *needed, const bool *known) {
  for (int i = plan->work->fused.instruction_count; i-- > 0;) {
    const instruction *step = &plan->work->fused.instructions[i];
    if (!needed[i] || known[i] || step->kind == INSTRUCTION_REDUCE) continue;
    for (int a = 0; a < argument_count(step); a++)
      if (step->arguments[a] != NO_ARGUMENT) needed[step->arguments[a]] = true;
  }
}

void schedule_pass(const schedule *plan, int pass, bool *needed, const bool *known) {
  for (int i = 0; i < plan->work->fused.instruction_count; i++) {
    const instruction *step = &plan->work->fused.instructions[i];
    if (step->kind == INSTRUCTION_REDUCE && step->stage == pass + 1) needed[step->arguments[0]] = true;
    if (instruction_stores(step) && plan->values[i].in_loop && step->stage == pass) needed[i] = true;
  }
  schedule_close(plan, needed, known);
}

int schedule_partial_bytes(const schedule *plan, int value) {
  const instruction *steps = plan->work->fused.instructions;
  int64_t bytes = (int64_t)dtype_size(steps[steps[value].arguments[0]].dtype);
  return (int)(reduction_finds_position(steps[value].op) ? 2 * max_i64(bytes, plan->wide ? 8 : 4) : bytes);
}

int block_groups(const block_shape *block) {
  int in_warp = block->rows_first ? (int)max_i64(1, WARP / block->rows) : WARP;
  return (int)max_i64(1, block->members / in_warp);
}
