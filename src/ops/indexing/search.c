/* Binary search in sorted rows, and the ops that count with it or with a sort. */
#include "ops/elementwise/formula.h"
#include "ops/reduction/reduce.h"

static sn_tensor *flat(sn_tensor *x) { return as_shape(x, SN_DIMS(sn_element_count(x))); }

/* In the order of a sort, where NaN is last. */
static sn_tensor *comes_before(sn_tensor *a, sn_tensor *b) {
  if (!dtype_is_float(sn_dtype_of(a))) return sn_less(a, b);
  return sn_logical_not(sn_logical_or(sn_greater_equal(a, b), sn_isnan(a)));
}

/* Both have one dtype, and the same axes but for the last. The answer stays within `left` places from `start`, and each
 * step halves that whatever it finds, so all values take the same steps and no probe is out of range. */
static sn_tensor *search_rows(sn_tensor *sorted, sn_tensor *values, bool right) {
  if (tensor_failed(sorted) || tensor_failed(values)) return tensor_failed(sorted) ? sorted : values;
  int axis = sn_rank(sorted) - 1;
  int64_t size = sn_size(sorted, axis);
  sn_tensor *start = sn_zeros(sn_device_of(values), sn_shape(values), index_dtype(size));
  for (int64_t left = size; left > 0; left /= 2) {
    int64_t step = left - left / 2;
    sn_tensor *probe = record_gather(sorted, axis, plus(start, (double)(step - 1)));
    sn_tensor *passed = right ? sn_logical_not(comes_before(values, probe)) : comes_before(probe, values);
    start = apply_where(passed, plus(start, (double)step), start);
  }
  return record_bounds(as_dtype(start, SN_I64), 0, size);
}

/* The first two inputs are compared. One of rank 0 counts as much as any other, so that it is not rounded or wrapped.
 */
static bool begin_comparing(op_call *call, sn_dtype *dtype) {
  if (!op_begin(call)) return false;
  sn_tensor *a = flat(call->inputs[0]), *b = flat(call->inputs[1]);
  return sn_check(a) == SN_OK && sn_check(b) == SN_OK && check_promotion(call->name, TENSORS(a, b), dtype);
}

static sn_tensor *comparable(sn_tensor *x, sn_dtype dtype) { return as_dtype(sn_detach(x), dtype); }

static sn_tensor *search(op_call *call, sn_tensor *sorted, sn_tensor *values, bool right, int most_axes) {
  sn_dtype dtype;
  if (!begin_comparing(call, &dtype)) return op_failed(call);
  sn_dims rows = sn_shape(sorted), shape = sn_shape(values);
  bool fits = rows.count == 1 || (rows.count > 1 && rows.count <= most_axes && rows.count == shape.count);
  for (int i = 0; fits && i < rows.count - 1; i++) fits = rows.at[i] == shape.at[i];
  if (!fits)
    return op_fail(call, SN_ERROR_SHAPE, "%s: cannot look for values of shape %s in %s", call->name, SHAPE_TEXT(shape),
                   SHAPE_TEXT(rows));
  values = comparable(rows.count == 1 ? flat(values) : values, dtype);
  return op_end(call, as_shape(search_rows(comparable(sorted, dtype), values, right), shape));
}

sn_tensor *sn_searchsorted(sn_tensor *sorted, sn_tensor *values, bool right) {
  op_call call = OP_CALL("searchsorted", sorted, values);
  return search(&call, sorted, values, right, SN_MAX_RANK);
}

sn_tensor *sn_bucketize(sn_tensor *x, sn_tensor *boundaries, bool right) {
  op_call call = OP_CALL("bucketize", x, boundaries);
  return search(&call, boundaries, x, right, 1);
}

sn_tensor *sn_isin(sn_tensor *x, sn_tensor *candidates) {
  op_call call = OP_CALL("isin", x, candidates);
  sn_dtype dtype;
  if (!begin_comparing(&call, &dtype)) return op_failed(&call);
  int64_t count = sn_element_count(candidates);
  if (!count) return op_end(&call, sn_less(x, x));
  sn_tensor *sorted = sn_sort(comparable(flat(candidates), dtype), 0, false), *values = comparable(flat(x), dtype);
  sn_tensor *place = apply_constant(OP_MINIMUM, search_rows(sorted, values, false), (double)(count - 1));
  return op_end(&call, as_shape(sn_equal(record_gather(sorted, 0, place), values), sn_shape(x)));
}

/* `bins` is in range. Without `weights` each counts 1. */
static sn_tensor *totals_in_bins(sn_tensor *bins, sn_tensor *weights, int64_t count) {
  if (tensor_failed(bins)) return bins;
  if (!weights) weights = sn_ones(sn_device_of(bins), sn_shape(bins), SN_I64);
  sn_dtype dtype = total_dtype(sn_dtype_of(weights));
  weights = as_dtype(flat(weights), dtype_for_arithmetic(dtype));
  return as_dtype(scatter_in_range(zeros_shaped(weights, SN_DIMS(count)), 0, flat(bins), weights, true), dtype);
}

static sn_tensor *end_unique(op_call *call, sn_tensor *const results[3], sn_tensor **inverse, sn_tensor **counts) {
  sn_tensor *distinct = results[0];
  for (int i = 1; i < 3 && !tensor_failed(distinct); i++)
    if (tensor_failed(results[i])) distinct = results[i];
  distinct = op_also_return(call, distinct, results[1], inverse);
  return op_end(call, op_also_return(call, distinct, results[2], counts));
}

sn_tensor *sn_unique(sn_tensor *x, sn_tensor **inverse, sn_tensor **counts) {
  op_call call = OP_CALL("unique", x);
  if (!op_begin_with_rule(&call)) return end_unique(&call, (sn_tensor *[3]){tensor_of_last_error()}, inverse, counts);
  sn_tensor *order, *sorted = sn_sort_with_indices(flat(x), 0, false, &order);
  sn_tensor *is_first = is_zero(positions_along(call.device, 1, 0, sn_element_count(x)));
  sn_tensor *is_new = sn_logical_or(is_first, sn_not_equal(sorted, sn_roll(sorted, 0, 1)));
  sn_tensor *distinct = sn_masked_select(sorted, is_new);
  if (tensor_failed(distinct)) return end_unique(&call, (sn_tensor *[3]){distinct}, inverse, counts);
  int64_t count = sn_size(distinct, 0);
  sn_tensor *runs = plus(sn_cumsum(is_new, 0, false, true), -1);
  sn_tensor *places = as_shape(record_scatter(sn_zeros_like(runs), 0, order, runs, false), sn_shape(x));
  sn_tensor *results[] = {distinct, record_bounds(places, 0, max_i64(count - 1, 0)), totals_in_bins(runs, NULL, count)};
  return end_unique(&call, results, inverse, counts);
}

static bool check_weights(const char *op, const sn_tensor *x, const sn_tensor *weights) {
  sn_dims shape = sn_shape(x), own = weights ? sn_shape(weights) : shape;
  return shape_equal(&shape, &own) ||
         refuse(SN_ERROR_SHAPE, "%s: weights are %s, expected %s", op, SHAPE_TEXT(own), SHAPE_TEXT(shape));
}

sn_tensor *sn_bincount(sn_tensor *x, sn_tensor *weights, int64_t length) {
  op_call call = OP_CALL_OPTIONAL("bincount", 1, x, weights);
  if (!op_begin(&call) || !check_integer(call.name, "x", x) || !check_weights(call.name, x, weights))
    return op_failed(&call);
  if (length == -1) {
    int64_t largest = -1;
    if (sn_element_count(x) && sn_read(sn_max(as_dtype(x, SN_I64), SN_ALL_AXES, false), &largest, 1, SN_I64) != SN_OK)
      return op_failed(&call);
    length = min_i64(max_i64(largest, -1), SHAPE_MAX_ELEMENTS) + 1;
  }
  if (!check_shape(call.name, &SN_DIMS(length))) return op_failed(&call);
  return op_end(&call, totals_in_bins(record_checked_index(call.name, x, length, false), weights, length));
}

sn_tensor *sn_histogram(sn_tensor *x, sn_tensor *edges, sn_tensor *weights) {
  op_call call = OP_CALL_OPTIONAL("histogram", 2, x, edges, weights);
  sn_dtype dtype;
  if (!begin_comparing(&call, &dtype) || !check_weights(call.name, x, weights)) return op_failed(&call);
  int64_t count = sn_element_count(edges) - 1;
  if (sn_rank(edges) != 1 || count < 1)
    return op_fail(&call, SN_ERROR_SHAPE, "histogram: edges of shape %s make no bins", SHAPE_TEXT(sn_shape(edges)));
  x = comparable(flat(x), dtype);
  edges = comparable(edges, dtype);
  sn_tensor *lower = sn_slice(edges, 0, 0, count, 1), *upper = sn_slice(edges, 0, 1, SN_END, 1);
  /* Bin 0 takes what lies outside, and is dropped. */
  sn_tensor *bins = only_where(sn_less_equal(x, sn_select(edges, 0, count)), search_rows(lower, x, true));
  sn_tensor *totals = sn_slice(totals_in_bins(bins, weights, count + 1), 0, 1, SN_END, 1);
  return op_end(&call, sn_require(totals, sn_less_equal(lower, upper), "histogram: the edges descend or hold a NaN"));
}
