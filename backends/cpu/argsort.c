/* A stable argsort of rows: by insertion for short ones, and by radix, a byte at a time, for the others. */
#include "base/memory.h"
#include "cpu/device.h"
#include "cpu/sort_keys.h"

enum { SHORT_ROW = 40, DIGITS = 256, SORT_COST = 64 };

/* Some bytes of an element's key above its position. A key that is too wide is sorted in several rounds, from its
 * lowest bytes up. */
typedef uint64_t entry;

typedef struct {
  const char *values;
  int64_t *positions;
  entry *scratch;
  int64_t length;
  sn_dtype dtype;
  bool descending;
  int round_bytes, position_bits;
} sort_work;

static inline void read_sized_keys(const sort_work *work, const char *row, entry *entries, int first_byte,
                                   size_t size) {
  const key_recipe recipe = key_recipe_for(work->dtype, size, work->descending);
  const int position_bits = work->position_bits;
  if (recipe.is_float && !first_byte) { /* the usual case, with nothing to decide in the loop */
    for (int64_t i = 0, length = work->length; i < length; i++)
      entries[i] = key_at(&recipe, row + (size_t)i * size) << position_bits | (uint64_t)i;
    return;
  }
  for (int64_t i = 0, length = work->length; i < length; i++) {
    uint64_t position = first_byte ? entries[i] & (((uint64_t)1 << position_bits) - 1) : (uint64_t)i;
    entries[i] = key_at(&recipe, row + position * size) >> 8 * first_byte << position_bits | position;
  }
}

static void read_keys(const sort_work *work, const char *row, entry *entries, int first_byte) {
  switch (dtype_size(work->dtype)) {
  case 1: read_sized_keys(work, row, entries, first_byte, 1); break;
  case 2: read_sized_keys(work, row, entries, first_byte, 2); break;
  case 4: read_sized_keys(work, row, entries, first_byte, 4); break;
  default: read_sized_keys(work, row, entries, first_byte, 8);
  }
}

static void insertion_sort(entry *entries, int64_t length, int position_bits) {
  for (int64_t i = 1; i < length; i++) {
    entry moving = entries[i];
    int64_t place = i;
    for (; place > 0 && entries[place - 1] >> position_bits > moving >> position_bits; place--)
      entries[place] = entries[place - 1];
    entries[place] = moving;
  }
}

/* Sorts by the top `key_bytes` of the entries, at most four, and returns whichever array holds the result. */
static entry *radix_sort(entry *entries, entry *spare, int64_t length, int key_bytes) {
  int64_t counts[4][DIGITS] = {{0}};
  for (int64_t i = 0; i < length; i++) {
    const uint32_t key = (uint32_t)(entries[i] >> 32);
    counts[0][key % DIGITS]++, counts[1][(key >> 8) % DIGITS]++;
    counts[2][(key >> 16) % DIGITS]++, counts[3][key >> 24]++;
  }
  for (int byte = 4 - key_bytes; byte < 4; byte++) {
    const int shift = 32 + 8 * byte;
    int64_t *next = counts[byte];
    if (next[(entries[0] >> shift) % DIGITS] == length) continue;
    for (int64_t digit = 0, start = 0; digit < DIGITS; digit++) {
      start += next[digit];
      next[digit] = start - next[digit];
    }
    for (int64_t i = 0; i < length; i++) {
      const entry moving = entries[i];
      spare[next[(moving >> shift) % DIGITS]++] = moving;
    }
    entry *sorted = spare;
    spare = entries;
    entries = sorted;
  }
  return entries;
}

static void sort_rows(void *context, int64_t begin, int64_t end, int thread) {
  const sort_work *work = context;
  const int64_t length = work->length;
  const int size = (int)dtype_size(work->dtype);
  entry *const own = work->scratch + 2 * length * thread, *entries = own;
  for (int64_t row = begin; row < end; row++) {
    for (int byte = 0; byte < size; byte += work->round_bytes) {
      read_keys(work, work->values + row * length * size, entries, byte);
      if (length <= SHORT_ROW)
        insertion_sort(entries, length, work->position_bits);
      else
        entries = radix_sort(entries, entries == own ? own + length : own, length, work->round_bytes);
    }
    const uint64_t mask = ((uint64_t)1 << work->position_bits) - 1;
    for (int64_t i = 0; i < length; i++) work->positions[row * length + i] = (int64_t)(entries[i] & mask);
  }
}

static int sort_threads(const backend_device *device, const sn_dims *shape) {
  return threads_for(device->threads, shape->at[0] > 1 ? SORT_COST * (double)shape_elements(shape) : 0);
}

static sn_status argsort_prepare(backend_device *device, const program *code, const kernel *job,
                                 prepared_kernel *made) {
  (void)code;
  const sn_dims *shape = &job->operands[0].shape;
  made->scratch_bytes = min_i64(sort_threads(device, shape), shape->at[0]) * 2 * shape->at[1] * (int64_t)sizeof(entry);
  return SN_OK;
}

static sn_status argsort_run(backend_device *device, const kernel *job, void *state, const bindings *bound,
                             void *scratch) {
  (void)state;
  const operand *x = &job->operands[0];
  const int round_bytes = x->shape.at[1] > UINT32_MAX ? 1 : (int)min_i64((int64_t)dtype_size(x->dtype), 4);
  sort_work work = {.values = operand_address(x, bound),
                    .positions = operand_address(&job->operands[1], bound),
                    .scratch = scratch,
                    .length = x->shape.at[1],
                    .dtype = x->dtype,
                    .descending = job->attributes.argsort.descending,
                    .round_bytes = round_bytes,
                    .position_bits = 64 - 8 * round_bytes};
  parallel_for(sort_threads(device, &x->shape), x->shape.at[0], sort_rows, &work);
  return SN_OK;
}

const kernel_hooks argsort_hooks = {.prepare = argsort_prepare, .run = argsort_run};
