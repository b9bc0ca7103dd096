/* Activations, softmax among them. */
#include "support.h"

static sn_tensor *celu(import_call *call) { return sn_celu(input_tensor(call, 0), attribute_real(call, "alpha", 1)); }

static sn_tensor *elu(import_call *call) { return sn_elu(input_tensor(call, 0), attribute_real(call, "alpha", 1)); }

static sn_tensor *selu(import_call *call) {
  sn_tensor *x = input_tensor(call, 0), *y = sn_elu(widened(x), attribute_real(call, "alpha", 1.6732632423543772));
  return cast_like(sn_mul_scalar(y, attribute_real(call, "gamma", 1.0507009873554805)), x);
}

static sn_tensor *leaky_relu(import_call *call) {
  return sn_leaky_relu(input_tensor(call, 0), attribute_real(call, "alpha", 0.01));
}

/* The slopes broadcast from the last axis, unlike sn_prelu's. */
static sn_tensor *prelu(sn_tensor *x, sn_tensor *slope) {
  return sn_where(sn_greater_scalar(x, 0), x, sn_mul(x, slope));
}

static sn_tensor *thresholded_relu(import_call *call) {
  return sn_threshold(input_tensor(call, 0), attribute_real(call, "alpha", 1), 0);
}

static sn_tensor *hard_sigmoid(import_call *call) {
  sn_tensor *x = input_tensor(call, 0), *y = sn_mul_scalar(widened(x), attribute_real(call, "alpha", 0.2));
  return cast_like(sn_hard_tanh(sn_add_scalar(y, attribute_real(call, "beta", 0.5)), 0, 1), x);
}

static sn_tensor *shrink(import_call *call) {
  sn_tensor *x = input_tensor(call, 0);
  sn_tensor *moved = sn_sub(x, sn_mul_scalar(sn_sign(x), attribute_real(call, "bias", 0)));
  double margin = attribute_real(call, "lambd", 0.5);
  sn_tensor *outside = sn_logical_or(sn_less_scalar(x, -margin), sn_greater_scalar(x, margin));
  return sn_where(outside, cast_like(moved, x), sn_zeros_like(x));
}

static sn_tensor *apply_gelu(import_call *call, sn_tensor *x) {
  return attribute_choice(call, "approximate", "none tanh") ? sn_gelu_tanh(x) : sn_gelu(x);
}

static sn_tensor *apply_swish(import_call *call, sn_tensor *x) {
  double alpha = attribute_real(call, "alpha", 1);
  return alpha == 1 ? sn_silu(x) : cast_like(sn_mul(widened(x), sn_sigmoid(sn_mul_scalar(widened(x), alpha))), x);
}

static sn_tensor *gelu(import_call *call) { return apply_gelu(call, input_tensor(call, 0)); }

static sn_tensor *swish(import_call *call) { return apply_swish(call, input_tensor(call, 0)); }

static sn_tensor *gelu_gate(import_call *call) {
  sn_tensor *gate = input_tensor(call, 0);
  return cast_like(sn_mul(apply_gelu(call, widened(gate)), input_tensor(call, 1)), gate);
}

static sn_tensor *swish_gate(import_call *call) { return sn_mul(swish(call), input_tensor(call, 1)); }

static sn_tensor *hardmax(sn_tensor *x, int axis) {
  if (sn_element_count(x) == 0) return x;
  return sn_move_axis(sn_one_hot(sn_argmax(x, axis, false), sn_size(x, axis), sn_dtype_of(x)), -1, axis);
}

/* The largest element's share of the sum of exponentials is exactly 1. Taking it out before the sum keeps the other
 * shares from being rounded away, and log1p puts it back. Each further element that ties with it is added back. */
sn_tensor *precise_log_softmax(sn_tensor *x, int axis) {
  if (sn_element_count(x) == 0 || !is_float(x)) return sn_log_softmax(x, axis);
  sn_tensor *shifted = sn_sub(widened(x), sn_detach(sn_max(x, SN_DIMS(axis), true)));
  sn_tensor *largest = cast_like(sn_equal_scalar(shifted, 0), shifted);
  sn_tensor *others = sn_sum(sn_sub(sn_exp(shifted), largest), SN_DIMS(axis), true);
  sn_tensor *y = sn_sub(shifted, sn_log1p(sn_add(others, sn_sub_scalar(sn_sum(largest, SN_DIMS(axis), true), 1))));
  return sn_autocast_dtype() == SN_F32 ? cast_like(y, x) : y;
}

enum { SOFTMAX, LOG_SOFTMAX, HARDMAX };

/* Before opset 13 these treat `axis` and all later ones as one. */
static sn_tensor *softmax(import_call *call) {
  static sn_tensor *(*const FORMS[])(sn_tensor *, int) = {sn_softmax, precise_log_softmax, hardmax};
  sn_tensor *x = input_tensor(call, 0);
  bool merges = call->node->version < 13;
  int axis = attribute_axis(call, merges ? 1 : -1);
  if (!merges || axis == sn_rank(x) - 1) return FORMS[variant_of(call)](x, axis);
  return sn_reshape(FORMS[variant_of(call)](sn_flatten(x, axis, -1), axis), sn_shape(x));
}

const onnx_op ONNX_ACTIVATIONS[] = {
    {{"Celu", .record = celu, .attributes = "alpha"}, 12, 1, 1},
    {{"Elu", .record = elu, .attributes = "alpha"}, 6, 1, 1},
    {{"GeGLU", .record = gelu_gate, .attributes = "approximate"}, 29, 2, 2},
    {{"Gelu", .record = gelu, .attributes = "approximate"}, 20, 1, 1},
    {{"HardSigmoid", .record = hard_sigmoid, .attributes = "alpha beta"}, 6, 1, 1},
    {{"HardSwish", .unary = sn_hard_swish}, 14, 1, 1},
    {{"Hardmax", .record = softmax, .variant = HARDMAX, .attributes = "axis"}, 1, 1, 1},
    {{"LeakyRelu", .record = leaky_relu, .attributes = "alpha"}, 6, 1, 1},
    {{"LogSoftmax", .record = softmax, .variant = LOG_SOFTMAX, .attributes = "axis"}, 1, 1, 1},
    {{"Mish", .unary = sn_mish}, 18, 1, 1},
    {{"PRelu", .binary = prelu}, 7, 2, 2},
    {{"Relu", .unary = sn_relu}, 6, 1, 1},
    {{"Selu", .record = selu, .attributes = "alpha gamma"}, 6, 1, 1},
    {{"Shrink", .record = shrink, .attributes = "bias lambd"}, 9, 1, 1},
    {{"Sigmoid", .unary = sn_sigmoid}, 6, 1, 1},
    {{"Softmax", .record = softmax, .variant = SOFTMAX, .attributes = "axis"}, 1, 1, 1},
    {{"Softplus", .unary = sn_softplus}, 1, 1, 1},
    {{"Softsign", .unary = sn_softsign}, 1, 1, 1},
    {{"SwiGLU", .record = swish_gate, .attributes = "alpha"}, 28, 2, 2},
    {{"Swish", .record = swish, .attributes = "alpha"}, 24, 1, 1},
    {{"Tanh", .unary = sn_tanh}, 6, 1, 1},
    {{"ThresholdedRelu", .record = thresholded_relu, .attributes = "alpha"}, 10, 1, 1},
    END_OF_TABLE};
