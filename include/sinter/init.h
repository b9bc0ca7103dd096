/* Initializers. Each assigns new values to a floating-point variable, as torch.nn.init does. `generator` may be NULL
 * for the default one. A weight is [out, in, window...]: its fan-in is in * window and its fan-out out * window. */
#ifndef SINTER_INIT_H
#define SINTER_INIT_H

#include <sinter/types.h>

SN_BEGIN_DECLARATIONS

typedef struct sn_generator sn_generator;

typedef enum { SN_FAN_IN, SN_FAN_OUT } sn_fan;

/* The gains that keep the variance through an activation. */
#define SN_GAIN_RELU 1.4142135623730951
#define SN_GAIN_TANH (5.0 / 3.0)

sn_status sn_init_constant(sn_tensor *variable, double value);
sn_status sn_init_uniform(sn_tensor *variable, double low, double high, sn_generator *generator);
sn_status sn_init_normal(sn_tensor *variable, double mean, double deviation, sn_generator *generator);
/* The deviation is gain / sqrt(fan). */
sn_status sn_init_kaiming_uniform(sn_tensor *weight, double gain, sn_fan fan, sn_generator *generator);
sn_status sn_init_kaiming_normal(sn_tensor *weight, double gain, sn_fan fan, sn_generator *generator);
/* The deviation is gain * sqrt(2 / (fan-in + fan-out)). */
sn_status sn_init_xavier_uniform(sn_tensor *weight, double gain, sn_generator *generator);
sn_status sn_init_xavier_normal(sn_tensor *weight, double gain, sn_generator *generator);
/* `gain` times a random matrix [out, fan-in] with orthonormal rows, or columns if those are fewer. Made on the host. */
sn_status sn_init_orthogonal(sn_tensor *weight, double gain, sn_generator *generator);

SN_END_DECLARATIONS

#endif
