/* The one bounded cache of the project. It keeps whatever is slow to make and may be needed again: plans, a library's
 * descriptors, compiled kernels, packed weights.
 *
 * An entry is a struct of the user's with a key of any length, which is compared as bytes. Entries are reference
 * counted. When those that are listed pass the cache's budget of bytes, the ones used longest ago are evicted, and an
 * evicted entry lives on until its last user releases it. Any thread may make any call. A cache must outlive its
 * entries. */
#ifndef SINTER_BASE_CACHE_H
#define SINTER_BASE_CACHE_H

#include "base/error.h"

#include <pthread.h>
#include <stdatomic.h>

/* Entries of different kinds may share a cache, and never match each other. */
typedef struct {
  size_t size; /* of the user's struct */
  /* Optional. Frees what the struct holds. It runs at the last release, and never under the cache's lock. */
  void (*clear)(void *entry);
  /* Optional, for cache_acquire. Fills in an entry that starts as zeros, and adds to `*bytes` the memory that it holds
   * besides itself. After a failure `clear` still runs. No lock is held, so two threads may make the same entry at
   * once. */
  sn_status (*make)(void *context, const void *key, void *entry, int64_t *bytes);
} cache_kind;

typedef struct cache_header cache_header;

/* Start it with BOUNDED_CACHE. */
typedef struct {
  pthread_mutex_t lock;
  int64_t budget;
  size_t least_count;          /* this many of the latest entries stay, whatever their size */
  atomic_int_fast64_t bytes;   /* of all the entries that are alive, evicted or not, and of the table */
  atomic_uint_fast64_t misses; /* the entries that cache_acquire has made */
  /* Optional, and called under the lock. An entry for which it is true stays, since evicting it would free little. */
  bool (*is_needed)(const void *entry);

  cache_header **buckets, *newest, *oldest;
  size_t bucket_count, count;
  int64_t listed_bytes;
} bounded_cache;

#define BOUNDED_CACHE(budget_bytes, least)                                                                             \
  { .lock = PTHREAD_MUTEX_INITIALIZER, .budget = (budget_bytes), .least_count = (least) }

/* Finds the entry for a key, or makes and adds it. The caller releases it. */
sn_status cache_acquire(bounded_cache *cache, const cache_kind *kind, const void *key, size_t key_size, void *context,
                        void **entry);

/* The same in steps. These two return an entry that the caller releases, or NULL: the first if there is none, and the
 * second with the error set. A new entry is zeroed, and is not found until it is added. */
void *cache_find(bounded_cache *cache, const cache_kind *kind, const void *key, size_t key_size);
void *cache_entry_new(bounded_cache *cache, const cache_kind *kind, const void *key, size_t key_size);
/* Lists a new entry in place of any with its key. If memory runs out it is just not listed. */
void cache_add(void *entry);

/* Says how much memory the entry now holds besides itself and its key. Others may be evicted to make room. */
void cache_set_bytes(void *entry, int64_t bytes);
/* The entry's own copy of its key, aligned for any type. `key_size` is optional. */
const void *cache_key(const void *entry, size_t *key_size);
/* Returns the entry. */
void *cache_retain(void *entry);
/* NULL is fine. */
void cache_release(void *entry);

/* These two look at the entries of a kind: the first from the latest used, and the second from the one used longest
 * ago. The test is called under the cache's lock. */
typedef bool cache_test(const void *entry, const void *context);
void *cache_find_if(bounded_cache *cache, const cache_kind *kind, cache_test *fits, const void *context);
void cache_evict_if(bounded_cache *cache, const cache_kind *kind, cache_test *goes, const void *context);

/* Evicts every entry. Once they are all released the cache holds no memory. */
void cache_clear(bounded_cache *cache);

#endif
