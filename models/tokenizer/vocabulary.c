/* The tokens: adding them, and looking them up. */
#include "base/hash.h"
#include "tokenizer/tokenizer.h"

#include <stdlib.h>

const char TOKENIZER[] = "tokenizer";

enum { MAX_STORE_BYTES = 1 << 30 };

sn_status store_text(tokenizer_object *self, sn_text text, stored *place) {
  if (text.size > MAX_STORE_BYTES - self->store.size)
    return unsupported("its tokens take more than the limit of %d MiB", MAX_STORE_BYTES >> 20);
  workspace work = workspace_for(text.size);
  *place = (stored){(uint32_t)self->store.size, (uint32_t)text.size};
  make_room(&work, &self->store, text.size); /* so that an empty text too has an address */
  put(&work, &self->store, text);
  return work.status;
}

/* The entry for this spelling, or the empty one where it belongs. */
static name_entry *entry_for(const tokenizer_object *self, const name_table *table, sn_text spelling) {
  for (size_t at = hash_bytes(0, spelling.bytes, spelling.size);; at++) {
    name_entry *entry = &table->entries[at & (table->capacity - 1)];
    if (entry->id == NO_TOKEN || same_text(stored_text(self, entry->spelling), spelling)) return entry;
  }
}

static sn_status grow_table(const tokenizer_object *self, name_table *table) {
  name_table grown = {.count = table->count, .capacity = table->capacity ? 2 * table->capacity : 16};
  if (!(grown.entries = calloc(grown.capacity, sizeof *grown.entries))) return tokenizer_out_of_memory();
  for (size_t i = 0; i < grown.capacity; i++) grown.entries[i].id = NO_TOKEN;
  for (size_t i = 0; i < table->capacity; i++)
    if (table->entries[i].id != NO_TOKEN)
      *entry_for(self, &grown, stored_text(self, table->entries[i].spelling)) = table->entries[i];
  free(table->entries);
  *table = grown;
  return SN_OK;
}

static sn_status name_token(tokenizer_object *self, name_table *table, int32_t id, sn_text spelling) {
  if (utf8_valid_size(spelling) < spelling.size) return damaged("token %d is not UTF-8", (int)id);
  if (id < 0 || id >= MAX_IDS)
    return damaged("the token \"%.*s\" has no id from 0 to %d", QUOTED(spelling), MAX_IDS - 1);
  if (id >= self->size) {
    size_t more = (size_t)(id + 1 - self->size) * sizeof(token);
    void *room = make_room(&(workspace){0}, &self->tokens, more);
    if (!room) return SN_ERROR_MEMORY;
    memset(room, 0, more);
    self->tokens.size += more;
    self->size = id + 1;
  }
  token *named = &tokens_of(self)[id];
  TRY(store_text(self, spelling, &named->spelling));
  if (2 * table->count >= table->capacity) TRY(grow_table(self, table));
  name_entry *entry = entry_for(self, table, spelling);
  table->count += entry->id == NO_TOKEN;
  *entry = (name_entry){named->spelling, id};
  named->exists = true;
  return SN_OK;
}

sn_status tokenizer_add_token(tokenizer_object *self, int32_t id, sn_text spelling, double score) {
  if (token_of(self, id)) return damaged("two tokens have the id %d", (int)id);
  TRY(name_token(self, &self->names, id, spelling));
  token *added = &tokens_of(self)[id];
  added->score = score;
  if (score < self->model.lowest_score) self->model.lowest_score = score;
  if (spelling.size) added->first = next_character(spelling, &(size_t){0});
  if (spelling.size) added->last = previous_character(spelling, &(size_t){spelling.size});
  return SN_OK;
}

sn_status tokenizer_add_whole_token(tokenizer_object *self, int32_t id, sn_text spelling, token_flags flags) {
  if (flags.single_word) TRY(require_unicode("single_word, on an added token,"));
  TRY(name_token(self, &self->added_names, id, spelling));
  flags.special |= tokens_of(self)[id].flags.special;
  tokens_of(self)[id].flags = flags;
  return SN_OK;
}

int32_t model_id(const tokenizer_object *self, sn_text spelling) {
  return self->names.count ? entry_for(self, &self->names, spelling)->id : NO_TOKEN;
}

int32_t any_id(const tokenizer_object *self, sn_text spelling) {
  int32_t id = self->added_names.count ? entry_for(self, &self->added_names, spelling)->id : NO_TOKEN;
  return id != NO_TOKEN ? id : model_id(self, spelling);
}

static const tokenizer_object *object_or_null(const sn_tokenizer *tokenizer, const char *call) {
  return tokenizer ? sn_handle_object(TOKENIZER, tokenizer, call) : NULL;
}

int32_t sn_tokenizer_size(const sn_tokenizer *tokenizer) {
  const tokenizer_object *self = object_or_null(tokenizer, "tokenizer_size");
  return self ? self->size : 0;
}

int32_t sn_tokenizer_id(const sn_tokenizer *tokenizer, const char *spelling) {
  const tokenizer_object *self = object_or_null(tokenizer, "tokenizer_id");
  return self && spelling ? any_id(self, (sn_text){spelling, strlen(spelling)}) : NO_TOKEN;
}

const char *sn_tokenizer_bytes(const sn_tokenizer *tokenizer, int32_t id, size_t *size) {
  const tokenizer_object *self = object_or_null(tokenizer, "tokenizer_bytes");
  const token *found = token_of(self, id);
  if (size) *size = found ? found->bytes.size : 0;
  return found ? stored_text(self, found->bytes).bytes : NULL;
}

bool sn_tokenizer_is_special(const sn_tokenizer *tokenizer, int32_t id) {
  const token *found = token_of(object_or_null(tokenizer, "tokenizer_is_special"), id);
  return found && found->flags.special;
}
