/* The ops that every format shares. */
#include "graph/call.h"

static sn_tensor *linear(import_call *call) {
  if (call->node->layer) return sn_forward(call->node->layer, input_tensor(call, 0));
  return sn_linear(input_tensor(call, 0), input_tensor(call, 1), optional_tensor(call, 2));
}

static sn_tensor *embedding(import_call *call) {
  if (call->node->layer) return sn_forward(call->node->layer, input_tensor(call, 0));
  int64_t padding = input_integer(call, 2, -1);
  sn_embedding_options options = {.has_padding_index = padding >= 0, .padding_index = padding >= 0 ? padding : 0};
  return sn_embedding(input_tensor(call, 0), input_tensor(call, 1), &options);
}

static void identity(import_call *call) {
  for (size_t i = 0; i < call_input_count(call); i++) set_output(call, i, *call_input(call, i));
}

static void list(import_call *call) {
  size_t count = call_input_count(call);
  import_value *items = call_allocate(call, count, sizeof *items);
  if (!items) return;
  for (size_t i = 0; i < count; i++) items[i] = *call_input(call, i);
  call->outputs[0] = call_new_list(call, items, count);
}

static void assign(import_call *call) {
  sn_tensor *buffer = input_tensor(call, 0);
  call_check(call, sn_assign_statistic(buffer, sn_cast(input_tensor(call, 1), sn_dtype_of(buffer))));
}

const import_op LINEAR_OP = {.name = "linear", .record = linear};
const import_op EMBEDDING_OP = {.name = "embedding", .record = embedding};
const import_op IDENTITY_OP = {.name = "identity", .run = identity};
const import_op LIST_OP = {.name = "list", .run = list};
const import_op ASSIGN_OP = {.name = "assign", .run = assign, .flags = OP_HAS_EFFECT};
