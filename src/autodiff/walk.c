/* A heap gives the latest history first. All the ways to one history then come out together, so the walk needs no marks
 * on histories, which other threads may share, and no table. */
#include "autodiff/walk.h"

typedef struct {
  history *past;
  const history_input *by;
  size_t edge;
} way;

typedef ARRAY(way) heap;

static bool later(const way *a, const way *b) { return a->past->serial > b->past->serial; }

static bool heap_push(heap *ways, way next) {
  if (!array_push(ways, next)) return false;
  size_t at = ways->count - 1;
  for (; at > 0 && later(&next, &ways->at[(at - 1) / 2]); at = (at - 1) / 2) ways->at[at] = ways->at[(at - 1) / 2];
  ways->at[at] = next;
  return true;
}

static way heap_pop(heap *ways) {
  way top = ways->at[0], last = ways->at[--ways->count];
  size_t at = 0;
  for (size_t child = 1; child < ways->count; at = child, child = 2 * child + 1) {
    if (child + 1 < ways->count && later(&ways->at[child + 1], &ways->at[child])) child++;
    if (!later(&ways->at[child], &last)) break;
    ways->at[at] = ways->at[child];
  }
  ways->at[at] = last;
  return top;
}

static bool add_edge(walk *out, heap *ways, history *past, const history_input *by) {
  return array_push(&out->edges, NO_VERTEX) && (!past || heap_push(ways, (way){past, by, out->edges.count - 1}));
}

static sn_status visit_latest(walk *out, heap *ways, const char *op, uint64_t floor, size_t target_count) {
  history *past = ways->at[0].past;
  vertex next = {.past = past, .first_edge = out->edges.count};
  bool reached = false;
  while (ways->count > 0 && ways->at[0].past == past) {
    way taken = heap_pop(ways);
    out->edges.at[taken.edge] = out->vertices.count;
    reached |= taken.edge == 0 || taken.edge > target_count;
    if (taken.by) next.by = taken.by;
  }
  next.opened = reached && past->rule != RULE_LEAF && past->serial > floor;
  if (next.opened && atomic_load(&past->spent))
    return fail(SN_ERROR_ARGUMENT,
                "%s: an earlier backward pass has already gone through these ops and freed what they saved; "
                "compute the value again, detach it, or use sn_derivative, which frees nothing",
                op);
  if (!array_push(&out->vertices, next)) return SN_ERROR_MEMORY;
  history_retain(past);
  for (size_t i = 0; next.opened && i < past->input_count; i++)
    if (!add_edge(out, ways, past->inputs[i].parent, &past->inputs[i])) return SN_ERROR_MEMORY;
  return SN_OK;
}

sn_status walk_back(walk *out, const char *op, history *root, uint64_t floor, history *const *targets, size_t count) {
  heap ways = {0};
  bool started = add_edge(out, &ways, root, NULL);
  for (size_t i = 0; started && i < count; i++) started = add_edge(out, &ways, targets[i], NULL);
  sn_status status = started ? SN_OK : SN_ERROR_MEMORY;
  while (status == SN_OK && ways.count > 0) status = visit_latest(out, &ways, op, floor, count);
  free(ways.at);
  return status;
}

void walk_free(walk *graph) {
  for (size_t i = 0; i < graph->vertices.count; i++) history_release(graph->vertices.at[i].past);
  free(graph->vertices.at);
  free(graph->edges.at);
}
