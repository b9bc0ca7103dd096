#include "train/onnx.h"

#include "train/folder.h"

#include <sinter/import.h>
#include <sinter/models.h>
#include <stdlib.h>

typedef struct {
  sn_module *predictor;
  const sn_dict *description;
} trained;

static double number_in(const sn_dict *description, const char *key) {
  const char *text = sn_dict_metadata(description, key);
  return text ? strtod(text, NULL) : 0;
}

/* A number comes out in the table's units. A target has an offset if f32 is too coarse for it. */
static sn_status predict(sn_tensor *const *inputs, size_t count, sn_tensor **outputs, void *context) {
  (void)count;
  const trained *t = context;
  sn_tensor *y = sn_forward(t->predictor, inputs[0]);
  if (!sn_predictor_info_of(t->predictor)->class_count) {
    const char *column = sn_dict_metadata(t->description, "table.target");
    char key[64];
    (void)snprintf(key, sizeof key, "table.column.%.20s.offset", column ? column : "");
    double offset = number_in(t->description, key);
    y = sn_div_scalar(offset != 0 ? sn_cast(y, SN_F64) : y, number_in(t->description, "target_scale"));
    y = sn_add_scalar(y, number_in(t->description, "target_mean") + offset);
  }
  outputs[0] = y;
  return SN_OK;
}

static sn_status save(const char *path, sn_device *cpu, trained *t) {
  const sn_predictor_info *info = sn_predictor_info_of(t->predictor);
  sn_dims shape = {info->input_shape.count + 1, {1}};
  for (int i = 1; i < shape.count; i++) shape.at[i] = info->input_shape.at[i - 1];
  sn_tensor *example = sn_zeros(cpu, shape, SN_F32);
  sn_dict *weights = sn_module_state_dict(sn_module_child(t->predictor, "network"));
  sn_onnx_options options = {.output_names = (const char *[]){info->class_count ? "logits" : "value"},
                             .weights = weights,
                             .metadata = t->description};
  sn_status status = weights ? sn_save_onnx_function(path, predict, t, &example, 1, &options) : sn_last_status();
  sn_dict_release(weights);
  sn_release(example);
  return status;
}

sn_status save_run_as_onnx(const char *folder, const sn_dict *description) {
  sn_device *cpu = sn_device_open("cpu");
  trained t = {cpu ? sn_predictor_load(cpu, join_path(folder, MODEL_NAME).text) : NULL, description};
  sn_status status = t.predictor ? save(join_path(folder, ONNX_NAME).text, cpu, &t) : sn_last_status();
  sn_module_release(t.predictor);
  sn_device_close(cpu);
  return status;
}
