/* LAPACKE's functions, in f32 and f64. The library is opened on first use. Its `_work` forms, given matrices by
 * columns, go straight to LAPACK and allocate nothing. */
#ifndef SINTER_CPU_LAPACK_LIBRARY_H
#define SINTER_CPU_LAPACK_LIBRARY_H

#include <lapacke.h>
#include <stdbool.h>

#define LAPACK_ROUTINES(X) X(trtrs) X(getrf) X(potrf) X(geqrf) X(orgqr) X(gesdd) X(syevd)

typedef struct {
#define X(name)                                                                                                        \
  __typeof__(LAPACKE_s##name##_work) *s##name;                                                                         \
  __typeof__(LAPACKE_d##name##_work) *d##name;
  LAPACK_ROUTINES(X)
#undef X
} lapack_library;

/* Filled once lapack_open has given true. */
extern lapack_library lapack;
bool lapack_open(void);

#endif
