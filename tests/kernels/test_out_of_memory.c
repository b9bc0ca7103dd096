/* Fails the Nth allocation of recording, planning and running each kernel and its gradient, for every N. */
#include "kernels/cases.h"
#include "support/allocation.h"

typedef struct {
  const char *name;
  sn_tensor *(*apply)(sn_tensor *x);
  sn_dims shape;
  sn_dtype dtype;
} memory_case;

static sn_tensor *square(sn_tensor *x) { return sn_matmul(x, x); }
static sn_tensor *convolve(sn_tensor *x) { return sn_conv(x, x, NULL, NULL); }

static sn_tensor *attend(sn_tensor *x) {
  sn_tensor *row = sn_slice(sn_flatten(x, 0, -1), 0, 0, 1, 1);
  sn_manual_seed(1);
  sn_attention_options options = {.mask = sn_greater_scalar(row, -2),
                                  .key_lengths = sn_full(test_device(), SN_SCALAR, 5, SN_I32),
                                  .causal = true,
                                  .sinks = row,
                                  .dropout = 0.25};
  return sn_attention(x, x, x, &options);
}

static const memory_case cases[] = {
    {"matmul", square, {2, {104, 104}}, SN_F32},
    {"convolution", convolve, {4, {8, 8, 3, 3}}, SN_F32},
    {"attention", attend, {4, {1, 1, 6, 4}}, SN_F32},
    {"attention by composition", attend, {4, {1, 1, 6, 4}}, SN_F64},
};

/* NULL on failure. */
static sn_tensor *gradient_of(const memory_case *one, sn_tensor *value) {
  sn_tensor *x = sn_variable(value);
  if (sn_backward(sn_sum(one->apply(x), SN_ALL_AXES, false)) != SN_OK) return NULL;
  sn_tensor *gradient = sn_grad(x);
  return sn_eval(&gradient, 1) == SN_OK ? gradient : NULL;
}

/* The right result comes last, so that the failures meet empty caches. */
static void check_case(const void *untyped) {
  const memory_case *one = untyped;
  sn_tensor *value = random_values(one->shape, 1, one->dtype), *survivor = NULL;
  long allowed = 0;
  for (bool ran_out = true; ran_out; allowed++) {
    sn_scope *scope = sn_scope_begin();
    allocation_fail_after(allowed);
    sn_tensor *gradient = gradient_of(one, value);
    ran_out = allocation_has_failed();
    if (!gradient && (!ran_out || sn_last_status() != SN_ERROR_MEMORY))
      fail_test("allocation %ld: %s", allowed, sn_last_error());
    if (gradient && survivor) assert_close(gradient, survivor, 1e-4);
    if (gradient && !survivor)
      survivor = sn_scope_return(scope, gradient);
    else
      sn_scope_end(scope);
    (void)sn_synchronize(test_device());
  }
  assert_true(allowed > 10);
  assert_close(survivor, gradient_of(one, value), 1e-4);
}

int main(void) { return run_cases(CASE_TABLE(cases, check_case), NULL, 0); }
