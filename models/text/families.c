/* BERT (Devlin et al., 2018), DistilBERT (Sanh et al., 2019), RoBERTa (Liu et al., 2019) and XLM-R, which is RoBERTa
 * with another vocabulary. */
#include "text/encoder.h"

static const encoder_names bert_names = {.blocks = "encoder.layer",
                                         .query = "attention.self.query",
                                         .key = "attention.self.key",
                                         .value = "attention.self.value",
                                         .output = "attention.output.dense",
                                         .attention_norm = "attention.output.LayerNorm",
                                         .up = "intermediate.dense",
                                         .down = "output.dense",
                                         .feed_norm = "output.LayerNorm"};

static const encoder_names distilbert_names = {.blocks = "transformer.layer",
                                               .query = "attention.q_lin",
                                               .key = "attention.k_lin",
                                               .value = "attention.v_lin",
                                               .output = "attention.out_lin",
                                               .attention_norm = "sa_layer_norm",
                                               .up = "ffn.lin1",
                                               .down = "ffn.lin2",
                                               .feed_norm = "output_layer_norm"};

static void read_tables(config *c, int64_t vocabulary, int64_t padding_token, text_encoder *model) {
  model->info.vocabulary = config_whole(c, "vocab_size", vocabulary, 1, MAX_SIZE);
  model->padding_token = config_whole(c, "pad_token_id", padding_token, 0, model->info.vocabulary - 1);
  model->info.context = model->positions_count = config_whole(c, "max_position_embeddings", 512, 1, MAX_SIZE);
}

static void read_like_bert(config *c, int64_t vocabulary, int64_t padding_token, text_encoder *model) {
  read_tables(c, vocabulary, padding_token, model);
  model->settings = read_encoder_settings(c, 0.1);
  model->types_count = config_whole(c, "type_vocab_size", 2, 1, MAX_SIZE);
  model->head_dropout = config_real(c, "classifier_dropout", model->settings.feed_dropout, 0, 1);
  config_choice(c, "position_embedding_type", "absolute", "absolute");
  config_expect_flag(c, "is_decoder", false);
  config_expect_flag(c, "add_cross_attention", false);
}

static void read_bert(config *c, text_encoder *model) { read_like_bert(c, 30522, 0, model); }

static void read_like_roberta(config *c, int64_t vocabulary, text_encoder *model) {
  read_like_bert(c, vocabulary, 1, model);
  model->info.context -= model->padding_token + 1;
  if (model->info.context < 1)
    config_refuse(c, "max_position_embeddings", SN_ERROR_FILE, "it leaves no position after \"pad_token_id\"");
}

static void read_roberta(config *c, text_encoder *model) { read_like_roberta(c, 50265, model); }

static void read_xlm_roberta(config *c, text_encoder *model) { read_like_roberta(c, 30522, model); }

static void read_distilbert(config *c, text_encoder *model) {
  encoder_settings *s = &model->settings;
  read_tables(c, 30522, 0, model);
  s->layers = config_whole(c, config_has(c, "num_hidden_layers") ? "num_hidden_layers" : "n_layers", 6, 1, MAX_LAYERS);
  s->width = config_whole(c, config_has(c, "hidden_size") ? "hidden_size" : "dim", 768, 1, MAX_SIZE);
  s->heads = config_whole(c, config_has(c, "num_attention_heads") ? "num_attention_heads" : "n_heads", 12, 1, MAX_SIZE);
  if (s->width % s->heads) config_refuse(c, "n_heads", SN_ERROR_FILE, "it must divide \"dim\"");
  s->feed_width = config_whole(c, "hidden_dim", 3072, 1, MAX_SIZE);
  s->epsilon = 1e-12;
  s->attention_dropout = config_real(c, "attention_dropout", 0.1, 0, 1);
  s->feed_dropout = config_real(c, "dropout", 0.1, 0, 1);
  s->activation = read_activation(c, "activation", "gelu");
  model->head_dropout =
      model->info.classifies_tokens ? s->feed_dropout : config_real(c, "seq_classif_dropout", 0.2, 0, 1);
}

const text_family *read_text_family(config *c) {
  static const text_family families[] = {
      {"bert", "bert.", &bert_names, read_bert, "pooler.dense", "classifier", .dense_in_body = true,
       .head_activation = sn_tanh},
      {"distilbert", "distilbert.", &distilbert_names, read_distilbert, "pre_classifier", "classifier",
       .head_activation = sn_relu},
      {"roberta", "roberta.", &bert_names, read_roberta, "classifier.dense", "classifier.out_proj",
       .drops_before_dense = true, .head_activation = sn_tanh, .counts_from_padding = true},
      {"xlm-roberta", "roberta.", &bert_names, read_xlm_roberta, "classifier.dense", "classifier.out_proj",
       .drops_before_dense = true, .head_activation = sn_tanh, .counts_from_padding = true}};
  return &families[config_choice(c, "model_type", NULL, "bert|distilbert|roberta|xlm-roberta")];
}
