/* The convolutions that conv_forward.c leaves, through conv_weight.h or else oneDNN. What neither can do is declined.
 */
#include "cpu/conv_weight.h"
#include "cpu/onednn.h"

typedef struct {
  const conv_weight_loops *loops, *winograd; /* the second is tried first, if it is set */
  conv_weight_schedule schedule, tiles;
} conv_state;

/* Whether the loops of conv_weight.h take the kernel. They are as fast as oneDNN, and need no code for a new shape. */
static bool schedule_loops(const backend_device *device, const kernel *job, conv_state *state) {
  const conv_problem problem = conv_problem_of(job);
  *state = (conv_state){.schedule = {.problem = problem, .threads = threads_for_conv(device->threads, &problem)}};
  state->loops =
      conv_is_depthwise(&problem) ? ISA_PICK(device->isa, conv_weight_depthwise) : ISA_PICK(device->isa, conv_weight);
  return job->kind == KERNEL_CONV_WEIGHT && state->loops->schedule(&state->schedule);
}

static bool conv_supports(backend_device *device, const kernel *job) {
  conv_state state;
  return schedule_loops(device, job, &state) || onednn_takes_conv(device, &state.schedule.problem);
}

static int64_t scratch_of(const conv_weight_schedule *s) { return s->threads * s->thread_bytes + s->sum_bytes; }

static sn_status conv_prepare(backend_device *device, const program *code, const kernel *job, prepared_kernel *made) {
  (void)code;
  conv_state state;
  if (!schedule_loops(device, job, &state)) {
    TRY(onednn_prepare_conv(device, &state.schedule.problem, made));
    return made->state ? SN_OK
                       : fail(SN_ERROR_UNSUPPORTED, "cpu: oneDNN cannot run this %s", kernel_kinds[job->kind].name);
  }
  const conv_problem *p = &state.schedule.problem;
  if (conv_is_pointwise(p)) {
    const matmul_problem product = {SN_F32,
                                    1,
                                    p->out_channels,
                                    p->in_channels,
                                    conv_positions(p),
                                    false,
                                    {0, 1, p->out_channels},
                                    {0, p->in_channels, 1}};
    return prepare_as_matmul(device, &product, made);
  }
  state.tiles = state.schedule;
  state.winograd = ISA_PICK(device->isa, conv_weight_winograd);
  if (!state.winograd->schedule(&state.tiles)) state.winograd = NULL;
  made->scratch_bytes = max_i64(scratch_of(&state.schedule), scratch_of(&state.tiles));
  return keep_state(made, &state, sizeof state);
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
  if (!state->winograd || !run_loops(state->winograd, &state->tiles, job, bound, scratch))
    run_loops(state->loops, &state->schedule, job, bound, scratch);
  return SN_OK;
}

const kernel_hooks conv_hooks = {conv_supports, conv_prepare, conv_run, NULL};
