/* The first few positions of a stable argsort, in one pass over each row. A heap holds the best elements so far, with
 * the worst of them on top, and an element goes in only if it beats that one. */
#include "cpu/device.h"
#include "cpu/sort_keys.h"

/* A heap that would hold more than a LEAST_SHARE of the row is slower than the radix sort. */
enum { LEAST_SHARE = 16, RUN = 32 };

typedef struct {
  uint64_t key;
  int64_t position;
} candidate;

typedef struct {
  const char *values;
  int64_t *positions;
  char *scratch;
  int64_t length, count;
  sn_dtype dtype;
  bool descending;
} selection;

static bool comes_after(candidate a, candidate b) { return a.key != b.key ? a.key > b.key : a.position > b.position; }

/* Puts `moving` in the place of the heap's element at `place`, or below it. */
static void sink(candidate *heap, int64_t count, int64_t place, candidate moving) {
  for (int64_t child = 2 * place + 1; child < count; place = child, child = 2 * place + 1) {
    child += child + 1 < count && comes_after(heap[child + 1], heap[child]);
    if (!comes_after(heap[child], moving)) break;
    heap[place] = heap[child];
  }
  heap[place] = moving;
}

/* True only if no element of the run can beat `worst`. Most runs of a long row are passed over by this test, which the
 * compiler vectorizes. */
static bool run_is_worse(const float *run, float worst, bool descending) {
  const float direction = descending ? 1 : -1;
  int worse = -1;
  for (int i = 0; i < RUN; i++) worse &= -(direction * run[i] <= direction * worst);
  return worse;
}

static inline void select_in_row(const selection *work, const char *row, candidate *heap, size_t size) {
  const key_recipe recipe = key_recipe_for(work->dtype, size, work->descending);
  const int64_t count = work->count, length = work->length;
  for (int64_t i = count; i-- > 0;) sink(heap, count, i, (candidate){key_at(&recipe, row + i * (int64_t)size), i});
  const float *floats = work->dtype == SN_F32 ? (const float *)row : NULL;
  for (int64_t first = count; first < length; first += RUN) {
    const int64_t end = min_i64(first + RUN, length);
    if (floats && end - first == RUN && run_is_worse(floats + first, floats[heap->position], work->descending))
      continue;
    for (int64_t i = first; i < end; i++) {
      const uint64_t key = key_at(&recipe, row + i * (int64_t)size);
      if (key < heap->key) sink(heap, count, 0, (candidate){key, i});
    }
  }
}

static int64_t heap_bytes(int64_t count) { return round_up(count * (int64_t)sizeof(candidate), MEMORY_ALIGNMENT); }

static void select_in_rows(void *context, int64_t begin, int64_t end, int thread) {
  const selection *work = context;
  const int64_t size = (int64_t)dtype_size(work->dtype);
  candidate *heap = (candidate *)(work->scratch + thread * heap_bytes(work->count));
  for (int64_t row = begin; row < end; row++) {
    const char *values = work->values + row * work->length * size;
    switch (size) {
    case 1: select_in_row(work, values, heap, 1); break;
    case 2: select_in_row(work, values, heap, 2); break;
    case 4: select_in_row(work, values, heap, 4); break;
    default: select_in_row(work, values, heap, 8);
    }
    for (int64_t left = work->count; left-- > 0;) {
      work->positions[row * work->count + left] = heap->position;
      sink(heap, left, 0, heap[left]);
    }
  }
}

static bool topk_supports(backend_device *device, const kernel *job) {
  (void)device;
  return job->operands[1].shape.at[1] <= max_i64(job->operands[0].shape.at[1] / LEAST_SHARE, 2);
}

static int topk_threads(const backend_device *device, const sn_dims *shape) {
  return threads_for(device->threads, shape->at[0] > 1 ? (double)shape_elements(shape) : 0);
}

static sn_status topk_prepare(backend_device *device, const program *code, const kernel *job, prepared_kernel *made) {
  (void)code;
  made->scratch_bytes = topk_threads(device, &job->operands[0].shape) * heap_bytes(job->operands[1].shape.at[1]);
  return SN_OK;
}

static sn_status topk_run(backend_device *device, const kernel *job, void *state, const bindings *bound,
                          void *scratch) {
  (void)state;
  const operand *x = &job->operands[0], *out = &job->operands[1];
  selection work = {.values = operand_address(x, bound),
                    .positions = operand_address(out, bound),
                    .scratch = scratch,
                    .length = x->shape.at[1],
                    .count = out->shape.at[1],
                    .dtype = x->dtype,
                    .descending = job->attributes.argsort.descending};
  parallel_for(topk_threads(device, &x->shape), x->shape.at[0], select_in_rows, &work);
  return SN_OK;
}

const kernel_hooks topk_hooks = {topk_supports, topk_prepare, topk_run, NULL};
