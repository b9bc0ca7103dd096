#include "plan/structure/sizes.h"

enum { SLACK = 4, MOST_NUMBERS = 2 * (1 + KERNEL_MAX_AXES) + 2 * SN_MAX_RANK + 1 + KERNEL_MAX_AXES };

typedef enum { FACT_PRODUCT, FACT_SUM, FACT_LESS, FACT_CAST, FACT_FOLLOW } fact_kind;

/* One step of the planner's arithmetic. */
typedef struct {
  union {
    int64_t word;
    struct {
      uint8_t kind, argument_count, result_count;
      uint8_t outcome;     /* of a comparison, or of following a view */
      uint8_t settings[4]; /* two dtypes, or the ranks of a box and a view */
    };
  };
  int64_t numbers[MOST_NUMBERS]; /* the arguments, then the results */
} fact;

static size_range class_of(int64_t size) {
  if (size == 0 || size == 1) return (size_range){size, size};
  return size < 0 ? (size_range){INT64_MIN, -1} : (size_range){2, INT64_MAX};
}

/* Unless `may_be_new`, the number must have come from the trace or from the log, or no other shape could give it. */
static symbol symbol_of(size_log *log, int64_t size, bool may_be_new) {
  if (log->status != SN_OK) return 0;
  int number = intern(&log->symbols, &size, 1);
  if (number >= 0 && (size_t)number < log->guard->ranges.count) return number;
  if (number < 0 || !array_push(&log->guard->ranges, class_of(size)))
    log->status = SN_ERROR_MEMORY;
  else if (!may_be_new)
    log->status = fail(SN_ERROR_UNSUPPORTED, "the planner has lost track of the size %lld", (long long)size);
  return log->status == SN_OK ? number : 0;
}

void size_log_begin(size_log *log, size_guard *guard) {
  log->guard = guard;
  symbol_of(log, 0, true);
  symbol_of(log, 1, true);
}

void size_log_free(size_log *log) {
  intern_free(&log->symbols);
  intern_free(&log->facts);
}

symbol size_symbol(size_log *log, int64_t size) { return (uint64_t)size <= 1 ? size : symbol_of(log, size, false); }

void size_given(size_log *log, int64_t size) {
  symbol name = (uint64_t)size <= 1 ? size : symbol_of(log, size, true);
  if (log->status == SN_OK && !array_push(&log->guard->givens, (uint32_t)name)) log->status = SN_ERROR_MEMORY;
}

/* Layers repeat their arithmetic, so few facts are new. */
static void note(size_log *log, const fact *step) {
  size_guard *guard = log->guard;
  size_t count = (size_t)step->argument_count + step->result_count;
  int known = log->facts.count,
      number = log->status == SN_OK ? intern(&log->facts, (const int64_t *)step, 1 + count) : 0;
  if (log->status != SN_OK || (number >= 0 && number < known)) return;
  if (number < 0 || !array_reserve(&guard->facts, guard->facts.count + 1 + count)) {
    log->status = SN_ERROR_MEMORY;
    return;
  }
  guard->facts.at[guard->facts.count++] = step->word;
  for (size_t i = 0; i < count; i++)
    guard->facts.at[guard->facts.count++] = symbol_of(log, step->numbers[i], i >= step->argument_count);
}

static void begin_fact(fact *step, fact_kind kind, int argument_count) {
  step->word = 0;
  step->kind = (uint8_t)kind;
  step->argument_count = (uint8_t)argument_count;
}

static int64_t *put(int64_t *to, const int64_t *numbers, int count) {
  for (int i = 0; i < count; i++) to[i] = numbers[i];
  return to + count;
}

static void put_followed(fact *step, follow_result outcome, const space *box, const access_map *inner) {
  int64_t *first = step->numbers + step->argument_count, *end = first;
  if (outcome == SPLIT) end = put(end, box->sizes, box->rank);
  if (outcome == FOLLOWED) end = put(put(end, &inner->offset, 1), inner->strides, box->rank);
  /* Which axis was split decides which are reduced afterwards, so it is part of the outcome. */
  int axis = 0;
  while (outcome == SPLIT && box->sizes[axis] == step->numbers[axis]) axis++;
  step->outcome = (uint8_t)(outcome | axis << 2);
  step->result_count = (uint8_t)(end - first);
}

static void redo_follow(fact *step) {
  space box = {.rank = step->settings[0]};
  view window = {.shape = {.count = step->settings[1]}};
  access_map outer = {0}, inner = {0};
  const int64_t *next = step->numbers;
  for (int k = 0; k < box.rank; k++) box.sizes[k] = *next++;
  for (int k = 0; k < box.rank; k++) outer.strides[k] = *next++;
  for (int i = 0; i < window.shape.count; i++) window.shape.at[i] = *next++;
  for (int i = 0; i < window.shape.count; i++) window.strides[i] = *next++;
  outer.offset = *next++;
  window.offset = *next;
  put_followed(step, follow_view(&box, &outer, &window, &inner), &box, &inner);
}

/* Sets the outcome and the results from the arguments. The outcome of arithmetic is whether it overflowed. */
static inline void compute(fact *step) {
  int64_t *numbers = step->numbers;
  step->result_count = step->kind != FACT_LESS;
  switch ((fact_kind)step->kind) {
  case FACT_PRODUCT: step->outcome = __builtin_mul_overflow(numbers[0], numbers[1], &numbers[2]); break;
  case FACT_SUM: step->outcome = __builtin_add_overflow(numbers[0], numbers[1], &numbers[2]); break;
  case FACT_LESS: step->outcome = numbers[0] < numbers[1]; break;
  case FACT_CAST:
    numbers[1] = scalar_cast((scalar){.i64 = numbers[0]}, (sn_dtype)step->settings[0], (sn_dtype)step->settings[1]).i64;
    break;
  case FACT_FOLLOW: redo_follow(step); break;
  }
}

static inline void do_pair(size_log *log, fact *step, fact_kind kind, int64_t a, int64_t b) {
  begin_fact(step, kind, 2);
  step->numbers[0] = a;
  step->numbers[1] = b;
  compute(step);
  note(log, step);
}

int64_t size_product(size_log *log, int64_t a, int64_t b) {
  if ((uint64_t)a <= 1 || (uint64_t)b <= 1) return a * b;
  fact step;
  do_pair(log, &step, FACT_PRODUCT, a, b);
  return step.numbers[2];
}

int64_t size_sum(size_log *log, int64_t a, int64_t b) {
  if (!a || !b) return a + b;
  fact step;
  do_pair(log, &step, FACT_SUM, a, b);
  return step.numbers[2];
}

bool size_less(size_log *log, int64_t a, int64_t b) {
  if (a == b) return false;
  fact step;
  do_pair(log, &step, FACT_LESS, a, b);
  return step.outcome;
}

int64_t size_cast(size_log *log, int64_t bits, sn_dtype from, sn_dtype to) {
  fact step;
  begin_fact(&step, FACT_CAST, 1);
  step.settings[0] = (uint8_t)from;
  step.settings[1] = (uint8_t)to;
  step.numbers[0] = bits;
  compute(&step);
  note(log, &step);
  return step.numbers[1];
}

/* One fact covers the whole of it, since every number on the way would be a symbol that could equal another by chance.
 */
follow_result size_follow(size_log *log, space *box, const access_map *outer, const view *window, access_map *inner) {
  fact step;
  int rank = window->shape.count;
  int64_t *end = put(put(step.numbers, box->sizes, box->rank), outer->strides, box->rank);
  end = put(put(end, window->shape.at, rank), window->strides, rank);
  end = put(put(end, &outer->offset, 1), &window->offset, 1);
  begin_fact(&step, FACT_FOLLOW, (int)(end - step.numbers));
  step.settings[0] = (uint8_t)box->rank;
  step.settings[1] = (uint8_t)rank;
  follow_result outcome = follow_view(box, outer, window, inner);
  put_followed(&step, outcome, box, inner);
  note(log, &step);
  return outcome;
}

void size_confine(size_log *log, int64_t size, int64_t low, int64_t high) {
  symbol name = size_symbol(log, size);
  if (log->status != SN_OK) return;
  size_range *range = &log->guard->ranges.at[name];
  *range = (size_range){max_i64(range->low, low), min_i64(range->high, high)};
}

bool size_is_large(size_log *log, int64_t size, int64_t threshold) {
  bool large = size > threshold;
  size_confine(log, size, large ? threshold / SLACK : INT64_MIN, large ? INT64_MAX : threshold * SLACK);
  return large;
}

/* A symbol above 1 never has the value 0, so that marks one that has no value yet. */
static inline bool bind(const size_guard *guard, int64_t *values, symbol name, int64_t value) {
  if (values[name] || !name) return values[name] == value;
  values[name] = value;
  return value >= guard->ranges.at[name].low && value <= guard->ranges.at[name].high;
}

bool size_guard_check(const size_guard *guard, const int64_t *givens, size_t count, const int64_t *more,
                      int64_t *values) {
  memset(values, 0, guard->ranges.count * sizeof *values);
  for (size_t i = 0; i < guard->givens.count; i++)
    if (!bind(guard, values, guard->givens.at[i], i < count ? givens[i] : more[i - count])) return false;
  values[1] = 1;
  for (const int64_t *next = guard->facts.at; next != guard->facts.at + guard->facts.count;) {
    fact step;
    int64_t header = step.word = *next++;
    for (int i = 0; i < step.argument_count; i++) step.numbers[i] = values[*next++];
    compute(&step);
    if (step.word != header) return false;
    for (int i = 0; i < step.result_count; i++)
      if (!bind(guard, values, *next++, step.numbers[step.argument_count + i])) return false;
  }
  return true;
}
