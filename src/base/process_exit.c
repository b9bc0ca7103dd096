#include "base/process_exit.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

static void (*_Atomic chosen)(void);
static _Atomic pid_t process;

static void run(void) {
  if (process == getpid()) chosen();
}

#ifdef __GLIBC__
/* NOLINTBEGIN(bugprone-reserved-identifier): what the C library offers for the thread-local objects of C++ */
extern void *__dso_handle;
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *library);

static void run_as_destructor(void *unused) {
  (void)unused;
  run();
}

/* Exit runs the calling thread's own destructors before any handler, so that is the safe place for the main thread,
 * which nearly always calls it. */
static void watch_main_thread(void) {
  static _Thread_local bool asked;
  if (!asked && gettid() == getpid()) (void)__cxa_thread_atexit_impl(run_as_destructor, NULL, (void *)&__dso_handle);
  asked = true;
}
/* NOLINTEND(bugprone-reserved-identifier) */
#else
static void watch_main_thread(void) {}
#endif

/* For an exit from another thread, the handler is added again now and then, since the latest runs first. */
void settle_at_exit(void (*settle)(void)) {
  static _Atomic uint64_t calls;
  uint64_t before = calls++;
  if ((before & (before - 1)) == 0) {
    chosen = settle;
    if (!process) process = getpid();
    (void)atexit(run);
  }
  watch_main_thread();
}
