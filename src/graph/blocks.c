#include "graph/blocks.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

/* AddressSanitizer can only watch what goes through malloc. */
#ifdef __SANITIZE_ADDRESS__
enum { STOCK_BYTES = 0 };
#else
enum { STOCK_BYTES = 4 << 20 };
#endif
enum { GRAIN = 32, CLASS_COUNT = 24 };

typedef struct spare {
  struct spare *next;
} spare;

typedef struct {
  spare *spares[CLASS_COUNT];
  size_t room; /* bytes; zero until the thread's exit is hooked, and again after it */
  bool started;
} stock;

static _Thread_local stock thread_stock;
static pthread_key_t exit_key;
static bool has_exit_key;

static void free_stock(void *own) {
  stock *self = own;
  self->room = 0;
  for (int i = 0; i < CLASS_COUNT; i++)
    while (self->spares[i]) {
      spare *gone = self->spares[i];
      self->spares[i] = gone->next;
      free(gone);
    }
}

static void make_exit_key(void) { has_exit_key = pthread_key_create(&exit_key, free_stock) == 0; }

static void start(stock *self) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, make_exit_key);
  self->started = true;
  if (has_exit_key && pthread_setspecific(exit_key, self) == 0) self->room = STOCK_BYTES;
}

void *block_take(size_t bytes) {
  size_t grains = (bytes + GRAIN - 1) / GRAIN;
  if (grains >= CLASS_COUNT) return malloc(bytes);
  stock *self = &thread_stock;
  spare *block = self->spares[grains];
  if (!block) {
    if (!self->started) start(self);
    return malloc(grains * GRAIN);
  }
  self->spares[grains] = block->next;
  self->room += grains * GRAIN;
  return block;
}

void block_give_back(void *block, size_t bytes) {
  size_t grains = (bytes + GRAIN - 1) / GRAIN;
  stock *self = &thread_stock;
  if (grains >= CLASS_COUNT || self->room < grains * GRAIN) {
    free(block);
    return;
  }
  *(spare *)block = (spare){self->spares[grains]};
  self->spares[grains] = block;
  self->room -= grains * GRAIN;
}
