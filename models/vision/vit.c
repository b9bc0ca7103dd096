/* The Vision Transformer (Dosovitskiy et al., 2020): an encoder over an image's patches and one token for its class. */
#include "encoder/block.h"
#include "vision/networks.h"

#include <inttypes.h>

enum { CHANNELS = 3, MAX_SIDE = 1 << 14 };

static const encoder_names names = {.blocks = "encoder.layer",
                                    .attention_norm = "layernorm_before",
                                    .query = "attention.attention.query",
                                    .key = "attention.attention.key",
                                    .value = "attention.attention.value",
                                    .output = "attention.output.dense",
                                    .feed_norm = "layernorm_after",
                                    .up = "intermediate.dense",
                                    .down = "output.dense"};

typedef struct {
  encoder_settings settings;
  int64_t side;
  sn_tensor *class_token, *positions;
  sn_module *patches, *blocks[MAX_LAYERS], *norm, *classifier;
} vit;

static sn_tensor *vit_forward(sn_module *module, sn_tensor *images) {
  const vit *self = sn_module_data(module);
  if (sn_rank(images) != 4 || sn_size(images, 2) != self->side || sn_size(images, 3) != self->side)
    return sn_error(SN_ERROR_SHAPE, "ViT: the images are %s, expected [batch, 3, %" PRId64 ", %" PRId64 "]",
                    spell_dims(sn_shape(images)).text, self->side, self->side);
  sn_tensor *parts[] = {sn_expand(self->class_token, SN_DIMS(sn_size(images, 0), 1, self->settings.width)),
                        sn_transpose(sn_flatten(sn_forward(self->patches, images), 2, 3), 1, 2)};
  sn_tensor *x = dropout_in(module, sn_add(sn_cat(parts, 2, 1), self->positions), self->settings.feed_dropout);
  x = run_encoder_blocks(self->blocks, self->settings.layers, x, NULL);
  return sn_forward(self->classifier, sn_forward(self->norm, sn_select(x, 1, 0)));
}

static void take_layers(weight_source *source, vit *self, int64_t patch, int64_t classes) {
  int64_t width = self->settings.width, count = (self->side / patch) * (self->side / patch);
  source->prefix = "vit.";
  self->class_token = take_parameter(source, "embeddings.cls_token", SN_DIMS(1, 1, width));
  self->positions = take_parameter(source, "embeddings.position_embeddings", SN_DIMS(1, count + 1, width));
  self->patches = take_conv(source, "embeddings.patch_embeddings.projection", CHANNELS, width, SN_DIMS(patch, patch),
                            &(sn_nn_conv_options){.stride = SN_DIMS(patch)});
  take_encoder_blocks(source, &names, &self->settings, self->blocks);
  self->norm = take_layer_norm(source, "layernorm", &self->settings);
  source_skip_all(source, "pooler.");
  source->prefix = "";
  self->classifier = take_dense(source, "classifier", width, classes);
}

sn_module *load_vit(sn_device *device, config *c, const char *folder, int64_t classes) {
  vit self = {read_encoder_settings(c, 0), .side = config_whole(c, "image_size", 224, 1, MAX_SIDE)};
  self.settings.norm_first = true;
  self.settings.no_qkv_bias = !config_flag(c, "qkv_bias", true);
  int64_t patch = config_whole(c, "patch_size", 16, 1, self.side);
  weight_source source;
  if (c->status != SN_OK || source_begin(&source, "classifier_load", device, folder,
                                         &(sn_language_model_options){.trainable = true}) != SN_OK)
    return NULL;
  sn_module *module = NULL;
  if (source_open(&source, folder, config_stamp(folder)) == SN_OK) {
    source_begin_tree(&source, sn_module_begin("ViT", vit_forward));
    take_layers(&source, &self, patch, classes);
    module = source_end_tree(&source, &self, sizeof self, "vit", NULL);
  }
  source_close(&source);
  return module;
}
