#include "base/memory.h"

#include <string.h>

void *out_of_memory(size_t count, size_t size) {
  error_set(SN_ERROR_MEMORY, "out of host memory: cannot allocate %zu x %zu bytes", count, size);
  return NULL;
}

static void *resize(void *memory, size_t count, size_t size) {
  size_t bytes;
  if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX) return out_of_memory(count, size);
  if (bytes == 0) bytes = 1;
  void *resized = memory ? realloc(memory, bytes) : malloc(bytes);
  return resized ? resized : out_of_memory(count, size);
}

void *allocate(size_t count, size_t size) { return resize(NULL, count, size); }

void *allocate_zeroed(size_t count, size_t size) {
  void *memory = allocate(count, size);
  return memory ? memset(memory, 0, count * size) : NULL;
}

void *duplicate(const void *source, size_t count, size_t size) {
  void *memory = allocate(count, size);
  return memory && count && size ? memcpy(memory, source, count * size) : memory;
}

bool array_grow(void *items, size_t *capacity, size_t needed, size_t item_size) {
  size_t grown = *capacity < 8 ? 8 : *capacity * 2;
  if (grown < needed) grown = needed;
  void *memory;
  memcpy(&memory, items, sizeof memory);
  memory = resize(memory, grown, item_size);
  if (!memory) return false;
  memcpy(items, &memory, sizeof memory);
  *capacity = grown;
  return true;
}
