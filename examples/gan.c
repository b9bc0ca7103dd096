/* A generative adversarial network learns to put points on a ring. Usage: gan [DEVICE] */
#include <sinter/sinter.h>
#include <stdio.h>

enum { STEPS = 1500, BATCH = 64, NOISE = 2, HIDDEN = 32, RADIUS = 2 };

static sn_tensor *noise(sn_device *device, int64_t count, int64_t width, double deviation) {
  return sn_normal(device, SN_DIMS(count, width), 0, deviation, SN_F32, NULL);
}

static sn_tensor *ring(sn_device *device) {
  sn_tensor *on_circle = sn_mul_scalar(sn_normalize(noise(device, BATCH, 2, 1), 1, 1e-12), RADIUS);
  return sn_add(on_circle, noise(device, BATCH, 2, 0.1));
}

static sn_module *network(sn_device *device, int64_t in, int64_t out) {
  return SN_SEQUENTIAL(sn_nn_linear(device, in, HIDDEN, NULL), sn_nn_leaky_relu(0.2),
                       sn_nn_linear(device, HIDDEN, HIDDEN, NULL), sn_nn_leaky_relu(0.2),
                       sn_nn_linear(device, HIDDEN, out, NULL));
}

/* How far the critic is from calling the points real, with 1, or fake, with 0. It sees them blurred,
 * at first by much, which keeps the generator from settling on one part of the ring. */
static sn_tensor *verdict_loss(sn_module *critic, sn_tensor *points, double verdict, int step) {
  double blur = 1 - (double)step / STEPS;
  sn_tensor *logits = sn_forward(critic, sn_add(points, noise(sn_device_of(points), BATCH, 2, blur * blur)));
  return sn_binary_cross_entropy_with_logits(logits, sn_full_like(logits, verdict), NULL);
}

static sn_status train(sn_device *device, sn_module *generator) {
  sn_module *critic = network(device, 2, 1);
  sn_adam_options short_memory = {.beta1 = 0.5};
  sn_optimizer *for_critic = sn_adam(critic, 1e-2, 0, &short_memory);
  sn_optimizer *for_generator = sn_adam(generator, 2e-3, 0, &short_memory);
  sn_status status =
      for_critic ? sn_optimizer_set_schedule(for_generator, sn_schedule_cosine(STEPS, 0)) : sn_last_status();
  for (int i = 0; status == SN_OK && i < STEPS; i++) {
    sn_scope *step = sn_scope_begin();
    sn_tensor *fake = sn_forward(generator, noise(device, BATCH, NOISE, 1));
    sn_optimizer_zero_grad(for_critic); /* the generator's loss left gradients in the critic too */
    sn_backward(sn_add(verdict_loss(critic, ring(device), 1, i), verdict_loss(critic, sn_detach(fake), 0, i)));
    status = sn_optimizer_step(for_critic);
    if (status == SN_OK) {
      sn_backward(verdict_loss(critic, fake, 1, i));
      status = sn_optimizer_step(for_generator);
    }
    sn_scope_end(step);
  }
  sn_optimizer_release(for_generator);
  sn_optimizer_release(for_critic);
  sn_module_release(critic);
  return status;
}

/* Gives the share of points near the ring, and the share in the emptiest quadrant. */
static sn_status judge(sn_device *device, sn_module *generator, double shares[2]) {
  sn_scope *scope = sn_scope_begin();
  sn_tensor *points = sn_forward(generator, noise(device, 2000, NOISE, 1));
  sn_tensor *near = sn_less_scalar(sn_abs(sn_sub_scalar(sn_norm(points, SN_DIMS(1), 2, false), RADIUS)), 0.3);
  sn_tensor *signs = sn_cast(sn_greater_scalar(points, 0), SN_I64);
  sn_tensor *quadrant = sn_add(sn_select(signs, 1, 0), sn_mul_scalar(sn_select(signs, 1, 1), 2));
  sn_tensor *both[] = {sn_mean(sn_cast(near, SN_F32), SN_ALL_AXES, false),
                       sn_min(sn_mean(sn_one_hot(quadrant, 4, SN_F32), SN_DIMS(0), false), SN_ALL_AXES, false)};
  sn_status status = sn_read(sn_stack(both, 2, 0), shares, 2, SN_F64);
  sn_scope_end(scope);
  return status;
}

int main(int argc, char **argv) {
  sn_device *device = sn_device_open(argc > 1 ? argv[1] : "auto");
  sn_module *generator = device ? network(device, NOISE, 2) : NULL;
  double shares[2] = {0, 0};
  if (generator && train(device, generator) == SN_OK && judge(device, generator, shares) == SN_OK)
    printf("%.0f%% of the points are on the ring, and the emptiest quadrant has %.0f%%\n", 100 * shares[0],
           100 * shares[1]);
  else
    fprintf(stderr, "gan: %s\n", sn_last_error());
  sn_module_release(generator);
  sn_device_close(device);
  return shares[0] > 0.7 && shares[1] > 0.15 ? 0 : 1;
}
