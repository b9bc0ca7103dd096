#include "train/settings.h"

#include <stdarg.h>
#include <stdlib.h>

bool note(sn_dict *dict, const char *key, const char *format, ...) {
  char text[512];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  return sn_dict_set_metadata(dict, key, text) == SN_OK;
}

bool note_real(sn_dict *dict, const char *key, double value) {
  char text[32];
  for (int digits = 6; snprintf(text, sizeof text, "%.*g", digits, value) > 0 && strtod(text, NULL) != value;) digits++;
  return note(dict, key, "%s", text);
}
