#include "backends/sketch.h"

#include "base/hash.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

sketch *sketch_begin(sn_dims sizes, axis_set reduced, const char *format, ...) {
  sketch *draft = calloc(1, sizeof *draft);
  assert_non_null(draft);
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(draft->name, sizeof draft->name, format, arguments);
  va_end(arguments);
  size_t length = strlen(draft->name);
  (void)snprintf(draft->name + length, sizeof draft->name - length, " %.50s reducing %#x", SHAPE_TEXT(sizes), reduced);
  draft->seed = hash_bytes(1, draft->name, strlen(draft->name));
  draft->slot_count = 1;
  draft->job.operands = draft->operands;
  draft->job.fused =
      (fused_kernel){.rank = sizes.count, .reduced = reduced, .stage_count = 1, .instructions = draft->instructions};
  for (int axis = 0; axis < sizes.count; axis++) draft->job.fused.sizes[axis] = sizes.at[axis];
  return draft;
}

void sketch_free(sketch *draft) {
  sketch_free_results(draft, draft->memory);
  free(draft);
}

static uint64_t random_bits(sketch *draft) { return hash_word(hash_word(7, ++draft->seed), 11); }

int64_t sketch_random(sketch *draft, int64_t bound) { return (int64_t)((random_bits(draft) >> 8) % (uint64_t)bound); }

static scalar edge_value(sketch *draft, sn_dtype dtype) {
  static const double floats[] = {
      0,       0.5,    1,         1.5,      2,         2.5,      3,      0.49999997,    0.99999994, 1.0000001, 1e-3,
      1e-8,    1e-30,  1e-40,     0x1p-149, 6e-8,      6.1e-5,   7,      9.5,           20,         87.5,      88.7,
      89.3,    103,    127.5,     255.9,    256,       709.5,    710.3,  745,           32768,      65504,     65520,
      1e6,     0x1p23, 8388607.5, 0x1p31,   0x1p32,    0x1p63,   0x1p64, 3.14159265359, 1e20,       1e30,      2e38,
      FLT_MAX, 1e200,  DBL_MAX,   DBL_MIN,  0x1p-1074, INFINITY, NAN};
  static const int64_t integers[] = {0,
                                     1,
                                     2,
                                     3,
                                     7,
                                     31,
                                     32,
                                     33,
                                     63,
                                     64,
                                     127,
                                     128,
                                     255,
                                     256,
                                     32768,
                                     65535,
                                     16777217,
                                     INT32_MAX,
                                     1LL << 31,
                                     1LL << 32,
                                     (1LL << 53) + 1,
                                     (1LL << 60) + (1LL << 36) + 1,
                                     INT64_MAX};
  const int sign = sketch_random(draft, 2) ? 1 : -1;
  if (dtype_is_float(dtype)) return scalar_from_double(sign * floats[sketch_random(draft, COUNT_OF(floats))], dtype);
  if (sketch_random(draft, 12) == 0) return sign > 0 ? scalar_highest(dtype) : scalar_lowest(dtype);
  return scalar_from_integer(sign * integers[sketch_random(draft, COUNT_OF(integers))], dtype);
}

scalar sketch_value(sketch *draft, sn_dtype dtype, filling fill) {
  if (dtype == SN_BOOL) return scalar_from_integer(sketch_random(draft, 2), dtype);
  switch (fill) {
  case FILL_SMALL: return scalar_from_integer(sketch_random(draft, 9) - 4, dtype);
  case FILL_SIGNS: return scalar_from_integer(2 * sketch_random(draft, 2) - 1, dtype);
  case FILL_REAL: return scalar_from_double((double)sketch_random(draft, 1LL << 50) * 0x1p-47 - 4, dtype);
  case FILL_EDGES: {
    scalar edge = edge_value(draft, dtype);
    return subjects_may_flush(dtype, edge) ? scalar_from_double(0 * scalar_to_double(edge, dtype), dtype) : edge;
  }
  default: return (scalar){.u64 = random_bits(draft) >> (64 - 8 * dtype_size(dtype))};
  }
}

/* Adds an operand whose offset is in elements, and gives the elements that it spans. */
static int64_t add_operand(sketch *draft, sn_dtype dtype, layout where) {
  const fused_kernel *fused = &draft->job.fused;
  assert_true(draft->job.operand_count < KERNEL_MAX_OPERANDS);
  operand *made = &draft->operands[draft->job.operand_count++];
  *made = (operand){.slot = NO_SLOT, .dtype = dtype, .offset = where.margin};
  int64_t stride = 1 + where.spacing, gap = where.margin;
  for (int i = 0; i < fused->rank; i++) {
    int axis = fused->rank - 1 - (i + where.rotation) % fused->rank;
    if (has_axis(where.omitted, axis)) continue;
    made->strides[axis] = has_axis(where.flipped, axis) ? -stride : stride;
    if (has_axis(where.flipped, axis)) made->offset += stride * (fused->sizes[axis] - 1);
    stride = stride * fused->sizes[axis] + gap;
    gap = 0;
  }
  made->index_stride = where.index_range ? stride : 0;
  return where.margin + stride * max_i64(where.index_range, 1);
}

void sketch_set(sketch *draft, int source, int64_t index, scalar value) {
  const size_t size = dtype_size(draft->operands[source].dtype);
  memcpy((char *)draft->memory[draft->operands[source].slot] + (size_t)index * size, &value, size);
}

int sketch_operand(sketch *draft, sn_dtype dtype, layout where, filling fill) {
  const int64_t elements = add_operand(draft, dtype, where), size = (int64_t)dtype_size(dtype);
  const int source = draft->job.operand_count - 1;
  operand *made = &draft->operands[source];
  made->slot = (int32_t)draft->slot_count++;
  made->offset *= size;
  made->end = elements * size;
  draft->slots[made->slot] = (slot_info){.bytes = made->end, .alignment = 16};
  draft->slot_dtypes[made->slot] = dtype;
  draft->memory[made->slot] = malloc((size_t)made->end);
  assert_non_null(draft->memory[made->slot]);
  for (int64_t i = 0; i < elements; i++) sketch_set(draft, source, i, sketch_value(draft, dtype, fill));
  return source;
}

static int add(sketch *draft, instruction code) {
  fused_kernel *fused = &draft->job.fused;
  for (int k = 0; k < 3; k++) {
    if (code.arguments[k] == NO_ARGUMENT) continue;
    code.varies |= draft->instructions[code.arguments[k]].varies;
    code.stage = (int)max_i64(code.stage, draft->instructions[code.arguments[k]].stage);
  }
  bool has_operand =
      code.kind == INSTRUCTION_POSITION || code.kind == INSTRUCTION_LOAD || code.kind >= INSTRUCTION_STORE;
  for (int axis = 0; axis < fused->rank && has_operand; axis++)
    code.varies |= (axis_set)(draft->operands[code.source].strides[axis] != 0) << axis;
  if (code.kind == INSTRUCTION_REDUCE) code.varies &= ~fused->reduced, code.stage++;
  fused->stage_count = (int)max_i64(fused->stage_count, code.stage + 1);
  assert_true(fused->instruction_count < KERNEL_MAX_INSTRUCTIONS);
  draft->instructions[fused->instruction_count] = code;
  return fused->instruction_count++;
}

static instruction plain(instruction_kind kind, sn_dtype dtype, int source, int first) {
  return (instruction){.kind = kind, .dtype = dtype, .source = source, .arguments = {first, NO_ARGUMENT, NO_ARGUMENT}};
}

int sketch_constant(sketch *draft, sn_dtype dtype, scalar value) {
  instruction code = plain(INSTRUCTION_CONSTANT, dtype, 0, NO_ARGUMENT);
  code.value = value;
  return add(draft, code);
}

int sketch_scalar(sketch *draft, sn_dtype dtype, scalar value) {
  assert_true(draft->scalar_count < SKETCH_SCALARS);
  draft->scalars[draft->scalar_count] = value;
  return add(draft, plain(INSTRUCTION_SCALAR, dtype, (int)draft->scalar_count++, NO_ARGUMENT));
}

int sketch_position(sketch *draft, sn_dtype dtype, layout where) {
  (void)add_operand(draft, dtype, where);
  return add(draft, plain(INSTRUCTION_POSITION, dtype, draft->job.operand_count - 1, NO_ARGUMENT));
}

int sketch_load(sketch *draft, int source, int index) {
  return add(draft, plain(INSTRUCTION_LOAD, draft->operands[source].dtype, source, index));
}

int sketch_input(sketch *draft, sn_dtype dtype, layout where, filling fill) {
  return sketch_load(draft, sketch_operand(draft, dtype, where, fill), NO_ARGUMENT);
}

int sketch_indices(sketch *draft, sn_dtype dtype, layout where, int range) {
  const int source = sketch_operand(draft, dtype, where, FILL_SMALL);
  for (int64_t i = 0; i < draft->operands[source].end / (int64_t)dtype_size(dtype); i++)
    sketch_set(draft, source, i, scalar_from_integer(sketch_random(draft, range), dtype));
  return sketch_load(draft, source, NO_ARGUMENT);
}

int sketch_convert(sketch *draft, operation op, int value, sn_dtype dtype) {
  instruction code = plain(INSTRUCTION_COMPUTE, dtype, 0, value);
  code.op = op;
  return add(draft, code);
}

int sketch_compute(sketch *draft, operation op, int a, int b, int c) {
  sn_dtype dtype = operation_compares(op) ? SN_BOOL : draft->instructions[op == OP_WHERE ? b : a].dtype;
  return add(draft, (instruction){.kind = INSTRUCTION_COMPUTE, .op = op, .dtype = dtype, .arguments = {a, b, c}});
}

int sketch_reduce(sketch *draft, reduction kind, int value) {
  sn_dtype dtype = reduction_finds_position(kind) ? SN_I64 : draft->instructions[value].dtype;
  instruction code = plain(INSTRUCTION_REDUCE, dtype, 0, value);
  code.op = kind;
  return add(draft, code);
}

void sketch_store(sketch *draft, instruction_kind kind, int source, int index, int value) {
  draft->operands[source].written = draft->slots[draft->operands[source].slot].written = true;
  instruction code = plain(kind, draft->operands[source].dtype, source, index);
  code.arguments[1] = value;
  (void)add(draft, code);
}

int sketch_output(sketch *draft, int value, layout where) {
  const axis_set reduced = draft->job.fused.reduced;
  where.omitted = draft->instructions[value].varies & reduced ? 0 : reduced;
  const int source = sketch_operand(draft, draft->instructions[value].dtype, where, FILL_SMALL);
  sketch_store(draft, INSTRUCTION_STORE, source, NO_ARGUMENT, value);
  return source;
}
