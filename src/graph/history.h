/* Histories: how a value came from variables, kept apart from the nodes so that evaluation and backward each free what
 * they are done with. Ops record them as data; src/autodiff holds the rules. */
#ifndef SINTER_GRAPH_HISTORY_H
#define SINTER_GRAPH_HISTORY_H

#include "graph/node.h"
#include "graph/rule.h"

#include <pthread.h>

typedef struct history history;
typedef struct composite composite;

typedef struct {
  history *parent; /* NULL if no gradient flows to this input */
  node *value;     /* NULL unless saved */
  sn_dims shape;
  sn_dtype dtype;
  sn_device *device; /* not held; alive while `parent` or `value` is */
} history_input;

/* What one backward pass gave a leaf whose gradient is zero but in a few rows: `values` are added at `indices`. */
typedef struct gradient_rows {
  node *indices, *values; /* held firmly; [count, 1, ...] and [count, the leaf's other sizes] */
  int64_t total;          /* its count and those of the earlier ones */
  struct gradient_rows *earlier;
} gradient_rows;

/* Frees the whole list. NULL is fine. */
void gradient_rows_free(gradient_rows *latest);

struct history {
  atomic_int references;
  rule rule;
  const composite *composite; /* the op of a RULE_COMPOSITE; see ops/record/composite.h */
  uint64_t serial;            /* rises with each history that any thread makes, so parents have lower ones */
  atomic_bool spent;          /* a backward pass has freed what it saved */
  sn_device *device;
  size_t input_count;
  history_input *inputs;
  node *output;                      /* NULL unless saved */
  void *attributes;                  /* a copy of what the op gave */
  void (*cleanup)(void *attributes); /* optional; runs once, when it is spent or freed */
  node *gradient;                    /* what a RULE_LEAF has collected, under gradient_lock */
  gradient_rows *rows;               /* or in its place a sparse one */
  history *next_dead;
  size_t block_bytes;
};

extern pthread_mutex_t gradient_lock;

/* Zeroed but for the arguments, with one reference; NULL with the error set. */
history *history_new(sn_device *device, rule kind, size_t input_count, const void *attributes, size_t attribute_size);
/* Histories made from now on have higher ones. */
uint64_t history_latest_serial(void);
history *history_retain(history *past);
/* NULL is fine. Frees iteratively. */
void history_release(history *past);
/* Drops the saved values and the parents, after a backward pass. Does nothing to a leaf. */
void history_spend(history *past);

#endif
