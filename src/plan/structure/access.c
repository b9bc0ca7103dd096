/* Products are always taken from the last axis to the first, so that the same few symbols serve for all of them. */
#include "plan/structure/access.h"

int64_t dense_strides(size_log *log, const sn_dims *shape, int64_t *strides) {
  int64_t stride = 1;
  for (int i = shape->count - 1; i >= 0; i--) {
    if (strides) strides[i] = stride;
    stride = size_product(log, stride, shape->at[i]);
  }
  return stride;
}

view view_dense(size_log *log, const sn_dims *shape) {
  view window = {.shape = {.count = shape->count}};
  int64_t stride = 1;
  for (int i = shape->count - 1; i >= 0; i--) {
    window.shape.at[i] = shape->at[i];
    window.strides[i] = shape->at[i] == 1 ? 0 : stride;
    if (i) stride = size_product(log, stride, shape->at[i]);
  }
  return window;
}

bool view_is_dense(size_log *log, const view *window) {
  int64_t stride = 1;
  for (int i = window->shape.count - 1; i >= 0; i--) {
    if (window->shape.at[i] != 1 && window->strides[i] != stride) return false;
    if (i) stride = size_product(log, stride, window->shape.at[i]);
  }
  return true;
}

int64_t view_distinct_elements(const view *window) {
  int64_t count = 1;
  for (int i = 0; i < window->shape.count; i++)
    if (window->strides[i]) count *= window->shape.at[i];
  return count;
}

bool view_fold(size_log *log, view *outer, const view *inner) {
  space box = {.rank = outer->shape.count};
  access_map through = {.offset = outer->offset}, folded = {0};
  for (int i = 0; i < box.rank; i++) {
    box.sizes[i] = outer->shape.at[i];
    through.strides[i] = box.sizes[i] == 1 ? 0 : outer->strides[i];
  }
  if (size_follow(log, &box, &through, inner, &folded) != FOLLOWED) return false;
  outer->offset = folded.offset;
  memcpy(outer->strides, folded.strides, sizeof outer->strides);
  return true;
}

space space_of(int64_t elements) { return (space){.rank = elements > 1, .sizes = {elements}}; }

int64_t space_points(size_log *log, const space *box, axis_set without) {
  int64_t count = 1;
  for (int k = box->rank - 1; k >= 0; k--)
    if (!has_axis(without, k)) count = size_product(log, count, box->sizes[k]);
  return count;
}

access_map access_dense(size_log *log, const space *box, axis_set without) {
  access_map dense = {0};
  int64_t stride = 1;
  for (int k = box->rank - 1; k >= 0; k--) {
    if (has_axis(without, k)) continue;
    dense.strides[k] = stride;
    if (k) stride = size_product(log, stride, box->sizes[k]);
  }
  return dense;
}

bool access_equal(const access_map *a, const access_map *b) { return memcmp(a, b, sizeof *a) == 0; }
