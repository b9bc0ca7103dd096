/* Normalization. Sinter computes statistics in f32 or wider, which is all that `stash_type` can ask for, bar f64. */
#include "support.h"

#include <string.h>

static double epsilon_of(import_call *call) { return attribute_real(call, "epsilon", 1e-5); }

/* Input 0, as f64 if the statistics are to be in it. */
static sn_tensor *stashed_input(import_call *call) {
  sn_tensor *x = input_tensor(call, 0);
  return attribute_dtype(call, "stash_type", SN_F32) == SN_F64 ? sn_cast(x, SN_F64) : x;
}

/* Whether a scale or a bias is absent, or can go to Sinter's norm because it has the shape of the normalized axes. */
static bool spans_axes(sn_tensor *parameter, sn_tensor *x, int axis) {
  if (!parameter) return true;
  sn_dims shape = sn_shape(parameter), normalized = dims_from(sn_shape(x), axis);
  return sn_dtype_of(parameter) == sn_dtype_of(x) && shape.count == normalized.count &&
         memcmp(shape.at, normalized.at, (size_t)shape.count * sizeof shape.at[0]) == 0;
}

static sn_tensor *merged_from(sn_tensor *x, int axis) {
  return x && axis < sn_rank(x) - 1 ? sn_flatten(x, axis, -1) : x;
}

enum { CENTRED, ROOT_MEAN_SQUARE };

static sn_tensor *normalize_last_axis(import_call *call, sn_tensor *x, sn_tensor *scale, sn_tensor *bias) {
  double epsilon = epsilon_of(call);
  return variant_of(call) == CENTRED ? sn_layer_norm(x, scale, bias, epsilon) : sn_rms_norm(x, scale, epsilon);
}

static void set_layer_statistics(import_call *call, sn_tensor *x, int axis) {
  sn_dims axes = axes_between(axis, sn_rank(x));
  sn_dtype dtype = attribute_dtype(call, "stash_type", SN_F32);
  sn_tensor *variance = sn_var(widened(x), axes, 0, true);
  set_output_tensor(call, 1, sn_cast(sn_mean(widened(x), axes, true), dtype));
  set_output_tensor(call, 2, sn_cast(sn_rsqrt(sn_add_scalar(variance, epsilon_of(call))), dtype));
}

static sn_tensor *layer_norm(import_call *call) {
  sn_tensor *x = stashed_input(call), *scale = input_tensor(call, 1), *bias = optional_tensor(call, 2), *y;
  int axis = attribute_axis(call, -1);
  if (wants_output(call, 1) || wants_output(call, 2)) set_layer_statistics(call, x, axis);
  if (spans_axes(scale, x, axis) && spans_axes(bias, x, axis)) {
    y = normalize_last_axis(call, merged_from(x, axis), merged_from(scale, 0), merged_from(bias, 0));
    return axis == sn_rank(x) - 1 ? y : sn_reshape(y, sn_shape(x));
  }
  y = sn_mul(sn_reshape(normalize_last_axis(call, widened(merged_from(x, axis)), NULL, NULL), sn_shape(x)), scale);
  return cast_like(bias ? sn_add(y, bias) : y, scale);
}

/* ONNX Runtime's name for RMSNormalization. */
static void prepare_simplified(import_model *model, import_node *node) { refuse_extras(model, node, 0, 1 << 1, NULL); }

static sn_tensor *instance_norm(import_call *call) {
  return sn_instance_norm(input_tensor(call, 0), input_tensor(call, 1), input_tensor(call, 2), epsilon_of(call));
}

/* Before opset 21 the scale and the bias have one number for each group. */
static sn_tensor *group_norm(import_call *call) {
  sn_tensor *x = stashed_input(call), *parameters[2];
  int64_t groups = attribute_count(call, "num_groups", 0, 1);
  for (size_t i = 0; i < 2; i++) {
    parameters[i] = cast_like(input_tensor(call, i + 1), x);
    if (call->node->version < 21) parameters[i] = sn_repeat(parameters[i], 0, sn_size(x, 1) / groups);
  }
  return cast_like(sn_group_norm(x, groups, parameters[0], parameters[1], epsilon_of(call)), input_tensor(call, 0));
}

/* Before opset 14 it is the further outputs that mean training. */
static bool is_exported_training(const import_model *model, const import_node *node) {
  return node->version < 14 ? node->output_count > 1 : node_integer(model, node, "training_mode", 0) != 0;
}

static void prepare_batch_norm(import_model *model, import_node *node) {
  if (is_exported_training(model, node)) model->training = true;
  if (node_integer(model, node, "spatial", 1) == 0) model_refuse(model, "BatchNormalization with spatial=0");
  refuse_extras(model, node, 0, 1 << 3 | 1 << 4, NULL);
}

static sn_tensor *moved_towards(sn_tensor *running, sn_tensor *batch, double rate) {
  return cast_like(sn_lerp_scalar(cast_like(running, batch), batch, rate), running);
}

/* ONNX lets each input have its own float dtype, and Sinter takes that of `x`, or f32 beside a half. */
static sn_tensor *input_beside(import_call *call, size_t index, sn_tensor *x) {
  sn_tensor *given = input_tensor(call, index);
  sn_dtype wide = is_half(x) ? SN_F32 : sn_dtype_of(x);
  return sn_dtype_of(given) == sn_dtype_of(x) || sn_dtype_of(given) == wide ? given : sn_cast(given, wide);
}

/* In training, statistics that are the model's buffers are updated as PyTorch's are. The outputs are ONNX's, whose
 * variance has no correction. */
static sn_tensor *batch_norm(import_call *call) {
  sn_tensor *x = input_tensor(call, 0), *mean = input_beside(call, 3, x), *variance = input_beside(call, 4, x);
  bool training = trains(call, is_exported_training(call->model, call->node));
  double rate = 1 - attribute_real(call, "momentum", 0.9);
  if (wants_output(call, 1) || wants_output(call, 2)) {
    sn_dims axes = axes_between(1, sn_rank(x));
    axes.at[0] = 0;
    set_output_tensor(call, 1, training ? moved_towards(mean, sn_mean(widened(x), axes, false), rate) : mean);
    set_output_tensor(call, 2, training ? moved_towards(variance, sn_var(widened(x), axes, 0, false), rate) : variance);
  }
  const value_id *inputs = call->node->inputs;
  if (training && !(model_weight_of(call->model, inputs[3]) && model_weight_of(call->model, inputs[4])))
    mean = variance = NULL;
  sn_tensor *y = sn_batch_norm(sn_rank(x) == 1 ? sn_unsqueeze(x, 1) : x, mean, variance, input_beside(call, 1, x),
                               input_beside(call, 2, x), training, rate, epsilon_of(call));
  return sn_rank(x) == 1 ? sn_select(y, 1, 0) : y;
}

static sn_tensor *local_response_norm(import_call *call) {
  sn_tensor *x = input_tensor(call, 0);
  int64_t size = attribute_count(call, "size", 0, 1);
  if (!require_rank(call, x, "the input", 2, SN_MAX_RANK - 1)) return x;
  sn_dims before = {sn_rank(x) - 1, {(size - 1) / 2}}, after = {sn_rank(x) - 1, {size / 2}};
  sn_tensor *squares = sn_pad(sn_square(widened(x)), before, after, SN_PAD_CONSTANT, 0);
  sn_tensor *means = sn_mean(sn_unfold(squares, 1, size, 1), SN_DIMS(-1), false);
  sn_tensor *base =
      sn_add_scalar(sn_mul_scalar(means, attribute_real(call, "alpha", 1e-4)), attribute_real(call, "bias", 1));
  return cast_like(sn_mul(x, sn_pow_scalar(base, -attribute_real(call, "beta", 0.75))), x);
}

static sn_tensor *one_for_zero(sn_tensor *x) { return sn_masked_fill(x, sn_equal_scalar(x, 0), 1); }

/* Dividing by the largest element first keeps the powers from overflowing or vanishing. */
static sn_tensor *unit_norm(import_call *call) {
  sn_tensor *x = input_tensor(call, 0);
  sn_dims axes = SN_DIMS(attribute_axis(call, -1));
  if (sn_element_count(x) == 0) return x;
  sn_tensor *scaled = sn_div(widened(x), one_for_zero(sn_detach(sn_max(sn_abs(x), axes, true))));
  return cast_like(sn_div(scaled, one_for_zero(sn_norm(scaled, axes, (double)attribute_count(call, "p", 2, 1), true))),
                   x);
}

static sn_tensor *mean_variance_norm(import_call *call) {
  sn_tensor *x = input_tensor(call, 0), *wide = widened(x);
  sn_dims axes = has_attribute(call, "axes") ? attribute_dims(call, "axes") : SN_DIMS(0, 2, 3);
  if (axes.count == 0) axes = SN_ALL_AXES;
  sn_tensor *deviation = sn_add_scalar(sn_std(wide, axes, 0, true), attribute_real(call, "epsilon", 1e-9));
  return cast_like(sn_div(sn_sub(wide, sn_mean(wide, axes, true)), deviation), x);
}

const onnx_op ONNX_NORMS[] = {
    {{"BatchNormalization", .record = batch_norm, .flags = OP_VARIES,
      .attributes = "epsilon momentum spatial training_mode", .prepare = prepare_batch_norm},
     7,
     5,
     5},
    {{"GroupNormalization", .record = group_norm, .attributes = "epsilon num_groups stash_type"}, 18, 3, 3},
    {{"InstanceNormalization", .record = instance_norm, .attributes = "epsilon"}, 6, 3, 3},
    {{"LRN", .record = local_response_norm, .attributes = "alpha beta bias size"}, 1, 1, 1},
    /* ONNX Runtime's optimizer writes this op into models of opsets that came before it. */
    {{"LayerNormalization", .record = layer_norm, .variant = CENTRED, .attributes = "axis epsilon stash_type"},
     1,
     2,
     3},
    {{"LpNormalization", .record = unit_norm, .attributes = "axis p"}, 1, 1, 1},
    {{"MeanVarianceNormalization", .record = mean_variance_norm, .attributes = "axes epsilon"}, 9, 1, 1},
    {{"RMSNormalization", .record = layer_norm, .variant = ROOT_MEAN_SQUARE, .attributes = "axis epsilon stash_type"},
     23,
     2,
     2},
    {{"SimplifiedLayerNormalization", .record = layer_norm, .variant = ROOT_MEAN_SQUARE,
      .attributes = "axis epsilon stash_type", .prepare = prepare_simplified},
     1,
     2,
     2},
    END_OF_TABLE};
