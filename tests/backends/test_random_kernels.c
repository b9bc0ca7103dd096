/* Seeded random kernels. Only operations with one right answer take part, so results must have the twin's bits.
 * SINTER_TEST_KERNELS says how many there are of each sort. */
#include "backends/sketch.h"

enum { MOST_POINTS = 40000, MOST_OUTPUTS = 4, MOST_LOADS = 12, INDEX_RANGE = 5 };

#define PICK(draft, type, ...)                                                                                         \
  ((const type[]){__VA_ARGS__}[sketch_random(draft, sizeof((const type[]){__VA_ARGS__}) / sizeof(type))])

static bool one_in(sketch *draft, int count) { return sketch_random(draft, count) == 0; }

static sketch *random_box(const char *sort, int seed, bool reduces) {
  sketch *dice = sketch_begin(SN_DIMS(1), 0, "%s %d", sort, seed);
  sn_dims sizes = {.count = reduces + PICK(dice, int, 0, 1, 1, 2, 2, 2, 3, 3, 4, 6)};
  int64_t room = one_in(dice, 8) ? MOST_POINTS : MOST_POINTS / 8;
  for (int i = 0, first = (int)sketch_random(dice, 8); i < sizes.count; i++) {
    int64_t size =
        PICK(dice, int, 2, 2, 3, 5, 8, 10, 15, 16, 17, 31, 32, 33, 48, 64, 65, 100, 256, 1023, 1024, 1025, 2064, 35000);
    while (size > 2 && size << (sizes.count - 1 - i) > room) size /= 2;
    room /= sizes.at[(first + i) % sizes.count] = max_i64(size, 2);
  }
  axis_set reduced = reduces ? 1 + (axis_set)sketch_random(dice, (1 << sizes.count) - 1) : 0;
  sketch_free(dice);
  sketch *draft = sketch_begin(sizes, reduced, "%s %d", sort, seed);
  draft->repeated = seed % 3 == 0;
  return draft;
}

static layout random_layout(sketch *draft, bool broadcasts) {
  layout where = {0};
  if (broadcasts && one_in(draft, 2)) where.omitted = (axis_set)sketch_random(draft, 256);
  if (one_in(draft, 8)) where.flipped = (axis_set)sketch_random(draft, 256);
  if (one_in(draft, 5)) where.rotation = (int)sketch_random(draft, 4);
  if (one_in(draft, 10)) where.spacing = 1;
  if (one_in(draft, 5)) where.margin = PICK(draft, int, 1, 3, 16);
  return where;
}

static sn_dtype random_dtype(sketch *draft) {
  return one_in(draft, 2) ? SN_F32 : (sn_dtype)sketch_random(draft, DTYPE_COUNT);
}

static sn_dtype dtype_of(const sketch *draft, int value) { return draft->instructions[value].dtype; }

static int as(sketch *draft, int value, sn_dtype dtype) {
  return dtype_of(draft, value) == dtype ? value : sketch_convert(draft, OP_CAST, value, dtype);
}

static int random_index(sketch *draft) {
  return sketch_indices(draft, PICK(draft, sn_dtype, SN_I32, SN_I64), random_layout(draft, true), INDEX_RANGE);
}

static int random_leaf(sketch *draft) {
  const sn_dtype dtype = random_dtype(draft);
  const filling fill = PICK(draft, filling, FILL_SMALL, FILL_REAL, FILL_REAL, FILL_REAL, FILL_EDGES);
  layout where = random_layout(draft, true);
  if (draft->job.operand_count >= MOST_LOADS || one_in(draft, 10))
    return sketch_constant(draft, dtype, sketch_value(draft, dtype, fill));
  if (one_in(draft, 10) && draft->scalar_count < SKETCH_SCALARS)
    return sketch_scalar(draft, dtype, sketch_value(draft, dtype, fill));
  if (one_in(draft, 10)) return sketch_position(draft, PICK(draft, sn_dtype, SN_I32, SN_I64), where);
  if (!one_in(draft, 6)) return sketch_input(draft, dtype, where, fill);
  const int index = random_index(draft);
  where.index_range = INDEX_RANGE;
  return sketch_load(draft, sketch_operand(draft, dtype, where, fill), index);
}

static int random_earlier(sketch *draft) {
  const int count = draft->job.fused.instruction_count;
  if (!count || one_in(draft, 4)) return random_leaf(draft);
  return count - 1 - (int)sketch_random(draft, one_in(draft, 2) ? count : min_i64(count, 2));
}

static int random_number(sketch *draft) {
  const int value = random_earlier(draft);
  return as(draft, value, dtype_of(draft, value) == SN_BOOL ? SN_F32 : dtype_for_arithmetic(dtype_of(draft, value)));
}

static int random_operation(sketch *draft) {
  const operation op = PICK(draft, operation, OP_ADD, OP_ADD, OP_SUB, OP_SUB, OP_MUL, OP_MUL, OP_DIV, OP_DIV, OP_NEG,
                            OP_MAXIMUM, OP_MINIMUM, OP_LESS, OP_WHERE, OP_CAST);
  const int a = random_number(draft);
  if (op == OP_CAST) return as(draft, a, random_dtype(draft));
  if (op == OP_NEG) return sketch_unary(draft, op, a);
  const int b = as(draft, random_earlier(draft), dtype_of(draft, a));
  if (op != OP_WHERE) return sketch_binary(draft, op, a, b);
  return sketch_compute(
      draft, op, sketch_binary(draft, OP_LESS_EQUAL, b, as(draft, random_earlier(draft), dtype_of(draft, a))), a, b);
}

/* A float sum takes whole numbers no larger than 128, so that it is exact in any order. */
static int random_reduction(sketch *draft) {
  const reduction kind =
      PICK(draft, reduction, REDUCE_SUM, REDUCE_SUM, REDUCE_PROD, REDUCE_MAX, REDUCE_MIN, REDUCE_ARGMAX, REDUCE_ARGMIN);
  int value = random_number(draft);
  const sn_dtype dtype = dtype_of(draft, value);
  if (kind == REDUCE_SUM && dtype_is_float(dtype)) value = as(draft, as(draft, value, SN_I8), dtype);
  if (kind == REDUCE_PROD && dtype_is_float(dtype)) value = as(draft, value, SN_I32);
  value = sketch_reduce(draft, kind, value);
  if (reduction_finds_position(kind) && one_in(draft, 2)) draft->instructions[value].dtype = SN_I32;
  return value;
}

static void grow(sketch *draft, int operation_count) {
  for (int64_t i = sketch_random(draft, operation_count); i >= 0; i--) random_operation(draft);
}

static void store_some(sketch *draft, int end) {
  for (int64_t i = sketch_random(draft, MOST_OUTPUTS); i >= 0; i--)
    sketch_output(draft, i ? (int)sketch_random(draft, end) : end - 1, random_layout(draft, false));
}

static int kernel_count(void) {
  const char *asked = getenv("SINTER_TEST_KERNELS");
  return asked ? (int)strtol(asked, NULL, 10) : subject_at(0)->table->host_memory ? 400 : 60;
}

TEST(element_wise) {
  for (int seed = 0; seed < kernel_count(); seed++) {
    sketch *draft = random_box("element-wise", seed, false);
    grow(draft, 16);
    store_some(draft, draft->job.fused.instruction_count);
    sketch_check(draft);
  }
}

TEST(reductions) {
  for (int seed = 0; seed < kernel_count(); seed++) {
    sketch *draft = random_box("reduction", seed, true);
    for (int64_t i = sketch_random(draft, 4); i >= 0; i--) {
      grow(draft, 4);
      random_reduction(draft);
    }
    if (one_in(draft, 2)) grow(draft, 4);
    store_some(draft, draft->job.fused.instruction_count);
    sketch_check(draft);
  }
}

TEST(updates_in_place) {
  for (int seed = 0; seed < kernel_count(); seed++) {
    sketch *draft = random_box("update", seed, false);
    int values[3];
    for (int i = 0; i < 3; i++) sketch_input(draft, random_dtype(draft), random_layout(draft, false), FILL_REAL);
    grow(draft, 6);
    for (int i = 0; i < 3; i++) values[i] = as(draft, random_earlier(draft), draft->operands[i].dtype);
    for (int i = 0; i < 3; i++) {
      const int target = draft->job.operand_count++;
      draft->operands[target] = draft->operands[i];
      sketch_store(draft, INSTRUCTION_STORE, target, NO_ARGUMENT, values[i]);
    }
    sketch_check(draft);
  }
}

TEST(reductions_in_place) {
  for (int seed = 0; seed < kernel_count() / 2; seed++) {
    sketch *draft = random_box("reducing update", seed, true);
    const int x = sketch_input(draft, SN_F32, random_layout(draft, false), FILL_REAL);
    int value = sketch_binary(draft, OP_DIV, x, as(draft, random_earlier(draft), SN_F32));
    for (int64_t i = sketch_random(draft, 2); i >= 0; i--)
      value = sketch_binary(draft, OP_SUB, value, sketch_reduce(draft, REDUCE_MAX, value));
    const int after = sketch_binary(draft, OP_MUL, value, x), target = draft->job.operand_count++;
    draft->operands[target] = draft->operands[0];
    sketch_store(draft, INSTRUCTION_STORE, target, NO_ARGUMENT, value);
    if (one_in(draft, 2)) sketch_output(draft, after, random_layout(draft, false));
    sketch_check(draft);
  }
}

static int random_f32_leaf(sketch *draft) {
  const filling fill = one_in(draft, 8) ? FILL_EDGES : one_in(draft, 3) ? FILL_SMALL : FILL_REAL;
  if (draft->job.operand_count >= MOST_LOADS || one_in(draft, 3))
    return sketch_constant(draft, SN_F32, sketch_value(draft, SN_F32, fill));
  return sketch_input(draft, SN_F32, one_in(draft, 2) ? (layout){0} : random_layout(draft, true), fill);
}

static int random_f32(sketch *draft) {
  const int count = draft->job.fused.instruction_count;
  const int value = count - 1 - (int)sketch_random(draft, one_in(draft, 2) ? count : min_i64(count, 3));
  return one_in(draft, 3) || dtype_of(draft, value) != SN_F32 ? random_f32_leaf(draft) : value;
}

/* The next operation of a formula in f32, which mostly goes on from `last`. */
static int continue_formula(sketch *draft, int last) {
  const operation op = PICK(draft, operation, OP_ADD, OP_ADD, OP_SUB, OP_SUB, OP_SUB, OP_MUL, OP_MUL, OP_MUL, OP_DIV,
                            OP_NEG, OP_ABS, OP_SQRT, OP_MAXIMUM, OP_MINIMUM, OP_WHERE, OP_CAST);
  int a = one_in(draft, 4) ? random_f32(draft) : last, b = one_in(draft, 12) ? a : random_f32(draft);
  if (op == OP_SQRT) return sketch_unary(draft, op, sketch_unary(draft, OP_ABS, a));
  if (op == OP_NEG || op == OP_ABS) return sketch_unary(draft, op, a);
  if (op == OP_MAXIMUM && one_in(draft, 2))
    return sketch_binary(draft, op, a, sketch_constant(draft, SN_F32, (scalar){0}));
  if (op == OP_WHERE && draft->job.operand_count < MOST_LOADS && one_in(draft, 2)) {
    const layout where = {.omitted = one_in(draft, 2) ? 255 : 1U << (draft->job.fused.rank - 1)};
    return sketch_compute(draft, op, sketch_input(draft, SN_BOOL, where, FILL_SMALL), a, b);
  }
  if (one_in(draft, 2)) last = a, a = b, b = last;
  if (op != OP_WHERE && op != OP_CAST) return sketch_binary(draft, op, a, b);
  const int test = sketch_binary(draft, PICK(draft, operation, OP_EQUAL, OP_NOT_EQUAL, OP_LESS, OP_LESS_EQUAL), a, b);
  if (op == OP_CAST) return as(draft, test, SN_F32);
  const int chosen = random_f32(draft);
  return sketch_compute(draft, op, test, chosen, random_f32(draft));
}

/* Long formulas in f32 over long rows, which the CPU runs as chains. Some update their inputs, and some reduce. */
TEST(long_formulas) {
  const sn_dims shapes[] = {SN_DIMS(64),     SN_DIMS(1000),    SN_DIMS(20003),
                            SN_DIMS(5, 208), SN_DIMS(35, 100), SN_DIMS(3, 2064)};
  for (int seed = 0; seed < kernel_count(); seed++) {
    const sn_dims shape = shapes[seed % (int)COUNT_OF(shapes)];
    const bool reduces = seed % 5 == 0;
    sketch *draft = sketch_begin(shape, reduces ? 1U << (shape.count - 1) : 0, "formula %d", seed);
    int values[3], last = 0;
    for (int i = 0; i < 3; i++) last = sketch_input(draft, SN_F32, (layout){0}, FILL_REAL);
    for (int i = 0; i < 3; i++) {
      for (int64_t left = sketch_random(draft, one_in(draft, 8) ? 20 : 6); left >= 0; left--)
        last = continue_formula(draft, last);
      values[i] = last;
      if (reduces && i < 2) last = sketch_binary(draft, OP_SUB, last, sketch_reduce(draft, REDUCE_MAX, last));
    }
    for (int i = 0; i < 3; i++) {
      if (reduces || one_in(draft, 3)) {
        sketch_output(draft, values[i], (layout){0});
        continue;
      }
      draft->operands[draft->job.operand_count] = draft->operands[i];
      sketch_store(draft, INSTRUCTION_STORE, draft->job.operand_count++, NO_ARGUMENT, values[i]);
    }
    sketch_check(draft);
  }
}

TEST(scatters) {
  for (int seed = 0; seed < kernel_count(); seed++) {
    sketch *draft = random_box("scatter", seed, false);
    const sn_dtype dtype = random_dtype(draft);
    const int value = sketch_input(draft, dtype, random_layout(draft, true), FILL_SMALL);
    const bool adds = one_in(draft, 2);
    const int index = adds && one_in(draft, 4) ? NO_ARGUMENT : random_index(draft);
    layout where = random_layout(draft, true);
    where.index_range = index == NO_ARGUMENT ? 0 : INDEX_RANGE;
    sketch_store(draft, adds ? INSTRUCTION_STORE_ADD : INSTRUCTION_STORE,
                 sketch_operand(draft, dtype, where, FILL_SMALL), index, value);
    if (one_in(draft, 4)) sketch_output(draft, value, random_layout(draft, false));
    sketch_check(draft);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(element_wise),     cmocka_unit_test(reductions),
                                     cmocka_unit_test(updates_in_place), cmocka_unit_test(reductions_in_place),
                                     cmocka_unit_test(long_formulas),    cmocka_unit_test(scatters)};
  return cmocka_run_group_tests(tests, open_subjects, close_subjects);
}
