#include "workload.h"

/* Complex numbers come and go as pairs, since safetensors has no c128. Neither view copies. */
static sn_tensor *complex_fft(sn_module *model, sn_tensor *const *in) {
  (void)model;
  return sn_view_as_real(sn_fft(sn_view_as_complex(in[0]), 0, -1, SN_FFT_BACKWARD));
}

static sn_tensor *real_fft(sn_module *model, sn_tensor *const *in) {
  (void)model;
  return sn_view_as_real(sn_rfft(in[0], 0, -1, SN_FFT_BACKWARD));
}

const workload fft_workloads[] = {{"fft", .compute = complex_fft}, {"rfft", .compute = real_fft}, {0}};
