/* Building lists of steps. */
#include "tokenizer/text/steps.h"

#include <stdlib.h>

/* A step that only drops or splits on white space works in any build. */
static const char *unicode_need(const step *of) {
  switch (of->kind) {
  case STEP_BASE_CHARACTERS:
  case STEP_NORMAL_FORM: return "a Unicode normal form";
  case STEP_LOWERCASE: return "lower case";
  case STEP_CLEAN_BERT: return "BertNormalizer";
  case STEP_CHARSMAP: return "the normalizer Precompiled";
  default: return of->class && of->class != is_space ? "telling marks, digits and punctuation" : NULL;
  }
}

sn_status add_step(step_list *list, step added, const sn_text *regex) {
  if (list->count == MAX_STEPS) return unsupported("a stage has more than the limit of %d steps", MAX_STEPS);
  if (unicode_need(&added)) TRY(require_unicode(unicode_need(&added)));
  if (added.kind == STEP_CHARSMAP) TRY(check_charsmap(added.text));
  char *copy = malloc(added.text.size + added.literal.size + 1);
  if (!copy) return tokenizer_out_of_memory();
  if (added.text.size) memcpy(copy, added.text.bytes, added.text.size);
  if (added.literal.size) memcpy(copy + added.text.size, added.literal.bytes, added.literal.size);
  added.text.bytes = copy;
  added.literal.bytes = copy + added.text.size;
  step *kept = &list->at[list->count++];
  *kept = added;
  return regex ? pattern_compile(*regex, &kept->pattern) : SN_OK;
}

void free_steps(step_list *list) {
  for (int i = 0; i < list->count; i++) {
    pattern_free(list->at[i].pattern);
    free((char *)list->at[i].text.bytes);
  }
}

sn_status add_bert_normalizer(step_list *list, bool cleans, bool spaces_cjk, bool strips_accents, bool lowercases) {
  if (cleans) TRY(add_step(list, (step){.kind = STEP_CLEAN_BERT}, NULL));
  if (spaces_cjk) TRY(add_step(list, (step){.kind = STEP_SPACE_CJK}, NULL));
  if (strips_accents) TRY(add_step(list, (step){.kind = STEP_NORMAL_FORM}, NULL));
  if (strips_accents) TRY(add_step(list, (step){.kind = STEP_DROP, .class = is_nonspacing_mark}, NULL));
  return lowercases ? add_step(list, (step){.kind = STEP_LOWERCASE}, NULL) : SN_OK;
}

sn_status add_class_split(step_list *list, character_class *class, split_behavior behavior) {
  return add_step(list, (step){.kind = STEP_SPLIT, .class = class, .behavior = behavior}, NULL);
}

sn_status add_byte_level(step_list *list, bool adds_space, bool splits_as_gpt2) {
  sn_text gpt2 = LITERAL("'(?:s|t|re|ve|m|ll|d)| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+");
  if (adds_space) TRY(add_step(list, (step){.kind = STEP_ENSURE_START, .text = LITERAL(" ")}, NULL));
  if (splits_as_gpt2) TRY(add_step(list, (step){.kind = STEP_SPLIT, .behavior = SPLIT_ISOLATED}, &gpt2));
  return add_step(list, (step){.kind = STEP_SPELL_BYTES}, NULL);
}

sn_status add_metaspace(step_list *list, sn_text replacement, prepend_scheme scheme, bool splits) {
  step start = {.kind = STEP_ENSURE_START, .text = replacement, .only_first = scheme == PREPEND_FIRST};
  step words = {.kind = STEP_SPLIT, .literal = replacement, .behavior = SPLIT_WITH_NEXT};
  TRY(add_step(list, (step){.kind = STEP_REPLACE, .literal = LITERAL(" "), .text = replacement}, NULL));
  if (scheme != PREPEND_NEVER) TRY(add_step(list, start, NULL));
  return splits ? add_step(list, words, NULL) : SN_OK;
}
