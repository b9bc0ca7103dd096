/* Phi-3 (Abdin et al., 2024): Llama with its matrices published fused, and with LongRoPE. */
#include "language/decoder.h"

static const decoder_names names = {LLAMA_STACK_NAMES, .query_key_value = "self_attn.qkv_proj",
                                    .feed_norm = "post_attention_layernorm", .gate_up = "mlp.gate_up_proj",
                                    .down = "mlp.down_proj"};

static void read_config(config *c, decoder *model) {
  static const llama_defaults defaults = {.vocabulary = 32064,
                                          .context = 4096,
                                          .layers = 32,
                                          .width = 3072,
                                          .feed_width = 8192,
                                          .heads = 32,
                                          .epsilon = 1e-5,
                                          .begin_token = 1,
                                          .end_token = 32000};
  read_llama_sizes(c, &defaults, model);
  read_rotation(c, (rotation_spec){.base = 1e4, .is_phi = true}, &model->info, model->rotations);
  read_sliding_window(c, 0, model);
  model->residual_dropout = config_real(c, "resid_pdrop", 0, 0, 1);
}

const family phi3_family = {"phi3", "Phi3ForCausalLM", &names, read_config, .run_block = run_plain_block};
