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

static int64_t scratch_of(const conv_weight_schedule *s) { return s->threads * s->thread_bytes + s->sum_bytes; }

static sn_status conv_prepare(backend_device *device, const program *code, const kernel *job, void **result,
                              int64_t *scratch_bytes) {
  (void)code;
  conv_state state;
  TRY(choose(device, job, &state));
  if (!state.library && !state.loops)
    return fail(SN_ERROR_UNSUPPORTED, "cpu: oneDNN cannot run this %s", kernel_kinds[job->kind].name);
  *scratch_bytes = state.library ? onednn_scratch_bytes(state.library)
                                 : max_i64(scratch_of(&state.schedule), scratch_of(&state.tiles));
  *result = duplicate(&state, 1, sizeof state);
  if (!*result) setup_release(state.library);
  return *result ? SN_OK : SN_ERROR_MEMORY;
}

static void sum_blocks(void *context, int64_t begin, int64_t end, int thread) {
  const conv_weight_call *run = context;
  const conv_weight_schedule *s = run->schedule;
  for (int64_t task = begin; task < end; task++) {
    const int64_t rest = task / s->channel_blocks, share = rest / s->tap_blocks, first = share * s->share_positions;
    const weight_block at = {rest % s->tap_blocks * s->block_taps, task % s->channel_blocks * BLOCK_CHANNELS, share,
                             first, min_i64(first + s->share_positions, s->positions)};
    run->loops->sum_block(run, &at, run->scratch + thread * s->thread_bytes);
  }
}

/* Returns whether the result is reliable. */
static bool run_loops(const conv_weight_loops *loops, const conv_weight_schedule *s, const kernel *job,
                      const bindings *bound, char *scratch) {
  conv_weight_call run = {.loops = loops,
                          .schedule = s,
                          .gradient = operand_address(&job->operands[0], bound),
                          .x = operand_address(&job->operands[1], bound),
                          .out = operand_address(&job->operands[2], bound),
                          .sums = (float *)(scratch + s->threads * s->thread_bytes),
                          .scratch = scratch};
  parallel_for(s->threads, s->shares * s->tap_blocks * s->channel_blocks, sum_blocks, &run);
  parallel_for(s->threads, s->finishing_tasks, loops->finish, &run);
  return !atomic_load_explicit(&run.unreliable, memory_order_relaxed);
}

static sn_status conv_run(backend_device *device, const kernel *job, void *prepared, const bindings *bound,
                          void *scratch) {
  (void)device;
  const conv_state *state = prepared;
  if (state->library) return onednn_run(state->library, job, bound, scratch);
  if (!state->winograd || !run_loops(state->winograd, &state->tiles, job, bound, scratch))
    run_loops(state->loops, &state->schedule, job, bound, scratch);
  return SN_OK;
}

static void conv_discard(backend_device *device, void *state) {
  (void)device;
  setup_release(((conv_state *)state)->library);
  free(state);
}

const kernel_hooks conv_hooks = {conv_supports, conv_prepare, conv_run, conv_discard};
