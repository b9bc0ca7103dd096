/* Following a kernel's loop through a strided view to the elements under it. */
#ifndef SINTER_PLAN_STRUCTURE_FOLLOW_H
#define SINTER_PLAN_STRUCTURE_FOLLOW_H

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

typedef enum { FOLLOWED, SPLIT, NOT_AFFINE } follow_result;

/* From the access to a view, the access to its source. If that is affine only over finer axes, it splits one axis of
 * `box` and returns SPLIT: every access over the old box is then void. The passes call this through size_follow. */
follow_result follow_view(space *box, const access_map *outer, const view *window, access_map *inner);

#endif
