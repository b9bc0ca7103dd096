/* Grouped products: an ordinary product for each group. Its size is data, so it is scheduled as the kernel runs. */
#include "cpu/device.h"
#include "cpu/product.h"

typedef struct {
  const product_loops *loops;
  matmul_problem whole; /* as if one group had all the rows */
  int threads;
} grouped_state;

static bool grouped_supports(backend_device *device, const kernel *job) {
  (void)device;
  return dtype_is_float(job->operands[0].dtype);
}

static sn_status grouped_prepare(backend_device *device, const program *code, const kernel *job,
                                 prepared_kernel *made) {
  (void)code;
  const operand *a = &job->operands[0], *b = &job->operands[1];
  int last = b->shape.count - 1;
  grouped_state state = {.whole = {.dtype = a->dtype,
                                   .batch = 1,
                                   .m = a->shape.at[0],
                                   .n = b->shape.at[last],
                                   .k = a->shape.at[1],
                                   .a = {0, a->strides[0], a->strides[1]},
                                   .b = {0, b->strides[last - 1], b->strides[last]}}};
  state.loops = a->dtype == SN_F64 ? ISA_PICK(device->isa, products_f64) : ISA_PICK(device->isa, products_f32);
  state.threads = threads_for_matmul(device->threads, &state.whole);
  made->scratch_bytes = state.loops->most_scratch(state.threads);
  return keep_state(made, &state, sizeof state);
}

static sn_status grouped_run(backend_device *device, const kernel *job, void *prepared, const bindings *bound,
                             void *scratch) {
  (void)device;
  const grouped_state *state = prepared;
  const matmul_problem *whole = &state->whole;
  const operand *operands = job->operands;
  const int64_t *ends = operand_address(&operands[2], bound), size = (int64_t)dtype_size(operands[0].dtype);
  const bool is_outer = job->kind == KERNEL_GROUPED_OUTER;
  for (int64_t group = 0, start = 0; group < operands[2].shape.at[0]; start = ends[group++]) {
    product_schedule schedule = {.problem = *whole};
    product_run run = {.schedule = &schedule,
                       .a = operand_address(&operands[0], bound),
                       .b = operand_address(&operands[1], bound),
                       .out = operand_address(&operands[3], bound),
                       .scratch = scratch};
    *(is_outer ? &schedule.problem.k : &schedule.problem.m) = ends[group] - start;
    run.a += start * (is_outer ? whole->a.column : whole->a.row) * size;
    run.b += (is_outer ? start * whole->b.row : group * operands[1].strides[0]) * size;
    run.out += (is_outer ? group * whole->m : start) * whole->n * size;
    if (ends[group] == start) {
      if (is_outer) memset(run.out, 0, (size_t)(whole->m * whole->n * size));
      continue;
    }
    schedule.threads = threads_for_matmul(state->threads, &schedule.problem);
    state->loops->schedule(&schedule);
    state->loops->run(&run);
  }
  return SN_OK;
}

const kernel_hooks grouped_hooks = {grouped_supports, grouped_prepare, grouped_run, NULL};
