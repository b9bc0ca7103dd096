/* An LSTM learns to add the two marked numbers of a sequence (Hochreiter and Schmidhuber). Usage: lstm [DEVICE] */
#include <sinter/sinter.h>
#include <stdio.h>

enum { STEPS = 400, BATCH = 32, LENGTH = 10, HIDDEN = 24 };

/* [count, LENGTH, 2] of a number and a mark. One position of each half is marked. */
static sn_tensor *sequences(sn_device *device, int64_t count) {
  sn_tensor *places = sn_randint(device, SN_DIMS(count, 2), 0, LENGTH / 2, SN_I64, NULL);
  sn_tensor *marks = sn_flatten(sn_one_hot(places, LENGTH / 2, SN_F32), 1, 2);
  sn_tensor *columns[] = {sn_uniform(device, SN_DIMS(count, LENGTH), -1, 1, SN_F32, NULL), marks};
  return sn_stack(columns, 2, -1);
}

static sn_tensor *error_on(sn_module *model, sn_tensor *x) {
  sn_tensor *sums = sn_sum(sn_mul(sn_select(x, 2, 0), sn_select(x, 2, 1)), SN_DIMS(1), true);
  return sn_mse_loss(sn_forward(model, x), sums, SN_REDUCE_MEAN);
}

static sn_tensor *last_step(sn_tensor *x) { return sn_select(x, 1, -1); }

int main(int argc, char **argv) {
  sn_device *device = sn_device_open(argc > 1 ? argv[1] : "auto");
  sn_module *model = !device ? NULL
                             : SN_SEQUENTIAL(sn_nn_lstm(device, 2, HIDDEN, NULL), sn_nn_function("LastStep", last_step),
                                             sn_nn_linear(device, HIDDEN, 1, NULL));
  sn_optimizer *adam = sn_adam(model, 3e-2, 0, NULL);
  sn_status status = sn_optimizer_set_schedule(adam, sn_schedule_warmup(20, sn_schedule_cosine(STEPS - 20, 0)));
  for (int i = 0; status == SN_OK && i < STEPS; i++) {
    sn_scope *step = sn_scope_begin();
    sn_backward(error_on(model, sequences(device, BATCH)));
    sn_clip_grad_norm(model, 1);
    status = sn_optimizer_step(adam);
    sn_scope_end(step);
  }

  sn_scope *test = sn_scope_begin();
  sn_scope_set_grad(test, false);
  double error = 1;
  if (status == SN_OK && sn_item(error_on(model, sequences(device, 1000)), &error) == SN_OK)
    printf("mean squared error %.4f, against 0.6667 for always answering 0\n", error);
  else
    fprintf(stderr, "lstm: %s\n", sn_last_error());
  sn_scope_end(test);
  sn_optimizer_release(adam);
  sn_module_release(model);
  sn_device_close(device);
  return error < 0.02 ? 0 : 1;
}
