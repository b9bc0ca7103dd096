/* Imported models. The folder holds the file "model", in any format that sn_import reads. */
#include "workload.h"

#include <limits.h>
#include <sinter/import.h>

static sn_module *import_model(sn_device *device, const sn_dict *settings, const char *folder) {
  (void)settings;
  char path[PATH_MAX];
  (void)snprintf(path, sizeof path, "%s/model", folder);
  return sn_import(device, path, NULL);
}

static sn_tensor *first_output(sn_module *model, sn_tensor *const *inputs) {
  sn_tensor *output = NULL;
  (void)sn_import_run(model, inputs, sn_import_input_count(model), &output, 1); /* the output carries any error */
  return output;
}

/* The target follows the model's inputs. */
static sn_tensor *squared_error(sn_module *model, sn_tensor *const *inputs) {
  sn_tensor *output = sn_cast(first_output(model, inputs), SN_F32);
  return sn_mse_loss(output, inputs[sn_import_input_count(model)], SN_REDUCE_MEAN);
}

const workload zoo_workloads[] = {{"zoo_inference", first_output, .load = import_model},
                                  {"zoo_compiled", first_output, .load = import_model, .is_compiled = true},
                                  {"zoo_training", squared_error, .load = import_model, .trains = true},
                                  {0}};
