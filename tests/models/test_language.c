/* Loading, training and saving language models. */
#include "models/tiny.h"
#include "support/counters.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static sn_tensor *logits_of(sn_module *model) {
  sn_tensor *logits = sn_cast(sn_forward(model, tiny_expected("gpt2", "prompt")), SN_F32);
  assert_ok(sn_eval(&logits, 1));
  return logits;
}

static sn_tensor *step(sn_module *model, sn_optimizer *optimizer) {
  sn_tensor *ids = tiny_expected("gpt2", "prompt");
  sn_tensor *logits = sn_select(sn_forward(model, sn_slice(ids, 1, 0, -1, 1)), 0, 0);
  sn_tensor *loss = sn_cross_entropy(logits, sn_slice(sn_select(ids, 0, 0), 0, 1, SN_END, 1), NULL);
  sn_backward(loss);
  assert_ok(sn_optimizer_step(optimizer));
  return loss;
}

static void assert_survives_saving(sn_module *model) {
  assert_ok(sn_language_model_save(model, "."));
  sn_module *loaded = sn_language_model_load(test_device(), ".", NULL);
  if (!loaded) fail_test("%s", sn_last_error());
  assert_close(logits_of(loaded), logits_of(model), 1e-4);
  sn_module_release(loaded);
}

TEST(logits_are_those_of_transformers) {
  const struct {
    sn_language_model_options options;
    double tolerance;
  } cases[] = {{{.dtype = SN_F32}, 1e-4}, {{.trainable = true}, 1e-4}, {{.lora_rank = 2}, 1e-4},
               {{.dtype = SN_F16}, 0.03}, {{.dtype = SN_BF16}, 0.25},  {{.bits = 8, .group_size = 32}, 0.2}};
  for (int i = 0; i < TINY_MODELS; i++)
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
      sn_module *model = tiny_load(tiny_names[i], &cases[c].options);
      assert_close(logits_of(model), tiny_expected(tiny_names[i], "logits"), cases[c].tolerance);
      sn_module_release(model);
    }
}

TEST(ten_steps_give_pytorchs_losses_and_the_result_can_be_saved) {
  for (int i = 0; i < TINY_MODELS; i++) {
    sn_module *model = tiny_load(tiny_names[i], &(sn_language_model_options){.trainable = true});
    sn_optimizer *adamw = sn_adamw(model, 1e-3, 0.01, NULL);
    for (int n = 0; n < 10; n++)
      assert_close(step(model, adamw), sn_select(tiny_expected(tiny_names[i], "losses"), 0, n), 1e-4);
    assert_survives_saving(model);
    sn_optimizer_release(adamw);
    sn_module_release(model);
  }
}

TEST(a_saved_model_has_the_published_names_and_values) {
  sn_module *model = tiny_load("gpt2", &(sn_language_model_options){.trainable = true});
  assert_ok(sn_language_model_save(model, "."));
  sn_dict *ours = sn_load_safetensors(test_device(), "."),
          *theirs = sn_load_safetensors(test_device(), tiny_path("gpt2", ""));
  assert_int_equal(sn_dict_count(ours), sn_dict_count(theirs));
  for (size_t i = 0; i < sn_dict_count(theirs); i++)
    assert_close(sn_dict_get(ours, sn_dict_name(theirs, i)), sn_dict_get(theirs, sn_dict_name(theirs, i)), 0);
  sn_dict_release(ours);
  sn_dict_release(theirs);
  sn_module_release(model);
}

TEST(a_folder_holds_one_whole_model) {
  sn_module *first = tiny_load("llama", NULL), *second = tiny_load("gpt2", NULL);
  assert_ok(sn_language_model_save(first, "."));
  sn_dict *weights = sn_load_safetensors(test_device(), ".");
  assert_ok(sn_save_safetensors_sharded("model.safetensors.index.json", weights, 1 << 15));
  sn_dict_release(weights);
  write_text("tokenizer.json", "{}");
  assert_int_equal(chmod("config.json", 0444), 0);
  assert_error(sn_language_model_save(second, "."), SN_ERROR_FILE, "config.json: it is read-only");
  sn_module *loaded = sn_language_model_load(test_device(), ".", NULL);
  assert_int_equal(chmod("config.json", 0644), 0);
  assert_survives_saving(second);
  assert_int_equal(count_files("."), 4);
  assert_close(logits_of(loaded), logits_of(first), 0);
  sn_module_release(loaded);
  sn_module_release(second);
  sn_module_release(first);
}

TEST(lora_trains_alone_and_is_merged_on_saving) {
  for (int i = 0; i < 4; i++) {
    sn_language_model_options options = {.lora_rank = 2, .lora_alpha = 4, .bits = i < 2 ? 0 : 4, .group_size = 32};
    sn_module *model = tiny_load(tiny_names[i % 2], &options);
    int64_t trained;
    assert_ok(sn_module_count_parameters(model, NULL, &trained));
    assert_int_equal(trained, 2 * 2 * (i % 2 ? 160 + 96 + 96 + 64 : 128 + 64 + 64 + 64));
    sn_optimizer *adamw = sn_adamw(model, 1e-2, 0, NULL);
    double first = item_of(step(model, adamw));
    for (int n = 0; n < 8; n++) step(model, adamw);
    assert_true(item_of(step(model, adamw)) < 0.7 * first);
    assert_survives_saving(model);
    sn_optimizer_release(adamw);
    sn_module_release(model);
  }
}

TEST(a_quantized_model_is_saved_packed_and_loads) {
  for (int i = 0; i < TINY_MODELS; i++) {
    sn_module *model = tiny_load(tiny_names[i], &(sn_language_model_options){.bits = 4, .group_size = 32});
    assert_survives_saving(model);
    sn_dict *file = sn_load_safetensors(test_device(), ".");
    const char *name = i ? "model.layers.0.mlp.up_proj.weight" : "model.h.0.mlp.c_fc.weight";
    assert_int_equal(sn_dtype_of(sn_dict_get(file, name)), SN_U32);
    assert_null(sn_language_model_load(test_device(), ".", &(sn_language_model_options){.trainable = true}));
    assert_error(sn_last_status(), SN_ERROR_ARGUMENT, "quantized weights cannot be trained");
    sn_dict_release(file);
    sn_module_release(model);
  }
}

TEST(dropout_acts_only_in_training) {
  sn_module *model = tiny_load("gpt2", NULL);
  assert_ok(sn_module_set_training(model, true));
  assert_true(item_of(sn_max(sn_abs(sn_sub(logits_of(model), tiny_expected("gpt2", "logits"))), SN_ALL_AXES, false)) >
              0.1);
  sn_module_release(model);
}

#define GPT2 "{\"model_type\": \"gpt2\", \"vocab_size\": 40, \"n_embd\": 32, \"n_inner\": 32, \"n_positions\": 48, "
#define LLAMA                                                                                                          \
  "{\"model_type\": \"llama\", \"vocab_size\": 8, \"hidden_size\": 8, \"intermediate_size\": 8, "                      \
  "\"num_hidden_layers\": 1, \"num_attention_heads\": 2, "

TEST(what_is_not_supported_is_refused_by_name) {
  static const char *const cases[][2] = {
      {"{\"model_type\": \"bert\"}", "\"model_type\" is \"bert\": that is not supported"},
      {"{}", "\"model_type\" is missing"},
      {"{\n\"model_type\" 1}", "config.json: line 2"},
      {GPT2 "\"n_head\": 3}", "\"n_head\" is 3: it must divide"},
      {GPT2 "\"n_head\": 0}", "\"n_head\" is 0: expected a whole number from 1"},
      {GPT2 "\"n_head\": \"2\"}", "\"n_head\" is \"2\""},
      {GPT2 "\"n_head\": 2, \"activation_function\": \"mish\"}", "\"activation_function\" is \"mish\""},
      {GPT2 "\"n_head\": 2, \"scale_attn_by_inverse_layer_idx\": true}", "\"scale_attn_by_inverse_layer_idx\" is true"},
      {GPT2 "\"n_head\": 2, \"n_layer\": 3}", "\"transformer.h.2.ln_1.weight\" is missing"},
      {GPT2 "\"n_head\": 2, \"n_layer\": 1}", "is no part of the gpt2 model"},
      {GPT2 "\"n_head\": 2, \"n_layer\": 2, \"tie_word_embeddings\": false}", "\"lm_head.weight\" is missing"},
      {"{\"model_type\": \"gpt2\"}", "is f32 [40, 32], but the config calls for floats [50257, 768]"},
      {LLAMA "\"rope_scaling\": {\"type\": \"axial\"}}", "\"rope_scaling.type\" is \"axial\""},
      {LLAMA "\"rope_scaling\": {\"type\": \"longrope\", \"short_factor\": [1]}}", "a number for each pair"},
      {LLAMA "\"partial_rotary_factor\": 0.5}", "\"partial_rotary_factor\" is 0.5"},
      {LLAMA "\"head_dim\": 3}", "must be even"},
      {LLAMA "\"quantization_config\": {\"quant_method\": \"gptq\"}}", "\"gptq\""}};
  size_t size;
  char *weights = read_bytes(tiny_path("gpt2", "model.safetensors"), &size);
  write_bytes("model.safetensors", weights, size);
  free(weights);
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    write_text("config.json", cases[i][0]);
    assert_null(sn_language_model_load(test_device(), ".", NULL));
    if (!strstr(sn_last_error(), cases[i][1])) fail_test("expected %s in: %s", cases[i][1], sn_last_error());
  }
}

TEST(a_name_is_looked_up_in_the_cache) {
  setenv("HF_HUB_CACHE", "cache", 1);
  write_text("cache/models--a--b/refs/main", "abc123");
  write_text("cache/models--a--b/snapshots/abc123/config.json", "{}");
  assert_null(sn_model_folder("a/b"));
  assert_error(sn_last_status(), SN_ERROR_FILE, "sinter pull a/b");
  char *place = sn_model_cache_folder("a/b");
  assert_string_equal(place, "cache/models--a--b");
  free(place);
  assert_null(sn_model_cache_folder("a/../b"));
  assert_error(sn_last_status(), SN_ERROR_ARGUMENT, "not a name on the hub");
  write_text("cache/models--a--b/snapshots/abc123/model.safetensors", "");
  char *folder = sn_model_folder("a/b");
  assert_string_equal(folder, "cache/models--a--b/snapshots/abc123");
  free(folder);
  assert_null(sn_model_folder("./a/b"));
  assert_error(sn_last_status(), SN_ERROR_FILE, "no such folder");
}

/* CI sets SINTER_TEST_REQUIRE_MODEL, and has fetched it. */
TEST(the_published_distilgpt2_gives_its_stored_outputs) {
  require_library("Jansson");
  char *folder = sn_model_folder("distilbert/distilgpt2");
  if (!folder && getenv("SINTER_TEST_REQUIRE_MODEL")) fail_test("%s", sn_last_error());
  if (!folder) {
    print_message("%s\n", sn_last_error());
    skip();
  }
  sn_dict *expected = sn_load_safetensors(test_device(), test_file("reference/models/distilgpt2.safetensors"));
  sn_module *model = sn_language_model_load(test_device(), folder, NULL);
  sn_tensor *prompt = sn_dict_get(expected, "prompt");
  sn_tensor *errors = sn_sub(sn_slice(sn_forward(model, prompt), 2, 0, SN_END, 50), sn_dict_get(expected, "logits"));
  assert_true(item_of(sn_max(sn_abs(errors), SN_ALL_AXES, false)) <= 1e-3);
  assert_close(continuation(model, prompt, &(sn_generate_options){.repetition_penalty = 1.5}, TINY_TOKENS),
               sn_dict_get(expected, "penalized"), 0);
  sn_module_release(model);
  sn_dict_release(expected);
  free(folder);
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(the_published_distilgpt2_gives_its_stored_outputs),
                                     scoped_test(logits_are_those_of_transformers),
                                     scratch_test(ten_steps_give_pytorchs_losses_and_the_result_can_be_saved),
                                     scratch_test(a_saved_model_has_the_published_names_and_values),
                                     scratch_test(a_folder_holds_one_whole_model),
                                     scratch_test(lora_trains_alone_and_is_merged_on_saving),
                                     scratch_test(a_quantized_model_is_saved_packed_and_loads),
                                     scoped_test(dropout_acts_only_in_training),
                                     scratch_test(what_is_not_supported_is_refused_by_name),
                                     scratch_test(a_name_is_looked_up_in_the_cache)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
