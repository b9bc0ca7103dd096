/* The product of bytes against a plain loop, at sizes that the table of ops has no room for. */
#include "kernels/cases.h"

#include <stdlib.h>

typedef struct {
  const char *name;
  int64_t m, k, n;
  sn_dtype left, right;
  bool transposed; /* both operands lie that way */
  bool extreme;    /* every difference is 255 or -255 */
} integer_case;

static const integer_case cases[] = {
    {"one row", 1, 67, 130, SN_U8, .right = SN_I8},
    {"tiles of several heights, and whole panels", 11, 64, 128, SN_U8, .right = SN_U8},
    {"a single column of depth 1", 4, 1, 1, SN_I8, .right = SN_I8},
    {"several tasks of rows on threads", 98, 301, 75, SN_I8, .right = SN_U8},
    {"transposed", 9, 38, 70, SN_I8, .right = SN_I8, true},
    {"sums that 16 bits and f32 cannot hold", 3, 999, 17, SN_U8, .right = SN_I8, .extreme = true},
};

/* From `low` to before `low + span`, counted from the dtype's least value. */
static sn_tensor *codes(sn_dims shape, sn_dtype dtype, double low, double span) {
  sn_tensor *steps = sn_floor(sn_mul_scalar(sn_add_scalar(random_values(shape, 0.5, SN_F32), 0.5), span));
  return sn_cast(sn_add_scalar(steps, dtype == SN_I8 ? low - 128 : low), dtype);
}

static void check_product(const integer_case *one, sn_tensor *a, sn_tensor *b, sn_tensor *a_zero, sn_tensor *b_zero) {
  sn_tensor *y = sn_integer_matmul(a, b, a_zero, b_zero);
  double *got = doubles_of(y), *x = doubles_of(a), *w = doubles_of(b), *x0 = doubles_of(a_zero),
         *w0 = doubles_of(b_zero);
  assert_int_equal(sn_dtype_of(y), SN_I32);
  for (int64_t i = 0; i < one->m; i++)
    for (int64_t j = 0; j < one->n; j++) {
      double sum = 0;
      for (int64_t at = 0; at < one->k; at++) sum += (x[i * one->k + at] - x0[i]) * (w[at * one->n + j] - w0[j]);
      if (got[i * one->n + j] != sum) fail_test("[%d, %d] is %.0f, not %.0f", (int)i, (int)j, got[i * one->n + j], sum);
    }
  free(got), free(x), free(w), free(x0), free(w0);
}

/* The second call keeps a packed copy and the third uses it. Then the weight changes. */
static void check_case(const void *untyped) {
  const integer_case *one = untyped;
  double span = one->extreme ? 0 : 256, top = one->extreme ? 255 : 0;
  sn_dims left = one->transposed ? SN_DIMS(one->k, one->m) : SN_DIMS(one->m, one->k);
  sn_dims right = one->transposed ? SN_DIMS(one->n, one->k) : SN_DIMS(one->k, one->n);
  sn_tensor *all[] = {codes(left, one->left, top, span), codes(right, one->right, 0, span),
                      codes(SN_DIMS(one->m, 1), one->left, 0, span), codes(SN_DIMS(one->n), one->right, top, span)};
  assert_ok(sn_eval(all, COUNT_OF(all)));
  sn_tensor *weight = sn_state(all[1]);
  for (int round = 0; round < 4; round++) {
    if (round == 3) assert_ok(sn_assign(weight, codes(right, one->right, 0, 256)));
    check_product(one, one->transposed ? sn_transpose(all[0], 0, 1) : all[0],
                  one->transposed ? sn_transpose(weight, 0, 1) : weight, all[2], all[3]);
  }
}

int main(void) { return run_cases(CASE_TABLE(cases, check_case), NULL, 0); }
