/* Streams: the user's handles on queues. */
#ifndef SINTER_RUNTIME_STREAM_H
#define SINTER_RUNTIME_STREAM_H

#include "runtime/queue.h"

#include <sinter/stream.h>

/* NULL with the error set. */
stream_state *stream_of(const sn_stream *handle, const char *call);

#endif
