/* Chooses a method for a product with a quantized weight, and runs it. */
#include "cpu/quantized.h"

#include "cpu/device.h"

typedef struct {
  quantized_problem problem;
  const quantized_method *method;
  int64_t shared_bytes, thread_bytes;
  int threads;
} quantized_state;

static bool quantized_supports(backend_device *device, const kernel *job) {
  (void)device;
  quantized_problem problem = quantized_problem_of(job);
  return problem.dtype != SN_F64 && problem.scale_dtype != SN_F64;
}

static const quantized_method *choose_method(cpu_isa isa, const quantized_problem *problem) {
  bool blocks = is_block_format(problem->options.bits);
  bool thin =
      problem->options.transposed && problem->m <= QUANTIZED_THIN_ROWS && (!blocks || problem->k >= BLOCKS_LEAST_DEPTH);
  const quantized_method *int8 = !thin    ? ISA_PICK(isa_for_int8(isa), quantized_panels_int8)
                                 : blocks ? ISA_PICK(isa_for_int8(isa), quantized_blocks_int8)
                                          : ISA_PICK(isa_for_int8(isa), quantized_thin_int8);
  if (problem->options.allow_int8 && problem->options.transposed && int8->multiply) return int8;
  if (!thin) return ISA_PICK(isa, quantized_panels);
  return blocks ? ISA_PICK(isa, quantized_blocks) : ISA_PICK(isa, quantized_thin);
}

static sn_status quantized_prepare(backend_device *device, const program *code, const kernel *job,
                                   prepared_kernel *made) {
  (void)code;
  quantized_state state = {.problem = quantized_problem_of(job)};
  const quantized_problem *problem = &state.problem;
  int64_t row_bytes = 0;
  state.method = choose_method(device->isa, problem);
  state.method->measure(problem, &row_bytes, &state.thread_bytes);
  state.shared_bytes = round_up(problem->batch * problem->m * row_bytes, MEMORY_ALIGNMENT);
  state.thread_bytes = round_up(state.thread_bytes, MEMORY_ALIGNMENT);
  /* Reading a weight from memory takes as long as several multiplications. */
  double weights = (double)problem->batch * (double)problem->n * (double)problem->k;
  state.threads = threads_for_products(device->threads, weights * (double)(problem->m + 3));
  made->scratch_bytes = state.shared_bytes + state.threads * state.thread_bytes;
  return keep_state(made, &state, sizeof state);
}

static sn_status quantized_run_kernel(backend_device *device, const kernel *job, void *prepared, const bindings *bound,
                                      void *scratch) {
  const quantized_state *state = prepared;
  const quantized_problem *problem = &state->problem;
  const operand *out = &job->operands[job->operand_count - 1];
  bool blocks = is_block_format(problem->options.bits);
  quantized_run run = {
      .problem = problem,
      .loops = ISA_PICK(device->isa, products_f32),
      .x = operand_address(&job->operands[0], bound),
      .codes = operand_address(&job->operands[1], bound),
      .scales = blocks ? NULL : operand_address(&job->operands[2], bound),
      .biases = blocks ? NULL : operand_address(&job->operands[3], bound),
      .experts = problem->options.has_experts ? operand_address(&job->operands[problem->experts_operand], bound) : NULL,
      .bias = problem->options.has_bias ? operand_address(out - 1, bound) : NULL,
      .out = operand_address(out, bound),
      .shared = scratch,
      .scratch = (char *)scratch + state->shared_bytes,
      .thread_bytes = state->thread_bytes};
  if (state->shared_bytes) parallel_for(state->threads, problem->batch * problem->m, state->method->prepare, &run);
  int64_t pieces = divide_up(problem->m, PIECE_ROWS) * divide_up(problem->n, state->method->piece_columns);
  parallel_for(state->threads, problem->batch * pieces, state->method->multiply, &run);
  return SN_OK;
}

const kernel_hooks quantized_hooks = {quantized_supports, quantized_prepare, quantized_run_kernel, NULL};
