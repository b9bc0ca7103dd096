/* Chooses a method of conv_forward.h, and brings it its packed weights. The gradient of the input is a
 * convolution too, by the mirrored weights with their channels exchanged, of an input that is spaced out by the stride.
 */
#include "cpu/conv_forward.h"

#include "cpu/device.h"

#include <math.h>

typedef struct {
  const conv_method *method;
  conv_schedule schedule;
} way;

typedef struct {
  way direct, winograd;    /* the second may have no method */
  weight_view weight;      /* without its address */
  int64_t weight_start;    /* in elements, from the operand's first */
  bool weight_is_constant; /* during a run, unless it lies in the workspace */
} forward_state;

bool conv_forward_packs(kernel_kind kind, const named_attributes *attributes, sn_dtype dtype) {
  if ((kind != KERNEL_CONV && kind != KERNEL_CONV_INPUT) || dtype != SN_F32) return false;
  const int64_t *stride = attributes->conv.stride;
  return kind == KERNEL_CONV || (stride[0] <= 1 && stride[1] <= 1 && stride[2] <= 1);
}

bool conv_forward_takes(const kernel *job) {
  if (job->kind != KERNEL_CONV && job->kind != KERNEL_CONV_INPUT) return false;
  const conv_problem problem = conv_problem_of(job);
  return conv_forward_packs(job->kind, &job->attributes, problem.dtype) ||
         (problem.dtype == SN_F32 && conv_is_depthwise(&problem));
}

void conv_choose_grid(conv_schedule *s, int64_t most_rows, int64_t panel) {
  /* Fetching a piece's weights costs as much as this many rows, and gathering its inputs as much as this many columns.
   */
  const double extra_rows = 4, extra_columns = 12;
  double best = INFINITY;
  for (int64_t across = 1; across <= s->threads; across++)
    for (int64_t more = 0; more < s->threads; more++) {
      int64_t rows = divide_up(s->rows, divide_up(s->rows, most_rows) + more), panels = divide_up(s->panels, across);
      if (rows > 3 * TILE_HEIGHT) rows = round_up(rows, TILE_HEIGHT);
      int64_t pieces = divide_up(s->panels, panels), tasks = divide_up(s->rows, rows) * pieces;
      double cost = (double)divide_up(tasks, s->threads) * ((double)rows + extra_rows) *
                    ((double)(panels * panel) + extra_columns);
      if (cost >= best) continue;
      best = cost;
      s->piece_rows = rows, s->piece_columns = panels * panel, s->column_pieces = pieces, s->tasks = tasks;
    }
}

static void mirror(conv_schedule *s, forward_state *state) {
  conv_problem *p = &s->problem;
  const conv_problem forward = *p;
  const weight_view weight = state->weight;
  p->in_channels = forward.out_channels, p->out_channels = forward.in_channels;
  state->weight.in = weight.out, state->weight.out = weight.in;
  for (int axis = 0; axis < p->axes; axis++) {
    p->in[axis] = forward.out[axis], p->out[axis] = forward.in[axis];
    s->spacing[axis] = forward.steps.stride[axis], p->steps.stride[axis] = 1;
    p->steps.padding[axis] = (p->window[axis] - 1) * p->steps.dilation[axis] - p->steps.padding[axis];
    state->weight_start += (p->window[axis] - 1) * weight.window[axis];
    state->weight.window[axis] = -weight.window[axis];
  }
}

static int64_t weights_room(const way *how) { return round_up(how->schedule.packed_bytes, MEMORY_ALIGNMENT); }

static sn_status forward_prepare(backend_device *device, const program *code, const kernel *job,
                                 prepared_kernel *made) {
  conv_schedule wanted = {.problem = conv_problem_of(job), .spacing = {1, 1, 1}};
  const int64_t *strides = job->operands[1].strides;
  const conv_problem *p = &wanted.problem;
  const int64_t in_stride = strides[p->axes + 1];
  /* A gradient meets each weight once, so a packed copy of them all would be of no use. */
  if (job->kind == KERNEL_CONV_INPUT && conv_is_pointwise(p) && in_stride == 1 && strides[0] >= p->in_channels) {
    const matmul_problem product = {SN_F32,          1,     conv_positions(p),       p->in_channels,
                                    p->out_channels, false, {0, p->out_channels, 1}, {0, strides[0], 1}};
    return prepare_as_matmul(device, &product, made);
  }
  forward_state state = {.weight = {.out = strides[0], .in = in_stride}};
  state.weight.group = wanted.problem.out_channels / wanted.problem.steps.groups * strides[0];
  state.weight_is_constant = !code->slots[job->operands[1].slot].written;
  for (int axis = 0; axis < wanted.problem.axes; axis++) state.weight.window[axis] = strides[axis + 1];
  wanted.threads = threads_for_conv(device->threads, &wanted.problem);
  if (job->kind == KERNEL_CONV_INPUT) mirror(&wanted, &state);
  const bool depthwise = conv_is_depthwise(&wanted.problem);
  state.direct = (way){depthwise ? ISA_PICK(device->isa, conv_depthwise) : ISA_PICK(device->isa, conv_patches), wanted};
  state.winograd = (way){ISA_PICK(device->isa, conv_winograd), wanted};
  way *ways[] = {&state.direct, &state.winograd};
  for (size_t i = 0; i < COUNT_OF(ways); i++) {
    if (!ways[i]->method->schedule(&ways[i]->schedule)) ways[i]->method = NULL;
    made->scratch_bytes =
        max_i64(made->scratch_bytes, weights_room(ways[i]) + wanted.threads * ways[i]->schedule.thread_scratch);
  }
  return keep_state(made, &state, sizeof state);
}

typedef struct {
  const conv_method *method;
  conv_call run;
} attempt;

static void pack_weights(void *context, void *to) {
  attempt *work = context;
  work->run.packed = to;
  parallel_for(work->run.schedule->threads, work->run.schedule->panels, work->method->pack, &work->run);
}

/* Returns whether the result is reliable. */
static bool run_way(backend_device *device, const kernel *job, const forward_state *state, const way *how,
                    const bindings *bound, char *scratch) {
  const conv_schedule *s = &how->schedule;
  const conv_problem *p = &s->problem;
  const operand *weight = &job->operands[1];
  attempt work = {how->method,
                  {.schedule = s,
                   .weight = state->weight,
                   .x = operand_address(&job->operands[0], bound),
                   .bias = p->has_bias ? operand_address(&job->operands[2], bound) : NULL,
                   .out = operand_address(&job->operands[job->operand_count - 1], bound),
                   .scratch = scratch + weights_room(how)}};
  const weight_view *w = &work.run.weight;
  work.run.weight.at = (const float *)operand_address(weight, bound) + state->weight_start;
  packed_request request = {.key = {bound->slots[weight->slot],
                                    {(int64_t)(intptr_t)w->at, how == &state->winograd, p->out_channels, p->in_channels,
                                     p->window[0], p->window[1], p->window[2], w->out, w->in, w->window[0],
                                     w->window[1], w->window[2], p->steps.groups, w->group}},
                            .contents = state->weight_is_constant && weight->slot != WORKSPACE_SLOT && bound->contents
                                            ? bound->contents[weight->slot]
                                            : 0,
                            .bytes = s->packed_bytes,
                            .pack = pack_weights,
                            .context = &work};
  packed_copy *held = NULL;
  work.run.packed = (float *)packed_acquire(&device->packed, &request, scratch, &held);
  parallel_for(s->threads, s->tasks, how->method->run, &work.run);
  cache_release(held);
  return !atomic_load_explicit(&work.run.unreliable, memory_order_relaxed);
}

static sn_status forward_run(backend_device *device, const kernel *job, void *prepared, const bindings *bound,
                             void *scratch) {
  const forward_state *state = prepared;
  if (!state->winograd.method || !run_way(device, job, state, &state->winograd, bound, scratch))
    run_way(device, job, state, &state->direct, bound, scratch);
  return SN_OK;
}

const kernel_hooks conv_forward_hooks = {.prepare = forward_prepare, .run = forward_run};
