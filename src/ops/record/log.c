#include "ops/record/log.h"

#include "base/hash.h"
#include "ops/record/record.h"

#include <sinter/scope.h>

static size_t *slot_for(const op_log *log, const node *value) {
  size_t mask = log->capacity - 1, at = (size_t)hash_word(0, (uintptr_t)value) & mask;
  while (log->latest[at] && log->entries.at[log->latest[at] - 1].value != value) at = (at + 1) & mask;
  return &log->latest[at];
}

size_t log_find(const op_log *log, const node *value) {
  return log->capacity ? *slot_for(log, value) - 1 : SN_NO_INPUT;
}

static bool make_room(op_log *log) {
  if (!array_reserve(&log->entries, log->entries.count + 1)) return false;
  if (2 * (log->entries.count + 1) <= log->capacity) return true;
  size_t capacity = log->capacity ? 2 * log->capacity : 64, *table = allocate_zeroed(capacity, sizeof *table);
  if (!table) return false;
  free(log->latest);
  log->latest = table;
  log->capacity = capacity;
  for (size_t i = 0; i < log->entries.count; i++) *slot_for(log, log->entries.at[i].value) = i + 1;
  return true;
}

/* Takes over `inputs`. */
static size_t add_entry(op_log *log, const op_description *what, node *value, size_t *inputs, size_t input_count) {
  size_t count = 0;
  while (count < LOG_MAX_ATTRIBUTES && what->attributes[count].name) count++;
  sn_attribute *attributes = make_room(log) ? duplicate(what->attributes, count, sizeof *attributes) : NULL;
  if (!attributes) {
    free(inputs);
    return SN_NO_INPUT;
  }
  log->entries.at[log->entries.count++] = (logged_op){
      node_hold(value, HOLD_WEAK),
      {what->name, what->label, value->shape, value->dtype, input_count, count, inputs, .attributes = attributes}};
  return (*slot_for(log, value) = log->entries.count) - 1;
}

size_t log_place(op_log *log, node *value) {
  size_t place = log_find(log, value);
  if (place != SN_NO_INPUT) return place;
  return add_entry(log, &(op_description){.name = value->traced ? "unknown" : "data"}, value, NULL, 0);
}

/* The inputs are nodes or tensors. */
static void note(const op_description *what, node *value, node *const *nodes, sn_tensor *const *tensors, size_t count) {
  tracing *open = tracing_now();
  size_t *places = allocate(count, sizeof *places);
  for (size_t i = 0; places && i < count; i++) {
    node *input = nodes ? nodes[i] : tensors && tensors[i] ? tensor_value(tensors[i]) : NULL;
    places[i] = input ? log_place(open->log, input) : SN_NO_INPUT;
    if (!input || places[i] != SN_NO_INPUT) continue;
    free(places);
    places = NULL;
  }
  if (!places || add_entry(open->log, what, value, places, count) == SN_NO_INPUT) tracing_fail(open);
}

void log_op(const op_description *what, const sn_tensor *result, sn_tensor *const *inputs, size_t count) {
  if (!tensor_failed(result)) note(what, tensor_value(result), NULL, inputs, count);
}

static sn_attribute value_of(const node *value) {
  if (dtype_is_float(value->dtype))
    return (sn_attribute){"value", .real = scalar_to_double(value->value, value->dtype)};
  return WHOLE_ATTRIBUTE("value", scalar_cast(value->value, value->dtype, SN_I64).i64);
}

static op_description describe_view(const node *value) {
  if (!value->word_count) return (op_description){.name = "reshape"};
  sn_attribute strides = {"strides", .whole.count = value->shape.count};
  for (int i = 0; i < value->shape.count; i++) strides.whole.at[i] = value->words[1 + i];
  return (op_description){"view", .attributes = {WHOLE_ATTRIBUTE("offset", value->words[0]), strides}};
}

static op_description describe_reduction(const node *value) {
  sn_attribute axes = {.name = "axes"};
  for (int i = 0; i < value->shape.count; i++)
    if (value->words[1] >> i & 1) axes.whole.at[axes.whole.count++] = i;
  return (op_description){reduction_names[value->words[0]], .attributes = {axes}};
}

/* graph/primitive.h says what the words are. */
static op_description describe(const node *value) {
  const int64_t *words = value->words;
  const char *name = primitive_names[value->primitive];
  sn_attribute axis = WHOLE_ATTRIBUTE("axis", value->word_count ? words[0] : 0);
  sn_attribute start = WHOLE_ATTRIBUTE("start", value->value.i64);
  switch (value->primitive) {
  case PRIM_CONSTANT:
  case PRIM_SCALAR: return (op_description){"constant", .attributes = {value_of(value)}};
  case PRIM_ELEMENTWISE: return (op_description){.name = operations[words[0]].name};
  case PRIM_VIEW: return describe_view(value);
  case PRIM_REDUCE: return describe_reduction(value);
  case PRIM_SLICE: return (op_description){name, .attributes = {axis, start, WHOLE_ATTRIBUTE("step", words[1])}};
  case PRIM_GATHER:
  case PRIM_CONCAT: return (op_description){name, .attributes = {axis}};
  case PRIM_SCATTER: return (op_description){name, .attributes = {axis, WHOLE_ATTRIBUTE("add", words[1])}};
  case PRIM_UPDATE:
    return (op_description){
        name, .attributes = {axis, start, WHOLE_ATTRIBUTE("step", words[2]), WHOLE_ATTRIBUTE("add", words[1])}};
  case PRIM_BARRIER: return (op_description){.name = "reshape"};
  case PRIM_NAMED: /* vmap records products so */
    if (words[0] == KERNEL_MATMUL && !words[1]) return (op_description){.name = "matmul"};
    return (op_description){"kernel", .label = kernel_kinds[words[0]].name};
  default: return (op_description){.name = name};
  }
}

void log_primitive(node *value) {
  op_description what = describe(value);
  note(&what, value, value->inputs, NULL, value->input_count);
}

static void log_free_entry(logged_op *entry) {
  node_drop(entry->value, HOLD_WEAK);
  sn_release(entry->op.value);
  free((void *)entry->op.inputs);
  free((void *)entry->op.attributes);
}

void log_free(op_log *log) {
  for (size_t i = 0; i < log->entries.count; i++) log_free_entry(&log->entries.at[i]);
  free(log->entries.at);
  free(log->latest);
}
