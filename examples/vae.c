/* A variational autoencoder learns that pictures of a spot have two degrees of freedom. Usage: vae [DEVICE] */
#include <sinter/sinter.h>
#include <stdio.h>

enum { STEPS = 800, BATCH = 64, SIDE = 8, PIXELS = SIDE * SIDE, CODE = 2, HIDDEN = 64 };

/* [count, PIXELS]: each is 1 within two pixels of a random point, and 0 elsewhere. */
static sn_tensor *spots(sn_device *device, int64_t count) {
  sn_tensor *grid = sn_arange(device, 0, SIDE, 1, SN_F32);
  sn_tensor *down = sn_sub(sn_unsqueeze(grid, 1), sn_uniform(device, SN_DIMS(count, 1, 1), 1, SIDE - 2, SN_F32, NULL));
  sn_tensor *across = sn_sub(grid, sn_uniform(device, SN_DIMS(count, 1, 1), 1, SIDE - 2, SN_F32, NULL));
  return sn_flatten(sn_cast(sn_less_scalar(sn_add(sn_square(down), sn_square(across)), 4), SN_F32), 1, 2);
}

typedef struct {
  sn_module *encoder, *decoder;
} vae;

/* The negative evidence lower bound, in nats a picture. */
static sn_tensor *vae_loss(sn_module *module, sn_tensor *x) {
  const vae *self = sn_module_data(module);
  sn_tensor *halves[2];
  sn_split(sn_forward(self->encoder, x), 1, NULL, 2, halves);
  sn_tensor *mean = halves[0], *log_variance = halves[1];
  sn_tensor *noise = sn_normal(sn_device_of(x), sn_shape(mean), 0, 1, SN_F32, NULL);
  sn_tensor *code = sn_add(mean, sn_mul(noise, sn_exp(sn_mul_scalar(log_variance, 0.5))));
  sn_binary_cross_entropy_options per_picture = {.reduction = SN_REDUCE_BATCH_MEAN};
  sn_tensor *mismatch = sn_binary_cross_entropy_with_logits(sn_forward(self->decoder, code), x, &per_picture);
  sn_tensor *divergence = sn_sub(sn_add(sn_square(mean), sn_expm1(log_variance)), log_variance);
  return sn_add(mismatch, sn_mul_scalar(sn_mean(divergence, SN_ALL_AXES, false), 0.5 * CODE));
}

static sn_module *two_layers(sn_device *device, int64_t in, int64_t out) {
  return SN_SEQUENTIAL(sn_nn_linear(device, in, HIDDEN, NULL), sn_nn_relu(), sn_nn_linear(device, HIDDEN, out, NULL));
}

static sn_module *vae_new(sn_device *device) {
  sn_module *module = sn_module_begin("VAE", vae_loss);
  vae self;
  self.encoder = sn_module_add(module, "encoder", two_layers(device, PIXELS, 2 * CODE));
  self.decoder = sn_module_add(module, "decoder", two_layers(device, CODE, PIXELS));
  return sn_module_end(module, &self, sizeof self);
}

/* Gives the model's loss, and that of the best model whose pixels are independent. */
static sn_status run(sn_device *device, double losses[2]) {
  sn_module *model = vae_new(device);
  sn_optimizer *adam = sn_adam(model, 1e-2, 0, NULL);
  sn_status status = sn_optimizer_set_schedule(adam, sn_schedule_cosine(STEPS, 0));
  for (int i = 0; status == SN_OK && i < STEPS; i++) {
    sn_scope *step = sn_scope_begin();
    sn_backward(sn_forward(model, spots(device, BATCH)));
    status = sn_optimizer_step(adam);
    sn_scope_end(step);
  }
  if (status == SN_OK) {
    sn_scope *test = sn_scope_begin();
    sn_tensor *x = spots(device, 1000), *average = sn_mean(x, SN_DIMS(0), false);
    sn_binary_cross_entropy_options summed = {.reduction = SN_REDUCE_SUM};
    sn_tensor *both[] = {sn_forward(model, x), sn_binary_cross_entropy(average, average, &summed)};
    status = sn_read(sn_stack(both, 2, 0), losses, 2, SN_F64);
    sn_scope_end(test);
  }
  sn_optimizer_release(adam);
  sn_module_release(model);
  return status;
}

int main(int argc, char **argv) {
  sn_device *device = sn_device_open(argc > 1 ? argv[1] : "auto");
  double losses[2] = {0, 0};
  if (device && run(device, losses) == SN_OK)
    printf("%.1f nats a picture, against %.1f for independent pixels\n", losses[0], losses[1]);
  else
    fprintf(stderr, "vae: %s\n", sn_last_error());
  sn_device_close(device);
  return losses[0] < losses[1] / 2 ? 0 : 1;
}
