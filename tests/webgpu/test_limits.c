/* Work that is too large for a device with very low limits, which wgpu enforces, gives the CPU's results. */
#include "webgpu/compare.h"

#include "base/memory.h"

/* A binding holds 4096 floats, and a buffer 16384. */
static const char LOW[] = "bindings=8,binding_bytes=16384,buffer_bytes=65536,workgroups=8,threads=128,shared_bytes="
                          "16384,f64=0,plain_points=0";

static sn_device *low;

#define ON_BOTH(name, tolerance)                                                                                       \
  static computation name##_on;                                                                                        \
  TEST(name) { assert_as_on_cpu(low, name##_on, NULL, tolerance); }                                                    \
  static sn_tensor *name##_on(sn_device *device, __attribute__((unused)) const void *context)

#define FLOATS(...) small_numbers(device, SN_DIMS(__VA_ARGS__), SN_F32)

static sn_tensor *indices(sn_device *device, int64_t count, int64_t range) {
  sn_tensor *index = sn_randint(device, SN_DIMS(count), 0, range, SN_I64, NULL);
  assert_ok(sn_eval(&index, 1));
  return index;
}

ON_BOTH(a_map_is_cut_into_pieces, 0) {
  sn_tensor *a = FLOATS(301, 333), *b = FLOATS(333, 301);
  return sn_add(sn_mul(a, sn_transpose(b, 0, 1)),
                sn_reshape(sn_arange(device, 0, 301 * 333, 1, SN_F32), SN_DIMS(301, 333)));
}

ON_BOTH(narrow_elements_cross_buffers, 0) {
  sn_tensor *bytes = small_numbers(device, SN_DIMS(70003), SN_I8);
  return sn_cast(sn_flip(sn_slice(bytes, 0, 1, SN_END, 1), SN_ALL_AXES), SN_BF16);
}

ON_BOTH(many_operands_are_staged, 0) {
  static const sn_dtype dtypes[] = {SN_F32, SN_I8, SN_I64, SN_F16, SN_BOOL};
  sn_tensor *sum = FLOATS(1001), *results[12];
  for (size_t i = 0; i < COUNT_OF(results); i++) {
    sum = sn_add(sum, sn_cast(small_numbers(device, SN_DIMS(1001), dtypes[i % COUNT_OF(dtypes)]), SN_F32));
    results[i] = sn_cast(sum, dtypes[i % 4]);
  }
  assert_ok(sn_eval(results, COUNT_OF(results)));
  for (size_t i = 0; i < COUNT_OF(results); i++) results[i] = sn_cast(results[i], SN_F32);
  return sn_cat(results, COUNT_OF(results), 0);
}

ON_BOTH(rows_are_reduced_in_pieces, 1e-6) { return sn_softmax(FLOATS(70, 1000), -1); }

ON_BOTH(one_row_spans_pages, 0) {
  sn_tensor *x = FLOATS(17001);
  return sn_add(sn_sum(x, SN_ALL_AXES, false), sn_argmax(x, 0, false));
}

ON_BOTH(a_gather_reads_a_paged_table, 0) {
  sn_tensor *table = FLOATS(900, 20);
  return sn_index_select(table, 0, indices(device, 700, 900));
}

ON_BOTH(a_scatter_adds_to_a_paged_table, 0) {
  sn_tensor *table = FLOATS(900, 20), *index = indices(device, 700, 900);
  return sn_index_add(table, 0, index, FLOATS(700, 20));
}

ON_BOTH(an_ordered_scatter_keeps_its_order, 0) {
  assert_ok(sn_device_set_option(device, SN_OPTION_DETERMINISTIC, true));
  sn_tensor *table = FLOATS(50), *index = indices(device, 40000, 50);
  sn_tensor *result = sn_index_assign(table, 0, index, FLOATS(40000));
  assert_ok(sn_eval(&result, 1));
  assert_ok(sn_device_set_option(device, SN_OPTION_DETERMINISTIC, false));
  return result;
}

ON_BOTH(a_product_has_paged_operands, 0) {
  sn_tensor *a = FLOATS(20, 90), *b = FLOATS(90, 130);
  return sn_relu(sn_matmul(a, b));
}

ON_BOTH(a_larger_product_is_composed, 0) {
  sn_tensor *a = FLOATS(150, 140);
  return sn_matmul(a, FLOATS(140, 160));
}

ON_BOTH(a_scan_spans_pages, 0) { return sn_cumsum(FLOATS(3, 4001), 1, true, false); }
ON_BOTH(a_sort_spans_pages, 0) { return sn_argsort(FLOATS(3, 1501), 1, true); }
ON_BOTH(a_long_scan_is_done_in_pieces, 0) { return sn_cumsum(FLOATS(40, 2001), 1, false, true); }
ON_BOTH(many_rows_are_sorted_in_pieces, 0) { return sn_argsort(FLOATS(40, 1001), 1, false); }

ON_BOTH(wide_integers_need_no_feature, 0) {
  sn_tensor *x = sn_randint(device, SN_DIMS(500), -(1LL << 50), 1LL << 50, SN_I64, NULL);
  return sn_remainder(sn_mul(x, x), sn_full(device, SN_SCALAR, 1e12 + 39, SN_I64));
}

/* In these two a branch depends on arguments alone, by more paths than Mesa's compiler could ever follow. */
ON_BOTH(one_integer_is_drawn, 0) { return sn_randint(device, SN_SCALAR, 0, INT64_MAX, SN_I64, NULL); }

ON_BOTH(a_long_chain_of_constants_is_divided, 0) {
  sn_tensor *x = sn_full(device, SN_SCALAR, 12345, SN_I64);
  for (int i = 0; i < 20; i++) x = sn_add(sn_mul(x, x), x);
  return sn_remainder(x, sn_full(device, SN_SCALAR, 12345678, SN_I64));
}

TEST(a_users_kernel_takes_several_dispatches_and_any_offset) {
  sn_kernel *kernel =
      sn_kernel_new(&(sn_kernel_definition){.name = "twice",
                                            .inputs = &(sn_kernel_operand){.name = "x"},
                                            .input_count = 1,
                                            .outputs = &(sn_kernel_operand){.name = "y", .like = "x"},
                                            .output_count = 1,
                                            .wgsl.body = "if thread_x < x_count { y[thread_x] = 2 * x[thread_x]; }"});
  sn_scope *scope = sn_scope_begin();
  const sn_kernel_options groups = {.group = {64}};
  sn_tensor *x = sn_slice(small_numbers(low, SN_DIMS(3001), SN_F32), 0, 3, SN_END, 1), *y;
  assert_ok(sn_kernel_call(kernel, &x, 1, &groups, &y));
  assert_close(y, sn_add(x, x), 0);
  assert_error(sn_kernel_call(kernel, &x, 1, NULL, &y), SN_ERROR_UNSUPPORTED, "a group of 256 x 1 x 1 threads");
  x = sn_cast(x, SN_BF16);
  assert_error(sn_kernel_call(kernel, &x, 1, &groups, &y), SN_ERROR_DTYPE, "x is bf16");
  x = sn_ones(low, SN_DIMS(5000), SN_F32);
  sn_kernel_call(kernel, &x, 1, &groups, &y);
  assert_error(sn_eval(&y, 1), SN_ERROR_UNSUPPORTED, "x has 20000 bytes");
  sn_scope_end(scope);
  sn_kernel_release(kernel);
}

TEST(what_cannot_be_cut_is_an_error) {
  sn_scope *scope = sn_scope_begin();
  double value = 0;
  assert_error(sn_item(sn_max(small_numbers(low, SN_DIMS(100000), SN_F32), SN_ALL_AXES, false), &value),
               SN_ERROR_UNSUPPORTED, "but the device has 8");
  assert_error(sn_eval((sn_tensor *[]){sn_arange(low, 0, 1 << 24, 1, SN_I32)}, 1), SN_ERROR_MEMORY, "out of memory");
  assert_error(sn_check(sn_zeros(low, SN_SCALAR, SN_F64)), SN_ERROR_DTYPE, "zeros: webgpu:0 does not support f64");
  assert_values(sn_linspace(low, 0, 1, 3, SN_F32), 0, 0, 0.5, 1);
  sn_scope_end(scope);
}

int main(void) {
  low = open_within(LOW);
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_map_is_cut_into_pieces),
                                     cmocka_unit_test(narrow_elements_cross_buffers),
                                     cmocka_unit_test(many_operands_are_staged),
                                     cmocka_unit_test(rows_are_reduced_in_pieces),
                                     cmocka_unit_test(one_row_spans_pages),
                                     cmocka_unit_test(a_gather_reads_a_paged_table),
                                     cmocka_unit_test(a_scatter_adds_to_a_paged_table),
                                     cmocka_unit_test(an_ordered_scatter_keeps_its_order),
                                     cmocka_unit_test(a_product_has_paged_operands),
                                     cmocka_unit_test(a_larger_product_is_composed),
                                     cmocka_unit_test(a_scan_spans_pages),
                                     cmocka_unit_test(a_sort_spans_pages),
                                     cmocka_unit_test(a_long_scan_is_done_in_pieces),
                                     cmocka_unit_test(many_rows_are_sorted_in_pieces),
                                     cmocka_unit_test(wide_integers_need_no_feature),
                                     cmocka_unit_test(one_integer_is_drawn),
                                     cmocka_unit_test(a_long_chain_of_constants_is_divided),
                                     cmocka_unit_test(a_users_kernel_takes_several_dispatches_and_any_offset),
                                     cmocka_unit_test(what_cannot_be_cut_is_an_error)};
  int failed = cmocka_run_group_tests(tests, NULL, NULL);
  sn_device_close(low);
  return failed;
}
