/* The CPU's loop for Adam: that it fits what the optimizers record, and gives the bits of the steps that it replaces.
 */
#include "support/test.h"

#include "cpu/fused/adam.h"
#include "runtime/device.h"

enum { LENGTH = 40003, STEPS = 3 };

static backend watching;
static int updates_found;

static sn_status count_updates(backend_device *device, const program *code, backend_program **prepared,
                               int64_t *scratch) {
  for (const kernel *job = code->kernels; job < code->kernels + code->kernel_count; job++) {
    adam_terms terms;
    updates_found += job->kind == KERNEL_FUSED && find_adam(job, &terms);
  }
  return cpu_backend()->prepare(device, code, prepared, scratch);
}

/* Op by op, each operation is a kernel of its own. */
static sn_tensor *trained(sn_device *cpu, double decay, bool clipped, bool op_by_op) {
  sn_module *model = sn_nn_linear(cpu, LENGTH, 1, &(sn_nn_linear_options){.no_bias = true});
  sn_tensor *weight = sn_module_tensor(model, "weight");
  sn_tensor *ramp = sn_reshape(sn_linspace(cpu, -3, 5, LENGTH, SN_F32), sn_shape(weight));
  assert_ok(sn_assign(weight, sn_cos(ramp)));
  assert_ok(sn_eval((sn_tensor *[]){weight, ramp}, 2));
  sn_optimizer *optimizer = sn_adamw(model, 0.1, decay, NULL);
  for (int i = 0; i < STEPS; i++) {
    sn_scope *scope = sn_scope_begin();
    sn_scope_set_eager(scope, op_by_op);
    assert_ok(sn_backward_with(sn_mul(weight, weight), ramp));
    sn_tensor *gradient = sn_grad(weight);
    assert_ok(sn_eval(&gradient, 1));
    if (clipped) assert_ok(sn_check(sn_clip_grad_norm(model, 1)));
    assert_ok(sn_optimizer_step(optimizer));
    sn_scope_end(scope);
  }
  sn_tensor *result = sn_detach(weight);
  sn_optimizer_release(optimizer);
  sn_module_release(model);
  return result;
}

TEST(the_loop_serves_the_optimizer) {
  sn_device *cpu = sn_device_open("cpu");
  assert_non_null(cpu);
  watching = *cpu_backend();
  watching.prepare = count_updates;
  cpu->table = &watching;
  for (int form = 0; form < 3; form++) {
    const double decay = form ? 0.1 : 0;
    const bool clipped = form == 2;
    sn_scope *scope = sn_scope_begin();
    sn_tensor *expected = trained(cpu, decay, clipped, true);
    updates_found = 0;
    assert_close(trained(cpu, decay, clipped, false), expected, clipped ? 1e-6 : 0); /* the norm is a sum */
    assert_true(updates_found > 0);
    sn_scope_end(scope);
  }
  cpu->table = cpu_backend();
  sn_device_close(cpu);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(the_loop_serves_the_optimizer)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
