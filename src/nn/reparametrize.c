/* Weight norm (Salimans and Kingma) and spectral norm (Miyato et al.). Each is a linear or convolution layer that
 * computes its weight from other tensors at every call. Their names are those of PyTorch's parametrizations. */
#include "nn/module.h"

#define STEM "parametrizations.weight."

enum { FIRST_ITERATIONS = 15 };

typedef struct {
  sn_tensor *original, *bias;
  sn_tensor *lengths;      /* weight norm */
  sn_tensor *left, *right; /* spectral norm: estimates of the first singular vectors */
  bool convolves, frozen;
  conv_settings conv;
} normed_layer;

static sn_tensor *wide(sn_tensor *x) { return sn_cast(x, sn_dtype_of(x) == SN_F64 ? SN_F64 : SN_F32); }

static sn_tensor *apply_weight(const normed_layer *self, sn_tensor *x, sn_tensor *weight) {
  weight = sn_cast(weight, sn_dtype_of(self->original));
  return self->convolves ? conv_apply(&self->conv, x, weight, self->bias) : sn_linear(x, weight, self->bias);
}

/* Adds the layer's bias, sets `*weight` to its weight's value, and releases it. */
static normed_layer take_layer(sn_module *module, sn_module *layer, sn_tensor **weight) {
  normed_layer self = {0};
  *weight = NULL;
  if (!module_of(layer)) {
    layer_check(module, sn_last_status() != SN_OK ? sn_last_status() : sn_fail(SN_ERROR_ARGUMENT, "the layer is NULL"));
    return self;
  }
  self.convolves = conv_settings_of(layer, &self.conv);
  const module_body *body = module_read(layer);
  if (layer_require(module, self.convolves || linear_weight(layer), "takes a linear or a convolution layer, not %s",
                    body->kind) &&
      layer_require(module, !linear_is_transposed(layer), "takes no linear layer whose weight is transposed") &&
      layer_require(module,
                    !body->tensors[0].borrowed && atomic_load(&module_of(layer)->owners) == 1 &&
                        atomic_load(&module_of(layer)->loose_owners) == 1,
                    "the layer or its weight is shared, and would no longer be")) {
    *weight = sn_detach(body->tensors[0].variable);
    self.frozen = !sn_requires_grad(body->tensors[0].variable);
    if (body->tensor_count > 1) self.bias = sn_module_add_parameter(module, "bias", body->tensors[1].variable);
    sn_module_set_description(module, "%s %s", body->kind, body->description ? body->description : "");
  }
  sn_module_release(layer);
  return self;
}

static sn_tensor *add_part(sn_module *module, const normed_layer *self, const char *name, sn_tensor *value) {
  sn_tensor *part = sn_module_add_parameter(module, name, value);
  if (part && self->frozen) layer_check(module, sn_set_requires_grad(part, false));
  return part;
}

/* Of each slice of the first axis, with the other axes kept as size 1. */
static sn_tensor *lengths_of(sn_tensor *weight) {
  sn_dims others = SN_SCALAR;
  for (int axis = 1; axis < sn_rank(weight); axis++) others.at[others.count++] = axis;
  return sn_norm(wide(weight), others, 2, true);
}

static sn_tensor *weight_norm_forward(sn_module *module, sn_tensor *x) {
  const normed_layer *self = sn_module_data(module);
  return apply_weight(self, x, sn_mul(self->original, sn_div(self->lengths, lengths_of(self->original))));
}

sn_module *sn_nn_weight_norm(sn_module *layer) {
  sn_module *module = sn_module_begin("WeightNorm", weight_norm_forward);
  sn_tensor *weight;
  normed_layer self = take_layer(module, layer, &weight);
  if (weight) {
    self.lengths = add_part(module, &self, STEM "original0", sn_cast(lengths_of(weight), sn_dtype_of(weight)));
    self.original = add_part(module, &self, STEM "original1", weight);
  }
  return sn_module_end(module, &self, sizeof self);
}

/* With a row for each output channel. */
static sn_tensor *as_matrix(const normed_layer *self, sn_tensor *weight) {
  return sn_flatten(sn_transpose(wide(weight), 0, self->conv.transposed), 1, -1);
}

/* A product and a sum, because autocast would round a matmul. */
static sn_tensor *times_vector(sn_tensor *matrix, sn_tensor *vector) {
  return sn_sum(sn_mul(matrix, vector), SN_DIMS(-1), false);
}

/* One step of the power method. */
static void iterate(sn_tensor *matrix, sn_tensor **left, sn_tensor **right) {
  *left = sn_normalize(times_vector(matrix, *right), 0, 1e-12);
  *right = sn_normalize(times_vector(sn_transpose(matrix, 0, 1), *left), 0, 1e-12);
}

static sn_tensor *spectral_norm_forward(sn_module *module, sn_tensor *x) {
  const normed_layer *self = sn_module_data(module);
  sn_tensor *matrix = as_matrix(self, self->original), *left = self->left, *right = self->right;
  bool training = sn_module_is_training(module);
  if (training) iterate(sn_detach(matrix), &left, &right);
  sn_tensor *largest = times_vector(left, times_vector(matrix, right));
  sn_tensor *y = apply_weight(self, x, sn_div(wide(self->original), largest));
  if (training && sn_check(y) == SN_OK &&
      (sn_assign_statistic(self->left, left) != SN_OK || sn_assign_statistic(self->right, right) != SN_OK))
    return sn_last_error_tensor();
  return y;
}

sn_module *sn_nn_spectral_norm(sn_module *layer) {
  sn_module *module = sn_module_begin("SpectralNorm", spectral_norm_forward);
  sn_tensor *weight;
  normed_layer self = take_layer(module, layer, &weight);
  sn_tensor *matrix = weight ? as_matrix(&self, weight) : NULL;
  if (matrix) layer_check(module, sn_check(matrix));
  if (layer_is_sound(module)) {
    sn_tensor *left,
        *right = sn_normal(sn_device_of(matrix), SN_DIMS(sn_size(matrix, 1)), 0, 1, sn_dtype_of(matrix), NULL);
    for (int i = 0; i < FIRST_ITERATIONS; i++) iterate(matrix, &left, &right);
    self.original = add_part(module, &self, STEM "original", weight);
    self.left = sn_module_keep_precise(module, sn_module_add_buffer(module, STEM "0._u", left));
    self.right = sn_module_keep_precise(module, sn_module_add_buffer(module, STEM "0._v", right));
  }
  return sn_module_end(module, &self, sizeof self);
}
