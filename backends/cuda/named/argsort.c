/* Sizes and launches kernels/argsort.cu. */
#include "cuda/program/runner.h"

extern const char arithmetic_cu[], argsort_cu[];

enum { RUN = 8, RUN_SHIFT = 3, FEWEST_THREADS = 128, MOST_THREADS = 1024, MERGE_THREADS = 256 };

typedef struct {
  int64_t rows, length, entry_bytes;
  int threads, tile_shift;
  device_function *sort_tiles, *merge_rows;
} prepared_argsort;

static int64_t shared_bytes(const prepared_argsort *sort, int64_t threads) {
  return threads * (RUN + 1) * sort->entry_bytes;
}

static sn_status request(preparation *context, const kernel *work, const prepared_argsort *sort, const char *entry,
                         device_function **function) {
  script source = {0};
  SCRIPT(&source,
         "#define OFFSET i64\n%stypedef %s T;\nconstexpr int THREADS = %d, RUN = %d, ENTRY_BYTES = %d, DESCENDING = "
         "%d;\n%s",
         arithmetic_cu, dtype_name(work->operands[0].dtype), sort->threads, RUN, (int)sort->entry_bytes,
         work->attributes.argsort.descending != 0, argsort_cu);
  return function_request(context, &source, entry, function);
}

/* The general form has the smallest tiles, and asks for the merge whether these rows need it or not. */
static sn_status prepare(preparation *context, const kernel *work, void **state, int64_t *scratch_bytes) {
  const operand *x = &work->operands[0];
  prepared_argsort sort = {
      .rows = x->shape.at[0], .length = x->shape.at[1], .threads = FEWEST_THREADS, .tile_shift = RUN_SHIFT};
  sort.entry_bytes = dtype_size(x->dtype) == 8 || sort.length > INT32_MAX ? 16 : 8;
  /* A long row or two, such as a vocabulary's logits, would make too few of the largest tiles to fill the device. */
  int64_t largest = (int64_t)MOST_THREADS * RUN;
  bool few_tiles = sort.length > largest && sort.rows * sort.length < largest * context->device->processors / 4;
  while (!context->general && (int64_t)sort.threads * RUN < sort.length &&
         sort.threads < (few_tiles ? MERGE_THREADS : MOST_THREADS) &&
         shared_bytes(&sort, (int64_t)2 * sort.threads) <= context->device->shared_bytes)
    sort.threads *= 2;
  while (1 << sort.tile_shift < min_i64(sort.length, (int64_t)sort.threads * RUN)) sort.tile_shift++;
  bool merges = sort.length > 1 << sort.tile_shift;
  TRY(request(context, work, &sort, "sort_tiles", &sort.sort_tiles));
  if (merges || context->general) TRY(request(context, work, &sort, "merge_rows", &sort.merge_rows));
  if (!merges) sort.merge_rows = NULL;
  if (sort.merge_rows) *scratch_bytes = 2 * sort.rows * sort.length * sort.entry_bytes;
  *state = duplicate(&sort, 1, sizeof sort);
  return *state ? SN_OK : SN_ERROR_MEMORY;
}

/* The merges go back and forth between the halves of the scratch, and the last one writes the positions. */
static sn_status launch_argsort(void *state, const launch *at) {
  prepared_argsort *sort = state;
  int64_t width = (int64_t)1 << sort->tile_shift, half = sort->rows * sort->length * sort->entry_bytes;
  CUdeviceptr from = at->operands[0], to = sort->merge_rows ? at->scratch : 0, positions = at->operands[1];
  int64_t blocks = divide_up(sort->rows * round_up(sort->length, width), (int64_t)sort->threads * RUN);
  launch_shape shape = {.grid = {(unsigned)blocks},
                        .block = {(unsigned)sort->threads},
                        .shared_bytes = (unsigned)shared_bytes(sort, sort->threads),
                        .starts_early = true};
  void *arguments[] = {&from, &to, &positions, &sort->rows, &sort->length, &sort->tile_shift};
  TRY(function_launch(sort->sort_tiles, at, &shape, arguments));
  blocks = divide_up(sort->rows * divide_up(sort->length, RUN), MERGE_THREADS);
  shape = (launch_shape){.grid = {(unsigned)blocks}, .block = {MERGE_THREADS}, .starts_early = true};
  arguments[COUNT_OF(arguments) - 1] = &width;
  for (; width < sort->length; width *= 2) {
    from = to;
    to = 2 * width >= sort->length ? 0 : from == at->scratch ? at->scratch + half : at->scratch;
    TRY(function_launch(sort->merge_rows, at, &shape, arguments));
  }
  return SN_OK;
}

extern const runner argsort_runner;
const runner argsort_runner = {.prepare = prepare, .launch = launch_argsort};
