/* A large matmul of halves and the fused kernel that goes through its result, as one launch of kernels/product.cu: an
 * activation or its gradient, say, with the sums of the columns that a bias needs. */
#include "cuda/fused/phase.h"

#include "cuda/named/tensor_map.h"
#include "interface/problems.h"

extern const char arithmetic_cu[], teams_cu[], hopper_cu[], product_cu[];

/* As in kernels/product.cu. */
enum {
  GROUP = 128,
  LANES = 8,
  SLICE = 64,
  STRIP = 64,
  TILE_ROWS = 256,
  TILE_COLUMNS = 2 * STRIP,
  PARTNERS = 2,
  SUMS_PER_TILE = 4,
  SHARED_BYTES = (208 << 10) + 128
};

typedef struct {
  CUtensorMap a, b;
  CUdeviceptr bias;
  int32_t rows, columns, slices, row_tiles, column_tiles, band;
} product_arguments;

enum {
  LEAST_DEPTH = 256,
  LEAST_TILES = 64,
  MOST_FETCHES = 2, /* and sums: what a finisher's registers hold */
  MOST_SUMS = 2,
  MOST_COST = 96,
  BAND_BYTES = 8 << 20, /* of b, that stay in the cache while the rows of a pass by */
  NO_INSTRUCTION = -1
};

/* The fused kernel, over a box that is the result's rows and columns. */
typedef struct {
  kernel work;
  operand operands[KERNEL_MAX_OPERANDS];
  int product; /* the instruction that loads the result */
} finish;

typedef struct {
  matmul_problem problem;
  bool across, roomy;
  int32_t band;
  prepared_phase product, merge;
} product_state;

static int64_t row_tiles(const matmul_problem *p) { return divide_up(p->m, TILE_ROWS); }
static int64_t column_tiles(const matmul_problem *p) { return divide_up(p->n, (int64_t)PARTNERS * TILE_COLUMNS); }

/* The copy engine reads lines that begin at multiples of 16 bytes. Fewer than 2^30 results keep positions narrow. */
static bool is_suitable(const matmul_problem *p) {
  bool b_has_lines = p->b.row == 1 ? p->b.column % LANES == 0 : p->b.row % LANES == 0;
  return dtype_is_half(p->dtype) && p->batch == 1 && p->a.column == 1 && p->a.row % LANES == 0 && b_has_lines &&
         p->n % LANES == 0 && p->k >= LEAST_DEPTH && p->k < 1 << 30 && p->m >= TILE_ROWS && p->m * p->n < 1 << 30 &&
         row_tiles(p) * column_tiles(p) >= LEAST_TILES;
}

static bool take_box(const kernel *fused, const matmul_problem *p, finish *next) {
  const fused_kernel *box = &fused->fused;
  next->work = *fused;
  next->work.operands = memcpy(next->operands, fused->operands, (size_t)fused->operand_count * sizeof(operand));
  if (box->rank == 2) return box->sizes[0] == p->m && box->sizes[1] == p->n && box->reduced <= 1;
  if (box->rank != 1 || box->reduced || box->sizes[0] != p->m * p->n) return false;
  next->work.fused.rank = 2;
  next->work.fused.sizes[0] = p->m;
  next->work.fused.sizes[1] = p->n;
  for (operand *view = next->operands; view < next->operands + fused->operand_count; view++) {
    view->strides[1] = view->strides[0];
    view->strides[0] *= p->n;
  }
  return true;
}

/* The points of one tile must need nothing of another's, and the sums must be used once for each column. */
static bool stays_in_tile(const finish *next, const instruction *step) {
  if (step->kind == INSTRUCTION_REDUCE) return step->op == REDUCE_SUM && step->dtype == SN_F32 && step->stage == 1;
  if (step->kind != INSTRUCTION_LOAD && !instruction_stores(step)) return true;
  if (step->arguments[0] != NO_ARGUMENT || step->kind > INSTRUCTION_STORE) return false;
  return step->stage == 0 || !next->operands[step->source].strides[0];
}

static bool find_finish(const kernel *kernels, const matmul_problem *p, finish *next) {
  const operand *result = &kernels[0].operands[kernels[0].operand_count - 1];
  if (kernels[1].kind != KERNEL_FUSED || !is_suitable(p) || !take_box(&kernels[1], p, next)) return false;
  next->product = NO_INSTRUCTION;
  for (int i = 0; i < next->work.fused.instruction_count; i++) {
    const instruction *step = &next->work.fused.instructions[i];
    if (!stays_in_tile(next, step)) return false;
    if (step->kind != INSTRUCTION_LOAD) continue;
    const operand *view = &next->operands[step->source];
    if (view->slot != result->slot || (result->end && !operands_share_memory(view, result))) continue;
    if (next->product != NO_INSTRUCTION || view->offset != result->offset || view->dtype != result->dtype ||
        view->strides[0] != p->n || view->strides[1] != 1)
      return false;
    next->product = i;
  }
  return next->product != NO_INSTRUCTION;
}

static size_t product_joins(const kernel *kernels, size_t count, unsigned options) {
  (void)options;
  if (count < 2 || kernels->kind != KERNEL_MATMUL) return 0;
  matmul_problem problem = matmul_problem_of(kernels);
  finish next;
  return find_finish(kernels, &problem, &next) ? 2 : 0;
}

/* What a finisher does for each point. `bytes` leaves out the product. */
typedef struct {
  int fetches, sums, cost, bytes;
  bool scattered;
} finish_load;

/* Also says which loads are fetched ahead. */
static finish_load measure_finish(schedule *plan, int product) {
  finish_load load = {0};
  for (int i = 0; i < plan->work->fused.instruction_count; i++) {
    const instruction *step = &plan->work->fused.instructions[i];
    value_plan *value = &plan->values[i];
    bool moves = value->varies == 3 && (step->kind == INSTRUCTION_LOAD || instruction_stores(step)) && i != product;
    value->held = false;
    value->prefetched = moves && step->kind == INSTRUCTION_LOAD;
    load.fetches += value->prefetched;
    load.sums += step->kind == INSTRUCTION_REDUCE;
    load.scattered |= moves && value->access != ACCESS_VECTOR;
    if (moves) load.bytes += (int)dtype_size(step->dtype);
    if (step->kind == INSTRUCTION_COMPUTE && step->stage == 0) load.cost += operations[step->op].cost;
  }
  return load;
}

/* Times are those that a processor takes for one slice of a tile. The weights were measured on an H100: the finishers
 * slow the multipliers down, and the library has tiles that fill the last wave better. */
static bool is_faster(const matmul_problem *p, const finish_load *load, bool keeps, int64_t clusters) {
  double slices = (double)p->k / SLICE + 1.5;
  double filled = (double)(p->m * p->n) / (double)(clusters * TILE_ROWS * TILE_COLUMNS * PARTNERS);
  double waves = (double)divide_up(row_tiles(p) * column_tiles(p), clusters);
  double joined = waves * (1.05 * slices + 0.12 * load->cost + 0.6 * (load->bytes + (keeps ? 2 : 0)));
  return joined < filled * (slices + 2.0 * (load->bytes + 2));
}

static sn_status request_product(preparation *context, const schedule *plan, int product, bool keeps,
                                 product_state *state, int64_t *scratch_bytes) {
  phase_source written = {0};
  const char *half = dtype_name((sn_dtype)state->problem.dtype);
  SCRIPT(&written.source,
         "#define OFFSET i32\n#define HALF %s\n#define HALF_NAME \"%s\"\n#define ACROSS %d\n#define HAS_BIAS %d\n"
         "#define ROOMY %d\n%s%s%s%s",
         half, half, state->across, (int)state->problem.has_bias, state->roomy, arithmetic_cu, teams_cu, hopper_cu,
         product_cu);
  write_finish(plan, product, keeps, &written);
  sn_status status = function_request(context, &written.source, "finished_product", &state->product.function);
  context->bytes += (int64_t)(written.words.capacity * sizeof *written.words.at);
  state->product.words = written.words;
  *scratch_bytes = written.scratch_bytes;
  return status;
}

static void product_discard(void *untyped) {
  product_state *state = untyped;
  free(state->product.words.at);
  free(state->merge.words.at);
  free(state);
}

static sn_status request_merge(preparation *context, const schedule *plan, product_state *state,
                               int64_t *scratch_bytes) {
  const block_shape block = {4, 64, true};
  phase merge = {.kind = PHASE_MERGE, .block = block, .blocks = divide_up(plan->rows, block.rows)};
  return phase_prepare(context, plan, &merge, &state->merge, scratch_bytes);
}

static bool is_aligned(const program *code, const kernel *named) {
  return operand_alignment(code, &named->operands[0]) == 16 && operand_alignment(code, &named->operands[1]) == 16;
}

static sn_status product_prepare(preparation *context, const kernel *work, void **result, int64_t *scratch_bytes) {
  matmul_problem p = matmul_problem_of(work);
  finish next;
  if (context->device->architecture != 90 || context->device->processors < PARTNERS ||
      !is_aligned(context->code, work) || !find_finish(work, &p, &next))
    return SN_ERROR_UNSUPPORTED;
  gpu_traits gpu = traits_of(context->device);
  schedule plan;
  schedule_kernel(&plan, context->code, &next.work, &gpu);
  plan.splits = row_tiles(&p) * SUMS_PER_TILE;
  plan.clustered = plan.window = false;
  finish_load load = measure_finish(&plan, next.product);
  bool keeps = !work->operands[work->operand_count - 1].transient;
  int64_t clusters = context->device->processors / PARTNERS;
  if (plan.lanes != LANES || plan.wide || plan.tile || load.scattered || load.fetches > MOST_FETCHES ||
      load.sums > MOST_SUMS || load.cost > MOST_COST || !is_faster(&p, &load, keeps, clusters))
    return SN_ERROR_UNSUPPORTED;

  product_state *state = allocate_zeroed(1, sizeof *state);
  if (!state) return SN_ERROR_MEMORY;
  state->problem = p;
  state->across = p.b.row != 1;
  state->roomy = load.fetches + load.sums > 0;
  int64_t bands = divide_up(p.k * p.n * (int64_t)dtype_size(p.dtype), BAND_BYTES);
  state->band = (int32_t)max_i64(divide_up(column_tiles(&p), bands), 8);
  clusters = min_i64(clusters, row_tiles(&p) * column_tiles(&p));
  state->product.shape = (launch_shape){.grid = {(unsigned)clusters * PARTNERS},
                                        .block = {(state->roomy ? 4 : 5) * GROUP},
                                        .shared_bytes = SHARED_BYTES,
                                        .cluster = PARTNERS,
                                        .starts_early = true};
  sn_status status = request_product(context, &plan, next.product, keeps, state, scratch_bytes);
  if (status == SN_OK && load.sums) status = request_merge(context, &plan, state, scratch_bytes);
  if (status == SN_OK)
    *result = state;
  else
    product_discard(state);
  return status;
}

static sn_status product_launch(void *prepared, const launch *at) {
  const product_state *state = prepared;
  const matmul_problem *p = &state->problem;
  product_arguments product = {.bias = p->has_bias ? at->operands[2] : 0,
                               .rows = (int32_t)p->m,
                               .columns = (int32_t)p->n,
                               .slices = (int32_t)divide_up(p->k, SLICE),
                               .row_tiles = (int32_t)row_tiles(p),
                               .column_tiles = (int32_t)column_tiles(p),
                               .band = state->band};
  TRY(tensor_map_of(&product.a, at->operands[0], (map_axis[]){{p->k, 1}, {p->m, p->a.row}}, 2, TILE_ROWS / PARTNERS));
  const map_axis across[] = {{p->n, 1}, {p->k, p->b.row}}, along[] = {{p->k, 1}, {p->n, p->b.column}};
  TRY(tensor_map_of(&product.b, at->operands[1], state->across ? across : along, 2, STRIP));
  launch fused = *at;
  fused.work++;
  for (int i = 0; i < fused.work->operand_count; i++) fused.operands[i] = launch_address(at, &fused.work->operands[i]);
  uint64_t words[MOST_WORDS];
  phase_resolve_words(&state->product, &fused, words);
  TRY(function_launch(state->product.function, &fused, &state->product.shape, (void *[]){&product, words}));
  return state->merge.function ? phase_launch(&state->merge, &fused) : SN_OK;
}

static const char *product_describe(void *state) {
  (void)state;
  return "finished product";
}

extern const runner product_runner;
const runner product_runner = {.prepare = product_prepare,
                               .launch = product_launch,
                               .discard = product_discard,
                               .describe = product_describe,
                               .joins = product_joins};
