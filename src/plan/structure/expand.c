/* Decodes the trace, and puts the nodes of each subgraph in the place of its call. What is left of a call is one
 * PRIM_RESULT for each of its nodes in the trace, whose input is now the subgraph's own node for that result. */
#include "plan/structure/planner.h"

typedef struct {
  planner *p;
  int64_t *next_input; /* in planner.inputs */
  int *numbers;        /* the new number of each node of the trace; for a call, where its subgraph's begin below */
  int *inner, inner_count;
} expansion;

/* `numbers` translates the entry's inputs. */
static sn_status append(expansion *e, const traced *entry, const int *numbers, node_source source, int *number) {
  planner *p = e->p;
  custom_kernel *custom = custom_called(entry->primitive, entry->words);
  if (custom && !array_push(&p->result->customs, custom)) return SN_ERROR_MEMORY;
  if (custom) custom_kernel_retain(custom);
  *number = p->node_count++;
  p->sources[*number] = source;
  p->nodes[*number] = *entry;
  p->nodes[*number].inputs = e->next_input;
  for (int i = 0; i < entry->input_count; i++) *e->next_input++ = numbers[entry->inputs[i]];
  return SN_OK;
}

static sn_status append_subgraph(expansion *e, const traced *call, const subgraph *called, uint64_t serial) {
  int *numbers = e->inner + e->inner_count;
  e->inner_count += (int)called->node_count;
  const int64_t *cursor = called->words + 1, *argument = call->inputs;
  for (size_t i = 0; i < called->node_count; i++) {
    traced entry;
    trace_decode(&cursor, &entry);
    entry.times_computed = call->times_computed;
    node_source source = {NONE, serial, called->nodes[i].serial, called->nodes[i].value};
    if (entry.primitive == PRIM_BUFFER)
      numbers[i] = e->numbers[*argument++];
    else
      TRY(append(e, &entry, numbers, source, &numbers[i]));
  }
  return SN_OK;
}

static sn_status expand_node(expansion *e, traced *entry, int number) {
  const plan_request *request = e->p->request;
  node_source source = {number, request->nodes[number].serial, UINT64_MAX, request->nodes[number].value};
  if (entry->primitive != PRIM_CALL && entry->primitive != PRIM_RESULT)
    return append(e, entry, e->numbers, source, &e->numbers[number]);
  bool is_call = entry->primitive == PRIM_CALL;
  int call = is_call ? number : (int)entry->inputs[0];
  const subgraph *called = request_subgraph(request, (size_t)call);
  if (is_call) {
    e->numbers[call] = e->inner_count;
    TRY(append_subgraph(e, entry, called, source.serial));
    if (called->result_count > 1) return SN_OK;
  }
  int64_t inner = called->results[is_call ? 0 : entry->words[0]].node;
  traced result = *entry;
  result.primitive = PRIM_RESULT;
  result.input_count = 1;
  result.inputs = &inner;
  return append(e, &result, e->inner + e->numbers[call], source, &e->numbers[number]);
}

sn_status expand_calls(planner *p) {
  const plan_request *request = p->request;
  size_t nodes = request->node_count, words = request->word_count;
  const int64_t *cursor = request->words + 1;
  traced entry;
  for (size_t i = 0; i < request->node_count; i++) {
    trace_decode(&cursor, &entry);
    if (entry.primitive != PRIM_CALL) continue;
    nodes += request_subgraph(request, i)->node_count;
    words += request_subgraph(request, i)->word_count;
  }
  if (nodes > INT32_MAX / 4) return fail(SN_ERROR_MEMORY, "a graph of %zu nodes is too large to plan", nodes);
  p->nodes = allocate(nodes, sizeof *p->nodes);
  p->sources = allocate(nodes, sizeof *p->sources);
  p->inputs = allocate(words, sizeof *p->inputs);
  expansion e = {.p = p, .next_input = p->inputs, .numbers = allocate(nodes, sizeof(int))};
  sn_status status = p->nodes && p->sources && p->inputs && e.numbers ? SN_OK : SN_ERROR_MEMORY;
  if (e.numbers) e.inner = e.numbers + request->node_count;
  cursor = request->words + 1;
  for (int i = 0; i < (int)request->node_count && status == SN_OK; i++) {
    trace_decode(&cursor, &entry);
    status = expand_node(&e, &entry, i);
  }
  free(e.numbers);
  return status;
}
