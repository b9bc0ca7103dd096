/* Measures of a classifier, as scikit-learn defines them. They are computed on the device, are SN_F32 unless they say
 * otherwise, and take no gradient. Classes have any integer dtype, or SN_BOOL. One out of range is an SN_ERROR_INDEX
 * when the result is read. */
#ifndef SINTER_METRICS_H
#define SINTER_METRICS_H

#include <sinter/types.h>

SN_BEGIN_DECLARATIONS

/* The share of `targets` [count] that are among the `k` highest of their `scores` [count, classes]. Of equal scores the
 * lower class ranks first, as in sn_argmax. A sample with a NaN score is wrong. */
sn_tensor *sn_top_k_accuracy(sn_tensor *scores, sn_tensor *targets, int64_t k);

/* [classes, classes] SN_I64: how often the target was the row and the prediction the column. The two have one shape, of
 * any rank. Add up the matrices of the batches to measure a whole dataset. */
sn_tensor *sn_confusion_matrix(sn_tensor *predictions, sn_tensor *targets, int64_t classes);

typedef enum {
  SN_AVERAGE_MACRO,    /* the mean over the classes that occur, as a target or as a prediction */
  SN_AVERAGE_MICRO,    /* of the counts of all classes together */
  SN_AVERAGE_WEIGHTED, /* each class counts as often as it is the target */
  SN_AVERAGE_NONE      /* [classes]; with two classes, element 1 is the usual binary measure */
} sn_average;

/* Of a confusion matrix: the share of a class's predictions that are right, the share of its targets that are found,
 * and their harmonic mean. A share of nothing is 0. */
sn_tensor *sn_precision(sn_tensor *confusion, sn_average average);
sn_tensor *sn_recall(sn_tensor *confusion, sn_average average);
sn_tensor *sn_f1_score(sn_tensor *confusion, sn_average average);

/* The area under the ROC curve: the chance that a positive outscores a negative, with a tie as half. For `scores`
 * [count] the `targets` [count] are 0 or 1. For [count, classes] they are classes, and the result is [classes], each
 * against the rest. NaN where there is no positive or no negative, or a score is NaN. */
sn_tensor *sn_auroc(sn_tensor *scores, sn_tensor *targets);

SN_END_DECLARATIONS

#endif
