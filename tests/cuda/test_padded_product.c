/* Large products of halves whose lines are not aligned run on padded copies. They need the real cuBLASLt. */
#include "cuda/emulation.h"

#include "base/memory.h"

static sn_tensor *matrix(int64_t rows, int64_t columns, bool transposed, double range) {
  sn_dims shape = transposed ? SN_DIMS(columns, rows) : SN_DIMS(rows, columns);
  sn_tensor *x = sn_uniform(test_device(), shape, -range, range, SN_BF16, NULL);
  assert_ok(sn_eval(&x, 1));
  return transposed ? sn_transpose(x, 0, 1) : x;
}

/* The later runs are tuned, and replayed as a graph. */
static void check_product(const int64_t *sizes, int layout) {
  sn_tensor *a = matrix(sizes[0], sizes[2], layout & 1, 1), *b = matrix(sizes[1], sizes[2], layout & 2, 0.1);
  sn_tensor *bias = layout & 4 ? sn_reshape(matrix(1, sizes[1], false, 1), SN_DIMS(-1)) : NULL;
  sn_tensor *expected = sn_linear(sn_cast(a, SN_F32), sn_cast(b, SN_F32), bias ? sn_cast(bias, SN_F32) : NULL);
  assert_ok(sn_eval(&expected, 1));
  for (int run = 0; run < 5; run++) {
    sn_scope *scope = sn_scope_begin();
    sn_tensor *found = sn_linear(a, b, bias);
    assert_ok(sn_eval(&found, 1));
    sn_tensor *errors = sn_div(sn_abs(sn_sub(sn_cast(found, SN_F32), expected)), sn_add_scalar(sn_abs(expected), 1));
    assert_values(sn_max(errors, SN_ALL_AXES, false), 0x1p-8, 0);
    sn_scope_end(scope);
  }
}

TEST(each_layout_agrees_with_f32) {
  static const int64_t sizes[][3] = {{2051, 1101, 1037}, {20000, 384, 196}, {20000, 196, 384}};
  if (!wants_real_gpu()) {
    print_message("skipped: it needs a GPU\n");
    skip();
  }
  for (size_t i = 0; i < COUNT_OF(sizes); i++) {
    for (int layout = 0; layout < 8; layout++) {
      sn_scope *scope = sn_scope_begin();
      check_product(sizes[i], layout);
      sn_scope_end(scope);
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(each_layout_agrees_with_f32)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
