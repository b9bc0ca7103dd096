/* Descriptions of halves in memory, for the copy engine of compute capability 9.0. */
#ifndef SINTER_CUDA_TENSOR_MAP_H
#define SINTER_CUDA_TENSOR_MAP_H

#include "cuda/device/driver.h"

enum { BOX_LINE = 64, MAP_MOST_AXES = 4 };

/* The first axis is contiguous, and the others' strides are multiples of 8 elements. */
typedef struct {
  int64_t size, stride;
} map_axis;

/* A box is `box_lines` lines of BOX_LINE elements along the first two axes, and arrives swizzled. */
sn_status tensor_map_of(CUtensorMap *map, CUdeviceptr first, const map_axis *axes, unsigned rank, unsigned box_lines);

#endif
