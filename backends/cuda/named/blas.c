#include "cuda/named/blas.h"

#include "base/setups.h"
#include "cuda/program/tuning.h"

#include <cublasLt.h>

/* clang-format off */
#define FUNCTIONS(X) \
  X(cublasLtCreate) X(cublasLtDestroy) X(cublasLtGetStatusString) X(cublasLtMatmul) X(cublasLtMatmulAlgoGetHeuristic) \
  X(cublasLtMatmulDescCreate) X(cublasLtMatmulDescDestroy) X(cublasLtMatmulDescSetAttribute) \
  X(cublasLtMatrixLayoutCreate) X(cublasLtMatrixLayoutDestroy) X(cublasLtMatrixLayoutSetAttribute) \
  X(cublasLtMatmulPreferenceCreate) X(cublasLtMatmulPreferenceDestroy) X(cublasLtMatmulPreferenceSetAttribute)
/* clang-format on */

typedef struct {
  FUNCTIONS(LIBRARY_FIELD)
} blas_functions;
static blas_functions blas;

#define X(name) LIBRARY_SYMBOL(blas_functions, name)
static const library_symbol symbols[] = {FUNCTIONS(X)};
#undef X

static shared_library library = {
    .file = "libcublasLt.so.13", .symbols = symbols, .symbol_count = COUNT_OF(symbols), .table = &blas};

static sn_status check(cublasStatus_t status, const char *call) {
  if (status == CUBLAS_STATUS_SUCCESS) return SN_OK;
  return fail(status == CUBLAS_STATUS_ALLOC_FAILED ? SN_ERROR_MEMORY : SN_ERROR_BACKEND, "cuda: %s: %s", call,
              blas.cublasLtGetStatusString(status));
}

#define BLAS(name, ...) check(blas.name(__VA_ARGS__), #name)
#define SET(kind, object, attribute, type, value)                                                                      \
  BLAS(cublasLt##kind##SetAttribute, object, attribute, (const void *)(__typeof__(type)[]){value}, sizeof(type))

typedef struct {
  backend_device *device;
  cublasLtHandle_t handle;
  setup_cache setups;
} blas_part;

static sn_status create_part(backend_device *device, void **state) {
  TRY(library_load(&library));
  blas_part *part = allocate_zeroed(1, sizeof *part);
  if (!part) return SN_ERROR_MEMORY;
  part->device = device;
  part->setups.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  sn_status status = BLAS(cublasLtCreate, &part->handle);
  if (status == SN_OK)
    *state = part;
  else
    free(part);
  return status;
}

static void destroy_part(void *state) {
  blas_part *part = state;
  setup_cache_clear(&part->setups);
  blas.cublasLtDestroy(part->handle);
  free(part);
}

/* cuBLASLt is column-major, so it computes the transposed result as b^T a^T: its first matrix is the operand b. */
enum { FIRST, SECOND, RESULT, BIAS, MATRIX_COUNT = BIAS };

enum { MOST_SCRATCH_BYTES = 32 << 20, COUNTER_BYTES = 256 };

typedef struct {
  matmul_problem problem;
  int64_t alignments[4], tf32, adds, tuned;
} blas_key;

struct blas_work {
  cublasLtHandle_t handle;
  cublasLtMatmulDesc_t description;
  cublasLtMatrixLayout_t layouts[MATRIX_COUNT];
  cublasLtMatmulPreference_t preference;
  cublasLtMatmulHeuristicResult_t algorithms[2 * MOST_CANDIDATES];
  candidates choice;
  bool has_bias, adds, is_f64;
  int64_t scratch_bytes;
};

static cudaDataType data_type(int64_t dtype) {
  return dtype == SN_F64 ? CUDA_R_64F : dtype == SN_F32 ? CUDA_R_32F : dtype == SN_BF16 ? CUDA_R_16BF : CUDA_R_16F;
}

/* Of a `rows` by `columns` operand. One whose rows are dense is, as it lies, its own transpose in column-major. */
static sn_status describe_matrix(const blas_key *key, blas_work *work, int which, int64_t rows, int64_t columns,
                                 matrix_strides strides) {
  const matmul_problem *p = &key->problem;
  bool dense_rows = strides.column == 1 && strides.row >= columns;
  int64_t leading = dense_rows ? strides.row : strides.column, size = (int64_t)dtype_size(p->dtype);
  cublasLtMatrixLayout_t *layout = &work->layouts[which];
  TRY(BLAS(cublasLtMatrixLayoutCreate, layout, data_type(p->dtype), dense_rows ? columns : rows,
           dense_rows ? rows : columns, leading));
  if (p->batch > 1) {
    TRY(SET(MatrixLayout, *layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, int32_t, (int32_t)p->batch));
    TRY(SET(MatrixLayout, *layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, int64_t, strides.batch));
  }
  if (!dense_rows)
    TRY(SET(MatmulDesc, work->description, which == FIRST ? CUBLASLT_MATMUL_DESC_TRANSA : CUBLASLT_MATMUL_DESC_TRANSB,
            int32_t, CUBLAS_OP_T));
  int64_t bits = key->alignments[which] | leading * size | (p->batch > 1 ? strides.batch * size : 0);
  uint32_t alignment = (uint32_t)(bits & -bits);
  if (which == RESULT)
    TRY(SET(MatmulPreference, work->preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, uint32_t, alignment));
  return SET(MatmulPreference, work->preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES + which, uint32_t,
             alignment);
}

static sn_status set_bias(blas_work *work, CUdeviceptr bias) {
  return SET(MatmulDesc, work->description, CUBLASLT_MATMUL_DESC_BIAS_POINTER, void *, device_pointer(bias));
}

static sn_status describe(const blas_key *key, blas_work *work) {
  const matmul_problem *p = &key->problem;
  cublasComputeType_t compute = work->is_f64 ? CUBLAS_COMPUTE_64F
                                : key->tf32  ? CUBLAS_COMPUTE_32F_FAST_TF32
                                             : CUBLAS_COMPUTE_32F;
  TRY(BLAS(cublasLtMatmulDescCreate, &work->description, compute, work->is_f64 ? CUDA_R_64F : CUDA_R_32F));
  TRY(BLAS(cublasLtMatmulPreferenceCreate, &work->preference));
  TRY(describe_matrix(key, work, FIRST, p->k, p->n, p->b));
  TRY(describe_matrix(key, work, SECOND, p->m, p->k, p->a));
  TRY(describe_matrix(key, work, RESULT, p->m, p->n, (matrix_strides){p->m * p->n, p->n, 1}));
  if (p->has_bias) {
    TRY(SET(MatmulDesc, work->description, CUBLASLT_MATMUL_DESC_EPILOGUE, uint32_t, CUBLASLT_EPILOGUE_BIAS));
    /* The heuristics read only the alignment from this address. */
    TRY(set_bias(work, (CUdeviceptr)key->alignments[BIAS]));
  }
  /* The other schemes add partial sums in the result's dtype. */
  if (dtype_is_half(p->dtype))
    TRY(SET(MatmulPreference, work->preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, uint32_t,
            CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE));
  return SN_OK;
}

/* Adds up to `wanted` candidates that need no more than that much scratch. */
static sn_status add_candidates(blas_work *work, uint64_t scratch_bytes, int wanted) {
  TRY(SET(MatmulPreference, work->preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t, scratch_bytes));
  int found = 0;
  cublasLtMatmulHeuristicResult_t results[MOST_CANDIDATES];
  cublasStatus_t status = blas.cublasLtMatmulAlgoGetHeuristic(
      work->handle, work->description, work->layouts[FIRST], work->layouts[SECOND], work->layouts[RESULT],
      work->layouts[RESULT], work->preference, wanted, results, &found);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED) return SN_OK;
  TRY(check(status, "cublasLtMatmulAlgoGetHeuristic"));
  for (int i = 0; i < found; i++) {
    if (scratch_bytes && work->choice.count && results[i].workspaceSize <= COUNTER_BYTES) continue;
    work->algorithms[work->choice.count++] = results[i];
    work->scratch_bytes = max_i64(work->scratch_bytes, (int64_t)results[i].workspaceSize);
  }
  return SN_OK;
}

static sn_status make_work(void *context, const void *untyped_key, void *setup) {
  blas_part *part = context;
  const blas_key *key = untyped_key;
  blas_work *work = setup;
  part->device->library_setups++;
  work->handle = part->handle;
  work->has_bias = key->problem.has_bias;
  work->adds = key->adds;
  work->is_f64 = key->problem.dtype == SN_F64;
  TRY(describe(key, work));
  /* Given scratch, most kernels hand out their tiles through a counter there. Clearing it is a node of its own in a
   * graph, and a wait on both sides of it. */
  if (key->tuned) TRY(add_candidates(work, 0, MOST_CANDIDATES));
  return add_candidates(work, MOST_SCRATCH_BYTES, key->tuned ? MOST_CANDIDATES : 1);
}

static void clear_work(void *setup) {
  blas_work *work = setup;
  if (work->preference) blas.cublasLtMatmulPreferenceDestroy(work->preference);
  if (work->description) blas.cublasLtMatmulDescDestroy(work->description);
  for (int i = 0; i < MATRIX_COUNT; i++)
    if (work->layouts[i]) blas.cublasLtMatrixLayoutDestroy(work->layouts[i]);
}

sn_status blas_find(const preparation *context, const kernel *named, const matmul_problem *problem, blas_work **work) {
  static const device_part part_kind = {create_part, destroy_part};
  static const setup_kind kind = {sizeof(blas_key), sizeof(blas_work), make_work, clear_work};
  const program *code = context->code;
  const int places[4] = {[FIRST] = 1, [SECOND] = 0, [RESULT] = named->operand_count - 1, [BIAS] = 2};
  blas_key key = {.problem = *problem,
                  .tf32 = problem->dtype == SN_F32 && program_has_option(code, SN_OPTION_TF32_MATMUL),
                  .adds = named->operand_count == 4 && !problem->has_bias};
  key.tuned = !key.adds && tuning_wanted(code, matmul_work(problem)); /* timing would add it many times */
  for (int i = 0; i < 4; i++) key.alignments[i] = operand_alignment(code, &named->operands[places[i]]);
  void *part = NULL, *setup = NULL;
  TRY(device_get_part(context->device, &part_kind, &part));
  TRY(setup_acquire(&((blas_part *)part)->setups, &kind, &key, part, &setup));
  if (((blas_work *)setup)->choice.count > 0)
    *work = setup;
  else
    setup_release(setup);
  return SN_OK;
}

int64_t blas_scratch_bytes(const blas_work *work) { return work->scratch_bytes; }

static sn_status launch_candidate(void *setup, int candidate, const launch *at) {
  static const float narrow[2] = {0, 1};
  static const double wide[2] = {0, 1};
  blas_work *work = setup;
  const void *zero = work->is_f64 ? (const void *)&wide[0] : &narrow[0];
  const void *one = work->is_f64 ? (const void *)&wide[1] : &narrow[1];
  void *result = device_pointer(at->operands[work->has_bias || work->adds ? 3 : 2]);
  const cublasLtMatmulHeuristicResult_t *algorithm = &work->algorithms[candidate];
  return BLAS(cublasLtMatmul, work->handle, work->description, one, device_pointer(at->operands[1]),
              work->layouts[FIRST], device_pointer(at->operands[0]), work->layouts[SECOND], work->adds ? one : zero,
              result, work->layouts[RESULT], result, work->layouts[RESULT], &algorithm->algo,
              algorithm->workspaceSize ? device_pointer(at->scratch) : NULL, algorithm->workspaceSize, at->stream);
}

sn_status blas_launch(blas_work *work, const launch *at) {
  if (work->has_bias) TRY(set_bias(work, at->operands[2]));
  return launch_fastest(&work->choice, launch_candidate, work, at);
}
