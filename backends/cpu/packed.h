/* A bounded cache of weights in the form that a kernel wants. A copy is kept only once the same contents come a second
 * time, so training, whose weights change at every step, keeps none. */
#ifndef SINTER_CPU_PACKED_H
#define SINTER_CPU_PACKED_H

#include "base/cache.h"

enum { PACKED_MOST_BYTES = 256 << 20, SIGHTINGS_MOST_BYTES = 256 << 10, PACKED_FORM_WORDS = 14 };

typedef struct {
  const void *slot;
  int64_t form[PACKED_FORM_WORDS]; /* all that decides the packed bytes, given the slot's contents */
} packed_key;

typedef struct packed_copy packed_copy;

/* Start it with PACKED_CACHE. */
typedef struct {
  bounded_cache copies, sightings; /* the second has the contents that each key came with last */
  atomic_uint_fast64_t clock, copies_made;
} packed_cache;

#define PACKED_CACHE                                                                                                   \
  { .copies = BOUNDED_CACHE(PACKED_MOST_BYTES, 0), .sightings = BOUNDED_CACHE(SIGHTINGS_MOST_BYTES, 0) }

typedef struct {
  packed_key key;
  uint64_t contents; /* as in `bindings`; 0 keeps nothing */
  int64_t bytes;
  void (*pack)(void *context, void *to);
  void *context;
  /* For a copy that gains little: it is made only once the contents have come this many more times in a row, and all
   * with the same `occasion`. */
  uint64_t patience, occasion;
} packed_request;

/* The kept copy of the packed weights, or NULL. It stays valid until `*held`, which may be NULL, goes to cache_release.
 */
const void *packed_find(packed_cache *cache, const packed_request *request, packed_copy **held);
/* The packed weights: a kept copy, or else `scratch`, filled now. It cannot fail. They stay valid until `*held`, which
 * may be NULL, goes to cache_release. */
const void *packed_acquire(packed_cache *cache, const packed_request *request, void *scratch, packed_copy **held);
/* Drops what was made from a slot's memory. */
void packed_forget(packed_cache *cache, const void *slot);
void packed_clear(packed_cache *cache);

static inline int64_t packed_bytes(packed_cache *cache) { return cache->copies.bytes + cache->sightings.bytes; }

#endif
