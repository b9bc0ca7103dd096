#include "cuda/blas/rehearsal.h"

/* Sizes keep their remainders by RESIDUE, so that the alignments stay. Two results of f64 fit in RESULT_BYTES. */
enum { SIDE = 128, RESIDUE = 16, INPUT_BYTES = 3 << 20, RESULT_BYTES = 512 << 10, SCRATCH_BYTES = 4 << 20 };

/* Its memory holds the inputs, the result and the scratch. What is in them does not matter. It is kept with the
 * functions, since freeing it waits for the device, as unloading those does. */
typedef struct {
  backend_device *device;
  pthread_mutex_t lock; /* keeps the launches of one product together */
  CUstream stream;
  CUdeviceptr memory;
} stage;

static sn_status make_stage(void *device, const void *key, void *entry, int64_t *bytes) {
  (void)key;
  stage *made = entry;
  *made = (stage){.device = device, .lock = PTHREAD_MUTEX_INITIALIZER};
  *bytes = INPUT_BYTES + RESULT_BYTES + SCRATCH_BYTES;
  TRY(DRIVER(cuStreamCreate, &made->stream, CU_STREAM_NON_BLOCKING));
  return DRIVER(cuMemAlloc, &made->memory, (size_t)*bytes);
}

static void clear_stage(void *entry) {
  stage *old = entry;
  if (!old->stream) return;
  driver.cuStreamSynchronize(old->stream);
  driver.cuStreamDestroy(old->stream);
  device_free(old->device, old->memory);
}

static int64_t shrink(int64_t size) { return size > SIDE ? SIDE + size % RESIDUE : size; }

/* Lays out one or two matrices of that size as `lies` does. False if they would not fit. */
static bool shrink_strides(blas_layout lies, int64_t rows, int64_t columns, int64_t dtype, matrix_strides *strides) {
  int64_t leading = round_up(lies.transposed ? rows : columns, RESIDUE) + lies.leading % RESIDUE;
  int64_t span = round_up(leading * (lies.transposed ? columns : rows), RESIDUE);
  int64_t apart = lies.batch_stride ? span + lies.batch_stride % RESIDUE : 0;
  *strides = lies.transposed ? (matrix_strides){apart, 1, leading} : (matrix_strides){apart, leading, 1};
  return (apart + span + RESIDUE) * (int64_t)dtype_size(dtype) <= INPUT_BYTES;
}

void blas_rehearse(backend_device *device, const blas_recipe *recipe, const blas_offer *offer) {
  static const cache_kind kind = {sizeof(stage), clear_stage, make_stage};
  blas_recipe small = *recipe;
  matmul_problem *p = &small.problem;
  p->batch = min_i64(p->batch, 2), p->m = shrink(p->m), p->n = shrink(p->n);
  if (!offer->depth) p->k = shrink(p->k);
  if (!shrink_strides(blas_layout_of(recipe, BLAS_SECOND), p->m, p->k, p->dtype, &p->a) ||
      !shrink_strides(blas_layout_of(recipe, BLAS_FIRST), p->k, p->n, p->dtype, &p->b))
    return;
  blas_product product = {0};
  blas_algorithm adopted;
  void *found = NULL;
  if (blas_describe(device, &small, &product) == SN_OK && blas_adopt(&product, offer, SCRATCH_BYTES, &adopted) &&
      cache_acquire(&device->functions, &kind, "", 0, device, &found) == SN_OK) {
    stage *place = found;
    CUdeviceptr addresses[BLAS_OPERANDS];
    for (int i = 0; i < BLAS_OPERANDS; i++)
      addresses[i] = place->memory + (i == BLAS_RESULT ? INPUT_BYTES : 0) + recipe->alignments[i] % 16;
    pthread_mutex_lock(&place->lock);
    (void)blas_run(&product, &adopted, addresses, place->memory + INPUT_BYTES + RESULT_BYTES, place->stream);
    pthread_mutex_unlock(&place->lock);
  }
  cache_release(found);
  blas_clear(&product);
}
