/* Schedules a fused kernel for the device, and cuts its box into pieces where the whole is beyond the limits. */
#include "webgpu/fused/writer.h"

enum {
  MOST_POINTS = 1 << 30,        /* so that positions fit 32 bits */
  MOST_ORDERED_ITEMS = 1 << 14, /* drivers cut a longer loop short, or reset the GPU */
  MOST_PIECES = 1 << 14,
  LANE_MULTIPLE = 16
};

static int64_t shared_bytes(const schedule *plan) {
  const fused_kernel *box = &plan->work->fused;
  int64_t bytes = 0, threads = 0;
  for (const phase *part = plan->phases; part < plan->phases + plan->phase_count; part++)
    if (part->block.members > 1) threads = max_i64(threads, part->block.rows * part->block.members);
  for (int i = 0; i < box->instruction_count; i++) {
    if (box->instructions[i].kind == INSTRUCTION_REDUCE)
      bytes += threads * state_bytes(box, i) * schedule_lanes(plan, i);
    if (plan->values[i].access == ACCESS_TILE)
      bytes += max_i64(4, (int64_t)dtype_size(box->instructions[i].dtype)) * plan->tile * (plan->tile + 1);
  }
  return bytes;
}

void schedule_for_device(schedule *plan, const backend_program *prepared, const kernel *work, schedule_limits limits) {
  const device_limits *device = &prepared->device->limits;
  const gpu_traits gpu = {.processors = (int)device->processors, .largest_cluster = 1};
  limits.largest_block = device->threads >= 512 ? 512 : device->threads >= 256 ? 256 : 128;
  limits.no_tiles |= limits.largest_block < 256;
  limits.no_wide_float_atomics = true;
  limits.plain_points = device->plain_points;
  /* The least device holds eight of the largest states in one lane for each of 128 threads. */
  for (;;) {
    schedule_within(plan, prepared->code, work, &gpu, &limits);
    if (shared_bytes(plan) <= device->shared_bytes) return;
    if (plan->tile)
      limits.no_tiles = true;
    else if (limits.largest_block > 128)
      limits.largest_block /= 2;
    else
      limits.most_lanes = plan->lanes / 2;
  }
}

typedef struct {
  int64_t first[KERNEL_MAX_AXES], sizes[KERNEL_MAX_AXES];
} piece;

static bool is_ordered(const schedule *plan) { return !plan->reduces && !plan->resident; }

static sn_status add_phases(backend_program *prepared, const schedule *plan) {
  if (plan->rows > MOST_POINTS || plan->items * plan->lanes > (is_ordered(plan) ? MOST_ORDERED_ITEMS : MOST_POINTS))
    return fail(SN_ERROR_UNSUPPORTED, "webgpu: a reduction has more than %d elements", MOST_POINTS);
  for (int i = 0; i < plan->phase_count; i++) TRY(add_phase(prepared, plan, &plan->phases[i]));
  return SN_OK;
}

/* The one along which the operands reach furthest, or -1. An ordered scatter keeps its order. */
static int axis_to_cut(const schedule *plan) {
  const kernel *work = plan->work;
  int best = -1;
  double furthest = -1;
  for (int axis = 0; axis < work->fused.rank; axis++) {
    if (work->fused.sizes[axis] == 1 || has_axis(work->fused.reduced, axis)) continue;
    if (is_ordered(plan) && has_axis(plan->looped, axis)) return axis;
    double reach = 1;
    for (int i = 0; i < work->operand_count; i++)
      if (work->operands[i].slot != NO_SLOT)
        reach += (double)(llabs(work->operands[i].strides[axis]) * (int64_t)dtype_size(work->operands[i].dtype));
    reach *= (double)work->fused.sizes[axis];
    if (reach > furthest) best = axis, furthest = reach;
  }
  return best;
}

/* After SN_ERROR_UNSUPPORTED, `*axis` is the one to cut it along. */
static sn_status add_piece(backend_program *prepared, const kernel *whole, const piece *part, int *axis) {
  operand operands[KERNEL_MAX_OPERANDS];
  kernel work = *whole;
  work.operands = operands;
  memcpy(work.fused.sizes, part->sizes, sizeof part->sizes);
  for (int i = 0; i < work.operand_count; i++) {
    operand *view = &operands[i];
    *view = whole->operands[i];
    for (int k = 0; k < work.fused.rank; k++)
      view->offset +=
          part->first[k] * view->strides[k] * (view->slot == NO_SLOT ? 1 : (int64_t)dtype_size(view->dtype));
  }
  schedule plan;
  schedule_for_device(&plan, prepared, &work, (schedule_limits){0});
  size_t before = prepared->dispatches.count;
  sn_status status = add_phases(prepared, &plan);
  if (status != SN_OK) program_truncate(prepared, before);
  *axis = axis_to_cut(&plan);
  return status;
}

sn_status add_fused(backend_program *prepared, const kernel *work) {
  ARRAY(piece) later = {0};
  piece next = {0};
  memcpy(next.sizes, work->fused.sizes, sizeof next.sizes);
  sn_status status = SN_OK;
  for (int cuts = 0, axis = -1;;) {
    status = add_piece(prepared, work, &next, &axis);
    if (status == SN_OK && later.count) {
      next = later.at[--later.count];
      continue;
    }
    if (status != SN_ERROR_UNSUPPORTED || axis < 0 || ++cuts == MOST_PIECES) break;
    piece rest = next;
    next.sizes[axis] /= 2;
    if (next.sizes[axis] > LANE_MULTIPLE) next.sizes[axis] -= next.sizes[axis] % LANE_MULTIPLE;
    rest.first[axis] += next.sizes[axis];
    rest.sizes[axis] -= next.sizes[axis];
    if (array_push(&later, rest)) continue;
    status = SN_ERROR_MEMORY;
    break;
  }
  free(later.at);
  return status;
}
