/* Matmul of floats: through oneDNN where that is faster, and otherwise through the loops of product.h. */
#include "cpu/onednn.h"
#include "cpu/product.h"

typedef struct {
  onednn_work *library;
  const product_loops *loops;
  product_schedule schedule;
} matmul_state;

static bool matmul_supports(backend_device *device, const kernel *job) {
  (void)device;
  return dtype_is_float(job->operands[0].dtype);
}

static bool is_thin(const matmul_problem *problem) { return min_i64(problem->m, problem->n) <= THIN_MOST_VECTORS; }

/* Small products do not repay oneDNN's overhead, and it reads the matrix of a thin one more slowly. In f32 it is the
 * slower for nearly any shape with AVX2, and below AVX-512 where many rows stream past a small b. */
static bool is_for_library(const backend_device *device, const matmul_problem *problem) {
  const char *isa = isa_name(device->isa);
  bool streams = problem->a.column == 1 && problem->k * problem->n <= 1 << 14;
  if (problem->dtype == SN_F32 && (strcmp(isa, "avx2") == 0 || (streams && strcmp(isa, "avx512") != 0))) return false;
  return device->isa != ISA_portable && !is_thin(problem) && matmul_work(problem) >= 1 << 20;
}

static sn_status matmul_prepare(backend_device *device, const program *code, const kernel *job, void **result,
                                int64_t *scratch_bytes) {
  (void)code;
  const matmul_problem asked = matmul_problem_of(job), *problem = &asked;
  matmul_state state = {.schedule.problem = asked};
  /* A thin product waits for memory, so each of its multiplications takes longer. */
  double work = matmul_work(problem) * (is_thin(problem) ? 4 : 1);
  state.schedule.threads = threads_for_products(device->threads, work);
  state.loops = problem->dtype == SN_F64 ? ISA_PICK(device->isa, products_f64) : ISA_PICK(device->isa, products_f32);
  state.loops->schedule(&state.schedule);
  if (is_for_library(device, problem)) TRY(onednn_matmul(device, problem, &state.library));
  *scratch_bytes = state.library ? onednn_scratch_bytes(state.library) : state.schedule.scratch;
  *result = duplicate(&state, 1, sizeof state);
  if (*result) return SN_OK;
  setup_release(state.library);
  return SN_ERROR_MEMORY;
}

static sn_status matmul_run(backend_device *device, const kernel *job, void *prepared, const bindings *bound,
                            void *scratch) {
  (void)device;
  const matmul_state *state = prepared;
  if (state->library) return onednn_run(state->library, job, bound, scratch);
  const product_schedule *schedule = &state->schedule;
  product_run run = {.schedule = schedule,
                     .a = operand_address(&job->operands[0], bound),
                     .b = operand_address(&job->operands[1], bound),
                     .bias = schedule->problem.has_bias ? operand_address(&job->operands[2], bound) : NULL,
                     .out = operand_address(&job->operands[job->operand_count - 1], bound),
                     .scratch = scratch};
  state->loops->run(&run);
  return SN_OK;
}

static void matmul_discard(backend_device *device, void *state) {
  (void)device;
  setup_release(((matmul_state *)state)->library);
  free(state);
}

const kernel_hooks matmul_hooks = {matmul_supports, matmul_prepare, matmul_run, matmul_discard};
