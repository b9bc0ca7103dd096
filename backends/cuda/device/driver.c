#include "cuda/device/driver.h"

#include "base/memory.h"

driver_functions driver;

#define X(name) LIBRARY_SYMBOL(driver_functions, name)
static const library_symbol symbols[] = {DRIVER_FUNCTIONS(X)};
#undef X

static shared_library library = {
    .file = "libcuda.so.1", .symbols = symbols, .symbol_count = COUNT_OF(symbols), .table = &driver};

sn_status driver_load(void) {
  if (library_load(&library) != SN_OK) {
    if (library_exists(library.file)) return error_status();
    return fail(SN_ERROR_DEVICE, "cuda: no NVIDIA driver is installed (%s was not found)", library.file);
  }
  return DRIVER(cuInit, 0) == SN_OK ? SN_OK : fail(SN_ERROR_DEVICE, "%s", error_text());
}

/* After these, the driver refuses all further work in the process. */
static bool is_fatal(CUresult result) {
  switch (result) {
  case CUDA_ERROR_ECC_UNCORRECTABLE:
  case CUDA_ERROR_NVLINK_UNCORRECTABLE:
  case CUDA_ERROR_ILLEGAL_ADDRESS:
  case CUDA_ERROR_LAUNCH_TIMEOUT:
  case CUDA_ERROR_ASSERT:
  case CUDA_ERROR_HARDWARE_STACK_ERROR:
  case CUDA_ERROR_ILLEGAL_INSTRUCTION:
  case CUDA_ERROR_MISALIGNED_ADDRESS:
  case CUDA_ERROR_INVALID_ADDRESS_SPACE:
  case CUDA_ERROR_INVALID_PC:
  case CUDA_ERROR_LAUNCH_FAILED: return true;
  default: return false;
  }
}

sn_status driver_check(CUresult result, const char *call) {
  if (result == CUDA_SUCCESS) return SN_OK;
  const char *name = NULL, *text = NULL;
  driver.cuGetErrorName(result, &name);
  driver.cuGetErrorString(result, &text);
  if (!name) name = "no name";
  if (!text) text = "unknown error";
  if (is_fatal(result)) return fail(SN_ERROR_DEVICE, "cuda: the device is lost: %s: %s (%s)", call, text, name);
  sn_status status = result == CUDA_ERROR_OUT_OF_MEMORY ? SN_ERROR_MEMORY : SN_ERROR_BACKEND;
  return fail(status, "cuda: %s: %s (%s)", call, text, name);
}
