/* What the models do with text that has no token. */
#include "tokenizer/tokenizer.h"

void put_unknown(const tokenizer_object *self, workspace *work, sn_text text, buffer *ids) {
  if (self->model.unknown != NO_TOKEN)
    put_id(work, ids, self->model.unknown);
  else if (work->status == SN_OK)
    work->status = sn_fail(SN_ERROR_ARGUMENT,
                           "tokenizer: \"%.*s\" has no token, and the vocabulary has no unknown token", QUOTED(text));
}

bool put_byte_tokens(const tokenizer_object *self, workspace *work, sn_text text, buffer *ids) {
  if (!self->model.falls_back_to_bytes) return false;
  for (size_t i = 0; i < text.size; i++)
    if (self->model.byte_ids[(unsigned char)text.bytes[i]] == NO_TOKEN) return false;
  for (size_t i = 0; i < text.size; i++) put_id(work, ids, self->model.byte_ids[(unsigned char)text.bytes[i]]);
  return true;
}
