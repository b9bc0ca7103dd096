/* A plug-in from a later release. It calls the library of needed.c, so it loads only where that is found. */
#include "interface/backend.h"

int needed_version_step(void);

__attribute__((visibility("default"))) backend_entry sn_backend_entry;

const backend *sn_backend_entry(error_sink *errors) {
  (void)errors;
  static backend table;
  table.version = BACKEND_INTERFACE_VERSION + needed_version_step();
  return &table;
}
