/* A tensor's properties, and tensors made from the caller's data. */
#include "ops/creation/foreign.h"
#include "ops/encoded/encoded.h"
#include "ops/record/new_node.h"
#include "runtime/evaluate.h"
#include "runtime/transfer.h"

/* Integer data up to these counts may well be indices, and is scanned for its bounds. Longer bytes are usually pixels.
 */
enum { SCANNED_ELEMENTS = 1 << 17, SCANNED_BYTES = 1 << 12 };

sn_status sn_check(const sn_tensor *x) { return tensor_check("check", "x", x); }

sn_tensor *sn_error(sn_status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  error_set_list(status == SN_OK ? SN_ERROR_ARGUMENT : status, format ? format : "", arguments);
  va_end(arguments);
  return tensor_of_last_error();
}

sn_tensor *sn_last_error_tensor(void) { return sn_error(error_status(), "%s", error_text()); }

/* The properties have no way to fail, so for a released handle they only set the last error. */
static inline const node *value_or_null(const sn_tensor *x) {
  if (slot_find(x, SLOT_TENSOR)) return tensor_value(x);
  if (is_handle(x)) (void)sn_check(x);
  return NULL;
}

/* The node of a live tensor that is not encoded, while nothing is being traced; otherwise NULL. Every op asks for its
 * inputs' properties several times, so this usual case makes no call, and the rest is kept out of line. */
static inline const node *plain_value(const sn_tensor *x) {
  const handle_slot *slot = slot_find(x, SLOT_TENSOR);
  const tensor_fields *body = slot ? (const tensor_fields *)slot->content : NULL;
  if (!body || body->encoding != NOT_ENCODED) return NULL;
  if (!body->variable) return body->value;
  return atomic_load_explicit(&tracings_open, memory_order_relaxed) ? NULL : body->variable->value;
}

/* The last axis of a complex tensor's node holds its parts. */
__attribute__((noinline)) static sn_dims any_shape(const sn_tensor *x) {
  const node *value = value_or_null(x);
  if (!value) return SN_SCALAR;
  return is_complex(x) ? shape_reduced(value->shape, 1U << (value->shape.count - 1), false) : value->shape;
}

static inline int64_t size_in(const sn_dims *shape, int axis) {
  return axis >= -shape->count && axis < shape->count ? shape->at[axis < 0 ? axis + shape->count : axis] : 0;
}

__attribute__((noinline)) static int64_t any_size(const sn_tensor *x, int axis) {
  sn_dims shape = any_shape(x);
  return size_in(&shape, axis);
}

__attribute__((noinline)) static sn_dtype any_dtype(const sn_tensor *x) {
  const node *value = value_or_null(x);
  return !value ? SN_F32 : is_encoded(x) ? tensor_encoding(x) : value->dtype;
}

sn_dims sn_shape(const sn_tensor *x) {
  const node *value = plain_value(x);
  return value ? value->shape : any_shape(x);
}

int sn_rank(const sn_tensor *x) {
  const node *value = plain_value(x);
  return value ? value->shape.count : any_shape(x).count;
}

int64_t sn_element_count(const sn_tensor *x) {
  const node *value = value_or_null(x);
  return value ? shape_elements(&value->shape) >> is_complex(x) : 0;
}

int64_t sn_size(const sn_tensor *x, int axis) {
  const node *value = plain_value(x);
  return value ? size_in(&value->shape, axis) : any_size(x, axis);
}

sn_dtype sn_dtype_of(const sn_tensor *x) {
  const node *value = plain_value(x);
  return value ? value->dtype : any_dtype(x);
}

sn_device *sn_device_of(const sn_tensor *x) {
  const node *value = value_or_null(x);
  return value ? value->device : NULL;
}

/* Takes over the reference to `storage`, which may be NULL after a failure. */
static node *evaluated_node(sn_device *device, buffer *storage, const sn_dims *shape, sn_dtype dtype) {
  node *value = storage ? node_new(device, PRIM_BUFFER, shape, dtype, NULL, 0, 0) : NULL;
  if (value) {
    infer_bounds(value);
    node_attach(value, &storage->owner, 0, ROW_MAJOR);
  }
  shared_release((shared *)storage);
  return value;
}

#define SCAN_BOUNDS(type)                                                                                              \
  for (int64_t i = 0; i < count; i++) {                                                                                \
    type element;                                                                                                      \
    memcpy(&element, (const char *)data + i * (int64_t)sizeof element, sizeof element);                                \
    low = min_i64(low, (int64_t)element);                                                                              \
    high = max_i64(high, (int64_t)element);                                                                            \
  }

static void scan_bounds(node *value, const void *data) {
  int64_t count = shape_elements(&value->shape), low = INT64_MAX, high = INT64_MIN;
  if (!dtype_is_integer(value->dtype) || count > (dtype_size(value->dtype) == 1 ? SCANNED_BYTES : SCANNED_ELEMENTS))
    return;
  switch (value->dtype) {
  case SN_U8: SCAN_BOUNDS(uint8_t) break;
  case SN_U16: SCAN_BOUNDS(uint16_t) break;
  case SN_U32: SCAN_BOUNDS(uint32_t) break;
  case SN_I8: SCAN_BOUNDS(int8_t) break;
  case SN_I16: SCAN_BOUNDS(int16_t) break;
  case SN_I32: SCAN_BOUNDS(int32_t) break;
  default: SCAN_BOUNDS(int64_t) break;
  }
  if (value->dtype == SN_U64 && low < 0) return;
  value->low = low;
  value->high = high;
}

static bool holds_only_bits(const uint8_t *bytes, int64_t count) {
  uint8_t all = 0;
  for (int64_t i = 0; i < count; i++) all |= bytes[i];
  return all <= 1;
}

static sn_tensor *upload(sn_device *device, const void *data, const sn_dims *shape, sn_dtype dtype) {
  int64_t bytes = shape_elements(shape) * (int64_t)dtype_size(dtype);
  node *value = evaluated_node(device, upload_buffer(device, data, bytes), shape, dtype);
  if (value) scan_bounds(value, data);
  return tensor_adopt(value, NULL);
}

/* Kernels and bounds rely on a bool being 0 or 1, which the caller's bytes need not be. Releases `bytes`. */
static sn_tensor *truths_of(sn_tensor *bytes) {
  sn_tensor *truths = record_cast(OP_CAST, bytes, SN_BOOL);
  sn_release(bytes);
  return truths;
}

sn_tensor *sn_from_data(sn_device *device, const void *data, sn_dims shape, sn_dtype dtype) {
  tensor_type carrier;
  if (!check_carrier("from_data", device, &shape, dtype, &carrier)) return tensor_of_last_error();
  if (!shape_elements(&shape))
    return tensor_encode(record_constant(device, carrier.shape, (scalar){0}, carrier.dtype), dtype);
  if (!data) return tensor_fail(SN_ERROR_ARGUMENT, "from_data: data is NULL, for shape %s", SHAPE_TEXT(shape));
  if (dtype != SN_BOOL || holds_only_bits(data, shape_elements(&shape)))
    return tensor_encode(upload(device, data, &carrier.shape, carrier.dtype), dtype);
  return truths_of(upload(device, data, &shape, SN_U8));
}

bool check_addresses(const char *op, const sn_device *device) {
  return !device->table->import_memory ||
         refuse(SN_ERROR_UNSUPPORTED, "%s: memory on %s has no addresses; use sn_webgpu_%s", op, device->name, op);
}

static bool check_wrapped(const void *memory, const sn_dims *shape, sn_dtype dtype) {
  if (!shape_elements(shape)) return true;
  if (!memory) return refuse(SN_ERROR_ARGUMENT, "wrap: memory is NULL, for shape %s", SHAPE_TEXT(*shape));
  return (uintptr_t)memory % dtype_size(dtype_carrier(dtype)) == 0 ||
         refuse(SN_ERROR_ARGUMENT, "wrap: the address %p is not aligned for %s", memory, dtype_name(dtype));
}

/* Uses the bytes as they are if the device finds them all 0 or 1. Takes over the reference to `storage`. */
static sn_tensor *wrap_truths(sn_device *device, buffer *storage, const sn_dims *shape) {
  sn_tensor *bytes = tensor_adopt(evaluated_node(device, storage, shape, SN_U8), NULL);
  sn_tensor *peak = record_reduce(REDUCE_MAX, bytes, ~0U, SN_U8);
  uint8_t highest = UINT8_MAX;
  bool known = !tensor_failed(peak) && evaluate_alone(tensor_body(peak)->value) == SN_OK &&
               download(tensor_body(peak)->value, &highest, SN_U8) == SN_OK;
  sn_release(peak);
  if (!known || highest > 1) return truths_of(bytes);
  shared_retain(&storage->owner);
  sn_release(bytes);
  return tensor_adopt(evaluated_node(device, storage, shape, SN_BOOL), NULL);
}

sn_tensor *wrap_memory(sn_device *device, void *memory, const sn_dims *shape, sn_dtype dtype,
                       void (*release)(void *context), void *context) {
  int64_t bytes = device ? shape_elements(shape) * (int64_t)dtype_size(dtype) : 0;
  buffer *storage = bytes ? buffer_wrap(device, memory, bytes, release, context) : NULL;
  if (storage && dtype == SN_BOOL) return wrap_truths(device, storage, shape);
  if (storage) return tensor_adopt(evaluated_node(device, storage, shape, dtype), NULL);
  sn_tensor *result = device && !bytes ? record_constant(device, *shape, (scalar){0}, dtype) : tensor_of_last_error();
  if (release) release(context);
  return result;
}

sn_tensor *sn_wrap(sn_device *device, const void *memory, sn_dims shape, sn_dtype dtype, void (*release)(void *context),
                   void *context) {
  tensor_type carrier;
  bool valid = check_carrier("wrap", device, &shape, dtype, &carrier) && check_addresses("wrap", device) &&
               check_wrapped(memory, &shape, dtype);
  return tensor_encode(
      wrap_memory(valid ? device : NULL, (void *)memory, &carrier.shape, carrier.dtype, release, context), dtype);
}
