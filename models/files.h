/* Small helpers for a model's folder. */
#ifndef SINTER_MODELS_FILES_H
#define SINTER_MODELS_FILES_H

#include "text/file_stamp.h"

#include <sinter/dict.h>

/* As printf, into memory that the caller frees. NULL, with the error set, if there is none. */
char *formatted(const char *format, ...) SN_PRINTF(1, 2);
bool folder_has(const char *folder, const char *name);
/* From malloc: `path` itself, or if that is a folder its tokenizer.json, or failing that its tokenizer.gguf. */
char *tokenizer_file(const char *path);
/* The bytes of a config or a tokenizer, from malloc. NULL, with the error set, on failure. */
char *read_whole_file(const char *path, size_t *size);
/* A save between reading the config and opening the weights would pair two models. So a loader stamps the config before
 * the first, and checks it after the second. */
file_stamp config_stamp(const char *folder);
sn_status check_same_config(const char *folder, file_stamp before);

#endif
