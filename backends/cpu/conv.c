/* The convolutions that conv_forward.c leaves, through oneDNN or conv_weight.h. What neither can do is declined. */
#include "cpu/conv_weight.h"
#include "cpu/onednn.h"

typedef struct {
  onednn_work *library;
  const conv_weight_loops *loops, *winograd; /* the second is tried first, if it is set */
  conv_weight_schedule schedule, tiles;
} conv_state;

/* Sets `library` or `loops`, or neither. oneDNN's weight gradient beats the plain loops only with AVX-512. */
static sn_status choose(backend_device *device, const kernel *job, conv_state *state) {
  const conv_weight_loops *loops = ISA_PICK(device->isa, conv_weight);
  const conv_problem *problem = &state->schedule.problem;
  *state = (conv_state){.schedule.problem = conv_problem_of(job)};
  state->schedule.threads = threads_for_products(device->threads, conv_work(problem));
  bool loops_serve = job->kind == KERNEL_CONV_WEIGHT && loops->schedule(&state->schedule);
  state->tiles = state->schedule;
  state->winograd = ISA_PICK(device->isa, conv_weight_winograd);
  if (!loops_serve || !state->winograd->schedule(&state->tiles)) state->winograd = NULL;
  if (!loops_serve || (!state->winograd && strcmp(isa_name(device->isa), "avx512") == 0))
    TRY(onednn_conv(device, problem, &state->library));
  if (loops_serve && !state->library) state->loops = loops;
  return SN_OK;
}

static bool conv_supports(backend_device *device, const kernel *job) {
  conv_state state;
  bool supported = choose(device, job, &state) == SN_OK && (state.library || state.loops);
  setup_release(state.library);
  return supported;
}

static sn_status conv_prepare(backend_device *device, const program *code, const kernel *job, void **result,
                              int64_t *scratch_bytes) {
  (void)code;
  conv_state state;
  TRY(choose(device, job, &state));
  if (!state.library && !state.loops)
    return fail(SN_ERROR_UNSUPPORTED, "cpu: oneDNN cannot run this %s", kernel_kinds[job->kind].name);
  *scratch_bytes = state.library ? onednn_scratch_bytes(state.library)
                                 : max_i64(state.schedule.scratch_bytes, state.tiles.scratch_bytes);
  *result = duplicate(&state, 1, sizeof state);
  if (!*result) setup_release(state.library);
  return *result ? SN_OK : SN_ERROR_MEMORY;
}

static sn_status conv_run(backend_device *device, const kernel *job, void *prepared, const bindings *bound,
                          void *scratch) {
  (void)device;
  const conv_state *state = prepared;
  if (state->library) return onednn_run(state->library, job, bound, scratch);
  const float *gradient = operand_address(&job->operands[0], bound), *x = operand_address(&job->operands[1], bound);
  float *out = operand_address(&job->operands[2], bound);
  if (!state->winograd || !state->winograd->run(&state->tiles, gradient, x, out, scratch))
    state->loops->run(&state->schedule, gradient, x, out, scratch);
  return SN_OK;
}

static void conv_discard(backend_device *device, void *state) {
  (void)device;
  setup_release(((conv_state *)state)->library);
  free(state);
}

const kernel_hooks conv_hooks = {conv_supports, conv_prepare, conv_run, conv_discard};
