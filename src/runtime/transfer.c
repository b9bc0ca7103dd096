#include "runtime/transfer.h"

#include "runtime/evaluate.h"

/* From `reading` if there is one, which this ends. */
static sn_status fetch(const node *value, backend_reading *reading, void *out, sn_dtype dtype) {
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
  } else if (raw) {
    status = device->table->download(device->handle, raw, memory, value->offset, node_bytes(value));
  }
  if (raw == out) return status;
  if (status == SN_OK) convert_elements(out, dtype, raw, value->dtype, count);
  free(raw);
  return status;
}

sn_status download(const node *value, void *out, sn_dtype dtype) {
  TRY(evaluate_await(value));
  return fetch(value, NULL, out, dtype);
}

sn_status transfer_begin(transfer *copy, node *value) {
  TRY(evaluate_await(value));
  sn_device *device = value->device;
  *copy = (transfer){0};
  void *memory = ((const buffer *)value->buffer)->memory;
  if (!device->table->host_memory)
    TRY(device->table->read_begin(device->handle, memory, value->offset, node_bytes(value), &copy->reading));
  copy->value = node_hold(value, HOLD_WEAK);
  return SN_OK;
}

bool transfer_ready(const transfer *copy) {
  return !copy->reading || copy->value->device->table->read_ready(copy->value->device->handle, copy->reading);
}

sn_status transfer_end(transfer *copy, void *out, sn_dtype dtype) {
  if (!copy->value) return SN_OK;
  sn_status status = fetch(copy->value, copy->reading, out, dtype);
  node_drop(copy->value, HOLD_WEAK);
  *copy = (transfer){0};
  return status;
}
