/* Small helpers for a model's folder. */
#ifndef SINTER_MODELS_FILES_H
#define SINTER_MODELS_FILES_H

#include <sinter/types.h>

/* As printf, into memory that the caller frees. NULL, with the error set, if there is none. */
char *formatted(const char *format, ...) SN_PRINTF(1, 2);
bool folder_has(const char *folder, const char *name);

#endif
