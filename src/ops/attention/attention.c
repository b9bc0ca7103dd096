#include "ops/attention/attention.h"

#include <float.h>
#include <math.h>

static const char op[] = "attention";

static bool check_shapes(sn_tensor *q, sn_tensor *k, sn_tensor *v) {
  sn_dims a = sn_shape(q), b = sn_shape(k), c = sn_shape(v);
  const char *cause = NULL;
  if (a.count != 4 || b.count != 4 || c.count != 4)
    cause = "q, k and v must be [batch, heads, length, width]";
  else if (a.at[3] != b.at[3])
    cause = "q and k differ in width";
  else if (b.at[0] != c.at[0] || b.at[1] != c.at[1] || b.at[2] != c.at[2])
    cause = "k and v differ in batch, heads or length";
  else if (b.at[0] != a.at[0] && b.at[0] != 1)
    cause = "the batch of k and v must be that of q, or 1";
  else if (b.at[1] ? a.at[1] % b.at[1] != 0 : a.at[1] != 0)
    cause = "the heads of q must be a multiple of those of k and v";
  return !cause ||
         refuse(SN_ERROR_SHAPE, "%s: %s: q %s, k %s, v %s", op, cause, SHAPE_TEXT(a), SHAPE_TEXT(b), SHAPE_TEXT(c));
}

static bool check_mask(sn_tensor *mask, const sn_dims *scores) {
  sn_dtype dtype = sn_dtype_of(mask);
  if (dtype != SN_BOOL && !dtype_is_float(dtype))
    return refuse(SN_ERROR_DTYPE, "%s: mask must be bool or floating point, not %s", op, dtype_name(dtype));
  return check_broadcasts_to(op, "mask", mask, scores);
}

static bool check_sinks(sn_tensor *sinks, int64_t heads) {
  if (!dtype_is_float(sn_dtype_of(sinks)))
    return refuse(SN_ERROR_DTYPE, "%s: sinks must be floating point, not %s", op, dtype_name(sn_dtype_of(sinks)));
  return (sn_rank(sinks) == 1 && sn_size(sinks, 0) == heads) ||
         refuse(SN_ERROR_SHAPE, "%s: sinks must be [%" PRId64 "], one for each head, not %s", op, heads,
                SHAPE_TEXT(sn_shape(sinks)));
}

static bool check_sequence_ids(sn_tensor *ids, const sn_dims *scores) {
  int rank = sn_rank(ids);
  if (!check_integer(op, "sequence_ids", ids)) return false;
  if ((rank == 1 || (rank == 2 && (sn_size(ids, 0) == scores->at[0] || sn_size(ids, 0) == 1))) &&
      sn_size(ids, -1) == scores->at[3])
    return true;
  return refuse(SN_ERROR_SHAPE, "%s: sequence_ids must be [%" PRId64 ", %" PRId64 "], one for each key, not %s", op,
                scores->at[0], scores->at[3], SHAPE_TEXT(sn_shape(ids)));
}

static bool check_key_ranges(sn_tensor *ranges, const sn_dims *scores) {
  int rank = sn_rank(ranges);
  if (!check_integer(op, "key_ranges", ranges)) return false;
  if ((rank == 2 || (rank == 3 && (sn_size(ranges, 0) == scores->at[0] || sn_size(ranges, 0) == 1))) &&
      sn_size(ranges, -2) == scores->at[2] && sn_size(ranges, -1) == 2)
    return true;
  return refuse(SN_ERROR_SHAPE, "%s: key_ranges must be [%" PRId64 ", %" PRId64 ", 2], two for each query, not %s", op,
                scores->at[0], scores->at[2], SHAPE_TEXT(sn_shape(ranges)));
}

/* Also sets the number of keys in `scores`. */
static bool check_pages(const sn_attention_options *options, sn_tensor *k, sn_dims *scores) {
  sn_tensor *table = options->page_table;
  int64_t size = options->page_size;
  if (!table) return !size || refuse(SN_ERROR_ARGUMENT, "%s: there is a page_size, but no page_table", op);
  if (size < 1 || sn_size(k, 0) != 1 || sn_size(k, 2) % size != 0 || sn_size(k, 2) > INT32_MAX)
    return refuse(SN_ERROR_SHAPE, "%s: k is %s, expected a batch of 1 and whole pages of size %" PRId64, op,
                  SHAPE_TEXT(sn_shape(k)), size);
  if (!check_integer(op, "page_table", table)) return false;
  if (sn_rank(table) != 2 || sn_size(table, 0) != scores->at[0] || sn_size(table, 1) > INT32_MAX / size)
    return refuse(SN_ERROR_SHAPE, "%s: page_table must be [%" PRId64 ", pages], for fewer than 2^31 keys, not %s", op,
                  scores->at[0], SHAPE_TEXT(sn_shape(table)));
  scores->at[3] = sn_size(table, 1) * size;
  return true;
}

static bool check_options(const sn_attention_options *options, const sn_dims *scores) {
  if (!(options->dropout >= 0 && options->dropout <= 1))
    return refuse(SN_ERROR_ARGUMENT, "%s: dropout must be from 0 to 1, not %g", op, options->dropout);
  if (!isfinite(options->scale))
    return refuse(SN_ERROR_ARGUMENT, "%s: scale must be finite, not %g", op, options->scale);
  if (options->window < 0)
    return refuse(SN_ERROR_ARGUMENT, "%s: window must not be negative, but is %" PRId64, op, options->window);
  if (options->soft_cap != 0 && !(options->soft_cap >= FLT_MIN && options->soft_cap <= FLT_MAX))
    return refuse(SN_ERROR_ARGUMENT, "%s: soft_cap must be a positive f32, or 0, not %g", op, options->soft_cap);
  sn_tensor *lengths = options->key_lengths;
  return check_reserved(op, options) && (!options->sequence_ids || check_sequence_ids(options->sequence_ids, scores)) &&
         (!options->key_ranges || check_key_ranges(options->key_ranges, scores)) &&
         (!options->mask || check_mask(options->mask, scores)) &&
         (!options->sinks || check_sinks(options->sinks, scores->at[1])) &&
         (!lengths || (check_integer(op, "key_lengths", lengths) &&
                       check_broadcasts_to(op, "key_lengths", lengths, &SN_DIMS(scores->at[0]))));
}

static attention_attributes attributes_of(const sn_attention_options *options, int64_t width) {
  return (attention_attributes){.scale = options->scale != 0 ? options->scale : 1 / sqrt((double)max_i64(width, 1)),
                                .kept_scale = options->dropout < 1 ? 1 / (1 - options->dropout) : 0,
                                .causal = options->causal,
                                .has_mask = options->mask != NULL,
                                .has_lengths = options->key_lengths != NULL,
                                .has_sinks = options->sinks != NULL,
                                .drop_below = min_i64(llround(ldexp(options->dropout, 32)), UINT32_MAX),
                                .soft_cap = options->soft_cap,
                                .page_size = options->page_size};
}

static sn_tensor *mask_input(sn_tensor *mask, sn_dtype working) {
  sn_dims given = sn_shape(mask), shape = SN_DIMS(1, 1, 1, 1);
  for (int axis = 0; axis < given.count; axis++) shape.at[4 - given.count + axis] = given.at[axis];
  return as_shape(sn_dtype_of(mask) == SN_BOOL ? mask : as_dtype(mask, working), shape);
}

static tensor_type attention_type(const composite_call *call) {
  tensor_type type = type_of(call->inputs[ATTENTION_Q]);
  type.shape.at[3] = sn_size(call->inputs[ATTENTION_V], 3);
  return type;
}

static sn_tensor *compose_attention(composite_call *call) {
  if (sn_size(call->inputs[ATTENTION_K], 2) == 0) return composite_zeros(call);
  attention_terms terms = attention_compose(call);
  sn_tensor *weights = attention_grouped(call, attention_drop(call, terms.weights));
  return as_dtype(attention_ungrouped(call, sn_matmul(weights, terms.v)), call->type.dtype);
}

static sn_tensor *attention_kernel(composite_call *call) {
  const attention_attributes *how = call->attributes;
  const int64_t *size = call->type.shape.at;
  tensor_type outputs[] = {{SN_DIMS(size[0], size[2], size[1], size[3]), call->type.dtype},
                           {SN_DIMS(size[0], size[1], size[2] * (attention_splits_log_sum(call) ? 2 : 1)), SN_F32}};
  named_call named = {KERNEL_ATTENTION, {.attention = *how}, call->inputs, call->op->input_count, outputs, 2};
  call->more[0] = attention_record(&named, &call->more[1]);
  return call->more[0] ? sn_transpose(call->more[0], 1, 2) : NULL;
}

static const composite attention = {.name = op,
                                    .input_count = ATTENTION_INPUT_COUNT,
                                    .attribute_size = sizeof(attention_attributes),
                                    .type = attention_type,
                                    .compose = compose_attention,
                                    .kernel = attention_kernel,
                                    .reverse = {attention_gradient, SAVE_INPUTS}};

/* [1, key heads, all pages, width] to [batch, key heads, keys, width]. */
static sn_tensor *gather_pages(sn_tensor *x, sn_tensor *table, int64_t page_size) {
  int64_t batch = sn_size(table, 0), count = sn_size(table, 1), heads = sn_size(x, 1), width = sn_size(x, 3);
  sn_tensor *pages = as_shape(x, SN_DIMS(heads, sn_size(x, 2) / page_size, page_size, width));
  sn_tensor *rows = gather_in_range(pages, 1, as_shape(table, SN_DIMS(1, batch * count, 1, 1)));
  return sn_transpose(as_shape(rows, SN_DIMS(heads, batch, count * page_size, width)), 0, 1);
}

static sn_tensor *compose_paged(composite_call *call) {
  attention_attributes how = *(const attention_attributes *)call->attributes;
  sn_tensor *inputs[ATTENTION_INPUT_COUNT];
  memcpy((void *)inputs, (const void *)call->inputs, sizeof inputs);
  for (int role = ATTENTION_K; role <= ATTENTION_V; role++)
    inputs[role] = gather_pages(inputs[role], call->inputs[PAGE_TABLE], how.page_size);
  how.page_size = 0;
  return apply_composite(&attention, inputs, &how, NULL);
}

static const composite paged_attention = {.name = op,
                                          .input_count = PAGED_INPUT_COUNT,
                                          .attribute_size = sizeof(attention_attributes),
                                          .type = attention_type,
                                          .compose = compose_paged,
                                          .kernel = attention_kernel};

static sn_tensor *attend(sn_tensor *q, sn_tensor *k, sn_tensor *v, const sn_attention_options *options,
                         const sn_dims *scores) {
  attention_attributes how = attributes_of(options, sn_size(q, 3));
  sn_dtype working = dtype_for_arithmetic(sn_dtype_of(q));
  sn_tensor *lengths = options->key_lengths;
  sn_tensor *inputs[PAGED_INPUT_COUNT] = {q, k, v};
  if (how.page_size) {
    sn_tensor *table =
        record_checked_index("attention: page_table", options->page_table, sn_size(k, 2) / how.page_size, false);
    inputs[PAGE_TABLE] = as_dtype(table, SN_I32);
  } else if (sn_size(k, 0) != scores->at[0]) {
    for (int role = ATTENTION_K; role <= ATTENTION_V; role++)
      inputs[role] = broadcast_to(inputs[role], shape_with(sn_shape(inputs[role]), 0, scores->at[0]));
  }
  if (options->mask) inputs[ATTENTION_MASK] = mask_input(options->mask, working);
  if (lengths)
    inputs[ATTENTION_LENGTHS] = record_checked_index(
        "attention: key_lengths", as_shape(lengths, SN_DIMS(sn_element_count(lengths))), scores->at[3] + 1, false);
  how.has_ranges = (options->window || options->sequence_ids || options->key_ranges) && scores->at[3] > 0;
  if (how.has_ranges)
    inputs[ATTENTION_RANGES] = attention_ranges(sn_device_of(q), options, scores, inputs[ATTENTION_LENGTHS]);
  inputs[ATTENTION_SINKS] = as_dtype(options->sinks, working);
  if (how.drop_below) inputs[ATTENTION_DROPOUT_KEY] = random_bits(sn_device_of(q), SN_DIMS(1), options->generator);
  return apply_composite(how.page_size ? &paged_attention : &attention, inputs, &how, NULL);
}

sn_tensor *sn_attention(sn_tensor *q, sn_tensor *k, sn_tensor *v, const sn_attention_options *options) {
  static const sn_attention_options defaults;
  if (!options) options = &defaults;
  op_call call = OP_CALL_OPTIONAL(op, 3, q, k, v, options->mask, options->key_lengths, options->sinks,
                                  options->sequence_ids, options->key_ranges, options->page_table);
  if (!op_begin(&call) || !check_shapes(q, k, v)) return op_failed(&call);
  sn_dims scores = shape_with(sn_shape(q), 3, sn_size(k, 2));
  q = autocast_lower(q), k = autocast_lower(k), v = autocast_lower(v);
  if (sn_check(q) != SN_OK || sn_check(k) != SN_OK || sn_check(v) != SN_OK || !check_float(op, q) ||
      !check_same_dtype(op, q, k) || !check_same_dtype(op, q, v) || !check_pages(options, k, &scores) ||
      !check_options(options, &scores))
    return op_failed(&call);
  return op_end(&call, attend(q, k, v, options, &scores));
}
