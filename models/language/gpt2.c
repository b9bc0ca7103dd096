/* GPT-2 (Radford et al., 2019). */
#include "language/decoder.h"

#include <math.h>
#include <string.h>

static void read_config(config *c, decoder *model) {
  sn_language_model_info *info = &model->info;
  info->vocabulary = config_whole(c, "vocab_size", 50257, 1, MAX_SIZE);
  info->context = config_whole(c, "n_positions", 1024, 1, MAX_SIZE);
  info->layers = config_whole(c, "n_layer", 12, 1, MAX_LAYERS);
  info->width = config_whole(c, "n_embd", 768, 1, MAX_SIZE);
  info->heads = info->key_heads = config_whole(c, "n_head", 12, 1, MAX_SIZE);
  info->head_width = info->width / info->heads;
  if (info->width % info->heads) config_refuse(c, "n_head", SN_ERROR_FILE, "it must divide \"n_embd\"");
  model->feed_width = config_whole(c, "n_inner", 4 * info->width, 1, MAX_SIZE);
  model->epsilon = config_real(c, "layer_norm_epsilon", 1e-5, 0, 1);
  model->embedding_dropout = config_real(c, "embd_pdrop", 0.1, 0, 1);
  model->attention_dropout = config_real(c, "attn_pdrop", 0.1, 0, 1);
  model->residual_dropout = config_real(c, "resid_pdrop", 0.1, 0, 1);
  model->tied = config_flag(c, "tie_word_embeddings", true);
  read_activation(c, "activation_function", "gelu_new", model);
  config_expect_flag(c, "scale_attn_weights", true);
  config_expect_flag(c, "scale_attn_by_inverse_layer_idx", false);
  config_expect_flag(c, "add_cross_attention", false);
}

static block take_block(weight_source *source, const decoder *model, const char *stem, bool transposed) {
  int64_t width = model->info.width;
  matrix_spec usual = {stem,
                       width,
                       .has_bias = true,
                       .file_is_transposed = transposed,
                       .takes_lora = true,
                       .deviation = model->deviation};
  matrix_spec qkv = usual, output = usual, up = usual, down = usual;
  qkv.parts[0] = (matrix_part){"attn.c_attn", 3 * width};
  output.parts[0] = (matrix_part){"attn.c_proj", width};
  up.parts[0] = (matrix_part){"mlp.c_fc", model->feed_width};
  down.parts[0] = (matrix_part){"mlp.c_proj", width};
  down.in = model->feed_width;
  /* What is added to the residual stream starts smaller, so that the sum's variance does not grow with depth. */
  output.deviation = down.deviation = model->deviation / sqrt(2.0 * (double)model->info.layers);

  block b;
  b.attention_norm = take_norm(source, name_of("%sln_1", stem), width, true);
  b.qkv = take_matrix(source, &qkv);
  b.output = take_matrix(source, &output);
  b.feed_norm = take_norm(source, name_of("%sln_2", stem), width, true);
  b.up = take_matrix(source, &up);
  b.down = take_matrix(source, &down);
  /* Older files hold the causal mask. */
  skip_weight(source, name_of("%sattn.bias", stem));
  skip_weight(source, name_of("%sattn.masked_bias", stem));
  return b;
}

static void take_weights(weight_source *source, config *c, decoder *model) {
  (void)c;
  const sn_language_model_info *info = &model->info;
  bool transposed = strcmp(source->prefix, MLX_PREFIX) != 0;
  model->tokens =
      take_matrix(source, &(matrix_spec){"", info->width, {{"wte", info->vocabulary}}, .deviation = model->deviation});
  model->positions = take_matrix(
      source, &(matrix_spec){
                  "", info->width, {{"wpe", info->context}}, .never_quantized = true, .deviation = model->deviation});
  for (int i = 0; i < info->layers; i++)
    model->blocks[i] = take_block(source, model, name_of("h.%d.", i).text, transposed);
  model->final_norm = take_norm(source, name_of("ln_f"), info->width, true);
}

static sn_tensor *normalize(const decoder *model, const norm *n, sn_tensor *x) {
  return sn_layer_norm(x, n->weight, n->bias, model->epsilon);
}

static sn_tensor *run_blocks(const pass *p, sn_tensor *ids) {
  const decoder *model = p->model;
  sn_tensor *x = sn_add(look_up(&model->tokens, ids, dtype_of(model)),
                        rows_from(&model->positions, p->start, p->length, dtype_of(model)));
  x = dropped(p, x, model->embedding_dropout);
  for (int64_t i = 0; i < model->info.layers; i++) {
    const block *b = &model->blocks[i];
    sn_tensor *qkv = split_heads(p, project(&b->qkv, normalize(model, &b->attention_norm, x)));
    x = sn_add(x, dropped(p, project(&b->output, attend(p, i, qkv)), model->residual_dropout));
    sn_tensor *hidden = model->activation(project(&b->up, normalize(model, &b->feed_norm, x)));
    x = sn_add(x, dropped(p, project(&b->down, hidden), model->residual_dropout));
  }
  return x;
}

const architecture gpt2_architecture = {read_config, take_weights,   run_blocks,
                                        normalize,   "transformer.", .saves_transposed = true};
