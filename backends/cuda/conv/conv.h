/* The runners among which conv.c chooses. Each one's `supports` may assume what conv.c has checked. */
#ifndef SINTER_CUDA_CONV_H
#define SINTER_CUDA_CONV_H

#include "cuda/program/runner.h"
#include "interface/problems.h"

extern const runner shallow_conv_runner, depthwise_runner, dnn_conv_runner;

/* cuDNN and the depthwise kernel have no convolution of one axis, so that gets a first axis of size 1. */
conv_problem conv_with_two_axes(conv_problem problem);

/* The last launch of a weight's gradient, which adds up `count` parts of `weights` floats in the scratch. */
typedef struct {
  device_function *function;
  uint32_t count, weights;
} weight_total;

sn_status weight_total_prepare(preparation *context, const conv_problem *problem, int64_t count, weight_total *total,
                               int64_t *scratch_bytes);
/* Does nothing if it was not prepared. */
sn_status weight_total_launch(weight_total total, const launch *at, CUdeviceptr weight);

#endif
