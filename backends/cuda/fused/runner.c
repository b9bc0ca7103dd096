#include "cuda/fused/phase.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct {
  char description[160];
  int phase_count;
  prepared_phase phases[];
} prepared_fused;

static void discard(void *state) {
  prepared_fused *prepared = state;
  for (int i = 0; i < prepared->phase_count; i++) free(prepared->phases[i].words.at);
  free(prepared);
}

static sn_status prepare(preparation *context, const kernel *work, void **state, int64_t *scratch_bytes) {
  gpu_traits gpu = traits_of(context->device);
  schedule plan;
  schedule_kernel(&plan, context->code, work, &gpu);
  prepared_fused *prepared = allocate_zeroed(1, sizeof *prepared + plan.phase_count * sizeof(prepared_phase));
  if (!prepared) return SN_ERROR_MEMORY;
  prepared->phase_count = plan.phase_count;
  snprintf(prepared->description, sizeof prepared->description,
           "%s%s: %d instructions, %d passes, %d lanes, %d rows of %d members, unroll %d, %" PRId64 " %s",
           plan.strategy, plan.resident ? "" : " in a loop", work->fused.instruction_count, plan.passes, plan.lanes,
           plan.block.rows, plan.block.members, plan.unroll, plan.splits, plan.clustered ? "in a cluster" : "splits");
  for (int i = 0; i < plan.phase_count; i++) {
    sn_status status = phase_prepare(context, &plan, &plan.phases[i], &prepared->phases[i], scratch_bytes);
    if (status == SN_OK) continue;
    discard(prepared);
    return status;
  }
  *state = prepared;
  return SN_OK;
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

static const char *describe(void *state) { return ((prepared_fused *)state)->description; }

extern const runner fused_runner;
const runner fused_runner = {.prepare = prepare, .launch = launch_phases, .discard = discard, .describe = describe};
