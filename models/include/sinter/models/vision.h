/* ResNet, and image classifiers in the files of timm (ResNet) and of transformers (ResNet and ViT). */
#ifndef SINTER_MODELS_VISION_H
#define SINTER_MODELS_VISION_H

#include <sinter/module.h>

/* A network with its preprocessing and the names of its classes. */
typedef struct sn_classifier sn_classifier;

SN_BEGIN_DECLARATIONS

/* ResNet of `depth` 18, 34, 50, 101 or 152, from [batch, 3, height, width] to [batch, classes], with the parameter
 * names of timm and torchvision. NULL on failure. */
sn_module *sn_resnet(sn_device *device, int depth, int64_t classes);

/* Loads config.json and the safetensors of `model`, as for sn_model_folder. NULL on failure; an architecture or a
 * setting that is not supported is refused by name. */
sn_classifier *sn_classifier_load(sn_device *device, const char *model);
/* NULL is fine. */
void sn_classifier_release(sn_classifier *classifier);

/* The network, borrowed. It starts in evaluation mode. */
sn_module *sn_classifier_network(const sn_classifier *classifier);
/* An image file as the network expects it, f32 [3, height, width]: resized as Pillow does it, cropped to the
 * centre if the files say so, and normalized. */
sn_tensor *sn_classifier_load_image(const sn_classifier *classifier, const char *path);
/* 0 for NULL. */
int64_t sn_classifier_class_count(const sn_classifier *classifier);
/* NULL if the config has no name for that class; valid while the classifier is. */
const char *sn_classifier_class_name(const sn_classifier *classifier, int64_t index);

SN_END_DECLARATIONS

#endif
