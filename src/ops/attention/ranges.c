/* Under a sliding window, in packed sequences and with ragged queries, each query sees one run of neighbouring keys. So
 * all reach the kernels as a range for each query. Ranges are data, and another window or packing needs no new plan. */
#include "ops/attention/attention.h"

#include <math.h>

/* Where each query lies among the keys, [batch or 1, queries]. It is negative for one that is ahead of them all. */
static sn_tensor *query_positions(sn_device *device, const sn_dims *scores, sn_tensor *lengths, bool causal) {
  int64_t queries = scores->at[2], keys = scores->at[3];
  sn_tensor *from_end = sn_sub_scalar(as_dtype(positions_along(device, 2, 1, queries), SN_I64), (double)queries);
  if (!lengths || (!causal && queries == keys)) return sn_add_scalar(from_end, (double)keys);
  return sn_add(from_end, sn_unsqueeze(lengths, 1));
}

/* Sets the first key of each query's sequence, and the one after its last. */
static void sequence_bounds(sn_tensor *ids, sn_tensor *at, sn_tensor **first, sn_tensor **end) {
  int64_t keys = sn_size(ids, -1);
  ids = as_shape(ids, SN_DIMS(sn_element_count(ids) / keys, keys));
  if (tensor_failed(ids)) {
    *first = *end = ids;
    return;
  }
  sn_tensor *places = broadcast_to(as_dtype(positions_along(sn_device_of(at), 2, 1, keys), SN_I64), sn_shape(ids));
  sn_tensor *starts = sn_masked_fill(places, sn_equal(ids, sn_roll(ids, 1, 1)), 0);
  sn_tensor *ends = sn_masked_fill(sn_add_scalar(places, 1), sn_equal(ids, sn_roll(ids, 1, -1)), (double)keys);
  sn_dims shape = SN_DIMS(sn_size(at, 0) == 1 ? sn_size(ids, 0) : sn_size(at, 0), keys);
  sn_tensor *index = sn_clamp(at, 0, (double)(keys - 1));
  *first = gather_in_range(broadcast_to(sn_cummax(starts, 1, false, true), shape), 1, index);
  *end = sn_masked_fill(gather_in_range(broadcast_to(sn_cummin(ends, 1, true, true), shape), 1, index),
                        sn_less_scalar(at, 0), 0);
}

/* [batch or 1, queries, 2], not yet clamped. */
static sn_tensor *joint_ranges(sn_device *device, const sn_attention_options *options, const sn_dims *scores,
                               sn_tensor *lengths) {
  int64_t keys = scores->at[3];
  sn_tensor *given = options->key_ranges;
  if (given && sn_rank(given) == 2) given = sn_unsqueeze(given, 0);
  if (given && sn_dtype_of(given) != SN_I32) given = as_dtype(given, SN_I64);
  if (!options->window && !options->sequence_ids) return given;
  sn_tensor *at = query_positions(device, scores, lengths, options->causal), *first = NULL, *end = NULL;
  if (tensor_failed(at)) return at;
  if (options->sequence_ids) sequence_bounds(options->sequence_ids, at, &first, &end);
  if (options->window) {
    double reach = (double)min_i64(options->window, scores->at[2] + keys);
    sn_tensor *back = sn_sub_scalar(at, reach - 1), *ahead = sn_add_scalar(at, reach);
    first = first ? sn_maximum(first, back) : back;
    end = end ? sn_minimum(end, ahead) : ahead;
  }
  if (given) {
    first = sn_maximum(first, sn_select(given, 2, 0));
    end = sn_minimum(end, sn_select(given, 2, 1));
  }
  return sn_stack(TENSORS(first, end), 2);
}

sn_tensor *attention_ranges(sn_device *device, const sn_attention_options *options, const sn_dims *scores,
                            sn_tensor *lengths) {
  int64_t keys = scores->at[3];
  sn_tensor *ranges = joint_ranges(device, options, scores, lengths);
  if (tensor_failed(ranges)) return ranges;
  if (tensor_value(ranges)->low < 0 || tensor_value(ranges)->high > keys) ranges = sn_clamp(ranges, 0, (double)keys);
  return sn_unsqueeze(as_dtype(ranges, index_dtype(keys)), 1);
}

sn_tensor *attention_out_of_range(sn_tensor *ranges, int64_t keys) {
  sn_tensor *places = positions_along(sn_device_of(ranges), 4, 3, keys);
  return sn_logical_or(sn_less(places, sn_slice(ranges, 3, 0, 1, 1)),
                       sn_greater_equal(places, sn_slice(ranges, 3, 1, 2, 1)));
}

sn_tensor *attention_record(const named_call *named, sn_tensor **more) {
  sn_tensor *result = record_named(named, more), *inputs[ATTENTION_LOG_SUM + 1] = {0};
  if (result || !named->attributes.attention.has_ranges || named->attributes.attention.page_size) return result;
  memcpy((void *)inputs, (const void *)named->inputs, named->input_count * sizeof(sn_tensor *));
  sn_tensor *hidden = attention_out_of_range(inputs[ATTENTION_RANGES], sn_size(inputs[ATTENTION_K], 2));
  sn_tensor *mask = inputs[ATTENTION_MASK];
  inputs[ATTENTION_MASK] =
      !mask ? sn_logical_not(hidden)
            : apply_where(hidden, constant_like(mask, sn_dtype_of(mask) == SN_BOOL ? 0 : -INFINITY), mask);
  inputs[ATTENTION_RANGES] = NULL;
  named_call masked = *named;
  masked.inputs = inputs;
  masked.attributes.attention.has_mask = true;
  masked.attributes.attention.has_ranges = false;
  return record_named(&masked, more);
}
