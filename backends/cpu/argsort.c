/* A stable argsort of rows: by insertion for short ones, and by radix, a byte at a time, for the others. */
#include "base/memory.h"
#include "cpu/device.h"

enum { SHORT_ROW = 40, DIGITS = 256, SORT_COST = 64 };

/* Keys compare as unsigned numbers in the order that is asked for. */
typedef struct {
  uint64_t key;
  int64_t position;
} entry;

typedef struct {
  const char *values;
  int64_t *positions;
  entry *scratch;
  int64_t length;
  sn_dtype dtype;
  bool descending;
} sort_work;

static inline uint64_t float_key(uint64_t bits, uint64_t sign, uint64_t infinity) {
  uint64_t magnitude = bits & ~sign;
  if (magnitude > infinity) return sign | (sign - 1);
  return bits & sign ? sign - magnitude : sign + magnitude;
}

static inline void read_sized_keys(const sort_work *work, const char *row, entry *entries, size_t size) {
  const uint64_t sign = (uint64_t)1 << (8 * size - 1), infinity = scalar_highest(work->dtype).u64;
  const uint64_t reversal = work->descending ? sign | (sign - 1) : 0;
  const uint64_t shift = work->dtype == SN_BOOL || dtype_is_unsigned(work->dtype) ? 0 : sign;
  const bool is_float = dtype_is_float(work->dtype);
  for (int64_t i = 0; i < work->length; i++) {
    uint64_t bits = 0;
    memcpy(&bits, row + (size_t)i * size, size);
    entries[i] = (entry){(is_float ? float_key(bits, sign, infinity) : bits ^ shift) ^ reversal, i};
  }
}

static void read_keys(const sort_work *work, const char *row, entry *entries) {
  switch (dtype_size(work->dtype)) {
  case 1: read_sized_keys(work, row, entries, 1); break;
  case 2: read_sized_keys(work, row, entries, 2); break;
  case 4: read_sized_keys(work, row, entries, 4); break;
  default: read_sized_keys(work, row, entries, 8);
  }
}

static void insertion_sort(entry *entries, int64_t length) {
  for (int64_t i = 1; i < length; i++) {
    entry moving = entries[i];
    int64_t place = i;
    for (; place > 0 && entries[place - 1].key > moving.key; place--) entries[place] = entries[place - 1];
    entries[place] = moving;
  }
}

/* Returns whichever of the two arrays holds the result. */
static entry *radix_sort(entry *entries, entry *spare, int64_t length, size_t key_bytes) {
  int64_t counts[sizeof(uint64_t)][DIGITS];
  memset(counts, 0, key_bytes * sizeof counts[0]);
  for (int64_t i = 0; i < length; i++) {
    uint64_t key = entries[i].key;
    for (size_t byte = 0; byte < key_bytes; byte++, key /= DIGITS) counts[byte][key % DIGITS]++;
  }
  for (size_t byte = 0; byte < key_bytes; byte++) {
    int64_t *next = counts[byte];
    if (next[(entries[0].key >> 8 * byte) % DIGITS] == length) continue;
    for (int64_t digit = 0, start = 0; digit < DIGITS; digit++) {
      start += next[digit];
      next[digit] = start - next[digit];
    }
    for (int64_t i = 0; i < length; i++) spare[next[(entries[i].key >> 8 * byte) % DIGITS]++] = entries[i];
    entry *sorted = spare;
    spare = entries;
    entries = sorted;
  }
  return entries;
}

static void sort_rows(void *context, int64_t begin, int64_t end, int thread) {
  const sort_work *work = context;
  const int64_t length = work->length;
  const size_t size = dtype_size(work->dtype);
  for (int64_t row = begin; row < end; row++) {
    entry *entries = work->scratch + 2 * length * thread;
    read_keys(work, work->values + (size_t)(row * length) * size, entries);
    if (length <= SHORT_ROW)
      insertion_sort(entries, length);
    else
      entries = radix_sort(entries, entries + length, length, size);
    for (int64_t i = 0; i < length; i++) work->positions[row * length + i] = entries[i].position;
  }
}

static int sort_threads(const backend_device *device, const sn_dims *shape) {
  return threads_for(device->threads, shape->at[0] > 1 ? SORT_COST * (double)shape_elements(shape) : 0);
}

static sn_status argsort_prepare(backend_device *device, const program *code, const kernel *job, void **state,
                                 int64_t *scratch_bytes) {
  (void)code, (void)state;
  const sn_dims *shape = &job->operands[0].shape;
  *scratch_bytes = min_i64(sort_threads(device, shape), shape->at[0]) * 2 * shape->at[1] * (int64_t)sizeof(entry);
  return SN_OK;
}

static sn_status argsort_run(backend_device *device, const kernel *job, void *state, const bindings *bound,
                             void *scratch) {
  (void)state;
  const operand *x = &job->operands[0];
  sort_work work = {.values = operand_address(x, bound),
                    .positions = operand_address(&job->operands[1], bound),
                    .scratch = scratch,
                    .length = x->shape.at[1],
                    .dtype = x->dtype,
                    .descending = job->attributes.argsort.descending};
  parallel_for(sort_threads(device, &x->shape), x->shape.at[0], sort_rows, &work);
  return SN_OK;
}

const kernel_hooks argsort_hooks = {.prepare = argsort_prepare, .run = argsort_run};
