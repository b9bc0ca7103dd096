#include "plan/access.h"

view view_dense(const sn_dims *shape) {
  view window = {.shape = {.count = shape->count}};
  int64_t stride = 1;
  for (int i = shape->count - 1; i >= 0; i--) {
    window.shape.at[i] = shape->at[i];
    window.strides[i] = shape->at[i] == 1 ? 0 : stride;
    stride *= shape->at[i];
  }
  return window;
}

bool view_is_dense(const view *window) {
  int64_t stride = 1;
  for (int i = window->shape.count - 1; i >= 0; i--) {
    if (window->shape.at[i] != 1 && window->strides[i] != stride) return false;
    stride *= window->shape.at[i];
  }
  return true;
}

int64_t view_distinct_elements(const view *window) {
  int64_t count = 1;
  for (int i = 0; i < window->shape.count; i++)
    if (window->strides[i]) count *= window->shape.at[i];
  return count;
}

space space_of(int64_t elements) { return (space){.rank = elements > 1, .sizes = {elements}}; }

int64_t space_points(const space *box, axis_set without) {
  int64_t count = 1;
  for (int k = 0; k < box->rank; k++)
    if (!has_axis(without, k)) count *= box->sizes[k];
  return count;
}

access_map access_dense(const space *box, axis_set without) {
  access_map dense = {0};
  int64_t stride = 1;
  for (int k = box->rank - 1; k >= 0; k--) {
    if (has_axis(without, k)) continue;
    dense.strides[k] = stride;
    stride *= box->sizes[k];
  }
  return dense;
}

bool access_equal(const access_map *a, const access_map *b) { return memcmp(a, b, sizeof *a) == 0; }

/* A row-major position in a view is a number with one digit for each of these, innermost first. */
typedef struct {
  int count;
  int64_t sizes[SN_MAX_RANK], strides[SN_MAX_RANK];
} digits;

static digits digits_of(const view *window) {
  digits merged = {0};
  for (int i = window->shape.count - 1; i >= 0; i--) {
    int64_t size = window->shape.at[i];
    int last = merged.count - 1;
    if (size == 1) continue;
    if (last >= 0 && window->strides[i] == merged.strides[last] * merged.sizes[last]) {
      merged.sizes[last] *= size;
    } else {
      merged.sizes[merged.count] = size;
      merged.strides[merged.count++] = window->strides[i];
    }
  }
  return merged;
}

/* Looks for an axis whose steps wrap round a digit evenly, and splits it at the wrap. */
static follow_result split_at_carry(space *box, const int64_t *steps, int64_t digit_size) {
  for (int k = 0; k < box->rank && box->rank < KERNEL_MAX_AXES; k++) {
    int64_t step = steps[k] < 0 ? -steps[k] : steps[k];
    if (step == 0 || digit_size % step != 0) continue;
    int64_t inner = digit_size / step;
    if (box->sizes[k] <= inner || box->sizes[k] % inner != 0) continue;
    for (int j = box->rank++; j > k; j--) box->sizes[j] = box->sizes[j - 1];
    box->sizes[k] /= inner;
    box->sizes[k + 1] = inner;
    axis_set below = box->reduced & ((2U << k) - 1);
    box->reduced = below | (box->reduced >> k) << (k + 1);
    return SPLIT;
  }
  return NOT_AFFINE;
}

/* The source position is affine in the loop's counters as long as no digit ever carries into the next. */
follow_result access_follow(space *box, const access_map *outer, const view *window, access_map *inner) {
  digits place = digits_of(window);
  access_map rest = *outer, result = {.offset = window->offset};
  for (int d = 0; d < place.count; d++) {
    int64_t size = place.sizes[d], steps[KERNEL_MAX_AXES];
    int64_t first = rest.offset % size, lowest = first, highest = first;
    rest.offset /= size;
    result.offset += first * place.strides[d];
    for (int k = 0; k < box->rank; k++) {
      steps[k] = rest.strides[k] % size;
      rest.strides[k] /= size;
      *(steps[k] < 0 ? &lowest : &highest) += steps[k] * (box->sizes[k] - 1);
      result.strides[k] += steps[k] * place.strides[d];
    }
    if (lowest < 0 || highest >= size) return split_at_carry(box, steps, size);
  }
  *inner = result;
  return FOLLOWED;
}

bool view_fold(view *outer, const view *inner) {
  space box = {.rank = outer->shape.count};
  access_map through = {.offset = outer->offset}, folded = {0};
  for (int i = 0; i < box.rank; i++) {
    box.sizes[i] = outer->shape.at[i];
    through.strides[i] = box.sizes[i] == 1 ? 0 : outer->strides[i];
  }
  if (access_follow(&box, &through, inner, &folded) != FOLLOWED) return false;
  outer->offset = folded.offset;
  memcpy(outer->strides, folded.strides, sizeof outer->strides);
  return true;
}
