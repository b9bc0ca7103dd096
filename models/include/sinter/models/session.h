/* A session is a text in an engine's cache that the caller extends by hand, for a loop of its own: constrained
 * decoding, scoring, or a search. It holds its pages until it is truncated or released. */
#ifndef SINTER_MODELS_SESSION_H
#define SINTER_MODELS_SESSION_H

#include <sinter/models/engine.h>

typedef struct sn_session sn_session;

SN_BEGIN_DECLARATIONS

/* An empty text. NULL on failure. */
sn_session *sn_session_new(sn_engine *engine);
/* A session with the same text and logits, which shares the pages until one of the two writes. NULL on failure. */
sn_session *sn_session_fork(const sn_session *session);
/* NULL is fine. */
void sn_session_release(sn_session *session);

/* Appends the tokens and runs the model on them, chunk by chunk. If it is cancelled it returns SN_OK with only some of
 * them appended, as sn_session_length shows. After a failure, such as SN_ERROR_MEMORY for a full cache, none are. */
sn_status sn_session_feed(sn_session *session, const int32_t *tokens, size_t count);
/* Ends the sn_session_feed that is under way, or else the next one, before its next chunk. NULL is fine. */
void sn_session_cancel(sn_session *session);
/* Keeps the first `length` tokens. */
sn_status sn_session_truncate(sn_session *session, size_t length);
/* 0 for NULL. */
size_t sn_session_length(const sn_session *session);
/* Valid until the text changes. */
const int32_t *sn_session_tokens(const sn_session *session);

/* The f32 logits [vocabulary] of the token that comes next, in the innermost scope. An error if the text is empty. */
sn_tensor *sn_session_logits(sn_session *session);
/* Replaces them, until the text changes, by floats [vocabulary] on the model's device. */
sn_status sn_session_set_logits(sn_session *session, sn_tensor *logits);
/* Chooses a token by the logits, and does not append it. For the presence and frequency penalties, the tokens from
 * position `reply_start` on count as generated. `sampling` may be NULL. */
sn_status sn_session_sample(sn_session *session, const sn_sampling *sampling, size_t reply_start, int32_t *token);

SN_END_DECLARATIONS

#endif
