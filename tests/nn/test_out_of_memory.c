/* Fails each allocation of a model's life in turn. Every failure must be reported as one, and free what was made: the
 * device's counter shows that for tensors, and LeakSanitizer for the rest. */
#include "base/error.h"
#include "support/allocation.h"
#include "support/training.h"

#define DEVICE test_device()

/* What a scenario has made, for the runner to release. */
typedef struct {
  sn_module *model;
  sn_optimizer *optimizer;
  sn_ema *average;
  sn_scaler *scaler;
  sn_lbfgs *lbfgs;
  sn_kv_cache *cache;
  sn_dict *states[2];
} belongings;

static sn_status made(const void *handle) { return handle ? SN_OK : sn_last_status(); }

static sn_status adapt_and_reload(belongings *own) {
  TRY(made(own->model = SN_SEQUENTIAL(sn_nn_linear(DEVICE, 2, 2, NULL), sn_nn_batch_norm(DEVICE, 2, NULL))));
  TRY(sn_init_orthogonal(sn_module_tensor(own->model, "0.weight"), 1, NULL));
  TRY(sn_module_add_lora(own->model, "0", 1, NULL));
  TRY(sn_module_merge_lora(own->model));
  TRY(made(own->states[0] = sn_module_state_dict(own->model)));
  TRY(sn_module_to_dtype(own->model, SN_BF16));
  TRY(sn_module_load_state_dict(own->model, own->states[0], NULL));
  return sn_module_replace(own->model, "1", sn_nn_relu());
}

static sn_status quantize_and_differentiate(belongings *own) {
  TRY(made(own->model = SN_SEQUENTIAL(sn_nn_embedding(DEVICE, 2, 32, NULL), sn_nn_linear(DEVICE, 32, 2, NULL))));
  TRY(sn_module_quantize(own->model, 3, 32, NULL));
  TRY(sn_module_set_frozen(own->model, NULL, false));
  sn_tensor *index = sn_zeros(DEVICE, SN_DIMS(1, 1), SN_I32), *y = sn_forward(own->model, index);
  sn_quantized stack = sn_quantize(sn_ones(DEVICE, SN_DIMS(2, 2, 32), SN_F64), 4, 32);
  stack.scales = sn_variable(stack.scales);
  y = sn_quantized_matmul(y, stack, &(sn_quantized_options){.experts = index});
  TRY(sn_check(sn_derivative(sn_sum(y, SN_ALL_AXES, false), stack.scales)));
  TRY(sn_check(sn_derivative(sn_sum(y, SN_ALL_AXES, false), sn_module_tensor(own->model, "0.scales"))));
  return sn_module_dequantize(own->model);
}

static sn_status run_sequences(belongings *own) {
  TRY(made(own->model = SN_SEQUENTIAL(
               sn_nn_lstm(DEVICE, 2, 2, NULL),
               sn_nn_transformer(DEVICE, 2, 1, 1, 1, &(sn_nn_transformer_options){.feedforward_width = 2}))));
  TRY(made(own->cache = sn_kv_cache_new(DEVICE, SN_DIMS(1, 1, 4, 2), SN_F32)));
  sn_recurrent_state end;
  sn_tensor *x = sn_forward_recurrent(sn_module_child_at(own->model, 0), sn_ones(DEVICE, SN_DIMS(1, 2, 2), SN_F32),
                                      NULL, NULL, &end);
  TRY(sn_check(end.hidden));
  TRY(sn_check(end.cell));
  sn_attend_options cached = {.caches = &own->cache};
  return sn_check(sn_forward_transformer(sn_module_child_at(own->model, 1), x, x, NULL, &cached, NULL));
}

static sn_tensor *halve_gradient(sn_module *module, size_t index, sn_tensor *gradient, void *context) {
  (void)module, (void)index, (void)context;
  return sn_mul_scalar(gradient, 0.5);
}

static sn_status hook_experts(belongings *own) {
  TRY(made(own->model = sn_nn_mixture_of_experts(DEVICE, 2, 2, 2, 1, NULL)));
  TRY(sn_module_add_hook(own->model, "half", &(sn_module_hook){.output_gradient = halve_gradient}));
  sn_tensor *x = sn_ones(DEVICE, SN_DIMS(2, 2), SN_F32), *y[2];
  TRY(sn_forward_many(own->model, &x, 1, y, 2, NULL));
  return sn_check(
      sn_derivative(sn_sum(y[0], SN_ALL_AXES, false), sn_module_tensor(own->model, "experts.gate_up_proj")));
}

static sn_status train_and_resume(belongings *own) {
  own->optimizer = sn_adamw(own->model = sn_nn_linear(DEVICE, 2, 1, NULL), 0.1, 0.1, NULL);
  TRY(sn_optimizer_set_schedule(own->optimizer, sn_schedule_warmup(2, sn_schedule_cosine(4, 0))));
  TRY(sn_optimizer_add_group(own->optimizer, &(sn_selection){.names = "bias"}, 0.1, 0));
  TRY(sn_optimizer_set_lookahead(own->optimizer, 1, 0.5));
  TRY(made(own->average = sn_ema_new(own->model, 0.5)));
  TRY(made(own->scaler = sn_scaler_new(NULL)));
  sn_backward(sn_scaler_scale(own->scaler, sn_forward(own->model, sn_ones(DEVICE, SN_DIMS(2), SN_F32))));
  sn_status clipped = sn_check(sn_clip_grad_norm(own->model, 1));
  TRY(sn_scaler_step(own->scaler, own->optimizer));
  if (clipped != SN_OK) return clipped;
  TRY(sn_ema_update(own->average));
  TRY(sn_ema_swap(own->average));
  TRY(made(own->states[0] = sn_optimizer_state_dict(own->optimizer)));
  TRY(sn_optimizer_load_state_dict(own->optimizer, own->states[0]));
  TRY(made(own->states[1] = sn_scaler_state_dict(own->scaler)));
  return sn_scaler_load_state_dict(own->scaler, own->states[1]);
}

static sn_tensor *squared_output(void *model) {
  return sn_square(sn_forward(model, sn_ones(DEVICE, SN_DIMS(2), SN_F32)));
}

static sn_status normalize_weights(belongings *own) {
  TRY(made(own->model = SN_SEQUENTIAL(sn_nn_weight_norm(sn_nn_linear(DEVICE, 2, 2, NULL)),
                                      sn_nn_spectral_norm(sn_nn_linear(DEVICE, 2, 1, NULL)))));
  return sn_check(squared_output(own->model));
}

static sn_status search_and_resume(belongings *own) {
  sn_manual_seed(0);
  TRY(made(own->model = sn_nn_linear(DEVICE, 2, 1, NULL)));
  TRY(made(own->lbfgs = sn_lbfgs_new(
               own->model, 1, &(sn_lbfgs_options){.max_iterations = 2, .max_evaluations = 4, .line_search = true})));
  TRY(sn_lbfgs_step(own->lbfgs, squared_output, own->model, NULL));
  TRY(made(own->states[0] = sn_lbfgs_state_dict(own->lbfgs)));
  return sn_lbfgs_load_state_dict(own->lbfgs, own->states[0]);
}

/* Returns whether the scenario ended before its allocation number `failing`. */
static bool run_once(sn_status (*scenario)(belongings *), long failing, long *reported) {
  belongings own = {0};
  sn_scope *scope = sn_scope_begin();
  allocation_fail_after(failing);
  sn_status status = scenario(&own);
  bool untouched = !allocation_has_failed();
  if (status != SN_OK && (untouched || status != SN_ERROR_MEMORY))
    fail_test("allocation %ld: status %d, %s", failing, status, sn_last_error());
  *reported += status != SN_OK;
  sn_scope_end(scope);
  sn_module_release(own.model);
  sn_optimizer_release(own.optimizer);
  sn_ema_release(own.average);
  sn_scaler_release(own.scaler);
  sn_lbfgs_release(own.lbfgs);
  sn_kv_cache_release(own.cache);
  for (int i = 0; i < 2; i++) sn_dict_release(own.states[i]);
  (void)sn_synchronize(DEVICE); /* takes any error that was left for the next wait */
  return untouched;
}

static uint64_t bytes_held(void) {
  assert_ok(sn_device_trim(DEVICE));
  return counters_at_rest().bytes_in_use;
}

static void fail_each_allocation(sn_status (*scenario)(belongings *)) {
  long reported = 0, failing = 0;
  assert_true(run_once(scenario, INT32_MAX, &reported));
  uint64_t before = bytes_held();
  while (!run_once(scenario, failing, &reported)) failing++;
  assert_true(reported > failing / 2);
  assert_int_equal(bytes_held(), before);
}

TEST(modules) { fail_each_allocation(adapt_and_reload); }
TEST(quantized_layers) { fail_each_allocation(quantize_and_differentiate); }
TEST(sequence_layers) { fail_each_allocation(run_sequences); }
TEST(normed_weights) { fail_each_allocation(normalize_weights); }
TEST(experts_and_hooks) { fail_each_allocation(hook_experts); }
TEST(lbfgs) { fail_each_allocation(search_and_resume); }
TEST(optimizers) { fail_each_allocation(train_and_resume); }

int main(void) {
  const struct CMUnitTest tests[] = {
      scoped_test(modules), scoped_test(quantized_layers), scoped_test(sequence_layers),  scoped_test(normed_weights),
      scoped_test(lbfgs),   scoped_test(optimizers),       scoped_test(experts_and_hooks)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
