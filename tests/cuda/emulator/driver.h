/* What the emulated driver's files share. */
#ifndef SINTER_EMULATOR_DRIVER_H
#define SINTER_EMULATOR_DRIVER_H

/* Its functions name their parameters in this project's style, and ignore those that mean nothing on the host. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

#pragma GCC visibility push(default)
#include <cuda.h>
/* The time between any two events. A library that is timed sets it. */
extern _Thread_local float emulator_milliseconds;
#pragma GCC visibility pop

/* A context is one of these. */
struct CUctx_st {
  const char *name;
  int architecture, processors, shared_bytes;
};

/* NULL if the thread has none. */
CUcontext current_context(void);

#define NEEDS_CONTEXT()                                                                                                \
  do {                                                                                                                 \
    if (!current_context()) return CUDA_ERROR_INVALID_CONTEXT;                                                         \
  } while (0)

#endif
