/* The table behind every handle. A handle is 64 bits: the upper half is the age of a slot, which rises each time the
 * slot is given back, and the lower half says where the slot is. A slot is never freed and always shows its present
 * age, so any number can safely be tested for being a live handle. The table grows to the most handles that are live at
 * once. */
#ifndef SINTER_GRAPH_SLOTS_H
#define SINTER_GRAPH_SLOTS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

_Static_assert(sizeof(void *) == sizeof(uint64_t), "a handle is given out as a pointer");

enum { SLOT_CONTENT_BYTES = 72, SLOT_CHUNK_BITS = 16 };

/* The low bits of a slot's id. A live slot's id is its handle. All are odd, so that no handle equals an address. */
typedef enum { SLOT_TENSOR = 1, SLOT_FREE = 3, SLOT_OBJECT = 5, SLOT_USE_MASK = 15 } slot_use;

typedef struct handle_slot {
  _Atomic uint64_t id;
  union {
    unsigned char content[SLOT_CONTENT_BYTES]; /* a tensor lies here, which spares it an allocation and a load */
    struct {
      const char *kind;
      void *object;
    };
    struct {
      struct handle_slot *next_free;
      struct handle_slot *next_batch; /* these two in the first slot of a batch that no thread has */
      size_t batch_size;
    };
  };
} handle_slot;

extern __attribute__((visibility("hidden"))) _Atomic(char *) slot_chunks[1 << (32 - SLOT_CHUNK_BITS)];

/* The slot of a live handle of that use, or NULL for any other number. */
static inline handle_slot *slot_find(const void *handle, slot_use use) {
  uint64_t id = (uintptr_t)handle;
  char *chunk = atomic_load_explicit(&slot_chunks[(uint32_t)id >> SLOT_CHUNK_BITS], memory_order_acquire);
  if (__builtin_expect(!chunk || (id & SLOT_USE_MASK) != use, 0)) return NULL;
  handle_slot *slot = (handle_slot *)(chunk + (uint16_t)id - use);
  return __builtin_expect(atomic_load_explicit(&slot->id, memory_order_relaxed) == id, 1) ? slot : NULL;
}

static inline void *slot_handle(const handle_slot *slot) {
  /* NOLINTNEXTLINE(performance-no-int-to-ptr): a handle is a number, and is never followed */
  return (void *)(uintptr_t)atomic_load_explicit(&slot->id, memory_order_relaxed);
}

/* Whether the pointer is or once was a handle, rather than an address. */
static inline bool is_handle(const void *pointer) { return (uintptr_t)pointer & 1; }

/* NULL if memory runs out. Sets no error. */
handle_slot *slot_take(slot_use use);
/* Ends its handle. Any thread may give it back. */
void slot_give_back(handle_slot *slot);
size_t slots_in_use(void);

#endif
