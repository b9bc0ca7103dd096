/* The gradient of a convolution's weight in f32: as matrix products if it has one group, or depthwise. */
#ifndef SINTER_CPU_CONV_WEIGHT_H
#define SINTER_CPU_CONV_WEIGHT_H

#include "cpu/product.h"
#include "cpu/threads.h"

#include <stdatomic.h>

enum { BLOCK_CHANNELS = 64 };

/* The transposed gradient is cut into blocks of taps by output channels, and the output's positions into shares. */
typedef struct {
  conv_problem problem;
  int64_t taps, positions; /* a tap is one input channel at one place of the window */
  int64_t block_taps, tap_blocks, channel_blocks, share_positions, shares;
  int64_t finishing_tasks;
  int64_t sum_row, thread_bytes, sum_bytes;
  int threads;
} conv_weight_schedule;

typedef struct conv_weight_loops conv_weight_loops;

typedef struct {
  const conv_weight_loops *loops;
  const conv_weight_schedule *schedule;
  const float *gradient, *x;
  float *out, *sums;
  char *scratch;
  atomic_bool unreliable; /* the loops cannot vouch for the result, which the plain ones must then compute */
} conv_weight_call;

/* One block's sum over one share: its first tap and channel, and the positions from `first` to before `end`. */
typedef struct {
  int64_t tap, channel, share, first, end;
} weight_block;

struct conv_weight_loops {
  /* Fills the rest of a schedule that has its problem and threads. False if the problem is not for these loops. */
  bool (*schedule)(conv_weight_schedule *schedule);
  void (*sum_block)(const conv_weight_call *run, const weight_block *at, void *scratch);
  task_range *finish; /* over a conv_weight_call: adds up the shares into the result */
};

extern const conv_weight_loops ISA_VERSIONS(conv_weight), ISA_VERSIONS(conv_weight_winograd),
    ISA_VERSIONS(conv_weight_depthwise);

/* Given the blocks of taps, takes the fewest shares that leave the threads idle for under an eighth of the time. */
static inline void share_positions(conv_weight_schedule *s, int64_t least) {
  s->channel_blocks = divide_up(s->problem.out_channels, BLOCK_CHANNELS);
  int64_t blocks = s->tap_blocks * s->channel_blocks, shares = 1;
  while (8 * shares * blocks < 7 * round_up(shares * blocks, s->threads)) shares++;
  s->share_positions = max_i64(least, divide_up(s->positions, shares));
  s->shares = divide_up(s->positions, s->share_positions);
}

#endif
