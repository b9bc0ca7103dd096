/* Attention, forward and backward: through cuDNN where it serves, and otherwise through the kernels/attention*.cu. */
#include "cuda/dnn/fused_attention.h"
#include "cuda/named/tensor_map.h"

extern const char arithmetic_cu[], attention_cu[], attention_decoding_cu[], attention_tiled_cu[], tiles_f32_cu[],
    attention_mask_cu[], attention_pipelined_cu[], hopper_cu[], tiles_half_cu[];

enum { DECODING_THREADS = 512, MOST_DECODED_QUERIES = 4, MOST_WIDTH = 512, STATIC_SHARED_BYTES = 768 };

/* Where a query sees more than this on average, cuDNN is faster. */
enum { MOST_PIPELINED_KEYS = 4096 };
/* From here on, one run of a model's layers loses more in the tiled kernels than cuDNN takes to set up. */
#define WORK_WORTH_A_WAIT 0x1p38

/* As in kernels/attention.cu. */
typedef struct {
  struct {
    CUdeviceptr at;
    attention_strides strides;
  } views[ATTENTION_ROLE_COUNT];
  CUdeviceptr pages;
  int64_t pages_stride;
  CUdeviceptr scratch, bits, shows_any;
  uint32_t bit_sizes[4];
  int32_t heads, key_heads, queries, keys, causal, wide_lengths, splits;
  uint32_t drop_below;
  float scale, kept_scale, soft_cap;
} attention_arguments;

/* As in kernels/attention_pipelined.cu. */
enum { SIDE = 64, SQUARE_BYTES = SIDE * SIDE / 8, PIPELINE_SHARED_BYTES = (2 * 7 + 12) * SIDE * 128 + 7 * 512 + 256 };

typedef struct {
  int32_t turns, tiles, paired, zero;
} pipeline_turns;

typedef struct {
  CUtensorMap maps[5];
  pipeline_turns turns;
} pipeline_sources;

typedef struct {
  attention_problem problem;
  fused_attention *fused;
  bool wants_fused; /* once it is tuned */
  int64_t scratch_bytes;
  bool tensor_cores, pipelined;
  int pack, tile, team; /* the team of a pipelined kernel is its groups */
  int64_t splits;
  int64_t bits_offset; /* in the scratch */
  uint32_t bit_sizes[4];
  device_function *mask_bits;
  int step_count;
  struct {
    device_function *function;
    launch_shape shape;
    pipeline_turns turns;
  } steps[2];
} attention_state;

/* The size of `tiles` in kernels/attention_tiled.cu. Each row is padded by 16 bytes. */
static int64_t shared_bytes_for(const attention_problem *p, int64_t tile, bool tensor_cores) {
  int64_t size = tensor_cores ? 2 : 4, relay = tensor_cores ? 16 : tile * (tile * size + 16);
  int64_t key_row = round_up(p->width, 16) * size + 16, value_row = round_up(p->value_width, 16) * size + 16;
  return tile * (2 * key_row + (1 + p->backward) * value_row) + relay;
}

/* The largest that fits shared memory and leaves a thread at most 64 sums; 0 if none does. */
static int tile_for(const backend_device *device, const attention_problem *p) {
  int64_t columns = divide_up(p->width, 16) + divide_up(p->value_width, 16);
  for (int tile = 64; tile >= 16; tile /= 2)
    if (shared_bytes_for(p, tile, false) + STATIC_SHARED_BYTES <= device->shared_bytes && tile / 16 * columns <= 64)
      return tile;
  return 0;
}

static bool attention_supports(backend_device *device, const kernel *work) {
  attention_problem p = attention_problem_of(work);
  if (p.backward && (p.options.has_ranges || p.options.soft_cap != 0)) return false;
  int64_t length = max_i64(p.queries, p.keys);
  return (p.dtype == SN_F32 || dtype_is_half(p.dtype)) && max_i64(p.width, p.value_width) <= MOST_WIDTH &&
         length <= 1 << 30 && p.batch * p.heads <= INT32_MAX / length && tile_for(device, &p) > 0;
}

/* 16 bytes' worth of elements if every row of q, k, v, the result and their gradients starts and ends on such a
 * boundary, or else 1. */
static int pack_for(const program *code, const kernel *work, const attention_problem *p) {
  int pack = 16 / (int)dtype_size(p->dtype);
  int64_t bits = p->width | p->value_width;
  for (int role = 0; role < ATTENTION_ROLE_COUNT; role++) {
    bool has_rows = role <= ATTENTION_V ||
                    (role >= ATTENTION_OUT && role != ATTENTION_LOG_SUM && role != ATTENTION_SCORES_GRADIENT);
    if (!has_rows || p->places[role] == NO_OPERAND) continue;
    const attention_strides *strides = &p->strides[role];
    if (operand_alignment(code, &work->operands[p->places[role]]) < 16) return 1;
    bits |= strides->batch | strides->head | strides->row;
  }
  return bits % pack == 0 ? pack : 1;
}

static script common_source(const attention_state *state, const char *macro) {
  const attention_problem *p = &state->problem;
  script source = {0};
  SCRIPT(
      &source,
      "#define %s\n#define OFFSET i64\n#define ELEMENT %s\n#define WIDTH %d\n#define VALUE_WIDTH %d\n#define PACK %d\n"
      "#define MASK %d\n#define DROPOUT %d\n#define TILE %d\n#define TEAM %d\n#define HALF_NAME \"%s\"\n",
      macro, dtype_name(p->dtype), (int)p->width, (int)p->value_width, state->pack,
      !p->options.has_mask ? 0
      : p->boolean_mask    ? 1
                           : 2,
      p->options.drop_below != 0, state->tile, state->team, dtype_name(p->dtype));
  SCRIPT(&source, "#define RANGES %d\n#define CAPPED %d\n#define PAGE %d\n#define SCORES %d\n",
         (int)p->options.has_ranges, p->options.soft_cap != 0, (int)p->options.page_size, (int)p->options.gives_scores);
  SCRIPT(&source, "%s%s%s", arithmetic_cu, attention_cu, attention_mask_cu);
  return source;
}

static sn_status add_step(preparation *context, attention_state *state, const char *macro, const char *entry,
                          launch_shape shape) {
  script source = common_source(state, macro);
  state->steps[state->step_count].shape = shape;
  SCRIPT(&source, "%s%s%s",
         !state->tile          ? ""
         : state->tensor_cores ? tiles_half_cu
                               : tiles_f32_cu,
         state->pipelined ? hopper_cu : "",
         state->pipelined ? attention_pipelined_cu
         : state->tile    ? attention_tiled_cu
                          : attention_decoding_cu);
  return function_request(context, &source, entry, &state->steps[state->step_count++].function);
}

static int64_t mask_squares(const attention_state *state) {
  int64_t squares = 1 + state->problem.backward;
  for (int axis = 0; axis < 4; axis++) squares *= state->bit_sizes[axis];
  return squares;
}

/* A boolean mask goes to the end of the scratch, as kernels/attention_mask.cu says. */
static sn_status prepare_mask_bits(preparation *context, attention_state *state, int64_t *scratch_bytes) {
  const attention_problem *p = &state->problem;
  if (!p->options.has_mask || !p->boolean_mask) return SN_OK;
  const attention_strides *mask = &p->strides[ATTENTION_MASK];
  const int64_t sizes[] = {p->batch, p->heads, divide_up(p->queries, SIDE), divide_up(p->keys, SIDE)};
  const int64_t strides[] = {mask->batch, mask->head, mask->row, mask->column};
  for (int axis = 0; axis < 4; axis++) state->bit_sizes[axis] = strides[axis] ? (uint32_t)sizes[axis] : 1;
  state->bits_offset = round_up(*scratch_bytes, MEMORY_ALIGNMENT);
  *scratch_bytes = state->bits_offset + mask_squares(state) * (SQUARE_BYTES + (int64_t)sizeof(uint32_t));
  script source = common_source(state, "MASK_BITS");
  return function_request(context, &source, "attention_mask_bits", &state->mask_bits);
}

/* Long keys are split among blocks if the queries alone would leave processors idle. */
static sn_status prepare_decoding(preparation *context, attention_state *state, int64_t *scratch_bytes) {
  const attention_problem *p = &state->problem;
  int64_t rows = p->batch * p->heads * p->queries;
  for (state->team = 1; state->team < 32 && (int64_t)state->team * state->pack < max_i64(p->width, p->value_width);)
    state->team *= 2;
  state->splits = p->keys <= 1024 ? 1 : max_i64(1, min_i64(p->keys / 256, 2L * context->device->processors / rows));
  launch_shape shape = {
      .grid = {(unsigned)rows, (unsigned)state->splits}, .block = {DECODING_THREADS}, .starts_early = true};
  TRY(add_step(context, state, "DECODING", "attention_decoding", shape));
  if (state->splits == 1) return SN_OK;
  *scratch_bytes = rows * state->splits * (p->value_width + 2) * (int64_t)sizeof(float);
  shape.grid[1] = 1;
  return add_step(context, state, "MERGING", "attention_merging", shape);
}

static bool suits_tensor_cores(const backend_device *device, const attention_state *state) {
  const attention_problem *p = &state->problem;
  return dtype_is_half(p->dtype) && state->pack > 1 && device->architecture >= 80 &&
         max_i64(p->width, p->value_width) <= 128;
}

static sn_status prepare_tiled(preparation *context, attention_state *state, int64_t *scratch_bytes) {
  const attention_problem *p = &state->problem;
  state->tensor_cores = suits_tensor_cores(context->device, state);
  state->tile = state->tensor_cores ? 64 : tile_for(context->device, p);
  launch_shape shape = {.grid = {(unsigned)(p->batch * p->heads * divide_up(p->queries, state->tile))},
                        .block = {state->tensor_cores ? 128 : 256},
                        .shared_bytes = (unsigned)shared_bytes_for(p, state->tile, state->tensor_cores),
                        .starts_early = true};
  if (p->backward) *scratch_bytes = p->batch * p->heads * p->queries * (int64_t)sizeof(float);
  if (state->tensor_cores) TRY(prepare_mask_bits(context, state, scratch_bytes));
  if (!p->backward) return add_step(context, state, "FORWARD", "attention_forward", shape);
  TRY(add_step(context, state, "QUERY_GRADIENT", "attention_query_gradient", shape));
  shape.grid[0] = (unsigned)(p->batch * p->key_heads * divide_up(p->keys, state->tile));
  return add_step(context, state, "KEY_GRADIENTS", "attention_key_gradients", shape);
}

/* Whether some input repeats along an axis, which the copy engine cannot read. */
static bool is_broadcast(const attention_problem *p) {
  static const attention_role inputs[] = {ATTENTION_Q, ATTENTION_K, ATTENTION_V, ATTENTION_OUT_GRADIENT};
  for (size_t i = 0; i < COUNT_OF(inputs) - !p->backward; i++) {
    const attention_strides *strides = &p->strides[inputs[i]];
    bool of_keys = inputs[i] == ATTENTION_K || inputs[i] == ATTENTION_V;
    if ((!strides->batch && p->batch > 1) || (!strides->head && (of_keys ? p->key_heads : p->heads) > 1) ||
        !strides->row)
      return true;
  }
  return false;
}

static double work_of(const attention_problem *p) {
  return (double)p->batch * (double)p->heads * (double)p->queries * (double)p->keys * (double)p->width;
}

/* What both cuDNN and the pipelined kernels ask for. Small work never repays setting them up. */
static bool is_large_and_plain(const attention_state *state) {
  const attention_problem *p = &state->problem;
  const attention_attributes *options = &p->options;
  return dtype_is_half(p->dtype) && state->pack > 1 && work_of(p) >= 1 << 24 && !options->has_lengths &&
         !options->has_sinks && !options->has_ranges && !options->page_size && options->soft_cap == 0 &&
         options->scale > 0 && (!options->causal || p->queries <= p->keys) && !is_broadcast(p);
}

static bool suits_pipeline(const backend_device *device, const attention_state *state) {
  const attention_problem *p = &state->problem;
  return device->architecture == 90 && p->width == SIDE && p->value_width == SIDE && is_large_and_plain(state) &&
         (!p->options.has_mask || p->boolean_mask);
}

/* Pairs of tiles even out a causal mask's work, as long as there are enough of them to fill the device. */
static sn_status add_pipelined_step(preparation *context, attention_state *state, const char *macro, int groups,
                                    int64_t heads, int64_t rows) {
  int64_t processors = context->device->processors, tiles = divide_up(rows, (int64_t)groups * SIDE);
  heads *= state->problem.batch;
  bool paired = state->problem.options.causal && heads * tiles > processors;
  int64_t turns = heads * (paired ? divide_up(tiles, 2) : tiles);
  state->team = groups;
  state->steps[state->step_count].turns = (pipeline_turns){(int32_t)turns, (int32_t)tiles, paired, 0};
  launch_shape shape = {.grid = {(unsigned)min_i64(turns, processors)},
                        .block = {128 * ((unsigned)groups + 1)},
                        .shared_bytes = PIPELINE_SHARED_BYTES,
                        .starts_early = true};
  return add_step(context, state, macro, "attention_pipelined", shape);
}

static sn_status prepare_pipelined(preparation *context, attention_state *state, int64_t *scratch_bytes) {
  const attention_problem *p = &state->problem;
  state->pipelined = true;
  bool fills = p->batch * p->heads * divide_up(p->queries, 4L * SIDE) >= context->device->processors;
  /* More groups hide more waiting, but only the forward pass without dropout leaves registers for four. */
  int groups = fills && !p->options.drop_below ? 4 : 2;
  if (p->backward) *scratch_bytes = p->batch * p->heads * round_up(p->queries, SIDE) * 2 * (int64_t)sizeof(float);
  TRY(prepare_mask_bits(context, state, scratch_bytes));
  if (!p->backward) return add_pipelined_step(context, state, "FORWARD", groups, p->heads, p->queries);
  TRY(add_pipelined_step(context, state, "QUERY_GRADIENT", 2, p->heads, p->queries));
  return add_pipelined_step(context, state, "KEY_GRADIENTS", 2, p->key_heads, p->keys);
}

/* cuDNN takes a good part of a second to set up each shape, so own kernels serve until the program is tuned. */
static sn_status consider_library(preparation *context, attention_state *state, int64_t *scratch_bytes) {
#ifdef SINTER_HAS_CUDNN_FRONTEND
  const attention_problem *p = &state->problem;
  if (!is_large_and_plain(state) || !fused_attention_suits(context, p)) return SN_OK;
  if (context->patient || work_of(p) >= WORK_WORTH_A_WAIT || fused_attention_is_known(context->device, p))
    return fused_attention_find(context->device, p, &state->fused, scratch_bytes);
  state->wants_fused = context->tunable = true;
  context->tuning_bytes = max_i64(context->tuning_bytes, fused_attention_scratch_bound(p));
#else
  (void)context, (void)state, (void)scratch_bytes;
#endif
  return SN_OK;
}

/* The decoding kernel reads a key head once for each head that shares it. Where there are enough key heads to fill the
 * device, those heads become the queries of one tile instead, which reads it once. Dropout goes by the head and the
 * query, so it would not drop the same weights as in the backward pass. */
static bool stack_shared_heads(const backend_device *device, attention_state *state) {
  attention_problem *p = &state->problem;
  int64_t group = p->heads / p->key_heads;
  if (p->queries != 1 || group == 1 || p->batch * p->key_heads < device->processors / 2 || p->options.has_mask ||
      p->options.has_sinks || p->options.drop_below || !suits_tensor_cores(device, state))
    return false;
  static const attention_role roles[] = {ATTENTION_Q, ATTENTION_OUT, ATTENTION_LOG_SUM};
  for (size_t i = 0; i < COUNT_OF(roles); i++) {
    attention_strides *strides = &p->strides[roles[i]];
    strides->row = strides->head;
    strides->head *= group;
  }
  p->heads = p->key_heads;
  p->queries = group;
  p->options.causal = false;
  return true;
}

/* The tiled kernels are the general form. */
static sn_status prepare_steps(preparation *context, attention_state *state, int64_t *scratch_bytes) {
  const attention_problem *p = &state->problem;
  bool stacked = !p->backward && stack_shared_heads(context->device, state);
  if (context->general || stacked) return prepare_tiled(context, state, scratch_bytes);
  if (!p->backward && p->queries <= MOST_DECODED_QUERIES) return prepare_decoding(context, state, scratch_bytes);
  bool pipelines = suits_pipeline(context->device, state);
  if (pipelines && p->keys <= MOST_PIPELINED_KEYS * (p->options.causal ? 2 : 1))
    return prepare_pipelined(context, state, scratch_bytes);
  TRY(consider_library(context, state, scratch_bytes));
  return state->fused ? SN_OK : (pipelines ? prepare_pipelined : prepare_tiled)(context, state, scratch_bytes);
}

static sn_status attention_prepare(preparation *context, const kernel *work, void **result, int64_t *scratch_bytes) {
  attention_state *state = allocate_zeroed(1, sizeof *state);
  if (!state) return SN_ERROR_MEMORY;
  state->problem = attention_problem_of(work);
  state->pack = pack_for(context->code, work, &state->problem);
  sn_status status = prepare_steps(context, state, scratch_bytes);
  state->scratch_bytes = *scratch_bytes;
  if (status == SN_OK)
    *result = state;
  else
    free(state);
  return status;
}

static sn_status launch_pipelined(const attention_state *state, const launch *at, attention_arguments *arguments) {
  static const attention_role roles[] = {ATTENTION_Q, ATTENTION_K, ATTENTION_V, ATTENTION_OUT, ATTENTION_OUT_GRADIENT};
  const attention_problem *p = &state->problem;
  pipeline_sources from = {0};
  for (int i = 0; i < (p->backward ? 5 : 3); i++) {
    const attention_strides *strides = &p->strides[roles[i]];
    bool of_keys = roles[i] == ATTENTION_K || roles[i] == ATTENTION_V;
    const map_axis axes[] = {{SIDE, 1},
                             {of_keys ? p->keys : p->queries, strides->row},
                             {of_keys ? p->key_heads : p->heads, strides->head},
                             {p->batch, strides->batch}};
    TRY(tensor_map_of(&from.maps[i], arguments->views[roles[i]].at, axes, COUNT_OF(axes), SIDE));
  }
  for (int i = 0; i < state->step_count; i++) {
    from.turns = state->steps[i].turns;
    TRY(function_launch(state->steps[i].function, at, &state->steps[i].shape, (void *[]){&from, arguments}));
  }
  return SN_OK;
}

static sn_status attention_launch(void *prepared, const launch *at) {
  const attention_state *state = prepared;
#ifdef SINTER_HAS_CUDNN_FRONTEND
  if (state->fused) return fused_attention_launch(state->fused, at);
#endif
  const attention_problem *p = &state->problem;
  attention_arguments arguments = {.pages = p->pages_place == NO_OPERAND ? 0 : at->operands[p->pages_place],
                                   .pages_stride = p->pages_stride,
                                   .scratch = at->scratch,
                                   .heads = (int32_t)p->heads,
                                   .key_heads = (int32_t)p->key_heads,
                                   .queries = (int32_t)p->queries,
                                   .keys = (int32_t)p->keys,
                                   .causal = (int32_t)p->options.causal,
                                   .wide_lengths = (int32_t)p->wide_lengths,
                                   .splits = (int32_t)state->splits,
                                   .drop_below = (uint32_t)p->options.drop_below,
                                   .scale = (float)p->options.scale,
                                   .kept_scale = (float)p->options.kept_scale,
                                   .soft_cap = (float)p->options.soft_cap};
  for (int role = 0; role < ATTENTION_ROLE_COUNT; role++) {
    if (p->places[role] != NO_OPERAND) arguments.views[role].at = at->operands[p->places[role]];
    arguments.views[role].strides = p->strides[role];
  }
  if (state->mask_bits) {
    arguments.bits = at->scratch + state->bits_offset;
    arguments.shows_any = arguments.bits + mask_squares(state) * SQUARE_BYTES;
    memcpy(arguments.bit_sizes, state->bit_sizes, sizeof arguments.bit_sizes);
    launch_shape shape = {.grid = {(unsigned)mask_squares(state)}, .block = {128}, .starts_early = true};
    TRY(function_launch(state->mask_bits, at, &shape, (void *[]){&arguments}));
  }
  if (state->pipelined) return launch_pipelined(state, at, &arguments);
  for (int i = 0; i < state->step_count; i++)
    TRY(function_launch(state->steps[i].function, at, &state->steps[i].shape, (void *[]){&arguments}));
  return SN_OK;
}

static int64_t attention_tune(void *prepared, const launch *at, int64_t room) {
  attention_state *state = prepared;
#ifdef SINTER_HAS_CUDNN_FRONTEND
  fused_attention *found = NULL;
  int64_t bytes = 0;
  if (state->wants_fused && fused_attention_find(at->device, &state->problem, &found, &bytes) == SN_OK && found) {
    if (bytes <= room)
      state->fused = found, state->scratch_bytes = bytes;
    else
      cache_release(found);
  }
  state->wants_fused = false;
#else
  (void)at, (void)room;
#endif
  return state->scratch_bytes;
}

static void attention_discard(void *state) {
  cache_release(((attention_state *)state)->fused);
  free(state);
}

static const char *attention_describe(void *prepared) {
  const attention_state *state = prepared;
  if (state->fused) return "cuDNN";
  return state->pipelined ? "pipelined" : state->tensor_cores ? "tensor cores" : state->tile ? "tiled" : "decoding";
}

extern const runner attention_runner;
const runner attention_runner = {.supports = attention_supports,
                                 .prepare = attention_prepare,
                                 .launch = attention_launch,
                                 .tune = attention_tune,
                                 .discard = attention_discard,
                                 .describe = attention_describe};
