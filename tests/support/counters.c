#include "support/counters.h"

#include <string.h>

sn_counters counters_of(sn_device *device) {
  sn_counters counters = {0};
  assert_ok(sn_device_counters(device, &counters));
  return counters;
}

sn_counters counters_now(void) { return counters_of(test_device()); }

void assert_steady(const sn_counters *before) {
  assert_int_equal(counted(*before, plans_built), 0);
  assert_int_equal(counted(*before, kernels_compiled), 0);
  assert_int_equal(counted(*before, kernels_loaded), 0);
  assert_int_equal(counted(*before, library_setups), 0);
  assert_int_equal(counted(*before, graph_captures), 0);
  assert_int_equal(counted(*before, allocations), 0);
  assert_int_equal(counted(*before, bytes_copied), 0);
}

sn_tensor *random_tensor(sn_dims shape) {
  sn_tensor *x = sn_normal(test_device(), shape, 0, 1, SN_F32, NULL);
  assert_ok(sn_eval(&x, 1));
  return x;
}

double item_of(sn_tensor *x) {
  double value;
  assert_ok(sn_item(x, &value));
  return value;
}

bool has_own_norm_and_rope(void) { return strncmp(sn_device_name(test_device()), "mlx:", 4) == 0; }

bool has_linear_algebra(sn_device *device) {
  sn_scope *scope = sn_scope_begin();
  sn_status status = sn_check(sn_det(sn_eye(device, 1, 1, SN_F32)));
  sn_scope_end(scope);
  return status != SN_ERROR_UNSUPPORTED;
}
