/* A function's ops as a list, for exporters and other tools that must see what it computes. docs/transforms.md lists
 * the ops and their attributes. Later releases may add ops, so refuse a name that you do not know. */
#ifndef SINTER_CAPTURE_H
#define SINTER_CAPTURE_H

#include <sinter/compile.h>
#include <sinter/dict.h>

SN_BEGIN_DECLARATIONS

typedef struct sn_capture sn_capture;

/* In a list of inputs: an optional one that is absent. */
#define SN_NO_INPUT SIZE_MAX

typedef struct {
  const char *name;
  sn_dims whole; /* its whole numbers, or none if it is `real` */
  double real;
} sn_attribute;

/* An op has one result. */
typedef struct {
  const char *name;  /* such as "input", "data", "add" or "conv" */
  const char *label; /* which data or which kernel it is, or NULL */
  sn_dims shape;
  sn_dtype dtype;
  size_t input_count, attribute_count;
  const size_t *inputs; /* the places of earlier ops */
  const sn_attribute *attributes;
  sn_tensor *value; /* the result, or NULL if it depends on the function's inputs */
} sn_captured_op;

/* Calls `function` once, with gradients and autocast off, on stand-ins with the shapes and dtypes of `inputs`. As under
 * sn_vmap it cannot read their data or assign. The list begins with the inputs, has only the ops that the outputs need,
 * and leaves out the checks of indices. A tensor from outside the function is "data", whose label is its name in
 * `names` (optional). The capture is the caller's to release. NULL on failure. */
sn_capture *sn_capture_new(sn_traced_function *function, void *context, sn_tensor *const *inputs, size_t count,
                           size_t output_count, const sn_dict *names);
/* NULL is fine. */
void sn_capture_release(sn_capture *capture);

/* The `*count` ops in order, and the places of the function's outputs among them. All that they point to is borrowed
 * from the capture. NULL on failure. */
const sn_captured_op *sn_capture_ops(const sn_capture *capture, size_t *count);
const size_t *sn_capture_outputs(const sn_capture *capture);

SN_END_DECLARATIONS

#endif
