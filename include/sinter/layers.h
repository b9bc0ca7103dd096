/* Layers, with PyTorch's parameter names, layouts and initialization. Parameters start as f32 on `device`, drawn from
 * the default generator; drawing is put off to their first use, so weights that are loaded first cost nothing to make.
 * Each layer computes the function of the same name without `nn_`. */
#ifndef SINTER_LAYERS_H
#define SINTER_LAYERS_H

#include <sinter/functional.h>
#include <sinter/module.h>
#include <sinter/spatial.h>

/* SN_SEQUENTIAL(sn_nn_linear(device, 4, 8, NULL), sn_nn_relu(), ...) */
#ifdef __cplusplus
#define SN_SEQUENTIAL(...) (sn_make_sequential({__VA_ARGS__}))
#else
#define SN_SEQUENTIAL(...)                                                                                             \
  sn_nn_sequential((sn_module *[]){__VA_ARGS__}, sizeof((sn_module *[]){__VA_ARGS__}) / sizeof(sn_module *))
#endif

SN_BEGIN_DECLARATIONS

/* Runs its children, named "0", "1", ..., one after the other. It also serves as PyTorch's ModuleList. */
sn_module *sn_nn_sequential(sn_module *const *children, size_t count);
/* Holds variables as parameters "0", "1", ..., to give them to an optimizer. */
sn_module *sn_nn_parameters(sn_tensor *const *variables, size_t count);
/* Any function of one tensor as a layer: sn_nn_function("Exp", sn_exp). */
sn_module *sn_nn_function(const char *kind, sn_tensor *(*function)(sn_tensor *x));
/* Returns its input. */
sn_module *sn_nn_identity(void);
/* [batch, ...] to [batch, features]. */
sn_module *sn_nn_flatten(void);
/* [batch, features] to [batch, sizes...]. */
sn_module *sn_nn_unflatten(sn_dims sizes);

typedef struct {
  bool no_bias;
  sn_tensor *weight; /* [out, in], in place of a new one; a variable is tied, as an embedding's may be to a head */
  sn_tensor *bias;   /* [out], in the same way */
  bool transposed;   /* the weight is [in, out], as in transformers' Conv1D */
  uint64_t reserved[2];
} sn_nn_linear_options;

/* "weight" [out, in] and "bias" [out]. */
sn_module *sn_nn_linear(sn_device *device, int64_t in, int64_t out, const sn_nn_linear_options *options);

typedef struct {
  bool has_padding_index; /* must be set for `padding_index` to be given */
  int64_t padding_index;  /* the row that starts as zeros and gets no gradient */
  sn_tensor *weight;      /* [count, width], in place of a new one; a variable is tied */
  uint64_t reserved[4];
} sn_nn_embedding_options;

/* "weight" [count, width]. */
sn_module *sn_nn_embedding(sn_device *device, int64_t count, int64_t width, const sn_nn_embedding_options *options);

/* "weight" [count, width]. The options have no sample_weights. sn_forward takes indices [bags, length]. */
sn_module *sn_nn_embedding_bag(sn_device *device, int64_t count, int64_t width,
                               const sn_embedding_bag_options *options);
/* The same layer on bags of any lengths. `offsets` and `sample_weights` are optional, as in sn_embedding_bag. */
sn_tensor *sn_forward_bags(sn_module *module, sn_tensor *indices, sn_tensor *offsets, sn_tensor *sample_weights);

/* As sn_conv_options, and whether there is a bias. */
typedef struct {
  sn_dims stride, padding, dilation;
  int groups;
  bool same_padding;
  bool no_bias;
  sn_dims output_padding;
  uint64_t reserved[8];
} sn_nn_conv_options;

/* `window` has a size for each spatial axis: PyTorch's Conv2d(1, 32, 3) has SN_DIMS(3, 3). "weight" and "bias". */
sn_module *sn_nn_conv(sn_device *device, int64_t in, int64_t out, sn_dims window, const sn_nn_conv_options *options);
sn_module *sn_nn_conv_transpose(sn_device *device, int64_t in, int64_t out, sn_dims window,
                                const sn_nn_conv_options *options);

/* Pooling over 1 to 3 spatial axes. A list of one size holds for all of them. */
sn_module *sn_nn_max_pool(sn_dims window, const sn_pool_options *options);
sn_module *sn_nn_avg_pool(sn_dims window, const sn_pool_options *options);
sn_module *sn_nn_adaptive_max_pool(sn_dims sizes);
sn_module *sn_nn_adaptive_avg_pool(sn_dims sizes);

typedef struct {
  sn_dims sizes;       /* the spatial sizes of the result, or else */
  int64_t factor;      /* what each is multiplied by */
  bool linear;         /* short for the mode SN_RESIZE_LINEAR */
  bool align_corners;  /* as in sn_resize_options */
  double scale;        /* in place of `factor`, one that need not be whole */
  sn_resize_mode mode; /* default nearest */
  bool antialias;
  uint64_t reserved[2];
} sn_nn_resize_options;

/* PyTorch's Upsample. */
sn_module *sn_nn_resize(const sn_nn_resize_options *options);
sn_module *sn_nn_pixel_shuffle(int64_t factor);
sn_module *sn_nn_pixel_unshuffle(int64_t factor);

typedef struct {
  double epsilon;        /* default 1e-5; for RMS norm, as in PyTorch, the machine epsilon of f32 or f64 */
  double momentum;       /* batch norm only; default 0.1 */
  bool no_affine;        /* no parameters */
  bool no_bias;          /* only "weight" */
  bool no_running_stats; /* batch norm only: no buffers, and the batch's statistics in evaluation too */
  double weight_offset;  /* layer and RMS norm only: added to the weight, which starts that much lower; 1 in Gemma */
  uint64_t reserved[3];
} sn_nn_norm_options;

/* For any number of spatial axes. Buffers: "running_mean", "running_var" and "num_batches_tracked". */
sn_module *sn_nn_batch_norm(sn_device *device, int64_t channels, const sn_nn_norm_options *options);
sn_module *sn_nn_group_norm(sn_device *device, int64_t groups, int64_t channels, const sn_nn_norm_options *options);
/* These normalize the last axes, whose sizes are `shape`. RMS norm has no bias. */
sn_module *sn_nn_layer_norm(sn_device *device, sn_dims shape, const sn_nn_norm_options *options);
sn_module *sn_nn_rms_norm(sn_device *device, sn_dims shape, const sn_nn_norm_options *options);
/* Scales vectors along `axis` to length 1. */
sn_module *sn_nn_normalize(int axis);

typedef struct {
  double epsilon;     /* default 1e-5 */
  double momentum;    /* default 0.1 */
  bool affine;        /* has "weight" and "bias" */
  bool running_stats; /* has batch norm's buffers, and uses them in evaluation */
  uint64_t reserved[4];
} sn_nn_instance_norm_options;

sn_module *sn_nn_instance_norm(sn_device *device, int64_t channels, const sn_nn_instance_norm_options *options);

/* These use up a linear or convolution layer that is not shared, also on failure, and give one that computes its weight
 * at each call. It keeps "bias", and its other tensors are under "parametrizations.weight.". */

/* The weight is the directions "original1" times the lengths "original0", one for each slice of its first axis. */
sn_module *sn_nn_weight_norm(sn_module *layer);
/* The weight is "original" over its largest singular value, as a matrix with a row for each output. That is estimated
 * from the buffers "0._u" and "0._v", which each call in training mode improves by one step of the power method. */
sn_module *sn_nn_spectral_norm(sn_module *layer);

/* These do nothing in evaluation mode. */
sn_module *sn_nn_dropout(double probability);
sn_module *sn_nn_channel_dropout(double probability);

/* Adds sn_sinusoidal_positions to [..., length, width]. */
sn_module *sn_nn_sinusoidal_positions(void);
/* Tensors in the options become unsaved buffers. */
sn_module *sn_nn_rope(const sn_rope_options *options);

/* Activations. */
sn_module *sn_nn_relu(void);
sn_module *sn_nn_leaky_relu(double slope);
/* "weight" [count] starts at 0.25; `count` is 1 or the number of channels. */
sn_module *sn_nn_prelu(sn_device *device, int64_t count);
sn_module *sn_nn_elu(double alpha);
sn_module *sn_nn_gelu(void);
sn_module *sn_nn_gelu_tanh(void);
sn_module *sn_nn_silu(void);
sn_module *sn_nn_mish(void);
sn_module *sn_nn_softplus(void);
sn_module *sn_nn_sigmoid(void);
sn_module *sn_nn_tanh(void);
sn_module *sn_nn_hard_sigmoid(void);
sn_module *sn_nn_hard_swish(void);
sn_module *sn_nn_selu(void);
sn_module *sn_nn_relu6(void);
sn_module *sn_nn_softsign(void);
sn_module *sn_nn_tanh_shrink(void);
sn_module *sn_nn_log_sigmoid(void);
sn_module *sn_nn_celu(double alpha);
sn_module *sn_nn_hard_shrink(double margin);
sn_module *sn_nn_soft_shrink(double margin);
sn_module *sn_nn_hard_tanh(double low, double high);
sn_module *sn_nn_threshold(double threshold, double value);
sn_module *sn_nn_softmin(int axis);
sn_module *sn_nn_glu(int axis);
sn_module *sn_nn_softmax(int axis);
sn_module *sn_nn_log_softmax(int axis);
/* Draws its slopes in training, and takes their mean otherwise. */
sn_module *sn_nn_rrelu(double low, double high);

typedef struct {
  double alpha;   /* the update is scaled by alpha / rank; default: the rank */
  double dropout; /* of the update's input */
  uint64_t reserved[4];
} sn_nn_lora_options;

/* LoRA: freezes `base`, any module from [..., in] to [..., out], and adds a trained update of low rank that starts at
 * zero. The children are "base_layer", "lora_A" and "lora_B". */
sn_module *sn_nn_lora(sn_device *device, sn_module *base, int64_t in, int64_t out, int64_t rank,
                      const sn_nn_lora_options *options);
/* Freezes the whole model, then wraps in LoRA each linear layer whose name matches `names`, a pattern as in
 * sn_selection. On failure nothing has changed. */
sn_status sn_module_add_lora(sn_module *model, const char *names, int64_t rank, const sn_nn_lora_options *options);
/* Adds each update to the weight of its linear layer and unwraps it, which gives the model its own names back. The
 * parameters stay frozen. */
sn_status sn_module_merge_lora(sn_module *model);
/* The alpha / rank of a LoRA layer; 0, with the error set, for any other module. */
double sn_module_lora_scale(const sn_module *layer);
/* The matrix that a layer stands for, in `dtype`: [out, in] of a linear layer, and [count, width] of an embedding. The
 * layer may be quantized, or wrapped in LoRA, whose update is then added. An error tensor for any other module. */
sn_tensor *sn_module_matrix(const sn_module *layer, sn_dtype dtype);

SN_END_DECLARATIONS

#ifdef __cplusplus
template <size_t Count>
sn_module *sn_make_sequential(sn_module *const (&children)[Count]) {
  return sn_nn_sequential(children, Count);
}
#endif

#endif
