/* A bounded cache of what a maker's library takes long to set up: descriptors, chosen algorithms, generated code.
 * Programs share its entries, and an entry that is evicted lives on until its last user releases it. */
#ifndef SINTER_BASE_SETUPS_H
#define SINTER_BASE_SETUPS_H

#include "base/error.h"

#include <pthread.h>
#include <stdatomic.h>

/* A kind of set-up: a struct of `size` bytes, made from a key of `key_size` bytes that has no padding. */
typedef struct {
  size_t key_size, size;
  /* `setup` starts as zeros. After a failure `clear` still runs. */
  sn_status (*make)(void *context, const void *key, void *setup);
  void (*clear)(void *setup);
} setup_kind;

typedef struct setup_entry setup_entry;

/* Zero-initialized but for `lock`, it is empty. */
typedef struct {
  pthread_mutex_t lock;
  setup_entry *newest;
  atomic_uint_fast64_t misses;
} setup_cache;

enum { SETUP_CACHE_CAPACITY = 1024 };

/* Finds or makes the set-up for `key`. `make` runs under the cache's lock. */
sn_status setup_acquire(setup_cache *cache, const setup_kind *kind, const void *key, void *context, void **setup);
/* NULL is fine. */
void setup_release(void *setup);
/* Evicts every entry. */
void setup_cache_clear(setup_cache *cache);

#endif
