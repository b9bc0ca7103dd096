/* A tokenizer's life: making it, deriving its tables once a reader has filled it, and freeing it. */
#include "tokenizer/tokenizer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

tokenizer_object *tokenizer_new(void) {
  tokenizer_object *self = calloc(1, sizeof *self);
  if (!self) {
    (void)tokenizer_out_of_memory();
    return NULL;
  }
  self->single = (text_template){1, {{FIRST_TEXT, 0}}};
  self->pair = (text_template){2, {{FIRST_TEXT, 0}, {SECOND_TEXT, 1}}};
  self->batch.max_length = SIZE_MAX;
  self->model.unknown = NO_TOKEN;
  self->model.lowest_score = INFINITY;
  return self;
}

static void tokenizer_free(tokenizer_object *self) {
  if (!self) return;
  free_steps(&self->normalizer);
  free_steps(&self->pre_tokenizer);
  free_steps(&self->decoder);
  free(self->model.merges);
  free(self->model.seams);
  trie_free(&self->model.pieces);
  trie_free(&self->added[0]);
  trie_free(&self->added[1]);
  free(self->names.entries);
  free(self->added_names.entries);
  free(self->tokens.bytes);
  free(self->store.bytes);
  free(self);
}

void sn_tokenizer_release(sn_tokenizer *tokenizer) {
  tokenizer_free(sn_handle_end(TOKENIZER, tokenizer, "tokenizer_release"));
}

static sn_status find_short_tokens(tokenizer_object *self) {
  for (unsigned byte = 0; byte < 256; byte++) {
    char spelling[8];
    self->model.byte_ids[byte] = model_id(self, (sn_text){spelling, (size_t)sprintf(spelling, "<0x%02X>", byte)});
  }
  workspace work = workspace_for(0);
  for (int32_t code = 0; code < COMMON_CHARACTERS; code++, work.scratch.size = 0) {
    put_character(&work, &work.scratch, code);
    self->model.character_ids[code] = model_id(self, text_in(&work.scratch));
  }
  return workspace_end(&work);
}

/* A Unigram vocabulary may hold a spelling twice. */
static void share_special_flags(tokenizer_object *self) {
  for (int32_t id = 0; id < self->size; id++) {
    token *next = &tokens_of(self)[id];
    const token *named = next->exists ? token_of(self, any_id(self, stored_text(self, next->spelling))) : NULL;
    next->flags.special |= named && named->flags.special;
  }
}

static sn_status normalize_added_tokens(tokenizer_object *self) {
  workspace work = workspace_for(self->store.size);
  buffer turns[2] = {0};
  for (int32_t id = 0; id < self->size && work.status == SN_OK; id++) {
    token *next = &tokens_of(self)[id];
    if (!next->flags.normalized) continue;
    self->has_normalized_tokens = true;
    /* Copied, since the result may lie within the spelling, and storing moves that. */
    sn_text normal = rewrite_all(&work, &self->normalizer, (piece){stored_text(self, next->spelling), 0}, turns).text;
    work.scratch.size = 0;
    put(&work, &work.scratch, normal);
    if (work.status == SN_OK) work.status = store_text(self, text_in(&work.scratch), &next->spelling);
  }
  free(turns[0].bytes);
  free(turns[1].bytes);
  return workspace_end(&work);
}

typedef enum { ALL_NAMES, PLAIN_NAMES, NORMALIZED_NAMES } name_choice;

static sn_status index_names(const tokenizer_object *self, const name_table *table, name_choice choice, trie *index) {
  trie_key *keys = malloc((table->count + 1) * sizeof *keys);
  if (!keys) return tokenizer_out_of_memory();
  size_t count = 0;
  for (const name_entry *entry = table->entries; count < table->count && entry < table->entries + table->capacity;
       entry++) {
    const token *named = token_of(self, entry->id);
    if (!named || (choice != ALL_NAMES && named->flags.normalized != (choice == NORMALIZED_NAMES))) continue;
    keys[count++] =
        (trie_key){stored_text(self, choice == NORMALIZED_NAMES ? named->spelling : entry->spelling), entry->id};
  }
  sn_status status = trie_build(index, keys, count);
  free(keys);
  return status;
}

static sn_status check_template(const tokenizer_object *self, const text_template *form) {
  for (int i = 0; i < form->count; i++)
    if (form->parts[i].id >= 0 && !token_of(self, form->parts[i].id))
      return damaged("the template's token %d is not in the vocabulary", (int)form->parts[i].id);
  return SN_OK;
}

static sn_status derive_tables(tokenizer_object *self) {
  TRY(check_template(self, &self->single));
  TRY(check_template(self, &self->pair));
  TRY(find_short_tokens(self));
  if (self->model.kind == MODEL_BPE && !self->model.merges) TRY(bpe_reserve(self, 0));
  if (self->model.kind == MODEL_WORDPIECE || self->model.kind == MODEL_UNIGRAM)
    TRY(index_names(self, &self->names, ALL_NAMES, &self->model.pieces));
  if (self->model.kind == MODEL_UNIGRAM) share_special_flags(self);
  TRY(normalize_added_tokens(self));
  TRY(index_names(self, &self->added_names, PLAIN_NAMES, &self->added[0]));
  TRY(index_names(self, &self->added_names, NORMALIZED_NAMES, &self->added[1]));
  return store_token_bytes(self);
}

sn_tokenizer *tokenizer_finish(tokenizer_object *self, sn_status status, const char *source) {
  if (status == SN_OK) status = derive_tables(self);
  sn_tokenizer *handle = status == SN_OK ? sn_handle_new(TOKENIZER, self) : NULL;
  if (handle) return handle;
  sn_fail(status == SN_OK ? SN_ERROR_MEMORY : status, "%s: %s", source, sn_last_error());
  tokenizer_free(self);
  return NULL;
}
