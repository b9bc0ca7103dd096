/* A graph of MLX's ops as plain data. The C files write it, and bridge.cpp hands it to MLX. */
#ifndef SINTER_MLX_GRAPH_H
#define SINTER_MLX_GRAPH_H

#include "interface/kernel.h"

typedef struct {
  int rank;
  int64_t sizes[KERNEL_MAX_AXES];
} box;

static inline int64_t box_elements(const box *shape) {
  int64_t count = 1;
  for (int axis = 0; axis < shape->rank; axis++) count *= shape->sizes[axis];
  return count;
}

/* Each is one call of MLX, with MLX's meaning. The first three are the graph's inputs. */
typedef enum {
  STEP_MEMORY,      /* a flat array at the byte numbers[0] of the slot `variant` */
  STEP_CONSTANT,    /* `value` */
  STEP_SCALAR,      /* the run's scalars[variant] */
  STEP_ARANGE,      /* 0, 1, 2, ... */
  STEP_OPERATION,   /* MLX's nearest to the operation `variant`: div and fmod round down, and there is no random */
  STEP_REDUCE,      /* sum, prod, max or min, as `variant` says, over the axes in the list */
  STEP_SCAN,        /* the same along axis 1; numbers: reverse, exclusive */
  STEP_ARGSORT,     /* along the last axis */
  STEP_RESHAPE,     /* to `shape` */
  STEP_BROADCAST,   /* to `shape` */
  STEP_TRANSPOSE,   /* the list has the axes */
  STEP_FLIP,        /* the list has the axes */
  STEP_STRIDED,     /* a view of a contiguous array; the list has the strides, and value.i64 the offset */
  STEP_PAD,         /* zeros at the end of axis 1 */
  STEP_CONTIGUOUS,  /* row-major */
  STEP_TAKE,        /* flat array, positions */
  STEP_SCATTER_ADD, /* flat array, positions [n], values [n, 1]; on MLX's CPU device if `variant` is set */
  STEP_MATMUL,      /* a, b, optional bias */
  STEP_CONV,        /* x, weight; the list has a value of each conv_setting for each spatial axis; `variant` groups */
  STEP_QUANTIZED,   /* x, codes, scales, biases, optional experts; numbers: transposed, group size, bits */
  STEP_ATTENTION,   /* q, k, v, optional mask and sinks; causal if `variant` is set; value.f64 is the scale */
  STEP_NORM,        /* x, optional weight and bias; centered if `variant` is set; value.f64 is epsilon */
  STEP_ROPE,        /* x, offsets, periods; interleaved if `variant` is set; numbers: width; value.f64 is the scale */
} step_kind;

typedef enum {
  CONV_STRIDE,
  CONV_PADDING_BEFORE,
  CONV_PADDING_AFTER,
  CONV_WEIGHT_DILATION,
  CONV_INPUT_DILATION,
  CONV_SETTING_COUNT
} conv_setting;

/* Arguments are the numbers of earlier steps. Step 0 stands for an absent one. */
enum { NO_STEP = 0, STEP_MAX_ARGUMENTS = 5, STEP_MAX_NUMBERS = 3 * CONV_SETTING_COUNT };

typedef struct {
  step_kind kind;
  int variant;
  sn_dtype dtype;
  box shape;
  int arguments[STEP_MAX_ARGUMENTS];
  int list_length; /* of `numbers`, where they are a list */
  int64_t numbers[STEP_MAX_NUMBERS];
  scalar value;
} step;

typedef struct {
  const step *steps;
  size_t step_count;
  const int *results; /* contiguous steps */
  size_t result_count;
} graph;

#endif
