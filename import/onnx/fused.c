#include "onnx/fused.h"

#include "graph/call.h"

#include <math.h>

const import_op FUSED_GELU = {.name = "gelu", .unary = sn_gelu};
const import_op FUSED_GELU_TANH = {.name = "gelu_tanh", .unary = sn_gelu_tanh};
const import_op FUSED_SILU = {.name = "silu", .unary = sn_silu};

static sn_tensor *angle(sn_tensor *y, sn_tensor *x) {
  sn_tensor *at_origin = sn_logical_not(sn_logical_or(x, y));
  sn_tensor *a = sn_atan(sn_div(y, sn_masked_fill(x, at_origin, 1)));
  sn_tensor *turned = sn_where(sn_greater_equal_scalar(y, 0), sn_add_scalar(a, M_PI), sn_sub_scalar(a, M_PI));
  return sn_where(sn_less_scalar(x, 0), turned, a);
}

const import_op FUSED_ANGLE = {.name = "angle", .binary = angle};

static bool spans_last_axis(sn_tensor *vector, sn_tensor *x) {
  return !vector || (sn_rank(vector) == 1 && sn_size(vector, 0) == sn_size(x, -1));
}

static sn_tensor *norm(import_call *call) {
  sn_tensor *x = input_tensor(call, NORM_X);
  sn_tensor *weight = optional_tensor(call, NORM_WEIGHT), *bias = optional_tensor(call, NORM_BIAS);
  double epsilon = input_real(call, NORM_EPSILON, 0);
  int64_t axis = input_integer(call, NORM_AXIS, -1);
  bool centred = call->node->op == &FUSED_LAYER_NORM;
  if ((axis == -1 || axis == sn_rank(x) - 1) && spans_last_axis(weight, x) && spans_last_axis(bias, x)) {
    if (centred) return sn_layer_norm(x, weight, bias, epsilon);
    x = sn_rms_norm(x, weight, epsilon);
  } else {
    if (centred) x = sn_sub(x, sn_mean(x, SN_DIMS(axis), true));
    x = sn_div(x, sn_sqrt(sn_add_scalar(sn_mean(sn_square(x), SN_DIMS(axis), true), epsilon)));
    if (weight) x = sn_mul(x, weight);
  }
  return bias ? sn_add(x, bias) : x;
}

const import_op FUSED_LAYER_NORM = {.name = "norm", .record = norm};
const import_op FUSED_RMS_NORM = {.name = "norm", .record = norm};

/* Whether an input is absent, or is a positive number on the host that leaves the shape of `x` as it is. If so, it is
 * multiplied into the scale, or with `divides` divided. */
static bool take_into_scale(import_call *call, size_t index, sn_tensor *x, bool divides, double *scale) {
  const import_value *factor = call_input(call, index);
  if (factor->kind == VALUE_NONE) return true;
  if (!value_is_host(factor) || value_count(factor) != 1 || value_shape(factor).count > sn_rank(x)) return false;
  double product = divides ? *scale / value_real_at(factor, 0) : *scale * value_real_at(factor, 0);
  if (!(product > 1e-30 && product < 1e30)) return false;
  *scale = product;
  return true;
}

static sn_tensor *scaled_input(import_call *call, size_t index, size_t factor, double *scale) {
  sn_tensor *x = input_tensor(call, index);
  return take_into_scale(call, factor, x, false, scale) ? x : sn_mul(x, input_tensor(call, factor));
}

static bool suits_kernel(sn_dims q, sn_dims k, sn_dims v, sn_dims mask) {
  int rank = q.count;
  if (rank < 2 || rank > 4 || k.count != rank || v.count != rank || mask.count > rank) return false;
  bool suits = q.at[rank - 1] == k.at[rank - 2] && k.at[rank - 1] == v.at[rank - 2];
  for (int i = 0; i < rank; i++) {
    suits &= q.at[i] && k.at[i] && v.at[i] && (i >= rank - 2 || (q.at[i] == k.at[i] && q.at[i] == v.at[i]));
    int64_t masked = i < rank - mask.count ? 1 : mask.at[i - rank + mask.count];
    suits &= masked == 1 || masked == (i == rank - 1 ? k : q).at[i];
  }
  return suits;
}

static sn_tensor *with_four_axes(sn_tensor *x) {
  return sn_rank(x) > 0 && sn_rank(x) < 4 ? with_four_axes(sn_unsqueeze(x, 0)) : x;
}

/* Before opset 13, Softmax takes all the axes from its own on as one. */
static sn_tensor *spelled_softmax(import_call *call, sn_tensor *scores, int axis) {
  if (call->node->version >= 13) return sn_softmax(scores, axis);
  return sn_reshape(sn_softmax(sn_flatten(scores, axis, -1), -1), sn_shape(scores));
}

static sn_tensor *attention(import_call *call) {
  double scale = 1;
  sn_tensor *q = scaled_input(call, ATTENTION_QUERY, ATTENTION_QUERY_FACTOR, &scale);
  sn_tensor *k = scaled_input(call, ATTENTION_KEY, ATTENTION_KEY_FACTOR, &scale);
  sn_tensor *v = input_tensor(call, ATTENTION_VALUE), *mask = optional_tensor(call, ATTENTION_MASK);
  int axis = (int)input_integer(call, ATTENTION_AXIS, -1), rank = sn_rank(q);
  double whole = scale;
  if ((axis == -1 || axis == rank - 1) && take_into_scale(call, ATTENTION_FACTOR, q, false, &whole) &&
      take_into_scale(call, ATTENTION_DIVISOR, q, true, &whole) && (!mask || sn_dtype_is_float(sn_dtype_of(mask))) &&
      suits_kernel(sn_shape(q), sn_shape(k), sn_shape(v), mask ? sn_shape(mask) : SN_SCALAR)) {
    sn_attention_options options = {.mask = mask, .scale = whole};
    sn_tensor *y =
        sn_attention(with_four_axes(q), with_four_axes(sn_transpose(k, -1, -2)), with_four_axes(v), &options);
    for (; rank < 4; rank++) y = sn_squeeze(y, SN_DIMS(0));
    return y;
  }
  sn_tensor *scores = sn_mul_scalar(sn_matmul(q, k), scale);
  if (has_input(call, ATTENTION_FACTOR)) scores = sn_mul(scores, input_tensor(call, ATTENTION_FACTOR));
  if (has_input(call, ATTENTION_DIVISOR)) scores = sn_div(scores, input_tensor(call, ATTENTION_DIVISOR));
  sn_tensor *weights = spelled_softmax(call, mask ? sn_add(scores, mask) : scores, axis);
  if (call->node->op == &FUSED_GUARDED_ATTENTION) weights = sn_masked_fill(weights, sn_isnan(weights), 0);
  return sn_matmul(weights, v);
}

const import_op FUSED_ATTENTION = {.name = "attention", .record = attention};
const import_op FUSED_GUARDED_ATTENTION = {.name = "attention", .record = attention};
