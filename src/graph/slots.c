/* Each thread keeps a list of free slots, so taking one and giving it back need no lock. Threads trade slots in batches
 * through a common stack, since one thread may make the handles that another releases. */
#include "graph/slots.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { CHUNK_BYTES = 1 << SLOT_CHUNK_BITS, CHUNK_SLOTS = CHUNK_BYTES / sizeof(handle_slot) };
enum { MOST_CHUNKS = sizeof slot_chunks / sizeof *slot_chunks, MOST_KEPT = 4 * CHUNK_SLOTS };
#define ONE_AGE ((uint64_t)1 << 32)

_Static_assert(sizeof(handle_slot) % 16 == 0, "a slot's place leaves the low bits of its id free");

char *slot_chunks[MOST_CHUNKS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the next two */
static size_t chunk_count;
static handle_slot *batches;

static pthread_key_t exit_key;
static bool has_exit_key;

static void take_lock(void) { pthread_mutex_lock(&lock); }
static void drop_lock(void) { pthread_mutex_unlock(&lock); }

/* Hands the slots after the first `kept` to the other threads. */
static void share_surplus(slot_list *own, size_t kept) {
  if (own->count <= kept) return;
  handle_slot **link = &own->first;
  for (size_t i = 0; i < kept; i++) link = &(*link)->next_free;
  handle_slot *batch = *link;
  *link = NULL;
  batch->batch_size = own->count - kept;
  own->count = kept;
  take_lock();
  batch->next_batch = batches;
  batches = batch;
  drop_lock();
}

static void on_thread_exit(void *own) {
  ((slot_list *)own)->most = 0;
  share_surplus(own, 0);
}

static void start_process(void) {
  has_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
  (void)pthread_atfork(take_lock, drop_lock, drop_lock);
}

static void hook_thread_exit(slot_list *own) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start_process);
  if (has_exit_key && pthread_setspecific(exit_key, own) == 0) own->most = MOST_KEPT;
}

static char *allocate_chunk(void) {
#ifdef __SANITIZE_ADDRESS__
  /* LeakSanitizer does not look into mapped memory, so it reports what an unreleased handle holds. */
  void *mapped = mmap(NULL, CHUNK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return mapped == MAP_FAILED ? NULL : mapped;
#else
  return calloc(1, CHUNK_BYTES);
#endif
}

/* Under the lock. */
static handle_slot *new_batch(void) {
  handle_slot *slots = chunk_count < MOST_CHUNKS ? (handle_slot *)allocate_chunk() : NULL;
  if (!slots) return NULL;
  for (size_t i = 0; i < CHUNK_SLOTS; i++) {
    slots[i].id = ONE_AGE + chunk_count * CHUNK_BYTES + i * sizeof *slots + 1 + SLOT_FREE;
    slots[i].next_free = i + 1 < CHUNK_SLOTS ? &slots[i + 1] : NULL;
  }
  slots->batch_size = CHUNK_SLOTS;
  slot_chunks[chunk_count++] = (char *)slots;
  return slots;
}

/* Atomic for the sake of slots_in_use, which reads the slots of all threads. */
static void set_id(handle_slot *slot, uint64_t id) { __atomic_store_n(&slot->id, id, __ATOMIC_RELAXED); }

static inline handle_slot *take_first(slot_list *own, slot_use use) {
  handle_slot *slot = own->first;
  own->first = slot->next_free;
  own->count--;
  set_id(slot, slot->id - SLOT_FREE + use);
  return slot;
}

__attribute__((noinline)) static handle_slot *refill_and_take(slot_list *own, slot_use use) {
  if (!own->most) hook_thread_exit(own);
  take_lock();
  own->first = batches ? batches : new_batch();
  if (batches) batches = batches->next_batch;
  drop_lock();
  if (!own->first) return NULL;
  own->count = own->first->batch_size;
  return take_first(own, use);
}

handle_slot *slot_take(slot_list *own, slot_use use) {
  return own->first ? take_first(own, use) : refill_and_take(own, use);
}

__attribute__((noinline)) static void trim(slot_list *own) {
  if (!own->most) hook_thread_exit(own);
  share_surplus(own, own->most / 2);
}

void slot_give_back(slot_list *own, handle_slot *slot) {
  uint64_t id = (slot->id & ~(uint64_t)SLOT_USE_MASK) + ONE_AGE;
  set_id(slot, id + SLOT_FREE);
  /* After four billion uses the age has no new value left, and the slot is never used again. */
  if (id < ONE_AGE) return;
  slot->next_free = own->first;
  own->first = slot;
  if (++own->count > own->most) trim(own);
}

size_t slots_in_use(void) {
  size_t count = 0;
  take_lock();
  for (size_t chunk = 0; chunk < chunk_count; chunk++) {
    const handle_slot *slots = (const handle_slot *)slot_chunks[chunk];
    for (size_t i = 0; i < CHUNK_SLOTS; i++)
      count += (__atomic_load_n(&slots[i].id, __ATOMIC_RELAXED) & SLOT_USE_MASK) != SLOT_FREE;
  }
  drop_lock();
  return count;
}
