/* Evaluating tensors and bringing them to the host. */
#include "ops/creation/foreign.h"
#include "ops/encoded/encoded.h"
#include "ops/record/replay.h"
#include "runtime/checks.h"
#include "runtime/evaluate.h"
#include "runtime/lookup.h"
#include "runtime/pending.h"
#include "runtime/statistics.h"
#include "runtime/stream.h"
#include "runtime/transfer.h"

enum { FEW_TENSORS = 16 };

static const char READING[] = "reading";

typedef struct {
  sn_dims shape;
  sn_dtype dtype;
  transfer data, code;
} reading_state;

static sn_status check_list(const char *op, sn_tensor *const *tensors, size_t count) {
  if (count && !tensors) return fail(SN_ERROR_ARGUMENT, "%s: tensors is NULL", op);
  for (size_t i = 0; i < count; i++) TRY(tensor_check(op, "a tensor", tensors[i]));
  return SN_OK;
}

sn_status sn_eval(sn_tensor *const *tensors, size_t count) {
  TRY(check_list("eval", tensors, count));
  node *few[FEW_TENSORS], **values = count <= FEW_TENSORS ? few : allocate(count, sizeof(node *));
  if (!values) return SN_ERROR_MEMORY;
  for (size_t i = 0; i < count; i++) values[i] = tensor_value(tensors[i]);
  sn_status status = pending_submit(values, count);
  if (values != few) free(values);
  return status;
}

sn_status sn_stream_submit(sn_stream *stream_handle, sn_tensor *const *tensors, size_t count) {
  stream_state *stream = stream_of(stream_handle, "stream_submit");
  if (!stream) return SN_ERROR_ARGUMENT;
  TRY(check_list("stream_submit", tensors, count));
  for (size_t i = 0; i < count; i++)
    if (sn_device_of(tensors[i]) != stream->device)
      return fail(SN_ERROR_DEVICE, "stream_submit: the stream is on %s, but tensor %zu is on %s", stream->device->name,
                  i, sn_device_of(tensors[i])->name);
  if (current_queue(stream->device) != stream->line) TRY(pending_submit(NULL, 0));
  sn_scope local;
  scope_open(&local);
  local.stream = &stream->owner;
  sn_status status = sn_eval(tensors, count);
  scope_close(&local, NULL);
  return status;
}

/* A node with x's value that is evaluated and row-major, unless it is empty. The caller drops it. */
static sn_status evaluate_row_major(sn_tensor *x, node **result) {
  TRY(replay_note_use(x));
  node *value = tensor_value(x);
  TRY(pending_submit(&value, 1));
  if (value->order == ROW_MAJOR) {
    *result = node_hold(value, HOLD_WEAK);
    return SN_OK;
  }
  node *copy = node_new(value->device, PRIM_VIEW, &value->shape, value->dtype, &value, 1, 0);
  sn_status status = copy ? evaluate_alone(copy) : SN_ERROR_MEMORY;
  if (status == SN_OK)
    *result = copy;
  else
    node_drop(copy, HOLD_WEAK);
  return status;
}

static sn_status report_fault(const node *value) {
  int64_t code = 0;
  if (value->fault) TRY(download(value->fault->code, &code, SN_I64));
  if (code) TRY(statistics_end_batch(value->fault)); /* no backward pass may follow */
  return checks_report(code);
}

static sn_status check_destination(const char *op, const sn_dims *shape, const void *out, size_t count,
                                   sn_dtype dtype) {
  if (!dtype_is_encoded(dtype) && !check_dtype(op, dtype)) return error_status();
  if ((uint64_t)shape_elements(shape) != count)
    return fail(SN_ERROR_SHAPE, "%s: count is %zu, but shape %s has %" PRId64 " elements", op, count,
                SHAPE_TEXT(*shape), shape_elements(shape));
  return out || !count ? SN_OK : fail(SN_ERROR_ARGUMENT, "%s: out is NULL", op);
}

/* The host converts only carriers, so any other conversion is a cast on the device. */
static bool host_converts(sn_dtype from, sn_dtype to) {
  return from == to || (dtype_is_complex(from) && dtype_is_complex(to)) || (dtype_is_valid(from) && dtype_is_valid(to));
}

static sn_status read_tensor(const char *op, sn_tensor *x, void *out, size_t count, sn_dtype dtype);

static sn_status read_after_cast(const char *op, sn_tensor *x, void *out, size_t count, sn_dtype dtype) {
  sn_dtype between = dtype_is_fp8(dtype) ? dtype : dtype_is_complex(dtype) ? SN_C64 : SN_F32;
  if (dtype == SN_C128 && sn_device_has_dtype(sn_device_of(x), dtype)) between = dtype;
  op_call call = OP_CALL(op, x);
  sn_status status = op_begin_encoded(&call)
                         ? read_tensor(op, cast_encoded(op, x, is_complex(x) ? dtype : between), out, count, dtype)
                         : error_status();
  return op_end_with_list(&call, status, NULL, 0);
}

static sn_status read_tensor(const char *op, sn_tensor *x, void *out, size_t count, sn_dtype dtype) {
  TRY(tensor_check(op, "x", x));
  sn_dims shape = sn_shape(x);
  TRY(check_destination(op, &shape, out, count, dtype));
  if (!host_converts(sn_dtype_of(x), dtype)) return read_after_cast(op, x, out, count, dtype);
  node *value;
  TRY(evaluate_row_major(x, &value));
  sn_status status = report_fault(tensor_value(x));
  if (status == SN_OK && count) status = download(value, out, dtype_carrier(dtype));
  node_drop(value, HOLD_WEAK);
  return status;
}

sn_status sn_read(sn_tensor *x, void *out, size_t count, sn_dtype dtype) {
  return read_tensor("read", x, out, count, dtype);
}

sn_status sn_item(sn_tensor *x, double *out) {
  TRY(tensor_check("item", "x", x));
  if (sn_element_count(x) != 1)
    return fail(SN_ERROR_SHAPE, "item: x must have one element, but has shape %s", SHAPE_TEXT(sn_shape(x)));
  return read_tensor("item", x, out, 1, SN_F64);
}

sn_tensor *lend_memory(sn_tensor *x, void **memory, int64_t *offset) {
  node *value = NULL;
  sn_status status = evaluate_row_major(x, &value);
  if (status == SN_OK) status = report_fault(tensor_value(x));
  if (status == SN_OK && value->buffer) status = await_contents(value);
  sn_tensor *lent =
      status == SN_OK ? tensor_encode(tensor_new(value, NULL), tensor_encoding(x)) : tensor_of_last_error();
  bool stored = !tensor_failed(lent) && value && value->buffer;
  *memory = stored ? ((buffer *)value->buffer)->memory : NULL;
  *offset = stored ? value->offset : 0;
  node_drop(value, HOLD_WEAK);
  return sn_keep(lent);
}

sn_tensor *sn_export(sn_tensor *x, const void **memory) {
  if (!memory) return sn_keep(tensor_fail(SN_ERROR_ARGUMENT, "export: memory is NULL"));
  *memory = NULL;
  if (tensor_check("export", "x", x) != SN_OK || !check_addresses("export", sn_device_of(x)))
    return sn_keep(tensor_of_last_error());
  void *start;
  int64_t offset;
  sn_tensor *lent = lend_memory(x, &start, &offset);
  if (start) *memory = (char *)start + offset;
  return lent;
}

static sn_status end_reading(reading_state *reading, void *out, size_t count, sn_dtype dtype) {
  int64_t code = 0;
  sn_status status = transfer_end(&reading->code, out ? &code : NULL, SN_I64);
  if (status == SN_OK && out) status = check_destination("read_end", &reading->shape, out, count, dtype);
  if (status == SN_OK && out && !host_converts(reading->dtype, dtype))
    status = fail(SN_ERROR_DTYPE, "read_end: cannot convert %s to %s: cast before sn_read_begin",
                  dtype_name(reading->dtype), dtype_name(dtype));
  if (status == SN_OK) status = checks_report(code);
  if (status != SN_OK) out = NULL;
  sn_status ended = transfer_end(&reading->data, out, out ? dtype_carrier(dtype) : SN_F32);
  free(reading);
  return status == SN_OK ? ended : status;
}

sn_reading *sn_read_begin(sn_tensor *x) {
  if (tensor_check("read_begin", "x", x) != SN_OK || replay_note_use(x) != SN_OK) return NULL;
  node *value = tensor_value(x);
  /* A value that is there needs no submission, which would split the plan of a step that is being recorded. */
  if (node_is_evaluated(value) && value->order == ROW_MAJOR && !value->fault && !settings()->tracing)
    node_hold(value, HOLD_WEAK);
  else if (evaluate_row_major(x, &value) != SN_OK)
    return NULL;
  const fault *cause = tensor_value(x)->fault;
  reading_state *reading = allocate_zeroed(1, sizeof *reading);
  sn_status status = reading ? SN_OK : SN_ERROR_MEMORY;
  if (reading) *reading = (reading_state){.shape = sn_shape(x), .dtype = sn_dtype_of(x)};
  if (status == SN_OK && cause) status = transfer_begin(&reading->code, cause->code);
  if (status == SN_OK && value->buffer) status = transfer_begin(&reading->data, value);
  node_drop(value, HOLD_WEAK);
  sn_reading *handle = status == SN_OK ? sn_handle_new(READING, reading) : NULL;
  if (reading && !handle) end_reading(reading, NULL, 0, SN_F32);
  return handle;
}

bool sn_read_ready(sn_reading *reading_handle) {
  reading_state *reading = reading_handle ? sn_handle_object(READING, reading_handle, "read_ready") : NULL;
  return !reading || (transfer_ready(&reading->code) && transfer_ready(&reading->data));
}

sn_status sn_read_end(sn_reading *reading_handle, void *out, size_t count, sn_dtype dtype) {
  if (!reading_handle) return fail(SN_ERROR_ARGUMENT, "read_end: reading is NULL");
  reading_state *reading = sn_handle_end(READING, reading_handle, "read_end");
  return reading ? end_reading(reading, out, count, dtype) : SN_ERROR_ARGUMENT;
}

static sn_status write_dot(const char *op, FILE *file, sn_tensor *const *tensors, size_t count, bool as_plan) {
  if (!file || !count) return fail(SN_ERROR_ARGUMENT, "%s: %s", op, file ? "there are no tensors" : "file is NULL");
  TRY(check_list(op, tensors, count));
  sn_device *device = sn_device_of(tensors[0]);
  for (size_t i = 1; i < count; i++)
    if (sn_device_of(tensors[i]) != device)
      return fail(SN_ERROR_DEVICE, "%s: the tensors are on %s and %s", op, device->name,
                  sn_device_of(tensors[i])->name);
  trace_root *roots = allocate(count, sizeof *roots);
  if (!roots) return SN_ERROR_MEMORY;
  size_t used = 0;
  for (size_t i = 0; i < count; i++)
    if (sn_element_count(tensors[i])) roots[used++] = (trace_root){tensor_value(tensors[i]), true};
  sn_status status = lookup_write_dot(device, roots, used, as_plan, file);
  free(roots);
  return status == SN_OK && (fflush(file) != 0 || ferror(file)) ? fail(SN_ERROR_FILE, "%s: cannot write the file", op)
                                                                : status;
}

sn_status sn_write_graph_dot(FILE *file, sn_tensor *const *tensors, size_t count) {
  return write_dot("write_graph_dot", file, tensors, count, false);
}

sn_status sn_write_plan_dot(FILE *file, sn_tensor *const *tensors, size_t count) {
  return write_dot("write_plan_dot", file, tensors, count, true);
}
