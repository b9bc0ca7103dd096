/* Layer, RMS, group and batch norm are one op over different axes. It saves only its inputs: the rule asks for the
 * statistics again, and within a plan those merge with the forward pass's. */
#ifndef SINTER_OPS_NETWORK_NORM_H
#define SINTER_OPS_NETWORK_NORM_H

#include "ops/network/formula.h"

enum { NORM_X, NORM_WEIGHT, NORM_BIAS };

typedef struct {
  sn_dims shape, parameter_shape; /* what x, and the weight and bias, are seen as */
  axis_set axes;                  /* those that the statistics reduce */
  bool centered;                  /* false for RMS norm */
  double epsilon;
} normalization;

/* In f32 or f64, and differentiable. */
typedef struct {
  sn_tensor *mean, *variance;
  sn_tensor *scale;  /* 1 / sqrt(variance + epsilon) */
  sn_tensor *normal; /* (x - mean) * scale */
} norm_statistics;

norm_statistics statistics_of(const normalization *norm, sn_tensor *x);

/* A sum over the norm's axes, divided by the number of its terms. */
static inline sn_tensor *norm_average(const normalization *norm, sn_tensor *sum) {
  return sn_div(sum, constant_like(sum, (double)shape_elements_on(&norm->shape, norm->axes)));
}

/* An optional weight or bias, ready to meet `normal`. */
static inline sn_tensor *norm_parameter(const normalization *norm, sn_tensor *parameter) {
  return parameter ? widened(as_shape(parameter, norm->parameter_shape)) : NULL;
}

#endif
