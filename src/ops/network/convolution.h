/* The three convolutions. sum(y * conv(x, weight)) is linear in each of x, weight and y, and each convolution is its
 * gradient for one of them, given the other two. So the rule of any one is made of the other two. */
#ifndef SINTER_OPS_NETWORK_CONVOLUTION_H
#define SINTER_OPS_NETWORK_CONVOLUTION_H

#include "ops/network/windows.h"

/* Operands, in PyTorch's layouts. The optional bias is added along the result's axis 1. */
typedef enum { CONV_X, CONV_WEIGHT, CONV_Y, CONV_BIAS, CONV_ROLE_COUNT } conv_role;

typedef struct {
  int64_t result; /* a conv_role */
  int64_t batch, in_channels, out_channels, groups;
  windows all;
} convolution;

sn_dims convolution_shape(const convolution *conv, conv_role role);
/* Differentiable. `operands` has one for each role, and NULL for the result. */
sn_tensor *convolve(const convolution *conv, sn_tensor *const *operands);
/* The composition, without the bias. */
sn_tensor *convolve_by_matmul(const convolution *conv, sn_tensor *const *operands);

#endif
