/* A composite op, such as a norm or a convolution, is one descriptor. Its public function checks the arguments inside
 * the frame of check.h, and passes them to apply_composite. ops/reduction/softmax.c is a short example.
 *
 * The composition says what the op means, and all else in a descriptor is a faster way to the same values. So a back
 * end that declines the kernel gets the composition. The transforms need nothing here: forward mode transposes the
 * reverse rule, and vmap works on the primitives that the op records. */
#ifndef SINTER_OPS_COMPOSITE_H
#define SINTER_OPS_COMPOSITE_H

#include "ops/record/gradient.h"
#include "ops/record/log.h"

enum { COMPOSITE_MAX_INPUTS = 11, COMPOSITE_MAX_MORE = 4, COMPOSITE_MAX_ATTRIBUTE_BYTES = 256 };

/* What the functions of a descriptor are given. */
typedef struct {
  const composite *op;
  sn_tensor *const *inputs; /* no errors; any but the first may be NULL */
  const void *attributes;
  bool for_rule;    /* the op's reverse rule may run */
  tensor_type type; /* of the result, by the shape rule */
  /* Further results, which `compose` and `kernel` may set, for the caller or for the rule. The rule finds them after
   * the inputs, and gets no gradient for them. */
  sn_tensor *more[COMPOSITE_MAX_MORE];
} composite_call;

struct composite {
  const char *name;
  size_t input_count;
  /* Attributes are compared as bytes, so each field is 8 bytes wide. A number that may change from step to step is an
   * input instead; see record_scalar. */
  size_t attribute_size;

  /* The shape rule. */
  tensor_type (*type)(const composite_call *call);
  /* The op in other ops, with autocast off. What it records may depend only on the attributes and the inputs' shapes
   * and dtypes, and it makes no index check, assign or random draw. NULL only if every back end has the kernel. */
  sn_tensor *(*compose)(composite_call *call);
  /* Optional. Lays the inputs out for record_named, and returns NULL if the back end declines. No input is empty. */
  sn_tensor *(*kernel)(composite_call *call);

  struct {
    /* Optional. It does not run for an empty result. Without it, a call that needs a gradient skips the kernel. */
    void (*rule)(rule_step *step);
    unsigned save;                           /* what it always reads, as for record_history */
    unsigned save_for[COMPOSITE_MAX_INPUTS]; /* and what it reads for the gradient of each input */
    /* Each element of the result is one of the first input's, and no other input takes a gradient. See
     * autodiff/composite.c for what that saves. */
    bool picks;
  } reverse;

  /* Optional. The call as one op for sn_capture, which without a name gets the composition. */
  op_description (*describe)(const composite_call *call);
};

/* The result, with its history, in the innermost scope; an error if an input is one. The arguments are trusted. `more`
 * is NULL, or takes COMPOSITE_MAX_MORE further results, which are set unless the result is an error. */
sn_tensor *apply_composite(const composite *op, sn_tensor *const *inputs, const void *attributes, sn_tensor **more);

/* The shape rule of an op whose result is like its first input. */
tensor_type like_first_input(const composite_call *call);
/* A result of zeros, which still reports a bad index behind an input. */
sn_tensor *composite_zeros(const composite_call *call);

#endif
