#include "cpu/packed.h"

#include "cpu/device.h"

/* More than the cache counts for an entry's header and key, and for growing its table. */
enum { BOOKKEEPING_BYTES = 64 << 10 };

struct packed_copy {
  uint64_t contents;
  atomic_uint_fast64_t last_use;
  int64_t bytes;
  void *data;
};

typedef struct {
  atomic_uint_fast64_t contents, occasion, repeats, last_use;
} sighting;

static void free_copy(void *entry) { free(((packed_copy *)entry)->data); }

static const cache_kind copy_kind = {.size = sizeof(packed_copy), .clear = free_copy};
static const cache_kind sighting_kind = {.size = sizeof(sighting)};

static bool is_same(const void *entry, const void *other) { return entry == other; }

/* A copy of other contents can never serve again, so it is dropped. */
static packed_copy *find_copy(packed_cache *cache, const packed_request *request, uint64_t now) {
  packed_copy *copy = cache_find(&cache->copies, &copy_kind, &request->key, sizeof request->key);
  if (!copy) return NULL;
  copy->last_use = now;
  if (copy->contents == request->contents) return copy;
  cache_evict_if(&cache->copies, &copy_kind, is_same, copy);
  cache_release(copy);
  return NULL;
}

/* Notes the request. Returns when the same contents came last, or 0 if they have not come often enough. */
static uint64_t note_sighting(packed_cache *cache, const packed_request *request, uint64_t now) {
  void *found = NULL;
  if (cache_acquire(&cache->sightings, &sighting_kind, &request->key, sizeof request->key, NULL, &found) != SN_OK)
    return 0;
  sighting *seen = found;
  const uint64_t before = atomic_exchange(&seen->last_use, now);
  const bool same = atomic_exchange(&seen->contents, request->contents) == request->contents;
  const bool repeated = atomic_exchange(&seen->occasion, request->occasion) == request->occasion && same;
  if (!repeated) seen->repeats = 0;
  const bool is_due = repeated && seen->repeats++ >= request->patience;
  cache_release(seen);
  return is_due ? before : 0;
}

typedef struct {
  uint64_t before;
  int64_t *missing; /* bytes */
} shortage;

static bool gives_way(const void *entry, const void *context) {
  const packed_copy *copy = entry;
  const shortage *need = context;
  if (*need->missing <= 0 || copy->last_use > need->before) return false;
  *need->missing -= copy->bytes;
  return true;
}

/* Only copies that have lain idle since `before` give way, so a model that outgrows the cache keeps its first layers
 * and does not evict each one just before it is wanted. */
static bool make_room(packed_cache *cache, int64_t bytes, uint64_t before) {
  if (bytes + BOOKKEEPING_BYTES > PACKED_MOST_BYTES) return false;
  int64_t missing = cache->copies.bytes + bytes + BOOKKEEPING_BYTES - PACKED_MOST_BYTES;
  if (missing > 0) cache_evict_if(&cache->copies, &copy_kind, gives_way, &(shortage){before, &missing});
  return missing <= 0;
}

/* NULL if memory runs out. */
static packed_copy *make_copy(packed_cache *cache, const packed_request *request, uint64_t now) {
  packed_copy *copy = cache_entry_new(&cache->copies, &copy_kind, &request->key, sizeof request->key);
  if (!copy || !(copy->data = cpu_memory(request->bytes))) {
    cache_release(copy);
    return NULL;
  }
  copy->contents = request->contents, copy->bytes = request->bytes;
  copy->last_use = now;
  cache_set_bytes(copy, request->bytes);
  request->pack(request->context, copy->data);
  cache_add(copy);
  cache->copies_made++;
  return copy;
}

static packed_copy *find_or_make_copy(packed_cache *cache, const packed_request *request) {
  const uint64_t now = ++cache->clock;
  packed_copy *copy = find_copy(cache, request, now);
  if (copy) return copy;
  const uint64_t before = note_sighting(cache, request, now);
  return before && make_room(cache, request->bytes, before) ? make_copy(cache, request, now) : NULL;
}

const void *packed_find(packed_cache *cache, const packed_request *request, packed_copy **held) {
  *held = request->contents ? find_or_make_copy(cache, request) : NULL;
  return *held ? (*held)->data : NULL;
}

const void *packed_acquire(packed_cache *cache, const packed_request *request, void *scratch, packed_copy **held) {
  const void *kept = packed_find(cache, request, held);
  if (kept) return kept;
  request->pack(request->context, scratch);
  return scratch;
}

static bool is_from_slot(const void *entry, const void *slot) {
  return ((const packed_key *)cache_key(entry, NULL))->slot == slot;
}

void packed_forget(packed_cache *cache, const void *slot) {
  cache_evict_if(&cache->copies, &copy_kind, is_from_slot, slot);
  cache_evict_if(&cache->sightings, &sighting_kind, is_from_slot, slot);
}

void packed_clear(packed_cache *cache) {
  cache_clear(&cache->copies);
  cache_clear(&cache->sightings);
}
