/* What the families of tensor ops share: dtypes, axes and attributes. */
#ifndef SINTER_IMPORT_ONNX_OPS_SUPPORT_H
#define SINTER_IMPORT_ONNX_OPS_SUPPORT_H

#include "onnx/structure/host.h"
#include "onnx/table.h"

#include <math.h>

/* The most that a stride, a pad or a count of heads may be, so that products of them with sizes cannot overflow. */
enum { SETTING_LIMIT = 1 << 24 };

#define END_OF_TABLE                                                                                                   \
  {                                                                                                                    \
    .op = {.name = NULL }                                                                                              \
  }

extern const onnx_op ONNX_ELEMENTWISE[], ONNX_ACTIVATIONS[], ONNX_REDUCTIONS[], ONNX_INDEXING[], ONNX_REARRANGING[],
    ONNX_PRODUCTS[], ONNX_CONVOLUTIONS[], ONNX_POOLING[], ONNX_NORMS[], ONNX_RESIZING[], ONNX_VISION[],
    ONNX_ATTENTION[], ONNX_RECURRENT[], ONNX_LOSSES[], ONNX_QUANTIZED[], ONNX_SIGNALS[], ONNX_RANDOM[];
/* The domain com.microsoft, which ONNX Runtime's optimizers and quantizers write. */
extern const onnx_op ONNX_RUNTIME_LAYERS[], ONNX_RUNTIME_ATTENTION[], ONNX_RUNTIME_QUANTIZED[];

static inline bool is_float(const sn_tensor *x) { return sn_dtype_is_float(sn_dtype_of(x)); }
static inline bool is_half(const sn_tensor *x) { return sn_dtype_of(x) == SN_F16 || sn_dtype_of(x) == SN_BF16; }
/* A half as f32, so that a formula of several steps rounds once. Anything else, NULL too, as it is. */
static inline sn_tensor *widened(sn_tensor *x) { return x && is_half(x) ? sn_cast(x, SN_F32) : x; }
static inline sn_tensor *cast_like(sn_tensor *y, sn_tensor *x) { return sn_cast(y, sn_dtype_of(x)); }
static inline int variant_of(const import_call *call) { return call->node->op->variant; }
static inline bool has_attribute(const import_call *call, const char *name) {
  return call_attribute(call, name)->kind != VALUE_NONE;
}
static inline bool attribute_flag(import_call *call, const char *name, bool absent) {
  return attribute_integer(call, name, absent) != 0;
}

/* 0, 1, ... count - 1 as SN_I64. */
sn_tensor *positions(import_call *call, int64_t count);
/* A vector as a view of `rank` axes, along `axis` of which it runs. */
sn_tensor *along_axis(sn_tensor *vector, int axis, int rank);
/* first, first + 1, ... end - 1. */
sn_dims axes_between(int first, int end);
/* The part of a list from `first` on. */
sn_dims dims_from(sn_dims dims, int first);

/* As sn_log_softmax, but with the relative precision that ONNX asks for where a probability is close to 1. */
sn_tensor *precise_log_softmax(sn_tensor *x, int axis);

/* These fail the call, and then give 0, `least` or SN_F32. */

/* The attribute "axis" of input 0, as checked_axis gives it. */
int attribute_axis(import_call *call, int64_t absent);
/* An integer from `least` to SETTING_LIMIT. One that is required has an `absent` below `least`. */
int64_t attribute_count(import_call *call, const char *name, int64_t absent, int64_t least);
/* Which of the `choices`, with spaces between, a text is. The first is the default. */
int attribute_choice(import_call *call, const char *name, const char *choices);
sn_dtype attribute_dtype(import_call *call, const char *name, sn_dtype absent);
/* Fails the call unless `x` has from `least` to `most` axes, and says whether it still is sound. */
bool require_rank(import_call *call, sn_tensor *x, const char *name, int least, int most);

/* For `prepare`: an attribute of a node. */
int64_t node_integer(const import_model *model, const import_node *node, const char *name, int64_t absent);
/* Refuses the node if it uses an input or an output of the sets, which have bit 0 for the first, or if one of the
 * integer attributes in `flags`, which ends with NULL, is set. */
void refuse_extras(import_model *model, const import_node *node, unsigned inputs, unsigned outputs,
                   const char *const *flags);

/* Whether a dropout or a batch norm trains at this call, given whether the file has it train. It heeds the module's
 * mode, but one that was frozen in a model that was exported for training stays frozen. */
bool trains(const import_call *call, bool in_file);

#endif
