/* Sinter's side of a workload. workloads/NAME.py has PyTorch's side, and makes the weights and the inputs. */
#ifndef SINTER_BENCH_WORKLOAD_H
#define SINTER_BENCH_WORKLOAD_H

#include <sinter/sinter.h>

typedef struct {
  const char *name;
  /* The result of one call. With `build` it is the loss, and the call goes on to backward and an AdamW step. */
  sn_tensor *(*compute)(sn_module *model, sn_tensor *const *inputs);
  /* Optional. The metadata of `settings` holds the sizes. */
  sn_module *(*build)(sn_device *device, const sn_dict *settings);
  /* For inference: builds a model with its weights, from the files in `folder`. A call then only evaluates. */
  sn_module *(*load)(sn_device *device, const sn_dict *settings, const char *folder);
  /* Optional: the optimizer, in AdamW's place. */
  sn_optimizer *(*optimizer)(const sn_module *model);
  /* With `load`: a call trains the model, as with `build`. */
  bool trains;
  /* `compute` runs under sn_compile. */
  bool is_compiled;
} workload;

/* One list for each file in workloads/, ended by a row with no name. */
extern const workload classifier_workloads[], depthwise_workloads[], fft_workloads[], gpt_workloads[],
    graph_workloads[], inference_workloads[], layers_workloads[], linalg_workloads[], llama_workloads[],
    ops_workloads[], recurrent_workloads[], serving_workloads[], shapes_workloads[], sparse_workloads[],
    unet_workloads[], vision_workloads[], zoo_workloads[];
#define ALL_WORKLOADS                                                                                                  \
  classifier_workloads, depthwise_workloads, fft_workloads, gpt_workloads, graph_workloads, inference_workloads,       \
      layers_workloads, linalg_workloads, llama_workloads, ops_workloads, recurrent_workloads, serving_workloads,      \
      shapes_workloads, sparse_workloads, unet_workloads, vision_workloads, zoo_workloads

/* A whole number from the metadata; 0 if it is absent. */
int64_t setting(const sn_dict *settings, const char *key);

/* The cross-entropy of the model's logits [..., classes] for inputs[0], against the labels inputs[1]. */
sn_tensor *classification_loss(sn_module *model, sn_tensor *const *inputs);

/* The model's result for inputs[0]. */
sn_tensor *forward_only(sn_module *model, sn_tensor *const *inputs);

/* The model for inference, with the weights saved in `folder`. If that fails it is released, and the result is NULL. */
sn_module *with_saved_weights(sn_module *model, const char *folder);

/* A sequence of as many blocks as the setting "layers" says. */
sn_module *build_layers(sn_device *device, const sn_dict *settings,
                        sn_module *(*build)(sn_device *device, const sn_dict *settings));

#endif
