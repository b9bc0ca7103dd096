#include "io/common.h"

#ifdef SINTER_HAS_DLPACK
#include <dlpack/dlpack.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { BOOL_CODE = 6, E4M3_CODE = 10, E5M2_CODE = 12 }; /* older headers have no names for these */
enum { DTYPE_COUNT = SN_F8_E5M2 + 1 };

static const uint8_t type_codes[DTYPE_COUNT] = {
    [SN_BOOL] = BOOL_CODE,   [SN_U8] = kDLUInt,     [SN_U16] = kDLUInt,     [SN_U32] = kDLUInt,
    [SN_U64] = kDLUInt,      [SN_I8] = kDLInt,      [SN_I16] = kDLInt,      [SN_I32] = kDLInt,
    [SN_I64] = kDLInt,       [SN_F16] = kDLFloat,   [SN_BF16] = kDLBfloat,  [SN_F32] = kDLFloat,
    [SN_F64] = kDLFloat,     [SN_C64] = kDLComplex, [SN_C128] = kDLComplex, [SN_F8_E4M3] = E4M3_CODE,
    [SN_F8_E5M2] = E5M2_CODE};

/* Where the elements lie, counted in elements. */
typedef struct {
  sn_dtype dtype;
  sn_dims shape, strides;
  int64_t before; /* from the lowest address to the first element */
  int64_t span;   /* from the lowest address to past the highest */
  bool row_major;
} layout;

static sn_status find_dtype(DLDataType type, sn_dtype *dtype) {
  for (int i = 0; i < DTYPE_COUNT && type.lanes == 1; i++) {
    *dtype = (sn_dtype)i;
    if (type_codes[i] == type.code && 8 * sn_dtype_size(*dtype) == type.bits) return SN_OK;
  }
  return sn_fail(SN_ERROR_DTYPE, "the type with code %d, %d bits and %d lanes is not supported", type.code, type.bits,
                 type.lanes);
}

static sn_status find_layout(const DLTensor *t, layout *l) {
  if (t->ndim < 0 || t->ndim > SN_MAX_RANK)
    return sn_fail(SN_ERROR_SHAPE, "it has %d axes, and the limit is %d", (int)t->ndim, SN_MAX_RANK);
  if (t->ndim && !t->shape) return sn_fail(SN_ERROR_ARGUMENT, "its shape is NULL");
  *l = (layout){.shape.count = t->ndim, .span = 1, .row_major = true};
  for (int i = 0; i < t->ndim; i++) l->shape.at[i] = t->shape[i];
  uint64_t bytes;
  if (find_dtype(t->dtype, &l->dtype) != SN_OK) return SN_ERROR_DTYPE;
  if (io_byte_size(l->shape, l->dtype, &bytes) != SN_OK) return sn_fail(SN_ERROR_SHAPE, "%s", sn_last_error());
  int64_t dense = 1;
  for (int i = t->ndim - 1; i >= 0 && t->strides && bytes; dense *= t->shape[i--]) {
    if (t->shape[i] == 1) continue;
    int64_t reach;
    l->strides.at[i] = t->strides[i];
    l->row_major &= t->strides[i] == dense;
    if (__builtin_mul_overflow(t->strides[i], t->strides[i] < 0 ? 1 - t->shape[i] : t->shape[i] - 1, &reach) ||
        __builtin_add_overflow(l->span, reach, &l->span) || l->span > INT64_MAX / 16)
      return sn_fail(SN_ERROR_SHAPE, "the stride %" PRId64 " of axis %d is too large", t->strides[i], i);
    if (t->strides[i] < 0) l->before += reach;
  }
  return SN_OK;
}

/* Peels the axes off the flat memory from the widest stride to the narrowest. Each is a run of windows, one stride
 * apart, as long as the span of the axes that remain. An axis of stride 0 is a broadcast. */
static sn_tensor *strided_view(sn_tensor *x, const layout *l) {
  sn_dims order = {.count = l->shape.count};
  sn_dims flipped = {0};
  for (int i = 0; i < order.count; i++) {
    if (l->strides.at[i] < 0) flipped.at[flipped.count++] = i;
    for (int j = 0; j < order.count; j++) {
      int64_t excess = imaxabs(l->strides.at[j]) - imaxabs(l->strides.at[i]);
      order.at[i] += excess > 0 || (excess == 0 && j < i);
    }
  }
  int64_t span = l->span;
  for (int place = 0; place < order.count; place++) {
    int axis = 0;
    while (order.at[axis] != place) axis++;
    int64_t stride = imaxabs(l->strides.at[axis]);
    span -= stride * (l->shape.at[axis] - 1);
    if (place == order.count - 1)
      x = stride ? sn_slice(x, -1, 0, SN_END, stride) : x;
    else
      x = stride ? sn_unfold(x, -1, span, stride) : sn_unsqueeze(x, -2);
  }
  return sn_expand(sn_flip(sn_permute(x, order), flipped), l->shape);
}

static sn_device *open_device(DLDevice device) {
  char name[32];
  (void)snprintf(name, sizeof name, "cuda:%d", (int)device.device_id);
  if (device.device_type == kDLCPU || device.device_type == kDLCUDAHost) return sn_device_open("cpu");
  if (device.device_type == kDLCUDA || device.device_type == kDLCUDAManaged) return sn_device_open(name);
  sn_fail(SN_ERROR_DEVICE, "the device type %d is not supported: the CPU and CUDA are", (int)device.device_type);
  return NULL;
}

static sn_tensor *import(const DLTensor *t, void (*release)(void *), void *managed) {
  layout l = {0};
  sn_device *device = find_layout(t, &l) == SN_OK ? open_device(t->device) : NULL;
  if (!device) {
    sn_tensor *error = io_tensor_result(NULL, "from_dlpack");
    release(managed);
    return error;
  }
  uintptr_t lowest = (uintptr_t)t->data + t->byte_offset - (uint64_t)l.before * sn_dtype_size(l.dtype);
  sn_scope *scope = sn_scope_begin();
  sn_tensor *x = sn_wrap(device, (void *)lowest, l.row_major ? l.shape : SN_DIMS(l.span), l.dtype, release, managed);
  x = sn_scope_return(scope, l.row_major ? x : strided_view(x, &l));
  sn_device_close(device);
  return x;
}

/* What a managed tensor that we hand out points to. The struct itself comes first in the same allocation. */
typedef struct {
  sn_tensor *lent;
  int64_t shape[SN_MAX_RANK], strides[SN_MAX_RANK];
} loan;

static sn_status describe_device(const sn_device *device, DLDevice *out) {
  const char *name = sn_device_name(device);
  if (io_is_cpu(device))
    *out = (DLDevice){kDLCPU, 0};
  else if (strncmp(name, "cuda:", 5) == 0)
    *out = (DLDevice){kDLCUDA, (int)strtol(name + 5, NULL, 10)};
  else
    return sn_fail(SN_ERROR_DEVICE, "to_dlpack: the device %s is not supported: the CPU and CUDA are", name);
  return SN_OK;
}

static sn_status lend(sn_tensor *x, DLTensor *t, loan *l) {
  if (!x) return io_null_argument("to_dlpack", "x");
  if (sn_check(x) != SN_OK || describe_device(sn_device_of(x), &t->device) != SN_OK) return sn_last_status();
  const void *memory = NULL;
  l->lent = io_checked(sn_export(x, &memory));
  if (!l->lent) return sn_last_status();
  t->data = (void *)memory;
  t->ndim = sn_rank(x);
  t->dtype = (DLDataType){type_codes[sn_dtype_of(x)], (uint8_t)(8 * sn_dtype_size(sn_dtype_of(x))), 1};
  t->shape = l->shape;
  t->strides = l->strides;
  int64_t stride = 1;
  for (int i = t->ndim - 1; i >= 0; i--) {
    l->shape[i] = sn_size(x, i);
    l->strides[i] = stride;
    if (l->shape[i]) stride *= l->shape[i];
  }
  return SN_OK;
}

static void end_loan(loan *l, void *managed) {
  sn_release(l->lent);
  free(managed);
}

static void release_legacy(void *context) {
  DLManagedTensor *managed = context;
  if (managed->deleter) managed->deleter(managed);
}

static void delete_legacy(DLManagedTensor *managed) { end_loan(managed->manager_ctx, managed); }

sn_tensor *sn_from_dlpack(DLManagedTensor *managed) {
  if (!managed) return sn_error(SN_ERROR_ARGUMENT, "from_dlpack: managed is NULL");
  return import(&managed->dl_tensor, release_legacy, managed);
}

DLManagedTensor *sn_to_dlpack(sn_tensor *x) {
  DLManagedTensor *managed = io_allocate(1, sizeof *managed + sizeof(loan));
  if (!managed) return NULL;
  *managed = (DLManagedTensor){.manager_ctx = managed + 1, .deleter = delete_legacy};
  if (lend(x, &managed->dl_tensor, managed->manager_ctx) == SN_OK) return managed;
  free(managed);
  return NULL;
}

#else

sn_tensor *sn_from_dlpack(struct DLManagedTensor *managed) {
  (void)managed;
  io_library_missing("from_dlpack", "DLPack");
  return io_tensor_result(NULL, NULL);
}

struct DLManagedTensor *sn_to_dlpack(sn_tensor *x) {
  (void)x;
  io_library_missing("to_dlpack", "DLPack");
  return NULL;
}

#endif

#if defined(DLPACK_MAJOR_VERSION) && DLPACK_MAJOR_VERSION == 1

static void release_versioned(void *context) {
  struct DLManagedTensorVersioned *managed = context;
  if (managed->deleter) managed->deleter(managed);
}

static void delete_versioned(struct DLManagedTensorVersioned *managed) { end_loan(managed->manager_ctx, managed); }

sn_tensor *sn_from_dlpack_versioned(struct DLManagedTensorVersioned *managed) {
  if (!managed) return sn_error(SN_ERROR_ARGUMENT, "from_dlpack_versioned: managed is NULL");
  uint32_t major = managed->version.major;
  if (major == DLPACK_MAJOR_VERSION) return import(&managed->dl_tensor, release_versioned, managed);
  release_versioned(managed); /* the deleter has the same place in every version */
  return sn_error(SN_ERROR_UNSUPPORTED, "from_dlpack_versioned: version %" PRIu32 " is not supported: 1 is", major);
}

struct DLManagedTensorVersioned *sn_to_dlpack_versioned(sn_tensor *x) {
  struct DLManagedTensorVersioned *managed = io_allocate(1, sizeof *managed + sizeof(loan));
  if (!managed) return NULL;
  *managed = (struct DLManagedTensorVersioned){.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION},
                                               .manager_ctx = managed + 1,
                                               .deleter = delete_versioned,
                                               .flags = DLPACK_FLAG_BITMASK_READ_ONLY};
  if (lend(x, &managed->dl_tensor, managed->manager_ctx) == SN_OK) return managed;
  free(managed);
  return NULL;
}

#else

sn_tensor *sn_from_dlpack_versioned(struct DLManagedTensorVersioned *managed) {
  (void)managed;
  io_library_missing("from_dlpack_versioned", "DLPack 1");
  return io_tensor_result(NULL, NULL);
}

struct DLManagedTensorVersioned *sn_to_dlpack_versioned(sn_tensor *x) {
  (void)x;
  io_library_missing("to_dlpack_versioned", "DLPack 1");
  return NULL;
}

#endif
