/* For libraries that are opened on first use. */
#ifndef SINTER_TEXT_SYMBOLS_H
#define SINTER_TEXT_SYMBOLS_H

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

/* Sets the function pointer at `function`. False if the library has no such name. */
static inline bool find_function(void *library, const char *name, void *function) {
  void *address = dlsym(library, name);
  memcpy(function, (const void *)&address, sizeof address);
  return address != NULL;
}

#endif
