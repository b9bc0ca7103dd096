/* Ops that draw. They use the default generator and not their `seed`, with which no two runtimes draw alike anyway. */
#include "support.h"

static void prepare_draw(import_model *model, import_node *node) { onnx_require_dtype(model, node, "dtype"); }

/* Both are those of the input, if there is one. */
static sn_dims shape_of_draw(import_call *call) {
  return has_input(call, 0) ? value_shape(call_input(call, 0)) : attribute_dims(call, "shape");
}

static sn_dtype dtype_of_draw(import_call *call) {
  return attribute_dtype(call, "dtype", has_input(call, 0) ? value_dtype(call_input(call, 0)) : SN_F32);
}

static sn_tensor *normal(import_call *call) {
  double mean = attribute_real(call, "mean", 0), deviation = attribute_real(call, "scale", 1);
  return sn_normal(call->device, shape_of_draw(call), mean, deviation, dtype_of_draw(call), NULL);
}

static sn_tensor *uniform(import_call *call) {
  double low = attribute_real(call, "low", 0), high = attribute_real(call, "high", 1);
  return sn_uniform(call->device, shape_of_draw(call), low, high, dtype_of_draw(call), NULL);
}

static sn_tensor *bernoulli(import_call *call) {
  return sn_cast(sn_bernoulli_tensor(input_tensor(call, 0), NULL), dtype_of_draw(call));
}

static sn_tensor *multinomial(import_call *call) {
  sn_tensor *weights = sn_softmax(widened(input_tensor(call, 0)), -1);
  sn_tensor *classes = sn_multinomial(weights, attribute_count(call, "sample_size", 1, 1), true, NULL);
  return sn_cast(classes, attribute_dtype(call, "dtype", SN_I32));
}

/* The input `training_mode`, if it is a constant. */
static const import_value *constant_mode(const import_model *model, const import_node *node) {
  const import_value *mode = node->input_count > 2 ? model_constant(model, node->inputs[2]) : NULL;
  return mode && value_is_host(mode) && value_count(mode) == 1 ? mode : NULL;
}

static void prepare_dropout(import_model *model, import_node *node) {
  const import_value *mode = constant_mode(model, node);
  if (mode && value_integer_at(mode, 0)) model->training = true;
}

/* A mode that the graph computes or is given decides alone. The mask was a float before opset 10. */
static sn_tensor *dropout(import_call *call) {
  sn_tensor *x = input_tensor(call, 0);
  bool asked = input_integer(call, 2, 0) != 0;
  bool training = has_input(call, 2) && !constant_mode(call->model, call->node) ? asked : trains(call, asked);
  double ratio = training ? input_real(call, 1, attribute_real(call, "ratio", 0.5)) : 0;
  if (!wants_output(call, 1)) return ratio == 0 ? x : sn_dropout(x, ratio, NULL);
  sn_tensor *factors = ratio == 0 ? sn_ones_like(x) : sn_dropout(sn_ones_like(x), ratio, NULL);
  sn_tensor *kept = sn_not_equal_scalar(factors, 0);
  set_output_tensor(call, 1, call->node->version < 10 ? cast_like(kept, x) : kept);
  return sn_mul(x, factors);
}

#define DRAW(name, function, known, since, inputs)                                                                     \
  {                                                                                                                    \
    {name, .record = (function), .flags = OP_VARIES, .attributes = (known), .prepare = prepare_draw}, since, inputs,   \
        inputs                                                                                                         \
  }

const onnx_op ONNX_RANDOM[] = {
    DRAW("Bernoulli", bernoulli, "dtype seed", 15, 1),
    DRAW("Multinomial", multinomial, "dtype sample_size seed", 7, 1),
    DRAW("RandomNormal", normal, "dtype mean scale seed shape", 1, 0),
    DRAW("RandomNormalLike", normal, "dtype mean scale seed", 1, 1),
    DRAW("RandomUniform", uniform, "dtype high low seed shape", 1, 0),
    DRAW("RandomUniformLike", uniform, "dtype high low seed", 1, 1),
    {{"Dropout", .record = dropout, .flags = OP_VARIES, .attributes = "ratio"}, 7, 1, 1},
    {{"Dropout", .record = dropout, .flags = OP_VARIES, .attributes = "seed", .prepare = prepare_dropout}, 12, 1, 3},
    END_OF_TABLE};
