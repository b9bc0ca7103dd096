/* If, Loop and Scan. The host follows them and records the ops of each round, so gradients flow through them. A
 * condition that is a tensor is read, which waits for the device. */
#include "onnx/structure/host.h"
#include "onnx/table.h"

#include <inttypes.h>
#include <stdlib.h>

static void branch(import_call *call) {
  const char *taken = input_integer(call, 0, 0) ? "then_branch" : "else_branch";
  call_graph(call, call_attribute(call, taken), NULL, 0, call->outputs, call->node->output_count);
  for (size_t i = 0; i < call->node->output_count; i++) call->outputs[i] = call_adopt(call, call->outputs[i]);
}

/* The body of a loop takes `given`, and gives `carried` values for the next round and then `stacked` ones to collect.
 * All that is held here is retained. */
typedef struct {
  size_t given_count, carried, stacked;
  import_value *given, *results;
  import_value *collected; /* [rounds, stacked] */
  size_t rounds, room;
} looping;

static bool begin_loop(import_call *call, looping *loop) {
  loop->given = call_allocate(call, loop->given_count, sizeof(import_value));
  loop->results = call_allocate(call, loop->carried + loop->stacked, sizeof(import_value));
  return loop->given && loop->results;
}

/* The carried values lie in `given` from `first` on. */
static void run_round(import_call *call, looping *loop, size_t first) {
  if (loop->stacked && loop->rounds == loop->room) {
    import_value *grown = realloc(loop->collected, (2 * loop->room + 4) * loop->stacked * sizeof *grown);
    if (!grown) {
      call_fail(call, SN_ERROR_MEMORY, "out of host memory after %zu rounds", loop->rounds);
      return;
    }
    loop->collected = grown;
    loop->room = 2 * loop->room + 4;
  }
  call_graph(call, call_attribute(call, "body"), loop->given, loop->given_count, loop->results,
             loop->carried + loop->stacked);
  for (size_t i = 0; i < loop->carried; i++) {
    value_release(&loop->given[first + i]);
    loop->given[first + i] = loop->results[i];
  }
  for (size_t i = 0; i < loop->stacked; i++)
    loop->collected[loop->rounds * loop->stacked + i] = loop->results[loop->carried + i];
  loop->rounds++;
}

/* After no rounds, only the type that the body declares can tell the shape. The node's settings are those types. */
static sn_tensor *stack_of_nothing(import_call *call, size_t output, int64_t axis) {
  const sn_import_port *port = (const sn_import_port *)call->node->settings + output;
  sn_dims shape = port->shape;
  for (int i = 0; i < shape.count; i++) shape.at[i] = shape.at[i] < 0 ? 0 : shape.at[i];
  sn_tensor *one = sn_zeros(call->device, shape, call_dtype(call, port->has_dtype ? port->dtype : SN_F32));
  int at = port->has_shape ? checked_axis(call, axis, shape.count + 1) : 0;
  return sn_slice(sn_unsqueeze(one, at), at, 0, 0, 1);
}

static sn_tensor *stack_collected(import_call *call, const looping *loop, size_t index, int64_t axis, bool backward) {
  if (!loop->rounds) return stack_of_nothing(call, loop->carried + index, axis);
  sn_tensor **parts = (sn_tensor **)call_allocate(call, loop->rounds, sizeof(sn_tensor *));
  if (!parts) return NULL;
  for (size_t i = 0; i < loop->rounds; i++)
    parts[backward ? loop->rounds - 1 - i : i] = as_tensor(call, &loop->collected[i * loop->stacked + index]);
  return sn_stack(parts, loop->rounds, checked_axis(call, axis, sn_rank(parts[0]) + 1));
}

/* An entry of an attribute that has one for each scanned input or output, and 0 if it is absent. */
static int64_t entry(import_call *call, const char *attribute, size_t index) {
  const import_value *list = call_attribute(call, attribute);
  if (list->kind == VALUE_ARRAY && index < value_count(list)) return value_integer_at(list, index);
  if (list->kind != VALUE_NONE) call_fail(call, SN_ERROR_ARGUMENT, "%s is too short", attribute);
  return 0;
}

/* The last `kept` carried values, which end before `given[end]`, are the node's first outputs. */
static void end_loop(import_call *call, looping *loop, size_t end, size_t kept) {
  for (size_t i = 0; i < loop->given_count; i++) loop->given[i] = call_adopt(call, loop->given[i]);
  for (size_t i = 0; i < kept; i++) set_output(call, i, loop->given[end - kept + i]);
  for (size_t i = 0; i < loop->stacked && call_is_sound(call); i++)
    if (wants_output(call, kept + i))
      set_output_tensor(
          call, kept + i,
          stack_collected(call, loop, i, entry(call, "scan_output_axes", i), entry(call, "scan_output_directions", i)));
  for (size_t i = 0; loop->collected && i < loop->rounds * loop->stacked; i++) value_release(&loop->collected[i]);
  free(loop->collected);
}

static size_t body_outputs(import_call *call, size_t least) {
  const import_value *body = call_attribute(call, "body");
  if (body->kind == VALUE_GRAPH && body->graph->output_count >= least) return body->graph->output_count;
  call_fail(call, SN_ERROR_ARGUMENT, "it needs a body with at least %zu outputs", least);
  return least;
}

/* The inputs are the most rounds, the condition and the values. The body takes the round's number, and carries the
 * condition as well as the values. */
static void loop(import_call *call) {
  size_t values = call_input_count(call) > 2 ? call_input_count(call) - 2 : 0;
  looping state = {.given_count = values + 2, .carried = values + 1};
  state.stacked = body_outputs(call, state.carried) - state.carried;
  if (!begin_loop(call, &state)) return;
  int64_t most = input_integer(call, 0, INT64_MAX);
  state.given[1] = value_of_bool(input_integer(call, 1, 1));
  for (size_t i = 0; i < values; i++) state.given[2 + i] = value_retain(*call_input(call, 2 + i));
  for (int64_t round = 0; round < most && as_integer(call, &state.given[1], 0) && call_is_sound(call); round++) {
    state.given[0] = value_of_integer(round);
    run_round(call, &state, 1);
  }
  end_loop(call, &state, state.given_count, values);
}

/* The inputs are the states, and then the tensors of which the body gets one position in each round. */
static void scan(import_call *call) {
  size_t count = call_input_count(call);
  int64_t scanned = attribute_integer(call, "num_scan_inputs", 0), length = 0;
  if (scanned < 1 || scanned > (int64_t)count) {
    call_fail(call, SN_ERROR_ARGUMENT, "it cannot scan %" PRId64 " of %zu inputs", scanned, count);
    return;
  }
  looping state = {.given_count = count, .carried = count - (size_t)scanned};
  state.stacked = body_outputs(call, state.carried) - state.carried;
  sn_tensor **sources = (sn_tensor **)call_allocate(call, (size_t)scanned, sizeof(sn_tensor *));
  if (!sources || !begin_loop(call, &state)) return;
  for (size_t i = 0; i < (size_t)scanned; i++) {
    sn_tensor *x = input_tensor(call, state.carried + i);
    x = sn_move_axis(x, checked_axis(call, entry(call, "scan_input_axes", i), sn_rank(x)), 0);
    sources[i] = entry(call, "scan_input_directions", i) ? sn_flip(x, SN_DIMS(0)) : x;
    if (call_check(call, sn_check(sources[i])) && i && sn_size(x, 0) != length)
      call_fail(call, SN_ERROR_SHAPE, "the scanned inputs have %" PRId64 " and %" PRId64 " positions", length,
                sn_size(x, 0));
    length = sn_size(x, 0);
  }
  for (size_t i = 0; i < state.carried; i++) state.given[i] = value_retain(*call_input(call, i));
  for (int64_t round = 0; round < length && call_is_sound(call); round++) {
    for (size_t i = 0; i < (size_t)scanned; i++) {
      value_release(&state.given[state.carried + i]);
      state.given[state.carried + i] = value_retain(value_of_tensor(sn_select(sources[i], 0, round)));
    }
    run_round(call, &state, 0);
  }
  end_loop(call, &state, state.carried, state.carried);
}

const onnx_op ONNX_CONTROL_OPS[] = {
    {{"If", .run = branch, .attributes = "then_branch else_branch"}, 1, 1, 1},
    {{"Loop", .run = loop, .attributes = "body"}, 1, 0, ANY_COUNT},
    {{"Scan", .run = scan,
      .attributes =
          "body num_scan_inputs scan_input_axes scan_input_directions scan_output_axes scan_output_directions"},
     9,
     1,
     ANY_COUNT},
    {.op = {NULL}}};
