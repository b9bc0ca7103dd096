/* Launches a program, and settles it if it keeps coming back. */
#include "base/clock.h"
#include "cuda/compile/function.h"
#include "cuda/program/profile.h"
#include "cuda/program/replay.h"

enum {
  FAMILIAR_RUNS = 3,
  PERSISTENT_RUNS = 8,
  /* Outside a steady loop a program is tuned after this many runs, and tuning takes a twentieth of the time at most. */
  RECURRING_RUNS = 32,
  TUNING_PAUSE = 19
};

/* A kernel is tuned in its turn, when its inputs are there. */
sn_status program_launch_step(const backend_program *prepared, size_t index, const bindings *bound, launch *at) {
  program_step *step = program_step_at(prepared, index);
  if (!step->kind) return SN_OK;
  at->device = prepared->context.device;
  at->bound = bound;
  at->work = &prepared->context.code->kernels[index];
  at->scalars = bound->scalars;
  for (int i = 0; i < at->work->operand_count; i++) at->operands[i] = launch_address(at, &at->work->operands[i]);
  at->scratch = 0;
  if (step->scratch_end > step->scratch_begin)
    at->scratch = device_address(bound->slots[WORKSPACE_SLOT]) + bound->scratch_offset + step->scratch_begin;
  if (prepared->tuning && step->kind->tune)
    step->scratch_end = round_up(step->kind->tune(step->state, at, step->scratch_end), MEMORY_ALIGNMENT);
  return step->kind->launch(step->state, at);
}

/* Puts it first among the device's latest programs, and says whether it was one of them. */
static bool comes_back_soon(const backend_program *prepared) {
  uint64_t *latest = prepared->context.device->latest;
  size_t place = 0;
  while (place < LONGEST_LOOP - 1 && latest[place] != prepared->number) place++;
  bool found = latest[place] == prepared->number;
  memmove(latest + 1, latest, place * sizeof *latest);
  latest[0] = prepared->number;
  return found;
}

/* A program is familiar if it has come back with no new program in between, and in a steady loop if it also came soon.
 * So is one that keeps coming soon among new ones, as a decoder's step does beside work on the growing text. */
typedef enum { OCCASIONAL, FAMILIAR, STEADY } recurrence;

static recurrence note_run(backend_program *prepared) {
  uint64_t programs = prepared->context.device->prepared;
  bool soon = comes_back_soon(prepared);
  bool familiar = ++prepared->runs >= FAMILIAR_RUNS && prepared->last_prepared == programs;
  prepared->streak = soon ? prepared->streak + 1 : 1;
  prepared->last_prepared = programs;
  if ((familiar && soon) || prepared->streak >= PERSISTENT_RUNS) return STEADY;
  return familiar ? FAMILIAR : OCCASIONAL;
}

/* Other threads may launch meanwhile. A function that cannot be built leaves its general form in place. */
static void wait_for_functions(backend_program *prepared) {
  backend_device *device = prepared->context.device;
  prepared->has_waited = true;
  pthread_mutex_unlock(&device->launching);
  (void)functions_build(&prepared->context, true);
  pthread_mutex_lock(&device->launching);
}

static void take_up_special_steps(backend_program *prepared) {
  const preparation *context = &prepared->context;
  bool complete = functions_are_ready(context, 0, context->functions.count);
  for (size_t i = 0; prepared->general && i < context->code->kernel_count; i += prepared->steps[i].span) {
    program_step *step = &prepared->steps[i];
    if (!step->deferred || !functions_are_ready(context, step->first_function, step->end_function)) continue;
    for (size_t joined = 0; joined < step->span; joined++) step[joined].deferred = false;
  }
  prepared->complete = complete;
}

static sn_status launch_steps(const backend_program *prepared, profile *trace, CUstream queue, const bindings *bound) {
  if (trace) return profile_run(trace, prepared, queue, bound);
  launch at = {.stream = queue};
  for (size_t i = 0; i < prepared->context.code->kernel_count; i++) TRY(program_launch_step(prepared, i, bound, &at));
  return SN_OK;
}

/* Each step that may be tuned has all of the scratch, until it says how much it needs. */
static sn_status launch_and_tune(backend_program *prepared, profile *trace, CUstream queue, const bindings *bound) {
  double begin = clock_seconds();
  for (program_step *step = prepared->steps; step < prepared->steps + prepared->context.code->kernel_count; step++)
    if (step->kind && step->kind->tune) step->scratch_begin = 0, step->scratch_end = prepared->scratch_bytes;
  prepared->tuning = true;
  sn_status status = launch_steps(prepared, trace, queue, bound);
  prepared->tuning = prepared->context.tunable = false;
  program_place_scratch(prepared);
  double end = clock_seconds();
  prepared->context.device->next_tuning = end + TUNING_PAUSE * (end - begin);
  return status;
}

/* A profile should show what a steady loop runs. */
static sn_status submit(backend_program *prepared, const backend_device *stream, const bindings *bound) {
  backend_device *device = prepared->context.device;
  profile *trace = NULL;
  TRY(profile_of(device, &trace));
  recurrence how = trace ? STEADY : note_run(prepared);
  if (!prepared->complete && device->policy != KERNELS_GENERAL) {
    if (how >= FAMILIAR && !prepared->has_waited) wait_for_functions(prepared);
    take_up_special_steps(prepared);
  }
  bool tunes = prepared->complete && prepared->context.tunable &&
               (how == STEADY || (prepared->runs >= RECURRING_RUNS && clock_seconds() >= device->next_tuning));
  if (tunes) replay_forget_graphs(prepared);
  /* A run that tunes has no graph, but its addresses count toward the next one's. */
  bool replayed = false;
  if (prepared->stage && !trace) TRY(replay_run(prepared, stream, bound, prepared->complete && !tunes, &replayed));
  if (tunes) return launch_and_tune(prepared, trace, stream->queue, bound);
  return replayed ? SN_OK : launch_steps(prepared, trace, stream->queue, bound);
}

sn_status program_run(backend_program *prepared, const backend_device *stream, const bindings *bound) {
  backend_device *device = prepared->context.device;
  pthread_mutex_lock(&device->launching);
  sn_status status = submit(prepared, stream, bound);
  pthread_mutex_unlock(&device->launching);
  return status;
}
