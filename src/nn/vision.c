/* Layers that shuffle pixels or drop channels. */
#include "nn/module.h"

#include <inttypes.h>

static sn_tensor *shuffle_forward(sn_module *module, sn_tensor *x) {
  return sn_pixel_shuffle(x, *(const int64_t *)sn_module_data(module));
}

static sn_tensor *unshuffle_forward(sn_module *module, sn_tensor *x) {
  return sn_pixel_unshuffle(x, *(const int64_t *)sn_module_data(module));
}

static sn_module *make_shuffle(const char *kind, sn_forward_function *forward, int64_t factor) {
  sn_module *module = sn_module_begin(kind, forward);
  layer_require_at_least(module, "the factor", factor, 1);
  sn_module_set_description(module, "%" PRId64, factor);
  return sn_module_end(module, &factor, sizeof factor);
}

sn_module *sn_nn_pixel_shuffle(int64_t factor) { return make_shuffle("PixelShuffle", shuffle_forward, factor); }
sn_module *sn_nn_pixel_unshuffle(int64_t factor) { return make_shuffle("PixelUnshuffle", unshuffle_forward, factor); }

static sn_tensor *channel_dropout_forward(sn_module *module, sn_tensor *x) {
  return sn_module_is_training(module) ? sn_channel_dropout(x, *(const double *)sn_module_data(module), NULL) : x;
}

sn_module *sn_nn_channel_dropout(double probability) {
  sn_module *module = sn_module_begin("ChannelDropout", channel_dropout_forward);
  layer_require_probability(module, probability);
  sn_module_set_description(module, "%g", probability);
  return sn_module_end(module, &probability, sizeof probability);
}
