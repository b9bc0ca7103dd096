/* Matrix products and linear algebra. A product's operands have one dtype, which is not bool, after autocast has had
 * its say.
 *
 * The other functions take f32 or f64 matrices in the last two axes, after any batch axes; autocast raises halves to
 * f32. Below, `a` is [..., m, n], and k is the smaller of m and n. Each pointer for a further result may be NULL, and
 * on failure gets the error too. A device that has no library for them gives SN_ERROR_UNSUPPORTED. An error that
 * depends on the values, such as a singular matrix, is reported later as SN_ERROR_INDEX, as by sn_require. */
#ifndef SINTER_LINALG_H
#define SINTER_LINALG_H

#include <sinter/types.h>

/* For sn_pinv and sn_lstsq: the dtype's epsilon times the larger of m and n. */
#define SN_DEFAULT_CUTOFF (-1.0)

SN_BEGIN_DECLARATIONS

/* [..., m, k] times [..., k, n]; the leading axes broadcast. A vector is a row on the left and a column on the right,
 * and that axis is left out of the result. Transposed views are not copied. */
sn_tensor *sn_matmul(sn_tensor *a, sn_tensor *b);
/* Multiplies runs of rows by matrices of their own, as the experts of a mixture do: the first sizes[0] rows of x
 * [rows, k] by weights[0] of [groups, k, n], the next sizes[1] by weights[1], and so on. Returns floats [rows, n].
 * `sizes` is integers [groups]. They stay on the device, so other sizes need no new plan. If one is negative or they do
 * not add up to the rows, that is an SN_ERROR_INDEX when the result is read. */
sn_tensor *sn_grouped_matmul(sn_tensor *x, sn_tensor *weights, sn_tensor *sizes);
/* (a - a_zero) times (b - b_zero), exactly, for `a` and `b` of SN_U8 or SN_I8 with shapes as for sn_matmul. Returns
 * SN_I32, which wraps around if a sum outgrows it. Each zero point is NULL, for 0, or has its operand's dtype and
 * broadcasts to it: `a_zero` with size 1 on the last axis, and `b_zero` with size 1 on the one before. */
sn_tensor *sn_integer_matmul(sn_tensor *a, sn_tensor *b, sn_tensor *a_zero, sn_tensor *b_zero);
/* Einstein summation, as in "bij,bjk->bik": letters name axes, "..." stands for the rest, and without "->" the result
 * has the letters that appear once, in alphabetical order. Operands are contracted from left to right. */
sn_tensor *sn_einsum(const char *equation, sn_tensor *const *operands, size_t count);

/* The x with a x = b, for a square `a`. `b` is [..., n, columns], and the batch axes broadcast. A `b` of shape [n], or
 * of a's shape less its last axis, holds vectors, and so does x. An exactly singular matrix is an error. */
sn_tensor *sn_solve(sn_tensor *a, sn_tensor *b);
/* The same for the lower or upper triangle of `a`; the rest is not read, nor is the diagonal with `unit_diagonal`. Only
 * a `b` of rank 1 is a vector. A zero on the diagonal is an error. */
sn_tensor *sn_solve_triangular(sn_tensor *a, sn_tensor *b, bool upper, bool unit_diagonal);
/* The inverse of each square matrix. An exactly singular one is an error. */
sn_tensor *sn_inverse(sn_tensor *a);
/* The determinant of each square matrix, with the shape of the batch axes. */
sn_tensor *sn_det(sn_tensor *a);
/* The logarithm of its absolute value, which does not overflow, and in `sign` its sign. For a singular matrix they are
 * -infinity and 0. */
sn_tensor *sn_slogdet(sn_tensor *a, sn_tensor **sign);

/* a = p l u, with partial pivoting. Returns the upper triangular u [..., k, n]; p [..., m, m] is a permutation, and
 * l [..., m, k] is lower triangular with ones on its diagonal. A singular matrix is no error. */
sn_tensor *sn_lu(sn_tensor *a, sn_tensor **p, sn_tensor **l);
/* The lower triangular l with a = l l^T, or with `upper` its transpose. It reads that triangle of a symmetric `a`. A
 * matrix that is not positive definite is an error. */
sn_tensor *sn_cholesky(sn_tensor *a, bool upper);
/* a = q r. Returns the upper triangular r [..., k, n]; q [..., m, k] has orthonormal columns. With `complete`, m takes
 * the place of k, and there is no gradient if m > n. */
sn_tensor *sn_qr(sn_tensor *a, bool complete, sn_tensor **q);
/* a = u diag(s) vh. Returns the singular values s [..., k], largest first; u is [..., m, k] and vh [..., k, n]. With
 * `full` both are square, and the further vectors pass on no gradient. It is faster if both pointers are NULL. A NaN or
 * an infinity in `a` is an error. */
sn_tensor *sn_svd(sn_tensor *a, bool full, sn_tensor **u, sn_tensor **vh);
/* The eigenvalues [..., n] of a symmetric matrix, smallest first, from its lower or upper triangle. The columns of
 * `vectors` [..., n, n] are the eigenvectors; it is faster without them. A NaN or an infinity is an error. */
sn_tensor *sn_eigh(sn_tensor *a, bool upper, sn_tensor **vectors);

/* The shortest x [..., n, columns] of those that minimize the norm of a x - b, for an `a` of any rank and a `b` as for
 * sn_solve. Singular values up to `cutoff` times the largest count as 0; pass SN_DEFAULT_CUTOFF unless you know better.
 * A NaN or an infinity in `a` is an error. */
sn_tensor *sn_lstsq(sn_tensor *a, sn_tensor *b, double cutoff);
/* The pseudo-inverse [..., n, m], with `cutoff` and errors as for sn_lstsq. */
sn_tensor *sn_pinv(sn_tensor *a, double cutoff);

SN_END_DECLARATIONS

#endif
