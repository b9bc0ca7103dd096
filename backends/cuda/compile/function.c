#include "cuda/compile/function.h"

#include "base/hash.h"
#include "cuda/compile/disk_cache.h"
#include "emitter/text.h"

#include <sched.h>

extern const char prelude_cu[];

enum {
  MOST_IDLE = 512,
  MOST_THREADS = 16,
  ENTRY_SIZE = 64,
  EARLY_BLOCKS_PER_PROCESSOR = 2,
  DEFAULT_SHARED_BYTES = 48 << 10
};

struct device_function {
  char *source; /* its first line names the compiler and the entry, so it is the whole key */
  uint64_t hash;
  char entry[ENTRY_SIZE];
  size_t holders;
  uint64_t released; /* when, by the cache's clock */

  pthread_mutex_t building;
  CUmodule module;
  _Atomic(CUfunction) handle;
  unsigned shared_limit; /* under the device's `launching` */
};

typedef struct {
  pthread_mutex_t lock;
  ARRAY(device_function *) functions;
  size_t idle;
  uint64_t clock;
  char compiler[160];
  disk_cache disk;
} function_cache;

static void free_function(device_function *function) {
  if (function->module) driver.cuModuleUnload(function->module);
  pthread_mutex_destroy(&function->building);
  free(function->source);
  free(function);
}

static sn_status create_cache(backend_device *device, void **state) {
  function_cache *cache = *state = allocate_zeroed(1, sizeof *cache);
  if (!cache) return SN_ERROR_MEMORY;
  pthread_mutex_init(&cache->lock, NULL);
  compiler_identify(device->architecture, cache->compiler, sizeof cache->compiler);
  disk_cache_open(&cache->disk);
  return SN_OK;
}

static void destroy_cache(void *state) {
  function_cache *cache = state;
  for (size_t i = 0; i < cache->functions.count; i++) free_function(cache->functions.at[i]);
  free((void *)cache->functions.at);
  disk_cache_close(&cache->disk);
  pthread_mutex_destroy(&cache->lock);
  free(cache);
}

static function_cache *cache_of(backend_device *device) {
  static const device_part part = {create_cache, destroy_cache};
  void *state = NULL;
  return device_get_part(device, &part, &state) == SN_OK ? state : NULL;
}

/* Takes the source if it makes a new function. */
static device_function *hold_function(function_cache *cache, text *source, const char *entry) {
  uint64_t hash = hash_bytes(0, source->at, source->count);
  for (size_t i = 0; i < cache->functions.count; i++) {
    device_function *known = cache->functions.at[i];
    if (known->hash != hash || strcmp(known->source, source->at) != 0) continue;
    if (known->holders++ == 0) cache->idle--;
    return known;
  }
  device_function *made = allocate_zeroed(1, sizeof *made);
  if (!made || !array_push(&cache->functions, made)) {
    free(made);
    return NULL;
  }
  *made = (device_function){.source = source->at, .hash = hash, .holders = 1, .shared_limit = DEFAULT_SHARED_BYTES};
  memcpy(made->entry, entry, strnlen(entry, ENTRY_SIZE - 1));
  pthread_mutex_init(&made->building, NULL);
  source->at = NULL;
  return made;
}

sn_status function_request(preparation *context, const char *defines, const char *source, const char *entry,
                           device_function **function) {
  function_cache *cache = cache_of(context->device);
  if (!cache) return SN_ERROR_MEMORY;
  if (!array_reserve(&context->functions, context->functions.count + 1)) return SN_ERROR_MEMORY;
  text whole = {0};
  text_print(&whole, "/* %s: %s */\n", entry, cache->compiler);
  text_add(&whole, prelude_cu);
  text_print(&whole, "%s\n", defines ? defines : "");
  text_add(&whole, source);
  pthread_mutex_lock(&cache->lock);
  *function = whole.failed ? NULL : hold_function(cache, &whole, entry);
  pthread_mutex_unlock(&cache->lock);
  free(whole.at);
  if (!*function) return SN_ERROR_MEMORY;
  context->functions.at[context->functions.count++] = *function;
  return SN_OK;
}

void function_keep(backend_device *device, device_function *function) {
  function_cache *cache = cache_of(device);
  pthread_mutex_lock(&cache->lock);
  function->holders++;
  pthread_mutex_unlock(&cache->lock);
}

static device_function *take_surplus(function_cache *cache) {
  if (cache->idle <= MOST_IDLE) return NULL;
  device_function **all = cache->functions.at;
  size_t oldest = 0;
  for (size_t i = 1; i < cache->functions.count; i++)
    if (!all[i]->holders && (all[oldest]->holders || all[i]->released < all[oldest]->released)) oldest = i;
  device_function *taken = all[oldest];
  all[oldest] = all[--cache->functions.count];
  cache->idle--;
  return taken;
}

void functions_release(preparation *context) {
  backend_device *device = context->device;
  for (size_t i = 0; i < context->functions.count; i++) {
    function_cache *cache = cache_of(device);
    device_function *function = context->functions.at[i];
    pthread_mutex_lock(&cache->lock);
    function->released = cache->clock++;
    if (--function->holders == 0) cache->idle++;
    device_function *surplus = take_surplus(cache);
    pthread_mutex_unlock(&cache->lock);
    if (!surplus) continue;
    pthread_mutex_lock(&device->launching);
    device_drain(device);
    free_function(surplus);
    pthread_mutex_unlock(&device->launching);
  }
  free((void *)context->functions.at);
}

static sn_status load_code(device_function *function, const machine_code *code) {
  CUmodule module = NULL;
  CUfunction handle = NULL;
  TRY(DRIVER(cuModuleLoadData, &module, code->bytes));
  sn_status status = DRIVER(cuModuleGetFunction, &handle, module, function->entry);
  if (status != SN_OK) {
    driver.cuModuleUnload(module);
    return status;
  }
  function->module = module;
  atomic_store(&function->handle, handle);
  return SN_OK;
}

static sn_status load_or_compile(backend_device *device, device_function *function) {
  disk_cache *disk = &cache_of(device)->disk;
  machine_code code = {0};
  bool loaded = disk_cache_read(disk, function->source, &code) && load_code(function, &code) == SN_OK;
  free(code.bytes);
  if (loaded) {
    device->kernels_loaded++;
    return SN_OK;
  }
  TRY(compiler_run(function->source, function->entry, device->architecture, &code));
  device->kernels_compiled++;
  disk_cache_write(disk, function->source, &code);
  sn_status status = load_code(function, &code);
  free(code.bytes);
  return status;
}

/* Without `wait`, it passes over the functions that another thread is building. */
static sn_status build_all(const preparation *context, bool wait) {
  for (size_t i = 0; i < context->functions.count; i++) {
    device_function *function = context->functions.at[i];
    if (atomic_load(&function->handle)) continue;
    if ((wait ? pthread_mutex_lock(&function->building) : pthread_mutex_trylock(&function->building)) != 0) continue;
    sn_status status = atomic_load(&function->handle) ? SN_OK : load_or_compile(context->device, function);
    pthread_mutex_unlock(&function->building);
    TRY(status);
  }
  return SN_OK;
}

/* A helper's failure is met again, and reported, by the thread that started it. */
static void *help_to_build(void *argument) {
  const preparation *context = argument;
  if (device_enter(context->device) != SN_OK) return NULL;
  (void)build_all(context, false);
  device_leave();
  return NULL;
}

sn_status functions_build(preparation *context) {
  int64_t missing = 0;
  for (size_t i = 0; i < context->functions.count; i++) missing += !atomic_load(&context->functions.at[i]->handle);
  if (!missing) return SN_OK;
  cpu_set_t cores;
  int64_t threads = min_i64(missing, sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1);
  pthread_t helpers[MOST_THREADS - 1];
  int started = 0;
  while (started + 1 < min_i64(threads, MOST_THREADS) &&
         !pthread_create(&helpers[started], NULL, help_to_build, context))
    started++;
  sn_status status = build_all(context, false);
  while (started > 0) pthread_join(helpers[--started], NULL);
  return status == SN_OK ? build_all(context, true) : status;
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
