/* Imports the primitives that move elements: all become indexed loads, or writes into an assembly. */
#include "plan/structure/import.h"

static const formula *formula_at(const planner *p, int id) { return &p->values.at[id].is; }

/* `source` has the result's shape, and `index` is already in `order`. A cast under the gather is done after it, so that
 * picking from half-precision logits makes no f32 copy of them. */
static int value_gather(planner *p, strided source, int64_t index_stride, int index, axis_order order) {
  const formula *base = formula_at(p, source.base);
  sn_dtype dtype = base->dtype;
  source.window = view_in_order(&source.window, order);
  if (base->kind == VALUE_CONSTANT || base->kind == VALUE_SCALAR || index_stride == 0) return value_view(p, source);
  if (base->kind == VALUE_COMPUTE && base->op == OP_CAST) {
    int uncast = value_under_reshape(p, base->inputs[0]);
    value_kind kind = formula_at(p, uncast)->kind;
    if (kind == VALUE_INPUT || kind == VALUE_NAMED) source.base = uncast;
  }
  formula is = formula_of(VALUE_GATHER, formula_at(p, source.base)->dtype, &source.window.shape);
  is.inputs[0] = base->kind == VALUE_IOTA ? value_copy(p, source.base) : source.base;
  is.inputs[1] = index;
  is.index_stride = index_stride;
  is.window = source.window;
  return value_cast(p, value_find_or_append(p, &is), dtype);
}

static bool is_view_of_input(const planner *p, const strided *form) {
  return formula_at(p, form->base)->kind == VALUE_INPUT;
}

placed import_slice(planner *p, int number, const demand *wanted) {
  const traced *entry = &p->nodes[number];
  int input = (int)entry->inputs[0], axis = (int)entry->words[0];
  strided source = node_as_strided(p, input);
  const node_source *from = &p->sources[number];
  int64_t stride = source.window.strides[axis];
  source.window.shape = entry->shape;
  source.window.strides[axis] = entry->shape.at[axis] == 1 ? 0 : size_product(p->log, stride, entry->words[1]);

  /* A run-time start costs nothing on stored data, unless a library reads it, which needs a fixed address. On a pending
   * value it would keep that value from fusing. */
  bool fixed = from->origin == NONE ||
               (!p->request->start_varies[from->origin] && (wanted->feeds_library || !is_view_of_input(p, &source)));
  if (from->origin != NONE) p->result->slices.at[p->result->slices.count++] = (slice_form){from->origin, fixed};
  if (from->origin != NONE && fixed) size_given(p->log, from->value);
  if (fixed) {
    source.window.offset = size_sum(p->log, source.window.offset, size_product(p->log, from->value, stride));
    return place_view(p, source, p->places[input].weight);
  }
  axis_order order = order_of_view(&source.window);
  sn_dims shape = shape_in_order(&entry->shape, order);
  int id = value_gather(p, source, stride, value_scalar(p, number, SN_I64, &shape), order);
  return place_at(id, order, view_distinct_elements(&source.window));
}

placed import_gather(planner *p, const traced *entry) {
  int axis = (int)entry->words[0];
  strided source = node_as_strided(p, (int)entry->inputs[0]);
  int64_t stride = source.window.strides[axis];
  source.window.shape = entry->shape;
  axis_order order = order_of_view(&source.window);
  source.window.strides[axis] = 0;
  int index = node_in_order(p, (int)entry->inputs[1], &entry->shape, order);
  return place_at(value_gather(p, source, stride, index, order), order, shape_elements(&entry->shape));
}

/* Adds a write of `source` to the list that the next assembly will have. */
static int append_write(planner *p, int source, view window, int index, int64_t index_stride, bool add) {
  window.shape = *value_shape(p, source);
  formula is = formula_of(VALUE_WRITE, formula_at(p, source)->dtype, &window.shape);
  is.inputs[0] = source;
  is.inputs[1] = index;
  is.index_stride = index_stride;
  is.op = add;
  is.window = window;
  return p->lists.at[p->lists.count++] = value_append(p, &is);
}

static placed assemble(planner *p, const traced *entry, axis_order order, int write_count) {
  sn_dims shape = shape_in_order(&entry->shape, order);
  formula is = formula_of(VALUE_ASSEMBLY, entry->dtype, &shape);
  int id = value_append(p, &is), list = (int)p->lists.count - write_count;
  p->values.at[id].list = list;
  p->values.at[id].list_count = write_count;
  for (int i = 0; i < write_count; i++) p->values.at[p->lists.at[list + i]].assembly = id;
  return place_at(id, order, shape_elements(&shape));
}

/* The first write copies the old value. The memory pass drops it if the old value's storage can be taken over. */
placed import_update(planner *p, int number, int guard) {
  const traced *entry = &p->nodes[number];
  bool scatters = entry->primitive == PRIM_SCATTER;
  int old = (int)entry->inputs[0], values = (int)entry->inputs[scatters ? 2 : 1];
  axis_order order = p->places[old].order;
  int axis = order_place(order, (int)entry->words[0]), base = p->places[old].value;
  int source = node_in_order(p, values, &p->nodes[values].shape, order);
  sn_dims shape = *value_shape(p, source);
  int index = scatters ? node_in_order(p, (int)entry->inputs[1], &p->nodes[values].shape, order)
                       : value_scalar(p, number, SN_I64, &shape);

  view whole = view_dense(p->log, value_shape(p, base)), part = whole;
  int64_t stride = whole.strides[axis];
  part.shape = shape;
  part.strides[axis] = scatters || shape.at[axis] == 1 ? 0 : size_product(p->log, stride, entry->words[2]);
  if (guard != NONE) {
    int before = value_gather(p, (strided){base, part}, stride, index, ROW_MAJOR);
    guard = value_view(p, (strided){guard, {.shape = shape}});
    source = value_compute(p, OP_WHERE, entry->dtype, guard, source, before);
  }
  p->values.at[value_under_reshape(p, base)].updated = true;
  int copy = append_write(p, base, whole, NONE, 0, false);
  int write = append_write(p, source, part, index, stride, entry->words[1]);
  p->values.at[write].after = copy;
  return assemble(p, entry, order, 2);
}

placed import_concat(planner *p, const traced *entry, const demand *wanted) {
  const placed *largest = &p->places[entry->inputs[0]];
  for (int i = 1; i < entry->input_count; i++)
    if (p->places[entry->inputs[i]].weight > largest->weight) largest = &p->places[entry->inputs[i]];
  axis_order order = wanted->row_major ? ROW_MAJOR : wanted->has_wanted_order ? wanted->wanted_order : largest->order;
  sn_dims shape = shape_in_order(&entry->shape, order);
  int axis = order_place(order, (int)entry->words[0]);
  view window = view_dense(p->log, &shape);
  for (int i = 0; i < entry->input_count; i++) {
    int input = (int)entry->inputs[i], part = node_in_order(p, input, &p->nodes[input].shape, order);
    append_write(p, part, window, NONE, 0, false);
    if (i + 1 == entry->input_count) break;
    int64_t length = size_product(p->log, value_shape(p, part)->at[axis], window.strides[axis]);
    window.offset = size_sum(p->log, window.offset, length);
  }
  return assemble(p, entry, order, entry->input_count);
}
