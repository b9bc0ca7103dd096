/* Mixtral (Jiang et al., 2024): Mistral with a mixture of experts for its feed-forward layers. */
#include "language/decoder.h"

enum { MAX_EXPERTS = 512 };
enum { GATE, UP, DOWN, STACKS };

static const decoder_names names = {
    LLAMA_STACK_NAMES, LLAMA_ATTENTION_NAMES, .feed_norm = "post_attention_layernorm",
    .router = "block_sparse_moe.gate",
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
  source_place(source, (placement){name_of("%s", names.router), name_of("mlp.gate"), .is_layer = true,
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
  bool is_apart = source->file && !source_has(source, path.text);
  sn_tensor *parts[2 * MAX_EXPERTS], *value = NULL;
  for (int i = 0; i < count * model->experts; i++) {
    published = name_of("block_sparse_moe.experts.%d.%s.weight", i / count, s.parts[i % count]);
    parts[i] = is_apart && !source->gguf ? source_read(source, published.text, SN_DIMS(s.rows, s.columns)) : NULL;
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

static const char *const member_names[STACKS] = {"w1", "w3", "w2"};
static const char *const mlx_names[STACKS] = {"block_sparse_moe.switch_mlp.gate_proj",
                                              "block_sparse_moe.switch_mlp.up_proj",
                                              "block_sparse_moe.switch_mlp.down_proj"};

static weight_name member_name(int member, int which) {
  return name_of("block_sparse_moe.experts.%d.%s", member, member_names[which]);
}

static bool has_mlx_stack(const weight_source *source, int which) {
  return source->stored && source_has(source, name_of("%s.scales", mlx_names[which]).text);
}

/* The floats of a stack from either of transformers' layouts. `both` is its own stack of gates and ups, if it has one.
 */
static sn_tensor *stacked_floats(weight_source *source, const matrix_spec *spec, int which, sn_tensor *both) {
  int64_t rows = spec->parts[0].out;
  if (both && which != DOWN) return sn_slice(both, 1, which * rows, (which + 1) * rows, 1);
  if (both)
    return source_take(source, source_full_name(source, names.stacks[DOWN]).text,
                       SN_DIMS(spec->experts, rows, spec->in), false);
  sn_tensor *members[MAX_EXPERTS];
  for (int i = 0; i < spec->experts; i++)
    members[i] = take_values(source, &(matrix_spec){spec->in, {{member_name(i, which).text, rows}}, .deviation = 0});
  return sn_stack(members, (size_t)spec->experts, 0);
}

static sn_module *take_quantized_stack(weight_source *source, const decoder *model, int which, sn_tensor *both) {
  if (source->status != SN_OK) return NULL;
  int64_t width = model->info.width, hidden = model->feed_width;
  matrix_spec spec = {which == DOWN ? hidden : width,
                      {{source->gguf ? names.stacks[which] : mlx_names[which], which == DOWN ? width : hidden}},
                      .sensitivity = which == DOWN ? SENSITIVE_IF_NARROW : SENSITIVE_NEVER,
                      .experts = model->experts,
                      .deviation = model->deviation};
  for (int i = -1; i < model->experts; i++)
    source_place(source,
                 (placement){i < 0 ? name_of("%s", mlx_names[which]) : member_name(i, which),
                             name_of("%s", names.stacks[which]), .is_layer = true, .columns = spec.in, .member = i});
  sn_scope *scope = plain_scope();
  bool is_whole = !source->stored || has_mlx_stack(source, which);
  sn_module *layer =
      take_quantized_experts(source, &spec, is_whole ? NULL : stacked_floats(source, &spec, which, both));
  sn_scope_end(scope);
  return layer;
}

/* The router stays in floats: it is small, and rounding it would send tokens to other experts. */
static sn_module *take_quantized_mixture(weight_source *source, const decoder *model) {
  if (source->status != SN_OK) return NULL;
  int64_t width = model->info.width;
  sn_scope *scope = plain_scope();
  bool has_both = source->stored && source_has(source, "mlp.experts.gate_up_proj");
  sn_tensor *both = has_both ? source_take(source, source_full_name(source, "mlp.experts.gate_up_proj").text,
                                           SN_DIMS(model->experts, 2 * model->feed_width, width), false)
                             : NULL;
  matrix_spec spec = {width, {{has_both ? "mlp.gate" : names.router, model->experts}}, .deviation = model->deviation};
  sn_tensor *weight = sn_cast(take_values(source, &spec), source->options.dtype);
  source_check(source, sn_eval(&weight, 1));
  sn_module *router =
      sn_nn_linear(source->device, width, model->experts, &(sn_nn_linear_options){.no_bias = true, .weight = weight});
  place_router(source, width);
  sn_module *stacks[STACKS];
  for (int i = 0; i < STACKS; i++) stacks[i] = take_quantized_stack(source, model, i, both);
  sn_module *layer = sn_nn_quantized_mixture(router, stacks[GATE], stacks[UP], stacks[DOWN], model->chosen_experts,
                                             &(sn_nn_mixture_options){.activation = model->activation});
  sn_scope_end(scope);
  return source_add(source, "mlp", layer);
}

static sn_module *take_experts(weight_source *source, const decoder *model) {
  int64_t width = model->info.width, hidden = model->feed_width, group = source->options.group_size;
  bool is_packed = true;
  for (int i = 0; i < STACKS; i++)
    is_packed &= has_mlx_stack(source, i) ||
                 (!source->options.trainable && source_format_of(source, stack_name(source, i).text));
  if (is_packed || (source->options.bits && width % group == 0 && hidden % group == 0))
    return take_quantized_mixture(source, model);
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
