/* The traced graph is copied, since it may share nodes with the user's. Planning a stage then marks the copies that it
 * stores as evaluated, as a run would, so that the planner starts the later stages from them. */
#include "runtime/routine.h"

#include "runtime/evaluate.h"

typedef struct {
  enum { PLACE_GIVEN, PLACE_FIXED, PLACE_KEY, PLACE_MADE } kind;
  node *fixed; /* held: data that the function captured, or a scalar */
  size_t key;
  sn_dims shape;
  sn_dtype dtype;
  int64_t offset;
  axis_order order;
  int alignment;
  bool replaced, saved;
} place;

typedef struct {
  plan *code;
  size_t *results;
} planned_stage;

struct routine {
  sn_device *device; /* held */
  ARRAY(place) places;
  ARRAY(shared *) kept; /* what the nodes' words point to */
  size_t stage_count;
  planned_stage stages[];
};

/* In a copy that counts as evaluated, `value` is its place, and its bounds hold what a buffer would say of itself. */
static void make_evaluated(node *copy, const routine *code, size_t index) {
  const place *home = &code->places.at[index];
  copy->primitive = PRIM_BUFFER;
  copy->value.i64 = (int64_t)index;
  copy->offset = home->offset;
  copy->order = home->order;
  copy->low = home->alignment;
  copy->high = home->replaced;
}

static storage_facts examine_copy(const node *copy) { return (storage_facts){(int)copy->low, copy->high}; }

static storage_facts examine_nothing(const node *value) {
  (void)value;
  return (storage_facts){0};
}

static place place_like(const node *value) {
  return (place){.offset = value->offset, .order = value->order, .alignment = evaluate_examine(value).alignment};
}

static node *copy_node(routine *code, node *original, node **copies, node **inputs) {
  bool evaluated = original->primitive == PRIM_BUFFER;
  size_t input_count = evaluated ? 0 : original->input_count, word_count = evaluated ? 0 : original->word_count;
  for (size_t i = 0; i < input_count; i++) inputs[i] = copies[original->inputs[i]->number];
  if (!array_reserve(&code->places, code->places.count + 1) || !array_reserve(&code->kept, code->kept.count + 1))
    return NULL;
  node *copy =
      node_new(code->device, original->primitive, &original->shape, original->dtype, inputs, input_count, word_count);
  if (!copy) return NULL;
  memcpy(copy->words, original->words, word_count * sizeof(int64_t));
  copy->serial = original->serial;
  copy->value = original->value;
  copy->traced = original->traced;
  if (!evaluated && original->keeps) shared_retain(code->kept.at[code->kept.count++] = original->keeps);
  if (evaluated && !original->traced) {
    place *home = &code->places.at[code->places.count];
    *home = place_like(original);
    home->kind = PLACE_FIXED;
    home->fixed = node_hold(original, HOLD_WEAK);
    copy->value.i64 = (int64_t)code->places.count++;
  }
  if (evaluated) make_evaluated(copy, code, (size_t)copy->value.i64);
  return copy;
}

/* The numbers of another tracing's stand-ins and keys would name other values here, or none. */
static sn_status check_leaves(const tracing *open, const trace *walked) {
  for (size_t i = 0; i < walked->nodes.count; i++) {
    const node *value = walked->nodes.at[i];
    if (value->traced && !value->input_count && value->offset != open->number)
      return fail(SN_ERROR_ARGUMENT,
                  "compiled_call: the function uses a tensor that was kept from another trace, and has no data");
  }
  return SN_OK;
}

/* Under the device's lock. Puts a held copy in the place of each root. */
static sn_status copy_graph(routine *code, const tracing *open, trace_root *roots, size_t count) {
  trace *walked = &code->device->walked;
  TRY(trace_take(walked, roots, count, 0, examine_nothing));
  TRY(check_leaves(open, walked));
  size_t total = walked->nodes.count, made = 0, most_inputs = 0;
  for (size_t i = 0; i < total; i++)
    if (walked->nodes.at[i]->primitive != PRIM_BUFFER && walked->nodes.at[i]->input_count > most_inputs)
      most_inputs = walked->nodes.at[i]->input_count;
  node **copies = allocate(total + most_inputs, sizeof(node *));
  if (!copies) return SN_ERROR_MEMORY;
  while (made < total && (copies[made] = copy_node(code, walked->nodes.at[made], copies, copies + total))) made++;
  for (size_t i = 0; made == total && i < count; i++)
    roots[i].value = node_hold(copies[roots[i].value->number], HOLD_WEAK);
  for (size_t i = 0; i < made; i++) node_drop(copies[i], HOLD_WEAK);
  free((void *)copies);
  return made == total ? SN_OK : SN_ERROR_MEMORY;
}

/* Pending values that the user holds and the function captured are computed now, and not at each call. */
static sn_status evaluate_captured(sn_device *device, const trace_root *roots, size_t count) {
  ARRAY(trace_root) captured = {0};
  pthread_mutex_lock(&device->lock);
  sn_status status = trace_take(&device->walked, roots, count, 0, examine_nothing);
  for (size_t i = 0; status == SN_OK && i < device->walked.nodes.count; i++) {
    node *value = device->walked.nodes.at[i];
    if (value->traced || value->primitive == PRIM_BUFFER || !atomic_load(&value->handles)) continue;
    if (array_push(&captured, (trace_root){value, false}))
      node_hold(value, HOLD_WEAK);
    else
      status = SN_ERROR_MEMORY;
  }
  pthread_mutex_unlock(&device->lock);
  if (status == SN_OK && captured.count) status = evaluate(device, captured.at, captured.count);
  for (size_t i = 0; i < captured.count; i++) node_drop(captured.at[i].value, HOLD_WEAK);
  free(captured.at);
  return status;
}

static bool place_scalar(routine *code, const node *copy) {
  place home = {.kind = PLACE_KEY, .key = (size_t)copy->value.u64};
  if (!copy->traced || copy->primitive != PRIM_SCALAR) {
    home = (place){.kind = PLACE_FIXED, .fixed = node_new(code->device, PRIM_SCALAR, &SN_SCALAR, SN_I64, NULL, 0, 0)};
    if (!home.fixed) return false;
    home.fixed->value = copy->value;
  }
  code->places.at[code->places.count++] = home;
  return true;
}

/* Makes the plan name places where it named nodes of the trace. */
static sn_status give_places(routine *code, plan *made, node *const *nodes, bool is_first) {
  if (!array_reserve(&code->places, code->places.count + made->scalar_nodes.count + made->outputs.count))
    return SN_ERROR_MEMORY;
  for (int *number = made->slot_nodes.at; number < made->slot_nodes.at + made->slot_nodes.count; number++) {
    if (*number == NONE) continue;
    *number = (int)nodes[*number]->value.i64;
    code->places.at[*number].saved |= !is_first;
  }
  for (size_t i = 0; i < made->scalar_nodes.count; i++) {
    if (!place_scalar(code, nodes[made->scalar_nodes.at[i]])) return SN_ERROR_MEMORY;
    made->scalar_nodes.at[i] = (int)code->places.count - 1;
    code->places.at[code->places.count - 1].saved = !is_first;
  }
  for (size_t i = 0; i < made->outputs.count; i++) {
    plan_output *output = &made->outputs.at[i];
    node *copy = nodes[output->node];
    output->node = (int)code->places.count;
    code->places.at[code->places.count++] = (place){.kind = PLACE_MADE,
                                                    .shape = copy->shape,
                                                    .dtype = copy->dtype,
                                                    .offset = output->offset,
                                                    .order = output->order,
                                                    .alignment = made->slots.at[output->slot].alignment};
    copy->uses = (uint32_t)output->node;
    if (is_first) make_evaluated(copy, code, (size_t)output->node);
  }
  made->unstored.count = 0;
  return SN_OK;
}

/* Leaves the copies as a run of the first stage would leave the nodes. */
static void drop_spent_inputs(const trace *walked) {
  for (size_t i = 0; i < walked->nodes.count; i++) node_hold(walked->nodes.at[i], HOLD_WEAK);
  for (size_t i = 0; i < walked->nodes.count; i++) {
    node *copy = walked->nodes.at[i];
    atomic_store(&copy->saved, 0);
    if (copy->primitive != PRIM_BUFFER) continue;
    copy->high = false;
    if (!copy->holds_device) shared_retain(&copy->device->owner);
    copy->holds_device = true;
    node_drop_inputs(copy);
  }
  for (size_t i = 0; i < walked->nodes.count; i++) node_drop(walked->nodes.at[i], HOLD_WEAK);
}

static sn_status plan_stage(routine *code, size_t index, const trace_root *roots, size_t count, trace *walked) {
  planned_stage *stage = &code->stages[index];
  if (!count) return SN_OK;
  if (!(stage->results = allocate(count, sizeof(size_t)))) return SN_ERROR_MEMORY;
  unsigned options = atomic_load(&code->device->options);
  TRY(trace_take(walked, roots, count, options, examine_copy));
  if (index == 0) {
    /* Whatever else holds a copy is a backward pass. */
    for (size_t i = 0; i < walked->nodes.count; i++) atomic_store(&walked->nodes.at[i]->saved, 1);
    TRY(trace_take(walked, roots, count, options, examine_copy));
  }
  if (!(stage->code = evaluate_plan(code->device, walked))) return error_status();
  TRY(give_places(code, stage->code, walked->nodes.at, index == 0));
  for (size_t i = 0; i < count; i++) stage->results[i] = roots[i].value->uses;
  if (index == 0) drop_spent_inputs(walked);
  return SN_OK;
}

static sn_status plan_stages(routine *code, const tracing *open, const stage_roots *stages, trace_root *roots,
                             size_t total) {
  TRY(evaluate_captured(code->device, roots, total));
  pthread_mutex_lock(&code->device->lock);
  sn_status status = copy_graph(code, open, roots, total);
  pthread_mutex_unlock(&code->device->lock);
  TRY(status);
  trace walked = {0};
  for (size_t i = 0; i < code->stage_count; i++) {
    if (status == SN_OK) status = plan_stage(code, i, roots, stages[i].count, &walked);
    for (size_t k = 0; k < stages[i].count; k++) node_drop(roots++->value, HOLD_WEAK);
  }
  trace_free(&walked);
  return status;
}

routine *routine_new(sn_device *device, const tracing *open, const stand_in_facts *facts, const stage_roots *stages,
                     size_t stage_count) {
  routine *code = allocate_zeroed(1, sizeof *code + stage_count * sizeof *code->stages);
  if (!code) return NULL;
  shared_retain(&device->owner);
  code->device = device;
  code->stage_count = stage_count;
  ARRAY(trace_root) roots = {0};
  bool listed = array_reserve(&roots, 1) && roots.at;
  for (size_t i = 0; i < open->stand_in_count && listed; i++) {
    place home = facts[i].layout ? place_like(facts[i].layout) : (place){.alignment = ALLOCATED_ALIGNMENT};
    home.replaced = facts[i].replaced;
    listed = array_push(&code->places, home);
  }
  for (size_t i = 0; i < stage_count; i++)
    for (size_t k = 0; k < stages[i].count && listed; k++)
      listed = array_push(&roots, (trace_root){stages[i].roots[k], true});
  bool planned = listed && plan_stages(code, open, stages, roots.at, roots.count) == SN_OK;
  free(roots.at);
  if (planned) return code;
  routine_free(code);
  return NULL;
}

void routine_free(routine *code) {
  if (!code) return;
  for (size_t i = 0; i < code->stage_count; i++) {
    shared_release((shared *)code->stages[i].code);
    free(code->stages[i].results);
  }
  for (size_t i = 0; i < code->places.count; i++) node_drop(code->places.at[i].fixed, HOLD_WEAK);
  for (size_t i = 0; i < code->kept.count; i++) shared_release(code->kept.at[i]);
  shared_release(&code->device->owner);
  free(code->places.at);
  free((void *)code->kept.at);
  free(code);
}

size_t routine_table_size(const routine *code) { return code->places.count; }
size_t routine_result(const routine *code, size_t stage, size_t root) { return code->stages[stage].results[root]; }
bool routine_saves(const routine *code, size_t index) { return code->places.at[index].saved; }

static bool lies_as_planned(const place *home, const node *value) {
  return value->offset == home->offset && value->order == home->order &&
         evaluate_examine(value).alignment >= home->alignment;
}

bool routine_accepts(const routine *code, size_t index, const node *value) {
  const place *home = &code->places.at[index];
  return (!home->offset && home->order == ROW_MAJOR) || (node_is_evaluated(value) && lies_as_planned(home, value));
}

static sn_status replace_with_copy(node **value) {
  node *copy = node_new((*value)->device, PRIM_BARRIER, &(*value)->shape, (*value)->dtype, value, 1, 0);
  if (!copy) return SN_ERROR_MEMORY;
  sn_status status = evaluate_alone(copy);
  node_drop(*value, HOLD_WEAK);
  *value = copy;
  return status;
}

static sn_status fill_inputs(const routine *code, const plan *stage, node **table) {
  for (size_t slot = 0; slot < stage->slots.count; slot++) {
    int index = stage->slot_nodes.at[slot];
    if (index == NONE) continue;
    const place *home = &code->places.at[index];
    if (home->kind == PLACE_FIXED && !table[index]) table[index] = node_hold(home->fixed, HOLD_WEAK);
    const node *value = table[index];
    TRY(evaluate_await(value));
    bool is_free = atomic_load(&value->references) == 2 && evaluate_examine(value).reusable;
    if (!lies_as_planned(home, value) || (stage->slots.at[slot].written && !is_free))
      TRY(replace_with_copy(&table[index]));
  }
  for (size_t i = 0; i < stage->scalar_nodes.count; i++) {
    int index = stage->scalar_nodes.at[i];
    if (!table[index]) table[index] = node_hold(code->places.at[index].fixed, HOLD_WEAK);
  }
  return SN_OK;
}

static sn_status fill_keys(const routine *code, node **table, const uint64_t *keys) {
  for (size_t i = 0; keys && i < code->places.count; i++) {
    if (code->places.at[i].kind != PLACE_KEY) continue;
    if (!(table[i] = node_new(code->device, PRIM_SCALAR, &SN_SCALAR, SN_U64, NULL, 0, 0))) return SN_ERROR_MEMORY;
    table[i]->value.u64 = keys[code->places.at[i].key];
  }
  return SN_OK;
}

sn_status routine_run(const routine *code, size_t stage, node **table, const uint64_t *keys) {
  plan *planned = code->stages[stage].code;
  TRY(fill_keys(code, table, keys));
  if (!planned) return SN_OK;
  TRY(fill_inputs(code, planned, table));
  for (size_t i = 0; i < planned->outputs.count; i++) {
    int index = planned->outputs.at[i].node;
    const place *home = &code->places.at[index];
    table[index] = node_new(code->device, PRIM_BUFFER, &home->shape, home->dtype, NULL, 0, 0);
    if (!table[index]) return SN_ERROR_MEMORY;
  }
  return evaluate_planned(planned, table);
}
