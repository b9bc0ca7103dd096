/* Tensors: data in and out, properties and evaluation. Ops record; reading evaluates. Host data is row-major. */
#ifndef SINTER_TENSOR_H
#define SINTER_TENSOR_H

#include <sinter/types.h>
#include <stdio.h>

SN_BEGIN_DECLARATIONS

/* SN_OK, or the error that `x` carries, which also becomes sn_last_error(). Evaluates nothing. */
sn_status sn_check(const sn_tensor *x);
/* An error tensor, for ops written outside the library. The arguments may include sn_last_error(). */
sn_tensor *sn_error(sn_status status, const char *format, ...) SN_PRINTF(2, 3);
/* An error tensor of this thread's last error, to pass on the failure of a call that gives a status or NULL. */
sn_tensor *sn_last_error_tensor(void);

/* `x`, made to depend on a check that every element of the bool `condition` is true. It reads nothing. A failed check
 * is treated as an index out of range is, and reported as SN_ERROR_INDEX with `message`. */
sn_tensor *sn_require(sn_tensor *x, sn_tensor *condition, const char *message);
/* A bool scalar: whether any of the tensors, one or more, depends on a failed check. It depends on those checks itself,
 * so it is for ops and kernels to use: reading it reports the failure. */
sn_tensor *sn_any_failed(sn_tensor *const *tensors, size_t count);

/* Of an error tensor or NULL these give SN_SCALAR, 0, SN_F32 and NULL. */
sn_dims sn_shape(const sn_tensor *x);
int sn_rank(const sn_tensor *x);
int64_t sn_element_count(const sn_tensor *x);
int64_t sn_size(const sn_tensor *x, int axis); /* negative axes count from the end; 0 if there is no such axis */
sn_dtype sn_dtype_of(const sn_tensor *x);
sn_device *sn_device_of(const sn_tensor *x); /* borrowed: valid while `x` is */

/* Copies `data`, which may be NULL if the shape is empty. */
sn_tensor *sn_from_data(sn_device *device, const void *data, sn_dims shape, sn_dtype dtype);
/* Uses `memory`, an address on `device` aligned to the element size, without a copy. Sinter never writes to it, and the
 * caller leaves it unchanged until `release` (optional) is called with `context`: once, on any thread, also on failure.
 */
sn_tensor *sn_wrap(sn_device *device, const void *memory, sn_dims shape, sn_dtype dtype, void (*release)(void *context),
                   void *context);
/* Evaluates `x`, waits, and lends its row-major storage: `*memory` is an address on its device that stays valid and
 * unchanged until the returned handle, which is kept, is released. */
sn_tensor *sn_export(sn_tensor *x, const void **memory);

/* Computes the tensors together, with this thread's pending assigns. May return before the device has finished. */
sn_status sn_eval(sn_tensor *const *tensors, size_t count);
/* Evaluates, waits and converts to `dtype`. `count` must be the number of elements. A complex tensor is read only as a
 * complex dtype. */
sn_status sn_read(sn_tensor *x, void *out, size_t count, sn_dtype dtype);
/* Reads a tensor of one element. */
sn_status sn_item(sn_tensor *x, double *out);

/* A read that does not stall the device: begin it, do other work, then end it. */
typedef struct sn_reading sn_reading;
/* Evaluates `x`, unless that is done, and starts to copy it to the host. NULL on failure. */
sn_reading *sn_read_begin(sn_tensor *x);
/* Whether sn_read_end would return without waiting. */
bool sn_read_ready(sn_reading *reading);
/* Waits, then does as sn_read, but converts neither to nor from fp8, nor from real to complex. Frees `reading` whatever
 * the outcome; with `out` NULL it does only that. */
sn_status sn_read_end(sn_reading *reading, void *out, size_t count, sn_dtype dtype);

/* Write Graphviz DOT: the pending ops behind the tensors, or the kernels they fuse into. Neither evaluates anything. */
sn_status sn_write_graph_dot(FILE *file, sn_tensor *const *tensors, size_t count);
sn_status sn_write_plan_dot(FILE *file, sn_tensor *const *tensors, size_t count);

SN_END_DECLARATIONS

#endif
