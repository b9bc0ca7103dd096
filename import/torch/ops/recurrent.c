/* ATen's recurrent layers and cells, on sn_recurrence. The variant is the sn_cell. */
#include "torch/table.h"

/* One layer in one direction, on [length, batch, features]. `weights` are w_ih, w_hh and, if `biased`, b_ih and b_hh.
 */
static sn_tensor *run_direction(import_call *call, sn_tensor *x, sn_tensor *const *weights, bool biased,
                                sn_recurrent_state *state) {
  sn_tensor *projected = sn_linear(x, weights[0], biased ? weights[2] : NULL);
  sn_dtype dtype = sn_dtype_of(projected); /* autocast may have chosen it */
  sn_recurrence_options options = {
      .bias = biased && weights[3] ? sn_cast(weights[3], dtype) : NULL,
      .start = {sn_cast(state->hidden, dtype), state->cell ? sn_cast(state->cell, dtype) : NULL}};
  return sn_recurrence((sn_cell)aten_variant(call), projected, sn_cast(weights[1], dtype), &options, state);
}

/* An LSTM whose hidden state h is m times the transpose of `projection`. The recurrence runs on m, with the projection
 * inside its weight. The start is no such product, so its share goes into the first step's input. */
static sn_tensor *run_projected(sn_tensor *x, sn_tensor *const *weights, bool biased, sn_tensor *projection,
                                sn_recurrent_state *state) {
  sn_tensor *inputs = sn_linear(x, weights[0], biased ? weights[2] : NULL);
  sn_tensor *first = sn_add(sn_slice(inputs, 0, 0, 1, 1), sn_linear(state->hidden, weights[1], NULL));
  sn_dtype dtype = sn_dtype_of(inputs);
  sn_recurrence_options options = {.bias = biased ? sn_cast(weights[3], dtype) : NULL,
                                   .start = {NULL, sn_cast(state->cell, dtype)}};
  sn_tensor *all = sn_recurrence(SN_CELL_LSTM, sn_slice_assign(inputs, 0, 0, 1, 1, first),
                                 sn_cast(sn_matmul(weights[1], projection), dtype), &options, state);
  all = sn_linear(all, projection, NULL);
  state->hidden = sn_select(all, 0, -1);
  return all;
}

/* An LSTM's state is a list of two. */
static sn_recurrent_state input_state(import_call *call) {
  if (aten_variant(call) != SN_CELL_LSTM) return (sn_recurrent_state){input_tensor(call, 1), NULL};
  size_t count;
  sn_tensor **both = as_tensors(call, call_input(call, 1), &count);
  if (count == 2 && both[1]) return (sn_recurrent_state){both[0], both[1]};
  return (sn_recurrent_state){call_fail(call, SN_ERROR_ARGUMENT, "the state is not two tensors"), NULL};
}

static sn_tensor *layers(import_call *call) {
  size_t weight_count, directions = 1 + input_flag(call, 7, false), layer_count = (size_t)input_int(call, 4, 1);
  bool biased = input_flag(call, 3, true), batch_first = input_flag(call, 8, false);
  size_t each = biased ? 4 : 2, runs = directions * layer_count;
  sn_tensor **weights = as_tensors(call, call_input(call, 2), &weight_count);
  sn_recurrent_state start = input_state(call);
  bool projects = start.cell && weight_count == runs * (each + 1);
  each += projects;
  if (!runs || runs > weight_count || weight_count != runs * each)
    return call_fail(call, SN_ERROR_ARGUMENT, "%zu weights do not suit its layers", weight_count);
  sn_tensor **hidden = (sn_tensor **)call_allocate(call, 2 * runs, sizeof(sn_tensor *));
  if (!hidden) return NULL;
  sn_tensor **cells = hidden + runs, *x = batch_first ? sn_transpose(input_self(call), 0, 1) : input_self(call);
  for (size_t at = 0; at < runs;) {
    if (at && input_real(call, 5, 0) > 0 && aten_trains(call, input_flag(call, 6, false)))
      x = sn_dropout(x, input_real(call, 5, 0), NULL);
    sn_tensor *sides[2];
    for (size_t side = 0; side < directions; side++, at++) {
      sn_recurrent_state state = {sn_select(start.hidden, 0, (int64_t)at),
                                  start.cell ? sn_select(start.cell, 0, (int64_t)at) : NULL};
      sn_tensor *steps = side ? sn_flip(x, SN_DIMS(0)) : x, **own = weights + at * each;
      sides[side] = projects ? run_projected(steps, own, biased, own[each - 1], &state)
                             : run_direction(call, steps, own, biased, &state);
      if (side) sides[side] = sn_flip(sides[side], SN_DIMS(0));
      hidden[at] = state.hidden;
      cells[at] = state.cell;
    }
    x = directions == 1 ? sides[0] : sn_cat(sides, 2, -1);
  }
  if (wants_output(call, 1)) set_output_tensor(call, 1, sn_stack(hidden, runs, 0));
  if (wants_output(call, 2)) set_output_tensor(call, 2, sn_stack(cells, runs, 0));
  return batch_first ? sn_transpose(x, 0, 1) : x;
}

static sn_tensor *cell(import_call *call) {
  sn_tensor *weights[] = {input_tensor(call, 2), input_tensor(call, 3), optional_tensor(call, 4),
                          optional_tensor(call, 5)};
  sn_recurrent_state state = input_state(call);
  run_direction(call, sn_unsqueeze(input_self(call), 0), weights, true, &state);
  set_output_tensor(call, 1, state.cell);
  return state.hidden;
}

#define LAYERS(NAME, CELL)                                                                                             \
  {                                                                                                                    \
    .op = {NAME, .record = layers, .variant = (CELL), .flags = OP_VARIES}, "input",                                    \
    "input hx params has_biases num_layers dropout train bidirectional batch_first"                                    \
  }
#define CELL(NAME, KIND)                                                                                               \
  { .op = {NAME, .record = cell, .variant = (KIND)}, NULL, "input hx w_ih w_hh b_ih b_hh" }

/* clang-format off */
const aten_op ATEN_RECURRENT[] = {
    LAYERS("lstm", SN_CELL_LSTM), LAYERS("gru", SN_CELL_GRU), LAYERS("rnn_tanh", SN_CELL_TANH),
    CELL("lstm_cell", SN_CELL_LSTM), CELL("gru_cell", SN_CELL_GRU), CELL("rnn_tanh_cell", SN_CELL_TANH),
    {.op = {NULL}}};
/* clang-format on */
