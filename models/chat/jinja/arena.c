/* A machine's memory, and its way out after a failure. */
#include "chat/jinja/value.h"

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

enum { BLOCK_BYTES = 32 << 10 };

struct block {
  struct block *next;
  max_align_t bytes[];
};

sn_status jinja_attempt(machine *m, void (*work)(machine *m, void *context), void *context) {
  if (setjmp(m->exit) == 0) work(m, context);
  return m->status;
}

void jinja_fail(machine *m, sn_status status, const char *format, ...) {
  char cause[512];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  m->status = m->line ? sn_fail(status, "line %d of the template: %s", m->line, cause) : sn_fail(status, "%s", cause);
  longjmp(m->exit, 1);
}

static char *new_block(machine *m, size_t size) {
  struct block *block = calloc(1, sizeof *block + size);
  if (!block) jinja_fail(m, SN_ERROR_MEMORY, "out of host memory");
  block->next = m->blocks;
  m->blocks = block;
  return (char *)block->bytes;
}

void *jinja_allocate(machine *m, size_t count, size_t size) {
  if (m->bytes > m->most_bytes || count > (m->most_bytes - m->bytes) / size)
    not_supported(m, "it takes more than the limit of %zu MiB of memory", m->most_bytes >> 20);
  size = count * size / 8 * 8 + 8;
  m->bytes += size;
  if (size > BLOCK_BYTES / 8) return new_block(m, size);
  if (size > m->room_size) {
    m->room = new_block(m, BLOCK_BYTES);
    m->room_size = BLOCK_BYTES;
  }
  return m->room + (m->room_size -= size);
}

void jinja_free_all(machine *m) {
  for (struct block *next; m->blocks; m->blocks = next) {
    next = m->blocks->next;
    free(m->blocks);
  }
}
