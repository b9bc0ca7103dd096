/* A bounded cache of weights in the form that a kernel wants. A copy is kept only once the same contents come a second
 * time, so training, whose weights change at every step, keeps none. */
#ifndef SINTER_CPU_PACKED_H
#define SINTER_CPU_PACKED_H

#include "base/error.h"

#include <pthread.h>
#include <stdatomic.h>

enum { PACKED_ENTRIES = 512, PACKED_MOST_BYTES = 256 << 20, PACKED_FORM_WORDS = 12 };

typedef struct {
  const void *slot;
  int64_t form[PACKED_FORM_WORDS]; /* all that decides the packed bytes, given the slot's contents */
} packed_key;

typedef struct packed_copy packed_copy;

typedef struct {
  packed_key key;
  uint64_t contents, last_use;
  packed_copy *copy; /* NULL if the contents have only been seen */
} packed_entry;

/* Zero-initialized but for `lock`, it is empty. */
typedef struct {
  pthread_mutex_t lock;
  int64_t bytes;
  uint64_t clock;
  atomic_uint_fast64_t copies_made;
  int count;
  packed_entry entries[PACKED_ENTRIES];
} packed_cache;

typedef struct {
  packed_key key;
  uint64_t contents; /* as in `bindings`; 0 keeps nothing */
  int64_t bytes;
  void (*pack)(void *context, void *to);
  void *context;
} packed_request;

/* The packed weights: a kept copy, or else `scratch`, filled now. It cannot fail. They stay valid until `*held`, which
 * may be NULL, goes to packed_release. */
const void *packed_acquire(packed_cache *cache, const packed_request *request, void *scratch, packed_copy **held);
void packed_release(packed_copy *held);
/* Drops what was made from a slot's memory, or with NULL everything. */
void packed_forget(packed_cache *cache, const void *slot);

#endif
