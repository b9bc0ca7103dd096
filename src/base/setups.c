#include "base/setups.h"

#include "base/hash.h"
#include "base/memory.h"

struct setup_entry {
  setup_entry *older;
  const setup_kind *kind;
  uint64_t hash;
  atomic_int references;
  max_align_t bytes[]; /* the set-up, then its key */
};

static unsigned char *key_of(setup_entry *entry) { return (unsigned char *)entry->bytes + entry->kind->size; }

static void release_entry(setup_entry *entry) {
  if (atomic_fetch_sub_explicit(&entry->references, 1, memory_order_acq_rel) != 1) return;
  entry->kind->clear(entry->bytes);
  free(entry);
}

void setup_release(void *setup) {
  if (setup) release_entry((setup_entry *)((char *)setup - offsetof(setup_entry, bytes)));
}

/* Unlinks the entry for `key`. If there is none and the cache is full, evicts the one used longest ago. */
static setup_entry *take(setup_cache *cache, const setup_kind *kind, const void *key, uint64_t hash) {
  size_t place = 1;
  for (setup_entry **link = &cache->newest; *link; link = &(*link)->older, place++) {
    setup_entry *entry = *link;
    bool found = entry->hash == hash && entry->kind == kind && memcmp(key_of(entry), key, kind->key_size) == 0;
    if (!found && place < SETUP_CACHE_CAPACITY) continue;
    *link = entry->older;
    if (found) return entry;
    release_entry(entry);
    break;
  }
  return NULL;
}

static sn_status make(const setup_kind *kind, const void *key, uint64_t hash, void *context, setup_entry **made) {
  setup_entry *entry = allocate_zeroed(1, sizeof *entry + kind->size + kind->key_size);
  if (!entry) return SN_ERROR_MEMORY;
  entry->kind = kind;
  entry->hash = hash;
  atomic_init(&entry->references, 1);
  memcpy(key_of(entry), key, kind->key_size);
  sn_status status = kind->make(context, key, entry->bytes);
  if (status == SN_OK)
    *made = entry;
  else
    release_entry(entry);
  return status;
}

sn_status setup_acquire(setup_cache *cache, const setup_kind *kind, const void *key, void *context, void **setup) {
  uint64_t hash = hash_bytes(0, key, kind->key_size);
  sn_status status = SN_OK;
  pthread_mutex_lock(&cache->lock);
  setup_entry *entry = take(cache, kind, key, hash);
  if (!entry) {
    atomic_fetch_add_explicit(&cache->misses, 1, memory_order_relaxed);
    status = make(kind, key, hash, context, &entry);
  }
  if (entry) {
    entry->older = cache->newest;
    cache->newest = entry;
    atomic_fetch_add_explicit(&entry->references, 1, memory_order_relaxed);
    *setup = entry->bytes;
  }
  pthread_mutex_unlock(&cache->lock);
  return status;
}

void setup_cache_clear(setup_cache *cache) {
  pthread_mutex_lock(&cache->lock);
  while (cache->newest) {
    setup_entry *entry = cache->newest;
    cache->newest = entry->older;
    release_entry(entry);
  }
  pthread_mutex_unlock(&cache->lock);
}
