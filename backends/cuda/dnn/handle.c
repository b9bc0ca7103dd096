#include "cuda/dnn/handle.h"

dnn_functions dnn;

#define X(name) LIBRARY_SYMBOL(dnn_functions, name)
static const library_symbol symbols[] = {DNN_FUNCTIONS(X)};
#undef X

static shared_library library = {
    .file = "libcudnn.so.9", .symbols = symbols, .symbol_count = COUNT_OF(symbols), .table = &dnn};

static pthread_once_t looking = PTHREAD_ONCE_INIT;
static bool installed;

static void look(void) { installed = library_exists(library.file); }

bool dnn_is_installed(void) {
  pthread_once(&looking, look);
  return installed;
}

sn_status dnn_check(cudnnStatus_t status, const char *call) {
  if (status == CUDNN_STATUS_SUCCESS) return SN_OK;
  bool memory = status == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED ||
                status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED;
  return fail(memory ? SN_ERROR_MEMORY : SN_ERROR_BACKEND, "cuda: %s: %s", call, dnn.cudnnGetErrorString(status));
}

static sn_status create_part(backend_device *device, void **state) {
  TRY(library_load(&library));
  dnn_part made = {.device = device, .library = library.handle, .lock = PTHREAD_MUTEX_INITIALIZER};
  TRY(DNN(cudnnCreate, &made.handle));
  *state = duplicate(&made, 1, sizeof made);
  if (*state) return SN_OK;
  dnn.cudnnDestroy(made.handle);
  return SN_ERROR_MEMORY;
}

static void destroy_part(void *state) {
  dnn_part *part = state;
  dnn.cudnnDestroy(part->handle);
  free(part);
}

sn_status dnn_find_setup(backend_device *device, const cache_kind *kind, const void *key, size_t key_size,
                         void **setup) {
  static const device_part part_kind = {create_part, destroy_part};
  if ((*setup = cache_find(&device->setups, kind, key, key_size))) return SN_OK;
  void *state = NULL;
  TRY(device_get_part(device, &part_kind, &state));
  dnn_part *part = state;
  pthread_mutex_lock(&part->lock);
  device->library_setups++;
  sn_status status = cache_acquire(&device->setups, kind, key, key_size, part, setup);
  pthread_mutex_unlock(&part->lock);
  return status;
}
