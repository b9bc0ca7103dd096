#include "cuda/compile/compiler.h"

#include "base/memory.h"
#include "cuda/device/library.h"

#include <nvrtc.h>
#include <stdio.h>

/* clang-format off */
#define COMPILER_FUNCTIONS(X) \
  X(nvrtcVersion) X(nvrtcGetErrorString) X(nvrtcCreateProgram) X(nvrtcDestroyProgram) X(nvrtcCompileProgram) \
  X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog) X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN)
/* clang-format on */

typedef struct {
  COMPILER_FUNCTIONS(LIBRARY_FIELD)
} compiler_functions;

static compiler_functions nvrtc;

#define X(name) LIBRARY_SYMBOL(compiler_functions, name)
static const library_symbol symbols[] = {COMPILER_FUNCTIONS(X)};
#undef X

static shared_library library = {
    .file = "libnvrtc.so.13", .symbols = symbols, .symbol_count = COUNT_OF(symbols), .table = &nvrtc};

/* Contraction would give a value other bits in one kernel than in another. NVRTC's own cache would repeat ours. */
#define FIXED_OPTIONS "--std=c++17", "--fmad=false", "--no-cache", "--disable-warnings"

sn_status compiler_load(void) { return library_load(&library); }

int compiler_version(void) {
  int major = 0, minor = 0;
  nvrtc.nvrtcVersion(&major, &minor);
  return major * 100 + minor;
}

void compiler_identify(int architecture, char *identity, size_t size) {
  snprintf(identity, size, "NVRTC %d sm_%d %s %s %s %s", compiler_version(), architecture, FIXED_OPTIONS);
}

static sn_status check(nvrtcResult result, const char *name, const char *log) {
  if (result == NVRTC_SUCCESS) return SN_OK;
  sn_status status = result == NVRTC_ERROR_OUT_OF_MEMORY ? SN_ERROR_MEMORY : SN_ERROR_BACKEND;
  return fail(status, "cuda: compiling %s: %s%s%s", name, nvrtc.nvrtcGetErrorString(result), log ? ": " : "",
              log ? log : "");
}

static sn_status fail_with_log(nvrtcProgram unit, nvrtcResult result, const char *name) {
  size_t size = 0;
  char *log = nvrtc.nvrtcGetProgramLogSize(unit, &size) == NVRTC_SUCCESS ? allocate_zeroed(size + 1, 1) : NULL;
  if (log) nvrtc.nvrtcGetProgramLog(unit, log);
  sn_status status = check(result, name, log);
  free(log);
  return status;
}

static sn_status compile(nvrtcProgram unit, const char *name, int architecture, machine_code *code) {
  char target[48];
  /* Code is made for the one GPU, so it may use the instructions that later ones lack. */
  snprintf(target, sizeof target, "--gpu-architecture=sm_%d%s", architecture, architecture == 90 ? "a" : "");
  const char *options[] = {target, FIXED_OPTIONS};
  nvrtcResult result = nvrtc.nvrtcCompileProgram(unit, COUNT_OF(options), options);
  if (result != NVRTC_SUCCESS) return fail_with_log(unit, result, name);
  TRY(check(nvrtc.nvrtcGetCUBINSize(unit, &code->size), name, NULL));
  code->bytes = allocate(code->size, 1);
  if (!code->bytes) return SN_ERROR_MEMORY;
  sn_status status = check(nvrtc.nvrtcGetCUBIN(unit, code->bytes), name, NULL);
  if (status != SN_OK) {
    free(code->bytes);
    code->bytes = NULL;
  }
  return status;
}

sn_status compiler_run(const char *source, const char *name, int architecture, machine_code *code) {
  nvrtcProgram unit = NULL;
  TRY(check(nvrtc.nvrtcCreateProgram(&unit, source, name, 0, NULL, NULL), name, NULL));
  sn_status status = compile(unit, name, architecture, code);
  nvrtc.nvrtcDestroyProgram(&unit);
  return status;
}
