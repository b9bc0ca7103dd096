/* Weights in a few bits each. In MLX's affine formats, each group of values along the last axis shares a scale and a
 * bias, and a value is scale * code + bias. A row's codes lie in a gapless stream of u32, low bits first. In ggml's
 * block formats a row is a run of blocks, each with its own scales, exactly as a GGUF file has them. */
#ifndef SINTER_QUANTIZE_H
#define SINTER_QUANTIZE_H

#include <sinter/transformer.h>
#include <sinter/weight_format.h>

SN_BEGIN_DECLARATIONS

/* Stands for a tensor [..., columns]. It is only three handles, each owned like any other. A block format needs only
 * `codes` and `bits`, as in (sn_quantized){.codes = blocks, .bits = SN_Q4_K}, and the rest must be zero. */
typedef struct {
  sn_tensor *codes;           /* u32 [..., columns * bits / 32], or u8 [..., columns / block_values, block_bytes] */
  sn_tensor *scales, *biases; /* [..., columns / group_size], of one float dtype */
  int bits;                   /* the format: 2, 3, 4, 5, 6 or 8, or one of SN_Q4_0 to SN_Q6_K */
  int group_size;             /* 32, 64 or 128 */
} sn_quantized;

/* Rounds `x` to an affine format as MLX does, with scales and biases of its dtype and no history. On failure all three
 * are the error. */
sn_quantized sn_quantize(sn_tensor *x, int bits, int group_size);
/* The same, but it searches for the scales and biases that leave the least squared error, which takes longer. */
sn_quantized sn_quantize_closest(sn_tensor *x, int bits, int group_size);
/* The values, in the dtype of the scales, or from blocks in f32. */
sn_tensor *sn_dequantize(sn_quantized weight);
/* The shape that the weight stands for. If its parts do not fit, that has no axes and the error is set. */
sn_dims sn_quantized_shape(sn_quantized weight);
/* sn_embedding of a weight [count, width]. Only the rows at `indices` are dequantized. */
sn_tensor *sn_quantized_embedding(sn_tensor *indices, sn_quantized weight);

/* The products have the dtype of `x`, whatever the scales', and sum in f32 or wider. Gradients of any order reach `x`,
 * the scales, the biases and `bias`. */
typedef struct {
  /* For a stack of weights [experts, rows, columns], as in a mixture of experts: which of them multiplies each matrix
   * of x [..., m, in]. Integers from 0, whose shape broadcasts with that of `x` less its last two axes. Experts that
   * are not named are not read. */
  sn_tensor *experts;
  /* Lets a device round each 32 elements of `x` to 8 bits and multiply integers, if that is faster. An element then
   * errs by up to 1/254 of the largest of its 32. */
  bool allow_int8;
  uint64_t reserved[6];
} sn_quantized_options;

/* x [..., in] times the transpose of `weight` [out, in], plus the optional `bias` [out]. */
sn_tensor *sn_quantized_linear(sn_tensor *x, sn_quantized weight, sn_tensor *bias, const sn_quantized_options *options);
/* x [..., in] times `weight` [in, out]. */
sn_tensor *sn_quantized_matmul(sn_tensor *x, sn_quantized weight, const sn_quantized_options *options);

typedef struct {
  bool allow_int8;       /* as in sn_quantized_options */
  uint64_t fixed_scales; /* if not 0, "scales" and "biases" are buffers, which no optimizer lists */
  uint64_t reserved[3];
} sn_nn_quantized_linear_options;

typedef struct {
  bool f32_rows;     /* the result is f32, and is not rounded to the dtype of the scales */
  bool fixed_scales; /* as for the linear layer */
  uint64_t reserved[4];
} sn_nn_quantized_embedding_options;

/* Layers with MLX's names: the buffer "weight" holds the codes, and "scales" and "biases" are parameters that start
 * frozen; blocks have neither. The linear layer has the parameter "bias" [out], if one is given. Tensors that are
 * variables are tied. */
sn_module *sn_nn_quantized_linear(sn_quantized weight, sn_tensor *bias, const sn_nn_quantized_linear_options *options);
sn_module *sn_nn_quantized_embedding(sn_quantized weight);
/* The same with options. */
sn_module *sn_nn_quantized_embedding_with(sn_quantized weight, const sn_nn_quantized_embedding_options *options);
/* The same for a stack [experts, out, in]. Its two inputs, for sn_forward_many, are x and the `experts` of
 * sn_quantized_options. */
sn_module *sn_nn_quantized_experts(sn_quantized weight, const sn_nn_quantized_linear_options *options);
/* As sn_nn_mixture_of_experts, from the linear layer `router` [experts, width] and three of sn_nn_quantized_experts:
 * `gate` and `up` [experts, hidden, width], and `down` [experts, width, hidden]. They become the children "gate",
 * "experts.gate_proj", "experts.up_proj" and "experts.down_proj", as by sn_module_add. */
sn_module *sn_nn_quantized_mixture(sn_module *router, sn_module *gate, sn_module *up, sn_module *down, int64_t chosen,
                                   const sn_nn_mixture_options *options);
/* The weight of one of the quantized layers above, whose tensors stay the layer's. All zeros for any other module. */
sn_quantized sn_module_quantized_weight(const sn_module *layer);

typedef struct {
  const char *names;  /* of layers, as patterns of sn_selection; default: all */
  const char *except; /* default: none */
  bool allow_int8;    /* as in sn_quantized_options */
  uint64_t reserved[6];
} sn_module_quantize_options;

/* Replaces in place the chosen linear and embedding layers whose width is a multiple of `group_size`, all or none; to
 * find none is an error. Layers that are tied stay tied, and are replaced only together. LoRA's own matrices are left.
 * Nothing is computed before the first use, so to load a quantized file, call this and then sn_module_load. */
sn_status sn_module_quantize(sn_module *model, int bits, int group_size, const sn_module_quantize_options *options);
/* The reverse, for every quantized layer, as sn_module_merge_lora needs first. */
sn_status sn_module_dequantize(sn_module *model);

SN_END_DECLARATIONS

#endif
