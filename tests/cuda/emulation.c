#include "cuda/emulation.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The plug-in asks for a library by its name, and the loader gives the one of that name that is already open. */
static void stand_in(const char *path) {
  setenv("SINTER_TEST_DEVICE", "cuda", 1);
  setenv("SINTER_CUDA_DECLINE", "matmul,conv,attention", 1); /* NVIDIA's libraries need the real driver */
  if (dlopen(path, RTLD_NOW)) return;
  print_error("%s\n", dlerror());
  exit(EXIT_FAILURE);
}

/* Most of these tests are of the special kernels, which a program that runs once would not wait for. */
static void choose_special_kernels(void) { setenv("SINTER_CUDA_KERNELS", "special", 0); }

void emulate_driver_only(void) {
  choose_special_kernels();
  stand_in(EMULATED_DRIVER);
}

void emulate_loss(void) {
  void *symbol = dlsym(dlopen(EMULATED_DRIVER, RTLD_NOW), "emulator_lose_device");
  void (*lose)(void);
  memcpy((void *)&lose, (const void *)&symbol, sizeof lose);
  lose();
}

blas_record *emulate_blas(void) {
  stand_in(EMULATED_BLAS);
  unsetenv("SINTER_CUDA_DECLINE");
  return dlsym(dlopen(EMULATED_BLAS, RTLD_NOW), "emulator_blas_record");
}

void emulate_broken_compiler(bool broken) {
  *(atomic_bool *)dlsym(dlopen(EMULATED_COMPILER, RTLD_NOW), "emulator_compiler_fails") = broken;
}

bool wants_real_gpu(void) {
  choose_special_kernels();
  const char *device = getenv("SINTER_TEST_DEVICE");
  return device && strncmp(device, "cuda", strlen("cuda")) == 0;
}

bool compile_unless_real(void) {
  if (wants_real_gpu()) return false;
  emulate_driver_only();
  unsetenv("SINTER_CUDA_DECLINE");
  return true;
}

bool emulate_unless_real(void) {
  if (wants_real_gpu()) return false;
  stand_in(EMULATED_DRIVER);
  stand_in(EMULATED_COMPILER);
  return true;
}

sn_device *open_gpu_caching_here(void) {
  char folder[PATH_MAX];
  assert_true(getcwd(folder, sizeof folder) && setenv("SINTER_CACHE_DIR", folder, 1) == 0);
  sn_device *gpu = sn_device_open("cuda");
  if (!gpu) fail_test("%s", sn_last_error());
  return gpu;
}
