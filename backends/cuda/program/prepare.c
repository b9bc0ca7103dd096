/* Makes a program's steps, and decides whether it waits for the compiler. */
#include "cuda/compile/function.h"
#include "cuda/device/staging.h"
#include "cuda/program/replay.h"
#include "interface/custom.h"
#include "interface/timeline.h"

#include <malloc.h>

enum { SHORTEST_GRAPH = 3, SCRATCH_POOL_BYTES = 32 << 20, LEAST_MATMUL_SCRATCH = 1 << 20 };

/* A compile takes a few times this. A program that would lose more in each run of its general forms waits instead. */
static const double MOST_GENERAL_SECONDS = 0.05;

/* Kernels take their scratch in turn from a ring, so that neighbours can run at the same time. A general step is never
 * in a graph, so its scratch always starts at 0. */
int64_t program_place_scratch(backend_program *prepared) {
  program_step *steps = prepared->steps;
  size_t count = prepared->context.code->kernel_count;
  int64_t ring = prepared->scratch_bytes ? min_i64(prepared->scratch_bytes, SCRATCH_POOL_BYTES) : SCRATCH_POOL_BYTES;
  int64_t next = 0, used = 0;
  for (size_t i = 0; i < count; i++) ring = max_i64(ring, steps[i].scratch_end - steps[i].scratch_begin);
  for (size_t i = 0; i < count; i++) {
    int64_t bytes = steps[i].scratch_end - steps[i].scratch_begin;
    if (next + bytes > ring) next = 0;
    steps[i].scratch_begin = next;
    steps[i].scratch_end = next += bytes;
    used = max_i64(used, steps[i].deferred ? max_i64(next, prepared->general[i].scratch_end) : next);
  }
  return used;
}

/* A graph would neither call a user's function again nor keep independent kernels in order. */
static bool suits_graphs(const program *code) {
  for (size_t i = 0; i < code->kernel_count; i++) {
    const sn_kernel_definition *custom = custom_definition(&code->kernels[i]);
    if (custom && (custom->cuda_launch || custom->ordered)) return false;
    const runner *kind = runner_for(code->kernels[i].kind);
    if (kind && kind->avoids_graphs) return false;
  }
  return code->kernel_count >= SHORTEST_GRAPH;
}

static sn_status prepare_step(preparation *context, size_t index, const runner *kind, size_t span, program_step *step) {
  const kernel *work = &context->code->kernels[index];
  if (!kind) return fail(SN_ERROR_UNSUPPORTED, "cuda: there is no %s kernel", kernel_kinds[work->kind].name);
  void *state = NULL;
  int64_t scratch = 0;
  size_t first = context->functions.count;
  double seconds = context->general_seconds;
  sn_status status = kind->prepare(context, work, &state, &scratch);
  if (status != SN_OK) {
    functions_release(context, first);
    return status;
  }
  context->bytes += (int64_t)malloc_usable_size(state);
  *step = (program_step){.kind = kind,
                         .span = span,
                         .state = state,
                         .first_function = first,
                         .end_function = context->functions.count,
                         .scratch_end = round_up(scratch, MEMORY_ALIGNMENT),
                         .seconds = context->general_seconds - seconds};
  return SN_OK;
}

/* `step` is one of an array that has a step for each kernel. */
static bool borrow_from_twin(preparation *context, const kernel *work, program_step *step) {
  const program_step *twin = step - work->twin;
  if (!work->twin || !twin->kind || twin->kind->holds_places) return false;
  *step = *twin;
  step->borrows = true;
  context->general_seconds += step->seconds;
  return true;
}

static sn_status prepare_special(backend_program *prepared, size_t index) {
  preparation *context = &prepared->context;
  const kernel *work = &context->code->kernels[index];
  program_step *step = &prepared->steps[index];
  if (borrow_from_twin(context, work, step)) return SN_OK;
  const runner *joiner = runner_for_joined(work, context->code->options);
  sn_status status = joiner ? prepare_step(context, index, joiner, kernel_span(work), step) : SN_ERROR_UNSUPPORTED;
  TRY(status == SN_ERROR_UNSUPPORTED ? prepare_step(context, index, runner_for(work->kind), 1, step) : status);
  step->bytes = kernels_bytes(work, step->span);
  return SN_OK;
}

/* Prepares the general forms of a step's kernels, which run one by one. */
static sn_status prepare_general(backend_program *prepared, size_t first) {
  preparation *context = &prepared->context;
  if (!prepared->general) {
    prepared->general = allocate_zeroed(context->code->kernel_count, sizeof *prepared->general);
    if (!prepared->general) return SN_ERROR_MEMORY;
    context->bytes += (int64_t)(context->code->kernel_count * sizeof *prepared->general);
  }
  for (size_t i = first; i < first + prepared->steps[first].span; i++) {
    const kernel *work = &context->code->kernels[i];
    if (borrow_from_twin(context, work, &prepared->general[i])) continue;
    sn_status status = prepare_step(context, i, runner_for(work->kind), 1, &prepared->general[i]);
    if (status == SN_ERROR_UNSUPPORTED && work->kind == KERNEL_FUSED)
      status = prepare_step(context, i, &interpreter_runner, 1, &prepared->general[i]);
    TRY(status);
  }
  return SN_OK;
}

/* A step that has no general form is awaited. */
static sn_status defer_step(backend_program *prepared, size_t first) {
  preparation *context = &prepared->context;
  const program_step *step = &prepared->steps[first];
  context->general = true;
  sn_status status = prepare_general(prepared, first);
  context->general = false;
  for (size_t i = first; status == SN_OK && i < first + step->span; i++) prepared->steps[i].deferred = true;
  if (status != SN_ERROR_UNSUPPORTED) return status;
  functions_await(context, step->first_function, step->end_function);
  return SN_OK;
}

/* A program that must wait for one function waits for all, since they are compiled side by side. */
static sn_status see_to_functions(backend_program *prepared) {
  const preparation *context = &prepared->context;
  if (context->device->policy == KERNELS_GENERAL) return functions_build(context, false);
  if (context->patient || context->general_seconds > MOST_GENERAL_SECONDS || functions_are_awaited(context))
    return functions_build(context, true);
  functions_order(context, true);
  return SN_OK;
}

static sn_status prepare_steps(backend_program *prepared) {
  preparation *context = &prepared->context;
  const program *code = context->code;
  prepared->steps = allocate_zeroed(code->kernel_count, sizeof *prepared->steps);
  if (!prepared->steps) return SN_ERROR_MEMORY;
  for (size_t i = 0; i < code->kernel_count; i += prepared->steps[i].span) TRY(prepare_special(prepared, i));
  for (size_t i = 0; i < code->kernel_count && !context->patient; i += prepared->steps[i].span) {
    const program_step *step = &prepared->steps[i];
    if (context->device->policy == KERNELS_GENERAL ||
        !functions_are_ready(context, step->first_function, step->end_function))
      TRY(defer_step(prepared, i));
  }
  if (suits_graphs(code)) TRY(staging_request(context, &prepared->stage));
  return see_to_functions(prepared);
}

static int64_t scratch_to_ask_for(backend_program *prepared) {
  const program *code = prepared->context.code;
  int64_t bytes = max_i64(program_place_scratch(prepared), round_up(prepared->context.tuning_bytes, MEMORY_ALIGNMENT));
  /* cuBLASLt wants scratch at some sizes only. A floor keeps the working memory from growing when one is met. */
  for (size_t i = 0; i < code->kernel_count; i++)
    if (code->kernels[i].kind == KERNEL_MATMUL) return max_i64(bytes, LEAST_MATMUL_SCRATCH);
  return bytes;
}

sn_status program_prepare(backend_device *device, const program *code, backend_program **prepared,
                          int64_t *scratch_bytes) {
  backend_program *made = allocate_zeroed(1, sizeof *made);
  if (!made) return SN_ERROR_MEMORY;
  preparation *context = &made->context;
  *context = (preparation){
      .device = device,
      .code = code,
      .patient = device->policy == KERNELS_SPECIAL ||
                 (device->policy == KERNELS_AS_READY && program_has_option(code, SN_OPTION_DETERMINISTIC))};
  sn_status status = prepare_steps(made);
  if (status != SN_OK) {
    program_discard(made);
    return status;
  }
  *scratch_bytes = made->scratch_bytes = scratch_to_ask_for(made);
  made->bytes = context->bytes + (int64_t)(sizeof *made + code->kernel_count * sizeof *made->steps +
                                           context->functions.capacity * sizeof *context->functions.at);
  made->number = ++device->prepared;
  *prepared = made;
  return SN_OK;
}

int64_t program_bytes(backend_program *prepared) { return prepared->bytes; }

static void discard_steps(program_step *steps, size_t count) {
  for (size_t i = 0; steps && i < count; i++)
    if (steps[i].kind && !steps[i].borrows) (steps[i].kind->discard ? steps[i].kind->discard : free)(steps[i].state);
  free(steps);
}

void program_discard(backend_program *prepared) {
  replay_destroy(prepared);
  discard_steps(prepared->steps, prepared->context.code->kernel_count);
  discard_steps(prepared->general, prepared->context.code->kernel_count);
  functions_release(&prepared->context, 0);
  free(prepared->context.functions.at);
  free(prepared);
}
