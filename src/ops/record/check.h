/* The frame of a public op, and the checks of its arguments:
 *
 *   sn_tensor *sn_relu(sn_tensor *x) {
 *     op_call call = OP_CALL("relu", x);
 *     if (!op_begin_with_rule(&call) || !check_kind(call.name, sn_dtype_of(x), ON_NUMBER)) return op_failed(&call);
 *     return op_end_with_rule(&call, apply_constant(OP_MAXIMUM, x, 0), RULE_RELU, SAVE_OUTPUT, NULL, 0);
 *   }
 *
 * Between begin and end a scope on the stack owns the temporaries. Every begin, failed or not, needs one end. */
#ifndef SINTER_OPS_CHECK_H
#define SINTER_OPS_CHECK_H

#include "base/memory.h"
#include "ops/record/record.h"

#include <inttypes.h>
#include <sinter/sinter.h>

typedef struct {
  const char *name;
  const char *input_names; /* "a, b", or NULL for a list */
  sn_tensor *const *inputs;
  size_t count;
  size_t required;    /* the inputs after these may be NULL */
  bool takes_encoded; /* they may be complex or fp8; see ops/encoded/encoded.h */
  sn_device *device;  /* the inputs', set by begin */
  sn_scope scope;
} op_call;

#define TENSORS(...) (sn_tensor *const[]){__VA_ARGS__}, sizeof((sn_tensor *const[]){__VA_ARGS__}) / sizeof(sn_tensor *)
/* Initializers. With OP_CALL_OPTIONAL the first `required` inputs must be given. */
#define OP_CALL(op, ...)                                                                                               \
  { op, #__VA_ARGS__, TENSORS(__VA_ARGS__), .required = SIZE_MAX }
#define OP_CALL_OPTIONAL(op, needed, ...)                                                                              \
  { op, #__VA_ARGS__, TENSORS(__VA_ARGS__), .required = (needed) }
#define OP_CALL_LIST(op, list, length)                                                                                 \
  { op, NULL, list, length, .required = SIZE_MAX }

/* False, with the error set, if an input is missing, an error or encoded, or two are on different devices. The op is
 * differentiated through the ops that it calls. */
bool op_begin(op_call *call);
/* The same with gradients off inside, for an op that has a rule of its own or no gradient. */
bool op_begin_with_rule(op_call *call);

/* Each ends the call. `result` may be any handle, an input too; what comes back is fresh and in the caller's scope. If
 * NaN detection is on and the op made one, it is an error that names the op. */
sn_tensor *op_end(op_call *call, sn_tensor *result);
/* Also records a history over the call's inputs. `save` is as for record_history. */
sn_tensor *op_end_with_rule(op_call *call, sn_tensor *result, rule kind, unsigned save, const void *attributes,
                            size_t attribute_size);
/* Returns the thread's last error. */
sn_tensor *op_failed(op_call *call);
#define op_fail(call, status, ...) (error_set(status, __VA_ARGS__), op_failed(call))
/* For an op with a second result, before its end: hands `extra` to the caller's scope through `out` (optional). If
 * `result` or `extra` is an error both become it. Returns `result`. */
sn_tensor *op_also_return(op_call *call, sn_tensor *result, sn_tensor *extra, sn_tensor **out);
/* Ends an op with a list of results, which are handles if `status` is SN_OK. On any failure all become the error. */
sn_status op_end_with_list(op_call *call, sn_status status, sn_tensor **results, size_t count);

/* Each check is false, with an error that names `op`, if it fails. Tensors given to them are neither NULL nor errors.
 */
#define refuse(status, ...) (error_set(status, __VA_ARGS__), false)

/* Make a negative axis count from the end. The second lets rank 0 have the axes 0 and -1, as PyTorch does. */
bool check_axis(const char *op, int *axis, int rank);
bool check_axis_or_scalar(const char *op, int *axis, int rank);
/* A list without repeats, or SN_ALL_AXES. */
bool check_axes(const char *op, const sn_dims *axes, int rank, axis_set *set);
bool check_shape(const char *op, const sn_dims *shape);
bool check_room_for_axis(const char *op, const sn_tensor *x);
/* Refuses the encoded dtypes too. */
bool check_dtype(const char *op, sn_dtype dtype);
bool check_device_dtype(const char *op, const sn_device *device, sn_dtype dtype);
/* The arguments of an op that makes a tensor from nothing. */
bool check_creation(const char *op, const sn_device *device, const sn_dims *shape, sn_dtype dtype);
/* `kinds` is a set of operand_kinds. */
bool check_kind(const char *op, sn_dtype dtype, unsigned kinds);
bool check_float(const char *op, const sn_tensor *x);
/* `what` is the argument's name. */
bool check_integer(const char *op, const char *what, const sn_tensor *x);
bool check_bool(const char *op, const char *what, const sn_tensor *x);
bool check_same_dtype(const char *op, const sn_tensor *a, const sn_tensor *b);
/* The shape and the dtype that the tensors broadcast and promote to. NULLs are skipped. */
bool check_broadcast(const char *op, sn_tensor *const *tensors, size_t count, sn_dims *shape);
bool check_promotion(const char *op, sn_tensor *const *tensors, size_t count, sn_dtype *dtype);
bool check_broadcasts_to(const char *op, const char *what, const sn_tensor *x, const sn_dims *shape);
bool check_zeros(const char *op, const uint64_t *reserved, size_t count);
/* `options` may be NULL. */
#define check_reserved(op, options) (!(options) || check_zeros(op, (options)->reserved, COUNT_OF((options)->reserved)))

/* Whether a float tensor holds a NaN. Evaluates it. */
sn_status find_nan(sn_tensor *x, bool *found);

#endif
