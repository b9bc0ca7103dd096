/* One vector times a matrix of floats or codes, through kernels/matvec.cu, joined with the fused kernel that makes the
 * vector and those that take the result. */
#include "cuda/fused/inline.h"
#include "cuda/named/codes.h"

#include <stdio.h>

extern const char arithmetic_cu[], teams_cu[], matvec_cu[];

enum {
  THREADS = 256,
  WARPS = THREADS / 32,
  TILE = 8,
  QUAD = 4,
  RUN = 32,
  FEWEST_ROWS = 64, /* fewer would leave nearly all processors idle */
  MOST_ROWS = 1 << 30,
  MOST_X_BYTES = 60 << 10,
  WEIGHT_REGISTERS = 48, /* of a thread; three blocks then fit a processor, so the next two kernels can be loading */
  MOST_BLOCK_SLICES = 512,
  LATENCY_IN_PIECES = 3
};

/* The operands that a product lacks are NULL. */
typedef struct {
  const operand *x, *matrix, *scales, *biases, *bias, *out;
  int64_t rows, depth, stride; /* in elements */
  int64_t piece, bits;         /* of a loaded code, or 0 for floats */
  quantized_problem quantized;
} product;

/* As in kernels/matvec.cu. */
typedef struct {
  CUdeviceptr x, matrix, scales, biases, bias, out;
  int64_t stride;
  int32_t rows, pieces, slices, block_tiles, x_at, sums_at;
} matvec_arguments;

typedef struct {
  product problem;
  inline_source joined;
  bool has_prologue, loops;
  int deep;
  matvec_arguments arguments;
  launch_shape shape;
  device_function *function;
  char description[96];
} matvec_state;

static bool read_matmul(const kernel *work, product *p) {
  matmul_problem problem = matmul_problem_of(work);
  thin_problem thin;
  if (!thin_problem_of(&problem, &thin) || problem.batch * thin.vectors != 1 || thin.matrix.column != 1 ||
      thin.x.column != 1 || (thin.swapped && problem.has_bias))
    return false;
  *p = (product){.x = &work->operands[thin.swapped],
                 .matrix = &work->operands[!thin.swapped],
                 .bias = problem.has_bias ? &work->operands[2] : NULL,
                 .rows = thin.length,
                 .depth = thin.depth,
                 .stride = thin.matrix.row,
                 .piece = 16 / (int64_t)dtype_size(problem.dtype)};
  return true;
}

static bool read_quantized(const kernel *work, product *p) {
  quantized_problem problem = quantized_problem_of(work);
  const operand *in = work->operands;
  bool blocks = is_block_format(problem.options.bits);
  *p = (product){.x = &in[0],
                 .matrix = &in[1],
                 .scales = blocks ? NULL : &in[2],
                 .biases = blocks ? NULL : &in[3],
                 .bias = problem.options.has_bias ? &in[work->operand_count - 2] : NULL,
                 .rows = problem.n,
                 .depth = problem.k,
                 .stride = problem.k,
                 .piece = RUN,
                 .bits = loaded_bits(problem.options.bits),
                 .quantized = problem};
  return problem.m == 1 && problem.options.transposed && !problem.options.has_experts;
}

static bool read_product(const kernel *work, product *p) {
  if (work->kind == KERNEL_MATMUL ? !read_matmul(work, p)
                                  : work->kind != KERNEL_QUANTIZED_MATMUL || !read_quantized(work, p))
    return false;
  p->out = &work->operands[work->operand_count - 1];
  return p->x->dtype != SN_F64 && p->rows >= FEWEST_ROWS && p->rows <= MOST_ROWS && p->depth % p->piece == 0 &&
         p->stride % p->piece == 0 && p->depth * (int64_t)dtype_size(p->x->dtype) <= MOST_X_BYTES;
}

/* Other blocks store those values, so it could not rely on them. */
static bool reads_other_results(const kernel *reader, const kernel *first, const operand *result) {
  for (const kernel *earlier = first; earlier < reader; earlier++)
    for (const operand *a = earlier->operands; a < earlier->operands + earlier->operand_count; a++)
      for (int i = 0; a->written && a != result && i < reader->operand_count; i++)
        if (operands_share_memory(a, &reader->operands[i])) return true;
  return false;
}

static size_t matvec_joins(const kernel *kernels, size_t count, unsigned options) {
  (void)options;
  size_t place = kernels[0].kind == KERNEL_FUSED;
  product p;
  if (place >= count || !read_product(&kernels[place], &p)) return 0;
  if (place && !can_be_prologue(kernels, p.x, p.depth)) return 0;
  size_t end = place + 1;
  while (end < count && end - place <= MOST_EPILOGUES && can_be_epilogue(&kernels[end], p.out) &&
         !reads_other_results(&kernels[end], kernels, p.out))
    end++;
  return end;
}

/* The weights are loaded ahead of await_inputs(), so the program must not write them. */
static bool is_loadable(const program *code, const product *p) {
  const operand *weights[] = {p->matrix, p->scales, p->biases, p->bias};
  for (size_t i = 0; i < COUNT_OF(weights); i++)
    if (weights[i] && code->slots[weights[i]->slot].written) return false;
  return operand_alignment(code, p->matrix) == 16 && operand_alignment(code, p->x) == 16;
}

/* If it can, one block on each processor holds the matrix in its registers. Otherwise two loop through it. */
static void share_out(const backend_device *device, matvec_state *state) {
  const product *p = &state->problem;
  int64_t tiles = divide_up(p->rows, TILE), pieces = p->depth / p->piece, steps = divide_up(pieces, QUAD);
  int64_t deepest = WEIGHT_REGISTERS / (p->bits ? p->bits + 2 : 4);
  int64_t block_tiles = divide_up(tiles, device->processors);
  int64_t deep = divide_up(steps, max_i64(1, WARPS / block_tiles));
  state->loops = block_tiles > WARPS || deep > deepest;
  if (state->loops) {
    block_tiles =
        min_i64(divide_up(tiles, 2L * device->processors), max_i64(1, MOST_BLOCK_SLICES / divide_up(steps, deepest)));
    int64_t least = INT64_MAX;
    for (int64_t tried = deepest; tried >= deepest / 2; tried--) {
      int64_t cost = divide_up(block_tiles * divide_up(steps, tried), WARPS) * (tried + LATENCY_IN_PIECES);
      if (cost < least) least = cost, deep = tried;
    }
  }
  int64_t slices = divide_up(steps, deep);
  state->deep = (int)divide_up(steps, slices);
  int64_t x_at = state->joined.written.shared_bytes;
  int64_t sums_at = x_at + slices * state->deep * QUAD * p->piece * (int64_t)dtype_size(p->x->dtype);
  state->arguments = (matvec_arguments){.stride = p->stride / p->piece,
                                        .rows = (int32_t)p->rows,
                                        .pieces = (int32_t)pieces,
                                        .slices = (int32_t)slices,
                                        .block_tiles = (int32_t)block_tiles,
                                        .x_at = (int32_t)x_at,
                                        .sums_at = (int32_t)sums_at};
  state->shape = (launch_shape){.grid = {(unsigned)divide_up(tiles, block_tiles)},
                                .block = {THREADS},
                                .shared_bytes = (unsigned)(sums_at + slices * block_tiles * TILE * sizeof(float))};
}

/* The tensor cores take a run of one group, whose codes lie in the fraction of a half. */
static bool fits_halves(const product *p) {
  const weight_format *format = weight_format_of(p->quantized.options.bits);
  if (!is_block_format(format->number)) return p->bits == 4;
  return format->group_size == RUN && (format->codes.low.bits < 8 || p->x->dtype == SN_F16);
}

static sn_status request_function(preparation *context, matvec_state *state) {
  const product *p = &state->problem;
  bool tensor_cores = dtype_is_half(p->x->dtype) && context->device->architecture >= 80 && (!p->bits || fits_halves(p));
  (void)snprintf(state->description, sizeof state->description, "matvec%s: %u blocks, %d slices of %d pieces%s",
                 tensor_cores ? " on tensor cores" : "", state->shape.grid[0], state->arguments.slices, state->deep,
                 state->loops ? ", in a loop" : "");
  script head = {0};
  SCRIPT(&head,
         "#define OFFSET %s\n#define ELEMENT %s\n#define DEEP %d\n"
         "#define LOOPS %d\n#define TENSOR_CORES %d\n#define PROLOGUE %d\n%s%s",
         state->joined.wide ? "i64" : "i32", dtype_name(p->x->dtype), state->deep, state->loops, tensor_cores,
         state->has_prologue, arithmetic_cu, teams_cu);
  if (p->bits)
    write_codes(&head, &p->quantized, true);
  else
    SCRIPT(&head, "%s", "#define BITS 0\n#define BLOCKS 0\n");
  script_take(&head, &state->joined.written.source);
  SCRIPT(&head, "%s", matvec_cu);
  context->bytes += (int64_t)(state->joined.written.words.capacity * sizeof(argument_word));
  return function_request(context, &head, "matvec", &state->function);
}

static sn_status build(preparation *context, const kernel *work, matvec_state *state) {
  product *p = &state->problem;
  state->has_prologue = work->kind == KERNEL_FUSED;
  if (!read_product(work + state->has_prologue, p) || !is_loadable(context->code, p)) return SN_ERROR_UNSUPPORTED;
  inline_request request = {.prologue = state->has_prologue ? work : NULL,
                            .epilogues = work + state->has_prologue + 1,
                            .epilogue_count = (int)kernel_span(work) - state->has_prologue - 1,
                            .threads = THREADS,
                            .taken = p->x,
                            .made = p->out};
  TRY(write_inline(context, &request, &state->joined));
  share_out(context->device, state);
  if (state->shape.shared_bytes > (unsigned)context->device->shared_bytes) return SN_ERROR_UNSUPPORTED;
  return request_function(context, state);
}

static void matvec_discard(void *state) {
  free(((matvec_state *)state)->joined.written.words.at);
  free(state);
}

static sn_status matvec_prepare(preparation *context, const kernel *work, void **result, int64_t *scratch_bytes) {
  *scratch_bytes = 0;
  matvec_state *state = allocate_zeroed(1, sizeof *state);
  if (!state) return SN_ERROR_MEMORY;
  sn_status status = build(context, work, state);
  free(state->joined.written.source.at);
  if (status == SN_OK)
    *result = state;
  else
    matvec_discard(state);
  return status;
}

static CUdeviceptr address_if_any(const launch *at, const operand *view) { return view ? launch_address(at, view) : 0; }

static sn_status matvec_launch(void *prepared, const launch *at) {
  const matvec_state *state = prepared;
  const product *p = &state->problem;
  matvec_arguments arguments = state->arguments;
  arguments.x = state->has_prologue && p->x->transient ? 0 : launch_address(at, p->x);
  arguments.out = at->work->joined && p->out->transient ? 0 : launch_address(at, p->out);
  arguments.matrix = launch_address(at, p->matrix);
  arguments.scales = address_if_any(at, p->scales);
  arguments.biases = address_if_any(at, p->biases);
  arguments.bias = address_if_any(at, p->bias);
  uint64_t words[MOST_WORDS];
  resolve_inline(&state->joined, at, words);
  launch_shape shape = state->shape;
  shape.starts_early = at->capturing;
  return function_launch(state->function, at, &shape, (void *[]){&arguments, words});
}

static const char *matvec_describe(void *state) { return ((matvec_state *)state)->description; }

extern const runner matvec_runner;
const runner matvec_runner = {.prepare = matvec_prepare,
                              .launch = matvec_launch,
                              .discard = matvec_discard,
                              .describe = matvec_describe,
                              .joins = matvec_joins,
                              .holds_places = true};
