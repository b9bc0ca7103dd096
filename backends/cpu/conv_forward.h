/* Convolution of f32 with packed weights. */
#ifndef SINTER_CPU_CONV_FORWARD_H
#define SINTER_CPU_CONV_FORWARD_H

#include "cpu/product.h"
#include "cpu/threads.h"

#include <stdatomic.h>

/* The result is cut into a grid: its rows are positions, or Winograd's tiles of them, and its columns are channels. */
typedef struct {
  conv_problem problem; /* its padding may be negative */
  int64_t spacing[3];   /* of the input's elements, with zeros between them; above 1 only for conv_depthwise */
  int threads;
  int64_t rows, piece_rows, piece_columns, column_pieces, tasks, panels;
  int64_t packed_bytes, thread_scratch;
} conv_schedule;

/* Strides are in elements, and may be negative. */
typedef struct {
  const float *at;
  int64_t group, out, in, window[3];
} weight_view;

typedef struct {
  const conv_schedule *schedule;
  weight_view weight;
  const float *x, *bias;
  float *packed, *out;
  char *scratch;
  atomic_bool unreliable; /* the method cannot vouch for the result, which must be computed by patches */
} conv_call;

typedef struct {
  /* Fills the rest of a schedule that has its problem and threads. False if the problem is not for this method. */
  bool (*schedule)(conv_schedule *schedule);
  /* Both are task_ranges over a conv_call. The first fills `packed`, one panel of output channels a task. */
  task_range *pack, *run;
} conv_method;

/* The first takes every problem that has no spacing. */
extern const conv_method ISA_VERSIONS(conv_patches), ISA_VERSIONS(conv_winograd), ISA_VERSIONS(conv_depthwise);

/* Given the rows and the panels, chooses the grid whose busiest thread has the least to do, with at most `most_rows` in
 * a piece. */
void conv_choose_grid(conv_schedule *schedule, int64_t most_rows, int64_t panel);

/* The first weight of a group at one place of the window, counted in row-major order. */
static inline const float *weights_at(const conv_call *run, int64_t group, int64_t place) {
  const conv_problem *p = &run->schedule->problem;
  const float *from = run->weight.at + group * run->weight.group;
  for (int64_t axis = p->axes - 1; axis >= 0; place /= p->window[axis--])
    from += place % p->window[axis] * run->weight.window[axis];
  return from;
}

#endif
