/* RNN, GRU and LSTM. The cells that PyTorch has go to sn_recurrence, and ONNX's other variants run step by step. */
#include "support.h"

enum { INPUT, INPUT_WEIGHT, STATE_WEIGHT, BIAS, LENGTHS, FIRST_HIDDEN, FIRST_CELL, PEEPHOLES };

typedef enum {
  SIGMOID,
  TANH,
  RELU,
  SOFTSIGN,
  SOFTPLUS,
  LEAKY_RELU,
  THRESHOLDED_RELU,
  ELU,
  AFFINE,
  SCALED_TANH,
  HARD_SIGMOID,
  ACTIVATION_COUNT
} activation_kind;

typedef struct {
  activation_kind kind;
  double alpha, beta;
} activation;

static const struct {
  const char *name;
  double alpha, beta; /* the defaults */
} ACTIVATIONS[ACTIVATION_COUNT] = {{"sigmoid", 0, 0},
                                   {"tanh", 0, 0},
                                   {"relu", 0, 0},
                                   {"softsign", 0, 0},
                                   {"softplus", 0, 0},
                                   {"leakyrelu", 0.01, 0},
                                   {"thresholdedrelu", 1, 0},
                                   {"elu", 1, 0},
                                   {"affine", 1, 0},
                                   {"scaledtanh", 1, 1},
                                   {"hardsigmoid", 0.2, 0.5}};

static const struct {
  int gates, activation_count;
  activation_kind activations[3];
  int order[4]; /* which of ONNX's gates each of Sinter's is */
} CELLS[] = {[SN_CELL_TANH] = {1, 1, {TANH}, {0}},
             [SN_CELL_LSTM] = {4, 3, {SIGMOID, TANH, TANH}, {0, 2, 3, 1}},
             [SN_CELL_GRU] = {3, 2, {SIGMOID, TANH}, {1, 0, 2}}};

/* What a node's attributes say of each direction. */
typedef struct {
  activation activations[2][3];
  bool is_plain; /* sn_recurrence computes it */
} recurrent_settings;

/* One direction of a node, with its gates in Sinter's order and time running forward. */
typedef struct {
  sn_cell cell;
  const activation *activations;
  double clip;
  sn_tensor *projected, *weight, *peepholes;
  sn_recurrence_options options;
} direction;

static bool is_named(const char *text, const char *lower_case) {
  for (; *lower_case; text++, lower_case++)
    if (*text != *lower_case && *text != *lower_case - 'a' + 'A') return false;
  return *text == 0;
}

/* The activations that have an alpha, or a beta, take the next of the node's. */
static double next_number(const import_value *numbers, size_t *used, double absent) {
  return numbers && value_is_host(numbers) && *used < value_count(numbers) ? value_real_at(numbers, (*used)++) : absent;
}

static activation_kind activation_named(import_model *model, const import_node *node, const import_value *name) {
  const char *text = name->kind == VALUE_TEXT ? name->text : "";
  for (int kind = 0; kind < ACTIVATION_COUNT; kind++)
    if (is_named(text, ACTIVATIONS[kind].name)) return (activation_kind)kind;
  model_refuse(model, "%s with the activation %s", node->op->name, text);
  return TANH;
}

static void prepare_recurrent(import_model *model, import_node *node) {
  recurrent_settings *settings = model_allocate(model, 1, sizeof *settings);
  if (!settings) return;
  sn_cell cell = (sn_cell)node->op->variant;
  const import_value *names = node_attribute_value(model, node, "activations");
  const import_value *alphas = node_attribute_value(model, node, "activation_alpha"),
                     *betas = node_attribute_value(model, node, "activation_beta");
  size_t count = (size_t)CELLS[cell].activation_count, alphas_used = 0, betas_used = 0;
  settings->is_plain = !node_attribute_value(model, node, "clip") && !node_integer(model, node, "input_forget", 0) &&
                       (cell != SN_CELL_GRU || node_integer(model, node, "linear_before_reset", 0));
  for (size_t i = 0; i < 2 * count; i++) {
    activation *a = &settings->activations[i / count][i % count];
    activation_kind usual = CELLS[cell].activations[i % count];
    bool named = names && names->kind == VALUE_LIST && i < names->block->count;
    a->kind = named ? activation_named(model, node, &names->block->items[i]) : usual;
    if (a->kind >= LEAKY_RELU) a->alpha = next_number(alphas, &alphas_used, ACTIVATIONS[a->kind].alpha);
    if (a->kind >= AFFINE) a->beta = next_number(betas, &betas_used, ACTIVATIONS[a->kind].beta);
    if (a->kind != usual) settings->is_plain = false;
  }
  node->settings = settings;
}

static sn_tensor *activate(const activation *a, sn_tensor *x) {
  switch (a->kind) {
  case SIGMOID: return sn_sigmoid(x);
  case TANH: return sn_tanh(x);
  case RELU: return sn_relu(x);
  case SOFTSIGN: return sn_softsign(x);
  case SOFTPLUS: return sn_softplus(x);
  case LEAKY_RELU: return sn_leaky_relu(x, a->alpha);
  case THRESHOLDED_RELU: return sn_threshold(x, a->alpha, 0);
  case ELU: return sn_elu(x, a->alpha);
  case SCALED_TANH: return sn_mul_scalar(sn_tanh(sn_mul_scalar(x, a->beta)), a->alpha);
  default: x = sn_add_scalar(sn_mul_scalar(x, a->alpha), a->beta); return a->kind == AFFINE ? x : sn_clamp(x, 0, 1);
  }
}

static sn_tensor *gate(const direction *d, int which, sn_tensor *x) {
  return activate(&d->activations[which], isinf(d->clip) ? x : sn_clamp(x, -d->clip, d->clip));
}

static sn_recurrent_state step_lstm(import_call *call, const direction *d, sn_tensor *x, sn_recurrent_state state) {
  sn_tensor *sums[4], *peeps[3]; /* the latter are for the input, the output and forgetting */
  sn_split(sn_add(x, sn_linear(state.hidden, d->weight, d->options.bias)), 1, NULL, 4, sums);
  if (d->peepholes) {
    sn_split(d->peepholes, 0, NULL, 3, peeps);
    sums[0] = sn_add(sums[0], sn_mul(peeps[0], state.cell));
    sums[1] = sn_add(sums[1], sn_mul(peeps[2], state.cell));
  }
  sn_tensor *input = gate(d, 0, sums[0]);
  sn_tensor *forget = attribute_flag(call, "input_forget", false) ? sn_scalar_sub(1, input) : gate(d, 0, sums[1]);
  sn_tensor *cell = sn_add(sn_mul(forget, state.cell), sn_mul(input, gate(d, 1, sums[2])));
  if (d->peepholes) sums[3] = sn_add(sums[3], sn_mul(peeps[1], cell));
  return (sn_recurrent_state){sn_mul(gate(d, 0, sums[3]), activate(&d->activations[2], cell)), cell};
}

static sn_tensor *step_gru(import_call *call, const direction *d, sn_tensor *x, sn_tensor *hidden) {
  sn_tensor *inputs[3], *weights[3], *biases[3] = {NULL}, *gates[2], *recalled;
  sn_split(x, 1, NULL, 3, inputs);
  sn_split(d->weight, 0, NULL, 3, weights);
  if (d->options.bias) sn_split(d->options.bias, 0, NULL, 3, biases);
  for (int i = 0; i < 2; i++) gates[i] = gate(d, 0, sn_add(inputs[i], sn_linear(hidden, weights[i], biases[i])));
  if (attribute_flag(call, "linear_before_reset", false))
    recalled = sn_mul(gates[0], sn_linear(hidden, weights[2], biases[2]));
  else
    recalled = sn_linear(sn_mul(gates[0], hidden), weights[2], biases[2]);
  sn_tensor *fresh = gate(d, 1, sn_add(inputs[2], recalled));
  return sn_add(fresh, sn_mul(gates[1], sn_sub(hidden, fresh)));
}

static sn_recurrent_state step(import_call *call, const direction *d, sn_tensor *x, sn_recurrent_state state) {
  if (d->cell == SN_CELL_LSTM) return step_lstm(call, d, x, state);
  if (d->cell == SN_CELL_GRU) return (sn_recurrent_state){step_gru(call, d, x, state.hidden), NULL};
  return (sn_recurrent_state){gate(d, 0, sn_add(x, sn_linear(state.hidden, d->weight, d->options.bias))), NULL};
}

/* As sn_recurrence, but there may be no steps. */
static sn_tensor *run_steps(import_call *call, const direction *d, sn_recurrent_state *end) {
  int64_t length = sn_size(d->projected, 0);
  sn_tensor *zeros =
      sn_zeros(call->device, SN_DIMS(sn_size(d->projected, 1), sn_size(d->weight, 1)), sn_dtype_of(d->projected));
  *end = d->options.start;
  if (!end->hidden) end->hidden = zeros;
  if (!end->cell && d->cell == SN_CELL_LSTM) end->cell = zeros;
  sn_tensor **outputs = (sn_tensor **)call_allocate(call, (size_t)length, sizeof(sn_tensor *));
  if (!outputs || length == 0) return sn_slice(sn_unsqueeze(zeros, 0), 0, 0, 0, 1);
  for (int64_t t = 0; t < length; t++) {
    sn_recurrent_state next = step(call, d, sn_select(d->projected, 0, t), *end);
    sn_tensor *running = d->options.mask ? sn_unsqueeze(sn_select(d->options.mask, 0, t), 1) : NULL;
    outputs[t] = end->hidden = running ? sn_where(running, next.hidden, end->hidden) : next.hidden;
    end->cell = running && next.cell ? sn_where(running, next.cell, end->cell) : next.cell;
  }
  return sn_stack(outputs, (size_t)length, 0);
}

static sn_tensor *in_gate_order(sn_cell cell, sn_tensor *x) {
  sn_tensor *gates[4], *ordered[4];
  size_t count = (size_t)CELLS[cell].gates;
  sn_split(x, 0, NULL, count, gates);
  for (size_t i = 0; i < count; i++) ordered[i] = gates[CELLS[cell].order[i]];
  return sn_cat(ordered, count, 0);
}

/* One direction's part of an input, or NULL if that is absent. */
static sn_tensor *part_of(import_call *call, size_t input, int axis, int index) {
  return has_input(call, input) ? sn_select(input_tensor(call, input), axis, index) : NULL;
}

static direction read_direction(import_call *call, int index, sn_tensor *x, int state_axis) {
  const recurrent_settings *settings = call->node->settings;
  direction d = {.cell = (sn_cell)variant_of(call),
                 .activations = settings->activations[index],
                 .clip = attribute_real(call, "clip", INFINITY)};
  sn_tensor *biases[2] = {NULL};
  if (has_input(call, BIAS)) sn_split(part_of(call, BIAS, 0, index), 0, NULL, 2, biases);
  for (int i = 0; i < 2 && biases[i]; i++) biases[i] = in_gate_order(d.cell, biases[i]);
  d.weight = in_gate_order(d.cell, part_of(call, STATE_WEIGHT, 0, index));
  d.projected =
      cast_like(sn_linear(x, in_gate_order(d.cell, part_of(call, INPUT_WEIGHT, 0, index)), biases[0]), d.weight);
  d.peepholes = part_of(call, PEEPHOLES, 0, index);
  d.options.bias = biases[1];
  d.options.start = (sn_recurrent_state){part_of(call, FIRST_HIDDEN, state_axis, index),
                                         part_of(call, FIRST_CELL, state_axis, index)};
  return d;
}

/* Backwards, a short row's padding comes first, and its state waits. */
static sn_tensor *run_direction(import_call *call, direction d, bool backwards, sn_recurrent_state *end) {
  const recurrent_settings *settings = call->node->settings;
  int64_t length = sn_size(d.projected, 0);
  sn_tensor *mask =
      has_input(call, LENGTHS) ? sn_less(sn_unsqueeze(positions(call, length), 1), input_tensor(call, LENGTHS)) : NULL;
  d.options.mask = mask && backwards ? sn_flip(mask, SN_DIMS(0)) : mask;
  if (backwards) d.projected = sn_flip(d.projected, SN_DIMS(0));
  bool plain = settings->is_plain && !d.peepholes && length > 0;
  sn_tensor *y = plain ? sn_recurrence(d.cell, d.projected, d.weight, &d.options, end) : run_steps(call, &d, end);
  if (backwards) y = sn_flip(y, SN_DIMS(0));
  return mask ? sn_masked_fill(y, sn_logical_not(sn_unsqueeze(mask, 2)), 0) : y;
}

static sn_tensor *recurrent(import_call *call) {
  enum { FORWARD, REVERSE, BOTH };
  int way = attribute_choice(call, "direction", "forward reverse bidirectional"), count = way == BOTH ? 2 : 1;
  bool batch_first = attribute_flag(call, "layout", false);
  sn_tensor *x = input_tensor(call, INPUT), *outputs[2], *hiddens[2], *cells[2];
  if (!require_rank(call, x, "the input", 3, 3)) return x;
  for (int i = 0; i < count; i++) {
    sn_recurrent_state end;
    direction d = read_direction(call, i, batch_first ? sn_transpose(x, 0, 1) : x, batch_first);
    outputs[i] = run_direction(call, d, i == 1 || way == REVERSE, &end);
    hiddens[i] = end.hidden, cells[i] = end.cell;
  }
  if (wants_output(call, 1)) set_output_tensor(call, 1, sn_stack(hiddens, (size_t)count, batch_first));
  if (wants_output(call, 2)) set_output_tensor(call, 2, sn_stack(cells, (size_t)count, batch_first));
  sn_tensor *y = sn_stack(outputs, (size_t)count, 1);
  return batch_first ? sn_move_axis(y, 2, 0) : y;
}

#define RECURRENT(name, cell, more, inputs)                                                                            \
  {                                                                                                                    \
    {name, .record = recurrent, .variant = (cell),                                                                     \
     .attributes = "activation_alpha activation_beta activations clip direction hidden_size layout" more,              \
     .prepare = prepare_recurrent},                                                                                    \
        7, 3, inputs                                                                                                   \
  }

const onnx_op ONNX_RECURRENT[] = {RECURRENT("GRU", SN_CELL_GRU, " linear_before_reset", 6),
                                  RECURRENT("LSTM", SN_CELL_LSTM, " input_forget", 8),
                                  RECURRENT("RNN", SN_CELL_TANH, "", 6), END_OF_TABLE};
