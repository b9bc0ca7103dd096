/* The KV cache. Its storage never changes shape and positions are run-time scalars, so every token has the same plan.
 * The keys and the values lie in one tensor, which makes an append one write. */
#include "nn/module.h"

#include <inttypes.h>
#include <stdlib.h>

enum { KEYS, VALUES, PARTS };
enum { HEAD_AXIS = 1, LENGTH_AXIS = 2 };

static const char CACHE[] = "cache";

typedef struct {
  sn_tensor *storage; /* [batch, 2 * key heads, capacity, head width] */
  sn_dims shape;      /* and dtype, of that */
  sn_dtype dtype;
  int64_t length;
  /* The latest keys and values that came with a gradient, which storing them has cut off, and the first position that
   * did. They let a backward pass see that it would go wrong. */
  sn_tensor *cut_off[PARTS];
  int64_t cut_off_from;
} cache_object;

static void set_cut_off(cache_object *cache, sn_tensor *keys, sn_tensor *values) {
  for (int part = 0; part < PARTS; part++) sn_release(cache->cut_off[part]);
  cache->cut_off[KEYS] = sn_keep(keys);
  cache->cut_off[VALUES] = sn_keep(values);
}

static void free_cache(cache_object *cache) {
  if (!cache) return;
  set_cut_off(cache, NULL, NULL);
  sn_release(cache->storage);
  free(cache);
}

sn_kv_cache *sn_kv_cache_new(sn_device *device, sn_dims shape, sn_dtype dtype) {
  if (shape.count != 4 || !sn_dtype_is_float(dtype)) {
    sn_fail(shape.count != 4 ? SN_ERROR_SHAPE : SN_ERROR_DTYPE,
            "kv_cache_new: expected floats [batch, key heads, capacity, head width], not %s %s", sn_dtype_name(dtype),
            nn_dims_words(shape).text);
    return NULL;
  }
  cache_object *cache = nn_allocate(1, sizeof *cache);
  if (!cache) return NULL;
  if (shape.at[HEAD_AXIS] > 0 && shape.at[HEAD_AXIS] <= INT64_MAX / PARTS) shape.at[HEAD_AXIS] *= PARTS;
  cache->shape = shape;
  cache->dtype = dtype;
  sn_scope *scope = nn_plain_scope();
  cache->storage = sn_keep(sn_state(sn_zeros(device, shape, dtype)));
  sn_scope_end(scope);
  /* At once: computed together, equal caches could share storage, and the first append would copy it. */
  sn_status status = sn_eval(&cache->storage, 1);
  sn_kv_cache *handle = status == SN_OK ? sn_handle_new(CACHE, cache) : NULL;
  if (!handle) free_cache(cache);
  return handle;
}

void sn_kv_cache_release(sn_kv_cache *cache) { free_cache(sn_handle_end(CACHE, cache, "kv_cache_release")); }

static sn_status check_length_use(const cache_object *cache, const char *call) {
  if (!cache) return SN_ERROR_ARGUMENT;
  if (!sn_is_tracing()) return SN_OK;
  return sn_fail(SN_ERROR_ARGUMENT,
                 "%s: a compiled function would keep the cache's length as it is now; use variables, "
                 "and pass the position as an input",
                 call);
}

/* A decoding step comes here for every layer, so these functions spare it the ops and scopes that would do nothing. */
static sn_tensor *as_dtype(sn_tensor *x, sn_dtype dtype) { return sn_dtype_of(x) == dtype ? x : sn_cast(x, dtype); }

/* Of the keys, or of the values, for `count` positions. */
static sn_dims part_shape(const cache_object *cache, int64_t count) {
  sn_dims shape = cache->shape;
  shape.at[HEAD_AXIS] /= PARTS;
  shape.at[LENGTH_AXIS] = count;
  return shape;
}

/* A selection rather than a concatenation, so that it fuses with the write. */
static sn_tensor *join(const cache_object *cache, sn_tensor *keys, sn_tensor *values) {
  sn_dtype dtype = cache->dtype;
  sn_tensor *is_key = sn_equal_scalar(sn_arange(sn_device_of(keys), 0, PARTS, 1, SN_I32), KEYS);
  return sn_flatten(sn_where(sn_reshape(is_key, SN_DIMS(PARTS, 1, 1, 1)), sn_unsqueeze(sn_cast(keys, dtype), HEAD_AXIS),
                             sn_unsqueeze(sn_cast(values, dtype), HEAD_AXIS)),
                    HEAD_AXIS, HEAD_AXIS + 1);
}

/* Without `values`, `keys` holds both. */
static sn_status append(cache_object *cache, sn_tensor *keys, sn_tensor *values) {
  int64_t count = sn_size(keys, LENGTH_AXIS), capacity = cache->shape.at[LENGTH_AXIS];
  if (count > capacity - cache->length)
    return sn_fail(SN_ERROR_SHAPE,
                   "kv_cache_append: %" PRId64 " positions after %" PRId64 " exceed the capacity of %" PRId64, count,
                   cache->length, capacity);
  bool cuts_off = count && sn_grad_enabled() && (sn_requires_grad(keys) || (values && sn_requires_grad(values)));
  sn_scope *scope = values || sn_dtype_of(keys) != cache->dtype ? nn_plain_scope() : NULL;
  sn_tensor *both = values ? join(cache, keys, values) : as_dtype(keys, cache->dtype);
  sn_tensor *written = sn_slice_assign(cache->storage, LENGTH_AXIS, cache->length, cache->length + count, 1, both);
  sn_status status = sn_assign(cache->storage, written);
  sn_release(written);
  if (scope) sn_scope_end(scope);
  if (status == SN_OK && cuts_off) {
    if (!cache->cut_off[KEYS]) cache->cut_off_from = cache->length;
    set_cut_off(cache, sn_share(keys), sn_share(values ? values : keys));
  }
  if (status == SN_OK) cache->length += count;
  return status;
}

sn_status sn_kv_cache_append(sn_kv_cache *cache_handle, sn_tensor *keys, sn_tensor *values) {
  cache_object *cache = sn_handle_object(CACHE, cache_handle, "kv_cache_append");
  if (check_length_use(cache, "kv_cache_append") != SN_OK) return sn_last_status();
  if (sn_check(keys) != SN_OK || sn_check(values) != SN_OK) return sn_last_status();
  sn_dims expected = part_shape(cache, sn_size(keys, LENGTH_AXIS));
  if (!nn_same_dims(sn_shape(keys), expected) || !nn_same_dims(sn_shape(values), expected))
    return sn_fail(SN_ERROR_SHAPE, "kv_cache_append: keys %s and values %s do not fit a cache of %s",
                   nn_dims_words(sn_shape(keys)).text, nn_dims_words(sn_shape(values)).text,
                   nn_dims_words(part_shape(cache, cache->shape.at[LENGTH_AXIS])).text);
  return append(cache, keys, values);
}

sn_status sn_kv_cache_append_joined(sn_kv_cache *cache_handle, sn_tensor *keys_and_values) {
  cache_object *cache = sn_handle_object(CACHE, cache_handle, "kv_cache_append_joined");
  if (check_length_use(cache, "kv_cache_append_joined") != SN_OK || sn_check(keys_and_values) != SN_OK)
    return sn_last_status();
  sn_dims expected = cache->shape;
  expected.at[LENGTH_AXIS] = sn_size(keys_and_values, LENGTH_AXIS);
  if (!nn_same_dims(sn_shape(keys_and_values), expected))
    return sn_fail(SN_ERROR_SHAPE, "kv_cache_append_joined: %s does not fit a cache whose keys and values are %s",
                   nn_dims_words(sn_shape(keys_and_values)).text, nn_dims_words(cache->shape).text);
  return append(cache, keys_and_values, NULL);
}

sn_tensor *sn_kv_cache_storage(const sn_kv_cache *cache_handle) {
  const cache_object *cache = sn_handle_object(CACHE, cache_handle, "kv_cache_storage");
  return cache ? sn_share(cache->storage) : sn_last_error_tensor();
}

typedef struct {
  const cache_object *cache;
  sn_attention_options settings;
} attend_call;

static sn_tensor *attend(sn_tensor *const *inputs, __attribute__((unused)) size_t count, void *context) {
  attend_call *call = context;
  sn_tensor *queries = inputs[0], *both = call->cache->storage;
  int64_t heads = call->cache->shape.at[HEAD_AXIS] / PARTS;
  if (!call->settings.key_lengths)
    call->settings.key_lengths =
        sn_full(sn_device_of(both), SN_DIMS(sn_size(both, 0)), (double)call->cache->length, SN_I64);
  sn_tensor *keys = sn_slice(both, HEAD_AXIS, 0, heads, 1), *values = sn_slice(both, HEAD_AXIS, heads, SN_END, 1);
  sn_tensor *y = sn_attention(as_dtype(queries, call->cache->dtype), keys, values, &call->settings);
  sn_release(keys);
  sn_release(values);
  return as_dtype(y, sn_dtype_of(queries));
}

static sn_status refuse_backward(sn_tensor *gradient, sn_tensor *const *inputs, size_t count, sn_tensor *output,
                                 sn_tensor **gradients, void *context) {
  (void)gradient, (void)inputs, (void)count, (void)output, (void)gradients, (void)context;
  return sn_fail(SN_ERROR_UNSUPPORTED,
                 "no gradient can reach the keys and values in a cache: train without one, or fill "
                 "it with gradients off if they are meant as constants");
}

sn_tensor *sn_kv_cache_attend(const sn_kv_cache *cache_handle, sn_tensor *queries,
                              const sn_attention_options *options) {
  const cache_object *cache = sn_handle_object(CACHE, cache_handle, "kv_cache_attend");
  sn_attention_options settings = OPTIONS_OR_DEFAULT(sn_attention_options, options);
  if (check_length_use(cache, "kv_cache_attend") != SN_OK) return sn_last_error_tensor();
  attend_call call = {cache, settings};
  if (!cache->cut_off[KEYS] && settings.key_lengths && sn_dtype_of(queries) == cache->dtype)
    return attend(&queries, 1, &call);
  sn_scope *scope = sn_scope_begin();
  if (!cache->cut_off[KEYS]) return sn_scope_return(scope, attend(&queries, 1, &call));
  static const sn_custom_op without_gradient = {"kv_cache_attend", attend, refuse_backward, NULL, {0}};
  sn_tensor *inputs[] = {queries, cache->cut_off[KEYS], cache->cut_off[VALUES]};
  return sn_scope_return(scope, sn_apply_custom(&without_gradient, inputs, 1 + PARTS, &call));
}

int64_t sn_kv_cache_length(const sn_kv_cache *cache_handle) {
  const cache_object *cache = cache_handle ? sn_handle_object(CACHE, cache_handle, "kv_cache_length") : NULL;
  return cache ? cache->length : 0;
}

sn_status sn_kv_cache_truncate(sn_kv_cache *cache_handle, int64_t length) {
  cache_object *cache = sn_handle_object(CACHE, cache_handle, "kv_cache_truncate");
  if (check_length_use(cache, "kv_cache_truncate") != SN_OK) return sn_last_status();
  if (length < 0 || length > cache->length)
    return sn_fail(SN_ERROR_ARGUMENT, "kv_cache_truncate: cannot keep %" PRId64 " of %" PRId64 " positions", length,
                   cache->length);
  cache->length = length;
  if (length <= cache->cut_off_from) set_cut_off(cache, NULL, NULL);
  return SN_OK;
}

sn_status sn_kv_cache_reorder(sn_kv_cache *cache_handle, sn_tensor *rows) {
  cache_object *cache = sn_handle_object(CACHE, cache_handle, "kv_cache_reorder");
  if (!cache) return SN_ERROR_ARGUMENT;
  if (sn_check(rows) != SN_OK) return sn_last_status();
  sn_dims expected = SN_DIMS(cache->shape.at[0]);
  if (!nn_same_dims(sn_shape(rows), expected))
    return sn_fail(SN_ERROR_SHAPE, "kv_cache_reorder: rows is %s but should be %s", nn_dims_words(sn_shape(rows)).text,
                   nn_dims_words(expected).text);
  sn_scope *scope = nn_plain_scope();
  sn_status status = sn_assign(cache->storage, sn_index_select(cache->storage, 0, rows));
  sn_scope_end(scope);
  return status;
}

sn_status sn_kv_cache_select(sn_kv_cache *cache_handle, sn_tensor *rows) {
  cache_object *cache = sn_handle_object(CACHE, cache_handle, "kv_cache_select");
  if (!cache) return SN_ERROR_ARGUMENT;
  if (sn_check(rows) != SN_OK) return sn_last_status();
  if (sn_rank(rows) != 1)
    return sn_fail(SN_ERROR_SHAPE, "kv_cache_select: rows is %s but should have one axis",
                   nn_dims_words(sn_shape(rows)).text);
  sn_scope *scope = nn_plain_scope();
  sn_status status = sn_variable_reset(cache->storage, sn_index_select(cache->storage, 0, rows));
  cache->shape = sn_shape(cache->storage);
  sn_scope_end(scope);
  return status;
}
