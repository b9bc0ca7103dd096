/* Making tensors from a rule, and changing their dtype or device. */
#ifndef SINTER_CREATE_H
#define SINTER_CREATE_H

#include <sinter/types.h>

SN_BEGIN_DECLARATIONS

/* Every element is `value`, cast to `dtype`. These take no memory until something needs it. */
sn_tensor *sn_full(sn_device *device, sn_dims shape, double value, sn_dtype dtype);
sn_tensor *sn_zeros(sn_device *device, sn_dims shape, sn_dtype dtype);
sn_tensor *sn_ones(sn_device *device, sn_dims shape, sn_dtype dtype);
/* For a tensor whose elements will be replaced. They are valid but unspecified. */
sn_tensor *sn_empty(sn_device *device, sn_dims shape, sn_dtype dtype);

/* The same, with the device, shape and dtype of `x`. */
sn_tensor *sn_full_like(sn_tensor *x, double value);
sn_tensor *sn_zeros_like(sn_tensor *x);
sn_tensor *sn_ones_like(sn_tensor *x);
sn_tensor *sn_empty_like(sn_tensor *x);

/* start, start + step, ... short of `stop`. An integer dtype needs a whole `start` and `step`. */
sn_tensor *sn_arange(sn_device *device, double start, double stop, double step, sn_dtype dtype);
/* `count` evenly spaced values from `start` to `stop`, both included. An integer dtype truncates the ends first. */
sn_tensor *sn_linspace(sn_device *device, double start, double stop, int64_t count, sn_dtype dtype);
/* [rows, columns] with ones on the diagonal. */
sn_tensor *sn_eye(sn_device *device, int64_t rows, int64_t columns, sn_dtype dtype);
/* Adds a last axis of size `classes`, 1 at each index and 0 elsewhere. An index outside [0, classes) is an error. */
sn_tensor *sn_one_hot(sn_tensor *index, int64_t classes, sn_dtype dtype);

/* Float to integer truncates and saturates, and NaN gives 0; integer to integer wraps; to bool is "not zero". Complex
 * to real is an error. A cast to fp8 passes no gradient. */
sn_tensor *sn_cast(sn_tensor *x, sn_dtype dtype);
/* The same bits as another dtype of the same size, bool and complex aside. No gradient flows through it. */
sn_tensor *sn_bitcast(sn_tensor *x, sn_dtype dtype);
/* Evaluates `x` and copies it to `device`, unless it is there already. Gradients flow back. */
sn_tensor *sn_to_device(sn_tensor *x, sn_device *device);

SN_END_DECLARATIONS

#endif
