/* Exact products of bytes on the vector units.
 *
 * The instructions multiply unsigned bytes by signed ones, four at a time. So `a` is copied as unsigned and `b` is
 * packed as signed, where flipping the top bit of a code and of its zero point keeps their difference. Then
 *
 *   sum (a - a0) (b - b0) = sum a b - a0 sum b - b0 sum (a - a0). */
#ifndef SINTER_CPU_INTEGER_H
#define SINTER_CPU_INTEGER_H

#include "base/memory.h"
#include "cpu/isa.h"
#include "cpu/threads.h"

enum { INTEGER_TASK_ROWS = 96 };

typedef struct {
  const uint8_t *at, *zeros;
  int64_t outer, inner, zero_stride; /* strides: from one row of a or column of b to the next, and along it */
  uint8_t flip;                      /* 0x80 or 0 */
} byte_matrix;

/* A quad is four neighbours along the depth, in one word. The last is filled up with zeros. */
typedef struct {
  int64_t m, n, k, quads;
  byte_matrix a, b;
  uint32_t *rows;   /* [m][quads + 2]: a row's quads, a0, and the sum of a - a0 */
  uint32_t *panels; /* [panel][quads + 1][width]: the quads of `width` columns, and their sums */
  int32_t *out;
} integer_run;

/* Each function is over an integer_run. */
typedef struct {
  int64_t width;
  task_range *copy_rows, *pack_panels;
  task_range *multiply; /* a task is up to INTEGER_TASK_ROWS rows times one panel */
} integer_loops;

/* That of AVX-512 needs VNNI. */
extern const integer_loops ISA_VERSIONS(integer_products);

#endif
