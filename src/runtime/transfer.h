/* Copying evaluated, row-major nodes to the host. */
#ifndef SINTER_RUNTIME_TRANSFER_H
#define SINTER_RUNTIME_TRANSFER_H

#include "runtime/device.h"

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
