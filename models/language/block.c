/* The parts that families make their blocks of. */
#include "language/decoder.h"

#include <math.h>

enum { HEAD_AXIS = 1, LENGTH_AXIS = 2 };

sn_tensor *dropped(const pass *p, sn_tensor *x, double probability) {
  return p->training && probability > 0 ? sn_dropout(x, probability, NULL) : x;
}

/* [batch, length, all heads * head width] to [batch, all heads, length, head width]. */
static sn_tensor *split_heads(const pass *p, sn_tensor *x) {
  int64_t batch = sn_size(x, 0), head_width = p->model->info.head_width;
  if (p->length == 1) return sn_reshape(x, SN_DIMS(batch, -1, 1, head_width));
  return sn_transpose(sn_reshape(x, SN_DIMS(batch, p->length, -1, head_width)), HEAD_AXIS, LENGTH_AXIS);
}

/* Some scalings of RoPE lengthen the turned features of queries and keys, which comes to the square of that gain on the
 * queries alone. If all features turn, it goes into the scale of the scores. */
static sn_tensor *with_gain(const decoder *model, const rotation *turn, sn_tensor *queries, double *scale) {
  if (!turn->width || turn->gain == 1) return queries;
  double square = turn->gain * turn->gain, head_width = (double)model->info.head_width;
  if (turn->width == model->info.head_width) {
    *scale = (*scale != 0 ? *scale : 1 / sqrt(head_width)) * square;
    return queries;
  }
  sn_tensor *turns = sn_less_scalar(sn_arange(sn_device_of(queries), 0, head_width, 1, SN_I32), (double)turn->width);
  return sn_where(turns, sn_mul_scalar(queries, square), queries);
}

static sn_tensor *attend(const pass *p, const block *b, sn_tensor *qkv) {
  const decoder *model = p->model;
  int64_t heads = model->info.heads, values_start = heads + model->info.key_heads;
  bool slides = model->slides[b->index];
  int kind = slides && model->rotations[SLIDING_ROTATION].width ? SLIDING_ROTATION : 0;
  /* A window that hides nothing is left out, since it would rule out the fastest kernels. */
  sn_attention_options options = {.causal = true,
                                  .key_lengths = p->key_lengths,
                                  .scale = model->attention_scale,
                                  .dropout = p->training ? model->attention_dropout : 0,
                                  .window = slides && model->window < p->reach ? model->window : 0,
                                  .soft_cap = model->attention_cap};
  if (model->rotations[kind].width && !b->query_norm) qkv = sn_rope(qkv, &p->rope[kind]);
  sn_tensor *queries = sn_slice(qkv, HEAD_AXIS, 0, heads, 1);
  if (b->query_norm) queries = sn_rope(sn_forward(b->query_norm, queries), &p->rope[kind]);
  queries = with_gain(model, &model->rotations[kind], queries, &options.scale);
  sn_kv_cache *past = p->past ? p->past->layers[b->index] : NULL;
  sn_status status = SN_OK;
  if (past && !b->key_norm) {
    status = sn_kv_cache_append_joined(past, sn_slice(qkv, HEAD_AXIS, heads, SN_END, 1));
  } else {
    sn_tensor *keys = sn_slice(qkv, HEAD_AXIS, heads, values_start, 1);
    sn_tensor *values = sn_slice(qkv, HEAD_AXIS, values_start, SN_END, 1);
    if (b->key_norm) keys = sn_rope(sn_forward(b->key_norm, keys), &p->rope[kind]);
    if (!past) return sn_attention(queries, keys, values, &options);
    status = sn_kv_cache_append(past, keys, values);
  }
  return status == SN_OK ? sn_kv_cache_attend(past, queries, &options) : sn_last_error_tensor();
}

sn_tensor *self_attention(const pass *p, const block *b, sn_tensor *x) {
  const sn_language_model_info *info = &p->model->info;
  sn_tensor *y = attend(p, b, split_heads(p, project(&b->qkv, x)));
  if (p->length > 1) y = sn_transpose(y, HEAD_AXIS, LENGTH_AXIS);
  return sn_forward(b->output, sn_reshape(y, SN_DIMS(sn_size(x, 0), p->length, info->heads * info->head_width)));
}

sn_tensor *feed_forward(const pass *p, const block *b, sn_tensor *x) {
  const decoder *model = p->model;
  if (b->experts) return sn_forward(b->experts, x);
  sn_tensor *hidden = project(&b->up, x);
  if (!model->kind->names->gate && !model->kind->names->gate_up) return sn_forward(b->down, model->activation(hidden));
  sn_tensor *gate = model->activation(sn_slice(hidden, -1, 0, model->feed_width, 1));
  return sn_forward(b->down, sn_mul(gate, sn_slice(hidden, -1, model->feed_width, SN_END, 1)));
}

sn_tensor *run_plain_block(const pass *p, const block *b, sn_tensor *x) {
  double dropout = p->model->residual_dropout;
  x = sn_add(x, dropped(p, self_attention(p, b, sn_forward(b->attention_norm, x)), dropout));
  return sn_add(x, dropped(p, feed_forward(p, b, sn_forward(b->feed_norm, x)), dropout));
}

sn_status block_forward(sn_module *module, sn_tensor *const *inputs, sn_tensor **outputs, const void *settings) {
  const pass *p = settings;
  if (!p) return sn_fail(SN_ERROR_ARGUMENT, "forward: a language model's block runs only as a part of that model");
  outputs[0] = p->model->kind->run_block(p, sn_module_data(module), inputs[0]);
  return SN_OK;
}
