#ifndef SINTER_MODELS_LANGUAGE_BEAMS_H
#define SINTER_MODELS_LANGUAGE_BEAMS_H

#include "language/decoder.h"

/* sn_generate with `beams` above 1, for checked arguments. `limit` is at least 1, and fits the context. */
sn_status search_beams(const decoder *model, const int32_t *prompt, size_t length, const sn_generate_options *options,
                       int32_t *tokens, size_t limit, size_t *count);

#endif
