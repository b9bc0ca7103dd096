/* Losses. Predictions are floating point. Halves are computed in f32, and under autocast the result stays f32.
 *
 * Where nothing else is said there is one loss for each element. Targets have the shape of the predictions, or of their
 * last axes, as one target for all samples has. Weights and variances broadcast to the predictions. Any other shape is
 * an error, so that [n, 1] against [n] never compares all pairs.
 *
 * A value outside a loss's domain is an SN_ERROR_INDEX when the result is read, as a class out of range is.
 * Probabilities and the targets that go with them or with logits are from 0 to 1. Variances, rates, counts and the
 * targets of sn_kl_div are not negative. A prediction that is NaN gives NaN. */
#ifndef SINTER_LOSS_H
#define SINTER_LOSS_H

#include <sinter/types.h>

SN_BEGIN_DECLARATIONS

/* How the losses of the elements or samples become the result. */
typedef enum {
  SN_REDUCE_MEAN,
  SN_REDUCE_SUM,
  SN_REDUCE_NONE,
  SN_REDUCE_BATCH_MEAN /* the sum over the size of the first axis */
} sn_reduction;

/* Applies `how` to a tensor of losses, for a loss of your own. */
sn_tensor *sn_reduce_loss(sn_tensor *losses, sn_reduction how);

typedef struct {
  sn_reduction reduction; /* with class targets the mean divides by the total weight of those not ignored */
  sn_tensor *weight;      /* [classes]; with class targets it takes no gradient */
  bool has_ignore_index;  /* must be set for `ignore_index` to be given; otherwise targets of -100 are ignored */
  int64_t ignore_index;   /* targets of this value add no loss and no gradient */
  double label_smoothing; /* 0 to 1: the share of each target that is spread evenly over the classes */
  uint64_t reserved[8];
} sn_cross_entropy_options;

/* `logits` is [classes] or [batch, classes, ...]. `targets` holds classes, of any integer dtype and of that shape
 * without the class axis, or probabilities of the same shape. A class out of range is an SN_ERROR_INDEX when the result
 * is read. */
sn_tensor *sn_cross_entropy(sn_tensor *logits, sn_tensor *targets, const sn_cross_entropy_options *options);
/* The same for logits that have been through sn_log_softmax. */
sn_tensor *sn_nll_loss(sn_tensor *log_probabilities, sn_tensor *targets, const sn_cross_entropy_options *options);

typedef struct {
  sn_reduction reduction;
  sn_tensor *weight;          /* multiplies each element's loss */
  sn_tensor *positive_weight; /* multiplies the part of it that is due to the positive class */
  uint64_t reserved[4];
} sn_binary_cross_entropy_options;

/* -(t log(p) + (1 - t) log(1 - p)), with each logarithm at least -100. */
sn_tensor *sn_binary_cross_entropy(sn_tensor *probabilities, sn_tensor *targets,
                                   const sn_binary_cross_entropy_options *options);
/* The same of sigmoid(logits), without overflow. */
sn_tensor *sn_binary_cross_entropy_with_logits(sn_tensor *logits, sn_tensor *targets,
                                               const sn_binary_cross_entropy_options *options);
/* Binary cross-entropy of the logits times (1 - the probability given to the target)^gamma (Lin et al.). Positives
 * weigh `alpha` and negatives 1 - alpha; with a negative alpha both weigh 1. The paper has 0.25 and 2. */
sn_tensor *sn_focal_loss(sn_tensor *logits, sn_tensor *targets, double alpha, double gamma, sn_reduction reduction);
/* 1 - (2 sum(p t) + smoothing) / (sum(p) + sum(t) + smoothing) for each sample of [batch, ...]. */
sn_tensor *sn_dice_loss(sn_tensor *probabilities, sn_tensor *targets, double smoothing, sn_reduction reduction);
/* t (log(t) - log_probabilities); with `log_targets` the targets are log(t). SN_REDUCE_BATCH_MEAN gives the divergence.
 */
sn_tensor *sn_kl_div(sn_tensor *log_probabilities, sn_tensor *targets, bool log_targets, sn_reduction reduction);

/* With d = x - targets: d^2, and |d|. */
sn_tensor *sn_mse_loss(sn_tensor *x, sn_tensor *targets, sn_reduction reduction);
sn_tensor *sn_l1_loss(sn_tensor *x, sn_tensor *targets, sn_reduction reduction);
/* d^2 / 2 where |d| < delta, else delta (|d| - delta / 2). PyTorch's default delta is 1. */
sn_tensor *sn_huber_loss(sn_tensor *x, sn_tensor *targets, double delta, sn_reduction reduction);
/* Huber's loss over `beta`; the L1 loss if that is 0. PyTorch's default beta is 1. */
sn_tensor *sn_smooth_l1_loss(sn_tensor *x, sn_tensor *targets, double beta, sn_reduction reduction);

typedef struct {
  sn_reduction reduction;
  bool full;      /* adds the term that does not depend on the prediction */
  double epsilon; /* the least variance; default 1e-6 */
  uint64_t reserved[4];
} sn_gaussian_nll_options;

/* (log(variance) + (mean - targets)^2 / variance) / 2. A `variance` of the shape of `mean` without its last axis holds
 * for that whole axis. */
sn_tensor *sn_gaussian_nll_loss(sn_tensor *mean, sn_tensor *targets, sn_tensor *variance,
                                const sn_gaussian_nll_options *options);

typedef struct {
  sn_reduction reduction;
  bool full;      /* adds Stirling's approximation of log(targets!) */
  bool is_rate;   /* x is the rate, not its logarithm */
  double epsilon; /* added to a rate before its logarithm is taken; default 1e-8 */
  uint64_t reserved[4];
} sn_poisson_nll_options;

/* exp(x) - targets * x. */
sn_tensor *sn_poisson_nll_loss(sn_tensor *x, sn_tensor *targets, const sn_poisson_nll_options *options);

/* max(0, margin - targets * (a - b)), for targets of 1 or -1, which broadcast to a - b. `a` and `b` have the same
 * rank, unless one is a number. */
sn_tensor *sn_margin_ranking_loss(sn_tensor *a, sn_tensor *b, sn_tensor *targets, double margin,
                                  sn_reduction reduction);

/* The losses below compare vectors along the last axis, and give one loss for each. The tensors of vectors have the
 * same rank, unless one is a single vector. */

/* 1 - cos(a, b) where the target is 1, and max(0, cos(a, b) - margin) where it is -1. */
sn_tensor *sn_cosine_embedding_loss(sn_tensor *a, sn_tensor *b, sn_tensor *targets, double margin,
                                    sn_reduction reduction);
/* With d the Euclidean distance: d^2 / 2 where `similar` is 1 and max(0, margin - d)^2 / 2 where it is 0 (Hadsell et
 * al.). */
sn_tensor *sn_contrastive_loss(sn_tensor *a, sn_tensor *b, sn_tensor *similar, double margin, sn_reduction reduction);

typedef struct {
  sn_reduction reduction;
  double p;       /* the order of the distance; default 2 */
  double epsilon; /* added to each difference; default 1e-6 */
  bool swap;      /* uses d(positive, negative) where that is less than d(anchor, negative) */
  uint64_t reserved[4];
} sn_triplet_options;

/* max(0, margin + d(anchor, positive) - d(anchor, negative)). PyTorch's default margin is 1. */
sn_tensor *sn_triplet_margin_loss(sn_tensor *anchor, sn_tensor *positive, sn_tensor *negative, double margin,
                                  const sn_triplet_options *options);
/* Cross-entropy of the cosine similarities of `queries` [n, width] to `keys` [at least n, width] over `temperature`.
 * Key i is the match of query i, and the other keys are its negatives (van den Oord et al.). */
sn_tensor *sn_info_nce_loss(sn_tensor *queries, sn_tensor *keys, double temperature, sn_reduction reduction);

typedef struct {
  sn_reduction reduction; /* the mean first divides each loss by its target's length */
  int64_t blank;          /* the class that stands for no label */
  bool zero_infinity;     /* a target that cannot fit in its frames has the loss 0 and not infinity */
  uint64_t reserved[4];
} sn_ctc_options;

/* Connectionist temporal classification: for each sample, minus the logarithm of the probability that its frames spell
 * its target once repeats are merged and blanks dropped. `logits` is [batch, frames, classes], and may have been
 * through sn_log_softmax. `targets` is [batch, labels]. The integers `frame_counts` and `target_lengths`, both [batch],
 * say how much of each is not padding. A length or label out of range, or a blank label, is an SN_ERROR_INDEX when the
 * result is read. An infinite loss has no gradient. */
sn_tensor *sn_ctc_loss(sn_tensor *logits, sn_tensor *targets, sn_tensor *frame_counts, sn_tensor *target_lengths,
                       const sn_ctc_options *options);

SN_END_DECLARATIONS

#endif
