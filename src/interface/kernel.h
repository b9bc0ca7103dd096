/* The description of one kernel: what the planner hands to a back end. No size in it is zero. */
#ifndef SINTER_INTERFACE_KERNEL_H
#define SINTER_INTERFACE_KERNEL_H

#include "base/operation.h"
#include "base/shape.h"
#include "interface/named.h"

enum {
  KERNEL_MAX_AXES = 12,
  KERNEL_MAX_OPERANDS = 32,
  KERNEL_MAX_INSTRUCTIONS = 320,
  KERNEL_MAX_REDUCTIONS = 8,
  KERNEL_MAX_STORED_SUMS = 4,
  NO_SLOT = -1,
  NO_ARGUMENT = -1
};

/* A strided view of memory. Element (i0, i1, ...) is at byte offset + dtype_size * sum(i[k] * strides[k]) of its slot.
 */
typedef struct {
  int32_t slot;
  sn_dtype dtype;
  int64_t offset;
  int64_t strides[KERNEL_MAX_AXES]; /* in elements; may be zero or negative */
  int64_t index_stride;             /* for a load or store with an index: the elements that one step of it moves */
  int64_t begin, end;               /* it touches no byte of the slot outside this range */
  bool written;
  bool transient; /* a temporary that only these joined kernels touch, so it need never be stored */
  sn_dims shape;  /* in a named kernel; in a fused one the kernel's axes serve for all operands */
} operand;

/* Whether both are views of one value, or of values that take turns in one place. */
static inline bool operands_share_memory(const operand *a, const operand *b) {
  return a->slot != NO_SLOT && a->slot == b->slot && a->begin < b->end && b->begin < a->end;
}

typedef enum {
  INSTRUCTION_CONSTANT,  /* `value` */
  INSTRUCTION_SCALAR,    /* the run's scalars[source] */
  INSTRUCTION_POSITION,  /* offset + sum(i[k] * strides[k]) of operands[source], which has no slot; i32 or i64 */
  INSTRUCTION_LOAD,      /* from operands[source]; arguments[0] is an index or NO_ARGUMENT */
  INSTRUCTION_COMPUTE,   /* the operation `op` of the arguments */
  INSTRUCTION_REDUCE,    /* the reduction `op` of arguments[0] over all the reduced axes */
  INSTRUCTION_STORE,     /* arguments[1] to operands[source]; arguments[0] is an index or NO_ARGUMENT */
  INSTRUCTION_STORE_ADD, /* the same, added to what is there; on bool the sum is "or" */
  INSTRUCTION_STORE_SUM  /* the f32 arguments[1], summed over all the rows, to operands[source] */
} instruction_kind;

/* Arguments are the numbers of earlier instructions, and the stores come last.
 *
 * Loads, stores, constants, scalars, casts and bit casts take any dtype. Other arithmetic and the reductions are only
 * in the dtypes of dtype_for_arithmetic, and no reduction is of bool: the planner adds the casts. An index is i32 or
 * i64 and is in range. An arg reduction gives, as i32 or i64, the row-major position among the reduced axes. */
typedef struct {
  instruction_kind kind;
  int op;
  sn_dtype dtype; /* of the result, or of what is stored */
  int arguments[3];
  int source;
  scalar value;
  axis_set varies; /* the axes along which the result, or for a store the address or the value, may change */
  int stage;       /* the longest chain of reductions that it needs, itself included */
} instruction;

static inline bool instruction_stores(const instruction *step) { return step->kind >= INSTRUCTION_STORE; }

/* Whether `source` is the number of an operand. */
static inline bool instruction_has_operand(const instruction *step) {
  return step->kind == INSTRUCTION_POSITION || step->kind == INSTRUCTION_LOAD || instruction_stores(step);
}

/* A program that runs at every point of a box. Axes are in the memory order of the largest stores or, failing those, of
 * what is reduced; none has size 1. Neighbours that every operand allows to merge are merged, unless that is only by
 * the chance of one shape. The rank may be 0.
 *
 * A reduction's result holds for its whole row (the points that differ only along reduced axes), and later instructions
 * may combine it with values that vary along the row, as softmax does. So a row takes one pass for each stage, and a
 * back end may keep or recompute earlier values as it likes. A store with no index has stride 0 on all the reduced axes
 * or on none, and on no other axis.
 *
 * A sum over the rows lets the pass that makes a norm's input gradient make its parameters' gradients too. It comes
 * only in a kernel whose reduced axes are its last, and only to a back end that asks for it. Its strides are 0 on all
 * the other axes, and on those alone.
 *
 * Only a kernel without reductions stores with an index or adds. Its points may then meet at one address, but only
 * points that differ along axes where the store's stride is 0. Taking those in order is deterministic.
 *
 * A store of the highest stage that varies along every axis may overwrite memory that the kernel loads. Each point then
 * loads its own address, and must do so first. */
typedef struct {
  int rank;
  int64_t sizes[KERNEL_MAX_AXES];
  axis_set reduced;
  int stage_count; /* one more than the highest stage */
  int instruction_count;
  const instruction *instructions;
} fused_kernel;

typedef struct {
  kernel_kind kind;
  int operand_count; /* a named kernel has its inputs, then its outputs, which overlap no input */
  const operand *operands;
  fused_kernel fused;          /* for KERNEL_FUSED */
  named_attributes attributes; /* for the others */
  /* If not 0, the back end asked to run this many kernels, from this one on, as one. None of them writes memory that an
   * earlier one of them touches, except that a point may store where it has loaded a transient value. Running them one
   * by one is right too. */
  size_t joined;
  /* If not 0, the kernel this many places earlier differs from this one only in where its operands lie, as the same
   * kernel of two layers does. So what was prepared for that one serves for this, as long as it holds no slot, offset,
   * `begin` or `end`. Their operands have the same offsets modulo 16, slots of the same alignment that are written or
   * not alike, and share memory among themselves in the same way. Where kernels are joined, all of this holds for the
   * two runs as wholes. The earlier kernel has no twin itself. */
  size_t twin;
} kernel;

static inline size_t kernel_span(const kernel *first) { return first->joined ? first->joined : 1; }

#endif
