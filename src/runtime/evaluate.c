#include "runtime/evaluate.h"

#include "runtime/buffer.h"
#include "runtime/lookup.h"

enum { JOB_ROOM = 512, MOST_IDLE_TRACE_WORDS = 1 << 20 };

/* One run of a plan. It holds everything that it names. */
typedef struct {
  plan *code;
  queue *line;
  scalar *scalars;
  uint64_t *contents;
  void **addresses;
  buffer **buffers; /* for each slot */
  node **outputs;
  void *heap;
  _Alignas(max_align_t) char room[JOB_ROOM];
} job;

static sn_status make_room(job *run) {
  const plan *code = run->code;
  size_t slots = code->code.slot_count, scalars = code->from->scalar_nodes.count;
  size_t bytes =
      scalars * sizeof(scalar) + slots * sizeof(uint64_t) + (2 * slots + code->from->outputs.count) * sizeof(void *);
  if (bytes > sizeof run->room && !(run->heap = allocate(bytes, 1))) return SN_ERROR_MEMORY;
  run->scalars = memset(run->heap ? run->heap : run->room, 0, bytes);
  run->contents = (uint64_t *)(run->scalars + scalars);
  run->addresses = (void **)(run->contents + slots);
  run->buffers = (buffer **)(run->addresses + slots);
  run->outputs = (node **)(run->buffers + slots);
  return SN_OK;
}

static sn_status bind(sn_device *device, job *run, node *const *nodes) {
  TRY(make_room(run));
  run->line = current_queue(device);
  const plan *code = run->code;
  for (size_t i = 0; i < code->from->scalar_nodes.count; i++)
    run->scalars[i] = nodes[code->from->scalar_nodes.at[i]]->value;
  for (size_t slot = 0; slot < code->code.slot_count; slot++) {
    int number = code->slot_nodes[slot];
    buffer **bound = &run->buffers[slot];
    if (slot == WORKSPACE_SLOT) {
      if (!code->workspace_bytes && !code->scratch_bytes) continue;
      *bound = workspace_acquire(device, run->line, code->workspace_bytes + code->scratch_bytes);
    } else if (number == NONE) {
      *bound = buffer_new(device, run->line, code->code.slots[slot].bytes);
    } else {
      shared_retain(nodes[number]->buffer);
      *bound = (buffer *)nodes[number]->buffer;
    }
    if (!*bound) return error_status();
    run->addresses[slot] = (*bound)->memory;
  }
  return SN_OK;
}

/* The outputs count as evaluated from before the run, so that no other thread follows them to inputs that this run is
 * about to overwrite. */
static void commit(sn_device *device, job *run, node *const *nodes) {
  const plan *code = run->code;
  for (size_t slot = WORKSPACE_SLOT + 1; slot < code->code.slot_count; slot++) {
    buffer *bound = run->buffers[slot];
    bool written = code->code.slots[slot].written;
    if (written) atomic_store_explicit(&bound->in_flight, true, memory_order_relaxed);
    if (written || !bound->contents) bound->contents = ++device->last_contents;
    run->contents[slot] = bound->contents;
  }
  for (size_t i = 0; i < code->from->outputs.count; i++) {
    const plan_output *output = &code->outputs[i];
    run->outputs[i] = node_hold(nodes[output->node], HOLD_WEAK);
    node_attach(run->outputs[i], &run->buffers[output->slot]->owner, output->offset, output->order);
  }
  for (size_t i = 0; i < code->from->unstored.count; i++) {
    node *pending = nodes[code->from->unstored.at[i]];
    pending->times_computed += pending->times_computed < 2;
  }
  device->plans_run++;
  device->kernels_run += code->code.kernel_count;
  device->bytes_copied += (uint64_t)code->bytes_copied;
}

static sn_status launch(sn_device *device, job *run) {
  const plan *code = run->code;
  if (!code->prepared) return SN_OK;
  bindings bound = {.slots = run->addresses,
                    .contents = device->pool.frugal ? NULL : run->contents,
                    .scalars = run->scalars,
                    .scratch_offset = code->workspace_bytes};
  accesses work = {run->buffers, code->code.slot_count, .code = &code->code};
  sn_status status = queues_are_several(&device->queues) ? queue_order(device, run->line, &work) : SN_OK;
  if (status == SN_OK) status = device->table->run(run->line->handle, code->prepared, &bound);
  /* A run that failed may have queued some of its kernels. */
  if (queues_are_several(&device->queues) && queue_note(device, run->line, &work) != SN_OK) status = error_status();
  pthread_mutex_lock(&device->lock);
  for (size_t slot = WORKSPACE_SLOT + 1; slot < code->code.slot_count; slot++) {
    if (!code->code.slots[slot].written) continue;
    if (status != SN_OK) run->buffers[slot]->error = failure_capture();
    atomic_store_explicit(&run->buffers[slot]->in_flight, false, memory_order_release);
  }
  pthread_cond_broadcast(&device->landed);
  pthread_mutex_unlock(&device->lock);
  return status;
}

/* Outside the lock, since freeing a wrapped buffer calls its owner. */
static void finish(job *run) {
  if (run->code && run->buffers) {
    workspace_release(run->buffers[WORKSPACE_SLOT]);
    for (size_t slot = WORKSPACE_SLOT + 1; slot < run->code->code.slot_count; slot++)
      shared_release((shared *)run->buffers[slot]);
    for (size_t i = 0; i < run->code->from->outputs.count && run->outputs[i]; i++) {
      node_drop_inputs(run->outputs[i]);
      node_drop(run->outputs[i], HOLD_WEAK);
    }
  }
  free(run->heap);
  cache_release(run->code);
}

sn_status evaluate(sn_device *device, const trace_root *roots, size_t count) {
  job run;
  memset(&run, 0, offsetof(job, room));
  pthread_mutex_lock(&device->lock);
  sn_status status = lookup_plan(device, roots, count, &run.code);
  bool has_work = status == SN_OK && device->walked.nodes.count;
  if (has_work) status = bind(device, &run, device->walked.nodes.at);
  if (has_work && status == SN_OK) commit(device, &run, device->walked.nodes.at);
  if (device->walked.words.capacity > MOST_IDLE_TRACE_WORDS) trace_free(&device->walked);
  pthread_mutex_unlock(&device->lock);
  if (has_work && status == SN_OK) {
    status = launch(device, &run);
    lookup_recount(run.code);
  }
  finish(&run);
  pool_enforce_limit(device);
  return status;
}

sn_status evaluate_alone(node *value) { return evaluate(value->device, &(trace_root){value, true}, 1); }

sn_status evaluate_await(const node *value) {
  const buffer *held = (const buffer *)value->buffer;
  if (atomic_load_explicit(&held->in_flight, memory_order_acquire)) {
    pthread_mutex_lock(&value->device->lock);
    while (held->in_flight) pthread_cond_wait(&value->device->landed, &value->device->lock);
    pthread_mutex_unlock(&value->device->lock);
  }
  return held->error ? failure_raise(held->error) : SN_OK;
}
