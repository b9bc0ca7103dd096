/* The algebra of strided views: following a kernel's loop through a view to the elements under it. */
#ifndef SINTER_PLAN_ACCESS_H
#define SINTER_PLAN_ACCESS_H

#include "interface/kernel.h"

/* Element i of a view is element offset + sum(i[k] * strides[k]) of its source, in row-major order. */
typedef struct {
  sn_dims shape;
  int64_t strides[SN_MAX_RANK];
  int64_t offset;
} view;

/* The box that a kernel loops over. */
typedef struct {
  int rank;
  axis_set reduced;
  int64_t sizes[KERNEL_MAX_AXES];
} space;

/* Which element of a value, by row-major position, each point of a space uses. Unused strides are zero. */
typedef struct {
  int64_t offset;
  int64_t strides[KERNEL_MAX_AXES];
} access_map;

view view_dense(const sn_dims *shape);
/* Whether it steps through consecutive elements, from any offset. */
bool view_is_dense(const view *window);
/* How many of its elements are not repeats by a zero stride. */
int64_t view_distinct_elements(const view *window);
/* Makes `outer`, a view of the view `inner`, a view of inner's source. False if no strides can say that. */
bool view_fold(view *outer, const view *inner);

/* One axis for all the elements; views split it as they need. */
space space_of(int64_t elements);
int64_t space_points(const space *box, axis_set without);
/* Row-major over the axes that are not in `without`. */
access_map access_dense(const space *box, axis_set without);
bool access_equal(const access_map *a, const access_map *b);

typedef enum { FOLLOWED, SPLIT, NOT_AFFINE } follow_result;

/* From the access to a view, the access to its source. If that is affine only over finer axes, it splits one axis of
 * `box` and returns SPLIT: every access over the old box is then void. */
follow_result access_follow(space *box, const access_map *outer, const view *window, access_map *inner);

#endif
