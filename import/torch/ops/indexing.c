/* ATen's ops that index, scatter, sort and search. */
#include "torch/table.h"

static sn_tensor *flat(sn_tensor *x) { return sn_reshape(x, SN_DIMS(-1)); }

static sn_tensor *index_by(import_call *call) {
  size_t count;
  sn_tensor **indices = as_tensors(call, call_input(call, 1), &count);
  return sn_index(input_self(call), indices, count);
}

static sn_tensor *index_put(import_call *call) {
  size_t count;
  sn_tensor *x = input_self(call), **indices = as_tensors(call, call_input(call, 1), &count);
  return sn_index_put(x, indices, count, input_as(call, 2, sn_dtype_of(x)), input_flag(call, 3, false));
}

static sn_tensor *index_select(import_call *call) {
  return sn_index_select(input_self(call), input_int(call, 1, 0), input_tensor(call, 2));
}

static sn_tensor *gather(import_call *call) {
  return sn_gather(input_self(call), input_int(call, 1, 0), input_tensor(call, 2));
}

static sn_tensor *take(sn_tensor *x, sn_tensor *index) {
  return sn_reshape(sn_index_select(flat(x), 0, index), sn_shape(index));
}

/* As gather, but the two broadcast along the other axes. */
static sn_tensor *take_along(import_call *call) {
  sn_tensor *x = input_self(call), *index = input_tensor(call, 1);
  if (!has_input(call, 2)) return take(x, flat(index));
  int axis = plain_axis(call, x, input_int(call, 2, 0));
  sn_dims of_x = sn_shape(x), of_index = sn_shape(index);
  for (int i = 0; i < of_x.count && i < of_index.count; i++)
    if (i != axis) of_x.at[i] = of_index.at[i] = of_x.at[i] == 1 ? of_index.at[i] : of_x.at[i];
  return sn_gather(sn_expand(x, of_x), axis, sn_expand(index, of_index));
}

typedef enum { SCATTER, SCATTER_ADD, INDEX_ASSIGN, INDEX_ADD } writing;

static sn_tensor *write_along(import_call *call) {
  static sn_tensor *(*const WRITES[])(sn_tensor *, int, sn_tensor *, sn_tensor *) = {sn_scatter, sn_scatter_add,
                                                                                     sn_index_assign, sn_index_add};
  sn_tensor *x = input_self(call), *values = input_as(call, 3, sn_dtype_of(x));
  if (input_real(call, 4, 1) != 1) values = sn_mul_scalar(values, input_real(call, 4, 1));
  return WRITES[aten_variant(call)](x, input_int(call, 1, 0), input_tensor(call, 2), values);
}

static sn_tensor *reduce_along(import_call *call) {
  sn_aggregation how = (sn_aggregation)input_choice(call, 4, "sum mean prod amax amin");
  return (aten_variant(call) ? sn_index_reduce : sn_scatter_reduce)(input_self(call), input_int(call, 1, 0),
                                                                    input_tensor(call, 2), input_tensor(call, 3), how,
                                                                    input_flag(call, 5, true));
}

/* Each place of the mask takes the next element of the source. Counting them keeps the mask on the device. */
static sn_tensor *masked_scatter(import_call *call) {
  sn_tensor *x = input_self(call), *mask = sn_expand(input_tensor(call, 1), sn_shape(x)),
            *source = input_tensor(call, 2);
  if (!sn_element_count(source)) return sn_require(x, sn_logical_not(mask), "masked_scatter: the source is empty");
  sn_tensor *before = sn_reshape(sn_cumsum(flat(mask), 0, false, false), sn_shape(x));
  return sn_where(mask, take(source, sn_mul(before, mask)), x);
}

static void nonzero_by_axis(import_call *call) {
  sn_tensor *places = sn_nonzero(input_self(call));
  for (size_t i = 0; i < call->node->output_count; i++) set_output_tensor(call, i, sn_select(places, 1, (int64_t)i));
}

static sn_tensor *sort(import_call *call) {
  return sn_sort_with_indices(input_self(call), input_int(call, 1, -1), input_flag(call, 2, false),
                              second_output(call));
}

static sn_tensor *argsort(import_call *call) {
  return sn_argsort(input_self(call), input_int(call, 1, -1), input_flag(call, 2, false));
}

static sn_tensor *topk(import_call *call) {
  return sn_topk(input_self(call), input_int(call, 2, -1), input_integer(call, 1, 1), input_flag(call, 3, true),
                 second_output(call));
}

static sn_tensor *search(import_call *call) {
  sn_tensor *sorted = input_tensor(call, 1);
  bool right = input_flag(call, 3, false) || input_choice(call, 4, "left right");
  sn_tensor *places = sn_searchsorted(sorted, input_beside(call, 0, sorted), right);
  return input_flag(call, 2, false) ? sn_cast(places, SN_I32) : places;
}

static sn_tensor *is_in(import_call *call) {
  sn_tensor *x = input_self(call), *found = sn_isin(x, input_beside(call, 1, x));
  return input_flag(call, 2, false) ? sn_logical_not(found) : found;
}

static sn_tensor *bincount(import_call *call) {
  sn_tensor *counts = sn_bincount(input_self(call), optional_tensor(call, 1), -1);
  int64_t least = input_integer(call, 2, 0), length = sn_size(counts, 0);
  return least > length ? sn_pad(counts, SN_DIMS(0), SN_DIMS(least - length), SN_PAD_CONSTANT, 0) : counts;
}

/* Bins of one width, of which the last also holds the upper end. */
static sn_tensor *histogram(import_call *call) {
  sn_tensor *given = input_self(call), *x = sn_cast(given, sn_dtype_of(given) == SN_F64 ? SN_F64 : SN_F32);
  double bins = (double)input_integer(call, 1, 100), low = input_real(call, 2, 0), high = input_real(call, 3, 0);
  if (!(low < high)) return call_fail(call, SN_ERROR_UNSUPPORTED, "it needs a min below its max");
  sn_tensor *inside = sn_logical_and(sn_greater_equal_scalar(x, low), sn_less_equal_scalar(x, high));
  sn_tensor *bin =
      sn_cast(sn_clamp(sn_div_scalar(sn_mul_scalar(sn_sub_scalar(x, low), bins), high - low), 0, bins - 1), SN_I64);
  return sn_cast(sn_bincount(bin, sn_cast(inside, SN_I64), input_integer(call, 1, 100)), sn_dtype_of(given));
}

/* clang-format off */
const aten_op ATEN_INDEXING[] = {
    {.op = {"index", .record = index_by}, "Tensor", "self indices"},
    {.op = {"_unsafe_index", .record = index_by}, "Tensor", "self indices"},
    {.op = {"index_put", .record = index_put}, NULL, "self indices values accumulate"},
    {.op = {"index_select", .record = index_select}, NULL, "self dim index"},
    {.op = {"gather", .record = gather}, NULL, "self dim index"},
    {.op = {"take", .binary = take}, NULL, "self index"},
    {.op = {"take_along_dim", .record = take_along}, NULL, "self indices dim"},
    {.op = {"scatter", .record = write_along, .variant = SCATTER}, "src value", "self dim index src|value"},
    {.op = {"scatter_add", .record = write_along, .variant = SCATTER_ADD}, NULL, "self dim index src"},
    {.op = {"index_copy", .record = write_along, .variant = INDEX_ASSIGN}, NULL, "self dim index source"},
    {.op = {"index_fill", .record = write_along, .variant = INDEX_ASSIGN}, "int_Scalar int_Tensor", "self dim index value"},
    {.op = {"index_add", .record = write_along, .variant = INDEX_ADD}, NULL, "self dim index source alpha"},
    {.op = {"scatter_reduce", .record = reduce_along}, "two", "self dim index src reduce include_self"},
    {.op = {"index_reduce", .record = reduce_along, .variant = true}, NULL, "self dim index source reduce include_self"},
    {.op = {"masked_scatter", .record = masked_scatter}, NULL, "self mask source"},
    {.op = {"masked_select", .binary = sn_masked_select}, NULL, "self mask"},
    {.op = {"nonzero", .unary = sn_nonzero}},
    {.op = {"nonzero_numpy", .run = nonzero_by_axis}},
    {.op = {"where", .run = nonzero_by_axis}, NULL, "condition"},
    {.op = {"sort", .record = sort}, "default stable", "self dim descending stable"},
    {.op = {"argsort", .record = argsort}, "default stable", "self dim descending stable"},
    {.op = {"topk", .record = topk}, NULL, "self k dim largest sorted"},
    {.op = {"searchsorted", .record = search}, "Tensor Scalar", "self sorted_sequence out_int32 right side"},
    {.op = {"bucketize", .record = search}, "Tensor Scalar", "self boundaries out_int32 right"},
    {.op = {"isin", .record = is_in}, "Tensor_Tensor Tensor_Scalar", "elements test_elements|test_element invert assume_unique"},
    {.op = {"bincount", .record = bincount}, NULL, "self weights minlength"},
    {.op = {"histc", .record = histogram}, NULL, "self bins min max"},
    {.op = {NULL}}};
/* clang-format on */
