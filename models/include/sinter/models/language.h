/* Language models in the files that Hugging Face's transformers writes, also as quantized by MLX, and in GGUF files.
 * The model types are "gpt2", "llama", "mistral", "mixtral", "qwen2", "qwen3", "gemma2", "gemma3_text" and "phi3".
 *
 * A language model is a module: sn_forward takes ids [batch, length] to logits [batch, length, vocabulary]. It starts
 * in evaluation mode; training mode turns on the dropout of its config. It is a tree of the ordinary layers, so it can
 * be frozen, quantized and given LoRA like any other. Its matrices are fused and transposed as suits the device, so to
 * exchange weights use sn_language_model_save, which gives them their published form. */
#ifndef SINTER_MODELS_LANGUAGE_H
#define SINTER_MODELS_LANGUAGE_H

#include <sinter/module.h>

#define SN_MAX_END_TOKENS 8

typedef struct {
  sn_dtype dtype;    /* of weights and activations: SN_F32, which zero also means, SN_BF16 or SN_F16 */
  int bits;          /* quantizes each matrix whose rows are whole groups, but for GPT-2's positions; 0 does not */
  int group_size;    /* with `bits`; default 64 */
  bool allow_int8;   /* as in sn_quantized_options */
  bool trainable;    /* the parameters collect gradients; not for quantized weights */
  int64_t lora_rank; /* adds LoRA to the matrices of each layer, and only that is trained */
  double lora_alpha; /* the update is scaled by alpha / rank; default: the rank */
  bool uniform_bits; /* every matrix gets `bits` and MLX's rounding; by default the sensitive ones get more */
  bool unfused;      /* matrices that take one input stay layers of their own, under their published names */
  uint64_t reserved[7];
} sn_language_model_options;

typedef struct {
  const char *model_type;
  int64_t vocabulary, context; /* the number of tokens, and the most positions */
  int64_t layers, width, heads, key_heads, head_width;
  int32_t begin_token; /* -1 if there is none */
  int32_t end_token_count;
  int32_t end_tokens[SN_MAX_END_TOKENS];
  uint64_t reserved[8];
} sn_language_model_info;

SN_BEGIN_DECLARATIONS

/* Loads config.json and the safetensors of `model`, or its GGUF file, as for sn_model_folder. NULL on failure; an
 * architecture, a setting or a tensor that is not supported is refused by name. Once it is loaded, the model does not
 * depend on its files. */
sn_module *sn_language_model_load(sn_device *device, const char *model, const sn_language_model_options *options);
/* A model with random weights from the default generator, given the `text` of a config.json. */
sn_module *sn_language_model_new(sn_device *device, const char *text, const sn_language_model_options *options);

/* Valid while the module is. NULL, with the error set, if it is no language model. */
const sn_language_model_info *sn_language_model_info_of(const sn_module *module);

/* Writes config.json, model.safetensors and the generation_config.json that the model came with into an existing
 * folder, for transformers to load. LoRA is merged into the weights, which are then floats. Without LoRA a quantized
 * model stays packed, for MLX to load, but GGUF's blocks become floats. The files replace those of the folder's old
 * model, with any shards, in one step, as by sn_save_folder. */
sn_status sn_language_model_save(const sn_module *module, const char *folder);

/* Writes only the model's LoRA into an existing folder, as PEFT does: adapter_config.json and
 * adapter_model.safetensors. A path that ends in ".gguf" gets one file for llama.cpp instead. All its layers must have
 * one rank and alpha. */
sn_status sn_adapter_save(const sn_module *module, const char *folder);
/* Freezes the model and gives it the LoRA in such a folder or file, which can then be trained further or merged. To be
 * safe on every device, load the model `unfused`. An adapter that does not fit is refused by name, and changes nothing.
 */
sn_status sn_adapter_load(sn_module *module, const char *folder);

SN_END_DECLARATIONS

#endif
