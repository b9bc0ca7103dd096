/* Stands in for the other files of this folder in a build without oneDNN. */
#include "cpu/onednn.h"

const char onednn_description[] = "no oneDNN";

sn_status onednn_prepare_matmul(backend_device *device, const matmul_problem *problem, prepared_kernel *made) {
  (void)device, (void)problem, (void)made;
  return SN_OK;
}

sn_status onednn_prepare_conv(backend_device *device, const conv_problem *problem, prepared_kernel *made) {
  (void)device, (void)problem, (void)made;
  return SN_OK;
}

bool onednn_takes_conv(backend_device *device, const conv_problem *problem) {
  (void)device, (void)problem;
  return false;
}
