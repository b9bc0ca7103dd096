/* Uses the installed library. Compiles as C and as C++. */
#include <sinter/sinter.h>

int main(void) {
  sn_device *device = sn_device_open("cpu");
  sn_scope *scope = sn_scope_begin();
  const float data[] = {1, 2, 3};
  sn_tensor *x = sn_from_data(device, data, SN_DIMS(3), SN_F32);
  double sum = 0;
  float out[3] = {0};
  sn_status status = sn_read(x, out, 3, SN_F32);
  sum = out[0] + out[1] + out[2];
  if (status != SN_OK) fprintf(stderr, "%s\n", sn_last_error());
  sn_scope_end(scope);
  sn_device_close(device);
  return status == SN_OK && sum == 6 ? 0 : 1;
}
