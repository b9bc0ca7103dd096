#include "speech/whisper.h"

#include <inttypes.h>
#include <sinter/models/hub.h>
#include <stdlib.h>

#define WHISPER_KIND "Whisper"

static const encoder_names names = {.blocks = "encoder.layers",
                                    .attention_norm = "self_attn_layer_norm",
                                    .query = "self_attn.q_proj",
                                    .key = "self_attn.k_proj",
                                    .value = "self_attn.v_proj",
                                    .output = "self_attn.out_proj",
                                    .feed_norm = "final_layer_norm",
                                    .up = "fc1",
                                    .down = "fc2"};

whisper *whisper_of(const sn_module *module, const char *call) {
  whisper **data = data_of_kind(module, WHISPER_KIND, "a speech model", call);
  return data ? *data : NULL;
}

void whisper_listen(const sn_module *module, sn_tensor *features, sn_tensor **heard) {
  const whisper *model = *(whisper **)sn_module_data(module);
  sn_dtype dtype = sn_dtype_of(model->like);
  sn_scope *scope = sn_scope_begin();
  sn_tensor *x = sn_cast(features, dtype);
  for (int i = 0; i < 2; i++) x = sn_gelu(sn_forward(model->convolutions[i], x));
  x = sn_add(sn_transpose(x, 1, 2), sn_module_matrix(model->sound_positions, dtype));
  x = run_encoder_blocks(model->encoder_blocks, model->encoder.layers,
                         dropout_in(module, x, model->encoder.feed_dropout), NULL);
  x = sn_scope_return(scope, sn_forward(model->encoder_norm, x));
  for (int64_t i = 0; i < model->decoder.layers; i++) {
    scope = sn_scope_begin();
    heard[i] = sn_scope_return(scope, to_heads(project(&model->blocks[i].heard, x), 2 * model->decoder.heads));
  }
}

static sn_tensor *run_block(const sn_module *module, const encoder_settings *s, const whisper_block *b, sn_tensor *x,
                            sn_tensor *heard, sn_kv_cache *cache) {
  sn_attention_options options = {.causal = true, .dropout = sn_module_is_training(module) ? s->attention_dropout : 0};
  sn_tensor *qkv[3], *y, *both[2];
  sn_split(to_heads(project(&b->qkv, sn_forward(b->attention_norm, x)), 3 * s->heads), 1, NULL, 3, qkv);
  if (cache && sn_kv_cache_append(cache, qkv[1], qkv[2]) != SN_OK) return sn_last_error_tensor();
  y = cache ? sn_kv_cache_attend(cache, qkv[0], &options) : sn_attention(qkv[0], qkv[1], qkv[2], &options);
  x = sn_add(x, dropout_in(module, sn_forward(b->output, from_heads(y)), s->output_dropout));

  options.causal = false;
  sn_split(heard, 1, NULL, 2, both);
  y = sn_attention(to_heads(sn_forward(b->cross_query, sn_forward(b->cross_norm, x)), s->heads), both[0], both[1],
                   &options);
  x = sn_add(x, dropout_in(module, sn_forward(b->cross_output, from_heads(y)), s->output_dropout));

  y = sn_forward(b->down, s->activation(sn_forward(b->up, sn_forward(b->feed_norm, x))));
  return sn_add(x, dropout_in(module, y, s->feed_dropout));
}

sn_tensor *whisper_logits(const sn_module *module, sn_tensor *const *heard, sn_tensor *ids,
                          sn_kv_cache *const *caches) {
  const whisper *model = *(whisper **)sn_module_data(module);
  sn_dtype dtype = sn_dtype_of(model->like);
  int64_t start = caches ? sn_kv_cache_length(caches[0]) : 0;
  sn_scope *scope = sn_scope_begin();
  sn_tensor *positions = sn_slice(sn_module_matrix(model->positions, dtype), 0, start, start + sn_size(ids, 1), 1);
  sn_tensor *x = dropout_in(module, sn_add(sn_cast(sn_forward(model->tokens, ids), dtype), positions),
                            model->decoder.feed_dropout);
  for (int64_t i = 0; i < model->decoder.layers; i++)
    x = run_block(module, &model->decoder, &model->blocks[i], x, heard[i], caches ? caches[i] : NULL);
  return sn_scope_return(scope,
                         sn_forward(model->head, sn_forward(model->final_norm, caches ? sn_select(x, 1, -1) : x)));
}

static sn_status whisper_forward(sn_module *module, sn_tensor *const *inputs, sn_tensor **outputs,
                                 const void *settings) {
  (void)settings;
  const whisper *model = *(whisper **)sn_module_data(module);
  sn_tensor *features = inputs[0], *ids = inputs[1], *heard[MAX_LAYERS] = {0};
  if (sn_rank(features) != 3 || sn_size(features, 1) != model->mels || sn_size(features, 2) != model->frames)
    return sn_fail(SN_ERROR_SHAPE, "Whisper: the features are %s, expected [batch, %" PRId64 ", %" PRId64 "]",
                   spell_dims(sn_shape(features)).text, model->mels, model->frames);
  if (!ids || sn_rank(ids) != 2 || sn_size(ids, 1) > model->context)
    return sn_fail(SN_ERROR_SHAPE, "Whisper: the second input must be ids [batch, at most %" PRId64 "]",
                   model->context);
  whisper_listen(module, features, heard);
  outputs[0] = whisper_logits(module, heard, ids, NULL);
  return SN_OK;
}

static encoder_settings read_stack(config *c, const char *side) {
  encoder_settings s = {.epsilon = 1e-5, .norm_first = true, .no_key_bias = true};
  s.layers = config_whole(c, name_of("%s_layers", side).text, 4, 1, MAX_LAYERS);
  s.width = config_whole(c, "d_model", 384, 1, MAX_SIZE);
  s.heads = config_whole(c, name_of("%s_attention_heads", side).text, 6, 1, MAX_SIZE);
  if (s.width % s.heads) config_refuse(c, "d_model", SN_ERROR_FILE, "the heads must divide it");
  s.feed_width = config_whole(c, name_of("%s_ffn_dim", side).text, 1536, 1, MAX_SIZE);
  s.attention_dropout = config_real(c, "attention_dropout", 0, 0, 1);
  s.output_dropout = s.feed_dropout = config_real(c, "dropout", 0, 0, 1);
  s.activation = read_activation(c, "activation_function", "gelu");
  return s;
}

static sn_status read_settings(const char *folder, whisper *model) {
  config c = config_load(folder, "config.json");
  config_choice(&c, "model_type", NULL, "whisper");
  model->encoder = read_stack(&c, "encoder");
  model->decoder = read_stack(&c, "decoder");
  model->vocabulary = config_whole(&c, "vocab_size", 51865, 1, MAX_SIZE);
  model->context = config_whole(&c, "max_target_positions", 448, 8, 1 << 16);
  model->mels = config_whole(&c, "num_mel_bins", 80, 1, 1024);
  model->frames = FRAMES_PER_POSITION * config_whole(&c, "max_source_positions", 1500, 1, 1 << 16);
  config_expect_flag(&c, "scale_embedding", false);
  model->tied = config_flag(&c, "tie_word_embeddings", true);
  refuse_other_quantization(&c);
  if (config_finish(&c) != SN_OK) return sn_last_status();

  c = config_load(folder, "preprocessor_config.json");
  model->rate = config_whole(&c, "sampling_rate", 16000, 16000, 16000);
  model->transform_size = config_whole(&c, "n_fft", 400, 2, 1 << 14);
  model->hop = config_whole(&c, "hop_length", 160, 1, 1 << 12);
  if (config_whole(&c, "feature_size", 80, 1, 1024) != model->mels)
    config_refuse(&c, "feature_size", SN_ERROR_FILE, "it must equal the model's \"num_mel_bins\"");
  if (config_real(&c, "dither", 0, 0, 1e9) != 0)
    config_refuse(&c, "dither", SN_ERROR_UNSUPPORTED, "that is not supported");
  if (config_finish(&c) != SN_OK) return sn_last_status();
  model->generation = config_load(folder, "generation_config.json");
  return model->generation.status;
}

static sn_module *take_positions(weight_source *source, const char *name, int64_t count, int64_t width) {
  return take_embedding(source, &(matrix_spec){width, {{name, count}}, .never_quantized = true}, NULL);
}

/* The block's layers go straight to the root, since its keys and values of the sound are made apart from the rest. */
static whisper_block take_block(weight_source *source, const encoder_settings *s, int index) {
  int64_t width = s->width;
  enum { QUERY, KEY, VALUE, OUTPUT, NORM, PARTS };
  static const char *const endings[PARTS] = {".q_proj", ".k_proj", ".v_proj", ".out_proj", "_layer_norm"};
  weight_name own[PARTS], cross[PARTS];
  for (int i = 0; i < PARTS; i++) {
    own[i] = name_of("decoder.layers.%d.self_attn%s", index, endings[i]);
    cross[i] = name_of("decoder.layers.%d.encoder_attn%s", index, endings[i]);
  }
  whisper_block b;
  b.attention_norm = take_layer_norm(source, own[NORM].text, s);
  b.qkv = take_projection(source,
                          &(matrix_spec){width,
                                         {{own[QUERY].text, width}, {own[KEY].text, width}, {own[VALUE].text, width}},
                                         .has_bias = true,
                                         .lacks_bias = {false, true}});
  b.output = take_dense(source, own[OUTPUT].text, width, width);
  b.cross_norm = take_layer_norm(source, cross[NORM].text, s);
  b.cross_query = take_dense(source, cross[QUERY].text, width, width);
  b.heard = take_projection(source, &(matrix_spec){width,
                                                   {{cross[KEY].text, width}, {cross[VALUE].text, width}},
                                                   .has_bias = true,
                                                   .lacks_bias = {true}});
  b.cross_output = take_dense(source, cross[OUTPUT].text, width, width);
  b.feed_norm = take_layer_norm(source, name_of("decoder.layers.%d.final_layer_norm", index).text, s);
  b.up = take_dense(source, name_of("decoder.layers.%d.fc1", index).text, width, s->feed_width);
  b.down = take_dense(source, name_of("decoder.layers.%d.fc2", index).text, s->feed_width, width);
  return b;
}

static void take_layers(weight_source *source, whisper *model) {
  int64_t width = model->encoder.width;
  source->prefix = "model.";
  model->like = source_add_marker(source);
  sn_nn_conv_options options = {.padding = SN_DIMS(1)};
  model->convolutions[0] = take_conv(source, "encoder.conv1", model->mels, width, SN_DIMS(3), &options);
  options.stride = SN_DIMS(FRAMES_PER_POSITION);
  model->convolutions[1] = take_conv(source, "encoder.conv2", width, width, SN_DIMS(3), &options);
  model->sound_positions =
      take_positions(source, "encoder.embed_positions", model->frames / FRAMES_PER_POSITION, width);
  take_encoder_blocks(source, &names, &model->encoder, model->encoder_blocks);
  model->encoder_norm = take_layer_norm(source, "encoder.layer_norm", &model->encoder);
  model->tokens =
      take_tokens(source, (matrix_spec){width, {{"decoder.embed_tokens", model->vocabulary}}, .deviation = 0},
                  "proj_out", &model->tied);
  model->positions = take_positions(source, "decoder.embed_positions", model->context, width);
  for (int i = 0; source->status == SN_OK && i < model->decoder.layers; i++)
    model->blocks[i] = take_block(source, &model->decoder, i);
  model->final_norm = take_layer_norm(source, "decoder.layer_norm", &model->decoder);
  source->prefix = "";
  model->head =
      model->tied
          ? tie_linear(source, "proj_out", model->tokens, width)
          : take_linear(source,
                        &(matrix_spec){width, {{"proj_out", model->vocabulary}}, .sensitivity = SENSITIVE_ALWAYS});
}

static void free_whisper(void *model) {
  if (model) config_close(&((whisper *)model)->generation);
  free(model);
}

sn_module *sn_speech_model_load(sn_device *device, const char *model, const sn_language_model_options *options) {
  weight_source source;
  if (source_begin(&source, "speech_model_load", device, model, options) != SN_OK) return NULL;
  char *folder = sn_model_folder(model);
  whisper *self = folder ? calloc(1, sizeof *self) : NULL;
  if (folder && !self) sn_fail(SN_ERROR_MEMORY, "out of host memory for a model");
  file_stamp stamp = self ? config_stamp(folder) : (file_stamp){0};
  sn_module *module = NULL;
  if (self && read_settings(folder, self) == SN_OK && source_open(&source, folder, stamp) == SN_OK) {
    source_begin_tree(&source, sn_module_begin_many(WHISPER_KIND, whisper_forward, 2, 1));
    if (source_own(&source, self, free_whisper)) take_layers(&source, self);
    module = source_end_tree(&source, (const void *)&self, sizeof(whisper *), "whisper", "*.layers.*");
  } else {
    free_whisper(self);
  }
  source_close(&source);
  free(folder);
  return module;
}
