/* A prepared program. The context must be current for all of these.
 *
 * A new program should not wait. Where a kernel's special form has yet to be compiled, its general form runs in its
 * place, and the libraries' algorithms are guesses. A program that keeps coming back settles: it gets its special
 * kernels, is tuned, and is captured. prepare.c has the first part and run.c the second. */
#ifndef SINTER_CUDA_PROGRAM_H
#define SINTER_CUDA_PROGRAM_H

#include "cuda/program/runner.h"

typedef struct {
  const runner *kind; /* NULL until it is prepared, and for a kernel that an earlier step runs */
  size_t span;        /* the kernels that it runs */
  void *state;
  bool borrows;                        /* the state is its twin's */
  bool deferred;                       /* the general steps of its span run in its place */
  size_t first_function, end_function; /* among those requested */
  int64_t scratch_begin, scratch_end;  /* within the program's scratch */
  int64_t bytes;                       /* that it must read and write */
  double seconds;                      /* of a general step, as in `general_seconds` */
} program_step;

typedef struct replay replay;

/* After `prepare`, all but `bytes` is under the device's `launching`. */
struct backend_program {
  preparation context;
  program_step *steps;   /* one for each kernel */
  program_step *general; /* the same, or NULL if no step has been deferred */
  int64_t scratch_bytes;
  _Atomic int64_t bytes;

  device_function *stage; /* NULL if it does not suit graphs */
  replay *graphs;         /* one for each stream that it has run on */

  bool complete; /* all its functions are ready */
  bool has_waited, tuning;
  uint64_t number, last_prepared; /* the device's `prepared` when it was made, and at its last run */
  uint64_t runs, streak;          /* in all; in a row that each came soon after the one before */
};

sn_status program_prepare(backend_device *device, const program *code, backend_program **prepared,
                          int64_t *scratch_bytes);
sn_status program_run(backend_program *prepared, const backend_device *stream, const bindings *bound);
void program_discard(backend_program *prepared);
int64_t program_bytes(backend_program *prepared);

/* Gives each step's scratch a place, and returns the bytes that they span. */
int64_t program_place_scratch(backend_program *prepared);

/* The step that now runs that kernel. Its span is 0 if an earlier one does. */
static inline program_step *program_step_at(const backend_program *prepared, size_t index) {
  return prepared->steps[index].deferred ? &prepared->general[index] : &prepared->steps[index];
}

/* Launches one kernel. `at` has its stream and its scalar block set, and the rest is filled in here. */
sn_status program_launch_step(const backend_program *prepared, size_t index, const bindings *bound, launch *at);

#endif
