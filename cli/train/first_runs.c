#include "train/first_runs.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MARK " with fingerprint "

/* Photos that were read on their sides are upright now, and would no longer suggest the size that the network has. */
void find_first_run(const run_folder *folder, data_flags *flags) {
  const char *data = sn_dict_metadata(folder->settings, "--data");
  char height[5], width[5];
  flags->first_run = data && strstr(data, MARK);
  if (!flags->first_run || sscanf(data, "%*[0-9] examples of [%*[13], %4[0-9], %4[0-9]]", height, width) != 2) return;
  flags->first_height = strtol(height, NULL, 10);
  flags->first_width = strtol(width, NULL, 10);
}

/* JPEG files and resized images are decoded to slightly other values now, so their fingerprint cannot match. They pass
 * if their classes are the same, and their means and deviations nearly so. */
static bool images_agree(const sn_dict *extra, const examples *data, const statistics *measured) {
  for (size_t i = 0; i < sn_dataset_class_count(data->named); i++) {
    char key[32];
    (void)snprintf(key, sizeof key, "class.%zu", i);
    const char *saved = sn_dict_metadata(extra, key);
    if (!saved || (strcmp(saved, sn_dataset_class_name(data->named, i)) != 0 && !strstr(saved, "\\x"))) return false;
  }
  sn_tensor *scale = sn_dict_get(extra, "input_scale");
  sn_tensor *shift = sn_mul(sn_sub(measured->mean, sn_dict_get(extra, "input_mean")), scale);
  sn_tensor *stretch = sn_scalar_sub(1, sn_div(measured->scale, scale));
  double largest = 1;
  return sn_item(sn_max(sn_maximum(sn_abs(shift), sn_abs(stretch)), SN_ALL_AXES, false), &largest) == SN_OK &&
         largest < 0.05;
}

sn_status adopt_first_run(const run_folder *folder, const examples *data, statistics *measured, char *summary,
                          size_t size) {
  const char *saved = sn_dict_metadata(folder->settings, "--data");
  sn_device *cpu = sn_device_open("cpu");
  sn_scope *scope = sn_scope_begin();
  sn_tensor *sample[2];
  read_sample(data->train, cpu, sample);
  uint64_t hash = FIRST_HASH;
  sn_status status = add_to_hash(&hash, sample[0]) == SN_OK ? add_to_hash(&hash, sample[1]) : sn_last_status();
  size_t length = strlen(summary);
  bool close_enough =
      data->from_images && strncmp(saved, summary, length) == 0 && images_agree(folder->extra, data, measured);
  (void)snprintf(summary + length, size - length, MARK "%016" PRIx64, hash);
  if (close_enough) (void)snprintf(summary, size, "%s", saved);
  if (status == SN_OK && strcmp(summary, saved) == 0) {
    sn_release(measured->mean);
    sn_release(measured->scale);
    measured->mean = sn_keep(sn_dict_get(folder->extra, "input_mean"));
    measured->scale = sn_keep(sn_dict_get(folder->extra, "input_scale"));
  }
  sn_scope_end(scope);
  sn_device_close(cpu);
  return status;
}
