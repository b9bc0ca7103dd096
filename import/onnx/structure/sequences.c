/* Sequences are lists. An optional is the value itself, or none. */
#include "onnx/structure/host.h"
#include "onnx/table.h"

#include <inttypes.h>

static const value_block *sequence_at(import_call *call, size_t index) {
  static const value_block EMPTY;
  const import_value *v = call_input(call, index);
  if (v->kind == VALUE_LIST) return v->block;
  call_fail(call, SN_ERROR_ARGUMENT, "expected a sequence, but it is %s", value_kind_name(v->kind));
  return &EMPTY;
}

/* `places` is the length, or one more where the end is a place too. The last is the default. */
static size_t position(import_call *call, size_t input, size_t length, size_t places) {
  int64_t given = input_integer(call, input, (int64_t)places - 1), at = given < 0 ? given + (int64_t)length : given;
  if (at >= 0 && at < (int64_t)places) return (size_t)at;
  call_fail(call, SN_ERROR_INDEX, "the position %" PRId64 " is out of range for a sequence of %zu", given, length);
  return 0;
}

static void construct(import_call *call) { call_op(call, &LIST_OP); }

static void length(import_call *call) { call->outputs[0] = value_of_integer((int64_t)sequence_at(call, 0)->count); }

static void at(import_call *call) {
  const value_block *list = sequence_at(call, 0);
  size_t index = position(call, 1, list->count, list->count);
  if (call_is_sound(call)) call->outputs[0] = list->items[index];
}

static void insert(import_call *call) {
  const value_block *list = sequence_at(call, 0);
  size_t index = position(call, 2, list->count, list->count + 1);
  import_value *items = call_allocate(call, list->count + 1, sizeof *items);
  if (!items) return;
  for (size_t i = 0; i < list->count; i++) items[i + (i >= index)] = list->items[i];
  items[index] = *call_input(call, 1);
  call->outputs[0] = call_new_list(call, items, list->count + 1);
}

static void erase(import_call *call) {
  const value_block *list = sequence_at(call, 0);
  size_t index = position(call, 1, list->count, list->count);
  import_value *items = call_allocate(call, list->count, sizeof *items);
  if (!items || !call_is_sound(call)) return;
  for (size_t i = 0; i + 1 < list->count; i++) items[i] = list->items[i + (i >= index)];
  call->outputs[0] = call_new_list(call, items, list->count - 1);
}

static sn_tensor *join(import_call *call) {
  size_t count;
  sn_tensor **parts = as_tensors(call, call_input(call, 0), &count);
  bool stacks = attribute_integer(call, "new_axis", 0);
  if (!count) return call_fail(call, SN_ERROR_SHAPE, "the sequence is empty");
  int axis = checked_axis(call, attribute_integer(call, "axis", 0), sn_rank(parts[0]) + stacks);
  return stacks ? sn_stack(parts, count, axis) : sn_cat(parts, count, axis);
}

/* `split` lists the sizes, or is one size for all the parts but the last. Without it, each part is one position. */
static void split(import_call *call) {
  sn_tensor *x = input_tensor(call, 0);
  int axis = checked_axis(call, attribute_integer(call, "axis", 0), sn_rank(x));
  import_value sizes = has_input(call, 1) ? as_host(call, call_input(call, 1)) : value_of_integer(1);
  bool listed = sizes.kind == VALUE_ARRAY, drops = !has_input(call, 1) && !attribute_integer(call, "keepdims", 1);
  int64_t whole = sn_size(x, axis), each = listed ? 1 : value_integer_at(&sizes, 0), start = 0;
  if (each < 1) {
    call_fail(call, SN_ERROR_ARGUMENT, "the size of the parts is %" PRId64, each);
    return;
  }
  size_t count = listed ? value_count(&sizes) : (size_t)(whole / each + (whole % each > 0));
  import_value *items = call_allocate(call, count, sizeof *items);
  for (size_t i = 0; items && i < count && start >= 0; i++) {
    int64_t size = listed ? value_integer_at(&sizes, i) : each < whole - start ? each : whole - start;
    int64_t end = size >= 0 && size <= whole - start ? start + size : -1;
    items[i] = value_of_tensor(drops ? sn_select(x, axis, start) : sn_slice(x, axis, start, end, 1));
    start = end;
  }
  if (start != whole) call_fail(call, SN_ERROR_SHAPE, "the parts do not add up to the size %" PRId64, whole);
  if (items && call_is_sound(call)) call->outputs[0] = call_new_list(call, items, count);
}

/* The body gets an item of each input that is a sequence, and the others whole. */
static void map(import_call *call) {
  size_t rounds = sequence_at(call, 0)->count, in = call_input_count(call), out = call->node->output_count;
  import_value *given = call_allocate(call, in + out, sizeof *given);
  import_value *results = call_allocate(call, out * rounds, sizeof *results);
  if (!given || !results) return;
  for (size_t k = 0; k < in; k++)
    if (call_input(call, k)->kind == VALUE_LIST && value_count(call_input(call, k)) != rounds)
      call_fail(call, SN_ERROR_SHAPE, "its sequences differ in length");
  for (size_t i = 0; i < rounds && call_is_sound(call); i++) {
    for (size_t k = 0; k < in; k++) {
      const import_value *input = call_input(call, k);
      given[k] = input->kind == VALUE_LIST ? input->block->items[i] : *input;
    }
    call_graph(call, call_attribute(call, "body"), given, in, given + in, out);
    for (size_t k = 0; k < out; k++) results[k * rounds + i] = call_adopt(call, given[in + k]);
  }
  for (size_t k = 0; k < out && call_is_sound(call); k++)
    call->outputs[k] = call_new_list(call, results + k * rounds, rounds);
}

static void optional(import_call *call) { call->outputs[0] = *call_input(call, 0); }

static void has_element(import_call *call) { call->outputs[0] = value_of_bool(has_input(call, 0)); }

static void get_element(import_call *call) {
  if (!has_input(call, 0)) call_fail(call, SN_ERROR_ARGUMENT, "the optional is empty");
  optional(call);
}

const onnx_op ONNX_SEQUENCE_OPS[] = {{{"SequenceEmpty", .run = construct, .attributes = "dtype"}, 11, 0, 0},
                                     {{"SequenceConstruct", .run = construct}, 11, 1, ANY_COUNT},
                                     {{"SequenceLength", .run = length}, 11, 1, 1},
                                     {{"SequenceAt", .run = at}, 11, 2, 2},
                                     {{"SequenceInsert", .run = insert}, 11, 2, 3},
                                     {{"SequenceErase", .run = erase}, 11, 1, 2},
                                     {{"ConcatFromSequence", .record = join, .attributes = "axis new_axis"}, 11, 1, 1},
                                     {{"SplitToSequence", .run = split, .attributes = "axis keepdims"}, 11, 1, 2},
                                     {{"SequenceMap", .run = map, .attributes = "body"}, 17, 1, ANY_COUNT},
                                     {{"Optional", .run = optional, .attributes = "type"}, 15, 0, 1},
                                     {{"OptionalHasElement", .run = has_element}, 15, 0, 1},
                                     {{"OptionalGetElement", .run = get_element}, 15, 1, 1},
                                     {.op = {NULL}}};
