#include "support/scratch.h"

#ifdef SINTER_HAS_DLPACK
#include <dlpack/dlpack.h>
#include <string.h>

static int deletions;

static void count_deletion(DLManagedTensor *managed) {
  (void)managed;
  deletions++;
}

static sn_tensor *counting(int64_t count) { return sn_arange(test_device(), 0, (double)count, 1, SN_I32); }

/* Any other device must be refused by name. */
static void require_cpu_or_cuda(void) {
  const char *name = sn_device_name(test_device());
  if (strcmp(name, "cpu") == 0 || strncmp(name, "cuda:", 5) == 0) return;
  assert_refused(sn_to_dlpack(counting(3)), SN_ERROR_DEVICE, name);
  print_message("skipped: %s\n", sn_last_error());
  skip();
}

TEST(makes_the_round_trip_at_one_address) {
  require_cpu_or_cuda();
  for (sn_dtype dtype = SN_BOOL; dtype <= SN_F8_E5M2; dtype++) {
    sn_tensor *x = sn_cast(sn_transpose(sn_reshape(counting(6), SN_DIMS(2, 3)), 0, 1), dtype);
    DLManagedTensor *out = sn_to_dlpack(x);
    assert_non_null(out);
    DLTensor t = out->dl_tensor;
    assert_true(t.ndim == 2 && t.shape[0] == 3 && t.shape[1] == 2 && t.strides[0] == 2 && t.strides[1] == 1);
    assert_int_equal(t.dtype.bits, 8 * sn_dtype_size(dtype));
    sn_tensor *back = sn_from_dlpack(out);
    assert_close(sn_view_as_real(sn_cast(back, SN_C64)), sn_view_as_real(sn_cast(x, SN_C64)), 0);
    assert_true(sn_dtype_of(back) == dtype && sn_device_of(back) == test_device());
    DLManagedTensor *again = sn_to_dlpack(back);
    assert_ptr_equal(again->dl_tensor.data, t.data);
    again->deleter(again);
  }
}

TEST(lent_memory_outlasts_an_assign) {
  require_cpu_or_cuda();
  sn_tensor *variable = sn_state(counting(3));
  DLManagedTensor *out = sn_to_dlpack(variable);
  assert_ok(sn_assign(variable, sn_add_scalar(variable, 10)));
  assert_values(variable, 0, 10, 11, 12);
  assert_values(sn_from_dlpack(out), 0, 0, 1, 2);
}

/* Element i of the memory is i, so each value must be its own offset. */
static void check_strides(const DLTensor *memory, sn_dims shape, sn_dims strides, int64_t offset) {
  DLManagedTensor managed = {.dl_tensor = *memory, .deleter = count_deletion};
  managed.dl_tensor.ndim = shape.count;
  managed.dl_tensor.shape = shape.at;
  managed.dl_tensor.strides = strides.at;
  managed.dl_tensor.byte_offset = 4 * (uint64_t)offset;
  deletions = 0;
  sn_scope *scope = sn_scope_begin();
  sn_tensor *x = sn_from_dlpack(&managed);
  assert_close(sn_zeros_like(x), sn_zeros(test_device(), shape, SN_I32), 0);
  int32_t values[256];
  assert_ok(sn_read(x, values, (size_t)sn_element_count(x), SN_I32));
  for (int64_t i = 0; i < sn_element_count(x); i++) {
    int64_t expected = offset;
    for (int64_t axis = shape.count - 1, rest = i; axis >= 0; rest /= shape.at[axis--])
      expected += rest % shape.at[axis] * strides.at[axis];
    assert_int_equal(values[i], expected);
  }
  sn_scope_end(scope);
  assert_ok(sn_synchronize(test_device()));
  assert_int_equal(deletions, 1);
}

TEST(reads_any_strides) {
  require_cpu_or_cuda();
  DLManagedTensor *memory = sn_to_dlpack(counting(256));
  const struct {
    sn_dims shape, strides;
    int64_t offset;
  } cases[] = {
      {SN_DIMS(2, 3), SN_DIMS(3, 1), 5},
      {SN_DIMS(2, 2), SN_DIMS(2, 4), 5},
      {SN_DIMS(4), SN_DIMS(-3), 20},
      {SN_DIMS(3, 2, 4), SN_DIMS(1, -40, 5), 50},
      {SN_DIMS(3, 2), SN_DIMS(0, 7), 1},
      {SN_DIMS(2, 3), SN_DIMS(0, 0), 9},
      {SN_DIMS(4, 3), SN_DIMS(1, 1), 0},
      {SN_DIMS(1, 3, 1), SN_DIMS(999, 2, -5), 0},
      {SN_DIMS(0, 3), SN_DIMS(1, 9), 0},
      {SN_SCALAR, SN_SCALAR, 7},
      {SN_DIMS(2, 2, 2, 2, 2, 2, 2, 2), SN_DIMS(1, 2, 4, 8, 16, 32, 64, 128), 0},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    check_strides(&memory->dl_tensor, cases[i].shape, cases[i].strides, cases[i].offset);
  memory->deleter(memory);
}

TEST(calls_the_deleter_when_it_refuses) {
  float values[2] = {0};
  const DLManagedTensor good = {
      {values, {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, (int64_t[]){2}, NULL, 0}, NULL, count_deletion};
  DLManagedTensor bad[] = {good, good, good, good, good};
  bad[0].dl_tensor.dtype.code = kDLComplex;
  bad[1].dl_tensor.device.device_type = kDLOpenCL;
  bad[2].dl_tensor.ndim = 9;
  bad[3].dl_tensor.strides = (int64_t[]){INT64_MIN};
  bad[4].dl_tensor.byte_offset = 1;
  deletions = 0;
  assert_error(sn_check(sn_from_dlpack(&bad[0])), SN_ERROR_DTYPE, "from_dlpack: the type with code 5");
  assert_error(sn_check(sn_from_dlpack(&bad[1])), SN_ERROR_DEVICE, "device type 4");
  assert_error(sn_check(sn_from_dlpack(&bad[2])), SN_ERROR_SHAPE, "9 axes");
  assert_error(sn_check(sn_from_dlpack(&bad[3])), SN_ERROR_SHAPE, "too large");
  assert_error(sn_check(sn_from_dlpack(&bad[4])), SN_ERROR_ARGUMENT, "align");
  assert_int_equal(deletions, 5);
  assert_refused(sn_to_dlpack(sn_error(SN_ERROR_SHAPE, "first cause")), SN_ERROR_SHAPE, "first cause");
}

TEST(the_versioned_struct_works_where_the_header_has_it) {
  require_cpu_or_cuda();
  struct DLManagedTensorVersioned *out = sn_to_dlpack_versioned(counting(3));
#ifdef DLPACK_MAJOR_VERSION
  assert_true(out->version.major == 1 && out->flags == DLPACK_FLAG_BITMASK_READ_ONLY);
  assert_values(sn_from_dlpack_versioned(out), 0, 0, 1, 2);
  out = sn_to_dlpack_versioned(counting(3));
  out->version.major = 2;
  assert_error(sn_check(sn_from_dlpack_versioned(out)), SN_ERROR_UNSUPPORTED, "version 2");
#else
  assert_refused(out, SN_ERROR_UNSUPPORTED, "built without DLPack 1");
#endif
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scoped_test(makes_the_round_trip_at_one_address),
      scoped_test(lent_memory_outlasts_an_assign),
      scoped_test(reads_any_strides),
      scoped_test(calls_the_deleter_when_it_refuses),
      scoped_test(the_versioned_struct_works_where_the_header_has_it),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
#else
int main(void) {
  puts("skipped: Sinter was built without DLPack");
  return 77;
}
#endif
