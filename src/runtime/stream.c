#include "runtime/stream.h"

#include "graph/scope.h"
#include "runtime/pending.h"

queue *queue_of_scope(sn_device *device) {
  for (const sn_scope *scope = scope_innermost(); scope; scope = scope->outer) {
    const sn_stream *stream = (const sn_stream *)scope->stream;
    if (stream && stream->device == device) return stream->line;
  }
  return &device->queues.main;
}

static void destroy(shared *self) {
  sn_stream *stream = (sn_stream *)self;
  if (stream->line->number) queue_close(stream->device, stream->line);
  shared_release(&stream->device->owner);
  free(stream);
}

static sn_stream *create(const char *op, sn_device *device, bool own_queue, void *const *adopted) {
  if (!device) {
    error_set(SN_ERROR_ARGUMENT, "%s: device is NULL", op);
    return NULL;
  }
  if (adopted && !device->table->open_stream) {
    error_set(SN_ERROR_UNSUPPORTED, "%s: %s cannot run on a host's stream", op, device->name);
    return NULL;
  }
  sn_stream *stream = allocate(1, sizeof *stream);
  queue *line = stream && own_queue && device->table->open_stream ? queue_open(device, adopted) : &device->queues.main;
  if (!stream || !line) {
    free(stream);
    error_set(error_status(), "%s: %s", op, error_text());
    return NULL;
  }
  shared_retain(&device->owner);
  *stream = (sn_stream){{1, destroy}, device, line};
  return stream;
}

sn_stream *sn_stream_new(sn_device *device) { return create("stream_new", device, true, NULL); }
sn_stream *sn_stream_default(sn_device *device) { return create("stream_default", device, false, NULL); }
sn_stream *sn_stream_adopt(sn_device *device, void *native) { return create("stream_adopt", device, true, &native); }

void sn_stream_release(sn_stream *stream) { shared_release((shared *)stream); }

sn_device *sn_stream_device(const sn_stream *stream) { return stream ? stream->device : NULL; }

void *sn_stream_native(const sn_stream *stream) {
  const backend *table = stream ? stream->device->table : NULL;
  return table && table->native_queue ? table->native_queue(stream->line->handle) : NULL;
}

sn_status sn_stream_wait(sn_stream *stream) {
  if (!stream) return fail(SN_ERROR_ARGUMENT, "stream_wait: stream is NULL");
  TRY(pending_submit(NULL, 0));
  TRY(stream->device->table->wait(stream->line->handle));
  return pending_take_error(false);
}
