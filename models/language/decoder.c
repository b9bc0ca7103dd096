/* Running a stack of blocks, with or without a cache. */
#include "language/decoder.h"

#include <inttypes.h>
#include <string.h>

static decoder *data_of(const sn_module *module) { return *(decoder **)sn_module_data(module); }

decoder *decoder_of(const sn_module *module, const char *call) {
  decoder **data = data_of_kind(module, DECODER_KIND, "a language model", call);
  return data ? *data : NULL;
}

bool runs_on_cuda(const decoder *model) {
  return strncmp(sn_device_name(sn_device_of(model->like)), "cuda", strlen("cuda")) == 0;
}

/* [all heads, length]. The values' heads stay at position 0, where RoPE changes nothing, so one op turns the whole
 * projection. Queries and keys with norms of their own are turned apart, and get [length]. */
static sn_tensor *head_positions(const pass *p, sn_device *device) {
  const sn_language_model_info *info = &p->model->info;
  double turned = (double)(info->heads + info->key_heads);
  sn_tensor *turns = sn_less_scalar(sn_arange(device, 0, turned + (double)info->key_heads, 1, SN_I32), turned);
  sn_tensor *positions = p->positions
                             ? sn_cast(p->positions, SN_F32)
                             : sn_add_scalar(sn_arange(device, 0, (double)p->length, 1, SN_F32), (double)p->start);
  return p->model->kind->names->query_norm ? positions : sn_mul(sn_unsqueeze(turns, 1), positions);
}

static void prepare_rope(pass *p, sn_device *device) {
  const rotation *rotations = p->model->rotations;
  if (!rotations[0].width) return;
  sn_tensor *positions = head_positions(p, device);
  int64_t span = !p->past ? p->length : p->past->is_long ? INT64_MAX : 0;
  for (int i = 0; i < ROTATION_KINDS && rotations[i].width; i++)
    p->rope[i] = (sn_rope_options){
        .width = rotations[i].width, .frequencies = frequencies_for(&rotations[i], span), .positions = positions};
}

static sn_tensor *embed(const pass *p, sn_tensor *ids) {
  const decoder *model = p->model;
  sn_dtype dtype = dtype_of(model);
  sn_tensor *x = sn_cast(sn_forward(model->tokens, ids), dtype);
  /* transformers rounds the factor to the model's dtype. */
  if (model->embedding_scale != 0) x = sn_mul(x, sn_full(sn_device_of(ids), SN_SCALAR, model->embedding_scale, dtype));
  /* A slice, where looking the positions up would need a scatter for its gradient. */
  if (model->positions) {
    sn_tensor *table = sn_module_matrix(model->positions, dtype);
    x = sn_add(x, p->positions ? sn_index_select(table, 0, p->positions)
                               : sn_slice(table, 0, p->start, p->start + p->length, 1));
  }
  return dropped(p, x, model->embedding_dropout);
}

static sn_status check_ids(const pass *p, sn_tensor *ids) {
  if (sn_rank(ids) != 2 || sn_element_count(ids) == 0)
    return sn_fail(SN_ERROR_SHAPE, "language model: the ids are %s, expected [batch, length] and not empty",
                   spell_dims(sn_shape(ids)).text);
  if (!p->past && p->length > p->model->info.context)
    return sn_fail(SN_ERROR_SHAPE, "language model: %" PRId64 " tokens are more than the context of %" PRId64,
                   p->length, p->model->info.context);
  return SN_OK;
}

/* [1, length, width] to [chosen, width]. */
static sn_tensor *chosen_rows(const cached_pass *past, sn_tensor *x) {
  if (past->chosen) return sn_index_select(sn_select(x, 0, 0), 0, past->chosen);
  return past->rows_apart ? sn_select(x, 0, 0) : sn_select(x, 1, -1);
}

sn_status decoder_forward(sn_module *module, sn_tensor *const *inputs, sn_tensor **outputs, const void *settings) {
  const decoder *model = data_of(module);
  sn_tensor *ids = inputs[0];
  pass p = {model, .training = !settings && sn_module_is_training(module), .past = settings, .length = sn_size(ids, 1)};
  if (check_ids(&p, ids) != SN_OK) return sn_last_status();
  if (p.past) p.start = p.past->start, p.positions = p.past->positions;
  sn_tensor *x = embed(&p, ids);
  prepare_rope(&p, sn_device_of(ids));
  for (int64_t i = 0; i < model->info.layers; i++) sn_forward_many(model->blocks[i], (sn_tensor *[]){x}, 1, &x, 1, &p);
  sn_tensor *logits = sn_forward(model->head, sn_forward(model->final_norm, p.past ? chosen_rows(p.past, x) : x));
  if (model->logit_cap != 0) logits = sn_mul_scalar(sn_tanh(sn_div_scalar(logits, model->logit_cap)), model->logit_cap);
  outputs[0] = p.past ? sn_cast(logits, SN_F32) : logits;
  return SN_OK;
}
