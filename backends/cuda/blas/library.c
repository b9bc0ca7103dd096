#include "cuda/blas/library.h"

/* clang-format off */
#define FUNCTIONS(X) \
  X(cublasLtCreate) X(cublasLtDestroy) X(cublasLtGetStatusString) X(cublasLtMatmul) X(cublasLtMatmulAlgoGetHeuristic) \
  X(cublasLtMatmulAlgoCheck) X(cublasLtMatmulAlgoConfigGetAttribute) X(cublasLtGetVersion) \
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

static sn_status create_handle(backend_device *device, void **state) {
  (void)device;
  TRY(library_load(&library));
  cublasLtHandle_t handle = NULL;
  TRY(BLAS(cublasLtCreate, &handle));
  *state = handle;
  return SN_OK;
}

static void destroy_handle(void *handle) { blas.cublasLtDestroy(handle); }

size_t blas_version(void) { return blas.cublasLtGetVersion(); }

static cudaDataType data_type(int64_t dtype) {
  return dtype == SN_F64 ? CUDA_R_64F : dtype == SN_F32 ? CUDA_R_32F : dtype == SN_BF16 ? CUDA_R_16BF : CUDA_R_16F;
}

/* An operand whose rows are dense is, as it lies, its own transpose in column-major. */
blas_layout blas_layout_of(const blas_recipe *recipe, int matrix) {
  const matmul_problem *p = &recipe->problem;
  int64_t rows = matrix == BLAS_FIRST ? p->k : p->m, columns = matrix == BLAS_SECOND ? p->k : p->n;
  matrix_strides strides = matrix == BLAS_FIRST    ? p->b
                           : matrix == BLAS_SECOND ? p->a
                                                   : (matrix_strides){p->m * p->n, p->n, 1};
  bool dense_rows = strides.column == 1 && strides.row >= columns;
  int64_t leading = dense_rows ? strides.row : strides.column, apart = p->batch > 1 ? strides.batch : 0;
  int64_t bits = recipe->alignments[matrix] | (leading | apart) * (int64_t)dtype_size(p->dtype);
  return (blas_layout){
      dense_rows ? columns : rows, dense_rows ? rows : columns, leading, apart, bits & -bits, !dense_rows};
}

static sn_status describe_matrix(blas_product *product, int matrix) {
  const matmul_problem *p = &product->recipe.problem;
  blas_layout lies = blas_layout_of(&product->recipe, matrix);
  cublasLtMatrixLayout_t *layout = &product->layouts[matrix];
  TRY(BLAS(cublasLtMatrixLayoutCreate, layout, data_type(p->dtype), lies.length, lies.lines, lies.leading));
  if (p->batch > 1) {
    TRY(SET(MatrixLayout, *layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, int32_t, (int32_t)p->batch));
    TRY(SET(MatrixLayout, *layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, int64_t, lies.batch_stride));
  }
  if (!lies.transposed) return SN_OK;
  return SET(MatmulDesc, product->description,
             matrix == BLAS_FIRST ? CUBLASLT_MATMUL_DESC_TRANSA : CUBLASLT_MATMUL_DESC_TRANSB, int32_t, CUBLAS_OP_T);
}

static sn_status set_bias(const blas_product *product, CUdeviceptr bias) {
  return SET(MatmulDesc, product->description, CUBLASLT_MATMUL_DESC_BIAS_POINTER, void *, device_pointer(bias));
}

sn_status blas_describe(backend_device *device, const blas_recipe *recipe, blas_product *product) {
  static const device_part part = {create_handle, destroy_handle};
  void *handle = NULL;
  TRY(device_get_part(device, &part, &handle));
  product->handle = handle;
  product->recipe = *recipe;
  bool is_f64 = recipe->problem.dtype == SN_F64;
  cublasComputeType_t compute = is_f64         ? CUBLAS_COMPUTE_64F
                                : recipe->tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32
                                               : CUBLAS_COMPUTE_32F;
  TRY(BLAS(cublasLtMatmulDescCreate, &product->description, compute, is_f64 ? CUDA_R_64F : CUDA_R_32F));
  for (int matrix = 0; matrix < BLAS_MATRICES; matrix++) TRY(describe_matrix(product, matrix));
  if (!recipe->problem.has_bias) return SN_OK;
  TRY(SET(MatmulDesc, product->description, CUBLASLT_MATMUL_DESC_EPILOGUE, uint32_t, CUBLASLT_EPILOGUE_BIAS));
  /* The heuristics read only the alignment from this address. */
  return set_bias(product, (CUdeviceptr)recipe->alignments[BLAS_BIAS]);
}

void blas_clear(blas_product *product) {
  if (product->description) blas.cublasLtMatmulDescDestroy(product->description);
  for (int i = 0; i < BLAS_MATRICES; i++)
    if (product->layouts[i]) blas.cublasLtMatrixLayoutDestroy(product->layouts[i]);
}

static sn_status state_preference(const blas_product *product, int64_t room, cublasLtMatmulPreference_t preference) {
  const blas_recipe *recipe = &product->recipe;
  for (int place = 0; place <= BLAS_MATRICES; place++) /* the result is both C and D */
    TRY(SET(MatmulPreference, preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES + place, uint32_t,
            (uint32_t)blas_layout_of(recipe, (int)min_i64(place, BLAS_RESULT)).alignment));
  /* The other schemes add partial sums in the result's dtype. */
  if (dtype_is_half(recipe->problem.dtype))
    TRY(SET(MatmulPreference, preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, uint32_t,
            CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE));
  if (recipe->problem.has_bias) TRY(set_bias(product, (CUdeviceptr)recipe->alignments[BLAS_BIAS]));
  return SET(MatmulPreference, preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t, (uint64_t)room);
}

sn_status blas_suggest(const blas_product *product, int64_t room, blas_algorithm *algorithms, int *count) {
  int wanted = *count;
  *count = 0;
  cublasLtMatmulPreference_t preference = NULL;
  TRY(BLAS(cublasLtMatmulPreferenceCreate, &preference));
  sn_status status = state_preference(product, room, preference);
  if (status == SN_OK) {
    const cublasLtMatrixLayout_t *layouts = product->layouts;
    cublasStatus_t found = blas.cublasLtMatmulAlgoGetHeuristic(
        product->handle, product->description, layouts[BLAS_FIRST], layouts[BLAS_SECOND], layouts[BLAS_RESULT],
        layouts[BLAS_RESULT], preference, wanted, algorithms, count);
    if (found != CUBLAS_STATUS_SUCCESS) *count = 0;
    if (found != CUBLAS_STATUS_NOT_SUPPORTED) status = check(found, "cublasLtMatmulAlgoGetHeuristic");
  }
  blas.cublasLtMatmulPreferenceDestroy(preference);
  return status;
}

blas_offer blas_offer_of(const blas_product *product, const blas_algorithm *algorithm) {
  int32_t splits = 0;
  size_t written = 0;
  bool whole = blas.cublasLtMatmulAlgoConfigGetAttribute(&algorithm->algo, CUBLASLT_ALGO_CONFIG_SPLITK_NUM, &splits,
                                                         sizeof splits, &written) == CUBLAS_STATUS_SUCCESS &&
               (splits == 0 || splits == 1);
  return (blas_offer){algorithm->algo, whole ? 0 : product->recipe.problem.k};
}

bool blas_adopt(const blas_product *product, const blas_offer *offer, int64_t room, blas_algorithm *adopted) {
  const cublasLtMatrixLayout_t *layouts = product->layouts;
  blas_algorithm checked = {0};
  if (!blas_offer_suits(offer, &product->recipe.problem) ||
      blas.cublasLtMatmulAlgoCheck(product->handle, product->description, layouts[BLAS_FIRST], layouts[BLAS_SECOND],
                                   layouts[BLAS_RESULT], layouts[BLAS_RESULT], &offer->algorithm,
                                   &checked) != CUBLAS_STATUS_SUCCESS ||
      checked.workspaceSize > (size_t)room)
    return false;
  checked.algo = offer->algorithm;
  *adopted = checked;
  return true;
}

sn_status blas_run(const blas_product *product, const blas_algorithm *algorithm, const CUdeviceptr *addresses,
                   CUdeviceptr scratch, CUstream stream) {
  static const float narrow[2] = {0, 1};
  static const double wide[2] = {0, 1};
  const blas_recipe *recipe = &product->recipe;
  const cublasLtMatrixLayout_t *layouts = product->layouts;
  const void *zero = recipe->problem.dtype == SN_F64 ? (const void *)&wide[0] : &narrow[0];
  const void *one = recipe->problem.dtype == SN_F64 ? (const void *)&wide[1] : &narrow[1];
  void *result = device_pointer(addresses[BLAS_RESULT]);
  if (recipe->problem.has_bias) TRY(set_bias(product, addresses[BLAS_BIAS]));
  return BLAS(cublasLtMatmul, product->handle, product->description, one, device_pointer(addresses[BLAS_FIRST]),
              layouts[BLAS_FIRST], device_pointer(addresses[BLAS_SECOND]), layouts[BLAS_SECOND],
              recipe->adds ? one : zero, result, layouts[BLAS_RESULT], result, layouts[BLAS_RESULT], &algorithm->algo,
              algorithm->workspaceSize ? device_pointer(scratch) : NULL, algorithm->workspaceSize, stream);
}
