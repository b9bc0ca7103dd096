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

/* A window that hides none of the keys is left out, since it would rule out the fastest kernels. */
static int64_t window_for(const decoder *model, const block *b, int64_t keys) {
  return model->slides[b->index] && model->window < keys ? model->window : 0;
}

/* The keys' heads and then the values', by a selection rather than a concatenation, so that it fuses with the write. */
static sn_tensor *joined(sn_tensor *keys, sn_tensor *values) {
  sn_tensor *is_key = sn_equal_scalar(sn_arange(sn_device_of(keys), 0, 2, 1, SN_I32), 0);
  sn_tensor *both =
      sn_where(sn_reshape(is_key, SN_DIMS(2, 1, 1, 1)), sn_unsqueeze(keys, HEAD_AXIS), sn_unsqueeze(values, HEAD_AXIS));
  return sn_flatten(both, HEAD_AXIS, HEAD_AXIS + 1);
}

/* Stores the `fresh` keys and values first. */
static sn_tensor *attend_to_cache(const pass *p, const block *b, sn_tensor *queries, sn_tensor *fresh,
                                  sn_attention_options *options) {
  const cache_view *view = &p->past->views[pool_of(p->model, b->index)];
  sn_tensor *all = p->past->blocks[b->index];
  sn_tensor *written =
      view->slots ? sn_index_assign(all, LENGTH_AXIS, view->slots, fresh)
                  : sn_slice_assign(all, LENGTH_AXIS, view->first_slot, view->first_slot + p->length, 1, fresh);
  if (sn_assign(all, written) != SN_OK) return sn_last_error_tensor();
  sn_release(written);
  if (view->key_count)
    all = view->key_slots ? sn_index_select(all, LENGTH_AXIS, view->key_slots)
                          : sn_slice(all, LENGTH_AXIS, 0, view->key_count, 1);
  options->key_lengths = view->lengths;
  options->key_ranges = view->ranges;
  options->page_table = view->pages;
  options->page_size = view->pages ? PAGE_TOKENS : 0;
  options->causal = !view->pages;
  if (!view->pages) options->window = window_for(p->model, b, sn_size(all, LENGTH_AXIS));
  int64_t key_heads = p->model->info.key_heads;
  sn_tensor *keys = sn_slice(all, HEAD_AXIS, 0, key_heads, 1), *values = sn_slice(all, HEAD_AXIS, key_heads, SN_END, 1);
  if (p->past->rows_apart) queries = sn_transpose(queries, 0, LENGTH_AXIS);
  sn_tensor *y = sn_attention(queries, keys, values, options);
  sn_release(keys);
  sn_release(values);
  if (view->key_count) sn_release(all);
  return p->past->rows_apart ? sn_transpose(y, 0, LENGTH_AXIS) : y;
}

static sn_tensor *attend(const pass *p, const block *b, sn_tensor *qkv) {
  const decoder *model = p->model;
  int64_t heads = model->info.heads, values_start = heads + model->info.key_heads;
  bool slides = model->slides[b->index];
  int kind = slides && model->rotations[SLIDING_ROTATION].width ? SLIDING_ROTATION : 0;
  sn_attention_options options = {.causal = true,
                                  .scale = model->attention_scale,
                                  .dropout = p->training ? model->attention_dropout : 0,
                                  .soft_cap = model->attention_cap};
  if (model->rotations[kind].width && !b->query_norm) qkv = sn_rope(qkv, &p->rope[kind]);
  sn_tensor *queries = sn_slice(qkv, HEAD_AXIS, 0, heads, 1);
  if (b->query_norm) queries = sn_rope(sn_forward(b->query_norm, queries), &p->rope[kind]);
  queries = with_gain(model, &model->rotations[kind], queries, &options.scale);
  if (p->past && !b->key_norm)
    return attend_to_cache(p, b, queries, sn_slice(qkv, HEAD_AXIS, heads, SN_END, 1), &options);
  sn_tensor *keys = sn_slice(qkv, HEAD_AXIS, heads, values_start, 1);
  sn_tensor *values = sn_slice(qkv, HEAD_AXIS, values_start, SN_END, 1);
  if (b->key_norm) keys = sn_rope(sn_forward(b->key_norm, keys), &p->rope[kind]);
  if (p->past) return attend_to_cache(p, b, queries, joined(keys, values), &options);
  options.window = window_for(model, b, p->length);
  return sn_attention(queries, keys, values, &options);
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
