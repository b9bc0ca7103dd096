/* The table of PyTorch's ops, and what their functions share.
 *
 * A file passes arguments by name and leaves out those that have their defaults. The reader puts them in the order of a
 * row's parameters, so a function takes them by position, and one that was left out is none. A Python number is a host
 * number, a dtype is the number of an sn_dtype, and an op that returns a list has one output for each item. */
#ifndef SINTER_IMPORT_TORCH_TABLE_H
#define SINTER_IMPORT_TORCH_TABLE_H

#include "graph/call.h"

/* Whether an op's result shares memory with its first argument, so that a write to one shows in the other. */
typedef enum {
  COPIES,
  VIEWS_AS_OTHER_DTYPE, /* a write through it is refused */
  VIEWS,
  VIEWS_STORAGE,   /* it reads its argument's memory, so that must be laid out in row-major order */
  VIEWS_ITEMS,     /* each result is a view of that item of its list of tensors */
  VIEWS_IF_NO_SUM, /* einsum: as VIEWS_ITEMS if it has one operand and sums over nothing */
  VIEWS_SLICE,     /* this and those below have quicker ways to write back */
  VIEWS_SELECTED,
  VIEWS_RESHAPED,     /* the same elements in the same order */
  RESHAPES_OR_COPIES, /* as VIEWS_RESHAPED if the strides allow it */
  KEEPS_OR_COPIES,    /* it is its argument, if dtype and strides stay */
  KEEPS_OR_DROPS      /* dropout: it is its argument while it drops nothing, which only a call can tell */
} aten_sharing;

typedef struct {
  import_op op;           /* its name is without "torch.ops.aten."; an in-place form is found from the plain one */
  const char *overloads;  /* with spaces between; NULL is "default" alone */
  const char *parameters; /* with spaces between, and a bar between other names of one; NULL is "self" alone */
  aten_sharing sharing;
  sn_tensor *(*with_number)(sn_tensor *a, double b); /* as op.binary, or an activation with one setting */
  sn_tensor *(*reduction)(sn_tensor *x, sn_dims axes, bool keepdims);
  double fallback; /* the default of that setting */
} aten_op;

/* Each ends with a row that has no name. */
extern const aten_op ATEN_ELEMENTWISE[], ATEN_SHAPE[], ATEN_CREATION[], ATEN_INDEXING[], ATEN_REDUCTIONS[],
    ATEN_NETWORK[], ATEN_SPATIAL[], ATEN_RECURRENT[], ATEN_SIGNAL[], ATEN_LINALG[], ATEN_SYMBOLIC[];

/* The row of a node's target, such as "torch.ops.aten.add_.Tensor" or "_operator.mul", or NULL. */
const aten_op *aten_find(const char *target, bool *in_place);
size_t aten_parameter_count(const aten_op *row);
/* -1 if it has none of that name. */
int aten_parameter_position(const aten_op *row, const char *name);
/* Whether `word` is in a list with spaces between. */
bool aten_is_listed(const char *list, const char *word);

/* For writes in place. (x): each element's row-major position. (base, positions, values): base with those elements
 * replaced. (base, slice's or select's other arguments..., values) likewise. (values, like): in the shape, or the
 * dtype, of like. */
extern const import_op POSITIONS_OP, PUT_OP, PUT_SLICE_OP, PUT_SELECTED_OP, RESHAPE_LIKE_OP, CAST_LIKE_OP, DETACH_OP;
/* (new, old): the new values with the old tensor's place in autograd, as after a write that autograd does not see. */
extern const import_op UNSEEN_WRITE_OP;
/* (shared, dropout's other arguments..., own): `own` if that dropout is on now, and otherwise `shared`. */
extern const import_op UNLESS_DROPPED_OP;
/* (predicate, then, else, operands...) and (condition, body, carried..., others...). */
extern const import_op COND_OP, WHILE_OP;
/* A Python number as the tensor that the caller gets. */
extern const import_op NUMBER_RESULT_OP;

static inline const aten_op *aten_row(const import_call *call) { return (const aten_op *)call->node->op; }
static inline int aten_variant(const import_call *call) { return call->node->op->variant; }
static inline sn_tensor *input_self(import_call *call) { return input_tensor(call, 0); }
static inline bool input_flag(import_call *call, size_t i, bool absent) { return input_integer(call, i, absent) != 0; }
/* Where a Sinter op is to put its second result, or NULL if that is not wanted. */
static inline sn_tensor **second_output(import_call *call) {
  if (!wants_output(call, 1)) return NULL;
  call->outputs[1].kind = VALUE_TENSOR;
  return &call->outputs[1].tensor;
}
/* An axis or a count. One that no int holds stays out of range. */
int input_int(import_call *call, size_t i, int absent);
/* `absent` if it was left out. */
sn_dtype input_dtype(import_call *call, size_t i, sn_dtype absent);
static inline bool is_inexact(sn_dtype dtype) { return sn_dtype_is_float(dtype) || sn_dtype_is_complex(dtype); }
/* PyTorch's default dtype. */
static inline sn_dtype default_float(const import_call *call) { return call_dtype(call, SN_F32); }
/* A tensor, or a Python number as a tensor of rank 0 that promotes with `other` as that number would. */
sn_tensor *input_beside(import_call *call, size_t i, sn_tensor *other);
/* A Python number as `dtype` holds it. An integer wraps around, and a finite number stays finite. */
import_value aten_number_in(import_value v, sn_dtype dtype);
/* A tensor or a number in `dtype`. */
sn_tensor *input_as(import_call *call, size_t i, sn_dtype dtype);
/* An axis of `x` from 0. On failure it is 0. */
int plain_axis(import_call *call, const sn_tensor *x, int axis);
/* Whether an op that was exported with this flag trains now. If the model was exported in evaluation mode all such ops
 * follow the module's mode. Otherwise those that were off are meant to stay off. */
bool aten_trains(const import_call *call, bool exported);
/* The position of a text among `choices`, which have spaces between. None is 0. Any other fails the call. */
int input_choice(import_call *call, size_t i, const char *choices);

#endif
