#include "cpu/fused/adam.h"

#include "base/memory.h"
#include "cpu/vector/simd.h"

static void update(void *context, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const adam_call call = *(const adam_call *)context;
  const f32 *factors = call.factors;
  const int64_t last = min_i64(end * ADAM_TASK, call.length);
#pragma omp simd
  for (int64_t i = begin * ADAM_TASK; i < last; i++) {
    const f32 gradient = call.inputs[ADAM_GRADIENT][i] * factors[ADAM_CLIP];
    const f32 mean = call.inputs[ADAM_MEAN][i] * factors[ADAM_KEEP_MEAN] + gradient * factors[ADAM_ADD_MEAN];
    const f32 square =
        call.inputs[ADAM_SQUARE][i] * factors[ADAM_KEEP_SQUARE] + gradient * gradient * factors[ADAM_ADD_SQUARE];
    const f32 weight = call.inputs[ADAM_WEIGHT][i] * factors[ADAM_KEEP_WEIGHT];
    call.outputs[ADAM_MEAN][i] = mean;
    call.outputs[ADAM_SQUARE][i] = square;
    call.outputs[ADAM_WEIGHT][i] = weight - mean * factors[ADAM_RATE] / (sqrtf(square) + factors[ADAM_EPSILON]);
  }
}

const adam_loops SIMD_NAME(adam) = {update};
