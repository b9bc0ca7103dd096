/* Finds or builds the structure for a request, and makes an instance of it. */
#include "plan/instance/instance.h"

/* A graph needs one structure for each class of sizes, and more for shapes in which unrelated sizes were equal. With
 * small images that is most shapes, and a convolutional network may need a hundred before it has a general one for each
 * class. So a family has room for many while they are small. */
enum { LEAST_STRUCTURES = 32, MOST_STRUCTURES = 256, FAMILY_BYTES = 16 << 20 };

/* The structures that share a skeleton, which is the key. They are only ever added, so they need no lock. */
typedef struct {
  _Atomic(structure *) newest;
  atomic_int count;
  atomic_int_fast64_t bytes;
} family;

static void clear_family(void *entry) {
  for (structure *next = ((family *)entry)->newest, *older; next; next = older) {
    older = next->older;
    structure_free(next);
  }
}

static const cache_kind families = {.size = sizeof(family), .clear = clear_family};

sn_status plan_request_make(plan_request *request, const backend *table, const trace *walked, const int64_t *words,
                            const plan *stale) {
  size_t count = walked->nodes.count;
  *request = (plan_request){.table = table,
                            .words = words,
                            .word_count = walked->words.count,
                            .nodes = allocate(count, sizeof(node_facts) + sizeof(bool))};
  if (!request->nodes) return SN_ERROR_MEMORY;
  request->node_count = count;
  request->start_varies = memset(request->nodes + count, 0, count * sizeof(bool));
  for (size_t i = 0; i < count; i++) {
    const node *value = walked->nodes.at[i];
    request->nodes[i] =
        (node_facts){value->serial, value->value.i64, value->primitive == PRIM_BUFFER ? NULL : value->keeps};
    if (request->nodes[i].keeps) shared_retain(value->keeps);
  }
  for (size_t i = 0; stale && i < stale->from->slices.count; i++) {
    const slice_form *slice = &stale->from->slices.at[i];
    request->start_varies[slice->node] = !slice->fixed || stale->starts[i] != request->nodes[slice->node].value;
  }
  return SN_OK;
}

void plan_request_free(plan_request *request) {
  for (size_t i = 0; i < request->node_count; i++) shared_release(request->nodes[i].keeps);
  free(request->nodes);
}

/* Sets `*values` to those of the structure's symbols, or to NULL if its guard refuses this shape. */
static sn_status try_structure(const structure *tried, const plan_request *request, const outline *parts,
                               int64_t **values) {
  size_t symbols = tried->guard.ranges.count;
  if (!(*values = allocate(symbols + tried->slices.count, sizeof **values))) return SN_ERROR_MEMORY;
  int64_t *starts = *values + symbols, *end = starts;
  for (size_t i = 0; i < tried->slices.count; i++)
    if (tried->slices.at[i].fixed) *end++ = request->nodes[tried->slices.at[i].node].value;
  if (size_guard_check(&tried->guard, parts->sizes.at, parts->sizes.count, starts, *values)) return SN_OK;
  free(*values);
  *values = NULL;
  return SN_OK;
}

static bool is_full(const family *kin) {
  return kin->count >= (kin->bytes < FAMILY_BYTES ? MOST_STRUCTURES : LEAST_STRUCTURES);
}

/* A family that is full starts again. The plans that use its structures keep those alive. NULL with the error set. */
static const structure *add_structure(plan *result, const plan_request *request, const outline *parts,
                                      bounded_cache *cache) {
  family *kin = result->family;
  bool starts_family = !kin || is_full(kin);
  if (starts_family) {
    cache_release(kin);
    kin = result->family =
        cache_entry_new(cache, &families, parts->skeleton.at, parts->skeleton.count * sizeof(int64_t));
    if (!kin) return NULL;
  }
  structure *built = structure_build(request, parts);
  if (!built) return NULL;
  cache->misses++;
  built->older = kin->newest;
  while (!atomic_compare_exchange_weak(&kin->newest, &built->older, built)) continue;
  kin->count++;
  kin->bytes += structure_bytes(built);
  cache_set_bytes(kin, kin->bytes);
  if (starts_family) cache_add(kin);
  return built;
}

static sn_status find_structure(plan *result, const plan_request *request, outline *parts, bounded_cache *cache,
                                int64_t **values) {
  TRY(outline_of(request, parts));
  /* Another shape's structure may cut a sum differently, so the bits would depend on which shapes came first. */
  for (size_t i = 0; request_options(request) >> SN_OPTION_DETERMINISTIC & 1U && i < parts->sizes.count; i++)
    if (!array_push(&parts->skeleton, parts->sizes.at[i])) return SN_ERROR_MEMORY;
  family *kin = result->family =
      cache_find(cache, &families, parts->skeleton.at, parts->skeleton.count * sizeof(int64_t));
  for (result->from = kin ? kin->newest : NULL; result->from; result->from = result->from->older) {
    TRY(try_structure(result->from, request, parts, values));
    if (*values) return SN_OK;
  }
  if (!(result->from = add_structure(result, request, parts, cache))) return error_status();
  TRY(try_structure(result->from, request, parts, values));
  return *values ? SN_OK : fail(SN_ERROR_UNSUPPORTED, "the planner's guard refuses the shape that it was made for");
}

sn_status plan_build(plan *result, const plan_request *request, bounded_cache *structures) {
  outline parts = {0};
  int64_t *values = NULL;
  sn_status status = find_structure(result, request, &parts, structures, &values);
  free(parts.skeleton.at);
  free(parts.sizes.at);
  if (status == SN_OK) status = instance_build(result, request, values);
  free(values);
  return status;
}

void plan_clear(plan *built) {
  free(built->block);
  cache_release(built->family);
}

bool plan_slices_hold(const plan *built, const trace *walked) {
  for (size_t i = 0; i < built->from->slices.count; i++) {
    const slice_form *slice = &built->from->slices.at[i];
    if (slice->fixed && built->starts[i] != walked->nodes.at[slice->node]->value.i64) return false;
  }
  return true;
}
