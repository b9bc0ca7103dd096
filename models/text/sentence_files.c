/* What the files of sentence-transformers say about cutting texts and pooling their hidden states. A step that is not
 * supported is refused only when an embedding is asked for, since the encoder itself does not depend on it. */
#include "text/encoder.h"

#include <stdlib.h>
#include <string.h>

static config load_optional(const char *folder, const char *file) {
  return folder_has(folder, file) ? config_load(folder, file) : config_parse("{}", file);
}

static sn_status read_pooling(const char *folder, const char *path, sentence_recipe *recipe) {
  static const char *const flags[POOLINGS] = {
      "cls_token", "max_tokens", "mean_tokens", "mean_sqrt_len_tokens", "weightedmean_tokens", "lasttoken"};
  config c = config_load(folder, name_of("%s/config.json", path).text);
  int64_t listed = config_count(&c, "pooling_mode");
  if (listed > POOLINGS) config_refuse(&c, "pooling_mode", SN_ERROR_FILE, "expected at most six");
  recipe->pooling_count = 0;
  for (int i = 0; i < POOLINGS; i++) {
    weight_name key = listed < 0 ? name_of("pooling_mode") : name_of("pooling_mode.%d", i);
    if (!config_has(&c, "pooling_mode")) {
      if (config_flag(&c, name_of("pooling_mode_%s", flags[i]).text, false))
        recipe->poolings[recipe->pooling_count++] = (pooling)i;
    } else if (i < (listed < 0 ? 1 : listed)) {
      recipe->poolings[recipe->pooling_count++] =
          (pooling)config_choice(&c, key.text, NULL, "cls|max|mean|mean_sqrt_len_tokens|weightedmean|lasttoken");
    }
  }
  if (!recipe->pooling_count) recipe->poolings[recipe->pooling_count++] = POOL_MEAN;
  return config_finish(&c);
}

static bool is_step(config *c, int index, const char *name) {
  const char *type = config_text(c, name_of("steps.%d.type", index).text, ""), *dot = strrchr(type, '.');
  return dot && strncmp(type, "sentence_transformers.", strlen("sentence_transformers.")) == 0 &&
         strcmp(dot + 1, name) == 0;
}

static sn_status read_steps(const char *folder, sentence_recipe *recipe) {
  if (!folder_has(folder, "modules.json")) return SN_OK;
  config c = config_load_list(folder, "modules.json", "steps");
  recipe->normalizes = is_step(&c, 2, "Normalize");
  int known = !is_step(&c, 0, "Transformer") ? 0 : !is_step(&c, 1, "Pooling") ? 1 : recipe->normalizes ? 3 : 2;
  if (known < 2 || known < config_count(&c, "steps"))
    config_refuse(&c, name_of("steps.%d.type", known).text, SN_ERROR_UNSUPPORTED,
                  "only a Transformer, Pooling and then perhaps Normalize are supported");
  const char *path = config_text(&c, "steps.1.path", "");
  if (!*path || strchr(path, '/') || *path == '.')
    config_refuse(&c, "steps.1.path", SN_ERROR_FILE, "expected the name of a folder inside the model's");
  if (c.status == SN_OK) c.status = read_pooling(folder, path, recipe);
  return config_finish(&c);
}

static sn_status refuse_changes_to_text(const char *folder) {
  config c = load_optional(folder, "sentence_bert_config.json");
  config_expect_flag(&c, "do_lower_case", false);
  if (config_finish(&c) != SN_OK) return sn_last_status();
  c = load_optional(folder, "config_sentence_transformers.json");
  if (config_has(&c, "default_prompt_name"))
    config_refuse(&c, "default_prompt_name", SN_ERROR_UNSUPPORTED, "that is not supported");
  return config_finish(&c);
}

/* A tokenizer without a limit says 1e30, in digits that no integer holds. */
static sn_status read_max_length(const char *folder, sn_text_encoder_info *info) {
  config c = load_optional(folder, "sentence_bert_config.json");
  double most = config_real(&c, "max_seq_length", 0, 1, 1e300);
  if (config_finish(&c) != SN_OK) return sn_last_status();
  if (most == 0) {
    c = load_optional(folder, "tokenizer_config.json");
    most = config_real(&c, "model_max_length", 1e30, 1, 1e300);
    if (config_finish(&c) != SN_OK) return sn_last_status();
  }
  info->max_length = most < (double)info->context ? (int64_t)most : info->context;
  return SN_OK;
}

sn_status read_sentence_files(const char *folder, text_encoder *model) {
  sentence_recipe *recipe = &model->sentence;
  *recipe = (sentence_recipe){{POOL_MEAN}, .pooling_count = 1};
  sn_status status = read_steps(folder, recipe);
  if (status == SN_OK) status = refuse_changes_to_text(folder);
  if (status == SN_ERROR_MEMORY) return status;
  if (status != SN_OK && !(recipe->refusal = formatted("%s", sn_last_error()))) return SN_ERROR_MEMORY;
  model->info.embedding_width = recipe->pooling_count * model->info.width;
  return read_max_length(folder, &model->info);
}
