/* What llama.cpp makes of a language model's settings and names. */
#include "language/gguf.h"

#include <inttypes.h>
#include <string.h>

#define ARCHITECTURES "gpt2 llama qwen2 qwen3 gemma2 gemma3 phi3"

/* Mistral and Mixtral are Llamas there. */
const char *gguf_architecture(const decoder *model) {
  const char *type = model->kind->type;
  return gguf_is_among(type, "mistral mixtral") ? "llama" : strcmp(type, "gemma3_text") == 0 ? "gemma3" : type;
}

void gguf_name_decoder(const decoder *model, gguf_names *names) {
  const decoder_names *own = model->kind->names;
  const struct {
    const char *published, *gguf;
  } inner[] = {{own->attention_norm, "attn_norm"},
               {own->value, "attn_v"},
               {own->query_key_value, "attn_qkv"},
               {own->query_norm, "attn_q_norm"},
               {own->key_norm, "attn_k_norm"},
               {own->output, "attn_output"},
               {own->output_norm, "post_attention_norm"},
               {own->feed_norm, "ffn_norm"},
               {own->gate, "ffn_gate"},
               {own->up ? own->up : own->gate_up, "ffn_up"},
               {own->down, "ffn_down"},
               {own->down_norm, "post_ffw_norm"},
               {own->router, "ffn_gate_inp"},
               {own->stacks[0], "ffn_gate_exps"},
               {own->stacks[1], "ffn_up_exps"},
               {own->stacks[2], "ffn_down_exps"}};
  bool is_paired = strcmp(gguf_architecture(model), "llama") == 0;
  gguf_names_begin(names, own->prefix, own->blocks);
  gguf_name_layer(names, GGUF_IN_BODY, own->tokens, "token_embd");
  gguf_name_layer(names, GGUF_IN_BODY, own->positions, "position_embd");
  gguf_name_layer(names, GGUF_IN_BODY, own->final_norm, "output_norm");
  gguf_name_layer(names, GGUF_IN_HEAD, HEAD_NAME, "output");
  gguf_name_layer(names, GGUF_IN_BLOCK, own->query, "attn_q")->paired_heads = is_paired ? model->info.heads : 0;
  gguf_name_layer(names, GGUF_IN_BLOCK, own->key, "attn_k")->paired_heads = is_paired ? model->info.key_heads : 0;
  for (size_t i = 0; i < sizeof inner / sizeof *inner; i++)
    gguf_name_layer(names, GGUF_IN_BLOCK, inner[i].published, inner[i].gguf);
  for (int i = 0; i < names->count; i++)
    if (strstr(names->layers[i].gguf, "_norm")) names->layers[i].offset = model->norm.weight_offset;
}

static bool is(const gguf_description *d, const char *architectures) {
  return gguf_is_among(d->keys.architecture, architectures);
}

static const char *has_tensor(const gguf_description *d, const char *name) {
  return sn_gguf_tensor_of(d->keys.file, name) ? "true" : "false";
}

static void describe_special_tokens(gguf_description *d) {
  gguf_tokens special = gguf_special_tokens(&d->keys);
  char ends[12 * GGUF_MAX_ENDS] = "";
  for (int i = 0; i < special.end_count; i++) (void)sprintf(strchr(ends, 0), i ? ", %d" : "%d", (int)special.ends[i]);
  gguf_set(d, "bos_token_id", "%s", special.begin < 0 ? "null" : name_of("%d", (int)special.begin).text);
  gguf_set(d, "eos_token_id", special.end_count ? "[%s]" : "null%s", ends);
  gguf_set(d, "pad_token_id", "null");
}

/* The pattern is a period, whose last block sees all positions, or a flag for each block. */
static void describe_windows(gguf_description *d, int64_t layers, int64_t usual_period) {
  static const char KEY[] = ".attention.sliding_window_pattern";
  gguf_keys *k = &d->keys;
  int64_t window = gguf_whole(k, ".attention.sliding_window", is(d, "gemma2") ? 4096 : 0, 0, INT32_MAX);
  const sn_gguf_value *flags =
      gguf_key(k, KEY) && gguf_key(k, KEY)->is_list ? gguf_list(k, KEY, false, (size_t)layers, true) : NULL;
  int64_t period = flags ? 1 : gguf_whole(k, KEY, usual_period, 0, INT32_MAX);
  char types[24 * MAX_LAYERS] = "", *end = types;
  for (int64_t i = 0; i < layers; i++) {
    bool slides = window && (flags ? flags->numbers[i] != 0 : period == 0 || (i + 1) % period != 0);
    end += sprintf(end, "%s\"%s_attention\"", i ? ", " : "", slides ? "sliding" : "full");
  }
  gguf_set(d, "layer_types", "[%s]", types);
  if (window) gguf_set(d, "sliding_window", "%" PRId64, window);
}

static void describe_cap(gguf_description *d, const char *key, double fallback) {
  double cap = gguf_real(&d->keys, name_of(".%s", key).text, fallback, 0, 1e9);
  if (cap != 0)
    gguf_set(d, key, "%.6e", cap);
  else
    gguf_set(d, key, "null");
}

/* The file lacks the scale of the scores. llama.cpp knows by its depth the one model whose scale is not the usual. */
static void describe_gemma(gguf_description *d, int64_t plain_width, int64_t head_width) {
  bool is_second = is(d, "gemma2");
  int64_t layers = gguf_whole(&d->keys, ".block_count", REQUIRED, 1, MAX_LAYERS);
  gguf_set(d, "query_pre_attn_scalar", "%" PRId64, layers == (is_second ? 46 : 62) ? plain_width : head_width);
  describe_windows(d, layers, is_second ? 2 : 6);
  describe_cap(d, "final_logit_softcapping", is_second ? 30 : 0);
  if (is_second) describe_cap(d, "attn_logit_softcapping", 50);
}

static void describe_like_llama(gguf_description *d, int64_t heads) {
  static const char *const widths[] = {".attention.value_length", ".attention.key_length_swa",
                                       ".attention.value_length_swa"};
  gguf_keys *k = &d->keys;
  int64_t plain_width = gguf_whole(k, ".embedding_length", REQUIRED, 1, MAX_SIZE) / heads;
  int64_t head_width = gguf_copy_size(d, "head_dim", ".attention.key_length", plain_width, MAX_HEAD_WIDTH);
  for (size_t i = 0; i < sizeof widths / sizeof *widths; i++) gguf_expect(k, widths[i], (double)head_width);
  gguf_copy_size(d, "num_key_value_heads", ".attention.head_count_kv", heads, MAX_SIZE);
  gguf_set(d, "rms_norm_eps", "%.6e", gguf_real(k, ".attention.layer_norm_rms_epsilon", REQUIRED, 0, 1));
  gguf_set(d, "attention_bias", "%s", has_tensor(d, "blk.0.attn_output.bias"));
  gguf_set(d, "mlp_bias", "%s", has_tensor(d, "blk.0.ffn_down.bias"));
  gguf_describe_rotation(d, head_width);
  if (is(d, "gemma2 gemma3")) describe_gemma(d, plain_width, head_width);
}

config gguf_language_config(const sn_gguf *file, const char *path) {
  gguf_description d = gguf_describe(file, path, ARCHITECTURES);
  gguf_keys *k = &d.keys;
  int64_t experts = gguf_whole(k, ".expert_count", 0, 0, is(&d, "llama") ? MAX_SIZE : 0);
  gguf_set(&d, "model_type", "\"%s\"", experts ? "mixtral" : is(&d, "gemma3") ? "gemma3_text" : k->architecture);
  int64_t heads = gguf_copy_sizes(&d, is(&d, "gpt2") ? "n_inner" : "intermediate_size");
  gguf_set(&d, "tie_word_embeddings", "%s", sn_gguf_tensor_of(file, "output.weight") ? "false" : "true");
  gguf_expect(k, ".attention.causal", 1);
  if (is(&d, "gpt2"))
    gguf_set(&d, "layer_norm_epsilon", "%.6e", gguf_real(k, ".attention.layer_norm_epsilon", REQUIRED, 0, 1));
  else
    describe_like_llama(&d, heads);
  if (experts) {
    gguf_set(&d, "num_local_experts", "%" PRId64, experts);
    gguf_copy_size(&d, "num_experts_per_tok", ".expert_used_count", REQUIRED, experts);
    gguf_whole(k, ".expert_group_count", 0, 0, 1);
  }
  describe_special_tokens(&d);
  return gguf_described(&d);
}

config gguf_generation_config(const sn_gguf *file, const char *path) {
  static const char *const settings[][2] = {{"temp", "temperature"},  {"top_k", "top_k"},
                                            {"top_p", "top_p"},       {"min_p", "min_p"},
                                            {"mirostat", "mirostat"}, {"xtc_probability", "xtc_probability"}};
  gguf_description d = gguf_describe(file, path, ARCHITECTURES);
  gguf_keys *k = &d.keys;
  describe_special_tokens(&d);
  for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
    weight_name key = name_of("general.sampling.%s", settings[i][0]);
    if (!gguf_key(k, key.text)) continue;
    double value = gguf_real(k, key.text, REQUIRED, -1e9, 1e9);
    gguf_set(&d, settings[i][1], strcmp(settings[i][1], "top_k") == 0 ? "%.0f" : "%.6e", value > 0 ? value : 0);
    gguf_set(&d, "do_sample", "true");
  }
  if (gguf_key(k, "general.sampling.penalty_repeat"))
    gguf_set(&d, "repetition_penalty", "%.6e", gguf_real(k, "general.sampling.penalty_repeat", REQUIRED, 1e-6, 1e6));
  const sn_gguf_value *suppressed = gguf_list(k, "tokenizer.ggml.suppress_tokens", false, 0, false);
  if (suppressed && suppressed->count)
    gguf_refuse(k, "tokenizer.ggml.suppress_tokens", SN_ERROR_UNSUPPORTED, "that is not supported");
  return gguf_described(&d);
}
