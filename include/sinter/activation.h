/* Activations. Each keeps the shape and dtype of `x`, which must be floating point, except where said. */
#ifndef SINTER_ACTIVATION_H
#define SINTER_ACTIVATION_H

#include <sinter/types.h>

SN_BEGIN_DECLARATIONS

/* max(x, 0). Takes integers too. */
sn_tensor *sn_relu(sn_tensor *x);
/* x where it is positive, else slope * x. PyTorch's default slope is 0.01. */
sn_tensor *sn_leaky_relu(sn_tensor *x, double slope);
/* Leaky ReLU with learned slopes: `weight` holds one, or one for each channel (axis 1). */
sn_tensor *sn_prelu(sn_tensor *x, sn_tensor *weight);
/* x where it is positive, else alpha * (exp(x) - 1). PyTorch's default alpha is 1. */
sn_tensor *sn_elu(sn_tensor *x, double alpha);
/* x times the normal distribution function of x. */
sn_tensor *sn_gelu(sn_tensor *x);
/* GELU by its tanh approximation, as GPT-2 has it. */
sn_tensor *sn_gelu_tanh(sn_tensor *x);
/* x * sigmoid(x), also called swish. */
sn_tensor *sn_silu(sn_tensor *x);
/* x * tanh(softplus(x)). */
sn_tensor *sn_mish(sn_tensor *x);
/* log(1 + exp(x)), without overflow. */
sn_tensor *sn_softplus(sn_tensor *x);
/* log(sigmoid(x)), without overflow. */
sn_tensor *sn_log_sigmoid(sn_tensor *x);
/* clamp(x + 3, 0, 6) / 6. */
sn_tensor *sn_hard_sigmoid(sn_tensor *x);
/* x * hard_sigmoid(x). */
sn_tensor *sn_hard_swish(sn_tensor *x);
/* The first half of `axis` times the sigmoid of its second half. The axis's size must be even. */
sn_tensor *sn_glu(sn_tensor *x, int axis);

SN_END_DECLARATIONS

#endif
