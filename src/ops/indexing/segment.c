/* Ops on the segments of an axis: reducing each, the softmax within each, and making them by repetition. */
#include "ops/indexing/aggregate.h"
#include "ops/network/formula.h"

/* The call's inputs are x and the segments. Sets `*index` to those as a checked line along the axis. */
static bool begin_segments(op_call *call, int *axis, int64_t count, sn_tensor **index) {
  sn_tensor *x = call->inputs[0], *segments = call->inputs[1];
  if (!op_begin(call) || !check_axis(call->name, axis, sn_rank(x)) || !check_integer(call->name, "segments", segments))
    return false;
  sn_dims reduced = shape_with(sn_shape(x), *axis, count);
  if (!check_shape(call->name, &reduced)) return false;
  if (sn_rank(segments) != 1 || sn_size(segments, 0) != sn_size(x, *axis))
    return refuse(SN_ERROR_SHAPE, "%s: segments of shape %s do not fit axis %d of %s", call->name,
                  SHAPE_TEXT(sn_shape(segments)), *axis, SHAPE_TEXT(sn_shape(x)));
  *index = as_shape(record_checked_index(call->name, segments, count, false),
                    shape_along(sn_rank(x), *axis, sn_size(x, *axis)));
  return true;
}

static sn_tensor *per_segment(sn_tensor *x, int axis, sn_tensor *index, int64_t count, sn_aggregation kind) {
  if (tensor_failed(x)) return x;
  sn_tensor *empty = broadcast_to(constant_like(x, kind == SN_AGGREGATE_PROD), shape_with(sn_shape(x), axis, count));
  return aggregate_in_range(empty, axis, index, x, (aggregation_rule){kind, kind == SN_AGGREGATE_SUM});
}

sn_tensor *sn_segment_reduce(sn_tensor *x, int axis, sn_tensor *segments, int64_t count, sn_aggregation aggregation) {
  op_call call = OP_CALL("segment_reduce", x, segments);
  sn_tensor *index;
  if (!begin_segments(&call, &axis, count, &index) || !check_aggregation(call.name, x, aggregation))
    return op_failed(&call);
  return op_end(&call, as_dtype(per_segment(widened(x), axis, index, count, aggregation), sn_dtype_of(x)));
}

sn_tensor *sn_segment_softmax(sn_tensor *x, int axis, sn_tensor *segments, int64_t count) {
  op_call call = OP_CALL("segment_softmax", x, segments);
  sn_tensor *index;
  if (!begin_segments(&call, &axis, count, &index) || !check_float(call.name, x)) return op_failed(&call);
  sn_tensor *wide = widened(x), *largest = per_segment(sn_detach(wide), axis, index, count, SN_AGGREGATE_MAX);
  sn_tensor *weights = sn_exp(sn_sub(wide, record_gather(largest, axis, index)));
  sn_tensor *totals = gather_in_range(per_segment(weights, axis, index, count, SN_AGGREGATE_SUM), axis, index);
  return op_end(&call, as_dtype(sn_div(weights, totals), autocast_raised_dtype(x)));
}

/* A mark where each run of copies ends, summed from the left, counts the runs before each place. */
static sn_tensor *run_of_each_place(sn_tensor *ends, int64_t runs, int64_t total) {
  ends = sn_clamp(ends, 0, (double)total);
  sn_tensor *marks = record_scatter(zeros_shaped(ends, SN_DIMS(total + 1)), 0, ends, sn_ones_like(ends), true);
  return apply_constant(OP_MINIMUM, sn_cumsum(sn_slice(marks, 0, 0, total, 1), 0, false, true), (double)(runs - 1));
}

sn_tensor *sn_repeat_interleave(sn_tensor *x, int axis, sn_tensor *counts, int64_t total) {
  op_call call = OP_CALL("repeat_interleave", x, counts);
  if (!op_begin(&call) || !check_axis(call.name, &axis, sn_rank(x)) || !check_integer(call.name, "counts", counts) ||
      !check_broadcasts_to(call.name, "counts", counts, &SN_DIMS(sn_size(x, axis))))
    return op_failed(&call);
  int64_t runs = sn_size(x, axis);
  counts = broadcast_to(as_dtype(counts, SN_I64), SN_DIMS(runs));
  sn_tensor *ends = sn_cumsum(counts, 0, false, true);
  /* A sum that overflows passes through a negative number. */
  sn_tensor *sum = sn_require(sn_sum(counts, SN_ALL_AXES, false), sn_greater_equal_scalar(sn_minimum(counts, ends), 0),
                              "repeat_interleave: a count is negative or too large");
  if (total == -1 && sn_read(sum, &total, 1, SN_I64) != SN_OK) return op_failed(&call);
  sn_dims shape = shape_with(sn_shape(x), axis, total);
  if (!check_shape(call.name, &shape)) return op_failed(&call);
  sn_tensor *index = sn_require(run_of_each_place(ends, runs, total), sn_equal_scalar(sum, (double)total),
                                "repeat_interleave: the counts do not add up to the total");
  return op_end(&call, gather_in_range(x, axis, as_shape(index, shape_along(sn_rank(x), axis, total))));
}
