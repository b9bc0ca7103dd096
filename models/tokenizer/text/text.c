#include "tokenizer/text/text.h"

#include "tokenizer/text/pattern.h"

#include <stdlib.h>

/* The greediest published pipeline, on the character that NFKC makes the longest, writes about 100 bytes a byte. */
enum { BUDGET_A_BYTE = 256, LEAST_BUDGET = 1 << 16 };

workspace workspace_for(size_t size) {
  bool fits = size < (SIZE_MAX - LEAST_BUDGET) / BUDGET_A_BYTE;
  return (workspace){.budget = fits ? LEAST_BUDGET + BUDGET_A_BYTE * size : SIZE_MAX};
}

sn_status workspace_end(workspace *work) {
  search_free(work->search);
  free(work->scratch.bytes);
  return work->status;
}

void overspend(workspace *work) {
  if (work->status != SN_OK) return;
  work->status =
      unsupported("tokenizer: its steps write more than the limit of %d bytes for each byte of text", BUDGET_A_BYTE);
}

void *make_room(workspace *work, buffer *to, size_t size) {
  if (work->status != SN_OK) return NULL;
  if (!to->bytes || to->capacity - to->size < size) {
    size_t capacity = to->size + (size > to->capacity ? size : to->capacity) + 256;
    char *grown = size < SIZE_MAX / 4 ? realloc(to->bytes, capacity) : NULL;
    if (!grown) {
      work->status = tokenizer_out_of_memory();
      return NULL;
    }
    to->bytes = grown;
    to->capacity = capacity;
  }
  return to->bytes + to->size;
}
