/* Matmul of floats: thin products through kernels/thin.cu, and the rest through cuBLASLt. */
#include "cuda/blas/matmul.h"

#include "cuda/blas/padding.h"

extern const char thin_cu[], spread_cu[];

/* cuBLASLt puts the batch on an axis of the grid, which ends at 65,535. */
enum { BATCH_SLICE = 1 << 15 };

/* As in kernels/thin.cu. */
typedef struct {
  CUdeviceptr at;
  matrix_strides strides;
} thin_view;

typedef struct {
  thin_view x, matrix, out, bias;
  int64_t vectors, length, depth, blocks_along, groups;
} thin_arguments;

typedef struct {
  matmul_problem problem;
  blas_work *slices, *rest; /* of the batch */
  padding pad;
  device_function *function, *spread;
  thin_arguments arguments;
  bool swapped;
  int threads;
} matmul_state;

static bool matmul_supports(backend_device *device, const kernel *work) {
  const operand *a = &work->operands[0], *b = &work->operands[1];
  return dtype_is_float(a->dtype) && (a->dtype != SN_BF16 || device->architecture >= 80) &&
         (a->shape.at[1] | a->shape.at[2] | b->shape.at[2]) <= INT32_MAX;
}

/* Whether an operand's lines, `apart` elements from one another, can be read `pack` elements at a time. */
static bool is_packed(const preparation *context, const operand *view, int64_t pack, int64_t batch, int64_t apart) {
  return operand_alignment(context->code, view) == 16 && batch % pack == 0 && apart % pack == 0;
}

/* How kernels/thin.cu shares out the work. A block takes `span` of the length. */
typedef struct {
  int64_t pack, team, span, threads;
} thin_shape;

/* `lines` is the length, over the whole batch and all groups of vectors. */
static thin_shape shape_along_depth(const preparation *context, const kernel *work, const thin_problem *thin,
                                    int64_t lines) {
  const operand *x = &work->operands[thin->swapped], *matrix = &work->operands[!thin->swapped];
  thin_shape shape = {.pack = 16 / (int64_t)dtype_size(x->dtype), .team = 4, .threads = 256};
  if (thin->depth % shape.pack || thin->x.column != 1 ||
      !is_packed(context, x, shape.pack, thin->x.batch, thin->vectors > 1 ? thin->x.row : 0) ||
      !is_packed(context, matrix, shape.pack, thin->matrix.batch, thin->matrix.row))
    shape.pack = 1;
  /* Up to four loads of a thread are in flight at once. Work that fills the device twice over is better in more. */
  int64_t row_loads = thin->depth / shape.pack;
  int64_t loads = (double)lines * (double)row_loads > 4 * 2048.0 * context->device->processors ? 12 : 4;
  while (shape.team < shape.threads && shape.team * loads < row_loads) shape.team *= 2;
  shape.span = shape.threads / shape.team;
  return shape;
}

static thin_shape shape_along_length(const preparation *context, const kernel *work, const thin_problem *thin,
                                     int64_t lines) {
  const operand *matrix = &work->operands[!thin->swapped];
  int64_t size = (int64_t)dtype_size(matrix->dtype);
  thin_shape shape = {.pack = 16 / size, .team = 32, .threads = 256};
  if (thin->length % shape.pack || !is_packed(context, matrix, shape.pack, thin->matrix.batch, thin->matrix.column))
    shape.pack = 1;
  /* Narrower teams make more blocks, down to one 32-byte sector a row. Past that, blocks grow. */
  int64_t narrowest = 32 / (shape.pack * size);
  while (shape.team > narrowest && lines < shape.team * shape.pack * 2 * context->device->processors) shape.team /= 2;
  if (shape.team == narrowest && thin->depth * shape.team > 4 * shape.threads)
    shape.threads = thin->vectors == 1 ? 1024 : 512;
  shape.span = shape.team * shape.pack;
  return shape;
}

/* The general form takes any layout, an element at a time. */
static const thin_shape general_shapes[2] = {{1, 32, 32, 256}, {1, 32, 8, 256}};

static sn_status request_thin(preparation *context, sn_dtype dtype, int64_t vectors, thin_shape shape, bool along_depth,
                              device_function **function) {
  script source = {0};
  SCRIPT(&source,
         "#define ELEMENT %s\n#define SUM %s\n#define VECTORS %d\n#define PACK %d\n#define TEAM %d\n"
         "#define THREADS %d\n#define ALONG_DEPTH %d\n%s",
         dtype_name(dtype), dtype == SN_F64 ? "f64" : "f32", (int)vectors, (int)shape.pack, (int)shape.team,
         (int)shape.threads, along_depth, thin_cu);
  return function_request(context, &source, "thin", function);
}

/* A smaller batch makes any product thin, so the general forms must be there by then. */
static sn_status await_general_forms(preparation *context, sn_dtype dtype) {
  for (int along_depth = 0; along_depth < 2 && !context->patient; along_depth++) {
    device_function *function = NULL;
    TRY(request_thin(context, dtype, THIN_MOST_VECTORS, general_shapes[along_depth], along_depth, &function));
    context->functions.at[context->functions.count - 1].awaited = true;
  }
  return SN_OK;
}

static sn_status prepare_thin(preparation *context, const kernel *work, const thin_problem *thin, matmul_state *state) {
  sn_dtype dtype = work->operands[0].dtype;
  int64_t vectors = context->general ? THIN_MOST_VECTORS : min_i64(thin->vectors, THIN_MOST_VECTORS),
          groups = divide_up(thin->vectors, vectors);
  int64_t lines = state->problem.batch * groups * thin->length;
  bool along_depth = thin->matrix.column == 1 && (thin->depth > 1 || thin->matrix.row != 1);
  thin_shape shape = context->general
                         ? general_shapes[along_depth]
                         : (along_depth ? shape_along_depth : shape_along_length)(context, work, thin, lines);
  state->threads = (int)shape.threads;
  state->swapped = thin->swapped;
  state->arguments =
      (thin_arguments){{0, thin->x},  {0, thin->matrix}, {0, thin->out}, {0, thin->bias},
                       thin->vectors, thin->length,      thin->depth,    divide_up(thin->length, shape.span),
                       groups};
  if (state->problem.batch * groups * state->arguments.blocks_along > INT32_MAX)
    return fail(SN_ERROR_UNSUPPORTED, "cuda: matmul: a result of %s needs more blocks than a launch can have",
                SHAPE_TEXT(work->operands[work->operand_count - 1].shape));
  return request_thin(context, dtype, vectors, shape, along_depth, &state->function);
}

/* For halves in rows that are not aligned, cuBLASLt rounds the product and only then adds the bias. Starting from a
 * result that holds the bias rounds once. */
static bool spreads_bias(const preparation *context, const kernel *work, const matmul_problem *p) {
  return p->has_bias && dtype_is_half(p->dtype) &&
         !(is_packed(context, &work->operands[0], 8, p->a.batch, max_i64(p->a.row, p->a.column)) &&
           is_packed(context, &work->operands[1], 8, p->b.batch, max_i64(p->b.row, p->b.column)) &&
           is_packed(context, &work->operands[2], 8, 0, p->n));
}

/* Sets `*found` if cuBLASLt takes every slice of the batch. */
static sn_status prepare_library(preparation *context, const kernel *work, matmul_state *state, bool *found) {
  bool spreads = spreads_bias(context, work, &state->problem);
  matmul_problem rest = state->problem;
  rest.has_bias &= !spreads;
  matmul_problem slice = rest;
  slice.batch = BATCH_SLICE;
  rest.batch %= BATCH_SLICE;
  bool has_slices = state->problem.batch >= BATCH_SLICE;
  if (has_slices) TRY(blas_prepare(context, work, &slice, &state->slices));
  if (rest.batch) TRY(blas_prepare(context, work, &rest, &state->rest));
  *found = (state->slices || !has_slices) && (state->rest || !rest.batch);
  if (!*found || !spreads) return SN_OK;
  script source = {0};
  SCRIPT(&source, "%s", spread_cu);
  return function_request(context, &source, "spread", &state->spread);
}

/* If the library has no algorithm for the copies either, the problem stays as it was. */
static sn_status prepare_padded(preparation *context, const kernel *work, matmul_state *state, bool *found) {
  operand operands[MATMUL_MOST_OPERANDS];
  memcpy(operands, work->operands, (size_t)work->operand_count * sizeof *operands);
  kernel padded = *work;
  padded.operands = operands;
  int64_t for_others = context->tuning_bytes;
  context->tuning_bytes = 0;
  TRY(padding_prepare(context, &state->problem, operands, &state->pad));
  TRY(prepare_library(context, &padded, state, found));
  if (!*found) state->problem = matmul_problem_of(work), state->pad = (padding){0};
  context->tuning_bytes = max_i64(for_others, context->tuning_bytes ? context->tuning_bytes + state->pad.bytes : 0);
  return SN_OK;
}

static int64_t scratch_of(const matmul_state *state) {
  return state->pad.bytes + max_i64(state->slices ? blas_scratch_bytes(state->slices) : 0,
                                    state->rest ? blas_scratch_bytes(state->rest) : 0);
}

static void matmul_discard(void *state) {
  blas_free(((matmul_state *)state)->slices);
  blas_free(((matmul_state *)state)->rest);
  free(state);
}

/* The thin kernel takes any number of vectors, so it also serves where cuBLASLt has no algorithm. It gives a row to one
 * block, so a few very long rows are better off with the library. */
static sn_status matmul_prepare(preparation *context, const kernel *work, void **result, int64_t *scratch_bytes) {
  matmul_state *state = allocate_zeroed(1, sizeof *state);
  if (!state) return SN_ERROR_MEMORY;
  state->problem = matmul_problem_of(work);
  thin_problem thin;
  bool found = false, is_thin = thin_problem_of(&state->problem, &thin);
  sn_status status = await_general_forms(context, work->operands[0].dtype);
  if (status == SN_OK && (!is_thin || (thin.depth > 1 << 14 && state->problem.batch * thin.length < 1024)))
    status = prepare_padded(context, work, state, &found);
  if (status == SN_OK && !found) status = prepare_thin(context, work, &thin, state);
  if (status != SN_OK) {
    matmul_discard(state);
    return status;
  }
  *scratch_bytes = scratch_of(state);
  *result = state;
  return SN_OK;
}

static sn_status launch_thin(const matmul_state *state, const launch *at) {
  thin_arguments arguments = state->arguments;
  arguments.x.at = at->operands[state->swapped];
  arguments.matrix.at = at->operands[!state->swapped];
  arguments.bias.at = state->problem.has_bias ? at->operands[2] : 0;
  arguments.out.at = at->operands[2 + state->problem.has_bias];
  launch_shape shape = {.grid = {(unsigned)(state->problem.batch * arguments.groups * arguments.blocks_along)},
                        .block = {(unsigned)state->threads},
                        .starts_early = true};
  return function_launch(state->function, at, &shape, (void *[]){&arguments});
}

static sn_status launch_spread(const matmul_state *state, const launch *at) {
  enum { THREADS = 128, MOST_ROWS = 1024 };
  CUdeviceptr bias = at->operands[2], out = at->operands[3];
  int64_t rows = state->problem.batch * state->problem.m, columns = state->problem.n;
  launch_shape shape = {.grid = {(unsigned)divide_up(columns, THREADS), (unsigned)min_i64(rows, MOST_ROWS)},
                        .block = {THREADS}};
  return function_launch(state->spread, at, &shape, (void *[]){&out, &bias, &rows, &columns});
}

static sn_status matmul_launch(void *prepared, const launch *at) {
  const matmul_state *state = prepared;
  if (state->function) return launch_thin(state, at);
  launch slice;
  TRY(padding_begin(&state->pad, at, &slice));
  if (state->spread) TRY(launch_spread(state, &slice));
  const matmul_problem *p = &state->problem;
  int64_t step = BATCH_SLICE * (int64_t)dtype_size(p->dtype);
  for (int64_t left = p->batch; left > 0; left -= BATCH_SLICE) {
    TRY(blas_launch(left >= BATCH_SLICE ? state->slices : state->rest, &slice));
    slice.operands[0] += (CUdeviceptr)step * p->a.batch;
    slice.operands[1] += (CUdeviceptr)step * p->b.batch;
    slice.operands[2 + p->has_bias] += (CUdeviceptr)step * p->m * p->n;
  }
  return padding_end(&state->pad, at);
}

/* Each slice is tuned on the first matrices of the batch. */
static int64_t matmul_tune(void *prepared, const launch *at, int64_t room) {
  const matmul_state *state = prepared;
  launch product;
  if (padding_begin(&state->pad, at, &product) != SN_OK) return scratch_of(state);
  if (state->slices) blas_tune(state->slices, &product, room - state->pad.bytes);
  if (state->rest) blas_tune(state->rest, &product, room - state->pad.bytes);
  return scratch_of(state);
}

static const char *matmul_describe(void *state) {
  const matmul_state *matmul = state;
  return matmul->function ? "thin" : matmul->pad.bytes ? "cuBLASLt, padded" : "cuBLASLt";
}

extern const runner matmul_runner;
const runner matmul_runner = {.supports = matmul_supports,
                              .prepare = matmul_prepare,
                              .launch = matmul_launch,
                              .tune = matmul_tune,
                              .discard = matmul_discard,
                              .describe = matmul_describe};
