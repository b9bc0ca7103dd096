#include "ops/signal/table.h"

sn_tensor *tabulate(const char *op, sn_device *device, sn_dims shape, sn_dtype dtype, table_formula *formula,
                    const void *settings) {
  if (!check_creation(op, device, &shape, dtype) || !check_kind(op, dtype, ON_FLOAT)) return tensor_of_last_error();
  size_t count = (size_t)shape_elements(&shape), size = dtype_size(dtype);
  char *elements = allocate(count, size);
  if (!elements) return tensor_of_last_error();
  for (size_t i = 0; i < count; i++) {
    scalar value = scalar_from_double(formula((int64_t)i, settings), dtype);
    memcpy(elements + i * size, &value, size);
  }
  sn_tensor *table = sn_from_data(device, elements, shape, dtype);
  free(elements);
  return table;
}
