#include "plan/structure/import.h"

static bool is_view(primitive kind) { return kind == PRIM_VIEW || kind == PRIM_SLICE; }

/* A value that only a scope holds stays pending, so a later read may compute it again. The second time, the values at
 * which the new work starts are stored, and the third time all that are held: so reading in a loop stays linear. */
static bool is_computed_too_often(const traced *entry, const demand *wanted) {
  return entry->flags & TRACE_HELD && (entry->times_computed >= 2 || (entry->times_computed && wanted->has_fresh_user));
}

/* If the view only permutes its input, the input's order that gives the view `order`. */
static bool order_before_view(const traced *entry, const traced *input, axis_order order, axis_order *before) {
  if (entry->primitive != PRIM_VIEW || !entry->word_count || entry->shape.count != input->shape.count) return false;
  sn_dims strides = shape_strides(&input->shape);
  axis_set taken = 0;
  *before = ROW_MAJOR;
  for (int place = 0; place < entry->shape.count; place++) {
    int axis = order_axis(order, place), from = 0;
    int64_t size = entry->shape.at[axis];
    while (from < input->shape.count && (has_axis(taken, from) || input->shape.at[from] != size ||
                                         (size != 1 && strides.at[from] != entry->words[1 + axis])))
      from++;
    if (from == input->shape.count) return false;
    taken |= 1U << from;
    *before |= order_entry(place, from);
  }
  return true;
}

static void pass_to_inputs(const planner *p, int number, demand *demands) {
  const traced *entry = &p->nodes[number];
  const demand *wanted = &demands[number];
  for (int i = 0; i < entry->input_count; i++) {
    demand *input = &demands[entry->inputs[i]];
    input->has_fresh_user |= entry->times_computed == 0;
    input->feeds_library |= entry->primitive == PRIM_NAMED || (is_view(entry->primitive) && wanted->feeds_library);
    input->row_major |= entry->primitive == PRIM_ASSIGN && i == 0;
  }
  if (entry->input_count == 0) return;
  demand *first = &demands[entry->inputs[0]];
  axis_order before;
  if (entry->primitive == PRIM_RESULT) {
    first->row_major |= wanted->row_major;
    first->feeds_library |= wanted->feeds_library;
    first->has_wanted_order |= wanted->has_wanted_order;
    if (wanted->has_wanted_order) first->wanted_order = wanted->wanted_order;
    return;
  }
  if (order_before_view(entry, &p->nodes[entry->inputs[0]], wanted->wanted_order, &before) &&
      (wanted->has_wanted_order || wanted->row_major)) {
    first->has_wanted_order = true;
    first->wanted_order = before;
  } else if ((entry->primitive == PRIM_VIEW && !entry->word_count && wanted->feeds_library) ||
             entry->primitive == PRIM_NAMED) {
    first->has_wanted_order = true;
    first->wanted_order = ROW_MAJOR;
  }
}

void find_demands(const planner *p, demand *demands) {
  for (int number = p->node_count - 1; number >= 0; number--) {
    const traced *entry = &p->nodes[number];
    demand *wanted = &demands[number];
    wanted->must_store |= entry->flags & TRACE_FIRM || is_computed_too_often(entry, wanted);
    if (entry->flags & TRACE_TARGET || (entry->primitive == PRIM_ASSIGN && wanted->must_store)) {
      wanted->must_store = wanted->row_major = true;
    } else if (wanted->must_store && (is_view(entry->primitive) || entry->input_count == 0)) {
      /* A view or a constant costs nothing to leave pending. */
      wanted->must_store = false;
      if (entry->input_count) demands[entry->inputs[0]].must_store = true;
    }
    pass_to_inputs(p, number, demands);
  }
}
