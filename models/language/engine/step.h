/* One run of the model over the next tokens of several texts. */
#ifndef SINTER_MODELS_LANGUAGE_ENGINE_STEP_H
#define SINTER_MODELS_LANGUAGE_ENGINE_STEP_H

#include "language/engine/cache.h"

#include <stdatomic.h>

enum { MAX_BATCH = 1024 };

typedef struct {
  sequence *text;
  size_t count; /* of the tokens from `cached` on, for which it has pages */
} step_row;

typedef struct {
  const step_row *rows; /* they agree in `is_long` */
  size_t count;
  size_t padded;  /* at least `count`, and more only if each row has one token and the cache pads */
  sn_tensor *ids; /* [1, padded], if each row has one token and that is on the device alone */
} step_batch;

/* Whether the step takes the row to the end of its text, so that it gets logits. */
static inline bool reaches_end(const step_row *row) { return row->text->cached + row->count >= row->text->length; }

/* Records the step in the innermost scope, and advances `cached`. Sets the f32 logits [rows, vocabulary] for the rows
 * that reach their end and then the padding. If none does it sets NULL. After a failure here or in the step's
 * evaluation, the cache must be cleared. */
sn_status engine_record_step(paged_cache *cache, const step_batch *batch, sn_tensor **logits);
/* Runs a recorded step that has no logits. A cache that several texts use waits for it, or else a long prompt would be
 * queued whole before it could be cancelled. */
sn_status engine_submit_chunk(paged_cache *cache);

/* Runs the model on what the cache lacks of the text, and at least on the last token. Sets the evaluated logits
 * [1, vocabulary] in the innermost scope, or NULL if it finds `*cancelled` (optional) set, which it clears. */
sn_status engine_read_text(paged_cache *cache, sequence *text, atomic_bool *cancelled, sn_tensor **logits);

#endif
