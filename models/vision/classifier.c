/* An image classifier from the files of timm or transformers, with the preprocessing that each uses for evaluation. */
#include "vision/networks.h"

#include <inttypes.h>
#include <math.h>
#include <sinter/models/hub.h>
#include <sinter/models/vision.h>
#include <stdlib.h>
#include <string.h>

enum { CHANNELS = 3, MAX_SIDE = 1 << 14, MAX_CLASSES = 1 << 24 };

static const char CLASSIFIER[] = "classifier";

typedef struct {
  sn_module *network;
  config settings;
  int64_t classes;
  int64_t side, scaled_side; /* the shorter side is scaled to the second, and the first is cut from the centre */
  bool squashes;             /* both sides are scaled to `side` instead */
  bool bicubic, is_from_timm;
  const char *first_weight; /* the name of a tensor, which shows the network's device */
  float mean[CHANNELS], deviation[CHANNELS];
} classifier_object;

static void read_timm_preprocessing(classifier_object *self) {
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

/* The side of a size that is a number or an object. */
static int64_t read_side(config *c, bool by_shorter_side) {
  if (config_count(c, "size") < 0) return config_whole(c, "size", by_shorter_side ? 384 : 224, 1, MAX_SIDE);
  int64_t side = config_whole(c, by_shorter_side ? "size.shortest_edge" : "size.height", REQUIRED, 1, MAX_SIDE);
  if (!by_shorter_side && config_whole(c, "size.width", REQUIRED, 1, MAX_SIDE) != side)
    config_refuse(c, "size", SN_ERROR_UNSUPPORTED, "only a square is supported");
  return side;
}

/* ViT's processor scales an image to a square. ConvNeXt's, which ResNet uses, crops it unless the square is large. */
static sn_status read_processor(classifier_object *self, const char *folder, bool is_vit) {
  enum { BILINEAR = 2, BICUBIC = 3, LARGE_SIDE = 384 };
  config c = config_load(folder, "preprocessor_config.json");
  const char *key = config_has(&c, "image_processor_type") ? "image_processor_type" : "feature_extractor_type";
  const char *type = config_text(&c, key, is_vit ? "ViT" : "ConvNext");
  bool crops = strncmp(type, "ConvNext", strlen("ConvNext")) == 0;
  if (!crops && strncmp(type, "ViT", strlen("ViT")) != 0)
    config_refuse(&c, key, SN_ERROR_UNSUPPORTED, "only ViT's and ConvNeXt's are supported");
  self->side = read_side(&c, crops);
  self->squashes = !crops || self->side >= LARGE_SIDE;
  self->scaled_side = (int64_t)((double)self->side / config_real(&c, "crop_pct", 0.875, 0.1, 1));
  self->bicubic = config_whole(&c, "resample", crops ? BICUBIC : BILINEAR, BILINEAR, BICUBIC) == BICUBIC;
  config_expect_flag(&c, "do_resize", true);
  config_expect_flag(&c, "do_center_crop", false);
  /* The image is first scaled by 1 / 255, so another factor goes into the mean and the deviation. */
  double gain =
      255 * (config_flag(&c, "do_rescale", true) ? config_real(&c, "rescale_factor", 1.0 / 255, 1e-9, 1e3) : 1);
  bool normalizes = config_flag(&c, "do_normalize", true);
  for (int i = 0; i < CHANNELS; i++) {
    weight_name mean = config_count(&c, "image_mean") < 0 ? name_of("image_mean") : name_of("image_mean.%d", i);
    weight_name deviation = config_count(&c, "image_std") < 0 ? name_of("image_std") : name_of("image_std.%d", i);
    self->mean[i] = (float)((normalizes ? config_real(&c, mean.text, 0.5, -1e3, 1e3) : 0) / gain);
    self->deviation[i] = (float)((normalizes ? config_real(&c, deviation.text, 0.5, 1e-6, 1e3) : 1) / gain);
  }
  return config_finish(&c);
}

static sn_status load_from_transformers(classifier_object *self, sn_device *device, const char *folder) {
  config *c = &self->settings;
  bool is_vit = config_choice(c, "model_type", NULL, "resnet|vit");
  self->classes = read_class_count(c);
  config_whole(c, "num_channels", CHANNELS, CHANNELS, CHANNELS);
  if (c->status != SN_OK || read_processor(self, folder, is_vit) != SN_OK) return sn_last_status();
  self->first_weight = is_vit ? "classifier.weight" : "conv1.weight";
  self->network = (is_vit ? load_vit : load_transformers_resnet)(device, c, folder, self->classes);
  return self->network ? SN_OK : sn_last_status();
}

static sn_status load_from_timm(classifier_object *self, sn_device *device, const char *folder) {
  static const int depths[] = {18, 34, 50, 101, 152};
  config *c = &self->settings;
  self->first_weight = "conv1.weight";
  int depth = depths[config_choice(c, "architecture", NULL, "resnet18|resnet34|resnet50|resnet101|resnet152")];
  self->classes = config_whole(c, "num_classes", REQUIRED, 1, MAX_CLASSES);
  config_choice(c, "global_pool", "avg", "avg");
  if (config_has(c, "model_args")) config_refuse(c, "model_args", SN_ERROR_UNSUPPORTED, "that is not supported");
  read_timm_preprocessing(self);
  if (c->status != SN_OK) return c->status;
  self->network = sn_resnet(device, depth, self->classes);
  return self->network ? sn_module_load(self->network, folder, NULL) : sn_last_status();
}

static sn_status load(classifier_object *self, sn_device *device, const char *folder) {
  file_stamp stamp = config_stamp(folder);
  self->settings = config_load(folder, "config.json");
  self->is_from_timm = config_has(&self->settings, "architecture") || !config_has(&self->settings, "model_type");
  if ((self->is_from_timm ? load_from_timm : load_from_transformers)(self, device, folder) != SN_OK)
    return sn_last_status();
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
  if (!classifier) return NULL;
  return config_peek_text(&classifier->settings,
                          name_of("%s.%" PRId64, classifier->is_from_timm ? "label_names" : "id2label", index).text);
}

/* torchvision rounds half of what is left over to the even number, and transformers rounds it down. */
static sn_tensor *centre_along(const classifier_object *self, sn_tensor *pixels, int axis) {
  double half = (double)(sn_size(pixels, axis) - self->side) / 2;
  int64_t first = (int64_t)(self->is_from_timm ? nearbyint(half) : half);
  return sn_slice(pixels, axis, first, first + self->side, 1);
}

static sn_tensor *prepare(const classifier_object *self, sn_device *cpu, const char *path) {
  sn_dims shape;
  if (sn_image_shape(path, &shape) != SN_OK) return sn_last_error_tensor();
  int64_t height = shape.at[1], width = shape.at[2], shorter = height < width ? height : width;
  sn_tensor *pixels =
      sn_load_image(cpu, path,
                    &(sn_image_options){.channels = CHANNELS,
                                        .filter = self->bicubic ? SN_IMAGE_BICUBIC : SN_IMAGE_BILINEAR,
                                        .height = self->squashes ? self->side : self->scaled_side * height / shorter,
                                        .width = self->squashes ? self->side : self->scaled_side * width / shorter});
  if (sn_check(pixels) != SN_OK) return pixels;
  double white = sn_dtype_of(pixels) == SN_U16 ? UINT16_MAX : UINT8_MAX;
  pixels = centre_along(self, centre_along(self, pixels, 1), 2);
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
  sn_tensor *weight = sn_module_tensor(classifier->network, classifier->first_weight);
  sn_tensor *image =
      sn_check(weight) == SN_OK ? sn_to_device(prepare(classifier, cpu, path), sn_device_of(weight)) : weight;
  sn_scope_return(scope, image);
  sn_device_close(cpu);
  return image;
}
