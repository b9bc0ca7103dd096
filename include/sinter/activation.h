/* Activations. Each keeps the shape and dtype of `x`, which must be floating point, except where said. */
#ifndef SINTER_ACTIVATION_H
#define SINTER_ACTIVATION_H

#include <sinter/random.h>

SN_BEGIN_DECLARATIONS

/* max(x, 0). Takes integers too. */
sn_tensor *sn_relu(sn_tensor *x);
/* x where it is positive, else slope * x. PyTorch's default slope is 0.01. */
sn_tensor *sn_leaky_relu(sn_tensor *x, double slope);
/* Leaky ReLU with learned slopes: `weight` holds one, or one for each channel (axis 1). */
sn_tensor *sn_prelu(sn_tensor *x, sn_tensor *weight);
/* x where it is positive, else alpha * (exp(x) - 1). PyTorch's default alpha is 1. */
sn_tensor *sn_elu(sn_tensor *x, double alpha);
/* 1.0507 * elu(x, 1.6733), with all the digits. */
sn_tensor *sn_selu(sn_tensor *x);
/* x where it is positive, else alpha * (exp(x / alpha) - 1). PyTorch's default alpha is 1. */
sn_tensor *sn_celu(sn_tensor *x, double alpha);
/* Leaky ReLU with a slope from `low` to `high` drawn for each element. PyTorch's defaults are 1/8 and 1/3. */
sn_tensor *sn_rrelu(sn_tensor *x, double low, double high, sn_generator *generator);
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
/* clamp(x, low, high), with no gradient at the bounds. PyTorch's defaults are -1 and 1; ReLU6 has 0 and 6. */
sn_tensor *sn_hard_tanh(sn_tensor *x, double low, double high);
sn_tensor *sn_relu6(sn_tensor *x);
/* x where it is above `threshold`, else `value`. */
sn_tensor *sn_threshold(sn_tensor *x, double threshold, double value);
/* x / (1 + |x|). */
sn_tensor *sn_softsign(sn_tensor *x);
/* x - tanh(x). */
sn_tensor *sn_tanh_shrink(sn_tensor *x);
/* 0 where |x| <= margin. Elsewhere x, or x moved by the margin towards 0. PyTorch's default margin is 0.5. */
sn_tensor *sn_hard_shrink(sn_tensor *x, double margin);
sn_tensor *sn_soft_shrink(sn_tensor *x, double margin);
/* softmax(-x) along `axis`. */
sn_tensor *sn_softmin(sn_tensor *x, int axis);
/* The first half of `axis` times the sigmoid of its second half. The axis's size must be even. */
sn_tensor *sn_glu(sn_tensor *x, int axis);

SN_END_DECLARATIONS

#endif
