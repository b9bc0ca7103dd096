/* Layers that apply one function: activations, dropout, reshaping and positions. */
#include "nn/module.h"

/* One of the functions is set. */
typedef struct {
  sn_tensor *(*plain)(sn_tensor *x);
  sn_tensor *(*with_number)(sn_tensor *x, double number);
  sn_tensor *(*with_axis)(sn_tensor *x, int axis);
  sn_tensor *(*with_two)(sn_tensor *x, double number, double second);
  double number, second;
  int axis;
} function_layer;

static sn_tensor *function_forward(sn_module *module, sn_tensor *x) {
  const function_layer *self = sn_module_data(module);
  if (self->with_two) return self->with_two(x, self->number, self->second);
  if (self->with_number) return self->with_number(x, self->number);
  return self->with_axis ? self->with_axis(x, self->axis) : self->plain(x);
}

static sn_module *make_function(const char *kind, function_layer self) {
  sn_module *module = sn_module_begin(kind, function_forward);
  layer_require(module, self.plain || self.with_number || self.with_two || self.with_axis, "the function is NULL");
  if (self.with_number) sn_module_set_description(module, "%g", self.number);
  if (self.with_two) sn_module_set_description(module, "%g, %g", self.number, self.second);
  if (self.with_axis) sn_module_set_description(module, "axis %d", self.axis);
  return sn_module_end(module, &self, sizeof self);
}

sn_module *sn_nn_function(const char *kind, sn_tensor *(*function)(sn_tensor *x)) {
  return make_function(kind, (function_layer){.plain = function});
}

static sn_module *along_axis(const char *kind, sn_tensor *(*function)(sn_tensor *, int), int axis) {
  return make_function(kind, (function_layer){.with_axis = function, .axis = axis});
}

static sn_tensor *flatten_features(sn_tensor *x) { return sn_flatten(x, 1, -1); }

static sn_tensor *normalize(sn_tensor *x, int axis) { return sn_normalize(x, axis, 1e-12); }

static sn_tensor *add_positions(sn_tensor *x) {
  if (sn_rank(x) < 2)
    return sn_error(SN_ERROR_SHAPE, "SinusoidalPositions: expected [..., length, width], not %s",
                    nn_dims_words(sn_shape(x)).text);
  return sn_add(x, sn_sinusoidal_positions(sn_device_of(x), sn_size(x, -2), sn_size(x, -1), 0, sn_dtype_of(x)));
}

sn_module *sn_nn_identity(void) { return sn_nn_function("Identity", sn_share); }
sn_module *sn_nn_flatten(void) { return sn_nn_function("Flatten", flatten_features); }
sn_module *sn_nn_sinusoidal_positions(void) { return sn_nn_function("SinusoidalPositions", add_positions); }
sn_module *sn_nn_relu(void) { return sn_nn_function("ReLU", sn_relu); }
sn_module *sn_nn_gelu(void) { return sn_nn_function("GELU", sn_gelu); }
sn_module *sn_nn_gelu_tanh(void) { return sn_nn_function("GELUTanh", sn_gelu_tanh); }
sn_module *sn_nn_silu(void) { return sn_nn_function("SiLU", sn_silu); }
sn_module *sn_nn_mish(void) { return sn_nn_function("Mish", sn_mish); }
sn_module *sn_nn_softplus(void) { return sn_nn_function("Softplus", sn_softplus); }
sn_module *sn_nn_sigmoid(void) { return sn_nn_function("Sigmoid", sn_sigmoid); }
sn_module *sn_nn_tanh(void) { return sn_nn_function("Tanh", sn_tanh); }
sn_module *sn_nn_hard_sigmoid(void) { return sn_nn_function("HardSigmoid", sn_hard_sigmoid); }
sn_module *sn_nn_hard_swish(void) { return sn_nn_function("HardSwish", sn_hard_swish); }
sn_module *sn_nn_selu(void) { return sn_nn_function("SELU", sn_selu); }
sn_module *sn_nn_relu6(void) { return sn_nn_function("ReLU6", sn_relu6); }
sn_module *sn_nn_softsign(void) { return sn_nn_function("Softsign", sn_softsign); }
sn_module *sn_nn_tanh_shrink(void) { return sn_nn_function("TanhShrink", sn_tanh_shrink); }
sn_module *sn_nn_log_sigmoid(void) { return sn_nn_function("LogSigmoid", sn_log_sigmoid); }
sn_module *sn_nn_softmin(int axis) { return along_axis("Softmin", sn_softmin, axis); }
sn_module *sn_nn_glu(int axis) { return along_axis("GLU", sn_glu, axis); }
sn_module *sn_nn_softmax(int axis) { return along_axis("Softmax", sn_softmax, axis); }
sn_module *sn_nn_log_softmax(int axis) { return along_axis("LogSoftmax", sn_log_softmax, axis); }
sn_module *sn_nn_normalize(int axis) { return along_axis("Normalize", normalize, axis); }

sn_module *sn_nn_leaky_relu(double slope) {
  return make_function("LeakyReLU", (function_layer){.with_number = sn_leaky_relu, .number = slope});
}

sn_module *sn_nn_elu(double alpha) {
  return make_function("ELU", (function_layer){.with_number = sn_elu, .number = alpha});
}

sn_module *sn_nn_celu(double alpha) {
  return make_function("CELU", (function_layer){.with_number = sn_celu, .number = alpha});
}

sn_module *sn_nn_hard_shrink(double margin) {
  return make_function("HardShrink", (function_layer){.with_number = sn_hard_shrink, .number = margin});
}

sn_module *sn_nn_soft_shrink(double margin) {
  return make_function("SoftShrink", (function_layer){.with_number = sn_soft_shrink, .number = margin});
}

sn_module *sn_nn_hard_tanh(double low, double high) {
  return make_function("HardTanh", (function_layer){.with_two = sn_hard_tanh, .number = low, .second = high});
}

sn_module *sn_nn_threshold(double threshold, double value) {
  return make_function("Threshold", (function_layer){.with_two = sn_threshold, .number = threshold, .second = value});
}

static sn_tensor *rrelu_forward(sn_module *module, sn_tensor *x) {
  const double *slopes = sn_module_data(module);
  if (sn_module_is_training(module)) return sn_rrelu(x, slopes[0], slopes[1], NULL);
  return sn_leaky_relu(x, (slopes[0] + slopes[1]) / 2);
}

sn_module *sn_nn_rrelu(double low, double high) {
  double slopes[] = {low, high};
  sn_module *module = sn_module_begin("RReLU", rrelu_forward);
  layer_require(module, low <= high, "%g to %g is not a range", low, high);
  sn_module_set_description(module, "%g, %g", low, high);
  return sn_module_end(module, slopes, sizeof slopes);
}

static sn_tensor *prelu_forward(sn_module *module, sn_tensor *x) {
  return sn_prelu(x, module_read(module)->tensors[0].variable);
}

sn_module *sn_nn_prelu(sn_device *device, int64_t count) {
  sn_module *module = sn_module_begin("PReLU", prelu_forward);
  layer_require_at_least(module, "count", count, 1);
  layer_add_constant(module, "weight", device, SN_DIMS(count), 0.25);
  return sn_module_end(module, NULL, 0);
}

static sn_tensor *dropout_forward(sn_module *module, sn_tensor *x) {
  return layer_dropout(module, x, *(const double *)sn_module_data(module));
}

sn_module *sn_nn_dropout(double probability) {
  sn_module *module = sn_module_begin("Dropout", dropout_forward);
  layer_require_probability(module, probability);
  sn_module_set_description(module, "%g", probability);
  return sn_module_end(module, &probability, sizeof probability);
}

static sn_tensor *unflatten_forward(sn_module *module, sn_tensor *x) {
  const sn_dims *sizes = sn_module_data(module);
  sn_dims shape = {sizes->count + 1, {sn_size(x, 0)}};
  for (int i = 0; i < sizes->count; i++) shape.at[i + 1] = sizes->at[i];
  return sn_reshape(x, shape);
}

sn_module *sn_nn_unflatten(sn_dims sizes) {
  sn_module *module = sn_module_begin("Unflatten", unflatten_forward);
  layer_require(module, sizes.count > 0 && sizes.count < SN_MAX_RANK, "needs 1 to %d sizes, not %d", SN_MAX_RANK - 1,
                sizes.count);
  sn_module_set_description(module, "%s", nn_dims_words(sizes).text);
  return sn_module_end(module, &sizes, sizeof sizes);
}

static sn_tensor *rope_forward(sn_module *module, sn_tensor *x) { return sn_rope(x, sn_module_data(module)); }

sn_module *sn_nn_rope(const sn_rope_options *options) {
  sn_rope_options self = OPTIONS_OR_DEFAULT(sn_rope_options, options);
  sn_module *module = sn_module_begin("RoPE", rope_forward);
  layer_require_reserved(module, self);
  if (self.frequencies)
    self.frequencies =
        sn_module_keep_precise(module, sn_module_add_unsaved_buffer(module, "frequencies", self.frequencies));
  if (self.positions)
    self.positions = sn_module_keep_precise(module, sn_module_add_unsaved_buffer(module, "positions", self.positions));
  return sn_module_end(module, &self, sizeof self);
}
