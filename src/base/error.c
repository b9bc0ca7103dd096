#include "base/error.h"

#include "text/plain_locale.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

static _Thread_local sn_status last_status;
static _Thread_local char last_text[ERROR_TEXT_SIZE];
static _Atomic(error_sink *) forward;

void error_set_list(sn_status status, const char *format, va_list arguments) {
  char text[ERROR_TEXT_SIZE];
  format_plainly(text, sizeof text, format, arguments);
  memcpy(last_text, text, strlen(text) + 1);
  last_status = status;
  error_sink *sink = atomic_load(&forward);
  if (sink) sink(status, text);
}

void error_set(sn_status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  error_set_list(status, format, arguments);
  va_end(arguments);
}

sn_status error_status(void) { return last_status; }
const char *error_text(void) { return last_text; }
void error_forward_to(error_sink *sink) { atomic_store(&forward, sink); }
