/* The mixture of experts, beyond its comparison with transformers in test_layers.c. */
#include "support/ops.h"
#include "support/training.h"

#define DEVICE test_device()

static sn_tensor *tokens(void) { return sn_normal(DEVICE, SN_DIMS(2, 6, 4), 0, 1, SN_F32, NULL); }

TEST(a_new_routing_makes_no_new_plan) {
  sn_module *model = sn_nn_mixture_of_experts(DEVICE, 4, 3, 5, 2, NULL);
  sn_optimizer *optimizer = sn_sgd(model, 0.1, 0, NULL);
  sn_counters warm = {0};
  for (int step = 0; step < 6; step++) {
    sn_scope *scope = sn_scope_begin();
    sn_tensor *y[2];
    assert_ok(sn_forward_many(model, LIST(tokens()), y, 2, NULL));
    assert_ok(sn_backward(sn_add(total(sn_square(y[0])), y[1])));
    assert_ok(sn_optimizer_step(optimizer));
    sn_scope_end(scope);
    if (step == 2) warm = counters_at_rest();
  }
  assert_int_equal(counters_at_rest().plans_built, warm.plans_built);
  sn_optimizer_release(optimizer);
  sn_module_release(model);
}

/* A gate of zeros gives each of the four experts a quarter, so two chosen ones have half in all. */
TEST(raw_shares_are_not_scaled_and_an_even_gate_has_an_even_loss) {
  sn_tensor *x = tokens(), *y[2][2];
  for (int raw = 0; raw < 2; raw++) {
    sn_manual_seed(1);
    sn_module *model =
        sn_nn_mixture_of_experts(DEVICE, 4, 3, 4, 2, &(sn_nn_mixture_options){.raw_shares = raw, .activation = sn_exp});
    sn_tensor *gate = sn_module_tensor(model, "gate.weight");
    assert_ok(sn_assign(gate, sn_zeros_like(gate)));
    assert_ok(sn_forward_many(model, &x, 1, y[raw], 2, NULL));
    assert_values(y[raw][1], 1e-6, 2);
    sn_module_release(model);
  }
  assert_values(sn_all(y[0][0], SN_ALL_AXES, false), 0, 1);
  assert_close(sn_mul_scalar(y[1][0], 2), y[0][0], 1e-6);
}

TEST(autocast_empty_batches_and_mistakes) {
  sn_module *model = sn_nn_mixture_of_experts(DEVICE, 4, 3, 2, 2, NULL);
  sn_tensor *x = tokens(), *full = sn_forward(model, x), *y[2];
  assert_ok(sn_forward_many(model, LIST(sn_slice(x, 1, 0, 0, 1)), y, 2, NULL));
  assert_shape(y[0], 2, 0, 4);
  assert_values(y[1], 0, 0);
  assert_error(sn_check(sn_forward(model, floats(1, 2))), SN_ERROR_SHAPE, "expected [..., 4], not [2]");
  assert_ok(sn_scope_set_autocast(*state, SN_BF16));
  assert_dtype(sn_forward(model, x), SN_BF16);
  assert_close(sn_forward(model, x), full, 0x1p-6);
  sn_module_release(model);
  assert_refused(sn_nn_mixture_of_experts(DEVICE, 4, 3, 2, 3, NULL), SN_ERROR_ARGUMENT,
                 "experts must be at least 3, not 2");
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(a_new_routing_makes_no_new_plan),
                                     scoped_test(raw_shares_are_not_scaled_and_an_even_gate_has_an_even_loss),
                                     scoped_test(autocast_empty_batches_and_mistakes)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
