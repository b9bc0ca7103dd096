/* Small helpers for a model's folder. */
#ifndef SINTER_MODELS_FILES_H
#define SINTER_MODELS_FILES_H

#include <sinter/dict.h>

/* As printf, into memory that the caller frees. NULL, with the error set, if there is none. */
char *formatted(const char *format, ...) SN_PRINTF(1, 2);
bool folder_has(const char *folder, const char *name);
/* The bytes of a config or a tokenizer, from malloc. NULL, with the error set, on failure. */
char *read_whole_file(const char *path, size_t *size);
/* The folder's safetensors, on the CPU. NULL on failure. */
sn_dict *load_weights(const char *folder);

#endif
