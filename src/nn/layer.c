/* What the constructors of layers share. */
#include "nn/module.h"

#include <inttypes.h>
#include <math.h>

bool layer_require_at_least(sn_module *module, const char *name, int64_t value, int64_t least) {
  /* The upper bound keeps the small multiples of a size that layers compute from overflowing. */
  return layer_require(module, value >= least, "%s must be at least %" PRId64 ", not %" PRId64, name, least, value) &&
         layer_require(module, value <= INT64_MAX / 8, "%s is too large: %" PRId64, name, value);
}

bool layer_require_probability(sn_module *module, double probability) {
  return layer_require(module, probability >= 0 && probability <= 1, "dropout must be from 0 to 1, not %g",
                       probability);
}

void layer_set_direct(sn_module *module, sn_tensor *(*direct)(const void *data, sn_tensor *x)) {
  module_object *self = module_of(module);
  if (self) self->body.direct = direct;
}

sn_tensor *layer_add_constant(sn_module *module, const char *name, sn_device *device, sn_dims shape, double value) {
  return sn_module_add_parameter(module, name, sn_full(device, shape, value, SN_F32));
}

static sn_tensor *uniform_by_fan(sn_device *device, sn_dims shape, double fan) {
  if (fan <= 0) return sn_zeros(device, shape, SN_F32);
  return sn_uniform(device, shape, -1 / sqrt(fan), 1 / sqrt(fan), SN_F32, NULL);
}

sn_tensor *layer_add_uniform(sn_module *module, const char *name, sn_device *device, sn_dims shape, double fan) {
  return sn_module_add_parameter(module, name, uniform_by_fan(device, shape, fan));
}

sn_status layer_restart(sn_tensor *parameter, double fan) {
  return sn_variable_reset(parameter, uniform_by_fan(sn_device_of(parameter), sn_shape(parameter), fan));
}

index_name layer_index_name(size_t index) {
  index_name name;
  (void)snprintf(name.text, sizeof name.text, "%zu", index);
  return name;
}

sn_tensor *layer_dropout(const sn_module *module, sn_tensor *x, double probability) {
  return probability > 0 && sn_module_is_training(module) ? sn_dropout(x, probability, NULL) : x;
}

dims_words nn_dims_words(sn_dims dims) {
  dims_words words = {"["};
  size_t used = 1;
  for (int i = 0; i < dims.count && i < SN_MAX_RANK; i++)
    used += (size_t)snprintf(words.text + used, sizeof words.text - used, "%s%" PRId64, i ? ", " : "", dims.at[i]);
  words.text[used] = ']';
  return words;
}

bool nn_same_dims(sn_dims a, sn_dims b) {
  for (int i = 0; i < a.count && i < b.count && i < SN_MAX_RANK; i++)
    if (a.at[i] != b.at[i]) return false;
  return a.count == b.count;
}
