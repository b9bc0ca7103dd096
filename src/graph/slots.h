/* The table behind every handle. A handle is 64 bits: the upper half is the age of a slot, which rises each time the
 * slot is given back, and the lower half says where the slot is. A slot is never freed and always shows its present
 * age, so any number can safely be tested for being a live handle. The table grows to the most handles that are live at
 * once. */
#ifndef SINTER_GRAPH_SLOTS_H
#define SINTER_GRAPH_SLOTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

_Static_assert(sizeof(void *) == sizeof(uint64_t), "a handle is given out as a pointer");

enum { SLOT_CONTENT_BYTES = 72, SLOT_CHUNK_BITS = 16, SLOT_PLACE_MASK = (1 << SLOT_CHUNK_BITS) - 16 };

/* A slot's id is its handle plus one of these, so one comparison tests both the age and the use. */
typedef enum { SLOT_TENSOR = 0, SLOT_FREE = 2, SLOT_OBJECT = 4, SLOT_USE_MASK = 14 } slot_use;

typedef struct handle_slot {
  uint64_t id;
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

extern __attribute__((visibility("hidden"))) char *slot_chunks[1 << (32 - SLOT_CHUNK_BITS)];

/* The slot of a live handle of that use, or NULL for any other number. Neither load can race with a store while the
 * handle is live, so they are plain ones, which the compiler merges where an op looks at one handle several times. */
static inline handle_slot *slot_find(const void *handle, slot_use use) {
  uint64_t id = (uintptr_t)handle;
  char *chunk = slot_chunks[(uint32_t)id >> SLOT_CHUNK_BITS];
  if (__builtin_expect(!chunk, 0)) return NULL;
  handle_slot *slot = (handle_slot *)(chunk + (id & SLOT_PLACE_MASK));
  return __builtin_expect(slot->id == id + use, 1) ? slot : NULL;
}

static inline void *slot_handle(const handle_slot *slot) {
  /* NOLINTNEXTLINE(performance-no-int-to-ptr): a handle is a number, and is never followed */
  return (void *)(uintptr_t)(slot->id & ~(uint64_t)SLOT_USE_MASK);
}

/* Whether the pointer is or once was a handle, rather than an address: handles are odd. */
static inline bool is_handle(const void *pointer) { return (uintptr_t)pointer & 1; }

/* The free slots of one thread. It starts as zero, and must be thread-local. */
typedef struct {
  handle_slot *first;
  size_t count;
  size_t most; /* zero unless the thread's exit is hooked */
} slot_list;

/* NULL if memory runs out. Sets no error. */
handle_slot *slot_take(slot_list *own, slot_use use);
/* Ends its handle. Any thread may give it back. */
void slot_give_back(slot_list *own, handle_slot *slot);
size_t slots_in_use(void);

#endif
