/* The activations, norms and products that ONNX Runtime's optimizers fuse. */
#include "onnx/ops/support.h"

static sn_tensor *plus_input(import_call *call, sn_tensor *x, size_t index) {
  return has_input(call, index) ? sn_add(x, input_tensor(call, index)) : x;
}

static sn_tensor *biased_activation(import_call *call) {
  return call->node->op->unary(plus_input(call, input_tensor(call, 0), 1));
}

static sn_tensor *quick_gelu(import_call *call) {
  sn_tensor *x = input_tensor(call, 0);
  return sn_mul(x, sn_sigmoid(sn_mul_scalar(x, attribute_real(call, "alpha", 1.702))));
}

static void prepare_product(import_model *model, import_node *node) {
  refuse_extras(model, node, 0, 0, (const char *[]){"transBatchA", "transBatchB", NULL});
}

static sn_tensor *operand_of_product(import_call *call, size_t index, const char *transposed) {
  sn_tensor *x = input_tensor(call, index);
  return attribute_flag(call, transposed, false) && sn_rank(x) > 1 ? sn_transpose(x, -1, -2) : x;
}

static sn_tensor *scaled_product(import_call *call) {
  sn_tensor *y = sn_matmul(operand_of_product(call, 0, "transA"), operand_of_product(call, 1, "transB"));
  return sn_mul_scalar(y, attribute_real(call, "alpha", 1));
}

static double epsilon_of(import_call *call) { return attribute_real(call, "epsilon", 1e-12); }

static void prepare_skip(import_model *model, import_node *node) {
  refuse_extras(model, node, 0, 1 << 1 | 1 << 2, NULL);
}

/* The input, the skip connection and the optional bias. */
static sn_tensor *skip_sum(import_call *call, size_t bias) {
  sn_tensor *sum = plus_input(call, plus_input(call, input_tensor(call, 0), 1), bias);
  set_output_tensor(call, 3, sum);
  return sum;
}

static sn_tensor *skip_layer_norm(import_call *call) {
  return sn_layer_norm(skip_sum(call, 4), input_tensor(call, 2), optional_tensor(call, 3), epsilon_of(call));
}

static sn_tensor *skip_rms_norm(import_call *call) {
  return sn_rms_norm(skip_sum(call, 3), input_tensor(call, 2), epsilon_of(call));
}

/* BERT's first layer. Its second output counts the tokens of each row that are not padding. */
static sn_tensor *embed_and_norm(import_call *call) {
  enum { IDS, SEGMENT_IDS, WORDS, PLACES, SEGMENTS, SCALE, BIAS, MASK, PLACE_IDS };
  sn_tensor *ids = input_tensor(call, IDS);
  sn_tensor *places = has_input(call, PLACE_IDS) ? input_tensor(call, PLACE_IDS) : positions(call, sn_size(ids, 1));
  sn_tensor *sum = sn_add(sn_embedding(ids, input_tensor(call, WORDS), NULL),
                          sn_embedding(places, input_tensor(call, PLACES), NULL));
  if (has_input(call, SEGMENT_IDS))
    sum = sn_add(sum, sn_embedding(input_tensor(call, SEGMENT_IDS), input_tensor(call, SEGMENTS), NULL));
  sn_tensor *mask = has_input(call, MASK) ? input_tensor(call, MASK) : sn_zeros_like(ids);
  set_output_tensor(call, 1, sn_cast(sn_sum(sn_equal_scalar(mask, 1), SN_DIMS(1), false), SN_I32));
  set_output_tensor(call, 2, sum);
  return sn_layer_norm(sum, input_tensor(call, SCALE), input_tensor(call, BIAS), epsilon_of(call));
}

const onnx_op ONNX_RUNTIME_LAYERS[] = {
    {{"com.microsoft.BiasGelu", .record = biased_activation, .unary = sn_gelu}, 1, 2, 2},
    {{"com.microsoft.EmbedLayerNormalization", .record = embed_and_norm, .attributes = "epsilon mask_index_type"},
     1,
     7,
     9},
    {{"com.microsoft.FastGelu", .record = biased_activation, .unary = sn_gelu_tanh}, 1, 1, 2},
    {{"com.microsoft.FusedMatMul", .record = scaled_product,
      .attributes = "alpha transA transB transBatchA transBatchB", .prepare = prepare_product},
     1,
     2,
     2},
    {{"com.microsoft.Gelu", .unary = sn_gelu}, 1, 1, 1},
    {{"com.microsoft.QuickGelu", .record = quick_gelu, .attributes = "alpha"}, 1, 1, 1},
    {{"com.microsoft.SkipLayerNormalization", .record = skip_layer_norm, .attributes = "epsilon",
      .prepare = prepare_skip},
     1,
     3,
     5},
    {{"com.microsoft.SkipSimplifiedLayerNormalization", .record = skip_rms_norm, .attributes = "epsilon",
      .prepare = prepare_skip},
     1,
     3,
     4},
    END_OF_TABLE};
