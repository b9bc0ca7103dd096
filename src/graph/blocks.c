#include "graph/blocks.h"

#include "base/thread_exit.h"
#include "base/thread_local.h"

#include <stdlib.h>

/* AddressSanitizer can only watch what goes through malloc. */
#ifdef __SANITIZE_ADDRESS__
enum { STOCK_BYTES = 0 };
#else
enum { STOCK_BYTES = 4 << 20 };
#endif
enum { GRAIN = 32, CLASS_COUNT = 24, CACHE_LINE = 64 };

typedef struct spare {
  struct spare *next;
} spare;

typedef struct {
  spare *spares[CLASS_COUNT];
  size_t room; /* bytes; zero until the thread's exit is hooked, and again after it */
  bool started;
  thread_exit exit;
} stock;

static _Thread_local stock thread_stock;

static stock *own_stock(void) { return found_once(&thread_stock); }

static void free_stock(void) {
  stock *self = own_stock();
  self->room = 0;
  for (int i = 0; i < CLASS_COUNT; i++)
    while (self->spares[i]) {
      spare *gone = self->spares[i];
      self->spares[i] = gone->next;
      free(gone);
    }
}

static void start(stock *self) {
  self->started = true;
  if (at_thread_exit(&self->exit, free_stock)) self->room = STOCK_BYTES;
}

void *block_take(size_t bytes) {
  size_t grains = (bytes + GRAIN - 1) / GRAIN;
  if (grains >= CLASS_COUNT) return malloc(bytes);
  stock *self = own_stock();
  spare *block = self->spares[grains];
  if (!block) {
    if (!self->started) start(self);
    return malloc(grains * GRAIN);
  }
  self->spares[grains] = block->next;
  /* A step's kernels push the spares out of the near caches, so the next one is asked for now. */
  for (size_t at = 0; block->next && at < grains * GRAIN; at += CACHE_LINE)
    __builtin_prefetch((char *)block->next + at, 1);
  self->room += grains * GRAIN;
  return block;
}

void block_give_back(void *block, size_t bytes) {
  size_t grains = (bytes + GRAIN - 1) / GRAIN;
  stock *self = own_stock();
  if (grains >= CLASS_COUNT || self->room < grains * GRAIN) {
    free(block);
    return;
  }
  *(spare *)block = (spare){self->spares[grains]};
  self->spares[grains] = block;
  self->room -= grains * GRAIN;
}
