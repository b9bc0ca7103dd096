/* Linear maps, embeddings, dropout and positions, as functions of their weights. */
#ifndef SINTER_FUNCTIONAL_H
#define SINTER_FUNCTIONAL_H

#include <sinter/types.h>

SN_BEGIN_DECLARATIONS

typedef struct sn_generator sn_generator;

/* x [..., in] times the transpose of `weight` [out, in], plus the optional `bias` [out]. */
sn_tensor *sn_linear(sn_tensor *x, sn_tensor *weight, sn_tensor *bias);

typedef struct {
  bool has_padding_index; /* must be set for `padding_index` to be given */
  int64_t padding_index;  /* the row that gets no gradient */
  uint64_t reserved[4];
} sn_embedding_options;

/* The rows of `weight` [count, width] at `indices`, of any shape and integer dtype: [indices..., width]. An index that
 * is negative or too large is an SN_ERROR_INDEX when the result is read. */
sn_tensor *sn_embedding(sn_tensor *indices, sn_tensor *weight, const sn_embedding_options *options);

typedef enum { SN_BAG_MEAN, SN_BAG_SUM, SN_BAG_MAX } sn_bag_mode;

typedef struct {
  sn_bag_mode mode;
  bool has_padding_index;    /* must be set for `padding_index` to be given */
  int64_t padding_index;     /* the row that is left out of every bag */
  sn_tensor *sample_weights; /* with SN_BAG_SUM: a factor for each index */
  uint64_t reserved[4];
} sn_embedding_bag_options;

/* Reduces bags of the rows of `weight` [count, width] to [bags, width]. Either `indices` is [bags, length] and
 * `offsets` NULL, or it is a vector and `offsets` [bags] says where each bag starts. An empty bag gives zeros. A bad
 * index or offset is an SN_ERROR_INDEX when the result is read. */
sn_tensor *sn_embedding_bag(sn_tensor *indices, sn_tensor *weight, sn_tensor *offsets,
                            const sn_embedding_bag_options *options);

/* Zeroes each element with `probability` and scales the others by 1 / (1 - probability). */
sn_tensor *sn_dropout(sn_tensor *x, double probability, sn_generator *generator);
/* The same with one draw for each channel of each sample of [batch, channels, ...]: PyTorch's Dropout1d, 2d and 3d. */
sn_tensor *sn_channel_dropout(sn_tensor *x, double probability, sn_generator *generator);

typedef struct {
  bool interleaved;       /* pairs features 2i and 2i + 1 (GPT-J), rather than i and i + width / 2 (Llama) */
  int64_t width;          /* how many leading features turn; even; default all */
  double base;            /* pair i turns by base^(-2i / width) for each position; default 10000 */
  sn_tensor *frequencies; /* [width / 2], in place of those that `base` gives */
  double scale;           /* multiplies the positions; default 1 */
  int64_t offset;         /* added to the positions; a new one makes no new plan */
  sn_tensor *positions;   /* in place of 0, 1, 2, ...; broadcasts to the shape of x without its last axis */
  uint64_t reserved[8];
} sn_rope_options;

/* Rotary position embedding of x [..., length, features]: turns each pair of features by its frequency times
 * (position + offset) * scale. */
sn_tensor *sn_rope(sn_tensor *x, const sn_rope_options *options);
/* The Transformer's [length, width] table: columns 2i and 2i + 1 are the sine and cosine of
 * (row + offset) * 10000^(-2i / width). */
sn_tensor *sn_sinusoidal_positions(sn_device *device, int64_t length, int64_t width, int64_t offset, sn_dtype dtype);

SN_END_DECLARATIONS

#endif
