/* Quantized matrices in MLX's layout, whose shapes tell their bits and groups. */
#ifndef SINTER_MODELS_WEIGHTS_QUANTIZATION_H
#define SINTER_MODELS_WEIGHTS_QUANTIZATION_H

#include <sinter/sinter.h>
#include <string.h>

static inline bool is_quantization(int64_t bits, int64_t group_size) {
  return bits >= 2 && bits <= 8 && bits != 7 && (group_size == 32 || group_size == 64 || group_size == 128);
}

static inline bool is_quantized_layer(const sn_module *layer) {
  const char *kind = sn_module_kind(layer);
  return kind && strncmp(kind, "Quantized", strlen("Quantized")) == 0;
}

/* The variables of a quantized layer whose rows have `columns` values. */
static inline sn_quantized packed_weight_of(const sn_module *layer, int64_t columns) {
  sn_quantized q = {.codes = sn_module_tensor(layer, "weight"),
                    .scales = sn_module_tensor(layer, "scales"),
                    .biases = sn_module_tensor(layer, "biases")};
  q.bits = (int)(sn_size(q.codes, 1) * 32 / columns);
  q.group_size = sn_size(q.scales, 1) > 0 ? (int)(columns / sn_size(q.scales, 1)) : 0;
  return q;
}

#endif
