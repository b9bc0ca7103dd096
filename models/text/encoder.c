/* Loading, running and saving a text encoder. */
#include "text/encoder.h"

#include "weights/sink.h"

#include <inttypes.h>
#include <sinter/models/hub.h>
#include <stdlib.h>
#include <string.h>

enum { IDS, MASK, TYPES, ENCODER_INPUTS };

text_encoder *encoder_of(const sn_module *module, const char *call) {
  text_encoder **data = data_of_kind(module, ENCODER_KIND, "a text encoder", call);
  return data ? *data : NULL;
}

static sn_tensor *positions_of(const text_encoder *model, sn_tensor *ids) {
  if (!model->kind->counts_from_padding) return sn_arange(sn_device_of(ids), 0, (double)sn_size(ids, 1), 1, SN_I32);
  sn_tensor *is_token = sn_cast(sn_not_equal_scalar(ids, (double)model->padding_token), SN_I32);
  return sn_add_scalar(sn_mul(sn_cumsum(is_token, 1, false, true), is_token), (double)model->padding_token);
}

static sn_tensor *embed(const sn_module *module, const text_encoder *model, sn_tensor *ids, sn_tensor *types) {
  sn_tensor *x = sn_cast(sn_forward(model->tokens, ids), sn_dtype_of(model->like));
  if (model->types)
    x = sn_add(x, sn_forward(model->types, types ? types : sn_zeros(sn_device_of(ids), SN_DIMS(1), SN_I32)));
  x = sn_forward(model->norm, sn_add(x, sn_forward(model->positions, positions_of(model, ids))));
  return dropout_in(module, x, model->settings.feed_dropout);
}

static sn_tensor *classify(const sn_module *module, const text_encoder *model, sn_tensor *x) {
  if (model->dense) {
    x = dropout_in(module, sn_select(x, 1, 0), model->kind->drops_before_dense ? model->head_dropout : 0);
    x = model->kind->head_activation(sn_forward(model->dense, x));
  }
  return sn_forward(model->classifier, dropout_in(module, x, model->head_dropout));
}

static sn_status check_inputs(const text_encoder *model, sn_tensor *const *inputs) {
  dims_text shape = spell_dims(sn_shape(inputs[IDS]));
  if (sn_rank(inputs[IDS]) != 2 || sn_element_count(inputs[IDS]) == 0)
    return sn_fail(SN_ERROR_SHAPE, "text encoder: the ids are %s, expected [batch, length] and not empty", shape.text);
  if (sn_size(inputs[IDS], 1) > model->info.context)
    return sn_fail(SN_ERROR_SHAPE, "text encoder: %" PRId64 " tokens are more than the context of %" PRId64,
                   sn_size(inputs[IDS], 1), model->info.context);
  for (int i = MASK; i <= TYPES; i++)
    if (inputs[i] && strcmp(spell_dims(sn_shape(inputs[i])).text, shape.text) != 0)
      return sn_fail(SN_ERROR_SHAPE, "text encoder: the ids are %s, but the %s %s", shape.text,
                     i == MASK ? "mask is" : "token types are", spell_dims(sn_shape(inputs[i])).text);
  return SN_OK;
}

static sn_status encoder_forward(sn_module *module, sn_tensor *const *inputs, sn_tensor **outputs,
                                 const void *settings) {
  (void)settings;
  const text_encoder *model = *(text_encoder **)sn_module_data(module);
  if (check_inputs(model, inputs) != SN_OK) return sn_last_status();
  sn_tensor *mask = inputs[MASK] ? sn_unsqueeze(sn_unsqueeze(sn_cast(inputs[MASK], SN_BOOL), 1), 1) : NULL;
  outputs[1] =
      run_encoder_blocks(model->blocks, model->settings.layers, embed(module, model, inputs[IDS], inputs[TYPES]), mask);
  outputs[0] = model->classifier ? classify(module, model, outputs[1]) : outputs[1];
  return SN_OK;
}

static void free_encoder(void *model) {
  text_encoder *self = model;
  if (!self) return;
  config_close(&self->original);
  free(self->sentence.refusal);
  free(self->placements.at);
  free(self->config_text);
  free(self);
}

static sn_module *take_table(weight_source *source, const char *name, int64_t count, int64_t width, bool is_small) {
  return take_embedding(source, &(matrix_spec){width, {{name, count}}, .never_quantized = is_small}, NULL);
}

static void take_layers(weight_source *source, text_encoder *model) {
  static const char *const other_heads[] = {"cls.", "lm_head.", "vocab_", "qa_outputs."};
  const text_family *kind = model->kind;
  int64_t width = model->settings.width;
  bool pools = model->info.classes && !model->info.classifies_tokens;
  source->prefix = source_has_prefix(source, kind->prefix) ? kind->prefix
                   : source_has_prefix(source, MLX_PREFIX) ? MLX_PREFIX
                                                           : "";
  source->in_body = true;
  model->tokens = take_table(source, TOKENS_NAME, model->info.vocabulary, width, false);
  model->positions = take_table(source, POSITIONS_NAME, model->positions_count, width, true);
  if (model->types_count) model->types = take_table(source, TYPES_NAME, model->types_count, width, true);
  model->norm = take_layer_norm(source, EMBEDDING_NORM_NAME, &model->settings);
  take_encoder_blocks(source, kind->names, &model->settings, model->blocks);
  if (pools && kind->dense_in_body) model->dense = take_dense(source, kind->dense, width, width);
  source_skip(source, "embeddings.position_ids");
  source_skip_all(source, "pooler.");
  source->prefix = "";
  source->in_body = false;
  if (pools && !kind->dense_in_body) model->dense = take_dense(source, kind->dense, width, width);
  if (model->info.classes)
    model->classifier =
        take_linear(source, &(matrix_spec){width,
                                           {{pools ? kind->classifier : "classifier", model->info.classes}},
                                           .has_bias = true,
                                           .never_quantized = true});
  for (size_t i = 0; i < sizeof other_heads / sizeof *other_heads; i++) source_skip_all(source, other_heads[i]);
}

static sn_module *build_encoder(weight_source *source, text_encoder *model) {
  const text_family *kind = model->kind;
  source_begin_tree(source, sn_module_begin_many(ENCODER_KIND, encoder_forward, ENCODER_INPUTS, 2));
  if (source_own(source, model, free_encoder)) {
    model->like = source_add_marker(source);
    take_layers(source, model);
    model->placements = source->placements;
    source->placements = (placement_list){0};
  }
  return source_end_tree(source, (const void *)&model, sizeof(text_encoder *), kind->type,
                         name_of("%s.*", kind->names->blocks).text);
}

static sn_status read_settings(text_encoder *model) {
  config *c = &model->original;
  if (c->status != SN_OK) return c->status;
  const char *architecture = config_text(c, "architectures.0", "");
  model->kind = read_text_family(c);
  model->info.model_type = model->kind->type;
  model->info.classifies_tokens = strstr(architecture, "ForTokenClassification") != NULL;
  if (model->info.classifies_tokens || strstr(architecture, "ForSequenceClassification"))
    model->info.classes = read_class_count(c);
  model->kind->read_config(c, model);
  model->info.width = model->settings.width;
  refuse_other_quantization(c);
  model->config_text = config_print(c);
  return c->status;
}

static sn_status open_folder(weight_source *source, const char *folder, text_encoder *model) {
  file_stamp stamp = config_stamp(folder);
  model->original = config_load(folder, "config.json");
  if (read_settings(model) != SN_OK || read_sentence_files(folder, model) != SN_OK) return sn_last_status();
  return source_open(source, folder, stamp);
}

static sn_status open_gguf(weight_source *source, const char *path, text_encoder *model) {
  if (source_open_gguf(source, path) != SN_OK) return sn_last_status();
  model->original = gguf_encoder_config(source->gguf, path, &model->sentence);
  if (read_settings(model) != SN_OK) return sn_last_status();
  model->info.embedding_width = model->info.width;
  model->info.max_length = model->info.context;
  gguf_name_encoder(model, source->names);
  return source_outline_gguf(source);
}

sn_module *sn_text_encoder_load(sn_device *device, const char *model, const sn_language_model_options *options) {
  weight_source source;
  if (source_begin(&source, "text_encoder_load", device, model, options) != SN_OK) return NULL;
  char *folder = sn_model_folder(model);
  text_encoder *self = folder ? calloc(1, sizeof *self) : NULL;
  if (folder && !self) sn_fail(SN_ERROR_MEMORY, "out of host memory for a model");
  sn_module *module = NULL;
  if (self) {
    if ((sn_is_gguf(folder) ? open_gguf : open_folder)(&source, folder, self) == SN_OK && self->kind)
      module = build_encoder(&source, self);
    else
      free_encoder(self);
  }
  source_close(&source);
  free(folder);
  return module;
}

sn_status sn_text_encoder_save(const sn_module *encoder, const char *folder) {
  const text_encoder *model = encoder_of(encoder, "text_encoder_save");
  if (!model) return SN_ERROR_ARGUMENT;
  if (!folder) return sn_fail(SN_ERROR_ARGUMENT, "text_encoder_save: the folder is NULL");
  model_sink sink = {encoder, &model->placements, sn_dtype_of(model->like), model->kind->prefix,
                     .config = model->config_text};
  return save_model(&sink, folder);
}

const sn_text_encoder_info *sn_text_encoder_info_of(const sn_module *encoder) {
  const text_encoder *model = encoder_of(encoder, "text_encoder_info_of");
  return model ? &model->info : NULL;
}

const char *sn_text_encoder_class_name(const sn_module *encoder, int64_t index) {
  const text_encoder *model = encoder_of(encoder, "text_encoder_class_name");
  return model ? config_peek_text(&model->original, name_of("id2label.%" PRId64, index).text) : NULL;
}
