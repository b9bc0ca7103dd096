/* Looking tokens up, and turning them back into text. */
#include "base/hash.h"
#include "tokenizer/tokenizer.h"

#include <stdlib.h>
#include <string.h>

const char TOKENIZER[] = "tokenizer";

int32_t *word_entry(const tokenizer_object *self, const char *bytes, size_t size) {
  for (size_t at = hash_bytes(0, bytes, size);; at++) {
    int32_t *entry = &self->words[at & self->word_mask];
    if (*entry == NO_TOKEN) return entry;
    if (self->tokens[*entry].size == size && memcmp(self->tokens[*entry].bytes, bytes, size) == 0) return entry;
  }
}

merge *merge_entry(const tokenizer_object *self, int32_t left, int32_t right) {
  for (size_t at = hash_word(0, (uint64_t)(uint32_t)left << 24 ^ (uint32_t)right);; at++) {
    merge *entry = &self->merges[at & self->merge_mask];
    if (entry->left == NO_TOKEN || (entry->left == left && entry->right == right)) return entry;
  }
}

void tokenizer_free(tokenizer_object *tokenizer) {
  if (!tokenizer) return;
  for (int i = 0; i < tokenizer->splitter_count; i++) pattern_free(tokenizer->splitters[i].pattern);
  free(tokenizer->tokens);
  free(tokenizer->spellings);
  free(tokenizer->words);
  free(tokenizer->merges);
  free(tokenizer->added);
  free(tokenizer);
}

void sn_tokenizer_release(sn_tokenizer *tokenizer) {
  tokenizer_free(sn_handle_end(TOKENIZER, tokenizer, "tokenizer_release"));
}

int32_t sn_tokenizer_size(const sn_tokenizer *tokenizer_handle) {
  const tokenizer_object *tokenizer =
      tokenizer_handle ? sn_handle_object(TOKENIZER, tokenizer_handle, "tokenizer_size") : NULL;
  return tokenizer ? tokenizer->size : 0;
}

const token *token_of(const tokenizer_object *self, int32_t id) {
  return self && id >= 0 && id < self->size && self->tokens[id].bytes ? &self->tokens[id] : NULL;
}

const char *sn_tokenizer_bytes(const sn_tokenizer *tokenizer_handle, int32_t id, size_t *size) {
  const tokenizer_object *tokenizer =
      tokenizer_handle ? sn_handle_object(TOKENIZER, tokenizer_handle, "tokenizer_bytes") : NULL;
  const token *found = token_of(tokenizer, id);
  if (size) *size = found ? found->size : 0;
  return found ? found->bytes : NULL;
}

bool sn_tokenizer_is_special(const sn_tokenizer *tokenizer_handle, int32_t id) {
  const tokenizer_object *tokenizer =
      tokenizer_handle ? sn_handle_object(TOKENIZER, tokenizer_handle, "tokenizer_is_special") : NULL;
  const token *found = token_of(tokenizer, id);
  return found && found->special;
}

/* `out` may lie before `bytes` in one array, if it has room for three times as many. */
static size_t copy_as_utf8(char *out, const char *bytes, size_t size) {
  static const char replacement[] = "\xef\xbf\xbd";
  size_t written = 0;
  for (size_t at = 0; at < size;) {
    character_state state;
    size_t length = utf8_character(bytes + at, size - at, &state);
    size_t shown = state == CHARACTER_WHOLE ? length : sizeof replacement - 1;
    memmove(out + written, state == CHARACTER_WHOLE ? bytes + at : replacement, shown);
    written += shown;
    at += length;
  }
  out[written] = '\0';
  return written;
}

sn_status sn_tokenizer_decode(const sn_tokenizer *tokenizer_handle, const int32_t *ids, size_t count,
                              const sn_decode_options *options, char **text, size_t *size) {
  const tokenizer_object *tokenizer = sn_handle_object(TOKENIZER, tokenizer_handle, "tokenizer_decode");
  static const sn_decode_options defaults;
  if (!options) options = &defaults;
  if (text) *text = NULL;
  if (size) *size = 0;
  if (!tokenizer) return SN_ERROR_ARGUMENT;
  if (!text || (count && !ids))
    return sn_fail(SN_ERROR_ARGUMENT, "tokenizer_decode: %s is NULL", !text ? "text" : "ids");
  if (memcmp(options->reserved, defaults.reserved, sizeof defaults.reserved) != 0)
    return sn_fail(SN_ERROR_ARGUMENT, "tokenizer_decode: the options' reserved space is not zero");
  size_t most = 0, used = 0;
  for (size_t i = 0; i < count; i++) {
    if (!token_of(tokenizer, ids[i]))
      return sn_fail(SN_ERROR_INDEX, "tokenizer_decode: there is no token %d, at position %zu", (int)ids[i], i);
    most += tokenizer->tokens[ids[i]].size;
  }
  *text = malloc(3 * most + 1);
  if (!*text) return tokenizer_out_of_memory();
  char *raw = *text + 2 * most;
  for (size_t i = 0; i < count; i++) {
    const token *next = &tokenizer->tokens[ids[i]];
    if (next->special && options->skip_special) continue;
    memcpy(raw + used, next->bytes, next->size);
    used += next->size;
  }
  used = copy_as_utf8(*text, raw, used);
  if (size) *size = used;
  return SN_OK;
}
