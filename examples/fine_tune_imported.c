/* Fine-tunes a PyTorch or ONNX image classifier on a folder that has a subfolder of pictures for each class. HEAD names
 * its last linear layer, such as "fc". Usage: fine_tune_imported MODEL HEAD FOLDER OUT.safetensors [DEVICE] */
#include <sinter/import.h>
#include <stdlib.h>

enum { STEPS = 100, BATCH = 16 };

static void check(bool ok) {
  if (ok) return;
  fprintf(stderr, "%s\n", sn_last_error());
  exit(1);
}

int main(int argc, char **argv) {
  if (argc < 5) return fputs("usage: fine_tune_imported MODEL HEAD FOLDER OUT.safetensors [DEVICE]\n", stderr), 2;
  sn_scope *scope = sn_scope_begin();
  sn_device *device = sn_device_open(argc > 5 ? argv[5] : "auto");
  sn_module *model = device ? sn_import(device, argv[1], NULL) : NULL;
  check(model && sn_import_input(model, 0) && sn_module_child(model, argv[2]));
  sn_dims shape = sn_import_input(model, 0)->shape; /* [batch, 3, height, width], exported with a free batch */
  sn_dataset *pictures = sn_image_dataset(
      argv[3], &(sn_image_options){.channels = 3, .height = shape.at[2], .width = shape.at[3], .dtype = SN_U8});
  sn_loader *loader = pictures ? sn_loader_new(device, pictures, BATCH, &(sn_loader_options){.shuffle = true}) : NULL;
  check(loader);

  int64_t features = sn_size(sn_module_tensor(sn_module_child(model, argv[2]), "weight"), 1);
  sn_module *head = sn_nn_linear(device, features, (int64_t)sn_dataset_class_count(pictures), NULL);
  check(sn_module_replace(model, argv[2], head) == SN_OK && sn_module_set_training(model, true) == SN_OK);
  sn_optimizer *adamw = sn_adamw(model, 1e-3, 0.01, NULL);
  double first = 0, loss = 0;
  for (int i = 0; i < STEPS; i++) {
    sn_scope *step = sn_scope_begin();
    sn_tensor *batch[2];
    sn_loader_next(loader, batch, 2);
    sn_tensor *x = sn_sub_scalar(sn_div_scalar(batch[0], 127.5), 1); /* scale as the model was first trained */
    sn_tensor *error = sn_cross_entropy(sn_forward(model, x), batch[1], NULL);
    sn_backward(error);
    check(sn_optimizer_step(adamw) == SN_OK && sn_item(error, i ? &loss : &first) == SN_OK);
    sn_scope_end(step);
  }
  printf("the loss went from %.3f to %.3f\n", first, loss);
  check(sn_module_save(model, argv[4]) == SN_OK); /* under the model's own names, so PyTorch can load it */

  sn_optimizer_release(adamw);
  sn_loader_release(loader);
  sn_dataset_release(pictures);
  sn_module_release(model);
  sn_scope_end(scope);
  sn_device_close(device);
  return loss < first ? 0 : 1;
}
