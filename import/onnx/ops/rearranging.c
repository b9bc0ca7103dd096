/* Padding, triangles, and moving blocks between space and depth. */
#include "support.h"

#include <inttypes.h>

/* With no axes given, all those of `x`. */
static sn_dims listed_axes(import_call *call, const import_value *listed, sn_tensor *x) {
  sn_dims axes = listed->kind == VALUE_NONE ? axes_between(0, sn_rank(x)) : as_dims(call, listed);
  for (int i = 0; i < axes.count; i++) axes.at[i] = checked_axis(call, axes.at[i], sn_rank(x));
  return axes;
}

/* Adds before it cuts, since a cut may reach into what the other end adds. */
static sn_tensor *pad_with_number(sn_tensor *x, sn_dims before, sn_dims after, double value) {
  sn_dims cuts[2] = {before, after}, adds[2] = {before, after};
  bool cutting = false;
  for (int end = 0; end < 2; end++) {
    for (int i = 0; i < before.count; i++) {
      (adds[end].at[i] < 0 ? adds : cuts)[end].at[i] = 0;
      cutting = cutting || cuts[end].at[i] < 0;
    }
  }
  x = sn_pad(x, adds[0], adds[1], SN_PAD_CONSTANT, value);
  return cutting ? sn_pad(x, cuts[0], cuts[1], SN_PAD_CONSTANT, 0) : x;
}

/* A value that is on the device stays there, and may take a gradient. A double might round a large integer. */
static sn_tensor *pad_with_value(import_call *call, sn_tensor *x, sn_dims before, sn_dims after) {
  const import_value *value = call->node->version < 11 ? call_attribute(call, "value") : call_input(call, 2);
  if (value_count(value) == 0) return pad_with_number(x, before, after, 0);
  if (value_is_host(value) && is_float(x)) return pad_with_number(x, before, after, as_real(call, value, 0));
  sn_tensor *inside = pad_with_number(sn_ones(call->device, sn_shape(x), SN_BOOL), before, after, 0);
  sn_tensor *outside = cast_like(sn_reshape(as_tensor(call, value), SN_SCALAR), x);
  return sn_where(inside, pad_with_number(x, before, after, 0), outside);
}

/* Negative pads cut first, and what is left is then continued. It may wrap around any number of times. */
static sn_tensor *continue_axis(import_call *call, sn_tensor *x, int axis, int64_t before, int64_t after,
                                sn_pad_mode mode) {
  if (before < 0 || after < 0) x = sn_slice(x, axis, before < 0 ? -before : 0, after < 0 ? after : SN_END, 1);
  before = before < 0 ? 0 : before;
  after = after < 0 ? 0 : after;
  if (before == 0 && after == 0) return x;
  int64_t size = sn_size(x, axis);
  if (mode == SN_PAD_CIRCULAR && (before > size || after > size)) {
    sn_tensor *places = sn_sub_scalar(positions(call, before + size + after), (double)before);
    return sn_index_select(x, axis, sn_remainder_scalar(places, (double)size));
  }
  sn_dims befores = {sn_rank(x) - axis, {before}}, afters = {sn_rank(x) - axis, {after}};
  return sn_pad(x, befores, afters, mode, 0);
}

static sn_tensor *pad(import_call *call) {
  static const sn_pad_mode MODES[] = {SN_PAD_CONSTANT, SN_PAD_REFLECT, SN_PAD_REPLICATE, SN_PAD_CIRCULAR};
  sn_pad_mode mode = MODES[attribute_choice(call, "mode", "constant reflect edge wrap")];
  sn_tensor *x = input_tensor(call, 0);
  import_value pads = as_host(call, call->node->version < 11 ? call_attribute(call, "pads") : call_input(call, 1));
  sn_dims axes = listed_axes(call, call_input(call, 3), x), before = {sn_rank(x), {0}}, after = before;
  if (value_count(&pads) != 2 * (size_t)axes.count)
    return call_fail(call, SN_ERROR_SHAPE, "there are %zu pads for %d axes", value_count(&pads), axes.count);
  for (int i = 0; i < 2 * axes.count; i++) {
    int64_t count = value_integer_at(&pads, (size_t)i);
    if (count < -INT32_MAX || count > INT32_MAX)
      return call_fail(call, SN_ERROR_ARGUMENT, "a pad of %" PRId64 " is too large", count);
    (i < axes.count ? &before : &after)->at[axes.at[i % axes.count]] = count;
  }
  if (mode == SN_PAD_CONSTANT) return pad_with_value(call, x, before, after);
  for (int axis = 0; axis < before.count; axis++)
    x = continue_axis(call, x, axis, before.at[axis], after.at[axis], mode);
  return x;
}

static sn_tensor *center_crop_pad(import_call *call) {
  sn_tensor *x = input_tensor(call, 0);
  sn_dims sizes = input_dims(call, 1), axes = listed_axes(call, call_attribute(call, "axes"), x);
  sn_dims before = {sn_rank(x), {0}}, after = before;
  if (sizes.count != axes.count)
    return call_fail(call, SN_ERROR_SHAPE, "there are %d sizes for %d axes", sizes.count, axes.count);
  for (int i = 0; i < axes.count; i++) {
    if (sizes.at[i] < 0) return call_fail(call, SN_ERROR_SHAPE, "a size is %" PRId64, sizes.at[i]);
    int64_t growth = sizes.at[i] - sn_size(x, (int)axes.at[i]);
    before.at[axes.at[i]] = growth / 2;
    after.at[axes.at[i]] = growth - growth / 2;
  }
  return sn_pad(x, before, after, SN_PAD_CONSTANT, 0);
}

static sn_tensor *triangle(import_call *call) {
  return (attribute_flag(call, "upper", true) ? sn_triu : sn_tril)(input_tensor(call, 0), input_integer(call, 1, 0));
}

static void prepare_eye(import_model *model, import_node *node) { onnx_require_dtype(model, node, "dtype"); }

static sn_tensor *eye_like(import_call *call) {
  sn_tensor *x = input_tensor(call, 0);
  if (!require_rank(call, x, "the input", 2, 2)) return x;
  sn_tensor *offsets = sn_sub(positions(call, sn_size(x, 1)), sn_unsqueeze(positions(call, sn_size(x, 0)), 1));
  sn_tensor *diagonal = sn_equal_scalar(offsets, (double)attribute_integer(call, "k", 0));
  return sn_cast(diagonal, attribute_dtype(call, "dtype", sn_dtype_of(x)));
}

/* The mode CRD is PyTorch's order, in which a block's elements are neighbouring channels. DCR has them apart. */
static sn_tensor *transpose_channels(sn_tensor *x, int64_t rows, int64_t columns) {
  sn_tensor *table = sn_reshape(x, SN_DIMS(sn_size(x, 0), rows, columns, sn_size(x, 2), sn_size(x, 3)));
  return sn_flatten(sn_transpose(table, 1, 2), 1, 2);
}

static sn_tensor *depth_to_space(import_call *call) {
  sn_tensor *x = input_tensor(call, 0);
  int64_t size = attribute_count(call, "blocksize", 0, 1), area = size * size;
  if (!require_rank(call, x, "the input", 4, 4)) return x;
  if (!attribute_choice(call, "mode", "DCR CRD")) x = transpose_channels(x, area, sn_size(x, 1) / area);
  return sn_pixel_shuffle(x, size);
}

static sn_tensor *space_to_depth(import_call *call) {
  sn_tensor *x = input_tensor(call, 0);
  int64_t size = attribute_count(call, "blocksize", 0, 1);
  if (!require_rank(call, x, "the input", 4, 4)) return x;
  sn_tensor *y = sn_pixel_unshuffle(x, size);
  return attribute_choice(call, "mode", "DCR CRD") ? y : transpose_channels(y, sn_size(x, 1), size * size);
}

const onnx_op ONNX_REARRANGING[] = {
    {{"CenterCropPad", .record = center_crop_pad, .attributes = "axes"}, 18, 2, 2},
    {{"DepthToSpace", .record = depth_to_space, .attributes = "blocksize mode"}, 1, 1, 1},
    {{"EyeLike", .record = eye_like, .attributes = "dtype k", .prepare = prepare_eye}, 9, 1, 1},
    {{"Pad", .record = pad, .attributes = "mode pads value"}, 2, 1, 1},
    {{"Pad", .record = pad, .attributes = "mode"}, 11, 2, 4},
    {{"SpaceToDepth", .record = space_to_depth, .attributes = "blocksize mode"}, 1, 1, 1},
    {{"Trilu", .record = triangle, .attributes = "upper"}, 14, 1, 2},
    END_OF_TABLE};
