/* Llama (Touvron et al., 2023), and Mistral (Jiang et al., 2023), which adds a sliding window. */
#include "language/decoder.h"

static const decoder_names names = {LLAMA_STACK_NAMES, LLAMA_ATTENTION_NAMES, LLAMA_FEED_NAMES,
                                    .feed_norm = "post_attention_layernorm"};

static void read_llama(config *c, decoder *model) {
  static const llama_defaults defaults = {.vocabulary = 32000,
                                          .context = 2048,
                                          .layers = 32,
                                          .width = 4096,
                                          .feed_width = 11008,
                                          .heads = 32,
                                          .epsilon = 1e-6,
                                          .begin_token = 1,
                                          .end_token = 2};
  read_llama_sizes(c, &defaults, model);
  read_rotation(c, (rotation_spec){.base = 1e4}, &model->info, model->rotations);
  model->qkv_bias = model->output_bias = config_flag(c, "attention_bias", false);
  model->feed_bias = config_flag(c, "mlp_bias", false);
}

static void read_mistral(config *c, decoder *model) {
  static const llama_defaults defaults = {.vocabulary = 32000,
                                          .context = 131072,
                                          .layers = 32,
                                          .width = 4096,
                                          .feed_width = 14336,
                                          .heads = 32,
                                          .key_heads = 8,
                                          .epsilon = 1e-6,
                                          .begin_token = 1,
                                          .end_token = 2};
  read_llama_sizes(c, &defaults, model);
  read_rotation(c, (rotation_spec){.base = 1e4}, &model->info, model->rotations);
  read_sliding_window(c, 4096, model);
  read_layer_types(c, model);
}

const family llama_family = {"llama", "LlamaForCausalLM", &names, read_llama, .run_block = run_plain_block};
const family mistral_family = {"mistral", "MistralForCausalLM", &names, read_mistral, .run_block = run_plain_block};
