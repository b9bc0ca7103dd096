/* The normalizers, pre-tokenizers and decoders of a tokenizer.json, as steps. */
#include "tokenizer/json/fields.h"

#ifdef SINTER_HAS_JANSSON
#include <stdlib.h>

static const char BEHAVIORS[] = "Removed|Isolated|MergedWithPrevious|MergedWithNext|Contiguous";

/* Unless one of the stage's fields was wrong. */
static sn_status add(step_list *list, const fields *stage, step added) {
  return stage->status != SN_OK ? stage->status : add_step(list, added, NULL);
}

static sn_status add_with_pattern(step_list *list, const fields *stage, step added) {
  TRY(stage->status);
  const json_t *pattern = member(stage->object, "pattern");
  sn_text regex = text_of(member(pattern, "Regex"));
  if (json_is_string(member(pattern, "Regex"))) return add_step(list, added, &regex);
  if (!json_is_string(member(pattern, "String")))
    return damaged("the pattern of %s is no String or Regex", stage->name);
  added.literal = text_of(member(pattern, "String"));
  return add_step(list, added, NULL);
}

static sn_status add_replace(step_list *list, fields *stage) {
  return add_with_pattern(list, stage, (step){.kind = STEP_REPLACE, .text = text_field(stage, "content", NULL)});
}

static sn_status add_charsmap(step_list *list, fields *stage) {
  static const char digits[64] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  sn_text base64 = text_field(stage, "precompiled_charsmap", NULL);
  while (base64.size && base64.bytes[base64.size - 1] == '=') base64.size--;
  char *map = malloc(base64.size + 1);
  if (!map) return tokenizer_out_of_memory();
  size_t size = 0;
  for (size_t at = 0, bits = 0, held = 0; at < base64.size && stage->status == SN_OK; at++) {
    const char *digit = memchr(digits, base64.bytes[at], sizeof digits);
    if (!digit) stage->status = damaged("its precompiled_charsmap is not base64");
    bits = bits << 6 | (size_t)(digit ? digit - digits : 0);
    if ((held += 6) >= 8) map[size++] = (char)(bits >> (held -= 8));
  }
  sn_status status = add(list, stage, (step){.kind = STEP_CHARSMAP, .text = {map, size}});
  free(map);
  return status;
}

sn_status read_normalizer(tokenizer_object *self, fields *stage) {
  static const struct {
    const char *name;
    step made;
  } plain[] = {{"NFD", {.kind = STEP_NORMAL_FORM}},
               {"NFKD", {.kind = STEP_NORMAL_FORM, .compatible = true}},
               {"NFC", {.kind = STEP_NORMAL_FORM, .composed = true}},
               {"NFKC", {.kind = STEP_NORMAL_FORM, .compatible = true, .composed = true}},
               {"Lowercase", {.kind = STEP_LOWERCASE}},
               {"StripAccents", {.kind = STEP_DROP, .class = is_mark}},
               {"Nmt", {.kind = STEP_CLEAN_NMT}},
               {"ByteLevel", {.kind = STEP_SPELL_BYTES}}};
  step_list *list = &self->normalizer;
  for (size_t i = 0; i < sizeof plain / sizeof *plain; i++)
    if (is_named(stage, plain[i].name)) return add(list, stage, plain[i].made);
  if (is_named(stage, "Replace")) return add_replace(list, stage);
  if (is_named(stage, "Precompiled")) return add_charsmap(list, stage);
  if (is_named(stage, "Prepend"))
    return add(list, stage, (step){.kind = STEP_PREPEND, .text = text_field(stage, "prepend", NULL)});
  if (is_named(stage, "Strip")) {
    bool left = flag_field(stage, "strip_left", true), right = flag_field(stage, "strip_right", true);
    return add(list, stage, (step){.kind = STEP_TRIM, .left = left, .right = right});
  }
  if (!is_named(stage, "BertNormalizer")) return unsupported("the normalizer %.40s is not supported", stage->name);
  bool lowercases = flag_field(stage, "lowercase", true), strips = flag_field(stage, "strip_accents", lowercases);
  bool cleans = flag_field(stage, "clean_text", true), spaces = flag_field(stage, "handle_chinese_chars", true);
  TRY(stage->status);
  return add_bert_normalizer(list, cleans, spaces, strips, lowercases);
}

/* Older files have only add_prefix_space. */
static prepend_scheme scheme_of(fields *stage) {
  bool adds = flag_field(stage, "add_prefix_space", true);
  int scheme = choice_field(stage, "prepend_scheme", adds ? PREPEND_ALWAYS : PREPEND_NEVER, "never|first|always");
  if (!adds && scheme != PREPEND_NEVER && stage->status == SN_OK)
    stage->status = damaged("the add_prefix_space of Metaspace contradicts its prepend_scheme");
  return (prepend_scheme)scheme;
}

/* The pre-tokenizers that are one split. */
static sn_status add_split(step_list *list, fields *stage) {
  step cut = {.kind = STEP_SPLIT, .behavior = SPLIT_REMOVED};
  if (is_named(stage, "Split")) {
    cut.behavior = (split_behavior)choice_field(stage, "behavior", -1, BEHAVIORS);
    cut.invert = flag_field(stage, "invert", false);
    return add_with_pattern(list, stage, cut);
  }
  if (is_named(stage, "WhitespaceSplit")) {
    cut.class = is_space;
  } else if (is_named(stage, "CharDelimiterSplit")) {
    cut.literal = character_field(stage, "delimiter");
  } else if (is_named(stage, "Punctuation")) {
    cut.class = is_punctuation;
    cut.behavior = (split_behavior)choice_field(stage, "behavior", SPLIT_ISOLATED, BEHAVIORS);
  } else if (is_named(stage, "Digits")) {
    cut.class = is_number;
    cut.behavior = flag_field(stage, "individual_digits", false) ? SPLIT_ISOLATED : SPLIT_CONTIGUOUS;
  } else if (is_named(stage, "FixedLength")) {
    cut.length = (size_t)whole_field(stage, "length", 5, INT32_MAX);
    cut.behavior = SPLIT_ISOLATED;
    if (cut.length == 0 && stage->status == SN_OK) return damaged("the length of FixedLength is 0");
  } else {
    return unsupported("the pre-tokenizer %.40s is not supported", stage->name);
  }
  return add(list, stage, cut);
}

sn_status read_pre_tokenizer(tokenizer_object *self, fields *stage) {
  step_list *list = &self->pre_tokenizer;
  if (is_named(stage, "ByteLevel")) {
    bool adds_space = flag_field(stage, "add_prefix_space", false), splits = flag_field(stage, "use_regex", true);
    TRY(stage->status);
    return add_byte_level(list, adds_space, splits);
  }
  if (is_named(stage, "Metaspace")) {
    sn_text replacement = character_field(stage, "replacement");
    prepend_scheme scheme = scheme_of(stage);
    bool splits = flag_field(stage, "split", true);
    TRY(stage->status);
    return add_metaspace(list, replacement, scheme, splits);
  }
  bool is_bert = is_named(stage, "BertPreTokenizer");
  if (!is_bert && !is_named(stage, "Whitespace")) return add_split(list, stage);
  TRY(add_class_split(list, is_space, SPLIT_REMOVED));
  return is_bert ? add_class_split(list, is_punctuation, SPLIT_ISOLATED)
                 : add_class_split(list, is_word, SPLIT_CONTIGUOUS);
}

static sn_status add_ctc(step_list *list, fields *stage) {
  TRY(add(list, stage, (step){.kind = STEP_DROP_REPEATS}));
  TRY(add(list, stage, (step){.kind = STEP_REPLACE, .literal = text_field(stage, "pad_token", "<pad>")}));
  if (flag_field(stage, "cleanup", true)) {
    sn_text delimiter = text_field(stage, "word_delimiter_token", "|");
    TRY(add(list, stage, (step){.kind = STEP_TIDY}));
    TRY(add(list, stage, (step){.kind = STEP_RESTORE_SPACES, .literal = delimiter}));
  }
  return add(list, stage, (step){.kind = STEP_DROP_EMPTY});
}

sn_status read_decoder(tokenizer_object *self, fields *stage) {
  step_list *list = &self->decoder;
  if (is_named(stage, "ByteLevel")) return add(list, stage, (step){.kind = STEP_UNSPELL_BYTES});
  if (is_named(stage, "ByteFallback")) return add(list, stage, (step){.kind = STEP_BYTE_TOKENS});
  if (is_named(stage, "Fuse")) return add(list, stage, (step){.kind = STEP_FUSE});
  if (is_named(stage, "Replace")) return add_replace(list, stage);
  if (is_named(stage, "CTC")) return add_ctc(list, stage);
  if (is_named(stage, "BPEDecoder"))
    return add(list, stage, (step){.kind = STEP_END_WORDS, .literal = text_field(stage, "suffix", "</w>")});
  if (is_named(stage, "Metaspace")) {
    step spaces = {.kind = STEP_RESTORE_SPACES, .literal = character_field(stage, "replacement")};
    spaces.only_first = scheme_of(stage) != PREPEND_NEVER;
    return add(list, stage, spaces);
  }
  if (is_named(stage, "Strip")) {
    step strip = {.kind = STEP_STRIP, .text = character_field(stage, "content")};
    strip.left = (size_t)whole_field(stage, "start", -1, INT32_MAX);
    strip.right = (size_t)whole_field(stage, "stop", -1, INT32_MAX);
    return add(list, stage, strip);
  }
  if (!is_named(stage, "WordPiece")) return unsupported("the decoder %.40s is not supported", stage->name);
  TRY(add(list, stage, (step){.kind = STEP_JOIN_WORDS, .text = text_field(stage, "prefix", "##")}));
  return flag_field(stage, "cleanup", true) ? add(list, stage, (step){.kind = STEP_TIDY}) : SN_OK;
}

#endif
