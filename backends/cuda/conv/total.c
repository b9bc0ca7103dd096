/* Launches kernels/weight_total.cu. */
#include "cuda/conv/conv.h"

extern const char weight_total_cu[];

enum { THREADS = 256, WIDTH = 8 };

sn_status weight_total_prepare(preparation *context, const conv_problem *p, int64_t count, weight_total *total,
                               int64_t *scratch_bytes) {
  int64_t weights = p->out_channels * (p->in_channels / p->steps.groups) * p->window[0] * p->window[1];
  *total = (weight_total){NULL, (uint32_t)count, (uint32_t)weights};
  *scratch_bytes = count * weights * (int64_t)sizeof(float);
  script source = {0};
  SCRIPT(&source, "#define ELEMENT %s\n%s", dtype_name(p->dtype), weight_total_cu);
  return function_request(context, &source, "weight_total", &total->function);
}

sn_status weight_total_launch(weight_total total, const launch *at, CUdeviceptr weight) {
  if (!total.function) return SN_OK;
  CUdeviceptr parts = at->scratch;
  launch_shape shape = {.grid = {(unsigned)divide_up(total.weights, WIDTH)}, .block = {THREADS}, .starts_early = true};
  return function_launch(total.function, at, &shape, (void *[]){&parts, &weight, &total.count, &total.weights});
}
