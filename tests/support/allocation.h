/* Failing one host allocation. For programs named test_out_of_memory.c, whose allocators the linker wraps. */
#ifndef SINTER_TESTS_ALLOCATION_H
#define SINTER_TESTS_ALLOCATION_H

#include <stdbool.h>

/* Lets this thread allocate `allowed` more times, then fails once. */
void allocation_fail_after(long allowed);
/* The same, but every later allocation fails too. */
void allocation_run_out_after(long allowed);
/* Ends either, and says whether the failure happened. */
bool allocation_has_failed(void);

#endif
