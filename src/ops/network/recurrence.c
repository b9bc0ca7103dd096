/* The plain recurrent network, the LSTM and the GRU over a whole sequence.
 *
 * The composite's result is every state: for the hidden state and then for an LSTM's cell, the start and the value
 * after each step, all along the first axis. The public function slices it. Given those, the gates of all the steps
 * follow from one product, and so does the weight's gradient. Only the gradient of the state has to be passed back from
 * step to step. That is a second composite op, which has no rule, so higher derivatives use its composition. */
#include "ops/elementwise/formula.h"
#include "ops/record/composite.h"

static const char op[] = "recurrence";

_Static_assert((int)SN_CELL_TANH == CELL_TANH && (int)SN_CELL_LSTM == CELL_LSTM && (int)SN_CELL_GRU == CELL_GRU,
               "the kernels take the public numbers");

/* The inputs. The weight may be a half, and the product with it is then in that dtype; the other floats are wide. The
 * start is [parts, batch, width]. The last three are for the backward op alone, and the kept gates for its kernel. */
enum { PROJECTED, WEIGHT, BIAS, START, MASK, INPUT_COUNT, STATES = INPUT_COUNT, OF_STATES, KEPT, BACKWARD_INPUT_COUNT };
/* The backward op's result is the gradient of the projected inputs, and these are its further results. */
enum { OF_START, OF_SUMS };

typedef sn_recurrent_state state;

/* The gates after their activations. A GRU has no output gate, and in its place the candidate's projected state. */
enum { INPUT = 0, FORGET = 1, RESET = 0, UPDATE = 1, CANDIDATE = 2, OUTPUT = 3, RECALLED = 3 };

static sn_tensor *gate_of(sn_tensor *x, int64_t cell, int gate) {
  int64_t width = sn_size(x, 1) / cell_gates(cell);
  return narrowed(x, 1, gate * width, width);
}

static void find_gates(int64_t cell, sn_tensor *x, sn_tensor *sums, sn_tensor *gates[KEPT_GATES]) {
  sn_tensor *both = sn_add(x, sums);
  for (int gate = 0; gate < CANDIDATE; gate++) gates[gate] = sn_sigmoid(gate_of(both, cell, gate));
  if (cell == CELL_LSTM) {
    gates[CANDIDATE] = sn_tanh(gate_of(both, cell, CANDIDATE));
    gates[OUTPUT] = sn_sigmoid(gate_of(both, cell, OUTPUT));
  } else {
    gates[RECALLED] = gate_of(sums, cell, CANDIDATE);
    gates[CANDIDATE] = sn_tanh(sn_add(gate_of(x, cell, CANDIDATE), sn_mul(gates[RESET], gates[RECALLED])));
  }
}

/* `sums` is the projected state. */
static state advance(int64_t cell, sn_tensor *x, sn_tensor *sums, state before) {
  if (cell == CELL_TANH) return (state){sn_tanh(sn_add(x, sums)), NULL};
  sn_tensor *gates[KEPT_GATES];
  find_gates(cell, x, sums, gates);
  if (cell == CELL_GRU)
    return (state){sn_add(gates[CANDIDATE], sn_mul(gates[UPDATE], sn_sub(before.hidden, gates[CANDIDATE]))), NULL};
  sn_tensor *fresh = sn_add(sn_mul(gates[FORGET], before.cell), sn_mul(gates[INPUT], gates[CANDIDATE]));
  return (state){sn_mul(gates[OUTPUT], sn_tanh(fresh)), fresh};
}

static sn_tensor *project(const composite_call *call, sn_tensor *hidden) {
  sn_tensor *weight = call->inputs[WEIGHT];
  sn_dtype dtype = sn_dtype_of(weight);
  return widened(sn_linear(as_dtype(hidden, dtype), weight, as_dtype(call->inputs[BIAS], dtype)));
}

/* `states` has `count` of each part. */
static state state_at(int64_t cell, sn_tensor *states, int64_t count, int64_t time) {
  return (state){sn_select(states, 0, time), cell == CELL_LSTM ? sn_select(states, 0, count + time) : NULL};
}

/* NULL if every step counts. */
static sn_tensor *mask_at(const composite_call *call, int64_t step) {
  return call->inputs[MASK] ? sn_unsqueeze(sn_select(call->inputs[MASK], 0, step), 1) : NULL;
}

static state either(sn_tensor *counts, state a, state b) {
  if (!counts) return a;
  return (state){sn_where(counts, a.hidden, b.hidden), a.cell ? sn_where(counts, a.cell, b.cell) : NULL};
}

static tensor_type recurrence_type(const composite_call *call) {
  tensor_type type = type_of(call->inputs[START]);
  type.shape.at[0] *= sn_size(call->inputs[PROJECTED], 0) + 1;
  return type;
}

static sn_tensor *compose_recurrence(composite_call *call) {
  int64_t cell = *(const int64_t *)call->attributes, steps = sn_size(call->inputs[PROJECTED], 0);
  sn_tensor **states = allocate((size_t)call->type.shape.at[0], sizeof(sn_tensor *));
  if (!states) return tensor_of_last_error();
  state now = state_at(cell, call->inputs[START], 1, 0);
  for (int64_t time = 0; time <= steps; time++) {
    if (time) {
      sn_tensor *x = sn_select(call->inputs[PROJECTED], 0, time - 1);
      now = either(mask_at(call, time - 1), advance(cell, x, project(call, now.hidden), now), now);
    }
    states[time] = now.hidden;
    if (now.cell) states[steps + 1 + time] = now.cell;
  }
  sn_tensor *result = sn_stack(states, (size_t)call->type.shape.at[0], 0);
  free((void *)states);
  return result;
}

static sn_tensor *recurrence_kernel(composite_call *call) {
  sn_tensor *const *given = call->inputs;
  int64_t cell = *(const int64_t *)call->attributes;
  recurrence_attributes how = {cell, given[MASK] != NULL, call->for_rule && cell != CELL_TANH};
  sn_tensor *bias = given[BIAS] ? given[BIAS] : zeros_shaped(given[START], SN_DIMS(sn_size(given[WEIGHT], 0)));
  sn_tensor *inputs[] = {widened(given[WEIGHT]), bias, given[PROJECTED], given[START], given[MASK]};
  sn_dims kept = shape_with(sn_shape(given[PROJECTED]), 2, KEPT_GATES * call->type.shape.at[2]);
  tensor_type outputs[] = {call->type, {kept, call->type.dtype}};
  named_call named = {KERNEL_RECURRENCE, {.recurrence = how}, inputs, COUNT_OF(inputs), outputs, 1 + how.keeps_gates};
  return record_named(&named, call->more);
}

/* The gradients of one step. */
typedef struct {
  sn_tensor *of_x, *of_sums;
  state of_before; /* other than through the weight */
} step_gradients;

static sn_tensor *through_sigmoid(sn_tensor *g, sn_tensor *y) { return sn_mul(g, sn_mul(y, one_minus(y))); }
static sn_tensor *through_tanh(sn_tensor *g, sn_tensor *y) { return sn_mul(g, one_minus(sn_square(y))); }

static step_gradients retreat_lstm(sn_tensor *const *gates, state before, state after, state of_after) {
  sn_tensor *squashed = sn_tanh(after.cell);
  sn_tensor *of_cell = sn_add(of_after.cell, through_tanh(sn_mul(of_after.hidden, gates[OUTPUT]), squashed));
  sn_tensor *of_x = sn_cat(TENSORS(through_sigmoid(sn_mul(of_cell, gates[CANDIDATE]), gates[INPUT]),
                                   through_sigmoid(sn_mul(of_cell, before.cell), gates[FORGET]),
                                   through_tanh(sn_mul(of_cell, gates[INPUT]), gates[CANDIDATE]),
                                   through_sigmoid(sn_mul(of_after.hidden, squashed), gates[OUTPUT])),
                           1);
  return (step_gradients){of_x, of_x, {constant_like(of_x, 0), sn_mul(of_cell, gates[FORGET])}};
}

static step_gradients retreat_gru(sn_tensor *const *gates, sn_tensor *before, sn_tensor *of_after) {
  sn_tensor *of_candidate = through_tanh(sn_mul(of_after, one_minus(gates[UPDATE])), gates[CANDIDATE]);
  sn_tensor *of_reset = through_sigmoid(sn_mul(of_candidate, gates[RECALLED]), gates[RESET]);
  sn_tensor *of_update = through_sigmoid(sn_mul(of_after, sn_sub(before, gates[CANDIDATE])), gates[UPDATE]);
  return (step_gradients){sn_cat(TENSORS(of_reset, of_update, of_candidate), 1),
                          sn_cat(TENSORS(of_reset, of_update, sn_mul(of_candidate, gates[RESET])), 1),
                          {sn_mul(of_after, gates[UPDATE]), NULL}};
}

/* `sums` has the projected states of all the steps. */
static step_gradients retreat(const composite_call *call, sn_tensor *sums, int64_t step, state of_after) {
  int64_t cell = *(const int64_t *)call->attributes, count = call->type.shape.at[0] + 1;
  state after = state_at(cell, call->inputs[STATES], count, step + 1);
  if (cell == CELL_TANH) {
    sn_tensor *of_x = through_tanh(of_after.hidden, after.hidden);
    return (step_gradients){of_x, of_x, {constant_like(of_x, 0), NULL}};
  }
  state before = state_at(cell, call->inputs[STATES], count, step);
  sn_tensor *gates[KEPT_GATES];
  find_gates(cell, sn_select(call->inputs[PROJECTED], 0, step), sn_select(sums, 0, step), gates);
  return cell == CELL_LSTM ? retreat_lstm(gates, before, after, of_after)
                           : retreat_gru(gates, before.hidden, of_after.hidden);
}

static sn_tensor *compose_backward(composite_call *call) {
  int64_t cell = *(const int64_t *)call->attributes, steps = call->type.shape.at[0];
  sn_tensor **of_x = allocate(2 * (size_t)steps, sizeof(sn_tensor *)), *weight = call->inputs[WEIGHT];
  if (!of_x) return tensor_of_last_error();
  sn_tensor **of_sums = of_x + steps;
  sn_tensor *sums = cell == CELL_TANH ? NULL : project(call, narrowed(call->inputs[STATES], 0, 0, steps));
  state of_state = state_at(cell, call->inputs[OF_STATES], steps + 1, steps);
  for (int64_t step = steps; step-- > 0;) {
    step_gradients found = retreat(call, sums, step, of_state);
    sn_tensor *counts = mask_at(call, step);
    of_x[step] = counts ? only_where(counts, found.of_x) : found.of_x;
    of_sums[step] = cell != CELL_GRU ? of_x[step] : counts ? only_where(counts, found.of_sums) : found.of_sums;
    state own = state_at(cell, call->inputs[OF_STATES], steps + 1, step);
    state carried = either(counts, found.of_before, of_state);
    sn_tensor *through_weight = widened(sn_matmul(as_dtype(of_sums[step], sn_dtype_of(weight)), weight));
    of_state = (state){sn_add(sn_add(own.hidden, carried.hidden), through_weight),
                       own.cell ? sn_add(own.cell, carried.cell) : NULL};
  }
  call->more[OF_START] = sn_stack((sn_tensor *[]){of_state.hidden, of_state.cell}, (size_t)cell_parts(cell), 0);
  if (cell == CELL_GRU) call->more[OF_SUMS] = sn_stack(of_sums, (size_t)steps, 0);
  sn_tensor *result = sn_stack(of_x, (size_t)steps, 0);
  free((void *)of_x);
  return result;
}

static sn_tensor *backward_kernel(composite_call *call) {
  sn_tensor *const *given = call->inputs;
  int64_t cell = *(const int64_t *)call->attributes;
  if (cell != CELL_TANH && !given[KEPT]) return NULL;
  recurrence_attributes how = {cell, given[MASK] != NULL, given[KEPT] != NULL};
  sn_tensor *inputs[] = {widened(given[WEIGHT]), given[STATES], given[OF_STATES], given[KEPT], given[MASK]};
  tensor_type outputs[] = {call->type, type_of(given[START]), call->type};
  named_call named = {KERNEL_RECURRENCE_BACKWARD, {.recurrence = how}, inputs, COUNT_OF(inputs), outputs,
                      cell == CELL_GRU ? 3 : 2};
  return record_named(&named, call->more);
}

static const composite recurrence_backward = {.name = op,
                                              .input_count = BACKWARD_INPUT_COUNT,
                                              .attribute_size = sizeof(int64_t),
                                              .type = like_first_input,
                                              .compose = compose_backward,
                                              .kernel = backward_kernel};

static void recurrence_gradient(rule_step *step) {
  sn_tensor *inputs[BACKWARD_INPUT_COUNT] = {
      [STATES] = rule_output(step), [OF_STATES] = step->gradient, [KEPT] = rule_input(step, INPUT_COUNT)};
  for (size_t i = 0; i < INPUT_COUNT; i++) inputs[i] = rule_input(step, i);
  sn_tensor *more[COMPOSITE_MAX_MORE], *of_x = apply_composite(&recurrence_backward, inputs, step->attributes, more);
  rule_give(step, PROJECTED, of_x);
  if (tensor_failed(of_x)) return;
  rule_give(step, START, more[OF_START]);
  sn_tensor *of_sums = sn_flatten(more[OF_SUMS] ? more[OF_SUMS] : of_x, 0, 1);
  if (rule_wants(step, BIAS)) rule_give(step, BIAS, of_sums);
  if (!rule_wants(step, WEIGHT)) return;
  sn_dtype dtype = rule_dtype(step, WEIGHT);
  sn_tensor *before = sn_flatten(narrowed(inputs[STATES], 0, 0, rule_shape(step, PROJECTED).at[0]), 0, 1);
  rule_give(step, WEIGHT, sn_matmul(sn_transpose(as_dtype(of_sums, dtype), 0, 1), as_dtype(before, dtype)));
}

static const composite recurrence = {.name = op,
                                     .input_count = INPUT_COUNT,
                                     .attribute_size = sizeof(int64_t),
                                     .type = recurrence_type,
                                     .compose = compose_recurrence,
                                     .kernel = recurrence_kernel,
                                     .reverse = {recurrence_gradient, SAVE_INPUTS | SAVE_OUTPUT}};

/* `x` is optional. */
static bool check_shape_of(const char *what, const sn_tensor *x, sn_dims expected) {
  return !x || shape_equal(&tensor_value(x)->shape, &expected) ||
         refuse(SN_ERROR_SHAPE, "%s: %s is %s but should be %s", op, what, SHAPE_TEXT(sn_shape(x)),
                SHAPE_TEXT(expected));
}

static bool check_shapes(sn_cell cell, sn_tensor *projected, sn_tensor *weight, const sn_recurrence_options *how) {
  if ((unsigned)cell > SN_CELL_GRU) return refuse(SN_ERROR_ARGUMENT, "%s: %d is not a cell", op, (int)cell);
  if (how->start.cell && cell != SN_CELL_LSTM) return refuse(SN_ERROR_ARGUMENT, "%s: only an LSTM has a cell", op);
  sn_dims shape = sn_shape(projected);
  int gates = cell_gates(cell);
  if (shape.count != 3 || shape.at[0] == 0 || shape.at[2] % gates)
    return refuse(SN_ERROR_SHAPE, "%s: projected is %s, expected [length of at least 1, batch, %d * width]", op,
                  SHAPE_TEXT(shape), gates);
  sn_dims each = SN_DIMS(shape.at[1], shape.at[2] / gates);
  return check_shape_of("weight", weight, SN_DIMS(shape.at[2], each.at[1])) &&
         check_shape_of("bias", how->bias, SN_DIMS(shape.at[2])) &&
         check_shape_of("the hidden state", how->start.hidden, each) &&
         check_shape_of("the cell", how->start.cell, each) &&
         check_shape_of("mask", how->mask, SN_DIMS(shape.at[0], shape.at[1])) &&
         (!how->mask || check_bool(op, "mask", how->mask));
}

/* The floats come first among the call's inputs. Under autocast they need only agree once they are narrowed. */
static bool check_dtypes(const op_call *call, sn_tensor *lowered_weight) {
  if (sn_check(lowered_weight) != SN_OK || !check_float(op, lowered_weight)) return false;
  for (size_t i = 0; i + 1 < call->count; i++) {
    sn_tensor *lowered = call->inputs[i] ? autocast_lower(call->inputs[i]) : lowered_weight;
    if (sn_check(lowered) != SN_OK || !check_same_dtype(op, lowered, lowered_weight)) return false;
  }
  return true;
}

static sn_tensor *run(op_call *call, sn_cell cell, const sn_recurrence_options *how, state *last) {
  sn_tensor *projected = call->inputs[0], *weight = autocast_lower(call->inputs[1]);
  sn_dtype dtype = SN_F32;
  if (!check_dtypes(call, weight) ||
      !check_promotion(op, TENSORS(projected, how->start.hidden, how->start.cell), &dtype))
    return tensor_of_last_error();
  int64_t steps = sn_size(projected, 0), kind = cell;
  sn_dims each = SN_DIMS(sn_size(projected, 1), sn_size(weight, 1));
  sn_tensor *start[] = {widened(how->start.hidden), widened(how->start.cell)};
  projected = widened(projected);
  for (int part = 0; part < cell_parts(cell); part++)
    if (!start[part]) start[part] = zeros_shaped(projected, each);
  sn_tensor *inputs[] = {projected, weight, widened(how->bias), sn_stack(start, (size_t)cell_parts(cell), 0),
                         how->mask};
  sn_tensor *states = apply_composite(&recurrence, inputs, &kind, NULL);
  *last = state_at(cell, states, steps + 1, steps);
  *last = (state){as_dtype(last->hidden, dtype), as_dtype(last->cell, dtype)};
  return as_dtype(narrowed(states, 0, 1, steps), dtype);
}

sn_tensor *sn_recurrence(sn_cell cell, sn_tensor *projected, sn_tensor *weight, const sn_recurrence_options *options,
                         sn_recurrent_state *end) {
  const sn_recurrence_options how = options ? *options : (sn_recurrence_options){0};
  op_call call = OP_CALL_OPTIONAL(op, 2, projected, weight, how.bias, how.start.hidden, how.start.cell, how.mask);
  bool valid = op_begin(&call) && check_reserved(op, options) && check_shapes(cell, projected, weight, &how);
  state last = {NULL, NULL};
  sn_tensor *outputs = valid ? run(&call, cell, &how, &last) : tensor_of_last_error();
  if (!end) return op_end(&call, outputs);
  sn_tensor *results[] = {outputs, last.hidden, last.cell};
  sn_status status = op_end_with_list(&call, sn_check(outputs), results, last.hidden && !last.cell ? 2 : 3);
  *end = (state){results[1], status == SN_OK ? results[2] : results[1]};
  return results[0];
}
