/* Running a stack of blocks, with or without a cache. */
#include "language/decoder.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { HEAD_AXIS = 1, LENGTH_AXIS = 2 };

sn_tensor *dropped(const pass *p, sn_tensor *x, double probability) {
  return p->training && probability > 0 ? sn_dropout(x, probability, NULL) : x;
}

sn_tensor *split_heads(const pass *p, sn_tensor *x) {
  int64_t batch = sn_size(x, 0), head_width = p->model->info.head_width;
  if (p->length == 1) return sn_reshape(x, SN_DIMS(batch, -1, 1, head_width));
  return sn_transpose(sn_reshape(x, SN_DIMS(batch, p->length, -1, head_width)), HEAD_AXIS, LENGTH_AXIS);
}

sn_tensor *attend(const pass *p, int64_t layer, sn_tensor *qkv) {
  const sn_language_model_info *info = &p->model->info;
  sn_tensor *queries = sn_slice(qkv, HEAD_AXIS, 0, info->heads, 1);
  sn_tensor *held = qkv;
  if (p->past) {
    held = p->past->layers[layer];
    sn_tensor *added = sn_slice(qkv, HEAD_AXIS, info->heads, SN_END, 1);
    if (sn_assign(held, sn_slice_assign(held, LENGTH_AXIS, p->start, p->start + p->length, 1, added)) != SN_OK)
      return sn_last_error_tensor();
  }
  sn_attention_options options = {
      .causal = true, .key_lengths = p->key_lengths, .dropout = p->training ? p->model->attention_dropout : 0};
  sn_tensor *keys = sn_slice(held, HEAD_AXIS, -2 * info->key_heads, -info->key_heads, 1);
  sn_tensor *y = sn_attention(queries, keys, sn_slice(held, HEAD_AXIS, -info->key_heads, SN_END, 1), &options);
  if (p->length > 1) y = sn_transpose(y, HEAD_AXIS, LENGTH_AXIS);
  return sn_reshape(y, SN_DIMS(sn_size(qkv, 0), p->length, info->heads * info->head_width));
}

static sn_tensor *logits_of(const decoder *model, sn_tensor *x) {
  return project(model->tied ? &model->tokens : &model->head, model->kind->normalize(model, &model->final_norm, x));
}

sn_tensor *decoder_forward(sn_module *module, sn_tensor *ids) {
  pass p = {sn_module_data(module), sn_module_is_training(module), .length = sn_size(ids, 1)};
  if (sn_rank(ids) != 2 || sn_element_count(ids) == 0)
    return sn_error(SN_ERROR_SHAPE, "language model: the ids are %s, expected [batch, length] and not empty",
                    spell_dims(sn_shape(ids)).text);
  if (p.length > p.model->info.context)
    return sn_error(SN_ERROR_SHAPE, "language model: %" PRId64 " tokens are more than the context of %" PRId64,
                    p.length, p.model->info.context);
  return logits_of(p.model, p.model->kind->run_blocks(&p, ids));
}

decoder *decoder_of(const sn_module *module, const char *call) {
  if (module && sn_handle_check("module", module, call) != SN_OK) return NULL;
  if (module && strcmp(sn_module_kind(module), DECODER_KIND) == 0) return sn_module_data(module);
  sn_fail(SN_ERROR_ARGUMENT, "%s: expected a language model, not %s", call, module ? sn_module_kind(module) : "NULL");
  return NULL;
}

sn_tensor *decode(const decoder *model, cache *c, sn_tensor *ids) {
  if (sn_check(ids) != SN_OK) return ids;
  pass p = {model, .past = c, .start = c->length, .length = sn_size(ids, 1)};
  c->length += p.length;
  sn_scope *scope = sn_scope_begin(); /* the blocks' values would be stored if handles to them outlived the call */
  p.key_lengths = sn_full(sn_device_of(ids), SN_DIMS(sn_size(ids, 0)), (double)c->length, SN_I64);
  return sn_scope_return(scope, sn_cast(logits_of(model, sn_select(model->kind->run_blocks(&p, ids), 1, -1)), SN_F32));
}

sn_status cache_open(cache *c, const decoder *model, int64_t capacity) {
  const sn_language_model_info *info = &model->info;
  *c = (cache){.layers = (sn_tensor **)calloc((size_t)info->layers, sizeof(sn_tensor *))};
  if (!c->layers) return sn_fail(SN_ERROR_MEMORY, "out of host memory for a cache");
  sn_tensor *like = model->final_norm.weight;
  sn_dims shape = SN_DIMS(1, 2 * info->key_heads, capacity, info->head_width);
  sn_status status = SN_OK;
  /* One at a time: computed together, equal values could share storage, and the first append would copy it. */
  for (; status == SN_OK && c->layer_count < info->layers; c->layer_count++) {
    sn_scope *scope = sn_scope_begin();
    c->layers[c->layer_count] = sn_keep(sn_state(sn_zeros(sn_device_of(like), shape, sn_dtype_of(like))));
    sn_scope_end(scope);
    status = sn_eval(&c->layers[c->layer_count], 1);
  }
  return status;
}

void cache_close(cache *c) {
  for (int64_t i = 0; i < c->layer_count; i++) sn_release(c->layers[i]);
  free((void *)c->layers);
}

sn_status cache_reorder(cache *c, sn_tensor *rows) {
  sn_status status = SN_OK;
  for (int64_t i = 0; status == SN_OK && i < c->layer_count; i++)
    status = sn_variable_reset(c->layers[i], sn_index_select(c->layers[i], 0, rows));
  return status;
}
