/* Fits y = 2x with the installed library. Compiles as C and as C++. */
#include <sinter/sinter.h>

int main(void) {
  const float inputs[] = {-1, 0.5F, 1, 2};
  sn_device *device = sn_device_open("cpu");
  sn_module *model = SN_SEQUENTIAL(sn_nn_linear(device, 1, 1, NULL));
  sn_optimizer *optimizer = sn_sgd(model, 0.1, 0, NULL);
  double loss = 1;
  sn_status status = optimizer ? SN_OK : sn_last_status();
  for (int i = 0; i < 100 && status == SN_OK; i++) {
    sn_scope *step = sn_scope_begin();
    sn_tensor *x = sn_from_data(device, inputs, SN_DIMS(4, 1), SN_F32);
    sn_tensor *error = sn_mse_loss(sn_forward(model, x), sn_mul_scalar(x, 2), SN_REDUCE_MEAN);
    sn_backward(error);
    status = sn_optimizer_step(optimizer);
    if (status == SN_OK) status = sn_item(error, &loss);
    sn_scope_end(step);
  }
  if (status == SN_OK)
    printf("Sinter %s: the loss is %g\n", sn_version(), loss);
  else
    printf("%s\n", sn_last_error());
  sn_optimizer_release(optimizer);
  sn_module_release(model);
  sn_device_close(device);
  return status == SN_OK && loss < 1e-6 ? 0 : 1;
}
