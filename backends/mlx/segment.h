/* Sinter's kernels write to memory, and MLX's arrays are immutable. So a program is cut into segments. Each is one
 * graph of MLX's, which reads the slots as they were when it began. A store waits until the segment ends, and a later
 * load takes the stored value in place of the memory; where one value cannot serve, the segment ends first. Stores that
 * nothing will load from memory are dropped, so most temporaries never reach the workspace. */
#ifndef SINTER_MLX_SEGMENT_H
#define SINTER_MLX_SEGMENT_H

#include "bridge.h"
#include "place.h"

typedef struct {
  place at;
  int value, index; /* steps; once the segment has ended, numbers among its results */
  box index_shape;
  bool dense;    /* then `at` and the value are flat */
  size_t kernel; /* the one that stores it */
} store;

typedef struct {
  step *steps;
  ARRAY(int) results;
  ARRAY(store) stores;
  bridge_function *function;
  const kernel *custom; /* a user's kernel, in place of all the above */
  bridge_kernel *metal; /* that kernel, on the GPU */
} segment;

struct backend_program {
  ARRAY(segment) segments;
  int64_t bytes; /* that the segments hold */
};

typedef struct {
  builder steps;
  const program *code;
  size_t kernel; /* the one that is being translated */
  bool compiled;
  segment open;
  backend_program *made;
} translation;

/* A kernel first says what it will read, as that may end the segment and with it every value. */
sn_status segment_will_read(translation *t, const place *at);
sn_status segment_end(translation *t);
void segment_free(segment *part);
sn_status segment_run(const segment *part, const bindings *bound);

/* These fail as the builder's functions do. `index` is for an indexed place, and the value broadcasts. */
int segment_load(translation *t, const place *at, int index);
void segment_store(translation *t, const place *at, int value, int index);
void segment_add(translation *t, const place *at, const box *shape, int value, int index);

sn_status translate_fused(translation *t, const kernel *job);

bool custom_has_code(const kernel *job, bool on_gpu);
sn_status translate_custom(translation *t, const kernel *job);
sn_status custom_run(const segment *part, const bindings *bound);

#endif
