/* Trains a small CNN on Fashion-MNIST. Usage: fashion_mnist [FOLDER [STEPS]] */
#include <sinter/sinter.h>
#include <stdlib.h>

enum { BATCH = 128, EPOCHS = 3 };

static void require(bool ok) {
  if (ok) return;
  fprintf(stderr, "%s\n", sn_last_error());
  exit(EXIT_FAILURE);
}

static sn_loader *open_set(sn_device *device, const char *folder, const char *set, bool training) {
  char images[4096];
  char labels[4096];
  snprintf(images, sizeof images, "%s/%s-images-idx3-ubyte.gz", folder, set);
  snprintf(labels, sizeof labels, "%s/%s-labels-idx1-ubyte.gz", folder, set);
  sn_dataset *dataset = sn_idx_dataset(images, labels);
  require(dataset);
  sn_loader *loader =
      sn_loader_new(device, dataset, BATCH, &(sn_loader_options){.shuffle = training, .drop_last = training});
  require(loader);
  sn_dataset_release(dataset); /* the loader keeps it alive */
  return loader;
}

/* The training pixels have mean 73 and standard deviation 90. */
static sn_tensor *predict(sn_module *model, sn_tensor *pixels) {
  return sn_forward(model, sn_div_scalar(sn_sub_scalar(sn_cast(pixels, SN_F32), 73), 90));
}

static void train(sn_module *model, sn_loader *loader, int64_t steps) {
  sn_optimizer *adamw = sn_adamw(model, 3e-3, 0.01, NULL);
  require(adamw && sn_optimizer_set_schedule(adamw, sn_schedule_cosine(steps, 0)) == SN_OK);
  for (int64_t step = 1; step <= steps; step++) {
    sn_scope *scope = sn_scope_begin();
    sn_tensor *batch[2];
    sn_loader_next(loader, batch, 2);
    sn_tensor *loss = sn_cross_entropy(predict(model, batch[0]), batch[1], NULL);
    sn_backward(loss);
    require(sn_optimizer_step(adamw) == SN_OK); /* an error in any of the calls above arrives here */
    if (step % 100 == 0) {
      double value;
      require(sn_item(loss, &value) == SN_OK);
      fprintf(stderr, "step %lld of %lld: loss %.4f\n", (long long)step, (long long)steps, value);
    }
    sn_scope_end(scope);
  }
  sn_optimizer_release(adamw);
}

static double accuracy(sn_module *model, sn_loader *loader) {
  double right = 0;
  double seen = 0;
  for (int64_t i = 0; i < sn_loader_batch_count(loader); i++) {
    sn_scope *scope = sn_scope_begin();
    sn_scope_set_grad(scope, false);
    sn_tensor *batch[2];
    sn_loader_next(loader, batch, 2);
    sn_tensor *hits = sn_equal(sn_argmax(predict(model, batch[0]), -1, false), batch[1]);
    double count;
    require(sn_item(sn_sum(hits, SN_ALL_AXES, false), &count) == SN_OK);
    right += count;
    seen += (double)sn_size(hits, 0);
    sn_scope_end(scope);
  }
  return right / seen;
}

int main(int argc, char **argv) {
  const char *folder = argc > 1 ? argv[1] : "/usr/share/datasets/fashion-mnist";
  sn_device *device = sn_device_open("auto");
  require(device);
  sn_loader *training = open_set(device, folder, "train", true);
  sn_loader *testing = open_set(device, folder, "t10k", false);

  sn_nn_conv_options same = {.padding = SN_DIMS(1, 1)};
  sn_module *model = SN_SEQUENTIAL(
      sn_nn_conv(device, 1, 32, SN_DIMS(3, 3), &same), sn_nn_relu(), sn_nn_max_pool(SN_DIMS(2, 2), NULL),
      sn_nn_conv(device, 32, 64, SN_DIMS(3, 3), &same), sn_nn_relu(), sn_nn_max_pool(SN_DIMS(2, 2), NULL),
      sn_nn_flatten(), sn_nn_linear(device, 64 * 7 * 7, 128, NULL), sn_nn_relu(), sn_nn_linear(device, 128, 10, NULL));

  train(model, training, argc > 2 ? strtoll(argv[2], NULL, 10) : EPOCHS * sn_loader_batch_count(training));
  printf("test accuracy %.2f%%\n", 100 * accuracy(model, testing));

  sn_module_release(model);
  sn_loader_release(testing);
  sn_loader_release(training);
  sn_device_close(device);
  return EXIT_SUCCESS;
}
