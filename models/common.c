#include "common.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

weight_name name_of(const char *format, ...) {
  weight_name name;
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(name.text, sizeof name.text, format, arguments);
  va_end(arguments);
  return name;
}

dims_text spell_dims(sn_dims dims) {
  dims_text spelled = {"["};
  for (int i = 0; i < dims.count; i++)
    (void)sprintf(strchr(spelled.text, 0), i ? ", %" PRId64 : "%" PRId64, dims.at[i]);
  spelled.text[strlen(spelled.text)] = ']';
  return spelled;
}

void *data_of_kind(const sn_module *module, const char *kind, const char *expected, const char *call) {
  if (module && sn_handle_check("module", module, call) != SN_OK) return NULL;
  if (module && strcmp(sn_module_kind(module), kind) == 0) return sn_module_data(module);
  sn_fail(SN_ERROR_ARGUMENT, "%s: expected %s, not %s", call, expected, module ? sn_module_kind(module) : "NULL");
  return NULL;
}

bool all_zero(const void *bytes, size_t size) {
  const char *at = bytes;
  return size == 0 || (!*at && memcmp(at, at + 1, size - 1) == 0);
}

sn_scope *plain_scope(void) {
  sn_scope *scope = sn_scope_begin();
  sn_scope_set_grad(scope, false);
  sn_scope_set_autocast(scope, SN_F32);
  return scope;
}
