#include "workload.h"

#include <limits.h>
#include <stdlib.h>

int64_t setting(const sn_dict *settings, const char *key) {
  const char *text = sn_dict_metadata(settings, key);
  return text ? strtoll(text, NULL, 10) : 0;
}

sn_tensor *classification_loss(sn_module *model, sn_tensor *const *inputs) {
  sn_tensor *logits = sn_forward(model, inputs[0]);
  return sn_cross_entropy(sn_flatten(logits, 0, -2), sn_flatten(inputs[1], 0, -1), NULL);
}

sn_tensor *forward_only(sn_module *model, sn_tensor *const *inputs) { return sn_forward(model, inputs[0]); }

sn_module *with_saved_weights(sn_module *model, const char *folder) {
  char path[PATH_MAX];
  (void)snprintf(path, sizeof path, "%s/weights.safetensors", folder);
  if (!model || (sn_module_load(model, path, NULL) == SN_OK && sn_module_set_training(model, false) == SN_OK))
    return model;
  sn_module_release(model);
  return NULL;
}

sn_module *build_layers(sn_device *device, const sn_dict *settings,
                        sn_module *(*build)(sn_device *device, const sn_dict *settings)) {
  enum { MAX_LAYERS = 64 };
  sn_module *blocks[MAX_LAYERS];
  size_t count = 0;
  while (count < MAX_LAYERS && (int64_t)count < setting(settings, "layers")) blocks[count++] = build(device, settings);
  return sn_nn_sequential(blocks, count);
}
