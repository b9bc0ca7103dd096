/* Random tensors. Each call takes one key from a generator, and element i is a function of that key and i, so a seed
 * gives the same uniform bits on every device, however the work is evaluated. */
#ifndef SINTER_RANDOM_H
#define SINTER_RANDOM_H

#include <sinter/types.h>

SN_BEGIN_DECLARATIONS

/* Threads may share one. Wherever one is taken, NULL means the default generator, which starts with seed 0. */
typedef struct sn_generator sn_generator;

/* All there is to a generator: save it and set it to resume. */
typedef struct {
  uint64_t seed;
  uint64_t counter; /* the keys taken so far */
} sn_generator_state;

/* NULL if memory runs out. */
sn_generator *sn_generator_new(uint64_t seed);
/* Tensors drawn from it stay valid. NULL does nothing. */
void sn_generator_release(sn_generator *generator);
sn_generator_state sn_generator_get_state(sn_generator *generator);
void sn_generator_set_state(sn_generator *generator, sn_generator_state state);
/* Restarts the default generator. */
void sn_manual_seed(uint64_t seed);

/* Floats in [low, high). */
sn_tensor *sn_uniform(sn_device *device, sn_dims shape, double low, double high, sn_dtype dtype,
                      sn_generator *generator);
/* Floats from the normal distribution. */
sn_tensor *sn_normal(sn_device *device, sn_dims shape, double mean, double deviation, sn_dtype dtype,
                     sn_generator *generator);
/* 1 with `probability`, else 0, in any dtype. */
sn_tensor *sn_bernoulli(sn_device *device, sn_dims shape, double probability, sn_dtype dtype, sn_generator *generator);
/* The same with a probability for each element, in the shape and dtype of `probabilities`. One outside 0 to 1 is an
 * SN_ERROR_INDEX when the result is read. */
sn_tensor *sn_bernoulli_tensor(sn_tensor *probabilities, sn_generator *generator);
/* Integers in [low, high), a range that the integer `dtype` must hold. */
sn_tensor *sn_randint(sn_device *device, sn_dims shape, int64_t low, int64_t high, sn_dtype dtype,
                      sn_generator *generator);
/* 0 to count - 1 in random order, as SN_I64. */
sn_tensor *sn_permutation(sn_device *device, int64_t count, sn_generator *generator);
/* One SN_I64 index along `axis`, which goes, drawn with the probabilities softmax(logits). Where those are NaN it
 * is an SN_ERROR_INDEX when the result is read. */
sn_tensor *sn_categorical(sn_tensor *logits, int axis, sn_generator *generator);

SN_END_DECLARATIONS

#endif
