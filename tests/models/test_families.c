/* Each family of decoders against transformers, and what a model's files mean. */
#include "models/tiny.h"

#include <stdlib.h>
#include <string.h>

static const char *const families[] = {"mistral", "mixtral", "qwen3", "gemma2", "gemma3_text", "phi3"};

static sn_module *load(const char *folder, const sn_language_model_options *options) {
  sn_module *model = sn_language_model_load(test_device(), folder, options);
  if (!model) fail_test("%s", sn_last_error());
  return model;
}

static sn_tensor *logits_of(sn_module *model, sn_tensor *ids) {
  sn_tensor *logits = sn_cast(sn_forward(model, ids), SN_F32);
  assert_ok(sn_eval(&logits, 1));
  return logits;
}

static sn_tensor *prompt(void) { return tiny_expected("gpt2", "prompt"); }

TEST(each_family_gives_the_logits_and_tokens_of_transformers) {
  for (size_t i = 0; i < sizeof families / sizeof *families; i++) {
    char name[64];
    (void)snprintf(name, sizeof name, "../families/%s", families[i]);
    sn_module *model = tiny_load(name, NULL);
    sn_tensor *start = tiny_expected(name, "prompt"), *ids = tiny_expected(name, "ids");
    assert_close(logits_of(model, start), tiny_expected(name, "logits"), 1e-4);
    assert_close(logits_of(model, ids), tiny_expected(name, "all_logits"), 1e-4);
    sn_tensor *rest = sn_slice(sn_select(ids, 0, 0), 0, sn_size(start, 1), SN_END, 1);
    assert_close(continuation(model, start, &(sn_generate_options){.ignore_end = true}, (size_t)sn_size(rest, 0)), rest,
                 0);
    assert_ok(sn_language_model_save(model, "."));
    sn_module_release(model);

    sn_dict *ours = sn_load_safetensors(test_device(), "."),
            *theirs = sn_load_safetensors(test_device(), tiny_path(name, ""));
    assert_int_equal(sn_dict_count(ours), sn_dict_count(theirs));
    for (size_t t = 0; t < sn_dict_count(theirs); t++)
      assert_close(sn_dict_get(ours, sn_dict_name(theirs, t)),
                   sn_cast(sn_dict_get(theirs, sn_dict_name(theirs, t)), SN_F32), 0);
    sn_dict_release(ours);
    sn_dict_release(theirs);

    model = tiny_load(name, &(sn_language_model_options){.dtype = SN_F16});
    assert_close(logits_of(model, start), tiny_expected(name, "logits"), 0.03);
    sn_module_release(model);
  }
}

#define SMALL                                                                                                          \
  "\"vocab_size\": 4, \"hidden_size\": 2, \"intermediate_size\": 2, \"num_hidden_layers\": 1, \"head_dim\": 2"

TEST(absent_keys_have_the_defaults_of_transformers) {
  require_library("Jansson");
  static const struct {
    const char *keys;
    int64_t context, key_heads, end_token;
  } cases[] = {{"\"llama\"", 2048, 32, 2},
               {"\"llama\", \"eos_token_id\": null, \"rope_scaling\": {}", 2048, 32, -1},
               {"\"llama\", \"eos_token_id\": []", 2048, 32, -1},
               {"\"mistral\"", 131072, 8, 2},
               {"\"mistral\", \"num_key_value_heads\": null", 131072, 32, 2},
               {"\"qwen2\"", 32768, 32, -1},
               {"\"qwen3\", \"rope_scaling\": {\"type\": \"yarn\", \"factor\": 4}", 131072, 32, -1},
               {"\"gemma2\"", 8192, 4, 1},
               {"\"phi3\"", 4096, 32, 32000}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    char text[256];
    (void)snprintf(text, sizeof text, "{" SMALL ", \"model_type\": %s}", cases[i].keys);
    sn_module *model = sn_language_model_new(test_device(), text, NULL);
    if (!model) fail_test("%s", sn_last_error());
    const sn_language_model_info *info = sn_language_model_info_of(model);
    assert_int_equal(info->context, cases[i].context);
    assert_int_equal(info->key_heads, cases[i].key_heads);
    assert_int_equal(info->end_token_count ? info->end_tokens[0] : -1, cases[i].end_token);
    sn_module_release(model);
  }
}

/* With one block, the last position depends on the first token exactly if the window holds that. */
TEST(mistral_has_a_window_of_4096_unless_it_is_null) {
  require_library("Jansson");
  if (strcmp(sn_device_name(test_device()), "cpu") != 0) {
    print_message("the config is read alike for every device, and a prompt this long is slow on some\n");
    skip();
  }
  for (int has_window = 0; has_window < 2; has_window++) {
    char text[256];
    (void)snprintf(text, sizeof text,
                   "{" SMALL ", \"model_type\": \"mistral\", \"num_attention_heads\": 1, "
                   "\"num_key_value_heads\": 1, \"initializer_range\": 0.5%s}",
                   has_window ? "" : ", \"sliding_window\": null");
    sn_manual_seed(1);
    sn_module *model = sn_language_model_new(test_device(), text, NULL);
    for (int64_t length = 4096; length <= 4097; length++) {
      sn_tensor *zeros = sn_zeros(test_device(), SN_DIMS(1, length), SN_I32);
      sn_tensor *other = sn_slice_assign(zeros, 1, 0, 1, 1, sn_ones(test_device(), SN_SCALAR, SN_I32));
      sn_tensor *change = sn_select(sn_sub(logits_of(model, zeros), logits_of(model, other)), 1, -1);
      assert_int_equal(item_of(sn_max(sn_abs(change), SN_ALL_AXES, false)) == 0, has_window && length > 4096);
    }
    sn_module_release(model);
  }
}

static void copy_file(const char *name, const char *file) {
  size_t size;
  char *bytes = read_bytes(tiny_path(name, file), &size);
  write_bytes(file, bytes, size);
  free(bytes);
}

TEST(a_tied_config_takes_the_head_that_the_file_has) {
  enum { DOUBLED, EQUAL, ALONE };
  for (int head = DOUBLED; head <= ALONE; head++) {
    copy_file("gpt2", "config.json");
    sn_dict *file = sn_load_safetensors(test_device(), tiny_path("gpt2", ""));
    double factor = head == DOUBLED ? 2 : 1;
    assert_ok(sn_dict_set(file, "lm_head.weight", sn_mul_scalar(sn_dict_get(file, "transformer.wte.weight"), factor)));
    if (head == ALONE) sn_dict_remove(file, "transformer.wte.weight");
    assert_ok(sn_save_safetensors("model.safetensors", file));
    sn_dict_release(file);
    for (int round = 0; round < 2; round++) {
      sn_module *model = load(".", NULL);
      assert_close(logits_of(model, prompt()), sn_mul_scalar(tiny_expected("gpt2", "logits"), factor), 1e-4);
      assert_int_equal(
          sn_same_variable(sn_module_tensor(model, "wte.weight"), sn_module_tensor(model, "lm_head.weight")),
          head != DOUBLED);
      assert_ok(sn_language_model_save(model, "."));
      sn_module_release(model);
    }
  }
}

TEST(the_generation_config_is_obeyed_and_saved_and_a_stale_one_goes) {
  copy_file("gpt2", "config.json");
  copy_file("gpt2", "model.safetensors");
  write_text("generation_config.json",
             "{\"eos_token_id\": [2, 9, 4], \"repetition_penalty\": 1.5, \"do_sample\": true}");
  write_text("copy/generation_config.json", "{}");
  sn_module *first = load(".", NULL);
  assert_ok(sn_language_model_save(first, "copy"));
  sn_module *second = load("./copy", NULL);
  assert_int_equal(sn_language_model_info_of(second)->end_token_count, 3);
  sn_generate_options options = {0};
  assert_ok(sn_generate_defaults(second, &options));
  assert_true(options.repetition_penalty == 1.5 && options.temperature == 1 && options.top_k == 50);
  sn_module_release(second);
  sn_module_release(first);

  sn_module *plain = tiny_load("../families/mistral", NULL);
  assert_ok(sn_language_model_save(plain, "copy"));
  assert_int_equal(count_files("copy"), 2);
  sn_module_release(plain);

  write_text("generation_config.json", "{\"no_repeat_ngram_size\": 3}");
  first = load(".", NULL);
  assert_error(sn_generate_defaults(first, &options), SN_ERROR_UNSUPPORTED, "\"no_repeat_ngram_size\" is 3");
  sn_module_release(first);
}

static int bits_of(const sn_module *model, const char *layer) {
  return sn_module_quantized_weight(sn_module_child(model, layer)).bits;
}

TEST(the_head_and_narrow_matrices_get_more_bits_unless_they_are_uniform) {
  for (int i = 0; i < 4; i++) {
    bool uniform = i / 2, tied = i % 2 == 0;
    sn_module *model = tiny_load(tiny_names[i % 2],
                                 &(sn_language_model_options){.bits = 4, .group_size = 32, .uniform_bits = uniform});
    assert_int_equal(bits_of(model, "lm_head"), uniform ? 4 : 8);
    assert_int_equal(bits_of(model, tied ? "h.0.mlp.c_fc" : "embed_tokens"), uniform ? 4 : 5);
    if (tied) assert_int_equal(bits_of(model, "h.0.attn.c_attn"), uniform ? 4 : 6);
    assert_ok(sn_language_model_save(model, "."));
    char *config = read_bytes("config.json", NULL);
    assert_int_equal(strstr(config, tied ? "\"model.wte\"" : "\"lm_head\"") != NULL, !uniform);
    free(config);
    sn_module_release(model);
  }
}

TEST(wide_matrices_get_the_bits_that_were_asked_for) {
  require_library("Jansson");
  const char *config =
      "{\"model_type\": \"llama\", \"vocab_size\": 8, \"hidden_size\": 1024, \"intermediate_size\": 512, "
      "\"num_hidden_layers\": 1, \"num_attention_heads\": 1, \"head_dim\": 32}";
  sn_module *model = sn_language_model_new(test_device(), config, &(sn_language_model_options){.bits = 4});
  assert_non_null(model);
  assert_int_equal(bits_of(model, "layers.0.mlp.gate_proj_fused"), 4);
  assert_int_equal(bits_of(model, "layers.0.mlp.down_proj"), 6);
  sn_module_release(model);
}

TEST(the_module_calls_work_on_a_loaded_model) {
  for (int i = 0; i < TINY_MODELS; i++) {
    sn_module *model = tiny_load(tiny_names[i], &(sn_language_model_options){.unfused = true});
    assert_ok(sn_module_add_lora(model, "*c_proj|*q_proj|*v_proj", 2, NULL));
    sn_dict *updates = sn_module_parameters(model, &(sn_selection){.names = "*lora_B*"});
    assert_int_equal(sn_dict_count(updates), 4);
    for (size_t t = 0; t < sn_dict_count(updates); t++) {
      sn_tensor *up = sn_dict_get(updates, sn_dict_name(updates, t));
      assert_ok(sn_assign(up, sn_mul_scalar(random_tensor(sn_shape(up)), 0.1)));
    }
    sn_dict_release(updates);
    sn_tensor *adapted = logits_of(model, prompt());
    assert_true(item_of(sn_max(sn_sub(adapted, tiny_expected(tiny_names[i], "logits")), SN_ALL_AXES, false)) > 1e-3);
    assert_ok(sn_module_merge_lora(model));
    assert_close(logits_of(model, prompt()), adapted, 1e-4);

    assert_ok(sn_module_quantize(model, 8, 32, NULL));
    assert_close(logits_of(model, prompt()), adapted, 0.2);
    assert_ok(sn_language_model_save(model, "."));
    sn_module *loaded = load(".", NULL);
    assert_string_equal(sn_module_kind(sn_module_child(loaded, "lm_head")), "QuantizedLinear");
    assert_close(logits_of(loaded, prompt()), logits_of(model, prompt()), 1e-4);
    sn_generate_options endless = {.ignore_end = true};
    assert_close(continuation(loaded, prompt(), &endless, 4), continuation(model, prompt(), &endless, 4), 0);
    sn_module_release(loaded);
    sn_module_release(model);
  }
}

TEST(a_mixture_whose_linear_layers_were_quantized_can_be_saved) {
  require_library("Jansson");
  const char *config =
      "{\"model_type\": \"mixtral\", \"vocab_size\": 40, \"hidden_size\": 32, \"intermediate_size\": 2, "
      "\"num_hidden_layers\": 1, \"num_attention_heads\": 8, \"initializer_range\": 0.3}";
  sn_module *model = sn_language_model_new(test_device(), config, NULL);
  assert_ok(sn_module_quantize(model, 8, 32, NULL));
  assert_ok(sn_language_model_save(model, "."));
  sn_module *loaded = load(".", NULL);
  assert_close(logits_of(loaded, prompt()), logits_of(model, prompt()), 1e-4);
  sn_module_release(loaded);
  sn_module_release(model);
}

/* Rewrites the one layer's experts as transformers' own stacks. */
static void stack_the_experts(void) {
  sn_dict *file = sn_load_safetensors(test_device(), ".");
  sn_tensor *parts[3][2];
  for (int i = 0; i < 6; i++) {
    char name[96];
    (void)snprintf(name, sizeof name, "model.layers.0.block_sparse_moe.experts.%d.w%d.weight", i % 2, i / 2 + 1);
    parts[i / 2][i % 2] = sn_detach(sn_dict_get(file, name));
    sn_dict_remove(file, name);
  }
  sn_tensor *halves[] = {sn_stack(parts[0], 2, 0), sn_stack(parts[2], 2, 0)};
  assert_ok(sn_dict_set(file, "model.layers.0.mlp.experts.gate_up_proj", sn_cat(halves, 2, 1)));
  assert_ok(sn_dict_set(file, "model.layers.0.mlp.experts.down_proj", sn_stack(parts[1], 2, 0)));
  assert_ok(sn_dict_set(file, "model.layers.0.mlp.gate.weight",
                        sn_dict_get(file, "model.layers.0.block_sparse_moe.gate.weight")));
  sn_dict_remove(file, "model.layers.0.block_sparse_moe.gate.weight");
  assert_ok(sn_save_safetensors("model.safetensors", file));
  sn_dict_release(file);
}

/* Each token takes both experts, so rounding cannot change its route. */
TEST(experts_are_quantized_from_either_layout_and_saved) {
  require_library("Jansson");
  const char *config =
      "{\"model_type\": \"mixtral\", \"vocab_size\": 40, \"hidden_size\": 32, \"intermediate_size\": 64, "
      "\"num_hidden_layers\": 1, \"num_attention_heads\": 8, \"num_local_experts\": 2, \"initializer_range\": 0.2}";
  sn_language_model_options eight = {.bits = 8, .group_size = 32};
  sn_module *models[6] = {sn_language_model_new(test_device(), config, NULL)};
  assert_ok(sn_language_model_save(models[0], "."));
  models[1] = load(".", &eight);
  assert_int_equal(bits_of(models[1], "layers.0.mlp.experts.up_proj"), 8);
  sn_tensor *logits = logits_of(models[1], prompt());
  assert_close(logits, logits_of(models[0], prompt()), 0.15);
  stack_the_experts();
  models[2] = load(".", &eight);
  assert_ok(sn_language_model_save(models[2], "."));
  models[3] = load(".", NULL);
  assert_int_equal(bits_of(models[3], "layers.0.mlp.experts.down_proj"), 8);
  models[4] = load(".", &(sn_language_model_options){.lora_rank = 2});
  assert_ok(sn_language_model_save(models[4], "."));
  models[5] = load(".", NULL);
  assert_string_equal(sn_module_kind(sn_module_child(models[5], "layers.0.mlp.experts")), "Experts");
  assert_non_null(sn_module_tensor(models[5], "layers.0.mlp.experts.gate_up_proj"));
  for (int i = 2; i < 6; i++) assert_close(logits_of(models[i], prompt()), logits, 1e-4);
  for (int i = 0; i < 6; i++) sn_module_release(models[i]);
}

TEST(adapters_load_and_save_as_pefts) {
  sn_language_model_options unfused = {.unfused = true};
  sn_tensor *start = tiny_expected("../families/adapter", "prompt");
  sn_module *model = tiny_load("../families/mistral", NULL);
  assert_error(sn_adapter_load(model, tiny_path("../families/adapter", "")), SN_ERROR_ARGUMENT, "`unfused`");
  assert_error(sn_adapter_save(model, "."), SN_ERROR_ARGUMENT, "no LoRA");
  sn_module_release(model);
  for (int round = 0; round < 2; round++) {
    model = tiny_load("../families/mistral", &unfused);
    assert_ok(sn_adapter_load(model, round ? "." : tiny_path("../families/adapter", "")));
    assert_close(logits_of(model, start), tiny_expected("../families/adapter", "logits"), 1e-4);
    assert_ok(sn_adapter_save(model, "."));
    sn_module_release(model);
  }

  model = tiny_load("llama", &unfused);
  assert_error(sn_adapter_load(model, "."), SN_ERROR_FILE, "but the model calls for floats [2, 32]");
  sn_module *fused = tiny_load("llama", &(sn_language_model_options){.lora_rank = 2, .lora_alpha = 5});
  sn_tensor *up = sn_module_tensor(fused, "layers.0.self_attn.q_proj_fused.lora_B.weight");
  assert_ok(sn_assign(up, random_tensor(sn_shape(up))));
  assert_ok(sn_adapter_save(fused, "."));
  assert_ok(sn_adapter_load(model, "."));
  assert_close(logits_of(model, start), logits_of(fused, start), 1e-3);
  sn_module_release(fused);
  sn_module_release(model);
}

TEST(what_the_first_release_saved_loads_whole) {
  require_library("Jansson");
  sn_dict *expected = sn_load_safetensors(test_device(), test_file("reference/released/logits.safetensors"));
  for (size_t i = 0; i < 2; i++) {
    const char *name = sn_dict_name(expected, i);
    char path[64];
    (void)snprintf(path, sizeof path, "../released/%s", name);
    sn_module *model = tiny_load(path, NULL);
    assert_close(logits_of(model, prompt()), sn_dict_get(expected, name), 1e-4);
    sn_module_release(model);

    model = tiny_load(name,
                      &(sn_language_model_options){.bits = 4, .group_size = 32, .lora_rank = 2, .uniform_bits = true});
    assert_ok(sn_init_constant(sn_module_tensor(model, "lm_head.scales"), 0));
    (void)snprintf(path, sizeof path, "reference/released/%s_with_lora.safetensors", name);
    assert_ok(sn_module_load(model, test_file(path), NULL));
    /* An optimizer's saved state has an entry for each parameter, and the scales were none. */
    assert_null(sn_module_parameters(model, &(sn_selection){.names = "*.scales|*.biases"}));
    assert_close(logits_of(model, prompt()), sn_dict_get(expected, name), 1e-4);
    sn_module_release(model);
  }
  sn_dict_release(expected);
}

int main(void) {
  const struct CMUnitTest tests[] = {scratch_test(each_family_gives_the_logits_and_tokens_of_transformers),
                                     scoped_test(absent_keys_have_the_defaults_of_transformers),
                                     scoped_test(mistral_has_a_window_of_4096_unless_it_is_null),
                                     scratch_test(a_tied_config_takes_the_head_that_the_file_has),
                                     scratch_test(the_generation_config_is_obeyed_and_saved_and_a_stale_one_goes),
                                     scratch_test(the_head_and_narrow_matrices_get_more_bits_unless_they_are_uniform),
                                     scratch_test(wide_matrices_get_the_bits_that_were_asked_for),
                                     scratch_test(the_module_calls_work_on_a_loaded_model),
                                     scratch_test(a_mixture_whose_linear_layers_were_quantized_can_be_saved),
                                     scratch_test(experts_are_quantized_from_either_layout_and_saved),
                                     scratch_test(adapters_load_and_save_as_pefts),
                                     scoped_test(what_the_first_release_saved_loads_whole)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
