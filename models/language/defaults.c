/* How a model's files say that it should generate. */
#include "language/decoder.h"

/* Settings of transformers that change the text, and that are taken only at the value that turns them off. */
static void refuse_others(config *c, bool samples, bool has_beams) {
  const struct {
    const char *key;
    double off;
    bool matters;
  } numbers[] = {{"min_length", 0, true},          {"min_new_tokens", 0, true},     {"no_repeat_ngram_size", 0, true},
                 {"penalty_alpha", 0, !samples},   {"guidance_scale", 1, true},     {"typical_p", 1, samples},
                 {"epsilon_cutoff", 0, samples},   {"eta_cutoff", 0, samples},      {"top_h", 1, samples},
                 {"mirostat", 0, samples},         {"xtc_probability", 0, samples}, {"length_penalty", 1, has_beams},
                 {"num_beam_groups", 1, has_beams}};
  static const char *const lists[] = {"bad_words_ids",
                                      "suppress_tokens",
                                      "begin_suppress_tokens",
                                      "sequence_bias",
                                      "forced_bos_token_id",
                                      "forced_eos_token_id",
                                      "stop_strings",
                                      "force_words_ids",
                                      "dola_layers",
                                      "watermarking_config",
                                      "exponential_decay_length_penalty"};
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
    if (numbers[i].matters && config_real(c, numbers[i].key, numbers[i].off, -1e9, 1e9) != numbers[i].off)
      config_refuse(c, numbers[i].key, SN_ERROR_UNSUPPORTED, "that is not supported");
  for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
    if (config_has(c, lists[i]) && config_count(c, lists[i]) != 0)
      config_refuse(c, lists[i], SN_ERROR_UNSUPPORTED, "that is not supported");
  if (has_beams) config_expect_flag(c, "early_stopping", false);
  if (has_beams && samples) config_refuse(c, "num_beams", SN_ERROR_UNSUPPORTED, "beams that sample are not supported");
}

sn_status sn_generate_defaults(const sn_module *model, sn_generate_options *options) {
  const decoder *self = decoder_of(model, "generate_defaults");
  if (!self) return SN_ERROR_ARGUMENT;
  if (!options) return sn_fail(SN_ERROR_ARGUMENT, "generate_defaults: the options are NULL");
  config c = self->generation_text ? config_parse(self->generation_text, "generation_config.json")
                                   : config_parse(self->config_text, "config.json");
  sn_generate_options read = *options;
  bool samples = config_flag(&c, "do_sample", false);
  read.repetition_penalty = config_real(&c, "repetition_penalty", 1, 1e-6, 1e6);
  read.beams = config_whole(&c, "num_beams", 1, 1, 1024);
  read.temperature = samples ? config_real(&c, "temperature", 1, 0, 1e6) : 0;
  read.top_k = samples && !config_is_null(&c, "top_k") ? config_whole(&c, "top_k", 50, 0, INT32_MAX) : 0;
  read.top_p = samples ? config_real(&c, "top_p", 1, 1e-9, 1) : 1;
  read.min_p = samples ? config_real(&c, "min_p", 0, 0, 1) : 0;
  refuse_others(&c, samples, read.beams > 1);
  sn_status status = c.status;
  config_close(&c);
  if (status == SN_OK) *options = read;
  return status;
}
