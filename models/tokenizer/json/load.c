/* Reads a tokenizer.json. */
#include "tokenizer/json/fields.h"

#ifdef SINTER_HAS_JANSSON
#include "files.h"
#include "text/json.h"

#include <stdlib.h>

/* With no decoder, `tokenizers` joins the spellings with spaces. Those of bytes would be unreadable, and are decoded.
 */
static sn_status add_default_decoder(tokenizer_object *self) {
  bool spells_bytes = false;
  for (int i = 0; i < self->pre_tokenizer.count; i++)
    spells_bytes |= self->pre_tokenizer.at[i].kind == STEP_SPELL_BYTES;
  return add_step(&self->decoder, (step){.kind = spells_bytes ? STEP_UNSPELL_BYTES : STEP_JOIN_TOKENS}, NULL);
}

static sn_status read_all(tokenizer_object *self, const json_t *file) {
  fields top = {file, "the file", SN_OK};
  choice_field(&top, "version", 0, "1.0");
  TRY(top.status);
  TRY(read_stages(self, file, "normalizer", "normalizers", read_normalizer));
  TRY(read_stages(self, file, "pre_tokenizer", "pretokenizers", read_pre_tokenizer));
  TRY(member(file, "decoder") ? read_stages(self, file, "decoder", "decoders", read_decoder)
                              : add_default_decoder(self));
  TRY(read_rows(self, file));
  return read_model(self, file);
}

sn_tokenizer *tokenizer_from_json(const char *path) {
  size_t size;
  char *text = read_whole_file(path, &size);
  if (!text) return NULL;
  json_t *file = parse_json_object(text, size, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, "it");
  free(text);
  tokenizer_object *self = file ? tokenizer_new() : NULL;
  sn_status status = self ? read_all(self, file) : sn_last_status();
  json_decref(file);
  return tokenizer_finish(self, status, path);
}

#else

sn_tokenizer *tokenizer_from_json(const char *path) {
  sn_fail(SN_ERROR_UNSUPPORTED, "%s: this build has no Jansson, and cannot read JSON", path);
  return NULL;
}

#endif
