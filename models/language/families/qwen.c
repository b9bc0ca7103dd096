/* Qwen2, which is Llama with biases on the queries, keys and values, and Qwen3, which normalizes each query and key. */
#include "language/decoder.h"

#define QWEN_NAMES LLAMA_STACK_NAMES, LLAMA_ATTENTION_NAMES, LLAMA_FEED_NAMES, .feed_norm = "post_attention_layernorm"

static const decoder_names qwen2_names = {QWEN_NAMES};
static const decoder_names qwen3_names = {QWEN_NAMES, .query_norm = "self_attn.q_norm", .key_norm = "self_attn.k_norm"};

static void read_qwen(config *c, int64_t head_width, decoder *model) {
  llama_defaults defaults = {.vocabulary = 151936,
                             .context = 32768,
                             .layers = 32,
                             .width = 4096,
                             .feed_width = 22016,
                             .heads = 32,
                             .key_heads = 32,
                             .head_width = head_width,
                             .epsilon = 1e-6,
                             .begin_token = -1,
                             .end_token = -1};
  read_llama_sizes(c, &defaults, model);
  read_rotation(c, (rotation_spec){.base = 1e4}, &model->info, model->rotations);
  if (!config_flag(c, "use_sliding_window", false)) return;
  read_sliding_window(c, 4096, model);
  int64_t first = config_whole(c, "max_window_layers", 28, 0, INT32_MAX);
  for (int i = 0; i < model->info.layers; i++) model->slides[i] = i >= first;
  read_layer_types(c, model);
}

static void read_qwen2(config *c, decoder *model) {
  read_qwen(c, 0, model);
  model->qkv_bias = true;
}

static void read_qwen3(config *c, decoder *model) {
  read_qwen(c, 128, model);
  model->qkv_bias = model->output_bias = config_flag(c, "attention_bias", false);
}

const family qwen2_family = {"qwen2", "Qwen2ForCausalLM", &qwen2_names, read_qwen2, .run_block = run_plain_block};
const family qwen3_family = {"qwen3", "Qwen3ForCausalLM", &qwen3_names, read_qwen3, .run_block = run_plain_block};
