/* The keys that the families descended from Llama have in common. */
#include "language/decoder.h"

void read_llama_sizes(config *c, const llama_defaults *defaults, decoder *model) {
  sn_language_model_info *info = &model->info;
  info->vocabulary = config_whole(c, "vocab_size", defaults->vocabulary, 1, MAX_SIZE);
  info->context = config_whole(c, "max_position_embeddings", defaults->context, 1, MAX_SIZE);
  info->layers = config_whole(c, "num_hidden_layers", defaults->layers, 1, MAX_LAYERS);
  info->width = config_whole(c, "hidden_size", defaults->width, 1, MAX_SIZE);
  info->heads = config_whole(c, "num_attention_heads", defaults->heads, 1, MAX_SIZE);
  bool as_many_keys = !defaults->key_heads || config_is_null(c, "num_key_value_heads");
  info->key_heads =
      config_whole(c, "num_key_value_heads", as_many_keys ? info->heads : defaults->key_heads, 1, MAX_SIZE);
  info->head_width = config_whole(
      c, "head_dim", defaults->head_width ? defaults->head_width : info->width / info->heads, 1, MAX_HEAD_WIDTH);
  if (info->heads % info->key_heads)
    config_refuse(c, "num_key_value_heads", SN_ERROR_FILE, "it must divide \"num_attention_heads\"");
  if (info->head_width % 2 || info->head_width < 2 || info->head_width > MAX_HEAD_WIDTH)
    config_refuse(c, config_has(c, "head_dim") ? "head_dim" : "num_attention_heads", SN_ERROR_FILE,
                  "a head's width must be even, from 2 to 1024");
  info->begin_token = defaults->begin_token;
  info->end_tokens[0] = defaults->end_token;
  info->end_token_count = defaults->end_token >= 0;
  model->feed_width = config_whole(c, "intermediate_size", defaults->feed_width, 1, MAX_SIZE);
  model->norm.epsilon = config_real(c, "rms_norm_eps", defaults->epsilon, 0, 1);
  model->attention_dropout = config_real(c, "attention_dropout", 0, 0, 1);
  model->tied = config_flag(c, "tie_word_embeddings", defaults->tied);
  model->activation = defaults->activation ? read_activation(c, defaults->activation_key, defaults->activation)
                                           : read_activation(c, "hidden_act", "silu");
  config_expect_flag(c, "rope_interleaved", false);
  config_expect_flag(c, "rope_traditional", false);
}

void read_sliding_window(config *c, int64_t fallback, decoder *model) {
  model->window = config_is_null(c, "sliding_window") ? 0 : config_whole(c, "sliding_window", fallback, 1, INT32_MAX);
  for (int i = 0; i < model->info.layers; i++) model->slides[i] = true;
}

void read_layer_types(config *c, decoder *model) {
  if (!config_has(c, "layer_types")) return;
  if (config_count(c, "layer_types") != model->info.layers)
    config_refuse(c, "layer_types", SN_ERROR_FILE, "expected one for each layer");
  for (int i = 0; i < model->info.layers; i++)
    model->slides[i] = config_choice(c, name_of("layer_types.%d", i).text, NULL, "full_attention|sliding_attention");
}
