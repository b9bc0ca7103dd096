/* The tiny models of tests/reference/models, each with what transformers computes from it. */
#ifndef SINTER_TESTS_MODELS_TINY_H
#define SINTER_TESTS_MODELS_TINY_H

#include "support/scratch.h"

#include <sinter/models.h>

enum { TINY_MODELS = 3, TINY_TOKENS = 24, MOST_TOKENS = 1024 };
extern const char *const tiny_names[TINY_MODELS];

/* Skips the test unless tokenizers can be loaded. */
void require_text_libraries(void);
/* Valid until the next call. Skips the test without Jansson. */
const char *tiny_path(const char *name, const char *file);
sn_module *tiny_load(const char *name, const sn_language_model_options *options);
sn_tensor *tiny_expected(const char *name, const char *what);

/* The ids [count] that follow `prompt` [1, length]. */
sn_tensor *continuation(sn_module *model, sn_tensor *prompt, const sn_generate_options *options, size_t most);

#endif
