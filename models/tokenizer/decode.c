/* Ids to text. The tokens' spellings form a list, which each of the decoder's steps turns into another. */
#include "common.h"
#include "tokenizer/tokenizer.h"

#include <stdlib.h>

typedef struct {
  buffer text;
  buffer ends; /* of each token in `text`, as size_t */
} token_list;

static size_t list_count(const token_list *list) { return list->ends.size / sizeof(size_t); }

static sn_text list_at(const token_list *list, size_t index) {
  const size_t *ends = (const size_t *)(const void *)list->ends.bytes;
  return slice(text_in(&list->text), index ? ends[index - 1] : 0, ends[index]);
}

static void end_token(workspace *work, token_list *list) {
  size_t *end = make_room(work, &list->ends, sizeof *end);
  if (!end) return;
  *end = list->text.size;
  list->ends.size += sizeof *end;
}

static int hex_digit(char c) {
  return c >= '0' && c <= '9' ? c - '0' : (c | 32) >= 'a' && (c | 32) <= 'f' ? (c | 32) - 'a' + 10 : -1;
}

/* True, with the byte, for a spelling such as <0x0A>. */
static bool is_byte_token(sn_text spelling, char *byte) {
  if (spelling.size != 6 || !starts_with(spelling, LITERAL("<0x")) || spelling.bytes[5] != '>') return false;
  int high = hex_digit(spelling.bytes[3]), low = hex_digit(spelling.bytes[4]);
  *byte = (char)(16 * high + low);
  return high >= 0 && low >= 0;
}

static sn_text stripped(const step *by, sn_text text) {
  size_t size = by->text.size;
  for (size_t i = 0; i < by->left && starts_with(text, by->text); i++) text = skip(text, size);
  for (size_t i = 0; i < by->right && text.size >= size && same_text(skip(text, text.size - size), by->text); i++)
    text.size -= size;
  return text;
}

static void put_tidied(workspace *work, buffer *to, sn_text text) {
  static const char *const rules[][2] = {{" .", "."},   {" ?", "?"},     {" !", "!"},    {" ,", ","},
                                         {" ' ", "'"},  {" n't", "n't"}, {" 'm", "'m"},  {" do not", " don't"},
                                         {" 's", "'s"}, {" 've", "'ve"}, {" 're", "'re"}};
  size_t begin = to->size;
  put(work, to, text);
  for (size_t i = 0; i < sizeof rules / sizeof *rules; i++) {
    step rule = {.literal = {rules[i][0], strlen(rules[i][0])}};
    piece current = {skip(text_in(to), begin), 0};
    if (!next_match(work, &rule, current.text, &(match_cursor){0})) continue;
    work->scratch.size = 0;
    put_replaced(work, &work->scratch, &rule, current, (sn_text){rules[i][1], strlen(rules[i][1])});
    to->size = begin;
    put(work, to, text_in(&work->scratch));
  }
}

/* What a step makes of one token by itself. */
static void put_decoded(workspace *work, buffer *to, const step *by, sn_text text, bool is_first, bool is_last) {
  sn_text space = LITERAL(" "), nothing = LITERAL("");
  piece whole = {text, 0};
  switch (by->kind) {
  case STEP_UNSPELL_BYTES: put_unspelled_bytes(work, to, text); break;
  case STEP_REPLACE: put_replaced(work, to, by, whole, by->text); break;
  case STEP_STRIP: put(work, to, stripped(by, text)); break;
  case STEP_RESTORE_SPACES: put_replaced(work, to, by, whole, is_first && by->only_first ? nothing : space); break;
  case STEP_END_WORDS: put_replaced(work, to, by, whole, is_last ? nothing : space); break;
  case STEP_TIDY: put_tidied(work, to, text); break;
  case STEP_JOIN_TOKENS:
  case STEP_JOIN_WORDS: {
    bool goes_on = !is_first && by->kind == STEP_JOIN_WORDS && starts_with(text, by->text);
    if (!is_first && !goes_on) put(work, to, space);
    put(work, to, skip(text, goes_on ? by->text.size : 0));
    break;
  }
  default: put(work, to, text);
  }
}

/* A run of byte tokens becomes one token if it is UTF-8, and otherwise U+FFFD for each. Returns where the run ends. */
static size_t put_byte_run(workspace *work, const token_list *in, size_t at, token_list *out) {
  work->scratch.size = 0;
  for (char byte; at < list_count(in) && is_byte_token(list_at(in, at), &byte); at++)
    put(work, &work->scratch, (sn_text){&byte, 1});
  sn_text bytes = text_in(&work->scratch);
  bool is_valid = utf8_valid_size(bytes) == bytes.size;
  for (size_t i = 0; i < (is_valid ? bytes.size > 0 : bytes.size); i++) {
    put(work, &out->text, is_valid ? bytes : LITERAL("\uFFFD"));
    end_token(work, out);
  }
  return at;
}

static bool fuses(const step *by) { return by->kind == STEP_FUSE || by->kind == STEP_UNSPELL_BYTES; }

static void run_step(workspace *work, const step *by, const token_list *in, token_list *out) {
  size_t count = list_count(in);
  out->text.size = out->ends.size = work->scratch.size = 0;
  buffer *to = by->kind == STEP_UNSPELL_BYTES ? &work->scratch : &out->text;
  for (size_t i = 0; i < count && work->status == SN_OK; i++) {
    if (by->kind == STEP_BYTE_TOKENS && (i = put_byte_run(work, in, i, out)) == count) break;
    if (by->kind == STEP_DROP_REPEATS && i && same_text(list_at(in, i), list_at(in, i - 1))) continue;
    if (by->kind == STEP_DROP_EMPTY && list_at(in, i).size == 0) continue;
    put_decoded(work, to, by, list_at(in, i), i == 0, i + 1 == count);
    if (!fuses(by)) end_token(work, out);
  }
  if (by->kind == STEP_UNSPELL_BYTES) put_repaired(work, &out->text, text_in(to));
  if (fuses(by)) end_token(work, out);
}

/* The text ends in a zero byte, which its size leaves out. The caller frees it, also after a failure. */
static sn_status decode(const tokenizer_object *self, const int32_t *ids, size_t count, bool skip_special,
                        buffer *text) {
  size_t size = count;
  for (size_t i = 0; i < count; i++) {
    if (!token_of(self, ids[i]))
      return sn_fail(SN_ERROR_INDEX, "tokenizer_decode: there is no token %d, at position %zu", (int)ids[i], i);
    size += tokens_of(self)[ids[i]].spelling.size;
  }
  workspace work = workspace_for(size);
  token_list lists[2] = {0};
  for (size_t i = 0; i < count; i++) {
    const token *next = &tokens_of(self)[ids[i]];
    if (next->flags.special && skip_special) continue;
    put(&work, &lists[0].text, stored_text(self, next->spelling));
    end_token(&work, &lists[0]);
  }
  int turn = 0;
  for (int i = 0; i < self->decoder.count && work.status == SN_OK; i++, turn = !turn)
    run_step(&work, &self->decoder.at[i], &lists[turn], &lists[!turn]);
  *text = lists[turn].text;
  char *end = make_room(&work, text, 1);
  if (end) *end = '\0';
  free(lists[!turn].text.bytes);
  free(lists[0].ends.bytes);
  free(lists[1].ends.bytes);
  return workspace_end(&work);
}

/* Drops the whole characters with which both begin. */
static void drop_shared_start(buffer *text, sn_text other) {
  size_t shared = 0;
  while (shared < text->size && shared < other.size && text->bytes[shared] == other.bytes[shared]) shared++;
  while (continues_character(text->bytes[shared])) shared--;
  text->size -= shared;
  memmove(text->bytes, text->bytes + shared, text->size + 1);
}

sn_status sn_tokenizer_decode(const sn_tokenizer *tokenizer, const int32_t *ids, size_t count,
                              const sn_decode_options *options, char **text, size_t *size) {
  const tokenizer_object *self = sn_handle_object(TOKENIZER, tokenizer, "tokenizer_decode");
  static const sn_decode_options defaults;
  if (!options) options = &defaults;
  if (text) *text = NULL;
  if (size) *size = 0;
  if (!self) return SN_ERROR_ARGUMENT;
  if (!text || (count && !ids))
    return sn_fail(SN_ERROR_ARGUMENT, "tokenizer_decode: %s is NULL", !text ? "text" : "ids");
  if (!all_zero(options->reserved, sizeof options->reserved))
    return sn_fail(SN_ERROR_ARGUMENT, "tokenizer_decode: the options' reserved space is not zero");
  if (options->context > count)
    return sn_fail(SN_ERROR_ARGUMENT, "tokenizer_decode: the context is longer than the %zu ids", count);
  buffer all = {0}, before = {0};
  sn_status status = decode(self, ids, count, options->skip_special, &all);
  if (status == SN_OK && options->context) status = decode(self, ids, options->context, options->skip_special, &before);
  if (status == SN_OK && before.size && all.size) drop_shared_start(&all, text_in(&before));
  free(before.bytes);
  if (status != SN_OK) {
    free(all.bytes);
    return status;
  }
  *text = all.bytes;
  if (size) *size = all.size;
  return SN_OK;
}

/* The result lies in one of the buffers. It stops at bare bytes, since the later steps take only whole characters. */
static sn_text decode_in_the_middle(const step_list *decoder, workspace *work, sn_text text, buffer turns[2]) {
  bool is_fused = false, is_bare = false;
  buffer *out = turns;
  out->size = 0;
  put(work, out, text);
  for (const step *by = decoder->at; by < decoder->at + decoder->count && !is_bare && work->status == SN_OK; by++) {
    /* Once the tokens are joined, these act only at the ends of the whole text. */
    if (is_fused && (by->kind == STEP_STRIP || by->kind == STEP_JOIN_WORDS)) continue;
    text = text_in(out);
    out = out == turns ? turns + 1 : turns;
    out->size = 0;
    char byte;
    if (by->kind == STEP_BYTE_TOKENS && is_byte_token(text, &byte))
      put(work, out, (sn_text){&byte, 1});
    else
      put_decoded(work, out, by, text, false, false);
    is_fused |= fuses(by);
    is_bare = by + 1 < decoder->at + decoder->count && utf8_valid_size(text_in(out)) < out->size;
  }
  return text_in(out);
}

sn_status store_token_bytes(tokenizer_object *self) {
  workspace work = workspace_for(self->store.size + (size_t)self->size);
  buffer turns[2] = {0};
  for (int32_t id = 0; id < self->size && work.status == SN_OK; id++) {
    token *next = &tokens_of(self)[id];
    if (!next->exists) continue;
    sn_text bytes = decode_in_the_middle(&self->decoder, &work, stored_text(self, next->spelling), turns);
    if (work.status == SN_OK) work.status = store_text(self, bytes, &next->bytes);
  }
  free(turns[0].bytes);
  free(turns[1].bytes);
  return workspace_end(&work);
}
