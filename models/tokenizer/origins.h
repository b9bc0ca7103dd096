/* Encoding a text that several parties wrote, such as a conversation in its template, so that a user's words cannot
 * pass for the template's markup. Where nobody spells a token that is not theirs, the ids are the usual ones. */
#ifndef SINTER_MODELS_TOKENIZER_ORIGINS_H
#define SINTER_MODELS_TOKENIZER_ORIGINS_H

#include "tokenizer/text/text.h"

typedef enum {
  FROM_TEMPLATE, /* may spell any token */
  FROM_MODEL,    /* no special token */
  FROM_USER      /* nor an added token that occurs in the template's source, such as Qwen's <tool_call> */
} text_origin;

typedef struct {
  sn_text text;           /* UTF-8 */
  const uint8_t *origins; /* of each byte */
  sn_text source;         /* of the template */
} mixed_text;

/* Appends the ids, with none of those that the tokenizer puts around a text. */
sn_status encode_by_origin(const sn_tokenizer *tokenizer, const mixed_text *mixed, const char *call, buffer *ids);

#endif
