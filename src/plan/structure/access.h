/* The algebra of strided views and of the boxes that kernels loop over. Given a log, it writes its steps there. */
#ifndef SINTER_PLAN_STRUCTURE_ACCESS_H
#define SINTER_PLAN_STRUCTURE_ACCESS_H

#include "plan/structure/sizes.h"

/* Sets the row-major strides (optional), and returns the number of elements. */
int64_t dense_strides(size_log *log, const sn_dims *shape, int64_t *strides);

/* An axis of size 1 gets the stride 0. */
view view_dense(size_log *log, const sn_dims *shape);
/* Whether it steps through consecutive elements, from any offset. */
bool view_is_dense(size_log *log, const view *window);
/* How many of its elements are not repeats by a zero stride. */
int64_t view_distinct_elements(const view *window);
/* Makes `outer`, a view of the view `inner`, a view of inner's source. False if no strides can say that. */
bool view_fold(size_log *log, view *outer, const view *inner);

/* One axis for all the elements; views split it as they need. */
space space_of(int64_t elements);
int64_t space_points(size_log *log, const space *box, axis_set without);
/* Row-major over the axes that are not in `without`. */
access_map access_dense(size_log *log, const space *box, axis_set without);
bool access_equal(const access_map *a, const access_map *b);

#endif
