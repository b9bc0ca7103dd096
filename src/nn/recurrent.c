/* LSTM, GRU and the plain recurrent network. */
#include "nn/module.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
  const char *kind;
  int gates;
  sn_cell formula;
} cell_kind;

typedef struct {
  cell_kind cell;
  int64_t in, hidden;
  int layers, directions;
  bool has_bias;
  double dropout;
} recurrent_layer;

/* A pass is one layer in one direction. Its parameters lie together in the module, in this order. */
enum { INPUT_WEIGHT, HIDDEN_WEIGHT, INPUT_BIAS, HIDDEN_BIAS, PARTS };

static sn_tensor *parameter_of(const sn_module *module, int pass, int part) {
  const recurrent_layer *self = sn_module_data(module);
  int parts = self->has_bias ? PARTS : INPUT_BIAS;
  return part < parts ? module_read(module)->tensors[(size_t)pass * parts + part].variable : NULL;
}

static sn_tensor *backwards(sn_tensor *x) { return x ? sn_flip(x, SN_DIMS(0)) : NULL; }

/* `x` is [length, batch, features], and `active` is optional and [length, batch]. */
static sn_tensor *run_pass(const sn_module *module, int pass, sn_tensor *x, sn_tensor *active,
                           sn_recurrent_state *state) {
  const recurrent_layer *self = sn_module_data(module);
  bool reverse = pass % self->directions;
  sn_tensor *projected = sn_linear(reverse ? backwards(x) : x, parameter_of(module, pass, INPUT_WEIGHT),
                                   parameter_of(module, pass, INPUT_BIAS));
  sn_recurrence_options options = {
      .bias = parameter_of(module, pass, HIDDEN_BIAS), .start = *state, .mask = reverse ? backwards(active) : active};
  /* Autocast has narrowed the product. A state without gates is only ever made of such products, and so follows. */
  if (self->cell.formula == SN_CELL_TANH && sn_check(projected) == SN_OK && sn_dtype_of(projected) != sn_dtype_of(x))
    options.start.hidden = sn_cast(state->hidden, sn_dtype_of(projected));
  sn_tensor *y =
      sn_recurrence(self->cell.formula, projected, parameter_of(module, pass, HIDDEN_WEIGHT), &options, state);
  return reverse ? backwards(y) : y;
}

/* [length, batch]: whether each step is within its row's length. */
static sn_tensor *active_steps(const cell_kind *cell, sn_tensor *lengths, int64_t steps) {
  char message[80];
  (void)snprintf(message, sizeof message, "%s: lengths must be from 0 to the length of the sequence", cell->kind);
  sn_tensor *fit = sn_logical_and(sn_greater_equal_scalar(lengths, 0), sn_less_equal_scalar(lengths, (double)steps));
  sn_tensor *times = sn_arange(sn_device_of(lengths), 0, (double)steps, 1, SN_I64);
  return sn_less(sn_unsqueeze(times, 1), sn_require(sn_cast(lengths, SN_I64), fit, message));
}

/* `hiddens` and `cells` hold each pass's state, which is replaced by its last. */
static sn_tensor *run_layers(const sn_module *module, sn_tensor *x, sn_tensor *lengths, sn_tensor **hiddens,
                             sn_tensor **cells) {
  const recurrent_layer *self = sn_module_data(module);
  x = sn_transpose(x, 0, 1);
  sn_tensor *active = NULL, *padding = NULL;
  if (lengths) {
    active = active_steps(&self->cell, lengths, sn_size(x, 0));
    padding = sn_unsqueeze(sn_logical_not(active), 2);
    x = sn_masked_fill(x, padding, 0); /* a NaN in the padding would reach the weights' gradients */
  }
  for (int layer = 0; layer < self->layers; layer++) {
    if (layer > 0) x = layer_dropout(module, x, self->dropout);
    sn_tensor *outputs[2] = {NULL, NULL};
    for (int direction = 0; direction < self->directions; direction++) {
      int pass = layer * self->directions + direction;
      sn_recurrent_state state = {hiddens[pass], cells[pass]};
      outputs[direction] = sn_check(x) == SN_OK ? run_pass(module, pass, x, active, &state) : x;
      hiddens[pass] = state.hidden;
      cells[pass] = state.cell;
    }
    x = outputs[1] ? sn_cat(outputs, 2, -1) : outputs[0];
  }
  return sn_transpose(padding ? sn_masked_fill(x, padding, 0) : x, 0, 1);
}

static bool has_cell(const recurrent_layer *self) { return self->cell.formula == SN_CELL_LSTM; }

static sn_status check_shape(const sn_module *module, const char *name, sn_tensor *given, sn_dims expected) {
  if (!given || (sn_check(given) == SN_OK && nn_same_dims(sn_shape(given), expected))) return SN_OK;
  if (sn_check(given) != SN_OK) return sn_last_status();
  return sn_fail(SN_ERROR_SHAPE, "%s: %s is %s but should be %s", sn_module_kind(module), name,
                 nn_dims_words(sn_shape(given)).text, nn_dims_words(expected).text);
}

static sn_status check_inputs(const sn_module *module, sn_tensor *x, sn_tensor *lengths, sn_recurrent_state start) {
  const recurrent_layer *self = sn_module_data(module);
  if (sn_check(x) != SN_OK) return sn_last_status();
  if (sn_rank(x) != 3 || sn_size(x, 1) == 0 || sn_size(x, 2) != self->in)
    return sn_fail(SN_ERROR_SHAPE, "%s: expected [batch, length of at least 1, %" PRId64 "], not %s", self->cell.kind,
                   self->in, nn_dims_words(sn_shape(x)).text);
  if (start.cell && !has_cell(self)) return sn_fail(SN_ERROR_ARGUMENT, "%s: only an LSTM has a cell", self->cell.kind);
  sn_dims shape = SN_DIMS(self->layers * self->directions, sn_size(x, 0), self->hidden);
  sn_status status = check_shape(module, "the hidden state", start.hidden, shape);
  if (status == SN_OK) status = check_shape(module, "the cell", start.cell, shape);
  if (status == SN_OK) status = check_shape(module, "lengths", lengths, SN_DIMS(sn_size(x, 0)));
  if (status == SN_OK && lengths && !sn_dtype_is_integer(sn_dtype_of(lengths)))
    return sn_fail(SN_ERROR_DTYPE, "%s: lengths must be integers, not %s", self->cell.kind,
                   sn_dtype_name(sn_dtype_of(lengths)));
  return status;
}

static sn_tensor *run(const sn_module *module, sn_tensor *x, sn_tensor *lengths, sn_recurrent_state start,
                      sn_recurrent_state *end) {
  const recurrent_layer *self = sn_module_data(module);
  size_t passes = (size_t)self->layers * self->directions;
  sn_tensor **hiddens = (sn_tensor **)nn_allocate(2 * passes, sizeof(sn_tensor *));
  if (!hiddens) return sn_last_error_tensor();
  sn_tensor **cells = hiddens + passes;
  sn_tensor *zeros = sn_zeros(sn_device_of(x), SN_DIMS(sn_size(x, 0), self->hidden), sn_dtype_of(x));
  for (size_t i = 0; i < passes; i++) {
    hiddens[i] = start.hidden ? sn_select(start.hidden, 0, (int64_t)i) : zeros;
    if (has_cell(self)) cells[i] = start.cell ? sn_select(start.cell, 0, (int64_t)i) : zeros;
  }
  sn_tensor *y = run_layers(module, x, lengths, hiddens, cells);
  if (end)
    *end = (sn_recurrent_state){sn_stack(hiddens, passes, 0), has_cell(self) ? sn_stack(cells, passes, 0) : NULL};
  free((void *)hiddens);
  return y;
}

/* The order of the inputs. The outputs are y, and then the parts of the last state that the layer has. */
enum { SEQUENCE, HIDDEN, CELL, LENGTHS, INPUT_COUNT };

static sn_status recurrent_forward(sn_module *module, sn_tensor *const *inputs, sn_tensor **outputs,
                                   const void *settings) {
  (void)settings;
  sn_recurrent_state first = {inputs[HIDDEN], inputs[CELL]}, last = {NULL, NULL};
  if (check_inputs(module, inputs[SEQUENCE], inputs[LENGTHS], first) != SN_OK) return sn_last_status();
  outputs[SEQUENCE] = run(module, inputs[SEQUENCE], inputs[LENGTHS], first, &last);
  outputs[HIDDEN] = last.hidden;
  if (last.cell) outputs[CELL] = last.cell;
  return sn_check(outputs[SEQUENCE]);
}

sn_tensor *sn_forward_recurrent(sn_module *module, sn_tensor *x, sn_tensor *lengths, const sn_recurrent_state *start,
                                sn_recurrent_state *end) {
  sn_recurrent_state first = OPTIONS_OR_DEFAULT(sn_recurrent_state, start);
  sn_tensor *inputs[INPUT_COUNT] = {x, first.hidden, first.cell, lengths}, *outputs[CELL + 1] = {NULL};
  sn_status status =
      module_enter(module, module_runs_many(module, recurrent_forward), "forward_recurrent", "a recurrent layer");
  if (status == SN_OK)
    status = sn_forward_many(module, inputs, INPUT_COUNT, outputs, end ? module_read(module)->output_count : 1, NULL);
  for (int i = 0; status != SN_OK && i <= (end ? CELL : SEQUENCE); i++)
    if (!outputs[i]) outputs[i] = sn_last_error_tensor();
  if (end) *end = (sn_recurrent_state){outputs[HIDDEN], outputs[CELL]};
  return outputs[SEQUENCE];
}

static void add_pass(sn_module *module, sn_device *device, const recurrent_layer *self, int layer, bool reverse) {
  static const char *const stems[PARTS] = {"weight_ih", "weight_hh", "bias_ih", "bias_hh"};
  int64_t rows = self->cell.gates * self->hidden, in = layer ? self->directions * self->hidden : self->in;
  const sn_dims shapes[PARTS] = {SN_DIMS(rows, in), SN_DIMS(rows, self->hidden), SN_DIMS(rows), SN_DIMS(rows)};
  for (int part = 0; part < (self->has_bias ? PARTS : INPUT_BIAS); part++) {
    char name[40];
    (void)snprintf(name, sizeof name, "%s_l%d%s", stems[part], layer, reverse ? "_reverse" : "");
    layer_add_uniform(module, name, device, shapes[part], (double)self->hidden);
  }
}

static sn_module *make_recurrent(cell_kind cell, sn_device *device, int64_t in, int64_t hidden,
                                 const sn_nn_recurrent_options *options) {
  sn_nn_recurrent_options settings = OPTIONS_OR_DEFAULT(sn_nn_recurrent_options, options);
  sn_module *module =
      sn_module_begin_many(cell.kind, recurrent_forward, INPUT_COUNT, cell.formula == SN_CELL_LSTM ? CELL + 1 : CELL);
  recurrent_layer self = {.cell = cell,
                          .in = in,
                          .hidden = hidden,
                          .layers = settings.layers ? settings.layers : 1,
                          .directions = settings.bidirectional ? 2 : 1,
                          .has_bias = !settings.no_bias,
                          .dropout = settings.dropout};
  layer_require_reserved(module, settings);
  layer_require_probability(module, settings.dropout);
  layer_require_at_least(module, "in", in, 1);
  layer_require_at_least(module, "hidden", hidden, 1);
  layer_require_at_least(module, "layers", self.layers, 1);
  for (int layer = 0; layer_is_sound(module) && layer < self.layers; layer++)
    for (int direction = 0; direction < self.directions; direction++) add_pass(module, device, &self, layer, direction);
  sn_module_set_description(module, "%" PRId64 " -> %" PRId64 ", layers %d%s", in, hidden, self.layers,
                            settings.bidirectional ? ", bidirectional" : "");
  return sn_module_end(module, &self, sizeof self);
}

sn_module *sn_nn_lstm(sn_device *device, int64_t in, int64_t hidden, const sn_nn_recurrent_options *options) {
  return make_recurrent((cell_kind){"LSTM", 4, SN_CELL_LSTM}, device, in, hidden, options);
}

sn_module *sn_nn_gru(sn_device *device, int64_t in, int64_t hidden, const sn_nn_recurrent_options *options) {
  return make_recurrent((cell_kind){"GRU", 3, SN_CELL_GRU}, device, in, hidden, options);
}

sn_module *sn_nn_rnn(sn_device *device, int64_t in, int64_t hidden, const sn_nn_recurrent_options *options) {
  return make_recurrent((cell_kind){"RNN", 1, SN_CELL_TANH}, device, in, hidden, options);
}
