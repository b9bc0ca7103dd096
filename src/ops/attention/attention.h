/* What the attention op and its backward op share. */
#ifndef SINTER_OPS_ATTENTION_H
#define SINTER_OPS_ATTENTION_H

#include "interface/problems.h"
#include "ops/record/composite.h"

/* Both ops have their inputs by attention_role, and attributes that begin with attention_attributes. The inputs are as
 * interface/named.h says, but that f64 has its mask and sinks in f64. */
enum { ATTENTION_INPUT_COUNT = ATTENTION_OUT };
/* Attention to pages has their table as one more input. */
enum { PAGE_TABLE = ATTENTION_INPUT_COUNT, PAGED_INPUT_COUNT };

/* Whether the kernels keep the log-sum-exp in two terms; see interface/named.h. */
static inline bool attention_splits_log_sum(const composite_call *call) {
  return call->inputs[ATTENTION_MASK] && sn_dtype_of(call->inputs[ATTENTION_MASK]) != SN_BOOL;
}

/* The ranges that a window, packed sequences and the given ranges leave. There are keys; the checked `lengths` are
 * optional. */
sn_tensor *attention_ranges(sn_device *device, const sn_attention_options *options, const sn_dims *scores,
                            sn_tensor *lengths);
/* True for the keys outside each query's range: [batch or 1, 1, queries, keys]. */
sn_tensor *attention_out_of_range(sn_tensor *ranges, int64_t keys);
/* As record_named, for either kernel. A back end that declines the ranges is offered them as a mask. */
sn_tensor *attention_record(const named_call *named, sn_tensor **more);

/* The forward op's rule. If a kernel ran, its output and its log-sum-exp are saved as further results. */
void attention_gradient(rule_step *step);

/* The composition, which is differentiable. Halves are widened, and there is at least one key. */
typedef struct {
  sn_tensor *q;           /* grouped */
  sn_tensor *k, *v;       /* zero past the key lengths */
  sn_tensor *weights;     /* [batch, heads, queries, keys], before dropout */
  sn_tensor *cap_slopes;  /* of the soft cap at each score, or NULL */
  sn_tensor *sink_weight; /* [batch, heads, queries, 1], or NULL */
} attention_terms;

attention_terms attention_compose(const composite_call *call);
/* Drops and scales `x`, which has the weights' shape. */
sn_tensor *attention_drop(const composite_call *call, sn_tensor *x);
/* [batch, heads, queries, n] as [batch, key heads, the queries of all the heads that share one, n], and back. */
sn_tensor *attention_grouped(const composite_call *call, sn_tensor *x);
sn_tensor *attention_ungrouped(const composite_call *call, sn_tensor *x);

#endif
