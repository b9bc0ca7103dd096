/* Choosing among a library's algorithms by timing them. */
#ifndef SINTER_CUDA_TUNING_H
#define SINTER_CUDA_TUNING_H

#include "cuda/program/runner.h"

enum { MOST_CANDIDATES = 6 };

typedef sn_status candidate_launch(void *setup, int candidate, const launch *at);

/* Whether work of this many multiplications is worth timing, and the program allows it. */
bool tuning_wanted(const program *code, double multiplications);

/* Times the candidates, which are in the order of the library's own estimate: up to MOST_CANDIDATES from each of two
 * searches. Each launch of one writes the whole result. Negative if none runs. */
int find_fastest(candidate_launch *run, void *setup, int count, const launch *at);

/* What was tuned. The key is made of 8-byte words. */
typedef struct {
  backend_device *device;
  const char *library;
  size_t version;
  const void *key;
  size_t key_size;
} tuning_subject;

/* Choices are kept on disk beside the kernels. As there, whatever goes wrong is a miss. */
bool tuning_recall(tuning_subject subject, void *choice, size_t size);
void tuning_remember(tuning_subject subject, const void *choice, size_t size);

#endif
