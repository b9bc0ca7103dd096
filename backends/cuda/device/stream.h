/* Streams and events, with the meanings of interface/backend.h. The context must be current. */
#ifndef SINTER_CUDA_STREAM_H
#define SINTER_CUDA_STREAM_H

#include "cuda/device/device.h"

sn_status stream_open(backend_device *device, void *const *adopted, backend_device **stream);
void stream_close(backend_device *stream);

sn_status event_create(bool timed, backend_event **event);
sn_status event_interval(backend_event *start, backend_event *end, double *seconds);

#endif
