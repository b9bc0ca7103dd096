/* Runs the exact product of bytes, with its right operand packed once if that stays the same. */
#include "cpu/integer.h"

#include "cpu/device.h"
#include "cpu/product.h"

enum { A, B, A_ZERO, B_ZERO, OUT };

typedef struct {
  const integer_loops *loops;
  integer_run sizes;
  int64_t panel_count, row_bytes, packed_bytes;
  int threads;
  bool b_is_constant; /* during a run, unless it lies in the workspace */
} integer_state;

static sn_status integer_prepare(backend_device *device, const program *code, const kernel *job,
                                 prepared_kernel *made) {
  const operand *in = job->operands;
  int64_t m = in[A].shape.at[0], k = in[A].shape.at[1], n = in[B].shape.at[1], quads = divide_up(k, 4);
  integer_state state = {.loops = ISA_PICK(isa_for_int8(device->isa), integer_products),
                         .sizes = {.m = m, .n = n, .k = k, .quads = quads}};
  state.b_is_constant = !code->slots[in[B].slot].written;
  state.panel_count = divide_up(n, state.loops->width);
  state.row_bytes = round_up(m * (quads + 2) * 4, MEMORY_ALIGNMENT);
  state.packed_bytes = state.panel_count * (quads + 1) * state.loops->width * 4;
  /* Reading a weight from memory takes as long as several multiplications. */
  state.threads = threads_for_products(device->threads, (double)quads * (double)n * (double)(m + 8));
  made->scratch_bytes = state.row_bytes + state.packed_bytes;
  return keep_state(made, &state, sizeof state);
}

static byte_matrix matrix_of(const operand *codes, const operand *zeros, int outer, sn_dtype wanted,
                             const bindings *bound) {
  return (byte_matrix){operand_address(codes, bound),
                       operand_address(zeros, bound),
                       codes->strides[outer],
                       codes->strides[1 - outer],
                       zeros->strides[0],
                       codes->dtype == wanted ? 0 : 0x80};
}

typedef struct {
  const integer_state *state;
  integer_run run;
} integer_work;

static void pack(void *context, void *to) {
  integer_work *work = context;
  work->run.panels = to;
  parallel_for(work->state->threads, work->state->panel_count, work->state->loops->pack_panels, &work->run);
}

static sn_status integer_run_kernel(backend_device *device, const kernel *job, void *prepared, const bindings *bound,
                                    void *scratch) {
  const integer_state *state = prepared;
  const operand *in = job->operands;
  integer_work work = {state, state->sizes};
  integer_run *run = &work.run;
  run->a = matrix_of(&in[A], &in[A_ZERO], 0, SN_U8, bound);
  run->b = matrix_of(&in[B], &in[B_ZERO], 1, SN_I8, bound);
  run->rows = scratch;
  run->out = operand_address(&in[OUT], bound);
  packed_request request = {
      .key = {bound->slots[in[B].slot],
              {in[B].offset, -KERNEL_INTEGER_MATMUL, run->n, run->k, run->b.outer, run->b.inner, run->b.flip}},
      .contents =
          state->b_is_constant && in[B].slot != WORKSPACE_SLOT && bound->contents ? bound->contents[in[B].slot] : 0,
      .bytes = state->packed_bytes,
      .pack = pack,
      .context = &work};
  packed_copy *held = NULL;
  run->panels = (uint32_t *)packed_acquire(&device->packed, &request, (char *)scratch + state->row_bytes, &held);
  parallel_for(threads_for(device->threads, (double)run->m * (double)run->quads), run->m, state->loops->copy_rows, run);
  parallel_for(state->threads, divide_up(run->m, INTEGER_TASK_ROWS) * state->panel_count, state->loops->multiply, run);
  cache_release(held);
  return SN_OK;
}

const kernel_hooks integer_hooks = {NULL, integer_prepare, integer_run_kernel, NULL};
