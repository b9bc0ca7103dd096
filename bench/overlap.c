/* Whether uploads overlap with compute. Each round uploads a batch and multiplies it by a matrix; the rounds run with
 * the uploads alone, the products alone, both on one stream, and both on two. Times are the device's own.
 * Usage: sinter-overlap [DEVICE] */
#include <sinter/sinter.h>

#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 2048, WIDTH = 1024, OUTPUTS = 16384, ROUNDS = 200 };

typedef struct {
  const char *name;
  bool uploads, computes, two_streams;
} mode;

typedef struct {
  sn_device *device;
  sn_stream *compute, *copy;
  sn_tensor *weight, *resident;
  float *batch;
} setting;

static sn_status run_round(const setting *all, const mode *how, sn_tensor *total) {
  sn_scope *round = sn_scope_begin(), *copying = sn_scope_begin();
  sn_status status = how->two_streams ? sn_scope_set_stream(copying, all->copy) : SN_OK;
  sn_tensor *x = how->uploads ? sn_from_data(all->device, all->batch, SN_DIMS(ROWS, WIDTH), SN_F32) : all->resident;
  sn_scope_return(copying, x);
  if (status == SN_OK) status = sn_check(x);
  if (status == SN_OK && how->computes)
    status = sn_assign(total, sn_add(total, sn_mean(sn_matmul(x, all->weight), SN_ALL_AXES, false)));
  sn_scope_end(round);
  return status == SN_OK ? sn_eval(NULL, 0) : status;
}

static sn_status measure(const setting *all, const mode *how, int rounds, double *seconds, double *sum) {
  sn_scope *scope = sn_scope_begin();
  sn_tensor *total = sn_state(sn_zeros(all->device, SN_SCALAR, SN_F32));
  sn_status status = sn_synchronize(all->device);
  sn_event *start = sn_stream_record(all->compute);
  for (int i = 0; i < rounds && status == SN_OK; i++) status = run_round(all, how, total);
  sn_event *end = sn_stream_record(all->compute);
  if (status == SN_OK) status = start && end ? sn_event_seconds(start, end, seconds) : sn_last_status();
  if (status == SN_OK) status = sn_item(total, sum);
  sn_event_release(start);
  sn_event_release(end);
  sn_scope_end(scope);
  return status;
}

static sn_status compare(const setting *all) {
  static const mode modes[] = {{"uploads alone", true, false, false},
                               {"products alone", false, true, false},
                               {"both, one stream", true, true, false},
                               {"both, two streams", true, true, true}};
  for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) {
    double seconds = 0, sum = 0;
    if (measure(all, &modes[i], ROUNDS / 10, &seconds, &sum) != SN_OK ||
        measure(all, &modes[i], ROUNDS, &seconds, &sum) != SN_OK)
      return sn_last_status();
    if (modes[i].computes && sum != (double)ROUNDS * WIDTH)
      return sn_fail(SN_ERROR_BACKEND, "%s: the sum is %g, not %d", modes[i].name, sum, ROUNDS * WIDTH);
    printf("%-18s %8.3f ms a round\n", modes[i].name, 1e3 * seconds / ROUNDS);
  }
  return SN_OK;
}

static sn_status set_up(setting *all) {
  all->batch = malloc(sizeof(float[ROWS][WIDTH]));
  if (!all->batch) return sn_fail(SN_ERROR_MEMORY, "out of memory");
  for (int i = 0; i < ROWS * WIDTH; i++) all->batch[i] = 1;
  all->compute = sn_stream_default(all->device);
  all->copy = sn_stream_new(all->device);
  all->weight = sn_ones(all->device, SN_DIMS(WIDTH, OUTPUTS), SN_F32);
  all->resident = sn_from_data(all->device, all->batch, SN_DIMS(ROWS, WIDTH), SN_F32);
  printf("%s\n", sn_device_description(all->device));
  return all->compute && all->copy ? sn_eval(&all->weight, 1) : sn_last_status();
}

int main(int count, char **arguments) {
  setting all = {.device = sn_device_open(count > 1 ? arguments[1] : "cuda")};
  sn_scope *scope = sn_scope_begin();
  bool done = all.device && set_up(&all) == SN_OK && compare(&all) == SN_OK;
  if (!done) fprintf(stderr, "%s\n", sn_last_error());
  sn_scope_end(scope);
  sn_stream_release(all.copy);
  sn_stream_release(all.compute);
  sn_device_close(all.device);
  free(all.batch);
  return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
