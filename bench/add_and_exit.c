/* The least that a process can do with the library, for timing its start. */
#include <sinter/sinter.h>

int main(void) {
  sn_device *device = sn_device_open("cpu");
  sn_scope *scope = sn_scope_begin();
  sn_tensor *x = sn_from_data(device, (float[]){1, 2}, SN_DIMS(2), SN_F32);
  float sum[2] = {0};
  sn_status status = sn_read(sn_add(x, x), sum, 2, SN_F32);
  sn_scope_end(scope);
  sn_device_close(device);
  return status == SN_OK && sum[0] == 2 && sum[1] == 4 ? 0 : 1;
}
