/* Reads the tokenizer of a GGUF file, which names one of a few kinds and lists its tokens. Each kind is built here from
 * the pipeline's steps so that it gives llama.cpp's ids. */
#include "gguf/keys.h"
#include "tokenizer/gguf/splits.h"
#include "tokenizer/tokenizer.h"

#include <math.h>
#include <stdlib.h>

#define KEY(name) "tokenizer.ggml." name
#define SPACE_MARK "\u2581"

typedef enum { NORMAL = 1, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE } token_type;

typedef struct {
  tokenizer_object *self;
  gguf_keys keys;
  gguf_tokens special;
  const sn_gguf_value *tokens, *scores, *types;
  bool spells_bytes, adds_begin, adds_end;
  bool strips_before_mask, strips_after_added;
} builder;

static sn_text text_at(const sn_gguf_value *list, size_t index) {
  return (sn_text){list->texts[index].bytes, list->texts[index].size};
}

static token_type type_of(const builder *b, int32_t id) {
  for (int i = 0; i < b->special.control_count; i++)
    if (b->special.controls[i] == id) return CONTROL;
  double type = b->types && id != b->special.plain ? b->types->numbers[id] : NORMAL;
  return type >= NORMAL && type <= BYTE ? (token_type)type : UNUSED;
}

static double score_of(const builder *b, size_t id) {
  return b->scores && !isnan(b->scores->numbers[id]) ? b->scores->numbers[id] : 0;
}

/* The file has no place for these flags, so llama.cpp tells the models that need them by name. */
static void find_stripping(builder *b) {
  char name[256] = "";
  const char *given = gguf_text(&b->keys, "general.name", "");
  for (size_t i = 0; given[i] && i + 1 < sizeof name; i++)
    name[i] = (char)(given[i] >= 'A' && given[i] <= 'Z' ? given[i] | 0x20 : given[i]);
  b->strips_before_mask = gguf_is_among(b->keys.architecture, "nomic-bert-moe jina-bert-v3");
  b->strips_after_added = !b->strips_before_mask && (strstr(name, "phi-3") || strstr(name, "phi3"));
}

/* An added token stands for its own text, whereas the decoder expects the spelling of bytes. */
static sn_status add_whole(const builder *b, int32_t id, sn_text text, bool special) {
  token_flags flags = {.special = special, .strips_ascii = true};
  flags.lstrip = b->strips_before_mask && same_text(text, LITERAL("<mask>"));
  flags.rstrip = b->strips_after_added && !gguf_is_among(text.bytes, "<unk> <s> <|endoftext|>");
  TRY(tokenizer_add_whole_token(b->self, id, text, flags));
  if (!b->spells_bytes) return SN_OK;
  workspace work = workspace_for(text.size);
  put_spelled_bytes(&work, &work.scratch, text);
  if (work.status == SN_OK) work.status = store_text(b->self, text_in(&work.scratch), &tokens_of(b->self)[id].spelling);
  return workspace_end(&work);
}

/* Special tokens stay out of the model's vocabulary, so that no merge makes one of a user's text. */
static sn_status add_tokens(const builder *b) {
  double lowest = INFINITY;
  for (int32_t id = 0; (size_t)id < b->tokens->count; id++) {
    sn_text text = text_at(b->tokens, (size_t)id);
    token_type type = text.size ? type_of(b, id) : UNUSED;
    bool special = type == CONTROL || type == UNKNOWN;
    /* Unigram must not take the spelling of a byte for that byte. */
    if (!special) TRY(tokenizer_add_token(b->self, id, text, type == BYTE ? -INFINITY : score_of(b, (size_t)id)));
    if (special || type == USER_DEFINED) TRY(add_whole(b, id, text, special));
    if (type == UNUSED) tokens_of(b->self)[id].spelling.size = 0;
    if (type == NORMAL) lowest = fmin(lowest, score_of(b, (size_t)id));
  }
  b->self->model.lowest_score = lowest;
  return SN_OK;
}

static sn_status add_replacement(step_list *list, sn_text old, sn_text new) {
  return add_step(list, (step){.kind = STEP_REPLACE, .literal = old, .text = new}, NULL);
}

static sn_status add_prefix(step_list *list) {
  return add_step(list, (step){.kind = STEP_PREPEND, .text = LITERAL(SPACE_MARK)}, NULL);
}

static sn_status add_cut(step_list *list, const char *pattern) {
  return add_step(list, (step){.kind = STEP_SPLIT, .behavior = SPLIT_ISOLATED}, &(sn_text){pattern, strlen(pattern)});
}

static sn_status decode_space_marks(step_list *decoder, bool drops_first_space) {
  TRY(add_replacement(decoder, LITERAL(SPACE_MARK), LITERAL(" ")));
  TRY(add_step(decoder, (step){.kind = STEP_BYTE_TOKENS}, NULL));
  TRY(add_step(decoder, (step){.kind = STEP_FUSE}, NULL));
  return drops_first_space ? add_step(decoder, (step){.kind = STEP_STRIP, .text = LITERAL(" "), .left = 1}, NULL)
                           : SN_OK;
}

/* Whether a spelling, cut at `at` and without the `gap` there, is two tokens that make a third. */
static bool is_merge(const tokenizer_object *self, sn_text both, size_t at, size_t gap, buffer *joined) {
  sn_text left = slice(both, 0, at), right = skip(both, at + gap);
  if (model_id(self, left) == NO_TOKEN || model_id(self, right) == NO_TOKEN) return false;
  if (!gap) return true;
  workspace work = workspace_for(both.size);
  joined->size = 0;
  put(&work, joined, left);
  put(&work, joined, right);
  return work.status != SN_OK || model_id(self, text_in(joined)) != NO_TOKEN;
}

/* From the last, so that of two equal merges the first counts. Those of special tokens are left out. */
static sn_status add_listed_merges(builder *b) {
  const sn_gguf_value *merges = gguf_list(&b->keys, KEY("merges"), true, 0, true);
  if (!merges) return b->keys.status;
  sn_status status = bpe_reserve(b->self, merges->count);
  buffer joined = {0};
  for (size_t rank = merges->count; status == SN_OK && rank-- > 0;) {
    sn_text both = text_at(merges, rank);
    const char *space = both.size ? memchr(both.bytes + 1, ' ', both.size - 1) : NULL;
    size_t at = space ? (size_t)(space - both.bytes) : 0;
    if (space && is_merge(b->self, both, at, 1, &joined))
      status = bpe_add_merge(b->self, slice(both, 0, at), skip(both, at + 1), (uint32_t)rank);
  }
  free(joined.bytes);
  return status;
}

typedef struct {
  double score;
  size_t id;
} scored;

static int compare_scores(const void *a, const void *b) {
  double first = ((const scored *)a)->score, second = ((const scored *)b)->score;
  return (first < second) - (first > second);
}

/* Counts the merges, and if `adds` also adds them. Tokens of one score have one rank, so the leftmost goes first. */
static sn_status walk_scored_merges(const builder *b, const scored *order, bool adds, size_t *count) {
  enum { LONGEST_PIECE = 256 }; /* every cut of a piece is tried */
  for (size_t i = 0, rank = 0; i < b->tokens->count; i++) {
    sn_text text = text_at(b->tokens, order[i].id);
    if (i && order[i].score != order[i - 1].score) rank++;
    if (model_id(b->self, text) == NO_TOKEN) continue;
    if (text.size > LONGEST_PIECE)
      return unsupported("token %zu is longer than the limit of %d bytes", order[i].id, LONGEST_PIECE);
    for (size_t at = 1; at < text.size; at++) {
      if (continues_character(text.bytes[at]) || !is_merge(b->self, text, at, 0, NULL)) continue;
      if (adds) TRY(bpe_add_merge(b->self, slice(text, 0, at), skip(text, at), (uint32_t)rank));
      ++*count;
    }
  }
  return SN_OK;
}

/* SentencePiece's BPE lists no merges: it joins the neighbours that make the token of the highest score. */
static sn_status add_scored_merges(const builder *b) {
  scored *order = malloc(b->tokens->count * sizeof *order);
  if (!order) return tokenizer_out_of_memory();
  for (size_t id = 0; id < b->tokens->count; id++) order[id] = (scored){score_of(b, id), id};
  qsort(order, b->tokens->count, sizeof *order, compare_scores);
  size_t count = 0;
  sn_status status = walk_scored_merges(b, order, false, &count);
  if (status == SN_OK) status = bpe_reserve(b->self, count);
  if (status == SN_OK) status = walk_scored_merges(b, order, true, &count);
  free(order);
  return status;
}

static sn_status build_sentencepiece(builder *b) {
  tokenizer_object *self = b->self;
  bool adds_space = gguf_flag(&b->keys, KEY("add_space_prefix"), true);
  b->adds_begin = self->model.falls_back_to_bytes = true;
  if (adds_space) TRY(add_prefix(&self->pre_tokenizer));
  TRY(add_replacement(&self->pre_tokenizer, LITERAL(" "), LITERAL(SPACE_MARK)));
  TRY(decode_space_marks(&self->decoder, adds_space));
  TRY(add_tokens(b));
  return add_scored_merges(b);
}

static sn_status build_byte_level(builder *b) {
  tokenizer_object *self = b->self;
  const char *name = gguf_text(&b->keys, KEY("pre"), "");
  const named_split *cuts = split_named(*name ? name : "default");
  if (!cuts) gguf_refuse(&b->keys, KEY("pre"), SN_ERROR_UNSUPPORTED, "that way to split a text is not supported");
  if (!cuts) return b->keys.status;
  for (int i = 0; i < MAX_SPLITS && cuts->patterns[i]; i++) TRY(add_cut(&self->pre_tokenizer, cuts->patterns[i]));
  TRY(add_byte_level(&self->pre_tokenizer, false, false));
  TRY(add_step(&self->decoder, (step){.kind = STEP_UNSPELL_BYTES}, NULL));
  self->model.prefers_whole_words = cuts->prefers_whole_words;
  b->spells_bytes = self->model.drops_unknown = true;
  b->adds_begin = cuts->adds_begin;
  TRY(add_tokens(b));
  return add_listed_merges(b);
}

static sn_status build_gemma4(builder *b) {
  tokenizer_object *self = b->self;
  self->model.falls_back_to_bytes = self->model.drops_unknown = true;
  TRY(add_replacement(&self->pre_tokenizer, LITERAL(" "), LITERAL(SPACE_MARK)));
  TRY(add_cut(&self->pre_tokenizer, "\\n+"));
  TRY(decode_space_marks(&self->decoder, false));
  TRY(add_tokens(b));
  return add_listed_merges(b);
}

/* The file marks the pieces that begin a word, where BERT's own vocabulary marks the others. */
static sn_status build_wordpiece(builder *b) {
  tokenizer_object *self = b->self;
  step_list *steps = &self->pre_tokenizer;
  bool lowercases = gguf_flag(&b->keys, KEY("normalizer.lowercase"), true);
  self->model.kind = MODEL_WORDPIECE;
  self->model.longest_word = SIZE_MAX;
  if (gguf_flag(&b->keys, KEY("normalizer.strip_accents"), lowercases)) {
    TRY(add_step(&self->normalizer, (step){.kind = STEP_BASE_CHARACTERS}, NULL));
    TRY(add_step(&self->normalizer, (step){.kind = STEP_DROP, .class = is_mark}, NULL));
  }
  TRY(add_class_split(steps, is_space, SPLIT_REMOVED));
  TRY(add_bert_normalizer(steps, true, true, false, lowercases));
  TRY(add_class_split(steps, is_space, SPLIT_REMOVED));
  TRY(add_class_split(steps, is_punctuation, SPLIT_ISOLATED));
  TRY(add_prefix(steps));
  TRY(decode_space_marks(&self->decoder, false));
  return add_tokens(b);
}

static sn_status add_charsmap(builder *b) {
  const sn_gguf_value *map = gguf_list(&b->keys, KEY("precompiled_charsmap"), false, 0, false);
  if (!map || !map->count) return b->keys.status;
  if (map->type != SN_GGUF_U8 && map->type != SN_GGUF_I8) return damaged("its precompiled_charsmap is not of bytes");
  char *bytes = malloc(map->count);
  if (!bytes) return tokenizer_out_of_memory();
  for (size_t i = 0; i < map->count; i++) bytes[i] = (char)(int)map->numbers[i];
  step mapping = {.kind = STEP_CHARSMAP, .text = {bytes, map->count}, .longest_match = true};
  sn_status status = add_step(&b->self->normalizer, mapping, NULL);
  free(bytes);
  return status;
}

static sn_status build_unigram(builder *b) {
  tokenizer_object *self = b->self;
  bool adds_space = gguf_flag(&b->keys, KEY("add_space_prefix"), false);
  bool merges_spaces = gguf_flag(&b->keys, KEY("remove_extra_whitespaces"), false);
  self->model.kind = MODEL_UNIGRAM;
  b->adds_end = true;
  TRY(add_charsmap(b));
  if (merges_spaces) {
    TRY(add_step(&self->normalizer, (step){.kind = STEP_REPLACE, .text = LITERAL(" ")}, &LITERAL(" +")));
    TRY(add_step(&self->normalizer, (step){.kind = STEP_REPLACE}, &LITERAL("\\A | \\z")));
  }
  /* A text of spaces alone gets no further one. */
  if (adds_space || merges_spaces)
    TRY(add_step(&self->normalizer, (step){.kind = STEP_REPLACE, .text = LITERAL(" ")}, &LITERAL("\\A(?= *+[^ ])")));
  TRY(add_replacement(&self->normalizer, LITERAL(" "), LITERAL(SPACE_MARK)));
  TRY(decode_space_marks(&self->decoder, adds_space));
  return add_tokens(b);
}

static void add_part(text_template *form, int32_t id) { form->parts[form->count++].id = id; }

/* A pair has the separator between its texts, and as in llama.cpp no types. */
static sn_status set_templates(builder *b, const char *kind) {
  tokenizer_object *self = b->self;
  bool is_bert = self->model.kind == MODEL_WORDPIECE;
  bool begins = gguf_flag(&b->keys, KEY("add_bos_token"), b->adds_begin) || is_bert || strcmp(kind, "gemma4") == 0;
  bool ends = gguf_flag(&b->keys, KEY("add_eos_token"), b->adds_end) || is_bert;
  bool separates = !is_bert && gguf_flag(&b->keys, KEY("add_sep_token"), false) && b->special.separator >= 0;
  int32_t last = is_bert ? b->special.separator : b->special.end;
  if ((begins && b->special.begin < 0) || (ends && last < 0))
    return damaged("it puts a token around each text, and does not say which");
  self->single = (text_template){0};
  if (begins) add_part(&self->single, b->special.begin);
  add_part(&self->single, FIRST_TEXT);
  if (ends) add_part(&self->single, last);
  self->pair = self->single;
  if (separates) add_part(&self->pair, b->special.separator);
  add_part(&self->pair, SECOND_TEXT);
  if (ends) add_part(&self->pair, last);
  if (b->special.padding >= 0) self->pad_id = b->special.padding;
  return b->keys.status;
}

static sn_status build(tokenizer_object *self, const sn_gguf *file) {
  static const struct {
    const char *name;
    sn_status (*build)(builder *b);
  } kinds[] = {{"llama", build_sentencepiece}, {"gpt2", build_byte_level}, {"gemma4", build_gemma4},
               {"bert", build_wordpiece},      {"t5", build_unigram},      {NULL, NULL}};
  builder b = {self, .keys = gguf_keys_of(file)};
  const char *kind = gguf_text(&b.keys, KEY("model"), NULL);
  size_t i = 0;
  while (kinds[i].name && strcmp(kinds[i].name, kind) != 0) i++;
  if (!kinds[i].name)
    gguf_refuse(&b.keys, KEY("model"), SN_ERROR_UNSUPPORTED, "the choices are llama, gpt2, gemma4, bert and t5");
  if (!(b.tokens = gguf_list(&b.keys, KEY("tokens"), true, 1, true)) || !kinds[i].name) return b.keys.status;
  b.scores = gguf_list(&b.keys, KEY("scores"), false, b.tokens->count, false);
  b.types = gguf_list(&b.keys, KEY("token_type"), false, b.tokens->count, false);
  b.special = gguf_special_tokens(&b.keys);
  self->model.unknown = b.special.unknown;
  find_stripping(&b);
  TRY(b.keys.status);
  TRY(kinds[i].build(&b));
  return set_templates(&b, kind);
}

sn_tokenizer *tokenizer_from_gguf(const char *path) {
  sn_gguf *file = sn_gguf_open(path);
  if (!file) return NULL;
  tokenizer_object *self = tokenizer_new();
  sn_status status = self ? build(self, file) : SN_ERROR_MEMORY;
  sn_gguf_close(file);
  return tokenizer_finish(self, status, path);
}
