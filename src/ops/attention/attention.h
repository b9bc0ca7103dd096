/* What the attention op and its gradient rule share. */
#ifndef SINTER_OPS_ATTENTION_H
#define SINTER_OPS_ATTENTION_H

#include "interface/problems.h"
#include "ops/record/compose.h"

/* The inputs of a history, and of the kernels, by attention_role; NULL where absent. They are as interface/named.h
 * says, but that f64 has its mask and sinks in f64. The result and the log-sum-exp are there if a kernel made them. */
enum { ATTENTION_INPUT_COUNT = ATTENTION_LOG_SUM + 1 };

typedef struct {
  sn_tensor *at[ATTENTION_INPUT_COUNT];
  attention_attributes options;
} attention_inputs;

/* Whether the kernels keep the log-sum-exp in two terms; see interface/named.h. */
static inline bool attention_splits_log_sum(const attention_inputs *inputs) {
  return inputs->at[ATTENTION_MASK] && sn_dtype_of(inputs->at[ATTENTION_MASK]) != SN_BOOL;
}

/* With the inputs that are present, and no outputs yet. */
named_call attention_call(kernel_kind kind, const attention_inputs *inputs);

/* The composition, which is differentiable. Halves are widened, and there is at least one key. */
typedef struct {
  sn_tensor *q;           /* grouped */
  sn_tensor *k, *v;       /* zero past the key lengths */
  sn_tensor *weights;     /* [batch, heads, queries, keys], before dropout */
  sn_tensor *sink_weight; /* [batch, heads, queries, 1], or NULL */
} attention_terms;

attention_terms attention_compose(const attention_inputs *inputs);
/* Drops and scales `x`, which has the weights' shape. */
sn_tensor *attention_drop(const attention_inputs *inputs, sn_tensor *x);
/* [batch, heads, queries, n] as [batch, key heads, the queries of all the heads that share one, n], and back. */
sn_tensor *attention_grouped(const attention_inputs *inputs, sn_tensor *x);
sn_tensor *attention_ungrouped(const attention_inputs *inputs, sn_tensor *x);

#endif
