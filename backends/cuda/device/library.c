#include "cuda/device/library.h"

#include "base/memory.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;

static bool find_in_toolkit(const char *file, char path[PATH_MAX]) {
  const char *roots[] = {secure_getenv("CUDA_HOME"),
                         secure_getenv("CUDA_PATH"),
                         secure_getenv("CONDA_PREFIX"),
                         "/usr/local/cuda",
                         "/opt/cuda",
                         "/usr/local/nvidia",
                         "/usr/lib/wsl",
                         "/usr"};
  static const char *const folders[] = {"lib64", "lib", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu"};
  for (size_t r = 0; r < COUNT_OF(roots); r++) {
    if (!roots[r] || roots[r][0] != '/') continue;
    for (size_t f = 0; f < COUNT_OF(folders); f++)
      if (snprintf(path, PATH_MAX, "%s/%s/%s", roots[r], folders[f], file) < PATH_MAX && access(path, R_OK) == 0)
        return true;
  }
  return false;
}

static void *open_file(const char *file, int mode) {
  char path[PATH_MAX];
  void *handle = dlopen(file, mode);
  return !handle && find_in_toolkit(file, path) ? dlopen(path, mode) : handle;
}

bool library_exists(const char *file) {
  char path[PATH_MAX];
  return find_in_toolkit(file, path) || dlopen(file, RTLD_LAZY | RTLD_LOCAL);
}

static sn_status load(shared_library *library) {
  void *handle = open_file(library->file, RTLD_LAZY | RTLD_LOCAL);
  if (!handle) return fail(SN_ERROR_DEVICE, "cuda: %s", dlerror());
  for (size_t i = 0; i < library->symbol_count; i++) {
    const library_symbol *symbol = &library->symbols[i];
    void *address = dlsym(handle, symbol->name);
    if (!address) return fail(SN_ERROR_DEVICE, "cuda: %s is too old: it lacks %s", library->file, symbol->name);
    memcpy((char *)library->table + symbol->offset, (const void *)&address, sizeof address);
  }
  atomic_store(&library->handle, handle);
  return SN_OK;
}

sn_status library_load(shared_library *library) {
  if (atomic_load(&library->handle)) return SN_OK;
  pthread_mutex_lock(&loading);
  sn_status status = atomic_load(&library->handle) ? SN_OK : load(library);
  pthread_mutex_unlock(&loading);
  return status;
}
