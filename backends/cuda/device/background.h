/* Threads of a device that do what no caller should wait for: compiling kernels, and loading those of a library. A job
 * is only ever a head start. It may never run, so whoever needs its result must be able to make it too. */
#ifndef SINTER_CUDA_BACKGROUND_H
#define SINTER_CUDA_BACKGROUND_H

#include "cuda/device/device.h"

/* Runs with the device's context current. */
typedef void background_work(backend_device *device, void *entry);

/* `entry` belongs to a cache, and is retained for the job. The latest job goes first. */
void background_add(backend_device *device, background_work *work, void *entry);
/* Drops the jobs that wait, and ends the threads once theirs are done. The device's context is current. */
void background_close(backend_device *device);

#endif
