/* ATen's ops that rearrange, copy and convert. */
#include "torch/table.h"

#include <inttypes.h>

static sn_tensor *same(sn_tensor *x) { return x; }

/* A buffer's handle stands for each value that is assigned to it, so a copy must be another tensor. */
static sn_tensor *clone(sn_tensor *x) { return sn_is_variable(x) ? sn_mul(x, sn_ones_like(x)) : x; }

static sn_tensor *convert(sn_tensor *x, sn_dtype dtype) { return sn_dtype_of(x) == dtype ? x : sn_cast(x, dtype); }

static sn_tensor *to(import_call *call) {
  sn_tensor *x = input_self(call);
  x = convert(x, input_dtype(call, 1, sn_dtype_of(x)));
  return input_flag(call, 2, aten_variant(call)) ? clone(x) : x;
}

static sn_tensor *cast_like(sn_tensor *x, sn_tensor *like) { return convert(x, sn_dtype_of(like)); }
static sn_tensor *reshape_like(sn_tensor *x, sn_tensor *like) { return sn_reshape(x, sn_shape(like)); }
static sn_tensor *expand_like(sn_tensor *x, sn_tensor *like) { return sn_expand(x, sn_shape(like)); }

static sn_tensor *copy(import_call *call) {
  sn_tensor *x = input_self(call);
  return expand_like(input_as(call, 1, sn_dtype_of(x)), x);
}

static sn_tensor *reshape(import_call *call) { return sn_reshape(input_self(call), input_dims(call, 1)); }
static sn_tensor *expand(import_call *call) { return sn_expand(input_self(call), input_dims(call, 1)); }
static sn_tensor *permute(import_call *call) { return sn_permute(input_self(call), input_dims(call, 1)); }
static sn_tensor *flip(import_call *call) { return sn_flip(input_self(call), input_dims(call, 1)); }
static sn_tensor *tile(import_call *call) { return sn_tile(input_self(call), input_dims(call, 1)); }
static sn_tensor *unsqueeze(import_call *call) { return sn_unsqueeze(input_self(call), input_int(call, 1, 0)); }
static sn_tensor *tril(import_call *call) { return sn_tril(input_self(call), input_integer(call, 1, 0)); }
static sn_tensor *triu(import_call *call) { return sn_triu(input_self(call), input_integer(call, 1, 0)); }
static sn_tensor *diag(import_call *call) { return sn_diag(input_self(call), input_integer(call, 1, 0)); }

static sn_tensor *squeeze(import_call *call) {
  return sn_squeeze(input_self(call), has_input(call, 1) ? input_dims(call, 1) : SN_ALL_AXES);
}

static sn_tensor *flatten(import_call *call) {
  sn_tensor *x = input_self(call);
  return sn_rank(x) ? sn_flatten(x, input_int(call, 1, 0), input_int(call, 2, -1)) : sn_unsqueeze(x, 0);
}

static sn_tensor *unflatten(import_call *call) {
  sn_tensor *x = input_self(call);
  sn_dims old = sn_shape(x), parts = input_dims(call, 2), shape = SN_SCALAR;
  int axis = plain_axis(call, x, input_int(call, 1, 0));
  if (old.count + parts.count - 1 > SN_MAX_RANK)
    return call_fail(call, SN_ERROR_SHAPE, "the result has more than %d axes", SN_MAX_RANK);
  for (int i = 0; i < old.count; i++)
    for (int k = 0; k < (i == axis ? parts.count : 1); k++)
      shape.at[shape.count++] = i == axis ? parts.at[k] : old.at[i];
  return sn_reshape(x, shape);
}

static sn_tensor *transpose(import_call *call) {
  return sn_transpose(input_self(call), input_int(call, 1, 0), input_int(call, 2, 0));
}

static sn_tensor *transpose_last(sn_tensor *x) { return sn_rank(x) < 2 ? x : sn_transpose(x, -2, -1); }

static sn_tensor *reverse_axes(sn_tensor *x) {
  sn_dims order = sn_shape(x);
  for (int i = 0; i < order.count; i++) order.at[i] = order.count - 1 - i;
  return sn_permute(x, order);
}

static sn_tensor *move_axes(import_call *call) {
  sn_tensor *x = input_self(call);
  sn_dims from = input_dims(call, 1), to = input_dims(call, 2), order = sn_shape(x);
  bool moved[SN_MAX_RANK] = {0}, filled[SN_MAX_RANK] = {0};
  if (from.count != to.count) return call_fail(call, SN_ERROR_SHAPE, "the two lists of axes differ in length");
  for (int i = 0; i < from.count; i++) {
    int source = plain_axis(call, x, (int)from.at[i]), place = plain_axis(call, x, (int)to.at[i]);
    order.at[place] = source;
    moved[source] = filled[place] = true;
  }
  for (int place = 0, source = 0; place < order.count; place++) {
    while (source < order.count && moved[source]) source++;
    if (!filled[place]) order.at[place] = source++;
  }
  return sn_permute(x, order);
}

static sn_range slice_range(import_call *call) {
  return (sn_range){input_int(call, 1, 0), input_integer(call, 2, 0), input_integer(call, 3, SN_END),
                    input_integer(call, 4, 1)};
}

static sn_tensor *slice(import_call *call) {
  sn_range range = slice_range(call);
  return sn_slice(input_self(call), range.axis, range.start, range.stop, range.step);
}

static sn_tensor *put_slice(import_call *call) {
  sn_range range = slice_range(call);
  return sn_slice_assign(input_self(call), range.axis, range.start, range.stop, range.step, input_tensor(call, 5));
}

static sn_tensor *select_one(import_call *call) {
  return sn_select(input_self(call), input_int(call, 1, 0), input_integer(call, 2, 0));
}

/* The values are the fourth input. */
static sn_tensor *put_selected(import_call *call) {
  sn_tensor *x = input_self(call);
  int axis = plain_axis(call, x, input_int(call, 1, 0));
  int64_t size = sn_size(x, axis), index = input_integer(call, 2, 0);
  if (index < -size || index >= size) return sn_select(x, axis, index); /* which names the error */
  if (index < 0) index += size;
  return sn_slice_assign(x, axis, index, index + 1, 1, sn_unsqueeze(input_tensor(call, 3), axis));
}

static sn_tensor *narrow(import_call *call) {
  sn_tensor *x = input_self(call);
  int axis = input_int(call, 1, 0);
  int64_t size = sn_size(x, axis), start = input_integer(call, 2, 0), length = input_integer(call, 3, 0);
  if (start < 0) start += size;
  if (start < 0 || length < 0 || length > size - start)
    return call_fail(call, SN_ERROR_SHAPE, "%" PRId64 " elements from %" PRId64 " lie outside an axis of %" PRId64,
                     length, start, size);
  return sn_slice(x, axis, start, start + length, 1);
}

static void require_outputs(import_call *call, int64_t count) {
  if (count != (int64_t)call->node->output_count)
    call_fail(call, SN_ERROR_SHAPE, "it gives %" PRId64 " tensors, but gave %zu when it was exported", count,
              call->node->output_count);
}

/* Sets each output to a part: of `sizes[i]` if they are given, and otherwise of `size`, or what is left. */
static void set_parts(import_call *call, sn_tensor *x, int axis, const int64_t *sizes, int64_t size) {
  size_t count = call->node->output_count;
  sn_tensor **parts = (sn_tensor **)call_allocate(call, count, sizeof(sn_tensor *));
  int64_t *equal = sizes ? NULL : call_allocate(call, count, sizeof *equal), left = sn_size(x, axis);
  if (!parts || !call_is_sound(call)) return;
  for (size_t i = 0; equal && i < count; i++) left -= equal[i] = size < left ? size : left;
  sn_split(x, axis, sizes ? sizes : equal, count, parts);
  for (size_t i = 0; i < count; i++) set_output_tensor(call, i, parts[i]);
}

static int64_t item_at(import_call *call, const import_value *list, size_t index) {
  return list->kind == VALUE_LIST ? as_integer(call, &list->block->items[index], 0) : value_integer_at(list, index);
}

enum { BY_SIZE, BY_COUNT, BY_POSITIONS };

static void split_by_list(import_call *call, sn_tensor *x, int axis, const import_value *list) {
  size_t count = value_count(list);
  bool positions = aten_variant(call) == BY_POSITIONS;
  require_outputs(call, (int64_t)count + positions);
  int64_t *sizes = call_allocate(call, count + 1, sizeof *sizes);
  if (!sizes || !call_is_sound(call)) return;
  for (size_t i = 0; i < count; i++) sizes[i] = item_at(call, list, i);
  sizes[count] = SN_END;
  for (size_t i = 0; positions && i <= count; i++)
    set_output_tensor(call, i, sn_slice(x, axis, i ? sizes[i - 1] : 0, sizes[i], 1));
  if (!positions) set_parts(call, x, axis, sizes, 0);
}

static void split(import_call *call) {
  sn_tensor *x = input_self(call);
  int axis = input_int(call, 2, 0);
  const import_value *how = call_input(call, 1);
  if (how->kind == VALUE_LIST || how->kind == VALUE_ARRAY) {
    split_by_list(call, x, axis, how);
    return;
  }
  int64_t length = sn_size(x, axis), given = input_integer(call, 1, 0);
  if (given < 1) {
    call_fail(call, SN_ERROR_ARGUMENT, "the size or count of the parts is %" PRId64, given);
  } else if (aten_variant(call) == BY_POSITIONS) { /* the first parts are one longer */
    require_outputs(call, given);
    for (int64_t i = 0, start = 0, size; i < given && call_is_sound(call); i++, start += size) {
      size = length / given + (i < length % given);
      set_output_tensor(call, (size_t)i, sn_slice(x, axis, start, start + size, 1));
    }
  } else {
    int64_t size = aten_variant(call) == BY_SIZE || !length ? given : (length - 1) / given + 1;
    if (length) require_outputs(call, (length - 1) / size + 1);
    set_parts(call, x, axis, NULL, size);
  }
}

static void unbind(import_call *call) {
  sn_tensor *x = input_self(call);
  int axis = input_int(call, 1, 0);
  require_outputs(call, sn_size(x, axis));
  set_parts(call, x, axis, NULL, 1);
  for (size_t i = 0; i < call->node->output_count && call_is_sound(call); i++)
    if (wants_output(call, i)) set_output_tensor(call, i, sn_squeeze(call->outputs[i].tensor, SN_DIMS(axis)));
}

static sn_tensor *join(import_call *call) {
  size_t count;
  sn_tensor **parts = as_tensors(call, call_input(call, 0), &count);
  return (aten_variant(call) ? sn_stack : sn_cat)(parts, count, input_int(call, 1, 0));
}

/* The variant is the axis. */
static sn_tensor *join_rows_or_columns(import_call *call) {
  size_t count;
  sn_tensor **parts = as_tensors(call, call_input(call, 0), &count);
  int axis = aten_variant(call);
  for (size_t i = 0; i < count; i++)
    for (int rank = sn_rank(parts[i]); rank < (axis ? 1 : 2); rank++) parts[i] = sn_unsqueeze(parts[i], 0);
  return sn_cat(parts, count, count && sn_rank(parts[0]) > 1 ? axis : 0);
}

static sn_tensor *roll(import_call *call) {
  sn_tensor *x = input_self(call);
  sn_dims shifts = input_dims(call, 1), axes = input_dims(call, 2);
  if (!axes.count) return reshape_like(sn_roll(sn_reshape(x, SN_DIMS(-1)), 0, shifts.at[0]), x);
  for (int i = 0; i < axes.count; i++) x = sn_roll(x, (int)axes.at[i], shifts.at[i]);
  return x;
}

static sn_tensor *repeat_each(import_call *call) {
  sn_tensor *x = has_input(call, 2) ? input_self(call) : sn_reshape(input_self(call), SN_DIMS(-1));
  if (call_input(call, 1)->kind == VALUE_NUMBER) return sn_repeat(x, input_int(call, 2, 0), input_integer(call, 1, 1));
  return sn_repeat_interleave(x, input_int(call, 2, 0), input_tensor(call, 1), input_integer(call, 3, -1));
}

/* PyTorch lists a pair for each axis, from the last back. The variant is the mode of an op that has only one. */
static sn_tensor *pad(import_call *call) {
  import_value pairs =
      call_input(call, 1)->kind == VALUE_LIST ? *call_input(call, 1) : as_host(call, call_input(call, 1));
  size_t count = value_count(&pairs) / 2;
  if (value_count(&pairs) % 2 || count > SN_MAX_RANK)
    return call_fail(call, SN_ERROR_SHAPE, "the paddings are not up to %d pairs", SN_MAX_RANK);
  sn_dims before = {(int)count, {0}}, after = before;
  for (size_t i = 0; i < count; i++) {
    before.at[count - 1 - i] = item_at(call, &pairs, 2 * i);
    after.at[count - 1 - i] = item_at(call, &pairs, 2 * i + 1);
  }
  int mode = has_input(call, 3) ? input_choice(call, 3, "constant reflect replicate circular") : aten_variant(call);
  return sn_pad(input_self(call), before, after, (sn_pad_mode)mode, input_real(call, 2, 0));
}

static sn_tensor *diagonal(import_call *call) {
  return sn_diagonal(input_self(call), input_int(call, 2, 0), input_int(call, 3, 1), input_integer(call, 1, 0));
}

static sn_tensor *diag_embed(import_call *call) { return sn_diag_embed(input_self(call), input_integer(call, 1, 0)); }

static sn_tensor *unfold(import_call *call) {
  return sn_unfold(input_self(call), input_int(call, 1, 0), input_integer(call, 2, 1), input_integer(call, 3, 1));
}

static void meshgrid(import_call *call) {
  size_t count;
  sn_tensor **vectors = as_tensors(call, call_input(call, 0), &count), *grids[SN_MAX_RANK];
  bool swapped = input_choice(call, 1, "ij xy") && count > 1;
  require_outputs(call, (int64_t)count);
  if (count > SN_MAX_RANK) call_fail(call, SN_ERROR_SHAPE, "the grids have more than %d axes", SN_MAX_RANK);
  if (!call_is_sound(call)) return;
  sn_meshgrid(vectors, count, grids);
  for (size_t i = 0; i < count; i++) set_output_tensor(call, i, swapped ? sn_transpose(grids[i], 0, 1) : grids[i]);
}

static void broadcast_tensors(import_call *call) {
  size_t count;
  sn_tensor **tensors = as_tensors(call, call_input(call, 0), &count),
            *all = sn_zeros(call->device, SN_SCALAR, SN_BOOL);
  for (size_t i = 0; i < count; i++) all = sn_logical_or(all, tensors[i]); /* never computed: it gives the shape */
  call_check(call, sn_check(all));
  for (size_t i = 0; i < count; i++) set_output_tensor(call, i, expand_like(tensors[i], all));
}

static sn_tensor *positions(sn_tensor *x) {
  return reshape_like(sn_arange(sn_device_of(x), 0, (double)sn_element_count(x), 1, SN_I64), x);
}

static sn_tensor *as_strided(import_call *call) {
  sn_dims sizes = input_dims(call, 1), strides = input_dims(call, 2);
  sn_tensor *places = sn_full(call->device, SN_SCALAR, input_real(call, 3, 0), SN_I64);
  bool valid = sizes.count == strides.count && input_integer(call, 3, 0) >= 0;
  for (int i = 0; valid && i < sizes.count; i++) {
    valid = sizes.at[i] >= 0 && strides.at[i] >= 0;
    sn_tensor *steps = sn_arange(call->device, 0, (double)sizes.at[i], 1, SN_I64);
    places = sn_add(sn_unsqueeze(places, i), sn_mul_scalar(steps, (double)strides.at[i]));
  }
  if (!valid) return call_fail(call, SN_ERROR_SHAPE, "it needs a stride for each size, and none may be negative");
  sn_tensor *elements = sn_reshape(input_self(call), SN_DIMS(-1));
  return sn_reshape(sn_index_select(elements, 0, sn_reshape(places, SN_DIMS(-1))), sizes);
}

static sn_tensor *put(import_call *call) {
  sn_tensor *x = input_self(call), *values = sn_reshape(cast_like(input_tensor(call, 2), x), SN_DIMS(-1));
  return reshape_like(
      sn_index_assign(sn_reshape(x, SN_DIMS(-1)), 0, sn_reshape(input_tensor(call, 1), SN_DIMS(-1)), values), x);
}

/* It subtracts a zero that has the old tensor's gradient. */
static sn_tensor *unseen_write(sn_tensor *new, sn_tensor *old) {
  if (!sn_requires_grad(old)) return sn_detach(new);
  sn_tensor *finite = sn_where(sn_isfinite(old), old, sn_zeros_like(old));
  return sn_sub(sn_detach(new), sn_cast(sn_sub(sn_detach(finite), finite), sn_dtype_of(new)));
}

const import_op UNSEEN_WRITE_OP = {"copy", .binary = unseen_write};
const import_op POSITIONS_OP = {"positions", .unary = positions};
const import_op PUT_OP = {"put", .record = put};
const import_op PUT_SLICE_OP = {"slice_scatter", .record = put_slice};
const import_op PUT_SELECTED_OP = {"select_scatter", .record = put_selected};
const import_op RESHAPE_LIKE_OP = {"reshape_as", .binary = reshape_like};
const import_op CAST_LIKE_OP = {"type_as", .binary = cast_like};
const import_op DETACH_OP = {"detach", .unary = sn_detach};

#define PAD(NAME, MODE)                                                                                                \
  { .op = {NAME, .record = pad, .variant = (MODE)}, NULL, "self pad|padding value mode" }

/* clang-format off */
const aten_op ATEN_SHAPE[] = {
    {.op = {"alias", .unary = same}, .sharing = VIEWS_RESHAPED},
    {.op = {"lift_fresh", .unary = same}},
    {.op = {"lift_fresh_copy", .unary = same}},
    {.op = {"resolve_conj", .unary = same}, .sharing = VIEWS_RESHAPED},
    {.op = {"resolve_neg", .unary = same}, .sharing = VIEWS_RESHAPED},
    {.op = {"detach", .unary = sn_detach}, .sharing = VIEWS_RESHAPED},
    {.op = {"contiguous", .unary = same}, .sharing = KEEPS_OR_COPIES},
    {.op = {"clone", .unary = clone}},
    {.op = {"to", .record = to}, "dtype device dtype_layout", "self dtype copy", KEEPS_OR_COPIES},
    {.op = {"_to_copy", .record = to, .variant = true}, NULL, "self dtype"},
    {.op = {"to", .binary = cast_like}, "other", "self other", KEEPS_OR_COPIES},
    {.op = {"type_as", .binary = cast_like}, NULL, "self other", KEEPS_OR_COPIES},
    {.op = {"copy", .record = copy}, NULL, "self src"},
    {.op = {"view", .record = reshape}, NULL, "self size", VIEWS_RESHAPED},
    {.op = {"_unsafe_view", .record = reshape}, NULL, "self size", VIEWS_RESHAPED},
    {.op = {"reshape", .record = reshape}, NULL, "self shape", RESHAPES_OR_COPIES},
    {.op = {"view_as", .binary = reshape_like}, NULL, "self other", VIEWS_RESHAPED},
    {.op = {"reshape_as", .binary = reshape_like}, NULL, "self other", RESHAPES_OR_COPIES},
    {.op = {"flatten", .record = flatten}, "using_ints", "self start_dim end_dim", RESHAPES_OR_COPIES},
    {.op = {"ravel", .record = flatten}, .sharing = RESHAPES_OR_COPIES},
    {.op = {"unflatten", .record = unflatten}, "int", "self dim sizes", VIEWS_RESHAPED},
    {.op = {"squeeze", .record = squeeze}, "default dim dims", "self dim", VIEWS_RESHAPED},
    {.op = {"unsqueeze", .record = unsqueeze}, NULL, "self dim", VIEWS_RESHAPED},
    {.op = {"expand", .record = expand}, NULL, "self size", VIEWS},
    {.op = {"broadcast_to", .record = expand}, NULL, "self size", VIEWS},
    {.op = {"expand_as", .binary = expand_like}, NULL, "self other", VIEWS},
    {.op = {"permute", .record = permute}, NULL, "self dims", VIEWS},
    {.op = {"transpose", .record = transpose}, "int", "self dim0 dim1", VIEWS},
    {.op = {"swapaxes", .record = transpose}, NULL, "self axis0 axis1", VIEWS},
    {.op = {"swapdims", .record = transpose}, NULL, "self dim0 dim1", VIEWS},
    {.op = {"t", .unary = transpose_last}, .sharing = VIEWS},
    {.op = {"mT", .unary = transpose_last}, .sharing = VIEWS},
    {.op = {"numpy_T", .unary = reverse_axes}, .sharing = VIEWS},
    {.op = {"movedim", .record = move_axes}, "int intlist", "self source destination", VIEWS},
    {.op = {"moveaxis", .record = move_axes}, "int intlist", "self source destination", VIEWS},
    {.op = {"slice", .record = slice}, "Tensor", "self dim start end step", VIEWS_SLICE},
    {.op = {"select", .record = select_one}, "int", "self dim index", VIEWS_SELECTED},
    {.op = {"slice_scatter", .record = put_slice}, NULL, "self dim start end step src"},
    {.op = {"select_scatter", .record = put_selected}, NULL, "self dim index src"},
    {.op = {"narrow", .record = narrow}, "default Tensor", "self dim start length", VIEWS},
    {.op = {"split", .run = split, .variant = BY_SIZE}, "Tensor sizes", "self split_size dim", VIEWS},
    {.op = {"split_with_sizes", .run = split, .variant = BY_SIZE}, NULL, "self split_sizes dim", VIEWS},
    {.op = {"chunk", .run = split, .variant = BY_COUNT}, NULL, "self chunks dim", VIEWS},
    {.op = {"unsafe_chunk", .run = split, .variant = BY_COUNT}, NULL, "self chunks dim", VIEWS},
    {.op = {"tensor_split", .run = split, .variant = BY_POSITIONS}, "sections indices", "self sections|indices dim", VIEWS},
    {.op = {"unbind", .run = unbind}, "int", "self dim", VIEWS},
    {.op = {"diagonal", .record = diagonal}, NULL, "self offset dim1 dim2", VIEWS},
    {.op = {"unfold", .record = unfold}, NULL, "self dimension size step", VIEWS},
    {.op = {"as_strided", .record = as_strided}, NULL, "self size stride storage_offset", VIEWS_STORAGE},
    {.op = {"cat", .record = join}, NULL, "tensors dim"},
    {.op = {"concat", .record = join}, NULL, "tensors dim"},
    {.op = {"concatenate", .record = join}, NULL, "tensors dim"},
    {.op = {"stack", .record = join, .variant = true}, NULL, "tensors dim"},
    {.op = {"vstack", .record = join_rows_or_columns, .variant = 0}, NULL, "tensors"},
    {.op = {"hstack", .record = join_rows_or_columns, .variant = 1}, NULL, "tensors"},
    {.op = {"flip", .record = flip}, NULL, "self dims"},
    {.op = {"roll", .record = roll}, NULL, "self shifts dims"},
    {.op = {"repeat", .record = tile}, NULL, "self repeats"},
    {.op = {"tile", .record = tile}, NULL, "self dims"},
    {.op = {"repeat_interleave", .record = repeat_each}, "self_int self_Tensor", "self repeats dim output_size"},
    {.op = {"tril", .record = tril}, NULL, "self diagonal"},
    {.op = {"triu", .record = triu}, NULL, "self diagonal"},
    {.op = {"diag", .record = diag}, NULL, "self diagonal"},
    {.op = {"diag_embed", .record = diag_embed}, NULL, "self offset"},
    {.op = {"meshgrid", .run = meshgrid}, "default indexing", "tensors indexing", VIEWS_ITEMS},
    {.op = {"broadcast_tensors", .run = broadcast_tensors}, NULL, "tensors", VIEWS_ITEMS},
    PAD("pad", SN_PAD_CONSTANT), PAD("constant_pad_nd", SN_PAD_CONSTANT),
    PAD("reflection_pad1d", SN_PAD_REFLECT), PAD("reflection_pad2d", SN_PAD_REFLECT),
    PAD("replication_pad1d", SN_PAD_REPLICATE), PAD("replication_pad2d", SN_PAD_REPLICATE),
    {.op = {NULL}}};
/* clang-format on */
