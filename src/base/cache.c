/* A hash table with chains, whose entries are also in a list by the time of their last use. */
#include "base/cache.h"

#include "base/hash.h"
#include "base/memory.h"

struct cache_header {
  bounded_cache *cache;
  const cache_kind *kind;
  uint64_t hash;
  size_t key_size;
  atomic_long references;
  /* Under the cache's lock. */
  int64_t bytes;
  bool listed;
  cache_header *next, *newer, *older; /* `next` is in its bucket, or among those evicted together */
  max_align_t body[];                 /* the user's struct, then the key */
};

enum { FIRST_BUCKETS = 64 };

static cache_header *header_of(const void *entry) {
  return (cache_header *)((const char *)entry - offsetof(cache_header, body));
}

static size_t key_offset(const cache_kind *kind) { return (size_t)round_up((int64_t)kind->size, sizeof(max_align_t)); }
static void *key_of(const cache_header *header) { return (char *)header->body + key_offset(header->kind); }
static size_t own_size(const cache_kind *kind, size_t key_size) {
  return sizeof(cache_header) + key_offset(kind) + key_size;
}

const void *cache_key(const void *entry, size_t *key_size) {
  if (key_size) *key_size = header_of(entry)->key_size;
  return key_of(header_of(entry));
}

void *cache_retain(void *entry) {
  atomic_fetch_add_explicit(&header_of(entry)->references, 1, memory_order_relaxed);
  return entry;
}

void cache_release(void *entry) {
  cache_header *header = entry ? header_of(entry) : NULL;
  if (!header || atomic_fetch_sub_explicit(&header->references, 1, memory_order_acq_rel) != 1) return;
  header->cache->bytes -= header->bytes;
  if (header->kind->clear) header->kind->clear(entry);
  free(header);
}

static cache_header **bucket_of(const bounded_cache *cache, uint64_t hash) {
  return &cache->buckets[hash & (cache->bucket_count - 1)];
}

static void unlink_by_age(bounded_cache *cache, const cache_header *header) {
  *(header->newer ? &header->newer->older : &cache->newest) = header->older;
  *(header->older ? &header->older->newer : &cache->oldest) = header->newer;
}

static void link_as_newest(bounded_cache *cache, cache_header *header) {
  header->newer = NULL;
  header->older = cache->newest;
  *(cache->newest ? &cache->newest->newer : &cache->oldest) = header;
  cache->newest = header;
}

/* Moves the cache's reference to the chain `*evicted`, which unlock_and_release lets go. */
static void evict(bounded_cache *cache, cache_header *header, cache_header **evicted) {
  cache_header **link = bucket_of(cache, header->hash);
  while (*link != header) link = &(*link)->next;
  *link = header->next;
  unlink_by_age(cache, header);
  cache->count--;
  cache->listed_bytes -= header->bytes;
  header->listed = false;
  header->next = *evicted;
  *evicted = header;
}

/* It stops at an entry that is needed, which keeps it quick when they all are. The next call starts past that one. */
static void evict_to_budget(bounded_cache *cache, cache_header **evicted) {
  while (cache->oldest && cache->listed_bytes > cache->budget && cache->count > cache->least_count) {
    cache_header *oldest = cache->oldest;
    if (cache->is_needed && cache->is_needed(oldest->body)) {
      unlink_by_age(cache, oldest);
      link_as_newest(cache, oldest);
      return;
    }
    evict(cache, oldest, evicted);
  }
}

static void unlock_and_release(bounded_cache *cache, cache_header *evicted) {
  evict_to_budget(cache, &evicted);
  pthread_mutex_unlock(&cache->lock);
  while (evicted) {
    cache_header *gone = evicted;
    evicted = gone->next;
    cache_release(gone->body);
  }
}

static cache_header *look_up(const bounded_cache *cache, const cache_kind *kind, uint64_t hash, const void *key,
                             size_t key_size) {
  cache_header *header = cache->buckets ? *bucket_of(cache, hash) : NULL;
  while (header && (header->hash != hash || header->kind != kind || header->key_size != key_size ||
                    memcmp(key_of(header), key, key_size) != 0))
    header = header->next;
  return header;
}

/* `header` may be NULL. */
static void *use_and_unlock(bounded_cache *cache, cache_header *header) {
  if (header && header != cache->newest) {
    unlink_by_age(cache, header);
    link_as_newest(cache, header);
  }
  void *entry = header ? cache_retain(header->body) : NULL;
  pthread_mutex_unlock(&cache->lock);
  return entry;
}

void *cache_find(bounded_cache *cache, const cache_kind *kind, const void *key, size_t key_size) {
  uint64_t hash = hash_bytes(0, key, key_size);
  pthread_mutex_lock(&cache->lock);
  return use_and_unlock(cache, look_up(cache, kind, hash, key, key_size));
}

void *cache_find_if(bounded_cache *cache, const cache_kind *kind, cache_test *fits, const void *context) {
  pthread_mutex_lock(&cache->lock);
  cache_header *header = cache->newest;
  while (header && (header->kind != kind || !fits(header->body, context))) header = header->older;
  return use_and_unlock(cache, header);
}

void *cache_entry_new(bounded_cache *cache, const cache_kind *kind, const void *key, size_t key_size) {
  cache_header *header = allocate(1, own_size(kind, key_size));
  if (!header) return NULL;
  *header = (cache_header){.cache = cache,
                           .kind = kind,
                           .hash = hash_bytes(0, key, key_size),
                           .key_size = key_size,
                           .references = 1,
                           .bytes = (int64_t)own_size(kind, key_size)};
  memcpy(key_of(header), key, key_size);
  cache->bytes += header->bytes;
  return memset(header->body, 0, kind->size);
}

static void set_buckets(bounded_cache *cache, cache_header **buckets, size_t count) {
  free((void *)cache->buckets);
  cache->bytes += ((int64_t)count - (int64_t)cache->bucket_count) * (int64_t)sizeof(void *);
  cache->buckets = buckets;
  cache->bucket_count = count;
}

/* Without the memory for more buckets, the chains get longer. */
static void grow_buckets(bounded_cache *cache) {
  size_t count = cache->bucket_count ? 2 * cache->bucket_count : FIRST_BUCKETS;
  cache_header **buckets = (cache_header **)calloc(count, sizeof(void *));
  if (!buckets) return;
  set_buckets(cache, buckets, count);
  for (cache_header *header = cache->oldest; header; header = header->newer) {
    header->next = *bucket_of(cache, header->hash);
    *bucket_of(cache, header->hash) = header;
  }
}

void cache_add(void *entry) {
  cache_header *header = header_of(entry), *evicted = NULL;
  bounded_cache *cache = header->cache;
  pthread_mutex_lock(&cache->lock);
  cache_header *same = look_up(cache, header->kind, header->hash, key_of(header), header->key_size);
  if (same) evict(cache, same, &evicted);
  if (cache->count == cache->bucket_count) grow_buckets(cache);
  if (cache->buckets) {
    cache_retain(entry);
    header->listed = true;
    header->next = *bucket_of(cache, header->hash);
    *bucket_of(cache, header->hash) = header;
    link_as_newest(cache, header);
    cache->count++;
    cache->listed_bytes += header->bytes;
  }
  unlock_and_release(cache, evicted);
}

void cache_set_bytes(void *entry, int64_t bytes) {
  cache_header *header = header_of(entry);
  bounded_cache *cache = header->cache;
  pthread_mutex_lock(&cache->lock);
  int64_t growth = (int64_t)own_size(header->kind, header->key_size) + bytes - header->bytes;
  header->bytes += growth;
  cache->bytes += growth;
  if (header->listed) cache->listed_bytes += growth;
  unlock_and_release(cache, NULL);
}

sn_status cache_acquire(bounded_cache *cache, const cache_kind *kind, const void *key, size_t key_size, void *context,
                        void **entry) {
  void *found = cache_find(cache, kind, key, key_size);
  if (!found) {
    if (!(found = cache_entry_new(cache, kind, key, key_size))) return SN_ERROR_MEMORY;
    cache->misses++;
    int64_t bytes = 0;
    sn_status status = kind->make ? kind->make(context, cache_key(found, NULL), found, &bytes) : SN_OK;
    if (status != SN_OK) {
      cache_release(found);
      return status;
    }
    cache_set_bytes(found, bytes);
    cache_add(found);
  }
  *entry = found;
  return SN_OK;
}

void cache_evict_if(bounded_cache *cache, const cache_kind *kind, cache_test *goes, const void *context) {
  cache_header *evicted = NULL;
  pthread_mutex_lock(&cache->lock);
  for (cache_header *header = cache->oldest, *newer; header; header = newer) {
    newer = header->newer;
    if (header->kind == kind && goes(header->body, context)) evict(cache, header, &evicted);
  }
  unlock_and_release(cache, evicted);
}

void cache_clear(bounded_cache *cache) {
  cache_header *evicted = NULL;
  pthread_mutex_lock(&cache->lock);
  while (cache->oldest) evict(cache, cache->oldest, &evicted);
  set_buckets(cache, NULL, 0);
  unlock_and_release(cache, evicted);
}
