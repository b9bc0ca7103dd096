/* Gemma 2, and the text model of Gemma 3. Each half of a block has a norm on either side, and most blocks have a
 * window. Gemma 2 caps its scores; Gemma 3 normalizes queries and keys instead, and turns them faster in a window. */
#include "language/decoder.h"

#include <math.h>

#define GEMMA_NAMES                                                                                                    \
  LLAMA_STACK_NAMES, LLAMA_ATTENTION_NAMES, LLAMA_FEED_NAMES, .output_norm = "post_attention_layernorm",               \
                                                              .feed_norm = "pre_feedforward_layernorm",                \
                                                              .down_norm = "post_feedforward_layernorm"

static const decoder_names gemma2_names = {GEMMA_NAMES};
static const decoder_names gemma3_names = {GEMMA_NAMES, .query_norm = "self_attn.q_norm",
                                           .key_norm = "self_attn.k_norm"};

static double read_cap(config *c, const char *key, double fallback) {
  return config_is_null(c, key) ? 0 : config_real(c, key, fallback, 1e-9, 1e9);
}

/* Every `period`th block sees all positions. */
static void read_gemma(config *c, int64_t vocabulary, int64_t context, int64_t period, decoder *model) {
  llama_defaults defaults = {vocabulary,
                             context,
                             .layers = 26,
                             .width = 2304,
                             .feed_width = 9216,
                             .heads = 8,
                             .key_heads = 4,
                             .head_width = 256,
                             .epsilon = 1e-6,
                             .activation_key = "hidden_activation",
                             .activation = "gelu_pytorch_tanh",
                             .tied = true,
                             .begin_token = 2,
                             .end_token = 1};
  read_llama_sizes(c, &defaults, model);
  model->norm.weight_offset = 1;
  model->embedding_scale = sqrt((double)model->info.width);
  model->attention_scale = 1 / sqrt(config_real(c, "query_pre_attn_scalar", 256, 1e-9, 1e9));
  model->qkv_bias = model->output_bias = config_flag(c, "attention_bias", false);
  config_expect_flag(c, "use_bidirectional_attention", false);
  read_sliding_window(c, 4096, model);
  for (int i = 0; i < model->info.layers; i++) model->slides[i] = (i + 1) % period != 0;
  read_layer_types(c, model);
}

static void read_gemma2(config *c, decoder *model) {
  read_gemma(c, 256000, 8192, 2, model);
  read_rotation(c, (rotation_spec){.base = 1e4}, &model->info, model->rotations);
  model->attention_cap = read_cap(c, "attn_logit_softcapping", 50);
  model->logit_cap = read_cap(c, "final_logit_softcapping", 30);
}

static void read_gemma3(config *c, decoder *model) {
  read_gemma(c, 262208, 131072, config_whole(c, "sliding_window_pattern", 6, 1, INT32_MAX), model);
  const char *full = config_count(c, "rope_scaling") > 0 ? "rope_scaling" : "rope_parameters.full_attention";
  read_rotation(c, (rotation_spec){full, .base = 1e6}, &model->info, model->rotations);
  read_rotation(c, (rotation_spec){"rope_parameters.sliding_attention", "rope_local_base_freq", .base = 1e4},
                &model->info, &model->rotations[SLIDING_ROTATION]);
  /* transformers has "attn_logit_softcapping" in this config too, and does not apply it. */
  model->logit_cap = read_cap(c, "final_logit_softcapping", 0);
}

static sn_tensor *run_block(const pass *p, const block *b, sn_tensor *x) {
  x = sn_add(x, sn_forward(b->output_norm, self_attention(p, b, sn_forward(b->attention_norm, x))));
  return sn_add(x, sn_forward(b->down_norm, feed_forward(p, b, sn_forward(b->feed_norm, x))));
}

const family gemma2_family = {"gemma2", "Gemma2ForCausalLM", &gemma2_names, read_gemma2, .run_block = run_block};
const family gemma3_family = {"gemma3_text", "Gemma3ForCausalLM", &gemma3_names, read_gemma3, .run_block = run_block};
