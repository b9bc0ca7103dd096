/* Lays out a plan's temporary values in one block, reusing the ranges of those that are done with. */
#ifndef SINTER_PLAN_INSTANCE_WORKSPACE_H
#define SINTER_PLAN_INSTANCE_WORKSPACE_H

#include "base/memory.h"

typedef struct {
  int64_t begin, end;
} byte_range;

/* Zero-initialized, it is empty. */
typedef struct {
  ARRAY(byte_range) gaps; /* in order, and none touches the next */
  int64_t size;
} workspace_layout;

/* Returns the offset. */
int64_t workspace_take(workspace_layout *layout, int64_t bytes);
sn_status workspace_give_back(workspace_layout *layout, int64_t offset, int64_t bytes);

#endif
