#include "cuda/compile/function.h"
#include "cuda/fused/phase.h"

#include <inttypes.h>
#include <stdio.h>

/* What a profile says of a schedule. */
typedef struct {
  const char *strategy;
  int instructions, passes, lanes, unroll;
  block_shape block;
  int64_t splits;
  bool resident, clustered;
} summary;

typedef struct {
  summary about;
  int phase_count;
  prepared_phase phases[];
} prepared_fused;

static void discard(void *state) {
  prepared_fused *prepared = state;
  for (int i = 0; i < prepared->phase_count; i++) free(prepared->phases[i].words.at);
  free(prepared);
}

static sn_status prepare_for(gpu_traits gpu, preparation *context, const kernel *work, void **state,
                             int64_t *scratch_bytes) {
  schedule plan;
  schedule_kernel(&plan, context->code, work, &gpu);
  prepared_fused *prepared = allocate_zeroed(1, sizeof *prepared + plan.phase_count * sizeof(prepared_phase));
  if (!prepared) return SN_ERROR_MEMORY;
  prepared->phase_count = plan.phase_count;
  prepared->about = (summary){plan.strategy, work->fused.instruction_count,
                              plan.passes,   plan.lanes,
                              plan.unroll,   plan.block,
                              plan.splits,   plan.resident,
                              plan.clustered};
  for (int i = 0; i < plan.phase_count; i++) {
    sn_status status = phase_prepare(context, &plan, &plan.phases[i], &prepared->phases[i], scratch_bytes);
    if (status == SN_OK) continue;
    discard(prepared);
    return status;
  }
  *state = prepared;
  return SN_OK;
}

/* A team that loops over a row, or over rows, would take far too long if it were sized for one processor. */
static bool fills_device(const backend_device *device, const prepared_fused *prepared) {
  return (prepared->about.resident && prepared->phase_count == 1) ||
         prepared->phases[0].shape.grid[0] >= (unsigned)device->processors;
}

/* How much work there is for the device decides on a schedule, and any schedule is right. So the kernel of a much
 * larger or smaller batch can stand in, if it is ready, by way of the schedule for a much smaller or larger device. */
static sn_status prepare(preparation *context, const kernel *work, void **state, int64_t *scratch_bytes) {
  static const int other_processors[] = {1, 1 << 20};
  gpu_traits gpu = traits_of(context->device);
  if (!context->general) return prepare_for(gpu, context, work, state, scratch_bytes);
  for (size_t i = 0; i < COUNT_OF(other_processors) && context->device->policy != KERNELS_GENERAL; i++) {
    size_t first = context->functions.count;
    gpu.processors = other_processors[i];
    TRY(prepare_for(gpu, context, work, state, scratch_bytes));
    if (fills_device(context->device, *state) && functions_are_ready(context, first, context->functions.count))
      return SN_OK;
    discard(*state);
    functions_release(context, first);
  }
  return SN_ERROR_UNSUPPORTED;
}

static sn_status launch_phases(void *state, const launch *at) {
  const prepared_fused *prepared = state;
  if (prepared->phase_count == 1) return phase_launch(prepared->phases, at);
  launch each = *at;
  for (int i = 0; i < prepared->phase_count; i++) {
    each.independent = at->independent && i == 0;
    each.leads = at->leads && i == prepared->phase_count - 1;
    TRY(phase_launch(&prepared->phases[i], &each));
  }
  return SN_OK;
}

static const char *describe(void *state) {
  static _Thread_local char description[160];
  const summary *about = &((prepared_fused *)state)->about;
  snprintf(description, sizeof description,
           "%s%s: %d instructions, %d passes, %d lanes, %d rows of %d members, unroll %d, %" PRId64 " %s",
           about->strategy, about->resident ? "" : " in a loop", about->instructions, about->passes, about->lanes,
           about->block.rows, about->block.members, about->unroll, about->splits,
           about->clustered ? "in a cluster" : "splits");
  return description;
}

extern const runner fused_runner;
const runner fused_runner = {.prepare = prepare, .launch = launch_phases, .discard = discard, .describe = describe};
