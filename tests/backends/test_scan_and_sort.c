#include "backends/sketch.h"

static sketch *named_kernel(kernel_kind kind, sn_dims shape, sn_dtype from, sn_dtype to, filling fill) {
  sketch *draft = sketch_begin(shape, 0, "%s of %s", kernel_kinds[kind].name, dtype_name(from));
  sketch_operand(draft, from, (layout){0}, fill);
  operand *out = &draft->operands[sketch_operand(draft, to, (layout){0}, FILL_SMALL)];
  out->written = draft->slots[out->slot].written = true;
  draft->operands[0].shape = out->shape = shape;
  draft->job.kind = kind;
  draft->job.fused = (fused_kernel){0};
  return draft;
}

static void check_scan(sn_dims shape, sn_dtype dtype, int variant) {
  static const filling fills[] = {FILL_SMALL, FILL_SIGNS, FILL_EDGES, FILL_EDGES};
  const scan_attributes how = {variant % 4, variant / 4 % 2, variant / 8 % 2};
  sketch *draft =
      named_kernel(KERNEL_SCAN, shape, dtype, dtype, dtype_is_float(dtype) ? fills[how.reduction] : FILL_EDGES);
  draft->job.attributes.scan = how;
  sketch_check(draft);
}

TEST(every_scan) {
  static const sn_dtype dtypes[] = {SN_F32, SN_F64, SN_I32, SN_I64, SN_U64};
  const sn_dims shapes[] = {SN_DIMS(1, 1, 1),  SN_DIMS(1, 1030, 1), SN_DIMS(9, 33, 1),  SN_DIMS(3, 17, 5),
                            SN_DIMS(2, 9, 37), SN_DIMS(3, 1, 8),    SN_DIMS(1, 3, 1100)};
  for (size_t i = 0; i < COUNT_OF(shapes); i++)
    for (size_t k = 0; k < COUNT_OF(dtypes); k++)
      for (int variant = 0; variant < 16; variant++) check_scan(shapes[i], dtypes[k], variant);
}

TEST(large_scans) {
  const sn_dims shapes[] = {SN_DIMS(1, 100003, 1), SN_DIMS(70, 1001, 1), SN_DIMS(1, 300, 210), SN_DIMS(3, 20, 2100)};
  for (size_t i = 0; i < COUNT_OF(shapes); i++)
    for (int variant = 0; variant < 16; variant += 12) check_scan(shapes[i], SN_F32, variant);
}

/* In f32 alone, 2^24 + 1 is 2^24. */
TEST(running_sums_do_not_stall) {
  for (int64_t inner = 1; inner <= 16; inner *= 16) {
    sketch *draft = named_kernel(KERNEL_SCAN, SN_DIMS(1, 5000, inner), SN_F32, SN_F32, FILL_SMALL);
    for (int64_t i = 0; i < 5000 * inner; i++) sketch_set(draft, 0, i, (scalar){.f32 = i < inner ? 0x1p24F : 1});
    draft->relative = 5e-6;
    sketch_check(draft);
  }
}

static void check_argsort(sn_dims shape, sn_dtype dtype, filling fill, bool descending) {
  sketch *draft = named_kernel(KERNEL_ARGSORT, shape, dtype, SN_I64, fill);
  draft->job.attributes.argsort.descending = descending;
  sketch_check(draft);
}

TEST(argsort_of_every_dtype) {
  const sn_dims shapes[] = {SN_DIMS(2, 1), SN_DIMS(5, 2), SN_DIMS(3, 40), SN_DIMS(3, 41), SN_DIMS(2, 700)};
  for (size_t i = 0; i < COUNT_OF(shapes); i++)
    for (sn_dtype dtype = 0; dtype <= SN_F64; dtype++)
      for (int variant = 0; variant < 4; variant++)
        check_argsort(shapes[i], dtype, variant / 2 ? FILL_EDGES : FILL_BITS, variant % 2);
}

TEST(argsort_of_long_rows) {
  check_argsort(SN_DIMS(1, 70001), SN_F32, FILL_REAL, false);
  check_argsort(SN_DIMS(5, 5000), SN_I64, FILL_SMALL, true);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(every_scan), cmocka_unit_test(large_scans),
                                     cmocka_unit_test(running_sums_do_not_stall),
                                     cmocka_unit_test(argsort_of_every_dtype), cmocka_unit_test(argsort_of_long_rows)};
  return cmocka_run_group_tests(tests, open_subjects, close_subjects);
}
