/* Finds the activations, norms and attention that exporters spell out in small ops, so that they get Sinter's own, with
 * their kernels and gradient rules. Each function looks back from the last node of a pattern. Shapes are not known
 * yet, so the ops of fused.c check them at each call. */
#include "onnx/fused.h"
#include "onnx/translation.h"

#include <math.h>
#include <string.h>

static const import_node *plain(const translation *t, value_id id, const char *op) {
  const import_node *node = made_by(t, id, op);
  return node && !node->attribute_count ? node : NULL;
}

/* The same, if nothing else needs the value, which would then be computed twice. */
static const import_node *sole(const translation *t, value_id id, const char *op) {
  return has_one_use(t, id) ? plain(t, id, op) : NULL;
}

/* Whether it is a constant of rank 0 that is `wanted`, as nearly as its dtype can say. */
static bool is_number(const translation *t, value_id id, double wanted) {
  const import_value *v = model_constant(t->model, id);
  if (!v || v->kind != VALUE_NUMBER) return false;
  double precision = v->dtype == SN_F32    ? 0x1p-23
                     : v->dtype == SN_F16  ? 0x1p-11
                     : v->dtype == SN_BF16 ? 0x1p-8
                                           : 0x1p-52;
  return fabs(value_real_at(v, 0) - wanted) <= precision * fabs(wanted);
}

/* The x of `x op number` or `number op x`, or NO_VALUE. */
static value_id beside(const translation *t, value_id id, const char *op, double number) {
  const import_node *node = plain(t, id, op);
  for (int side = 0; node && side < 2; side++)
    if (is_number(t, node->inputs[side], number)) return node->inputs[1 - side];
  return NO_VALUE;
}

static value_id operand_of(const translation *t, value_id id, const char *op) {
  const import_node *node = plain(t, id, op);
  return node ? node->inputs[0] : NO_VALUE;
}

/* The x of x * factor, or of x / (1 / factor). */
static value_id scaled(const translation *t, value_id id, double factor) {
  const import_node *division = plain(t, id, "Div");
  return division && is_number(t, division->inputs[1], 1 / factor) ? division->inputs[0] : beside(t, id, "Mul", factor);
}

static bool is_power(const translation *t, value_id id, value_id x, int exponent) {
  if (exponent == 1) return id == x;
  const import_node *power = plain(t, id, "Pow"), *product = plain(t, id, "Mul");
  for (int side = 0; product && side < 2; side++)
    if (product->inputs[side] == x && is_power(t, product->inputs[1 - side], x, exponent - 1)) return true;
  return power && power->inputs[0] == x && is_number(t, power->inputs[1], exponent);
}

/* The op whose result is x * gate / 2, or NULL. */
static const import_op *gelu_of(const translation *t, value_id x, value_id gate) {
  value_id curve = beside(t, gate, "Add", 1);
  if (!x || !curve) return NULL;
  if (scaled(t, operand_of(t, curve, "Erf"), sqrt(0.5)) == x) return &FUSED_GELU;
  const import_node *sum = plain(t, scaled(t, operand_of(t, curve, "Tanh"), 0.79788456080286536), "Add");
  for (int side = 0; sum && side < 2; side++)
    if (sum->inputs[side] == x && is_power(t, scaled(t, sum->inputs[1 - side], 0.044715), x, 3))
      return &FUSED_GELU_TANH;
  return NULL;
}

/* GELU's three factors come in any order. */
static bool find_activation(translation *t, import_node *node) {
  for (int side = 0; side < 2; side++) {
    value_id outer = node->inputs[side], other = node->inputs[1 - side];
    if (outer && operand_of(t, other, "Sigmoid") == outer) {
      rewrite_node(t, node, &FUSED_SILU, &outer, 1);
      return true;
    }
    const import_node *inner = plain(t, other, "Mul");
    if (!inner) continue;
    value_id factors[3] = {outer, inner->inputs[0], inner->inputs[1]};
    for (int half = 0; half < 3; half++) {
      for (int turn = 1; turn < 3 && is_number(t, factors[half], 0.5); turn++) {
        value_id x = factors[(half + turn) % 3];
        const import_op *op = gelu_of(t, x, factors[(half + 3 - turn) % 3]);
        if (!op) continue;
        rewrite_node(t, node, op, &x, 1);
        return true;
      }
    }
  }
  return false;
}

/* What a reduction that keeps its one axis is taken of, or NO_VALUE. */
static value_id reduced(const translation *t, value_id id, const char *op, int64_t *axis) {
  const import_node *node = made_by(t, id, op);
  if (!node || node_number(t->model, node, "keepdims", 1) != 1) return NO_VALUE;
  const import_value *axes =
      node->input_count > 1 ? model_constant(t->model, node->inputs[1]) : node_attribute_value(t->model, node, "axes");
  if (!axes || !value_is_host(axes) || value_count(axes) != 1) return NO_VALUE;
  *axis = value_integer_at(axes, 0);
  return node->inputs[0];
}

static value_id averaged(const translation *t, value_id id, int64_t *axis) {
  return reduced(t, id, "ReduceMean", axis);
}

/* x - log(sum(exp(x))). */
static void find_log_softmax(translation *t, import_node *node) {
  int64_t axis = 0;
  value_id x = node->inputs[0], total = operand_of(t, node->inputs[1], "Log");
  if (!x || operand_of(t, reduced(t, total, "ReduceSum", &axis), "Exp") != x) return;
  rewrite_node(t, node, &FUSED_LOG_SOFTMAX, (value_id[]){x, model_add_constant(t->model, value_of_integer(axis))}, 2);
}

/* x / root, where the root is sqrt(mean(x^2) + epsilon). It is a layer norm if x has had its mean taken off. */
static bool find_norm(translation *t, import_node *node, value_id x, value_id root) {
  const import_node *sum = plain(t, operand_of(t, root, "Sqrt"), "Add");
  for (int side = 0; sum && x && side < 2; side++) {
    const import_value *epsilon = model_constant(t->model, sum->inputs[side]);
    int64_t axis = 0, other_axis = 0;
    if (!epsilon || epsilon->kind != VALUE_NUMBER || !(value_real_at(epsilon, 0) > 0) ||
        !is_power(t, averaged(t, sum->inputs[1 - side], &axis), x, 2))
      continue;
    const import_node *difference = plain(t, x, "Sub");
    bool centred = difference && difference->inputs[0] &&
                   averaged(t, difference->inputs[1], &other_axis) == difference->inputs[0] && other_axis == axis;
    value_id inputs[NORM_INPUTS] = {[NORM_X] = centred ? difference->inputs[0] : x,
                                    [NORM_EPSILON] = sum->inputs[side],
                                    [NORM_AXIS] = model_add_constant(t->model, value_of_integer(axis))};
    rewrite_node(t, node, centred ? &FUSED_LAYER_NORM : &FUSED_RMS_NORM, inputs, NORM_INPUTS);
    return true;
  }
  return false;
}

static value_id inverted(const translation *t, value_id id) {
  const import_node *division = plain(t, id, "Div");
  return division && is_number(t, division->inputs[0], 1) ? division->inputs[1] : operand_of(t, id, "Reciprocal");
}

/* Takes a norm's weight, or then its bias, into it. */
static void find_affine(translation *t, import_node *node, int place) {
  for (int side = 0; side < 2; side++) {
    const import_node *norm = sole(t, node->inputs[side], "norm");
    const initializer *vector = initializer_of(t, node->inputs[1 - side]);
    if (!norm || !vector || vector->shape.count != 1 || norm->inputs[place] || norm->inputs[NORM_BIAS]) continue;
    rewrite_node(t, node, norm->op, norm->inputs, NORM_INPUTS);
    if (model_is_sound(t->model)) node->inputs[place] = vector->placeholder;
    return;
  }
}

/* Takes `x * factor` apart, in the order in which exporters write it. Without one, it leaves `*factor` alone. */
static value_id unscaled(const translation *t, value_id id, const char *op, value_id *factor) {
  const import_node *node = sole(t, id, op);
  if (node) *factor = node->inputs[1];
  return node ? node->inputs[0] : id;
}

/* Takes tanh(x / cap) * cap apart in the same way. */
static value_id uncapped(const translation *t, value_id id, value_id *cap) {
  const import_node *product = sole(t, id, "Mul"), *curve = product ? sole(t, product->inputs[0], "Tanh") : NULL;
  const import_node *ratio = curve ? sole(t, curve->inputs[0], "Div") : NULL;
  const import_value *number = ratio ? model_constant(t->model, ratio->inputs[1]) : NULL;
  double limit = number && number->kind == VALUE_NUMBER ? value_real_at(number, 0) : 0;
  if (!ratio || !(limit > 0 && isfinite(limit)) || !is_number(t, product->inputs[1], limit)) return id;
  *cap = ratio->inputs[1];
  return ratio->inputs[0];
}

static bool find_product(const translation *t, value_id scores, value_id *inputs) {
  inputs[ATTENTION_FACTOR] = inputs[ATTENTION_DIVISOR] = inputs[ATTENTION_CAP] = NO_VALUE;
  scores = unscaled(t, uncapped(t, scores, &inputs[ATTENTION_CAP]), "Div", &inputs[ATTENTION_DIVISOR]);
  const import_node *product = sole(t, unscaled(t, scores, "Mul", &inputs[ATTENTION_FACTOR]), "MatMul");
  if (!product) return false;
  inputs[ATTENTION_QUERY] = unscaled(t, product->inputs[0], "Mul", &inputs[ATTENTION_QUERY_FACTOR]);
  inputs[ATTENTION_KEY] = unscaled(t, product->inputs[1], "Mul", &inputs[ATTENTION_KEY_FACTOR]);
  return true;
}

/* What a cast to f32 or a half is taken of, or else the value itself. Attention sees to its own precision. */
static value_id uncast(const translation *t, value_id id) {
  const import_node *cast = made_by(t, id, "Cast");
  double to = cast ? node_number(t->model, cast, "to", 0) : 0;
  return cast && (to == 1 || to == 10 || to == 16) && has_one_use(t, cast->inputs[0]) ? cast->inputs[0] : id;
}

static bool find_scores(const translation *t, value_id scores, value_id *inputs) {
  const import_node *where = sole(t, scores, "Where");
  for (int place = 1; where && place <= 2; place++) {
    if (!find_product(t, where->inputs[place], inputs)) continue;
    inputs[place == 1 ? ATTENTION_SHOWN : ATTENTION_HIDDEN] = where->inputs[0];
    inputs[ATTENTION_FILL] = where->inputs[3 - place];
    return true;
  }
  return find_product(t, uncast(t, scores), inputs);
}

static bool is_zero(const translation *t, value_id id) {
  const import_value *v = model_constant(t->model, id);
  return v && value_is_host(v) && value_count(v) == 1 && value_shape(v).count <= 1 && value_real_at(v, 0) == 0;
}

static bool has_two_uses(const translation *t, value_id id) { return id < t->fact_count && t->facts[id].uses == 2; }

/* The softmax in where(isnan(softmax), 0, softmax), by which PyTorch gives zeros to a query that sees no key. */
static value_id guarded(const translation *t, value_id id) {
  const import_node *where = sole(t, id, "Where");
  if (!where || !is_zero(t, where->inputs[1])) return NO_VALUE;
  value_id softmax = operand_of(t, where->inputs[0], "IsNaN");
  return softmax == where->inputs[2] && has_two_uses(t, softmax) ? softmax : NO_VALUE;
}

/* The weights in where(blind, 0 cast like the weights, weights), by which ONNX's own Attention function does that. */
static value_id blinded(const translation *t, value_id id, value_id *blind) {
  const import_node *where = sole(t, id, "Where"), *cast = where ? made_by(t, where->inputs[1], "CastLike") : NULL;
  if (!cast || !is_zero(t, cast->inputs[0]) || cast->inputs[1] != where->inputs[2] || !has_two_uses(t, cast->inputs[1]))
    return NO_VALUE;
  *blind = where->inputs[0];
  return where->inputs[2];
}

static void find_attention(translation *t, import_node *node) {
  value_id weights = guarded(t, node->inputs[0]), inputs[ATTENTION_INPUTS] = {[ATTENTION_VALUE] = node->inputs[1]};
  value_id inner = weights ? weights : blinded(t, node->inputs[0], &inputs[ATTENTION_BLIND]);
  const import_node *softmax = made_by(t, uncast(t, inner ? inner : node->inputs[0]), "Softmax");
  if (!softmax || (!inner && !has_one_use(t, node->inputs[0]))) return;
  double axis = node_number(t->model, softmax, "axis", softmax->version < 13 ? 1 : -1);
  const import_node *sum = sole(t, uncast(t, softmax->inputs[0]), "Add");
  bool found = !sum && find_scores(t, softmax->inputs[0], inputs);
  for (int side = 0; sum && side < 2 && !found; side++) {
    found = find_scores(t, sum->inputs[side], inputs);
    inputs[ATTENTION_MASK] = sum->inputs[1 - side];
  }
  if (!found || !(axis >= -1 && axis < SN_MAX_RANK)) return;
  inputs[ATTENTION_AXIS] = model_add_constant(t->model, value_of_integer((int64_t)axis));
  node->version = softmax->version;
  rewrite_node(t, node, weights ? &FUSED_GUARDED_ATTENTION : &FUSED_ATTENTION, inputs, ATTENTION_INPUTS);
}

/* Whether it is `x op number`, in that order. */
static bool is_applied(const translation *t, value_id id, const char *op, value_id x, double number) {
  const import_node *node = plain(t, id, op);
  return node && node->inputs[0] == x && is_number(t, node->inputs[1], number);
}

/* Whether the value is a part of what a Fourier transform gave. */
static bool is_of_spectrum(const translation *t, value_id id) {
  static const char *const MOVES[] = {"Gather", "Slice", "Squeeze", "Unsqueeze", "Reshape", "Transpose"};
  enum { MOST_MOVES = 8 };
  for (int moves = 0; id && moves <= MOST_MOVES; moves++) {
    if (made_by(t, id, "STFT") || made_by(t, id, "DFT")) return true;
    const import_node *move = NULL;
    for (size_t i = 0; !move && i < sizeof MOVES / sizeof *MOVES; i++) move = made_by(t, id, MOVES[i]);
    id = move ? move->inputs[0] : NO_VALUE;
  }
  return false;
}

/* PyTorch's atan2(y, x): with a = atan(y / x), it is where(x < 0, where(y > 0, a + pi, a - pi), a). */
static void find_angle(translation *t, import_node *node) {
  value_id a = node->inputs[2];
  const import_node *ratio = plain(t, operand_of(t, a, "Atan"), "Div"), *turned = plain(t, node->inputs[1], "Where");
  if (ratio && turned && is_applied(t, node->inputs[0], "Less", ratio->inputs[1], 0) &&
      is_applied(t, turned->inputs[0], "Greater", ratio->inputs[0], 0) &&
      is_applied(t, turned->inputs[1], "Add", a, M_PI) && is_applied(t, turned->inputs[2], "Sub", a, M_PI) &&
      is_of_spectrum(t, ratio->inputs[0]) && is_of_spectrum(t, ratio->inputs[1]))
    rewrite_node(t, node, &FUSED_ANGLE, ratio->inputs, 2);
}

void find_patterns(translation *t, import_graph *graph) {
  for (size_t i = 0; i < graph->node_count && model_is_sound(t->model); i++) {
    import_node *node = graph->nodes[i];
    const char *op = node->op->name;
    if (strcmp(op, "Where") == 0 && !node->attribute_count) find_angle(t, node);
    if (node->attribute_count || node->input_count != 2) continue;
    value_id a = node->inputs[0], b = node->inputs[1];
    if (strcmp(op, "MatMul") == 0) find_attention(t, node);
    if (strcmp(op, "Sub") == 0) find_log_softmax(t, node);
    if (strcmp(op, "Div") == 0) find_norm(t, node, a, b);
    if (strcmp(op, "Add") == 0) find_affine(t, node, NORM_BIAS);
    if (strcmp(op, "Mul") == 0 && !find_activation(t, node) && !find_norm(t, node, a, inverted(t, b)) &&
        !find_norm(t, node, b, inverted(t, a)))
      find_affine(t, node, NORM_WEIGHT);
  }
}
