/* Plans a Fourier transform, and shares its rows among the threads. A plan depends only on the length and the dtype, so
 * the device keeps it for other batches. */
#include "cpu/fft.h"

#include "cpu/device.h"

#include <math.h>

/* Planes that lay a multiple of a page apart would compete for the same lines of the cache. */
enum { PLANES = 4, PAGE = 4096, PLANE_SHIFT = 320 };

typedef struct {
  int64_t length, halved, dtype;
} plan_key;

typedef struct {
  fft_plan plan;
  int64_t bytes;
} cached_plan;

static const fft_loops *loops_for(const backend_device *device, sn_dtype dtype) {
  return dtype == SN_F32 ? ISA_PICK(device->isa, fft_f32) : ISA_PICK(device->isa, fft_f64);
}

/* Fours come first, since they leave the later passes whole vectors. 0 if no factor is small enough. */
static int64_t next_radix(int64_t length) {
  if (length % 4 == 0) return 4;
  for (int64_t radix = 2; radix <= FFT_LARGEST_RADIX; radix++)
    if (length % radix == 0) return radix;
  return 0;
}

static bool has_small_factors(int64_t length) {
  while (next_radix(length)) length /= next_radix(length);
  return length == 1;
}

/* The least multiple of 16 from `least` on with no factors but 2, 3 and 5. */
static int64_t fast_length(int64_t least) {
  int64_t best = INT64_MAX;
  for (int64_t fives = 16; fives < 5 * least; fives *= 5)
    for (int64_t threes = fives; threes < 3 * least; threes *= 3) {
      int64_t length = threes;
      while (length < least) length *= 2;
      best = min_i64(best, length);
    }
  return best;
}

typedef struct {
  cached_plan *made;
  sn_dtype dtype;
} builder;

static bool add_table(const builder *b, fft_table *table, int64_t count) {
  *table = (fft_table){allocate_zeroed(2 * (size_t)count, dtype_size(b->dtype)), count};
  b->made->bytes += 2 * count * (int64_t)dtype_size(b->dtype);
  return table->at != NULL;
}

/* Stores size * e^(-2 pi i steps / period). Whole quarter turns are taken out in integers, which keeps them exact. */
static void put_root(const builder *b, fft_table table, int64_t place, int64_t steps, int64_t period, double size) {
  steps = (steps % period + period) % period;
  int64_t quarters = (8 * steps + period) / (2 * period);
  double angle = M_PI / 2 * (double)(4 * steps - quarters * period) / (double)period;
  double c = size * cos(angle), s = size * sin(angle), turning[] = {c, -s, -c, s};
  for (int64_t part = 0; part < 2; part++) {
    double value = turning[(quarters + part) & 3];
    if (b->dtype == SN_F32)
      ((float *)table.at)[part * table.count + place] = (float)value;
    else
      ((double *)table.at)[part * table.count + place] = value;
  }
}

static bool add_passes(const builder *b) {
  fft_plan *plan = &b->made->plan;
  for (int64_t left = plan->computed; left > 1;) {
    fft_pass *pass = &plan->passes[plan->pass_count++];
    int64_t radix = next_radix(left), groups = left / radix;
    *pass = (fft_pass){.radix = radix, .stride = plan->computed / left, .groups = groups};
    if (!add_table(b, &pass->twiddles, left - groups) || !add_table(b, &pass->roots, radix)) return false;
    for (int64_t k = 0; k < radix; k++) put_root(b, pass->roots, k, k, radix, 1);
    for (int64_t k = 1; k < radix; k++)
      for (int64_t p = 0; p < groups; p++) put_root(b, pass->twiddles, (k - 1) * groups + p, k * p, left, 1);
    left = groups;
  }
  return true;
}

static bool add_convolution(const builder *b, const backend_device *device) {
  fft_plan *plan = &b->made->plan;
  const int64_t n = plan->length, m = plan->computed;
  if (!add_table(b, &plan->chirp, n) || !add_table(b, &plan->filter, m)) return false;
  for (int64_t j = 0; j < n; j++) {
    put_root(b, plan->chirp, j, j * j, 2 * n, 1);
    put_root(b, plan->filter, j, -j * j, 2 * n, 1 / (double)m);
    put_root(b, plan->filter, (m - j) % m, -j * j, 2 * n, 1 / (double)m);
  }
  void *scratch = allocate(PLANES * (size_t)plan->plane, dtype_size(b->dtype));
  if (!scratch) return false;
  loops_for(device, b->dtype)->table(plan, plan->filter, scratch);
  free(scratch);
  return true;
}

static sn_status make_plan(void *device, const void *key, void *entry, int64_t *bytes) {
  const plan_key *wanted = key;
  const builder b = {entry, (sn_dtype)wanted->dtype};
  const int64_t n = wanted->length, size = (int64_t)dtype_size(b.dtype);
  fft_plan *plan = &b.made->plan;
  plan->length = n;
  plan->computed = has_small_factors(n) ? n : fast_length(2 * n - 1);
  plan->plane = (round_up((plan->computed + 1) * size, PAGE) + PLANE_SHIFT) / size;
  if (!add_passes(&b) || (plan->computed != n && !add_convolution(&b, device)) ||
      (wanted->halved && !add_table(&b, &plan->untangling, n + 1)))
    return SN_ERROR_MEMORY;
  for (int64_t k = 0; wanted->halved && k <= n; k++) put_root(&b, plan->untangling, k, k, 2 * n, 1);
  *bytes += b.made->bytes;
  return SN_OK;
}

static void clear_plan(void *entry) {
  fft_plan *plan = &((cached_plan *)entry)->plan;
  for (int i = 0; i < plan->pass_count; i++) {
    free(plan->passes[i].twiddles.at);
    free(plan->passes[i].roots.at);
  }
  free(plan->chirp.at);
  free(plan->filter.at);
  free(plan->untangling.at);
}

static int64_t thread_scratch(const fft_plan *plan, const kernel *job) {
  return PLANES * plan->plane * (int64_t)dtype_size(job->operands[0].dtype);
}

static int threads_of(const backend_device *device, const fft_plan *plan, const kernel *job) {
  int64_t rows = job->operands[0].shape.at[0];
  double work = 4 * (double)rows * (double)plan->computed * (plan->pass_count + 1);
  return rows > 1 ? threads_for(device->threads, work) : 1;
}

static sn_status fft_prepare(backend_device *device, const program *code, const kernel *job, prepared_kernel *made) {
  (void)code;
  static const cache_kind kind = {sizeof(cached_plan), clear_plan, make_plan};
  const fft_attributes *how = &job->attributes.fft;
  const bool halved = how->form != FFT_COMPLEX && how->length % 2 == 0;
  const plan_key key = {halved ? how->length / 2 : how->length, halved, job->operands[0].dtype};
  TRY(cache_acquire(&device->setups, &kind, &key, sizeof key, device, &made->state));
  const cached_plan *found = made->state;
  made->state_bytes = found->bytes;
  made->scratch_bytes = threads_of(device, &found->plan, job) * thread_scratch(&found->plan, job);
  return SN_OK;
}

typedef struct {
  const fft_loops *loops;
  const fft_plan *plan;
  const kernel *job;
  const bindings *bound;
  char *scratch;
} fft_work;

static char *row_of(const fft_work *work, int which, int64_t row) {
  const operand *x = &work->job->operands[which];
  int64_t elements = x->shape.at[1] * (x->shape.count == 3 ? 2 : 1);
  return (char *)operand_address(x, work->bound) + row * elements * (int64_t)dtype_size(x->dtype);
}

static void transform_rows(void *context, int64_t begin, int64_t end, int thread) {
  const fft_work *work = context;
  void *scratch = work->scratch + thread * thread_scratch(work->plan, work->job);
  for (int64_t row = begin; row < end; row++)
    work->loops->row(work->plan, &work->job->attributes.fft, row_of(work, 1, row), row_of(work, 0, row), scratch);
}

static sn_status fft_run(backend_device *device, const kernel *job, void *state, const bindings *bound, void *scratch) {
  fft_work work = {loops_for(device, job->operands[0].dtype), &((const cached_plan *)state)->plan, job, bound, scratch};
  parallel_for(threads_of(device, work.plan, job), job->operands[0].shape.at[0], transform_rows, &work);
  return SN_OK;
}

const kernel_hooks fft_hooks = {.prepare = fft_prepare, .run = fft_run, .discard = cache_release};
