/* Models whose shapes change at every call. */
#include "workload.h"

typedef struct {
  sn_tensor *tokens, *positions;
  sn_module *norm, *encoder;
} bert;

/* The mean over each row's tokens. The id 0 is padding. */
static sn_tensor *bert_forward(sn_module *module, sn_tensor *ids) {
  const bert *self = sn_module_data(module);
  sn_tensor *x = sn_add(sn_embedding(ids, self->tokens, NULL), sn_slice(self->positions, 0, 0, sn_size(ids, 1), 1));
  sn_tensor *real = sn_greater_scalar(ids, 0), *weights = sn_cast(sn_unsqueeze(real, 2), SN_F32);
  sn_attend_options padded = {.mask = sn_reshape(real, SN_DIMS(sn_size(ids, 0), 1, 1, -1))};
  x = sn_forward_encoder(self->encoder, sn_forward(self->norm, x), &padded);
  return sn_div(sn_sum(sn_mul(x, weights), SN_DIMS(1), false), sn_sum(weights, SN_DIMS(1), false));
}

static sn_module *build_bert(sn_device *device, const sn_dict *settings) {
  int64_t width = setting(settings, "width");
  sn_module *module = sn_module_begin("BERT", bert_forward);
  bert self;
  self.tokens = sn_module_add_parameter(module, "tokens",
                                        sn_zeros(device, SN_DIMS(setting(settings, "vocabulary"), width), SN_F32));
  self.positions = sn_module_add_parameter(module, "positions",
                                           sn_zeros(device, SN_DIMS(setting(settings, "length"), width), SN_F32));
  self.norm = sn_module_add(module, "norm", sn_nn_layer_norm(device, SN_DIMS(width), NULL));
  sn_nn_transformer_options options = {.feedforward_width = 4 * width,
                                       .dropout = (double)setting(settings, "dropout_percent") / 100,
                                       .activation = sn_gelu};
  self.encoder =
      sn_module_add(module, "encoder",
                    sn_nn_encoder(device, width, setting(settings, "heads"), setting(settings, "layers"), &options));
  return sn_module_end(module, &self, sizeof self);
}

static sn_module *load_bert(sn_device *device, const sn_dict *settings, const char *folder) {
  return with_saved_weights(build_bert(device, settings), folder);
}

enum { EXPERTS = 8, CHOSEN = 2 };

typedef struct {
  sn_module *norm, *router, *experts[EXPERTS];
} mixture;

/* Tokens are sorted by expert, and the host reads how many each has got. */
static sn_tensor *mixture_forward(sn_module *module, sn_tensor *x) {
  const mixture *self = sn_module_data(module);
  sn_tensor *h = sn_forward(self->norm, x), *choices = NULL;
  sn_tensor *weights = sn_topk(sn_softmax(sn_forward(self->router, h), 1), 1, CHOSEN, true, &choices);
  choices = sn_reshape(choices, SN_DIMS(-1, 1));
  sn_tensor *order = sn_argsort(sn_flatten(choices, 0, 1), 0, false);
  sn_tensor *picked = sn_equal(choices, sn_arange(sn_device_of(x), 0, EXPERTS, 1, SN_I64));
  int64_t counts[EXPERTS];
  if (sn_read(sn_sum(picked, SN_DIMS(0), false), counts, EXPERTS, SN_I64) != SN_OK)
    return sn_error(sn_last_status(), "%s", sn_last_error());
  sn_tensor *rows = sn_floor_div_scalar(order, CHOSEN), *sorted = sn_index_select(h, 0, rows), *results[EXPERTS];
  for (int64_t i = 0, first = 0; i < EXPERTS; first += counts[i++])
    results[i] = sn_forward(self->experts[i], sn_slice(sorted, 0, first, first + counts[i], 1));
  weights = sn_index_select(sn_reshape(weights, SN_DIMS(-1, 1)), 0, order);
  return sn_index_add(x, 0, rows, sn_mul(sn_cat(results, EXPERTS, 0), weights));
}

static sn_module *build_mixture(sn_device *device, const sn_dict *settings) {
  int64_t width = setting(settings, "width");
  sn_module *module = sn_module_begin("Mixture", mixture_forward);
  mixture self = {sn_module_add(module, "norm", sn_nn_layer_norm(device, SN_DIMS(width), NULL)),
                  sn_module_add(module, "router", sn_nn_linear(device, width, EXPERTS, NULL)),
                  {0}};
  for (int i = 0; i < EXPERTS; i++) {
    char name[32];
    (void)snprintf(name, sizeof name, "expert%d", i);
    self.experts[i] = sn_module_add(module, name,
                                    SN_SEQUENTIAL(sn_nn_linear(device, width, 4 * width, NULL), sn_nn_gelu(),
                                                  sn_nn_linear(device, 4 * width, width, NULL)));
  }
  return sn_module_end(module, &self, sizeof self);
}

static sn_module *build_experts(sn_device *device, const sn_dict *settings) {
  return build_layers(device, settings, build_mixture);
}

const workload shapes_workloads[] = {{"bert_requests", forward_only, .load = load_bert},
                                     {"bert_training", classification_loss, .build = build_bert},
                                     {"experts", classification_loss, .build = build_experts},
                                     {0}};
