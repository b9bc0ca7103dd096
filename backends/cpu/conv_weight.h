/* The gradient of a convolution's weight as matrix products, for f32 with one group. */
#ifndef SINTER_CPU_CONV_WEIGHT_H
#define SINTER_CPU_CONV_WEIGHT_H

#include "cpu/product.h"

/* The transposed gradient is cut into blocks of taps by output channels, and the output's positions into shares. */
typedef struct {
  conv_problem problem;
  int64_t taps, positions; /* a tap is one input channel at one place of the window */
  int64_t block_taps, tap_blocks, channel_blocks, share_positions, shares;
  int64_t sum_row, scratch_bytes;
  int threads;
} conv_weight_schedule;

typedef struct {
  /* Fills the rest of a schedule that has its problem and threads. False if the problem is not for these loops. */
  bool (*schedule)(conv_weight_schedule *schedule);
  /* False if it cannot vouch for the result, which the plain loops must then compute. */
  bool (*run)(const conv_weight_schedule *schedule, const float *gradient, const float *x, float *out, void *scratch);
} conv_weight_loops;

extern const conv_weight_loops ISA_VERSIONS(conv_weight), ISA_VERSIONS(conv_weight_winograd);

/* Given the blocks, takes the fewest shares that leave the threads idle for under an eighth of the time. */
static inline void share_positions(conv_weight_schedule *s, int64_t least) {
  int64_t blocks = s->tap_blocks * s->channel_blocks, shares = 1;
  while (8 * shares * blocks < 7 * round_up(shares * blocks, s->threads)) shares++;
  s->share_positions = max_i64(least, divide_up(s->positions, shares));
  s->shares = divide_up(s->positions, s->share_positions);
}

#endif
