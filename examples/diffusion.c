/* A diffusion model learns to turn noise into points on a ring. At an angle from 0 to a quarter turn, a noisy point is
 * cos(angle) * point + sin(angle) * noise. The model predicts how that moves as the angle grows (Salimans and Ho), and
 * sampling follows the motion backwards (DDIM). Usage: diffusion [DEVICE] */
#include <math.h>
#include <sinter/sinter.h>
#include <stdio.h>

enum { STEPS = 1000, BATCH = 128, HIDDEN = 64, SAMPLES = 1000, SAMPLING_STEPS = 30 };
static const double QUARTER_TURN = 1.5707963267948966, RADIUS = 1.5;

static sn_tensor *noise(sn_device *device, int64_t count) {
  return sn_normal(device, SN_DIMS(count, 2), 0, 1, SN_F32, NULL);
}

static sn_tensor *turned(sn_tensor *from, sn_tensor *towards, sn_tensor *angle) {
  return sn_add(sn_mul(sn_cos(angle), from), sn_mul(sn_sin(angle), towards));
}

static sn_tensor *predicted_motion(sn_module *model, sn_tensor *x, sn_tensor *angle) {
  sn_tensor *inputs[] = {x, sn_mul_scalar(angle, 3)};
  return sn_forward(model, sn_cat(inputs, 2, 1));
}

static sn_tensor *denoising_loss(sn_module *model, sn_device *device) {
  sn_tensor *points = sn_mul_scalar(sn_normalize(noise(device, BATCH), 1, 1e-12), RADIUS), *blur = noise(device, BATCH);
  sn_tensor *angle = sn_uniform(device, SN_DIMS(BATCH, 1), 0, QUARTER_TURN, SN_F32, NULL);
  return sn_mse_loss(predicted_motion(model, turned(points, blur, angle), angle), turned(blur, sn_neg(points), angle),
                     SN_REDUCE_MEAN);
}

static sn_tensor *generate(sn_module *model, sn_device *device) {
  const double stride = QUARTER_TURN / SAMPLING_STEPS;
  sn_tensor *x = noise(device, SAMPLES), *back = sn_full(device, SN_SCALAR, -stride, SN_F32);
  for (int i = SAMPLING_STEPS; i > 0; i--)
    x = turned(x, predicted_motion(model, x, sn_full(device, SN_DIMS(SAMPLES, 1), i * stride, SN_F32)), back);
  return x;
}

/* Gives the samples' mean distance from the ring, that of noise, and how far their centre is from the ring's. */
static sn_status run(sn_device *device, double distances[3]) {
  sn_module *model =
      SN_SEQUENTIAL(sn_nn_linear(device, 3, HIDDEN, NULL), sn_nn_silu(), sn_nn_linear(device, HIDDEN, HIDDEN, NULL),
                    sn_nn_silu(), sn_nn_linear(device, HIDDEN, 2, NULL));
  sn_optimizer *adam = sn_adam(model, 2e-2, 0, NULL);
  sn_status status = sn_optimizer_set_schedule(adam, sn_schedule_cosine(STEPS, 0));
  for (int i = 0; status == SN_OK && i < STEPS; i++) {
    sn_scope *step = sn_scope_begin();
    sn_backward(denoising_loss(model, device));
    status = sn_optimizer_step(adam);
    sn_scope_end(step);
  }
  if (status == SN_OK) {
    sn_scope *test = sn_scope_begin();
    sn_scope_set_grad(test, false);
    sn_tensor *clouds[] = {generate(model, device), noise(device, SAMPLES)}, *results[3];
    for (int i = 0; i < 2; i++)
      results[i] = sn_mean(sn_abs(sn_sub_scalar(sn_norm(clouds[i], SN_DIMS(1), 2, false), RADIUS)), SN_ALL_AXES, false);
    results[2] = sn_norm(sn_mean(clouds[0], SN_DIMS(0), false), SN_ALL_AXES, 2, false);
    status = sn_read(sn_stack(results, 3, 0), distances, 3, SN_F64);
    sn_scope_end(test);
  }
  sn_optimizer_release(adam);
  sn_module_release(model);
  return status;
}

int main(int argc, char **argv) {
  sn_device *device = sn_device_open(argc > 1 ? argv[1] : "auto");
  double distances[3] = {0, 0, 0};
  if (device && run(device, distances) == SN_OK)
    printf("samples lie %.3f from the ring, against %.3f for noise, and their centre %.3f from its centre\n",
           distances[0], distances[1], distances[2]);
  else
    fprintf(stderr, "diffusion: %s\n", sn_last_error());
  sn_device_close(device);
  return distances[0] < distances[1] / 4 && distances[2] < RADIUS / 5 ? 0 : 1;
}
