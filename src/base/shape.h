/* Shapes, and their text for messages. */
#ifndef SINTER_BASE_SHAPE_H
#define SINTER_BASE_SHAPE_H

#include <sinter/types.h>

/* No tensor has more elements, so sizes in bytes and strides cannot overflow. */
#define SHAPE_MAX_ELEMENTS ((int64_t)1 << 56)

/* A set of axes, one bit each. */
typedef uint32_t axis_set;

static inline bool has_axis(axis_set axes, int axis) { return axes >> axis & 1U; }

/* Fails, naming `op`, unless the rank is 0 to 8, no size is negative and the nonzero sizes' product is in bounds. */
sn_status shape_check(const char *op, const sn_dims *shape);

/* For a checked shape. */
static inline int64_t shape_elements(const sn_dims *shape) {
  int64_t count = 1;
  for (int i = 0; i < shape->count; i++) count *= shape->at[i];
  return count;
}

static inline bool shape_equal(const sn_dims *a, const sn_dims *b) {
  if (a->count != b->count) return false;
  for (int i = 0; i < a->count; i++)
    if (a->at[i] != b->at[i]) return false;
  return true;
}
/* False if the two do not broadcast. Sets no error. */
bool shape_broadcast(const sn_dims *a, const sn_dims *b, sn_dims *result);
/* Row-major strides, in elements. */
sn_dims shape_strides(const sn_dims *shape);

typedef struct {
  char text[SN_MAX_RANK * 22 + 8];
} shape_string;
shape_string shape_to_string(sn_dims shape);
/* "[2, 3]", valid to the end of the full expression. */
#define SHAPE_TEXT(shape) (shape_to_string(shape).text)

#endif
