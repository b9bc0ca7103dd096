#include "runtime/transfer.h"

#include "runtime/buffer.h"
#include "runtime/evaluate.h"

static sn_status order_use(queue *line, buffer *memory, bool written) {
  if (!queues_are_several(&memory->device->queues)) return SN_OK;
  return queue_order(memory->device, line, &(accesses){&memory, 1, .written = written});
}

static sn_status note_use(queue *line, buffer *memory, bool written) {
  if (!queues_are_several(&memory->device->queues)) return SN_OK;
  return queue_note(memory->device, line, &(accesses){&memory, 1, .written = written});
}

buffer *upload_buffer(sn_device *device, const void *data, int64_t bytes) {
  queue *line = current_queue(device);
  buffer *made = buffer_new(device, line, bytes);
  if (!made || (order_use(line, made, true) == SN_OK &&
                backend_upload(device->table, line->handle, made->memory, data, bytes) == SN_OK &&
                note_use(line, made, true) == SN_OK))
    return made;
  shared_release(&made->owner);
  return NULL;
}

/* Puts the scope's stream behind the work that computes the node. */
static sn_status follow_contents(const node *value, queue **line) {
  TRY(evaluate_await(value));
  *line = current_queue(value->device);
  return order_use(*line, (buffer *)value->buffer, false);
}

sn_status await_contents(const node *value) {
  queue *line;
  TRY(follow_contents(value, &line));
  return backend_wait(value->device->table, line->handle);
}

/* From `reading` if there is one, which this ends, and otherwise through `line`. */
static sn_status fetch(const node *value, const queue *line, backend_reading *reading, void *out, sn_dtype dtype) {
  sn_device *device = value->device;
  void *memory = ((const buffer *)value->buffer)->memory;
  size_t count = (size_t)shape_elements(&value->shape);
  if (device->table->host_memory) {
    if (out) convert_elements(out, dtype, (const char *)memory + value->offset, value->dtype, count);
    return SN_OK;
  }
  void *raw = !out || dtype == value->dtype ? out : allocate(count, dtype_size(value->dtype));
  sn_status status = out && !raw ? SN_ERROR_MEMORY : SN_OK;
  if (reading) {
    sn_status ended = device->table->read_end(device->handle, reading, raw);
    if (status == SN_OK) status = ended;
  } else if (raw && line) {
    status = device->table->download(line->handle, raw, memory, value->offset, node_bytes(value));
  }
  if (raw == out) return status;
  if (status == SN_OK) convert_elements(out, dtype, raw, value->dtype, count);
  free(raw);
  return status;
}

sn_status download(const node *value, void *out, sn_dtype dtype) {
  queue *line;
  TRY(follow_contents(value, &line));
  return fetch(value, line, NULL, out, dtype);
}

sn_status transfer_begin(transfer *copy, node *value) {
  queue *line;
  TRY(follow_contents(value, &line));
  sn_device *device = value->device;
  *copy = (transfer){0};
  void *memory = ((const buffer *)value->buffer)->memory;
  if (!device->table->host_memory)
    TRY(device->table->read_begin(line->handle, memory, value->offset, node_bytes(value), &copy->reading));
  copy->value = node_hold(value, HOLD_WEAK);
  sn_status status = note_use(line, (buffer *)value->buffer, false);
  if (status != SN_OK) transfer_end(copy, NULL, value->dtype);
  return status;
}

bool transfer_ready(const transfer *copy) {
  return !copy->reading || copy->value->device->table->read_ready(copy->value->device->handle, copy->reading);
}

sn_status transfer_end(transfer *copy, void *out, sn_dtype dtype) {
  if (!copy->value) return SN_OK;
  sn_status status = fetch(copy->value, NULL, copy->reading, out, dtype);
  node_drop(copy->value, HOLD_WEAK);
  *copy = (transfer){0};
  return status;
}
