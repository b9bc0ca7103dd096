/* A trace: the pending graph behind some nodes, written as words. The words say all that a plan depends on, so they are
 * its key in the cache and the planner's only input. */
#ifndef SINTER_PLAN_TRACE_H
#define SINTER_PLAN_TRACE_H

#include "base/memory.h"
#include "graph/node.h"
#include "interface/custom.h"

typedef enum {
  TRACE_TARGET = 1, /* must be stored, row-major */
  TRACE_FIRM = 2,   /* kept: it, or what it is a view of, must be stored */
  TRACE_SAVED = 4,  /* a backward pass will want it */
  TRACE_HELD = 8,   /* something outside the trace refers to it */
  TRACE_REPLACED =
      16 /* evaluated, held by nothing else and replaced by an assign or update: its storage may be reused */
} trace_flag;

/* The words of an evaluated node. */
enum { BUFFER_OFFSET, BUFFER_ORDER, BUFFER_ALIGNMENT, BUFFER_WORDS };

/* One node of a trace. */
typedef struct {
  primitive primitive;
  sn_dtype dtype;
  unsigned flags;
  int times_computed;
  sn_dims shape;
  int input_count, word_count;
  const int64_t *inputs; /* their numbers, which are lower */
  const int64_t *words;
} traced;

/* The user's kernel that a node with these words calls, or NULL. */
static inline custom_kernel *custom_called(primitive kind, const int64_t *words) {
  return kind == PRIM_NAMED && words[0] == KERNEL_CUSTOM ? (custom_attributes){.kernel_word = words[2]}.kernel : NULL;
}

static inline bool traced_is_ordered(const traced *entry) {
  const custom_kernel *custom = custom_called(entry->primitive, entry->words);
  return custom && custom->is.ordered;
}

typedef struct {
  node *value;
  bool target; /* otherwise it counts as kept */
} trace_root;

/* What the trace needs to know of a buffer. */
typedef struct {
  int alignment;
  bool reusable; /* this node's alone, all of it, and the library's to write to */
} storage_facts;

typedef struct {
  node *value;
  uint32_t next_input;
  bool is_leaf;
} trace_frame;

/* Zero-initialized, it is empty. It can be taken again and again, and keeps its arrays. */
typedef struct {
  ARRAY(node *) nodes; /* inputs first; not held */
  ARRAY(int64_t) words;
  ARRAY(trace_frame) stack;
  ARRAY(size_t) headers; /* where each node's words begin */
  uint64_t visit;        /* differs each time that any trace is taken */
} trace;

/* Under the device's lock. `options` becomes the first word. */
sn_status trace_take(trace *out, const trace_root *roots, size_t root_count, unsigned options,
                     storage_facts (*examine)(const node *value));

/* The trace of a subgraph, which ends at the evaluated nodes and at those that `is_parameter` picks. It writes both as
 * buffers with no words, and sets no flags. Under the device's lock, if another thread may know any of the nodes. */
typedef bool parameter_test(const node *value, const void *context);
sn_status trace_take_part(trace *out, node *const *results, size_t count, parameter_test *is_parameter,
                          const void *context);

/* Decodes the node at `*cursor`, which starts at the second word, and moves past it. */
void trace_decode(const int64_t **cursor, traced *entry);
void trace_free(trace *walked);

#endif
