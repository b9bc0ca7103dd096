#include "graph/backlog.h"

/* A counted node is marked with the count's number, which is even and unique among threads, plus this. */
enum { COUNTED_IN_BYTES = 1 };

static _Thread_local struct {
  backlog total;
  uint64_t number; /* 0 until something is counted */
} thread;

backlog backlog_now(void) { return thread.total; }

void backlog_restart(void) {
  thread.total = (backlog){0};
  thread.number = 0;
}

static void count(const node *value, uint64_t mark, int change) {
  if (mark & COUNTED_IN_BYTES)
    thread.total.bytes += change * node_bytes(value);
  else
    thread.total.nodes += change;
}

bool backlog_remove(node *value) {
  uint64_t mark = atomic_load_explicit(&value->backlog_mark, memory_order_relaxed);
  if (!mark || (mark & ~(uint64_t)COUNTED_IN_BYTES) != thread.number) return false;
  atomic_store_explicit(&value->backlog_mark, 0, memory_order_relaxed);
  count(value, mark, -1);
  return true;
}

void backlog_add(node *value) {
  static atomic_uint_fast64_t last_number;
  backlog_remove(value);
  if (!thread.number) thread.number = atomic_fetch_add_explicit(&last_number, 2, memory_order_relaxed) + 2;
  uint64_t mark = thread.number | (node_is_evaluated(value) ? COUNTED_IN_BYTES : 0);
  atomic_store_explicit(&value->backlog_mark, mark, memory_order_relaxed);
  count(value, mark, 1);
}
