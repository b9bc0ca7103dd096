#include "workload.h"

#include <limits.h>
#include <sinter/models.h>
#include <stdio.h>

enum { MOST_TOKENS = 1024 };

static sn_module *load_resnet(sn_device *device, const sn_dict *settings, const char *folder) {
  return with_saved_weights(sn_resnet(device, 18, setting(settings, "classes")), folder);
}

/* Every matrix gets the same bits, as the peers' do. */
static sn_module *load_language_model(sn_device *device, const sn_dict *settings, const char *folder) {
  char file[PATH_MAX];
  (void)snprintf(file, sizeof file, "%s/model.gguf", folder);
  const sn_language_model_options options = {.dtype = setting(settings, "bf16") ? SN_BF16 : SN_F32,
                                             .bits = (int)setting(settings, "bits"),
                                             .allow_int8 = setting(settings, "int8"),
                                             .uniform_bits = !setting(settings, "gguf")};
  return sn_language_model_load(device, setting(settings, "gguf") ? file : folder, &options);
}

/* Continues the first input greedily by as many tokens as the second has elements. */
static sn_tensor *continuation(sn_module *model, sn_tensor *const *inputs) {
  int32_t prompt[MOST_TOKENS], tokens[MOST_TOKENS];
  size_t length = (size_t)sn_element_count(inputs[0]), count = (size_t)sn_element_count(inputs[1]);
  if (length > MOST_TOKENS || count > MOST_TOKENS) return sn_error(SN_ERROR_SHAPE, "over %d tokens", MOST_TOKENS);
  sn_status status = sn_read(inputs[0], prompt, length, SN_I32);
  if (status == SN_OK)
    status = sn_generate(model, prompt, length, &(sn_generate_options){.ignore_end = true}, tokens, count, &count);
  if (status != SN_OK) return sn_error(status, "%s", sn_last_error());
  return sn_from_data(sn_device_of(inputs[0]), tokens, SN_DIMS((int64_t)count), SN_I32);
}

const workload inference_workloads[] = {{"resnet_inference", forward_only, .load = load_resnet},
                                        {"continuation", continuation, .load = load_language_model},
                                        {0}};
