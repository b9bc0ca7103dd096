/* Adam's update as one loop. As steps it takes twice as long, since its square roots and divisions then do not run
 * while memory works. With the same roundings as the instructions that it stands for:
 *
 *   g = gradient * CLIP
 *   m = mean * KEEP_MEAN + g * ADD_MEAN
 *   v = square * KEEP_SQUARE + g * g * ADD_SQUARE
 *   w = weight * KEEP_WEIGHT - m * RATE / (sqrt(v) + EPSILON) */
#ifndef SINTER_CPU_FUSED_ADAM_H
#define SINTER_CPU_FUSED_ADAM_H

#include "cpu/device.h"

enum { ADAM_MEAN, ADAM_SQUARE, ADAM_WEIGHT, ADAM_OUTPUTS, ADAM_GRADIENT = ADAM_OUTPUTS, ADAM_INPUTS };
enum {
  ADAM_CLIP,
  ADAM_KEEP_MEAN,
  ADAM_ADD_MEAN,
  ADAM_KEEP_SQUARE,
  ADAM_ADD_SQUARE,
  ADAM_KEEP_WEIGHT,
  ADAM_RATE,
  ADAM_EPSILON,
  ADAM_FACTORS
};
enum { ADAM_TASK = 64 }; /* elements */

typedef struct {
  const float *inputs[ADAM_INPUTS];
  float *outputs[ADAM_OUTPUTS]; /* each may be an input */
  float factors[ADAM_FACTORS];
  int64_t length;
} adam_call;

typedef struct {
  task_range *update; /* over an adam_call */
} adam_loops;

extern const adam_loops ISA_VERSIONS(adam);

/* Where a kernel has the formula's terms, as numbers of instructions. A factor of 1 may be NO_ARGUMENT. */
typedef struct {
  int loads[ADAM_INPUTS], stores[ADAM_OUTPUTS], factors[ADAM_FACTORS];
} adam_terms;

/* Whether the kernel is that formula over dense f32, and nothing else. */
bool find_adam(const kernel *job, adam_terms *terms);
void run_adam(const backend_device *device, const kernel *job, const adam_terms *terms, const bindings *bound,
              int threads);

#endif
