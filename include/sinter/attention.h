/* Scaled dot-product attention. */
#ifndef SINTER_ATTENTION_H
#define SINTER_ATTENTION_H

#include <sinter/random.h>

SN_BEGIN_DECLARATIONS

typedef struct {
  /* Broadcasts to [batch, heads, queries, keys]. SN_BOOL, where true means "attend", or a float added to the scores. */
  sn_tensor *mask;
  /* Integers, [batch] or one for all rows: the keys in use, so that a whole KV cache can be passed. What lies past them
   * never reaches the result. A length outside 0..keys is an index error. */
  sn_tensor *key_lengths;
  /* The last query sees every key in use, and each earlier query one key fewer. May be combined with a mask. */
  bool causal;
  double scale;            /* of the scores; 0 means 1 / sqrt(width) */
  sn_tensor *sinks;        /* [heads]: for each head, one more score in the softmax, whose value is zero */
  double dropout;          /* the chance that a weight is dropped, from 0 to 1; the others are scaled up */
  sn_generator *generator; /* for dropout; NULL is the default generator */
  /* A query sees only keys that are fewer than this many positions from its own; 0 is no limit. With `causal` those are
   * the latest `window` keys. */
  int64_t window;
  /* Packed sequences: integers [batch, keys] or [keys]. Each run of equal ids is a sequence, and a query sees only the
   * sequence that its own position is in. */
  sn_tensor *sequence_ids;
  double soft_cap; /* a scaled score s becomes soft_cap * tanh(s / soft_cap), before any mask; 0 is no cap */
  /* Ragged queries: integers [batch, queries, 2] or [queries, 2]. A query sees only the keys from its first number to
   * before its second, so one row can hold the queries of several sequences. They are clamped to 0..keys. */
  sn_tensor *key_ranges;
  /* A paged cache: k and v are [1, key heads, pages * page_size, width], and integers [batch, count] list the pages of
   * each row, which then has count * page_size keys. A page that does not exist is an index error. */
  sn_tensor *page_table;
  int64_t page_size;
  uint64_t reserved[2];
} sn_attention_options;

/* softmax(scale * q k^T + mask) v, of q [batch, heads, queries, width], k [batch, key heads, keys, width] and
 * v [batch, key heads, keys, value width]. Returns [batch, heads, queries, value width]. Each key head serves
 * heads / key heads neighbouring query heads, and a batch of 1 in k and v serves every row. A query that may see no key
 * gives zeros. Gradients reach q, k, v, a float mask and the sinks.
 *
 * The last query's position is that of the last key in use. But without `causal`, if there are as many queries as keys,
 * query i has position i whatever the key lengths, as in a padded batch.
 *
 * Memory is linear in the length, except in f64, on MLX and WebGPU, for a mask's gradient, and for sn_derivative with
 * gradients on. In CUDA's backward pass a window, packed sequences or ranges take a mask [queries, keys] for each row
 * of the batch at most, and a soft cap stores the weights. Pages are read in place on the CPU and CUDA, unless a
 * gradient is wanted; otherwise each row's keys and values are gathered first. */
sn_tensor *sn_attention(sn_tensor *q, sn_tensor *k, sn_tensor *v, const sn_attention_options *options);

SN_END_DECLARATIONS

#endif
