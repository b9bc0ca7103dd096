/* Transformer encoders and decoders. A decoder's block is an encoder's with one more attention, to the memory. */
#include "nn/module.h"

typedef struct {
  sn_module *self_attention, *cross_attention, *expand, *contract;
  sn_module *norms[3];
  sn_tensor *(*activation)(sn_tensor *x);
  double dropout;
  bool norm_first;
} transformer_block;

typedef struct {
  sn_module *blocks, *norm;
  bool decodes;
} transformer_stack;

/* The inputs of a block or a stack. An encoder has no memory. */
enum { X, MEMORY, DECODER_INPUTS };

/* What a call gives every block. */
typedef struct {
  sn_attend_options own, to_memory;
} block_settings;

typedef enum { SELF_ATTENTION, CROSS_ATTENTION, FEEDFORWARD } sublayer;

static sn_tensor *run_sublayer(const sn_module *module, sublayer which, sn_tensor *x, sn_tensor *memory,
                               const block_settings *settings) {
  const transformer_block *self = sn_module_data(module);
  if (which == SELF_ATTENTION) return sn_forward_attention(self->self_attention, x, x, x, &settings->own);
  if (which == CROSS_ATTENTION)
    return sn_forward_attention(self->cross_attention, x, memory, memory, &settings->to_memory);
  return sn_forward(self->contract,
                    layer_dropout(module, self->activation(sn_forward(self->expand, x)), self->dropout));
}

static sn_status refuse_lack_of_memory(void) {
  return sn_fail(SN_ERROR_ARGUMENT, "forward: a decoder needs a memory: call sn_forward_decoder");
}

static sn_status block_forward(sn_module *module, sn_tensor *const *inputs, sn_tensor **outputs, const void *given) {
  const transformer_block *self = sn_module_data(module);
  const block_settings settings = OPTIONS_OR_DEFAULT(block_settings, (const block_settings *)given);
  sn_tensor *x = inputs[X], *memory = self->cross_attention ? inputs[MEMORY] : NULL;
  if (self->cross_attention && !memory) return refuse_lack_of_memory();
  sn_module *const *norm = self->norms;
  for (int which = SELF_ATTENTION; which <= FEEDFORWARD; which++) {
    if (which == CROSS_ATTENTION && !self->cross_attention) continue;
    sn_tensor *change =
        run_sublayer(module, (sublayer)which, self->norm_first ? sn_forward(*norm, x) : x, memory, &settings);
    x = sn_add(x, layer_dropout(module, change, self->dropout));
    if (!self->norm_first) x = sn_forward(*norm, x);
    norm++;
  }
  outputs[0] = x;
  return SN_OK;
}

static size_t input_count_of(bool decodes) { return decodes ? DECODER_INPUTS : 1; }

/* Whether it is an encoder's or a decoder's, and runs that function. */
static bool is_part(const sn_module *module, sn_forward_many_function *forward, bool decodes) {
  return module_runs_many(module, forward) && module_read(module)->input_count == input_count_of(decodes);
}

static sn_status stack_forward(sn_module *module, sn_tensor *const *inputs, sn_tensor **outputs, const void *given) {
  const transformer_stack *self = sn_module_data(module);
  block_settings settings = OPTIONS_OR_DEFAULT(block_settings, (const block_settings *)given);
  sn_tensor *x = inputs[X], *memory = self->decodes ? inputs[MEMORY] : NULL;
  if (self->decodes && !memory) return refuse_lack_of_memory();
  for (size_t i = 0; i < sn_module_child_count(self->blocks); i++) {
    sn_module *block = sn_module_child_at(self->blocks, i);
    /* A block that was replaced by a module of another kind gets only x. */
    sn_tensor *next =
        is_part(block, block_forward, self->decodes)
            ? module_first_output(block, (sn_tensor *[]){x, memory}, input_count_of(self->decodes), &settings)
            : sn_forward(block, x);
    if (i > 0) sn_release(x);
    x = next;
    if (settings.own.caches) settings.own.caches++;
  }
  outputs[0] = self->norm ? sn_forward(self->norm, x) : x;
  return SN_OK;
}

static sn_tensor *run(sn_module *module, sn_tensor *x, sn_tensor *memory, const block_settings *settings) {
  bool decodes = memory != NULL, is_stack = is_part(module, stack_forward, decodes);
  if (sn_check(x) != SN_OK || module_enter(module, is_stack || is_part(module, block_forward, decodes),
                                           decodes ? "forward_decoder" : "forward_encoder",
                                           decodes ? "a decoder or its layer" : "an encoder or its layer") != SN_OK)
    return sn_last_error_tensor();
  size_t layers = is_stack ? sn_module_child_count(((const transformer_stack *)sn_module_data(module))->blocks) : 1;
  sn_kv_cache *const *caches = settings->own.caches;
  int64_t cached = caches ? sn_kv_cache_length(caches[0]) : 0;
  sn_tensor *y = module_first_output(module, (sn_tensor *[]){x, memory}, input_count_of(decodes), settings);
  /* A call that fails half way must not leave the first layers' caches ahead of the others. */
  for (size_t i = 0; caches && sn_check(y) != SN_OK && i < layers; i++)
    if (sn_kv_cache_length(caches[i]) > cached) sn_kv_cache_truncate(caches[i], cached);
  return y;
}

sn_tensor *sn_forward_encoder(sn_module *module, sn_tensor *x, const sn_attend_options *options) {
  return run(module, x, NULL, &(block_settings){.own = OPTIONS_OR_DEFAULT(sn_attend_options, options)});
}

sn_tensor *sn_forward_decoder(sn_module *module, sn_tensor *x, sn_tensor *memory, const sn_attend_options *options,
                              const sn_attend_options *memory_options) {
  if (!memory) return sn_error(SN_ERROR_ARGUMENT, "forward_decoder: the memory is NULL");
  if (memory_options && memory_options->caches)
    return sn_error(SN_ERROR_ARGUMENT, "forward_decoder: the memory takes no caches");
  block_settings settings = {OPTIONS_OR_DEFAULT(sn_attend_options, options),
                             OPTIONS_OR_DEFAULT(sn_attend_options, memory_options)};
  return run(module, x, memory, &settings);
}

/* What the constructors pass down. */
typedef struct {
  sn_device *device;
  int64_t width, heads;
  sn_nn_transformer_options options;
  bool decodes;
} block_plan;

static block_plan plan_of(sn_device *device, int64_t width, int64_t heads, const sn_nn_transformer_options *options,
                          bool decodes) {
  return (block_plan){device, width, heads, OPTIONS_OR_DEFAULT(sn_nn_transformer_options, options), decodes};
}

static sn_module *make_norm(const block_plan *plan) {
  sn_nn_norm_options options = {.epsilon = plan->options.epsilon, .no_bias = plan->options.no_bias};
  return sn_nn_layer_norm(plan->device, SN_DIMS(plan->width), &options);
}

static sn_module *make_block(block_plan plan) {
  sn_module *module = sn_module_begin_many(plan.decodes ? "TransformerDecoderLayer" : "TransformerEncoderLayer",
                                           block_forward, input_count_of(plan.decodes), 1);
  layer_require_reserved(module, plan.options);
  transformer_block self = {.activation = plan.options.activation ? plan.options.activation : sn_relu,
                            .dropout = plan.options.dropout,
                            .norm_first = plan.options.norm_first};
  sn_nn_attention_options attention = {.dropout = self.dropout, .no_bias = plan.options.no_bias};
  self.self_attention =
      sn_module_add(module, "self_attn", sn_nn_attention(plan.device, plan.width, plan.heads, &attention));
  if (plan.decodes)
    self.cross_attention =
        sn_module_add(module, "multihead_attn", sn_nn_attention(plan.device, plan.width, plan.heads, &attention));
  int64_t inner = plan.options.feedforward_width ? plan.options.feedforward_width : 2048;
  sn_nn_linear_options linear = {.no_bias = plan.options.no_bias};
  self.expand = sn_module_add(module, "linear1", sn_nn_linear(plan.device, plan.width, inner, &linear));
  self.contract = sn_module_add(module, "linear2", sn_nn_linear(plan.device, inner, plan.width, &linear));
  self.norms[0] = sn_module_add(module, "norm1", make_norm(&plan));
  self.norms[1] = sn_module_add(module, "norm2", make_norm(&plan));
  if (plan.decodes) self.norms[2] = sn_module_add(module, "norm3", make_norm(&plan));
  return sn_module_end(module, &self, sizeof self);
}

static sn_module *make_stack(block_plan plan, int64_t layers) {
  sn_module *module = sn_module_begin_many(plan.decodes ? "TransformerDecoder" : "TransformerEncoder", stack_forward,
                                           input_count_of(plan.decodes), 1);
  layer_require_at_least(module, "layers", layers, 1);
  sn_module *blocks = sn_module_begin("List", NULL);
  for (int64_t i = 0; layer_is_sound(blocks) && i < layers; i++)
    sn_module_add(blocks, layer_index_name((size_t)i).text, make_block(plan));
  transformer_stack self = {.blocks = sn_module_add(module, "layers", sn_module_end(blocks, NULL, 0)),
                            .decodes = plan.decodes};
  if (plan.options.final_norm) self.norm = sn_module_add(module, "norm", make_norm(&plan));
  return sn_module_end(module, &self, sizeof self);
}

sn_module *sn_nn_encoder_layer(sn_device *device, int64_t width, int64_t heads,
                               const sn_nn_transformer_options *options) {
  return make_block(plan_of(device, width, heads, options, false));
}

sn_module *sn_nn_decoder_layer(sn_device *device, int64_t width, int64_t heads,
                               const sn_nn_transformer_options *options) {
  return make_block(plan_of(device, width, heads, options, true));
}

sn_module *sn_nn_encoder(sn_device *device, int64_t width, int64_t heads, int64_t layers,
                         const sn_nn_transformer_options *options) {
  return make_stack(plan_of(device, width, heads, options, false), layers);
}

sn_module *sn_nn_decoder(sn_device *device, int64_t width, int64_t heads, int64_t layers,
                         const sn_nn_transformer_options *options) {
  return make_stack(plan_of(device, width, heads, options, true), layers);
}

enum { SOURCE, TARGET, TRANSFORMER_INPUTS };

typedef struct {
  const sn_attend_options *source, *target, *memory;
} transformer_settings;

static sn_status transformer_forward(sn_module *module, sn_tensor *const *inputs, sn_tensor **outputs,
                                     const void *given) {
  if (!inputs[TARGET])
    return sn_fail(SN_ERROR_ARGUMENT, "forward: a Transformer needs a target too: call sn_forward_transformer");
  transformer_settings settings = OPTIONS_OR_DEFAULT(transformer_settings, (const transformer_settings *)given);
  sn_tensor *memory = sn_forward_encoder(sn_module_child_at(module, 0), inputs[SOURCE], settings.source);
  outputs[0] =
      sn_forward_decoder(sn_module_child_at(module, 1), inputs[TARGET], memory, settings.target, settings.memory);
  return SN_OK;
}

sn_tensor *sn_forward_transformer(sn_module *module, sn_tensor *source, sn_tensor *target,
                                  const sn_attend_options *source_options, const sn_attend_options *target_options,
                                  const sn_attend_options *memory_options) {
  if (module_enter(module, module_runs_many(module, transformer_forward), "forward_transformer", "Transformer") !=
      SN_OK)
    return sn_last_error_tensor();
  return module_first_output(module, (sn_tensor *[]){source, target}, TRANSFORMER_INPUTS,
                             &(transformer_settings){source_options, target_options, memory_options});
}

static sn_status restart_matrices_as_xavier(sn_module *module) {
  module_walk walk;
  sn_status status = module_walk_begin(module, "Transformer", &walk);
  for (size_t i = 0; status == SN_OK && i < walk.tensor_count; i++) {
    sn_tensor *weight = walk.tensors[i].variable;
    if (sn_rank(weight) > 1) status = layer_restart(weight, (double)(sn_size(weight, 0) + sn_size(weight, 1)) / 6);
  }
  module_walk_end(&walk);
  return status;
}

sn_module *sn_nn_transformer(sn_device *device, int64_t width, int64_t heads, int64_t encoder_layers,
                             int64_t decoder_layers, const sn_nn_transformer_options *options) {
  sn_nn_transformer_options settings = OPTIONS_OR_DEFAULT(sn_nn_transformer_options, options);
  settings.final_norm = true;
  sn_module *module = sn_module_begin_many("Transformer", transformer_forward, TRANSFORMER_INPUTS, 1);
  sn_module_add(module, "encoder", sn_nn_encoder(device, width, heads, encoder_layers, &settings));
  if (sn_module_add(module, "decoder", sn_nn_decoder(device, width, heads, decoder_layers, &settings)))
    layer_check(module, restart_matrices_as_xavier(module));
  return sn_module_end(module, NULL, 0);
}
