/* Cuts the graph that a traced function recorded into subgraphs. A backward pass ends at the values of the forward pass
 * that it reads, and those become further results of the forward pass. */
#include "autodiff/compiled/compiled.h"
#include "base/intern.h"
#include "runtime/device.h"

typedef struct {
  function_trace *result;
  uint64_t forward_end;
  intern_table known; /* the places, by node and by the pass that gives it, if any */
  node_list saved;    /* held: what the backward passes need of the forward pass */
} cutter;

static bool is_key(const node *value) { return value->traced && value->primitive == PRIM_SCALAR; }

/* A value that the user holds is computed once, and watched in case its handle is assigned to. One with a fault must
 * pass that on, unless the check is the trace's own: a sum of nothing has no inputs, but keeps their faults. */
static bool comes_from_outside(const node *value, const void *unused) {
  (void)unused;
  return value->traced ? is_key(value) : (value->fault && !value->fault->code->traced) || atomic_load(&value->handles);
}

/* Views and constants cost nothing to make again. */
static bool is_given_to_backward(const node *value, const void *context) {
  const cutter *self = context;
  bool is_view = value->primitive == PRIM_VIEW || value->primitive == PRIM_SLICE;
  return comes_from_outside(value, NULL) || (value->serial < self->forward_end && value->input_count && !is_view);
}

static sn_status find_place(cutter *self, const node *value, const trace_pass *giver, size_t *place, bool *is_new) {
  int number = intern(&self->known, (int64_t[]){(int64_t)(uintptr_t)value, (int64_t)(uintptr_t)giver}, 2);
  if (number < 0) return SN_ERROR_MEMORY;
  *place = (size_t)number;
  *is_new = *place == self->result->places.count;
  return !*is_new || array_push(&self->result->places, (trace_place){.draw = NO_PLACE}) ? SN_OK : SN_ERROR_MEMORY;
}

static sn_status add_result(cutter *self, trace_pass *pass, node *value, node_list *results, size_t *place) {
  bool is_new;
  TRY(find_place(self, value, pass, place, &is_new));
  if (!is_new) return SN_OK;
  if (!array_push(&pass->results, *place) || !array_push(results, value)) return SN_ERROR_MEMORY;
  node_hold(value, HOLD_WEAK);
  return SN_OK;
}

static sn_status add_argument(cutter *self, trace_pass *pass, node *value) {
  function_trace *result = self->result;
  bool is_backward = pass != &result->forward, is_leaf = value->primitive == PRIM_BUFFER || is_key(value),
       is_new = false;
  size_t place;
  if (value->traced && !is_leaf)
    TRY(add_result(self, &result->forward, value, &self->saved, &place));
  else
    TRY(find_place(self, value, NULL, &place, &is_new));
  if (is_new && value->traced)
    return fail(SN_ERROR_ARGUMENT,
                "compiled_call: the function uses a tensor that was kept from another trace, and has no data");
  if (is_new)
    result->places.at[place] = (trace_place){node_hold(value, HOLD_WEAK), value->times_left, .draw = NO_PLACE};
  result->places.at[place].saved |= is_backward;
  return array_push(&pass->arguments, place) ? SN_OK : SN_ERROR_MEMORY;
}

/* `results` may have some already. */
static sn_status make_pass(cutter *self, trace_pass *pass, const wanted_result *wanted, size_t count,
                           node_list *results) {
  for (const wanted_result *next = wanted; next < wanted + count; next++) {
    size_t unused;
    if (next->pass == pass) TRY(add_result(self, pass, next->value, results, next->place ? next->place : &unused));
  }
  if (!results->count) return SN_OK;
  node_list parameters = {0};
  sn_device *device = self->result->device;
  pthread_mutex_lock(&device->lock);
  pass->graph =
      subgraph_new(results->at, results->count,
                   pass == &self->result->forward ? comes_from_outside : is_given_to_backward, self, &parameters);
  pthread_mutex_unlock(&device->lock);
  sn_status status = pass->graph ? SN_OK : error_status();
  for (size_t i = 0; i < parameters.count && status == SN_OK; i++) status = add_argument(self, pass, parameters.at[i]);
  node_list_free(&parameters);
  return status;
}

static sn_status place_leaves(cutter *self, const tracing *open) {
  for (size_t i = 0; i < open->leaves.count; i++) {
    size_t place;
    bool is_new;
    TRY(find_place(self, open->leaves.at[i], NULL, &place, &is_new));
    if (is_key(open->leaves.at[i])) self->result->places.at[place].draw = (size_t)open->leaves.at[i]->value.u64;
  }
  return SN_OK;
}

sn_status passes_make(function_trace *result, const tracing *open, const wanted_result *wanted, size_t count,
                      uint64_t forward_end) {
  cutter self = {.result = result, .forward_end = forward_end};
  sn_status status = place_leaves(&self, open);
  for (size_t i = 0; i < result->output_count && status == SN_OK; i++) {
    node_list results = {0};
    status = make_pass(&self, &result->outputs[i].backward, wanted, count, &results);
    node_list_free(&results);
  }
  if (status == SN_OK) status = make_pass(&self, &result->forward, wanted, count, &self.saved);
  node_list_free(&self.saved);
  intern_free(&self.known);
  return status;
}
