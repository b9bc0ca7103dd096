/* Copies between the host and a device, on the scope's stream. The nodes are evaluated and row-major. */
#ifndef SINTER_RUNTIME_TRANSFER_H
#define SINTER_RUNTIME_TRANSFER_H

#include "runtime/buffer.h"

/* A new buffer with a copy of `data`. NULL with the error set. */
buffer *upload_buffer(sn_device *device, const void *data, int64_t bytes);

/* Waits until the device has computed it. */
sn_status await_contents(const node *value);
/* Waits, and converts to `dtype`. */
sn_status download(const node *value, void *out, sn_dtype dtype);

/* A download that does not wait. Zero-initialized, it is idle. */
typedef struct {
  node *value;
  backend_reading *reading;
} transfer;

sn_status transfer_begin(transfer *copy, node *value);
bool transfer_ready(const transfer *copy);
/* Waits and leaves it idle. With `out` NULL it copies nothing. */
sn_status transfer_end(transfer *copy, void *out, sn_dtype dtype);

#endif
