/* A prepared program. The context must be current for all of these. */
#ifndef SINTER_CUDA_PROGRAM_H
#define SINTER_CUDA_PROGRAM_H

#include "cuda/program/runner.h"

typedef struct {
  const runner *kind; /* NULL until it is prepared, and for a kernel that an earlier step runs */
  size_t span;        /* the kernels that it runs */
  void *state;
  int64_t scratch_begin, scratch_end; /* within the program's scratch */
  int64_t bytes;                      /* that it must read and write */
} program_step;

typedef struct replay replay;

struct backend_program {
  preparation context;
  program_step *steps; /* one for each kernel */
  replay *graphs;      /* one for each stream that it has run on; NULL if the program is too short to gain from them */
};

sn_status program_prepare(backend_device *device, const program *code, backend_program **prepared,
                          int64_t *scratch_bytes);
sn_status program_run(backend_program *prepared, const backend_device *stream, const bindings *bound);
void program_discard(backend_program *prepared);

/* Launches one kernel. `at` has its stream and its scalar block set, and the rest is filled in here. */
sn_status program_launch_step(const backend_program *prepared, size_t index, const bindings *bound, launch *at);

#endif
