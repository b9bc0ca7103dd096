/* A predictor's own data. */
#ifndef SINTER_MODELS_PREDICTOR_PREDICTOR_H
#define SINTER_MODELS_PREDICTOR_PREDICTOR_H

#include <sinter/models.h>

#define PREDICTOR_VERSION_KEY "sinter.predictor"

typedef struct {
  sn_predictor_info info;
  sn_module *network;
  sn_tensor *mean, *scale;
  sn_dtype image_dtype; /* 0 if it takes no images */
  bool drops_alpha;     /* rather than laying the picture on white */
  double target_mean, target_scale, target_offset;
  /* A module frees nothing but its data, so the rest follows there: the pointers to the class names, the names, and
   * the keys and values of the table's layout in turn, with an empty key at the end. */
  const char *layout;
  const char *names[];
} predictor;

/* NULL, with the error set, for any other module. */
predictor *predictor_of(const sn_module *module, const char *call);
/* As sn_predictor_new, but refuses layers with more than `most_weights`, before it makes them. */
sn_module *predictor_new(sn_device *device, const sn_dict *description, double most_weights);

/* The layers that `text` lists, for inputs of `shape`; `*outputs` is the width of the last. NULL on failure. */
sn_module *network_of(sn_device *device, const char *text, sn_dims shape, double most_weights, int64_t *outputs);

#endif
