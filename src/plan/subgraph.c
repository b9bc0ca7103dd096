#include "plan/subgraph.h"

static void destroy(shared *self) {
  subgraph *gone = (subgraph *)self;
  for (size_t i = 0; i < gone->node_count; i++) shared_release(gone->nodes[i].keeps);
  free(gone);
}

typedef struct {
  parameter_test *picks;
  const void *context;
} parameter_rule;

static bool is_parameter_or_call(const node *value, const void *context) {
  const parameter_rule *rule = context;
  return value->primitive == PRIM_CALL || value->primitive == PRIM_RESULT ||
         (rule->picks && rule->picks(value, rule->context));
}

static subgraph *copy_trace(const trace *walked, size_t result_count) {
  static atomic_int_fast64_t last_serial;
  size_t bytes = sizeof(subgraph) + walked->words.count * sizeof(int64_t) + walked->nodes.count * sizeof(node_facts) +
                 result_count * sizeof(subgraph_result);
  subgraph *made = allocate_zeroed(1, bytes);
  if (!made) return NULL;
  *made = (subgraph){.owner = {1, destroy},
                     .serial = ++last_serial,
                     .bytes = (int64_t)bytes,
                     .node_count = walked->nodes.count,
                     .word_count = walked->words.count,
                     .result_count = result_count,
                     .words = memcpy(made + 1, walked->words.at, walked->words.count * sizeof(int64_t))};
  made->nodes = (node_facts *)(made->words + made->word_count);
  made->results = (subgraph_result *)(made->nodes + made->node_count);
  return made;
}

subgraph *subgraph_new(node *const *results, size_t count, parameter_test *is_parameter, const void *context,
                       node_list *parameters) {
  parameter_rule rule = {is_parameter, context};
  trace walked = {0};
  bool ready = trace_take_part(&walked, results, count, is_parameter_or_call, &rule) == SN_OK &&
               array_reserve(parameters, parameters->count + walked.nodes.count);
  subgraph *made = ready ? copy_trace(&walked, count) : NULL;
  const int64_t *cursor = made ? made->words + 1 : NULL;
  for (size_t i = 0; made && i < made->node_count; i++) {
    node *value = walked.nodes.at[i];
    traced entry;
    trace_decode(&cursor, &entry);
    if (entry.primitive == PRIM_BUFFER) {
      parameters->at[parameters->count++] = node_hold(value, HOLD_WEAK);
      continue;
    }
    made->nodes[i] = (node_facts){value->serial, value->value.i64, value->keeps};
    if (value->keeps) shared_retain(value->keeps);
  }
  for (size_t i = 0; made && i < count; i++) {
    const node *value = results[i];
    made->results[i] = (subgraph_result){(int)value->number, value->shape, value->dtype, value->low, value->high};
  }
  trace_free(&walked);
  return made;
}

void node_list_free(node_list *list) {
  for (size_t i = 0; i < list->count; i++) node_drop(list->at[i], HOLD_WEAK);
  free((void *)list->at);
  *list = (node_list){0};
}

static node *node_like(const subgraph_result *result, sn_device *device, primitive kind, node *const *inputs,
                       size_t count, int64_t word) {
  node *made = node_new(device, kind, &result->shape, result->dtype, inputs, count, 1);
  if (!made) return NULL;
  made->words[0] = word;
  made->low = result->low;
  made->high = result->high;
  return made;
}

sn_status subgraph_call(subgraph *called, sn_device *device, node *const *arguments, size_t count, node **results) {
  node *call = node_like(&called->results[0], device, PRIM_CALL, arguments, count, called->serial);
  if (!call) return SN_ERROR_MEMORY;
  shared_retain(call->keeps = &called->owner);
  if (called->result_count == 1) {
    results[0] = call;
    return SN_OK;
  }
  size_t made = 0;
  while (made < called->result_count &&
         (results[made] = node_like(&called->results[made], device, PRIM_RESULT, &call, 1, (int64_t)made)))
    made++;
  node_drop(call, HOLD_WEAK);
  if (made == called->result_count) return SN_OK;
  for (size_t i = 0; i < made; i++) {
    node_drop(results[i], HOLD_WEAK);
    results[i] = NULL;
  }
  return SN_ERROR_MEMORY;
}
