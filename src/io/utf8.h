#ifndef SINTER_IO_UTF8_H
#define SINTER_IO_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Overlong forms, surrogates and code points past U+10FFFF are not valid. */
bool utf8_is_valid(const char *text, size_t size);
/* Reads one character of valid text and moves past it. */
uint32_t utf8_take(const char **at);

#endif
