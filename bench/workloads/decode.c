#include "workload.h"

#include <sinter/models/generate.h>

enum { PROMPT_TOKENS = 16, NEW_TOKENS = 128 };

static sn_module *load_bf16(sn_device *device, const sn_dict *settings, const char *folder) {
  (void)settings;
  return sn_language_model_load(device, folder, &(sn_language_model_options){.dtype = SN_BF16});
}

static sn_module *load_4_bits(sn_device *device, const sn_dict *settings, const char *folder) {
  (void)settings;
  return sn_language_model_load(device, folder, &(sn_language_model_options){.dtype = SN_BF16, .bits = 4});
}

static sn_tensor *generate(sn_module *model, sn_tensor *const *inputs) {
  int32_t prompt[PROMPT_TOKENS], tokens[NEW_TOKENS];
  size_t count = 0;
  const sn_generate_options options = {.ignore_end = true};
  sn_status status = sn_read(inputs[0], prompt, PROMPT_TOKENS, SN_I32);
  if (status == SN_OK) status = sn_generate(model, prompt, PROMPT_TOKENS, &options, tokens, NEW_TOKENS, &count);
  if (status != SN_OK) return sn_error(status, "%s", sn_last_error());
  return sn_from_data(sn_device_of(inputs[0]), tokens, SN_DIMS((int64_t)count), SN_I32);
}

const workload decode_workloads[] = {
    {"decode", generate, .load = load_bf16}, {"decode_4_bits", generate, .load = load_4_bits}, {0}};
