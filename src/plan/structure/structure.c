#include "plan/structure/lower.h"

static sn_status run_passes(planner *p) {
  TRY(expand_calls(p));
  p->places = allocate((size_t)p->node_count, sizeof *p->places);
  p->lowering = allocate(1, sizeof *p->lowering);
  if (!p->places || !p->lowering) return SN_ERROR_MEMORY;
  p->lowering->round = 0;
  TRY(import_trace(p));
  TRY(choose_homes(p));
  TRY(fuse(p));
  TRY(choose_outputs(p));
  return emit_kernels(p);
}

structure *structure_build(const plan_request *request, const outline *parts) {
  structure *result = allocate_zeroed(1, sizeof *result);
  if (!result) return NULL;
  size_log log = {0};
  size_log_begin(&log, &result->guard);
  for (size_t i = 0; i < parts->sizes.count; i++) size_given(&log, parts->sizes.at[i]);
  planner p = {.result = result, .request = request, .log = &log};
  sn_status status = run_passes(&p);
  void *arrays[] = {p.nodes,     p.sources,  p.inputs,    p.places,  p.lowering,
                    p.values.at, p.lists.at, p.groups.at, p.needs.at};
  for (size_t i = 0; i < COUNT_OF(arrays); i++) free(arrays[i]);
  size_log_free(&log);
  if (status == SN_OK && log.status == SN_OK) return result;
  structure_free(result);
  return NULL;
}

#define EACH_ARRAY(X, built)                                                                                           \
  X((built)->guard.ranges), X((built)->guard.givens), X((built)->guard.facts), X((built)->forms),                      \
      X((built)->operands), X((built)->instructions), X((built)->steps), X((built)->places), X((built)->storages),     \
      X((built)->wishes), X((built)->outputs), X((built)->scalar_nodes), X((built)->slices), X((built)->unstored),     \
      X((built)->customs)
#define MEMORY_OF(array) (void *)(array).at
#define BYTES_OF(array) ((array).capacity * sizeof(__typeof__(*(array).at)))

void structure_free(structure *built) {
  for (size_t i = 0; i < built->customs.count; i++) custom_kernel_release(built->customs.at[i]);
  void *arrays[] = {EACH_ARRAY(MEMORY_OF, built), built};
  for (size_t i = 0; i < COUNT_OF(arrays); i++) free(arrays[i]);
}

int64_t structure_bytes(const structure *built) {
  size_t sizes[] = {EACH_ARRAY(BYTES_OF, built)}, total = sizeof *built;
  for (size_t i = 0; i < COUNT_OF(sizes); i++) total += sizes[i];
  return (int64_t)total;
}
