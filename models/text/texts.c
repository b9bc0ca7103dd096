/* From texts to embeddings and logits. */
#include "text/encoder.h"

#include <math.h>

typedef struct {
  sn_tensor *logits, *states;
  sn_tensor *mask; /* [count, length] */
} encoded;

static sn_status run_texts(sn_module *module, const text_encoder *model, const sn_tokenizer *tokenizer,
                           const sn_text *texts, const sn_text *seconds, size_t count, encoded *result) {
  sn_encode_batch_options options = {.max_length = (size_t)model->info.max_length,
                                     .truncation = SN_TRUNCATE_LONGEST,
                                     .padding_side = SN_SIDE_RIGHT,
                                     .min_length = 1};
  sn_token_batch batch;
  if (sn_tokenizer_encode_batch(tokenizer, texts, seconds, count, &options, &batch) != SN_OK) return sn_last_status();
  bool is_padded = false;
  for (size_t i = 0; i < batch.count * batch.length; i++) {
    if (!batch.mask[i]) batch.ids[i] = (int32_t)model->padding_token;
    is_padded |= !batch.mask[i];
  }
  sn_device *device = sn_device_of(model->like);
  sn_dims shape = SN_DIMS((int64_t)batch.count, (int64_t)batch.length);
  result->mask = sn_from_data(device, batch.mask, shape, SN_I32);
  /* transformers' tokenizers give the RoBERTas no token types. */
  sn_tensor *inputs[] = {sn_from_data(device, batch.ids, shape, SN_I32), is_padded ? result->mask : NULL,
                         model->kind->counts_from_padding ? NULL : sn_from_data(device, batch.type_ids, shape, SN_I32)};
  sn_token_batch_free(&batch);
  sn_tensor *outputs[2];
  sn_status status = sn_forward_many(module, inputs, 3, outputs, 2, NULL);
  result->logits = outputs[0], result->states = outputs[1];
  return status;
}

/* States [count, length, width] and a mask of floats [count, length, 1] to [count, width]. */
static sn_tensor *pool(pooling kind, sn_tensor *states, sn_tensor *mask) {
  if (kind == POOL_FIRST) return sn_select(states, 1, 0);
  if (kind == POOL_MAX) return sn_max(sn_masked_fill(states, sn_equal_scalar(mask, 0), -INFINITY), SN_DIMS(1), false);
  sn_tensor *ranks = sn_unsqueeze(sn_arange(sn_device_of(mask), 1, (double)sn_size(mask, 1) + 1, 1, SN_F32), 1);
  if (kind == POOL_WEIGHTED) mask = sn_mul(mask, ranks);
  if (kind == POOL_LAST) mask = sn_cast(sn_equal(ranks, sn_sum(mask, SN_DIMS(1), true)), SN_F32);
  sn_tensor *total = sn_clamp(sn_sum(mask, SN_DIMS(1), false), 1e-9, INFINITY);
  return sn_div(sn_sum(sn_mul(states, mask), SN_DIMS(1), false), kind == POOL_ROOT ? sn_sqrt(total) : total);
}

sn_tensor *sn_embed_texts(sn_module *encoder, const sn_tokenizer *tokenizer, const sn_text *texts, size_t count) {
  const text_encoder *model = encoder_of(encoder, "embed_texts");
  if (!model) return sn_last_error_tensor();
  const sentence_recipe *recipe = &model->sentence;
  if (recipe->refusal) return sn_error(SN_ERROR_UNSUPPORTED, "%s", recipe->refusal);
  sn_scope *scope = sn_scope_begin();
  encoded result = {0};
  if (run_texts(encoder, model, tokenizer, texts, NULL, count, &result) != SN_OK)
    return sn_scope_return(scope, sn_last_error_tensor());
  sn_tensor *parts[POOLINGS], *mask = sn_unsqueeze(sn_cast(result.mask, SN_F32), 2);
  for (int i = 0; i < recipe->pooling_count; i++)
    parts[i] = pool(recipe->poolings[i], sn_cast(result.states, SN_F32), mask);
  sn_tensor *embeddings = sn_cat(parts, (size_t)recipe->pooling_count, 1);
  return sn_scope_return(scope, recipe->normalizes ? sn_normalize(embeddings, 1, 1e-12) : embeddings);
}

sn_tensor *sn_classify_texts(sn_module *encoder, const sn_tokenizer *tokenizer, const sn_text *texts,
                             const sn_text *seconds, size_t count) {
  const text_encoder *model = encoder_of(encoder, "classify_texts");
  if (!model) return sn_last_error_tensor();
  if (!model->dense)
    return sn_error(SN_ERROR_ARGUMENT, "classify_texts: the model has no head that classifies a whole text");
  sn_scope *scope = sn_scope_begin();
  encoded result = {0};
  sn_status status = run_texts(encoder, model, tokenizer, texts, seconds, count, &result);
  return sn_scope_return(scope, status == SN_OK ? sn_cast(result.logits, SN_F32) : sn_last_error_tensor());
}
