/* The primitives. Every op is a composition of these; base/operation.h and interface/named.h list the arithmetic. */
#ifndef SINTER_GRAPH_PRIMITIVE_H
#define SINTER_GRAPH_PRIMITIVE_H

#include <stdint.h>

/*   primitive    inputs              words                 result
 *   buffer                                                 evaluated data
 *   constant                         bits                  one value everywhere, fixed in the plan
 *   scalar                                                 one value everywhere, given at run time
 *   iota                                                   each element's row-major position
 *   elementwise  1 to 3              operation             the inputs broadcast
 *   view         x                   offset, strides...    strided over x's row-major elements; no words for a reshape
 *   slice        x                   axis, step            from a start given at run time
 *   reduce       x                   reduction, axes       reduced axes stay, with size 1
 *   gather       x, index            axis                  index has x's rank and broadcasts along the other axes
 *   scatter      x, index, values    axis, add             x with values written or added; index broadcasts to values
 *   update       x, values           axis, add, step       the same for a slice whose start is given at run time
 *   concat       parts...            axis
 *   named        inputs...           see below             one output, or the bytes of several
 *   part         named               byte offset           one of several outputs
 *   call         arguments...        a subgraph's serial   the result that it `keeps`, if there is only one
 *   result       call                which                 one of several results
 *   barrier      x                                         x, but never taken for the same value as x
 *   assign       new, old[, fault]                         new, in old's storage if it can be; old if fault is nonzero
 *
 * A named node's words are its kernel kind, its number of attribute words, those words and, if it has several outputs,
 * for each its dtype, byte offset, rank and sizes. An ordered user's kernel may have one input more than it declares:
 * the ordered node before it. */
#define PRIMITIVES(X)                                                                                                  \
  X(BUFFER, buffer)                                                                                                    \
  X(CONSTANT, constant)                                                                                                \
  X(SCALAR, scalar)                                                                                                    \
  X(IOTA, iota)                                                                                                        \
  X(ELEMENTWISE, elementwise)                                                                                          \
  X(VIEW, view)                                                                                                        \
  X(SLICE, slice)                                                                                                      \
  X(REDUCE, reduce)                                                                                                    \
  X(GATHER, gather)                                                                                                    \
  X(SCATTER, scatter)                                                                                                  \
  X(UPDATE, update)                                                                                                    \
  X(CONCAT, concat)                                                                                                    \
  X(NAMED, named)                                                                                                      \
  X(PART, part)                                                                                                        \
  X(CALL, call)                                                                                                        \
  X(RESULT, result)                                                                                                    \
  X(BARRIER, barrier)                                                                                                  \
  X(ASSIGN, assign)

typedef enum {
#define X(name, text) PRIM_##name,
  PRIMITIVES(X)
#undef X
      PRIMITIVE_COUNT
} primitive;

extern const char *const primitive_names[PRIMITIVE_COUNT];

/* A permutation of axes from outermost to innermost in memory. Nibble i holds (the axis at place i) xor i, so that
 * row-major is 0 at every rank. */
typedef uint32_t axis_order;

enum { ROW_MAJOR = 0 };

static inline int order_axis(axis_order order, int place) { return (int)(order >> (4 * place) & 15U) ^ place; }
static inline axis_order order_entry(int place, int axis) { return (axis_order)(axis ^ place) << (4 * place); }

#endif
