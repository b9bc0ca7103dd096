/* Text that grows. Zero-initialized, it is empty. */
#ifndef SINTER_EMITTER_TEXT_H
#define SINTER_EMITTER_TEXT_H

#include "base/memory.h"

/* Once memory has run out, additions do nothing, so that a writer checks once, at its end. */
typedef struct {
  char *at; /* ends in a zero byte; release with free() */
  size_t count, capacity;
  bool failed;
} text;

void text_add(text *out, const char *string);
void text_print(text *out, const char *format, ...) SN_PRINTF(2, 3);

#endif
