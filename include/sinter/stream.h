/* Streams: queues of work on one device that may run at the same time. Sinter orders every use of a tensor across them,
 * so a stream changes when work runs and never what it computes. Any thread may use any stream. */
#ifndef SINTER_STREAM_H
#define SINTER_STREAM_H

#include <sinter/types.h>

SN_BEGIN_DECLARATIONS

typedef struct sn_stream sn_stream;
typedef struct sn_event sn_event;

/* These three return NULL on failure. A stream keeps its device alive. */

/* On CUDA, a queue of its own; a GPU has room for 63. A back end that has one queue runs every stream on that. */
sn_stream *sn_stream_new(sn_device *device);
/* A new handle on the stream that takes the work for which no scope names one. */
sn_stream *sn_stream_default(sn_device *device);
/* A stream on the host's own queue: a cudaStream_t of that GPU, where NULL is CUDA's legacy default stream. The host
 * keeps it until the stream is released and its scopes have ended, and does not capture it while Sinter submits. */
sn_stream *sn_stream_adopt(sn_device *device, void *native);
/* A scope that it is set on keeps it alive. Closing a queue waits for its work. NULL is fine. */
void sn_stream_release(sn_stream *stream);

/* Borrowed: valid while `stream` is. NULL for NULL. */
sn_device *sn_stream_device(const sn_stream *stream);
/* The back end's own queue, such as a cudaStream_t, for the host's work. NULL if it has none. Borrowed. */
void *sn_stream_native(const sn_stream *stream);

/* Copies and evaluations on the stream's device go to it until the scope ends, also in the scopes inside. Setting it,
 * and the end of the scope, each submit the assigns, gradients and kept or returned values that were recorded until
 * then. Any other value runs with the first work that needs it. */
sn_status sn_scope_set_stream(sn_scope *scope, sn_stream *stream);

/* sn_eval on `stream`, whose device the tensors must be on. It does not wait for the device. */
sn_status sn_stream_submit(sn_stream *stream, sn_tensor *const *tensors, size_t count);
/* sn_synchronize, but waits for this stream alone. */
sn_status sn_stream_wait(sn_stream *stream);

/* Submits this thread's pending work and marks the end of what `stream` has been given. NULL on failure. */
sn_event *sn_stream_record(sn_stream *stream);
/* What `stream` is given from now on runs after the event. The host waits only for an event of another device. */
sn_status sn_stream_wait_event(sn_stream *stream, sn_event *event);

/* Whether sn_event_wait would return without waiting. */
bool sn_event_ready(sn_event *event);
sn_status sn_event_wait(sn_event *event);
/* Waits for two events of one device, and gives the time between them by its clock. SN_ERROR_UNSUPPORTED on a back end
 * that has none. */
sn_status sn_event_seconds(sn_event *start, sn_event *end, double *seconds);
/* It need not have happened. NULL is fine. */
void sn_event_release(sn_event *event);

SN_END_DECLARATIONS

#endif
