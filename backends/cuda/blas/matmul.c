/* Which algorithm a product gets. Products of one layout form a family, and those of a family whose sizes are close
 * form a bucket, which has one algorithm: the library's first guess, until a program is tuned. Asking for that guess
 * and loading its kernel can take long, so the first product of a bucket borrows the algorithm of a bucket nearby, and
 * the background does both. Loading holds a lock of the driver's that stops every launch for some milliseconds, so the
 * background spends little of the time on it, and a bucket may go on borrowing for a while. */
#include "cuda/blas/matmul.h"

#include "base/clock.h"
#include "cuda/blas/rehearsal.h"
#include "cuda/device/background.h"

#include <math.h>

enum {
  LARGE_SCRATCH_BYTES = 32 << 20, /* for products that are worth tuning */
  SMALL_SCRATCH_BYTES = 1 << 20,
  COUNTER_BYTES = 256,
  DESCRIPTOR_BYTES = 1 << 10,
  BUCKET_BITS =
      4, /* the leading bits of a size that tell buckets apart, so there are eight from a size to its double */
  MOST_MEMBERS = 256,
  LOADING_PAUSE = 49 /* times as long as the last load took */
};

enum { BATCH, ROWS, COLUMNS, DEPTH, SIZES };

/* Multiplications, times how far off the lender's sizes are. Past this, borrowing may cost more than waiting. */
static const double MOST_BORROWED_WORK = 0x1p36;
/* No kernel of the same layer is slower than the best by more than this factor. */
static const double MOST_SLOWDOWN = 4;

typedef struct {
  int64_t dtype, has_bias, tf32, adds, batched, bias_alignment;
  struct {
    int64_t transposed, alignment, length_alignment;
    int64_t reach; /* how many times it passes 2^31 bytes, since a kernel may count them or its elements in 32 bits */
  } matrices[BLAS_MATRICES];
} family_key;

typedef struct {
  family_key family;
  int64_t sizes[SIZES];
  int64_t room;
  int64_t exact; /* with SN_OPTION_DETERMINISTIC the sizes are not rounded, since the bits must not depend on history */
} bucket_key;

typedef struct {
  int64_t sizes[SIZES];
  blas_offer offer;
} member;

/* The latest buckets whose kernels are loaded. */
typedef struct {
  size_t count;
  member members[MOST_MEMBERS];
} family;

typedef enum { UNKNOWN, GUESSED, TUNED } knowledge;

typedef struct {
  blas_recipe first;
  knowledge known;
  blas_offer offer;
  atomic_bool ordered; /* from the background */
} bucket;

/* Guards what is in families and buckets. It is only held to copy and compare. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

struct blas_work {
  blas_product product;
  blas_algorithm algorithm;
  bucket *choice;
  knowledge known, wanted;
};

static const cache_kind family_kind = {sizeof(family), NULL, NULL}, bucket_kind = {sizeof(bucket), NULL, NULL};

static int64_t round_size(int64_t size) {
  int64_t step = 1;
  while (size >= step << BUCKET_BITS) step *= 2;
  return round_up(size, step);
}

static bucket_key key_for(const blas_recipe *recipe, int64_t room, bool exact) {
  const matmul_problem *p = &recipe->problem;
  bucket_key key = {{p->dtype,
                     p->has_bias,
                     recipe->tf32,
                     recipe->adds,
                     p->batch > 1,
                     p->has_bias ? recipe->alignments[BLAS_BIAS] : 0,
                     {{0}}},
                    {p->batch, p->m, p->n, p->k},
                    room,
                    exact};
  for (int i = 0; i < BLAS_MATRICES; i++) {
    blas_layout lies = blas_layout_of(recipe, i);
    int64_t bits = lies.length * (int64_t)dtype_size(p->dtype) | 16;
    key.family.matrices[i].transposed = lies.transposed;
    key.family.matrices[i].alignment = lies.alignment;
    key.family.matrices[i].length_alignment = bits & -bits;
    int64_t elements = (p->batch - 1) * llabs(lies.batch_stride) + lies.lines * lies.leading;
    key.family.matrices[i].reach = elements * (int64_t)dtype_size(p->dtype) >> 31;
  }
  for (int i = 0; i < SIZES && !exact; i++) key.sizes[i] = round_size(key.sizes[i]);
  return key;
}

static const bucket_key *key_of(const bucket *choice) { return cache_key(choice, NULL); }

static tuning_subject subject_of(backend_device *device, const bucket *choice) {
  return (tuning_subject){device, "cuBLASLt", blas_version(), key_of(choice), sizeof(bucket_key)};
}

static void publish(backend_device *device, bucket *choice, blas_offer offer, knowledge known) {
  const bucket_key *key = key_of(choice);
  void *found = NULL;
  if (!key->exact) (void)cache_acquire(&device->setups, &family_kind, &key->family, sizeof key->family, NULL, &found);
  family *kin = found;
  pthread_mutex_lock(&lock);
  if (known > choice->known) {
    choice->known = known, choice->offer = offer;
    member *added = kin ? &kin->members[kin->count++ % MOST_MEMBERS] : NULL;
    if (added) memcpy(added->sizes, key->sizes, sizeof added->sizes), added->offer = offer;
  }
  pthread_mutex_unlock(&lock);
  cache_release(kin);
}

/* From the disk, or else from the library. `*known` is UNKNOWN if there is none. */
static sn_status look_up(backend_device *device, const bucket *choice, const blas_product *product,
                         blas_algorithm *algorithm, knowledge *known) {
  const bucket_key *key = key_of(choice);
  blas_offer stored;
  *known = TUNED;
  if (!key->exact && key->room == LARGE_SCRATCH_BYTES &&
      tuning_recall(subject_of(device, choice), &stored, sizeof stored) &&
      blas_adopt(product, &stored, key->room, algorithm))
    return SN_OK;
  int count = 1;
  sn_status status = blas_suggest(product, key->room, algorithm, &count);
  *known = count ? GUESSED : UNKNOWN;
  return status;
}

static bool is_loaded(backend_device *device, const bucket *choice, const blas_offer *offer) {
  const bucket_key *key = key_of(choice);
  family *kin = cache_find(&device->setups, &family_kind, &key->family, sizeof key->family);
  bool found = false;
  pthread_mutex_lock(&lock);
  for (size_t i = 0; kin && i < kin->count && i < MOST_MEMBERS && !found; i++)
    found = memcmp(&kin->members[i].offer.algorithm, &offer->algorithm, sizeof offer->algorithm) == 0;
  pthread_mutex_unlock(&lock);
  cache_release(kin);
  return found;
}

/* False if another load is under way, or was a short while ago. */
static bool load_in_turn(backend_device *device, const bucket *choice, const blas_offer *offer) {
  double begin = clock_seconds(), due = device->next_loading;
  if (begin < due || !atomic_compare_exchange_strong(&device->next_loading, &due, INFINITY)) return false;
  blas_rehearse(device, &choice->first, offer);
  double end = clock_seconds();
  device->next_loading = end + LOADING_PAUSE * (end - begin);
  return true;
}

static void look_up_in_background(backend_device *device, void *entry) {
  bucket *choice = entry;
  blas_product product = {0};
  blas_algorithm algorithm;
  knowledge known = UNKNOWN;
  if (blas_describe(device, &choice->first, &product) == SN_OK &&
      look_up(device, choice, &product, &algorithm, &known) == SN_OK && known != UNKNOWN) {
    blas_offer offer = blas_offer_of(&product, &algorithm);
    if (is_loaded(device, choice, &offer) || load_in_turn(device, choice, &offer))
      publish(device, choice, offer, known);
    else
      choice->ordered = false;
  }
  blas_clear(&product);
}

/* The work's own bucket's algorithm, if that is known at least so well. */
static bool take_from_bucket(blas_work *work, knowledge least, int64_t room) {
  pthread_mutex_lock(&lock);
  knowledge known = work->choice->known;
  blas_offer offer = work->choice->offer;
  pthread_mutex_unlock(&lock);
  if (known < least || !blas_adopt(&work->product, &offer, room, &work->algorithm)) return false;
  work->known = known;
  return true;
}

/* The product of the ratios of the sizes. Only the same layer with another batch or length is a good lender, and there
 * one size differs, unless there is a batch of matrices. */
static double distance(const int64_t *sizes, const int64_t *others) {
  double ratio = 1;
  int differences = 0;
  for (int i = 0; i < SIZES; i++) {
    if (sizes[i] == others[i]) continue;
    ratio *= (double)max_i64(sizes[i], others[i]) / (double)min_i64(sizes[i], others[i]);
    differences++;
  }
  return differences > 1 && sizes[BATCH] == 1 ? INFINITY : ratio;
}

static bool borrow(backend_device *device, blas_work *work) {
  const bucket_key *key = key_of(work->choice);
  family *kin = cache_find(&device->setups, &family_kind, &key->family, sizeof key->family);
  blas_offer offer = {0};
  double least = INFINITY;
  pthread_mutex_lock(&lock);
  for (size_t i = 0; kin && i < kin->count && i < MOST_MEMBERS; i++) {
    if (!blas_offer_suits(&kin->members[i].offer, &work->product.recipe.problem)) continue;
    double ratio = distance(key->sizes, kin->members[i].sizes);
    if (ratio <= least) least = ratio, offer = kin->members[i].offer;
  }
  pthread_mutex_unlock(&lock);
  cache_release(kin);
  return least < INFINITY &&
         (fmin(least, MOST_SLOWDOWN) - 1) * matmul_work(&work->product.recipe.problem) <= MOST_BORROWED_WORK &&
         blas_adopt(&work->product, &offer, key->room, &work->algorithm);
}

static sn_status look_up_now(backend_device *device, blas_work *work) {
  blas_algorithm algorithm;
  knowledge known = UNKNOWN;
  TRY(look_up(device, work->choice, &work->product, &algorithm, &known));
  if (known == UNKNOWN) return SN_ERROR_UNSUPPORTED;
  work->algorithm = algorithm, work->known = known;
  publish(device, work->choice, blas_offer_of(&work->product, &algorithm), known);
  return SN_OK;
}

/* SN_ERROR_UNSUPPORTED, with no error set, if the library has no algorithm. */
static sn_status choose(const preparation *context, const bucket_key *key, blas_work *work) {
  backend_device *device = context->device;
  if (!(work->choice = cache_find(&device->setups, &bucket_kind, key, sizeof *key))) {
    if (!(work->choice = cache_entry_new(&device->setups, &bucket_kind, key, sizeof *key))) return SN_ERROR_MEMORY;
    work->choice->first = work->product.recipe;
    cache_add(work->choice);
    device->library_setups++;
  }
  if (!key->exact && take_from_bucket(work, GUESSED, key->room)) return SN_OK;
  if (context->patient || key->exact || !borrow(device, work)) return look_up_now(device, work);
  if (!atomic_exchange(&work->choice->ordered, true)) background_add(device, look_up_in_background, work->choice);
  return SN_OK;
}

sn_status blas_prepare(preparation *context, const kernel *named, const matmul_problem *problem, blas_work **result) {
  const program *code = context->code;
  const int places[] = {[BLAS_FIRST] = 1, [BLAS_SECOND] = 0, [BLAS_RESULT] = named->operand_count - 1, [BLAS_BIAS] = 2};
  blas_recipe recipe = {.problem = *problem,
                        .tf32 = problem->dtype == SN_F32 && program_has_option(code, SN_OPTION_TF32_MATMUL),
                        .adds = named->operand_count == 4 && !problem->has_bias};
  for (int i = 0; i < BLAS_OPERANDS; i++) recipe.alignments[i] = operand_alignment(code, &named->operands[places[i]]);
  bool exact = program_has_option(code, SN_OPTION_DETERMINISTIC), large = tuning_wanted(code, matmul_work(problem));
  bucket_key key = key_for(&recipe, large || exact ? LARGE_SCRATCH_BYTES : SMALL_SCRATCH_BYTES, exact);
  blas_work *work = allocate_zeroed(1, sizeof *work);
  if (!work) return SN_ERROR_MEMORY;
  sn_status status = blas_describe(context->device, &recipe, &work->product);
  if (status == SN_OK) status = choose(context, &key, work);
  if (status != SN_OK) {
    blas_free(work);
    return status == SN_ERROR_UNSUPPORTED ? SN_OK : status;
  }
  work->wanted = large && !recipe.adds ? TUNED : GUESSED; /* timing would add the product many times */
  if (work->known < work->wanted) {
    context->tunable = true;
    context->tuning_bytes = max_i64(context->tuning_bytes, key.room);
  }
  context->bytes += (int64_t)sizeof *work + DESCRIPTOR_BYTES;
  *result = work;
  return SN_OK;
}

void blas_free(blas_work *work) {
  if (!work) return;
  blas_clear(&work->product);
  cache_release(work->choice);
  free(work);
}

int64_t blas_scratch_bytes(const blas_work *work) { return (int64_t)work->algorithm.workspaceSize; }

static sn_status launch_with(const blas_product *product, const blas_algorithm *algorithm, const launch *at) {
  bool has_third = product->recipe.problem.has_bias || product->recipe.adds;
  const CUdeviceptr addresses[] = {at->operands[1], at->operands[0], at->operands[2 + has_third], at->operands[2]};
  return blas_run(product, algorithm, addresses, at->scratch, at->stream);
}

/* The library may refuse at the launch what was found for other sizes. Then it is asked for one that fits the scratch.
 */
sn_status blas_launch(blas_work *work, const launch *at) {
  sn_status status = launch_with(&work->product, &work->algorithm, at);
  if (status != SN_ERROR_BACKEND) return status;
  blas_algorithm own;
  int count = 1;
  TRY(blas_suggest(&work->product, blas_scratch_bytes(work), &own, &count));
  if (!count) return status;
  work->algorithm = own;
  return launch_with(&work->product, &own, at);
}

typedef struct {
  const blas_product *product;
  blas_algorithm algorithms[2 * MOST_CANDIDATES];
} contest;

static sn_status launch_candidate(void *all, int candidate, const launch *at) {
  return launch_with(((contest *)all)->product, &((contest *)all)->algorithms[candidate], at);
}

/* Given scratch, most kernels hand out their tiles through a counter there. Clearing it is a node of its own in a
 * graph, and a wait on both sides of it. So the candidates are those without scratch, and those that need more. */
static void time_algorithms(blas_work *work, const launch *at, int64_t room) {
  contest all = {.product = &work->product};
  blas_algorithm others[MOST_CANDIDATES];
  int count = MOST_CANDIDATES, other_count = MOST_CANDIDATES;
  if (blas_suggest(&work->product, 0, all.algorithms, &count) != SN_OK ||
      blas_suggest(&work->product, room, others, &other_count) != SN_OK)
    return;
  for (int i = 0; i < other_count; i++)
    if (!count || others[i].workspaceSize > COUNTER_BYTES) all.algorithms[count++] = others[i];
  int fastest = find_fastest(launch_candidate, &all, count, at);
  if (fastest < 0) return;
  work->algorithm = all.algorithms[fastest];
  blas_offer offer = blas_offer_of(&work->product, &work->algorithm);
  publish(at->device, work->choice, offer, TUNED);
  tuning_remember(subject_of(at->device, work->choice), &offer, sizeof offer);
}

void blas_tune(blas_work *work, const launch *at, int64_t room) {
  room = min_i64(room, key_of(work->choice)->room);
  if (work->known < work->wanted && !take_from_bucket(work, work->wanted, room)) {
    if (work->known == UNKNOWN) (void)look_up_now(at->device, work);
    if (work->known < work->wanted && work->wanted == TUNED) time_algorithms(work, at, room);
  }
  work->known = work->wanted;
}
