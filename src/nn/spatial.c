/* Convolution, pooling and resizing layers. */
#include "nn/module.h"

#include <inttypes.h>

enum { MAX_SPATIAL_AXES = 3 };

/* Whether the list has 1 to 3 positive sizes. */
static bool require_sizes(sn_module *module, const char *name, sn_dims sizes) {
  bool ok = sizes.count >= 1 && sizes.count <= MAX_SPATIAL_AXES;
  for (int i = 0; ok && i < sizes.count; i++) ok = sizes.at[i] > 0;
  return layer_require(module, ok, "the %s must be 1 to 3 positive sizes, not %s", name, nn_dims_words(sizes).text);
}

typedef struct {
  sn_tensor *weight, *bias;
  conv_settings settings;
} conv_layer;

sn_tensor *conv_apply(const conv_settings *settings, sn_tensor *x, sn_tensor *weight, sn_tensor *bias) {
  return (settings->transposed ? sn_conv_transpose : sn_conv)(x, weight, bias, &settings->options);
}

static sn_tensor *conv_forward(sn_module *module, sn_tensor *x) {
  const conv_layer *self = sn_module_data(module);
  return conv_apply(&self->settings, x, self->weight, self->bias);
}

bool conv_settings_of(const sn_module *module, conv_settings *settings) {
  if (!module_runs(module, conv_forward)) return false;
  *settings = ((const conv_layer *)sn_module_data(module))->settings;
  return true;
}

static sn_module *make_conv(sn_device *device, int64_t in, int64_t out, sn_dims window, sn_nn_conv_options options,
                            bool transposed) {
  sn_module *module = sn_module_begin(transposed ? "ConvTranspose" : "Conv", conv_forward);
  int groups = options.groups ? options.groups : 1;
  conv_layer self = {.settings.transposed = transposed,
                     .settings.options = {.stride = options.stride,
                                          .padding = options.padding,
                                          .dilation = options.dilation,
                                          .groups = groups,
                                          .same_padding = options.same_padding,
                                          .output_padding = options.output_padding}};
  if (layer_require_reserved(module, options) && layer_require_at_least(module, "in", in, 0) &&
      layer_require_at_least(module, "out", out, 0) && require_sizes(module, "window", window) &&
      layer_require(module, groups > 0 && in % groups == 0 && out % groups == 0,
                    "%d groups do not divide %" PRId64 " and %" PRId64 " channels", groups, in, out)) {
    sn_dims shape = {2 + window.count, {transposed ? in : out, (transposed ? out : in) / groups}};
    double fan = (double)shape.at[1];
    for (int i = 0; i < window.count; i++) fan *= (double)(shape.at[2 + i] = window.at[i]);
    self.weight = layer_add_uniform(module, "weight", device, shape, fan);
    if (!options.no_bias) self.bias = layer_add_uniform(module, "bias", device, SN_DIMS(out), fan);
    sn_module_set_description(
        module, "%" PRId64 " -> %" PRId64 ", window %s%s%s%s%s", in, out, nn_dims_words(window).text,
        options.stride.count ? ", stride " : "", options.stride.count ? nn_dims_words(options.stride).text : "",
        options.padding.count ? ", padding " : "", options.padding.count ? nn_dims_words(options.padding).text : "");
  }
  return sn_module_end(module, &self, sizeof self);
}

sn_module *sn_nn_conv(sn_device *device, int64_t in, int64_t out, sn_dims window, const sn_nn_conv_options *options) {
  return make_conv(device, in, out, window, OPTIONS_OR_DEFAULT(sn_nn_conv_options, options), false);
}

sn_module *sn_nn_conv_transpose(sn_device *device, int64_t in, int64_t out, sn_dims window,
                                const sn_nn_conv_options *options) {
  return make_conv(device, in, out, window, OPTIONS_OR_DEFAULT(sn_nn_conv_options, options), true);
}

/* One of the two functions is set. */
typedef struct {
  sn_tensor *(*windowed)(sn_tensor *x, sn_dims window, const sn_pool_options *options);
  sn_tensor *(*adaptive)(sn_tensor *x, sn_dims sizes);
  sn_dims sizes;
  sn_pool_options options;
} pool_layer;

static sn_tensor *pool_forward(sn_module *module, sn_tensor *x) {
  const pool_layer *self = sn_module_data(module);
  return self->windowed ? self->windowed(x, self->sizes, &self->options) : self->adaptive(x, self->sizes);
}

static sn_module *make_pool(const char *kind, pool_layer self, const sn_pool_options *options) {
  sn_module *module = sn_module_begin(kind, pool_forward);
  if (options) self.options = *options;
  layer_require_reserved(module, self.options);
  require_sizes(module, self.windowed ? "window" : "result", self.sizes);
  sn_module_set_description(module, "%s", nn_dims_words(self.sizes).text);
  return sn_module_end(module, &self, sizeof self);
}

sn_module *sn_nn_max_pool(sn_dims window, const sn_pool_options *options) {
  return make_pool("MaxPool", (pool_layer){.windowed = sn_max_pool, .sizes = window}, options);
}

sn_module *sn_nn_avg_pool(sn_dims window, const sn_pool_options *options) {
  return make_pool("AvgPool", (pool_layer){.windowed = sn_avg_pool, .sizes = window}, options);
}

sn_module *sn_nn_adaptive_max_pool(sn_dims sizes) {
  return make_pool("AdaptiveMaxPool", (pool_layer){.adaptive = sn_adaptive_max_pool, .sizes = sizes}, NULL);
}

sn_module *sn_nn_adaptive_avg_pool(sn_dims sizes) {
  return make_pool("AdaptiveAvgPool", (pool_layer){.adaptive = sn_adaptive_avg_pool, .sizes = sizes}, NULL);
}

static sn_tensor *resize_forward(sn_module *module, sn_tensor *x) { return sn_resize(x, sn_module_data(module)); }

sn_module *sn_nn_resize(const sn_nn_resize_options *options) {
  sn_nn_resize_options given = OPTIONS_OR_DEFAULT(sn_nn_resize_options, options);
  sn_resize_options self = {.mode = given.linear ? SN_RESIZE_LINEAR : given.mode,
                            .sizes = given.sizes,
                            .factors = {given.factor ? (double)given.factor : given.scale},
                            .align_corners = given.align_corners,
                            .antialias = given.antialias};
  sn_module *module = sn_module_begin("Resize", resize_forward);
  layer_require_reserved(module, given);
  layer_require(module, (given.sizes.count != 0) + (given.factor != 0) + (given.scale != 0) == 1,
                "give either sizes or a factor");
  layer_require(module, !given.linear || !given.mode || given.mode == SN_RESIZE_LINEAR, "linear contradicts the mode");
  layer_require(
      module, self.mode == SN_RESIZE_LINEAR || self.mode == SN_RESIZE_CUBIC || !(self.align_corners || self.antialias),
      "align_corners needs linear or cubic, and so does antialias");
  if (self.sizes.count && require_sizes(module, "result", self.sizes))
    sn_module_set_description(module, "%s", nn_dims_words(self.sizes).text);
  else if (layer_require(module, self.factors[0] > 0, "the factor must be positive, not %g", self.factors[0]))
    sn_module_set_description(module, "times %g", self.factors[0]);
  return sn_module_end(module, &self, sizeof self);
}
