/* Finds the weights and the description in a run's folder. */
#include "files.h"
#include "predictor/predictor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MODEL_NAME "model.safetensors"
#define CHECKPOINT_NAME "checkpoint.safetensors"

static double number_in(const sn_dict *file, const char *key) {
  const char *text = sn_dict_metadata(file, key);
  return text ? (double)strtoll(text, NULL, 10) : 0;
}

/* The first checkpoints have no description, but their settings name the network and the shape of an example, in words
 * such as "48 examples of [1, 8, 8] in 3 classes". They do not name a table's columns. */
static sn_status describe_from_settings(sn_dict *description, const sn_dict *checkpoint, const char *network) {
  const char *data = sn_dict_metadata(checkpoint, "settings.--data");
  char shape[128], classes[16], layers[128];
  if (!data || sscanf(data, "%*[0-9] examples of [%127[0-9, ]] in %15[0-9]", shape, classes) != 2)
    return sn_fail(SN_ERROR_FILE, "damaged: its settings do not give the shape of an example");
  (void)snprintf(layers, sizeof layers, "%s, linear 128, relu, linear %s",
                 strcmp(network, "cnn") == 0 ? "conv 32, relu, pool, conv 64, relu, pool, flatten"
                                             : "flatten, linear 256, relu",
                 classes);
  int rank = 1;
  for (const char *at = shape; *at; at++) rank += *at == ',';
  bool images = rank == 3 && (shape[0] == '1' || shape[0] == '3') && shape[1] == ',';
  const char *const entries[][2] = {{PREDICTOR_VERSION_KEY, "1"},
                                    {"layers", layers},
                                    {"input_shape", shape},
                                    {"input", images ? "u8 images" : "arrays"},
                                    {"alpha", "dropped"}};
  for (size_t i = 0; i < sizeof entries / sizeof *entries; i++)
    if (sn_dict_set_metadata(description, entries[i][0], entries[i][1]) != SN_OK) return sn_last_status();
  return SN_OK;
}

static sn_module *with_weights(sn_device *device, const sn_dict *description, const sn_dict *weights) {
  double count = 0;
  for (size_t i = 0; i < sn_dict_count(weights); i++) {
    sn_tensor *x = sn_dict_get(weights, sn_dict_name(weights, i));
    if (sn_check(x) != SN_OK) return NULL;
    count += (double)sn_element_count(x);
  }
  sn_module *module = predictor_new(device, description, count);
  const predictor *p = sn_module_data(module);
  if (p && sn_module_load_state_dict(p->network, weights, NULL) == SN_OK &&
      sn_module_set_training(module, false) == SN_OK)
    return module;
  sn_module_release(module);
  return NULL;
}

static sn_status check_checkpoint(const sn_dict *file, const char *network) {
  if (!network || number_in(file, "sinter.checkpoint") != SN_CHECKPOINT_VERSION)
    return sn_fail(SN_ERROR_FILE, "it does not describe a model: give the folder that `sinter train mlp|cnn --out` "
                                  "made, with its " CHECKPOINT_NAME);
  if (strcmp(network, "gpt") == 0)
    return sn_fail(SN_ERROR_FILE, "it holds a language model: use `sinter generate` or sn_language_model_load");
  if (number_in(file, "loader.position") >= 1) return SN_OK;
  return sn_fail(SN_ERROR_FILE, "the run stopped before it saved any training: go on with it, with --resume");
}

static sn_module *from_checkpoint(sn_device *device, const sn_dict *file) {
  const char *network = sn_dict_metadata(file, "settings.the network");
  if (check_checkpoint(file, network) != SN_OK || !network) return NULL;
  sn_dict *description = sn_dict_select(file, "extra.");
  sn_dict *weights = description ? sn_dict_select(file, "model.") : NULL;
  bool ok = weights && (sn_dict_metadata(description, PREDICTOR_VERSION_KEY) ||
                        describe_from_settings(description, file, network) == SN_OK);
  sn_module *module = ok ? with_weights(device, description, weights) : NULL;
  sn_dict_release(weights);
  sn_dict_release(description);
  double batches = floor(number_in(file, "loader.examples") / fmax(1, number_in(file, "loader.batch_size")));
  double left = number_in(file, "settings.--epochs") * batches - number_in(file, "loader.position");
  if (module) ((predictor *)sn_module_data(module))->info.steps_left = (int64_t)fmin(fmax(left, 0), 0x1p62);
  return module;
}

/* With `*passed` given, a file of bare weights sets that and is no error. */
static sn_module *from_file(sn_device *device, const char *path, bool *passed) {
  sn_device *cpu = path ? sn_device_open("cpu") : NULL;
  sn_dict *file = cpu ? sn_load_safetensors(cpu, path) : NULL;
  bool described = sn_dict_metadata(file, PREDICTOR_VERSION_KEY);
  sn_module *module = NULL;
  if (file && passed && !described) {
    *passed = true;
  } else if (file) {
    sn_scope *scope = sn_scope_begin();
    module = described ? with_weights(device, file, file) : from_checkpoint(device, file);
    sn_scope_end(scope);
    if (!module) sn_fail(sn_last_status(), "%s: %s", path, sn_last_error());
  }
  sn_dict_release(file);
  sn_device_close(cpu);
  return module;
}

static sn_module *from_folder(sn_device *device, const char *run, const char *name, bool *passed) {
  char *path = formatted("%s/%s", run, name);
  sn_module *module = from_file(device, path, passed);
  free(path);
  return module;
}

/* Weights without a description are never paired with the checkpoint's: they may be left from another run. */
sn_module *sn_predictor_load(sn_device *device, const char *run) {
  if (!device || !run) {
    sn_fail(SN_ERROR_ARGUMENT, "predictor_load: the %s is NULL", device ? "run" : "device");
    return NULL;
  }
  struct stat about;
  if (stat(run, &about) != 0 || !S_ISDIR(about.st_mode)) return from_file(device, run, NULL);
  if (!folder_has(run, CHECKPOINT_NAME)) return from_folder(device, run, MODEL_NAME, NULL);
  bool passed = !folder_has(run, MODEL_NAME);
  sn_module *module = passed ? NULL : from_folder(device, run, MODEL_NAME, &passed);
  return passed ? from_folder(device, run, CHECKPOINT_NAME, NULL) : module;
}
