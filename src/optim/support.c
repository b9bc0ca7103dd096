/* Small helpers and argument checks. */
#include "optim/optim.h"

#include <stdlib.h>

sn_dtype optim_working_dtype(const sn_tensor *variable) { return sn_dtype_of(variable) == SN_F64 ? SN_F64 : SN_F32; }

sn_tensor *optim_widened(sn_tensor *x) {
  return sn_dtype_of(x) == optim_working_dtype(x) ? x : sn_cast(x, optim_working_dtype(x));
}

sn_scope *optim_plain_scope(void) {
  sn_scope *scope = sn_scope_begin();
  sn_scope_set_autocast(scope, SN_F32);
  sn_scope_set_grad(scope, false);
  return scope;
}

void *optim_allocate(size_t count, size_t size) {
  void *memory = calloc(count + (count == 0), size);
  if (!memory) sn_fail(SN_ERROR_MEMORY, "out of memory for an optimizer's state");
  return memory;
}

bool optim_check_present(const char *call, const char *name, const void *pointer) {
  if (!pointer) sn_fail(SN_ERROR_ARGUMENT, "%s: the %s is NULL", call, name);
  return pointer != NULL;
}

bool optim_check_range(const char *call, const char *name, double value, double low, double high) {
  if (value >= low && value <= high && isfinite(value)) return true;
  if (isinf(high))
    sn_fail(SN_ERROR_ARGUMENT, "%s: %s must be finite and at least %g, not %g", call, name, low, value);
  else
    sn_fail(SN_ERROR_ARGUMENT, "%s: %s must be from %g to %g, not %g", call, name, low, high, value);
  return false;
}

bool optim_check_reserved(const char *call, const uint64_t reserved[4]) {
  if (!(reserved[0] | reserved[1] | reserved[2] | reserved[3])) return true;
  sn_fail(SN_ERROR_ARGUMENT, "%s: the reserved fields of the options must be zero", call);
  return false;
}

sn_status optim_inherit_failure(const char *call, const char *name) {
  if (sn_last_status() == SN_OK) optim_check_present(call, name, NULL);
  return sn_last_status();
}

sn_status optim_put_numbers(sn_dict *state, const char *name, const double *numbers, size_t count) {
  sn_device *host = sn_device_open("cpu");
  if (!host) return sn_last_status();
  sn_tensor *vector = sn_from_data(host, numbers, SN_DIMS((int64_t)count), SN_F64);
  sn_status status = sn_dict_set(state, name, vector);
  sn_release(vector);
  sn_device_close(host);
  return status;
}

sn_status optim_get_numbers(const sn_dict *state, const char *name, double *numbers, size_t count) {
  sn_tensor *vector = sn_dict_get(state, name);
  sn_status status = sn_check(vector);
  if (status == SN_OK && sn_element_count(vector) != (int64_t)count)
    status = sn_fail(SN_ERROR_SHAPE, "load_state_dict: %s has %zu numbers but should have %zu", name,
                     (size_t)sn_element_count(vector), count);
  if (status == SN_OK) status = sn_read(vector, numbers, count, SN_F64);
  sn_release(vector);
  for (size_t i = 0; status == SN_OK && i < count; i++)
    if (!optim_check_range("load_state_dict", name, numbers[i], 0, INFINITY)) status = SN_ERROR_ARGUMENT;
  return status;
}
