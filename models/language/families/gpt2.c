/* GPT-2 (Radford et al., 2019). */
#include "language/decoder.h"

#include <math.h>

enum { END_OF_TEXT = 50256 };

static const decoder_names names = {.prefix = "transformer.",
                                    .tokens = "wte",
                                    .positions = "wpe",
                                    .blocks = "h",
                                    .attention_norm = "ln_1",
                                    .query_key_value = "attn.c_attn",
                                    .output = "attn.c_proj",
                                    .feed_norm = "ln_2",
                                    .up = "mlp.c_fc",
                                    .down = "mlp.c_proj",
                                    .final_norm = "ln_f",
                                    .unused = {"attn.bias", "attn.masked_bias"},
                                    .transposed = true};

/* transformers also takes each size under the name that other families give it, and prefers that. */
static int64_t size(config *c, const char *key, const char *usual_key, int64_t fallback, int64_t most) {
  return config_whole(c, config_has(c, usual_key) ? usual_key : key, fallback, 1, most);
}

static void read_config(config *c, decoder *model) {
  sn_language_model_info *info = &model->info;
  info->vocabulary = config_whole(c, "vocab_size", 50257, 1, MAX_SIZE);
  info->context = size(c, "n_positions", "max_position_embeddings", 1024, MAX_SIZE);
  info->layers = size(c, "n_layer", "num_hidden_layers", 12, MAX_LAYERS);
  info->width = size(c, "n_embd", "hidden_size", 768, MAX_SIZE);
  info->heads = info->key_heads = size(c, "n_head", "num_attention_heads", 12, MAX_SIZE);
  info->head_width = info->width / info->heads;
  if (info->width % info->heads) config_refuse(c, "n_head", SN_ERROR_FILE, "it must divide \"n_embd\"");
  info->begin_token = info->end_tokens[0] = END_OF_TEXT;
  info->end_token_count = 1;
  model->feed_width = config_whole(c, "n_inner", 4 * info->width, 1, MAX_SIZE);
  model->norm = (norm_spec){.centered = true, .epsilon = config_real(c, "layer_norm_epsilon", 1e-5, 0, 1)};
  model->embedding_dropout = config_real(c, "embd_pdrop", 0.1, 0, 1);
  model->attention_dropout = config_real(c, "attn_pdrop", 0.1, 0, 1);
  model->residual_dropout = config_real(c, "resid_pdrop", 0.1, 0, 1);
  model->tied = config_flag(c, "tie_word_embeddings", true);
  model->qkv_bias = model->output_bias = model->feed_bias = true;
  model->activation = read_activation(c, "activation_function", "gelu_new");
  /* What is added to the residual stream starts smaller, so that the sum's variance does not grow with depth. */
  model->output_deviation = model->deviation / sqrt(2.0 * (double)info->layers);
  config_expect_flag(c, "scale_attn_weights", true);
  config_expect_flag(c, "scale_attn_by_inverse_layer_idx", false);
  config_expect_flag(c, "add_cross_attention", false);
}

const family gpt2_family = {"gpt2", "GPT2LMHeadModel", &names, read_config, .run_block = run_plain_block};
