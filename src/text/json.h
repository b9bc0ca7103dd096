/* Jansson, made safe for a host that runs out of memory or has a locale of its own.
 *
 * Jansson's lexer ignores a failure to grow its token buffer: it loses a byte of the token, and then misreads it, fails
 * an assertion or overruns the heap. Its allocator can be replaced only for the whole process. But the buffer never
 * shrinks, so the text is parsed as ["PADDING",TEXT], with padding longer than any token. All growth then happens
 * inside the padding, where errno shows a failure before it can do harm. */
#ifndef SINTER_TEXT_JSON_H
#define SINTER_TEXT_JSON_H

#include "text/plain_locale.h"

#include <errno.h>
#include <jansson.h>
#include <sinter/types.h>
#include <string.h>

typedef struct {
  const char *text;
  size_t size;    /* up to the end of the outermost object */
  bool closed;    /* it has such an end */
  size_t padding; /* a power of two, so that the closing quote does not make the buffer double */
  size_t given;
} padded_json;

static inline bool is_among(char c, const char *set) { return c && strchr(set, c); }

static inline size_t leading_spaces(const char *text, size_t size) {
  size_t count = 0;
  while (count < size && is_among(text[count], " \t\r\n")) count++;
  return count;
}

static inline padded_json pad_json(const char *text, size_t size) {
  enum { LOOKAHEAD = 8 };
  padded_json json = {.text = text, .padding = 16};
  for (size_t depth = 0, at = 0; at < size && !json.closed; json.size = at < size ? at : size) {
    size_t start = at++;
    char first = text[start];
    if (first == '"') {
      while (at < size && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
      at++;
    } else if (first == '{' || first == '[') {
      depth++;
    } else if (first == '}' || first == ']') {
      json.closed = --depth == 0;
    } else if (first > ' ' && first != ',' && first != ':') {
      while (at < size && !is_among(text[at], "\"{}[],: \t\r\n")) at++;
    }
    while (json.padding < at - start + LOOKAHEAD) json.padding *= 2;
  }
  return json;
}

/* Gives a piece of one part at a time. */
static inline size_t read_padded_json(void *out, size_t room, void *context) {
  padded_json *json = context;
  const struct {
    const char *text;
    size_t size;
  } parts[] = {{"[\"", 2}, {NULL, json->padding}, {"\",", 2}, {json->text, json->size}, {"]", json->closed}};
  size_t at = json->given;
  if (at <= 2 + json->padding && errno == ENOMEM) return 0;
  for (size_t i = 0; i < sizeof parts / sizeof *parts; at -= parts[i++].size) {
    if (at >= parts[i].size) continue;
    size_t count = parts[i].size - at < room ? parts[i].size - at : room;
    if (parts[i].text)
      memcpy(out, parts[i].text + at, count);
    else
      memset(out, ' ', count);
    json->given += count;
    return count;
  }
  return 0;
}

/* Parses one object, which errors call `what`, after any byte-order mark. NULL, with the error set, on failure. */
static inline json_t *parse_json_object(const char *text, size_t size, size_t flags, const char *what) {
  size_t mark = size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
  size_t start = mark + leading_spaces(text + mark, size - mark);
  bool wide =
      size >= 2 && (!text[0] != !text[1] || memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0);
  if (wide || start == size || text[start] != '{') {
    sn_fail(SN_ERROR_FILE, "%s is %s", what,
            wide            ? "UTF-16: save it as UTF-8"
            : start == size ? "empty"
                            : "not a JSON object");
    return NULL;
  }
  padded_json json = pad_json(text + mark, size - mark);
  json_error_t error;
  locale_t before = plain_locale_begin();
  errno = 0;
  json_t *pair = json_load_callback(read_padded_json, &json, flags, &error);
  bool ran_out = !pair && (errno == ENOMEM || !error.text[0]);
  plain_locale_end(before);
  size_t end = mark + json.size;
  json_t *object = NULL;
  if (ran_out)
    sn_fail(SN_ERROR_MEMORY, "out of host memory while parsing %s", what);
  else if (!pair)
    sn_fail(SN_ERROR_FILE, "line %d: %s is not valid JSON: %s", error.line, what, error.text);
  else if (end + leading_spaces(text + end, size - end) < size)
    sn_fail(SN_ERROR_FILE, "%s is not valid JSON: it goes on after the brace that closes it, at byte %zu", what, end);
  else
    object = json_incref(json_array_get(pair, 1));
  json_decref(pair);
  return object;
}

/* json_dumpb in the C locale. */
static inline size_t print_json(const json_t *json, char *text, size_t size, size_t flags) {
  locale_t before = plain_locale_begin();
  size_t needed = json_dumpb(json, text, size, flags);
  plain_locale_end(before);
  return needed;
}

#endif
