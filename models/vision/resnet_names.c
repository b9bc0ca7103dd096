/* transformers' ResNet, which is timm's under other names. */
#include "vision/networks.h"

#include <stdlib.h>
#include <string.h>

/* Moves `*at` past `start`, if it begins so. */
static bool skip(const char **at, const char *start) {
  bool found = strncmp(*at, start, strlen(start)) == 0;
  if (found) *at += strlen(start);
  return found;
}

static bool skip_number(const char **at, const char *start, long *number) {
  if (!skip(at, start) || strspn(*at, "0123456789") - 1 > 2) return false;
  char *end;
  *number = strtol(*at, &end, 10);
  *at = end;
  return true;
}

/* A name that fits no layer stays as it is, to be refused as extra. */
static weight_name timm_name(const char *name) {
  const char *at = name;
  long stage = 0, block = 0, unit = 0;
  if (skip(&at, "classifier.1.")) return name_of("fc.%s", at);
  if (skip(&at, "resnet.embedder.embedder.convolution.")) return name_of("conv1.%s", at);
  if (skip(&at, "resnet.embedder.embedder.normalization.")) return name_of("bn1.%s", at);
  if (!skip_number(&at, "resnet.encoder.stages.", &stage) || !skip_number(&at, ".layers.", &block))
    return name_of("%s", name);
  weight_name stem = name_of("layer%ld.%ld", stage + 1, block);
  if (skip(&at, ".shortcut.convolution.")) return name_of("%s.downsample.0.%s", stem.text, at);
  if (skip(&at, ".shortcut.normalization.")) return name_of("%s.downsample.1.%s", stem.text, at);
  if (!skip_number(&at, ".layer.", &unit)) return name_of("%s", name);
  if (skip(&at, ".convolution.")) return name_of("%s.conv%ld.%s", stem.text, unit + 1, at);
  return skip(&at, ".normalization.") ? name_of("%s.bn%ld.%s", stem.text, unit + 1, at) : name_of("%s", name);
}

static resnet_sizes read_sizes(config *c) {
  static const int64_t depths[RESNET_STAGES] = {3, 4, 6, 3};
  resnet_sizes sizes = {.bottleneck = config_choice(c, "layer_type", "bottleneck", "basic|bottleneck")};
  sizes.stem_width = config_whole(c, "embedding_size", 64, 1, MAX_SIZE);
  for (int i = 0; i < RESNET_STAGES; i++) {
    sizes.widths[i] = config_whole(c, name_of("hidden_sizes.%d", i).text, 256 << i, 4, MAX_SIZE);
    sizes.blocks[i] = config_whole(c, name_of("depths.%d", i).text, depths[i], 1, MAX_RESNET_BLOCKS);
  }
  if (config_has(c, "depths") && config_count(c, "depths") != RESNET_STAGES)
    config_refuse(c, "depths", SN_ERROR_UNSUPPORTED, "only four stages are supported");
  config_choice(c, "hidden_act", "relu", "relu");
  config_expect_flag(c, "downsample_in_first_stage", false);
  config_expect_flag(c, "downsample_in_bottleneck", false);
  return sizes;
}

sn_module *load_transformers_resnet(sn_device *device, config *c, const char *folder, int64_t classes) {
  resnet_sizes sizes = read_sizes(c);
  sn_module *network = c->status == SN_OK ? make_resnet(device, &sizes, classes) : NULL;
  sn_dict *file = network ? sn_load_safetensors(device, folder) : NULL, *state = file ? sn_dict_new() : NULL;
  sn_status status = state ? SN_OK : sn_last_status();
  sn_scope *scope = sn_scope_begin();
  for (size_t i = 0; status == SN_OK && i < sn_dict_count(file); i++)
    status = sn_dict_set(state, timm_name(sn_dict_name(file, i)).text, sn_dict_get(file, sn_dict_name(file, i)));
  if (status == SN_OK && (status = sn_module_load_state_dict(network, state, NULL)) != SN_OK)
    sn_fail(status, "%s, under timm's names: %s", folder, sn_last_error());
  sn_scope_end(scope);
  sn_dict_release(state);
  sn_dict_release(file);
  if (status == SN_OK) return network;
  sn_module_release(network);
  return NULL;
}
