/* Host allocation that sets the error, and growable arrays. Everything here is released with free(). */
#ifndef SINTER_BASE_MEMORY_H
#define SINTER_BASE_MEMORY_H

#include "base/error.h"

#include <stdlib.h>

/* NULL, with the error set, if memory runs out or the size overflows. A size of zero still gives a pointer. */
void *allocate(size_t count, size_t size);
void *allocate_zeroed(size_t count, size_t size);
void *duplicate(const void *source, size_t count, size_t size);

/* Sets the error and returns NULL. */
void *out_of_memory(size_t count, size_t size);

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Zero-initialized, it is empty. */
#define ARRAY(type)                                                                                                    \
  struct {                                                                                                             \
    type *at; /* NOLINT(bugprone-macro-parentheses): a type cannot stand in parentheses */                             \
    size_t count, capacity;                                                                                            \
  }

/* `items` is the address of the array's pointer. On failure the array is unchanged and the error is set. */
bool array_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

/* Both are false if memory runs out. */
#define array_reserve(array, needed)                                                                                   \
  ((needed) <= (array)->capacity ||                                                                                    \
   array_grow(&(array)->at, &(array)->capacity, needed, sizeof(__typeof__(*(array)->at))))
#define array_push(array, ...)                                                                                         \
  (array_reserve(array, (array)->count + 1) && ((array)->at[(array)->count] = (__VA_ARGS__), (array)->count++, true))

static inline int64_t min_i64(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t max_i64(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
static inline int64_t round_up(int64_t a, int64_t multiple) { return divide_up(a, multiple) * multiple; }

#endif
