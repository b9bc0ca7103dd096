/* LAPACK prints if an argument is out of range. None can be here: no size is 0, each leading dimension is the number of
 * rows, the sizes fit in 32 bits, and the routines that examine their matrix for NaNs are given finite ones. */
#include "cpu/lapack/routines.h"

#include "base/dtype.h"
#include "base/memory.h"
#include "cpu/lapack/library.h"

#include <math.h>

#define CALL(task, name, ...)                                                                                          \
  (is_wide(task) ? lapack.d##name(LAPACK_COL_MAJOR, __VA_ARGS__) : lapack.s##name(LAPACK_COL_MAJOR, __VA_ARGS__))

static bool is_wide(const matrix_task *task) { return task->job->operands[0].dtype == SN_F64; }
static lapack_int rows_of(const matrix_task *task, int at) { return (lapack_int)task->job->operands[at].shape.at[2]; }
static lapack_int columns_of(const matrix_task *task, int at) {
  return (lapack_int)task->job->operands[at].shape.at[1];
}
static lapack_int shorter_side(const matrix_task *task) {
  return (lapack_int)min_i64(rows_of(task, 0), columns_of(task, 0));
}

/* LAPACK works in place. */
static void *copied(const matrix_task *task, void *to, int from, lapack_int columns) {
  return memcpy(to, task->at[from], (size_t)rows_of(task, from) * (size_t)columns * (is_wide(task) ? 8 : 4));
}
static void *input_copied(const matrix_task *task, void *to) { return copied(task, to, 0, columns_of(task, 0)); }

static void set_flag(void *flag, bool value) { *(int32_t *)flag = value; }

static void solve_triangular(const matrix_task *task) {
  const triangular_attributes *how = &task->job->attributes.triangular;
  const lapack_int n = rows_of(task, 0), columns = columns_of(task, 1);
  void *x = copied(task, task->at[2], 1, columns);
  if (!CALL(task, trtrs, how->upper ? 'U' : 'L', how->transposed ? 'T' : 'N', how->unit_diagonal ? 'U' : 'N', n,
            columns, task->at[0], n, x, n))
    return;
  for (int64_t i = 0; i < (int64_t)n * columns; i++) /* it has left b there */
    if (is_wide(task))
      ((double *)x)[i] = NAN;
    else
      ((float *)x)[i] = NAN;
}

static void factor_lu(const matrix_task *task) {
  const lapack_int m = rows_of(task, 0), *pivots = task->integers;
  void *factors = input_copied(task, task->at[1]);
  (void)CALL(task, getrf, m, columns_of(task, 0), factors, m, task->integers); /* a zero pivot shows in u */
  int32_t *order = task->at[2];
  bool odd = false;
  for (int32_t i = 0; i < m; i++) order[i] = i;
  for (lapack_int i = 0; i < shorter_side(task); i++) {
    /* A search for the largest among NaNs is not trusted to stay in range. */
    const lapack_int other = pivots[i] - 1;
    if (other <= i || other >= m) continue;
    const int32_t moved = order[i];
    order[i] = order[other];
    order[other] = moved;
    odd = !odd;
  }
  set_flag(task->at[3], odd);
}

static void factor_cholesky(const matrix_task *task) {
  const lapack_int n = rows_of(task, 0);
  void *factor = input_copied(task, task->at[1]);
  set_flag(task->at[2], CALL(task, potrf, 'L', n, factor, n));
}

/* With a `work_count` of -1, these four only put the size that they want in `work`. */

static void call_geqrf(const matrix_task *task) {
  const lapack_int m = rows_of(task, 0);
  (void)CALL(task, geqrf, m, columns_of(task, 0), task->at[1], m, task->copy, task->work, (lapack_int)task->work_count);
}

static void call_orgqr(const matrix_task *task) {
  const lapack_int m = rows_of(task, 0);
  (void)CALL(task, orgqr, m, columns_of(task, 2), shorter_side(task), task->at[2], m, task->copy, task->work,
             (lapack_int)task->work_count);
}

static lapack_int call_gesdd(const matrix_task *task) {
  const lapack_int m = rows_of(task, 0), n = columns_of(task, 0);
  const bool vectors = task->job->operand_count > 3,
             square = vectors && columns_of(task, 3) == m && rows_of(task, 4) == n;
  return CALL(task, gesdd,
              !vectors ? 'N'
              : square ? 'A'
                       : 'S',
              m, n, task->copy, m, task->at[1], task->at[3], m, task->at[4], vectors ? rows_of(task, 4) : 1, task->work,
              (lapack_int)task->work_count, task->integers);
}

static lapack_int call_syevd(const matrix_task *task) {
  const lapack_int n = rows_of(task, 0);
  const bool vectors = task->job->operand_count > 3;
  return CALL(task, syevd, vectors ? 'V' : 'N', 'L', n, vectors ? task->at[3] : task->copy, n, task->at[1], task->work,
              (lapack_int)task->work_count, task->integers, (lapack_int)task->integer_count);
}

static void factor_qr(const matrix_task *task) {
  input_copied(task, task->at[1]);
  call_geqrf(task);
  if (!task->at[2]) return;
  copied(task, task->at[2], 1, shorter_side(task));
  call_orgqr(task);
}

void routine_run(const matrix_task *task) {
  switch (task->job->kind) {
  case KERNEL_TRIANGULAR_SOLVE: solve_triangular(task); break;
  case KERNEL_LU: factor_lu(task); break;
  case KERNEL_CHOLESKY: factor_cholesky(task); break;
  case KERNEL_QR: factor_qr(task); break;
  case KERNEL_SVD:
    input_copied(task, task->copy);
    set_flag(task->at[2], call_gesdd(task));
    break;
  default: input_copied(task, task->at[3] ? task->at[3] : task->copy); set_flag(task->at[2], call_syevd(task));
  }
}

/* The answer comes as a float, which may have been rounded down. */
static void note_answer(matrix_task *task, const scalar *answer) {
  const double wanted = is_wide(task) ? answer->f64 : answer->f32 * (1 + 0x1p-22);
  task->work_count = max_i64(task->work_count, (int64_t)fmin(wanted, INT32_MAX));
}

void routine_measure(matrix_task *task) {
  const kernel_kind kind = task->job->kind;
  const int64_t m = rows_of(task, 0), n = columns_of(task, 0), k = shorter_side(task);
  const bool vectors = task->job->operand_count > (kind == KERNEL_QR ? 2 : 3);
  scalar answer = {0};
  lapack_int integers = 0;
  const matrix_task query = {task->job, .work = &answer, .integers = &integers, .work_count = -1, .integer_count = -1};
  if (kind == KERNEL_LU) {
    task->integer_count = k;
  } else if (kind == KERNEL_QR) {
    task->copy_count = k;
    task->work_count = vectors ? max_i64(n, columns_of(task, 2)) : n; /* the least, should an answer overflow */
    call_geqrf(&query);
    note_answer(task, &answer);
    if (vectors) call_orgqr(&query);
  } else if (kind == KERNEL_SVD) {
    task->copy_count = m * n;
    task->integer_count = 8 * k;
    call_gesdd(&query);
  } else if (kind == KERNEL_EIGH) {
    task->copy_count = vectors ? 0 : m * n;
    call_syevd(&query);
    task->integer_count = integers;
  }
  note_answer(task, &answer);
}
