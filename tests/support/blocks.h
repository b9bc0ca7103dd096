/* Made-up weights in ggml's block formats. */
#ifndef SINTER_TESTS_BLOCKS_H
#define SINTER_TESTS_BLOCKS_H

#include "support/test.h"

/* Stands for `shape`. The bytes follow from `seed`, and are random but for the f16, which keep the values under about
 * `size`. */
sn_quantized random_blocks(sn_device *device, int format, sn_dims shape, double size, uint64_t seed);

#endif
