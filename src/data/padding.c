/* Batches of uneven examples. All are measured first. Then each is read in its own shape, and copied into the corner of
 * its place in the batch, which is full of the padding. */
#include "data/dataset.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Of a complex element it is the real part, since the rest is zero. */
static sn_status find_fill(sn_device *cpu, size_t field, double value, sn_dtype dtype, uint64_t *fill) {
  sn_scope *scope = sn_scope_begin();
  sn_tensor *element = sn_full(cpu, SN_SCALAR, value, dtype);
  if (sn_dtype_is_complex(dtype)) dtype = sn_dtype_of(element = sn_real(element));
  double held = 0;
  sn_status status = sn_read(element, fill, 1, dtype);
  if (status == SN_OK) status = sn_item(element, &held);
  sn_scope_end(scope);
  if (status != SN_OK || (sn_dtype_is_float(dtype) ? isfinite(held) || !isfinite(value) : held == value)) return status;
  return sn_fail(SN_ERROR_ARGUMENT, "dataset_new: field %zu is %s, which cannot be padded with %g", field,
                 sn_dtype_name(dtype), value);
}

sn_status prepare_padding(const sn_dataset_source *source, uint64_t fills[SN_MAX_FIELDS]) {
  const sn_padding *padding = source->padding;
  if (!padding->measure) return sn_fail(SN_ERROR_ARGUMENT, "dataset_new: the padding's measure is NULL");
  if (padding->multiple < 0 || padding->multiple > INT32_MAX)
    return sn_fail(SN_ERROR_ARGUMENT, "dataset_new: the padding's multiple is %" PRId64 ", expected 0 to %d",
                   padding->multiple, INT32_MAX);
  if (data_check_reserved("dataset_new", padding->reserved, sizeof padding->reserved) != SN_OK)
    return SN_ERROR_ARGUMENT;
  sn_device *cpu = sn_device_open("cpu");
  sn_status status = cpu ? SN_OK : sn_last_status();
  for (size_t i = 0; status == SN_OK && i < source->field_count; i++)
    status = find_fill(cpu, i, padding->values[i], source->fields[i].dtype, &fills[i]);
  sn_device_close(cpu);
  return status;
}

static bool fits(const sn_dims *shape, const sn_dims *declared) {
  for (int axis = 0; axis < declared->count; axis++) {
    int64_t size = shape->at[axis];
    if (declared->at[axis] == SN_UNEVEN ? size < 0 || size > INT64_MAX / 2 : size != declared->at[axis]) return false;
  }
  return shape->count == declared->count;
}

static sn_status measure_example(const sn_dataset_source *source, int64_t index, sn_dims *shapes) {
  for (size_t field = 0; field < source->field_count; field++) shapes[field] = source->fields[field].shape;
  sn_scope *scope = sn_scope_begin();
  sn_status status = source->padding->measure(index, shapes, source->context);
  sn_scope_end(scope);
  for (size_t field = 0; status == SN_OK && field < source->field_count; field++)
    if (!fits(&shapes[field], &source->fields[field].shape))
      status = sn_fail(SN_ERROR_SHAPE, "dataset: measure must set each uneven size of field %zu, and no other", field);
  return blame_example(status, index);
}

/* `shapes` are those of one field in each example, `step` apart. */
static void widen(sn_dims *padded, const sn_dims *shapes, size_t count, size_t step, int64_t multiple) {
  for (int axis = 0; axis < padded->count; axis++) {
    if (padded->at[axis] != SN_UNEVEN) continue;
    int64_t longest = 0;
    for (size_t i = 0; i < count; i++)
      if (shapes[i * step].at[axis] > longest) longest = shapes[i * step].at[axis];
    padded->at[axis] = multiple ? (longest + multiple - 1) / multiple * multiple : longest;
  }
}

/* The axes after the last one that is padded are copied together. */
static void copy_into_corner(char *to, const sn_field *padded, const char *from, const sn_dims *shape) {
  int outer = shape->count;
  size_t run = sn_dtype_size(padded->dtype), unit = run;
  while (outer > 0 && run == unit) {
    outer--;
    run *= (size_t)shape->at[outer], unit *= (size_t)padded->shape.at[outer];
  }
  size_t runs = run > 0;
  for (int axis = 0; axis < outer; axis++) runs *= (size_t)shape->at[axis];
  for (size_t i = 0; i < runs; i++) {
    size_t place = 0, rest = i, stride = unit;
    for (int axis = outer; axis-- > 0; stride *= (size_t)padded->shape.at[axis]) {
      place += rest % (size_t)shape->at[axis] * stride;
      rest /= (size_t)shape->at[axis];
    }
    memcpy(to + place, from + i * run, run);
  }
}

/* A buffer for `count` examples, full of `fill`, with room for one more to be read into. */
static char *filled_buffer(const sn_field *padded, size_t count, const uint64_t *fill) {
  size_t bytes = field_bytes(*padded), element = sn_dtype_size(padded->dtype);
  char *buffer = data_allocate(count + 1, bytes);
  for (size_t at = 0; buffer && *fill && at < count * bytes; at += element)
    memcpy(buffer + at, fill, element < sizeof *fill ? element : sizeof *fill);
  return buffer;
}

sn_status read_padded(const sn_dataset_source *source, const uint64_t *fills, const int64_t *indices, size_t count,
                      sn_field *fields, char **buffers) {
  size_t step = source->field_count;
  sn_dims *shapes = data_allocate(count, step * sizeof *shapes);
  sn_status status = shapes ? SN_OK : SN_ERROR_MEMORY;
  for (size_t i = 0; i < count && status == SN_OK; i++)
    status = measure_example(source, indices ? indices[i] : (int64_t)i, shapes + i * step);
  void *places[SN_MAX_FIELDS] = {NULL};
  for (size_t field = 0; field < step && status == SN_OK; field++) {
    widen(&fields[field].shape, shapes + field, count, step, source->padding->multiple);
    if (field_bytes(fields[field]) == SIZE_MAX)
      status = sn_fail(SN_ERROR_SHAPE, "dataset: field %zu is too large once it is padded", field);
    else if (!(buffers[field] = filled_buffer(&fields[field], count, &fills[field])))
      status = SN_ERROR_MEMORY;
    else
      places[field] = buffers[field] + count * field_bytes(fields[field]);
  }
  for (size_t i = 0; i < count && status == SN_OK; i++) {
    status = read_example(source, indices ? indices[i] : (int64_t)i, places);
    for (size_t field = 0; field < step && status == SN_OK; field++)
      copy_into_corner(buffers[field] + i * field_bytes(fields[field]), &fields[field], places[field],
                       &shapes[i * step + field]);
  }
  free(shapes);
  return status;
}
