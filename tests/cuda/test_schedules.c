/* Each way of sharing out a kernel's work, against the plain twin. Every row also pins the way that it is meant to
 * reach. The sizes suit the emulator's GPU of one processor; on a real one the same rows check only the results. */
#include "backends/sketch.h"
#include "cuda/emulation.h"
#include "emitter/schedule.h"

#include <stdio.h>

static const layout dense = {0};
static bool emulated;
static filling input_filling = FILL_SMALL;

static int as(sketch *draft, int value, sn_dtype dtype) {
  return draft->instructions[value].dtype == dtype ? value : sketch_convert(draft, OP_CAST, value, dtype);
}

static int input(sketch *draft, sn_dtype dtype, layout where) {
  return as(draft, sketch_input(draft, dtype, where, input_filling), dtype_for_arithmetic(dtype));
}

static void biased(sketch *draft, sn_dtype dtype) {
  int sum = sketch_binary(draft, OP_ADD, input(draft, dtype, dense), input(draft, dtype, (layout){.omitted = 1}));
  sketch_output(draft, as(draft, sum, dtype), dense);
}

/* The second input has subnormal and huge numbers too. */
static void inverted(sketch *draft, sn_dtype dtype) {
  int one = sketch_constant(draft, dtype, (scalar){.f32 = 1});
  sketch_output(draft, sketch_binary(draft, OP_DIV, one, sketch_input(draft, dtype, dense, FILL_REAL)), dense);
  sketch_output(draft, sketch_binary(draft, OP_DIV, one, sketch_input(draft, dtype, dense, FILL_BITS)), dense);
}

static void transposed(sketch *draft, sn_dtype dtype) {
  int sum = sketch_binary(draft, OP_SUB, input(draft, dtype, (layout){.rotation = 1}), input(draft, dtype, dense));
  sketch_output(draft, as(draft, sum, dtype), dense);
}

static void gathered(sketch *draft, sn_dtype dtype) {
  int first = sketch_indices(draft, SN_I64, (layout){.omitted = 2}, 7);
  int rows = sketch_operand(draft, dtype, (layout){.omitted = 1, .index_range = 7}, FILL_REAL);
  sketch_output(draft, sketch_load(draft, rows, first), dense);
}

static void scattered(sketch *draft, sn_dtype dtype) {
  int index = sketch_indices(draft, SN_I32, (layout){.omitted = 2}, 7);
  int value = sketch_input(draft, dtype, dense, FILL_SIGNS);
  int rows = sketch_operand(draft, dtype, (layout){.omitted = 1, .index_range = 7}, FILL_SMALL);
  sketch_store(draft, INSTRUCTION_STORE_ADD, rows, index, value);
}

static void scattered_in_any_order(sketch *draft, sn_dtype dtype) {
  draft->any_order = true;
  scattered(draft, dtype);
}

static void summed(sketch *draft, sn_dtype dtype) {
  int x = input(draft, dtype, dense), sum = sketch_reduce(draft, REDUCE_SUM, x);
  int scattered_values = as(draft, sketch_input(draft, dtype, dense, FILL_REAL), dtype_for_arithmetic(dtype));
  int position = sketch_reduce(draft, REDUCE_ARGMAX, scattered_values);
  sketch_output(draft, sum, dense);
  sketch_output(draft, position, dense);
}

/* Softmax's three passes, in arithmetic that is exact in any order, with a weight that all rows share. */
static void normalized(sketch *draft, sn_dtype dtype) {
  const axis_set kept = ~draft->job.fused.reduced;
  int x = input(draft, dtype, dense), shifted = sketch_binary(draft, OP_SUB, x, sketch_reduce(draft, REDUCE_MAX, x));
  int sum = sketch_reduce(draft, REDUCE_SUM, shifted);
  int weighted = sketch_binary(draft, OP_MUL, shifted, input(draft, dtype, (layout){.omitted = kept}));
  int y = as(draft, sketch_binary(draft, OP_DIV, weighted, sum), dtype);
  sketch_output(draft, sum, dense);
  sketch_output(draft, y, dense);
}

/* Nothing sums its costly value, so the twin's result is the only right one. */
static void with_costly_value(sketch *draft, sn_dtype dtype) {
  int x = input(draft, dtype, dense), shifted = sketch_binary(draft, OP_SUB, x, sketch_reduce(draft, REDUCE_MIN, x));
  int costly = sketch_binary(draft, OP_FMOD, shifted, sketch_constant(draft, SN_F32, (scalar){.f32 = 3}));
  sketch_output(draft, sketch_binary(draft, OP_DIV, costly, sketch_reduce(draft, REDUCE_SUM, costly)), dense);
}

/* As batch norm's backward pass at a residual connection: the first pass stores a sum that the second needs too. */
static void stored_and_used_again(sketch *draft, sn_dtype dtype) {
  int x = as(draft, sketch_binary(draft, OP_ADD, input(draft, dtype, dense), input(draft, dtype, dense)), dtype);
  int wide = as(draft, x, SN_F32), centred = sketch_binary(draft, OP_SUB, wide, sketch_reduce(draft, REDUCE_MAX, wide));
  sketch_output(draft, x, dense);
  sketch_output(draft, centred, dense);
}

/* As a norm's backward pass, which also makes the gradients of its weight and bias. */
static void summed_over_rows(sketch *draft, sn_dtype dtype) {
  const layout column = {.omitted = ~draft->job.fused.reduced};
  int x = input(draft, dtype, dense), y = sketch_binary(draft, OP_SUB, x, sketch_reduce(draft, REDUCE_MAX, x));
  int late = sketch_binary(draft, OP_MUL, y, input(draft, dtype, dense));
  sketch_output(draft, late, dense);
  sketch_store(draft, INSTRUCTION_STORE_SUM, sketch_operand(draft, SN_F32, column, FILL_SMALL), NO_ARGUMENT, x);
  sketch_store(draft, INSTRUCTION_STORE_SUM, sketch_operand(draft, SN_F32, column, FILL_SMALL), NO_ARGUMENT, late);
}

typedef struct {
  void (*build)(sketch *draft, sn_dtype dtype);
  sn_dtype dtype;
  axis_set reduced;
  sn_dims sizes;
  const char *way;
} row;

static const row rows[] = {
    {biased, SN_F32, 0, {2, {3, 12}}, "map x4"},
    {biased, SN_BF16, 0, {2, {301, 136}}, "map x8"},
    {biased, SN_U8, 0, {2, {301, 35}}, "map x1"},
    {inverted, SN_F32, 0, {2, {301, 136}}, "map x4"},
    {gathered, SN_F16, 0, {2, {50, 64}}, "map x8"},
    {transposed, SN_F32, 0, {2, {260, 292}}, "tiles x4"},
    {transposed, SN_BF16, 0, {3, {3, 45, 40}}, "tiles x8"},
    {transposed, SN_F64, 0, {2, {17, 67}}, "tiles x1"},
    {scattered, SN_F32, 0, {2, {101, 40}}, "ordered x1 loop"},
    {scattered_in_any_order, SN_F32, 0, {2, {101, 40}}, "map x4"},
    {scattered_in_any_order, SN_F16, 0, {2, {101, 40}}, "map x8"},
    {scattered_in_any_order, SN_BF16, 0, {2, {101, 40}}, "map x8"},
    {scattered_in_any_order, SN_BF16, 0, {2, {101, 41}}, "map x1"},
    {scattered_in_any_order, SN_I8, 0, {2, {101, 41}}, "map x1"},
    {scattered_in_any_order, SN_I64, 0, {2, {101, 4}}, "map x1"},
    {summed, SN_F32, 0xa, {5, {9, 2, 5, 3, 8}}, "window x2"},
    {normalized, SN_F32, 2, {2, {300, 10}}, "window x2"},
    {normalized, SN_F32, 2, {2, {301, 96}}, "rows x4"},
    {normalized, SN_F32, 2, {2, {33, 768}}, "rows x4"},
    {normalized, SN_F32, 2, {2, {3, 8192}}, "rows x4"},
    {normalized, SN_BF16, 2, {2, {3, 50304}}, "rows x8 cluster"},
    {normalized, SN_F32, 2, {2, {1, 50257}}, "rows x1 loop cluster"},
    {normalized, SN_F32, 2, {2, {1, 600001}}, "rows x1 loop cluster"},
    {summed, SN_F32, 2, {2, {9, 9000}}, "rows x4 loop"},
    {summed, SN_I64, 5, {3, {30, 3, 202}}, "rows x2 loop cluster"},
    {summed, SN_F32, 1, {1, {2200001}}, "rows x1 loop split"},
    {normalized, SN_F32, 1, {1, {2200001}}, "rows x1 loop split"},
    {with_costly_value, SN_F32, 2, {2, {9, 1000}}, "rows x4"},
    {summed_over_rows, SN_F32, 2, {2, {301, 768}}, "summing rows x4 split"},
    {summed_over_rows, SN_BF16, 0xc, {4, {13, 11, 3, 8}}, "summing rows x4 split"},
    {summed_over_rows, SN_F32, 2, {2, {130, 4095}}, "summing rows x1 split"},
    {summed_over_rows, SN_F32, 2, {2, {3001, 4}}, "summing rows x4 split"},
    {summed, SN_F32, 1, {2, {128, 260}}, "columns x4 loop"},
    {summed, SN_F16, 1, {2, {3001, 24}}, "columns x8 loop cluster"},
    {summed, SN_F32, 1, {2, {70001, 33}}, "columns x1 loop split"},
    {normalized, SN_F32, 1, {2, {100, 44}}, "columns x4"},
    {normalized, SN_F32, 1, {2, {8000, 20}}, "columns x4 cluster"},
    {normalized, SN_F32, 1, {2, {70001, 33}}, "columns x1 loop split"},
    {stored_and_used_again, SN_BF16, 1, {2, {20001, 32}}, "columns x4 loop cluster read back"},
    {stored_and_used_again, SN_F32, 1, {2, {140001, 32}}, "columns x4 loop split read back"},
    {stored_and_used_again, SN_F32, 2, {2, {2, 140000}}, "rows x4 loop cluster read back"},
};

static void name_way(const sketch *draft, char *way, size_t size) {
  const program code = {.slots = draft->slots, .options = draft->any_order ? 0 : 1U << SN_OPTION_DETERMINISTIC};
  schedule plan;
  schedule_kernel(&plan, &code, &draft->job,
                  &(gpu_traits){.processors = 1, .largest_cluster = 8, .adds_vectors = true});
  bool reads_back = false;
  for (int i = 0; i < draft->job.fused.instruction_count; i++) reads_back |= plan.values[i].read_back;
  snprintf(way, size, "%s x%d%s%s%s%s", plan.strategy, plan.lanes, plan.resident ? "" : " loop",
           plan.clustered ? " cluster" : "", plan.phase_count > 1 ? " split" : "", reads_back ? " read back" : "");
}

static sketch *build(const row *one) {
  sketch *draft = sketch_begin(one->sizes, one->reduced, "%s of %s", one->way, dtype_name(one->dtype));
  one->build(draft, one->dtype);
  return draft;
}

TEST(every_way_matches_the_twin) {
  for (const row *one = rows; one < rows + COUNT_OF(rows); one++) {
    sketch *draft = build(one);
    char way[64];
    name_way(draft, way, sizeof way);
    if (strcmp(way, one->way) != 0) fail_test("%s is scheduled as %s", draft->name, way);
    sketch_check(draft);
  }
}

/* An operand that may reach past 2^31 elements makes the kernel use 64-bit positions, whatever its sizes. */
TEST(wide_positions_match_the_twin) {
  for (const row *one = rows; one < rows + COUNT_OF(rows); one += emulated ? 4 : 1) {
    sketch *draft = build(one);
    draft->operands[0].end += (int64_t)1 << 40;
    sketch_check(draft);
  }
}

/* Sums of these inputs are rounded, so the bits show the order in which they were taken. */
TEST(the_interpreter_gives_the_bits_of_every_way) {
  subject general = {.table = subject_at(0)->table};
  setenv("SINTER_CUDA_KERNELS", "general", 1);
  assert_ok(general.table->open(0, &general.device));
  input_filling = FILL_REAL;
  for (const row *one = rows; one < rows + COUNT_OF(rows); one++) {
    if (one->build == scattered) continue; /* it has no general form */
    sketch *draft = build(one);
    void *expected[SKETCH_SLOTS], *found[SKETCH_SLOTS];
    sketch_run(draft, subject_at(0), expected);
    sketch_run(draft, &general, found);
    for (size_t slot = 1; slot < draft->slot_count; slot++)
      if (memcmp(found[slot], expected[slot], (size_t)draft->slots[slot].bytes) != 0)
        fail_test("%s: slot %zu differs", draft->name, slot);
    sketch_free_results(draft, expected);
    sketch_free_results(draft, found);
    sketch_free(draft);
  }
  input_filling = FILL_SMALL;
  sn_counters counters = {0};
  general.table->count(general.device, &counters);
  assert_int_equal(counters.kernels_compiled + counters.kernels_loaded, 1);
  general.table->close(general.device);
}

int main(void) {
  emulated = emulate_unless_real();
  setenv("SINTER_EMULATED_GPU", "1", 0);
  const struct CMUnitTest tests[] = {cmocka_unit_test(every_way_matches_the_twin),
                                     cmocka_unit_test(wide_positions_match_the_twin),
                                     cmocka_unit_test(the_interpreter_gives_the_bits_of_every_way)};
  return cmocka_run_group_tests(tests, open_subjects, close_subjects);
}
