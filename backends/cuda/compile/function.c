#include "cuda/compile/function.h"

#include "cuda/device/background.h"

extern const char prelude_cu[];

enum { ENTRY_WORDS = 8, EARLY_BLOCKS_PER_PROCESSOR = 2, DEFAULT_SHARED_BYTES = 48 << 10 };

/* An entry of the device's `functions`. Its key is its script, and then its name in ENTRY_WORDS. */
struct device_function {
  backend_device *device;
  const char *entry;
  atomic_bool ordered;                 /* from the background */
  _Atomic(_Atomic uint64_t *) counter; /* that it has yet to be counted in */
  pthread_mutex_t building;
  CUmodule module;
  _Atomic(CUfunction) handle;
  unsigned shared_limit; /* under the device's `launching` */
};

static sn_status make_function(void *device, const void *key, void *entry, int64_t *bytes) {
  size_t size = 0;
  cache_key(entry, &size);
  *bytes = 0;
  *(device_function *)entry = (device_function){.device = device,
                                                .entry = (const char *)key + size - ENTRY_WORDS * sizeof(uint64_t),
                                                .building = PTHREAD_MUTEX_INITIALIZER,
                                                .shared_limit = DEFAULT_SHARED_BYTES};
  return SN_OK;
}

static void clear_function(void *entry) {
  device_function *function = entry;
  pthread_mutex_destroy(&function->building);
  if (!function->module) return;
  pthread_mutex_lock(&function->device->launching);
  device_drain(function->device);
  driver.cuModuleUnload(function->module);
  pthread_mutex_unlock(&function->device->launching);
}

sn_status function_request(preparation *context, script *source, const char *entry, device_function **function) {
  static const cache_kind kind = {sizeof(device_function), clear_function, make_function};
  uint64_t name[ENTRY_WORDS] = {0};
  memcpy(name, entry, strnlen(entry, sizeof name - 1));
  script_add(source, name, ENTRY_WORDS);
  void *found = NULL;
  sn_status status = source->failed || !array_reserve(&context->functions, context->functions.count + 1)
                         ? SN_ERROR_MEMORY
                         : cache_acquire(&context->device->functions, &kind, source->at,
                                         source->count * sizeof *source->at, context->device, &found);
  free(source->at);
  *source = (script){0};
  TRY(status);
  context->functions.at[context->functions.count++] = (requested_function){ *function = found, context->general};
  return SN_OK;
}

void functions_release(preparation *context, size_t first) {
  while (context->functions.count > first) cache_release(context->functions.at[--context->functions.count].function);
}

static sn_status load_code(device_function *function, const machine_code *code, _Atomic uint64_t *counter) {
  CUmodule module = NULL;
  CUfunction handle = NULL;
  TRY(DRIVER(cuModuleLoadData, &module, code->bytes));
  sn_status status = DRIVER(cuModuleGetFunction, &handle, module, function->entry);
  if (status != SN_OK) {
    driver.cuModuleUnload(module);
    return status;
  }
  function->module = module;
  function->counter = counter;
  atomic_store(&function->handle, handle);
  cache_set_bytes(function, 2 * (int64_t)code->size); /* the driver keeps a copy on the host */
  return SN_OK;
}

static sn_status load_or_compile(device_function *function, const char *source) {
  backend_device *device = function->device;
  machine_code code = {0};
  bool loaded =
      disk_cache_read(&device->disk, source, &code) && load_code(function, &code, &device->kernels_loaded) == SN_OK;
  free(code.bytes);
  if (loaded) return SN_OK;
  TRY(compiler_run(source, function->entry, device->architecture, &code));
  disk_cache_write(&device->disk, source, &code);
  sn_status status = load_code(function, &code, &device->kernels_compiled);
  free(code.bytes);
  return status;
}

/* The first line names the entry and the compiler, so the text is the whole key on disk. */
static sn_status write_and_load(device_function *function) {
  char compiler[160];
  compiler_identify(function->device->architecture, compiler, sizeof compiler);
  size_t size = 0;
  const uint64_t *words = cache_key(function, &size);
  text source = {0};
  text_print(&source, "/* %s: %s */\n%s\n", function->entry, compiler, prelude_cu);
  script_write(words, size / sizeof *words - ENTRY_WORDS, &source);
  sn_status status = source.failed ? SN_ERROR_MEMORY : load_or_compile(function, source.at);
  free(source.at);
  return status;
}

/* Without `wait`, it passes over a function that another thread is building. */
static sn_status build(device_function *function, bool wait) {
  if (atomic_load(&function->handle)) return SN_OK;
  if ((wait ? pthread_mutex_lock(&function->building) : pthread_mutex_trylock(&function->building)) != 0) return SN_OK;
  sn_status status = atomic_load(&function->handle) ? SN_OK : write_and_load(function);
  pthread_mutex_unlock(&function->building);
  return status;
}

/* A failure here is met again, and reported, by a thread that waits for the function. */
static void build_in_background(backend_device *device, void *function) {
  (void)device;
  (void)build(function, false);
}

/* A function is counted when a program takes it up, so that counters never move by themselves. */
static bool is_ready(device_function *function) {
  if (!atomic_load(&function->handle)) return false;
  _Atomic uint64_t *counter = function->counter ? atomic_exchange(&function->counter, NULL) : NULL;
  if (counter) ++*counter;
  return true;
}

bool functions_are_ready(const preparation *context, size_t first, size_t end) {
  while (first < end && is_ready(context->functions.at[first].function)) first++;
  return first == end;
}

static bool is_chosen(const requested_function *requested, bool all) {
  return (all || requested->awaited) && !is_ready(requested->function);
}

void functions_await(preparation *context, size_t first, size_t end) {
  while (first < end) context->functions.at[first++].awaited = true;
}

bool functions_are_awaited(const preparation *context) {
  for (size_t i = 0; i < context->functions.count; i++)
    if (is_chosen(&context->functions.at[i], false)) return true;
  return false;
}

void functions_order(const preparation *context, bool all) {
  for (size_t i = 0; i < context->functions.count; i++) {
    device_function *function = context->functions.at[i].function;
    if (is_chosen(&context->functions.at[i], all) && !atomic_exchange(&function->ordered, true))
      background_add(context->device, build_in_background, function);
  }
}

/* The background starts from the last function and this thread from the first. */
sn_status functions_build(const preparation *context, bool all) {
  functions_order(context, all);
  for (int wait = 0; wait < 2; wait++) {
    for (size_t i = 0; i < context->functions.count; i++) {
      device_function *function = context->functions.at[i].function;
      if (!is_chosen(&context->functions.at[i], all)) continue;
      TRY(build(function, wait));
      (void)is_ready(function);
    }
  }
  return SN_OK;
}

/* In a graph, only an edge between two kernels can let the second start early. A large grid that waits would keep other
 * branches off the processors. */
static bool may_start_early(const launch *at, const CUlaunchConfig *config) {
  int64_t blocks = (int64_t)config->gridDimX * config->gridDimY * config->gridDimZ;
  if (at->device->architecture < 90) return false;
  if (!at->independent && blocks > (int64_t)EARLY_BLOCKS_PER_PROCESSOR * at->device->processors) return false;
  if (!at->capturing) return true;
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  const CUgraphNode *before = NULL;
  const CUgraphEdgeData *edges = NULL;
  size_t count = 0;
  CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
  return driver.cuStreamGetCaptureInfo(at->stream, &status, NULL, NULL, &before, &edges, &count) == CUDA_SUCCESS &&
         count == 1 && driver.cuGraphNodeGetType(before[0], &type) == CUDA_SUCCESS && type == CU_GRAPH_NODE_TYPE_KERNEL;
}

static unsigned at_least_one(unsigned size) { return size ? size : 1; }

sn_status function_launch(device_function *function, const launch *at, const launch_shape *shape, void **arguments) {
  CUfunction handle = atomic_load(&function->handle);
  if (shape->shared_bytes > function->shared_limit) {
    TRY(DRIVER(cuFuncSetAttribute, handle, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)shape->shared_bytes));
    function->shared_limit = shape->shared_bytes;
  }
  CUlaunchAttribute attributes[2];
  CUlaunchConfig config = {.gridDimX = at_least_one(shape->grid[0]),
                           .gridDimY = at_least_one(shape->grid[1]),
                           .gridDimZ = at_least_one(shape->grid[2]),
                           .blockDimX = at_least_one(shape->block[0]),
                           .blockDimY = at_least_one(shape->block[1]),
                           .blockDimZ = at_least_one(shape->block[2]),
                           .sharedMemBytes = shape->shared_bytes,
                           .hStream = at->stream,
                           .attrs = attributes};
  if (shape->cluster > 1)
    attributes[config.numAttrs++] =
        (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value.clusterDim = {shape->cluster, 1, 1}};
  if (shape->starts_early && may_start_early(at, &config))
    attributes[config.numAttrs++] = (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                                        .value.programmaticStreamSerializationAllowed = 1};
  return driver_check(driver.cuLaunchKernelEx(&config, handle, arguments, NULL), function->entry);
}
