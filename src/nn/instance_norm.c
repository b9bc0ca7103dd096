/* Instance norm, which is group norm with a group for each channel, and its layer. */
#include "nn/functional/frame.h"
#include "nn/module.h"

#include <inttypes.h>

sn_tensor *sn_instance_norm(sn_tensor *x, sn_tensor *weight, sn_tensor *bias, double epsilon) {
  function_frame frame = FRAME("instance_norm", &x, &weight, &bias);
  frame.optional = 2;
  sn_dtype dtype = sn_dtype_of(x);
  bool autocast = sn_autocast_dtype() != SN_F32;
  if (!frame_begin(&frame)) return frame_failed(&frame);
  if (!autocast) frame.dtype = dtype;
  if (sn_rank(x) < 3 || sn_size(x, 1) == 0 ||
      (sn_size(x, 0) > 0 && sn_element_count(x) <= sn_size(x, 0) * sn_size(x, 1))) {
    sn_fail(SN_ERROR_SHAPE, "x is %s, expected [batch, channels, ...] with several values in each channel",
            nn_dims_words(sn_shape(x)).text);
    return frame_failed(&frame);
  }
  return frame_end(&frame, sn_group_norm(x, sn_size(x, 1), weight, bias, epsilon));
}

typedef struct {
  sn_tensor *weight, *bias, *running_mean, *running_variance;
  int64_t channels;
  double epsilon, momentum;
} instance_norm_layer;

/* Moves a running statistic towards the batch's mean of `each` [batch, channels]. */
static sn_status follow(sn_tensor *running, sn_tensor *each, double momentum) {
  return sn_assign_statistic(running, sn_lerp_scalar(running, sn_mean(each, SN_DIMS(0), false), momentum));
}

static sn_tensor *instance_norm_forward(sn_module *module, sn_tensor *x) {
  const instance_norm_layer *self = sn_module_data(module);
  if (sn_size(x, 1) != self->channels)
    return sn_error(SN_ERROR_SHAPE, "InstanceNorm: the input is %s, expected [batch, %" PRId64 ", ...]",
                    nn_dims_words(sn_shape(x)).text, self->channels);
  if (self->running_mean && !sn_module_is_training(module))
    return sn_batch_norm(x, self->running_mean, self->running_variance, self->weight, self->bias, false, 0,
                         self->epsilon);
  sn_tensor *y = sn_instance_norm(x, self->weight, self->bias, self->epsilon);
  if (!self->running_mean || sn_check(y) != SN_OK || sn_size(x, 0) == 0) return y;
  sn_tensor *planes = sn_cast(sn_flatten(sn_detach(x), 2, -1), sn_dtype_of(self->running_mean));
  bool updated = follow(self->running_mean, sn_mean(planes, SN_DIMS(2), false), self->momentum) == SN_OK &&
                 follow(self->running_variance, sn_var(planes, SN_DIMS(2), 1, false), self->momentum) == SN_OK;
  return updated ? y : sn_last_error_tensor();
}

sn_module *sn_nn_instance_norm(sn_device *device, int64_t channels, const sn_nn_instance_norm_options *options) {
  sn_nn_instance_norm_options given = OPTIONS_OR_DEFAULT(sn_nn_instance_norm_options, options);
  sn_module *module = sn_module_begin("InstanceNorm", instance_norm_forward);
  instance_norm_layer self = {.channels = channels,
                              .epsilon = given.epsilon != 0 ? given.epsilon : 1e-5,
                              .momentum = given.momentum != 0 ? given.momentum : 0.1};
  layer_require_reserved(module, given);
  layer_require_at_least(module, "channels", channels, 1);
  layer_require(module, self.epsilon > 0 && self.momentum > 0 && self.momentum <= 1,
                "epsilon must be positive and the momentum from 0 to 1, not %g and %g", self.epsilon, self.momentum);
  if (given.affine) {
    self.weight = layer_add_constant(module, "weight", device, SN_DIMS(channels), 1);
    self.bias = layer_add_constant(module, "bias", device, SN_DIMS(channels), 0);
  }
  if (given.running_stats)
    layer_add_running_statistics(module, device, channels, &self.running_mean, &self.running_variance);
  sn_module_set_description(module, "%" PRId64, channels);
  return sn_module_end(module, &self, sizeof self);
}
