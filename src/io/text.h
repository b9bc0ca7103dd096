/* The bytes of a text file as UTF-8. */
#ifndef SINTER_IO_TEXT_H
#define SINTER_IO_TEXT_H

#include "io/common.h"

#define IO_MAX_TEXT ((uint64_t)16 << 30)

/* Converts `*size` bytes from `encoding`, or with NULL from UTF-8, and sets `*size` to the length of the result. That
 * comes from malloc, has no byte-order mark, and has a zero byte at its end and none before. NULL on failure. */
char *text_decode(char *bytes, size_t *size, const char *encoding);

#endif
