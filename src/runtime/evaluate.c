#include "runtime/evaluate.h"

#include "graph/tracing.h"
#include "runtime/stream.h"

enum { JOB_ROOM = 512 };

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

storage_facts evaluate_examine(const node *value) {
  const buffer *held = (const buffer *)value->buffer;
  uintptr_t address = (uintptr_t)held->memory | 16U;
  return (storage_facts){.alignment = held->capacity ? 16 : (int)(address & -address),
                         .reusable = held->capacity && held->bytes == node_bytes(value) &&
                                     atomic_load_explicit(&held->owner.references, memory_order_acquire) == 1};
}

static sn_status take_trace(sn_device *device, const trace_root *roots, size_t count) {
  for (size_t i = 0; i < count; i++) TRY(tracing_check_real(roots[i].value));
  return trace_take(&device->walked, roots, count, atomic_load(&device->options), evaluate_examine);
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

static void destroy_plan(shared *self) {
  plan *code = (plan *)self;
  if (code->prepared) code->device->table->discard(code->device->handle, code->prepared);
  plan_free(code);
}

static plan *build_and_prepare(sn_device *device, plan_request *request) {
  plan *code = plan_build(request);
  if (!code) return NULL;
  code->owner = (shared){1, destroy_plan};
  code->device = device;
  if (!code->code.kernel_count) return code;
  sn_status status = device->table->prepare(device->handle, &code->code, &code->prepared, &code->scratch_bytes);
  if (status == SN_ERROR_MEMORY) {
    pool_trim(device);
    status = device->table->prepare(device->handle, &code->code, &code->prepared, &code->scratch_bytes);
  }
  if (status == SN_OK) return code;
  plan_free(code);
  return NULL;
}

/* Under the lock, which it lets go while it builds. Other threads may evaluate some of the nodes meanwhile, so it then
 * traces again. On success `*found` is retained and fits the device's trace, unless nothing is left to do. */
static sn_status find_plan(sn_device *device, const trace_root *roots, size_t count, plan **found) {
  for (;;) {
    TRY(take_settled_trace(device, roots, count));
    if (!device->walked.nodes.count) return SN_OK;
    if (*found && plan_has_key(*found, &device->walked)) return SN_OK;
    shared_release((shared *)*found);
    *found = NULL;
    plan *cached = plan_cache_find(&device->plans, &device->walked);
    if (cached && plan_slices_hold(cached, &device->walked)) {
      shared_retain(&cached->owner);
      *found = cached;
      return SN_OK;
    }
    plan_request request;
    TRY(plan_request_make(&request, device->table, &device->walked, cached));
    pthread_mutex_unlock(&device->lock);
    *found = build_and_prepare(device, &request);
    pthread_mutex_lock(&device->lock);
    if (!*found) return error_status();
    device->plans_built++;
    plan_cache_add(&device->plans, *found);
  }
}

static sn_status make_room(job *run) {
  const plan *code = run->code;
  size_t slots = code->slots.count, scalars = code->scalar_nodes.count;
  size_t bytes =
      scalars * sizeof(scalar) + slots * sizeof(uint64_t) + (2 * slots + code->outputs.count) * sizeof(void *);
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
  for (size_t i = 0; i < code->scalar_nodes.count; i++) run->scalars[i] = nodes[code->scalar_nodes.at[i]]->value;
  for (size_t slot = 0; slot < code->slots.count; slot++) {
    int number = code->slot_nodes.at[slot];
    buffer **bound = &run->buffers[slot];
    if (slot == WORKSPACE_SLOT) {
      if (!code->workspace_bytes && !code->scratch_bytes) continue;
      *bound = workspace_acquire(device, run->line, code->workspace_bytes + code->scratch_bytes);
    } else if (number == NONE) {
      *bound = buffer_new(device, run->line, code->slots.at[slot].bytes);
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
  for (size_t slot = WORKSPACE_SLOT + 1; slot < code->slots.count; slot++) {
    buffer *bound = run->buffers[slot];
    bool written = code->slots.at[slot].written;
    if (written) atomic_store_explicit(&bound->in_flight, true, memory_order_relaxed);
    if (written || !bound->contents) bound->contents = ++device->last_contents;
    run->contents[slot] = bound->contents;
  }
  for (size_t i = 0; i < code->outputs.count; i++) {
    const plan_output *output = &code->outputs.at[i];
    run->outputs[i] = node_hold(nodes[output->node], HOLD_WEAK);
    node_attach(run->outputs[i], &run->buffers[output->slot]->owner, output->offset, output->order);
  }
  for (size_t i = 0; i < code->unstored.count; i++) {
    node *pending = nodes[code->unstored.at[i]];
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
                    .contents = run->contents,
                    .scalars = run->scalars,
                    .scratch_offset = code->workspace_bytes};
  accesses work = {run->buffers, code->slots.count, .code = &code->code};
  sn_status status = queues_are_several(&device->queues) ? queue_order(device, run->line, &work) : SN_OK;
  if (status == SN_OK) status = device->table->run(run->line->handle, code->prepared, &bound);
  /* A run that failed may have queued some of its kernels. */
  if (queues_are_several(&device->queues) && queue_note(device, run->line, &work) != SN_OK) status = error_status();
  pthread_mutex_lock(&device->lock);
  for (size_t slot = WORKSPACE_SLOT + 1; slot < code->slots.count; slot++) {
    if (!code->slots.at[slot].written) continue;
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
    for (size_t slot = WORKSPACE_SLOT + 1; slot < run->code->slots.count; slot++)
      shared_release((shared *)run->buffers[slot]);
    for (size_t i = 0; i < run->code->outputs.count && run->outputs[i]; i++) {
      node_drop_inputs(run->outputs[i]);
      node_drop(run->outputs[i], HOLD_WEAK);
    }
  }
  free(run->heap);
  shared_release((shared *)run->code);
}

sn_status evaluate(sn_device *device, const trace_root *roots, size_t count) {
  job run;
  memset(&run, 0, offsetof(job, room));
  pthread_mutex_lock(&device->lock);
  sn_status status = find_plan(device, roots, count, &run.code);
  bool has_work = status == SN_OK && device->walked.nodes.count;
  if (has_work) status = bind(device, &run, device->walked.nodes.at);
  if (has_work && status == SN_OK) commit(device, &run, device->walked.nodes.at);
  if (device->walked.words.capacity > PLAN_CACHE_MAX_WORDS) trace_free(&device->walked);
  pthread_mutex_unlock(&device->lock);
  if (has_work && status == SN_OK) status = launch(device, &run);
  finish(&run);
  return status;
}

plan *evaluate_plan(sn_device *device, const trace *walked) {
  plan_request request;
  plan *code =
      plan_request_make(&request, device->table, walked, NULL) == SN_OK ? build_and_prepare(device, &request) : NULL;
  pthread_mutex_lock(&device->lock);
  device->plans_built += code != NULL;
  pthread_mutex_unlock(&device->lock);
  return code;
}

sn_status evaluate_planned(plan *code, node *const *nodes) {
  sn_device *device = code->device;
  job run;
  memset(&run, 0, offsetof(job, room));
  shared_retain(&code->owner);
  run.code = code;
  pthread_mutex_lock(&device->lock);
  sn_status status = bind(device, &run, nodes);
  if (status == SN_OK) commit(device, &run, nodes);
  pthread_mutex_unlock(&device->lock);
  if (status == SN_OK) status = launch(device, &run);
  finish(&run);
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

sn_status evaluate_write_dot(sn_device *device, const trace_root *roots, size_t count, bool as_plan, FILE *file) {
  plan_request request;
  pthread_mutex_lock(&device->lock);
  sn_status status = take_trace(device, roots, count);
  if (status == SN_OK && !as_plan) trace_write_dot(&device->walked, file);
  if (status == SN_OK && as_plan) status = plan_request_make(&request, device->table, &device->walked, NULL);
  pthread_mutex_unlock(&device->lock);
  if (status != SN_OK || !as_plan) return status;
  plan *code = plan_build(&request);
  if (!code) return error_status();
  plan_write_dot(code, file);
  plan_free(code);
  return SN_OK;
}
