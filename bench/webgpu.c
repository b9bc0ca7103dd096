/* WebGPU beside CUDA on one GPU: checks that they agree, then times both in turns.
 * Usage: sinter-webgpu-bench [SIDE]. It fails if a result differs or a bar is missed. */
#include "workload.h"

#include "base/clock.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEVICES = 2, INPUTS = 3, ROUNDS = 7 };
static const double ROUND_SECONDS = 0.02, TOLERANCE = 1e-4;

typedef struct {
  const char *name; /* in workloads/ops.c */
  int passes;       /* matrices read and written; 0 for a product, whose matrices have half the side */
  double bar;       /* the least share of CUDA's rate, or 0 */
} row;

static const row rows[] = {{"add", 3, 0.7},      {"chain", 4, 0.7},     {"gated", 3, 0.7},
                           {"product", 0, 0.4},  {"row_softmax", 2, 0}, {"layer_norm", 2, 0},
                           {"column_sum", 1, 0}, {"transpose", 2, 0},   {"row_cumsum", 2, 0}};

/* Of one call; NaN after a failure. */
static double seconds_for(const workload *work, sn_tensor *const *inputs, int calls) {
  double start = clock_seconds();
  sn_status status = SN_OK;
  for (int i = 0; i < calls && status == SN_OK; i++) {
    sn_scope *scope = sn_scope_begin();
    status = sn_eval((sn_tensor *[]){work->compute(NULL, inputs)}, 1);
    sn_scope_end(scope);
  }
  if (status == SN_OK) status = sn_synchronize(sn_device_of(inputs[0]));
  return status == SN_OK ? (clock_seconds() - start) / calls : NAN;
}

/* The largest difference, over the largest value. */
static double disagreement(const workload *work, sn_tensor *inputs[DEVICES][INPUTS]) {
  sn_tensor *theirs = work->compute(NULL, inputs[0]);
  sn_tensor *ours = sn_to_device(work->compute(NULL, inputs[1]), sn_device_of(theirs));
  double share = NAN;
  sn_item(sn_div(sn_max(sn_abs(sn_sub(ours, theirs)), SN_ALL_AXES, false), sn_max(sn_abs(theirs), SN_ALL_AXES, false)),
          &share);
  return share;
}

static int by_value(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static bool compare(const row *wanted, sn_device *const *devices, int64_t side) {
  const workload *work = ops_workloads;
  while (strcmp(work->name, wanted->name) != 0) work++;
  if (!wanted->passes) side /= 2;
  sn_tensor *inputs[DEVICES][INPUTS];
  for (int on = 0; on < DEVICES; on++) {
    sn_manual_seed(0);
    for (int i = 0; i < INPUTS; i++) inputs[on][i] = sn_uniform(devices[on], SN_DIMS(side, side), -2, 2, SN_F32, NULL);
    sn_eval(inputs[on], INPUTS);
  }
  double error = disagreement(work, inputs), seconds[DEVICES][ROUNDS];
  if (!(error <= TOLERANCE)) {
    printf("%-12s differs by %g %s\n", work->name, error, isnan(error) ? sn_last_error() : "");
    return false;
  }
  for (int round = 0; round < ROUNDS; round++)
    for (int on = 0; on < DEVICES; on++)
      seconds[on][round] =
          seconds_for(work, inputs[on], (int)fmax(3, ROUND_SECONDS / seconds_for(work, inputs[on], 3)));
  double points = (double)side * (double)side,
         amount = wanted->passes ? 4e-9 * wanted->passes * points : 2e-9 * points * (double)side;
  for (int on = 0; on < DEVICES; on++) qsort(seconds[on], ROUNDS, sizeof(double), by_value);
  double theirs = amount / seconds[0][ROUNDS / 2], ours = amount / seconds[1][ROUNDS / 2];
  printf("%-12s %5lld %9.0f %9.0f %-8s %4.0f%%", work->name, (long long)side, theirs, ours,
         wanted->passes ? "GB/s" : "GFLOP/s", 100 * ours / theirs);
  bool met = ours / theirs >= wanted->bar;
  if (wanted->bar > 0) printf("  %s the bar of %.0f%%", met ? "meets" : "MISSES", 100 * wanted->bar);
  printf("\n");
  return met;
}

int main(int argc, char **argv) {
  int64_t side = argc > 1 ? strtoll(argv[1], NULL, 10) : 8192;
  sn_device *devices[DEVICES] = {sn_device_open("cuda")};
  if (argc > 2 || side < 2 || !devices[0] || !(devices[1] = sn_device_open("webgpu"))) {
    (void)fprintf(stderr, "%s\n", argc > 2 || side < 2 ? "usage: sinter-webgpu-bench [SIDE]" : sn_last_error());
    return EXIT_FAILURE;
  }
  for (int on = 0; on < DEVICES; on++)
    printf("%s: %s\n", sn_device_name(devices[on]), sn_device_description(devices[on]));
  printf("%-12s %5s %9s %9s\n", "f32", "side", "CUDA", "WebGPU");
  bool good = true;
  for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
    sn_scope *scope = sn_scope_begin();
    good &= compare(&rows[i], devices, side);
    sn_scope_end(scope);
  }
  for (int on = 0; on < DEVICES; on++) sn_device_close(devices[on]);
  return good ? EXIT_SUCCESS : EXIT_FAILURE;
}
