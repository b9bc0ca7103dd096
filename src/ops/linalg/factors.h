/* What the ops of linear algebra share. Inside them every matrix has rank 3, [count, rows, columns].
 *
 * A kernel factors the matrix once, and records no history. What is computed from the factors is then a composite op
 * whose inputs are the matrix, which only takes the gradient, and the factors, which take none. So a backward pass of
 * any order reuses the factors. */
#ifndef SINTER_OPS_FACTORS_H
#define SINTER_OPS_FACTORS_H

#include "ops/elementwise/formula.h"
#include "ops/record/composite.h"

enum { MAX_FACTORS = 3 };

/* The first input of a call. */
typedef struct {
  const char *op;
  sn_tensor *a;
  sn_dims batch;
  int64_t count, rows, columns, shorter;
  sn_dtype dtype;
  bool under_autocast; /* the caller is */
} matrices;

typedef enum { ANY_SHAPE, SQUARE } matrix_shape;

/* Begins the call, checks its first input, and turns autocast off. */
bool begin_matrices(op_call *call, matrix_shape needed, matrices *m);
/* That a kernel takes an operand of this shape. */
bool check_matrix_size(const matrices *m, kernel_kind kind, const sn_dims *shape);
/* The last of an op's checks: that the device has the kernels. */
bool check_solver(const matrices *m);
/* Gives a result its batch axes back. NULL stays NULL. */
sn_tensor *unstacked(const matrices *m, sn_tensor *x);
/* Ends the call with up to two further results, each of which may be NULL if its pointer is. All are unstacked. */
sn_tensor *end_with_factors(op_call *call, const matrices *m, sn_tensor *result, sn_tensor *second,
                            sn_tensor **second_out, sn_tensor *third, sn_tensor **third_out);
sn_tensor *fail_with_factors(op_call *call, sn_tensor **second_out, sn_tensor **third_out);

static inline tensor_type matrix_type(const matrices *m, int64_t rows, int64_t columns) {
  return (tensor_type){SN_DIMS(m->count, rows, columns), m->dtype};
}
static inline tensor_type flag_type(const matrices *m) { return (tensor_type){SN_DIMS(m->count), SN_I32}; }

/* Records a kernel on `a`, which is like m->a, and sets every result. Here matrices have their own shapes, not the
 * kernel's. The factors of an empty matrix are identities, and its flags are 0. */
void record_factors(const matrices *m, kernel_kind kind, sn_tensor *a, const tensor_type *types, size_t count,
                    sn_tensor **results);
/* Makes the tensors that are not NULL depend on a check that all of `condition` is true. */
void require_of_factors(const matrices *m, sn_tensor *condition, const char *problem, sn_tensor **factors,
                        size_t count);

/* Factors that are themselves results. Each gets a history of its own, so one that is not used costs nothing in the
 * backward pass, and cannot spoil it: eigenvalues have a gradient even where their vectors have none. The rule gives
 * the matrix the share of factor `which_factor(step)`. */
#define FACTORIZATION(text, gradient)                                                                                  \
  {                                                                                                                    \
    .name = (text), .input_count = 1 + MAX_FACTORS, .attribute_size = sizeof(int64_t), .type = type_of_factor,         \
    .compose = pass_factor_on, .reverse = {                                                                            \
      (gradient),                                                                                                      \
      SAVE_INPUTS                                                                                                      \
    }                                                                                                                  \
  }
tensor_type type_of_factor(const composite_call *call);
sn_tensor *pass_factor_on(composite_call *call);
/* Replaces each float among the factors with a handle that has such a history, if `a` takes a gradient. */
void track_factors(const composite *op, sn_tensor *a, sn_tensor *factors[MAX_FACTORS]);
/* For the rule: the factors, which can be differentiated in turn. */
void saved_factors(const rule_step *step, sn_tensor *factors[MAX_FACTORS]);
static inline int64_t which_factor(const rule_step *step) { return *(const int64_t *)step->attributes; }
static inline bool takes_gradient(const matrices *m) { return sn_grad_enabled() && sn_requires_grad(m->a); }

/* Short forms, which are differentiable. */

static inline sn_tensor *transposed(sn_tensor *x) { return sn_transpose(x, -2, -1); }
static inline sn_tensor *diagonal_of(sn_tensor *x) { return sn_diagonal(x, 1, 2, 0); }
/* Vectors [count, size], to scale a matrix's columns or its rows. */
static inline sn_tensor *as_row(sn_tensor *x) { return sn_unsqueeze(x, 1); }
static inline sn_tensor *as_column(sn_tensor *x) { return sn_unsqueeze(x, 2); }
/* The symmetric matrix with x's lower triangle. */
static inline sn_tensor *mirrored(sn_tensor *x) { return sn_add(sn_tril(x, 0), transposed(sn_tril(x, -1))); }
/* [count, rows, columns], with the device, dtype and count of `x`. */
sn_tensor *identity_like(sn_tensor *x, int64_t rows, int64_t columns);
/* A bool matrix that is true on the diagonal of x's. */
sn_tensor *on_diagonal_of(sn_tensor *x);
static inline double epsilon_of(sn_dtype dtype) { return dtype == SN_F64 ? 0x1p-52 : 0x1p-23; }

/* triangular.c: the x with a x = b, with no check of the diagonal. Differentiable. */
sn_tensor *solve_triangle(sn_tensor *a, sn_tensor *b, triangular_attributes how);
/* spectral.c: these factors, with no history. Without `vectors` the last two are NULL. */
enum { SVD_S, SVD_U, SVD_VH };
void record_svd(const matrices *m, bool vectors, bool full, sn_tensor *factors[MAX_FACTORS]);

#endif
