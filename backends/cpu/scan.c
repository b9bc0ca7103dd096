/* Shares the sequences of a scan among the threads. */
#include "cpu/scan.h"

#include "base/memory.h"
#include "cpu/device.h"

/* Below this many columns a vector would be mostly empty. */
enum { FEWEST_COLUMNS = 8, COLUMN_MULTIPLE = 16 };

/* A task is a group of sequences from one sheet, in which they are evenly spaced. */
typedef struct {
  void (*loop)(const scan_job *job);
  scan_job first;
  int64_t size, sheet_elements, sheet_sequences, groups;
} scan_work;

static void scan_groups(void *context, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const scan_work *work = context;
  for (int64_t task = begin; task < end; task++) {
    scan_job job = work->first;
    int64_t sequence = task % work->groups * job.sequences;
    int64_t offset = (task / work->groups * work->sheet_elements + sequence * job.spacing) * work->size;
    job.to = (char *)job.to + offset;
    job.from = (const char *)job.from + offset;
    job.sequences = (int)min_i64(job.sequences, work->sheet_sequences - sequence);
    work->loop(&job);
  }
}

static sn_status scan_run(backend_device *device, const kernel *job, void *state, const bindings *bound,
                          void *scratch) {
  (void)state, (void)scratch;
  const operand *x = &job->operands[0];
  const scan_attributes *how = &job->attributes.scan;
  const scanner *loops = &ISA_PICK(device->isa, scanning)->scanners[how->reduction][x->dtype];
  const int64_t outer = x->shape.at[0], length = x->shape.at[1], inner = x->shape.at[2];
  const int64_t size = (int64_t)dtype_size(x->dtype), start = how->reverse ? (length - 1) * inner * size : 0;
  const int threads = threads_for(device->threads, 4 * (double)(outer * length * inner));
  const int64_t sheets = inner == 1 ? 1 : outer;
  scan_work work = {.loop = loops->rows,
                    .first = {.to = (char *)operand_address(&job->operands[1], bound) + start,
                              .from = (const char *)operand_address(x, bound) + start,
                              .length = length,
                              .stride = how->reverse ? -inner : inner,
                              .spacing = inner == 1 ? length : 1,
                              .sequences = SCAN_ROWS,
                              .exclusive = how->exclusive},
                    .size = size,
                    .sheet_elements = length * inner,
                    .sheet_sequences = inner == 1 ? outer : inner};
  if (inner >= FEWEST_COLUMNS) {
    int64_t groups = max_i64(divide_up(inner, SCAN_COLUMNS), divide_up(threads, outer));
    work.loop = loops->columns;
    work.first.sequences = (int)round_up(divide_up(inner, groups), COLUMN_MULTIPLE);
  }
  work.groups = divide_up(work.sheet_sequences, work.first.sequences);
  parallel_for(threads, sheets * work.groups, scan_groups, &work);
  return SN_OK;
}

const kernel_hooks scan_hooks = {.run = scan_run};
