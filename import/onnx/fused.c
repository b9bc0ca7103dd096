#include "onnx/fused.h"

#include "onnx/ops/support.h"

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

static sn_tensor *log_softmax(import_call *call) {
  sn_tensor *x = input_tensor(call, 0);
  return precise_log_softmax(x, checked_axis(call, input_integer(call, 1, 0), sn_rank(x)));
}

const import_op FUSED_LOG_SOFTMAX = {.name = "log_softmax", .record = log_softmax};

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

static bool suits_kernel(sn_dims q, sn_dims k, sn_dims v) {
  int rank = q.count;
  if (rank < 2 || rank > 4 || k.count != rank || v.count != rank) return false;
  bool suits = q.at[rank - 1] == k.at[rank - 2] && k.at[rank - 1] == v.at[rank - 2];
  for (int i = 0; i < rank; i++)
    suits &= q.at[i] && k.at[i] && v.at[i] && (i >= rank - 2 || (q.at[i] == k.at[i] && q.at[i] == v.at[i]));
  return suits;
}

/* Whether a mask is absent, or broadcasts to the scores. */
static bool fits_scores(sn_tensor *mask, sn_tensor *q, sn_tensor *k) {
  bool fits = !mask || sn_rank(mask) <= sn_rank(q);
  for (int axis = -1; mask && axis >= -sn_rank(mask); axis--)
    fits &= sn_size(mask, axis) == 1 || sn_size(mask, axis) == sn_size(axis == -1 ? k : q, axis);
  return fits;
}

/* Whether the fill is so far below any score that to add it is to put it in the score's place. */
static bool swamps_scores(const import_value *fill, sn_tensor *q) {
  return value_is_host(fill) && value_count(fill) == 1 && value_shape(fill).count <= sn_rank(q) &&
         value_real_at(fill, 0) <= -1e30;
}

static sn_tensor *with_four_axes(sn_tensor *x) {
  for (int rank = sn_rank(x); rank < 4; rank++) x = sn_unsqueeze(x, 0);
  return x;
}

/* Before opset 13, Softmax takes all the axes from its own on as one. */
static sn_tensor *spelled_softmax(import_call *call, sn_tensor *scores, int axis) {
  if (call->node->version >= 13) return sn_softmax(scores, axis);
  return sn_reshape(sn_softmax(sn_flatten(scores, axis, -1), -1), sn_shape(scores));
}

typedef struct {
  sn_tensor *q, *k, *v, *mask, *hidden, *blind;
  double scale, cap;
  int axis;
} attention_parts;

static sn_tensor *spelled_attention(import_call *call, const attention_parts *is) {
  sn_tensor *scores = sn_mul_scalar(sn_matmul(is->q, is->k), is->scale);
  if (has_input(call, ATTENTION_FACTOR)) scores = sn_mul(scores, input_tensor(call, ATTENTION_FACTOR));
  if (has_input(call, ATTENTION_DIVISOR)) scores = sn_div(scores, input_tensor(call, ATTENTION_DIVISOR));
  if (is->cap > 0) scores = sn_mul_scalar(sn_tanh(sn_div_scalar(scores, is->cap)), is->cap);
  if (is->hidden) scores = sn_where(is->hidden, input_tensor(call, ATTENTION_FILL), scores);
  sn_tensor *weights = spelled_softmax(call, is->mask ? sn_add(scores, is->mask) : scores, is->axis);
  if (call->node->op == &FUSED_GUARDED_ATTENTION) weights = sn_masked_fill(weights, sn_isnan(weights), 0);
  if (is->blind) weights = sn_where(is->blind, sn_zeros_like(weights), weights);
  return sn_matmul(cast_like(weights, is->v), is->v);
}

static sn_tensor *kernel_attention(import_call *call, const attention_parts *is, double scale) {
  sn_attention_options options = {.mask = is->mask, .scale = scale, .soft_cap = is->cap};
  sn_tensor *q = with_four_axes(is->q);
  if (is->hidden) {
    sn_tensor *fill = input_tensor(call, ATTENTION_FILL), *added = sn_where(is->hidden, fill, sn_zeros_like(fill));
    options.mask = is->mask ? sn_add(added, is->mask) : added;
    /* A query that sees no key weighs them all alike, and sends no gradient to itself or to them. */
    if (sn_requires_grad(q) || sn_requires_grad(is->k))
      q = sn_masked_fill(q, sn_all(with_four_axes(is->hidden), SN_DIMS(-1), true), 0);
  }
  sn_tensor *y = sn_attention(q, with_four_axes(sn_transpose(is->k, -1, -2)), with_four_axes(is->v), &options);
  /* The kernel gives zeros for a query whose scores are all -infinity, and Softmax gives NaN. */
  if (options.mask && call->node->op != &FUSED_GUARDED_ATTENTION) {
    sn_tensor *top = sn_max(with_four_axes(sn_detach(options.mask)), SN_DIMS(-1), true);
    y = sn_masked_fill(y, sn_equal_scalar(top, -INFINITY), NAN);
  }
  for (int rank = sn_rank(is->q); rank < 4; rank++) y = sn_squeeze(y, SN_DIMS(0));
  return is->blind ? sn_masked_fill(y, is->blind, 0) : y;
}

static sn_tensor *attention(import_call *call) {
  attention_parts is = {.v = input_tensor(call, ATTENTION_VALUE),
                        .mask = optional_tensor(call, ATTENTION_MASK),
                        .hidden = optional_tensor(call, ATTENTION_HIDDEN),
                        .blind = optional_tensor(call, ATTENTION_BLIND),
                        .scale = 1,
                        .cap = input_real(call, ATTENTION_CAP, 0),
                        .axis = (int)input_integer(call, ATTENTION_AXIS, -1)};
  is.q = scaled_input(call, ATTENTION_QUERY, ATTENTION_QUERY_FACTOR, &is.scale);
  is.k = scaled_input(call, ATTENTION_KEY, ATTENTION_KEY_FACTOR, &is.scale);
  if (has_input(call, ATTENTION_SHOWN)) is.hidden = sn_logical_not(input_tensor(call, ATTENTION_SHOWN));
  if (!is_float(is.q)) return call_fail(call, SN_ERROR_UNSUPPORTED, "attention needs floats");
  bool alike = sn_dtype_of(is.q) == sn_dtype_of(is.v) || sn_autocast_dtype() != SN_F32;
  bool by_rows = !is.blind || (sn_size(is.blind, -1) == 1 && fits_scores(is.blind, is.q, is.k));
  double scale = is.scale;
  bool suits = alike && by_rows && (is.axis == -1 || is.axis == sn_rank(is.q) - 1) &&
               suits_kernel(sn_shape(is.q), sn_shape(is.k), sn_shape(is.v)) &&
               take_into_scale(call, ATTENTION_FACTOR, is.q, false, &scale) &&
               take_into_scale(call, ATTENTION_DIVISOR, is.q, true, &scale) && fits_scores(is.mask, is.q, is.k) &&
               fits_scores(is.hidden, is.q, is.k) && (!is.mask || sn_dtype_is_float(sn_dtype_of(is.mask))) &&
               (!is.hidden || swamps_scores(call_input(call, ATTENTION_FILL), is.q));
  return suits ? kernel_attention(call, &is, scale) : spelled_attention(call, &is);
}

const import_op FUSED_ATTENTION = {.name = "attention", .record = attention};
const import_op FUSED_GUARDED_ATTENTION = {.name = "attention", .record = attention};
