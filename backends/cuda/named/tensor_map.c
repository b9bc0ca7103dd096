#include "cuda/named/tensor_map.h"

sn_status tensor_map_of(CUtensorMap *map, CUdeviceptr first, const map_axis *axes, unsigned rank, unsigned box_lines) {
  const cuuint32_t box[MAP_MOST_AXES] = {BOX_LINE, box_lines, 1, 1}, steps[MAP_MOST_AXES] = {1, 1, 1, 1};
  cuuint64_t sizes[MAP_MOST_AXES], strides[MAP_MOST_AXES];
  for (unsigned i = 0; i < rank; i++) {
    sizes[i] = (cuuint64_t)axes[i].size;
    strides[i] = (cuuint64_t)(axes[i].size > 1 ? axes[i].stride : BOX_LINE) * sizeof(uint16_t);
  }
  return DRIVER(cuTensorMapEncodeTiled, map, CU_TENSOR_MAP_DATA_TYPE_UINT16, rank, device_pointer(first), sizes,
                strides + 1, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}
