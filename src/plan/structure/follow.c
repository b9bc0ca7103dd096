#include "plan/structure/follow.h"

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
follow_result follow_view(space *box, const access_map *outer, const view *window, access_map *inner) {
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
