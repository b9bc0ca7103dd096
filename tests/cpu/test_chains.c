/* That optimizers and activations run as one chain each, with the bits that they have op by op. */
#include "support/test.h"

#include "cpu/fused/steps.h"
#include "runtime/device.h"

enum { LENGTH = 40003, STEPS = 3 };

static backend watching;
static int whole_chains; /* the kernels of that length that do all their arithmetic in one chain */

static bool is_one_chain(const tile_program *code) {
  int chains = 0;
  for (const step *current = code->steps.at; current < code->steps.at + code->steps.count; current++) {
    if (current->kind == STEP_COMPUTE && current->shape != UNIFORM && !current->chained) return false;
    chains += current->ends_chain;
  }
  return chains == 1;
}

static sn_status count_chains(backend_device *device, const program *code, backend_program **prepared,
                              int64_t *scratch) {
  for (const kernel *job = code->kernels; job < code->kernels + code->kernel_count; job++) {
    if (job->kind != KERNEL_FUSED || job->fused.sizes[0] != LENGTH) continue;
    prepared_kernel made = {0};
    TRY(fused_hooks.prepare(device, code, job, &made));
    whole_chains += is_one_chain(made.state);
    fused_hooks.discard(made.state);
  }
  return cpu_backend()->prepare(device, code, prepared, scratch);
}

static sn_optimizer *adamw(const sn_module *model) { return sn_adamw(model, 0.1, 0.1, NULL); }
static sn_optimizer *adam_with_l2(const sn_module *model) { return sn_adam(model, 0.1, 0.1, NULL); }
static sn_optimizer *rmsprop(const sn_module *model) { return sn_rmsprop(model, 0.1, 0, NULL); }
static sn_optimizer *lion(const sn_module *model) { return sn_lion(model, 0.1, 0.1, NULL); }
static sn_tensor *own_formula(sn_tensor *x) { return sn_log(sn_add(sn_exp(sn_sub(x, sn_abs(x))), sn_relu(x))); }

/* The first guarded value is stored, and also goes into the second. */
static sn_tensor *guarded(sn_tensor *x, bool open) {
  sn_tensor *condition = sn_from_data(sn_device_of(x), &open, SN_SCALAR, SN_BOOL), *fresh = sn_exp(x);
  sn_tensor *results[] = {sn_where(condition, fresh, x), sn_where(condition, sn_div(sn_tanh(x), fresh), sn_neg(x))};
  assert_ok(sn_eval(results, 2));
  return sn_sub(results[0], results[1]);
}
static sn_tensor *open_guard(sn_tensor *x) { return guarded(x, true); }
static sn_tensor *closed_guard(sn_tensor *x) { return guarded(x, false); }

typedef struct {
  const char *name;
  sn_optimizer *(*optimizer)(const sn_module *model);
  sn_tensor *(*function)(sn_tensor *x);
} formula;

static const formula formulas[] = {{"AdamW", adamw, NULL},
                                   {"Adam with L2 decay", adam_with_l2, NULL},
                                   {"RMSprop", rmsprop, NULL},
                                   {"Lion", lion, NULL},
                                   {"GELU", NULL, sn_gelu},
                                   {"GELU by tanh", NULL, sn_gelu_tanh},
                                   {"an open guard", NULL, open_guard},
                                   {"a closed guard", NULL, closed_guard},
                                   {"a user's formula", NULL, own_formula}};

static sn_tensor *train(sn_device *cpu, const formula *row, sn_tensor *start) {
  sn_module *model = sn_nn_linear(cpu, LENGTH, 1, &(sn_nn_linear_options){.no_bias = true});
  sn_tensor *weight = sn_module_tensor(model, "weight");
  assert_ok(sn_assign(weight, sn_cos(start)));
  assert_ok(sn_eval(&weight, 1));
  sn_optimizer *optimizer = row->optimizer(model);
  for (int i = 0; i < STEPS; i++) {
    assert_ok(sn_backward_with(sn_mul(weight, weight), start));
    assert_ok(sn_eval((sn_tensor *[]){sn_grad(weight)}, 1));
    whole_chains = i ? whole_chains : 0;
    assert_ok(sn_optimizer_step(optimizer));
  }
  sn_tensor *result = sn_detach(weight);
  sn_optimizer_release(optimizer);
  sn_module_release(model);
  return result;
}

static void compute(sn_device *cpu, const formula *row, bool op_by_op, float *out) {
  sn_scope *scope = sn_scope_begin();
  sn_scope_set_eager(scope, op_by_op);
  sn_tensor *ramp = sn_reshape(sn_linspace(cpu, -3, 5, LENGTH, SN_F32), SN_DIMS(1, LENGTH));
  assert_ok(sn_eval(&ramp, 1));
  whole_chains = 0;
  assert_ok(sn_read(row->function ? row->function(ramp) : train(cpu, row, ramp), out, LENGTH, SN_F32));
  sn_scope_end(scope);
}

TEST(a_formula_is_one_chain_with_the_bits_of_its_ops) {
  static float expected[LENGTH], found[LENGTH];
  for (const formula *row = formulas; row < formulas + COUNT_OF(formulas); row++) {
    sn_device *cpu = sn_device_open("cpu");
    assert_non_null(cpu);
    cpu->table = &watching;
    compute(cpu, row, false, found);
    if (!whole_chains) fail_test("%s is not one chain", row->name);
    compute(cpu, row, true, expected);
    assert_memory_equal(found, expected, sizeof found);
    sn_device_close(cpu);
  }
}

int main(void) {
  watching = *cpu_backend();
  watching.prepare = count_chains;
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_formula_is_one_chain_with_the_bits_of_its_ops)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
