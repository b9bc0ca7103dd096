/* What the CPU sets up for a new shape, and that all of it is bounded, counted and given back. */
#include "support/test.h"

#include "cpu/onednn.h"
#include "runtime/device.h"

static uint64_t setups_made(sn_device *cpu) { return cpu->handle->setups.misses; }
static int64_t kept_bytes(sn_device *cpu) { return cpu->table->kept_bytes(cpu->handle); }

static void evaluate(sn_tensor *x) { assert_ok(sn_eval(&x, 1)); }

static sn_tensor *ones(sn_device *cpu, sn_dims shape) {
  sn_tensor *x = sn_ones(cpu, shape, SN_F32);
  evaluate(x);
  return x;
}

static sn_tensor *upsampling(sn_device *cpu, int64_t width) {
  return sn_conv_transpose(ones(cpu, SN_DIMS(1, 36, 4, width)), ones(cpu, SN_DIMS(36, 16, 3, 3)), NULL,
                           &(sn_conv_options){.stride = SN_DIMS(2)});
}

static void skip_without_onednn(void) {
  if (!strstr(onednn_description, "no oneDNN")) return;
  print_message("skipped: oneDNN is off\n");
  skip();
}

TEST(f32_layers_need_no_code_for_a_new_shape) {
  sn_device *cpu = test_device();
  const uint64_t before = setups_made(cpu);
  for (int64_t length = 60; length < 63; length++) {
    evaluate(sn_matmul(ones(cpu, SN_DIMS(length, 256)), ones(cpu, SN_DIMS(256, 256))));
    sn_tensor *weight = sn_variable(ones(cpu, SN_DIMS(16, 8, 5, 5)));
    assert_ok(
        sn_backward(sn_sum(sn_conv(ones(cpu, SN_DIMS(2, 8, 9, length)), weight, NULL, NULL), SN_ALL_AXES, false)));
    evaluate(sn_grad(weight));
  }
  assert_int_equal(setups_made(cpu), before);
}

TEST(code_is_generated_when_an_op_runs_and_not_when_it_is_recorded) {
  skip_without_onednn();
  sn_device *cpu = test_device();
  const uint64_t before = setups_made(cpu);
  sn_tensor *y = upsampling(cpu, 5);
  assert_int_equal(setups_made(cpu), before);
  evaluate(y);
  assert_int_equal(setups_made(cpu), before + 1);
}

TEST(set_ups_stay_within_their_budget) {
  skip_without_onednn();
  sn_device *cpu = test_device();
  for (int64_t width = 6; width < 50; width++) evaluate(upsampling(cpu, width));
  assert_in_range(cpu->handle->setups.count, 8, 40);
  assert_in_range(kept_bytes(cpu), 1 << 20, 5 << 20);
  cpu->table->trim(cpu->handle);
  assert_int_equal(cpu->handle->setups.count, 0);
  assert_int_equal(cpu->handle->verdicts.bytes, 0);
  assert_values(sn_max(upsampling(cpu, 49), SN_ALL_AXES, false), 0, 144);
}

TEST(packed_weights_are_counted_and_trimmed) {
  sn_device *cpu = sn_device_open("cpu");
  assert_non_null(cpu);
  cpu->table->trim(cpu->handle);
  const int64_t before = kept_bytes(cpu), weight_bytes = sizeof(float[64][64][5][5]);
  sn_tensor *weight = ones(cpu, SN_DIMS(64, 64, 5, 5)), *x = ones(cpu, SN_DIMS(1, 64, 6, 6));
  for (int round = 0; round < 3; round++) evaluate(sn_conv(x, weight, NULL, NULL));
  assert_in_range(kept_bytes(cpu) - before, weight_bytes, 2 * weight_bytes);
  cpu->table->trim(cpu->handle);
  assert_int_equal(kept_bytes(cpu), before);
  sn_device_close(cpu);
}

TEST(a_matmul_keeps_its_weight_only_for_a_shape_that_recurs) {
  sn_device *cpu = test_device();
  sn_tensor *weight = ones(cpu, SN_DIMS(300, 300));
  const uint64_t before = cpu->handle->packed.copies_made;
  for (int64_t rows = 130; rows < 136; rows++) evaluate(sn_linear(ones(cpu, SN_DIMS(rows, 300)), weight, NULL));
  assert_int_equal(cpu->handle->packed.copies_made, before);
  for (int round = 0; round < 6; round++) evaluate(sn_linear(ones(cpu, SN_DIMS(130, 300)), weight, NULL));
  assert_int_equal(cpu->handle->packed.copies_made, before + 1);
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(a_matmul_keeps_its_weight_only_for_a_shape_that_recurs),
                                     scoped_test(packed_weights_are_counted_and_trimmed),
                                     scoped_test(f32_layers_need_no_code_for_a_new_shape),
                                     scoped_test(code_is_generated_when_an_op_runs_and_not_when_it_is_recorded),
                                     scoped_test(set_ups_stay_within_their_budget)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
