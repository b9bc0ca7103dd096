/* Small arrays on the host, which is where shapes are worked out. These functions give none where they do not apply, as
 * for a tensor or for shapes that do not agree. The op then goes the way of tensors, which also words the error. */
#ifndef SINTER_IMPORT_ONNX_HOST_H
#define SINTER_IMPORT_ONNX_HOST_H

#include "graph/call.h"

/* The op itself, or one that computes on the host when all its inputs are there, and otherwise does as the op does. */
const import_op *with_host_form(import_model *model, const import_op *op);

/* A number or an array of these elements, which are at most HOST_ARRAY_LIMIT. */
import_value host_value(import_call *call, sn_dims shape, sn_dtype dtype, const host_number *numbers);
/* The elements of `x` at offset + index . strides, for each index of the shape. They must all lie within it. */
import_value host_view(import_call *call, const import_value *x, sn_dims shape, sn_dims strides, int64_t offset);
/* The axis counted from 0. One that is out of range fails the call. */
int checked_axis(import_call *call, int64_t axis, int rank);
/* Row-major. */
sn_dims strides_of(sn_dims shape);
/* -1 if that passes 2^62, or a size is negative. */
int64_t element_count(sn_dims shape);
/* Broadcasts `*shape` with `other`, and says whether that can be done. */
bool join_shapes(sn_dims *shape, sn_dims other);

/* As a number of `dtype` would hold it. */
host_number host_round(host_number number, sn_dtype dtype);

import_value host_expand(import_call *call, const import_value *x, sn_dims shape);
import_value host_cast(import_call *call, const import_value *x, sn_dtype dtype);
/* The axis is within the rank. */
import_value host_gather(import_call *call, const import_value *x, int axis, const import_value *indices);
/* Of all the call's inputs. */
import_value host_concat(import_call *call, int axis);

#endif
