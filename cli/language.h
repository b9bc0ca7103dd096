/* What the commands that run a language model share. */
#ifndef SINTER_CLI_LANGUAGE_H
#define SINTER_CLI_LANGUAGE_H

#include "flags.h"

#include <sinter/models.h>

/* How to hold a model's weights. */
typedef struct {
  int dtype;
  int64_t bits;
  bool uniform_bits, int8;
  const char *adapter;
} weight_flags;

/* clang-format off */
#define UNIFORM_BITS_FLAG(on_pointer) \
  {"--uniform-bits", NULL, "with --bits: give no matrix more bits, which is smaller and much less exact", \
   .on = (on_pointer)}

#define NO_DEFAULTS_FLAG(on_pointer) \
  {"--no-defaults", NULL, "leave aside the settings in the model's generation_config.json", .on = (on_pointer)}

#define CHAT_TEMPLATE_FLAG(text_pointer) \
  {"--chat-template", "FILE", "a template in Jinja, in place of the model's", .text = (text_pointer)}

#define WEIGHT_FLAGS(weights) \
  {"--dtype", "f32|bf16|f16", "of weights and activations (default: f32)", .choice = &(weights)->dtype}, \
  {"--bits", "N", "quantize the weights to 8, 4, or else 2, 3, 5 or 6 bits", .whole = &(weights)->bits, \
   .low = 2, .high = 8}, \
  UNIFORM_BITS_FLAG(&(weights)->uniform_bits), \
  {"--int8", NULL, "with quantized weights, let activations be rounded too: faster on a CPU, less exact", \
   .on = &(weights)->int8}

#define ADAPTER_FLAG(weights) \
  {"--adapter", "PATH", "apply the LoRA in a folder of PEFT's or in a GGUF file", .text = &(weights)->adapter}
/* clang-format on */

sn_status check_weight_flags(const weight_flags *weights);

typedef struct {
  const char *name; /* as the user gave it */
  sn_device *device;
  sn_module *model;
  sn_tokenizer *tokenizer;
} loaded_model;

typedef sn_module *model_loader(sn_device *device, const char *model, const sn_language_model_options *options);

/* The model that the first operand names, with its tokenizer. Close it also after a failure. */
sn_status open_model(loaded_model *loaded, const command_line *line, const weight_flags *weights, model_loader *load);
void close_model(loaded_model *loaded);

/* The model's template, or that in `file` if there is one. NULL on failure. */
sn_chat_template *open_chat_template(const loaded_model *loaded, const char *file);
/* How the model's files say that it should generate, or with `no_defaults` greedily. */
sn_status usual_options(const sn_module *model, bool no_defaults, sn_generate_options *usual);
sn_sampling sampling_of(const sn_generate_options *options);

#endif
