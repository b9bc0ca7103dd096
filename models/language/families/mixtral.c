/* Mixtral (Jiang et al., 2024): Mistral with a mixture of experts for its feed-forward layers. */
#include "language/decoder.h"

enum { MAX_EXPERTS = 512 };

static const decoder_names names = {LLAMA_STACK_NAMES, LLAMA_ATTENTION_NAMES, .feed_norm = "post_attention_layernorm"};

static void read_config(config *c, decoder *model) {
  static const llama_defaults defaults = {.vocabulary = 32000,
                                          .context = 131072,
                                          .layers = 32,
                                          .width = 4096,
                                          .feed_width = 14336,
                                          .heads = 32,
                                          .key_heads = 8,
                                          .epsilon = 1e-5,
                                          .begin_token = 1,
                                          .end_token = 2};
  read_llama_sizes(c, &defaults, model);
  read_rotation(c, (rotation_spec){.base = 1e6}, &model->info, model->rotations);
  read_sliding_window(c, 0, model);
  model->experts =
      config_whole(c, config_has(c, "num_experts") ? "num_experts" : "num_local_experts", 8, 1, MAX_EXPERTS);
  model->chosen_experts = config_whole(c, "num_experts_per_tok", 2, 1, model->experts);
  if (config_real(c, "router_jitter_noise", 0, 0, 1) != 0)
    config_refuse(c, "router_jitter_noise", SN_ERROR_UNSUPPORTED, "that is not supported");
}

/* A tensor of the mixture, and the matrices of each expert that it is stacked from, if any. */
typedef struct {
  const char *name;
  int64_t rows, columns;
  const char *parts[2];
} stack;

/* Published files have each expert's matrices apart, under "block_sparse_moe". transformers can also save its own
 * stacks, under "mlp", which are those of the layer. */
static void take_stack(weight_source *source, const decoder *model, sn_module *layer, stack s) {
  if (source->status != SN_OK) return;
  sn_scope *scope = plain_scope();
  weight_name path = name_of("mlp.%s", s.name), published = name_of("block_sparse_moe.%s", s.name);
  int count = !s.parts[0] ? 0 : s.parts[1] ? 2 : 1;
  sn_dims shape = count ? SN_DIMS(model->experts, count * s.rows, s.columns) : SN_DIMS(s.rows, s.columns);
  bool is_apart = source->file && !source_has(source, path.text);
  sn_tensor *parts[2 * MAX_EXPERTS], *value = NULL;
  for (int i = 0; i < count * model->experts; i++) {
    published = name_of("block_sparse_moe.experts.%d.%s.weight", i / count, s.parts[i % count]);
    parts[i] = is_apart ? source_read(source, published.text, SN_DIMS(s.rows, s.columns)) : NULL;
    source_place(source,
                 (placement){published, path, .start = i % count * s.rows, .rows = s.rows, .member = i / count});
  }
  if (!count)
    source_place(source, (placement){name_of("block_sparse_moe.gate"), name_of("mlp.gate"), .is_layer = true,
                                     .floats_only = true, .columns = s.columns, .member = -1});
  if (!source->file)
    value = sn_normal(source->device, shape, 0, model->deviation, source->options.dtype, NULL);
  else if (is_apart && count)
    value = sn_reshape(sn_cat(parts, (size_t)(count * model->experts), 0), shape);
  else
    value = source_read(source, is_apart ? published.text : path.text, shape);
  source_set(source, layer, s.name, value);
  sn_scope_end(scope);
}

static sn_module *take_experts(weight_source *source, const decoder *model) {
  int64_t width = model->info.width, hidden = model->feed_width;
  if (source->options.bits)
    source_check(source, sn_fail(SN_ERROR_UNSUPPORTED, "quantizing a mixture of experts is not supported"));
  sn_nn_mixture_options options = {.activation = model->activation};
  sn_module *layer = source_add(
      source, "mlp",
      sn_nn_mixture_of_experts(source->device, width, hidden, model->experts, model->chosen_experts, &options));
  take_stack(source, model, layer, (stack){"gate.weight", model->experts, width, {NULL}});
  take_stack(source, model, layer, (stack){"experts.gate_up_proj", hidden, width, {"w1", "w3"}});
  take_stack(source, model, layer, (stack){"experts.down_proj", width, hidden, {"w2"}});
  return layer;
}

const family mixtral_family = {"mixtral", "MixtralForCausalLM", &names, read_config, run_plain_block, take_experts};
