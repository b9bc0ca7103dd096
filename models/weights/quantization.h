/* Quantized matrices in MLX's layout, whose shapes tell their bits and groups. */
#ifndef SINTER_MODELS_WEIGHTS_QUANTIZATION_H
#define SINTER_MODELS_WEIGHTS_QUANTIZATION_H

#include <sinter/sinter.h>

static inline bool is_quantization(int64_t bits, int64_t group_size) {
  return bits >= 2 && bits <= 8 && bits != 7 && (group_size == 32 || group_size == 64 || group_size == 128);
}

#endif
