/* Thread-local storage on hot paths. */
#ifndef SINTER_BASE_THREAD_LOCAL_H
#define SINTER_BASE_THREAD_LOCAL_H

/* Returns the address of a thread-local. The compiler would otherwise find it again for each use. */
static inline void *found_once(void *address) {
  __asm__("" : "+r"(address));
  return address;
}

#endif
