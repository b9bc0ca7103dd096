/* Models, tokenizers and adapters in GGUF files, against llama.cpp. */
#include "models/tiny.h"

#include <sinter/gguf.h>
#include <stdlib.h>
#include <string.h>

#define NUMBER(key, type, number) ((sn_gguf_value){key, type, .count = 1, .numbers = (double[]){number}})
#define WORD(key, word)                                                                                                \
  ((sn_gguf_value){key, SN_GGUF_TEXT, .count = 1, .texts = &(sn_gguf_text){word, sizeof(word) - 1}})

static const char *path_of(const char *name) {
  char path[96];
  (void)snprintf(path, sizeof path, "reference/gguf/%s.gguf", name);
  return test_file(path);
}

static sn_tensor *expected(const char *name) { return tiny_expected("../gguf", name); }

static sn_module *load(const char *path, const sn_language_model_options *options) {
  require_library("Jansson");
  sn_module *model = sn_language_model_load(test_device(), path, options);
  if (!model) fail_test("%s", sn_last_error());
  return model;
}

static sn_tensor *logits_of(sn_module *model) {
  sn_tensor *logits = sn_detach(sn_cast(sn_forward(model, expected("ids")), SN_F32));
  assert_ok(sn_eval(&logits, 1));
  return logits;
}

/* Copies a file of floats to "changed.gguf", with one value set and perhaps one tensor renamed. */
static void write_changed(const char *name, sn_gguf_value changed, const char *old_name, const char *new_name) {
  sn_gguf *file = sn_gguf_open(path_of(name));
  sn_gguf_value values[64] = {changed};
  size_t count = 1;
  for (size_t i = 0; sn_gguf_value_at(file, i); i++)
    if (strcmp(sn_gguf_value_at(file, i)->key, changed.key) != 0) values[count++] = *sn_gguf_value_at(file, i);
  sn_dict *tensors = sn_dict_new();
  for (size_t i = 0; sn_gguf_tensor_at(file, i); i++) {
    const char *own = sn_gguf_tensor_at(file, i)->name, *kept = old_name && strcmp(own, old_name) == 0 ? new_name : own;
    if (kept) assert_ok(sn_dict_set(tensors, kept, sn_gguf_read(file, test_device(), own)));
  }
  assert_ok(sn_save_gguf("changed.gguf", values, count, tensors));
  sn_dict_release(tensors);
  sn_gguf_close(file);
}

/* llama.cpp looks GELU up in a table of halves, so the families that use it agree less. */
TEST(each_family_gives_the_logits_of_llama_cpp_and_saves_as_a_folder) {
  static const struct {
    const char *name;
    double tolerance;
  } families[] = {{"llama", 1e-4}, {"mixtral", 1e-4}, {"qwen2", 1e-4},  {"qwen3", 1e-4},
                  {"phi3", 1e-4},  {"gpt2", 3e-3},    {"gemma2", 3e-3}, {"gemma3_text", 3e-3}};
  for (size_t i = 0; i < sizeof families / sizeof *families; i++) {
    sn_module *model = load(path_of(families[i].name), NULL);
    sn_tensor *logits = logits_of(model);
    assert_close(logits, expected(families[i].name), families[i].tolerance);
    assert_ok(sn_language_model_save(model, "."));
    sn_module_release(model);
    model = load(".", NULL);
    assert_close(logits_of(model), logits, 1e-4);
    const sn_language_model_info *info = sn_language_model_info_of(model);
    assert_true(info->begin_token == 1 && info->end_token_count == 2);
    assert_true(info->end_tokens[0] == 2 && info->end_tokens[1] == 3);
    sn_module_release(model);
  }
}

TEST(blocks_stay_blocks) {
  sn_module *model = load(path_of("llama"), &(sn_language_model_options){.dtype = SN_F16});
  assert_int_equal(sn_module_quantized_weight(sn_module_child(model, "layers.0.mlp.down_proj")).bits, SN_Q4_0);
  assert_close(logits_of(model), expected("llama"), 0.03);
  sn_module_release(model);
  model = load(path_of("mixtral"), NULL);
  assert_int_equal(sn_module_quantized_weight(sn_module_child(model, "layers.0.mlp.experts.up_proj")).bits, SN_Q8_0);
  sn_module_release(model);
  assert_refused(
      sn_language_model_load(test_device(), path_of("llama"), &(sn_language_model_options){.trainable = true}),
      SN_ERROR_ARGUMENT, "LoRA can be on top");
}

TEST(what_would_change_results_is_obeyed_or_refused_by_name) {
  require_library("Jansson");
  const sn_gguf_value same = WORD("general.name", "tiny");
  const struct {
    sn_gguf_value changed;
    const char *old_name, *new_name, *cause;
    sn_status status;
  } cases[] = {
      {WORD("general.architecture", "mamba"), NULL, NULL, "\"general.architecture\" is \"mamba\"",
       SN_ERROR_UNSUPPORTED},
      {WORD("general.type", "adapter"), NULL, NULL, "an adapter goes with a model", SN_ERROR_FILE},
      {WORD("qwen3.rope.scaling.type", "ntk"), NULL, NULL, "\"qwen3.rope.scaling.type\"", SN_ERROR_UNSUPPORTED},
      {WORD("qwen3.block_count", "2"), NULL, NULL, "\"qwen3.block_count\" is \"2\"", SN_ERROR_FILE},
      {NUMBER("qwen3.attention.causal", SN_GGUF_BOOL, 0), NULL, NULL, "causal\" is false", SN_ERROR_UNSUPPORTED},
      {NUMBER("qwen3.attention.value_length", SN_GGUF_U32, 4), NULL, NULL, "value_length\" is 4", SN_ERROR_UNSUPPORTED},
      {NUMBER("qwen3.rope.scaling.yarn_beta_fast", SN_GGUF_F32, 8), NULL, NULL, "beta_fast", SN_ERROR_UNSUPPORTED},
      {NUMBER("qwen3.block_count", SN_GGUF_U32, 1), NULL, NULL, "\"blk.1.", SN_ERROR_UNSUPPORTED},
      {NUMBER("qwen3.feed_forward_length", SN_GGUF_U32, 9), NULL, NULL, "\"blk.0.ffn_gate.weight\" is", SN_ERROR_FILE},
      {same, "blk.1.attn_v.weight", NULL, "\"blk.1.attn_v.weight\" is missing", SN_ERROR_FILE},
      {same, "output.weight", "cls.output.weight", "\"cls.output.weight\" is no part", SN_ERROR_UNSUPPORTED}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    write_changed("qwen3", cases[i].changed, cases[i].old_name, cases[i].new_name);
    assert_refused(sn_language_model_load(test_device(), "changed.gguf", NULL), cases[i].status, cases[i].cause);
    assert_memory_equal(sn_last_error(), "changed.gguf: ", 14);
  }
  write_changed("qwen3", NUMBER("general.sampling.temp", SN_GGUF_F32, 0.6), NULL, NULL);
  sn_module *model = load("changed.gguf", NULL);
  sn_generate_options options = {0};
  assert_ok(sn_generate_defaults(model, &options));
  assert_true(options.temperature == 0.6);
  sn_module_release(model);
  assert_refused(sn_model_folder("."), SN_ERROR_FILE, "name the file, as in ./changed.gguf");
  assert_refused(sn_speech_model_load(test_device(), "changed.gguf", NULL), SN_ERROR_UNSUPPORTED, "read from GGUF");
}

TEST(adapters_load_and_save_as_llama_cpps) {
  sn_module *model = load(path_of("llama"), &(sn_language_model_options){.unfused = true});
  assert_ok(sn_adapter_load(model, path_of("adapter")));
  assert_close(logits_of(model), expected("adapter"), 1e-4);
  assert_ok(sn_adapter_save(model, "ours.gguf"));
  sn_module_release(model);
  sn_gguf *ours = sn_gguf_open("ours.gguf"), *theirs = sn_gguf_open(path_of("adapter"));
  size_t count = 0;
  for (const sn_gguf_tensor *t; (t = sn_gguf_tensor_at(theirs, count)); count++)
    assert_close(sn_gguf_read(ours, test_device(), t->name), sn_gguf_read(theirs, test_device(), t->name), 0);
  assert_true(count == 14 && !sn_gguf_tensor_at(ours, count));
  assert_true(sn_gguf_value_of(ours, "adapter.lora.alpha")->numbers[0] == 3);
  sn_gguf_close(ours);
  sn_gguf_close(theirs);
  model = load(path_of("qwen3"), &(sn_language_model_options){.unfused = true});
  assert_error(sn_adapter_load(model, "ours.gguf"), SN_ERROR_FILE, "ours.gguf: \"general.architecture\" is \"llama\"");
  assert_error(sn_adapter_load(model, path_of("qwen3")), SN_ERROR_FILE, "\"general.type\"");
  sn_module_release(model);
}

static void train_adapter(const char *name) {
  sn_module *model = load(path_of(name), &(sn_language_model_options){.lora_rank = 2});
  sn_optimizer *adamw = sn_adamw(model, 0.02, 0, NULL);
  double losses[4];
  for (int step = 0; step < 4; step++) {
    sn_scope *scope = sn_scope_begin();
    sn_tensor *ids = expected("ids");
    sn_tensor *loss = sn_cross_entropy(sn_select(sn_forward(model, ids), 0, 0), sn_select(ids, 0, 0), NULL);
    assert_ok(sn_backward(loss));
    assert_ok(sn_optimizer_step(adamw));
    assert_ok(sn_read(loss, &losses[step], 1, SN_F64));
    sn_scope_end(scope);
  }
  assert_true(losses[3] < losses[0] - 0.1);
  assert_ok(sn_adapter_save(model, "tuned.gguf"));
  sn_module *again = load(path_of(name), &(sn_language_model_options){.unfused = true});
  assert_ok(sn_adapter_load(again, "tuned.gguf"));
  assert_close(logits_of(again), logits_of(model), 1e-4);
  sn_optimizer_release(adamw);
  sn_module_release(model);
  sn_module_release(again);
}

TEST(lora_trains_over_blocks_and_its_adapter_gives_the_same_model) {
  train_adapter("llama");
  train_adapter("mixtral");
}

TEST(an_encoder_gives_the_states_of_transformers) {
  require_library("Jansson");
  sn_module *model = sn_text_encoder_load(test_device(), path_of("bert"), NULL);
  if (!model) fail_test("%s", sn_last_error());
  sn_tensor *outputs[2];
  assert_ok(sn_forward_many(model, (sn_tensor *[]){expected("ids"), NULL, NULL}, 3, outputs, 2, NULL));
  assert_close(outputs[1], expected("bert"), 1e-4);
  sn_module_release(model);
  assert_refused(sn_language_model_load(test_device(), path_of("bert"), NULL), SN_ERROR_UNSUPPORTED, "\"bert\"");
}

static const sn_gguf_value *results_of(const sn_gguf *file, const char *kind, const char *what) {
  char key[32];
  (void)snprintf(key, sizeof key, "%s.%s", kind, what);
  return sn_gguf_value_of(file, key);
}

static void compare_tokenizer(const char *kind) {
  char name[32];
  (void)snprintf(name, sizeof name, "vocabulary-%s", kind);
  sn_tokenizer *tokenizer = sn_tokenizer_load(path_of(name));
  if (!tokenizer && strstr(sn_last_error(), "this build")) {
    print_message("%s\n", sn_last_error());
    skip();
  }
  if (!tokenizer) fail_test("%s", sn_last_error());
  sn_gguf *file = sn_gguf_open(path_of("expected"));
  const sn_gguf_value *texts = sn_gguf_value_of(file, "texts");
  const double *theirs = results_of(file, kind, "ids")->numbers;
  for (size_t i = 0; i < texts->count; i++) {
    int32_t *ids;
    size_t count, size;
    char *text;
    assert_ok(sn_tokenizer_encode(tokenizer, texts->texts[i].bytes, texts->texts[i].size, NULL, &ids, &count));
    for (size_t j = 0; j <= count; j++)
      if ((j < count ? ids[j] : -1) != *theirs++) fail_test("%s: text %zu differs at token %zu", kind, i, j);
    assert_ok(sn_tokenizer_decode(tokenizer, ids, count, NULL, &text, &size));
    assert_int_equal(size, results_of(file, kind, "decoded")->texts[i].size);
    assert_memory_equal(text, results_of(file, kind, "decoded")->texts[i].bytes, size);
    free(ids);
    free(text);
  }
  assert_true(sn_tokenizer_is_special(tokenizer, sn_tokenizer_id(tokenizer, "<|endoftext|>")));
  sn_gguf_close(file);
  sn_tokenizer_release(tokenizer);
}

TEST(each_kind_of_tokenizer_gives_the_ids_and_text_of_llama_cpp) {
  static const char *const kinds[] = {"llama", "gpt2", "bert", "t5"};
  for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) compare_tokenizer(kinds[i]);
  write_changed("vocabulary-gpt2", WORD("tokenizer.ggml.pre", "new"), NULL, NULL);
  assert_refused(sn_tokenizer_load("changed.gguf"), SN_ERROR_UNSUPPORTED, "\"tokenizer.ggml.pre\" is \"new\"");
  write_changed("vocabulary-gpt2", WORD("tokenizer.ggml.model", "rwkv"), NULL, NULL);
  assert_refused(sn_tokenizer_load("changed.gguf"), SN_ERROR_UNSUPPORTED, "\"tokenizer.ggml.model\" is \"rwkv\"");
}

TEST(the_chat_template_is_the_files) {
  require_library("Jansson");
  assert_refused(sn_chat_template_load(path_of("qwen3"), NULL), SN_ERROR_UNSUPPORTED, "no chat template");
  write_changed("qwen3", WORD("tokenizer.chat_template", "{{ bos_token + messages[0].content + eos_token }}"), NULL,
                NULL);
  sn_chat_template *chat = sn_chat_template_load("changed.gguf", NULL);
  char *text;
  assert_ok(sn_chat_render(chat, &(sn_chat_message){"user", .content = "hi"}, 1, NULL, &text, NULL));
  assert_string_equal(text, "<s>hi</s>");
  free(text);
  sn_chat_template_release(chat);
}

TEST(no_merge_makes_a_control_token) {
  const sn_gguf_text tokens[] = {{"<unk>", 5}, {"<s>", 3}, {"</s>", 4}, {"<", 1}, {"s", 1}, {">", 1}, {"<s", 2}};
  const sn_gguf_value values[] = {
      WORD("tokenizer.ggml.model", "llama"),
      NUMBER("tokenizer.ggml.add_space_prefix", SN_GGUF_BOOL, 0),
      {"tokenizer.ggml.tokens", SN_GGUF_TEXT, true, 7, .texts = tokens},
      {"tokenizer.ggml.token_type", SN_GGUF_I32, true, 7, .numbers = (double[]){2, 3, 3, 1, 1, 1, 1}}};
  assert_ok(sn_save_gguf("tokenizer.gguf", values, 4, NULL));
  sn_tokenizer *tokenizer = sn_tokenizer_load(".");
  int32_t *ids;
  size_t count;
  assert_ok(sn_tokenizer_encode(tokenizer, "<s>", 3, &(sn_encode_options){.no_template = true, .no_special = true},
                                &ids, &count));
  assert_true(count == 2 && ids[0] == 6 && ids[1] == 5);
  free(ids);
  sn_tokenizer_release(tokenizer);
}

int main(void) {
  const struct CMUnitTest tests[] = {scratch_test(each_family_gives_the_logits_of_llama_cpp_and_saves_as_a_folder),
                                     scoped_test(blocks_stay_blocks),
                                     scratch_test(what_would_change_results_is_obeyed_or_refused_by_name),
                                     scratch_test(adapters_load_and_save_as_llama_cpps),
                                     scratch_test(lora_trains_over_blocks_and_its_adapter_gives_the_same_model),
                                     scoped_test(an_encoder_gives_the_states_of_transformers),
                                     scratch_test(each_kind_of_tokenizer_gives_the_ids_and_text_of_llama_cpp),
                                     scratch_test(the_chat_template_is_the_files),
                                     scratch_test(no_merge_makes_a_control_token)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
