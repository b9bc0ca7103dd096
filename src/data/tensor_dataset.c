/* Datasets whose examples are the rows of tensors on the host: the caller's own, or those in a pair of IDX files. */
#include "data/dataset.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_IDX_CLASSES = 1 << 16 };

typedef struct {
  size_t count;
  sn_tensor *lent[SN_MAX_FIELDS];
  const void *memory[SN_MAX_FIELDS];
  size_t row_bytes[SN_MAX_FIELDS];
} rows;

static sn_status read_row(int64_t index, void *const *fields, void *context) {
  const rows *r = context;
  for (size_t i = 0; i < r->count; i++)
    if (r->row_bytes[i]) memcpy(fields[i], (const char *)r->memory[i] + index * r->row_bytes[i], r->row_bytes[i]);
  return SN_OK;
}

static void release_rows(void *context) {
  rows *r = context;
  for (size_t i = 0; i < r->count; i++) sn_release(r->lent[i]);
  free(r);
}

static sn_status add_field(sn_dataset_source *source, sn_tensor *x, sn_device *cpu) {
  rows *r = source->context;
  size_t i = r->count;
  if (sn_check(x) != SN_OK) return sn_last_status();
  if (sn_rank(x) == 0) return sn_fail(SN_ERROR_SHAPE, "tensor_dataset: tensor %zu is a scalar, which has no rows", i);
  if (i == 0) source->count = sn_size(x, 0);
  if (sn_size(x, 0) != source->count)
    return sn_fail(SN_ERROR_SHAPE, "tensor_dataset: tensor 0 has %" PRId64 " rows, but tensor %zu has %" PRId64,
                   source->count, i, sn_size(x, 0));
  source->fields[i] = (sn_field){.shape.count = sn_rank(x) - 1, .dtype = sn_dtype_of(x)};
  for (int axis = 1; axis < sn_rank(x); axis++) source->fields[i].shape.at[axis - 1] = sn_size(x, axis);
  r->row_bytes[i] = field_bytes(source->fields[i]);
  sn_scope *scope = sn_scope_begin();
  r->lent[r->count++] = sn_export(sn_to_device(sn_detach(x), cpu), &r->memory[i]);
  sn_scope_end(scope);
  return sn_check(r->lent[i]);
}

static sn_dataset *dataset_of_tensors(sn_tensor *const *tensors, size_t count, const char *const *class_names,
                                      size_t class_count) {
  sn_dataset_source source = {.field_count = count,
                              .read = read_row,
                              .release = release_rows,
                              .context = data_allocate(1, sizeof(rows)),
                              .class_count = class_count,
                              .class_names = class_names};
  if (!source.context) return NULL;
  sn_device *cpu = sn_device_open("cpu");
  bool ok = cpu != NULL;
  for (size_t i = 0; i < count && ok; i++) ok = add_field(&source, tensors[i], cpu) == SN_OK;
  sn_device_close(cpu);
  if (ok) return sn_dataset_new(&source);
  release_rows(source.context);
  return NULL;
}

sn_dataset *sn_tensor_dataset(sn_tensor *const *tensors, size_t count) {
  if (!tensors) return data_null_argument("tensor_dataset", "tensors");
  if (count >= 1 && count <= SN_MAX_FIELDS) return dataset_of_tensors(tensors, count, NULL, 0);
  sn_fail(SN_ERROR_ARGUMENT, "tensor_dataset: count must be 1 to %d, not %zu", SN_MAX_FIELDS, count);
  return NULL;
}

static sn_status check_pair(sn_tensor *images, sn_tensor *labels, const char *images_path, const char *labels_path) {
  if (sn_check(images) != SN_OK || sn_check(labels) != SN_OK) return sn_last_status();
  if (sn_rank(images) < 2)
    return sn_fail(SN_ERROR_FILE, "%s: it does not hold images: its rank is %d", images_path, sn_rank(images));
  if (sn_rank(labels) != 1 || !(sn_dtype_is_integer(sn_dtype_of(labels)) || sn_dtype_of(labels) == SN_BOOL))
    return sn_fail(SN_ERROR_FILE, "%s: it does not hold labels: it is %s of rank %d, not a list of integers",
                   labels_path, sn_dtype_name(sn_dtype_of(labels)), sn_rank(labels));
  if (sn_size(images, 0) == sn_size(labels, 0)) return SN_OK;
  return sn_fail(SN_ERROR_FILE, "%s: it has %" PRId64 " labels, but %s has %" PRId64 " images", labels_path,
                 sn_size(labels, 0), images_path, sn_size(images, 0));
}

/* The classes are 0 to the largest label. */
static sn_status count_classes(sn_tensor *labels, const char *path, size_t *classes) {
  size_t count = (size_t)sn_element_count(labels);
  int64_t *values = data_allocate(count, sizeof *values);
  sn_status status = values ? sn_read(labels, values, count, SN_I64) : SN_ERROR_MEMORY;
  for (size_t i = 0; i < count && status == SN_OK; i++) {
    if (values[i] < 0 || values[i] >= MAX_IDX_CLASSES)
      status = sn_fail(SN_ERROR_FILE, "%s: label %zu is %" PRId64 ", outside 0 to %d", path, i, values[i],
                       MAX_IDX_CLASSES - 1);
    else if ((size_t)values[i] >= *classes)
      *classes = (size_t)values[i] + 1;
  }
  free(values);
  return status;
}

static sn_dataset *labelled(sn_tensor *images, sn_tensor *labels, size_t classes) {
  enum { NAME_SIZE = 24 };
  char **names = (char **)data_allocate(classes, sizeof(char *) + NAME_SIZE);
  if (!names) return NULL;
  for (size_t i = 0; i < classes; i++) {
    names[i] = (char *)(names + classes) + i * NAME_SIZE;
    (void)snprintf(names[i], NAME_SIZE, "%zu", i);
  }
  sn_tensor *fields[] = {sn_rank(images) == 3 ? sn_unsqueeze(images, 1) : images, sn_cast(labels, SN_I64)};
  sn_dataset *dataset = dataset_of_tensors(fields, 2, (const char *const *)names, classes);
  free((void *)names);
  return dataset;
}

sn_dataset *sn_idx_dataset(const char *images_path, const char *labels_path) {
  if (!images_path || !labels_path)
    return data_null_argument("idx_dataset", images_path ? "labels_path" : "images_path");
  sn_device *cpu = sn_device_open("cpu");
  if (!cpu) return NULL;
  sn_scope *scope = sn_scope_begin();
  sn_tensor *images = sn_load_idx(cpu, images_path);
  sn_tensor *labels = sn_load_idx(cpu, labels_path);
  size_t classes = 0;
  bool ok = check_pair(images, labels, images_path, labels_path) == SN_OK &&
            count_classes(labels, labels_path, &classes) == SN_OK;
  sn_dataset *dataset = ok ? labelled(images, labels, classes) : NULL;
  sn_scope_end(scope);
  sn_device_close(cpu);
  return dataset;
}
