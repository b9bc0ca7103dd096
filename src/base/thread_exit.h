/* Clean-ups for what a thread keeps in its own storage. */
#ifndef SINTER_BASE_THREAD_EXIT_H
#define SINTER_BASE_THREAD_EXIT_H

#include <stdbool.h>

/* Keep one in thread-local storage, zero at first. */
typedef struct thread_exit {
  void (*clean_up)(void); /* NULL while it is not listed */
  struct thread_exit *next;
} thread_exit;

/* False if the system has no room for it. */
bool thread_exit_add(thread_exit *hook, void (*clean_up)(void));

/* Has `clean_up` run once when this thread ends. The latest goes first, and one may ask for another. */
static inline bool at_thread_exit(thread_exit *hook, void (*clean_up)(void)) {
  return hook->clean_up || thread_exit_add(hook, clean_up);
}

#endif
