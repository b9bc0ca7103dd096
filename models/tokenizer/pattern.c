/* The patterns that split text, run by PCRE2. */
#include "tokenizer/tokenizer.h"

#include <stdlib.h>
#include <string.h>

#ifdef SINTER_HAS_PCRE2
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

struct pattern_search {
  pcre2_match_data *match;
  pcre2_match_context *limits;
};

/* PCRE2's \s also takes U+180E, which Unicode and the files' authors do not count as white space. */
#define WHITE_SPACE "\\t-\\r\\x{85}\\p{Z}"

static char *with_unicode_spaces(const char *text) {
  char *result = malloc(strlen(text) * sizeof WHITE_SPACE + 1), *out = result;
  bool in_class = false;
  for (; result && *text; text++) {
    const char *spelling = NULL;
    if (text[0] == '\\' && text[1] == 's') spelling = in_class ? WHITE_SPACE : "[" WHITE_SPACE "]";
    if (text[0] == '\\' && text[1] == 'S' && !in_class) spelling = "[^" WHITE_SPACE "]";
    if (spelling) {
      out = stpcpy(out, spelling);
      text++;
      continue;
    }
    if (*text == '[' || *text == ']') in_class = *text == '[';
    if (*text == '\\' && text[1]) *out++ = *text++;
    *out++ = *text;
  }
  if (result) *out = '\0';
  return result;
}

static sn_status pattern_failure(int code, const char *what) {
  PCRE2_UCHAR message[128];
  if (pcre2_get_error_message(code, message, sizeof message) < 0) message[0] = '\0';
  bool memory = code == PCRE2_ERROR_NOMEMORY || code == PCRE2_ERROR_HEAP_FAILED;
  return sn_fail(memory ? SN_ERROR_MEMORY : SN_ERROR_UNSUPPORTED, "%s: %s", what, (const char *)message);
}

sn_status pattern_compile(const char *text, void **pattern) {
  char *spelled = with_unicode_spaces(text);
  if (!spelled) return tokenizer_out_of_memory();
  int code;
  PCRE2_SIZE offset;
  uint32_t options = PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C;
  *pattern = pcre2_compile((PCRE2_SPTR)spelled, PCRE2_ZERO_TERMINATED, options, &code, &offset, NULL);
  free(spelled);
  if (!*pattern) return pattern_failure(code, "the pre-tokenizer's pattern does not compile");
  pcre2_jit_compile(*pattern, PCRE2_JIT_COMPLETE); /* where that fails, it is interpreted */
  return SN_OK;
}

void pattern_free(void *pattern) { pcre2_code_free(pattern); }

pattern_search *search_new(void) {
  pattern_search *search = malloc(sizeof *search);
  if (search) *search = (pattern_search){pcre2_match_data_create(1, NULL), pcre2_match_context_create(NULL)};
  if (search && search->match && search->limits) return search;
  search_free(search);
  return NULL;
}

void search_free(pattern_search *search) {
  if (!search) return;
  pcre2_match_data_free(search->match);
  pcre2_match_context_free(search->limits);
  free(search);
}

sn_status search_next(pattern_search *search, void *pattern, const char *text, size_t size, size_t *begin,
                      size_t *end) {
  /* A sound pattern takes a few steps a byte. One that takes far more is stopped. */
  enum { LEAST_STEPS = 1 << 20, STEPS_A_BYTE = 16 };
  size_t steps = LEAST_STEPS + STEPS_A_BYTE * (size - *begin);
  pcre2_set_match_limit(search->limits, steps < UINT32_MAX ? (uint32_t)steps : UINT32_MAX);
  int code = pcre2_match(pattern, (PCRE2_SPTR)text, size, *begin, PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, search->match,
                         search->limits);
  if (code < 0 && code != PCRE2_ERROR_NOMATCH) return pattern_failure(code, "tokenizer_encode: cannot split the text");
  const PCRE2_SIZE *found = pcre2_get_ovector_pointer(search->match);
  *begin = code < 0 ? size : found[0];
  *end = code < 0 ? size : found[1];
  return SN_OK;
}

#else

struct pattern_search {
  char unused;
};

sn_status pattern_compile(const char *text, void **pattern) {
  (void)text;
  *pattern = NULL;
  return sn_fail(SN_ERROR_UNSUPPORTED, "it splits text with a pattern, and this build has no PCRE2");
}

void pattern_free(void *pattern) { (void)pattern; }
pattern_search *search_new(void) { return malloc(sizeof(pattern_search)); }
void search_free(pattern_search *search) { free(search); }

sn_status search_next(pattern_search *search, void *pattern, const char *text, size_t size, size_t *begin,
                      size_t *end) {
  (void)search, (void)text;
  *begin = *end = size;
  return pattern_compile(NULL, &pattern);
}

#endif
