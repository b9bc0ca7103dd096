/* A call is its format and then its arguments, a word each. A quote is a zero and then the string, padded with zeros.
 */
#include "cuda/compile/script.h"

#include <inttypes.h>

static size_t words_of_string(const char *string) { return strlen(string) / sizeof(uint64_t) + 1; }

void script_quote(script *out, const char *string) {
  size_t count = 1 + words_of_string(string);
  if (out->failed || !array_reserve(out, out->count + count)) {
    out->failed = true;
    return;
  }
  memset(out->at + out->count, 0, count * sizeof *out->at);
  memcpy(out->at + out->count + 1, string, strlen(string) + 1);
  out->count += count;
}

void script_take(script *out, script *more) {
  out->failed |= more->failed;
  script_add(out, more->at, more->count);
  free(more->at);
  *more = (script){0};
}

/* NOLINTNEXTLINE(performance-no-int-to-ptr): the word was made from this address */
static const char *string_at(uint64_t word) { return (const char *)(uintptr_t)word; }

/* Returns the word after the last argument. Every integer was widened to 64 bits, so its length does not matter. */
static const uint64_t *write_call(const char *format, const uint64_t *argument, text *out) {
  for (const char *mark; (mark = strchr(format, '%')); format++) {
    text_print(out, "%.*s", (int)(mark - format), format);
    format = mark + 1 + strspn(mark + 1, "lz");
    switch (*format) {
    case '%': text_add(out, "%"); break;
    case 's': text_add(out, string_at(*argument++)); break;
    case 'c': text_print(out, "%c", (int)*argument++); break;
    case 'x': text_print(out, "%" PRIx64, *argument++); break;
    case 'u': text_print(out, "%" PRIu64, *argument++); break;
    default: text_print(out, "%" PRId64, (int64_t)*argument++);
    }
  }
  text_add(out, format);
  return argument;
}

void script_write(const uint64_t *words, size_t count, text *out) {
  for (const uint64_t *next = words; next < words + count;) {
    if (*next) {
      next = write_call(string_at(*next), next + 1, out);
    } else {
      text_add(out, (const char *)(next + 1));
      next += 1 + words_of_string((const char *)(next + 1));
    }
  }
}
