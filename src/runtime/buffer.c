#include "runtime/buffer.h"

#include "runtime/device.h"

#include <inttypes.h>

/* The cache may grow until the pool is this much more than twice the most that was ever in use. */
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
  unused->device->table->release(unused->device->handle, unused->memory);
  free(unused);
}

static void drop_cached(memory_pool *pool) {
  for (int i = 0; i < SIZE_CLASSES && pool->cached; i++)
    while (pool->unused[i]) {
      buffer *unused = pop_lowest(&pool->unused[i]);
      pool->cached -= unused->capacity;
      give_back(unused);
    }
}

static void drop_workspace(memory_pool *pool) {
  buffer *idle = pool->workspaces;
  pool->workspaces = idle->left;
  pool->in_use -= idle->bytes;
  give_back(idle);
}

static void drop_all(memory_pool *pool) {
  drop_cached(pool);
  while (pool->workspaces) drop_workspace(pool);
}

void pool_trim(sn_device *device) {
  memory_pool *pool = &device->pool;
  pthread_mutex_lock(&pool->lock);
  drop_all(pool);
  pool->peak = pool->most_ever = pool->in_use;
  pthread_mutex_unlock(&pool->lock);
}

static void return_to_pool(shared *self) {
  buffer *unused = (buffer *)self;
  memory_pool *pool = &unused->device->pool;
  failure_release(unused->error);
  unused->error = NULL;
  unused->left = unused->right = NULL;
  pthread_mutex_lock(&pool->lock);
  pool->in_use -= unused->bytes;
  pool->cached += unused->capacity;
  buffer **heap = &pool->unused[size_class(unused->capacity)];
  *heap = merge_heaps(*heap, unused);
  pthread_mutex_unlock(&pool->lock);
}

static buffer *allocate_on_device(sn_device *device, int64_t capacity) {
  memory_pool *pool = &device->pool;
  buffer *fresh = allocate_zeroed(1, sizeof *fresh);
  if (!fresh) return NULL;
  if (pool->cached && pool->cached + pool->in_use + capacity > 2 * pool->most_ever + CACHE_ALLOWANCE) drop_cached(pool);
  sn_status status = device->table->allocate(device->handle, capacity, &fresh->memory);
  if (status == SN_ERROR_MEMORY && (pool->cached || pool->workspaces)) {
    drop_all(pool);
    status = device->table->allocate(device->handle, capacity, &fresh->memory);
  }
  if (status == SN_ERROR_MEMORY)
    error_set(status, "out of memory on %s: cannot allocate %" PRId64 " bytes, with %" PRId64 " in use", device->name,
              capacity, pool->in_use);
  if (status != SN_OK) {
    free(fresh);
    return NULL;
  }
  pool->allocations++;
  fresh->owner.destroy = return_to_pool;
  fresh->device = device;
  fresh->capacity = capacity;
  return fresh;
}

static buffer *put_in_use(memory_pool *pool, buffer *taken, int64_t bytes) {
  if (!taken) return NULL;
  atomic_store_explicit(&taken->owner.references, 1, memory_order_relaxed);
  taken->bytes = bytes;
  taken->contents = 0;
  pool->in_use += bytes;
  pool->peak = max_i64(pool->peak, pool->in_use);
  pool->most_ever = max_i64(pool->most_ever, pool->in_use);
  return taken;
}

buffer *buffer_new(sn_device *device, int64_t bytes) {
  memory_pool *pool = &device->pool;
  int64_t capacity = rounded_size(bytes);
  pthread_mutex_lock(&pool->lock);
  buffer *taken = pop_lowest(&pool->unused[size_class(capacity)]);
  if (taken) pool->cached -= capacity;
  taken = put_in_use(pool, taken ? taken : allocate_on_device(device, capacity), bytes);
  pthread_mutex_unlock(&pool->lock);
  return taken;
}

static void return_to_owner(shared *self) {
  buffer *wrapped = (buffer *)self;
  /* The owner may free or change it as soon as it hears, so queued work must be done with it. */
  if (!wrapped->device->table->host_memory) wrapped->device->table->wait(wrapped->device->handle);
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
  return wrapped;
}

buffer *workspace_acquire(sn_device *device, int64_t bytes) {
  memory_pool *pool = &device->pool;
  pthread_mutex_lock(&pool->lock);
  buffer *taken = pool->workspaces;
  if (taken && taken->capacity >= bytes) {
    pool->workspaces = taken->left;
    pool->in_use -= taken->bytes;
    bytes = max_i64(bytes, taken->bytes);
  } else {
    if (taken) drop_workspace(pool);
    taken = allocate_on_device(device, rounded_size(bytes));
  }
  put_in_use(pool, taken, bytes);
  pthread_mutex_unlock(&pool->lock);
  return taken;
}

void workspace_release(buffer *workspace) {
  if (!workspace) return;
  memory_pool *pool = &workspace->device->pool;
  pthread_mutex_lock(&pool->lock);
  workspace->left = pool->workspaces;
  pool->workspaces = workspace;
  pthread_mutex_unlock(&pool->lock);
}
