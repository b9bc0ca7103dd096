/* The encoded dtypes, complex and fp8, which only handles know of. Such a handle names a node of an ordinary dtype, its
 * *carrier*: floats with a last axis of 2 for the real and imaginary parts, or bytes. So the graph, the planner, the
 * back ends and the gradient rules never meet them, and the gradient of the carrier is PyTorch's complex gradient.
 *
 * op_begin refuses an encoded input. An op that takes one says so in its op_call, and gives only carriers or parts to
 * what it calls. */
#ifndef SINTER_OPS_ENCODED_H
#define SINTER_OPS_ENCODED_H

#include "ops/record/compose.h"

static inline bool is_encoded(const sn_tensor *x) { return tensor_encoding(x) != NOT_ENCODED; }
static inline bool is_complex(const sn_tensor *x) { return is_encoded(x) && dtype_is_complex(tensor_encoding(x)); }
bool any_encoded(sn_tensor *const *tensors, size_t count);

/* op_begin for an op that takes encoded inputs. */
bool op_begin_encoded(op_call *call);
/* False, with the error set, if `x` is encoded. `what` says where it came from. */
bool check_not_encoded(const char *op, const char *what, const sn_tensor *x);
bool check_float_or_complex(const char *op, const sn_tensor *x);
/* check_creation for any dtype. It also gives the type of the carrier. */
bool check_carrier(const char *op, const sn_device *device, const sn_dims *shape, sn_dtype dtype, tensor_type *carrier);

/* These are differentiable, pass errors on, and return `x` itself where there is nothing to do. */

sn_tensor *carrier_of(sn_tensor *x);
/* `x` is a carrier that fits `dtype`, or has that dtype. */
sn_tensor *encoded_as(sn_tensor *x, sn_dtype dtype);
/* as_dtype between any dtypes that the device has, but from complex to real, which is an error. */
sn_tensor *cast_encoded(const char *op, sn_tensor *x, sn_dtype dtype);

typedef struct {
  sn_tensor *real, *imaginary;
} complex_parts;

/* Of a real tensor, they are itself and zeros. */
complex_parts parts_of(sn_tensor *x);
/* The parts broadcast, and become f32 unless they promote to f64. */
sn_tensor *from_parts(const char *op, complex_parts z);
static inline sn_dtype complex_of(sn_dtype real) { return real == SN_F64 ? SN_C128 : SN_C64; }

/* An op that only moves elements, or is linear with real weights, is the same op on each part. */
typedef struct {
  op_call call;
  sn_tensor **parts, *results[2];
  int done, count;
} part_loop;

void part_loop_begin(part_loop *loop, const char *op, sn_tensor *const *inputs, size_t count);
/* Sets `parts` to the next part of each input; false when there are no more. */
bool part_loop_next(part_loop *loop);
sn_tensor *part_loop_end(part_loop *loop);

/* For the top of such an op. If `condition` holds, it returns what `expression` gives for the list PARTS. */
#define RETURN_BY_PARTS(condition, op, list, length, expression)                                                       \
  do {                                                                                                                 \
    if (!(condition)) break;                                                                                           \
    part_loop loop_;                                                                                                   \
    for (part_loop_begin(&loop_, op, list, length); part_loop_next(&loop_); loop_.done++) {                            \
      sn_tensor *const *parts_ = loop_.parts;                                                                          \
      loop_.results[loop_.done] = expression;                                                                          \
    }                                                                                                                  \
    return part_loop_end(&loop_);                                                                                      \
  } while (0)
#define PARTS parts_
#define PART parts_[0]
#define IS_IMAGINARY_PART (loop_.done == 1)
/* The usual cases: one input of any encoded dtype, or of a complex one. */
#define MOVE_BY_PARTS(op, x, expression) RETURN_BY_PARTS(is_encoded(x), op, &(x), 1, expression)
#define COMPUTE_BY_PARTS(op, x, expression) RETURN_BY_PARTS(is_complex(x), op, &(x), 1, expression)

/* complex.c: the public op of this name, where an operand is complex. Each refuses a name that it has no formula for.
 */
sn_tensor *complex_unary(const char *op, sn_tensor *x);
sn_tensor *complex_binary(const char *op, sn_tensor *a, sn_tensor *b);
sn_tensor *complex_with_number(const char *op, sn_tensor *x, double number, bool number_first);

#endif
