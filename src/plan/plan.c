#include "plan/lower.h"

static bool hold_customs(plan *result, const trace *walked) {
  for (size_t i = 0; i < walked->nodes.count; i++) {
    custom_kernel *custom = custom_called(walked->nodes.at[i]->primitive, walked->nodes.at[i]->words);
    if (!custom) continue;
    if (!array_push(&result->customs, custom)) return false;
    custom_kernel_retain(custom);
  }
  return true;
}

sn_status plan_request_make(plan_request *request, const backend *table, const trace *walked, const plan *stale) {
  plan *result = allocate_zeroed(1, sizeof *result);
  *request = (plan_request){.result = result,
                            .table = table,
                            .node_count = walked->nodes.count,
                            .nodes = allocate(walked->nodes.count, sizeof *request->nodes),
                            .device = walked->nodes.count ? walked->nodes.at[0]->device : NULL};
  if (result) result->key = duplicate(walked->words.at, walked->words.count, sizeof(int64_t));
  if (!result || !result->key || !request->nodes || !hold_customs(result, walked)) {
    plan_free(result);
    free(request->nodes);
    return SN_ERROR_MEMORY;
  }
  result->key_size = walked->words.count;
  result->hash = walked->hash;
  for (size_t i = 0; i < walked->nodes.count; i++)
    request->nodes[i] = (struct plan_request_node){walked->nodes.at[i]->serial, walked->nodes.at[i]->value.i64, false};
  for (size_t i = 0; stale && i < stale->slices.count; i++) {
    const plan_slice *slice = &stale->slices.at[i];
    request->nodes[slice->node].start_varies = !slice->fixed || slice->start != request->nodes[slice->node].start;
  }
  return SN_OK;
}

static sn_status run_passes(planner *p) {
  p->nodes = allocate((size_t)p->node_count, sizeof *p->nodes);
  p->places = allocate((size_t)p->node_count, sizeof *p->places);
  p->lowering = allocate(1, sizeof *p->lowering);
  if (!p->nodes || !p->places || !p->lowering) return SN_ERROR_MEMORY;
  p->lowering->round = 0;
  const int64_t *cursor = p->result->key + 1;
  for (int i = 0; i < p->node_count; i++) p->nodes[i] = trace_decode(&cursor);
  TRY(import_trace(p));
  TRY(choose_homes(p));
  TRY(fuse(p));
  TRY(choose_outputs(p));
  TRY(emit_kernels(p));
  reuse_replaced(p);
  join_kernels(p);
  return place_storage(p);
}

plan *plan_build(plan_request *request) {
  plan *result = request->result;
  planner p = {.result = result, .request = request, .node_count = (int)request->node_count};
  sn_status status = run_passes(&p);
  void *arrays[] = {p.nodes,     p.places,   p.lowering,    p.values.at,        p.lists.at,
                    p.groups.at, p.needs.at, p.storages.at, p.kernel_values.at, request->nodes};
  for (size_t i = 0; i < COUNT_OF(arrays); i++) free(arrays[i]);
  if (status != SN_OK) {
    plan_free(result);
    return NULL;
  }
  result->code = (program){.kernel_count = result->kernels.count,
                           .slot_count = result->slots.count,
                           .scalar_count = result->scalar_nodes.count,
                           .kernels = result->kernels.at,
                           .slots = result->slots.at,
                           .options = (unsigned)result->key[0]};
  return result;
}

void plan_free(plan *built) {
  if (!built) return;
  for (size_t i = 0; i < built->customs.count; i++) custom_kernel_release(built->customs.at[i]);
  void *arrays[] = {built->key,           built->kernels.at,      built->operands.at,       built->instructions.at,
                    built->slots.at,      built->scalar_nodes.at, built->outputs.at,        built->slices.at,
                    built->slot_nodes.at, built->unstored.at,     (void *)built->customs.at};
  for (size_t i = 0; i < COUNT_OF(arrays); i++) free(arrays[i]);
  free(built);
}

bool plan_has_key(const plan *built, const trace *walked) {
  return built->hash == walked->hash && built->key_size == walked->words.count &&
         memcmp(built->key, walked->words.at, built->key_size * sizeof(int64_t)) == 0;
}

bool plan_slices_hold(const plan *built, const trace *walked) {
  for (size_t i = 0; i < built->slices.count; i++) {
    const plan_slice *slice = &built->slices.at[i];
    if (slice->fixed && slice->start != walked->nodes.at[slice->node]->value.i64) return false;
  }
  return true;
}
