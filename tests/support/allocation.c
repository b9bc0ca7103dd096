#include "support/allocation.h"

#include <errno.h>
#include <stddef.h>

static _Thread_local long left = -1; /* negative for no limit */
static _Thread_local bool keeps_failing;

void allocation_fail_after(long allowed) { left = allowed; }

void allocation_run_out_after(long allowed) {
  left = allowed;
  keeps_failing = true;
}

bool allocation_has_failed(void) {
  bool failed = left < 0;
  left = -1;
  keeps_failing = false;
  return failed;
}

static bool fails(void) { return left >= 0 ? left-- == 0 : keeps_failing; }

#define WRAP(type, name, failure, parameters, arguments)                                                               \
  type __real_##name parameters;                                                                                       \
  type __wrap_##name parameters;                                                                                       \
  type __wrap_##name parameters { return fails() ? (failure) : __real_##name arguments; }

WRAP(void *, malloc, NULL, (size_t size), (size))
WRAP(void *, block_take, NULL, (size_t size), (size))
WRAP(void *, slot_take, NULL, (void *own, int use), (own, use))
WRAP(void *, calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, NULL, (void *memory, size_t size), (memory, size))
WRAP(int, posix_memalign, ENOMEM, (void **memory, size_t alignment, size_t size), (memory, alignment, size))
