/* Choosing among a library's algorithms by timing them. */
#ifndef SINTER_CUDA_TUNING_H
#define SINTER_CUDA_TUNING_H

#include "cuda/program/runner.h"

enum { MOST_CANDIDATES = 6 };

/* The candidates are in the order of the library's own estimate: up to MOST_CANDIDATES from each of two searches. Each
 * launch of one writes the whole result. */
typedef struct {
  int count, chosen;
  bool settled;
} candidates;

typedef sn_status candidate_launch(void *setup, int candidate, const launch *at);

/* Whether work of this many multiplications is worth timing, and the program allows it. */
bool tuning_wanted(const program *code, double multiplications);

/* Launches the chosen candidate. The first launch that is not captured times them all. */
sn_status launch_fastest(candidates *all, candidate_launch *run, void *setup, const launch *at);

#endif
