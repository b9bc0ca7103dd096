/* ONNX Runtime's attention ops, as its optimizer writes them for encoders and its model builder for decoders. */
#include "onnx/ops/attention.h"

#include <inttypes.h>

/* A padding mask is each row's length, [batch, keys] or [batch, queries, keys]. It lowers scores, and hides no key. */
static sn_tensor *padding_bias(import_call *call, sn_tensor *mask, sn_tensor *k) {
  if (sn_rank(mask) > 3 || sn_size(mask, 0) != sn_size(k, 0))
    return call_fail(call, SN_ERROR_UNSUPPORTED,
                     "a padding mask must be [batch], [batch, keys] or [batch, queries, keys]");
  sn_tensor *hidden = sn_rank(mask) == 1 ? sn_greater_equal(positions(call, sn_size(k, 2)), sn_unsqueeze(mask, 1))
                                         : sn_less_equal_scalar(mask, 0);
  hidden = sn_unsqueeze(sn_rank(hidden) == 2 ? sn_unsqueeze(hidden, 1) : hidden, 1);
  return sn_masked_fill(sn_zeros(call->device, sn_shape(hidden), sn_dtype_of(k)), hidden,
                        attribute_real(call, "mask_filter_value", -10000));
}

/* Both ops that use it have their bias for the scores as input 5. */
static sn_tensor *attend(import_call *call, sn_tensor *q, sn_tensor *k, sn_tensor *v, size_t padding) {
  sn_attention_options options = {.mask = optional_tensor(call, 5),
                                  .scale = attribute_real(call, "scale", 0),
                                  .causal = attribute_flag(call, "unidirectional", false)};
  if (has_input(call, padding)) {
    sn_tensor *bias = padding_bias(call, input_tensor(call, padding), k);
    options.mask = options.mask ? sn_add(options.mask, bias) : bias;
  }
  return merge_heads(sn_attention(q, k, v, &options));
}

static void prepare_projecting(import_model *model, import_node *node) {
  refuse_extras(model, node, 1 << 6, 0, (const char *[]){"do_rotary", "past_present_share_buffer", NULL});
}

/* It makes its own queries, keys and values, and keeps the past keys and values in one tensor. */
static sn_tensor *projecting_attention(import_call *call) {
  sn_tensor *parts[3],
      *all = sn_linear(input_tensor(call, 0), sn_transpose(input_tensor(call, 1), 0, 1), optional_tensor(call, 2));
  sn_dims widths = attribute_dims(call, "qkv_hidden_sizes");
  sn_split(all, -1, widths.count ? widths.at : NULL, 3, parts);
  for (int i = 0; i < 3; i++) {
    parts[i] = heads_apart(parts[i], attribute_count(call, "num_heads", 0, 1));
    if (i > 0 && has_input(call, 4))
      parts[i] = sn_cat((sn_tensor *[]){sn_select(input_tensor(call, 4), 0, i - 1), parts[i]}, 2, 2);
  }
  if (wants_output(call, 1)) set_output_tensor(call, 1, sn_stack(parts + 1, 2, 0));
  return attend(call, parts[0], parts[1], parts[2], 3);
}

static void prepare_multi_head(import_model *model, import_node *node) {
  refuse_extras(model, node, 1 << 8 | 1 << 9, 1 << 3, NULL);
  if (node->input_count < 3 || !node->inputs[1] || !node->inputs[2])
    model_refuse(model, "%s with packed inputs", node->op->name);
}

/* Keys and values that come as heads have had their bias. */
static sn_tensor *multi_head_attention(import_call *call) {
  sn_tensor *parts[3];
  int64_t start = 0;
  for (size_t i = 0; i < 3; i++) {
    parts[i] = input_heads(call, i, "num_heads");
    if (!has_input(call, 3) || sn_rank(input_tensor(call, i)) != 3) continue;
    int64_t width = sn_size(input_tensor(call, i), 2);
    sn_tensor *bias = sn_slice(input_tensor(call, 3), 0, start, start + width, 1);
    parts[i] = sn_add(parts[i], sn_reshape(bias, SN_DIMS(sn_size(parts[i], 1), 1, sn_size(parts[i], 3))));
    start += width;
  }
  sn_tensor *k = after_past(call, 6, parts[1]), *v = after_past(call, 7, parts[2]);
  set_output_tensor(call, 1, k);
  set_output_tensor(call, 2, v);
  return attend(call, parts[0], k, v, 4);
}

/* `tables` is the input of the cosines, and the sines come next. `places` is [batch or 1, length]. */
static sn_tensor *rotate_at(import_call *call, sn_tensor *x, size_t tables, sn_tensor *places, bool interleaved) {
  sn_tensor *cosines = sn_unsqueeze(sn_embedding(places, input_tensor(call, tables), NULL), 1);
  sn_tensor *sines = sn_unsqueeze(sn_embedding(places, input_tensor(call, tables + 1), NULL), 1);
  return rotate_pairs(x, cosines, sines, 2 * sn_size(cosines, 3), interleaved);
}

static void prepare_rotary(import_model *model, import_node *node) {
  refuse_extras(model, node, 0, 0, (const char *[]){"is_packed_batching", NULL});
  const import_value *scale = node_attribute_value(model, node, "scale");
  if (scale && (scale->kind != VALUE_NUMBER || value_real_at(scale, 0) != 1))
    model_refuse(model, "%s with scale", node->op->name);
}

/* One position stands for the first of each row. Without a number of heads, the whole of each is turned. */
static sn_tensor *rotary_embedding(import_call *call) {
  sn_tensor *x = input_tensor(call, 0), *places = input_tensor(call, 1);
  int64_t heads = attribute_count(call, "num_heads", 0, 0), pairs = sn_size(input_tensor(call, 2), 1);
  if (heads == 0 && pairs > 0) heads = sn_size(x, 2) / 2 / pairs;
  sn_tensor *split = sn_rank(x) == 3 && heads > 0 ? heads_apart(x, heads) : x;
  if (!require_rank(call, split, "the input", 4, 4)) return x;
  if (sn_element_count(places) == 1)
    places = sn_add(sn_reshape(places, SN_DIMS(1, 1)), positions(call, sn_size(split, 2)));
  sn_tensor *y = rotate_at(call, split, 2, places, attribute_flag(call, "interleaved", false));
  return sn_rank(x) == 3 ? merge_heads(y) : y;
}

enum { QUERY, KEY, VALUE, PAST_KEY, PAST_VALUE, LAST_PLACES, TOTAL_LENGTH, COSINES, SINES, PLACES, SCORE_BIAS, SINKS };

static void prepare_grouped(import_model *model, import_node *node) {
  refuse_extras(model, node, ~0U << (SINKS + 1), 1 << 3, (const char *[]){"qk_output", NULL});
  if (node_integer(model, node, "smooth_softmax", 0) == 1)
    model_refuse(model, "%s with smooth_softmax", node->op->name);
}

/* Without keys, the queries' input holds the heads of all three. */
static void read_grouped_heads(import_call *call, sn_tensor **parts) {
  int64_t heads = attribute_count(call, "num_heads", 0, 1), key_heads = attribute_count(call, "kv_num_heads", 0, 1);
  if (has_input(call, KEY))
    for (size_t i = 0; i < 3; i++) parts[i] = input_heads(call, i, i == QUERY ? "num_heads" : "kv_num_heads");
  else
    sn_split(heads_apart(input_tensor(call, QUERY), heads + 2 * key_heads), 1, (int64_t[]){heads, key_heads, key_heads},
             3, parts);
}

/* The cache grows to the total length, unless it has room already. */
static sn_tensor *write_cache(import_call *call, size_t past, sn_tensor *fresh, sn_tensor *places, int64_t total) {
  sn_tensor *cache = has_input(call, past) ? input_tensor(call, past) : sn_slice(fresh, 2, 0, 0, 1);
  if (sn_size(cache, 2) < total)
    cache = sn_pad(cache, SN_DIMS(0, 0), SN_DIMS(total - sn_size(cache, 2), 0), SN_PAD_CONSTANT, 0);
  return sn_scatter(cache, 2, sn_expand(sn_unsqueeze(sn_unsqueeze(places, 1), 3), sn_shape(fresh)), fresh);
}

/* The rows of a first prompt start at 0 and are padded at the end. Later, each row's last token is at its own place. */
static sn_tensor *grouped_query_attention(import_call *call) {
  sn_tensor *parts[3];
  read_grouped_heads(call, parts);
  int64_t length = sn_size(parts[QUERY], 2), total = input_integer(call, TOTAL_LENGTH, 0),
          window = attribute_integer(call, "local_window_size", -1);
  if (total < length)
    return call_fail(call, SN_ERROR_ARGUMENT, "the total length %" PRId64 " is less than that of the queries", total);
  sn_tensor *ends = sn_add_scalar(sn_reshape(input_tensor(call, LAST_PLACES), SN_DIMS(-1)), 1);
  if (total == length) ends = sn_full_like(ends, (double)length);
  sn_tensor *places = sn_add(sn_unsqueeze(sn_sub_scalar(ends, (double)length), 1), positions(call, length));
  for (int i = QUERY; i <= KEY && attribute_flag(call, "do_rotary", false); i++)
    parts[i] = rotate_at(call, parts[i], COSINES, has_input(call, PLACES) ? input_tensor(call, PLACES) : places,
                         attribute_flag(call, "rotary_interleaved", false));
  sn_tensor *k = write_cache(call, PAST_KEY, parts[KEY], places, total),
            *v = write_cache(call, PAST_VALUE, parts[VALUE], places, total);
  set_output_tensor(call, 1, k);
  set_output_tensor(call, 2, v);
  sn_attention_options options = {.key_lengths = ends,
                                  .causal = true,
                                  .scale = attribute_real(call, "scale", 0),
                                  .sinks = optional_tensor(call, SINKS),
                                  .window = window > 0 ? window : 0,
                                  .soft_cap = attribute_real(call, "softcap", 0)};
  if (has_input(call, SCORE_BIAS)) options.mask = sn_slice(input_tensor(call, SCORE_BIAS), -1, 0, total, 1);
  return merge_heads(sn_attention(parts[QUERY], sn_slice(k, 2, 0, total, 1), sn_slice(v, 2, 0, total, 1), &options));
}

const onnx_op ONNX_RUNTIME_ATTENTION[] = {
    {{"com.microsoft.Attention", .record = projecting_attention,
      .attributes =
          "do_rotary mask_filter_value num_heads past_present_share_buffer qkv_hidden_sizes scale unidirectional",
      .prepare = prepare_projecting},
     1,
     2,
     7},
    {{"com.microsoft.GroupQueryAttention", .record = grouped_query_attention,
      .attributes = "do_rotary kv_num_heads local_window_size num_heads qk_output rotary_interleaved scale "
                    "smooth_softmax softcap",
      .prepare = prepare_grouped},
     1,
     7,
     32},
    {{"com.microsoft.MultiHeadAttention", .record = multi_head_attention,
      .attributes = "mask_filter_value num_heads scale unidirectional", .prepare = prepare_multi_head},
     1,
     1,
     10},
    {{"com.microsoft.RotaryEmbedding", .record = rotary_embedding,
      .attributes = "interleaved is_packed_batching num_heads rotary_embedding_dim scale", .prepare = prepare_rotary},
     1,
     4,
     4},
    END_OF_TABLE};
