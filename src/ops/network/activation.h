/* The activations that share one rule: the gradient times a slope that depends on the input alone. */
#ifndef SINTER_OPS_NETWORK_ACTIVATION_H
#define SINTER_OPS_NETWORK_ACTIVATION_H

#include "ops/network/formula.h"

typedef enum {
  ACTIVATION_LEAKY_RELU,
  ACTIVATION_ELU,
  ACTIVATION_GELU,
  ACTIVATION_GELU_TANH,
  ACTIVATION_SILU,
  ACTIVATION_MISH,
  ACTIVATION_SOFTPLUS,
  ACTIVATION_LOG_SIGMOID,
  ACTIVATION_HARD_SIGMOID,
  ACTIVATION_HARD_SWISH
} activation_kind;

typedef struct {
  activation_kind kind;
  double parameter;
} activation;

/* gelu_tanh(x) = x (1 + tanh(x (GELU_LINEAR + GELU_CUBIC x^2))) / 2, where GELU_LINEAR is sqrt(2 / pi). */
#define GELU_LINEAR 0.7978845608028654
#define GELU_CUBIC (0.044715 * GELU_LINEAR)

/* The distribution function of the standard normal. */
sn_tensor *normal_below(sn_tensor *x);
/* The tanh in gelu_tanh. */
sn_tensor *gelu_tanh_term(sn_tensor *x);

#endif
