/* Reductions over every arrangement of axes, at sizes around the widths of vectors and tiles and past them. */
#include "backends/sketch.h"

#include <math.h>

static const layout dense = {0};

typedef struct {
  int64_t sizes[5];
  axis_set reduced;
} box;

static const box small_boxes[] = {
    {{2}, 1},      {{15}, 1},       {{17}, 1},       {{1025}, 1},     {{130, 10}, 2},         {{130, 10}, 1},
    {{5, 64}, 2},  {{7, 63}, 2},    {{3, 2049}, 2},  {{67, 48}, 1},   {{3, 1031}, 1},         {{700, 3}, 1},
    {{33, 35}, 3}, {{6, 9, 32}, 2}, {{9, 5, 49}, 5}, {{3, 70, 3}, 5}, {{6, 2, 7, 2, 32}, 10}, {{4, 3, 5, 3, 3}, 10}};

/* Long enough for sums to go through several levels, and for threads to share a row. */
static const box large_boxes[] = {{{150001}, 1},    {{2, 70000}, 2},    {{50000, 3}, 1}, {{1100, 160}, 1},
                                  {{150, 1100}, 2}, {{140, 3, 400}, 5}, {{130, 1100}, 1}};

static sketch *begin_box(const box *shape, const char *name, sn_dtype dtype) {
  sn_dims sizes = {0};
  for (; sizes.count < 5 && shape->sizes[sizes.count]; sizes.count++) sizes.at[sizes.count] = shape->sizes[sizes.count];
  return sketch_begin(sizes, shape->reduced, "%s of %s", name, dtype_name(dtype));
}

static void check_all_reductions(const box *shape, sn_dtype dtype, filling fill) {
  sketch *draft = begin_box(shape, "all reductions", dtype);
  int results[REDUCTION_COUNT], extremes = sketch_input(draft, dtype, dense, fill);
  results[REDUCE_SUM] = sketch_reduce(draft, REDUCE_SUM, sketch_input(draft, dtype, dense, FILL_SMALL));
  results[REDUCE_PROD] = sketch_reduce(draft, REDUCE_PROD, sketch_input(draft, dtype, dense, FILL_SIGNS));
  for (reduction kind = REDUCE_MAX; kind < REDUCTION_COUNT; kind++)
    results[kind] = sketch_reduce(draft, kind, extremes);
  int others = sketch_input(draft, dtype, dense, fill); /* with no arg reduction beside them */
  int alone[] = {sketch_reduce(draft, REDUCE_MAX, others), sketch_reduce(draft, REDUCE_MIN, others)};
  for (size_t i = 0; i < COUNT_OF(alone); i++) sketch_output(draft, alone[i], dense);
  for (reduction kind = 0; kind < REDUCTION_COUNT; kind++) sketch_output(draft, results[kind], dense);
  sketch_check(draft);
}

TEST(every_reduction_of_every_dtype) {
  static const sn_dtype dtypes[] = {SN_F32, SN_F64, SN_I32, SN_I64, SN_U64};
  for (size_t i = 0; i < COUNT_OF(small_boxes); i++)
    for (size_t k = 0; k < COUNT_OF(dtypes); k++) check_all_reductions(&small_boxes[i], dtypes[k], FILL_EDGES);
  for (size_t i = 0; i < COUNT_OF(small_boxes); i++) check_all_reductions(&small_boxes[i], SN_F32, FILL_REAL);
}

TEST(long_rows) {
  for (size_t i = 0; i < COUNT_OF(large_boxes); i++)
    check_all_reductions(&large_boxes[i], i % 3 == 2 ? SN_F64 : SN_F32, i % 2 ? FILL_SMALL : FILL_REAL);
}

TEST(zeros_keep_their_signs_in_extremes) {
  for (size_t i = 0; i < 2 * COUNT_OF(small_boxes); i++) {
    const reduction last = i % 2 ? REDUCE_MIN : REDUCE_ARGMIN;
    sketch *draft = begin_box(&small_boxes[i / 2], "zeros", SN_F32);
    int zeros = sketch_binary(draft, OP_MUL, sketch_input(draft, SN_F32, dense, FILL_SIGNS),
                              sketch_constant(draft, SN_F32, (scalar){0}));
    for (reduction kind = REDUCE_MAX; kind <= last; kind++) sketch_reduce(draft, kind, zeros);
    for (reduction kind = REDUCE_MAX; kind <= last; kind++)
      sketch_output(draft, zeros + 1 + (int)(kind - REDUCE_MAX), dense);
    sketch_check(draft);
  }
}

static sketch *softmax(const box *shape) {
  sketch *draft = begin_box(shape, "softmax", SN_F32);
  int x = sketch_input(draft, SN_F32, dense, FILL_REAL), largest = sketch_reduce(draft, REDUCE_MAX, x);
  int powers = sketch_unary(draft, OP_EXP, sketch_binary(draft, OP_SUB, x, largest));
  int total = sketch_reduce(draft, REDUCE_SUM, powers);
  sketch_output(draft, sketch_binary(draft, OP_DIV, powers, total), dense);
  sketch_output(draft, largest, dense);
  sketch_output(draft, total, dense);
  draft->relative = 2e-6;
  return draft;
}

TEST(several_passes_over_a_row) {
  sketch_check(softmax(&(box){{700, 1056}, 1}));
  for (size_t i = 0; i < COUNT_OF(small_boxes); i++) sketch_check(softmax(&small_boxes[i]));
  for (size_t i = 0; i < COUNT_OF(large_boxes); i++) sketch_check(softmax(&large_boxes[i]));
}

/* Added one at a time in f32, 0.1 is off by percents after a million terms, and 1 stalls at 2^24. */
TEST(long_sums_stay_accurate) {
  static const box boxes[] = {{{25000000}, 1}, {{25000000, 2}, 1}, {{3, 25000000}, 2}, {{25000000, 16}, 1}};
  for (size_t i = 0; i < 2 * COUNT_OF(boxes); i++) {
    const box *shape = &boxes[i / 2];
    const sn_dtype dtype = i % 2 ? SN_F64 : SN_F32;
    const scalar tenth = scalar_from_double(0.1, dtype);
    sketch *draft = begin_box(shape, "long sum", dtype);
    int x = sketch_input(draft, dtype, (layout){.omitted = shape->reduced}, FILL_SMALL);
    const int64_t rows = draft->slots[1].bytes / (int64_t)dtype_size(dtype);
    for (int64_t row = 0; row < rows; row++) sketch_set(draft, 0, row, tenth);
    sketch_output(draft, sketch_reduce(draft, REDUCE_SUM, x), dense);
    for (size_t on = 0; subject_at(on); on++) {
      void *slots[SKETCH_SLOTS];
      sketch_run(draft, subject_at(on), slots);
      for (int64_t row = 0; row < rows; row++) {
        double sum = i % 2 ? ((double *)slots[2])[row] : ((float *)slots[2])[row];
        double error = fabs(sum / (25e6 * scalar_to_double(tenth, dtype)) - 1);
        if (!(error < (i % 2 ? 4e-15 : 2e-6))) fail_test("%s: off by %g", draft->name, error);
      }
      sketch_free_results(draft, slots);
    }
    sketch_free(draft);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(every_reduction_of_every_dtype), cmocka_unit_test(long_rows),
                                     cmocka_unit_test(zeros_keep_their_signs_in_extremes),
                                     cmocka_unit_test(several_passes_over_a_row),
                                     cmocka_unit_test(long_sums_stay_accurate)};
  return cmocka_run_group_tests(tests, open_subjects, close_subjects);
}
