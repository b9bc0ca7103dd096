#include "base/thread_exit.h"

#include <pthread.h>
#include <stddef.h>

static _Thread_local thread_exit *latest;
static pthread_key_t key;
static bool has_key;

static void run_all(void *unused) {
  (void)unused;
  while (latest) {
    thread_exit hook = *latest;
    latest->clean_up = NULL;
    latest = hook.next;
    hook.clean_up();
  }
}

static void make_key(void) { has_key = pthread_key_create(&key, run_all) == 0; }

bool thread_exit_add(thread_exit *hook, void (*clean_up)(void)) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, make_key);
  if (!has_key || pthread_setspecific(key, hook) != 0) return false;
  *hook = (thread_exit){clean_up, latest};
  latest = hook;
  return true;
}
