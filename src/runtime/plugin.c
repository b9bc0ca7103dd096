/* Finding and loading back ends. A plug-in is looked for in the absolute folders of SINTER_PLUGIN_PATH, then beside the
 * library and in the folder `sinter` there; never in the working directory. Once loaded it stays. */
#include "runtime/plugin.h"

#include "base/memory.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "runtime/forks.h"

#include <dlfcn.h>
#include <limits.h>
#include <unistd.h>

static char own_folder[PATH_MAX];

/* At load time, because the loader may know the library by a path that a later chdir would break. */
__attribute__((constructor)) static void find_own_folder(void) {
  Dl_info library;
  if (dladdr(own_folder, &library) && strchr(library.dli_fname, '/') && realpath(library.dli_fname, own_folder))
    *strrchr(own_folder, '/') = '\0';
  else
    own_folder[0] = '\0';
}

static bool exists_in(char *path, const char *folder, size_t length, const char *below, const char *name) {
  if (length == 0 || folder[0] != '/' || length >= PATH_MAX) return false;
  int written = snprintf(path, PATH_MAX, "%.*s%s/libsinter-%s.so", (int)length, folder, below, name);
  return written > 0 && written < PATH_MAX && access(path, F_OK) == 0;
}

static bool find_plugin(const char *name, char *path) {
  for (const char *folder = getenv("SINTER_PLUGIN_PATH"); folder && *folder;) {
    size_t length = strcspn(folder, ":");
    if (exists_in(path, folder, length, "", name)) return true;
    folder += length + (folder[length] == ':');
  }
  size_t length = strlen(own_folder);
  return exists_in(path, own_folder, length, "", name) || exists_in(path, own_folder, length, "/sinter", name);
}

static void take_error(sn_status status, const char *text) { error_set(status, "%s", text); }

void *sn_plugin_symbol(const char *name, const char *symbol_name) {
  if (!name || !symbol_name || strchr(name, '/')) {
    error_set(SN_ERROR_ARGUMENT, "plugin_symbol: %s", name && symbol_name ? "the name has a slash" : "a name is NULL");
    return NULL;
  }
  char path[PATH_MAX];
  if (!find_plugin(name, path)) {
    error_set(SN_ERROR_DEVICE, "the plug-in libsinter-%s.so is not installed in %s or SINTER_PLUGIN_PATH", name,
              own_folder[0] ? own_folder : "the library's folder");
    return NULL;
  }
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  void *symbol = library ? dlsym(library, symbol_name) : NULL;
  if (!symbol) error_set(SN_ERROR_DEVICE, "cannot load the plug-in: %s", dlerror());
  return symbol;
}

const backend *backend_load(const char *name) {
  if (strcmp(name, "cpu") == 0) return cpu_backend();
  void *symbol = sn_plugin_symbol(name, BACKEND_ENTRY_NAME);
  if (!symbol) return NULL;
  backend_entry *entry;
  memcpy(&entry, &symbol, sizeof entry);
  const backend *table = entry(take_error);
  if (table->version == BACKEND_INTERFACE_VERSION) return backend_guard_against_forks(table);
  error_set(SN_ERROR_DEVICE, "the plug-in libsinter-%s.so has interface version %d, but this library needs %d", name,
            table->version, BACKEND_INTERFACE_VERSION);
  return NULL;
}
