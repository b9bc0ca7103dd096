/* The model and the added tokens of a tokenizer.json. */
#include "tokenizer/json/fields.h"

#ifdef SINTER_HAS_JANSSON
#include <math.h>

/* Older files, such as those of BERT and T5, name no type. */
static model_kind kind_of(fields *model) {
  model_kind by_shape = member(model->object, "merges")                     ? MODEL_BPE
                        : json_is_array(member(model->object, "vocab"))     ? MODEL_UNIGRAM
                        : member(model->object, "max_input_chars_per_word") ? MODEL_WORDPIECE
                                                                            : MODEL_WORD_LEVEL;
  return (model_kind)choice_field(model, "type", (int)by_shape, "BPE|WordPiece|Unigram|WordLevel");
}

static sn_status read_affix(fields *model, const char *key, const char *fallback, affix *to) {
  sn_text text = text_field(model, key, fallback);
  TRY(model->status);
  if (text.size > MAX_AFFIX_BYTES)
    return unsupported("its %s is longer than the limit of %d bytes", key, MAX_AFFIX_BYTES);
  memcpy(to->bytes, text.bytes, to->size = text.size);
  return SN_OK;
}

/* A merge is two strings, or in older files one with a space in it. */
static sn_status read_merge(tokenizer_object *self, const json_t *pair, size_t rank) {
  sn_text both = text_of(pair);
  const char *space = memchr(both.bytes, ' ', both.size);
  if (space) {
    size_t at = (size_t)(space - both.bytes);
    return bpe_add_merge(self, slice(both, 0, at), skip(both, at + 1), (uint32_t)rank);
  }
  const json_t *left = json_array_get(pair, 0), *right = json_array_get(pair, 1);
  if (json_array_size(pair) != 2 || !json_is_string(left) || !json_is_string(right))
    return damaged("merge %zu is not a pair of tokens", rank);
  return bpe_add_merge(self, text_of(left), text_of(right), (uint32_t)rank);
}

static sn_status read_bpe(tokenizer_object *self, fields *model) {
  const json_t *merges = member(model->object, "merges"), *dropout = member(model->object, "dropout");
  if (!json_is_array(merges)) return damaged("its model has no list of merges");
  if (dropout && whole_of(dropout, 0) != 0) return unsupported("the model's dropout is not supported");
  self->model.drops_unknown = !member(model->object, "unk_token");
  self->model.fuses_unknown = flag_field(model, "fuse_unk", false);
  self->model.falls_back_to_bytes = flag_field(model, "byte_fallback", false);
  self->model.prefers_whole_words = flag_field(model, "ignore_merges", false);
  TRY(read_affix(model, "continuing_subword_prefix", "", &self->model.prefix));
  TRY(read_affix(model, "end_of_word_suffix", "", &self->model.suffix));
  TRY(bpe_reserve(self, json_array_size(merges)));
  for (size_t i = 0; i < json_array_size(merges); i++) TRY(read_merge(self, json_array_get(merges, i), i));
  return SN_OK;
}

/* `tokenizers` reads a number by converting its digits to a double and dividing by a power of ten, which can miss the
 * last bit. That bit decides between ways of equal score, as in "0000" "000" and "000" "0000". So this finds the
 * file's digits again, as the fewest that give `score`, and does the same. */
static double score_as_tokenizers_reads_it(double score) {
  enum { EXACT_POWERS = 23 };
  double size = fabs(score), half_gap = (nextafter(size, INFINITY) - size) / 2, scale = 1;
  for (int places = 0; places < EXACT_POWERS && size * scale < 1e18; places++) {
    double product = size * scale, whole = rint(product), rest = fma(size, scale, -whole);
    if (fabs(rest - rint(rest)) < half_gap * scale)
      return copysign((double)((int64_t)whole + (int64_t)rint(rest)) / scale, score);
    scale *= 10;
  }
  return score;
}

static sn_status read_unigram(tokenizer_object *self, fields *model, const json_t *vocabulary) {
  if (!json_is_array(vocabulary)) return damaged("its model has no vocab");
  for (size_t i = 0; i < json_array_size(vocabulary); i++) {
    const json_t *entry = json_array_get(vocabulary, i), *spelling = json_array_get(entry, 0);
    if (!json_is_string(spelling) || !json_is_number(json_array_get(entry, 1)))
      return damaged("token %zu is not a string and a score", i);
    double score = score_as_tokenizers_reads_it(json_number_value(json_array_get(entry, 1)));
    TRY(tokenizer_add_token(self, (int32_t)i, text_of(spelling), score));
  }
  if (member(model->object, "unk_id")) self->model.unknown = (int32_t)whole_field(model, "unk_id", -1, self->size - 1);
  self->model.falls_back_to_bytes = flag_field(model, "byte_fallback", false);
  return model->status;
}

static sn_status read_by_kind(tokenizer_object *self, fields *model) {
  json_t *vocabulary = member(model->object, "vocab"), *id;
  if (self->model.kind == MODEL_UNIGRAM) return read_unigram(self, model, vocabulary);
  if (!json_is_object(vocabulary)) return damaged("its model has no vocab");
  const char *spelling;
  json_object_foreach(vocabulary, spelling, id) {
    TRY(tokenizer_add_token(self, (int32_t)whole_of(id, MAX_IDS), (sn_text){spelling, strlen(spelling)}, 0));
  }
  if (member(model->object, "unk_token")) self->model.unknown = model_id(self, text_field(model, "unk_token", NULL));
  TRY(model->status);
  if (self->model.kind == MODEL_BPE) return read_bpe(self, model);
  if (self->model.kind == MODEL_WORD_LEVEL) return SN_OK;
  self->model.longest_word = (size_t)whole_field(model, "max_input_chars_per_word", 100, INT32_MAX);
  return read_affix(model, "continuing_subword_prefix", "##", &self->model.prefix);
}

/* `tokenizers` does not go by the ids in this list. A token that the model has keeps its id, and the others are
 * numbered in their order from the count of the model's. */
static sn_status read_added_tokens(tokenizer_object *self, const json_t *list) {
  if (list && !json_is_array(list)) return damaged("its added_tokens are not a list");
  int32_t next_id = self->model.kind == MODEL_UNIGRAM ? self->size : (int32_t)self->names.count;
  for (size_t i = 0; i < json_array_size(list); i++) {
    fields entry = {json_array_get(list, i), "an added token", SN_OK};
    sn_text content = text_field(&entry, "content", NULL);
    token_flags flags = {.special = flag_field(&entry, "special", false)};
    flags.normalized = flag_field(&entry, "normalized", false);
    flags.single_word = flag_field(&entry, "single_word", false);
    flags.lstrip = flag_field(&entry, "lstrip", false);
    flags.rstrip = flag_field(&entry, "rstrip", false);
    TRY(entry.status);
    if (content.size == 0) continue;
    int32_t id = any_id(self, content);
    TRY(tokenizer_add_whole_token(self, id == NO_TOKEN ? next_id++ : id, content, flags));
  }
  return SN_OK;
}

sn_status read_model(tokenizer_object *self, const json_t *file) {
  fields model = {member(file, "model"), "the model", SN_OK};
  if (!json_is_object(model.object)) return damaged("it has no model");
  self->model.kind = kind_of(&model);
  TRY(model.status);
  TRY(read_by_kind(self, &model));
  return read_added_tokens(self, member(file, "added_tokens"));
}

#endif
