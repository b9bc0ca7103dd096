#include "graph/history.h"

#include "base/memory.h"
#include "graph/blocks.h"

pthread_mutex_t gradient_lock = PTHREAD_MUTEX_INITIALIZER;

static atomic_uint_fast64_t last_serial;

uint64_t history_latest_serial(void) { return atomic_load_explicit(&last_serial, memory_order_relaxed); }

history *history_new(sn_device *device, rule kind, size_t input_count, const void *attributes, size_t attribute_size) {
  size_t head = sizeof(history) + input_count * sizeof(history_input);
  head = (size_t)round_up((int64_t)head, _Alignof(max_align_t));
  history *past = block_take(head + attribute_size);
  if (!past) return out_of_memory(1, head + attribute_size);
  memset(past, 0, head + attribute_size);
  past->block_bytes = head + attribute_size;
  atomic_init(&past->references, 1);
  past->rule = kind;
  past->serial = atomic_fetch_add_explicit(&last_serial, 1, memory_order_relaxed) + 1;
  past->device = device;
  past->input_count = input_count;
  past->inputs = (history_input *)(past + 1);
  past->attributes = (char *)past + head;
  if (attributes && attribute_size) memcpy(past->attributes, attributes, attribute_size);
  shared_retain((shared *)device);
  return past;
}

history *history_retain(history *past) {
  if (past) atomic_fetch_add_explicit(&past->references, 1, memory_order_relaxed);
  return past;
}

static void unreference(history *past, history **dead) {
  if (!past || atomic_fetch_sub_explicit(&past->references, 1, memory_order_acq_rel) != 1) return;
  past->next_dead = *dead;
  *dead = past;
}

/* The cleanup comes first: it may hold parents too, and must not be the last to let go of them, which would recurse. */
static void empty(history *past, history **dead) {
  if (past->cleanup) past->cleanup(past->attributes);
  past->cleanup = NULL;
  for (size_t i = 0; i < past->input_count; i++) {
    history_input *input = &past->inputs[i];
    node_drop(input->value, HOLD_SAVED);
    unreference(input->parent, dead);
    input->value = NULL;
    input->parent = NULL;
  }
  node_drop(past->output, HOLD_SAVED);
  past->output = NULL;
}

void gradient_rows_free(gradient_rows *latest) {
  while (latest) {
    gradient_rows *gone = latest;
    latest = gone->earlier;
    node_drop(gone->indices, HOLD_FIRM);
    node_drop(gone->values, HOLD_FIRM);
    free(gone);
  }
}

static void free_dead(history *dead) {
  while (dead) {
    history *gone = dead;
    dead = gone->next_dead;
    empty(gone, &dead);
    node_drop(gone->gradient, HOLD_FIRM);
    gradient_rows_free(gone->rows);
    shared_release((shared *)gone->device);
    block_give_back(gone, gone->block_bytes);
  }
}

void history_release(history *past) {
  history *dead = NULL;
  unreference(past, &dead);
  free_dead(dead);
}

void history_spend(history *past) {
  if (past->rule == RULE_LEAF || atomic_exchange(&past->spent, true)) return;
  history *dead = NULL;
  empty(past, &dead);
  free_dead(dead);
}
