#include "plan/request.h"

/* The lists have room for all the words, so writing cannot fail. */
typedef struct {
  int64_t *skeleton, *sizes;
} cursors;

static inline void put_fixed(cursors *to, const int64_t *words, int64_t count) {
  for (int64_t i = 0; i < count; i++) *to->skeleton++ = words[i];
}

static inline void put_sizes(cursors *to, const int64_t *words, int64_t count) {
  for (int64_t i = 0; i < count; i++) *to->sizes++ = words[i];
}

/* A user's kernel takes its grid and its constants as attributes, and those follow the shape. */
static void put_named(cursors *to, const traced *entry) {
  const int64_t *word = entry->words + 2 + entry->words[1], *end = entry->words + entry->word_count;
  int64_t sized = entry->words[0] == KERNEL_CUSTOM ? entry->words[1] - 1 : 0;
  put_fixed(to, entry->words, 2 + entry->words[1] - sized);
  put_sizes(to, word - sized, sized);
  for (; word < end; word += 3 + word[2]) { /* an output's dtype, offset, rank and sizes */
    put_fixed(to, word, 1);
    put_sizes(to, word + 1, 1);
    put_fixed(to, word + 2, 1);
    put_sizes(to, word + 3, word[2]);
  }
}

static inline void put_node(cursors *to, const int64_t **cursor, traced *entry) {
  put_fixed(to, *cursor, 1);
  trace_decode(cursor, entry);
  put_sizes(to, entry->shape.at, entry->shape.count);
  put_fixed(to, entry->inputs, entry->input_count);
  switch (entry->primitive) {
  case PRIM_BUFFER:
    if (!entry->word_count) break;
    put_sizes(to, entry->words + BUFFER_OFFSET, 1);
    put_fixed(to, entry->words + BUFFER_ORDER, BUFFER_WORDS - BUFFER_ORDER);
    break;
  case PRIM_CONSTANT:
  case PRIM_VIEW:
  case PRIM_PART: put_sizes(to, entry->words, entry->word_count); break;
  case PRIM_SLICE:
  case PRIM_UPDATE: /* the step comes last */
    put_fixed(to, entry->words, entry->word_count - 1);
    put_sizes(to, entry->words + entry->word_count - 1, 1);
    break;
  case PRIM_NAMED: put_named(to, entry); break;
  case PRIM_CALL: break;
  default: put_fixed(to, entry->words, entry->word_count);
  }
}

/* Inside a subgraph, scalars and starts are fixed, and so count as sizes. */
static void put_subgraph(cursors *to, const subgraph *called) {
  const int64_t *cursor = called->words + 1;
  *to->skeleton++ = (int64_t)called->node_count;
  for (size_t i = 0; i < called->node_count; i++) {
    traced entry;
    put_node(to, &cursor, &entry);
    if (entry.primitive == PRIM_SCALAR || entry.primitive == PRIM_SLICE || entry.primitive == PRIM_UPDATE)
      put_sizes(to, &called->nodes[i].value, 1);
  }
  *to->skeleton++ = (int64_t)called->result_count;
  for (size_t i = 0; i < called->result_count; i++) *to->skeleton++ = called->results[i].node;
}

typedef ARRAY(const subgraph *) subgraph_list;

static sn_status make_room(outline *out, size_t words) {
  return array_reserve(&out->skeleton, out->skeleton.count + words) &&
                 array_reserve(&out->sizes, out->sizes.count + words)
             ? SN_OK
             : SN_ERROR_MEMORY;
}

static cursors ends_of(const outline *out) {
  return (cursors){out->skeleton.at + out->skeleton.count, out->sizes.at + out->sizes.count};
}

static void set_ends(outline *out, cursors to) {
  out->skeleton.count = (size_t)(to.skeleton - out->skeleton.at);
  out->sizes.count = (size_t)(to.sizes - out->sizes.at);
}

/* Its place in the list, to which it is added if it is new; NONE with the error set. Only the latest are looked at,
 * which keeps this linear: one that is listed twice just makes the outline longer. */
static int64_t number_subgraph(subgraph_list *seen, const subgraph *called) {
  enum { LOOKED_AT = 64 };
  for (size_t at = seen->count; at > 0 && seen->count - at < LOOKED_AT; at--)
    if (seen->at[at - 1] == called) return (int64_t)at - 1;
  return array_push(seen, called) ? (int64_t)seen->count - 1 : NONE;
}

static sn_status put_trace(const plan_request *request, outline *out, subgraph_list *seen) {
  TRY(make_room(out, 1 + request->word_count + request->node_count));
  cursors to = ends_of(out);
  put_fixed(&to, request->words, 1);
  *to.skeleton++ = (int64_t)request->node_count;
  const int64_t *cursor = request->words + 1;
  for (size_t i = 0; i < request->node_count; i++) {
    traced entry;
    put_node(&to, &cursor, &entry);
    if (entry.primitive == PRIM_SLICE) *to.skeleton++ = request->start_varies[i];
    if (entry.primitive == PRIM_CALL && (*to.skeleton++ = number_subgraph(seen, request_subgraph(request, i))) == NONE)
      return SN_ERROR_MEMORY;
  }
  set_ends(out, to);
  for (size_t i = 0; i < seen->count; i++) {
    const subgraph *called = seen->at[i];
    TRY(make_room(out, 2 + called->word_count + called->node_count + called->result_count));
    to = ends_of(out);
    put_subgraph(&to, called);
    set_ends(out, to);
  }
  return SN_OK;
}

sn_status outline_of(const plan_request *request, outline *out) {
  subgraph_list seen = {0};
  sn_status status = put_trace(request, out, &seen);
  free((void *)seen.at);
  return status;
}
