/* Trains a network to name the strongest frequency of a noisy wave. Then it takes that network's body, freezes all but
 * its last layer, and trains two new heads: whether the frequency is odd, and the amplitude. Usage: fine_tune [DEVICE]
 */
#include <sinter/sinter.h>
#include <stdio.h>

enum { STEPS = 400, BATCH = 64, SAMPLES = 16, FREQUENCIES = 4, WIDTH = 64 };

typedef struct {
  sn_tensor *samples, *frequency, *amplitude;
} waves;

static waves new_waves(sn_device *device, int64_t count) {
  const double turn = 6.283185307179586;
  waves w;
  w.frequency = sn_randint(device, SN_DIMS(count), 0, FREQUENCIES, SN_I64, NULL);
  w.amplitude = sn_uniform(device, SN_DIMS(count, 1), 0.5, 2, SN_F32, NULL);
  sn_tensor *times = sn_linspace(device, 0, turn, SAMPLES, SN_F32);
  sn_tensor *angles = sn_mul(sn_unsqueeze(sn_add_scalar(w.frequency, 1), 1), times);
  angles = sn_add(angles, sn_uniform(device, SN_DIMS(count, 1), 0, turn, SN_F32, NULL));
  w.samples =
      sn_add(sn_mul(w.amplitude, sn_sin(angles)), sn_normal(device, SN_DIMS(count, SAMPLES), 0, 0.1, SN_F32, NULL));
  return w;
}

static sn_module *new_body(sn_device *device) {
  return SN_SEQUENTIAL(sn_nn_linear(device, SAMPLES, WIDTH, NULL), sn_nn_relu(),
                       sn_nn_linear(device, WIDTH, WIDTH, NULL), sn_nn_relu());
}

typedef struct {
  sn_module *body, *parity, *amplitude;
} two_heads;

static sn_module *two_heads_new(sn_device *device, sn_module *body) {
  sn_module *module = sn_module_begin("TwoHeads", NULL);
  two_heads self;
  self.body = sn_module_add(module, "body", body);
  self.parity = sn_module_add(module, "parity", sn_nn_linear(device, WIDTH, 2, NULL));
  self.amplitude = sn_module_add(module, "amplitude", sn_nn_linear(device, WIDTH, 1, NULL));
  return sn_module_end(module, &self, sizeof self);
}

static sn_tensor *frequency_loss(sn_module *model, waves w) {
  return sn_cross_entropy(sn_forward(model, w.samples), w.frequency, NULL);
}

static sn_tensor *two_heads_loss(sn_module *model, waves w) {
  const two_heads *self = sn_module_data(model);
  sn_tensor *features = sn_forward(self->body, w.samples);
  return sn_add(sn_cross_entropy(sn_forward(self->parity, features), sn_remainder_scalar(w.frequency, 2), NULL),
                sn_mse_loss(sn_forward(self->amplitude, features), w.amplitude, SN_REDUCE_MEAN));
}

/* Also gives the loss on new waves. */
static sn_status train(sn_device *device, sn_module *model, sn_tensor *(*loss_of)(sn_module *, waves), double *loss) {
  sn_optimizer *adamw = sn_adamw(model, 1e-2, 0.01, NULL);
  sn_status status = sn_optimizer_set_schedule(adamw, sn_schedule_cosine(STEPS, 0));
  if (status == SN_OK) status = sn_optimizer_add_group(adamw, &(sn_selection){.names = "*.bias"}, 1e-2, 0);
  for (int i = 0; status == SN_OK && i < STEPS; i++) {
    sn_scope *step = sn_scope_begin();
    sn_backward(loss_of(model, new_waves(device, BATCH)));
    status = sn_optimizer_step(adamw);
    sn_scope_end(step);
  }
  sn_optimizer_release(adamw);
  return status == SN_OK ? sn_item(loss_of(model, new_waves(device, 1000)), loss) : status;
}

static sn_status run(sn_device *device, double *loss, double *drift) {
  sn_module *first = SN_SEQUENTIAL(new_body(device), sn_nn_linear(device, WIDTH, FREQUENCIES, NULL)), *second = NULL;
  sn_status status = train(device, first, frequency_loss, loss);
  if (status == SN_OK) {
    printf("naming the frequency: loss %.4f\n", *loss);
    second = two_heads_new(device, sn_module_share(sn_module_child(first, "0")));
    status = second ? sn_module_set_frozen(second, &(sn_selection){.names = "body.0.*"}, true) : sn_last_status();
  }
  if (status == SN_OK) status = sn_module_print(stdout, second);
  if (status == SN_OK) {
    sn_tensor *frozen = sn_module_tensor(second, "body.0.weight"), *before = sn_detach(frozen);
    status = train(device, second, two_heads_loss, loss);
    if (status == SN_OK) status = sn_item(sn_l1_loss(frozen, before, SN_REDUCE_SUM), drift);
  }
  sn_module_release(second);
  sn_module_release(first);
  return status;
}

int main(int argc, char **argv) {
  sn_device *device = sn_device_open(argc > 1 ? argv[1] : "auto");
  sn_scope *scope = sn_scope_begin();
  double loss = 1, drift = 1;
  if (device && run(device, &loss, &drift) == SN_OK)
    printf("both heads: loss %.4f; the frozen weights moved by %g\n", loss, drift);
  else
    fprintf(stderr, "fine_tune: %s\n", sn_last_error());
  sn_scope_end(scope);
  sn_device_close(device);
  return loss < 0.03 && drift == 0 ? 0 : 1;
}
