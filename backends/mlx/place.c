#include "place.h"

place place_of(const operand *view, box shape, bool indexed) {
  place at = {*view, shape, indexed};
  if (indexed) return at;
  const int64_t size = (int64_t)dtype_size(view->dtype);
  at.view.begin = view->offset;
  at.view.end = view->offset + size;
  for (int axis = 0; axis < shape.rank; axis++) {
    if (!view->strides[axis]) at.shape.sizes[axis] = 1;
    const int64_t reach = (shape.sizes[axis] - 1) * view->strides[axis] * size;
    at.view.begin += min_i64(reach, 0);
    at.view.end += max_i64(reach, 0);
  }
  return at;
}

place place_whole(const place *at) {
  const operand flat = {.slot = at->view.slot, .dtype = at->view.dtype, .offset = at->view.begin, .strides = {1}};
  return place_of(&flat, BOX(place_span(at)), false);
}

bool place_is_dense(const place *at, int *order) {
  const int64_t *strides = at->view.strides;
  for (int axis = 0; axis < at->shape.rank; axis++) {
    int k = axis;
    for (; k > 0 && strides[order[k - 1]] < strides[axis]; k--) order[k] = order[k - 1];
    order[k] = axis;
  }
  int64_t expected = 1;
  for (int k = at->shape.rank - 1; k >= 0; k--) {
    const int64_t size = at->shape.sizes[order[k]];
    if (size > 1 && strides[order[k]] != expected) return false;
    expected *= size;
  }
  return !at->indexed;
}

void place_fill(const place *at, void *slot, const void *values, const int64_t *indices, const box *index_shape) {
  const int64_t size = (int64_t)dtype_size(at->view.dtype), *sizes = at->shape.sizes;
  int64_t point[KERNEL_MAX_AXES] = {0}, index_strides[KERNEL_MAX_AXES] = {0}, run = 1, element = 0, index = 0;
  if (indices) box_strides(index_shape, index_strides);
  int rank = at->shape.rank;
  for (; rank && (sizes[rank - 1] == 1 || (at->view.strides[rank - 1] == run && !index_strides[rank - 1])); rank--)
    run *= sizes[rank - 1];
  for (const char *next = values;; next += run * size) {
    const int64_t target = element + (indices ? indices[index] * at->view.index_stride : 0);
    memcpy((char *)slot + (at->view.offset + target * size), next, (size_t)(run * size));
    int axis = rank - 1;
    for (; axis >= 0 && ++point[axis] == sizes[axis]; axis--) {
      point[axis] = 0;
      element -= (sizes[axis] - 1) * at->view.strides[axis];
      index -= (sizes[axis] - 1) * index_strides[axis];
    }
    if (axis < 0) return;
    element += at->view.strides[axis];
    index += index_strides[axis];
  }
}
