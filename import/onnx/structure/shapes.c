/* The ops that make, measure, convert and rearrange. Each works on the host if its operand is there and its result is
 * small, and otherwise on tensors. */
#include "onnx/structure/host.h"
#include "onnx/table.h"

#include <inttypes.h>
#include <math.h>

/* What is made from nothing stays on the host only if it could be a shape or a list of pads. */
enum { MOST_MADE_ON_HOST = 2 * SN_MAX_RANK };

static bool answered(import_call *call, import_value result) {
  call->outputs[0] = result;
  return result.kind != VALUE_NONE || !call_is_sound(call);
}

static const import_value *operand(import_call *call) {
  const import_value *x = call_input(call, 0);
  if (x->kind != VALUE_TENSOR && !value_is_host(x))
    call_fail(call, SN_ERROR_ARGUMENT, "expected a tensor, but it is %s", value_kind_name(x->kind));
  return x;
}

int checked_axis(import_call *call, int64_t axis, int rank) {
  if (axis >= -rank && axis < rank) return (int)(axis < 0 ? axis + rank : axis);
  call_fail(call, SN_ERROR_ARGUMENT, "the axis %" PRId64 " is out of range for rank %d", axis, rank);
  return 0;
}

/* A set, with bit 0 for the first axis. The list's entries become those from 0. */
static unsigned checked_axes(import_call *call, sn_dims *axes, int rank) {
  unsigned set = 0;
  for (int i = 0; i < axes->count; i++) {
    axes->at[i] = checked_axis(call, axes->at[i], rank);
    if (set >> axes->at[i] & 1) call_fail(call, SN_ERROR_ARGUMENT, "the axis %" PRId64 " is listed twice", axes->at[i]);
    set |= 1U << axes->at[i];
  }
  return set;
}

/* Newer opsets have an input where older ones had an attribute. */
static const import_value *setting(import_call *call, size_t index, const char *name) {
  return has_input(call, index) ? call_input(call, index) : call_attribute(call, name);
}

static int64_t clamped(int64_t x, int64_t low, int64_t high) { return x < low ? low : x > high ? high : x; }

static void refuse_constant(import_model *model, import_node *node) {
  (void)node;
  model_refuse(model, "Constant of anything but numbers");
}

static void first_input(import_call *call) { call->outputs[0] = *call_input(call, 0); }

static void shape(import_call *call) {
  sn_dims sizes = value_shape(operand(call));
  int64_t rank = sizes.count, start = attribute_integer(call, "start", 0), end = attribute_integer(call, "end", rank);
  start = clamped(start < 0 ? start + rank : start, 0, rank);
  end = clamped(end < 0 ? end + rank : end, start, rank);
  call->outputs[0] = call_new_integers(call, sizes.at + start, (size_t)(end - start));
}

static void size(import_call *call) { call->outputs[0] = value_of_integer((int64_t)value_count(operand(call))); }

static void give_reshaped(import_call *call, sn_dims to) {
  const import_value *x = operand(call);
  if (!call_is_sound(call)) return;
  if (value_is_host(x) && element_count(to) == (int64_t)value_count(x) &&
      answered(call, host_view(call, x, to, strides_of(to), 0)))
    return;
  set_output_tensor(call, 0, sn_reshape(as_tensor(call, x), to));
}

static void reshape(import_call *call) {
  sn_dims from = value_shape(operand(call)), to = input_dims(call, 1);
  bool copies_zeros = !attribute_integer(call, "allowzero", 0);
  int inferred = -1;
  for (int i = 0; i < to.count; i++) {
    if (to.at[i] == 0 && copies_zeros) to.at[i] = from.at[checked_axis(call, i, from.count)];
    if (to.at[i] == -1) inferred = i;
  }
  if (inferred >= 0) {
    to.at[inferred] = 1;
    int64_t others = element_count(to), count = element_count(from);
    to.at[inferred] = others > 0 && count % others == 0 ? count / others : -1;
  }
  give_reshaped(call, to);
}

static void flatten(import_call *call) {
  sn_dims from = value_shape(operand(call)), to = SN_DIMS(1, 1);
  int64_t axis = attribute_integer(call, "axis", 1);
  if (axis != from.count) axis = checked_axis(call, axis, from.count);
  for (int i = 0; i < from.count; i++) to.at[i >= axis] *= from.at[i];
  give_reshaped(call, to);
}

static void squeeze(import_call *call) {
  sn_dims from = value_shape(operand(call)), axes = as_dims(call, setting(call, 1, "axes")), to = SN_SCALAR;
  unsigned listed = checked_axes(call, &axes, from.count);
  for (int i = 0; i < from.count; i++) {
    if (listed ? !(listed >> i & 1) : from.at[i] != 1)
      to.at[to.count++] = from.at[i];
    else if (from.at[i] != 1)
      call_fail(call, SN_ERROR_SHAPE, "the axis %d has size %" PRId64 ", not 1", i, from.at[i]);
  }
  give_reshaped(call, to);
}

static bool fits_rank(import_call *call, int rank) {
  if (rank > SN_MAX_RANK)
    call_fail(call, SN_ERROR_UNSUPPORTED, "the result has %d axes, and the most is %d", rank, SN_MAX_RANK);
  return call_is_sound(call);
}

static void unsqueeze(import_call *call) {
  sn_dims from = value_shape(operand(call)), axes = as_dims(call, setting(call, 1, "axes"));
  sn_dims to = {from.count + axes.count, {0}};
  unsigned listed = checked_axes(call, &axes, to.count);
  if (!fits_rank(call, to.count)) return;
  for (int i = 0, next = 0; i < to.count; i++) to.at[i] = listed >> i & 1 ? 1 : from.at[next++];
  give_reshaped(call, to);
}

static void transpose(import_call *call) {
  const import_value *x = operand(call);
  sn_dims from = value_shape(x), order = attribute_dims(call, "perm");
  if (!order.count)
    for (; order.count < from.count; order.count++) order.at[order.count] = from.count - 1 - order.count;
  if (value_is_host(x) && checked_axes(call, &order, from.count) == (1U << from.count) - 1 && call_is_sound(call)) {
    sn_dims own = strides_of(from), to = from, strides = own;
    for (int i = 0; i < from.count; i++) {
      to.at[i] = from.at[order.at[i]];
      strides.at[i] = own.at[order.at[i]];
    }
    if (answered(call, host_view(call, x, to, strides, 0))) return;
  }
  set_output_tensor(call, 0, sn_permute(as_tensor(call, x), order));
}

static void give_expanded(import_call *call, const import_value *x, sn_dims to) {
  bool valid = element_count(to) >= 0 && join_shapes(&to, value_shape(x));
  for (int i = 0; i < to.count; i++)
    if (to.at[i] < 0) call_fail(call, SN_ERROR_SHAPE, "the size %" PRId64 " is negative", to.at[i]);
  bool like_a_shape = valid && value_is_host(x) && to.count <= 2 && element_count(to) <= MOST_MADE_ON_HOST;
  if (like_a_shape && answered(call, host_expand(call, x, to))) return;
  set_output_tensor(call, 0, sn_expand(as_tensor(call, x), to));
}

static void expand(import_call *call) { give_expanded(call, operand(call), input_dims(call, 1)); }

static void constant_of_shape(import_call *call) {
  const import_value *given = call_attribute(call, "value");
  import_value number = value_of_real(0, SN_F32);
  if (value_is_host(given) && value_count(given) == 1)
    number = value_of_number(value_numbers(given)[0], given->dtype);
  else if (given->kind != VALUE_NONE)
    call_fail(call, SN_ERROR_ARGUMENT, "its value must be one number");
  give_expanded(call, &number, input_dims(call, 0));
}

static sn_tensor *tile(import_call *call) {
  sn_tensor *x = input_tensor(call, 0);
  sn_dims counts = input_dims(call, 1);
  if (counts.count != sn_rank(x))
    return call_fail(call, SN_ERROR_SHAPE, "there are %d counts for %d axes", counts.count, sn_rank(x));
  return sn_tile(x, counts);
}

/* By ONNX's rules, which are Python's but for a start that lies before the first element of a backward slice. Sets the
 * first position and returns the count. */
static int64_t clip_slice(int64_t size, int64_t *start, int64_t end, int64_t step) {
  if (!size) return *start = 0;
  *start = clamped(*start < 0 ? *start + size : *start, 0, step > 0 ? size : size - 1);
  end = clamped(end < 0 ? end + size : end, step > 0 ? 0 : -1, step > 0 ? size : size - 1);
  int64_t span = step > 0 ? end - *start : *start - end;
  return span > 0 ? (span - 1) / (step > 0 ? step : -step) + 1 : 0;
}

static void slice(import_call *call) {
  const import_value *x = operand(call);
  sn_dims to = value_shape(x), strides = strides_of(to);
  sn_dims starts = as_dims(call, setting(call, 1, "starts")), ends = as_dims(call, setting(call, 2, "ends"));
  sn_dims axes = as_dims(call, setting(call, 3, "axes")), steps = input_dims(call, 4);
  if (!axes.count)
    for (; axes.count < starts.count; axes.count++) axes.at[axes.count] = axes.count;
  if (ends.count != starts.count || axes.count != starts.count || (steps.count && steps.count != starts.count))
    call_fail(call, SN_ERROR_ARGUMENT, "its starts, ends, axes and steps differ in length");
  checked_axes(call, &axes, to.count);
  sn_range ranges[SN_MAX_RANK];
  int64_t offset = 0;
  for (int i = 0; i < axes.count && call_is_sound(call); i++) {
    int axis = (int)axes.at[i];
    int64_t start = starts.at[i], step = steps.count ? clamped(steps.at[i], -to.at[axis] - 1, to.at[axis] + 1) : 1;
    if (!step) {
      call_fail(call, SN_ERROR_ARGUMENT, "a step is 0");
      break;
    }
    int64_t count = to.at[axis] = clip_slice(to.at[axis], &start, ends.at[i], step), stop = start + count * step;
    ranges[i] = count ? (sn_range){axis, start, stop < 0 ? -SN_END : stop, step} : (sn_range){axis, 0, 0, 1};
    offset += count ? start * strides.at[axis] : 0;
    strides.at[axis] *= count > 1 ? step : 0;
  }
  if (call_is_sound(call) && !answered(call, host_view(call, x, to, strides, offset)))
    set_output_tensor(call, 0, sn_slice_axes(as_tensor(call, x), ranges, (size_t)axes.count));
}

static void split(import_call *call) {
  const import_value *x = operand(call), *given = setting(call, 1, "split");
  sn_dims part = value_shape(x), strides = strides_of(part);
  int axis = checked_axis(call, attribute_integer(call, "axis", 0), part.count);
  int64_t count = (int64_t)call->node->output_count, whole = part.at[axis], start = 0;
  import_value sizes = given->kind == VALUE_NONE ? *given : as_host(call, given);
  bool listed = value_count(&sizes) > 0;
  if (!count || (listed ? (int64_t)value_count(&sizes) : attribute_integer(call, "num_outputs", count)) != count)
    call_fail(call, SN_ERROR_ARGUMENT, "the number of parts is not that of its outputs, %" PRId64, count);
  for (int64_t i = 0; i < count && call_is_sound(call); start += part.at[axis], i++) {
    part.at[axis] =
        listed ? value_integer_at(&sizes, (size_t)i) : clamped((whole + count - 1) / count, 0, whole - start);
    if (part.at[axis] < 0 || part.at[axis] > whole - start) {
      start = -1;
      break;
    }
    call->outputs[i] = host_view(call, x, part, strides, start * strides.at[axis]);
    if (call->outputs[i].kind == VALUE_NONE)
      call->outputs[i] = value_of_tensor(sn_slice(as_tensor(call, x), axis, start, start + part.at[axis], 1));
  }
  if (start != whole) call_fail(call, SN_ERROR_SHAPE, "the parts do not add up to the size %" PRId64, whole);
}

static void concat(import_call *call) {
  int64_t given = attribute_integer(call, "axis", 1);
  const import_value *first = operand(call);
  int rank = value_shape(first).count;
  if (value_is_host(first) && given >= -rank && given < rank &&
      answered(call, host_concat(call, checked_axis(call, given, rank))))
    return;
  size_t count = call_input_count(call);
  sn_tensor **parts = (sn_tensor **)call_allocate(call, count, sizeof(sn_tensor *));
  for (size_t i = 0; parts && i < count; i++) parts[i] = input_tensor(call, i);
  if (parts) set_output_tensor(call, 0, sn_cat(parts, count, (int)clamped(given, INT32_MIN, INT32_MAX)));
}

static void gather(import_call *call) {
  const import_value *x = operand(call), *indices = call_input(call, 1);
  int axis = checked_axis(call, attribute_integer(call, "axis", 0), value_shape(x).count);
  if (!call_is_sound(call) || answered(call, host_gather(call, x, axis, indices))) return;
  sn_tensor *from = as_tensor(call, x);
  if (indices->kind == VALUE_NUMBER) {
    set_output_tensor(call, 0, sn_select(from, axis, value_integer_at(indices, 0)));
    return;
  }
  sn_tensor *picked = sn_index_select(from, axis, as_tensor(call, indices));
  set_output_tensor(call, 0, value_shape(indices).count ? picked : sn_squeeze(picked, SN_DIMS(axis)));
}

static void give_cast(import_call *call, sn_dtype dtype) {
  const import_value *x = operand(call);
  if (value_is_host(x) && answered(call, x->dtype == dtype ? *x : host_cast(call, x, dtype))) return;
  set_output_tensor(call, 0, sn_cast(as_tensor(call, x), call_dtype(call, dtype)));
}

static void prepare_cast(import_model *model, import_node *node) { onnx_require_dtype(model, node, "to"); }

static void cast(import_call *call) {
  sn_dtype dtype;
  if (onnx_dtype(attribute_integer(call, "to", 0), &dtype))
    give_cast(call, dtype);
  else
    call_check(call, sn_last_status());
}

static void cast_like(import_call *call) { give_cast(call, value_dtype(call_input(call, 1))); }

/* -1 if there is no such count. */
static int64_t range_length(import_call *call, const import_value *ends) {
  if (sn_dtype_is_float(ends[0].dtype)) {
    host_number span = {.real = as_real(call, &ends[1], 0) - as_real(call, &ends[0], 0)};
    double count = ceil(host_round(span, ends[0].dtype).real / as_real(call, &ends[2], 1));
    return !(fabs(count) < 0x1p62) ? -1 : count < 0 ? 0 : (int64_t)count;
  }
  int64_t start = as_integer(call, &ends[0], 0), limit = as_integer(call, &ends[1], 0),
          step = as_integer(call, &ends[2], 1);
  if (!step) return -1;
  if (step > 0 ? limit <= start : limit >= start) return 0;
  uint64_t span = step > 0 ? (uint64_t)limit - (uint64_t)start : (uint64_t)start - (uint64_t)limit;
  uint64_t count = (span - 1) / (step > 0 ? (uint64_t)step : 0 - (uint64_t)step) + 1;
  return count >> 62 ? -1 : (int64_t)count;
}

static void range(import_call *call) {
  import_value ends[3];
  for (size_t i = 0; i < 3; i++) ends[i] = as_host(call, call_input(call, i));
  int64_t count = range_length(call, ends);
  if (count < 0) call_fail(call, SN_ERROR_ARGUMENT, "its step is 0, or it has too many elements");
  if (!call_is_sound(call)) return;
  sn_dtype dtype = ends[0].dtype;
  if (dtype == SN_I64 && count <= SN_MAX_RANK) {
    int64_t numbers[SN_MAX_RANK];
    for (int64_t i = 0; i < count; i++)
      numbers[i] = i ? numbers[i - 1] + value_integer_at(&ends[2], 0) : value_integer_at(&ends[0], 0);
    call->outputs[0] = call_new_integers(call, numbers, (size_t)count);
    return;
  }
  sn_dtype wide = !sn_dtype_is_float(dtype) ? SN_I64 : call_dtype(call, dtype) == SN_F64 ? SN_F64 : SN_F32;
  sn_tensor *y = sn_arange(call->device, 0, (double)count, 1, wide);
  if (value_real_at(&ends[2], 0) != 1) y = sn_mul(y, sn_cast(sn_reshape(as_tensor(call, &ends[2]), SN_SCALAR), wide));
  if (value_real_at(&ends[0], 0) != 0) y = sn_add(y, sn_cast(sn_reshape(as_tensor(call, &ends[0]), SN_SCALAR), wide));
  set_output_tensor(call, 0, sn_cast(y, call_dtype(call, dtype)));
}

/* A Constant of numbers never becomes a node. The attributes of the casts concern only floats of 8 bits and fewer. */
const onnx_op ONNX_SHAPE_OPS[] = {
    {{"Constant", .run = first_input, .prepare = refuse_constant, .attributes = "value value_string value_strings"},
     1,
     0,
     0},
    {{"Identity", .run = first_input}, 1, 1, 1},
    {{"Shape", .run = shape, .attributes = "start end"}, 1, 1, 1},
    {{"Size", .run = size}, 1, 1, 1},
    {{"Reshape", .run = reshape, .attributes = "allowzero"}, 5, 2, 2},
    {{"Flatten", .run = flatten, .attributes = "axis"}, 1, 1, 1},
    {{"Squeeze", .run = squeeze, .attributes = "axes"}, 1, 1, 2},
    {{"Unsqueeze", .run = unsqueeze, .attributes = "axes"}, 1, 1, 2},
    {{"Transpose", .run = transpose, .attributes = "perm"}, 1, 1, 1},
    {{"Expand", .run = expand}, 8, 2, 2},
    {{"ConstantOfShape", .run = constant_of_shape, .attributes = "value"}, 9, 1, 1},
    {{"Tile", .record = tile}, 6, 2, 2},
    {{"Slice", .run = slice, .attributes = "starts ends axes"}, 1, 1, 5},
    {{"Split", .run = split, .attributes = "axis split num_outputs"}, 2, 1, 2},
    {{"Concat", .run = concat, .attributes = "axis"}, 1, 1, ANY_COUNT},
    {{"Gather", .run = gather, .attributes = "axis"}, 1, 2, 2},
    {{"Cast", .run = cast, .prepare = prepare_cast, .attributes = "to saturate round_mode"}, 6, 1, 1},
    {{"CastLike", .run = cast_like, .attributes = "saturate round_mode"}, 15, 2, 2},
    {{"Range", .run = range, .attributes = "stash_type"}, 11, 3, 3},
    {.op = {NULL}}};
