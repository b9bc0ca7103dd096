/* The ways in which a quantized weight can be stored. */
#ifndef SINTER_WEIGHT_FORMAT_H
#define SINTER_WEIGHT_FORMAT_H

#include <sinter/types.h>

SN_BEGIN_DECLARATIONS

/* MLX's affine formats are numbered by their bits: 2, 3, 4, 5, 6 and 8. These are the block formats of ggml and GGUF,
 * each numbered SN_GGML_TYPE plus its type in a GGUF file. */
enum {
  SN_GGML_TYPE = 100,
  SN_Q4_0 = 102,
  SN_Q4_1 = 103,
  SN_Q5_0 = 106,
  SN_Q5_1 = 107,
  SN_Q8_0 = 108,
  SN_Q2_K = 110,
  SN_Q3_K = 111,
  SN_Q4_K = 112,
  SN_Q5_K = 113,
  SN_Q6_K = 114
};

typedef struct {
  const char *name; /* such as "Q4_K" or "4 bits"; it is never freed */
  /* A block is that many values in that many bytes. An affine format's scales and biases are not counted. */
  int block_values, block_bytes;
} sn_weight_format_info;

/* Returns all zeros for a number that is no format, and sets no error. */
sn_weight_format_info sn_weight_format_describe(int format);

SN_END_DECLARATIONS

#endif
