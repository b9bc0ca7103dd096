/* Predicts the last column of a CSV file from the others. Usage: regression FILE [DEVICE]
 * throws.csv, beside this file, has the distances that ballistics gives for throws in a vacuum. */
#include <sinter/sinter.h>
#include <stdio.h>

enum { STEPS = 600, BATCH = 32, FEATURES = 0, TARGET = 1 };

/* Scales each column of `x` by the mean and deviation it has in `training`. */
static sn_tensor *standardize(sn_tensor *x, sn_tensor *training) {
  sn_tensor *deviation = sn_clamp_min(sn_std(training, SN_DIMS(0), 1, true), 1e-6);
  return sn_div(sn_sub(x, sn_mean(training, SN_DIMS(0), true)), deviation);
}

static sn_status fit(sn_device *device, sn_module *model, sn_tensor *x, sn_tensor *y) {
  sn_optimizer *adamw = sn_adamw(model, 1e-2, 0.01, NULL);
  sn_status status = sn_optimizer_set_schedule(adamw, sn_schedule_cosine(STEPS, 0));
  for (int i = 0; status == SN_OK && i < STEPS; i++) {
    sn_scope *step = sn_scope_begin();
    sn_tensor *rows = sn_randint(device, SN_DIMS(BATCH), 0, sn_size(x, 0), SN_I64, NULL);
    sn_backward(
        sn_mse_loss(sn_forward(model, sn_index_select(x, 0, rows)), sn_index_select(y, 0, rows), SN_REDUCE_MEAN));
    status = sn_optimizer_step(adamw);
    sn_scope_end(step);
  }
  sn_optimizer_release(adamw);
  return status;
}

/* Reads the file, and holds out a fifth of its rows. */
static sn_status load(sn_device *device, const char *path, sn_tensor **training, sn_tensor **held_out) {
  sn_dataset *all = sn_csv_dataset(path, &(sn_csv_dataset_options){.regression = true}), *most = NULL, *rest = NULL;
  sn_status status = all ? sn_dataset_split(all, sn_dataset_count(all) / 5, 0, &most, &rest) : sn_last_status();
  if (status == SN_OK) status = sn_dataset_batch(device, most, NULL, (size_t)sn_dataset_count(most), training, 2);
  if (status == SN_OK) status = sn_dataset_batch(device, rest, NULL, (size_t)sn_dataset_count(rest), held_out, 2);
  sn_dataset_release(rest);
  sn_dataset_release(most);
  sn_dataset_release(all);
  return status;
}

static sn_status run(sn_device *device, const char *path, double *explained) {
  sn_tensor *training[2], *held_out[2];
  if (load(device, path, training, held_out) != SN_OK) return sn_last_status();
  sn_module *model = SN_SEQUENTIAL(sn_nn_linear(device, sn_size(training[FEATURES], 1), 32, NULL), sn_nn_silu(),
                                   sn_nn_linear(device, 32, 32, NULL), sn_nn_silu(), sn_nn_linear(device, 32, 1, NULL));
  for (int i = 0; i < 2; i++) {
    held_out[i] = standardize(held_out[i], training[i]);
    training[i] = standardize(training[i], training[i]);
  }
  sn_status status = sn_eval(training, 2);
  if (status == SN_OK) status = fit(device, model, training[FEATURES], training[TARGET]);
  if (status == SN_OK) {
    sn_tensor *error = sn_mse_loss(sn_forward(model, held_out[FEATURES]), held_out[TARGET], SN_REDUCE_MEAN);
    status = sn_item(sn_scalar_sub(1, sn_div(error, sn_var(held_out[TARGET], SN_ALL_AXES, 0, false))), explained);
  }
  sn_module_release(model);
  return status;
}

int main(int argc, char **argv) {
  if (argc < 2) {
    fputs("usage: regression FILE [DEVICE]\n", stderr);
    return 2;
  }
  sn_device *device = sn_device_open(argc > 2 ? argv[2] : "auto");
  sn_scope *scope = sn_scope_begin();
  double explained = 0;
  if (device && run(device, argv[1], &explained) == SN_OK)
    printf("explains %.1f%% of the held-out variance\n", 100 * explained);
  else
    fprintf(stderr, "regression: %s\n", sn_last_error());
  sn_scope_end(scope);
  sn_device_close(device);
  return explained > 0.9 ? 0 : 1;
}
