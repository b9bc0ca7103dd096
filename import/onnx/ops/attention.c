/* Attention, its linear form, and rotary embedding. */
#include "attention.h"

#include <inttypes.h>

sn_tensor *heads_apart(sn_tensor *x, int64_t heads) {
  return sn_transpose(sn_reshape(x, SN_DIMS(sn_size(x, 0), sn_size(x, 1), heads, sn_size(x, 2) / heads)), 1, 2);
}

sn_tensor *merge_heads(sn_tensor *x) { return sn_flatten(sn_transpose(x, 1, 2), 2, 3); }

sn_tensor *input_heads(import_call *call, size_t index, const char *count) {
  sn_tensor *x = input_tensor(call, index);
  if (!require_rank(call, x, "an input", 3, 4) || sn_rank(x) == 4) return x;
  return heads_apart(x, attribute_count(call, count, 0, 1));
}

/* Repeats each head, so that there are `heads`. */
static sn_tensor *shared_heads(sn_tensor *x, int64_t heads) {
  return sn_size(x, 1) == heads || sn_size(x, 1) == 0 ? x : sn_repeat(x, 1, heads / sn_size(x, 1));
}

sn_tensor *after_past(import_call *call, size_t past, sn_tensor *x) {
  return has_input(call, past) ? sn_cat((sn_tensor *[]){input_tensor(call, past), x}, 2, 2) : x;
}

/* A mask, which may be NULL, a bool or a float, that also hides the keys that are not `allowed`. */
static sn_tensor *restricted(sn_tensor *mask, sn_tensor *allowed) {
  if (!mask) return allowed;
  if (sn_dtype_of(mask) == SN_BOOL) return sn_logical_and(mask, allowed);
  return sn_where(allowed, mask, sn_full(sn_device_of(mask), SN_SCALAR, -INFINITY, sn_dtype_of(mask)));
}

/* The keys past the end of a short mask are hidden. */
static sn_tensor *given_mask(import_call *call, sn_tensor *q, int64_t keys) {
  sn_tensor *mask = optional_tensor(call, 3);
  if (!mask) return NULL;
  bool is_bool = sn_dtype_of(mask) == SN_BOOL;
  if (!is_bool) mask = cast_like(mask, q);
  if (sn_rank(mask) == 0 || sn_size(mask, -1) >= keys) return mask;
  return sn_pad(mask, SN_DIMS(0), SN_DIMS(keys - sn_size(mask, -1)), SN_PAD_CONSTANT, is_bool ? 0 : -INFINITY);
}

/* Adds the windows to a mask, and what of causality and the key lengths is asked for. The first query comes after the
 * past keys, or else the last one is at the last key in use. */
static sn_tensor *with_positions(import_call *call, sn_tensor *mask, int64_t queries, int64_t keys, bool causal,
                                 bool by_length) {
  int64_t left = attribute_integer(call, "left_window_size", -1),
          right = causal ? 0 : attribute_integer(call, "right_window_size", -1);
  sn_tensor *lengths = has_input(call, 6) ? along_axis(input_tensor(call, 6), 0, 4) : NULL;
  if (lengths && by_length) mask = restricted(mask, sn_less(positions(call, keys), lengths));
  if (left < 0 && right < 0) return mask;
  sn_tensor *query = sn_unsqueeze(positions(call, queries), 1);
  if (has_input(call, 4))
    query = sn_add_scalar(query, (double)sn_size(input_tensor(call, 4), 2));
  else if (lengths)
    query = sn_add(query, sn_sub_scalar(lengths, (double)queries));
  sn_tensor *ahead = sn_sub(positions(call, keys), query);
  if (left >= 0) mask = restricted(mask, sn_greater_equal_scalar(ahead, -(double)left));
  return right >= 0 ? restricted(mask, sn_less_equal_scalar(ahead, (double)right)) : mask;
}

/* Step by step, for a node that also gives the scores at one of the steps. */
static sn_tensor *attend_in_steps(import_call *call, sn_tensor *q, sn_tensor *k, sn_tensor *v,
                                  const sn_attention_options *options) {
  int64_t heads = sn_size(q, 1), step = attribute_count(call, "qk_matmul_output_mode", 0, 0);
  sn_tensor *steps[4], *mask = options->mask;
  steps[0] = sn_mul_scalar(sn_matmul(widened(q), sn_transpose(shared_heads(widened(k), heads), 2, 3)), options->scale);
  steps[1] = options->soft_cap ? sn_mul_scalar(sn_tanh(sn_div_scalar(steps[0], options->soft_cap)), options->soft_cap)
                               : steps[0];
  steps[2] = !mask ? steps[1] : is_float(mask) ? sn_add(steps[1], mask) : restricted(steps[1], mask);
  sn_tensor *blind = sn_all(sn_equal_scalar(steps[2], -INFINITY), SN_DIMS(-1), true);
  steps[3] = sn_masked_fill(sn_softmax(sn_masked_fill(steps[2], blind, 0), -1), blind, 0);
  if (step > 3)
    return call_fail(call, SN_ERROR_ARGUMENT, "qk_matmul_output_mode is %" PRId64 ", but must be from 0 to 3", step);
  set_output_tensor(call, 3, cast_like(steps[step], q));
  return cast_like(sn_matmul(steps[3], shared_heads(widened(v), heads)), q);
}

static sn_tensor *attention(import_call *call) {
  sn_tensor *q = input_heads(call, 0, "q_num_heads"), *new_keys = input_heads(call, 1, "kv_num_heads");
  sn_tensor *k = after_past(call, 4, new_keys), *v = after_past(call, 5, input_heads(call, 2, "kv_num_heads"));
  set_output_tensor(call, 1, k);
  set_output_tensor(call, 2, v);
  int64_t queries = sn_size(q, 2), keys = sn_size(k, 2);
  sn_attention_options options = {.scale = attribute_real(call, "scale", 1 / sqrt((double)sn_size(q, 3))),
                                  .soft_cap = fmax(attribute_real(call, "softcap", 0), 0)};
  bool in_steps = wants_output(call, 3) || options.scale == 0, causal = attribute_flag(call, "is_causal", false);
  /* Sinter's causal attention has the last query at the last key in use. */
  options.causal = causal && !in_steps && (has_input(call, 6) ? !has_input(call, 4) : sn_size(new_keys, 2) == queries);
  options.key_lengths = in_steps ? NULL : optional_tensor(call, 6);
  options.mask = with_positions(call, given_mask(call, q, keys), queries, keys, causal && !options.causal, in_steps);
  sn_tensor *y =
      in_steps ? attend_in_steps(call, q, k, cast_like(v, q), &options) : sn_attention(q, k, cast_like(v, q), &options);
  return sn_rank(input_tensor(call, 0)) == 3 ? merge_heads(y) : y;
}

/* The cosines or the sines as [batch, 1, length, pairs]. */
static sn_tensor *rotary_table(import_call *call, size_t index) {
  sn_tensor *table = input_tensor(call, index);
  return sn_unsqueeze(has_input(call, 3) ? sn_index_select(table, 0, input_tensor(call, 3)) : table, -3);
}

sn_tensor *rotate_pairs(sn_tensor *x, sn_tensor *cosines, sn_tensor *sines, int64_t width, bool interleaved) {
  sn_tensor *first = sn_slice(x, 3, 0, interleaved ? width : width / 2, 1 + interleaved);
  sn_tensor *second = sn_slice(x, 3, interleaved ? 1 : width / 2, width, 1 + interleaved);
  sn_tensor *turned[] = {sn_sub(sn_mul(cosines, first), sn_mul(sines, second)),
                         sn_add(sn_mul(sines, first), sn_mul(cosines, second))};
  sn_tensor *y = interleaved ? sn_flatten(sn_stack(turned, 2, 4), 3, 4) : sn_cat(turned, 2, 3);
  if (width < sn_size(x, 3)) y = sn_cat((sn_tensor *[]){y, sn_slice(x, 3, width, SN_END, 1)}, 2, 3);
  return y;
}

static sn_tensor *rotary_embedding(import_call *call) {
  sn_tensor *x = input_heads(call, 0, "num_heads");
  int64_t width = attribute_count(call, "rotary_embedding_dim", 0, 0);
  sn_tensor *y = rotate_pairs(x, rotary_table(call, 1), rotary_table(call, 2), width ? width : sn_size(x, 3),
                              attribute_flag(call, "interleaved", false));
  return sn_rank(input_tensor(call, 0)) == 3 ? merge_heads(y) : y;
}

/* What linear attention reads at each step, as [batch, heads, length, width]. The last two are optional. */
typedef struct {
  sn_tensor *queries, *keys, *values, *decays, *rates;
} memory_inputs;

static memory_inputs read_memory_inputs(import_call *call) {
  int64_t query_heads = attribute_count(call, "q_num_heads", 0, 1),
          key_heads = attribute_count(call, "kv_num_heads", 0, 1);
  int64_t heads = attribute_count(call, "v_num_heads", 0, 0);
  if (heads == 0) heads = key_heads;
  int rule = attribute_choice(call, "update_rule", "gated_delta delta gated linear");
  if (has_input(call, 4) != (rule % 2 == 0) || has_input(call, 5) != (rule < 2))
    call_fail(call, SN_ERROR_ARGUMENT, "decay goes with the gated rules, and beta with the delta rules");
  memory_inputs in = {.queries = heads_apart(widened(input_tensor(call, 0)), query_heads)};
  if (heads > query_heads) in.queries = shared_heads(in.queries, heads);
  in.keys = shared_heads(heads_apart(widened(input_tensor(call, 1)), key_heads), heads);
  in.values = heads_apart(widened(input_tensor(call, 2)), heads);
  if (has_input(call, 4)) in.decays = sn_exp(heads_apart(widened(input_tensor(call, 4)), heads));
  if (has_input(call, 5)) in.rates = sn_unsqueeze(sn_transpose(widened(input_tensor(call, 5)), 1, 2), 3);
  return in;
}

/* The state [batch, heads, key width, value width] after step `t` has been written to it. */
static sn_tensor *remember(const memory_inputs *in, int64_t t, sn_tensor *state) {
  sn_tensor *key = sn_unsqueeze(sn_select(in->keys, 2, t), 3), *value = sn_slice(in->values, 2, t, t + 1, 1);
  if (in->decays) state = sn_mul(state, sn_unsqueeze(sn_select(in->decays, 2, t), 3));
  if (in->rates)
    value = sn_mul(sn_slice(in->rates, 2, t, t + 1, 1), sn_sub(value, sn_sum(sn_mul(state, key), SN_DIMS(2), true)));
  return sn_add(state, sn_mul(key, value));
}

static sn_tensor *linear_attention(import_call *call) {
  memory_inputs in = read_memory_inputs(call);
  sn_tensor *q = input_tensor(call, 0), *past = optional_tensor(call, 3);
  int64_t batch = sn_size(q, 0), length = sn_size(q, 1), query_heads = sn_size(in.queries, 1);
  sn_dims shape = SN_DIMS(batch, sn_size(in.values, 1), sn_size(in.keys, 3), sn_size(in.values, 3));
  sn_tensor *state = past ? cast_like(past, in.keys) : sn_zeros(call->device, shape, sn_dtype_of(in.keys));
  /* Both lists start with an empty part, which is the result if there are no steps. */
  sn_tensor **reads = (sn_tensor **)call_allocate(call, (size_t)length + 1, sizeof(sn_tensor *));
  sn_tensor **states = (sn_tensor **)call_allocate(call, (size_t)length + 1, sizeof(sn_tensor *));
  if (!reads || !states || !call_is_sound(call)) return q;
  reads[0] = sn_zeros(call->device, SN_DIMS(batch, query_heads, 0, shape.at[3]), sn_dtype_of(state));
  states[0] = sn_slice(sn_unsqueeze(state, 1), 1, 0, 0, 1);
  for (int64_t t = 0; t < length; t++) {
    state = remember(&in, t, state);
    sn_tensor *query = sn_unsqueeze(sn_select(in.queries, 2, t), 3);
    reads[t + 1] = sn_sum(sn_mul(query, shared_heads(state, query_heads)), SN_DIMS(2), true);
    states[t + 1] = sn_unsqueeze(state, 1);
  }
  set_output_tensor(call, 1, cast_like(state, past ? past : q));
  if (wants_output(call, 2))
    set_output_tensor(call, 2, cast_like(sn_cat(states, (size_t)length + 1, 1), past ? past : q));
  double scale = attribute_real(call, "scale", 0);
  sn_tensor *y = merge_heads(sn_cat(reads, (size_t)length + 1, 2));
  return cast_like(sn_mul_scalar(y, scale != 0 ? scale : 1 / sqrt((double)shape.at[2])), q);
}

const onnx_op ONNX_ATTENTION[] = {
    {{"Attention", .record = attention,
      .attributes = "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode right_window_size scale "
                    "softcap softmax_precision"},
     23,
     3,
     7},
    {{"LinearAttention", .record = linear_attention,
      .attributes = "chunk_size kv_num_heads q_num_heads scale update_rule v_num_heads"},
     27,
     3,
     6},
    {{"RotaryEmbedding", .record = rotary_embedding, .attributes = "interleaved num_heads rotary_embedding_dim"},
     23,
     3,
     4},
    END_OF_TABLE};
