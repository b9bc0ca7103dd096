/* Recording primitives: what the public ops are made of.
 *
 * Each returns a fresh handle with no history, and given an error tensor returns its error. Beyond that they trust
 * their arguments (no NULL, one device, the shapes and dtypes said here), so a public op checks first and names itself.
 * They deal with empty tensors, so no back end sees one, and they evaluate at once in eager mode. */
#ifndef SINTER_OPS_RECORD_H
#define SINTER_OPS_RECORD_H

#include "graph/scope.h"
#include "interface/kernel.h"

/* A constant is part of the plan, and equal ones merge: use it for what the op's formula or shapes fix. A scalar is
 * given at run time: use it for what a caller may change from step to step. Neither takes memory. */
sn_tensor *record_constant(sn_device *device, sn_dims shape, scalar value, sn_dtype dtype);
sn_tensor *record_scalar(sn_device *device, sn_dims shape, scalar value, sn_dtype dtype);
/* Each element's row-major position, as SN_I32 or SN_I64. */
sn_tensor *record_iota(sn_device *device, sn_dims shape, sn_dtype dtype);

/* The inputs broadcast, and their dtypes are as base/operation.h says; unused ones are NULL. Halves and small integers
 * are computed in dtype_for_arithmetic and cast back after each operation. */
sn_tensor *record_operation(operation op, sn_tensor *a, sn_tensor *b, sn_tensor *c);
/* OP_CAST or OP_BITCAST. */
sn_tensor *record_cast(operation op, sn_tensor *x, sn_dtype dtype);

sn_tensor *record_reshape(sn_tensor *x, sn_dims shape);
/* Element i of the result is element offset + sum(i[k] * strides[k]) of x in row-major order. Strides may be zero or
 * negative, and may overlap. */
sn_tensor *record_view(sn_tensor *x, sn_dims shape, sn_dims strides, int64_t offset);
/* `length` elements of an axis. A new `start` needs no new plan; `step` is not 0. */
sn_tensor *record_slice(sn_tensor *x, int axis, int64_t start, int64_t step, int64_t length);
/* x with that slice, of the length that `values` has there, replaced or added to. The other sizes are x's. */
sn_tensor *record_update(sn_tensor *x, int axis, int64_t start, int64_t step, sn_tensor *values, bool add);
sn_tensor *record_concat(sn_tensor *const *parts, size_t count, int axis);

/* Reduced axes stay, with size 1. Any dtype but bool; halves and small integers accumulate in dtype_for_arithmetic and
 * are cast back. `dtype` is x's, or for the arg forms SN_I32 or SN_I64. Reducing nothing gives the identity. */
sn_tensor *record_reduce(reduction kind, sn_tensor *x, axis_set axes, sn_dtype dtype);

/* An index is i32 or i64, has x's rank and must be in range: pass a caller's through record_checked_index. Along each
 * other axis its size is x's or 1. */
sn_tensor *record_gather(sn_tensor *x, int axis, sn_tensor *index);
/* `values` has x's shape but for `axis`, where it has the index's size. */
sn_tensor *record_scatter(sn_tensor *x, int axis, sn_tensor *index, sn_tensor *values, bool add);
/* From any integer dtype to i32 or i64 in [0, size). With `wrap`, negative indices count from the end. An index out of
 * range becomes 0, and whatever depends on the result carries an error that names `op` (a literal), the index and
 * `size`. Costs nothing where the value's `low` and `high` prove it in range. */
sn_tensor *record_checked_index(const char *op, sn_tensor *index, int64_t size, bool wrap);
/* A true scalar that carries an error with `message` unless the bool scalar `condition` is true. */
sn_tensor *record_requirement(sn_tensor *condition, const char *message);
/* States the bounds of an integer result that the caller has just recorded. Returns x. */
sn_tensor *record_bounds(sn_tensor *x, int64_t low, int64_t high);

/* x's value, such that what is computed from it is computed anew, and no earlier than its place in the program. */
sn_tensor *record_barrier(sn_tensor *x);

typedef struct {
  sn_dims shape;
  sn_dtype dtype;
} tensor_type;

static inline tensor_type type_of(const sn_tensor *x) {
  const node *value = tensor_value(x);
  return (tensor_type){value->shape, value->dtype};
}

enum { NAMED_MAX_INPUTS = 13 };

typedef struct {
  kernel_kind kind;
  named_attributes attributes; /* zero where unused */
  sn_tensor *const *inputs;    /* those that are NULL are left out */
  size_t input_count;
  const tensor_type *outputs;
  size_t output_count;
} named_call;

/* A named kernel, none of whose operands is empty. Returns NULL if the device declines. Otherwise it returns the first
 * result and sets `more` to the others; all are errors if an input is. */
sn_tensor *record_named(const named_call *call, sn_tensor **more);
/* Asks the device before the inputs exist, for a call whose inputs take work to make. */
bool device_takes(sn_device *device, const named_call *call, const tensor_type *inputs);
/* A user's kernel, whose operands are neither errors nor empty. The node holds `owner`. */
sn_status record_custom(const named_call *call, shared *owner, bool ordered, sn_tensor **results);

/* What a gradient rule needs. SAVE_OTHERS saves an input only if some other input takes a gradient, as a product does.
 */
enum { SAVE_NOTHING = 0, SAVE_INPUTS = 1, SAVE_OTHERS = 2, SAVE_OUTPUT = 4 };
#define SAVE_INPUT(index) (8U << (index))

/* Gives `result`, a handle that the caller has just made, the history of a differentiable op in place of any it had, if
 * gradients are on, it is a float and an input takes one. Inputs may be NULL. Returns it, or releases it for an error.
 */
sn_tensor *record_history(sn_tensor *result, rule kind, unsigned save, sn_tensor *const *inputs, size_t count,
                          const void *attributes, size_t attribute_size);

#endif
