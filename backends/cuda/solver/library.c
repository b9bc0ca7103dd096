#include "cuda/solver/library.h"

solver_functions solver;

#define X(name) LIBRARY_SYMBOL(solver_functions, name)
static const library_symbol solver_symbols[] = {SOLVER_FUNCTIONS(X)}, blas_symbols[] = {CLASSIC_BLAS_FUNCTIONS(X)};
#undef X

static shared_library solver_library = {
    .file = "libcusolver.so.12", .symbols = solver_symbols, .symbol_count = COUNT_OF(solver_symbols), .table = &solver};
static shared_library blas_library = {
    .file = "libcublas.so.13", .symbols = blas_symbols, .symbol_count = COUNT_OF(blas_symbols), .table = &solver};

static bool installed;

static void look(void) { installed = library_exists(solver_library.file); }

bool solver_is_installed(void) {
  static pthread_once_t looking = PTHREAD_ONCE_INIT;
  pthread_once(&looking, look);
  return installed;
}

static sn_status report(int status, bool for_memory, const char *call) {
  if (for_memory) return fail(SN_ERROR_MEMORY, "cuda: %s ran out of memory", call);
  return fail(SN_ERROR_BACKEND, "cuda: %s failed with status %d", call, status);
}

sn_status solver_check(cusolverStatus_t status, const char *call) {
  return status == CUSOLVER_STATUS_SUCCESS ? SN_OK : report((int)status, status == CUSOLVER_STATUS_ALLOC_FAILED, call);
}

sn_status solver_check_blas(cublasStatus_t status, const char *call) {
  return status == CUBLAS_STATUS_SUCCESS ? SN_OK : report((int)status, status == CUBLAS_STATUS_ALLOC_FAILED, call);
}

static void destroy_part(void *state) {
  solver_part *part = state;
  if (part->handle) solver.cusolverDnDestroy(part->handle);
  if (part->blas) solver.cublasDestroy(part->blas);
  if (part->last_use) driver.cuEventDestroy(part->last_use);
  free(part);
}

static sn_status fill_part(solver_part *part) {
  cusolverDnHandle_t handle = NULL;
  cublasHandle_t blas = NULL;
  TRY(solver_check(solver.cusolverDnCreate(&handle), "cusolverDnCreate"));
  part->handle = handle;
  TRY(solver_check_blas(solver.cublasCreate(&blas), "cublasCreate"));
  part->blas = blas;
  return DRIVER(cuEventCreate, &part->last_use, CU_EVENT_DISABLE_TIMING);
}

/* cuSOLVER brings in the cuBLAS that lies beside it, which the loader then finds by its name. */
static sn_status create_part(backend_device *device, void **state) {
  (void)device;
  TRY(library_load(&solver_library));
  TRY(library_load(&blas_library));
  solver_part *part = duplicate(&(solver_part){.lock = PTHREAD_MUTEX_INITIALIZER}, 1, sizeof *part);
  if (!part) return SN_ERROR_MEMORY;
  sn_status status = fill_part(part);
  if (status == SN_OK)
    *state = part;
  else
    destroy_part(part);
  return status;
}

sn_status solver_lock(backend_device *device, solver_part **part) {
  static const device_part kind = {create_part, destroy_part};
  void *state = NULL;
  TRY(device_get_part(device, &kind, &state));
  *part = state;
  pthread_mutex_lock(&(*part)->lock);
  return SN_OK;
}

void solver_unlock(solver_part *part) { pthread_mutex_unlock(&part->lock); }

static sn_status set_stream(solver_part *part, CUstream stream) {
  TRY(solver_check(solver.cusolverDnSetStream(part->handle, stream), "cusolverDnSetStream"));
  return solver_check_blas(solver.cublasSetStream(part->blas, stream), "cublasSetStream");
}

/* A handle has device memory of its own, so two streams must not use it at once. Waiting for an event that was never
 * recorded does nothing. */
sn_status solver_begin(solver_part *part, CUstream stream) {
  TRY(DRIVER(cuStreamWaitEvent, stream, part->last_use, 0));
  return set_stream(part, stream);
}

/* The handles let go of the stream, which may be closed before their next use. */
sn_status solver_end(solver_part *part, CUstream stream, sn_status status) {
  const CUresult recorded = driver.cuEventRecord(part->last_use, stream);
  solver.cusolverDnSetStream(part->handle, NULL);
  solver.cublasSetStream(part->blas, NULL);
  return status == SN_OK ? driver_check(recorded, "cuEventRecord") : status;
}
