/* The part of a slot that an operand touches, and the copy that puts one of MLX's results there. */
#ifndef SINTER_MLX_PLACE_H
#define SINTER_MLX_PLACE_H

#include "builder.h"

typedef struct {
  operand view; /* its range is as tight as is known */
  box shape;    /* without an index, the sizes are 1 where the strides are 0 */
  bool indexed;
} place;

place place_of(const operand *view, box shape, bool indexed);
/* The flat array of all the elements in its range. */
place place_whole(const place *at);

static inline int64_t place_span(const place *at) {
  return (at->view.end - at->view.begin) / (int64_t)dtype_size(at->view.dtype);
}

/* Where element (0, 0, ...) lies in the range. */
static inline int64_t place_origin(const place *at) {
  return (at->view.offset - at->view.begin) / (int64_t)dtype_size(at->view.dtype);
}

/* Whether its elements fill the range, each once and with no axis reversed. Sets `order` to the axes, outermost first.
 */
bool place_is_dense(const place *at, int *order);

/* Copies row-major `values` to the place, in order. An indexed one has i64 `indices` that broadcast from their shape.
 */
void place_fill(const place *at, void *slot, const void *values, const int64_t *indices, const box *index_shape);

#endif
