#include "io/pytorch/view.h"

#include <inttypes.h>
#include <string.h>

/* With their arguments:
 *
 *   _rebuild_tensor         storage, offset, shape, strides
 *   _rebuild_tensor_v2      those, requires_grad, hooks[, flags]
 *   _rebuild_tensor_v3      those, requires_grad, hooks, dtype[, flags]
 *   _rebuild_parameter...   tensor, ...
 *   _rebuild_from_type_v2   one of the above, class, its arguments, attributes
 *
 * A storage is the persistent value ("storage", class, key, device, elements[, view]). */
typedef enum { PLAIN, WITH_FLAGS, WITH_DTYPE, PARAMETER, PARAMETER_WITH_STATE, FROM_TYPE, NO_TENSOR } rebuilder;

static const char *const rebuilders[] = {"torch._utils._rebuild_tensor",
                                         "torch._utils._rebuild_tensor_v2",
                                         "torch._utils._rebuild_tensor_v3",
                                         "torch._utils._rebuild_parameter",
                                         "torch._utils._rebuild_parameter_with_state",
                                         "torch._tensor._rebuild_from_type_v2"};

static const struct {
  const char *name, *storage;
  sn_dtype dtype;
} dtypes[] = {{"torch.bool", "torch.BoolStorage", SN_BOOL},
              {"torch.uint8", "torch.ByteStorage", SN_U8},
              {"torch.uint8", "torch.storage.UntypedStorage", SN_U8},
              {"torch.uint16", NULL, SN_U16},
              {"torch.uint32", NULL, SN_U32},
              {"torch.uint64", NULL, SN_U64},
              {"torch.int8", "torch.CharStorage", SN_I8},
              {"torch.int16", "torch.ShortStorage", SN_I16},
              {"torch.int32", "torch.IntStorage", SN_I32},
              {"torch.int64", "torch.LongStorage", SN_I64},
              {"torch.float16", "torch.HalfStorage", SN_F16},
              {"torch.bfloat16", "torch.BFloat16Storage", SN_BF16},
              {"torch.float32", "torch.FloatStorage", SN_F32},
              {"torch.float64", "torch.DoubleStorage", SN_F64},
              {"torch.complex64", "torch.ComplexFloatStorage", SN_C64},
              {"torch.complex128", "torch.ComplexDoubleStorage", SN_C128},
              {"torch.float8_e4m3fn", NULL, SN_F8_E4M3},
              {"torch.float8_e5m2", NULL, SN_F8_E5M2}};

/* From the name of a dtype or of a class of storage. Old files have such classes in torch.cuda too. */
static bool find_dtype(const char *name, sn_dtype *dtype) {
  static const char cuda[] = "torch.cuda.";
  char plain[64];
  if (strncmp(name, cuda, strlen(cuda)) == 0) {
    (void)snprintf(plain, sizeof plain, "torch.%s", name + strlen(cuda));
    name = plain;
  }
  for (size_t i = 0; i < sizeof dtypes / sizeof *dtypes; i++) {
    *dtype = dtypes[i].dtype;
    if (strcmp(name, dtypes[i].name) == 0 || (dtypes[i].storage && strcmp(name, dtypes[i].storage) == 0)) return true;
  }
  return false;
}

static rebuilder rebuilder_named(const char *name) {
  rebuilder kind = PLAIN;
  while (kind < NO_TENSOR && strcmp(name, rebuilders[kind]) != 0) kind++;
  return kind;
}

bool view_uses_name(const char *name) {
  sn_dtype dtype;
  return rebuilder_named(name) != NO_TENSOR || find_dtype(name, &dtype) || strcmp(name, "torch.Tensor") == 0 ||
         strcmp(name, "torch.nn.parameter.Parameter") == 0;
}

bool view_is_tensor(const pickle_value *value) {
  return value->kind == PICKLE_CALL && rebuilder_named(value->callee->text) != NO_TENSOR;
}

/* NULL unless `list` is a list with an item of that kind there. */
static const pickle_value *item(const pickle_value *list, size_t index, pickle_kind kind) {
  if (!list || list->kind != PICKLE_LIST || index >= list->items.count) return NULL;
  return list->items.at[index]->kind == kind ? list->items.at[index] : NULL;
}

static bool read_count(const pickle_value *list, size_t index, int64_t *count) {
  const pickle_value *value = item(list, index, PICKLE_INTEGER);
  return value && (*count = value->integer) >= 0;
}

static sn_status malformed(const char *part) { return sn_fail(SN_ERROR_FILE, "damaged: its %s is malformed", part); }

static sn_status read_sizes(const pickle_value *list, const char *what, sn_dims *sizes) {
  if (list && list->kind == PICKLE_LIST && list->items.count > SN_MAX_RANK)
    return sn_fail(SN_ERROR_FILE, "it has %zu axes, and the limit is %d", list->items.count, SN_MAX_RANK);
  if (!list) return malformed(what);
  for (sizes->count = 0; (size_t)sizes->count < list->items.count; sizes->count++)
    if (!read_count(list, (size_t)sizes->count, &sizes->at[sizes->count])) return malformed(what);
  return SN_OK;
}

static sn_status read_storage(const pickle_value *storage, storage_view *view) {
  enum { CLASS = 1, KEY = 2, ELEMENTS = 4, VIEW = 5, LONGEST_KEY = 200 };
  const pickle_value *parts = storage ? storage->arguments : NULL;
  const pickle_value *class = item(parts, CLASS, PICKLE_NAME), *key = item(parts, KEY, PICKLE_TEXT);
  int64_t elements;
  if (!class || !key || strnlen(key->text, LONGEST_KEY) == LONGEST_KEY || !find_dtype(class->text, &view->dtype) ||
      !read_count(parts, ELEMENTS, &elements) ||
      __builtin_mul_overflow(elements, (int64_t)sn_dtype_size(view->dtype), &view->storage_size))
    return malformed("storage");
  if (parts->items.count > VIEW && !item(parts, VIEW, PICKLE_NONE))
    return sn_fail(SN_ERROR_UNSUPPORTED, "its storage is part of another, as only PyTorch before 0.4 wrote them");
  view->key = key->text;
  view->storage_unit = sn_dtype_size(view->dtype);
  return SN_OK;
}

/* They say that the stored values are still to be negated or conjugated. */
static sn_status check_flags(const pickle_value *flags) {
  for (size_t i = 0; flags && i < flags->items.count; i += 2)
    if (flags->items.at[i + 1]->kind != PICKLE_BOOL || flags->items.at[i + 1]->integer)
      return sn_fail(SN_ERROR_UNSUPPORTED, "it has the flag \"%.40s\": save it after resolve_neg() or resolve_conj()",
                     flags->items.at[i]->text);
  return SN_OK;
}

static sn_status check_bounds(storage_view *view) {
  uint64_t bytes;
  if (io_byte_size(view->shape, view->dtype, &bytes) != SN_OK) return SN_ERROR_FILE;
  if (!bytes) {
    view->offset = 0;
    view->strides = (sn_dims){view->shape.count, {0}};
    return SN_OK;
  }
  int64_t room = view->storage_size / (int64_t)sn_dtype_size(view->dtype) - view->offset;
  view->span = 1;
  for (int i = 0; i < view->shape.count && view->span <= room; i++) {
    int64_t reach;
    if (view->shape.at[i] == 1) view->strides.at[i] = 0;
    if (__builtin_mul_overflow(view->shape.at[i] - 1, view->strides.at[i], &reach) ||
        __builtin_add_overflow(view->span, reach, &view->span))
      room = 0, view->span = 1;
  }
  if (view->span <= room) return SN_OK;
  return sn_fail(SN_ERROR_FILE, "damaged: it reaches past the %" PRId64 " bytes of its storage", view->storage_size);
}

static sn_status read_view(rebuilder kind, const pickle_value *arguments, storage_view *view) {
  enum { STORAGE, OFFSET, SHAPE, STRIDES, LAST = 6 };
  *view = (storage_view){0};
  if (read_storage(item(arguments, STORAGE, PICKLE_PERSISTENT), view) != SN_OK ||
      read_sizes(item(arguments, SHAPE, PICKLE_LIST), "shape", &view->shape) != SN_OK ||
      read_sizes(item(arguments, STRIDES, PICKLE_LIST), "list of strides", &view->strides) != SN_OK ||
      check_flags(item(arguments, LAST + (kind == WITH_DTYPE), PICKLE_DICT)) != SN_OK)
    return sn_last_status();
  if (!read_count(arguments, OFFSET, &view->offset)) return malformed("offset");
  if (view->strides.count != view->shape.count) return malformed("list of strides");
  const pickle_value *dtype = item(arguments, LAST, PICKLE_NAME);
  if (kind == WITH_DTYPE && (!dtype || !find_dtype(dtype->text, &view->dtype))) return malformed("dtype");
  return check_bounds(view);
}

sn_status view_parse(const pickle_value *tensor, storage_view *view) {
  enum { MOST_WRAPPERS = 3 };
  const pickle_value *callee = tensor->callee, *arguments = tensor->arguments;
  for (int i = 0; i <= MOST_WRAPPERS && callee; i++) {
    rebuilder kind = rebuilder_named(callee->text);
    if (kind <= WITH_DTYPE) return read_view(kind, arguments, view);
    const pickle_value *inner = kind == NO_TENSOR ? NULL : item(arguments, 0, PICKLE_CALL);
    callee = kind == FROM_TYPE ? item(arguments, 0, PICKLE_NAME) : inner ? inner->callee : NULL;
    arguments = kind == FROM_TYPE ? item(arguments, 2, PICKLE_LIST) : inner ? inner->arguments : NULL;
  }
  return malformed("description");
}

static int compare(int64_t a, int64_t b) { return (a > b) - (a < b); }

int view_compare(const storage_view *a, const storage_view *b) {
  int order = strcmp(a->key, b->key);
  if (!order) order = compare(a->offset, b->offset);
  if (!order) order = compare(a->dtype, b->dtype);
  if (!order) order = compare(a->shape.count, b->shape.count);
  for (int i = 0; i < a->shape.count && !order; i++)
    if (!(order = compare(a->shape.at[i], b->shape.at[i]))) order = compare(a->strides.at[i], b->strides.at[i]);
  return order;
}

sn_dims view_distinct_shape(const storage_view *view) {
  sn_dims shape = view->shape;
  for (int i = 0; i < shape.count && view->span; i++)
    if (!view->strides.at[i]) shape.at[i] = 1;
  return shape;
}

bool view_is_contiguous(const storage_view *view) {
  int64_t expected = 1;
  for (int i = view->shape.count; i-- > 0;) {
    if (!view->strides.at[i]) continue;
    if (view->strides.at[i] != expected) return false;
    expected *= view->shape.at[i];
  }
  return true;
}

char *view_gather(const storage_view *view, const char *span) {
  sn_dims shape = view_distinct_shape(view), place = {0};
  size_t size = sn_dtype_size(view->dtype);
  uint64_t bytes;
  char *values = io_byte_size(shape, view->dtype, &bytes) == SN_OK ? io_allocate(bytes, 1) : NULL;
  int64_t from = 0;
  for (uint64_t to = 0; values && to < bytes; to += size) {
    memcpy(values + to, span + (size_t)from * size, size);
    int axis = shape.count - 1;
    for (; axis >= 0 && place.at[axis] + 1 == shape.at[axis]; axis--) {
      from -= place.at[axis] * view->strides.at[axis];
      place.at[axis] = 0;
    }
    if (axis < 0) break;
    place.at[axis]++;
    from += view->strides.at[axis];
  }
  return values;
}
