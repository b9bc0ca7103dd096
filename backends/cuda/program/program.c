#include "cuda/program/program.h"

#include "cuda/compile/function.h"
#include "cuda/program/profile.h"
#include "cuda/program/replay.h"
#include "interface/custom.h"
#include "interface/timeline.h"

enum { SHORTEST_GRAPH = 3, SCRATCH_POOL_BYTES = 32 << 20, LEAST_MATMUL_SCRATCH = 1 << 20 };

/* Kernels take their scratch in turn from a ring, so that neighbours can run at the same time. */
static int64_t place_scratch(program_step *steps, size_t count) {
  int64_t ring = SCRATCH_POOL_BYTES, next = 0, used = 0;
  for (size_t i = 0; i < count; i++) ring = max_i64(ring, steps[i].scratch_end);
  for (size_t i = 0; i < count; i++) {
    int64_t bytes = steps[i].scratch_end;
    if (next + bytes > ring) next = 0;
    steps[i].scratch_begin = next;
    steps[i].scratch_end = next += bytes;
    used = max_i64(used, next);
  }
  return used;
}

/* A graph would neither call a user's function again nor keep independent kernels in order. */
static bool suits_graphs(const program *code) {
  for (size_t i = 0; i < code->kernel_count; i++) {
    const sn_kernel_definition *custom = custom_definition(&code->kernels[i]);
    if (custom && (custom->cuda_launch || custom->ordered)) return false;
  }
  return code->kernel_count >= SHORTEST_GRAPH;
}

static sn_status prepare_step(backend_program *prepared, size_t index, const runner *kind, size_t span) {
  const kernel *work = &prepared->context.code->kernels[index];
  if (!kind) return fail(SN_ERROR_UNSUPPORTED, "cuda: there is no %s kernel", kernel_kinds[work->kind].name);
  void *state = NULL;
  int64_t scratch = 0;
  TRY(kind->prepare(&prepared->context, work, &state, &scratch));
  prepared->steps[index] = (program_step){.kind = kind,
                                          .span = span,
                                          .state = state,
                                          .scratch_end = round_up(scratch, MEMORY_ALIGNMENT),
                                          .bytes = kernels_bytes(work, span)};
  return SN_OK;
}

static sn_status prepare_steps(backend_program *prepared) {
  const program *code = prepared->context.code;
  prepared->steps = allocate_zeroed(code->kernel_count, sizeof *prepared->steps);
  if (!prepared->steps) return SN_ERROR_MEMORY;
  for (size_t i = 0; i < code->kernel_count; i += prepared->steps[i].span) {
    const kernel *work = &code->kernels[i];
    const runner *joiner = runner_for_joined(work, code->options);
    sn_status status = joiner ? prepare_step(prepared, i, joiner, kernel_span(work)) : SN_ERROR_UNSUPPORTED;
    TRY(status == SN_ERROR_UNSUPPORTED ? prepare_step(prepared, i, runner_for(work->kind), 1) : status);
  }
  if (suits_graphs(code)) TRY(replay_create(prepared));
  return functions_build(&prepared->context);
}

sn_status program_prepare(backend_device *device, const program *code, backend_program **prepared,
                          int64_t *scratch_bytes) {
  backend_program *made = allocate_zeroed(1, sizeof *made);
  if (!made) return SN_ERROR_MEMORY;
  made->context = (preparation){.device = device, .code = code};
  sn_status status = prepare_steps(made);
  if (status != SN_OK) {
    program_discard(made);
    return status;
  }
  *scratch_bytes = place_scratch(made->steps, code->kernel_count);
  /* cuBLASLt wants scratch at some sizes only. A floor keeps the working memory from growing when one is met. */
  for (size_t i = 0; i < code->kernel_count; i++)
    if (code->kernels[i].kind == KERNEL_MATMUL) *scratch_bytes = max_i64(*scratch_bytes, LEAST_MATMUL_SCRATCH);
  *prepared = made;
  return SN_OK;
}

void program_discard(backend_program *prepared) {
  replay_destroy(prepared);
  for (size_t i = 0; prepared->steps && i < prepared->context.code->kernel_count; i++) {
    const program_step *step = &prepared->steps[i];
    if (step->kind) (step->kind->discard ? step->kind->discard : free)(step->state);
  }
  functions_release(&prepared->context);
  free(prepared->steps);
  free(prepared);
}

sn_status program_launch_step(const backend_program *prepared, size_t index, const bindings *bound, launch *at) {
  const program_step *step = &prepared->steps[index];
  if (!step->span) return SN_OK;
  at->device = prepared->context.device;
  at->bound = bound;
  at->work = &prepared->context.code->kernels[index];
  at->scalars = bound->scalars;
  for (int i = 0; i < at->work->operand_count; i++) at->operands[i] = launch_address(at, &at->work->operands[i]);
  at->scratch = 0;
  if (step->scratch_end > step->scratch_begin)
    at->scratch = device_address(bound->slots[WORKSPACE_SLOT]) + bound->scratch_offset + step->scratch_begin;
  return step->kind->launch(step->state, at);
}

static sn_status submit(backend_program *prepared, const backend_device *stream, const bindings *bound) {
  profile *trace = NULL;
  TRY(profile_of(prepared->context.device, &trace));
  if (trace) return profile_run(trace, prepared, stream->queue, bound);
  bool replayed = false;
  if (prepared->graphs) TRY(replay_run(prepared, stream, bound, &replayed));
  if (replayed) return SN_OK;
  launch at = {.stream = stream->queue};
  for (size_t i = 0; i < prepared->context.code->kernel_count; i++) TRY(program_launch_step(prepared, i, bound, &at));
  return SN_OK;
}

sn_status program_run(backend_program *prepared, const backend_device *stream, const bindings *bound) {
  backend_device *device = prepared->context.device;
  pthread_mutex_lock(&device->launching);
  sn_status status = submit(prepared, stream, bound);
  pthread_mutex_unlock(&device->launching);
  return status;
}
