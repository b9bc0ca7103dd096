/* Low-rank adaptation (Hu et al.): base(x) + alpha / rank * B A x. */
#include "nn/module.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
  sn_module *base, *down, *up;
  double scale, dropout;
} lora_layer;

static sn_tensor *lora_forward(sn_module *module, sn_tensor *x) {
  const lora_layer *self = sn_module_data(module);
  sn_tensor *y = sn_forward(self->base, x);
  /* The update may be kept in f32 beside a base in half precision. */
  sn_tensor *down = linear_weight(self->down);
  if (down && sn_autocast_dtype() == SN_F32) x = sn_cast(x, sn_dtype_of(down));
  /* Scaled where it is narrowest. */
  sn_tensor *narrow = sn_mul_scalar(sn_forward(self->down, layer_dropout(module, x, self->dropout)), self->scale);
  return sn_cast(sn_add(y, sn_forward(self->up, narrow)), sn_dtype_of(y));
}

sn_module *sn_nn_lora(sn_device *device, sn_module *base, int64_t in, int64_t out, int64_t rank,
                      const sn_nn_lora_options *options) {
  sn_nn_lora_options settings = OPTIONS_OR_DEFAULT(sn_nn_lora_options, options);
  sn_module *module = sn_module_begin("LoRA", lora_forward);
  lora_layer self = {.base = sn_module_add(module, LORA_BASE_NAME, base), .dropout = settings.dropout};
  layer_require_reserved(module, settings);
  layer_require_probability(module, settings.dropout);
  if (layer_require_at_least(module, "the rank", rank, 1))
    self.scale = settings.alpha != 0 ? settings.alpha / (double)rank : 1;
  sn_nn_linear_options linear = {.no_bias = true};
  self.down = sn_module_add(module, "lora_A", sn_nn_linear(device, in, rank, &linear));
  linear.weight = sn_zeros(device, SN_DIMS(out, rank), SN_F32);
  self.up = sn_module_add(module, "lora_B", sn_nn_linear(device, rank, out, &linear));
  sn_module_set_description(module, "rank %" PRId64 ", scale %g", rank, self.scale);
  if (self.up) layer_check(module, sn_module_set_frozen(self.base, NULL, true));
  return sn_module_end(module, &self, sizeof self);
}

bool is_lora_matrix(const sn_module *parent, const sn_module *child) {
  const lora_layer *self = module_runs(parent, lora_forward) ? sn_module_data(parent) : NULL;
  return self && (child == self->down || child == self->up);
}

double sn_module_lora_scale(const sn_module *layer) {
  if (module_runs(layer, lora_forward)) return ((const lora_layer *)sn_module_data(layer))->scale;
  sn_fail(SN_ERROR_ARGUMENT, "module_lora_scale: expected a LoRA layer");
  return 0;
}

static bool seen_before(const module_walk *walk, size_t at) {
  for (size_t i = 0; walk->modules[at].shared && i < at; i++)
    if (walk->modules[i].module == walk->modules[at].module) return true;
  return false;
}

/* Makes a wrapper, as yet round a placeholder, for each layer that is to get one. */
static sn_status make_wrappers(const module_walk *walk, const char *names, int64_t rank,
                               const sn_nn_lora_options *options, sn_module **wrappers) {
  size_t count = 0;
  for (size_t i = 0; i < walk->module_count; i++) {
    const module_visit *visit = &walk->modules[i];
    const sn_quantized *quantized = quantized_linear_weight(visit->module);
    sn_tensor *weight = !quantized          ? linear_weight(visit->module)
                        : quantized->scales ? quantized->scales
                                            : quantized->codes;
    if (!weight || module_runs(walk->modules[visit->parent].module, lora_forward) ||
        !name_matches(names, visit->path) || seen_before(walk, i))
      continue;
    bool transposed = linear_is_transposed(visit->module);
    int64_t in = quantized ? sn_quantized_shape(*quantized).at[1] : sn_size(weight, !transposed);
    wrappers[i] = sn_nn_lora(sn_device_of(weight), sn_nn_identity(), in, sn_size(weight, transposed), rank, options);
    if (!wrappers[i]) return sn_last_status();
    sn_status status = sn_module_set_training(wrappers[i], sn_module_is_training(visit->module));
    if (status == SN_OK && sn_dtype_of(weight) == SN_F64) status = sn_module_to_dtype(wrappers[i], SN_F64);
    if (status != SN_OK) return status;
    count++;
  }
  return count ? SN_OK : sn_fail(SN_ERROR_ARGUMENT, "module_add_lora: no linear layer's name matches \"%s\"", names);
}

sn_status sn_module_add_lora(sn_module *model, const char *names, int64_t rank, const sn_nn_lora_options *options) {
  module_walk walk;
  sn_status status = module_walk_begin(model, "module_add_lora", &walk);
  if (status != SN_OK) return status;
  sn_module **wrappers = (sn_module **)nn_allocate(walk.module_count, sizeof(sn_module *));
  status = wrappers ? make_wrappers(&walk, names ? names : "*", rank, options, wrappers) : SN_ERROR_MEMORY;
  if (status == SN_OK) status = sn_module_set_frozen(model, NULL, true);
  for (size_t i = 0; wrappers && i < walk.module_count; i++) {
    if (status == SN_OK && wrappers[i]) {
      module_exchange(walk.modules[i].module, sn_module_child_at(wrappers[i], 0));
      module_exchange(walk.modules[i].module, wrappers[i]);
    }
    sn_module_release(wrappers[i]);
  }
  free((void *)wrappers);
  module_walk_end(&walk);
  return status;
}

/* Whether the tensor also belongs to some module other than its own. */
static bool is_tied(const module_walk *walk, size_t at) {
  const tensor_visit *tensor = &walk->tensors[at];
  for (size_t i = 0; i < walk->tensor_count; i++)
    if (walk->tensors[i].first == tensor->first &&
        walk->modules[walk->tensors[i].visit].module != walk->modules[tensor->visit].module)
      return true;
  return false;
}

static sn_tensor *merged_weight(const lora_layer *self, sn_tensor *weight) {
  sn_tensor *update = sn_matmul(linear_weight(self->up), linear_weight(self->down));
  return sn_cast(sn_add(weight, sn_mul_scalar(update, self->scale)), sn_dtype_of(weight));
}

static sn_tensor *matrix_of(const sn_module *layer, sn_dtype dtype) {
  const sn_quantized *packed = quantized_layer_weight(layer);
  if (packed && !packed->scales) return sn_cast(sn_dequantize(*packed), dtype);
  if (packed)
    return sn_dequantize((sn_quantized){packed->codes, sn_cast(packed->scales, dtype), sn_cast(packed->biases, dtype),
                                        packed->bits, packed->group_size});
  sn_tensor *weight = linear_weight(layer) ? linear_weight(layer) : embedding_weight(layer);
  if (!weight)
    return sn_error(SN_ERROR_ARGUMENT, "module_matrix: expected a linear layer or an embedding, not %s",
                    sn_module_kind(layer));
  return sn_cast(linear_is_transposed(layer) ? sn_transpose(weight, 0, 1) : weight, dtype);
}

sn_tensor *sn_module_matrix(const sn_module *layer, sn_dtype dtype) {
  if (!sn_handle_object(MODULE_HANDLE, layer, "module_matrix")) return sn_last_error_tensor();
  if (!sn_dtype_is_float(dtype))
    return sn_error(SN_ERROR_DTYPE, "module_matrix: %s is not floating point", sn_dtype_name(dtype));
  const lora_layer *lora = module_runs(layer, lora_forward) ? sn_module_data(layer) : NULL;
  sn_scope *scope = sn_scope_begin();
  if (sn_autocast_dtype() != SN_F32) sn_scope_set_autocast(scope, SN_F32);
  sn_tensor *matrix = matrix_of(lora ? lora->base : layer, dtype);
  return sn_scope_return(scope, lora ? merged_weight(lora, matrix) : matrix);
}

static sn_status compute_merged_weights(const module_walk *walk, sn_tensor **values) {
  for (size_t i = 0, at = 0; i < walk->module_count; i++) {
    if (!module_runs(walk->modules[i].module, lora_forward)) continue;
    const lora_layer *self = sn_module_data(walk->modules[i].module);
    sn_tensor *weight = linear_weight(self->base);
    /* The base is the next module, and a linear layer's first tensor is its weight. */
    while (at < walk->tensor_count && walk->tensors[at].visit <= i) at++;
    if (!weight || atomic_load(&module_of(self->base)->owners) > 1 || is_tied(walk, at))
      return sn_fail(SN_ERROR_UNSUPPORTED,
                     "module_merge_lora: the base of \"%s\" is not a linear layer with a weight of its own",
                     walk->modules[i].path);
    sn_tensor *merged = sn_module_matrix(walk->modules[i].module, sn_dtype_of(weight));
    values[walk->tensors[at].first] = linear_is_transposed(self->base) ? sn_transpose(merged, 0, 1) : merged;
  }
  return SN_OK;
}

/* The wrapper becomes its base, and the base the wrapper, which goes. */
static void unwrap(sn_module *wrapper) {
  module_child *place = &module_of(wrapper)->body.children[0];
  sn_module *base = place->module;
  place->module = NULL;
  atomic_store(&module_of(base)->loose_owners, 1); /* the wrapper's ownership passes to this function */
  module_exchange(wrapper, base);
  sn_module_release(base);
}

sn_status sn_module_merge_lora(sn_module *model) {
  module_walk walk;
  sn_status status = module_walk_begin(model, "module_merge_lora", &walk);
  if (status != SN_OK) return status;
  sn_scope *scope = nn_plain_scope();
  sn_tensor **values = (sn_tensor **)nn_allocate(walk.tensor_count, sizeof(sn_tensor *));
  status = values ? compute_merged_weights(&walk, values) : SN_ERROR_MEMORY;
  if (status == SN_OK) status = module_walk_set_values(&walk, values);
  /* Unwrapping frees a wrapper's children, so they are struck from the walk first. */
  for (size_t i = 1; status == SN_OK && i < walk.module_count; i++) {
    const sn_module *parent = walk.modules[walk.modules[i].parent].module;
    if (!parent || module_runs(parent, lora_forward)) walk.modules[i].module = NULL;
  }
  for (size_t i = 0; status == SN_OK && i < walk.module_count; i++)
    if (module_runs(walk.modules[i].module, lora_forward)) unwrap(walk.modules[i].module);
  free((void *)values);
  sn_scope_end(scope);
  module_walk_end(&walk);
  return status;
}
