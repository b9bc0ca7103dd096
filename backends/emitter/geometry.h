/* Sizes a schedule's teams, blocks and launches. */
#ifndef SINTER_EMITTER_GEOMETRY_H
#define SINTER_EMITTER_GEOMETRY_H

#include "emitter/schedule.h"

/* `largest_block` is 0 for no limit. */
void choose_geometry(schedule *plan, const gpu_traits *gpu, int largest_block);

static inline int64_t power_of_two_from(int64_t least) {
  int64_t power = 1;
  while (power < least) power *= 2;
  return power;
}

#endif
