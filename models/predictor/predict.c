/* Runs a predictor on rows or images, a batch at a time. */
#include "common.h"
#include "predictor/predictor.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS_AT_ONCE = 1024, IMAGES_AT_ONCE = 16 };

typedef struct {
  sn_module *module;
  const predictor *p;
  sn_device *cpu;
  size_t count, width;
  sn_prediction *results;   /* followed by `width` outputs for each */
  const char *const *paths; /* of each image, or of the one table */
  sn_dict *rows;
} job;

static double *outputs_of(const job *j, size_t index) { return (double *)(j->results + j->count) + index * j->width; }

static sn_status conclude(const job *j, size_t index) {
  const predictor *p = j->p;
  const double *outputs = outputs_of(j, index);
  sn_prediction *result = &j->results[index];
  size_t best = 0;
  bool finite = true;
  for (size_t i = 0; i < j->width; i++) {
    finite &= isfinite(outputs[i]) != 0;
    if (outputs[i] > outputs[best]) best = i;
  }
  if (!finite && j->rows)
    return sn_fail(SN_ERROR_FILE,
                   "%s: line %" PRId64
                   ": the model's output is not finite: its values are far from those in training, or that diverged",
                   j->paths[0], result->line);
  if (!finite)
    return sn_fail(SN_ERROR_FILE, "%s: the model's output is not finite: its training diverged", j->paths[index]);
  if (p->info.class_count)
    *result = (sn_prediction){p->names[best], (double)best, outputs[best], outputs, result->line, result->filled, {0}};
  else
    *result = (sn_prediction){
        NULL, outputs[0] / p->target_scale + p->target_mean + p->target_offset, NAN, NULL, result->line, result->filled,
        {0}};
  return SN_OK;
}

static sn_tensor *take_rows(const job *j, size_t first, size_t count) {
  int64_t lines[ROWS_AT_ONCE], filled[ROWS_AT_ONCE], start = (int64_t)first, stop = (int64_t)(first + count);
  if (sn_read(sn_slice(sn_dict_get(j->rows, "lines"), 0, start, stop, 1), lines, count, SN_I64) != SN_OK ||
      sn_read(sn_slice(sn_dict_get(j->rows, "filled"), 0, start, stop, 1), filled, count, SN_I64) != SN_OK)
    return sn_last_error_tensor();
  for (size_t i = 0; i < count; i++) j->results[first + i] = (sn_prediction){.line = lines[i], .filled = filled[i]};
  return sn_slice(sn_dict_get(j->rows, "features"), 0, start, stop, 1);
}

/* Black drawings on a transparent ground differ in alpha alone, and a channel that never varied has a scale of 1. To
 * such a model all opaque pictures look alike, so one that has its drawing in the colours would get any class. */
static sn_status check_is_visible(const job *j, sn_tensor *image, const char *path) {
  int64_t colours = j->p->info.input_shape.at[0] - 1;
  if (colours % 2 == 0) return SN_OK;
  sn_tensor *scale = sn_slice(sn_to_device(j->p->scale, j->cpu), 0, 0, colours, 1);
  sn_tensor *spread = sn_sub(sn_max(image, SN_DIMS(1, 2), false), sn_min(image, SN_DIMS(1, 2), false));
  double learned = 0, in_alpha = 0, in_any = 0;
  if (sn_item(sn_max(sn_abs(sn_scalar_sub(1, scale)), SN_ALL_AXES, false), &learned) != SN_OK ||
      sn_item(sn_select(spread, 0, colours), &in_alpha) != SN_OK ||
      sn_item(sn_max(spread, SN_ALL_AXES, false), &in_any) != SN_OK)
    return sn_last_status();
  if (learned > 0 || in_alpha > 0 || in_any == 0) return SN_OK;
  return sn_fail(
      SN_ERROR_FILE,
      "%s: it has no transparent ground, but the images for training were drawn in alpha alone, so the model "
      "cannot see what it shows",
      path);
}

static sn_tensor *take_images(const job *j, size_t first, size_t count) {
  sn_dims shape = j->p->info.input_shape;
  sn_image_options options = {.channels = (int)shape.at[0],
                              .height = shape.at[1],
                              .width = shape.at[2],
                              .dtype = j->p->image_dtype,
                              .ignore_alpha = j->p->drops_alpha};
  sn_tensor *images[IMAGES_AT_ONCE];
  for (size_t i = 0; i < count; i++) {
    images[i] = sn_cast(sn_load_image(j->cpu, j->paths[first + i], &options), SN_F32);
    if (check_is_visible(j, images[i], j->paths[first + i]) != SN_OK) return sn_last_error_tensor();
  }
  return sn_stack(images, count, 0);
}

static sn_status run_batch(const job *j, size_t first, size_t count) {
  sn_scope *scope = plain_scope();
  sn_tensor *x = (j->rows ? take_rows : take_images)(j, first, count);
  sn_tensor *y = sn_forward(j->module, sn_to_device(x, sn_device_of(j->p->mean)));
  if (j->p->info.class_count) y = sn_softmax(sn_cast(sn_to_device(y, j->cpu), SN_F64), 1);
  sn_status status = sn_read(y, outputs_of(j, first), count * j->width, SN_F64);
  sn_scope_end(scope);
  for (size_t i = first; i < first + count && status == SN_OK; i++) status = conclude(j, i);
  return status;
}

static sn_prediction *run(job *j) {
  size_t most = j->rows ? ROWS_AT_ONCE : IMAGES_AT_ONCE;
  j->width = j->p->info.class_count ? j->p->info.class_count : 1;
  j->results = calloc(j->count ? j->count : 1, sizeof *j->results + j->width * sizeof(double));
  sn_status status = j->results ? SN_OK : sn_fail(SN_ERROR_MEMORY, "out of host memory for %zu predictions", j->count);
  for (size_t first = 0; j->results && first < j->count && status == SN_OK; first += most)
    status = run_batch(j, first, j->count - first < most ? j->count - first : most);
  if (status == SN_OK) return j->results;
  free(j->results);
  return NULL;
}

static sn_dict *read_rows(const job *j, const sn_csv_options *options) {
  sn_dict *layout = sn_dict_new();
  bool ok = layout != NULL;
  for (const char *key = j->p->layout, *value; ok && *key; key = value + strlen(value) + 1) {
    value = key + strlen(key) + 1;
    ok = sn_dict_set_metadata(layout, key, value) == SN_OK;
  }
  sn_dict *rows = ok ? sn_csv_features(j->cpu, j->paths[0], layout, options) : NULL;
  sn_dict_release(layout);
  return rows;
}

static sn_status check_takes_rows(const predictor *p, const char *path, const size_t *count) {
  if (!path || !count) return sn_fail(SN_ERROR_ARGUMENT, "predict_rows: the %s is NULL", path ? "count" : "path");
  if (p->info.takes_rows) return SN_OK;
  /* Without a description, one channel could also be a table whose rows were read as pixels. */
  if (p->image_dtype && (!p->drops_alpha || p->info.input_shape.at[0] > 1))
    return sn_fail(SN_ERROR_FILE, "%s: the model was trained on images, not on the rows of a table", path);
  return sn_fail(
      SN_ERROR_FILE,
      "%s: the model holds no names of columns or categories to read a table by. If an earlier Sinter trained it "
      "on a table, add them by running its `sinter train` command once more with --resume",
      path);
}

sn_prediction *sn_predict_rows(sn_module *module, const char *path, const sn_csv_options *options, size_t *count) {
  job j = {module, predictor_of(module, "predict_rows"), .paths = &path};
  if (count) *count = 0;
  if (!j.p || check_takes_rows(j.p, path, count) != SN_OK || !(j.cpu = sn_device_open("cpu"))) return NULL;
  sn_tensor *lines = (j.rows = read_rows(&j, options)) ? sn_dict_get(j.rows, "lines") : NULL;
  j.count = lines ? (size_t)sn_element_count(lines) : 0;
  sn_prediction *results = lines && sn_check(lines) == SN_OK ? run(&j) : NULL;
  if (results && count) *count = j.count;
  sn_release(lines);
  sn_dict_release(j.rows);
  sn_device_close(j.cpu);
  return results;
}

sn_prediction *sn_predict_images(sn_module *module, const char *const *paths, size_t count) {
  job j = {module, predictor_of(module, "predict_images"), .count = count, .paths = paths};
  if (!j.p) return NULL;
  if (!paths)
    sn_fail(SN_ERROR_ARGUMENT, "predict_images: the paths are NULL");
  else if (!j.p->image_dtype)
    sn_fail(SN_ERROR_FILE, "%s: the model was trained on %s, not on images",
            count && paths[0] ? paths[0] : "predict_images",
            j.p->info.takes_rows ? "the rows of a table" : "arrays of numbers");
  else
    j.cpu = sn_device_open("cpu");
  sn_prediction *results = j.cpu ? run(&j) : NULL;
  sn_device_close(j.cpu);
  return results;
}
