/* Tensors as text, in the style of NumPy. */
#ifndef SINTER_PRINT_H
#define SINTER_PRINT_H

#include <sinter/types.h>
#include <stdio.h>

SN_BEGIN_DECLARATIONS

typedef struct {
  int digits;        /* the most after the point; 0 means 4 */
  int line_width;    /* 0 means 80 */
  int64_t threshold; /* a tensor with more elements shows only the ends of each axis; 0 means 1000 */
  int64_t edge;      /* how many at each end; 0 means 3 */
  uint64_t reserved[4];
} sn_print_options;

/* Evaluates `x` and writes its elements and a newline. Reads only the elements that it shows. */
sn_status sn_print(FILE *file, sn_tensor *x, const sn_print_options *options);

SN_END_DECLARATIONS

#endif
