#include "runtime/stream.h"

#include "runtime/buffer.h"
#include "runtime/pending.h"

#include <sinter/handle.h>

static const char STREAM[] = "stream";

stream_state *stream_of(const sn_stream *handle, const char *call) { return sn_handle_object(STREAM, handle, call); }

static void destroy(shared *self) {
  stream_state *stream = (stream_state *)self;
  if (stream->line->number) {
    backend_wait(stream->device->table, stream->line->handle);
    pool_close_shelf(stream->device, &stream->line->unused);
    queue_close(stream->device, stream->line);
  }
  shared_release(&stream->device->owner);
  free(stream);
}

static sn_stream *create(const char *op, sn_device *device, bool own_queue, void *const *adopted) {
  if (device_check(op, device) != SN_OK) return NULL;
  if (adopted && !device->table->open_stream) {
    error_set(SN_ERROR_UNSUPPORTED, "%s: %s cannot run on a host's stream", op, device->name);
    return NULL;
  }
  stream_state *stream = allocate(1, sizeof *stream);
  queue *line = stream && own_queue && device->table->open_stream ? queue_open(device, adopted) : &device->queues.main;
  if (!stream || !line) {
    free(stream);
    error_set(error_status(), "%s: %s", op, error_text());
    return NULL;
  }
  if (line->number) pool_open_shelf(device, &line->unused);
  shared_retain(&device->owner);
  *stream = (stream_state){{1, destroy}, device, line};
  sn_stream *handle = sn_handle_new(STREAM, stream);
  if (!handle) destroy(&stream->owner);
  return handle;
}

sn_stream *sn_stream_new(sn_device *device) { return create("stream_new", device, true, NULL); }
sn_stream *sn_stream_default(sn_device *device) { return create("stream_default", device, false, NULL); }
sn_stream *sn_stream_adopt(sn_device *device, void *native) { return create("stream_adopt", device, true, &native); }

void sn_stream_release(sn_stream *stream) { shared_release(sn_handle_end(STREAM, stream, "stream_release")); }

sn_device *sn_stream_device(const sn_stream *stream_handle) {
  const stream_state *stream = stream_handle ? stream_of(stream_handle, "stream_device") : NULL;
  return stream ? stream->device : NULL;
}

void *sn_stream_native(const sn_stream *stream_handle) {
  const stream_state *stream = stream_handle ? stream_of(stream_handle, "stream_native") : NULL;
  const backend *table = stream ? stream->device->table : NULL;
  return table && table->native_queue ? table->native_queue(stream->line->handle) : NULL;
}

sn_status sn_stream_wait(sn_stream *stream_handle) {
  const stream_state *stream = stream_of(stream_handle, "stream_wait");
  if (!stream) return SN_ERROR_ARGUMENT;
  TRY(pending_submit(NULL, 0));
  TRY(backend_wait(stream->device->table, stream->line->handle));
  return pending_take_error();
}
