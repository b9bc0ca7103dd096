/* The kernels of linear algebra; interface/named.h has their operands. The libraries work in place, so each launch
 * first copies its input. Small matrices go to a batched routine where there is one, and the others are one call each.
 */
#include "base/dtype.h"
#include "cuda/solver/library.h"

extern const char solver_cu[];

enum { THREADS = 256, MOST_BLOCKS = 1 << 16, LARGEST_BATCHED = 128, PART_ALIGNMENT = 256 };

/* The parts of the scratch. */
enum { WORK, STATUSES, VECTOR, FIRST_LIST, SECOND_LIST, MATRIX, TURNED_U, TURNED_VH, PART_COUNT };

typedef struct {
  device_function *copy, *list, *order;
  int64_t count, size; /* matrices; the bytes of an element */
  int m, n, k, work_count;
  bool wide, batched;
  int64_t parts[PART_COUNT]; /* offsets */
} prepared_solver;

typedef struct {
  const prepared_solver *plan;
  const launch *at;
  solver_part *part;
} solver_call;

static int rows_of(const kernel *work, int at) { return (int)work->operands[at].shape.at[2]; }
static int columns_of(const kernel *work, int at) { return (int)work->operands[at].shape.at[1]; }
static bool has_vectors(const kernel *work) { return work->operand_count > (work->kind == KERNEL_QR ? 2 : 3); }
static cusolverEigMode_t eigen_mode(const kernel *work) {
  return has_vectors(work) ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
}

static bool supports(backend_device *device, const kernel *work) {
  (void)device, (void)work;
  return solver_is_installed();
}

static sn_status ask_for_work(solver_part *part, const kernel *work, prepared_solver *plan) {
  const int m = plan->m, n = plan->n;
  int *count = &plan->work_count, for_q = 0;
  switch (work->kind) {
  case KERNEL_LU: return SOLVER(part, plan->wide, getrf_bufferSize, m, n, NULL, m, count);
  case KERNEL_CHOLESKY: return SOLVER(part, plan->wide, potrf_bufferSize, CUBLAS_FILL_MODE_LOWER, n, NULL, n, count);
  case KERNEL_QR:
    TRY(SOLVER(part, plan->wide, geqrf_bufferSize, m, n, NULL, m, count));
    if (has_vectors(work))
      TRY(SOLVER(part, plan->wide, orgqr_bufferSize, m, columns_of(work, 2), plan->k, NULL, m, NULL, &for_q));
    if (for_q > *count || for_q < 0) *count = for_q;
    return SN_OK;
  case KERNEL_SVD: return SOLVER(part, plan->wide, gesvd_bufferSize, m > n ? m : n, plan->k, count);
  case KERNEL_EIGH:
    return SOLVER(part, plan->wide, syevd_bufferSize, eigen_mode(work), CUBLAS_FILL_MODE_LOWER, n, NULL, n, NULL,
                  count);
  default: return SN_OK;
  }
}

static int64_t elements_of(const kernel *work, int at) { return (int64_t)rows_of(work, at) * columns_of(work, at); }

/* Returns the bytes of scratch. */
static int64_t place_parts(const kernel *work, prepared_solver *plan) {
  const bool is_svd = work->kind == KERNEL_SVD, turns = is_svd && plan->m < plan->n && has_vectors(work);
  const bool copies = is_svd || (work->kind == KERNEL_EIGH && !has_vectors(work));
  const int64_t list = plan->batched ? plan->count * (int64_t)sizeof(CUdeviceptr) : 0;
  const int64_t bytes[PART_COUNT] = {[WORK] = plan->work_count * plan->size,
                                     [STATUSES] = plan->count * (int64_t)sizeof(int),
                                     [VECTOR] = work->kind == KERNEL_LU ? plan->count * plan->k * (int64_t)sizeof(int)
                                                                        : plan->k * plan->size,
                                     [FIRST_LIST] = list,
                                     [SECOND_LIST] = list,
                                     [MATRIX] = copies ? elements_of(work, 0) * plan->size : 0,
                                     [TURNED_U] = turns ? elements_of(work, 3) * plan->size : 0,
                                     [TURNED_VH] = turns ? elements_of(work, 4) * plan->size : 0};
  int64_t end = 0;
  for (int i = 0; i < PART_COUNT; i++) {
    plan->parts[i] = end;
    end += round_up(bytes[i], PART_ALIGNMENT);
  }
  return end + PART_ALIGNMENT;
}

static sn_status request(preparation *context, const prepared_solver *plan, const char *entry,
                         device_function **function) {
  script source = {0};
  SCRIPT(&source, "typedef %s T;\n%s", plan->wide ? "f64" : "f32", solver_cu);
  return function_request(context, &source, entry, function);
}

/* Nothing that it compiles depends on a size, so this is also the general form. */
static sn_status prepare(preparation *context, const kernel *work, void **state, int64_t *scratch_bytes) {
  const operand *a = &work->operands[0];
  prepared_solver plan = {.count = a->shape.at[0],
                          .size = (int64_t)dtype_size(a->dtype),
                          .m = rows_of(work, 0),
                          .n = columns_of(work, 0),
                          .wide = a->dtype == SN_F64};
  plan.k = plan.m < plan.n ? plan.m : plan.n;
  plan.batched = (work->kind == KERNEL_TRIANGULAR_SOLVE || work->kind == KERNEL_LU || work->kind == KERNEL_CHOLESKY) &&
                 plan.m == plan.n && plan.n <= LARGEST_BATCHED && plan.count > 1;
  solver_part *part = NULL;
  TRY(solver_lock(context->device, &part));
  sn_status status = plan.batched ? SN_OK : ask_for_work(part, work, &plan);
  solver_unlock(part);
  TRY(status);
  if (plan.work_count < 0)
    return fail(SN_ERROR_UNSUPPORTED, "cuda: a matrix of %d x %d is too large for cuSOLVER's %s", plan.m, plan.n,
                kernel_kinds[work->kind].name);
  TRY(request(context, &plan, "copy_matrices", &plan.copy));
  if (plan.batched) TRY(request(context, &plan, "list_matrices", &plan.list));
  if (work->kind == KERNEL_LU) TRY(request(context, &plan, "order_rows", &plan.order));
  *scratch_bytes = place_parts(work, &plan);
  *state = duplicate(&plan, 1, sizeof plan);
  return *state ? SN_OK : SN_ERROR_MEMORY;
}

static void *scratch_part(const solver_call *call, int part) {
  const CUdeviceptr first = (call->at->scratch + PART_ALIGNMENT - 1) / PART_ALIGNMENT * PART_ALIGNMENT;
  return device_pointer(first + (CUdeviceptr)call->plan->parts[part]);
}

/* An operand's part for one matrix of the batch. */
static void *part_for(const solver_call *call, int at, int64_t matrix) {
  const operand *view = &call->at->work->operands[at];
  const int64_t bytes = shape_elements(&view->shape) / view->shape.at[0] * (int64_t)dtype_size(view->dtype);
  return device_pointer(call->at->operands[at] + (CUdeviceptr)(matrix * bytes));
}

static launch_shape covering(int64_t threads) {
  return (launch_shape){.grid = {(unsigned)min_i64(divide_up(threads, THREADS), MOST_BLOCKS)}, .block = {THREADS}};
}

/* As in kernels/solver.cu. */
typedef struct {
  void *to;
  const void *from;
  int64_t count, rows, columns, step, row_step, column_step, given_columns, only_lower;
} copy_orders;

static sn_status copy(const solver_call *call, copy_orders how) {
  const launch_shape shape = covering(how.count * how.rows * how.columns);
  return function_launch(call->plan->copy, call->at, &shape, (void *[]){&how});
}

/* Of dense matrices. */
static copy_orders plain(void *to, const void *from, int64_t count, int64_t rows, int64_t columns) {
  return (copy_orders){to, from, count, rows, columns, rows * columns, 1, rows, columns, false};
}

/* One matrix of `rows` x `columns` from its transpose. */
static copy_orders turned(void *to, const void *from, int64_t rows, int64_t columns) {
  return (copy_orders){to, from, 1, rows, columns, 0, columns, 1, columns, false};
}

static copy_orders whole_operand(const solver_call *call, int to, int from) {
  const kernel *work = call->at->work;
  return plain(part_for(call, to, 0), part_for(call, from, 0), call->plan->count, rows_of(work, from),
               columns_of(work, from));
}

static sn_status list_matrices(const solver_call *call, int list, int at) {
  void *addresses = scratch_part(call, list), *first = part_for(call, at, 0);
  int64_t step = elements_of(call->at->work, at), count = call->plan->count;
  const launch_shape shape = covering(count);
  return function_launch(call->plan->list, call->at, &shape,
                         (void *[]){(void *)&addresses, (void *)&first, &step, &count});
}

/* The matrices that one call takes, from `first` on. A batched routine's count stays within a side of a grid. */
static int matrices_in_call(const prepared_solver *plan, int64_t first) {
  return plan->batched ? (int)min_i64(plan->count - first, UINT16_MAX) : 1;
}

static void *listed_from(const solver_call *call, int list, int64_t first) {
  return (CUdeviceptr *)scratch_part(call, list) + first;
}

static sn_status solve_triangular(const solver_call *call) {
  const prepared_solver *plan = call->plan;
  const triangular_attributes *how = &call->at->work->attributes.triangular;
  const cublasFillMode_t fill = how->upper ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
  const cublasOperation_t turn = how->transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
  const cublasDiagType_t diagonal = how->unit_diagonal ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT;
  const scalar factor = scalar_from_double(1, plan->wide ? SN_F64 : SN_F32);
  const void *one = &factor;
  const int n = plan->n, columns = columns_of(call->at->work, 1);
  TRY(copy(call, whole_operand(call, 2, 1)));
  if (plan->batched) TRY(list_matrices(call, FIRST_LIST, 0));
  if (plan->batched) TRY(list_matrices(call, SECOND_LIST, 2));
  for (int64_t i = 0; i < plan->count; i += matrices_in_call(plan, i))
    TRY(plan->batched ? SOLVER_BLAS(call->part, plan->wide, trsmBatched, CUBLAS_SIDE_LEFT, fill, turn, diagonal, n,
                                    columns, one, listed_from(call, FIRST_LIST, i), n,
                                    listed_from(call, SECOND_LIST, i), n, matrices_in_call(plan, i))
                      : SOLVER_BLAS(call->part, plan->wide, trsm, CUBLAS_SIDE_LEFT, fill, turn, diagonal, n, columns,
                                    one, part_for(call, 0, i), n, part_for(call, 2, i), n));
  return SN_OK;
}

static sn_status factor_lu(const solver_call *call) {
  const prepared_solver *plan = call->plan;
  int *pivots = scratch_part(call, VECTOR), *statuses = scratch_part(call, STATUSES);
  TRY(copy(call, whole_operand(call, 1, 0)));
  if (plan->batched) TRY(list_matrices(call, FIRST_LIST, 1));
  for (int64_t i = 0; i < plan->count; i += matrices_in_call(plan, i))
    TRY(plan->batched ? SOLVER_BLAS(call->part, plan->wide, getrfBatched, plan->n, listed_from(call, FIRST_LIST, i),
                                    plan->n, pivots + i * plan->k, statuses + i, matrices_in_call(plan, i))
                      : SOLVER(call->part, plan->wide, getrf, plan->m, plan->n, part_for(call, 1, i), plan->m,
                               scratch_part(call, WORK), pivots + i * plan->k, statuses + i));
  void *orders = part_for(call, 2, 0), *odd = part_for(call, 3, 0);
  int64_t count = plan->count, rows = plan->m, swaps = plan->k;
  const launch_shape shape = {.grid = {(unsigned)min_i64(count, MOST_BLOCKS)}, .block = {32}};
  return function_launch(plan->order, call->at, &shape,
                         (void *[]){(void *)&orders, (void *)&odd, (void *)&pivots, &count, &rows, &swaps});
}

/* The library uses the other triangle as working memory, so it gets no NaN there. */
static sn_status factor_cholesky(const solver_call *call) {
  const prepared_solver *plan = call->plan;
  copy_orders how = whole_operand(call, 1, 0);
  how.only_lower = true;
  TRY(copy(call, how));
  if (plan->batched) TRY(list_matrices(call, FIRST_LIST, 1));
  for (int64_t i = 0; i < plan->count; i += matrices_in_call(plan, i))
    TRY(plan->batched
            ? SOLVER(call->part, plan->wide, potrfBatched, CUBLAS_FILL_MODE_LOWER, plan->n,
                     listed_from(call, FIRST_LIST, i), plan->n, part_for(call, 2, i), matrices_in_call(plan, i))
            : SOLVER(call->part, plan->wide, potrf, CUBLAS_FILL_MODE_LOWER, plan->n, part_for(call, 1, i), plan->n,
                     scratch_part(call, WORK), plan->work_count, part_for(call, 2, i)));
  return SN_OK;
}

static sn_status factor_qr(const solver_call *call, int64_t i) {
  const prepared_solver *plan = call->plan;
  void *r = part_for(call, 1, i), *scales = scratch_part(call, VECTOR), *work = scratch_part(call, WORK);
  int *status = scratch_part(call, STATUSES);
  TRY(copy(call, plain(r, part_for(call, 0, i), 1, plan->m, plan->n)));
  TRY(SOLVER(call->part, plan->wide, geqrf, plan->m, plan->n, r, plan->m, scales, work, plan->work_count, status));
  if (!has_vectors(call->at->work)) return SN_OK;
  const int columns = columns_of(call->at->work, 2);
  copy_orders reflections = plain(part_for(call, 2, i), r, 1, plan->m, columns);
  reflections.given_columns = plan->k;
  TRY(copy(call, reflections));
  return SOLVER(call->part, plan->wide, orgqr, plan->m, columns, plan->k, reflections.to, plan->m, scales, work,
                plan->work_count, status);
}

/* gesvd takes no wide matrix. The transpose of one has the transposes of vh and u as its own u and vh. */
static sn_status factor_svd(const solver_call *call, int64_t i) {
  const prepared_solver *plan = call->plan;
  const kernel *work = call->at->work;
  const bool turns = plan->m < plan->n, vectors = has_vectors(work);
  const int rows = turns ? plan->n : plan->m, k = plan->k;
  const int left_columns = !vectors ? 0 : turns ? rows_of(work, 4) : columns_of(work, 3);
  const signed char job = (signed char)(!vectors ? 'N' : left_columns > k ? 'A' : 'S');
  void *a = scratch_part(call, MATRIX);
  void *left = !vectors ? NULL : turns ? scratch_part(call, TURNED_VH) : part_for(call, 3, i);
  void *right = !vectors ? NULL : turns ? scratch_part(call, TURNED_U) : part_for(call, 4, i);
  TRY(copy(call, turns ? turned(a, part_for(call, 0, i), rows, k) : plain(a, part_for(call, 0, i), 1, rows, k)));
  TRY(SOLVER(call->part, plan->wide, gesvd, job, job, rows, k, a, rows, part_for(call, 1, i), left, rows, right, k,
             scratch_part(call, WORK), plan->work_count, scratch_part(call, VECTOR), part_for(call, 2, i)));
  if (!turns || !vectors) return SN_OK;
  TRY(copy(call, turned(part_for(call, 3, i), right, k, k)));
  return copy(call, turned(part_for(call, 4, i), left, left_columns, rows));
}

static sn_status factor_eigh(const solver_call *call, int64_t i) {
  const prepared_solver *plan = call->plan;
  const kernel *work = call->at->work;
  void *a = has_vectors(work) ? part_for(call, 3, i) : scratch_part(call, MATRIX);
  TRY(copy(call, plain(a, part_for(call, 0, i), 1, plan->n, plan->n)));
  return SOLVER(call->part, plan->wide, syevd, eigen_mode(work), CUBLAS_FILL_MODE_LOWER, plan->n, a, plan->n,
                part_for(call, 1, i), scratch_part(call, WORK), plan->work_count, part_for(call, 2, i));
}

static sn_status call_library(const solver_call *call) {
  const kernel_kind kind = call->at->work->kind;
  TRY(solver_begin(call->part, call->at->stream));
  if (kind == KERNEL_TRIANGULAR_SOLVE) return solve_triangular(call);
  if (kind == KERNEL_LU) return factor_lu(call);
  if (kind == KERNEL_CHOLESKY) return factor_cholesky(call);
  for (int64_t i = 0; i < call->plan->count; i++)
    TRY((kind == KERNEL_QR ? factor_qr : kind == KERNEL_SVD ? factor_svd : factor_eigh)(call, i));
  return SN_OK;
}

static sn_status launch_solver(void *state, const launch *at) {
  solver_call call = {state, at, NULL};
  TRY(solver_lock(at->device, &call.part));
  sn_status status = solver_end(call.part, at->stream, call_library(&call));
  solver_unlock(call.part);
  return status;
}

extern const runner solver_runner;
const runner solver_runner = {.supports = supports, .prepare = prepare, .launch = launch_solver, .avoids_graphs = true};
