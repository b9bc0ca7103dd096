#include "data/dataset.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
  sn_tensor *lent;
  const void *ids;
  sn_dtype dtype;
  int64_t length;
} tokens;

static int64_t id_at(const tokens *t, int64_t at) {
  switch (t->dtype) {
  case SN_U8: return ((const uint8_t *)t->ids)[at];
  case SN_I8: return ((const int8_t *)t->ids)[at];
  case SN_U16: return ((const uint16_t *)t->ids)[at];
  case SN_I16: return ((const int16_t *)t->ids)[at];
  case SN_U32: return ((const uint32_t *)t->ids)[at];
  case SN_I32: return ((const int32_t *)t->ids)[at];
  default: return ((const int64_t *)t->ids)[at];
  }
}

static sn_status read_window(int64_t index, void *const *fields, void *context) {
  const tokens *t = context;
  for (int64_t shift = 0; shift < 2; shift++)
    for (int64_t i = 0; i < t->length; i++) ((int64_t *)fields[shift])[i] = id_at(t, index * t->length + i + shift);
  return SN_OK;
}

static void release_tokens(void *context) {
  sn_release(((tokens *)context)->lent);
  free(context);
}

static sn_status open_tokens(tokens *t, const char *path) {
  if (t->dtype == SN_BOOL || sn_dtype_is_float(t->dtype) || !sn_dtype_size(t->dtype))
    return sn_fail(SN_ERROR_DTYPE, "token_dataset: ids must be integers, not %s", sn_dtype_name(t->dtype));
  if (t->length < 1)
    return sn_fail(SN_ERROR_ARGUMENT, "token_dataset: length must be positive, not %" PRId64, t->length);
  sn_device *cpu = sn_device_open("cpu");
  if (!cpu) return sn_last_status();
  sn_tensor *file = sn_load_raw(cpu, path, t->dtype);
  t->lent = sn_export(file, &t->ids);
  sn_release(file);
  sn_device_close(cpu);
  if (sn_check(t->lent) != SN_OK) return sn_last_status();
  if (sn_element_count(t->lent) > t->length) return SN_OK;
  return sn_fail(SN_ERROR_FILE, "%s: its %" PRId64 " tokens are too few for a window of %" PRId64 " and the one after",
                 path, sn_element_count(t->lent), t->length);
}

sn_dataset *sn_token_dataset(const char *path, sn_dtype dtype, int64_t length) {
  if (!path) return data_null_argument("token_dataset", "path");
  tokens *t = data_allocate(1, sizeof *t);
  if (!t) return NULL;
  *t = (tokens){.dtype = dtype, .length = length};
  if (open_tokens(t, path) != SN_OK) {
    release_tokens(t);
    return NULL;
  }
  sn_field window = {SN_DIMS(length), SN_I64};
  return sn_dataset_new(&(sn_dataset_source){.count = (sn_element_count(t->lent) - 1) / length,
                                             .field_count = 2,
                                             .fields = {window, window},
                                             .read = read_window,
                                             .release = release_tokens,
                                             .context = t});
}
