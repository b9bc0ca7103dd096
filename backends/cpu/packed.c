#include "cpu/packed.h"

#include "cpu/device.h"

#include <stdlib.h>
#include <string.h>

struct packed_copy {
  atomic_long references;
  int64_t bytes;
  _Alignas(MEMORY_ALIGNMENT) char data[];
};

void packed_release(packed_copy *held) {
  if (held && atomic_fetch_sub_explicit(&held->references, 1, memory_order_acq_rel) == 1) free(held);
}

static void drop_copy(packed_cache *cache, packed_entry *entry) {
  if (entry->copy) cache->bytes -= entry->copy->bytes;
  packed_release(entry->copy);
  entry->copy = NULL;
}

static packed_entry *find(packed_cache *cache, const packed_key *key) {
  for (packed_entry *entry = cache->entries; entry < cache->entries + cache->count; entry++)
    if (entry->key.slot == key->slot && memcmp(entry->key.form, key->form, sizeof key->form) == 0) return entry;
  return NULL;
}

/* The least recently used entry; with `filled`, of those that have a copy. */
static packed_entry *oldest(packed_cache *cache, bool filled) {
  packed_entry *found = NULL;
  for (packed_entry *entry = cache->entries; entry < cache->entries + cache->count; entry++)
    if ((entry->copy || !filled) && (!found || entry->last_use < found->last_use)) found = entry;
  return found;
}

/* Only copies that have lain idle since `before` give way, so a model that outgrows the cache keeps its first layers
 * and does not evict each one just before it is wanted. */
static bool make_room(packed_cache *cache, int64_t bytes, uint64_t before) {
  while (bytes <= PACKED_MOST_BYTES && cache->bytes + bytes > PACKED_MOST_BYTES) {
    packed_entry *idle = oldest(cache, true);
    if (!idle || idle->last_use > before) return false;
    drop_copy(cache, idle);
  }
  return bytes <= PACKED_MOST_BYTES;
}

/* Notes the request. Gives the copy if there is one, and otherwise returns whether to make one. */
static bool look_up(packed_cache *cache, const packed_request *request, packed_copy **held) {
  packed_entry *entry = find(cache, &request->key);
  if (!entry || entry->contents != request->contents) {
    if (!entry) entry = cache->count < PACKED_ENTRIES ? &cache->entries[cache->count++] : oldest(cache, false);
    drop_copy(cache, entry);
    *entry = (packed_entry){request->key, request->contents, ++cache->clock, NULL};
    return false;
  }
  uint64_t before = entry->last_use;
  entry->last_use = ++cache->clock;
  *held = entry->copy;
  if (*held) atomic_fetch_add_explicit(&(*held)->references, 1, memory_order_relaxed);
  return !*held && make_room(cache, request->bytes, before);
}

/* Other threads may have changed the cache while the copy was made. */
static void keep(packed_cache *cache, const packed_request *request, packed_copy *made) {
  pthread_mutex_lock(&cache->lock);
  packed_entry *entry = find(cache, &request->key);
  if (entry && entry->contents == request->contents && !entry->copy && make_room(cache, made->bytes, 0)) {
    atomic_fetch_add_explicit(&made->references, 1, memory_order_relaxed);
    entry->copy = made;
    cache->bytes += made->bytes;
  }
  pthread_mutex_unlock(&cache->lock);
  atomic_fetch_add_explicit(&cache->copies_made, 1, memory_order_relaxed);
}

const void *packed_acquire(packed_cache *cache, const packed_request *request, void *scratch, packed_copy **held) {
  *held = NULL;
  pthread_mutex_lock(&cache->lock);
  bool wanted = request->contents && look_up(cache, request, held);
  pthread_mutex_unlock(&cache->lock);
  if (*held) return (*held)->data;
  packed_copy *made = wanted ? cpu_memory((int64_t)sizeof *made + request->bytes) : NULL;
  request->pack(request->context, made ? made->data : scratch);
  if (!made) return scratch;
  atomic_init(&made->references, 1);
  made->bytes = request->bytes;
  keep(cache, request, made);
  *held = made;
  return made->data;
}

void packed_forget(packed_cache *cache, const void *slot) {
  pthread_mutex_lock(&cache->lock);
  for (int i = cache->count - 1; i >= 0; i--) {
    if (slot && cache->entries[i].key.slot != slot) continue;
    drop_copy(cache, &cache->entries[i]);
    cache->entries[i] = cache->entries[--cache->count];
    cache->entries[cache->count].copy = NULL;
  }
  pthread_mutex_unlock(&cache->lock);
}
