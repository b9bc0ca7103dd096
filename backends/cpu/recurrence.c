/* Shares a recurrence among the threads. The rows of a batch never meet, so a thread can take some of them through the
 * whole sequence without waiting. But then each thread reads the whole weight at every step. Where that is large, or
 * the rows are too few, the threads take blocks of units instead, and meet after each step. The bits are the same. */
#include "cpu/recurrence.h"

#include "cpu/device.h"
#include "cpu/product.h"

enum { CACHED_WEIGHT_BYTES = 1 << 20 };

typedef struct {
  recurrence_job job;
  const recurrence_loops *loops;
  int64_t blocks, time;
} recurrence_work;

static recurrence_work work_of(const backend_device *device, const kernel *named) {
  const recurrence_attributes *how = &named->attributes.recurrence;
  const bool backward = named->kind == KERNEL_RECURRENCE_BACKWARD;
  const int64_t *shape = named->operands[2].shape.at, width = named->operands[0].shape.at[1];
  const int64_t units = backward || how->cell == CELL_TANH ? RECURRENCE_COLUMNS : RECURRENCE_UNITS;
  recurrence_job job = {.cell = how->cell,
                        .steps = backward ? shape[0] / cell_parts(how->cell) - 1 : shape[0],
                        .batch = shape[1],
                        .width = width,
                        .block_units = min_i64(units, round_up(width, RECURRENCE_UNITS)),
                        .backward = backward};
  return (recurrence_work){job, ISA_PICK(device->isa, recurrence), divide_up(width, job.block_units), 0};
}

static void bind_operands(recurrence_job *job, const kernel *named, const bindings *bound) {
  const recurrence_attributes *how = &named->attributes.recurrence;
  const operand *next = named->operands;
  job->weight = operand_address(next++, bound);
  if (job->backward) {
    job->states = operand_address(next++, bound);
    job->of_states = operand_address(next++, bound);
    if (how->keeps_gates) job->gates = operand_address(next++, bound);
    if (how->has_mask) job->mask = operand_address(next++, bound);
    job->of_inputs = operand_address(next++, bound);
    job->of_start = operand_address(next++, bound);
    job->of_sums = job->cell == CELL_GRU ? operand_address(next, bound) : job->of_inputs;
  } else {
    job->bias = operand_address(next++, bound);
    job->inputs = operand_address(next++, bound);
    job->start = operand_address(next++, bound);
    if (how->has_mask) job->mask = operand_address(next++, bound);
    job->states = operand_address(next++, bound);
    if (how->keeps_gates) job->gates = operand_address(next, bound);
  }
}

/* Forward, the first state is the start. Backward, its gradient carries what passes straight from state to state. */
static void begin_sequence(const recurrence_job *job) {
  const int64_t size = job->batch * job->width;
  for (int64_t part = 0; part < cell_parts(job->cell); part++)
    if (job->backward)
      memset(job->of_start + part * size, 0, (size_t)size * sizeof(float));
    else
      memcpy(job->states + part * (job->steps + 1) * size, job->start + part * size, (size_t)size * sizeof(float));
}

static int64_t turn_count(const recurrence_job *job) { return job->steps + job->backward; }
static int64_t time_of(const recurrence_job *job, int64_t turn) { return job->backward ? job->steps - turn : turn + 1; }

static void step_rows(const recurrence_work *work, int64_t time, int64_t block, int64_t begin, int64_t end) {
  for (int64_t row = begin; row < end; row += RECURRENCE_ROWS)
    work->loops->step(&work->job, time, block, row, min_i64(RECURRENCE_ROWS, end - row));
}

static void pack_blocks(void *context, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const recurrence_work *work = context;
  for (int64_t block = begin; block < end; block++) work->loops->pack(&work->job, block);
}

static void run_rows(void *context, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const recurrence_work *work = context;
  for (int64_t turn = 0; turn < turn_count(&work->job); turn++)
    for (int64_t block = 0; block < work->blocks; block++)
      step_rows(work, time_of(&work->job, turn), block, begin, end);
}

static void step_blocks(void *context, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const recurrence_work *work = context;
  for (int64_t block = begin; block < end; block++) step_rows(work, work->time, block, 0, work->job.batch);
}

static bool recurrence_supports(backend_device *device, const kernel *named) {
  (void)device;
  return named->operands[0].dtype == SN_F32;
}

static sn_status recurrence_prepare(backend_device *device, const program *code, const kernel *named,
                                    prepared_kernel *made) {
  (void)code;
  const recurrence_work work = work_of(device, named);
  made->scratch_bytes = work.blocks * recurrence_block_size(&work.job) * (int64_t)sizeof(float);
  return SN_OK;
}

static sn_status recurrence_run(backend_device *device, const kernel *named, void *state, const bindings *bound,
                                void *scratch) {
  (void)state;
  recurrence_work work = work_of(device, named);
  recurrence_job *job = &work.job;
  job->packed = scratch;
  bind_operands(job, named, bound);
  begin_sequence(job);
  const double weights = (double)shape_elements(&named->operands[0].shape);
  parallel_for(threads_for(device->threads, weights), work.blocks, pack_blocks, &work);
  /* A few rows take as long as several, since they wait for memory. */
  const double each_step = weights * (double)max_i64(job->batch, THIN_MOST_VECTORS);
  const int threads = threads_for_products(device->threads, each_step);
  if (threads > 1 && (weights * sizeof(float) > CACHED_WEIGHT_BYTES || job->batch < min_i64(threads, work.blocks))) {
    for (int64_t turn = 0; turn < turn_count(job); turn++) {
      work.time = time_of(job, turn);
      parallel_for(threads, work.blocks, step_blocks, &work);
    }
  } else {
    parallel_for(threads_for_products(device->threads, each_step * (double)job->steps), job->batch, run_rows, &work);
  }
  return SN_OK;
}

const kernel_hooks recurrence_hooks = {recurrence_supports, recurrence_prepare, recurrence_run, NULL};
