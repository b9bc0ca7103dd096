/* The thread's last error. Code that fails calls fail() once, where the cause is known, and callers pass the status up.
 */
#ifndef SINTER_BASE_ERROR_H
#define SINTER_BASE_ERROR_H

#include <sinter/types.h>
#include <stdarg.h>

enum { ERROR_TEXT_SIZE = 2048 };

/* The arguments may include the current message. */
void error_set(sn_status status, const char *format, ...) SN_PRINTF(2, 3);
void error_set_list(sn_status status, const char *format, va_list arguments) SN_PRINTF(2, 0);
sn_status error_status(void);
const char *error_text(void);

/* A plug-in has its own copy of this file, and forwards its errors to the library that loaded it. */
typedef void error_sink(sn_status status, const char *text);
void error_forward_to(error_sink *sink);

/* A macro, so that compilers and analyzers see which status comes back. */
#define fail(status, ...) (error_set(status, __VA_ARGS__), (sn_status)(status))

#define TRY(call)                                                                                                      \
  do {                                                                                                                 \
    sn_status tried_ = (call);                                                                                         \
    if (tried_ != SN_OK) return tried_;                                                                                \
  } while (0)

#endif
