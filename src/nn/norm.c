/* Normalization layers. */
#include "nn/module.h"

#include <float.h>
#include <inttypes.h>

typedef struct {
  sn_tensor *weight, *bias;
  sn_tensor *running_mean, *running_variance, *batches;
  sn_dims shape;
  int64_t groups;
  double epsilon, momentum, weight_offset;
  bool centered;
} norm_layer;

/* Checks what all norms take and adds their parameters. */
static norm_layer start_norm(sn_module *module, sn_device *device, sn_dims shape, sn_nn_norm_options options,
                             double default_epsilon) {
  norm_layer self = {.shape = shape,
                     .epsilon = options.epsilon != 0 ? options.epsilon : default_epsilon,
                     .momentum = options.momentum != 0 ? options.momentum : 0.1,
                     .weight_offset = options.weight_offset};
  layer_require_reserved(module, options);
  layer_require(module, self.epsilon >= 0, "epsilon must be positive, not %g", self.epsilon);
  layer_require(module, self.momentum > 0 && self.momentum <= 1, "the momentum must be from 0 to 1, not %g",
                self.momentum);
  bool ok = shape.count >= 1 && shape.count <= SN_MAX_RANK;
  for (int i = 0; ok && i < shape.count; i++) ok = shape.at[i] >= 0;
  layer_require(module, ok, "cannot normalize the shape %s", nn_dims_words(shape).text);
  if (!options.no_affine) self.weight = layer_add_constant(module, "weight", device, shape, 1 - self.weight_offset);
  if (!options.no_affine && !options.no_bias) self.bias = layer_add_constant(module, "bias", device, shape, 0);
  sn_module_set_description(module, "%s", nn_dims_words(shape).text);
  return self;
}

static sn_tensor *batch_norm_forward(sn_module *module, sn_tensor *x) {
  const norm_layer *self = sn_module_data(module);
  bool training = sn_module_is_training(module);
  sn_tensor *y = sn_batch_norm(x, self->running_mean, self->running_variance, self->weight, self->bias,
                               training || !self->running_mean, self->momentum, self->epsilon);
  if (training && self->batches && sn_check(y) == SN_OK &&
      sn_assign_statistic(self->batches, sn_add_scalar(self->batches, 1)) != SN_OK)
    return sn_last_error_tensor();
  return y;
}

sn_tensor *layer_add_running_statistics(sn_module *module, sn_device *device, int64_t channels, sn_tensor **mean,
                                        sn_tensor **variance) {
  sn_dims shape = SN_DIMS(channels);
  *mean = sn_module_keep_precise(module, sn_module_add_buffer(module, "running_mean", sn_zeros(device, shape, SN_F32)));
  *variance =
      sn_module_keep_precise(module, sn_module_add_buffer(module, "running_var", sn_ones(device, shape, SN_F32)));
  return sn_module_add_buffer(module, "num_batches_tracked", sn_zeros(device, SN_SCALAR, SN_I64));
}

sn_module *sn_nn_batch_norm(sn_device *device, int64_t channels, const sn_nn_norm_options *options) {
  sn_nn_norm_options settings = OPTIONS_OR_DEFAULT(sn_nn_norm_options, options);
  sn_module *module = sn_module_begin("BatchNorm", batch_norm_forward);
  norm_layer self = start_norm(module, device, SN_DIMS(channels), settings, 1e-5);
  layer_require(module, self.weight_offset == 0, "takes no weight_offset");
  if (!settings.no_running_stats)
    self.batches = layer_add_running_statistics(module, device, channels, &self.running_mean, &self.running_variance);
  return sn_module_end(module, &self, sizeof self);
}

static sn_tensor *group_norm_forward(sn_module *module, sn_tensor *x) {
  const norm_layer *self = sn_module_data(module);
  return sn_group_norm(x, self->groups, self->weight, self->bias, self->epsilon);
}

sn_module *sn_nn_group_norm(sn_device *device, int64_t groups, int64_t channels, const sn_nn_norm_options *options) {
  sn_module *module = sn_module_begin("GroupNorm", group_norm_forward);
  layer_require(module, groups > 0 && channels % groups == 0, "%" PRId64 " groups do not divide %" PRId64 " channels",
                groups, channels);
  norm_layer self =
      start_norm(module, device, SN_DIMS(channels), OPTIONS_OR_DEFAULT(sn_nn_norm_options, options), 1e-5);
  layer_require(module, self.weight_offset == 0, "takes no weight_offset");
  self.groups = groups;
  return sn_module_end(module, &self, sizeof self);
}

/* The ops normalize one axis, so several are merged first. */
static sn_tensor *merge_last_axes(sn_tensor *x, int count) { return x && count > 1 ? sn_flatten(x, -count, -1) : x; }

static sn_tensor *normalize_last_axes(const void *data, sn_tensor *x) {
  const norm_layer *self = data;
  int count = self->shape.count;
  sn_dims given = sn_shape(x);
  bool fits = given.count >= count;
  for (int i = 0; fits && i < count; i++) fits = given.at[given.count - count + i] == self->shape.at[i];
  if (!fits)
    return sn_error(SN_ERROR_SHAPE, "%s: the input %s does not end in %s", self->centered ? "LayerNorm" : "RMSNorm",
                    nn_dims_words(given).text, nn_dims_words(self->shape).text);
  double epsilon = self->epsilon != 0 ? self->epsilon : sn_dtype_of(x) == SN_F64 ? DBL_EPSILON : FLT_EPSILON;
  sn_tensor *rows = merge_last_axes(x, count), *weight = merge_last_axes(self->weight, count);
  /* A half would lose a small weight's digits in the sum. */
  if (weight && self->weight_offset != 0)
    weight = sn_add_scalar(sn_dtype_of(weight) == SN_F64 ? weight : sn_cast(weight, SN_F32), self->weight_offset);
  sn_tensor *y = self->centered ? sn_layer_norm(rows, weight, merge_last_axes(self->bias, count), epsilon)
                                : sn_rms_norm(rows, weight, epsilon);
  return count > 1 ? sn_reshape(y, sn_shape(x)) : y;
}

static sn_tensor *last_axes_forward(sn_module *module, sn_tensor *x) {
  return normalize_last_axes(sn_module_data(module), x);
}

static sn_module *end_last_axes(sn_module *module, norm_layer self) {
  if (self.shape.count == 1 && self.weight_offset == 0) layer_set_direct(module, normalize_last_axes);
  return sn_module_end(module, &self, sizeof self);
}

sn_module *sn_nn_layer_norm(sn_device *device, sn_dims shape, const sn_nn_norm_options *options) {
  sn_module *module = sn_module_begin("LayerNorm", last_axes_forward);
  norm_layer self = start_norm(module, device, shape, OPTIONS_OR_DEFAULT(sn_nn_norm_options, options), 1e-5);
  self.centered = true;
  return end_last_axes(module, self);
}

sn_module *sn_nn_rms_norm(sn_device *device, sn_dims shape, const sn_nn_norm_options *options) {
  sn_nn_norm_options settings = OPTIONS_OR_DEFAULT(sn_nn_norm_options, options);
  settings.no_bias = true;
  sn_module *module = sn_module_begin("RMSNorm", last_axes_forward);
  return end_last_axes(module, start_norm(module, device, shape, settings, 0));
}
