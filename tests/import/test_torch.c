/* torch.export archives against what PyTorch gave for them; see reference/exported.py. */
#include "support/scratch.h"

#include <pthread.h>
#include <sinter/import.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_TENSORS = 256, THREADS = 4 };

static const char *archive(const char *name) {
  char path[64];
  snprintf(path, sizeof path, "reference/exported/%s.pt2", name);
  require_library("Jansson");
  require_library("libzip");
  return test_file(path);
}

static sn_module *load(const char *name) {
  sn_module *model = sn_import(test_device(), archive(name), NULL);
  if (!model) fail_test("%s", sn_last_error());
  return model;
}

/* The tensors under "NAME.KIND.". */
static sn_dict *expected(const char *name, const char *kind) {
  char prefix[64];
  snprintf(prefix, sizeof prefix, "%s.%s.", name, kind);
  sn_dict *all = sn_load_safetensors(test_device(), test_file("reference/exported.safetensors"));
  sn_dict *chosen = sn_dict_select(all, prefix);
  assert_non_null(chosen);
  sn_dict_release(all);
  return chosen;
}

static void compare(const char *what, const char *name, sn_tensor *x, sn_tensor *wanted) {
  assert_ok(sn_check(x));
  sn_dims shape = sn_shape(x), wanted_shape = sn_shape(wanted);
  bool same = sn_dtype_of(x) == sn_dtype_of(wanted) && shape.count == wanted_shape.count &&
              memcmp(shape.at, wanted_shape.at, (size_t)shape.count * sizeof *shape.at) == 0;
  double close = 0;
  sn_tensor *agree = sn_dtype_is_float(sn_dtype_of(x)) ? sn_isclose(x, wanted, 1e-4, 1e-4, false) : sn_equal(x, wanted);
  if (same) assert_ok(sn_item(sn_all(agree, SN_ALL_AXES, false), &close));
  if (close) return;
  sn_print(stderr, x, NULL);
  sn_print(stderr, wanted, NULL);
  fail_test("%s %s is not PyTorch's", what, name);
}

static void check_case(const char *name, bool train) {
  sn_module *model = load(name);
  if (train) assert_ok(sn_module_set_training(model, true));
  sn_dict *inputs = expected(name, "input"), *wanted = expected(name, "output");
  sn_dict *gradients = expected(name, "gradient"), *states = expected(name, "state");
  sn_dict *outputs = sn_import_run_dict(model, inputs);
  if (!outputs) fail_test("%s", sn_last_error());
  size_t count = sn_dict_count(outputs);
  assert_int_equal(count, sn_dict_count(wanted));
  assert_in_range(count, 1, MOST_TENSORS);
  sn_tensor *ours[MOST_TENSORS], *loss = sn_zeros(test_device(), SN_SCALAR, SN_F32);
  for (size_t i = 0; i < count; i++) {
    ours[i] = sn_dict_get(outputs, sn_dict_name(outputs, i));
    if (sn_dtype_is_float(sn_dtype_of(ours[i])))
      loss = sn_add(loss, sn_sum(sn_sin(sn_cast(ours[i], SN_F32)), SN_ALL_AXES, false));
  }
  assert_ok(sn_backward(loss));
  assert_ok(sn_eval(ours, count));
  for (size_t i = 0; i < count; i++) {
    char position[24];
    snprintf(position, sizeof position, "%zu", i);
    compare("output", position, ours[i], sn_dict_get(wanted, position));
  }
  assert_true(sn_dict_count(gradients) > 0);
  for (const char *key; (key = sn_dict_name(gradients, 0)); sn_dict_remove(gradients, key))
    compare("the gradient of", key, sn_grad(sn_module_tensor(model, key)), sn_dict_get(gradients, key));
  for (const char *key; (key = sn_dict_name(states, 0)); sn_dict_remove(states, key))
    compare("the buffer", key, sn_module_tensor(model, key), sn_dict_get(states, key));
  sn_dict *dicts[] = {inputs, wanted, gradients, states, outputs};
  for (size_t i = 0; i < 5; i++) sn_dict_release(dicts[i]);
  sn_module_release(model);
}

TEST(elementwise_ops) { check_case("elementwise", false); }
TEST(shape_ops) { check_case("shapes", false); }
TEST(reductions_and_indexing) { check_case("reductions", false); }
TEST(convolutions_and_norms_exported_in_training_mode) { check_case("pictures", false); }
TEST(attention_and_recurrent_layers) { check_case("sequences", false); }
TEST(complex_tensors_and_fourier_transforms) { check_case("signals", false); }
TEST(writes_in_place_show_through_views_and_buffers) { check_case("in_place", false); }
TEST(writes_behind_autograd_and_around_dropout) { check_case("unseen", false); }
TEST(branches_loops_and_free_sizes) { check_case("control", false); }
TEST(a_language_model_at_other_sizes) { check_case("language", false); }
TEST(batch_norm_trains_though_it_was_exported_for_evaluation) { check_case("classifier", true); }
TEST(the_ops_of_a_mixture_of_experts) { check_case("experts", false); }
TEST(a_decomposed_program) { check_case("decomposed", false); }
TEST(python_integers_wrap_to_narrow_dtypes) { check_case("narrow_integers", false); }
TEST(writes_show_through_einsum_grids_and_strides) { check_case("views", false); }
TEST(embedding_bags_and_lstms_with_projections) { check_case("bags_and_projections", false); }

TEST(factorizations) {
  if (sn_check(sn_det(sn_eye(test_device(), 2, 2, SN_F32))) == SN_ERROR_UNSUPPORTED) {
    print_message("%s\n", sn_last_error());
    skip();
  }
  check_case("linear_algebra", false);
}

static sn_tensor *ones(sn_dims shape) { return sn_ones(test_device(), shape, SN_F32); }

TEST(inputs_are_held_to_what_the_export_assumed) {
  check_case("guarded", false);
  sn_module *guarded = load("guarded"), *control = load("control"), *language = load("language");
  assert_error(sn_check(sn_forward(guarded, ones(SN_DIMS(5)))), SN_ERROR_SHAPE, "% 3");
  assert_error(sn_check(sn_forward(control, ones(SN_DIMS(7, 2)))), SN_ERROR_SHAPE, "such as a multiple");
  assert_error(sn_check(sn_forward(control, ones(SN_DIMS(122, 2)))), SN_ERROR_SHAPE, "at most 60");
  assert_error(sn_check(sn_forward(control, ones(SN_DIMS(6, 3)))), SN_ERROR_SHAPE, "exported for [any, 2]");
  assert_error(sn_check(sn_forward(language, ones(SN_DIMS(2, 2)))), SN_ERROR_DTYPE,
               "\"ids\" is f32, but the model takes i64");
  sn_tensor *inputs[] = {sn_ones(test_device(), SN_DIMS(2, 3), SN_I64), sn_ones(test_device(), SN_DIMS(2, 4), SN_I64)},
            *y;
  assert_error(sn_check(sn_forward(language, inputs[0])), SN_ERROR_ARGUMENT, "\"mask\" is missing");
  assert_error(sn_forward_many(language, inputs, 2, &y, 1, NULL), SN_ERROR_SHAPE, "axis 1 of \"mask\"");
  assert_string_equal(sn_import_output(control, 2)->name, "loop");
  assert_int_equal(sn_import_input(language, 1)->shape.at[0], -1);
  sn_module_release(guarded);
  sn_module_release(control);
  sn_module_release(language);
}

TEST(guards_hold_for_keyed_inputs_and_strict_exports) {
  const char *const names[] = {"keyed", "strict", "starred"};
  for (size_t i = 0; i < 3; i++) {
    sn_module *model = load(names[i]);
    assert_close(sn_forward(model, ones(SN_DIMS(7, 3))), sn_mul_scalar(ones(SN_DIMS(7, 3)), 2), 0);
    assert_error(sn_check(sn_forward(model, ones(SN_DIMS(6, 3)))), SN_ERROR_SHAPE, "& 1");
    assert_error(sn_check(sn_forward(model, ones(SN_DIMS(5, 7)))), SN_ERROR_SHAPE, " else ");
    sn_module_release(model);
  }
}

static sn_tensor *logits(sn_module *model) {
  sn_tensor *ids = tensor_of(SN_DIMS(1, 3), SN_I64, VALUES(1, 4, 2)), *y;
  sn_forward_many(model, (sn_tensor *[]){ids, sn_ones_like(ids)}, 2, &y, 1, NULL);
  return y;
}

static double distance(sn_tensor *a, sn_tensor *b) {
  double most;
  assert_ok(sn_item(sn_max(sn_abs(sn_sub(a, b)), SN_ALL_AXES, false), &most));
  return most;
}

static void train(sn_module *model) {
  sn_optimizer *optimizer = sn_sgd(model, 0.01, 0, NULL);
  assert_ok(sn_backward(sn_sum(logits(model), SN_ALL_AXES, false)));
  assert_ok(sn_optimizer_step(optimizer));
  sn_optimizer_release(optimizer);
}

TEST(it_is_an_ordinary_module) {
  sn_module *model = load("language"), *other = load("language");
  sn_tensor *start = logits(model);
  assert_true(sn_same_variable(sn_module_tensor(model, "head.weight"), sn_module_tensor(model, "tied.weight")));
  assert_false(sn_requires_grad(sn_module_tensor(model, "norm.bias")));
  assert_false(sn_module_is_training(model));
  assert_ok(sn_module_set_training(model, true));
  assert_true(distance(logits(model), start) > 0.1); /* by dropout */
  assert_ok(sn_module_set_training(model, false));

  assert_ok(sn_module_set_frozen(model, &(sn_selection){.names = "embed.*"}, true));
  train(model);
  assert_true(distance(logits(model), start) > 0.1);
  assert_close(sn_module_tensor(model, "embed.weight"), sn_module_tensor(other, "embed.weight"), 0);
  assert_ok(sn_module_save(model, "trained.safetensors"));
  assert_ok(sn_module_load(other, "trained.safetensors", NULL));
  assert_close(logits(other), logits(model), 1e-6);
  sn_module_release(model);
  sn_module_release(other);
}

TEST(it_takes_lora_and_quantizing) {
  sn_module *model = load("language");
  sn_tensor *start = logits(model);
  assert_ok(sn_module_add_lora(model, "attention.*", 2, NULL));
  assert_close(logits(model), start, 1e-5);
  train(model);
  sn_tensor *tuned = logits(model);
  assert_true(distance(tuned, start) > 1e-3);
  assert_ok(sn_module_merge_lora(model));
  assert_close(logits(model), tuned, 1e-5);
  assert_ok(sn_module_quantize(model, 8, 32, NULL));
  assert_string_equal(sn_module_kind(sn_module_child(model, "embed")), "QuantizedEmbedding");
  assert_string_equal(sn_module_kind(sn_module_child(model, "attention.qkv")), "QuantizedLinear");
  assert_true(distance(logits(model), tuned) > 0);
  assert_close(logits(model), tuned, 0.05);
  sn_module_release(model);
}

TEST(it_can_be_cast_and_moved) {
  const sn_dtype dtypes[] = {SN_BF16, SN_F16, SN_F64};
  sn_device *host = sn_device_open("cpu");
  for (size_t i = 0; i < 3 && sn_device_has_dtype(test_device(), dtypes[i]); i++) {
    sn_module *language = sn_import(host, archive("language"), NULL), *classifier = load("classifier");
    assert_ok(sn_module_to_device(language, test_device()));
    sn_tensor *x = ones(SN_DIMS(2, 3, 8, 8)), *before[] = {logits(language), sn_forward(classifier, x)};
    assert_ok(sn_module_to_dtype(language, dtypes[i]));
    assert_ok(sn_module_to_dtype(classifier, dtypes[i]));
    sn_tensor *after[] = {logits(language), sn_forward(classifier, sn_cast(x, dtypes[i]))};
    for (size_t k = 0; k < 2; k++) {
      assert_ok(sn_check(after[k]));
      assert_int_equal(sn_dtype_of(after[k]), dtypes[i]);
      assert_close(sn_cast(after[k], SN_F32), before[k], dtypes[i] == SN_F64 ? 1e-5 : 0.03);
    }
    train(language);
    sn_module_release(language);
    sn_module_release(classifier);
  }
  sn_device_close(host);
}

static sn_status traced(sn_tensor *const *inputs, size_t count, sn_tensor **outputs, void *model) {
  return sn_import_run(model, inputs, count, outputs, 1);
}

TEST(it_can_be_compiled) {
  sn_module *model = load("language");
  sn_compiled *compiled = sn_compile(traced, 1, model, NULL);
  sn_tensor *ids = tensor_of(SN_DIMS(1, 3), SN_I64, VALUES(1, 4, 2)), *y;
  for (int round = 0; round < 3; round++) {
    assert_ok(sn_compiled_call(compiled, (sn_tensor *[]){ids, sn_ones_like(ids)}, 2, &y));
    assert_close(y, logits(model), 1e-5);
    train(model);
  }
  assert_int_equal(sn_compiled_trace_count(compiled), 1);
  sn_compiled_release(compiled);
  sn_module_release(model);
}

static void *run_often(void *model) {
  sn_tensor *last = NULL;
  for (int round = 0; round < 20; round++) {
    sn_scope *scope = sn_scope_begin();
    sn_release(last);
    last = sn_keep(logits(model));
    sn_eval(&last, 1);
    sn_scope_end(scope);
  }
  return last;
}

TEST(threads_share_it) {
  sn_module *model = load("language");
  pthread_t threads[THREADS];
  void *results[THREADS];
  for (int i = 0; i < THREADS; i++) assert_int_equal(pthread_create(&threads[i], NULL, run_often, model), 0);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], &results[i]);
  for (int i = 0; i < THREADS; i++) {
    assert_close(results[i], logits(model), 1e-5);
    sn_release(results[i]);
  }
  sn_module_release(model);
}

static void assert_not_loaded(const char *path, sn_status status, const char *text) {
  assert_null(sn_import(test_device(), path, NULL));
  assert_error(sn_last_status(), status, text);
}

TEST(what_cannot_be_loaded_is_named) {
  assert_not_loaded(archive("lacking"), SN_ERROR_UNSUPPORTED,
                    "aten.special_bessel_j0.default, aten.kthvalue.default, aten.avg_pool2d.default with the argument "
                    "divisor_override");
  assert_not_loaded(archive("unchecked"), SN_ERROR_UNSUPPORTED, "> 1.5, which Sinter cannot check");
  assert_not_loaded(archive("twins"), SN_ERROR_UNSUPPORTED, "which Sinter cannot check");
  assert_not_loaded(test_file("reference/pytorch/views_old.pth"), SN_ERROR_FILE, "torch.save's old format");
  assert_not_loaded(test_file("reference/pytorch/linear.safetensors"), SN_ERROR_FILE, "a safetensors file");
  const char pointer[] = "version https://git-lfs.github.com/spec/v1\n";
  write_bytes("pointer.onnx", pointer, strlen(pointer));
  assert_not_loaded("pointer.onnx", SN_ERROR_FILE, "Git LFS pointer");
  assert_not_loaded("absent.pt2", SN_ERROR_FILE, "absent.pt2: No such file");
  assert_not_loaded(".", SN_ERROR_FILE, "not a regular file");
  size_t size, handles = sn_handle_count();
  char *bytes = read_bytes(archive("classifier"), &size);
  write_bytes("cut.pt2", bytes, size / 2);
  assert_not_loaded("cut.pt2", SN_ERROR_FILE, "cut off");
  bytes[100] ^= 1; /* in the first weight */
  write_bytes("flipped.pt2", bytes, size);
  assert_not_loaded("flipped.pt2", SN_ERROR_FILE, "damaged");
  assert_int_equal(sn_handle_count(), handles);
  free(bytes);
  sn_dict *arrays = sn_dict_new();
  assert_ok(sn_dict_set(arrays, "x", ones(SN_DIMS(2))));
  assert_ok(sn_save_npz("arrays.npz", arrays, false));
  assert_not_loaded("arrays.npz", SN_ERROR_FILE, "no torch.export archive");
  sn_dict_release(arrays);
}

TEST(memory_is_shared_only_where_no_change_would_show) {
  check_case("interleaved", false);
  check_case("read_only", false);
  assert_not_loaded(archive("transposed"), SN_ERROR_UNSUPPORTED, "second shares memory with a parameter");
  assert_not_loaded(archive("watched"), SN_ERROR_UNSUPPORTED, "second shares memory with a parameter");
  assert_not_loaded(archive("rewritten"), SN_ERROR_UNSUPPORTED, "second shares memory with a parameter");
  assert_not_loaded(archive("repeating"), SN_ERROR_UNSUPPORTED,
                    "a write through aten.expand that repeats elements, aten.as_strided of a tensor that is not");
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(elementwise_ops),
                                     scoped_test(shape_ops),
                                     scoped_test(reductions_and_indexing),
                                     scoped_test(convolutions_and_norms_exported_in_training_mode),
                                     scoped_test(attention_and_recurrent_layers),
                                     scoped_test(complex_tensors_and_fourier_transforms),
                                     scoped_test(writes_in_place_show_through_views_and_buffers),
                                     scoped_test(writes_behind_autograd_and_around_dropout),
                                     scoped_test(guards_hold_for_keyed_inputs_and_strict_exports),
                                     scoped_test(branches_loops_and_free_sizes),
                                     scoped_test(a_language_model_at_other_sizes),
                                     scoped_test(batch_norm_trains_though_it_was_exported_for_evaluation),
                                     scoped_test(the_ops_of_a_mixture_of_experts),
                                     scoped_test(a_decomposed_program),
                                     scoped_test(python_integers_wrap_to_narrow_dtypes),
                                     scoped_test(writes_show_through_einsum_grids_and_strides),
                                     scoped_test(embedding_bags_and_lstms_with_projections),
                                     scoped_test(factorizations),
                                     scoped_test(memory_is_shared_only_where_no_change_would_show),

                                     scoped_test(inputs_are_held_to_what_the_export_assumed),
                                     scratch_test(it_is_an_ordinary_module),
                                     scoped_test(it_takes_lora_and_quantizing),
                                     scoped_test(it_can_be_cast_and_moved),
                                     scoped_test(it_can_be_compiled),
                                     scoped_test(threads_share_it),
                                     scratch_test(what_cannot_be_loaded_is_named)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
