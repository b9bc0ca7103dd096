#include "runtime/buffer.h"

#include <inttypes.h>

/* The cache may grow until the pool is this much more than twice the most that was ever in use, for each queue. */
enum { CACHE_ALLOWANCE = 64 << 20 };

/* Sizes round up to one of 16 steps between powers of two, so close sizes share memory and waste at most 6%. */
static int64_t rounded_size(int64_t bytes) {
  int power = 63 - __builtin_clzll((uint64_t)bytes | 1);
  return round_up(max_i64(bytes, 1), max_i64(MEMORY_ALIGNMENT, ((int64_t)1 << power) / SIZE_STEPS));
}

static int size_class(int64_t capacity) {
  int power = 63 - __builtin_clzll((uint64_t)capacity);
  return power * SIZE_STEPS + (int)(capacity / (((int64_t)1 << power) / SIZE_STEPS) % SIZE_STEPS);
}

/* A skew heap. Always handing out the lowest address makes a loop's addresses repeat, which CUDA graphs rely on. */
static buffer *merge_heaps(buffer *a, buffer *b) {
  buffer *root = NULL, **link = &root;
  while (a && b) {
    bool a_first = (uintptr_t)a->memory < (uintptr_t)b->memory;
    buffer *lower = a_first ? a : b;
    b = a_first ? b : a;
    a = lower->right;
    lower->right = lower->left;
    *link = lower;
    link = &lower->left;
  }
  *link = a ? a : b;
  return root;
}

static buffer *pop_lowest(buffer **heap) {
  buffer *lowest = *heap;
  if (lowest) *heap = merge_heaps(lowest->left, lowest->right);
  return lowest;
}

static void give_back(buffer *unused) {
  unused->device->pool.held -= unused->capacity;
  unused->device->table->release(unused->device->handle, unused->memory);
  free(unused);
}

static shelf *first_shelf(sn_device *device) { return &device->queues.main.unused; }

static void drop_cached(sn_device *device) {
  memory_pool *pool = &device->pool;
  for (shelf *from = first_shelf(device); from; from = from->next)
    for (int i = 0; i < SIZE_CLASSES && pool->cached; i++)
      while (from->heaps[i]) {
        buffer *unused = pop_lowest(&from->heaps[i]);
        pool->cached -= unused->capacity;
        give_back(unused);
      }
}

static void drop_workspace(memory_pool *pool, shelf *from) {
  buffer *idle = from->workspaces;
  from->workspaces = idle->left;
  pool->in_use -= idle->bytes;
  give_back(idle);
}

static void drop_all(sn_device *device) {
  drop_cached(device);
  for (shelf *from = first_shelf(device); from; from = from->next)
    while (from->workspaces) drop_workspace(&device->pool, from);
}

static void shelve(shelf *onto, buffer *unused) {
  unused->left = unused->right = NULL;
  buffer **heap = &onto->heaps[size_class(unused->capacity)];
  *heap = merge_heaps(*heap, unused);
}

void pool_open_shelf(sn_device *device, shelf *unused) {
  pthread_mutex_lock(&device->pool.lock);
  unused->closed = false;
  unused->next = first_shelf(device)->next;
  first_shelf(device)->next = unused;
  pthread_mutex_unlock(&device->pool.lock);
}

void pool_close_shelf(sn_device *device, shelf *unused) {
  shelf *first = first_shelf(device), **link = &first->next;
  pthread_mutex_lock(&device->pool.lock);
  while (*link != unused) link = &(*link)->next;
  *link = unused->next;
  unused->closed = true;
  for (int i = 0; i < SIZE_CLASSES; i++) {
    first->heaps[i] = merge_heaps(first->heaps[i], unused->heaps[i]);
    unused->heaps[i] = NULL;
  }
  while (unused->workspaces) drop_workspace(&device->pool, unused);
  pthread_mutex_unlock(&device->pool.lock);
}

void pool_trim(sn_device *device) {
  memory_pool *pool = &device->pool;
  pthread_mutex_lock(&pool->lock);
  drop_all(device);
  pool->peak = pool->most_ever = pool->in_use;
  pthread_mutex_unlock(&pool->lock);
  device_forget(device);
}

/* How many more bytes the limit allows. */
static int64_t room_left(const sn_device *device) {
  const memory_pool *pool = &device->pool;
  return pool->limit == INT64_MAX ? INT64_MAX : pool->limit - pool->held - device_kept_bytes(device);
}

/* Not under the lock. If most of what had to go was the back end's, it is asked to keep no more packed weights. A loop
 * would otherwise pack them, pass the limit and lose its plan, over and over. */
static void forget_for_room(sn_device *device) {
  int64_t derived = device->table->kept_bytes ? device->table->kept_bytes(device->handle) : 0;
  if (device->pool.limit != INT64_MAX && 2 * derived > device_kept_bytes(device)) device->pool.frugal = true;
  device_forget(device);
}

/* Idle buffers go first, since they are the quickest to get again. */
void pool_enforce_limit(sn_device *device) {
  memory_pool *pool = &device->pool;
  if (atomic_load_explicit(&pool->limit, memory_order_relaxed) == INT64_MAX) return;
  pthread_mutex_lock(&pool->lock);
  if (room_left(device) < 0) drop_all(device);
  bool still_over = room_left(device) < 0;
  pthread_mutex_unlock(&pool->lock);
  if (still_over) forget_for_room(device);
}

void pool_set_limit(sn_device *device, int64_t bytes) {
  device->pool.limit = bytes;
  device->pool.frugal = false;
  pool_enforce_limit(device);
}

static void return_to_pool(shared *self) {
  buffer *unused = (buffer *)self;
  memory_pool *pool = &unused->device->pool;
  failure_release(unused->error);
  unused->error = NULL;
  pthread_mutex_lock(&pool->lock);
  pool->in_use -= unused->bytes;
  pool->cached += unused->capacity;
  if (unused->capacity == rounded_size(unused->bytes)) unused->idle_since = pool->allocations;
  shelve(unused->home->closed ? first_shelf(unused->device) : unused->home, unused);
  if (room_left(unused->device) < 0) drop_cached(unused->device);
  pthread_mutex_unlock(&pool->lock);
}

static sn_status allocate_within(sn_device *device, int64_t room, int64_t capacity, void **memory) {
  const memory_pool *pool = &device->pool;
  if (capacity > room && pool->limit != INT64_MAX)
    return fail(SN_ERROR_MEMORY,
                "out of memory on %s: %" PRId64 " more bytes would pass its limit of %" PRId64 ", with %" PRId64
                " in use",
                device->name, capacity, (int64_t)pool->limit, pool->held);
  sn_status status = device->table->allocate(device->handle, capacity, memory);
  if (status != SN_ERROR_MEMORY) return status;
  return fail(status, "out of memory on %s: cannot allocate %" PRId64 " bytes, with %" PRId64 " in use", device->name,
              capacity, pool->in_use);
}

/* Under the lock, which it may let go meanwhile. */
static buffer *allocate_on_device(sn_device *device, int64_t capacity) {
  memory_pool *pool = &device->pool;
  buffer *fresh = allocate_zeroed(1, sizeof *fresh);
  if (!fresh) return NULL;
  int64_t allowed = 2 * pool->most_ever * (1 + device->queues.opened) + CACHE_ALLOWANCE;
  if (pool->cached && pool->cached + pool->in_use + capacity > allowed) drop_cached(device);
  sn_status status = allocate_within(device, room_left(device), capacity, &fresh->memory);
  if (status == SN_ERROR_MEMORY) {
    drop_all(device);
    status = allocate_within(device, room_left(device), capacity, &fresh->memory);
  }
  if (status == SN_ERROR_MEMORY) {
    pthread_mutex_unlock(&pool->lock);
    forget_for_room(device);
    pthread_mutex_lock(&pool->lock);
    /* What is still kept belongs to the plans that are running, and goes when they end. */
    status = allocate_within(device, pool->limit - pool->held, capacity, &fresh->memory);
  }
  if (status != SN_OK) {
    free(fresh);
    return NULL;
  }
  pool->allocations++;
  pool->held += capacity;
  fresh->owner.destroy = return_to_pool;
  fresh->device = device;
  fresh->capacity = capacity;
  return fresh;
}

static buffer *put_in_use(memory_pool *pool, queue *line, buffer *taken, int64_t bytes) {
  if (!taken) return NULL;
  atomic_store_explicit(&taken->owner.references, 1, memory_order_relaxed);
  taken->home = &line->unused;
  taken->bytes = bytes;
  taken->contents = 0;
  pool->in_use += bytes;
  pool->peak = max_i64(pool->peak, pool->in_use);
  pool->most_ever = max_i64(pool->most_ever, pool->in_use);
  return taken;
}

static uint64_t last_use(const buffer *memory) {
  return memory->uses.readers ? memory->uses.read_at : memory->uses.written_at;
}

/* The lowest may be memory that another queue still uses, such as the last batch that this one uploaded. It is then
 * better to have two, and take them in turn. */
static buffer *take_least_busy(sn_device *device, queue *line, buffer *lowest, buffer **heap) {
  if (!queue_would_wait(device, line, lowest)) return lowest;
  buffer *other = pop_lowest(heap);
  bool takes_lowest = other && last_use(lowest) < last_use(other) && queue_would_wait(device, line, other);
  shelve(&line->unused, takes_lowest ? other : lowest);
  return takes_lowest ? lowest : other;
}

/* Where sizes keep changing, most of the cache would be of sizes that do not come again. So a somewhat larger block
 * serves too, if it has lain unused while the device had to allocate several others. A loop's own blocks never do. */
static buffer *take_stale(memory_pool *pool, shelf *from, int64_t capacity) {
  enum { LARGEST = 32 << 20, CLASSES_ABOVE = SIZE_STEPS * 3 / 4, ALLOCATIONS_SINCE = 4 };
  if (capacity > LARGEST || pool->limit != INT64_MAX) return NULL;
  for (buffer **heap = &from->heaps[size_class(capacity) + 1], **end = heap + CLASSES_ABOVE; heap < end; heap++)
    if (*heap && pool->allocations - (*heap)->idle_since >= ALLOCATIONS_SINCE) return pop_lowest(heap);
  return NULL;
}

buffer *buffer_new(sn_device *device, queue *line, int64_t bytes) {
  memory_pool *pool = &device->pool;
  int64_t capacity = rounded_size(bytes);
  pthread_mutex_lock(&pool->lock);
  buffer **heap = &line->unused.heaps[size_class(capacity)], *taken = pop_lowest(heap);
  if (taken && queues_are_several(&device->queues)) taken = take_least_busy(device, line, taken, heap);
  if (!taken && !queues_are_several(&device->queues)) taken = take_stale(pool, &line->unused, capacity);
  if (taken) pool->cached -= taken->capacity;
  taken = put_in_use(pool, line, taken ? taken : allocate_on_device(device, capacity), bytes);
  pthread_mutex_unlock(&pool->lock);
  return taken;
}

static void return_to_owner(shared *self) {
  buffer *wrapped = (buffer *)self;
  /* The owner may free or change it as soon as it hears, so queued work must be done with it. */
  if (!wrapped->device->table->host_memory) queues_wait(wrapped->device);
  if (wrapped->release) wrapped->release(wrapped->context);
  free(wrapped);
}

buffer *buffer_wrap(sn_device *device, void *memory, int64_t bytes, void (*release)(void *context), void *context) {
  buffer *wrapped = allocate(1, sizeof *wrapped);
  if (wrapped)
    *wrapped = (buffer){.owner = {1, return_to_owner},
                        .device = device,
                        .memory = memory,
                        .bytes = bytes,
                        .release = release,
                        .context = context};
  /* The host may have queued the work that fills it on this stream. */
  if (!wrapped || !queues_are_several(&device->queues) ||
      queue_note(device, current_queue(device), &(accesses){&wrapped, 1, .written = true}) == SN_OK)
    return wrapped;
  free(wrapped);
  return NULL;
}

buffer *workspace_acquire(sn_device *device, queue *line, int64_t bytes) {
  memory_pool *pool = &device->pool;
  pthread_mutex_lock(&pool->lock);
  buffer *taken = line->unused.workspaces;
  if (taken && taken->capacity >= bytes) {
    line->unused.workspaces = taken->left;
    pool->in_use -= taken->bytes;
    bytes = max_i64(bytes, taken->bytes);
  } else {
    if (taken) drop_workspace(pool, &line->unused);
    taken = allocate_on_device(device, rounded_size(bytes));
  }
  put_in_use(pool, line, taken, bytes);
  pthread_mutex_unlock(&pool->lock);
  return taken;
}

void workspace_release(buffer *workspace) {
  if (!workspace) return;
  memory_pool *pool = &workspace->device->pool;
  pthread_mutex_lock(&pool->lock);
  workspace->left = workspace->home->workspaces;
  workspace->home->workspaces = workspace;
  pthread_mutex_unlock(&pool->lock);
}
