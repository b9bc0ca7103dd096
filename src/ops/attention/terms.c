/* Attention written in ordinary ops. */
#include "ops/attention/attention.h"

#include <math.h>

static const attention_attributes *options_of(const composite_call *call) { return call->attributes; }

sn_tensor *attention_grouped(const composite_call *call, sn_tensor *x) {
  sn_dims q = sn_shape(call->inputs[ATTENTION_Q]);
  int64_t key_heads = sn_size(call->inputs[ATTENTION_K], 1);
  return as_shape(x, SN_DIMS(q.at[0], key_heads, q.at[1] / key_heads * q.at[2], sn_size(x, 3)));
}

sn_tensor *attention_ungrouped(const composite_call *call, sn_tensor *x) {
  return as_shape(x, shape_with(sn_shape(call->inputs[ATTENTION_Q]), 3, sn_size(x, 3)));
}

/* The number that decides on each weight; interface/named.h has the formula. */
static sn_tensor *dropout_numbers(sn_tensor *key, sn_dims shape) {
  sn_dims heads = SN_DIMS(shape.at[0], shape.at[1], 1, 1), plane = SN_DIMS(1, 1, shape.at[2], shape.at[3]);
  sn_tensor *head = record_iota(sn_device_of(key), heads, index_dtype(shape_elements(&heads)));
  sn_tensor *place = record_iota(sn_device_of(key), plane, index_dtype(shape_elements(&plane)));
  sn_tensor *seed = apply_binary(OP_RANDOM, key, as_dtype(head, SN_U64));
  sn_tensor *low = as_dtype(seed, SN_U32), *high = as_dtype(apply_constant(OP_SHIFT_RIGHT, seed, 32), SN_U32);
  sn_tensor *x = apply_binary(OP_ADD, low, apply_constant(OP_MUL, as_dtype(place, SN_U32), DROPOUT_STEP));
  x = apply_constant(OP_MUL, apply_binary(OP_XOR, x, apply_constant(OP_SHIFT_RIGHT, x, 16)), DROPOUT_FIRST);
  x = apply_binary(OP_XOR, apply_binary(OP_XOR, x, apply_constant(OP_SHIFT_RIGHT, x, 15)), high);
  return apply_constant(OP_MUL, x, DROPOUT_SECOND);
}

sn_tensor *attention_drop(const composite_call *call, sn_tensor *x) {
  if (!options_of(call)->drop_below || tensor_failed(x)) return x;
  sn_tensor *numbers = dropout_numbers(call->inputs[ATTENTION_DROPOUT_KEY], sn_shape(x));
  sn_tensor *dropped = apply_constant(OP_LESS, numbers, (double)options_of(call)->drop_below);
  return sn_masked_fill(sn_mul_scalar(x, options_of(call)->kept_scale), dropped, 0);
}

/* True for the keys that lie past `lengths` (optional) or, under a causal mask, ahead of the query; NULL if none do. */
static sn_tensor *unseen_keys(const composite_call *call, sn_tensor *lengths) {
  sn_device *device = sn_device_of(call->inputs[ATTENTION_Q]);
  int64_t queries = sn_size(call->inputs[ATTENTION_Q], 2), keys = sn_size(call->inputs[ATTENTION_K], 2);
  if (!lengths && !options_of(call)->causal) return NULL;
  sn_tensor *seen = lengths ? lengths : sn_full(device, SN_SCALAR, (double)keys, SN_I64);
  if (options_of(call)->causal)
    seen = sn_add(seen, sn_sub_scalar(positions_along(device, 4, 2, queries), (double)(queries - 1)));
  return sn_greater_equal(positions_along(device, 4, 3, keys), seen);
}

/* A softmax in which the sink takes a share, and a row with no term gives zeros. */
static void weigh(attention_terms *terms, sn_tensor *scores, sn_tensor *sinks) {
  sn_tensor *top = sn_max(sn_detach(scores), SN_DIMS(3), true);
  if (sinks) top = sn_maximum(top, sn_detach(sinks));
  top = sn_masked_fill(top, sn_equal_scalar(top, -INFINITY), 0);
  sn_tensor *powers = sn_exp(sn_sub(scores, top)), *sink_power = sinks ? sn_exp(sn_sub(sinks, top)) : NULL;
  sn_tensor *total = sn_sum(powers, SN_DIMS(3), true);
  if (sinks) total = sn_add(total, sink_power);
  total = sn_masked_fill(total, sn_equal_scalar(total, 0), 1);
  terms->weights = sn_div(powers, total);
  if (sinks) terms->sink_weight = sn_div(sink_power, total);
}

attention_terms attention_compose(const composite_call *call) {
  sn_tensor *mask = call->inputs[ATTENTION_MASK], *lengths = call->inputs[ATTENTION_LENGTHS];
  sn_tensor *sinks = call->inputs[ATTENTION_SINKS], *ranges = call->inputs[ATTENTION_RANGES];
  attention_terms terms = {.q = attention_grouped(call, widened(call->inputs[ATTENTION_Q])),
                           .k = widened(call->inputs[ATTENTION_K]),
                           .v = widened(call->inputs[ATTENTION_V])};
  if (lengths) {
    lengths = as_shape(lengths, SN_DIMS(sn_size(lengths, 0), 1, 1, 1));
    sn_tensor *keys = call->inputs[ATTENTION_K];
    sn_tensor *unused = sn_greater_equal(positions_along(sn_device_of(keys), 4, 2, sn_size(keys, 2)), lengths);
    terms.k = sn_masked_fill(terms.k, unused, 0);
    terms.v = sn_masked_fill(terms.v, unused, 0);
  }
  sn_tensor *dots = attention_ungrouped(call, sn_matmul(terms.q, sn_transpose(terms.k, 2, 3)));
  sn_tensor *scores = sn_mul_scalar(dots, options_of(call)->scale), *unseen = unseen_keys(call, lengths);
  if (options_of(call)->soft_cap != 0) {
    sn_tensor *squashed = sn_tanh(sn_div_scalar(scores, options_of(call)->soft_cap));
    scores = sn_mul_scalar(squashed, options_of(call)->soft_cap);
    terms.cap_slopes = sn_scalar_sub(1, sn_square(squashed));
  }
  if (mask && sn_dtype_of(mask) == SN_BOOL)
    scores = sn_masked_fill(scores, sn_logical_not(mask), -INFINITY);
  else if (mask)
    scores = sn_add(scores, mask);
  if (unseen) scores = sn_masked_fill(scores, unseen, -INFINITY);
  if (ranges)
    scores = sn_masked_fill(scores, attention_out_of_range(ranges, sn_size(call->inputs[ATTENTION_K], 2)), -INFINITY);
  weigh(&terms, scores, sinks ? as_shape(sinks, SN_DIMS(sn_size(sinks, 0), 1, 1)) : NULL);
  /* Where every row has a term, a capture can show the plain softmax. */
  if (log_now() && !mask && !lengths && !sinks && !ranges && (!unseen || sn_size(scores, 2) <= sn_size(scores, 3)))
    log_op(&(op_description){"softmax", .attributes = {WHOLE_ATTRIBUTE("axis", 3)}}, terms.weights, &scores, 1);
  return terms;
}
