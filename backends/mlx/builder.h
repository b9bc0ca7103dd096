/* Writes the steps of a graph. A value is the number of its step, and values broadcast as MLX's arrays do.
 *
 * After a failure every function gives NO_STEP, which is safe to pass on, so only the caller at the top checks. */
#ifndef SINTER_MLX_BUILDER_H
#define SINTER_MLX_BUILDER_H

#include "base/memory.h"
#include "graph.h"

typedef struct {
  ARRAY(step) steps;
  sn_status status;
  bool on_gpu, deterministic;
} builder;

#define BOX(...) ((box){(int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), {__VA_ARGS__}})

/* Starts an empty graph. The steps of the one before are now the caller's. */
sn_status builder_start(builder *b);
int emit(builder *b, step made);

static inline sn_dtype dtype_of(const builder *b, int x) { return b->steps.at[x].dtype; }
static inline box shape_of(const builder *b, int x) { return b->steps.at[x].shape; }
box box_of(const sn_dims *shape);
/* With size 1 on those axes. */
box box_without(box shape, axis_set axes);
void box_strides(const box *shape, int64_t *strides);

int constant(builder *b, scalar value, sn_dtype dtype);
int number_like(builder *b, int x, double value);
/* offset + sum(i[k] * strides[k]), with size 1 where a stride is 0. */
int positions(builder *b, const box *shape, const int64_t *strides, int64_t offset, sn_dtype dtype);

/* MLX's own operations, with MLX's results. */
int unary(builder *b, operation op, int x);
int binary(builder *b, operation op, int x, int y);
int with_number(builder *b, operation op, int x, double y);
int choose(builder *b, int condition, int x, int y);
int converted(builder *b, int x, sn_dtype dtype);
int bits_as(builder *b, int x, sn_dtype dtype);
int reduced(builder *b, reduction kind, int x, axis_set axes);

int reshaped(builder *b, int x, box shape);
int broadcast(builder *b, int x, box shape);
/* Axis k of the result is axis order[k] of x. */
int transposed(builder *b, int x, const int *order);
int swapped(builder *b, int x, int first, int second);
int flipped(builder *b, int x, axis_set axes);
int contiguous(builder *b, int x);
/* A view of the contiguous x, with size 1 where a stride is 0. Strides may be negative. */
int strided(builder *b, int x, box shape, const int64_t *strides, int64_t offset);

/* Sinter's operations and reductions, with the results that base/operation.h promises. */
int cast(builder *b, int x, sn_dtype dtype);
int compute(builder *b, operation op, sn_dtype dtype, int x, int y, int z);
/* x stands for its broadcast to `shape`. */
int reduce(builder *b, reduction kind, sn_dtype dtype, int x, const box *shape, axis_set axes);

/* The integers with the width of a float of 4 or 8 bytes. */
static inline sn_dtype signed_for(sn_dtype dtype) { return dtype_size(dtype) == 8 ? SN_I64 : SN_I32; }
static inline sn_dtype unsigned_for(sn_dtype dtype) { return dtype_size(dtype) == 8 ? SN_U64 : SN_U32; }

#endif
