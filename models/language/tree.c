/* Builds a language model's tree of layers from its family's table of names. */
#include "language/decoder.h"

#include <stdlib.h>

void free_decoder(void *model) {
  decoder *self = model;
  if (!self) return;
  free(self->placements.at);
  free(self->config_text);
  free(self->generation_text);
  free(self);
}

static sn_module *optional_norm(weight_source *source, const decoder *model, const char *name, int64_t width) {
  return name ? take_norm(source, name, width, model->norm) : NULL;
}

static void take_attention(weight_source *source, const decoder *model, block *b) {
  const decoder_names *names = model->kind->names;
  const sn_language_model_info *info = &model->info;
  int64_t width = info->width, queries = info->heads * info->head_width, keys = info->key_heads * info->head_width;
  matrix_spec qkv = {width,
                     {{names->query, queries}, {names->key, keys}, {names->value, keys}},
                     .has_bias = model->qkv_bias,
                     .sensitivity = SENSITIVE_IF_NARROW,
                     .deviation = model->deviation};
  if (names->query_key_value) qkv.parts[0] = (matrix_part){names->query_key_value, queries + 2 * keys};
  b->attention_norm = take_norm(source, names->attention_norm, width, model->norm);
  b->qkv = take_projection(source, &qkv);
  b->query_norm = optional_norm(source, model, names->query_norm, info->head_width);
  b->key_norm = optional_norm(source, model, names->key_norm, info->head_width);
  b->output = take_linear(source, &(matrix_spec){queries,
                                                 {{names->output, width}},
                                                 .has_bias = model->output_bias,
                                                 .deviation = model->output_deviation});
  b->output_norm = optional_norm(source, model, names->output_norm, width);
}

static void take_feed_forward(weight_source *source, const decoder *model, block *b) {
  const decoder_names *names = model->kind->names;
  int64_t width = model->info.width, hidden = model->feed_width;
  b->feed_norm = take_norm(source, names->feed_norm, width, model->norm);
  if (model->kind->take_experts) {
    b->experts = model->kind->take_experts(source, model);
    return;
  }
  matrix_spec up = {width, {{names->up, hidden}}, .has_bias = model->feed_bias, .deviation = model->deviation};
  if (names->gate_up) up.parts[0] = (matrix_part){names->gate_up, 2 * hidden};
  if (names->gate) up.parts[1] = up.parts[0], up.parts[0].name = names->gate;
  b->up = take_projection(source, &up);
  b->down = take_linear(source, &(matrix_spec){hidden,
                                               {{names->down, width}},
                                               .has_bias = model->feed_bias,
                                               .sensitivity = SENSITIVE_IF_NARROW,
                                               .deviation = model->output_deviation});
  b->down_norm = optional_norm(source, model, names->down_norm, width);
}

static sn_module *take_block(weight_source *source, const decoder *model, int index) {
  const decoder_names *names = model->kind->names;
  block b = {.index = index};
  source_begin_block(source, sn_module_begin_many("DecoderBlock", block_forward, 1, 1),
                     name_of("%s.%d", names->blocks, index));
  take_attention(source, model, &b);
  take_feed_forward(source, model, &b);
  for (size_t i = 0; i < sizeof names->unused / sizeof *names->unused && names->unused[i]; i++)
    source_skip(source, names->unused[i]);
  return source_end_block(source, &b, sizeof b);
}

static void take_body(weight_source *source, decoder *model) {
  const decoder_names *names = model->kind->names;
  const sn_language_model_info *info = &model->info;
  /* Files of the model without its head have no prefix. */
  bool has_own_prefix = source_has_prefix(source, names->prefix);
  bool is_from_mlx = !has_own_prefix && source_has_prefix(source, MLX_PREFIX);
  source->prefix = has_own_prefix ? names->prefix : is_from_mlx ? MLX_PREFIX : "";
  source->transposed = names->transposed && !is_from_mlx && !source->gguf;
  source->in_body = true;
  matrix_spec tokens = {info->width, {{names->tokens, info->vocabulary}}, .deviation = model->deviation};
  model->tokens = take_tokens(source, tokens, HEAD_NAME, &model->tied);
  if (names->positions)
    model->positions = take_embedding(
        source,
        &(matrix_spec){
            info->width, {{names->positions, info->context}}, .never_quantized = true, .deviation = model->deviation},
        NULL);
  for (int i = 0; source->status == SN_OK && i < info->layers; i++) model->blocks[i] = take_block(source, model, i);
  model->final_norm = take_norm(source, names->final_norm, info->width, model->norm);
  source->prefix = "";
  source->transposed = source->in_body = false;
}

sn_module *build_decoder(weight_source *source, decoder *model) {
  const family *kind = model->kind;
  source_begin_tree(source, sn_module_begin_many(DECODER_KIND, decoder_forward, 1, 1));
  if (!source_own(source, model, free_decoder)) return source_end_tree(source, NULL, 0, kind->type, NULL);
  model->root = source->root;
  model->like = source_add_marker(source);
  add_frequencies(source, &model->rotations[0], "rope_frequencies");
  add_frequencies(source, &model->rotations[SLIDING_ROTATION], "sliding_rope_frequencies");
  take_body(source, model);
  const sn_language_model_info *info = &model->info;
  matrix_spec head = {
      info->width, {{HEAD_NAME, info->vocabulary}}, .sensitivity = SENSITIVE_ALWAYS, .deviation = model->deviation};
  model->head = model->tied ? tie_linear(source, HEAD_NAME, model->tokens, info->width) : take_linear(source, &head);
  model->placements = source->placements;
  source->placements = (placement_list){0};
  return source_end_tree(source, (const void *)&model, sizeof(decoder *), kind->type,
                         name_of("%s.*", kind->names->blocks).text);
}
