#include "ops/network/windows.h"

bool check_spatial_list(const char *op, const char *what, const sn_dims *list, int axes, int64_t least, int64_t usual,
                        int64_t *values) {
  if (list->count != 1 && list->count != axes && (list->count != 0 || usual < least))
    return refuse(SN_ERROR_ARGUMENT, "%s: %s has %d entries for %d spatial axes", op, what, list->count, axes);
  for (int i = 0; i < axes; i++) {
    values[i] = list->count == 0 ? usual : list->at[list->count == 1 ? 0 : i];
    if (values[i] < least || values[i] > INT32_MAX)
      return refuse(SN_ERROR_ARGUMENT, "%s: %s is %s, expected entries from %" PRId64 " to %d", op, what,
                    SHAPE_TEXT(*list), least, INT32_MAX);
  }
  return true;
}

bool check_spatial(const char *op, const sn_tensor *x) {
  sn_dims shape = sn_shape(x);
  bool valid = shape.count > FIRST_SPATIAL_AXIS && shape.count <= FIRST_SPATIAL_AXIS + MAX_SPATIAL_AXES;
  for (int i = FIRST_SPATIAL_AXIS; i < shape.count; i++) valid = valid && shape.at[i] > 0 && shape.at[i] <= INT32_MAX;
  return valid || refuse(SN_ERROR_SHAPE, "%s: x is %s, expected [batch, channels] and 1 to 3 sizes from 1 to %d", op,
                         SHAPE_TEXT(shape), INT32_MAX);
}

bool count_windows(const char *op, windows *all, bool ceil_mode) {
  for (int i = 0; i < all->axes; i++) {
    window_axis *axis = &all->along[i];
    int64_t padded = axis->size + 2 * axis->padding;
    int64_t room = padded - window_extent(axis) + (ceil_mode ? axis->stride - 1 : 0);
    if (room < 0)
      return refuse(SN_ERROR_SHAPE,
                    "%s: the window spans %" PRId64 " along spatial axis %d, but the padded input only %" PRId64, op,
                    window_extent(axis), i, padded);
    axis->count = room / axis->stride + 1;
    /* An overhanging window must begin before the padding at the end. */
    if (ceil_mode && (axis->count - 1) * axis->stride >= axis->size + axis->padding) axis->count--;
  }
  return true;
}

static sn_dims appended(sn_dims shape, int64_t size) {
  shape.at[shape.count++] = size;
  return shape;
}

sn_dims windows_input_shape(const windows *all, int64_t batch, int64_t channels) {
  sn_dims shape = SN_DIMS(batch, channels);
  for (int i = 0; i < all->axes; i++) shape = appended(shape, all->along[i].size);
  return shape;
}

sn_dims windows_output_shape(const windows *all, int64_t batch, int64_t channels) {
  sn_dims shape = SN_DIMS(batch, channels);
  for (int i = 0; i < all->axes; i++) shape = appended(shape, all->along[i].count);
  return shape;
}

int64_t window_count(const windows *all) {
  sn_dims counts = windows_output_shape(all, 1, 1);
  return shape_elements(&counts);
}

int64_t windows_taps(const windows *all) {
  int64_t taps = 1;
  for (int i = 0; i < all->axes; i++) taps *= all->along[i].taps;
  return taps;
}

static sn_dims taps_shape(const windows *all, int64_t batch, int64_t channels) {
  sn_dims shape = windows_output_shape(all, batch, channels);
  for (int i = 0; i < all->axes; i++) shape = appended(shape, all->along[i].taps);
  return shape;
}

/* No more windows than this span one element. */
static int64_t candidate_count(const window_axis *axis) {
  return axis->adaptive ? divide_up(axis->count, axis->size) + 1 : divide_up(window_extent(axis), axis->stride);
}

bool check_windows_fit(const char *op, const windows *all, int64_t batch, int64_t channels) {
  sn_dims taps = taps_shape(all, batch, channels), sources = windows_input_shape(all, batch, channels);
  for (int i = 0; i < all->axes; i++) sources = appended(sources, candidate_count(&all->along[i]));
  return check_shape(op, &taps) && check_shape(op, &sources);
}

/* Whether every tap of every window is an element. */
static bool stays_inside(const window_axis *axis) {
  return !axis->adaptive && axis->padding == 0 && (axis->count - 1) * axis->stride + window_extent(axis) <= axis->size;
}

static bool all_stay_inside(const windows *all) {
  for (int i = 0; i < all->axes; i++)
    if (!stays_inside(&all->along[i])) return false;
  return true;
}

/* i32 if that holds every intermediate of the arithmetic on positions. */
static sn_dtype position_dtype(const windows *all) {
  double bound = 1;
  for (int i = 0; i < all->axes; i++) {
    const window_axis *axis = &all->along[i];
    double reach = (double)axis->size + (double)(2 * axis->padding + axis->stride) + (double)window_extent(axis);
    bound *= (axis->adaptive ? reach + 1 : (double)axis->taps) * (axis->adaptive ? (double)axis->count + reach : reach);
  }
  return bound <= INT32_MAX ? SN_I32 : SN_I64;
}

/* 0 to size - 1 along one axis of [1, 1, outer axes..., inner axes...]. */
static sn_tensor *counting(const windows *all, sn_device *device, int axis, int64_t size) {
  sn_dims shape = shape_along(FIRST_SPATIAL_AXIS + 2 * (int)all->axes, FIRST_SPATIAL_AXIS + axis, size);
  return record_iota(device, shape, position_dtype(all));
}

/* (x * factor + offset) / divisor, without the steps that do nothing. */
static sn_tensor *affine(sn_tensor *x, int64_t factor, int64_t offset, int64_t divisor) {
  if (factor != 1) x = apply_constant(OP_MUL, x, (double)factor);
  if (offset != 0) x = apply_constant(OP_ADD, x, (double)offset);
  return divisor != 1 ? apply_constant(OP_DIV, x, (double)divisor) : x;
}

static sn_tensor *window_start(const window_axis *axis, sn_tensor *window) {
  return axis->adaptive ? affine(window, axis->size, 0, axis->count) : affine(window, axis->stride, -axis->padding, 1);
}

static sn_tensor *window_end(const window_axis *axis, sn_tensor *window) {
  if (axis->adaptive) return affine(window, axis->size, axis->size + axis->count - 1, axis->count);
  return affine(window, axis->stride, window_extent(axis) - axis->padding, 1);
}

/* These two extend something that starts as NULL by one more axis. */

static sn_tensor *row_major(sn_tensor *outer, int64_t size, sn_tensor *inner) {
  return outer ? apply_binary(OP_ADD, affine(outer, size, 0, 1), inner) : inner;
}

static sn_tensor *both(sn_tensor *a, sn_tensor *b) { return a ? apply_binary(OP_AND, a, b) : b; }

sn_tensor *look_up_in_planes(sn_tensor *x, sn_tensor *index) {
  if (tensor_failed(x)) return x;
  if (tensor_failed(index)) return index;
  sn_dims planes = sn_shape(x), shape = sn_shape(index);
  shape.at[0] = planes.at[0];
  shape.at[1] = planes.at[1];
  int64_t plane = shape_elements_on(&planes, axes_from(FIRST_SPATIAL_AXIS, planes.count - FIRST_SPATIAL_AXIS));
  sn_tensor *flat = as_shape(x, SN_DIMS(shape.at[0], shape.at[1], plane));
  return as_shape(gather_in_range(flat, 2, as_shape(index, SN_DIMS(1, 1, sn_element_count(index)))), shape);
}

static sn_tensor *windows_as_view(const windows *all, sn_tensor *x) {
  sn_dims input = sn_shape(x), strides = shape_strides(&input);
  for (int i = 0; i < all->axes; i++) {
    strides = appended(strides, strides.at[FIRST_SPATIAL_AXIS + i] * all->along[i].dilation);
    strides.at[FIRST_SPATIAL_AXIS + i] *= all->along[i].count > 1 ? all->along[i].stride : 0;
  }
  return record_view(x, taps_shape(all, input.at[0], input.at[1]), strides, 0);
}

sn_tensor *windows_read(const windows *all, sn_tensor *x, double fill) {
  if (tensor_failed(x)) return x;
  if (all_stay_inside(all)) return windows_as_view(all, x);

  sn_tensor *index = NULL, *inside = NULL;
  int i = 0;
  do {
    const window_axis *axis = &all->along[i];
    sn_tensor *window = counting(all, sn_device_of(x), i, axis->count);
    sn_tensor *tap = counting(all, sn_device_of(x), (int)all->axes + i, axis->taps);
    sn_tensor *wanted = apply_binary(OP_ADD, window_start(axis, window), affine(tap, axis->dilation, 0, 1));
    sn_tensor *position = stays_inside(axis) ? wanted : limited(wanted, 0, (double)(axis->size - 1));
    if (axis->adaptive)
      inside = both(inside, apply_binary(OP_LESS, wanted, window_end(axis, window)));
    else if (!stays_inside(axis))
      inside = both(inside, apply_binary(OP_EQUAL, wanted, position));
    index = row_major(index, axis->size, position);
  } while (++i < all->axes);
  return apply_where(inside, look_up_in_planes(x, index), constant_like(x, fill));
}

sn_tensor *windows_areas(const windows *all, sn_device *device, bool with_padding, sn_dtype dtype) {
  if (all_stay_inside(all))
    return record_constant(device, SN_SCALAR, scalar_from_integer(windows_taps(all), dtype), dtype);
  sn_tensor *area = NULL;
  for (int i = 0; i < all->axes; i++) {
    const window_axis *axis = &all->along[i];
    int64_t margin = with_padding ? axis->padding : 0;
    sn_tensor *window = counting(all, device, i, axis->count);
    sn_tensor *start = apply_constant(OP_MAXIMUM, window_start(axis, window), (double)-margin);
    sn_tensor *end = apply_constant(OP_MINIMUM, window_end(axis, window), (double)(axis->size + margin));
    area = product_of(area, apply_binary(OP_SUB, end, start));
  }
  return as_dtype(as_shape(area, windows_output_shape(all, 1, 1)), dtype);
}

/* The candidates for an element are the last window that starts at or before it, and those just before that one. */
window_sources windows_sources(const windows *all, sn_device *device) {
  window_sources sources = {NULL, NULL, NULL};
  for (int i = 0; i < all->axes; i++) {
    const window_axis *axis = &all->along[i];
    sn_tensor *position = counting(all, device, i, axis->size);
    sn_tensor *last = axis->adaptive ? affine(position, axis->count, axis->count - 1, axis->size)
                                     : affine(position, 1, axis->padding, axis->stride);
    sn_tensor *wanted = apply_binary(OP_SUB, last, counting(all, device, (int)all->axes + i, candidate_count(axis)));
    sn_tensor *window = limited(wanted, 0, (double)(axis->count - 1));
    sn_tensor *offset = apply_binary(OP_SUB, position, window_start(axis, wanted));
    sn_tensor *tap = affine(offset, 1, 0, axis->dilation);

    sources.holds = both(sources.holds, apply_binary(OP_EQUAL, wanted, window));
    sources.holds = both(sources.holds, apply_binary(OP_LESS, position, window_end(axis, wanted)));
    if (axis->dilation > 1)
      sources.holds = both(sources.holds, apply_binary(OP_EQUAL, affine(tap, axis->dilation, 0, 1), offset));
    sources.window = row_major(sources.window, axis->count, window);
    sources.tap = row_major(sources.tap, axis->taps, tap);
  }
  return sources;
}

op_description windows_description(const char *name, const windows *all) {
  op_description what = {
      name, .attributes = {
                {.name = "window"}, {.name = "stride"}, {.name = "dilation"}, {.name = "before"}, {.name = "after"}}};
  for (int i = 0; i < all->axes; i++) {
    const window_axis *axis = &all->along[i];
    int64_t past = (axis->count - 1) * axis->stride + window_extent(axis) - axis->size - axis->padding;
    int64_t values[] = {axis->taps, axis->stride, axis->dilation, axis->padding, max_i64(past, axis->padding)};
    for (int k = 0; k < WINDOWS_ATTRIBUTE_COUNT; k++) {
      what.attributes[k].whole.count = i + 1;
      what.attributes[k].whole.at[i] = values[k];
    }
  }
  return what;
}
