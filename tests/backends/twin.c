#include "backends/twin.h"

#include <math.h>
#include <stdlib.h>

static const operation combining[] = {OP_ADD, OP_MUL, OP_MAXIMUM, OP_MINIMUM};

static scalar read_element(const operand *memory, const bindings *bound, int64_t element) {
  scalar value = {0};
  const size_t size = dtype_size(memory->dtype);
  memcpy(&value, (char *)bound->slots[memory->slot] + (memory->offset + element * (int64_t)size), size);
  return value;
}

static void write_element(const operand *memory, const bindings *bound, int64_t element, scalar value) {
  const size_t size = dtype_size(memory->dtype);
  memcpy((char *)bound->slots[memory->slot] + (memory->offset + element * (int64_t)size), &value, size);
}

static bool is_nan(scalar value, sn_dtype dtype) { return isnan(scalar_to_double(value, dtype)); }

static bool is_less(scalar a, scalar b, sn_dtype dtype) {
  if (dtype_size(dtype) < 8) return scalar_to_double(a, dtype) < scalar_to_double(b, dtype);
  return twin_compute(OP_LESS, dtype, SN_BOOL, (scalar[]){a, b}).u8;
}

typedef struct {
  reduction kind;
  sn_dtype dtype;
  scalar value;
  long double precise;
  int64_t count, position;
} running;

static running start_running(reduction kind, sn_dtype dtype) {
  return (running){kind, dtype, reduction_identity(kind, dtype), kind == REDUCE_PROD, 0, 0};
}

static void take(running *total, scalar x) {
  const sn_dtype dtype = total->dtype;
  if (reduction_finds_position(total->kind)) {
    bool beyond = total->kind == REDUCE_ARGMAX ? is_less(total->value, x, dtype) : is_less(x, total->value, dtype);
    if (!is_nan(total->value, dtype) && (beyond || is_nan(x, dtype))) total->value = x, total->position = total->count;
  } else if (total->kind <= REDUCE_PROD && dtype_is_float(dtype)) {
    double number = scalar_to_double(x, dtype);
    total->precise = total->kind == REDUCE_SUM ? total->precise + number : total->precise * number;
    total->value = scalar_from_double((double)total->precise, dtype);
  } else {
    total->value = twin_compute(combining[total->kind], dtype, dtype, (scalar[]){total->value, x});
  }
  total->count++;
}

static scalar add_stored(scalar a, scalar b, sn_dtype dtype) {
  sn_dtype wide = dtype_for_arithmetic(dtype);
  const scalar both[] = {scalar_cast(a, dtype, wide), scalar_cast(b, dtype, wide)};
  return scalar_cast(twin_compute(dtype == SN_BOOL ? OP_OR : OP_ADD, wide, wide, both), wide, dtype);
}

typedef struct {
  const kernel *job;
  const bindings *bound;
  int64_t point[KERNEL_MAX_AXES];
  scalar values[KERNEL_MAX_INSTRUCTIONS];
  running totals[KERNEL_MAX_INSTRUCTIONS];
} evaluation;

static int64_t element_of(const evaluation *state, const instruction *code) {
  const operand *memory = &state->job->operands[code->source];
  int64_t element = 0;
  for (int axis = 0; axis < state->job->fused.rank; axis++) element += state->point[axis] * memory->strides[axis];
  if (code->kind == INSTRUCTION_POSITION) return memory->offset + element;
  const int index = code->arguments[0];
  if (index == NO_ARGUMENT) return element;
  scalar position = scalar_cast(state->values[index], state->job->fused.instructions[index].dtype, SN_I64);
  return element + position.i64 * memory->index_stride;
}

static scalar compute(const evaluation *state, const instruction *code) {
  scalar arguments[3] = {{0}};
  const int count = operations[code->op].arity;
  for (int k = 0; k < count; k++) arguments[k] = state->values[code->arguments[k]];
  return twin_compute(code->op, state->job->fused.instructions[code->arguments[count - 1]].dtype, code->dtype,
                      arguments);
}

static void store(const evaluation *state, const instruction *code) {
  const operand *memory = &state->job->operands[code->source];
  const int64_t element = element_of(state, code);
  scalar value = state->values[code->arguments[1]];
  bool later_row = false;
  for (int axis = 0; axis < state->job->fused.rank; axis++) later_row |= state->point[axis] && !memory->strides[axis];
  if (code->kind == INSTRUCTION_STORE_ADD || (code->kind == INSTRUCTION_STORE_SUM && later_row))
    value = add_stored(read_element(memory, state->bound, element), value, code->dtype);
  write_element(memory, state->bound, element, value);
}

static void run_point(evaluation *state, int stage) {
  const fused_kernel *fused = &state->job->fused;
  for (int i = 0; i < fused->instruction_count; i++) {
    const instruction *code = &fused->instructions[i];
    scalar *value = &state->values[i];
    if (code->kind == INSTRUCTION_REDUCE && code->stage == stage + 1)
      take(&state->totals[i], state->values[code->arguments[0]]);
    if (code->stage > stage) continue;
    switch (code->kind) {
    case INSTRUCTION_CONSTANT: *value = code->value; break;
    case INSTRUCTION_SCALAR: *value = state->bound->scalars[code->source]; break;
    case INSTRUCTION_POSITION: *value = scalar_from_integer(element_of(state, code), code->dtype); break;
    case INSTRUCTION_LOAD:
      *value = read_element(&state->job->operands[code->source], state->bound, element_of(state, code));
      break;
    case INSTRUCTION_COMPUTE: *value = compute(state, code); break;
    case INSTRUCTION_REDUCE:
      *value = reduction_finds_position(code->op) ? scalar_from_integer(state->totals[i].position, code->dtype)
                                                  : state->totals[i].value;
      break;
    default:
      if (stage == fused->stage_count - 1) store(state, code);
    }
  }
}

/* False once it is back at the first point. */
static bool next_point(evaluation *state, axis_set axes) {
  for (int axis = state->job->fused.rank - 1; axis >= 0; axis--) {
    if (!has_axis(axes, axis)) continue;
    if (++state->point[axis] < state->job->fused.sizes[axis]) return true;
    state->point[axis] = 0;
  }
  return false;
}

static void run_fused(const kernel *job, const bindings *bound) {
  const fused_kernel *fused = &job->fused;
  evaluation state = {.job = job, .bound = bound};
  do {
    for (int i = 0; i < fused->instruction_count; i++) {
      const instruction *code = &fused->instructions[i];
      if (code->kind == INSTRUCTION_REDUCE)
        state.totals[i] = start_running(code->op, fused->instructions[code->arguments[0]].dtype);
    }
    for (int stage = 0; stage < fused->stage_count; stage++) {
      do run_point(&state, stage);
      while (next_point(&state, fused->reduced));
    }
  } while (next_point(&state, ~fused->reduced));
}

static void run_scan(const kernel *job, const bindings *bound) {
  const operand *x = &job->operands[0];
  const scan_attributes *how = &job->attributes.scan;
  const int64_t length = x->shape.at[1], inner = x->shape.at[2];
  for (int64_t sequence = 0; sequence < x->shape.at[0] * inner; sequence++) {
    running total = start_running((reduction)how->reduction, x->dtype);
    for (int64_t i = 0; i < length; i++) {
      int64_t element = (sequence / inner * length + (how->reverse ? length - 1 - i : i)) * inner + sequence % inner;
      scalar before = total.value;
      take(&total, read_element(x, bound, element));
      write_element(&job->operands[1], bound, element, how->exclusive ? before : total.value);
    }
  }
}

typedef struct {
  const kernel *job;
  const bindings *bound;
  int64_t row_start;
} ordering;

/* qsort_r's arguments differ between systems. */
static _Thread_local ordering sorting;

static int compare_positions(const void *left, const void *right) {
  const ordering *order = &sorting;
  const operand *x = &order->job->operands[0];
  const int64_t i = *(const int64_t *)left, j = *(const int64_t *)right;
  const scalar a = read_element(x, order->bound, order->row_start + i),
               b = read_element(x, order->bound, order->row_start + j);
  int sign = is_nan(a, x->dtype) - is_nan(b, x->dtype) + is_less(b, a, x->dtype) - is_less(a, b, x->dtype);
  if (!sign) return (i > j) - (i < j);
  return order->job->attributes.argsort.descending ? -sign : sign;
}

static void run_argsort(const kernel *job, const bindings *bound) {
  const operand *out = &job->operands[1];
  const int64_t length = out->shape.at[1];
  for (int64_t row = 0; row < out->shape.at[0]; row++) {
    int64_t *positions = (int64_t *)((char *)bound->slots[out->slot] + out->offset) + row * length;
    for (int64_t i = 0; i < length; i++) positions[i] = i;
    sorting = (ordering){job, bound, row * length};
    qsort(positions, (size_t)length, sizeof *positions, compare_positions);
  }
}

void twin_run(const kernel *job, const bindings *bound) {
  (job->kind == KERNEL_SCAN ? run_scan : job->kind == KERNEL_ARGSORT ? run_argsort : run_fused)(job, bound);
}
