/* Every element-wise operation on every dtype that it takes. */
#include "backends/sketch.h"

#include <float.h>

static const layout dense = {0};

static bool rounds_freely(operation op) { return (op >= OP_EXP && op <= OP_ERF) || op == OP_POW || op == OP_ATAN2; }

static bool is_arithmetic(operation op, sn_dtype dtype) {
  if (op == OP_RANDOM) return dtype == SN_U64;
  return dtype_for_arithmetic(dtype) == dtype && operation_takes(op, dtype);
}

static int apply(sketch *draft, operation op, int condition, int a, int b) {
  if (op == OP_WHERE) return sketch_compute(draft, op, condition, a, b);
  return sketch_binary(draft, op, a, operations[op].arity == 2 ? b : NO_ARGUMENT);
}

static void check_operation(operation op, sn_dtype dtype) {
  static const filling fills[] = {FILL_EDGES, FILL_REAL, FILL_SMALL};
  sketch *draft = sketch_begin(SN_DIMS(operations[op].arity == 1 ? 1003 : 20011), 0, "%s of %s", operations[op].name,
                               dtype_name(dtype));
  int results[COUNT_OF(fills)];
  for (size_t i = 0; i < COUNT_OF(fills); i++) {
    int a = sketch_input(draft, dtype, dense, fills[i]);
    int b = operations[op].arity > 1 ? sketch_input(draft, dtype, dense, fills[i]) : NO_ARGUMENT;
    results[i] = apply(draft, op, op == OP_WHERE ? sketch_input(draft, SN_BOOL, dense, FILL_SMALL) : 0, a, b);
  }
  for (size_t i = 0; i < COUNT_OF(fills); i++) sketch_output(draft, results[i], dense);
  if (rounds_freely(op)) {
    draft->relative = 4 * (dtype == SN_F32 ? FLT_EPSILON : DBL_EPSILON);
    draft->absolute = 2 * (dtype == SN_F32 ? FLT_TRUE_MIN : DBL_TRUE_MIN);
  }
  sketch_check(draft);
}

TEST(arithmetic_matches_the_twin) {
  for (operation op = OP_NEG; op < OPERATION_COUNT; op++)
    for (sn_dtype dtype = 0; dtype <= SN_F64; dtype++)
      if (is_arithmetic(op, dtype)) check_operation(op, dtype);
}

TEST(casts_match_the_twin) {
  for (sn_dtype from = 0; from <= SN_F64; from++) {
    for (filling fill = FILL_EDGES; fill <= FILL_BITS; fill++) {
      sketch *draft = sketch_begin(SN_DIMS(3001), 0, "cast of %s", dtype_name(from));
      int x = sketch_input(draft, from, dense, fill);
      for (sn_dtype to = 0; to <= SN_F64; to++) {
        if (to == from) continue;
        sketch_convert(draft, OP_CAST, x, to);
        if (dtype_size(to) == dtype_size(from) && to != SN_BOOL && from != SN_BOOL)
          sketch_convert(draft, OP_BITCAST, x, to);
      }
      for (int value = x, end = draft->job.fused.instruction_count; value < end; value++)
        sketch_output(draft, value, dense);
      sketch_check(draft);
    }
  }
}

/* The known answers that come with Random123. */
TEST(the_twin_is_threefry) {
  static const uint64_t rows[][3] = {{0, 0, 0x99ba4efe6b200159U},
                                     {UINT64_MAX, UINT64_MAX, 0xbb002be71cb996fcU},
                                     {0x0370734413198a2eU, 0x85a308d3243f6a88U, 0x483df7a0c4923a9cU}};
  for (size_t i = 0; i < COUNT_OF(rows); i++)
    assert_int_equal(twin_compute(OP_RANDOM, SN_U64, SN_U64, (scalar[]){{rows[i][0]}, {rows[i][1]}}).u64, rows[i][2]);
}

/* Back ends do such neighbours at once. A branch of OP_NEG is one that they cannot. */
TEST(neighbouring_operations_round_as_they_do_alone) {
  static const operation branches[] = {OP_ADD, OP_SUB, OP_MUL, OP_NEG};
  for (operation root = OP_ADD; root <= OP_DIV; root++) {
    sketch *draft = sketch_begin(SN_DIMS(515), 0, "trees under %s", operations[root].name);
    int x[4], results[16];
    for (int i = 0; i < 4; i++) x[i] = sketch_input(draft, SN_F32, dense, FILL_REAL);
    for (int i = 0; i < 16; i++) {
      int left = apply(draft, branches[i % 4], NO_ARGUMENT, x[0], x[1]);
      results[i] = sketch_binary(draft, root, left, apply(draft, branches[i / 4], NO_ARGUMENT, x[2], x[3]));
    }
    for (int i = 0; i < 16; i++) sketch_output(draft, results[i], dense);
    sketch_check(draft);
  }
}

TEST(choices_by_a_comparison_and_bounds_of_zero) {
  for (int trial = 0; trial < 8; trial++) {
    sketch *draft = sketch_begin(SN_DIMS(2001), 0, "choice %d", trial);
    int x[4];
    for (int i = 0; i < 4; i++) x[i] = sketch_input(draft, i < 2 && trial % 2 ? SN_I32 : SN_F32, dense, FILL_EDGES);
    int chosen = sketch_compute(draft, OP_WHERE, sketch_binary(draft, OP_EQUAL + trial / 2, x[0], x[1]), x[2], x[3]);
    int zero = sketch_constant(draft, SN_F32, (scalar){.f32 = trial % 2 ? -0.0F : 0.0F});
    int bounded = sketch_binary(draft, trial < 4 ? OP_MAXIMUM : OP_MINIMUM, x[2], zero);
    sketch_output(draft, chosen, dense);
    sketch_output(draft, bounded, dense);
    sketch_check(draft);
  }
}

enum { SIDE = 37, FORMS = 4 };

/* One list of values is read along the rows, down the columns, as a whole tile, and its first as a scalar. */
static sketch *same_values_in_each_form(operation op, sn_dtype dtype) {
  const layout forms[FORMS - 1] = {{.omitted = 1}, {.omitted = 2}, {0}};
  sketch *draft = sketch_begin(SN_DIMS(SIDE, SIDE), 0, "%s in every lane", operations[op].name);
  scalar values[SIDE];
  for (int i = 0; i < SIDE; i++) values[i] = sketch_value(draft, dtype, i % 4 == 3 ? FILL_EDGES : FILL_REAL);
  int results[FORMS];
  for (int form = 0; form < FORMS; form++) {
    int x =
        form < FORMS - 1 ? sketch_input(draft, dtype, forms[form], FILL_SMALL) : sketch_scalar(draft, dtype, values[0]);
    for (int i = 0; form < FORMS - 1 && i < (form == 2 ? SIDE * SIDE : SIDE); i++)
      sketch_set(draft, form, i, values[i * (i / SIDE + 1) % SIDE]);
    results[form] = apply(draft, op, NO_ARGUMENT, x, x);
  }
  for (int form = 0; form < FORMS; form++) sketch_output(draft, results[form], dense);
  return draft;
}

TEST(a_value_has_the_same_bits_wherever_it_is_computed) {
  for (int trial = 0; trial < 2 * OPERATION_COUNT; trial++) {
    if (!rounds_freely(trial / 2)) continue;
    const sn_dtype dtype = trial % 2 ? SN_F64 : SN_F32;
    const size_t size = dtype_size(dtype);
    sketch *draft = same_values_in_each_form(trial / 2, dtype);
    for (size_t on = 0; subject_at(on); on++) {
      void *slots[SKETCH_SLOTS];
      sketch_run(draft, subject_at(on), slots);
      for (int i = 0; i < SIDE * SIDE; i++) {
        const int sources[FORMS] = {i % SIDE, i / SIDE, i * (i / SIDE + 1) % SIDE, 0};
        for (int form = 0; form < FORMS; form++)
          assert_memory_equal((char *)slots[FORMS + form] + i * size, (char *)slots[FORMS] + sources[form] * size,
                              size);
      }
      sketch_free_results(draft, slots);
    }
    sketch_free(draft);
  }
}

/* An update in place that a check guards, as an optimizer's step is. The second value is made from the first. */
TEST(one_bool_chooses_for_a_whole_kernel) {
  for (int passed = 0; passed < 2; passed++) {
    sketch *draft = sketch_begin(SN_DIMS(40003), 0, "an update whose check gave %d", passed);
    const int check = sketch_operand(draft, SN_BOOL, (layout){.omitted = 1}, FILL_SMALL);
    const int mean = sketch_operand(draft, SN_F32, dense, FILL_REAL),
              weight = sketch_operand(draft, SN_F32, dense, FILL_REAL);
    sketch_set(draft, check, 0, scalar_from_integer(passed, SN_BOOL));
    const int guard = sketch_load(draft, check, NO_ARGUMENT), old_mean = sketch_load(draft, mean, NO_ARGUMENT);
    const int old_weight = sketch_load(draft, weight, NO_ARGUMENT);
    const int sum = sketch_binary(draft, OP_ADD, old_mean, sketch_input(draft, SN_F32, dense, FILL_REAL));
    const int new_mean = sketch_compute(draft, OP_WHERE, guard, sum, old_mean);
    const int step = sketch_binary(draft, OP_SUB, old_weight, sketch_binary(draft, OP_MUL, new_mean, old_mean));
    const int new_weight = sketch_compute(draft, OP_WHERE, guard, step, old_weight);
    sketch_store(draft, INSTRUCTION_STORE, mean, NO_ARGUMENT, new_mean);
    sketch_store(draft, INSTRUCTION_STORE, weight, NO_ARGUMENT, new_weight);
    sketch_check(draft);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(arithmetic_matches_the_twin),
                                     cmocka_unit_test(casts_match_the_twin),
                                     cmocka_unit_test(the_twin_is_threefry),
                                     cmocka_unit_test(one_bool_chooses_for_a_whole_kernel),
                                     cmocka_unit_test(neighbouring_operations_round_as_they_do_alone),
                                     cmocka_unit_test(choices_by_a_comparison_and_bounds_of_zero),
                                     cmocka_unit_test(a_value_has_the_same_bits_wherever_it_is_computed)};
  return cmocka_run_group_tests(tests, open_subjects, close_subjects);
}
