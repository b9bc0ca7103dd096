#include "graph/backlog.h"

#include "base/thread_local.h"

/* A counted node is marked with the count's number, which is even and unique among threads, plus this. */
enum { COUNTED_IN_BYTES = 1 };

typedef struct {
  backlog total;
  uint64_t number; /* 0 until something is counted */
} tally;

static _Thread_local tally thread;

static tally *own_tally(void) { return found_once(&thread); }

backlog backlog_now(void) { return thread.total; }

void backlog_restart(void) { thread = (tally){0}; }

static inline void count(tally *own, const node *value, uint64_t mark, int change) {
  if (mark & COUNTED_IN_BYTES)
    own->total.bytes += change * node_bytes(value);
  else
    own->total.nodes += change;
}

static inline bool uncount(tally *own, node *value, uint64_t mark) {
  if ((mark & ~(uint64_t)COUNTED_IN_BYTES) != own->number) return false;
  atomic_store_explicit(&value->backlog_mark, 0, memory_order_relaxed);
  count(own, value, mark, -1);
  return true;
}

bool backlog_remove(node *value) {
  uint64_t mark = atomic_load_explicit(&value->backlog_mark, memory_order_relaxed);
  return mark && uncount(own_tally(), value, mark);
}

void backlog_add(node *value) {
  static atomic_uint_fast64_t last_number;
  tally *own = own_tally();
  uint64_t mark = atomic_load_explicit(&value->backlog_mark, memory_order_relaxed);
  if (mark) uncount(own, value, mark);
  if (!own->number) own->number = atomic_fetch_add_explicit(&last_number, 2, memory_order_relaxed) + 2;
  mark = own->number | (node_is_evaluated(value) ? COUNTED_IN_BYTES : 0);
  atomic_store_explicit(&value->backlog_mark, mark, memory_order_relaxed);
  count(own, value, mark, 1);
}
