#include "cuda/runner.h"

#include "cuda/fused/source.h"

#include <inttypes.h>
#include <stdio.h>

extern const char arithmetic_cu[], teams_cu[];

enum { PORTABLE_CLUSTER = 8 };

typedef struct {
  device_function *function;
  launch_shape shape;
  argument_words words;
} prepared_phase;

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

static sn_status prepare_phase(preparation *context, const schedule *plan, const phase *part, prepared_phase *prepared,
                               int64_t *scratch_bytes) {
  if (part->blocks > INT32_MAX)
    return fail(SN_ERROR_UNSUPPORTED, "cuda: a kernel needs %" PRId64 " blocks, more than a launch has", part->blocks);
  phase_source written = {0};
  text_add(&written.source, arithmetic_cu);
  text_add(&written.source, teams_cu);
  sn_status status = write_phase(plan, part, &written);
  const char *defines = plan->wide ? "#define OFFSET i64" : "#define OFFSET i32";
  if (status == SN_OK) status = function_request(context, defines, written.source.at, "fused", &prepared->function);
  free(written.source.at);
  prepared->words = written.words;
  prepared->shape = (launch_shape){.grid = {(unsigned)part->blocks},
                                   .block = {(unsigned)(part->block.rows * part->block.members)},
                                   .shared_bytes = (unsigned)written.shared_bytes,
                                   .cluster = plan->clustered ? (unsigned)plan->splits : 0,
                                   .starts_early = true};
  *scratch_bytes = written.scratch_bytes;
  return status;
}

static sn_status prepare(preparation *context, const kernel *work, void **state, int64_t *scratch_bytes) {
  const backend_device *device = context->device;
  gpu_traits gpu = {device->processors, device->architecture >= 90 ? PORTABLE_CLUSTER : 1};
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
    sn_status status = prepare_phase(context, &plan, &plan.phases[i], &prepared->phases[i], scratch_bytes);
    if (status == SN_OK) continue;
    discard(prepared);
    return status;
  }
  *state = prepared;
  return SN_OK;
}

uint64_t resolve_word(argument_word word, const launch *at) {
  switch (word.kind) {
  case WORD_OPERAND: return at->operands[word.value];
  case WORD_SCRATCH: return at->scratch + word.value;
  case WORD_SCALAR: return at->scalar_block ? word.value : at->scalars[word.value].u64;
  case WORD_SCALAR_BLOCK: return at->scalar_block;
  default: return word.value;
  }
}

static sn_status launch_phases(void *state, const launch *at) {
  const prepared_fused *prepared = state;
  uint64_t words[MOST_WORDS];
  for (const prepared_phase *part = prepared->phases; part < prepared->phases + prepared->phase_count; part++) {
    for (size_t i = 0; i < part->words.count; i++) words[i] = resolve_word(part->words.at[i], at);
    TRY(function_launch(part->function, at, &part->shape, (void *[]){words}));
  }
  return SN_OK;
}

static const char *describe(void *state) { return ((prepared_fused *)state)->description; }

extern const runner fused_runner;
const runner fused_runner = {.prepare = prepare, .launch = launch_phases, .discard = discard, .describe = describe};
