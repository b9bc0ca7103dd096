/* The file that SINTER_PROFILE names: each kernel's time, in Chrome's trace format, which Perfetto opens. */
#ifndef SINTER_INTERFACE_TIMELINE_H
#define SINTER_INTERFACE_TIMELINE_H

#include "base/error.h"
#include "interface/kernel.h"

typedef struct {
  const kernel *first;
  size_t span;   /* the kernels that ran as one */
  size_t index;  /* of the first, in its program */
  uint64_t run;  /* counts the device's runs */
  int64_t track; /* a thread or a device */
  int64_t start, nanoseconds;
  const char *how; /* the back end's words; no quotes or backslashes */
} timeline_event;

/* Sets `*file` to a descriptor for the caller to close, or to -1 if no profile is asked for. */
sn_status timeline_open(int *file);
/* Any thread or process may add to the file at any time. */
sn_status timeline_write(int file, const timeline_event *event);

/* What kernels that run as one must read and write, counting each element once. */
int64_t kernels_bytes(const kernel *first, size_t span);

#endif
