/* The dataset interface, and reading batches through it. */
#include "data/dataset.h"

#include "data/fork_gate.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static const char DATASET[] = "dataset";

typedef struct {
  sn_dataset_source source; /* its class names point into this allocation, after the struct */
  sn_padding padding;       /* the source's, if it has one */
  uint64_t fills[SN_MAX_FIELDS];
  atomic_size_t owners;
} dataset_object;

void *data_allocate(size_t count, size_t size) {
  void *memory = calloc(count ? count : 1, size ? size : 1);
  if (!memory) sn_fail(SN_ERROR_MEMORY, "out of host memory: cannot allocate %zu x %zu bytes", count, size);
  return memory;
}

sn_status data_check_reserved(const char *call, const uint64_t *reserved, size_t bytes) {
  uint64_t bits = 0;
  for (size_t i = 0; i < bytes / sizeof bits; i++) bits |= reserved[i];
  return bits ? sn_fail(SN_ERROR_ARGUMENT, "%s: the reserved fields must be zero", call) : SN_OK;
}

void *data_null_argument(const char *call, const char *argument) {
  sn_fail(SN_ERROR_ARGUMENT, "%s: %s is NULL", call, argument);
  return NULL;
}

/* SIZE_MAX if the field is not a valid one. */
size_t field_bytes(sn_field field) {
  int64_t bytes = (int64_t)sn_dtype_size(field.dtype);
  if (!bytes || field.shape.count < 0 || field.shape.count >= SN_MAX_RANK) return SIZE_MAX;
  for (int i = 0; i < field.shape.count; i++)
    if (field.shape.at[i] < 0 || __builtin_mul_overflow(bytes, field.shape.at[i], &bytes)) return SIZE_MAX;
  return (size_t)bytes;
}

static sn_status check_source(const sn_dataset_source *source) {
  if (!source->read) return sn_fail(SN_ERROR_ARGUMENT, "dataset_new: read is NULL");
  if (source->count < 0) return sn_fail(SN_ERROR_ARGUMENT, "dataset_new: count is negative: %" PRId64, source->count);
  if (source->field_count < 1 || source->field_count > SN_MAX_FIELDS)
    return sn_fail(SN_ERROR_ARGUMENT, "dataset_new: field_count must be 1 to %d, not %zu", SN_MAX_FIELDS,
                   source->field_count);
  for (size_t i = 0; i < source->field_count; i++) {
    sn_field least = source->fields[i];
    for (int axis = 0; source->padding && axis < SN_MAX_RANK; axis++)
      if (least.shape.at[axis] == SN_UNEVEN) least.shape.at[axis] = 0;
    if (field_bytes(least) == SIZE_MAX)
      return sn_fail(SN_ERROR_ARGUMENT,
                     "dataset_new: field %zu needs a dtype and up to %d sizes that are not negative"
                     "; SN_UNEVEN needs `padding`",
                     i, SN_MAX_RANK - 1);
  }
  for (size_t i = 0; i < source->class_count; i++)
    if (!source->class_names || !source->class_names[i])
      return sn_fail(SN_ERROR_ARGUMENT, "dataset_new: the name of class %zu is NULL", i);
  return data_check_reserved("dataset_new", source->reserved, sizeof source->reserved);
}

static dataset_object *copy_source(const sn_dataset_source *source) {
  size_t size = sizeof(dataset_object);
  for (size_t i = 0; i < source->class_count; i++) size += sizeof(char *) + strlen(source->class_names[i]) + 1;
  dataset_object *dataset = data_allocate(1, size);
  if (!dataset || (source->padding && prepare_padding(source, dataset->fills) != SN_OK)) {
    free(dataset);
    return NULL;
  }
  const char **names = (const char **)(dataset + 1);
  char *text = (char *)(names + source->class_count);
  for (size_t i = 0; i < source->class_count; i++) {
    names[i] = text;
    text = stpcpy(text, source->class_names[i]) + 1;
  }
  dataset->source = *source;
  dataset->source.class_names = names;
  if (source->padding) dataset->padding = *source->padding, dataset->source.padding = &dataset->padding;
  atomic_init(&dataset->owners, 1);
  return dataset;
}

static void let_go(dataset_object *dataset) {
  if (!dataset || atomic_fetch_sub(&dataset->owners, 1) > 1) return;
  if (dataset->source.release) dataset->source.release(dataset->source.context);
  free(dataset);
}

sn_dataset *sn_dataset_new(const sn_dataset_source *source) {
  if (!source) return data_null_argument("dataset_new", "source");
  dataset_object *dataset = check_source(source) == SN_OK ? copy_source(source) : NULL;
  if (!dataset && source->release) source->release(source->context);
  sn_dataset *handle = sn_handle_new(DATASET, dataset);
  if (!handle) let_go(dataset);
  return handle;
}

sn_dataset *dataset_share(const sn_dataset *handle, const char *call) {
  dataset_object *dataset = sn_handle_object(DATASET, handle, call);
  sn_dataset *other = sn_handle_new(DATASET, dataset);
  if (other) atomic_fetch_add(&dataset->owners, 1);
  return other;
}

void sn_dataset_release(sn_dataset *dataset) { let_go(sn_handle_end(DATASET, dataset, "dataset_release")); }

int64_t sn_dataset_count(const sn_dataset *dataset_handle) {
  const dataset_object *dataset = dataset_handle ? sn_handle_object(DATASET, dataset_handle, "dataset_count") : NULL;
  return dataset ? dataset->source.count : 0;
}
size_t sn_dataset_field_count(const sn_dataset *dataset_handle) {
  const dataset_object *dataset =
      dataset_handle ? sn_handle_object(DATASET, dataset_handle, "dataset_field_count") : NULL;
  return dataset ? dataset->source.field_count : 0;
}
size_t sn_dataset_class_count(const sn_dataset *dataset_handle) {
  const dataset_object *dataset =
      dataset_handle ? sn_handle_object(DATASET, dataset_handle, "dataset_class_count") : NULL;
  return dataset ? dataset->source.class_count : 0;
}

sn_field sn_dataset_field(const sn_dataset *dataset_handle, size_t index) {
  const dataset_object *dataset = dataset_handle ? sn_handle_object(DATASET, dataset_handle, "dataset_field") : NULL;
  return dataset && index < dataset->source.field_count ? dataset->source.fields[index] : (sn_field){0};
}

const char *sn_dataset_class_name(const sn_dataset *dataset_handle, size_t index) {
  const dataset_object *dataset =
      dataset_handle ? sn_handle_object(DATASET, dataset_handle, "dataset_class_name") : NULL;
  return dataset && index < dataset->source.class_count ? dataset->source.class_names[index] : NULL;
}

sn_status fail_fields(sn_tensor **fields, size_t field_count) {
  sn_status status = sn_last_status();
  for (size_t i = 0; fields && i < field_count; i++) fields[i] = sn_error(status, "%s", sn_last_error());
  return status;
}

static sn_status check_indices(const char *call, const dataset_object *dataset, const int64_t *indices, size_t count) {
  for (size_t i = 0; i < count; i++) {
    int64_t index = indices ? indices[i] : (int64_t)i;
    if (index < 0 || index >= dataset->source.count)
      return sn_fail(SN_ERROR_INDEX, "%s: the index %" PRId64 " is out of range for %" PRId64 " examples", call, index,
                     dataset->source.count);
  }
  return SN_OK;
}

sn_status blame_example(sn_status status, int64_t index) {
  if (status == SN_OK) return SN_OK;
  return sn_fail(status, "%s (example %" PRId64 ")",
                 sn_last_status() == status ? sn_last_error() : "the dataset failed", index);
}

sn_status read_example(const sn_dataset_source *source, int64_t index, void *const *places) {
  fork_gate_yield();
  sn_scope *scope = sn_scope_begin(); /* a source may make tensors, and the loader's thread has no scope */
  sn_status status = source->read(index, places, source->context);
  sn_scope_end(scope);
  return blame_example(status, index);
}

static sn_status read_examples(const sn_dataset_source *source, const int64_t *indices, size_t count, char **buffers) {
  void *places[SN_MAX_FIELDS];
  size_t sizes[SN_MAX_FIELDS];
  for (size_t field = 0; field < source->field_count; field++) {
    sizes[field] = field_bytes(source->fields[field]);
    if (!(buffers[field] = data_allocate(count, sizes[field]))) return SN_ERROR_MEMORY;
  }
  sn_status status = SN_OK;
  for (size_t i = 0; i < count && status == SN_OK; i++) {
    for (size_t field = 0; field < source->field_count; field++) places[field] = buffers[field] + i * sizes[field];
    status = read_example(source, indices ? indices[i] : (int64_t)i, places);
  }
  return status;
}

static sn_status upload(sn_device *device, const sn_field *types, size_t count, char *const *buffers,
                        sn_tensor **fields, size_t field_count) {
  for (size_t i = 0; i < field_count; i++) {
    sn_field field = types[i];
    sn_dims shape = {field.shape.count + 1, {(int64_t)count}};
    memcpy(shape.at + 1, field.shape.at, (size_t)field.shape.count * sizeof *shape.at);
    fields[i] = sn_from_data(device, buffers[i], shape, field.dtype);
    sn_status status = sn_check(fields[i]);
    if (status == SN_OK) continue;
    for (size_t made = 0; made <= i; made++) sn_release(fields[made]);
    return status;
  }
  return SN_OK;
}

sn_status sn_dataset_batch(sn_device *device, const sn_dataset *dataset_handle, const int64_t *indices, size_t count,
                           sn_tensor **fields, size_t field_count) {
  const dataset_object *dataset = sn_handle_object(DATASET, dataset_handle, "dataset_batch");
  if (!dataset) return fail_fields(fields, field_count);
  if (!device || !fields) {
    data_null_argument("dataset_batch", !device ? "device" : "fields");
    return fail_fields(fields, field_count);
  }
  char *buffers[SN_MAX_FIELDS] = {NULL};
  sn_status status = field_count == dataset->source.field_count
                         ? check_indices("dataset_batch", dataset, indices, count)
                         : sn_fail(SN_ERROR_ARGUMENT, "dataset_batch: field_count is %zu, but the dataset has %zu",
                                   field_count, dataset->source.field_count);
  sn_field types[SN_MAX_FIELDS];
  memcpy(types, dataset->source.fields, sizeof types);
  if (status == SN_OK)
    status = dataset->source.padding ? read_padded(&dataset->source, dataset->fills, indices, count, types, buffers)
                                     : read_examples(&dataset->source, indices, count, buffers);
  if (status == SN_OK) status = upload(device, types, count, buffers, fields, field_count);
  for (size_t i = 0; i < SN_MAX_FIELDS; i++) free(buffers[i]);
  return status == SN_OK ? SN_OK : fail_fields(fields, field_count);
}

typedef struct {
  dataset_object *whole; /* never a subset itself, so that reading does not recurse */
  int64_t indices[];
} subset;

static sn_status read_subset(int64_t index, void *const *fields, void *context) {
  const subset *s = context;
  return s->whole->source.read(s->indices[index], fields, s->whole->source.context);
}

static sn_status measure_subset(int64_t index, sn_dims *shapes, void *context) {
  const subset *s = context;
  return s->whole->padding.measure(s->indices[index], shapes, s->whole->source.context);
}

static void release_subset(void *context) {
  let_go(((subset *)context)->whole);
  free(context);
}

sn_dataset *sn_dataset_subset(sn_dataset *dataset_handle, const int64_t *indices, size_t count) {
  dataset_object *dataset = sn_handle_object(DATASET, dataset_handle, "dataset_subset");
  if (!dataset) return NULL;
  if (!indices && count) return data_null_argument("dataset_subset", "indices");
  if (check_indices("dataset_subset", dataset, indices, count) != SN_OK) return NULL;
  subset *s = data_allocate(1, sizeof *s + count * sizeof *indices);
  if (!s) return NULL;
  const subset *outer = dataset->source.read == read_subset ? dataset->source.context : NULL;
  for (size_t i = 0; i < count; i++) s->indices[i] = outer ? outer->indices[indices[i]] : indices[i];
  s->whole = outer ? outer->whole : dataset;
  atomic_fetch_add(&s->whole->owners, 1);
  sn_dataset_source source = dataset->source;
  source.count = (int64_t)count;
  source.read = read_subset;
  sn_padding padding = dataset->padding;
  padding.measure = measure_subset;
  if (source.padding) source.padding = &padding;
  source.release = release_subset;
  source.context = s;
  return sn_dataset_new(&source);
}
