/* Reads a tokenizer.json. */
#include "tokenizer/tokenizer.h"

#ifdef SINTER_HAS_JANSSON
#include "files.h"
#include "text/json.h"

#include <stdlib.h>
#include <string.h>

#define TRY(call)                                                                                                      \
  do {                                                                                                                 \
    sn_status tried_ = (call);                                                                                         \
    if (tried_ != SN_OK) return tried_;                                                                                \
  } while (0)
#define damaged(...) (sn_fail(SN_ERROR_FILE, __VA_ARGS__), SN_ERROR_FILE)
#define unsupported(...) (sn_fail(SN_ERROR_UNSUPPORTED, __VA_ARGS__), SN_ERROR_UNSUPPORTED)

enum { MAX_IDS = 1 << 22 };

static const char GPT2_PATTERN[] = "'(?:s|t|re|ve|m|ll|d)| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+";

static const char *text_of(const json_t *object, const char *key) {
  const char *text = json_string_value(json_object_get(object, key));
  return text ? text : "";
}

static bool is_set(const json_t *object, const char *key) { return json_is_true(json_object_get(object, key)); }
static bool has_type(const json_t *object, const char *type) { return strcmp(text_of(object, "type"), type) == 0; }
static bool is_absent(const json_t *value) { return !value || json_is_null(value); }

/* NO_TOKEN unless it is a whole number within the limit. */
static int32_t id_of(const json_t *value) {
  double number = json_is_number(value) ? json_number_value(value) : -1;
  return number >= 0 && number < MAX_IDS && number == (int32_t)number ? (int32_t)number : NO_TOKEN;
}

/* The file spells a byte that is no visible Latin-1 character as U+0100 and up, in the bytes' order. */
static int byte_of_character(unsigned code) {
  enum { CONTROLS_AND_SPACE = 0x21, UP_TO_NO_BREAK_SPACE = CONTROLS_AND_SPACE + 0xa1 - 0x7f, SOFT_HYPHEN = 0xad };
  if (code < 0x100) return code > ' ' && (code < 0x7f || code > 0xa0) && code != SOFT_HYPHEN ? (int)code : -1;
  code -= 0x100;
  if (code < UP_TO_NO_BREAK_SPACE) return (int)(code < CONTROLS_AND_SPACE ? code : code - CONTROLS_AND_SPACE + 0x7f);
  return code == UP_TO_NO_BREAK_SPACE ? SOFT_HYPHEN : -1;
}

/* False if the spelling has a character that stands for no byte. It is valid UTF-8. */
static bool unspell(const char *spelling, char *bytes, uint32_t *size) {
  *size = 0;
  for (const unsigned char *at = (const unsigned char *)spelling; *at; at++) {
    unsigned code = *at;
    if (code >= 0xe0) return false;
    if (code >= 0x80) code = (code & 0x1f) << 6 | (*++at & 0x3f);
    int byte = byte_of_character(code);
    if (byte < 0) return false;
    bytes[(*size)++] = (char)byte;
  }
  return true;
}

static size_t table_mask(size_t entries) {
  size_t size = 16;
  while (size < 2 * entries) size *= 2;
  return size - 1;
}

static sn_status note_token(tokenizer_object *self, const char *spelling, const json_t *number, size_t *bytes) {
  int32_t id = id_of(number);
  if (id == NO_TOKEN) return damaged("the token \"%.40s\" has no id from 0 to %d", spelling, MAX_IDS - 1);
  if (id >= self->size) self->size = id + 1;
  *bytes += strlen(spelling);
  return SN_OK;
}

static sn_status make_tables(tokenizer_object *self, json_t *vocabulary, const json_t *merges, const json_t *added) {
  size_t bytes = 1, at;
  const char *spelling;
  json_t *entry;
  json_object_foreach(vocabulary, spelling, entry) { TRY(note_token(self, spelling, entry, &bytes)); }
  json_array_foreach(added, at, entry) {
    TRY(note_token(self, text_of(entry, "content"), json_object_get(entry, "id"), &bytes));
  }
  self->word_mask = table_mask(json_object_size(vocabulary));
  self->merge_mask = table_mask(json_array_size(merges));
  self->tokens = calloc((size_t)self->size + 1, sizeof *self->tokens);
  self->spellings = malloc(bytes);
  self->words = malloc((self->word_mask + 1) * sizeof *self->words);
  self->merges = malloc((self->merge_mask + 1) * sizeof *self->merges);
  self->added = calloc(json_array_size(added) + 1, sizeof *self->added);
  if (!self->tokens || !self->spellings || !self->words || !self->merges || !self->added)
    return tokenizer_out_of_memory();
  for (size_t i = 0; i <= self->word_mask; i++) self->words[i] = NO_TOKEN;
  for (size_t i = 0; i <= self->merge_mask; i++) self->merges[i].left = NO_TOKEN;
  return SN_OK;
}

static sn_status read_vocabulary(tokenizer_object *self, json_t *vocabulary, char **free_bytes) {
  const char *spelling;
  json_t *number;
  json_object_foreach(vocabulary, spelling, number) {
    token *next = &self->tokens[id_of(number)];
    if (next->bytes) return damaged("two tokens have the id %d", (int)id_of(number));
    next->bytes = *free_bytes;
    if (unspell(spelling, *free_bytes, &next->size))
      *word_entry(self, next->bytes, next->size) = id_of(number);
    else
      memcpy(*free_bytes, spelling, next->size = (uint32_t)strlen(spelling));
    *free_bytes += next->size;
  }
  for (int byte = 0; byte < 256; byte++) self->byte_ids[byte] = *word_entry(self, &(char){(char)byte}, 1);
  return SN_OK;
}

/* A merge is two strings, or in older files one with a space in it. */
static sn_status read_merge(tokenizer_object *self, const json_t *vocabulary, const json_t *pair, size_t rank) {
  const char *both = json_string_value(pair), *space = both ? strchr(both, ' ') : NULL;
  const char *left = space ? both : json_string_value(json_array_get(pair, 0));
  const char *right = space ? space + 1 : json_string_value(json_array_get(pair, 1));
  if (!left || !right) return damaged("merge %zu is not a pair of tokens", rank);
  size_t left_size = space ? (size_t)(space - both) : strlen(left), right_size = strlen(right);
  char *joined = malloc(left_size + right_size + 1);
  if (!joined) return tokenizer_out_of_memory();
  memcpy(joined, left, left_size);
  joined[left_size] = '\0';
  merge read = {id_of(json_object_get(vocabulary, joined)), id_of(json_object_get(vocabulary, right)), (int32_t)rank,
                0};
  memcpy(joined + left_size, right, right_size + 1);
  read.merged = id_of(json_object_get(vocabulary, joined));
  free(joined);
  if (read.left == NO_TOKEN || read.right == NO_TOKEN || read.merged == NO_TOKEN)
    return damaged("merge %zu names a token that is not in the vocabulary", rank);
  *merge_entry(self, read.left, read.right) = read;
  return SN_OK;
}

static int compare_added(const void *left, const void *right) {
  const added_token *a = left, *b = right;
  int order = (unsigned char)a->bytes[0] - (unsigned char)b->bytes[0];
  return order ? order : (a->size < b->size) - (a->size > b->size);
}

static sn_status read_added_tokens(tokenizer_object *self, const json_t *added, char *free_bytes) {
  static const char *const refused[] = {"single_word", "lstrip", "rstrip"};
  size_t count = json_array_size(added);
  for (size_t i = 0; i < count; i++) {
    const json_t *entry = json_array_get(added, i);
    const char *content = text_of(entry, "content");
    uint32_t size = (uint32_t)strlen(content);
    if (size == 0) return damaged("added token %zu has no content", i);
    for (size_t k = 0; k < sizeof refused / sizeof *refused; k++)
      if (is_set(entry, refused[k]))
        return unsupported("%s, on the added token \"%.40s\", is not supported", refused[k], content);
    int32_t id = id_of(json_object_get(entry, "id"));
    /* NOLINTNEXTLINE(bugprone-not-null-terminated-result): a token has a size, and no terminator */
    self->tokens[id] = (token){memcpy(free_bytes, content, size), size, is_set(entry, "special")};
    self->added[i] = (added_token){id, size, free_bytes, is_set(entry, "normalized")};
    self->added_starts[(unsigned char)content[0] + 1]++;
    free_bytes += size;
  }
  qsort(self->added, count, sizeof *self->added, compare_added);
  for (int byte = 0; byte < 256; byte++) self->added_starts[byte + 1] += self->added_starts[byte];
  return SN_OK;
}

static sn_status read_model(tokenizer_object *self, const json_t *model, const json_t *added) {
  json_t *vocabulary = json_object_get(model, "vocab"), *merges = json_object_get(model, "merges");
  if (*text_of(model, "type") && !has_type(model, "BPE"))
    return unsupported("the model type %.40s is not supported, only BPE", text_of(model, "type"));
  if (!json_is_object(vocabulary) || !json_is_array(merges)) return damaged("it has no model with a vocab and merges");
  const char *refused = is_set(model, "byte_fallback")                              ? "byte_fallback"
                        : *text_of(model, "continuing_subword_prefix")              ? "continuing_subword_prefix"
                        : *text_of(model, "end_of_word_suffix")                     ? "end_of_word_suffix"
                        : json_number_value(json_object_get(model, "dropout")) != 0 ? "dropout"
                                                                                    : NULL;
  if (refused) return unsupported("the model's %s is not supported", refused);
  self->unknown =
      *text_of(model, "unk_token") ? id_of(json_object_get(vocabulary, text_of(model, "unk_token"))) : NO_TOKEN;
  self->fuses_unknown = is_set(model, "fuse_unk");
  self->prefers_whole_words = is_set(model, "ignore_merges");
  TRY(make_tables(self, vocabulary, merges, added));
  char *free_bytes = self->spellings;
  TRY(read_vocabulary(self, vocabulary, &free_bytes));
  for (size_t i = 0; i < json_array_size(merges); i++) TRY(read_merge(self, vocabulary, json_array_get(merges, i), i));
  return read_added_tokens(self, added, free_bytes);
}

/* Step `at` of a part that is one step or a Sequence of them under `key`; NULL past the last. */
static const json_t *step_of(const json_t *part, const char *key, size_t at) {
  if (has_type(part, "Sequence")) return json_array_get(json_object_get(part, key), at);
  return at == 0 && !is_absent(part) ? part : NULL;
}

static sn_status read_splitter(splitter *rule, const json_t *step) {
  if (has_type(step, "ByteLevel")) {
    rule->adds_space = is_set(step, "add_prefix_space");
    return json_is_false(json_object_get(step, "use_regex")) ? SN_OK : pattern_compile(GPT2_PATTERN, &rule->pattern);
  }
  if (has_type(step, "Digits"))
    return pattern_compile(is_set(step, "individual_digits") ? "\\p{N}" : "\\p{N}+", &rule->pattern);
  if (!*text_of(step, "type")) return damaged("a pre-tokenizer has no type");
  if (!has_type(step, "Split")) return unsupported("the pre-tokenizer %.40s is not supported", text_of(step, "type"));
  const char *pattern = text_of(json_object_get(step, "pattern"), "Regex");
  if (!*pattern || strcmp(text_of(step, "behavior"), "Isolated") != 0)
    return unsupported("the pre-tokenizer Split is supported only with a Regex and the behavior Isolated");
  return pattern_compile(pattern, &rule->pattern);
}

static sn_status read_pre_tokenizer(tokenizer_object *self, const json_t *part) {
  bool is_in_bytes = false;
  for (const json_t *step; (step = step_of(part, "pretokenizers", (size_t)self->splitter_count));) {
    if (self->splitter_count == MAX_SPLITTERS) return unsupported("it has more than %d pre-tokenizers", MAX_SPLITTERS);
    if (is_in_bytes) return unsupported("a pre-tokenizer after ByteLevel is not supported");
    TRY(read_splitter(&self->splitters[self->splitter_count++], step));
    is_in_bytes = has_type(step, "ByteLevel");
  }
  return is_in_bytes ? SN_OK : unsupported("only byte-level BPE is supported, and it has no ByteLevel pre-tokenizer");
}

static sn_status read_template(tokenizer_object *self, const json_t *step) {
  template_part *part = &self->before;
  size_t at;
  json_t *piece;
  json_array_foreach(json_object_get(step, "single"), at, piece) {
    if (json_object_get(piece, "Sequence")) {
      part = &self->after;
      continue;
    }
    const char *name = text_of(json_object_get(piece, "SpecialToken"), "id");
    const json_t *ids = json_object_get(json_object_get(json_object_get(step, "special_tokens"), name), "ids");
    if (!json_array_size(ids)) return damaged("the template's token \"%.40s\" has no ids", name);
    for (size_t i = 0; i < json_array_size(ids); i++) {
      int32_t id = id_of(json_array_get(ids, i));
      if (!token_of(self, id)) return damaged("the template's token \"%.40s\" is not in the vocabulary", name);
      if (part->count == MAX_TEMPLATE_TOKENS)
        return unsupported("its template has more than %d tokens", MAX_TEMPLATE_TOKENS);
      part->ids[part->count++] = id;
    }
  }
  return SN_OK;
}

static sn_status read_all(tokenizer_object *self, const json_t *file) {
  const json_t *step = step_of(json_object_get(file, "normalizer"), "normalizers", 0);
  if (step) return unsupported("the normalizer %.40s is not supported", text_of(step, "type"));
  TRY(read_model(self, json_object_get(file, "model"), json_object_get(file, "added_tokens")));
  TRY(read_pre_tokenizer(self, json_object_get(file, "pre_tokenizer")));
  for (size_t i = 0; (step = step_of(json_object_get(file, "decoder"), "decoders", i)); i++)
    if (!has_type(step, "ByteLevel")) return unsupported("the decoder %.40s is not supported", text_of(step, "type"));
  for (size_t i = 0; (step = step_of(json_object_get(file, "post_processor"), "processors", i)); i++) {
    if (has_type(step, "TemplateProcessing"))
      TRY(read_template(self, step));
    else if (!has_type(step, "ByteLevel"))
      return unsupported("the post-processor %.40s is not supported", text_of(step, "type"));
  }
  return SN_OK;
}

sn_tokenizer *sn_tokenizer_load(const char *path) {
  if (!path) {
    sn_fail(SN_ERROR_ARGUMENT, "tokenizer_load: path is NULL");
    return NULL;
  }
  size_t size;
  char *text = read_whole_file(path, &size);
  if (!text) return NULL;
  json_t *file = parse_json_object(text, size, JSON_DECODE_INT_AS_REAL, "it");
  free(text);
  tokenizer_object *self = file ? calloc(1, sizeof *self) : NULL;
  sn_status status = self ? read_all(self, file) : file ? tokenizer_out_of_memory() : sn_last_status();
  json_decref(file);
  sn_tokenizer *handle = status == SN_OK ? sn_handle_new(TOKENIZER, self) : NULL;
  if (handle) return handle;
  sn_fail(status == SN_OK ? SN_ERROR_MEMORY : status, "%s: %s", path, sn_last_error());
  tokenizer_free(self);
  return NULL;
}

#else

sn_tokenizer *sn_tokenizer_load(const char *path) {
  sn_fail(SN_ERROR_UNSUPPORTED, "%s: this build has no Jansson, and cannot read JSON", path ? path : "NULL");
  return NULL;
}

#endif
