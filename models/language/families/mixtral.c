/* Mixtral (Jiang et al., 2024): Mistral with a mixture of experts for its feed-forward layers. */
#include "language/decoder.h"

enum { MAX_EXPERTS = 512 };
enum { GATE, UP, DOWN, STACKS };

static const decoder_names names = {
    LLAMA_STACK_NAMES, LLAMA_ATTENTION_NAMES, .feed_norm = "post_attention_layernorm", .router = "mlp.gate",
    .stacks = {"mlp.experts.gate_proj", "mlp.experts.up_proj", "mlp.experts.down_proj"}};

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

static weight_name stack_name(const weight_source *source, int which) {
  return source_full_name(source, name_of("%s.weight", names.stacks[which]).text);
}

/* GGUF has a stack for each of the three matrices. */
static sn_tensor *join_stacks(weight_source *source, const decoder *model, stack s) {
  sn_tensor *parts[2];
  int count = s.parts[1] ? 2 : 1;
  for (int i = 0; i < count; i++)
    parts[i] = source_read(source, name_of("%s.weight", names.stacks[count == 2 ? i : DOWN]).text,
                           SN_DIMS(model->experts, s.rows, s.columns));
  return sn_cat(parts, (size_t)count, 1);
}

static void place_router(weight_source *source, int64_t width) {
  source_place(source, (placement){name_of("block_sparse_moe.gate"), name_of("%s", names.router), .is_layer = true,
                                   .floats_only = true, .columns = width, .member = -1});
}

/* Published files have each expert's matrices apart, under "block_sparse_moe". transformers can also save its own
 * stacks, under "mlp", which are those of the layer. */
static void take_stack(weight_source *source, const decoder *model, sn_module *layer, stack s) {
  if (source->status != SN_OK) return;
  sn_scope *scope = plain_scope();
  weight_name path = name_of("mlp.%s", s.name), published = name_of("block_sparse_moe.%s", s.name);
  int count = !s.parts[0] ? 0 : s.parts[1] ? 2 : 1;
  sn_dims shape = count ? SN_DIMS(model->experts, count * s.rows, s.columns) : SN_DIMS(s.rows, s.columns);
  bool is_apart = source->stored && !source_has(source, path.text);
  sn_tensor *parts[2 * MAX_EXPERTS], *value = NULL;
  for (int i = 0; i < count * model->experts; i++) {
    published = name_of("block_sparse_moe.experts.%d.%s.weight", i / count, s.parts[i % count]);
    parts[i] = is_apart ? source_read(source, published.text, SN_DIMS(s.rows, s.columns)) : NULL;
    source_place(source,
                 (placement){published, path, .start = i % count * s.rows, .rows = s.rows, .member = i / count});
  }
  if (!count) place_router(source, s.columns);
  if (!source->file)
    value = sn_normal(source->device, shape, 0, model->deviation, source->options.dtype, NULL);
  else if (source->gguf && count)
    value = join_stacks(source, model, s);
  else if (is_apart && count)
    value = sn_reshape(sn_cat(parts, (size_t)(count * model->experts), 0), shape);
  else
    value = source_read(source, is_apart ? published.text : path.text, shape);
  source_set(source, layer, s.name, value);
  sn_scope_end(scope);
}

static sn_module *take_block_stack(weight_source *source, const decoder *model, int which) {
  static const char *const published[STACKS] = {"w1", "w3", "w2"};
  int64_t width = model->info.width, hidden = model->feed_width, columns = which == DOWN ? hidden : width;
  sn_quantized q = source_take_blocks(source, stack_name(source, which).text,
                                      SN_DIMS(model->experts, which == DOWN ? width : hidden, columns));
  for (int i = 0; i < model->experts; i++)
    source_place(source, (placement){name_of("block_sparse_moe.experts.%d.%s", i, published[which]),
                                     name_of("%s", names.stacks[which]), .is_layer = true, .floats_only = true,
                                     .columns = columns, .member = i});
  sn_nn_quantized_linear_options options = {.allow_int8 = source->options.allow_int8};
  return source_check(source, sn_eval(&q.codes, 1)) ? sn_nn_quantized_experts(q, &options) : NULL;
}

static sn_module *take_block_experts(weight_source *source, const decoder *model) {
  int64_t width = model->info.width;
  sn_scope *scope = plain_scope();
  sn_tensor *weight = source_read(source, name_of("%s.weight", names.router).text, SN_DIMS(model->experts, width));
  source_check(source, sn_eval(&weight, 1));
  sn_module *router =
      sn_nn_linear(source->device, width, model->experts, &(sn_nn_linear_options){.no_bias = true, .weight = weight});
  place_router(source, width);
  sn_module *stacks[STACKS];
  for (int i = 0; i < STACKS; i++) stacks[i] = take_block_stack(source, model, i);
  sn_module *layer = sn_nn_quantized_mixture(router, stacks[GATE], stacks[UP], stacks[DOWN], model->chosen_experts,
                                             &(sn_nn_mixture_options){.activation = model->activation});
  sn_scope_end(scope);
  return source_add(source, "mlp", layer);
}

static sn_module *take_experts(weight_source *source, const decoder *model) {
  int64_t width = model->info.width, hidden = model->feed_width;
  if (source->options.bits)
    source_check(source, sn_fail(SN_ERROR_UNSUPPORTED, "quantizing a mixture of experts is not supported"));
  bool has_blocks = !source->options.trainable;
  for (int i = 0; i < STACKS; i++) has_blocks &= source_format_of(source, stack_name(source, i).text) != 0;
  if (has_blocks) return take_block_experts(source, model);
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
