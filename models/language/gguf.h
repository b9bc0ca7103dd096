/* Language models and their adapters in GGUF files. */
#ifndef SINTER_MODELS_LANGUAGE_GGUF_H
#define SINTER_MODELS_LANGUAGE_GGUF_H

#include "gguf/describe.h"
#include "language/decoder.h"

/* What the file says, as a config.json and as a generation_config.json. Close each also after a failure. */
config gguf_language_config(const sn_gguf *file, const char *path);
config gguf_generation_config(const sn_gguf *file, const char *path);
/* gguf_rotation.c: the part of the first that is about RoPE. */
void gguf_describe_rotation(gguf_description *d, int64_t head_width);

/* llama.cpp's name for the model's architecture. */
const char *gguf_architecture(const decoder *model);
void gguf_name_decoder(const decoder *model, gguf_names *names);

/* gguf_adapter.c. The dicts have PEFT's names and order of rows. Loading gives NULL on failure. */
#define PEFT_PREFIX "base_model.model."
sn_status gguf_save_adapter(const decoder *model, const sn_dict *tensors, double alpha, const char *path);
sn_dict *gguf_load_adapter(const decoder *model, const char *path, int64_t *rank, double *scale);

#endif
