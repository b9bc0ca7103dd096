#include "runtime/lookup.h"

#include "graph/tracing.h"
#include "runtime/buffer.h"

static storage_facts examine(const node *value) {
  const buffer *held = (const buffer *)value->buffer;
  uintptr_t address = (uintptr_t)held->memory | ALLOCATED_ALIGNMENT;
  return (storage_facts){.alignment = held->capacity ? ALLOCATED_ALIGNMENT : (int)(address & -address),
                         .reusable = held->capacity && held->bytes == node_bytes(value) &&
                                     atomic_load_explicit(&held->owner.references, memory_order_acquire) == 1};
}

static sn_status take_trace(sn_device *device, const trace_root *roots, size_t count) {
  for (size_t i = 0; i < count; i++) TRY(tracing_check_real(roots[i].value));
  return trace_take(&device->walked, roots, count, atomic_load(&device->options), examine);
}

/* Takes a trace none of whose inputs another thread has yet to queue. */
static sn_status take_settled_trace(sn_device *device, const trace_root *roots, size_t count) {
  for (;;) {
    TRY(take_trace(device, roots, count));
    const buffer *unsettled = NULL;
    for (size_t i = 0; i < device->walked.nodes.count && !unsettled; i++) {
      const buffer *input = (const buffer *)device->walked.nodes.at[i]->buffer;
      if (input && (input->in_flight || input->error)) unsettled = input;
    }
    if (!unsettled) return SN_OK;
    if (!unsettled->in_flight) return failure_raise(unsettled->error);
    pthread_cond_wait(&device->landed, &device->lock);
  }
}

static void clear_plan(void *entry) {
  plan *code = entry;
  if (code->prepared) code->device->table->discard(code->device->handle, code->prepared);
  plan_clear(code);
}

static const cache_kind plans = {.size = sizeof(plan), .clear = clear_plan};

static size_t key_size(const trace *walked) { return walked->words.count * sizeof *walked->words.at; }

static bool has_key(const plan *code, const trace *walked) {
  size_t size;
  const void *key = cache_key(code, &size);
  return size == key_size(walked) && memcmp(key, walked->words.at, size) == 0;
}

static sn_status prepare(sn_device *device, plan *code) {
  if (!code->code.kernel_count) return SN_OK;
  sn_status status = device->table->prepare(device->handle, &code->code, &code->prepared, &code->scratch_bytes);
  if (status != SN_ERROR_MEMORY) return status;
  pool_trim(device);
  return device->table->prepare(device->handle, &code->code, &code->prepared, &code->scratch_bytes);
}

void lookup_recount(plan *code) {
  const backend *table = code->device->table;
  int64_t bytes =
      code->block_bytes + (code->prepared && table->program_bytes ? table->program_bytes(code->prepared) : 0);
  if (atomic_load_explicit(&code->counted_bytes, memory_order_relaxed) == bytes) return;
  atomic_store_explicit(&code->counted_bytes, bytes, memory_order_relaxed);
  cache_set_bytes(code, bytes);
}

/* Builds the plan for the device's trace, and lets go of the lock meanwhile. With `to_run` it also prepares it and adds
 * it to the cache. `*made` is the caller's to release, also after a failure. */
static sn_status build(sn_device *device, const plan *stale, bool to_run, plan **made) {
  plan *code = *made = cache_entry_new(&device->plans, &plans, device->walked.words.at, key_size(&device->walked));
  if (!code) return SN_ERROR_MEMORY;
  code->device = device;
  plan_request request;
  sn_status status = plan_request_make(&request, device->table, &device->walked, cache_key(code, NULL), stale);
  pthread_mutex_unlock(&device->lock);
  if (status == SN_OK) status = plan_build(code, &request, &device->structures);
  plan_request_free(&request);
  if (status == SN_OK && to_run && (status = prepare(device, code)) == SN_OK) {
    lookup_recount(code);
    cache_add(code);
    device->plans.misses++;
  }
  pthread_mutex_lock(&device->lock);
  return status;
}

/* If another thread has traced meanwhile it may have evaluated some of the nodes, so then this one traces again. */
sn_status lookup_plan(sn_device *device, const trace_root *roots, size_t count, plan **found) {
  const trace *walked = &device->walked;
  for (;;) {
    TRY(take_settled_trace(device, roots, count));
    if (!walked->nodes.count || (*found && has_key(*found, walked))) return SN_OK;
    cache_release(*found);
    plan *cached = *found = cache_find(&device->plans, &plans, walked->words.at, key_size(walked));
    if (cached && plan_slices_hold(cached, walked)) return SN_OK;
    uint64_t visit = walked->visit;
    sn_status status = build(device, cached, true, found);
    cache_release(cached);
    if (status != SN_OK || walked->visit == visit) return status;
  }
}

sn_status lookup_write_dot(sn_device *device, const trace_root *roots, size_t count, bool as_plan, FILE *file) {
  plan *code = NULL;
  pthread_mutex_lock(&device->lock);
  sn_status status = take_trace(device, roots, count);
  if (status == SN_OK && as_plan) status = build(device, NULL, false, &code);
  if (status == SN_OK && !as_plan) trace_write_dot(&device->walked, file);
  pthread_mutex_unlock(&device->lock);
  if (status == SN_OK && as_plan) plan_write_dot(code, file);
  cache_release(code);
  return status;
}
