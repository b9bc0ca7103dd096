/* The image classifiers that transformers saves. Each reads its config and the folder's weights; NULL on failure. */
#ifndef SINTER_MODELS_VISION_NETWORKS_H
#define SINTER_MODELS_VISION_NETWORKS_H

#include "weights/source.h"

sn_module *load_vit(sn_device *device, config *c, const char *folder, int64_t classes);
sn_module *load_transformers_resnet(sn_device *device, config *c, const char *folder, int64_t classes);

enum { RESNET_STAGES = 4, MAX_RESNET_BLOCKS = 36 };

typedef struct {
  bool bottleneck;
  int64_t stem_width, widths[RESNET_STAGES]; /* of what each stage gives */
  int64_t blocks[RESNET_STAGES];
} resnet_sizes;

sn_module *make_resnet(sn_device *device, const resnet_sizes *sizes, int64_t classes);

#endif
