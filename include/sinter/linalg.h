/* Matrix products. The operands have one dtype, which is not bool, after autocast has had its say. */
#ifndef SINTER_LINALG_H
#define SINTER_LINALG_H

#include <sinter/types.h>

SN_BEGIN_DECLARATIONS

/* [..., m, k] times [..., k, n]; the leading axes broadcast. A vector is a row on the left and a column on the right,
 * and that axis is left out of the result. Transposed views are not copied. */
sn_tensor *sn_matmul(sn_tensor *a, sn_tensor *b);
/* Einstein summation, as in "bij,bjk->bik": letters name axes, "..." stands for the rest, and without "->" the result
 * has the letters that appear once, in alphabetical order. Operands are contracted from left to right. */
sn_tensor *sn_einsum(const char *equation, sn_tensor *const *operands, size_t count);

SN_END_DECLARATIONS

#endif
