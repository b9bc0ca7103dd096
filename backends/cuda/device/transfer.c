#include "cuda/device/transfer.h"

#include "base/memory.h"
#include "cuda/device/staging.h"

enum {
  SEGMENT_BYTES = 2 << 20,
  SEGMENTS = 8,
  SMALLEST_READING = 4 << 10,
  LARGEST_PINNED_DOWNLOAD = 1 << 20,
  MOST_SPARE_READINGS = 64,
  MOST_SPARE_BYTES = 64 << 20
};

/* Uploads pass through a ring of pinned segments, one for each stream, so that they need not wait for the queue. A
 * segment's event follows the last copy out of it. */
typedef struct {
  pthread_mutex_t lock;
  char *memory;
  CUevent drained[SEGMENTS];
  size_t segment, used;
} upload_ring;

static void destroy_ring(void *state) {
  upload_ring *ring = state;
  for (int i = 0; i < SEGMENTS; i++)
    if (ring->drained[i]) driver.cuEventDestroy(ring->drained[i]);
  if (ring->memory) driver.cuMemFreeHost(ring->memory);
  pthread_mutex_destroy(&ring->lock);
  free(ring);
}

static sn_status create_ring(backend_device *device, void **state) {
  (void)device;
  upload_ring *ring = *state = allocate_zeroed(1, sizeof *ring);
  if (!ring) return SN_ERROR_MEMORY;
  pthread_mutex_init(&ring->lock, NULL);
  sn_status status = SN_OK;
  for (int i = 0; i < SEGMENTS && status == SN_OK; i++)
    status = DRIVER(cuEventCreate, &ring->drained[i], CU_EVENT_DISABLE_TIMING);
  if (status == SN_OK) status = DRIVER(cuMemHostAlloc, (void **)&ring->memory, (size_t)SEGMENTS * SEGMENT_BYTES, 0);
  if (status != SN_OK) destroy_ring(ring);
  return status;
}

static sn_status upload_piece(upload_ring *ring, CUstream queue, CUdeviceptr to, const char *data, size_t bytes) {
  if (ring->used + bytes > SEGMENT_BYTES) {
    size_t next = (ring->segment + 1) % SEGMENTS;
    TRY(DRIVER(cuEventRecord, ring->drained[ring->segment], queue));
    TRY(DRIVER(cuEventSynchronize, ring->drained[next]));
    ring->segment = next;
    ring->used = 0;
  }
  char *place = ring->memory + ring->segment * SEGMENT_BYTES + ring->used;
  memcpy(place, data, bytes);
  ring->used += (size_t)round_up((int64_t)bytes, MEMORY_ALIGNMENT);
  return DRIVER(cuMemcpyHtoDAsync, to, place, bytes, queue);
}

sn_status transfer_upload(backend_device *device, CUdeviceptr to, const void *data, size_t bytes) {
  static const device_part part = {create_ring, destroy_ring};
  void *state = NULL;
  TRY(device_get_part(device, &part, &state));
  upload_ring *ring = state;
  for (size_t done = 0; done < bytes; done += SEGMENT_BYTES) {
    size_t piece = bytes - done < SEGMENT_BYTES ? bytes - done : SEGMENT_BYTES;
    pthread_mutex_lock(&ring->lock);
    sn_status status = upload_piece(ring, device->queue, to + done, (const char *)data + done, piece);
    pthread_mutex_unlock(&ring->lock);
    TRY(status);
  }
  return SN_OK;
}

struct backend_reading {
  void *memory; /* pinned */
  size_t capacity, bytes;
  CUevent arrived;
  bool under_way; /* nobody has waited for the last copy into it */
};

/* Pinning memory is slow, so finished readings are kept. */
typedef struct {
  pthread_mutex_t lock;
  backend_reading *spare[MOST_SPARE_READINGS];
  size_t count, bytes;
} reading_pool;

static void free_reading(backend_reading *reading) {
  if (reading->arrived) driver.cuEventDestroy(reading->arrived);
  if (reading->memory) driver.cuMemFreeHost(reading->memory);
  free(reading);
}

static sn_status create_pool(backend_device *device, void **state) {
  (void)device;
  reading_pool *pool = *state = allocate_zeroed(1, sizeof *pool);
  if (!pool) return SN_ERROR_MEMORY;
  pthread_mutex_init(&pool->lock, NULL);
  return SN_OK;
}

static void destroy_pool(void *state) {
  reading_pool *pool = state;
  for (size_t i = 0; i < pool->count; i++) free_reading(pool->spare[i]);
  pthread_mutex_destroy(&pool->lock);
  free(pool);
}

static reading_pool *pool_of(backend_device *device) {
  static const device_part part = {create_pool, destroy_pool};
  void *state = NULL;
  return device_get_part(device->root, &part, &state) == SN_OK ? state : NULL;
}

static backend_reading *take_spare(reading_pool *pool, size_t capacity) {
  backend_reading *found = NULL;
  pthread_mutex_lock(&pool->lock);
  for (size_t i = pool->count; i-- > 0 && !found;) {
    if (pool->spare[i]->capacity != capacity) continue;
    found = pool->spare[i];
    pool->spare[i] = pool->spare[--pool->count];
    pool->bytes -= capacity;
  }
  pthread_mutex_unlock(&pool->lock);
  return found;
}

static void give_back(backend_device *device, backend_reading *reading) {
  reading_pool *pool = pool_of(device);
  pthread_mutex_lock(&pool->lock);
  bool kept =
      reading->memory && pool->count < MOST_SPARE_READINGS && pool->bytes + reading->capacity <= MOST_SPARE_BYTES;
  if (kept) {
    pool->spare[pool->count++] = reading;
    pool->bytes += reading->capacity;
  }
  pthread_mutex_unlock(&pool->lock);
  if (kept) return;
  if (reading->arrived) driver.cuEventSynchronize(reading->arrived);
  pthread_mutex_lock(&device->root->launching);
  free_reading(reading);
  pthread_mutex_unlock(&device->root->launching);
}

/* Between two graphs, as for a decoder's token, a kernel is quicker than the copy engine. */
static sn_status copy_to_host(backend_device *device, backend_reading *reading, CUdeviceptr from) {
  backend_device *root = device->root;
  sn_status status = SN_ERROR_UNSUPPORTED;
  if (reading->bytes <= SMALLEST_READING && pthread_mutex_trylock(&root->launching) == 0) {
    staging batch = {.device = root, .queue = device->queue, .function = root->stage};
    if (batch.function) status = staging_copy(&batch, device_address(reading->memory), from, (int64_t)reading->bytes);
    if (status == SN_OK) status = staging_flush(&batch);
    pthread_mutex_unlock(&root->launching);
  }
  if (status != SN_ERROR_UNSUPPORTED) return status;
  return DRIVER(cuMemcpyDtoHAsync, reading->memory, from, reading->bytes, device->queue);
}

static sn_status start_reading(backend_device *device, backend_reading *reading, CUdeviceptr from) {
  if (!reading->memory) {
    TRY(DRIVER(cuEventCreate, &reading->arrived, CU_EVENT_DISABLE_TIMING));
    TRY(DRIVER(cuMemHostAlloc, &reading->memory, reading->capacity, 0));
  }
  if (reading->under_way) TRY(DRIVER(cuStreamWaitEvent, device->queue, reading->arrived, CU_EVENT_WAIT_DEFAULT));
  reading->under_way = true;
  if (reading->bytes) TRY(copy_to_host(device, reading, from));
  return DRIVER(cuEventRecord, reading->arrived, device->queue);
}

sn_status reading_begin(backend_device *device, CUdeviceptr from, size_t bytes, backend_reading **reading) {
  reading_pool *pool = pool_of(device);
  if (!pool) return SN_ERROR_MEMORY;
  size_t capacity = bytes > MOST_SPARE_BYTES ? bytes : SMALLEST_READING;
  while (capacity < bytes) capacity *= 2;
  backend_reading *made = take_spare(pool, capacity);
  if (!made) made = allocate_zeroed(1, sizeof *made);
  if (!made) return SN_ERROR_MEMORY;
  made->capacity = capacity;
  made->bytes = bytes;
  sn_status status = start_reading(device, made, from);
  if (status == SN_OK)
    *reading = made;
  else
    give_back(device, made);
  return status;
}

/* A reading that failed is ready, so that reading_end gets to report it. */
bool reading_ready(const backend_reading *reading) {
  return driver.cuEventQuery(reading->arrived) != CUDA_ERROR_NOT_READY;
}

sn_status reading_end(backend_device *device, backend_reading *reading, void *data) {
  sn_status status = data ? DRIVER(cuEventSynchronize, reading->arrived) : SN_OK;
  reading->under_way = !data;
  if (data && status == SN_OK) memcpy(data, reading->memory, reading->bytes);
  give_back(device, reading);
  return status;
}

sn_status transfer_download(backend_device *device, void *data, CUdeviceptr from, size_t bytes) {
  if (bytes > LARGEST_PINNED_DOWNLOAD) {
    TRY(DRIVER(cuMemcpyDtoHAsync, data, from, bytes, device->queue));
    return DRIVER(cuStreamSynchronize, device->queue);
  }
  backend_reading *reading = NULL;
  TRY(reading_begin(device, from, bytes, &reading));
  return reading_end(device, reading, data);
}
