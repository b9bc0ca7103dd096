#include "emitter/text.h"

#include <stdio.h>
#include <string.h>

static bool make_room(text *out, size_t more) {
  if (!out->failed && !array_reserve(out, out->count + more + 1)) out->failed = true;
  return !out->failed;
}

void text_add(text *out, const char *string) {
  size_t length = strlen(string);
  if (!make_room(out, length)) return;
  memcpy(out->at + out->count, string, length + 1);
  out->count += length;
}

void text_print(text *out, const char *format, ...) {
  for (size_t length = 128; make_room(out, length);) {
    va_list arguments;
    va_start(arguments, format);
    length = (size_t)max_i64(0, vsnprintf(out->at + out->count, out->capacity - out->count, format, arguments));
    va_end(arguments);
    if (length < out->capacity - out->count) {
      out->count += length;
      return;
    }
  }
}
