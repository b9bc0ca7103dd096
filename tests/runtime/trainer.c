#include "runtime/trainer.h"

#include <math.h>

static sn_tensor *pattern(sn_dims shape, double phase) {
  float values[HIDDEN * FEATURES];
  for (int i = 0; i < HIDDEN * FEATURES; i++) values[i] = (float)(0.3 * sin(phase + 1.7 * i));
  return sn_from_data(test_device(), values, shape, SN_F32);
}

static sn_module *linear(int64_t in, int64_t out) {
  sn_module *layer = sn_nn_linear(test_device(), in, out, NULL);
  if (layer && sn_assign(sn_module_tensor(layer, "weight"), pattern(SN_DIMS(out, in), 1)) == SN_OK &&
      sn_assign(sn_module_tensor(layer, "bias"), pattern(SN_DIMS(out), 2)) == SN_OK)
    return layer;
  sn_module_release(layer);
  return NULL;
}

trainer trainer_new(void) {
  sn_scope *scope = sn_scope_begin();
  trainer self = {SN_SEQUENTIAL(linear(FEATURES, HIDDEN), sn_nn_relu(), linear(HIDDEN, CLASSES)), NULL};
  if (self.model) self.optimizer = sn_adamw(self.model, 1e-2, 0.01, NULL);
  sn_scope_end(scope);
  return self;
}

void trainer_free(trainer *self) {
  sn_optimizer_release(self->optimizer);
  sn_module_release(self->model);
}

sn_tensor *trainer_loss(const trainer *self, int step, uint8_t first_label) {
  uint8_t labels[BATCH] = {first_label, 1, 2, 3, 0, 1, 2, 3};
  sn_tensor *logits = sn_forward(self->model, pattern(SN_DIMS(BATCH, FEATURES), step % 3));
  return sn_cross_entropy(logits, sn_from_data(test_device(), labels, SN_DIMS(BATCH), SN_U8), NULL);
}

sn_status trainer_step(const trainer *self, int step, read_time when, double *loss) {
  sn_status status = sn_optimizer_set_learning_rate(self->optimizer, 0, 1e-2 / (1 + 1e-3 * step));
  sn_scope *scope = sn_scope_begin();
  sn_tensor *value = trainer_loss(self, step, 0);
  if (status == SN_OK && when == READ_BEFORE_BACKWARD) status = sn_item(value, loss);
  if (status == SN_OK) status = sn_backward(value);
  if (status == SN_OK && when == READ_BEFORE_STEP) status = sn_item(value, loss);
  if (status == SN_OK) status = sn_optimizer_step(self->optimizer);
  if (status == SN_OK && when == READ_AFTER_STEP) status = sn_item(value, loss);
  sn_tensor *kept = when == READ_AFTER_SCOPE ? sn_keep(value) : NULL;
  sn_scope_end(scope);
  if (status == SN_OK && kept) status = sn_item(kept, loss);
  sn_release(kept);
  return status;
}

double trainer_fingerprint(const trainer *self) {
  static const char *const names[] = {"0.weight", "0.bias", "2.weight", "2.bias"};
  double sum = 0;
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    float values[HIDDEN * FEATURES];
    sn_tensor *weight = sn_module_tensor(self->model, names[i]);
    size_t count = (size_t)sn_element_count(weight);
    sn_status status = sn_read(weight, values, count, SN_F32);
    sn_release(weight);
    if (status != SN_OK) return NAN;
    for (size_t k = 0; k < count; k++) sum += values[k] * (double)(k + i + 1);
  }
  return sum;
}
