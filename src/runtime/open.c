#include "runtime/open.h"

#include "runtime/buffer.h"
#include "runtime/pending.h"
#include "runtime/plugin.h"

#include <glob.h>

/* "auto" tries them from the last to the first. */
static const char *const backend_names[] = {"cpu", "webgpu", "mlx", "cuda"};

static pthread_mutex_t registry_lock = PTHREAD_MUTEX_INITIALIZER;
static sn_device *all_devices;

const char *sn_backend_name(size_t index) { return index < COUNT_OF(backend_names) ? backend_names[index] : NULL; }

static void destroy(shared *self) {
  sn_device *device = (sn_device *)self;
  trace_free(&device->walked);
  pool_trim(device);
  queues_free(device);
  device->table->close(device->handle);
  pthread_mutex_destroy(&device->pool.lock);
  pthread_mutex_destroy(&device->queues.lock);
  pthread_mutex_destroy(&device->lock);
  pthread_cond_destroy(&device->landed);
  pthread_mutex_lock(&registry_lock);
  device->idle = true;
  pthread_mutex_unlock(&registry_lock);
}

static bool is_usable(const char *op, const sn_device *device) { return device && device_check(op, device) == SN_OK; }

static sn_device *count_open(sn_device *device) {
  if (device) atomic_fetch_add(&device->opens, 1);
  return device;
}

/* A device whose last reference has gone may still be closing, and must not come back. */
static sn_device *retain_open(const char *name) {
  for (sn_device *device = all_devices; device; device = device->next) {
    long references = strcmp(device->name, name) == 0 ? atomic_load(&device->owner.references) : 0;
    while (references > 0)
      if (atomic_compare_exchange_weak(&device->owner.references, &references, references + 1)) return device;
  }
  return NULL;
}

/* Under the lock. An idle device of that name, listed and otherwise zero. NULL with the error set. */
static sn_device *idle_device(const char *name) {
  sn_device *device = all_devices;
  while (device && !(device->idle && strcmp(device->name, name) == 0)) device = device->next;
  sn_device *next = device ? device->next : all_devices;
  if (!device && (device = allocate(1, sizeof *device))) all_devices = device;
  if (!device) return NULL;
  *device = (sn_device){.idle = true, .next = next};
  (void)snprintf(device->name, sizeof device->name, "%s", name);
  return device;
}

static sn_device *create(const char *kind, int index, void *const *adopted, const char *name) {
  const backend *table = backend_load(kind);
  sn_device *device = table ? idle_device(name) : NULL;
  if (!device || (adopted ? table->adopt(adopted, &device->handle) : table->open(index, &device->handle)) != SN_OK) {
    error_set(error_status() == SN_ERROR_MEMORY ? SN_ERROR_MEMORY : SN_ERROR_DEVICE, "cannot open device %s: %s", name,
              error_text());
    return NULL;
  }
  device->owner = (shared){1, destroy};
  device->idle = false;
  device->table = table;
  device->pool.limit = INT64_MAX;
  device_start_caches(device);
  device->queues.main.handle = device->handle;
  device->queues.all[0] = &device->queues.main;
  pthread_mutex_init(&device->queues.lock, NULL);
  pthread_mutex_init(&device->pool.lock, NULL);
  pthread_mutex_init(&device->lock, NULL);
  pthread_cond_init(&device->landed, NULL);
  return device;
}

static sn_device *open_one(const char *kind, int index) {
  char name[sizeof all_devices->name];
  if (strcmp(kind, "cpu") == 0 && index == 0)
    (void)snprintf(name, sizeof name, "%s", kind);
  else
    (void)snprintf(name, sizeof name, "%s:%d", kind, index);
  pthread_mutex_lock(&registry_lock);
  sn_device *device = retain_open(name);
  if (!device) device = create(kind, index, NULL, name);
  pthread_mutex_unlock(&registry_lock);
  return device;
}

sn_device *device_adopt(const char *kind, void *const *natives) {
  static unsigned adoptions;
  char name[sizeof all_devices->name];
  pthread_mutex_lock(&registry_lock);
  (void)snprintf(name, sizeof name, "%s:host%u", kind, adoptions++);
  sn_device *device = create(kind, 0, natives, name);
  pthread_mutex_unlock(&registry_lock);
  return count_open(device);
}

/* Asking MLX or WebGPU loads large libraries for good, and Mesa's may print. So on Linux, where MLX has no Metal and a
 * Vulkan driver reaches its GPU through one of these files, they are asked only if the answer could be yes. */
static bool may_have_gpu(const char *kind) {
#ifdef __linux__
  static const char *const gpu_files[] = {"/dev/dri/renderD*", "/dev/nvidia[0-9]*", "/dev/nvhost-gpu", "/dev/nvgpu",
                                          "/dev/dxg",          "/dev/mali*",        "/dev/kgsl*",      "/dev/galcore"};
  if (strcmp(kind, "webgpu") != 0) return strcmp(kind, "mlx") != 0;
  int result = GLOB_NOMATCH;
  for (size_t i = 0; i < COUNT_OF(gpu_files) && result == GLOB_NOMATCH; i++) {
    glob_t found = {0};
    result = glob(gpu_files[i], GLOB_NOSORT, NULL, &found);
    globfree(&found);
  }
  return result != GLOB_NOMATCH;
#else
  (void)kind;
  return true;
#endif
}

static sn_device *open_fastest(void) {
  for (size_t i = COUNT_OF(backend_names) - 1; i > 0; i--) {
    if (!may_have_gpu(backend_names[i])) continue;
    sn_device *device = open_one(backend_names[i], 0);
    if (device && (!device->table->is_accelerator || device->table->is_accelerator(device->handle))) return device;
    if (device) shared_release(&device->owner);
  }
  return open_one(backend_names[0], 0);
}

/* Of "" or ":N"; -1 for anything else. */
static int parse_index(const char *text) {
  if (!text[0]) return 0;
  size_t digits = strspn(text + 1, "0123456789");
  return digits >= 1 && digits <= 6 && !text[1 + digits] ? (int)strtol(text + 1, NULL, 10) : -1;
}

sn_device *sn_device_open(const char *name) {
  if (!name) {
    error_set(SN_ERROR_ARGUMENT, "device_open: name is NULL");
    return NULL;
  }
  if (strcmp(name, "auto") == 0) return count_open(open_fastest());
  /* An adopted device has no number, and is known by its name only while it is open. */
  pthread_mutex_lock(&registry_lock);
  sn_device *known = retain_open(name);
  pthread_mutex_unlock(&registry_lock);
  if (known) return count_open(known);
  size_t length = strcspn(name, ":");
  int index = parse_index(name + length);
  for (size_t i = 0; i < COUNT_OF(backend_names) && index >= 0; i++)
    if (strlen(backend_names[i]) == length && strncmp(name, backend_names[i], length) == 0)
      return count_open(open_one(backend_names[i], index));
  error_set(SN_ERROR_DEVICE, "unknown device \"%s\": the devices are auto, cpu, cuda, webgpu and mlx, as in cuda:1",
            name);
  return NULL;
}

void sn_device_close(sn_device *device) {
  if (!is_usable("device_close", device)) return;
  long opens = atomic_load(&device->opens);
  while (opens > 0 && !atomic_compare_exchange_weak(&device->opens, &opens, opens - 1)) continue;
  if (opens == 0) {
    error_set(SN_ERROR_ARGUMENT, "device_close: the device %s was released: it has been closed once for each open",
              device->name);
    return;
  }
  pending_prune();
  shared_release(&device->owner);
}

const char *sn_device_name(const sn_device *device) { return is_usable("device_name", device) ? device->name : ""; }

const char *sn_device_description(const sn_device *device) {
  return is_usable("device_description", device) ? device->table->describe(device->handle) : "";
}

bool sn_device_queues_work(const sn_device *device) {
  return is_usable("device_queues_work", device) && !device->table->host_memory;
}

bool sn_device_has_dtype(const sn_device *device, sn_dtype dtype) {
  return is_usable("device_has_dtype", device) && dtype_has_row(dtype) &&
         (!device->table->has_dtype || device->table->has_dtype(device->handle, dtype_carrier(dtype)));
}

sn_status sn_synchronize(sn_device *device) {
  TRY(device_check("synchronize", device));
  TRY(pending_submit(NULL, 0));
  TRY(queues_wait(device));
  return pending_take_error();
}

sn_status sn_device_set_option(sn_device *device, sn_device_option option, bool on) {
  TRY(device_check("device_set_option", device));
  if ((unsigned)option > SN_OPTION_DETERMINISTIC)
    return fail(SN_ERROR_ARGUMENT, "device_set_option: there is no option %d", (int)option);
  if (on)
    atomic_fetch_or(&device->options, 1U << option);
  else
    atomic_fetch_and(&device->options, ~(1U << option));
  return SN_OK;
}

sn_status sn_device_counters(sn_device *device, sn_counters *counters) {
  TRY(device_check("device_counters", device));
  if (!counters) return fail(SN_ERROR_ARGUMENT, "device_counters: counters is NULL");
  pending_prune();
  pthread_mutex_lock(&device->lock);
  pthread_mutex_lock(&device->pool.lock);
  *counters = (sn_counters){.plans_built = device->plans.misses,
                            .structures_built = device->structures.misses,
                            .plans_run = device->plans_run,
                            .kernels_run = device->kernels_run,
                            .bytes_copied = device->bytes_copied,
                            .allocations = device->pool.allocations,
                            .bytes_in_use = (uint64_t)device->pool.in_use,
                            .bytes_cached = (uint64_t)device->pool.cached,
                            .peak_bytes = (uint64_t)device->pool.peak};
  pthread_mutex_unlock(&device->pool.lock);
  pthread_mutex_unlock(&device->lock);
  counters->bytes_kept = (uint64_t)device_kept_bytes(device);
  device->table->count(device->handle, counters);
  return SN_OK;
}

sn_status sn_device_trim(sn_device *device) {
  TRY(device_check("device_trim", device));
  pending_set_outcome((step_outcome){0});
  pending_prune();
  pool_trim(device);
  return SN_OK;
}

sn_status sn_device_set_memory_limit(sn_device *device, uint64_t bytes) {
  TRY(device_check("device_set_memory_limit", device));
  pool_set_limit(device, bytes && bytes < INT64_MAX ? (int64_t)bytes : INT64_MAX);
  return SN_OK;
}

sn_status sn_device_set_wired_limit(sn_device *device, uint64_t bytes) {
  TRY(device_check("device_set_wired_limit", device));
  if (!device->table->set_wired_limit)
    return fail(SN_ERROR_UNSUPPORTED, "device_set_wired_limit: %s has no wired memory", device->name);
  return device->table->set_wired_limit(device->handle, bytes < INT64_MAX ? (int64_t)bytes : INT64_MAX);
}
