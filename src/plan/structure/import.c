#include "plan/structure/import.h"

/* An upper bound on the values that importing a node adds. */
enum { VALUES_FOR_NODE = 40, VALUES_FOR_INPUT = 6 };

strided node_as_strided(const planner *p, int number) {
  strided form = value_as_strided(p, p->places[number].value);
  form.window = view_out_of_order(&form.window, p->places[number].order);
  return form;
}

int node_in_order(planner *p, int number, const sn_dims *shape, axis_order order) {
  strided form = node_as_strided(p, number);
  form.window = view_broadcast(&form.window, shape);
  form.window = view_in_order(&form.window, order);
  return value_view(p, form);
}

static int node_row_major(planner *p, int number) {
  return node_in_order(p, number, &p->nodes[number].shape, ROW_MAJOR);
}

int value_scalar(planner *p, int number, sn_dtype dtype, const sn_dims *shape) {
  const node_source *source = &p->sources[number];
  if (source->origin == NONE) return value_constant(p, (scalar){.i64 = source->value}, dtype, shape);
  formula is = formula_of(VALUE_SCALAR, dtype, shape);
  is.bits = p->result->scalar_nodes.count;
  p->result->scalar_nodes.at[p->result->scalar_nodes.count++] = source->origin;
  return value_find_or_append(p, &is);
}

placed place_view(planner *p, strided source, int64_t weight) {
  source = value_as_strided(p, value_view(p, source));
  axis_order order = order_of_view(&source.window);
  weight = min_i64(weight, view_distinct_elements(&source.window));
  source.window = view_in_order(&source.window, order);
  return place_at(value_view(p, source), order, weight);
}

static placed place_new(planner *p, const formula *is, axis_order order) {
  return place_at(value_find_or_append(p, is), order, shape_elements(&is->window.shape));
}

static placed import_input(planner *p, int number) {
  const traced *entry = &p->nodes[number];
  axis_order order = (axis_order)entry->words[BUFFER_ORDER];
  sn_dims shape = shape_in_order(&entry->shape, order);
  formula is = formula_of(VALUE_INPUT, entry->dtype, &shape);
  is.bits = (uint64_t)number;
  return place_new(p, &is, order);
}

/* The result takes the layout of its largest input. */
static placed import_elementwise(planner *p, const traced *entry, const demand *wanted) {
  axis_order order = ROW_MAJOR;
  int64_t weight = 0;
  for (int i = 0; i < entry->input_count; i++) {
    int input = (int)entry->inputs[i];
    if (p->places[input].weight <= weight) continue;
    weight = p->places[input].weight;
    strided form = node_as_strided(p, input);
    view stretched = view_broadcast(&form.window, &entry->shape);
    if (!wanted->row_major) order = order_of_view(&stretched);
  }
  int inputs[3] = {NONE, NONE, NONE};
  for (int i = 0; i < entry->input_count; i++)
    inputs[i] = node_in_order(p, (int)entry->inputs[i], &entry->shape, order);
  int id = value_compute(p, (operation)entry->words[0], entry->dtype, inputs[0], inputs[1], inputs[2]);
  return place_at(id, order, weight);
}

static placed import_view(planner *p, const traced *entry) {
  strided source = {node_row_major(p, (int)entry->inputs[0]), view_dense(p->log, &entry->shape)};
  if (entry->word_count) {
    source.window.offset = entry->words[0];
    memcpy(source.window.strides, entry->words + 1, (size_t)entry->shape.count * sizeof(int64_t));
  }
  return place_view(p, source, p->places[entry->inputs[0]].weight);
}

static bool order_keeps_sequence(axis_order order, int rank, axis_set axes) {
  int previous = -1;
  for (int place = 0; place < rank; place++) {
    int axis = order_axis(order, place);
    if (!has_axis(axes, axis)) continue;
    if (axis < previous) return false;
    previous = axis;
  }
  return true;
}

static placed import_reduce(planner *p, const traced *entry) {
  int input = (int)entry->inputs[0];
  reduction kind = (reduction)entry->words[0];
  axis_set axes = (axis_set)entry->words[1];
  axis_order order = p->places[input].order;
  if (reduction_finds_position(kind) && !order_keeps_sequence(order, entry->shape.count, axes)) order = ROW_MAJOR;
  sn_dtype working = dtype_for_arithmetic(p->nodes[input].dtype);
  sn_dims shape = shape_in_order(&entry->shape, order);
  formula is = formula_of(VALUE_REDUCE, reduction_finds_position(kind) ? entry->dtype : working, &shape);
  is.op = (int)kind;
  is.inputs[0] = value_cast(p, node_in_order(p, input, &p->nodes[input].shape, order), working);
  for (int place = 0; place < shape.count; place++)
    is.bits |= (uint64_t)has_axis(axes, order_axis(order, place)) << place;
  placed result = place_new(p, &is, order);
  result.value = value_cast(p, result.value, entry->dtype);
  return result;
}

operand_layout input_layout(const planner *p, const traced *entry, int place) {
  const backend *table = p->request->table;
  kernel_kind kind = (kernel_kind)entry->words[0];
  named_attributes attributes = {0};
  memcpy(attributes.words, entry->words + 2, (size_t)entry->words[1] * sizeof(int64_t));
  bool packs = table->packs_input && table->packs_input(kind, &attributes, entry->dtype, place);
  return packs ? LAYOUT_STRIDED : kernel_kinds[kind].inputs;
}

static placed import_named(planner *p, int number) {
  const traced *entry = &p->nodes[number];
  const custom_kernel *custom = custom_called(entry->primitive, entry->words);
  int list = (int)p->lists.count, count = custom ? (int)custom->is.input_count : entry->input_count;
  for (int i = 0; i < count; i++) {
    int id = node_row_major(p, (int)entry->inputs[i]);
    strided form = value_as_strided(p, id);
    bool usable =
        !kind_is_generated(p->values.at[form.base].is.kind) && view_comply(p, &form.window, input_layout(p, entry, i));
    p->lists.at[p->lists.count++] = usable ? id : value_copy(p, id);
  }
  formula is = formula_of(VALUE_NAMED, entry->dtype, &entry->shape);
  is.bits = (uint64_t)number;
  placed result = place_new(p, &is, ROW_MAJOR);
  p->values.at[result.value].list = list;
  p->values.at[result.value].list_count = count;
  p->values.at[result.value].live = p->values.at[result.value].ordered = traced_is_ordered(entry);
  return result;
}

static placed import_part(planner *p, const traced *entry) {
  formula is = formula_of(VALUE_PART, entry->dtype, &entry->shape);
  is.inputs[0] = p->places[entry->inputs[0]].value;
  is.bits = (uint64_t)entry->words[0];
  return place_new(p, &is, ROW_MAJOR);
}

static int value_own_copy(planner *p, int source, bool barrier) {
  formula is = formula_of(VALUE_COPY, p->values.at[source].is.dtype, value_shape(p, source));
  is.inputs[0] = source;
  is.op = barrier;
  return value_append(p, &is);
}

/* A bool value of rank 0 that is true if the assign's fault did not come true, and `so_far` (optional) is true. */
static int assign_is_clear(planner *p, const traced *entry, int so_far) {
  if (entry->input_count == 2) return so_far;
  int code = p->places[entry->inputs[2]].value;
  int clear = value_compute(p, OP_EQUAL, SN_BOOL, code, value_constant(p, (scalar){0}, SN_I64, &SN_SCALAR), NONE);
  return so_far == NONE ? clear : value_compute(p, OP_AND, SN_BOOL, so_far, clear, NONE);
}

static placed import_assign(planner *p, const traced *entry) {
  int fresh = (int)entry->inputs[0], old = (int)entry->inputs[1], clear = assign_is_clear(p, entry, NONE);
  int64_t elements = shape_elements(&entry->shape);
  if (clear == NONE) return place_at(node_row_major(p, fresh), ROW_MAJOR, elements);
  /* The new value may come from a subgraph, which has made the same assign under a guard of its own. */
  const traced *inner = p->nodes[fresh].primitive == PRIM_RESULT ? &p->nodes[p->nodes[fresh].inputs[0]] : NULL;
  if (inner && inner->primitive == PRIM_ASSIGN && inner->inputs[1] == old) {
    clear = assign_is_clear(p, inner, clear);
    fresh = (int)inner->inputs[0];
  }
  const traced *update = &p->nodes[fresh];
  /* Guarding just the slice keeps an append to a cache in place. */
  if ((update->primitive == PRIM_UPDATE || update->primitive == PRIM_SCATTER) && update->inputs[0] == old &&
      !update->words[1])
    return import_update(p, fresh, clear);
  clear = value_view(p, (strided){clear, {.shape = entry->shape}});
  int id = value_compute(p, OP_WHERE, entry->dtype, clear, node_row_major(p, fresh), node_row_major(p, old));
  return place_at(id, ROW_MAJOR, elements);
}

static placed place_node(planner *p, int number, const demand *wanted) {
  const traced *entry = &p->nodes[number];
  switch (entry->primitive) {
  case PRIM_BUFFER: return import_input(p, number);
  case PRIM_CONSTANT:
    return place_at(value_constant(p, (scalar){.i64 = entry->words[0]}, entry->dtype, &entry->shape), ROW_MAJOR, 0);
  case PRIM_SCALAR: return place_at(value_scalar(p, number, entry->dtype, &entry->shape), ROW_MAJOR, 0);
  case PRIM_IOTA: {
    formula is = formula_of(VALUE_IOTA, entry->dtype, &entry->shape);
    return place_at(value_find_or_append(p, &is), ROW_MAJOR, 0);
  }
  case PRIM_ELEMENTWISE: return import_elementwise(p, entry, wanted);
  case PRIM_VIEW: return import_view(p, entry);
  case PRIM_SLICE: return import_slice(p, number, wanted);
  case PRIM_REDUCE: return import_reduce(p, entry);
  case PRIM_GATHER: return import_gather(p, entry);
  case PRIM_SCATTER:
  case PRIM_UPDATE: return import_update(p, number, NONE);
  case PRIM_CONCAT: return import_concat(p, entry, wanted);
  case PRIM_NAMED: return import_named(p, number);
  case PRIM_PART: return import_part(p, entry);
  case PRIM_BARRIER: {
    placed source = p->places[entry->inputs[0]];
    return place_at(value_own_copy(p, source.value, true), source.order, shape_elements(&entry->shape));
  }
  case PRIM_RESULT: {
    placed source = p->places[entry->inputs[0]];
    return place_at(source.value, source.order, source.weight);
  }
  default: return import_assign(p, entry);
  }
}

/* The evaluated value that a chain of assigns began with, if its storage may be reused. */
static int replaced_input(const planner *p, int number) {
  if (p->nodes[number].primitive != PRIM_ASSIGN) return NONE;
  number = p->places[number].first_replaced;
  return p->nodes[number].flags & TRACE_REPLACED ? p->places[number].value : NONE;
}

static void require_result(planner *p, int number, bool row_major) {
  placed *place = &p->places[number];
  place->result_order = row_major ? ROW_MAJOR : place->order;
  int id = value_under_reshape(p, node_in_order(p, number, &p->nodes[number].shape, place->result_order));
  value_kind kind = p->values.at[id].is.kind;
  if (kind == VALUE_VIEW || kind_is_generated(kind)) id = value_own_copy(p, id, false);
  place->result = id;
  value *result = &p->values.at[id];
  result->live = result->homed = result->stored = result->output = true;
  if (result->replaces == NONE) result->replaces = replaced_input(p, number);
}

typedef struct {
  uint64_t deadline; /* the serial of the first ordered node that needs it */
  uint64_t serial, inner_serial;
  int number;
} turn;

static int compare_turns(const void *left, const void *right) {
  const turn *a = left, *b = right;
  if (a->deadline != b->deadline) return (a->deadline > b->deadline) - (a->deadline < b->deadline);
  if (a->serial != b->serial) return (a->serial > b->serial) - (a->serial < b->serial);
  if (a->inner_serial != b->inner_serial) return a->inner_serial > b->inner_serial ? 1 : -1;
  return a->number - b->number;
}

/* Values, and so kernels, come in the order of the user's program, whose use of memory is the one they expect. But an
 * ordered node comes as soon as it can, so that what it starts, such as a collective, overlaps with the rest. */
static void choose_turns(const planner *p, turn *turns) {
  for (int i = 0; i < p->node_count; i++)
    turns[i] = (turn){UINT64_MAX, p->sources[i].serial, p->sources[i].inner_serial, i};
  for (int i = p->node_count - 1; i >= 0; i--) {
    const traced *entry = &p->nodes[i];
    if (traced_is_ordered(entry) && turns[i].serial < turns[i].deadline) turns[i].deadline = turns[i].serial;
    for (int k = 0; k < entry->input_count; k++)
      if (turns[i].deadline < turns[entry->inputs[k]].deadline) turns[entry->inputs[k]].deadline = turns[i].deadline;
  }
  qsort(turns, (size_t)p->node_count, sizeof *turns, compare_turns);
}

static sn_status import_in_turn(planner *p, turn *turns, demand *demands) {
  choose_turns(p, turns);
  find_demands(p, demands);
  structure *result = p->result;
  for (int i = 0; i < p->node_count; i++) {
    int number = turns[i].number;
    if (!array_reserve(&result->scalar_nodes, result->scalar_nodes.count + 1) ||
        !array_reserve(&result->slices, result->slices.count + 1))
      return SN_ERROR_MEMORY;
    const traced *entry = &p->nodes[number];
    TRY(values_reserve(p, VALUES_FOR_NODE + VALUES_FOR_INPUT * (size_t)entry->input_count));
    p->places[number] = place_node(p, number, &demands[number]);
    p->places[number].first_replaced =
        entry->primitive == PRIM_ASSIGN ? p->places[entry->inputs[1]].first_replaced : number;
    if (demands[number].must_store) require_result(p, number, demands[number].row_major);
  }
  return SN_OK;
}

sn_status import_trace(planner *p) {
  turn *turns = allocate((size_t)p->node_count, sizeof *turns);
  demand *demands = allocate_zeroed((size_t)p->node_count, sizeof *demands);
  sn_status status = turns && demands ? import_in_turn(p, turns, demands) : SN_ERROR_MEMORY;
  free(turns);
  free(demands);
  free(p->table);
  p->table = NULL;
  return status;
}
