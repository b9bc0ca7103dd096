#include "runtime/device.h"

/* The CPU's plans are quick to make again beside the work that they do, so its cache is small. A GPU's plans are worth
 * more, since they hold captured graphs. Structures do not multiply with shapes. */
enum { HOST_PLAN_BYTES = 12 << 20, GPU_PLAN_BYTES = 256 << 20, STRUCTURE_BYTES = 64 << 20, LEAST_PLANS = 16 };

/* A subgraph that is made again has another serial number, and so misses its plan. A graph whose compositions pass the
 * budget would be planned at every step, were they not kept while pending nodes call them. */
static bool is_being_called(const void *entry) {
  const shared *graph = *(shared *const *)entry;
  return graph && atomic_load_explicit(&graph->references, memory_order_relaxed) > 1;
}

void device_start_caches(sn_device *device) {
  int64_t plan_bytes = device->table->host_memory ? HOST_PLAN_BYTES : GPU_PLAN_BYTES;
  device->plans = (bounded_cache)BOUNDED_CACHE(plan_bytes, LEAST_PLANS);
  device->structures = (bounded_cache)BOUNDED_CACHE(STRUCTURE_BYTES, LEAST_PLANS);
  device->compositions = (bounded_cache)BOUNDED_CACHE(plan_bytes / 8, 0);
  device->compositions.is_needed = is_being_called;
}

int64_t device_kept_bytes(const sn_device *device) {
  return device->plans.bytes + device->structures.bytes + device->compositions.bytes +
         (device->table->kept_bytes ? device->table->kept_bytes(device->handle) : 0);
}

void device_forget(sn_device *device) {
  cache_clear(&device->plans);
  cache_clear(&device->structures);
  cache_clear(&device->compositions);
  if (device->table->trim) device->table->trim(device->handle);
}

sn_status device_check(const char *op, const sn_device *device) {
  if (!device) return fail(SN_ERROR_ARGUMENT, "%s: device is NULL", op);
  if (is_handle(device)) return fail(SN_ERROR_ARGUMENT, "%s: the handle is not a device's", op);
  if (atomic_load_explicit(&device->owner.references, memory_order_relaxed) > 0) return SN_OK;
  return fail(SN_ERROR_ARGUMENT, "%s: the device %s was released: it has been closed", op, device->name);
}
