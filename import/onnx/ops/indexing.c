/* Reading and writing at indices, and finding them. */
#include "support.h"

#include <inttypes.h>
#include <stdlib.h>

static sn_tensor *gather_elements(import_call *call) {
  return sn_gather(input_tensor(call, 0), attribute_axis(call, 0), input_tensor(call, 1));
}

/* The elements of `x` at the coordinates in the last axis of `indices`. The first `batch` axes of the two go together.
 */
static sn_tensor *at_coordinates(import_call *call, sn_tensor *x, sn_tensor *indices, int batch) {
  int rank = sn_rank(indices) - 1;
  int64_t length = sn_size(indices, -1);
  if (batch > rank || length < 1 || length > sn_rank(x) - batch)
    return call_fail(call, SN_ERROR_SHAPE, "coordinates of length %" PRId64 " after %d batch axes cannot index %d axes",
                     length, batch, sn_rank(x));
  sn_tensor *coordinates[SN_MAX_RANK];
  for (int i = 0; i < batch; i++) coordinates[i] = along_axis(positions(call, sn_size(x, i)), i, rank);
  for (int i = 0; i < length; i++) coordinates[batch + i] = sn_select(sn_cast(indices, SN_I64), -1, i);
  return sn_index(x, coordinates, (size_t)(batch + length));
}

static sn_tensor *gather_nd(import_call *call) {
  return at_coordinates(call, input_tensor(call, 0), input_tensor(call, 1),
                        (int)attribute_count(call, "batch_dims", 0, 0));
}

enum { REPLACE, ADD, MULTIPLY, MAXIMUM, MINIMUM, MEAN };
static const sn_aggregation AGGREGATIONS[] = {[MULTIPLY] = SN_AGGREGATE_PROD,
                                              [MAXIMUM] = SN_AGGREGATE_MAX,
                                              [MINIMUM] = SN_AGGREGATE_MIN,
                                              [MEAN] = SN_AGGREGATE_MEAN};

static int scatter_kind(import_call *call) { return attribute_choice(call, "reduction", "none add mul max min mean"); }

static sn_tensor *scatter_elements(import_call *call) {
  sn_tensor *x = input_tensor(call, 0), *indices = input_tensor(call, 1), *updates = input_tensor(call, 2);
  int axis = attribute_axis(call, 0), kind = scatter_kind(call);
  if (kind <= ADD) return (kind == ADD ? sn_scatter_add : sn_scatter)(x, axis, indices, updates);
  return sn_scatter_reduce(x, axis, indices, updates, AGGREGATIONS[kind], true);
}

/* Merges the indexed axes. Looking the coordinates up in a table of the merged positions checks each of them. */
static sn_tensor *scatter_nd(import_call *call) {
  sn_tensor *x = input_tensor(call, 0), *indices = input_tensor(call, 1), *updates = input_tensor(call, 2);
  int kind = scatter_kind(call);
  sn_dims indexed = sn_shape(x);
  if (sn_size(indices, -1) < indexed.count) indexed.count = (int)sn_size(indices, -1);
  sn_tensor *rows = sn_flatten(x, 0, indexed.count - 1), *y;
  sn_tensor *places = at_coordinates(call, sn_reshape(positions(call, sn_size(rows, 0)), indexed), indices, 0);
  if (kind <= ADD)
    y = (kind == ADD ? sn_index_add : sn_index_assign)(rows, 0, places, updates);
  else
    y = sn_index_reduce(rows, 0, places, updates, AGGREGATIONS[kind], true);
  return sn_reshape(y, sn_shape(x));
}

/* Writes each row's update into its cache, from that row's own position on. */
static sn_tensor *tensor_scatter(import_call *call) {
  sn_tensor *cache = input_tensor(call, 0), *update = input_tensor(call, 1);
  int axis = attribute_axis(call, -2), rank = sn_rank(cache);
  sn_tensor *places = along_axis(positions(call, sn_size(update, axis)), axis, rank);
  if (has_input(call, 2)) places = sn_add(places, along_axis(input_tensor(call, 2), 0, rank));
  if (attribute_choice(call, "mode", "linear circular"))
    places = sn_remainder_scalar(places, (double)sn_size(cache, axis));
  return sn_scatter(cache, axis, sn_expand(places, sn_shape(update)), update);
}

static sn_tensor *reverse_sequence(import_call *call) {
  sn_tensor *x = input_tensor(call, 0);
  int rank = sn_rank(x), time = checked_axis(call, attribute_integer(call, "time_axis", 0), rank);
  int batch = checked_axis(call, attribute_integer(call, "batch_axis", 1), rank);
  sn_tensor *steps = along_axis(positions(call, sn_size(x, time)), time, rank);
  sn_tensor *last = sn_sub_scalar(along_axis(input_tensor(call, 1), batch, rank), 1);
  return sn_gather(x, time, sn_expand(sn_where(sn_greater(steps, last), steps, sn_sub(last, steps)), sn_shape(x)));
}

static sn_tensor *as_vector(sn_tensor *x) { return sn_reshape(x, SN_DIMS(sn_element_count(x))); }

static sn_tensor *compress(import_call *call) {
  sn_tensor *x = input_tensor(call, 0), *chosen = as_vector(sn_nonzero(as_vector(input_tensor(call, 1))));
  if (!has_attribute(call, "axis")) return sn_index_select(as_vector(x), 0, chosen);
  return sn_index_select(x, attribute_axis(call, 0), chosen);
}

static sn_tensor *nonzero(sn_tensor *x) { return sn_transpose(sn_nonzero(x), 0, 1); }

/* An index out of range gives only the value for "off". */
static sn_tensor *one_hot(import_call *call) {
  sn_tensor *indices = sn_cast(input_tensor(call, 0), SN_I64), *values = input_tensor(call, 2);
  int64_t depth = input_integer(call, 1, 0);
  int rank = sn_rank(indices) + 1, axis = checked_axis(call, attribute_integer(call, "axis", -1), rank);
  if (!require_rank(call, indices, "indices", 0, SN_MAX_RANK - 1)) return indices;
  if (call->node->version >= 11)
    indices = sn_where(sn_less_scalar(indices, 0), sn_add_scalar(indices, (double)depth), indices);
  sn_tensor *on = sn_equal(sn_unsqueeze(indices, axis), along_axis(positions(call, depth), axis, rank));
  return sn_where(on, sn_select(values, 0, 1), sn_select(values, 0, 0));
}

/* One position of the axis that Unique works on. Its elements are given by their ranks among all those of the input. */
typedef struct {
  const int64_t *ranks;
  int64_t width, position;
} slice;

static int compare_elements(const slice *a, const slice *b) {
  for (int64_t i = 0; i < a->width; i++)
    if (a->ranks[i] != b->ranks[i]) return a->ranks[i] < b->ranks[i] ? -1 : 1;
  return 0;
}

static int compare_slices(const void *left, const void *right) {
  const slice *a = left, *b = right;
  int order = compare_elements(a, b);
  return order ? order : (a->position > b->position) - (a->position < b->position);
}

/* Numbers the distinct slices along axis 0 in ascending order, and gives each slice's number. */
static sn_tensor *number_slices(import_call *call, sn_tensor *x) {
  sn_tensor *inverse;
  sn_unique(x, &inverse, NULL);
  if (sn_rank(x) == 1) return inverse;
  size_t count = (size_t)sn_size(x, 0), elements = (size_t)sn_element_count(x), width = count ? elements / count : 0;
  int64_t *ranks = call_allocate(call, elements, sizeof *ranks), *numbers = call_allocate(call, count, sizeof *numbers);
  slice *slices = call_allocate(call, count, sizeof *slices);
  if (!ranks || !numbers || !slices || sn_read(inverse, ranks, elements, SN_I64) != SN_OK)
    return sn_last_error_tensor();
  for (size_t i = 0; i < count; i++) slices[i] = (slice){ranks + i * width, (int64_t)width, (int64_t)i};
  qsort(slices, count, sizeof *slices, compare_slices);
  for (size_t i = 1; i < count; i++)
    numbers[slices[i].position] = numbers[slices[i - 1].position] + (compare_elements(&slices[i - 1], &slices[i]) != 0);
  return sn_from_data(call->device, numbers, SN_DIMS((int64_t)count), SN_I64);
}

static sn_tensor *unique(import_call *call) {
  bool whole = !has_attribute(call, "axis");
  sn_tensor *x = whole ? as_vector(input_tensor(call, 0)) : input_tensor(call, 0);
  int axis = whole ? 0 : attribute_axis(call, 0);
  sn_tensor *inverse = number_slices(call, sn_move_axis(x, axis, 0)), *counts = sn_bincount(inverse, NULL, -1);
  sn_tensor *firsts =
      sn_segment_reduce(positions(call, sn_size(x, axis)), 0, inverse, sn_size(counts, 0), SN_AGGREGATE_MIN);
  if (!attribute_flag(call, "sorted", true)) {
    sn_tensor *order;
    firsts = sn_sort_with_indices(firsts, 0, false, &order);
    counts = sn_index_select(counts, 0, order);
    inverse = sn_index_select(sn_argsort(order, 0, false), 0, inverse);
  }
  set_output_tensor(call, 1, firsts);
  set_output_tensor(call, 2, inverse);
  set_output_tensor(call, 3, counts);
  return sn_index_select(x, axis, firsts);
}

const onnx_op ONNX_INDEXING[] = {
    {{"Compress", .record = compress, .attributes = "axis"}, 9, 2, 2},
    {{"GatherElements", .record = gather_elements, .attributes = "axis"}, 11, 2, 2},
    {{"GatherND", .record = gather_nd, .attributes = "batch_dims"}, 11, 2, 2},
    {{"NonZero", .unary = nonzero}, 9, 1, 1},
    {{"OneHot", .record = one_hot, .attributes = "axis"}, 9, 3, 3},
    {{"ReverseSequence", .record = reverse_sequence, .attributes = "batch_axis time_axis"}, 10, 2, 2},
    {{"Scatter", .record = scatter_elements, .attributes = "axis"}, 9, 3, 3},
    {{"ScatterElements", .record = scatter_elements, .attributes = "axis reduction"}, 11, 3, 3},
    {{"ScatterND", .record = scatter_nd, .attributes = "reduction"}, 11, 3, 3},
    {{"TensorScatter", .record = tensor_scatter, .attributes = "axis mode"}, 24, 2, 3},
    {{"Unique", .record = unique, .attributes = "axis sorted"}, 11, 1, 1},
    END_OF_TABLE};
