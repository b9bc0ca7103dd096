#include "language.h"

#include "hub/resolve.h"

#include <stdlib.h>

sn_status check_weight_flags(const weight_flags *weights) {
  if (weights->bits == 7) return sn_fail(SN_ERROR_ARGUMENT, "--bits takes 2, 3, 4, 5, 6 or 8, not 7");
  return weights->uniform_bits && !weights->bits ? sn_fail(SN_ERROR_ARGUMENT, "--uniform-bits needs --bits") : SN_OK;
}

static sn_language_model_options model_options_of(const weight_flags *weights) {
  static const sn_dtype dtypes[] = {SN_F32, SN_BF16, SN_F16};
  return (sn_language_model_options){.dtype = dtypes[weights->dtype],
                                     .bits = (int)weights->bits,
                                     .allow_int8 = weights->int8,
                                     .uniform_bits = weights->uniform_bits,
                                     .unfused = weights->adapter != NULL};
}

sn_status open_model(loaded_model *loaded, const command_line *line, const weight_flags *weights, model_loader *load) {
  loaded->name = line->operands[0];
  sn_language_model_options options = model_options_of(weights);
  char *folder = resolve_model(line->operands[0]);
  if (folder && (loaded->device = open_flagged_device(line, "auto")) &&
      (loaded->model = load(loaded->device, folder, &options)) &&
      (!weights->adapter || sn_adapter_load(loaded->model, weights->adapter) == SN_OK))
    loaded->tokenizer = sn_tokenizer_load(folder);
  free(folder);
  return loaded->tokenizer ? SN_OK : sn_last_status();
}

void close_model(loaded_model *loaded) {
  sn_tokenizer_release(loaded->tokenizer);
  sn_module_release(loaded->model);
  sn_device_close(loaded->device);
}

sn_chat_template *open_chat_template(const loaded_model *loaded, const char *file) {
  char *source = file ? read_flagged_text("--chat-template", file, NULL, &(size_t){0}) : NULL;
  sn_chat_template_options options = {.source = source};
  sn_chat_template *chat = source || !file ? sn_chat_template_load(loaded->name, &options) : NULL;
  free(source);
  return chat;
}

sn_status usual_options(const sn_module *model, bool no_defaults, sn_generate_options *usual) {
  *usual = (sn_generate_options){.repetition_penalty = 1, .top_p = 1, .beams = 1};
  if (no_defaults || sn_generate_defaults(model, usual) == SN_OK) return SN_OK;
  return sn_fail(sn_last_status(), "%s; --no-defaults leaves the file's settings aside", sn_last_error());
}

sn_sampling sampling_of(const sn_generate_options *options) {
  return (sn_sampling){.repetition_penalty = options->repetition_penalty,
                       .temperature = options->temperature,
                       .top_k = options->top_k,
                       .top_p = options->top_p,
                       .min_p = options->min_p};
}
