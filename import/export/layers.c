/* The composite ops that ONNX has as one op. */
#include "export/ops.h"

static wire plus_bias(const export_step *s, wire product) {
  return step_has_input(s, 2) ? write_op(s->w, "Add", product, step_operand(s, 2)) : product;
}

static wire matmul(const export_step *s) {
  return plus_bias(s, write_op(s->w, "MatMul", step_input(s, 0), step_input(s, 1)));
}

static wire linear(const export_step *s) {
  wire x = step_input(s, 0), weight = step_input(s, 1);
  if (s->op->shape.count == 2 && sn_dtype_is_float(s->dtype))
    return write_node(s->w, "Gemm", SETTINGS(WHOLE("transB", 1)), WIRES(x, weight, step_operand(s, 2)));
  return plus_bias(
      s, write_op(s->w, "MatMul", x, write_node(s->w, "Transpose", SETTINGS(LIST("perm", SN_DIMS(1, 0))), &weight, 1)));
}

static sn_dims pads(const export_step *s) {
  sn_dims both = step_list(s, "before"), after = step_list(s, "after");
  for (int i = 0; i < after.count; i++) both.at[both.count++] = after.at[i];
  return both;
}

#define WINDOWS(s)                                                                                                     \
  LIST("kernel_shape", step_list(s, "window")), LIST("strides", step_list(s, "stride")), LIST("pads", pads(s))
#define DILATIONS(s) LIST("dilations", step_list(s, "dilation"))

static wire conv(const export_step *s) {
  return write_node(s->w, "Conv", SETTINGS(WINDOWS(s), DILATIONS(s), WHOLE("group", step_whole(s, "groups"))),
                    WIRES(step_input(s, 0), step_input(s, 1), step_input(s, 2)));
}

/* Its inputs are the weight, x and the bias. */
static wire conv_transpose(const export_step *s) {
  sn_dims window = step_list(s, "window"), stride = step_list(s, "stride"), dilation = step_list(s, "dilation");
  sn_dims padding = pads(s), extra = {window.count, {0}};
  affine_list x = step_input_shape(s, 1), shape = step_shape(s);
  for (int i = 0; i < extra.count; i++)
    extra.at[i] = step_fixed(s, affine_plus(shape.at[2 + i], x.at[2 + i], -stride.at[i])) + stride.at[i] -
                  ((window.at[i] - 1) * dilation.at[i] + 1) + padding.at[i] + padding.at[extra.count + i];
  return write_node(
      s->w, "ConvTranspose",
      SETTINGS(WINDOWS(s), DILATIONS(s), LIST("output_padding", extra), WHOLE("group", step_whole(s, "groups"))),
      WIRES(step_input(s, 1), step_input(s, 0), step_input(s, 2)));
}

static wire max_pool(const export_step *s) {
  return write_node(s->w, "MaxPool", SETTINGS(WINDOWS(s), DILATIONS(s)), WIRES(step_input(s, 0)));
}

static wire avg_pool(const export_step *s) {
  sn_dims window = step_list(s, "window"), padding = pads(s);
  affine_list x = step_input_shape(s, 0);
  bool is_global = true;
  for (int i = 0; i < window.count; i++)
    is_global = is_global && affine_is(x.at[2 + i], window.at[i]) && !padding.at[i] && !padding.at[window.count + i];
  if (is_global) return write_op(s->w, "GlobalAveragePool", step_input(s, 0));
  return write_node(s->w, "AveragePool",
                    SETTINGS(WINDOWS(s), WHOLE("count_include_pad", step_whole(s, "with_padding"))),
                    WIRES(step_input(s, 0)));
}

/* ONNX wants a norm's weight and bias even where there is none. */
static wire parameter(const export_step *s, size_t index, int axis, double absent) {
  if (step_has_input(s, index)) return step_operand(s, index);
  wire value = write_real(s->w, absent, s->dtype);
  return write_op(s->w, "Expand", value, write_sizes(s->w, &(affine_list){1, {step_shape(s).at[axis]}}));
}

static wire layer_norm(const export_step *s) {
  wire x = step_operand(s, 0), weight = parameter(s, 1, s->op->shape.count - 1, 1), bias = step_operand(s, 2);
  return write_node(s->w, "LayerNormalization", SETTINGS(WHOLE("axis", -1), REAL("epsilon", step_real(s, "epsilon"))),
                    WIRES(x, weight, bias));
}

static wire batch_norm(const export_step *s) {
  wire x = step_operand(s, 0), weight = parameter(s, 1, 1, 1), bias = parameter(s, 2, 1, 0);
  wire mean = step_operand(s, 3), variance = step_operand(s, 4);
  return write_node(s->w, "BatchNormalization", SETTINGS(REAL("epsilon", step_real(s, "epsilon"))),
                    WIRES(x, weight, bias, mean, variance));
}

static wire softmax(const export_step *s) {
  return write_node(s->w, s->type, SETTINGS(WHOLE("axis", step_whole(s, "axis"))), WIRES(step_operand(s, 0)));
}

static wire activation(const export_step *s) { return write_op(s->w, s->type, step_operand(s, 0)); }

static wire with_alpha(const export_step *s) {
  double alpha;
  if (!step_input_is_number(s, 1, &alpha)) return step_refuse(s, "with a slope that changes");
  return write_node(s->w, s->type, SETTINGS(REAL("alpha", alpha)), WIRES(step_operand(s, 0)));
}

static wire gelu_tanh(const export_step *s) {
  return write_node(s->w, "Gelu", SETTINGS(TEXT("approximate", "tanh")), WIRES(step_operand(s, 0)));
}

static wire hard_sigmoid(const export_step *s) {
  return write_node(s->w, "HardSigmoid", SETTINGS(REAL("alpha", 1.0 / 6), REAL("beta", 0.5)),
                    WIRES(step_operand(s, 0)));
}

const export_row export_layers[] = {{"matmul", matmul, NULL},
                                    {"linear", linear, NULL},
                                    {"conv", conv, NULL},
                                    {"conv_transpose", conv_transpose, NULL},
                                    {"max_pool", max_pool, NULL},
                                    {"avg_pool", avg_pool, NULL},
                                    {"layer_norm", layer_norm, NULL},
                                    {"batch_norm", batch_norm, NULL},
                                    {"softmax", softmax, "Softmax"},
                                    {"log_softmax", softmax, "LogSoftmax"},
                                    {"leaky_relu", with_alpha, "LeakyRelu"},
                                    {"elu", with_alpha, "Elu"},
                                    {"gelu", activation, "Gelu"},
                                    {"gelu_tanh", gelu_tanh, NULL},
                                    {"mish", activation, "Mish"},
                                    {"softplus", activation, "Softplus"},
                                    {"hard_sigmoid", hard_sigmoid, NULL},
                                    {"hard_swish", activation, "HardSwish"},
                                    {0}};
