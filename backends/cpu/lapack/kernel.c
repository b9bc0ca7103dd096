/* Runs a kernel of linear algebra over its batch. Either our threads share out the matrices, each in a lane with
 * scratch of its own, or the library's threads work on one matrix at a time. */
#include "base/dtype.h"
#include "cpu/device.h"
#include "cpu/lapack/library.h"
#include "cpu/lapack/routines.h"

/* OpenBLAS has a fixed number of buffers, 50 at the least, and each of its callers takes one. */
enum { MOST_LANES = 32, CALL_COST = 2048, WORK_FOR_LIBRARY_THREADS = 1 << 21 };

typedef struct {
  matrix_task measured;
  int64_t lanes, work_at, integers_at, lane_bytes;
  int own_threads, library_threads;
} batch_plan;

typedef struct {
  const batch_plan *plan;
  const kernel *job;
  const bindings *bound;
  char *scratch;
} batch_work;

static bool lapack_supports(backend_device *device, const kernel *job) {
  (void)device, (void)job;
  return lapack_open();
}

static int64_t bytes_for_each(const operand *view) {
  return shape_elements(&view->shape) / view->shape.at[0] * (int64_t)dtype_size(view->dtype);
}

static sn_status lapack_prepare(backend_device *device, const program *code, const kernel *job, prepared_kernel *made) {
  (void)code;
  const int64_t *sizes = job->operands[0].shape.at, size = (int64_t)dtype_size(job->operands[0].dtype);
  const int64_t passes =
      job->kind == KERNEL_TRIANGULAR_SOLVE ? job->operands[1].shape.at[1] : min_i64(sizes[1], sizes[2]);
  const double work = (double)(sizes[1] * sizes[2]) * (double)passes;
  const bool by_library = work >= WORK_FOR_LIBRARY_THREADS && sizes[0] < device->threads;
  batch_plan plan = {.measured = {job}, .library_threads = by_library ? device->threads : 1};
  plan.own_threads = by_library ? 1 : threads_for(device->threads, (double)sizes[0] * (work + CALL_COST));
  plan.lanes = min_i64(min_i64(plan.own_threads, sizes[0]), MOST_LANES);
  routine_measure(&plan.measured);
  plan.work_at = round_up(plan.measured.copy_count * size, MEMORY_ALIGNMENT);
  plan.integers_at = plan.work_at + round_up(plan.measured.work_count * size, MEMORY_ALIGNMENT);
  plan.lane_bytes =
      plan.integers_at + round_up(plan.measured.integer_count * (int64_t)sizeof(lapack_int), MEMORY_ALIGNMENT);
  made->scratch_bytes = plan.lanes * plan.lane_bytes;
  return keep_state(made, &plan, sizeof plan);
}

static void run_lanes(void *context, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const batch_work *work = context;
  const batch_plan *plan = work->plan;
  const operand *operands = work->job->operands;
  matrix_task task = plan->measured;
  task.job = work->job;
  if (plan->lane_bytes) {
    char *own = work->scratch + begin * plan->lane_bytes;
    task.copy = own;
    task.work = own + plan->work_at;
    task.integers = own + plan->integers_at;
  }
  const int64_t batch = operands[0].shape.at[0];
  for (int64_t matrix = batch * begin / plan->lanes; matrix < batch * end / plan->lanes; matrix++) {
    for (int i = 0; i < work->job->operand_count; i++)
      task.at[i] = (char *)operand_address(&operands[i], work->bound) + matrix * bytes_for_each(&operands[i]);
    routine_run(&task);
  }
}

static sn_status lapack_run(backend_device *device, const kernel *job, void *state, const bindings *bound,
                            void *scratch) {
  (void)device;
  const batch_plan *plan = state;
  const int before = threads_exchange(plan->library_threads);
  parallel_for(plan->own_threads, plan->lanes, run_lanes, &(batch_work){plan, job, bound, scratch});
  threads_exchange(before);
  return SN_OK;
}

const kernel_hooks lapack_hooks = {.supports = lapack_supports, .prepare = lapack_prepare, .run = lapack_run};
