#include "tokenizer/text/pattern.h"

#ifdef SINTER_HAS_ONIGURUMA
#include <limits.h>
#include <oniguruma.h>
#include <pthread.h>
#include <stdlib.h>

enum { MAX_PATTERN_BYTES = 1 << 14 };

struct pattern_search {
  OnigRegion region;
  OnigMatchParam *limits;
};

static sn_status pattern_failure(int code, OnigErrorInfo *details, const char *what) {
  if (code == ONIGERR_MEMORY) return sn_fail(SN_ERROR_MEMORY, "%s: out of host memory in Oniguruma", what);
  OnigUChar message[ONIG_MAX_ERROR_MESSAGE_LEN];
  onig_error_code_to_str(message, code, details);
  return unsupported("%s: %s", what, (const char *)message);
}

sn_status pattern_compile(sn_text source, void **pattern) {
  if (source.size > MAX_PATTERN_BYTES)
    return unsupported("a pattern is longer than the limit of %d bytes", MAX_PATTERN_BYTES);
  /* Oniguruma sets up shared tables without a lock of its own. Searching needs none. */
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  const OnigUChar *bytes = (const OnigUChar *)source.bytes;
  OnigRegex compiled = NULL;
  OnigErrorInfo details = {0};
  pthread_mutex_lock(&lock);
  int code = onig_initialize((OnigEncoding[]){ONIG_ENCODING_UTF8}, 1);
  if (code == ONIG_NORMAL)
    code = onig_new(&compiled, bytes, bytes + source.size, ONIG_OPTION_NONE, ONIG_ENCODING_UTF8, ONIG_SYNTAX_ONIGURUMA,
                    &details);
  pthread_mutex_unlock(&lock);
  if (code != ONIG_NORMAL) return pattern_failure(code, &details, "a pattern does not compile");
  *pattern = compiled;
  return SN_OK;
}

void pattern_free(void *pattern) {
  if (pattern) onig_free(pattern);
}

void search_free(struct pattern_search *search) {
  if (!search) return;
  /* A region that got only one of its two arrays counts as empty, and would keep that one. */
  if (search->region.allocated == 0) search->region.allocated = 1;
  onig_region_free(&search->region, 0);
  if (search->limits) onig_free_match_param(search->limits);
  free(search);
}

static bool has_search(workspace *work) {
  if (work->search || work->status != SN_OK) return work->status == SN_OK;
  if ((work->search = calloc(1, sizeof *work->search))) work->search->limits = onig_new_match_param();
  if (!work->search || !work->search->limits) work->status = tokenizer_out_of_memory();
  return work->status == SN_OK;
}

static bool find_within(workspace *work, void *pattern, sn_text text, size_t from, match *found) {
  /* A sound pattern backtracks a few times a byte. One that does so far more is stopped. */
  enum { LEAST_RETRIES = 1 << 20, RETRIES_A_BYTE = 16 };
  uint64_t wanted = LEAST_RETRIES + RETRIES_A_BYTE * (uint64_t)(text.size - from);
  unsigned long retries = wanted < ULONG_MAX ? (unsigned long)wanted : ULONG_MAX;
  struct pattern_search *search = work->search;
  onig_set_retry_limit_in_match_of_match_param(search->limits, retries);
  onig_set_retry_limit_in_search_of_match_param(search->limits, retries);
  /* A pattern that calls itself can fill the stack without backtracking. */
  onig_set_match_stack_limit_size_of_match_param(search->limits, retries < INT_MAX ? (unsigned)retries : INT_MAX);
  const OnigUChar *start = (const OnigUChar *)text.bytes, *end = start + text.size;
  int code =
      onig_search_with_param(pattern, start, end, start + from, end, &search->region, ONIG_OPTION_NONE, search->limits);
  if (code < 0) {
    if (code != ONIG_MISMATCH)
      work->status = pattern_failure(code, &(OnigErrorInfo){0}, "tokenizer: a pattern cannot search the text");
    return false;
  }
  /* Escapes for single bytes, and \K in a look-behind, can give matches that the later stages could not take. */
  *found = (match){(size_t)search->region.beg[0], (size_t)search->region.end[0]};
  if (found->begin < from || found->begin > found->end || found->end > text.size ||
      (found->begin < text.size && continues_character(text.bytes[found->begin])) ||
      (found->end < text.size && continues_character(text.bytes[found->end])))
    work->status = unsupported("tokenizer: a pattern matches part of a character, or text that it has passed");
  return work->status == SN_OK;
}

/* Oniguruma's offsets are ints, so it sees a longer text through a window around `from`. */
bool pattern_find(workspace *work, void *pattern, sn_text text, size_t from, match *found) {
  enum { WINDOW = INT_MAX, MARGIN = 1 << 20 };
  if (!has_search(work)) return false;
  if (text.size <= WINDOW) return find_within(work, pattern, text, from, found);
  size_t begin = from > MARGIN ? from - MARGIN : 0, end = text.size - begin > WINDOW ? begin + WINDOW : text.size;
  while (begin < end && continues_character(text.bytes[begin])) begin++;
  while (end < text.size && continues_character(text.bytes[end])) end--;
  bool is_found = find_within(work, pattern, slice(text, begin, end), from - begin, found);
  if (is_found) *found = (match){begin + found->begin, begin + found->end};
  if (work->status == SN_OK && end < text.size && (!is_found || found->end + MARGIN > end))
    work->status = unsupported("tokenizer: a pattern's next match does not end within the limit of 2 GiB");
  return is_found && work->status == SN_OK;
}

#else

sn_status pattern_compile(sn_text source, void **pattern) {
  (void)source, (void)pattern;
  return unsupported("it has a pattern, and this build has no Oniguruma");
}

void pattern_free(void *pattern) { (void)pattern; }
void search_free(struct pattern_search *search) { (void)search; }

bool pattern_find(workspace *work, void *pattern, sn_text text, size_t from, match *found) {
  (void)from, (void)found;
  work->status = pattern_compile(text, &pattern);
  return false;
}

#endif
