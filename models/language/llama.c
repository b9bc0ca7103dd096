/* Llama (Touvron et al., 2023), and Mistral and Qwen2, which differ from it only in their settings. */
#include "language/decoder.h"

#include <math.h>
#include <string.h>

enum { MAX_HEAD_WIDTH = 1024 };

static bool is_type(const decoder *model, const char *type) { return strcmp(model->info.model_type, type) == 0; }

static void read_config(config *c, decoder *model) {
  sn_language_model_info *info = &model->info;
  info->vocabulary = config_whole(c, "vocab_size", REQUIRED, 1, MAX_SIZE);
  info->context = config_whole(c, "max_position_embeddings", 2048, 1, MAX_SIZE);
  info->layers = config_whole(c, "num_hidden_layers", REQUIRED, 1, MAX_LAYERS);
  info->width = config_whole(c, "hidden_size", REQUIRED, 1, MAX_SIZE);
  info->heads = config_whole(c, "num_attention_heads", REQUIRED, 1, MAX_SIZE);
  info->key_heads = config_whole(c, "num_key_value_heads", info->heads, 1, MAX_SIZE);
  info->head_width = config_whole(c, "head_dim", info->width / info->heads, 1, MAX_HEAD_WIDTH);
  if (info->heads % info->key_heads)
    config_refuse(c, "num_key_value_heads", SN_ERROR_FILE, "it must divide \"num_attention_heads\"");
  if (info->head_width % 2 || info->head_width < 2 || info->head_width > MAX_HEAD_WIDTH)
    config_refuse(c, config_has(c, "head_dim") ? "head_dim" : "num_attention_heads", SN_ERROR_FILE,
                  "a head's width must be even, from 2 to 1024");
  model->feed_width = config_whole(c, "intermediate_size", REQUIRED, 1, MAX_SIZE);
  model->epsilon = config_real(c, "rms_norm_eps", 1e-6, 0, 1);
  model->attention_dropout = config_real(c, "attention_dropout", 0, 0, 1);
  model->tied = config_flag(c, "tie_word_embeddings", false);
  read_activation(c, "hidden_act", "silu", model);
  config_expect_flag(c, "rope_interleaved", false);
  config_expect_flag(c, "rope_traditional", false);
  config_expect_flag(c, "use_sliding_window", false);
  /* Up to its length, a sliding window hides nothing. */
  int64_t window = is_type(model, "mistral") ? config_whole(c, "sliding_window", MAX_SIZE, 1, INT32_MAX) : MAX_SIZE;
  if (window < info->context) info->context = window;
}

/* Llama 3.1 slows the waves that are long beside the context it was first trained on, and blends those in between. */
static void scale_as_llama3(config *c, const char *section, float *frequencies, int64_t count) {
  double factor = config_real(c, name_of("%s.factor", section).text, REQUIRED, 1e-9, 1e9);
  double low = config_real(c, name_of("%s.low_freq_factor", section).text, REQUIRED, 1e-9, 1e9);
  double high = config_real(c, name_of("%s.high_freq_factor", section).text, REQUIRED, low, 1e9);
  double context = config_real(c, name_of("%s.original_max_position_embeddings", section).text, REQUIRED, 1, 1e9);
  for (int64_t i = 0; i < count; i++) {
    double turns = context * frequencies[i] / (2 * M_PI);
    double kept = turns >= high ? 1 : turns <= low ? 0 : (turns - low) / (high - low);
    frequencies[i] = (float)(frequencies[i] * (kept + (1 - kept) / factor));
  }
}

static void take_frequencies(weight_source *source, config *c, decoder *model) {
  enum { PLAIN, LINEAR, LLAMA3 };
  const char *section = config_has(c, "rope_scaling") ? "rope_scaling" : "rope_parameters";
  weight_name type = name_of("%s.rope_type", section);
  if (!config_has(c, type.text)) type = name_of("%s.type", section);
  int scaling = config_choice(c, type.text, "default", "default|linear|llama3");
  const weight_name parts[] = {name_of("partial_rotary_factor"), name_of("%s.partial_rotary_factor", section)};
  for (int i = 0; i < 2; i++)
    if (config_real(c, parts[i].text, 1, 0, 1) != 1)
      config_refuse(c, parts[i].text, SN_ERROR_UNSUPPORTED, "that is not supported");
  double base = config_real(c, "rope_theta", 10000, 1, 1e30);
  base = config_real(c, name_of("%s.rope_theta", section).text, base, 1, 1e30);
  double divisor = scaling == LINEAR ? config_real(c, name_of("%s.factor", section).text, REQUIRED, 1e-9, 1e9) : 1;

  float frequencies[MAX_HEAD_WIDTH / 2];
  int64_t count = model->info.head_width / 2;
  for (int64_t i = 0; i < count; i++) frequencies[i] = 1 / powf((float)base, (float)i / (float)count) / (float)divisor;
  if (scaling == LLAMA3) scale_as_llama3(c, section, frequencies, count);
  if ((source->status = c->status) != SN_OK) return;
  sn_tensor *given = sn_from_data(source->device, frequencies, SN_DIMS(count), SN_F32);
  model->frequencies =
      sn_module_keep_precise(source->module, sn_module_add_unsaved_buffer(source->module, "rope_frequencies", given));
}

static block take_block(weight_source *source, const decoder *model, const char *stem, bool attention_bias,
                        bool feed_bias) {
  const sn_language_model_info *info = &model->info;
  int64_t width = info->width, queries = info->heads * info->head_width, keys = info->key_heads * info->head_width;
  matrix_spec qkv = {stem,
                     width,
                     {{"self_attn.q_proj", queries}, {"self_attn.k_proj", keys}, {"self_attn.v_proj", keys}},
                     .has_bias = attention_bias || is_type(model, "qwen2")};
  matrix_spec output = {stem, queries, {{"self_attn.o_proj", width}}, .has_bias = attention_bias};
  matrix_spec up = {
      stem, width, {{"mlp.gate_proj", model->feed_width}, {"mlp.up_proj", model->feed_width}}, .has_bias = feed_bias};
  matrix_spec down = {stem, model->feed_width, {{"mlp.down_proj", width}}, .has_bias = feed_bias};
  qkv.takes_lora = output.takes_lora = up.takes_lora = down.takes_lora = true;
  qkv.deviation = output.deviation = up.deviation = down.deviation = model->deviation;

  block b;
  b.attention_norm = take_norm(source, name_of("%sinput_layernorm", stem), width, false);
  b.qkv = take_matrix(source, &qkv);
  b.output = take_matrix(source, &output);
  b.feed_norm = take_norm(source, name_of("%spost_attention_layernorm", stem), width, false);
  b.up = take_matrix(source, &up);
  b.down = take_matrix(source, &down);
  skip_weight(source, name_of("%sself_attn.rotary_emb.inv_freq", stem));
  return b;
}

static void take_weights(weight_source *source, config *c, decoder *model) {
  const sn_language_model_info *info = &model->info;
  bool attention_bias = is_type(model, "llama") && config_flag(c, "attention_bias", false);
  bool feed_bias = is_type(model, "llama") && config_flag(c, "mlp_bias", false);
  take_frequencies(source, c, model);
  model->tokens = take_matrix(
      source, &(matrix_spec){"", info->width, {{"embed_tokens", info->vocabulary}}, .deviation = model->deviation});
  for (int i = 0; i < info->layers; i++)
    model->blocks[i] = take_block(source, model, name_of("layers.%d.", i).text, attention_bias, feed_bias);
  model->final_norm = take_norm(source, name_of("norm"), info->width, false);
}

static sn_tensor *normalize(const decoder *model, const norm *n, sn_tensor *x) {
  return sn_rms_norm(x, n->weight, model->epsilon);
}

/* [all heads, length]. The values' heads stay at position 0, where RoPE changes nothing, so one op turns the whole
 * projection. */
static sn_tensor *head_positions(const pass *p, sn_device *device) {
  const sn_language_model_info *info = &p->model->info;
  double turned = (double)(info->heads + info->key_heads);
  sn_tensor *turns = sn_less_scalar(sn_arange(device, 0, turned + (double)info->key_heads, 1, SN_I32), turned);
  sn_tensor *positions = sn_add_scalar(sn_arange(device, 0, (double)p->length, 1, SN_F32), (double)p->start);
  return sn_mul(sn_unsqueeze(turns, 1), positions);
}

static sn_tensor *run_blocks(const pass *p, sn_tensor *ids) {
  const decoder *model = p->model;
  sn_tensor *x = look_up(&model->tokens, ids, dtype_of(model));
  sn_rope_options rope = {.frequencies = model->frequencies, .positions = head_positions(p, sn_device_of(ids))};
  for (int64_t i = 0; i < model->info.layers; i++) {
    const block *b = &model->blocks[i];
    sn_tensor *qkv = split_heads(p, project(&b->qkv, normalize(model, &b->attention_norm, x)));
    x = sn_add(x, project(&b->output, attend(p, i, sn_rope(qkv, &rope))));
    sn_tensor *both = project(&b->up, normalize(model, &b->feed_norm, x));
    sn_tensor *gate = model->activation(sn_slice(both, -1, 0, model->feed_width, 1));
    x = sn_add(x, project(&b->down, sn_mul(gate, sn_slice(both, -1, model->feed_width, SN_END, 1))));
  }
  return x;
}

const architecture llama_architecture = {read_config, take_weights, run_blocks,
                                         normalize,   "model.",     .saves_transposed = false};
