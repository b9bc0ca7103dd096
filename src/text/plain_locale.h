/* Numbers are written and read with a decimal point, whatever locale the host has chosen. */
#ifndef SINTER_TEXT_PLAIN_LOCALE_H
#define SINTER_TEXT_PLAIN_LOCALE_H

#include <locale.h>
#include <stdarg.h>
#include <stdio.h>

/* Puts this thread in the C locale, which is a constant and takes no memory. Returns what plain_locale_end takes. */
static inline locale_t plain_locale_begin(void) {
  locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
  return plain ? uselocale(plain) : plain;
}

static inline void plain_locale_end(locale_t before) {
  if (before) freelocale(uselocale(before));
}

/* vsnprintf in the C locale. The text is empty if that fails. */
__attribute__((format(printf, 3, 0))) static inline void format_plainly(char *text, size_t size, const char *format,
                                                                        va_list arguments) {
  locale_t before = plain_locale_begin();
  if (vsnprintf(text, size, format, arguments) < 0) text[0] = '\0';
  plain_locale_end(before);
}

#endif
