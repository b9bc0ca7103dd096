/* Matmul of floats: through the loops of product.h, or for halves through oneDNN where that is faster. */
#include "cpu/onednn.h"
#include "cpu/product.h"

typedef struct {
  const product_loops *loops;
  product_schedule schedule;
  uint64_t serial; /* 0 unless b stays as it is during a run, and a packed copy of it would be of use */
} matmul_state;

/* Packing b as it goes costs a product only a tenth or so. So a copy is kept only for a shape that keeps coming. */
enum { PATIENCE = 2 };

static bool matmul_supports(backend_device *device, const kernel *job) {
  (void)device;
  return dtype_is_float(job->operands[0].dtype);
}

/* oneDNN generates code for each new shape. That pays only for halves, which it multiplies with instructions of their
 * own, and only if the product is large and not bound by reading its matrix. The choice depends on nothing but the
 * shape, so a product has the same bits the first time as later. */
static bool is_for_library(const backend_device *device, const matmul_problem *problem) {
  return dtype_is_half(problem->dtype) && device->isa != ISA_portable && !matmul_is_thin(problem) &&
         matmul_work(problem) >= 1 << 20;
}

sn_status prepare_as_matmul(backend_device *device, const matmul_problem *problem, prepared_kernel *made) {
  made->hooks = &matmul_hooks;
  if (is_for_library(device, problem)) TRY(onednn_prepare_matmul(device, problem, made));
  if (made->state) return SN_OK;
  matmul_state state = {.schedule.problem = *problem};
  state.schedule.threads = threads_for_matmul(device->threads, problem);
  state.loops = problem->dtype == SN_F64 ? ISA_PICK(device->isa, products_f64) : ISA_PICK(device->isa, products_f32);
  state.loops->schedule(&state.schedule);
  made->scratch_bytes = state.schedule.scratch;
  return keep_state(made, &state, sizeof state);
}

static sn_status matmul_prepare(backend_device *device, const program *code, const kernel *job, prepared_kernel *made) {
  const matmul_problem problem = matmul_problem_of(job);
  TRY(prepare_as_matmul(device, &problem, made));
  matmul_state *state = made->state;
  if (made->hooks == &matmul_hooks && state->schedule.packed_bytes && !code->slots[job->operands[1].slot].written)
    state->serial = ++device->packed.clock;
  return SN_OK;
}

typedef struct {
  const product_loops *loops;
  product_run *run;
} packing;

static void pack_b(void *context, void *to) {
  const packing *work = context;
  work->run->packed_b = to;
  work->loops->pack_b(work->run);
}

/* Gives the run a kept copy of b, if there is one. Returns what to release afterwards. */
static packed_copy *find_packed_b(backend_device *device, const matmul_state *state, const operand *b,
                                  const bindings *bound, product_run *run) {
  if (!state->serial || !bound->contents) return NULL;
  const matmul_problem *p = &state->schedule.problem;
  const packed_request request = {
      .key = {bound->slots[b->slot], {b->offset, -KERNEL_MATMUL, p->dtype, p->n, p->k, p->b.row, p->b.column}},
      .contents = bound->contents[b->slot],
      .bytes = state->schedule.packed_bytes,
      .pack = pack_b,
      .context = &(packing){state->loops, run},
      .patience = PATIENCE,
      .occasion = state->serial};
  packed_copy *held = NULL;
  run->packed_b = (char *)packed_find(&device->packed, &request, &held);
  return held;
}

static sn_status matmul_run(backend_device *device, const kernel *job, void *prepared, const bindings *bound,
                            void *scratch) {
  const matmul_state *state = prepared;
  const product_schedule *schedule = &state->schedule;
  product_run run = {.schedule = schedule,
                     .a = operand_address(&job->operands[0], bound),
                     .b = operand_address(&job->operands[1], bound),
                     .bias = schedule->problem.has_bias ? operand_address(&job->operands[2], bound) : NULL,
                     .out = operand_address(&job->operands[job->operand_count - 1], bound),
                     .scratch = scratch};
  packed_copy *held = find_packed_b(device, state, &job->operands[1], bound, &run);
  state->loops->run(&run);
  cache_release(held);
  return SN_OK;
}

const kernel_hooks matmul_hooks = {matmul_supports, matmul_prepare, matmul_run, NULL};
