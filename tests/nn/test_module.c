/* Building modules, their modes and moves, and their state dicts. */
#include "support/scratch.h"

#include <pthread.h>
#include <stdio.h>

#define DEVICE test_device()

typedef struct {
  sn_module *inner;
  sn_tensor *gain, *calls;
} residual;

static sn_tensor *residual_forward(sn_module *module, sn_tensor *x) {
  const residual *self = sn_module_data(module);
  sn_assign(self->calls, sn_add_scalar(self->calls, 1));
  return sn_add(x, sn_mul(self->gain, sn_forward(self->inner, x)));
}

static sn_module *residual_new(sn_module *inner) {
  sn_module *module = sn_module_begin("Residual", residual_forward);
  residual self;
  self.inner = sn_module_add(module, "inner", inner);
  self.calls = sn_module_add_buffer(module, "calls", sn_zeros(DEVICE, SN_SCALAR, SN_I64));
  self.gain = sn_module_add_parameter(module, "gain", sn_full(DEVICE, SN_SCALAR, 3, SN_F32));
  sn_module_add_unsaved_buffer(module, "table", sn_ones(DEVICE, SN_DIMS(2), SN_F32));
  return sn_module_end(module, &self, sizeof self);
}

static sn_module *linear(int64_t in, int64_t out) { return sn_nn_linear(DEVICE, in, out, NULL); }
static sn_module *small_model(void) {
  return SN_SEQUENTIAL(linear(2, 3), sn_nn_batch_norm(DEVICE, 3, NULL), linear(3, 2));
}
static sn_tensor *batch(void) { return tensor_of(SN_DIMS(3, 2), SN_F32, VALUES(1, -2, 0.5, 3, -1, 2)); }

/* Also releases the dict. */
static void check_names(sn_dict *dict, const char *expected) {
  char names[512] = "";
  for (size_t i = 0, used = 0; i < sn_dict_count(dict); i++)
    used += (size_t)snprintf(names + used, sizeof names - used, "%s%s", i ? " " : "", sn_dict_name(dict, i));
  assert_string_equal(names, expected);
  sn_dict_release(dict);
}

TEST(own_module_runs_and_is_named_as_in_pytorch) {
  sn_module *model = residual_new(sn_nn_prelu(DEVICE, 1));
  sn_tensor *y = sn_forward(model, batch());
  assert_values(y, 0, 4, -3.5, 2, 12, -1.75, 8);
  assert_ok(sn_backward(total(y)));
  assert_values(sn_grad(sn_module_tensor(model, "gain")), 0, 5.75);
  assert_values(sn_module_tensor(model, "calls"), 0, 1);
  check_names(sn_module_state_dict(model), "gain calls inner.weight");
  check_names(sn_module_parameters(model, NULL), "gain inner.weight");
  assert_ok(sn_module_zero_grad(model));
  assert_false(sn_has_grad(sn_module_tensor(model, "inner.weight")));
  assert_string_equal(sn_module_kind(sn_module_child(model, "inner")), "PReLU");
  assert_refused(sn_nn_linear(DEVICE, 1, 1, &(sn_nn_linear_options){.weight = sn_module_tensor(model, "inner.wait")}),
                 SN_ERROR_ARGUMENT, "Residual has no tensor \"inner.wait\"");
  assert_refused(sn_module_child(model, "outer"), SN_ERROR_ARGUMENT, "Residual has no child \"outer\"");
  sn_module_release(model);
}

TEST(a_failed_child_fails_its_parents_with_its_cause) {
  uint64_t before = counters_at_rest().bytes_in_use;
  sn_module *used = linear(2, 2);
  sn_release(sn_forward(used, batch()));
  assert_refused(SN_SEQUENTIAL(used, residual_new(SN_SEQUENTIAL(linear(-3, 2), sn_nn_relu())), linear(2, 2)),
                 SN_ERROR_ARGUMENT, "Linear: in must be at least 0, not -3");
  assert_true(counters_at_rest().bytes_in_use <= before + 512); /* the batch */
  assert_refused(sn_adamw(linear(2, -1), 1e-3, 0, NULL), SN_ERROR_ARGUMENT, "out must be at least 0");
}

TEST(bad_settings_are_named) {
  const sn_status argument = SN_ERROR_ARGUMENT;
  assert_refused(sn_nn_linear(NULL, 2, 2, NULL), argument, "device");
  assert_refused(sn_nn_linear(DEVICE, 2, 2, &(sn_nn_linear_options){.reserved = {0, 1}}), argument, "reserved");
  assert_refused(sn_nn_linear(DEVICE, 2, 2, &(sn_nn_linear_options){.weight = batch()}), argument,
                 "[3, 2] but should be [2, 2]");
  assert_refused(sn_nn_conv(DEVICE, 3, 4, SN_DIMS(3), &(sn_nn_conv_options){.groups = 2}), argument,
                 "2 groups do not divide 3");
  assert_refused(sn_nn_conv(DEVICE, 3, 4, SN_DIMS(3, 0), NULL), argument, "not [3, 0]");
  assert_refused(sn_nn_max_pool(SN_ALL_AXES, NULL), argument, "1 to 3 positive sizes");
  assert_refused(
      sn_nn_embedding(DEVICE, 3, 2, &(sn_nn_embedding_options){.has_padding_index = true, .padding_index = 3}),
      argument, "among 3 rows");
  assert_refused(sn_nn_dropout(1.5), argument, "not 1.5");
  assert_refused(sn_nn_group_norm(DEVICE, 0, 4, NULL), argument, "0 groups");
  assert_refused(sn_nn_weight_norm(sn_nn_relu()), argument, "a linear or a convolution layer, not ReLU");
  assert_refused(sn_nn_spectral_norm(sn_nn_linear(test_device(), -1, 2, NULL)), argument, "in must be at least 0");
  assert_refused(sn_nn_resize(NULL), argument, "either sizes or a factor");
  assert_refused(sn_nn_lstm(DEVICE, 2, INT64_MAX, NULL), argument, "too large");
  assert_refused(sn_nn_transformer(DEVICE, 10, 3, 1, 1, NULL), argument, "3 heads do not divide the width 10");
  assert_refused(sn_nn_lora(DEVICE, linear(2, 2), 2, 2, 0, NULL), argument, "rank");
  assert_refused(sn_nn_parameters((sn_tensor *[]){batch()}, 1), argument, "tensor 0 is not a variable");
  sn_module *module = sn_module_begin("Twice", NULL);
  sn_module_add(module, "a", sn_nn_relu());
  sn_module_add_parameter(module, "a", batch());
  sn_module_fail(module, SN_ERROR_SHAPE, "a later fault");
  assert_refused(sn_module_end(module, NULL, 0), argument, "Twice: the name \"a\" is used twice");
  module = sn_module_begin("Dotted", NULL);
  sn_module *inner = sn_module_add(module, "a.b", linear(1, 1));
  assert_true(sn_same_variable(sn_module_tensor(module, "a.b.bias"), sn_module_tensor(inner, "bias")));
  sn_module_add(module, "a", sn_nn_relu());
  assert_refused(sn_module_end(module, NULL, 0), argument, "used twice");
}

TEST(bad_calls_give_error_tensors) {
  sn_module *model = small_model(), *lstm = sn_nn_lstm(DEVICE, 2, 3, NULL),
            *norm = sn_nn_layer_norm(DEVICE, SN_DIMS(2, 3), NULL);
  assert_error(sn_check(sn_forward(NULL, batch())), SN_ERROR_ARGUMENT, "the module is NULL");
  assert_error(sn_check(sn_forward(model, NULL)), SN_ERROR_ARGUMENT, "NULL");
  assert_error(sn_check(sn_forward(model, sn_error(SN_ERROR_FILE, "earlier"))), SN_ERROR_FILE, "earlier");
  assert_error(sn_check(sn_forward(model, sn_ones(DEVICE, SN_DIMS(2, 5), SN_F32))), SN_ERROR_SHAPE, "[2, 5]");
  assert_error(sn_check(sn_forward(norm, batch())), SN_ERROR_SHAPE, "[3, 2] does not end in [2, 3]");
  assert_error(sn_check(sn_forward_encoder(lstm, batch(), NULL)), SN_ERROR_ARGUMENT, "not LSTM");
  sn_recurrent_state end = {batch(), NULL};
  assert_error(sn_check(sn_forward_recurrent(lstm, sn_unsqueeze(batch(), 0), NULL, &end, &end)), SN_ERROR_SHAPE,
               "should be [1, 1, 3]");
  assert_error(sn_check(end.cell), SN_ERROR_SHAPE, "the hidden state");
  sn_module_release(norm);
  sn_module_release(lstm);
  sn_module_release(model);
}

TEST(a_recurrent_length_out_of_range_is_an_error) {
  sn_module *gru = sn_nn_gru(DEVICE, 2, 3, NULL);
  sn_tensor *x = sn_ones(DEVICE, SN_DIMS(2, 3, 2), SN_F32);
  for (int length = -1; length <= 4; length++) {
    sn_recurrent_state end;
    sn_tensor *y = sn_forward_recurrent(gru, x, tensor_of(SN_DIMS(2), SN_I8, VALUES(2, length)), NULL, &end);
    for (int i = 0; i < 2; i++) {
      sn_status status = sn_item(sn_sum(i ? y : end.hidden, SN_ALL_AXES, false), &(double){0});
      if (length < 0 || length > 3)
        assert_error(status, SN_ERROR_INDEX, "GRU: lengths must be from 0 to the length of the sequence");
      else
        assert_ok(status);
    }
  }
  sn_tensor *complex = sn_ones(DEVICE, SN_DIMS(2), SN_C64);
  assert_error(sn_check(sn_forward_recurrent(gru, x, complex, NULL, NULL)), SN_ERROR_DTYPE, "integers, not c64");
  sn_module_release(gru);
}

TEST(the_result_is_a_fresh_handle_even_with_no_scope) {
  sn_scope *outer = sn_scope_swap(NULL);
  sn_module *models[] = {sn_nn_sequential(NULL, 0), SN_SEQUENTIAL(sn_nn_dropout(0), sn_nn_identity())};
  for (int i = 0; i < 2; i++) {
    sn_tensor *x = batch(), *y = sn_forward(models[i], x);
    assert_ptr_not_equal(x, y);
    sn_release(x);
    assert_values(y, 0, 1, -2, 0.5, 3, -1, 2);
    sn_release(y);
    sn_module_release(models[i]);
  }
  sn_scope_swap(outer);
}

TEST(modes_reach_the_whole_tree) {
  sn_module *model = SN_SEQUENTIAL(SN_SEQUENTIAL(sn_nn_dropout(0.5)));
  sn_tensor *ones = sn_ones(DEVICE, SN_DIMS(4000), SN_F32), *dropped = sn_forward(model, ones);
  assert_values(sn_mean(dropped, SN_ALL_AXES, false), 0.04, 1);
  assert_values(sn_max(dropped, SN_ALL_AXES, false), 0, 2);
  assert_ok(sn_module_set_training(model, false));
  assert_false(sn_module_is_training(sn_module_child(model, "0.0")));
  assert_close(sn_forward(model, ones), ones, 0);
  sn_module_release(model);
}

TEST(selections_choose_and_freeze) {
  sn_module *model = small_model();
  check_names(sn_module_parameters(model, &(sn_selection){.names = "*.bias|2.*", .except = "1*"}),
              "0.bias 2.weight 2.bias");
  check_names(sn_module_parameters(model, &(sn_selection){.min_rank = 2}), "0.weight 2.weight");
  check_names(sn_module_parameters(model, &(sn_selection){.names = "*w*t", .max_rank = 1}), "1.weight");
  assert_error(sn_module_set_frozen(model, &(sn_selection){.names = "bias"}, true), SN_ERROR_ARGUMENT, "no parameter");
  assert_ok(sn_module_set_frozen(model, &(sn_selection){.except = "2.*"}, true));
  int64_t all = 0, trainable = 0;
  assert_ok(sn_module_count_parameters(model, &all, &trainable));
  assert_int_equal(all, 23);
  assert_int_equal(trainable, 8);
  assert_ok(sn_backward(total(sn_forward(model, batch()))));
  assert_false(sn_has_grad(sn_module_tensor(model, "0.weight")));
  assert_values(sn_grad(sn_module_tensor(model, "2.bias")), 0, 3, 3);
  sn_module_release(model);
}

TEST(a_shared_module_counts_once_and_stays_tied_when_converted) {
  sn_module *layer = linear(2, 2), *model = SN_SEQUENTIAL(sn_module_share(layer), residual_new(layer));
  check_names(sn_module_parameters(model, NULL), "0.weight 0.bias 1.gain");
  check_names(sn_module_parameters(model, &(sn_selection){.names = "*inner.bias"}), "0.bias");
  sn_tensor *expected = sn_forward(model, batch());
  assert_ok(sn_module_set_frozen(layer, NULL, true));
  sn_device *host = sn_device_open("cpu");
  assert_ok(sn_module_to_device(model, host));
  assert_ok(sn_module_to_dtype(model, SN_F64));
  assert_ptr_equal(sn_device_of(sn_module_tensor(model, "1.table")), host);
  assert_int_equal(sn_dtype_of(sn_module_tensor(model, "1.table")), SN_F64);
  assert_int_equal(sn_dtype_of(sn_module_tensor(model, "1.calls")), SN_I64);
  assert_false(sn_requires_grad(sn_module_tensor(model, "0.bias")));
  assert_true(sn_requires_grad(sn_module_tensor(model, "1.gain")));
  assert_close(sn_forward(model, sn_cast(sn_to_device(batch(), host), SN_F64)), expected, 1e-6);
  assert_error(sn_module_to_dtype(model, SN_I32), SN_ERROR_DTYPE, "i32");
  sn_device_close(host);
  sn_module_release(model);
}

TEST(loading_reports_every_fault_and_changes_nothing) {
  sn_module *model = small_model(), *other = small_model();
  sn_dict *before = sn_module_state_dict(model), *given = sn_module_state_dict(other);
  assert_true(sn_dict_remove(given, "0.bias") && sn_dict_remove(given, "1.running_var"));
  assert_ok(sn_dict_set(given, "3.weight", batch()));
  assert_ok(sn_dict_set(given, "2.weight", batch()));
  assert_ok(sn_dict_set(given, "2.bias", sn_zeros(DEVICE, SN_DIMS(2), SN_U32)));
  assert_error(
      sn_module_load_state_dict(model, given, NULL), SN_ERROR_ARGUMENT,
      "2 missing: 0.bias, 1.running_var; 1 extra: 3.weight; 2 mismatched: 2.weight is f32 [3, 2] but should be "
      "f32 [2, 3], 2.bias is u32 [2] but should be f32 [2]");
  sn_load_options lenient = {.allow_missing = true, .allow_extra = true};
  assert_error(sn_module_load_state_dict(model, given, &lenient), SN_ERROR_SHAPE, "2 mismatched");
  sn_dict *after = sn_module_state_dict(model);
  assert_same_dicts(after, before);
  assert_true(sn_dict_remove(given, "2.weight"));
  assert_ok(sn_dict_set(given, "2.bias", tensor_of(SN_DIMS(2), SN_BF16, VALUES(4, 5))));
  assert_ok(sn_module_load_state_dict(model, given, &lenient));
  assert_values(sn_module_tensor(model, "2.bias"), 0, 4, 5);
  assert_int_equal(sn_dtype_of(sn_module_tensor(model, "2.bias")), SN_F32);
  assert_close(sn_module_tensor(model, "0.bias"), sn_dict_get(before, "0.bias"), 0);
  assert_close(sn_module_tensor(model, "0.weight"), sn_module_tensor(other, "0.weight"), 0);
  sn_dict_release(after);
  sn_dict_release(given);
  sn_dict_release(before);
  sn_module_release(other);
  sn_module_release(model);
}

TEST(a_long_list_of_faults_is_cut_but_counted) {
  sn_module *model = sn_nn_transformer(DEVICE, 4, 2, 3, 3, NULL);
  sn_dict *given = sn_dict_new();
  assert_ok(sn_dict_set(given, "stray", batch()));
  assert_error(sn_module_load_state_dict(model, given, NULL), SN_ERROR_ARGUMENT, "94 missing: encoder.layers.0.");
  assert_error(SN_ERROR_ARGUMENT, SN_ERROR_ARGUMENT, ", ...; 1 extra: stray");
  sn_dict_release(given);
  sn_module_release(model);
}

TEST(files_make_the_round_trip) {
  require_library("Jansson");
  const char *path = "model.safetensors";
  sn_module *model = small_model(), *copy = small_model(), *wrong = linear(2, 2);
  sn_forward(model, batch());
  assert_ok(sn_module_save(model, path));
  assert_ok(sn_module_load(copy, path, NULL));
  assert_error(sn_module_load(wrong, path, NULL), SN_ERROR_ARGUMENT, path);
  sn_dict *saved = sn_module_state_dict(model), *loaded = sn_module_state_dict(copy);
  assert_same_dicts(loaded, saved);
  assert_values(sn_dict_get(loaded, "1.num_batches_tracked"), 0, 1);
  sn_dict_release(loaded);
  sn_dict_release(saved);
  sn_module_release(wrong);
  sn_module_release(copy);
  sn_module_release(model);
}

TEST(the_summary_shows_the_tree) {
  sn_module *model = SN_SEQUENTIAL(residual_new(linear(2, 2)), sn_nn_dropout(0.25), sn_nn_relu());
  assert_ok(sn_module_set_frozen(model, &(sn_selection){.names = "*gain"}, true));
  char text[256] = "";
  FILE *file = fmemopen(text, sizeof text, "w");
  assert_ok(sn_module_print(file, model));
  assert_int_equal(fclose(file), 0);
  assert_string_equal(text, "Sequential\n  0: Residual  [1]\n    inner: Linear(2 -> 2)  [6]\n  1: Dropout(0.25)\n"
                            "  2: ReLU\n7 parameters, 6 trainable\n");
  sn_module_release(model);
}

TEST(a_replaced_child_is_seen_through_its_parents_pointer) {
  sn_module *model = residual_new(linear(2, 2));
  assert_ok(sn_module_replace(model, "inner", sn_nn_relu()));
  assert_values(sn_forward(model, batch()), 0, 4, -2, 2, 12, -1, 8);
  assert_error(sn_module_replace(model, "inner", SN_SEQUENTIAL(sn_module_share(model))), SN_ERROR_ARGUMENT, "shared");
  assert_error(sn_module_replace(model, "head", sn_nn_relu()), SN_ERROR_ARGUMENT, "no child \"head\"");
  sn_module_release(model);
}

TEST(lora_starts_as_the_model_and_merges_back) {
  sn_module *shared = linear(2, 2), *model = SN_SEQUENTIAL(residual_new(sn_module_share(shared)), shared, linear(2, 2));
  sn_tensor *before = sn_forward(model, batch());
  assert_error(sn_module_add_lora(model, "query", 1, NULL), SN_ERROR_ARGUMENT, "matches \"query\"");
  assert_true(sn_requires_grad(sn_module_tensor(model, "2.bias")));
  assert_ok(sn_module_add_lora(model, "*inner|1", 1, &(sn_nn_lora_options){.alpha = 2}));
  assert_close(sn_forward(model, batch()), before, 1e-6);
  int64_t trainable = 0;
  assert_ok(sn_module_count_parameters(model, NULL, &trainable));
  assert_int_equal(trainable, 4);
  assert_ok(sn_init_constant(sn_module_tensor(model, "1.lora_B.weight"), 0.5));
  sn_tensor *adapted = sn_forward(model, batch());
  assert_values(sn_any(sn_not_equal(adapted, before), SN_ALL_AXES, false), 0, 1);
  assert_ok(sn_module_merge_lora(model));
  check_names(sn_module_parameters(model, NULL), "0.gain 0.inner.weight 0.inner.bias 2.weight 2.bias");
  assert_close(sn_forward(model, batch()), adapted, 1e-5);
  sn_module_release(model);
}

TEST(lora_is_not_merged_into_a_tied_weight) {
  sn_module *embedding = sn_nn_embedding(DEVICE, 3, 2, NULL);
  sn_nn_linear_options tied = {.weight = sn_module_tensor(embedding, "weight")};
  sn_module *model = SN_SEQUENTIAL(embedding, sn_nn_linear(DEVICE, 2, 3, &tied));
  assert_ok(sn_module_add_lora(model, "*", 1, NULL));
  assert_error(sn_module_merge_lora(model), SN_ERROR_UNSUPPORTED, "the base of \"1\"");
  sn_module_release(model);
}

TEST(a_deep_tree_needs_no_stack) {
  sn_module *model = linear(1, 1);
  for (int i = 0; i < 200000; i++) {
    if (i == 2000) assert_ok(sn_module_set_training(model, false));
    model = SN_SEQUENTIAL(model);
  }
  assert_non_null(model);
  sn_module_release(model);
}

typedef struct {
  sn_module *model;
  float outputs[6];
  sn_status status;
} inference;

static void *infer(void *context) {
  inference *job = context;
  sn_scope *scope = sn_scope_begin();
  sn_scope_set_grad(scope, false);
  job->status = sn_read(sn_forward(job->model, sn_ones(DEVICE, SN_DIMS(3, 2), SN_F32)), job->outputs, 6, SN_F32);
  sn_scope_end(scope);
  return NULL;
}

TEST(threads_may_be_the_first_to_run_a_model) {
  enum { THREADS = 3 };
  for (int round = 0; round < 20; round++) {
    sn_module *model = small_model();
    assert_ok(sn_module_set_training(model, false));
    pthread_t threads[THREADS];
    inference jobs[THREADS], alone = {.model = model};
    for (int i = 0; i < THREADS; i++) {
      jobs[i] = alone;
      assert_int_equal(pthread_create(&threads[i], NULL, infer, &jobs[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) assert_int_equal(pthread_join(threads[i], NULL), 0);
    infer(&alone);
    for (int i = 0; i < THREADS; i++) {
      assert_int_equal(jobs[i].status, SN_OK);
      assert_memory_equal(jobs[i].outputs, alone.outputs, sizeof alone.outputs);
    }
    sn_module_release(model);
  }
}

TEST(weights_that_are_loaded_first_are_never_drawn) {
  sn_dict *given = sn_dict_new();
  assert_ok(sn_dict_set(given, "weight", random_tensor(SN_DIMS(2, 2))));
  assert_ok(sn_dict_set(given, "bias", random_tensor(SN_DIMS(2))));
  sn_counters before = counters_at_rest();
  sn_module *model = linear(2, 2);
  assert_ok(sn_module_load_state_dict(model, given, NULL));
  assert_int_equal(counted(before, kernels_run), 0);
  assert_int_equal(counters_at_rest().bytes_in_use, before.bytes_in_use);
  sn_module_release(model);
  sn_dict_release(given);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scoped_test(own_module_runs_and_is_named_as_in_pytorch),
      scoped_test(a_failed_child_fails_its_parents_with_its_cause),
      scoped_test(bad_settings_are_named),
      scoped_test(bad_calls_give_error_tensors),
      scoped_test(a_recurrent_length_out_of_range_is_an_error),
      scoped_test(the_result_is_a_fresh_handle_even_with_no_scope),
      scoped_test(modes_reach_the_whole_tree),
      scoped_test(selections_choose_and_freeze),
      scoped_test(a_shared_module_counts_once_and_stays_tied_when_converted),
      scoped_test(loading_reports_every_fault_and_changes_nothing),
      scoped_test(a_long_list_of_faults_is_cut_but_counted),
      scratch_test(files_make_the_round_trip),
      scoped_test(the_summary_shows_the_tree),
      scoped_test(a_replaced_child_is_seen_through_its_parents_pointer),
      scoped_test(lora_starts_as_the_model_and_merges_back),
      scoped_test(lora_is_not_merged_into_a_tied_weight),
      scoped_test(a_deep_tree_needs_no_stack),
      scoped_test(threads_may_be_the_first_to_run_a_model),
      scoped_test(weights_that_are_loaded_first_are_never_drawn),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
