#include "runtime/queue.h"

#include "graph/scope.h"
#include "interface/custom.h"

queue *queue_of_scope(sn_device *device) {
  for (const sn_scope *scope = scope_innermost(); scope; scope = scope->outer) {
    const stream_state *stream = (const stream_state *)scope->stream;
    if (stream && stream->device == device) return stream->line;
  }
  return &device->queues.main;
}

typedef struct {
  uint64_t tick;
  backend_event *event;
} awaited;

/* The mark that covers the work of `other` up to `tick`, unless `line` is past that already. Work older than the ring
 * is covered by its oldest mark. */
static awaited find_awaited(const queue *line, const queue *other, uint64_t tick) {
  uint64_t past = other->finished > line->followed[other->number] ? other->finished : line->followed[other->number];
  if (other == line || tick <= past || !other->mark_count) return (awaited){0};
  uint64_t at = other->mark_count - 1, oldest = other->mark_count > QUEUE_MARKS ? other->mark_count - QUEUE_MARKS : 0;
  while (at > oldest && other->marks[at % QUEUE_MARKS].tick > tick) at--;
  awaited mark = {other->marks[at % QUEUE_MARKS].tick, other->marks[at % QUEUE_MARKS].event};
  return mark.tick > past ? mark : (awaited){0};
}

static sn_status follow(sn_device *device, queue *line, const queue *other, uint64_t tick) {
  awaited mark = find_awaited(line, other, tick);
  if (!mark.event) return SN_OK;
  TRY(device->table->event_follow(line->handle, mark.event));
  line->followed[other->number] = mark.tick;
  return SN_OK;
}

static bool writes(const accesses *work, size_t i) { return work->code ? work->code->slots[i].written : work->written; }

static bool has_effects(const program *code) {
  for (size_t i = 0; code && i < code->kernel_count; i++) {
    const sn_kernel_definition *custom = custom_definition(&code->kernels[i]);
    if (custom && custom->ordered) return true;
  }
  return false;
}

static sn_status order_access(sn_device *device, queue *line, const buffer_uses *uses, bool written) {
  queue *const *all = device->queues.all;
  if (uses->written_at) TRY(follow(device, line, all[uses->writer], uses->written_at));
  for (uint64_t readers = written ? uses->readers : 0; readers; readers &= readers - 1)
    TRY(follow(device, line, all[__builtin_ctzll(readers)], uses->read_at));
  return SN_OK;
}

sn_status queue_order(sn_device *device, queue *line, const accesses *work) {
  pthread_mutex_lock(&device->queues.lock);
  sn_status status = has_effects(work->code) ? order_access(device, line, &device->queues.effects, true) : SN_OK;
  for (size_t i = 0; i < work->count && status == SN_OK; i++)
    if (work->buffers[i]) status = order_access(device, line, &work->buffers[i]->uses, writes(work, i));
  pthread_mutex_unlock(&device->queues.lock);
  return status;
}

static sn_status mark_end(sn_device *device, queue *line) {
  size_t at = line->mark_count % QUEUE_MARKS;
  TRY(device->table->event_record(line->handle, line->marks[at].event));
  line->marks[at].tick = ++device->queues.clock;
  line->mark_count++;
  return SN_OK;
}

sn_status queue_note(sn_device *device, queue *line, const accesses *work) {
  pthread_mutex_lock(&device->queues.lock);
  sn_status status = mark_end(device, line);
  const buffer_uses written = {.writer = line->number, .written_at = device->queues.clock};
  if (status == SN_OK && has_effects(work->code)) device->queues.effects = written;
  for (size_t i = 0; i < work->count && status == SN_OK; i++) {
    buffer_uses *uses = work->buffers[i] ? &work->buffers[i]->uses : NULL;
    if (uses && writes(work, i)) {
      *uses = written;
    } else if (uses) {
      uses->readers |= (uint64_t)1 << line->number;
      uses->read_at = device->queues.clock;
    }
  }
  pthread_mutex_unlock(&device->queues.lock);
  return status;
}

static bool is_behind(sn_device *device, const queue *line, queue *other, uint64_t tick) {
  awaited mark = find_awaited(line, other, tick);
  if (!mark.event) return false;
  if (!device->table->event_ready(device->handle, mark.event)) return true;
  other->finished = mark.tick;
  return false;
}

bool queue_would_wait(sn_device *device, queue *line, const buffer *memory) {
  queue *const *all = device->queues.all;
  const buffer_uses *uses = &memory->uses;
  pthread_mutex_lock(&device->queues.lock);
  bool waits = is_behind(device, line, all[uses->writer], uses->written_at);
  for (uint64_t readers = uses->readers; readers && !waits; readers &= readers - 1)
    waits = is_behind(device, line, all[__builtin_ctzll(readers)], uses->read_at);
  pthread_mutex_unlock(&device->queues.lock);
  return waits;
}

static sn_status make_events(sn_device *device, queue *line) {
  for (int i = 0; i < QUEUE_MARKS; i++)
    if (!line->marks[i].event) TRY(device->table->event_new(device->handle, false, &line->marks[i].event));
  return SN_OK;
}

static sn_status take_place(sn_device *device, queue **line) {
  queue **all = device->queues.all;
  int number = 1;
  while (number < MAX_QUEUES && all[number] && all[number]->handle) number++;
  if (number == MAX_QUEUES)
    return fail(SN_ERROR_UNSUPPORTED, "%s has %d streams, and room for no more", device->name, MAX_QUEUES - 1);
  if (!all[number] && !(all[number] = allocate_zeroed(1, sizeof **all))) return SN_ERROR_MEMORY;
  *line = all[number];
  (*line)->number = number;
  memset((*line)->followed, 0, sizeof(*line)->followed);
  TRY(make_events(device, all[0]));
  return make_events(device, *line);
}

/* Nothing is noted while the default queue is alone, so a new one follows all of its work. The count rises first: a
 * thread that queues work and then finds the queue still alone has queued it ahead of this mark. */
static sn_status start_queue(sn_device *device, queue *line, backend_device *handle) {
  queue_set *set = &device->queues;
  line->handle = handle;
  set->opened++;
  sn_status status = mark_end(device, &set->main);
  if (status == SN_OK) status = follow(device, line, &set->main, set->clock);
  if (status == SN_OK) return SN_OK;
  line->handle = NULL;
  set->opened--;
  return status;
}

queue *queue_open(sn_device *device, void *const *adopted) {
  backend_device *handle = NULL;
  if (device->table->open_stream(device->handle, adopted, &handle) != SN_OK) return NULL;
  queue *line = NULL;
  pthread_mutex_lock(&device->queues.lock);
  sn_status status = take_place(device, &line);
  if (status == SN_OK) status = start_queue(device, line, handle);
  pthread_mutex_unlock(&device->queues.lock);
  if (status != SN_OK) {
    device->table->close_stream(handle);
    return NULL;
  }
  return line;
}

void queue_close(sn_device *device, queue *line) {
  backend_device *handle = line->handle;
  pthread_mutex_lock(&device->queues.lock);
  line->finished = device->queues.clock;
  line->handle = NULL;
  device->queues.opened--;
  pthread_mutex_unlock(&device->queues.lock);
  device->table->close_stream(handle);
}

sn_status queues_wait(sn_device *device) {
  queue_set *set = &device->queues;
  if (queues_are_several(set)) {
    sn_status status = SN_OK;
    pthread_mutex_lock(&set->lock);
    for (int i = 1; i < MAX_QUEUES && set->all[i] && status == SN_OK; i++)
      status = follow(device, &set->main, set->all[i], set->clock);
    pthread_mutex_unlock(&set->lock);
    TRY(status);
  }
  return backend_wait(device->table, device->handle);
}

void queues_free(sn_device *device) {
  for (int i = 0; i < MAX_QUEUES && device->queues.all[i]; i++) {
    queue *line = device->queues.all[i];
    for (int k = 0; k < QUEUE_MARKS && line->marks[k].event; k++)
      device->table->event_free(device->handle, line->marks[k].event);
    if (i) free(line);
  }
}
