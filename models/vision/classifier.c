/* An image classifier from timm's config.json and safetensors, with the preprocessing that timm uses for evaluation. */
#include "common.h"
#include "config.h"
#include "files.h"

#include <inttypes.h>
#include <math.h>
#include <sinter/models/hub.h>
#include <sinter/models/vision.h>
#include <stdlib.h>

enum { CHANNELS = 3, MAX_SIDE = 1 << 14, MAX_CLASSES = 1 << 24 };

static const char CLASSIFIER[] = "classifier";

typedef struct {
  sn_module *network;
  config settings;
  int64_t classes;
  int64_t side, scaled_side; /* the shorter side is scaled to the second, and the first is cut from the centre */
  bool bicubic;
  float mean[CHANNELS], deviation[CHANNELS];
} classifier_object;

static void read_preprocessing(classifier_object *self) {
  config *c = &self->settings;
  config_whole(c, "pretrained_cfg.input_size.0", REQUIRED, CHANNELS, CHANNELS);
  self->side = config_whole(c, "pretrained_cfg.input_size.1", REQUIRED, 1, MAX_SIDE);
  if (config_whole(c, "pretrained_cfg.input_size.2", REQUIRED, 1, MAX_SIDE) != self->side)
    config_refuse(c, "pretrained_cfg.input_size", SN_ERROR_UNSUPPORTED, "only a square is supported");
  self->scaled_side = (int64_t)((double)self->side / config_real(c, "pretrained_cfg.crop_pct", 0.875, 0.1, 1));
  self->bicubic = config_choice(c, "pretrained_cfg.interpolation", "bicubic", "bilinear|bicubic");
  config_choice(c, "pretrained_cfg.crop_mode", "center", "center");
  for (int i = 0; i < CHANNELS; i++) {
    char key[32];
    (void)snprintf(key, sizeof key, "pretrained_cfg.mean.%d", i);
    self->mean[i] = (float)config_real(c, key, REQUIRED, -1e3, 1e3);
    (void)snprintf(key, sizeof key, "pretrained_cfg.std.%d", i);
    self->deviation[i] = (float)config_real(c, key, REQUIRED, 1e-6, 1e3);
  }
}

static sn_status load(classifier_object *self, sn_device *device, const char *folder) {
  static const int depths[] = {18, 34, 50, 101, 152};
  file_stamp stamp = config_stamp(folder);
  self->settings = config_load(folder, "config.json");
  config *c = &self->settings;
  if (!config_has(c, "architecture") && config_has(c, "model_type"))
    config_refuse(c, "model_type", SN_ERROR_UNSUPPORTED, "only timm's ResNets are supported as classifiers");
  int depth = depths[config_choice(c, "architecture", NULL, "resnet18|resnet34|resnet50|resnet101|resnet152")];
  self->classes = config_whole(c, "num_classes", REQUIRED, 1, MAX_CLASSES);
  config_choice(c, "global_pool", "avg", "avg");
  if (config_has(c, "model_args")) config_refuse(c, "model_args", SN_ERROR_UNSUPPORTED, "that is not supported");
  read_preprocessing(self);
  if (c->status != SN_OK) return c->status;
  self->network = sn_resnet(device, depth, self->classes);
  if (!self->network || sn_module_load(self->network, folder, NULL) != SN_OK) return sn_last_status();
  return check_same_config(folder, stamp) == SN_OK ? sn_module_set_training(self->network, false) : SN_ERROR_FILE;
}

static void free_classifier(classifier_object *classifier) {
  if (!classifier) return;
  sn_module_release(classifier->network);
  config_close(&classifier->settings);
  free(classifier);
}

sn_classifier *sn_classifier_load(sn_device *device, const char *model) {
  char *folder = sn_model_folder(model);
  classifier_object *self = folder ? calloc(1, sizeof *self) : NULL;
  if (folder && !self) sn_fail(SN_ERROR_MEMORY, "out of host memory for a classifier");
  sn_classifier *handle = self && load(self, device, folder) == SN_OK ? sn_handle_new(CLASSIFIER, self) : NULL;
  if (!handle) free_classifier(self);
  free(folder);
  return handle;
}

void sn_classifier_release(sn_classifier *classifier) {
  free_classifier(sn_handle_end(CLASSIFIER, classifier, "classifier_release"));
}

sn_module *sn_classifier_network(const sn_classifier *classifier_handle) {
  const classifier_object *classifier =
      classifier_handle ? sn_handle_object(CLASSIFIER, classifier_handle, "classifier_network") : NULL;
  return classifier ? classifier->network : NULL;
}

int64_t sn_classifier_class_count(const sn_classifier *classifier_handle) {
  const classifier_object *classifier =
      classifier_handle ? sn_handle_object(CLASSIFIER, classifier_handle, "classifier_class_count") : NULL;
  return classifier ? classifier->classes : 0;
}

const char *sn_classifier_class_name(const sn_classifier *classifier_handle, int64_t index) {
  const classifier_object *classifier =
      classifier_handle ? sn_handle_object(CLASSIFIER, classifier_handle, "classifier_class_name") : NULL;
  char key[48];
  (void)snprintf(key, sizeof key, "label_names.%" PRId64, index);
  return classifier ? config_peek_text(&classifier->settings, key) : NULL;
}

/* torchvision rounds half of what is left over to the even number. */
static sn_tensor *centre_along(sn_tensor *pixels, int axis, int64_t side) {
  int64_t first = (int64_t)nearbyint((double)(sn_size(pixels, axis) - side) / 2);
  return sn_slice(pixels, axis, first, first + side, 1);
}

static sn_tensor *prepare(const classifier_object *self, sn_device *cpu, const char *path) {
  sn_dims shape;
  if (sn_image_shape(path, &shape) != SN_OK) return sn_last_error_tensor();
  int64_t height = shape.at[1], width = shape.at[2], shorter = height < width ? height : width;
  sn_tensor *pixels = sn_load_image(cpu, path,
                                    &(sn_image_options){.channels = CHANNELS,
                                                        .filter = self->bicubic ? SN_IMAGE_BICUBIC : SN_IMAGE_BILINEAR,
                                                        .height = self->scaled_side * height / shorter,
                                                        .width = self->scaled_side * width / shorter});
  if (sn_check(pixels) != SN_OK) return pixels;
  double white = sn_dtype_of(pixels) == SN_U16 ? UINT16_MAX : UINT8_MAX;
  pixels = centre_along(centre_along(pixels, 1, self->side), 2, self->side);
  sn_tensor *mean = sn_from_data(cpu, self->mean, SN_DIMS(CHANNELS, 1, 1), SN_F32);
  sn_tensor *deviation = sn_from_data(cpu, self->deviation, SN_DIMS(CHANNELS, 1, 1), SN_F32);
  return sn_div(sn_sub(sn_div_scalar(sn_cast(pixels, SN_F32), white), mean), deviation);
}

sn_tensor *sn_classifier_load_image(const sn_classifier *classifier_handle, const char *path) {
  const classifier_object *classifier = sn_handle_object(CLASSIFIER, classifier_handle, "classifier_load_image");
  if (!classifier) return sn_last_error_tensor();
  sn_device *cpu = sn_device_open("cpu");
  if (!cpu) return sn_last_error_tensor();
  sn_scope *scope = plain_scope();
  sn_tensor *weight = sn_module_tensor(classifier->network, "conv1.weight");
  sn_tensor *image =
      sn_check(weight) == SN_OK ? sn_to_device(prepare(classifier, cpu, path), sn_device_of(weight)) : weight;
  sn_scope_return(scope, image);
  sn_device_close(cpu);
  return image;
}
