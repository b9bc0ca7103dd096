/* Makes a ResNet-18 with the installed models. */
#include <sinter/models.h>

int main(void) {
  sn_device *device = sn_device_open("cpu");
  sn_module *network = sn_resnet(device, 18, 1000);
  int64_t parameters = 0;
  sn_module_count_parameters(network, &parameters, NULL);
  printf("ResNet-18 has %lld parameters\n", (long long)parameters);
  sn_module_release(network);
  sn_device_close(device);
  return parameters == 11689512 ? 0 : 1;
}
