/* The KV cache. Its tensors never change shape and positions are run-time scalars, so every token has the same plan. */
#include "nn/module.h"

#include <inttypes.h>
#include <stdlib.h>

enum { KEYS, VALUES, PARTS };
enum { LENGTH_AXIS = 2 };

static const char CACHE[] = "cache";

typedef struct {
  sn_tensor *parts[PARTS];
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
  for (int part = 0; part < PARTS; part++) sn_release(cache->parts[part]);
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
  sn_status status = SN_OK;
  /* One at a time: computed together, equal values could share storage, and the first append would copy it. */
  for (int part = 0; status == SN_OK && part < PARTS; part++) {
    sn_scope *scope = nn_plain_scope();
    cache->parts[part] = sn_keep(sn_state(sn_zeros(device, shape, dtype)));
    sn_scope_end(scope);
    status = sn_eval(&cache->parts[part], 1);
  }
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

static sn_status assign_both(cache_object *cache, sn_tensor *keys, sn_tensor *values) {
  if (sn_check(keys) != SN_OK || sn_check(values) != SN_OK) return sn_last_status();
  sn_status status = sn_assign(cache->parts[KEYS], keys);
  return status == SN_OK ? sn_assign(cache->parts[VALUES], values) : status;
}

static sn_tensor *with_appended(const cache_object *cache, int part, sn_tensor *added) {
  sn_tensor *whole = cache->parts[part];
  return sn_slice_assign(whole, LENGTH_AXIS, cache->length, cache->length + sn_size(added, LENGTH_AXIS), 1,
                         sn_cast(added, sn_dtype_of(whole)));
}

sn_status sn_kv_cache_append(sn_kv_cache *cache_handle, sn_tensor *keys, sn_tensor *values) {
  cache_object *cache = sn_handle_object(CACHE, cache_handle, "kv_cache_append");
  if (check_length_use(cache, "kv_cache_append") != SN_OK) return sn_last_status();
  if (sn_check(keys) != SN_OK || sn_check(values) != SN_OK) return sn_last_status();
  sn_dims whole = sn_shape(cache->parts[KEYS]), expected = whole;
  int64_t count = expected.at[LENGTH_AXIS] = sn_size(keys, LENGTH_AXIS);
  if (!nn_same_dims(sn_shape(keys), expected) || !nn_same_dims(sn_shape(values), expected))
    return sn_fail(SN_ERROR_SHAPE, "kv_cache_append: keys %s and values %s do not fit a cache of %s",
                   nn_dims_words(sn_shape(keys)).text, nn_dims_words(sn_shape(values)).text, nn_dims_words(whole).text);
  if (count > whole.at[LENGTH_AXIS] - cache->length)
    return sn_fail(SN_ERROR_SHAPE,
                   "kv_cache_append: %" PRId64 " positions after %" PRId64 " exceed the capacity of %" PRId64, count,
                   cache->length, whole.at[LENGTH_AXIS]);
  bool cuts_off = count && sn_grad_enabled() && (sn_requires_grad(keys) || sn_requires_grad(values));
  sn_scope *scope = nn_plain_scope();
  keys = sn_share(keys);
  values = sn_share(values);
  sn_tensor *all_keys = with_appended(cache, KEYS, keys);
  sn_status status = assign_both(cache, all_keys, with_appended(cache, VALUES, values));
  if (status == SN_OK && cuts_off) {
    if (!cache->cut_off[KEYS]) cache->cut_off_from = cache->length;
    set_cut_off(cache, keys, values);
  }
  sn_scope_end(scope);
  if (status == SN_OK) cache->length += count;
  return status;
}

typedef struct {
  const cache_object *cache;
  sn_attention_options settings;
} attend_call;

static sn_tensor *attend(sn_tensor *const *inputs, __attribute__((unused)) size_t count, void *context) {
  attend_call *call = context;
  sn_tensor *queries = inputs[0], *keys = call->cache->parts[KEYS];
  call->settings.key_lengths =
      sn_full(sn_device_of(keys), SN_DIMS(sn_size(keys, 0)), (double)call->cache->length, SN_I64);
  sn_tensor *y = sn_attention(sn_cast(queries, sn_dtype_of(keys)), keys, call->cache->parts[VALUES], &call->settings);
  return sn_cast(y, sn_dtype_of(queries));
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
  if (settings.key_lengths) return sn_error(SN_ERROR_ARGUMENT, "kv_cache_attend: the cache sets the key lengths");
  sn_scope *scope = sn_scope_begin();
  attend_call call = {cache, settings};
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
  sn_dims expected = SN_DIMS(sn_size(cache->parts[KEYS], 0));
  if (!nn_same_dims(sn_shape(rows), expected))
    return sn_fail(SN_ERROR_SHAPE, "kv_cache_reorder: rows is %s but should be %s", nn_dims_words(sn_shape(rows)).text,
                   nn_dims_words(expected).text);
  sn_scope *scope = nn_plain_scope();
  sn_tensor *keys = sn_index_select(cache->parts[KEYS], 0, rows);
  sn_status status = assign_both(cache, keys, sn_index_select(cache->parts[VALUES], 0, rows));
  sn_scope_end(scope);
  return status;
}
