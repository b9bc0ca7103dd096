/* A kernel's source, kept as the calls of printf that would write it. Noting a call takes nanoseconds, and equal
 * scripts give equal text. So a script is the key of its kernel, and the text is only written when the kernel must be
 * built. */
#ifndef SINTER_CUDA_SCRIPT_H
#define SINTER_CUDA_SCRIPT_H

#include "emitter/text.h"

#include <stdio.h>
#include <string.h>

/* Zero-initialized, it is empty. Once memory has run out, additions do nothing. */
typedef struct {
  uint64_t *at; /* release with free() */
  size_t count, capacity;
  bool failed;
} script;

static inline void script_add(script *out, const uint64_t *words, size_t count) {
  enum { USUAL_WORDS = 1024 }; /* growing up to this in steps would cost more than writing it */
  if (out->failed || !array_reserve(out, out->count + count > USUAL_WORDS ? out->count + count : USUAL_WORDS)) {
    out->failed = true;
    return;
  }
  if (count) memcpy(out->at + out->count, words, count * sizeof *words);
  out->count += count;
}

/* As text_print, with up to eleven arguments, which are integers or strings and must all be used. Only the addresses of
 * the format and the strings are noted, so they must be constants of the plug-in. */
#define SCRIPT(out, ...)                                                                                               \
  ((void)sizeof(printf(__VA_ARGS__)),                                                                                  \
   script_add(out, (const uint64_t[]){SCRIPT_WORDS(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)},                  \
              SCRIPT_COUNT(__VA_ARGS__, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)))
#define SCRIPT_COUNT(a, b, c, d, e, f, g, h, i, j, k, l, count, ...) count
#define SCRIPT_FOUR(a, b, c, d) (uint64_t)(a), (uint64_t)(b), (uint64_t)(c), (uint64_t)(d)
#define SCRIPT_WORDS(a, b, c, d, e, f, g, h, i, j, k, l, ...)                                                          \
  SCRIPT_FOUR(a, b, c, d), SCRIPT_FOUR(e, f, g, h), SCRIPT_FOUR(i, j, k, l)

/* Adds a copy of a string that is no constant. */
void script_quote(script *out, const char *string);
/* Adds `more`, and frees it. */
void script_take(script *out, script *more);

/* Adds the text of a script's words. */
void script_write(const uint64_t *words, size_t count, text *out);

#endif
