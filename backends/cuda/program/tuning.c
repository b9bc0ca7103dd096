#include "cuda/program/tuning.h"

#include <inttypes.h>
#include <math.h>

enum { ROUNDS = 4 };

bool tuning_wanted(const program *code, double multiplications) {
  return multiplications >= 1 << 24 && !program_has_option(code, SN_OPTION_DETERMINISTIC);
}

typedef struct {
  candidate_launch *run;
  void *setup;
  const launch *at;
  CUevent start, end;
} stopwatch;

/* The mean of `repeats` launches. The launch before them loads the code, and keeps the GPU busy while they queue. */
static sn_status time_candidate(const stopwatch *watch, int candidate, int repeats, float *milliseconds) {
  TRY(watch->run(watch->setup, candidate, watch->at));
  TRY(DRIVER(cuEventRecord, watch->start, watch->at->stream));
  for (int i = 0; i < repeats; i++) TRY(watch->run(watch->setup, candidate, watch->at));
  TRY(DRIVER(cuEventRecord, watch->end, watch->at->stream));
  TRY(DRIVER(cuEventSynchronize, watch->end));
  TRY(DRIVER(cuEventElapsedTime, milliseconds, watch->start, watch->end));
  *milliseconds /= (float)repeats;
  return SN_OK;
}

/* The clock follows the load, so the candidates take turns, and those far behind drop out. A candidate that fails is
 * passed over. */
static int fastest(const stopwatch *watch, int count) {
  float totals[2 * MOST_CANDIDATES] = {0}, best = INFINITY;
  int chosen = 0;
  for (int round = 0; round < ROUNDS; round++) {
    float bar = 1.3F * best + 0.01F;
    int repeats = best < 0.5F * (float)round ? 4 : 1;
    best = INFINITY;
    for (int candidate = 0; candidate < count; candidate++) {
      float time = 0;
      if (totals[candidate] > bar || time_candidate(watch, candidate, repeats, &time) != SN_OK) time = INFINITY;
      totals[candidate] += time;
      /* Short kernels are timed no better than the host launches them, to about two microseconds. */
      if (totals[candidate] + 0.002F < 0.99F * best) best = totals[candidate], chosen = candidate;
    }
  }
  return best < INFINITY ? chosen : -1;
}

int find_fastest(candidate_launch *run, void *setup, int count, const launch *at) {
  if (count < 2) return count - 1;
  int chosen = -1;
  stopwatch watch = {.run = run, .setup = setup, .at = at};
  if (driver.cuEventCreate(&watch.start, CU_EVENT_DEFAULT) == CUDA_SUCCESS &&
      driver.cuEventCreate(&watch.end, CU_EVENT_DEFAULT) == CUDA_SUCCESS)
    chosen = fastest(&watch, count);
  if (watch.start) driver.cuEventDestroy(watch.start);
  if (watch.end) driver.cuEventDestroy(watch.end);
  return chosen;
}

static text name_subject(tuning_subject subject) {
  text name = {0};
  text_print(&name, "%s %zu on %s:", subject.library, subject.version, subject.device->description);
  for (size_t i = 0; i < subject.key_size / sizeof(int64_t); i++)
    text_print(&name, " %" PRId64, ((const int64_t *)subject.key)[i]);
  return name;
}

bool tuning_recall(tuning_subject subject, void *choice, size_t size) {
  text name = name_subject(subject);
  machine_code stored = {0};
  bool found = !name.failed && disk_cache_read(&subject.device->disk, name.at, &stored) && stored.size == size;
  if (found) memcpy(choice, stored.bytes, size);
  free(stored.bytes);
  free(name.at);
  return found;
}

void tuning_remember(tuning_subject subject, const void *choice, size_t size) {
  text name = name_subject(subject);
  if (!name.failed) disk_cache_write(&subject.device->disk, name.at, &(machine_code){(void *)choice, size});
  free(name.at);
}
