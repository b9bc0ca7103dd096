/* The grouped matmul and its gradients against a matmul for each group, at sizes that the table of ops has no room for.
 */
#include "kernels/cases.h"

#include "cpu/product.h"

enum { GROUPS = 6 };

typedef struct {
  const char *name;
  sn_dtype dtype;
  int64_t k, n;
  bool transposed; /* the weights lie [groups, n, k] */
  double sizes[GROUPS];
} grouped_case;

static const grouped_case cases[] = {
    {"thin, swapped and ordinary groups", SN_F32, 70, 130, true, {3, 0, 11, 1, 95, 0}},
    {"a group so long that threads share the depth", SN_F32, 14, 24, false, {0, 2, 1500, 0, 0, 30}},
    {"halves", SN_BF16, 40, 36, true, {25, 9, 0, 4, 300, 1}},
};

static void check_case(const void *untyped) {
  const grouped_case *one = untyped;
  int64_t rows = 0;
  for (int group = 0; group < GROUPS; group++) rows += (int64_t)one->sizes[group];
  sn_dims stored = one->transposed ? SN_DIMS(GROUPS, one->n, one->k) : SN_DIMS(GROUPS, one->k, one->n);
  sn_tensor *leaves[] = {sn_variable(random_values(SN_DIMS(rows, one->k), 0.25, one->dtype)),
                         sn_variable(random_values(stored, 0.25, one->dtype))};
  sn_tensor *weights = one->transposed ? sn_transpose(leaves[1], 1, 2) : leaves[1], *parts[GROUPS];
  for (int64_t group = 0, start = 0; group < GROUPS; start += (int64_t)one->sizes[group++])
    parts[group] = sn_matmul(sn_slice(sn_cast(leaves[0], SN_F32), 0, start, start + (int64_t)one->sizes[group], 1),
                             sn_select(sn_cast(weights, SN_F32), 0, group));
  sn_tensor *looped = sn_cat(parts, GROUPS, 0), *expected[2];
  sn_tensor *y = sn_grouped_matmul(leaves[0], weights, tensor_of(SN_DIMS(GROUPS), SN_I32, one->sizes, GROUPS));
  sn_tensor *gradient = random_values(SN_DIMS(rows, one->n), 0.25, one->dtype);
  assert_ok(sn_derivatives(looped, sn_cast(gradient, SN_F32), leaves, 2, expected));
  assert_ok(sn_backward_with(y, gradient));
  double tolerance = one->dtype == SN_F32 ? 1e-5 : 0x1p-7;
  assert_close(y, looped, tolerance);
  for (int i = 0; i < 2; i++) assert_close(sn_grad(leaves[i]), expected[i], tolerance);
}

TEST(other_sizes_make_no_new_plan) {
  sn_tensor *x = tensor_of(SN_DIMS(4, 1), SN_F32, VALUES(1, 1, 1, 1));
  sn_tensor *weights = tensor_of(SN_DIMS(2, 1, 1), SN_F32, VALUES(10, 1));
  sn_counters warm = {0};
  for (int first = 0; first <= 4; first++) {
    sn_tensor *y = sn_grouped_matmul(x, weights, tensor_of(SN_DIMS(2), SN_I64, VALUES(first, 4 - first)));
    assert_values(sn_sum(y, SN_ALL_AXES, false), 0, 9 * first + 4);
    if (first == 0) warm = counters_now();
  }
  assert_int_equal(counters_now().plans_built, warm.plans_built);
}

static void check_scratch(const product_loops *loops, matmul_problem problem) {
  for (int layout = 0; layout < 4; layout++)
    for (int threads = 1; threads <= 9; threads += 4) {
      problem.a = layout & 1 ? (matrix_strides){0, 1, problem.m} : (matrix_strides){0, problem.k, 1};
      problem.b = layout & 2 ? (matrix_strides){0, 1, problem.k} : (matrix_strides){0, problem.n, 1};
      product_schedule schedule = {.problem = problem, .threads = threads};
      loops->schedule(&schedule);
      assert_in_range(schedule.scratch, 1, loops->most_scratch(threads));
    }
}

/* The CPU's kernel takes its scratch before it knows the groups. */
TEST(no_product_takes_more_than_the_most_scratch) {
  static const int64_t sizes[] = {1, 4, 16, 32, 200, 384, 512, 528, 1056, 4096, 100000};
  cpu_isa isa;
  assert_ok(isa_choose(&isa));
  size_t count = COUNT_OF(sizes);
  for (size_t i = 0; i < count * count * count; i++) {
    matmul_problem problem = {SN_F64, 1, .m = sizes[i % count], .n = sizes[i / count % count],
                              .k = sizes[i / count / count]};
    check_scratch(ISA_PICK(isa, products_f64), problem);
    for (problem.dtype = SN_BF16; problem.dtype <= SN_F32; problem.dtype++)
      check_scratch(ISA_PICK(isa, products_f32), problem);
  }
}

int main(void) {
  const struct CMUnitTest others[] = {scoped_test(other_sizes_make_no_new_plan),
                                      scoped_test(no_product_takes_more_than_the_most_scratch)};
  return run_cases(CASE_TABLE(cases, check_case), others, COUNT_OF(others));
}
