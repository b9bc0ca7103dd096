/* The ops that ONNX Runtime's quantizers write beside ONNX's own. */
#include "onnx/ops/quantized.h"

#include "onnx/ops/window.h"

/* The QLinear ops take each operand as three inputs: codes, scale and zero point. They compute on its values. */
static sn_tensor *input_values(import_call *call, size_t first) {
  return sn_mul(centred(input_tensor(call, first), optional_tensor(call, first + 2)), input_tensor(call, first + 1));
}

/* `y` by the scale at input `scale` and the zero point after it, without which it gets the dtype of input 0. */
static sn_tensor *output_codes(import_call *call, sn_tensor *y, size_t scale) {
  sn_dtype dtype = value_dtype(call_input(call, has_input(call, scale + 1) ? scale + 1 : 0));
  return to_codes(sn_div(y, input_tensor(call, scale)), optional_tensor(call, scale + 1), dtype);
}

static sn_tensor *unary(import_call *call) {
  return output_codes(call, call->node->op->unary(input_values(call, 0)), 3);
}

static sn_tensor *binary(import_call *call) {
  return output_codes(call, call->node->op->binary(input_values(call, 0), input_values(call, 3)), 6);
}

static sn_tensor *leaky_relu(import_call *call) {
  return output_codes(call, sn_leaky_relu(input_values(call, 0), attribute_real(call, "alpha", 0.01)), 3);
}

static sn_tensor *softmax(import_call *call) {
  sn_tensor *x = input_values(call, 0);
  int axis = attribute_axis(call, -1);
  sn_tensor *y = sn_softmax(attribute_integer(call, "opset", 13) < 13 ? sn_flatten(x, axis, -1) : x, axis);
  return output_codes(call, sn_reshape(y, sn_shape(x)), 3);
}

enum { WINDOWED, GLOBAL };

static sn_tensor *average_pool(import_call *call) {
  int channels = attribute_flag(call, "channels_last", false) ? -1 : 1;
  sn_tensor *x = sn_move_axis(input_values(call, 0), channels, 1);
  sn_tensor *y =
      variant_of(call) == GLOBAL ? sn_mean(x, axes_between(2, sn_rank(x)), true) : average_pool_of_call(call, x);
  return output_codes(call, sn_move_axis(y, 1, channels), 3);
}

static sn_tensor *concatenate(import_call *call) {
  size_t count = call_input_count(call) / 3;
  sn_tensor **parts = (sn_tensor **)call_allocate(call, count, sizeof(sn_tensor *));
  if (!parts) return sn_last_error_tensor();
  for (size_t i = 0; i < count; i++) parts[i] = input_values(call, 2 + 3 * i);
  return output_codes(
      call, sn_cat(parts, count, checked_axis(call, attribute_integer(call, "axis", 0), sn_rank(parts[0]))), 0);
}

static sn_tensor *gemm(import_call *call) {
  sn_tensor *a = input_tensor(call, 0), *b = input_tensor(call, 3);
  if (attribute_flag(call, "transA", false)) a = sn_transpose(a, 0, 1);
  if (attribute_flag(call, "transB", false)) b = sn_transpose(b, 0, 1);
  sn_tensor *sums = integer_matmul(a, optional_tensor(call, 2), b, optional_tensor(call, 5));
  if (has_input(call, 6)) sums = sn_add(sums, input_tensor(call, 6));
  sn_tensor *scale =
      sn_mul_scalar(sn_mul(input_tensor(call, 1), input_tensor(call, 4)), attribute_real(call, "alpha", 1));
  sn_tensor *y = sn_mul(sn_cast(sums, SN_F32), scale);
  return has_input(call, 7) ? output_codes(call, y, 7) : y;
}

static sn_tensor *product_values(quantized a, quantized b, sn_tensor *bias) {
  sn_tensor *sums = sn_cast(integer_matmul(a.codes, a.zero, b.codes, b.zero), SN_F32);
  sn_tensor *y = sn_mul(sums, sn_mul(widened(a.scale), b.scale));
  return cast_like(bias ? sn_add(y, bias) : y, b.scale);
}

static sn_tensor *dynamic_matmul(import_call *call) {
  quantized b = {input_tensor(call, 1), input_tensor(call, 2), optional_tensor(call, 3)};
  return product_values(quantize_by_range(input_tensor(call, 0)), b, optional_tensor(call, 4));
}

static sn_tensor *matmul_to_float(import_call *call) {
  quantized a = {input_tensor(call, 0), input_tensor(call, 2), optional_tensor(call, 4)};
  quantized b = {input_tensor(call, 1), input_tensor(call, 3), optional_tensor(call, 5)};
  return product_values(a, b, optional_tensor(call, 6));
}

/* MatMulNBits has a weight [rows, columns] whose rows are cut into blocks, with a scale and a zero point for each. Its
 * codes, low bits first, are laid out as sn_quantized has them. */
enum { CODES = 1, SCALES, ZEROS, BLOCK_INDICES, BIAS };

typedef struct {
  int64_t rows, columns, bits, block_size, blocks;
} block_layout;

static bool read_layout(const import_model *model, const import_node *node, block_layout *form) {
  *form = (block_layout){node_integer(model, node, "N", 0), node_integer(model, node, "K", 0),
                         node_integer(model, node, "bits", 4), node_integer(model, node, "block_size", 0), 0};
  if (form->rows < 1 || form->rows > SETTING_LIMIT || form->columns < 1 || form->columns > SETTING_LIMIT ||
      form->block_size < 1 || form->block_size > SETTING_LIMIT)
    return false;
  form->blocks = (form->columns + form->block_size - 1) / form->block_size;
  return form->bits == 2 || form->bits == 4 || form->bits == 8;
}

/* The codes in each row's bytes. */
static sn_tensor *unpacked(sn_tensor *bytes, const block_layout *form) {
  sn_tensor *shifts = sn_arange(sn_device_of(bytes), 0, 8, (double)form->bits, SN_U8);
  sn_tensor *shifted = sn_shift_right(sn_reshape(bytes, SN_DIMS(form->rows, -1, 1)), shifts);
  return sn_flatten(sn_bitwise_and_scalar(shifted, (1 << form->bits) - 1), 1, 2);
}

/* -scale * zero point, for `scales` [rows, blocks]. Zero points are floats, packed as codes are, or NULL for the
 * middle. */
static sn_tensor *block_biases(sn_tensor *scales, sn_tensor *zeros, const block_layout *form) {
  if (!zeros) return sn_mul_scalar(scales, -(1 << (form->bits - 1)));
  zeros =
      is_float(zeros) ? sn_reshape(zeros, sn_shape(scales)) : sn_slice(unpacked(zeros, form), 1, 0, form->blocks, 1);
  return sn_neg(sn_mul(scales, cast_like(zeros, scales)));
}

static void release_lent(void *lent) { sn_release(lent); }

/* The same memory as words, so that loading holds no second copy. */
static sn_tensor *as_words(sn_tensor *bytes, sn_dims shape) {
  const void *memory;
  sn_tensor *lent = sn_export(bytes, &memory);
  return sn_check(lent) == SN_OK ? sn_wrap(sn_device_of(bytes), memory, shape, SN_U32, release_lent, lent) : lent;
}

/* NULL unless the input is a constant. */
static sn_tensor *constant_input(import_model *model, const import_node *node, size_t index) {
  const import_value *value =
      index < node->input_count && node->inputs[index] ? model_constant(model, node->inputs[index]) : NULL;
  return value ? value_to_tensor(value, model->device, value_dtype(value)) : NULL;
}

/* Gives the node the tensors of an sn_quantized, with the biases as an attribute, if its weight can be one. */
static void adopt_blocks(import_model *model, import_node *node, const block_layout *form) {
  sn_tensor *bytes = constant_input(model, node, CODES), *scales = constant_input(model, node, SCALES),
            *zeros = constant_input(model, node, ZEROS);
  bool has_zeros = node->input_count > ZEROS && node->inputs[ZEROS];
  int64_t words = form->columns * form->bits / 32;
  if (!bytes || !scales || (has_zeros && !zeros) || sn_dtype_of(bytes) != SN_U8 ||
      sn_element_count(bytes) != 4 * form->rows * words)
    return;
  scales = sn_reshape(scales, SN_DIMS(form->rows, form->blocks));
  sn_tensor *parts[] = {as_words(bytes, SN_DIMS(form->rows, words)), scales, block_biases(scales, zeros, form)};
  if (sn_eval(parts, 3) != SN_OK) return;
  node->inputs[CODES] = model_add_constant(model, value_of_tensor(parts[0]));
  node->inputs[SCALES] = model_add_constant(model, value_of_tensor(parts[1]));
  if (has_zeros) node->inputs[ZEROS] = NO_VALUE;
  node_add_attribute(model, node, "biases", model_add_constant(model, value_of_tensor(parts[2])));
}

static void prepare_blocks(import_model *model, import_node *node) {
  block_layout *form = model_allocate(model, 1, sizeof *form);
  if (!form) return;
  node->settings = form;
  refuse_extras(model, node, 1 << BLOCK_INDICES, 0, NULL);
  if (!read_layout(model, node, form)) model_refuse(model, "%s with these sizes or bits", node->op->name);
  bool native = form->block_size == 32 || form->block_size == 64 || form->block_size == 128;
  if (model_is_refused(model) || !native || form->columns % form->block_size != 0) return;
  sn_scope *scope = sn_scope_begin();
  adopt_blocks(model, node, form);
  sn_scope_end(scope);
}

/* An accuracy level of 4 allows the input to be rounded to 8 bits. */
static sn_tensor *block_matmul(import_call *call) {
  const block_layout *form = call->node->settings;
  sn_tensor *x = input_tensor(call, 0), *codes = input_tensor(call, CODES), *scales = input_tensor(call, SCALES),
            *bias = optional_tensor(call, BIAS);
  if (has_attribute(call, "biases")) {
    sn_quantized weight = {codes, scales, as_tensor(call, call_attribute(call, "biases")), (int)form->bits,
                           (int)form->block_size};
    return sn_quantized_linear(
        x, weight, bias, &(sn_quantized_options){.allow_int8 = attribute_integer(call, "accuracy_level", 0) == 4});
  }
  scales = sn_reshape(scales, SN_DIMS(form->rows, form->blocks));
  codes = cast_like(sn_reshape(unpacked(codes, form), SN_DIMS(form->rows, form->blocks, form->block_size)), scales);
  sn_tensor *weight = sn_add(sn_mul(codes, sn_unsqueeze(scales, 2)),
                             sn_unsqueeze(block_biases(scales, optional_tensor(call, ZEROS), form), 2));
  return sn_linear(x, cast_like(sn_slice(sn_flatten(weight, 1, 2), 1, 0, form->columns, 1), x), bias);
}

const onnx_op ONNX_RUNTIME_QUANTIZED[] = {
    {{"com.microsoft.DynamicQuantizeMatMul", .record = dynamic_matmul}, 1, 3, 5},
    {{"com.microsoft.MatMulIntegerToFloat", .record = matmul_to_float}, 1, 4, 7},
    {{"com.microsoft.MatMulNBits", .record = block_matmul, .attributes = "K N accuracy_level bits block_size",
      .prepare = prepare_blocks},
     1,
     3,
     6},
    {{"com.microsoft.QGemm", .record = gemm, .attributes = "alpha transA transB"}, 1, 6, 9},
    {{"com.microsoft.QLinearAdd", .record = binary, .binary = sn_add}, 1, 7, 8},
    {{"com.microsoft.QLinearAveragePool", .record = average_pool, .variant = WINDOWED,
      .attributes = "auto_pad ceil_mode channels_last count_include_pad kernel_shape pads strides"},
     1,
     4,
     5},
    {{"com.microsoft.QLinearConcat", .record = concatenate, .attributes = "axis"}, 1, 5, ANY_COUNT},
    {{"com.microsoft.QLinearGlobalAveragePool", .record = average_pool, .variant = GLOBAL,
      .attributes = "channels_last"},
     1,
     5,
     5},
    {{"com.microsoft.QLinearLeakyRelu", .record = leaky_relu, .attributes = "alpha"}, 1, 4, 5},
    {{"com.microsoft.QLinearMul", .record = binary, .binary = sn_mul}, 1, 7, 8},
    {{"com.microsoft.QLinearSigmoid", .record = unary, .unary = sn_sigmoid}, 1, 4, 5},
    {{"com.microsoft.QLinearSoftmax", .record = softmax, .attributes = "axis opset"}, 1, 5, 5},
    END_OF_TABLE};
